//! The files that a program includes: embedded headers going in, and clang's list of what it read coming out.

use std::{
    ffi::OsString,
    fs, io,
    os::unix::ffi::OsStringExt,
    path::{self, Component, Path, PathBuf},
};

use serde_json::json;

use crate::Header;

/// The directories that `#include` searches, in order.
///
/// Each starts with `/` or `.`, because clang gives a leading `@`, `=` or `-` a meaning of its own.
pub(crate) fn search_path(directories: &[PathBuf]) -> Vec<PathBuf> {
    let here = Path::new(".");
    [here.to_owned()].into_iter().chain(directories.iter().map(|directory| here.join(directory))).collect()
}

/// Headers that clang sees in the working directory, over any real files, though they lie in a temporary directory.
pub(crate) struct Overlay {
    /// The description that `-ivfsoverlay` takes.
    pub(crate) file: PathBuf,
}

impl Overlay {
    /// Writes `headers` under `folder`. Their names never become real paths, so `..` and `/` are harmless in them.
    pub(crate) fn write(headers: &[Header], folder: &Path) -> io::Result<Self> {
        let mut places = Vec::new();
        let mut roots = Vec::new();
        for (index, header) in headers.iter().enumerate() {
            let place = normalize(Path::new(header.name))?;
            if !places.contains(&place) {
                let file = folder.join(format!("header-{index}"));
                fs::write(&file, without_terminator(header.source))?;
                let [name, contents] = [&place, &file].map(|path| path.to_string_lossy());
                roots.push(json!({"type": "file", "name": name, "external-contents": contents}));
                places.push(place);
            }
        }
        let file = folder.join("overlay.json");
        fs::write(&file, json!({"version": 0, "use-external-names": false, "roots": roots}).to_string())?;
        Ok(Self { file })
    }
}

/// Whether an overlay takes two paths for one file.
pub(crate) fn is_same(first: &Path, second: &Path) -> bool {
    normalize(first).is_ok_and(|first| normalize(second).is_ok_and(|second| first == second))
}

/// Applications often count a string's terminator in its length.
pub(crate) fn without_terminator(source: &[u8]) -> &[u8] {
    &source[..source.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

/// An absolute path without `..`, worked out from the text alone, as clang does for an overlay.
fn normalize(path: &Path) -> io::Result<PathBuf> {
    let mut normal = PathBuf::new();
    for component in path::absolute(path)?.components() {
        match component {
            Component::ParentDir => drop(normal.pop()),
            _ => normal.push(component),
        }
    }
    Ok(normal)
}

/// The prerequisites of the one Make rule that clang's `-MD` writes.
pub(crate) fn prerequisites(rule: &[u8]) -> Vec<PathBuf> {
    let mut words = vec![Vec::new()];
    let mut bytes = rule.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        let byte = match byte {
            b'\\' if bytes.peek() == Some(&b'\n') => continue,
            b'\\' => bytes.next_if(|next| matches!(next, b' ' | b'#')).unwrap_or(byte),
            b'$' => bytes.next_if_eq(&b'$').unwrap_or(byte),
            b' ' | b'\n' => {
                words.push(Vec::new());
                continue;
            }
            _ => byte,
        };
        if let Some(word) = words.last_mut() {
            word.push(byte);
        }
    }
    words.into_iter().filter(|word| !word.is_empty()).skip(1).map(|word| OsString::from_vec(word).into()).collect()
}
