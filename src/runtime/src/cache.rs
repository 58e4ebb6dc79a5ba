//! The disk cache: files named by a hash of all that their contents depend on.
//!
//! A file appears by rename and carries a checksum, so processes need no lock, and a damaged file is only a miss. The
//! 256 sub-directories are bounded one by one, which keeps eviction to a short listing.

use std::fs::{self, DirBuilder, File};
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::config::CONFIG;
use crate::log::info;

const TOTAL_BYTES: u64 = 1 << 30;
/// A hit refreshes a file's time only when it is older than this, so most hits write nothing.
const REFRESH_AFTER: Duration = Duration::from_secs(3600);

static CACHE: LazyLock<Option<Cache>> = LazyLock::new(|| {
    let directory = CONFIG.cache.as_deref()?;
    let cache = driver_build().and_then(|build| Cache::open(directory, build, TOTAL_BYTES / 256));
    cache.inspect_err(|error| info!("no disk cache at {}: {error}", directory.display())).ok()
});

/// A collision-resistant hash of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key(blake3::Hash);

impl Key {
    pub fn of(value: &impl Hash) -> Self {
        struct Blake(blake3::Hasher);
        impl Hasher for Blake {
            fn write(&mut self, bytes: &[u8]) {
                self.0.update(bytes);
            }
            fn finish(&self) -> u64 {
                self.0.finalize().as_bytes().iter().take(8).fold(0, |word, &byte| word << 8 | u64::from(byte))
            }
        }
        let mut hasher = Blake(blake3::Hasher::new());
        value.hash(&mut hasher);
        Self(hasher.0.finalize())
    }

    pub fn hex(&self) -> String {
        self.0.to_hex().to_string()
    }
}

/// The value stored under `key` by this build of the driver.
pub(crate) fn load<T: DeserializeOwned>(key: Key) -> Option<T> {
    CACHE.as_ref()?.load(key)
}

/// Keeps a value if that is possible.
pub(crate) fn store(key: Key, value: &impl Serialize) {
    if let Some(Err(error)) = CACHE.as_ref().map(|cache| cache.store(key, value)) {
        info!("cannot write to the disk cache: {error}");
    }
}

/// The stored value, or else the result of `compute`, which is then stored.
pub(crate) fn remember<T: Serialize + DeserializeOwned, E>(
    key: Key,
    compute: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    load(key).map_or_else(|| compute().inspect(|value| store(key, value)), Ok)
}

/// Identifies the file that this code was loaded from. It fails if that file has since been replaced.
fn driver_build() -> io::Result<Key> {
    let here = driver_build as *const () as usize;
    let maps = fs::read("/proc/self/maps")?;
    let maps = String::from_utf8_lossy(&maps);
    let path = maps.lines().find_map(|line| {
        let (start, end) = line.split_once(' ')?.0.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        range.contains(&here).then(|| line.get(line.find('/')?..))?
    });
    let file = fs::metadata(path.ok_or_else(|| io::Error::other("the driver's own file is unknown"))?)?;
    Ok(Key::of(&(env!("CARGO_PKG_VERSION"), file.ino(), file.len(), file.mtime(), file.mtime_nsec())))
}

struct Cache {
    directory: PathBuf,
    build: Key,
    shard_bytes: u64,
}

impl Cache {
    fn open(directory: &Path, build: Key, shard_bytes: u64) -> io::Result<Self> {
        create_private(directory)?;
        // Entries become code that runs in this process, so nobody else may have been able to write them.
        let found = fs::metadata(directory)?;
        if found.uid() != fs::metadata("/proc/self")?.uid() || found.mode() & 0o077 != 0 {
            return Err(io::Error::other("the directory is not private to this user"));
        }
        Ok(Self { directory: directory.to_owned(), build, shard_bytes })
    }

    /// The directory and path of an entry, and the key of its checksum, which a misplaced file therefore fails.
    fn locate(&self, key: Key) -> (PathBuf, PathBuf, [u8; 32]) {
        let key = Key::of(&(self.build, key));
        let name = key.hex();
        let shard = self.directory.join(&name[..2]);
        let path = shard.join(&name[2..]);
        (shard, path, key.0.into())
    }

