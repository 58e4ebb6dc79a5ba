//! The texts that clang reads: the source, the embedded headers, and edited copies of included files.

use std::{
    borrow::Cow,
    fs, io,
    path::{Path, PathBuf},
};

use crate::{
    Header, Request,
    includes::{self, Overlay},
    leniency,
};

/// What clang's diagnostics call the source.
const SOURCE_NAME: &str = "<stdin>";

pub(crate) struct Texts<'a> {
    source: Cow<'a, [u8]>,
    /// The embedded headers come first.
    headers: Vec<(String, Cow<'a, [u8]>)>,
    embedded: usize,
}

impl<'a> Texts<'a> {
    pub(crate) fn new(request: &Request<'a>) -> Self {
        let headers: Vec<_> = request.headers.iter().map(|it| (it.name.to_owned(), it.source.into())).collect();
        Self { source: includes::without_terminator(request.source).into(), embedded: headers.len(), headers }
    }

    /// Writes the source to a file, and the headers beside it.
    pub(crate) fn write(&self, source: &Path) -> io::Result<Option<Overlay>> {
        fs::write(source, &self.source)?;
        let headers: Vec<_> = self.headers.iter().map(|(name, source)| Header { name, source }).collect();
        (!headers.is_empty()).then(|| Overlay::write(&headers, source.parent().unwrap_or(source))).transpose()
    }

    pub(crate) fn is_embedded(&self, path: &Path) -> bool {
        self.headers[..self.embedded].iter().any(|(name, _)| includes::is_same(name.as_ref(), path))
    }

    /// Edits each text, and each of the `included` files, given its name. Tells whether any changed.
    pub(crate) fn edit(&mut self, included: &[PathBuf], edit: impl Fn(&Path, &str) -> Option<String>) -> bool {
        let edited = |name: &Path, text: &[u8]| leniency::edit_bytes(text, |text| edit(name, text));
        let mut changed = false;
        let headers = self.headers.iter_mut().map(|(name, text)| (name.as_str(), text));
        for (name, text) in headers.chain([(SOURCE_NAME, &mut self.source)]) {
            if let Some(new) = edited(name.as_ref(), text) {
                *text = new.into();
                changed = true;
            }
        }
        for file in included.iter().filter(|file| file.is_file()) {
            if !self.headers.iter().any(|(name, _)| includes::is_same(name.as_ref(), file))
                && let Some(new) = fs::read(file).ok().and_then(|text| edited(file, &text))
            {
                self.headers.push((file.to_string_lossy().into(), new.into()));
                changed = true;
            }
        }
        changed
    }
}
