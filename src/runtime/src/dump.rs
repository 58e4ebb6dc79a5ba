//! The files that `SCORIA_DUMP` and `SCORIA_CAPTURE` ask for.

use std::fs;
use std::hash::Hash;
use std::path::Path;

use crate::cache::Key;
use crate::config::CONFIG;
use crate::log::complain;

pub(crate) fn file_name(stem: &str, contents: &impl Hash, extension: &str) -> String {
    // A kernel's name comes from the module, and may be anything.
    let stem: String = stem.chars().take(100).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    format!("{stem}-{}.{extension}", &Key::of(contents).hex()[..16])
}

pub(crate) fn write(directory: &Path, name: &str, bytes: &[u8]) {
    let path = directory.join(name);
    if let Err(error) = fs::create_dir_all(directory).and_then(|()| fs::write(&path, bytes)) {
        complain!("cannot write {}: {error}", path.display());
    }
}

pub(crate) fn shader(kernel: &str, spirv: &[u32]) {
    if let Some(directory) = &CONFIG.dump {
        write(directory, &file_name(kernel, &spirv, "spv"), bytemuck::cast_slice(spirv));
    }
}
