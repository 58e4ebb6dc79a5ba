//! Finds out whether a program that is not started by `scoria run` would see the driver.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::Report;

const SUBJECT: &str = "Vendor files";
const SYSTEM_DIRECTORY: &str = "/etc/OpenCL/vendors";

/// A library that the loader is told to open.
struct Entry {
    /// The vendor file or the variable that names it.
    origin: String,
    library: PathBuf,
}

pub fn examine(report: &mut Report, driver: &Path) {
    let setting = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let place = setting("OCL_ICD_VENDORS").or_else(|| setting("OPENCL_VENDOR_PATH")).unwrap_or(SYSTEM_DIRECTORY.into());
    let (ours, others): (Vec<_>, Vec<_>) = entries(&place).into_iter().partition(Entry::is_scoria);
    for Entry { origin, library } in &others {
        report.ok(SUBJECT, format_args!("{origin} names another driver, {}", library.display()));
    }
    for entry @ Entry { origin, library } in &ours {
        let remedy = format!("Make it name {}, or delete it.", driver.display());
        match entry.resolve() {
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

/// `place` is a directory of vendor files, or for ocl-icd also one such file or a library.
fn entries(place: &Path) -> Vec<Entry> {
    let is_vendor_file = |path: &Path| path.extension().is_some_and(|extension| extension == "icd");
    let mut files: Vec<_> = match fs::read_dir(place) {
        Ok(listing) => listing.flatten().map(|entry| entry.path()).filter(|path| is_vendor_file(path)).collect(),
        Err(_) if is_vendor_file(place) => vec![place.to_owned()],
        Err(_) if place.is_file() => return vec![Entry { origin: "OCL_ICD_VENDORS".into(), library: place.into() }],
        Err(_) => Vec::new(),
    };
    files.sort();
    let read = |path: PathBuf| {
        let library = fs::read_to_string(&path).ok()?.lines().next()?.into();
        Some(Entry { origin: path.display().to_string(), library })
    };
    files.into_iter().filter_map(read).collect()
}

impl Entry {
    fn is_scoria(&self) -> bool {
        self.library.ends_with("libscoria.so")
    }

    /// Scoria is never installed in the system's library directories, so a bare name needs `LD_LIBRARY_PATH`.
    fn resolve(&self) -> Option<PathBuf> {
        if self.library.components().count() > 1 {
            return self.library.canonicalize().ok();
        }
        let directories = env::var_os("LD_LIBRARY_PATH")?;
        env::split_paths(&directories).find_map(|directory| directory.join(&self.library).canonicalize().ok())
    }
}
