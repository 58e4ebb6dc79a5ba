//! The first stage of a build, OpenCL C to SPIR-V, behind the disk cache.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use scoria_frontend::{Compiled, Error, Request, Stage};
use serde::{Deserialize, Serialize};

use crate::cache::{self, Key};
use crate::config::toolchain;
use crate::log::info;

#[derive(Serialize, Deserialize)]
struct Entry {
    spirv: Vec<u8>,
    log: String,
    /// Each path that the result depends on, with the hash of its file, or nothing if it had none.
    files: Vec<(OsString, Option<[u8; 32]>)>,
}

/// Compiles a translation unit to SPIR-V and warnings. A cached result starts no process.
pub(super) fn compile(request: &Request, stage: Stage) -> Result<(Vec<u8>, String), Error> {
    let toolchain = toolchain()?;
    let is_object = stage == Stage::Compile;
    let key = Key::of(&("source", toolchain.identity(), request, is_object));
    let is_current = |entry: &Entry| entry.files.iter().all(|(path, hash)| hash_file(path.as_ref()) == *hash);
    if let Some(entry) = cache::load(key).filter(is_current) {
        info!("source: found in the cache");
        return Ok((entry.spirv, entry.log));
    }

    let started = SystemTime::now();
    let compiled = if is_object { toolchain.compile_object(request) } else { toolchain.compile(request) };
    let Compiled { spirv, log, dependencies } = compiled?;
    info!("source: compiled by {} in {:.1?}", toolchain.clang().display(), started.elapsed().unwrap_or_default());
    let Some(paths) = dependencies else { return Ok((spirv, log)) };
    let entry = Entry { spirv, log, files: paths.iter().map(|path| (path.into(), hash_file(path))).collect() };
    // A file that appeared or changed meanwhile may not be what clang saw.
    let is_fresh = |path: &PathBuf| fs::metadata(path).and_then(|file| file.modified()).is_ok_and(|at| at > started);
    if !paths.iter().any(is_fresh) {
        cache::store(key, &entry);
    }
    Ok((entry.spirv, entry.log))
}

fn hash_file(path: &Path) -> Option<[u8; 32]> {
    // The name may be from a directive that clang skipped, and be a device's or a pipe's.
    path.is_file().then(|| fs::read(path).ok())?.map(|bytes| blake3::hash(&bytes).into())
}
