//! The memory through which a shader that [checks its bounds](crate::abi::LaunchKey::checks_bounds) learns them, and
//! reports what broke them.
//!
//! It is 64-bit words: the number of work-items that went astray, the number of extents, [`MAX_REPORTS`] reports, and
//! the extents. An extent is an address and a length. Each argument has one, in order, and other objects follow.

use std::ops::Range;

/// How many work-items of a launch report.
pub const MAX_REPORTS: usize = 4;

pub(crate) const STRAYS_AT: u64 = 0;
pub(crate) const COUNT_AT: u64 = 8;
pub(crate) const REPORTS_AT: u64 = 16;
/// A report is a [`Site`], an address, and a global id.
pub(crate) const REPORT_BYTES: u64 = 40;
pub(crate) const EXTENTS_AT: u64 = REPORTS_AT + MAX_REPORTS as u64 * REPORT_BYTES;
pub(crate) const EXTENT_BYTES: u64 = 16;

/// What is known of an access before it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    /// The argument that its pointer comes from, if there is just one that it may.
    pub argument: Option<u32>,
    /// Its size.
    pub bytes: u8,
    /// Whether it changes memory.
    pub writes: bool,
}

impl Site {
    /// It is never zero.
    pub(crate) fn code(self) -> u32 {
        self.argument.map_or(0, |index| index + 1) << 9 | u32::from(self.writes) << 8 | u32::from(self.bytes)
    }

    fn from_code(code: u32) -> Self {
        Self { argument: (code >> 9).checked_sub(1), bytes: code as u8, writes: code >> 8 & 1 == 1 }
    }
}

/// A work-item's first access out of bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Report {
    /// The access.
    pub site: Site,
    /// Where it was aimed.
    pub address: u64,
    /// The work-item.
    pub global_id: [u64; 3],
}

/// The memory's contents before a launch.
pub fn prepare(extents: &[Range<u64>]) -> Vec<u8> {
    let mut words = vec![0; EXTENTS_AT as usize / 8];
    words[COUNT_AT as usize / 8] = extents.len() as u64;
    words.extend(extents.iter().flat_map(|extent| [extent.start, extent.end - extent.start]));
    words.into_iter().flat_map(u64::to_le_bytes).collect()
}

/// How many work-items went astray, and the reports of some, given a way to `read` the memory's start afterwards.
pub fn reports(read: impl FnOnce(&mut [u8])) -> (u64, Vec<Report>) {
    let mut bytes = [0; EXTENTS_AT as usize];
    read(&mut bytes);
    let word = |at: u64| u64::from_le_bytes(bytes.as_chunks().0[at as usize / 8]);
    let report = |index: u64| {
        let [site, address, x, y, z] = [0, 8, 16, 24, 32].map(|at| word(REPORTS_AT + index * REPORT_BYTES + at));
        Report { site: Site::from_code(site as u32), address, global_id: [x, y, z] }
    };
    (word(STRAYS_AT), (0..word(STRAYS_AT)).take(MAX_REPORTS).map(report).collect())
}
