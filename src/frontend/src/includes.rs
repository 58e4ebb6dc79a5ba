//! The files that a program includes: embedded headers going in, and the list for caches coming out.

use std::{
    ffi::OsString,
    fs, io,
    os::unix::ffi::OsStringExt,
    path::{self, Component, Path, PathBuf},
};

use crate::Header;

/// The directories that `#include` searches, in order.
///
/// Each starts with `/` or `.`, because clang gives a leading `@`, `=` or `-` a meaning of its own.
pub(crate) fn search_path(directories: &[PathBuf]) -> Vec<PathBuf> {
    let here = Path::new(".");
    [here.to_owned()].into_iter().chain(directories.iter().map(|directory| here.join(directory))).collect()
}

/// Headers that clang sees in the working directory, over any real files, though they lie in a scratch directory.
pub(crate) struct Overlay {
    /// The description that `-ivfsoverlay` takes.
    pub(crate) file: PathBuf,
    places: Vec<PathBuf>,
}

impl Overlay {
    /// Writes `headers` under `scratch`. Their names never become real paths, so `..` and `/` are harmless in them.
    pub(crate) fn write(headers: &[Header], scratch: &Path) -> io::Result<Self> {
        let (mut places, mut roots) = (Vec::new(), Vec::new());
        for (index, header) in headers.iter().enumerate() {
            let place = normalize(Path::new(header.name))?;
            if !places.contains(&place) {
                let file = scratch.join(format!("header-{index}"));
                fs::write(&file, without_terminator(header.source))?;
                roots.push(format!(r#"{{"type":"file","name":{},"external-contents":{}}}"#, json(&place), json(&file)));
                places.push(place);
            }
        }
        let file = scratch.join("overlay.json");
        fs::write(&file, format!(r#"{{"version":0,"use-external-names":false,"roots":[{}]}}"#, roots.join(",")))?;
        Ok(Self { file, places })
    }

    pub(crate) fn holds(&self, path: &Path) -> bool {
        normalize(path).is_ok_and(|path| self.places.contains(&path))
    }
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

fn json(path: &Path) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | '\0'..' ' => format!("\\u{:04x}", c as u32),
        _ => c.into(),
    };
    format!("\"{}\"", path.to_string_lossy().chars().map(escape).collect::<String>())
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

/// The missing files that would be included in place of one of `included` if someone made them.
pub(crate) fn shadows(included: &[PathBuf], search_path: &[PathBuf]) -> Vec<PathBuf> {
    let plain = |path: &Path| path.components().filter(|&part| part != Component::CurDir).collect::<PathBuf>();
    let mut shadows = Vec::new();
    for file in included {
        for (index, directory) in search_path.iter().enumerate() {
            if let Ok(name) = plain(file).strip_prefix(plain(directory)) {
                shadows.extend(search_path[..index].iter().map(|earlier| earlier.join(name)));
            }
        }
    }
    shadows.sort();
    shadows.dedup();
    shadows.retain(|path| !path.exists());
    shadows
}
