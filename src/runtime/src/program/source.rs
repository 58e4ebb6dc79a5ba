//! The first stage of a build, OpenCL C to SPIR-V, behind the disk cache.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use scoria_frontend::{Compiled, Error, Request, Toolchain};
use serde::{Deserialize, Serialize};

use crate::cache::{self, Key};
use crate::log::info;

#[derive(Serialize, Deserialize)]
struct Entry {
    spirv: Vec<u8>,
    log: String,
    /// Each path that the result depends on, with the hash of its file, or nothing if it had none.
    files: Vec<(OsString, Option<[u8; 32]>)>,
}

/// Compiles a translation unit to SPIR-V and warnings. A cached result starts no process.
pub(super) fn compile(request: &Request) -> Result<(Vec<u8>, String), Error> {
    let toolchain = toolchain()?;
    let key = Key::of(&("source", toolchain.identity(), request));
    let is_current = |entry: &Entry| entry.files.iter().all(|(path, hash)| hash_file(path.as_ref()) == *hash);
    if let Some(entry) = cache::load(key).filter(is_current) {
        info!("source: found in the cache");
        return Ok((entry.spirv, entry.log));
    }

    let started = SystemTime::now();
    let Compiled { spirv, log, includes, absent } = toolchain.compile(request)?;
    info!("source: compiled by {} in {:.1?}", toolchain.clang().display(), started.elapsed().unwrap_or_default());
    let present = includes.iter().map(|path| (path.into(), hash_file(path)));
    let files = present.chain(absent.into_iter().map(|path| (path.into(), None))).collect();
    let entry = Entry { spirv, log, files };
    // A file that changed meanwhile may not be what clang read.
    let is_settled = |path: &PathBuf| fs::metadata(path).and_then(|file| file.modified()).is_ok_and(|at| at <= started);
    if includes.iter().all(is_settled) {
        cache::store(key, &entry);
    }
    Ok((entry.spirv, entry.log))
}

/// The toolchain. A failed search is repeated, since the user may have installed clang meanwhile.
fn toolchain() -> Result<&'static Toolchain, Error> {
    static FOUND: OnceLock<Toolchain> = OnceLock::new();
    FOUND.get().map_or_else(|| Toolchain::find().map(|found| FOUND.get_or_init(|| found)), Ok)
}

fn hash_file(path: &Path) -> Option<[u8; 32]> {
    fs::read(path).ok().map(|bytes| blake3::hash(&bytes).into())
}
