//! `scoria cache`: shows or empties the disk cache.

use std::fs::{self, DirEntry};
use std::io::{self, Write};
use std::path::Path;

use clap::{ArgMatches, Command};

use crate::Result;

pub fn command() -> Command {
    Command::new("cache")
        .about("Show where the disk cache is and how much it holds")
        .subcommand(Command::new("clear").about("Delete every entry, which is safe while programs run"))
}

pub fn main(arguments: &ArgMatches) -> Result<()> {
    let directory = scoria_runtime::cache_directory()
        .ok_or("there is no cache: SCORIA_CACHE is 0, or neither XDG_CACHE_HOME nor HOME is an absolute path")?;
    let clear = arguments.subcommand_matches("clear").is_some();
    let (count, bytes) = sweep(&directory, clear).map_err(|error| format!("{}: {error}", directory.display()))?;
    let verb = if clear { "deleted " } else { "" };
    let mebibytes = bytes as f64 / f64::from(1 << 20);
    Ok(writeln!(io::stdout(), "{}: {verb}{count} entries, {mebibytes:.1} MiB", directory.display())?)
}

/// Counts the entries and their bytes, and deletes them if asked.
fn sweep(directory: &Path, delete: bool) -> io::Result<(u64, u64)> {
    let mut count = 0;
    let mut bytes = 0;
    for shard in list(directory)?.into_iter().filter(is_shard) {
        for entry in list(&shard.path())? {
            let Some(file) = unless_gone(entry.metadata())? else { continue };
            if delete {
                unless_gone(fs::remove_file(entry.path()))?;
            }
            (count, bytes) = (count + 1, bytes + file.len());
        }
    }
    Ok((count, bytes))
}

/// Whatever else the directory holds is not the driver's.
fn is_shard(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    let is_named = name.len() == 2 && name.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit);
    is_named && entry.file_type().is_ok_and(|kind| kind.is_dir())
}

fn list(directory: &Path) -> io::Result<Vec<DirEntry>> {
    unless_gone(fs::read_dir(directory))?.into_iter().flatten().collect()
}

/// The cache may not exist yet, and a running driver may evict an entry at any time.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
