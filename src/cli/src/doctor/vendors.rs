//! Finds out whether a program that is not started by `scoria run` would see the driver.

use std::env;
use std::path::{Path, PathBuf};

use scoria_conformance::vendors::{self, Entry, SYSTEM_DIRECTORY};

use super::Report;

const SUBJECT: &str = "Vendor files";

pub fn examine(report: &mut Report, driver: &Path) {
    let place = vendors::place();
    let (ours, others): (Vec<_>, Vec<_>) = vendors::entries().into_iter().partition(Entry::is_scoria);
    for Entry { origin, library } in &others {
        report.ok(SUBJECT, format_args!("{origin} names another driver, {}", library.display()));
    }
    for Entry { origin, library } in &ours {
        let remedy = format!("Make it name {}, or delete it.", driver.display());
        match resolve(library) {
            Some(path) if path == driver => report.ok(SUBJECT, format_args!("{origin} names this driver")),
            Some(path) => {
                report.warn(SUBJECT, format_args!("{origin} names another Scoria, {}", path.display()), remedy)
            }
            None => {
                report.warn(SUBJECT, format_args!("{origin} names {}, which is missing", library.display()), remedy)
            }
        }
    }
    if ours.is_empty() {
        let directory = if place.is_file() { Path::new(SYSTEM_DIRECTORY) } else { &place };
        let remedy = format!(
            "Start programs with `scoria run -- COMMAND`, or write the line {} to {}.",
            driver.display(),
            directory.join("scoria.icd").display()
        );
        report.warn(SUBJECT, format_args!("nothing in {} names Scoria", place.display()), remedy);
    }
}

/// Scoria is never installed in the system's library directories, so a bare name needs `LD_LIBRARY_PATH`.
fn resolve(library: &Path) -> Option<PathBuf> {
    if library.components().count() > 1 {
        return library.canonicalize().ok();
    }
    let directories = env::var_os("LD_LIBRARY_PATH")?;
    env::split_paths(&directories).find_map(|directory| directory.join(library).canonicalize().ok())
}
