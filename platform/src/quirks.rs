//! The table of Vulkan driver faults that no probe can safely look for.

use std::ops::Range;

use vulkano::device::DeviceProperties;
use vulkano::device::physical::DriverId;

/// The faults of one driver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quirks {
    /// A load from a sub-group-uniform device address runs even when no lane is active.
    pub unguarded_uniform_loads: bool,
    /// Arithmetic with a constant zero is folded as if infinities, NaNs and signed zeros did not exist.
    pub folds_float_zero: bool,
    /// Local ids cost a division for each lane, and sub-groups are filled in order.
    pub slow_local_ids: bool,
    /// Compile time grows with the square of the number of memory accesses in one block.
    pub slow_long_blocks: bool,
    /// Gathers take a branch for each lane, where uniform loads from neighbouring addresses become one vector load.
    /// Sub-groups are filled in order and run in step.
    pub slow_gathers: bool,
    /// A load goes through memory for each lane, and takes several times as long as a fetch from a texel buffer.
    pub slow_loads: bool,
    /// Work-group memory is slower than a buffer, but for its atomics.
    pub slow_local_memory: bool,
    /// A loop is slower when the driver knows that its counter is uniform.
    pub slow_uniform_counters: bool,
    /// A sub-group's barrier is taken for one of the whole work-group. A sub-group runs in step without it.
    pub widens_subgroup_barriers: bool,
    /// A memory barrier, even the one within an atomic, is taken for a barrier of the whole work-group. Atomics are
    /// sequentially consistent without it.
    pub fences_are_barriers: bool,
    /// A 64-bit atomic on a device address crashes the driver's compiler if its operand was a double.
    pub mistypes_atomics: bool,
}

struct Entry {
    driver: DriverId,
    /// Major versions. Each range reaches up to the nearest version seen without the fault.
    versions: Range<u32>,
    apply: fn(&mut Quirks),
}

const TABLE: &[Entry] = &[
    // Seen in Mesa 26.2, and not in 22.3.
    Entry { driver: DriverId::MesaLLVMpipe, versions: 23..u32::MAX, apply: |q| q.unguarded_uniform_loads = true },
    Entry { driver: DriverId::MesaLLVMpipe, versions: 23..u32::MAX, apply: |q| q.slow_local_ids = true },
    Entry { driver: DriverId::MesaLLVMpipe, versions: 23..u32::MAX, apply: |q| q.slow_long_blocks = true },
    // These only concern speed, so they leave out the versions between those that were measured.
    Entry { driver: DriverId::MesaLLVMpipe, versions: 22..23, apply: |q| q.slow_loads = true },
    Entry { driver: DriverId::MesaLLVMpipe, versions: 26..u32::MAX, apply: |q| q.slow_gathers = true },
    Entry { driver: DriverId::MesaLLVMpipe, versions: 26..u32::MAX, apply: |q| q.slow_uniform_counters = true },
    // Seen in both.
    Entry { driver: DriverId::MesaLLVMpipe, versions: 0..u32::MAX, apply: |q| q.slow_local_memory = true },
    Entry { driver: DriverId::MesaLLVMpipe, versions: 0..u32::MAX, apply: |q| q.widens_subgroup_barriers = true },
    // Seen in Mesa 22.3, and not in 26.2.
    Entry { driver: DriverId::MesaLLVMpipe, versions: 0..26, apply: |q| q.folds_float_zero = true },
    Entry { driver: DriverId::MesaLLVMpipe, versions: 0..26, apply: |q| q.fences_are_barriers = true },
    Entry { driver: DriverId::MesaLLVMpipe, versions: 0..26, apply: |q| q.mistypes_atomics = true },
];

impl Quirks {
    pub(crate) fn of(properties: &DeviceProperties) -> Self {
        let mut quirks = Self::default();
        let version = major_version(properties.driver_info.as_deref(), properties.driver_version);
        for entry in TABLE {
            if properties.driver_id == Some(entry.driver) && entry.versions.contains(&version) {
                (entry.apply)(&mut quirks);
            }
        }
        quirks
    }
}

/// Older lavapipes report version 0.0.1, so Mesa's own text comes first.
fn major_version(driver_info: Option<&str>, driver_version: u32) -> u32 {
    let from_text = || driver_info?.strip_prefix("Mesa ")?.split('.').next()?.parse().ok();
    from_text().unwrap_or(ash::vk::api_version_major(driver_version))
}

#[cfg(test)]
mod tests {
    use super::major_version;

    #[test]
    fn mesa_text_outranks_the_version_number() {
        assert_eq!(major_version(Some("Mesa 22.3.6 (LLVM 15.0.6)"), 1), 22);
        assert_eq!(major_version(Some("another vendor"), 3 << 22), 3);
    }
}
