//! What is known of the sites in a checked program's code: their source, their failures, and which need no test.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use scoria_compiler::abi::check::{LaunchValues, Site, Test};
use scoria_compiler::{Location, locate};

use super::binary::Unit;
use crate::error::Result;

/// The site of each unit's first word.
pub(super) fn first_sites(units: &[Arc<Unit>]) -> impl Iterator<Item = Site> {
    units.iter().scan(0, |next, unit| Some(Site(std::mem::replace(next, *next + words(unit)))))
}

fn words(unit: &Unit) -> u32 {
    (unit.spirv.len() / size_of::<u32>()) as u32
}

pub(crate) struct Sites {
    units: Vec<Arc<Unit>>,
    /// The tests that have failed, each with its kernel's index.
    failed: Mutex<FxHashSet<(usize, Test)>>,
    /// For each kernel: its latest launch, and the sites that are in bounds in that.
    proofs: Mutex<FxHashMap<usize, (LaunchValues, Vec<Site>)>>,
}

impl Sites {
    pub(super) fn new(units: &[Arc<Unit>]) -> Self {
        Self { units: units.to_vec(), failed: Mutex::default(), proofs: Mutex::default() }
    }

    /// The sites that `prove` finds in bounds, unless it has just been asked about the same launch.
    pub fn in_bounds(
        &self,
        kernel: usize,
        launch: LaunchValues,
        prove: impl FnOnce(&LaunchValues) -> Result<Vec<Site>>,
    ) -> Result<Vec<Site>> {
        if let Some((_, sites)) = self.proofs.lock().get(&kernel).filter(|(latest, _)| *latest == launch) {
            return Ok(sites.clone());
        }
        let sites = prove(&launch)?;
        self.proofs.lock().insert(kernel, (launch, sites.clone()));
        Ok(sites)
    }

    /// Notes a failure, and tells whether it is the test's first.
    pub fn is_first_failure(&self, kernel: usize, test: Test) -> bool {
        self.failed.lock().insert((kernel, test))
    }

    /// What the units say of a site. The text of a file that they only name is taken from the disk.
    pub fn location(&self, site: Site) -> Location {
        let units = &self.units;
        let holder = units.iter().zip(first_sites(units)).filter(|&(_, first)| first < site).last();
        let Some((unit, first)) = holder else { return Location::default() };
        let mut location = locate(&unit.spirv, (site.0 - first.0) as usize);
        if let (Some((file, number)), None) = (&location.line, &location.text) {
            // The name may be a device's or a pipe's.
            let bytes = std::path::Path::new(file).is_file().then(|| std::fs::read(file).ok()).flatten();
            let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
            location.text = text.lines().nth(*number as usize - 1).map(str::to_owned);
        }
        location
    }
}
