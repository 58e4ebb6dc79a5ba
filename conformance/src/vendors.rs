//! The OpenCL drivers that a loader would open.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// Where vendor files lie unless a variable says otherwise.
pub const SYSTEM_DIRECTORY: &str = "/etc/OpenCL/vendors";

/// The variable that lists libraries for Khronos's loader, and for pyopencl's.
pub const FILENAMES: &str = "OCL_ICD_FILENAMES";

/// A library that the loader is told to open.
pub struct Entry {
    /// The vendor file or the variable that names it.
    pub origin: String,
    /// Its path, or its bare name.
    pub library: PathBuf,
}

impl Entry {
    /// Whether the library has the name of Scoria's.
    pub fn is_scoria(&self) -> bool {
        self.library.ends_with("libscoria.so")
    }
}

/// The directory of vendor files, or for ocl-icd also one such file or a library.
pub fn place() -> PathBuf {
    place_variable().and_then(env::var_os).unwrap_or(SYSTEM_DIRECTORY.into()).into()
}

/// The variable that chooses the [`place`], if one does.
pub fn place_variable() -> Option<&'static str> {
    let is_set = |name: &&str| env::var_os(name).is_some_and(|value| !value.is_empty());
    ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"].into_iter().find(is_set)
}

/// Those of `OCL_ICD_FILENAMES`, which Khronos's loader puts first, and then those of the [`place`].
pub fn entries() -> Vec<Entry> {
    let listed = env::var_os(FILENAMES).unwrap_or_default();
    let listed = env::split_paths(&listed).filter(|library| !library.as_os_str().is_empty());
    listed.map(|library| Entry { origin: FILENAMES.into(), library }).chain(entries_in(&place())).collect()
}

/// Those of a directory of vendor files, of one such file, or a library.
pub fn entries_in(place: &Path) -> Vec<Entry> {
    let is_vendor_file = |path: &Path| path.extension().is_some_and(|extension| extension == "icd");
    let mut files: Vec<_> = match fs::read_dir(place) {
        Ok(listing) => listing.flatten().map(|entry| entry.path()).filter(|path| is_vendor_file(path)).collect(),
        Err(_) if is_vendor_file(place) => vec![place.to_owned()],
        Err(_) if place.is_file() => return vec![Entry { origin: "OCL_ICD_VENDORS".into(), library: place.into() }],
        Err(_) => Vec::new(),
    };
    files.sort();
    let read = |path: PathBuf| {
        let library = fs::read_to_string(&path).ok()?.lines().next()?.into();
        Some(Entry { origin: path.display().to_string(), library })
    };
    files.into_iter().filter_map(read).collect()
}
