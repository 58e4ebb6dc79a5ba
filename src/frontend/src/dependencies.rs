//! The paths that a compilation depends on: the files that clang read, and those that it looked for in vain.
//!
//! Clang lists only the former. The latter come from the names in `#include` and `__has_include`, found by a scan that
//! knows nothing of comments and conditions, so it may find too many and never too few.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
};

/// What the texts of one translation unit ask of the preprocessor.
#[derive(Default)]
pub(crate) struct Scan {
    /// What is included, by the directory of the file that includes it.
    includes: BTreeMap<PathBuf, Includes>,
    /// The names in `__has_include`. That may stand in a macro, so it is not known which file asks.
    probes: BTreeSet<PathBuf>,
    /// Whether the result depends on the time, or on a probe whose name comes from a macro.
    is_unpredictable: bool,
    /// Whether any function may be overloaded.
    pub(crate) has_overloads: bool,
}

#[derive(Default)]
struct Includes {
    names: BTreeSet<PathBuf>,
    /// Whether a name comes from a macro.
    has_computed: bool,
}

impl Scan {
    /// Takes in the text of a file that lies in `directory`.
    pub(crate) fn add(&mut self, directory: &Path, text: &[u8]) {
        let text = join_continued_lines(text);
        let includes = self.includes.entry(plain(directory)).or_default();
        let mut end = 0;
        for word in text.chunk_by(|a, b| is_in_name(*a) && is_in_name(*b)) {
            let before = &text[..end];
            let after = &text[end + word.len()..];
            end += word.len();
            match word {
                b"include" | b"include_next" | b"import" | b"embed"
                    if ends_with_any(before, &["#", "%:", "??=", "*/"]) =>
                {
                    match header_name(after) {
                        Some(name) => _ = includes.names.insert(name),
                        None => includes.has_computed = true,
                    }
                }
                b"__has_include" | b"__has_include_next" | b"__has_embed"
                    if !ends_with_any(before, &["define", "defined", "defined(", "defined (", "ifdef", "ifndef"]) =>
                {
                    match after.trim_ascii_start().strip_prefix(b"(").and_then(header_name) {
                        Some(name) => _ = self.probes.insert(name),
                        None => self.is_unpredictable = true,
                    }
                }
                b"__DATE__" | b"__TIME__" | b"__TIMESTAMP__" => self.is_unpredictable = true,
                b"overloadable" | b"__overloadable__" => self.has_overloads = true,
                _ => {}
            }
        }
    }

    /// Every path at which a change could change the result, given the files that clang `read`, if they can be known.
    pub(crate) fn paths(&self, read: &[PathBuf], search_path: &[PathBuf]) -> Option<Vec<PathBuf>> {
        let search_path: Vec<_> = search_path.iter().map(|directory| plain(directory)).collect();
        let mut paths: BTreeSet<_> = read.iter().map(|file| plain(file)).collect();
        // A computed name led to a file that was read, either beside its includer, which nothing hides, or this way.
        let found = paths.iter().flat_map(|file| search_path.iter().filter_map(|place| file.strip_prefix(place).ok()));
        let found: BTreeSet<_> = found.map(Path::to_owned).collect();

        let mut searched = BTreeSet::new();
        for (directory, includes) in &self.includes {
            let computed = includes.has_computed.then_some(&found).into_iter().flatten();
            for name in includes.names.iter().chain(&self.probes).chain(computed) {
                paths.insert(plain(&directory.join(name)));
                searched.insert(name);
            }
        }
        paths.extend(searched.iter().flat_map(|name| search_path.iter().map(move |place| plain(&place.join(name)))));
        (!self.is_unpredictable).then(|| paths.into_iter().collect())
    }
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn ends_with_any(text: &[u8], ends: &[&str]) -> bool {
    ends.iter().any(|end| text.trim_ascii_end().ends_with(end.as_bytes()))
}

fn join_continued_lines(text: &[u8]) -> Vec<u8> {
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    lines.map(|line| line.trim_ascii_end().strip_suffix(b"\\").unwrap_or(line)).collect::<Vec<_>>().concat()
}

/// The name in the `"name"` or `<name>` that `text` starts with.
fn header_name(text: &[u8]) -> Option<PathBuf> {
    let (close, rest) = match text.trim_ascii_start() {
        [b'"', rest @ ..] => (b'"', rest),
        [b'<', rest @ ..] => (b'>', rest),
        _ => return None,
    };
    let length = rest.iter().position(|&byte| byte == close || byte == b'\n')?;
    Some(OsStr::from_bytes(&rest[..length]).into())
}

/// A path without `.`, so that the working directory is the empty path.
fn plain(path: &Path) -> PathBuf {
    path.components().filter(|&part| part != Component::CurDir).collect()
}
