//! The files that `SCORIA_TRACE` makes: a JSON list with one event on each line.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use serde::Deserialize;

/// A slice of time, or the name of a track. Times are in microseconds.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Event {
    pub name: String,
    #[serde(rename = "cat")]
    pub category: String,
    #[serde(rename = "pid")]
    pub process: u32,
    #[serde(rename = "tid")]
    pub track: u64,
    #[serde(rename = "ts")]
    pub start: f64,
    #[serde(rename = "dur")]
    pub length: f64,
    #[serde(rename = "args")]
    pub details: Details,
}

#[derive(Default, Deserialize)]
pub struct Details {
    /// That of a track.
    pub name: Option<String>,
    /// The index of the device whose track it is.
    pub device: Option<usize>,
    pub bytes: Option<u64>,
    pub stage: Option<String>,
    pub kernel: Option<String>,
    pub error: Option<String>,
}

/// Gives `visit` each event, with its text. A process that was killed, or is still running, may have left half of one.
pub fn read(path: &Path, mut visit: impl FnMut(&[u8], Event) -> io::Result<()>) -> io::Result<()> {
    for line in BufReader::new(File::open(path)?).split(b'\n') {
        let line = line?;
        let text = line.strip_suffix(b",").unwrap_or(&line);
        if let Ok(event) = serde_json::from_slice(text) {
            visit(text, event)?;
        }
    }
    Ok(())
}

/// Writes the events of several processes as one timeline.
pub struct Writer<W> {
    out: W,
    separator: &'static [u8],
}

impl<W: Write> Writer<W> {
    pub fn new(mut out: W) -> io::Result<Self> {
        out.write_all(b"[").map(|()| Self { out, separator: b"\n" })
    }

    pub fn append(&mut self, event: &[u8]) -> io::Result<()> {
        self.out.write_all(std::mem::replace(&mut self.separator, b",\n"))?;
        self.out.write_all(event)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.out.write_all(b"\n]\n")?;
        self.out.flush()
    }
}
