//! Finds out whether a program that is not started by `scoria run` would see the driver.

use std::env;
use std::path::{Path, PathBuf};

use scoria_conformance::vendors::{self, Entry, FILENAMES, SYSTEM_DIRECTORY};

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
    examine_order(report, &others, !ours.is_empty() || pyopencl_file(driver).is_some());
    if let Some(file) = pyopencl_file(driver) {
        // That loader reads the file only together with a directory of others.
        match env::var_os("OCL_ICD_VENDORS").filter(|value| !value.is_empty() && !Path::new(value).is_dir()) {
            Some(value) if ours.is_empty() => {
                let finding = format!("OCL_ICD_VENDORS is {}, which hides Scoria from pyopencl", value.display());
                report.warn(SUBJECT, finding, "Unset it, or make it name a directory.");
            }
            _ => report.ok(SUBJECT, format_args!("{} names this driver, for pyopencl", file.display())),
        }
    }
    let hidden = vendors::entries_in(Path::new(SYSTEM_DIRECTORY)).into_iter().find(Entry::is_scoria);
    if let (true, Some(variable), Some(Entry { origin, .. })) = (ours.is_empty(), vendors::place_variable(), hidden) {
        let finding = format!("{variable} is {}, which hides {origin}", place.display());
        report.warn(SUBJECT, finding, "Unset it, or start programs with `scoria run -- COMMAND`.");
    } else if ours.is_empty() && pyopencl_file(driver).is_some() {
        report.ok(SUBJECT, "other programs need `scoria run -- COMMAND`");
    } else if ours.is_empty() {
        let directory = if place.is_file() { Path::new(SYSTEM_DIRECTORY) } else { &place };
        let remedy = format!(
            "Start programs with `scoria run -- COMMAND`, or write the line {} to {}.",
            driver.display(),
            directory.join("scoria.icd").display()
        );
        let cause = vendors::place_variable().map(|variable| format!(", where {variable} sends the loader,"));
        let finding = format!("nothing in {}{} names Scoria", place.display(), cause.unwrap_or_default());
        report.warn(SUBJECT, finding, remedy);
    }
}

/// Warns of variables by which a program that takes the first platform would get another driver.
fn examine_order(report: &mut Report, others: &[Entry], is_visible: bool) {
    let remedy = "Unset it, choose the platform by its name, or start programs with `scoria run -- COMMAND`.";
    let first = vendors::entries().into_iter().next().filter(|first| first.origin == FILENAMES && !first.is_scoria());
    if let Some(Entry { library, .. }) = first {
        let effect = if is_visible { "outranks Scoria" } else { "is the first platform" };
        report.warn("Order", format_args!("{FILENAMES} names {}, which {effect}", library.display()), remedy);
    }
    let default = env::var("OCL_ICD_DEFAULT_PLATFORM").ok().filter(|_| is_visible && !others.is_empty());
    if let Some(number) = default {
        let finding = format!("OCL_ICD_DEFAULT_PLATFORM makes platform {number} the default, which may not be Scoria");
        report.warn("Order", finding, remedy);
    }
}

/// The vendor file that the wheel puts beside pyopencl's own loader, if the driver came in the wheel.
fn pyopencl_file(driver: &Path) -> Option<PathBuf> {
    Some(driver.ancestors().nth(4)?.join("pyopencl/.libs/scoria.icd")).filter(|file| file.is_file())
}

/// Scoria is never installed in the system's library directories, so a bare name needs `LD_LIBRARY_PATH`.
fn resolve(library: &Path) -> Option<PathBuf> {
    if library.components().count() > 1 {
        return library.canonicalize().ok();
    }
    let directories = env::var_os("LD_LIBRARY_PATH")?;
    env::split_paths(&directories).find_map(|directory| directory.join(library).canonicalize().ok())
}
