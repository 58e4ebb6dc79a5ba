//! How a kernel's groups divide into sub-groups.

use super::Kernel;
use crate::device::Device;
use crate::error::{Result, error};

/// Sub-groups are consecutive runs of the linear local id, all of one size but for the last.
pub struct Subgroups {
    /// That size.
    pub size: usize,
    /// How many a group must have, if the kernel says.
    pub required_count: Option<usize>,
    /// The size that the kernel requires, if it does.
    pub required_size: Option<usize>,
    required_group: Option<[usize; 3]>,
    largest_group: usize,
}

impl Kernel {
    /// Its sub-groups on a device.
    pub fn subgroups(&self, device: &Device) -> Result<Subgroups> {
        let size = self.signature().subgroup_size(device.capabilities());
        Ok(Subgroups {
            size: size.ok_or_else(|| error!(CL_INVALID_OPERATION, "the device has no sub-groups"))? as usize,
            required_count: self.signature().required_subgroup_count.map(|count| count as usize),
            required_size: self.signature().required_subgroup_size.map(|size| size as usize),
            required_group: self.signature().required_group_size.map(|sides| sides.map(|side| side as usize)),
            largest_group: self.largest_group(device)? as usize,
        })
    }
}

impl Subgroups {
    /// How many a group with these sides has.
    pub fn count_in(&self, sides: &[usize]) -> usize {
        sides.iter().copied().fold(1, usize::saturating_mul).div_ceil(self.size)
    }

    /// The most that a group can have.
    pub fn max_count(&self) -> usize {
        self.required_count.unwrap_or(self.count_in(&[self.largest_group]))
    }

    /// A group of so many `dimensions` that has `count` of them, if there is one.
    pub fn group_of(&self, count: usize, dimensions: usize) -> Option<[usize; 3]> {
        let sides = self.required_group.unwrap_or([count.saturating_mul(self.size).min(self.largest_group), 1, 1]);
        let is_allowed = count > 0 && self.required_count.is_none_or(|required| required == count);
        (is_allowed && self.count_in(&sides[..dimensions]) == count).then_some(sides)
    }
}