    fn load<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        let (_, path, salt) = self.locate(key);
        let mut file = File::open(path).ok()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (checksum, body) = bytes.split_first_chunk()?;
        if blake3::keyed_hash(&salt, body) != *checksum {
            return None;
        }
        if file.metadata().ok()?.modified().ok()?.elapsed().is_ok_and(|age| age > REFRESH_AFTER) {
            // A read-only cache still serves hits.
            let _ = file.set_modified(SystemTime::now());
        }
        postcard::from_bytes(body).ok()
    }

    fn store(&self, key: Key, value: &impl Serialize) -> io::Result<()> {
        let (shard, path, salt) = self.locate(key);
        let body = postcard::to_allocvec(value).map_err(io::Error::other)?;
        create_private(&shard)?;
        evict(&shard, self.shard_bytes.saturating_sub(body.len() as u64))?;
        let mut file = tempfile::NamedTempFile::new_in(&shard)?;
        file.write_all(blake3::keyed_hash(&salt, &body).as_bytes())?;
        file.write_all(&body)?;
        file.persist(path)?;
        Ok(())
    }
}

fn create_private(directory: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(directory)
}

/// Deletes the least recently used files of a directory until the rest fit in `budget` bytes.
fn evict(directory: &Path, budget: u64) -> io::Result<()> {
    let describe = |entry: fs::DirEntry| {
        let file = entry.metadata().ok()?;
        Some((file.modified().ok()?, file.len().next_multiple_of(4096), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(directory)?.flatten().filter_map(describe).collect();
    files.sort();
    let mut kept = 0;
    for (_, bytes, path) in files.into_iter().rev() {
        kept += bytes;
        if kept > budget {
            // Another process may have got there first.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn open(home: &tempfile::TempDir, build: u32, shard_bytes: u64) -> io::Result<Cache> {
        Cache::open(&home.path().join("scoria"), Key::of(&build), shard_bytes)
    }

    #[test]
    fn an_entry_serves_only_the_build_that_stored_it() {
        let home = tempfile::tempdir().unwrap();
        let key = Key::of(&"key");
        open(&home, 1, 1 << 20).unwrap().store(key, &"value").unwrap();
        assert_eq!(open(&home, 1, 1 << 20).unwrap().load(key), Some("value".to_owned()));
        assert_eq!(open(&home, 2, 1 << 20).unwrap().load::<String>(key), None);
    }

    #[test]
    fn a_damaged_entry_is_a_miss() {
        let home = tempfile::tempdir().unwrap();
        let key = Key::of(&"key");
        let cache = open(&home, 1, 1 << 20).unwrap();
        cache.store(key, &"value").unwrap();
        let path = cache.locate(key).1;
        let mut bytes = fs::read(&path).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(&path, bytes).unwrap();
        assert_eq!(cache.load::<String>(key), None);
    }

    #[test]
    fn a_full_shard_gives_up_older_entries() {
        let home = tempfile::tempdir().unwrap();
        let cache = open(&home, 1, 4096).unwrap();
        let first = Key::of(&0);
        let second = (1..).map(|n| Key::of(&n)).find(|&key| cache.locate(key).0 == cache.locate(first).0).unwrap();
        cache.store(first, &1u8).unwrap();
        cache.store(second, &2u8).unwrap();
        assert_eq!((cache.load::<u8>(first), cache.load::<u8>(second)), (None, Some(2)));
    }

    #[test]
    fn a_directory_that_others_can_enter_is_refused() {
        let home = tempfile::tempdir().unwrap();
        let directory = open(&home, 1, 4096).unwrap().directory;
        assert_eq!(fs::metadata(&directory).unwrap().mode() & 0o777, 0o700);
        fs::set_permissions(&directory, fs::Permissions::from_mode(0o777)).unwrap();
        assert!(open(&home, 1, 4096).is_err());
    }
}
