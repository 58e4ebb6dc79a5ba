//! Who a device says that it is. Applications choose code by that, so it decides some extensions too.

use std::ops::RangeInclusive;

use super::Device;
use crate::config::CONFIG;

pub(super) const AMD: u32 = 0x1002;
pub(super) const NVIDIA: u32 = 0x10de;
pub(super) const INTEL: u32 = 0x8086;
const MESA: u32 = 0x10005;

/// Each vendor's id, the word for it in `SCORIA_VENDOR`, and the name that its own OpenCL driver gives.
const VENDORS: [(u32, &str, &str); 9] = [
    (AMD, "amd", "Advanced Micro Devices, Inc."),
    (0x1010, "imagination", "Imagination Technologies"),
    (0x106b, "apple", "Apple"),
    (NVIDIA, "nvidia", "NVIDIA Corporation"),
    (0x13b5, "arm", "Arm"),
    (0x14e4, "broadcom", "Broadcom"),
    (0x5143, "qualcomm", "Qualcomm"),
    (INTEL, "intel", "Intel Corporation"),
    (MESA, "mesa", "Mesa"),
];

/// Versions of an architecture, each with the PCI device ids that have it.
type Architectures = [([u32; 2], &'static [RangeInclusive<u32>])];

/// NVIDIA's compute capabilities, which Vulkan does not tell. Each chip has a block of ids.
const COMPUTE_CAPABILITIES: &Architectures = &[
    ([3, 0], &[0x0fc0..=0x0fff, 0x1180..=0x11ff]),
    ([3, 5], &[0x1000..=0x103f, 0x1280..=0x12bf]),
    ([5, 0], &[0x1340..=0x13bf, 0x1740..=0x17bf]),
    ([5, 2], &[0x13c0..=0x143f, 0x1600..=0x167f, 0x17c0..=0x17ff]),
    ([6, 0], &[0x15c0..=0x15ff]),
    ([6, 1], &[0x1b00..=0x1d7f]),
    ([7, 0], &[0x1d80..=0x1dff]),
    ([7, 5], &[0x1e00..=0x1fff, 0x2180..=0x21ff]),
    ([8, 0], &[0x2080..=0x20ff]),
    ([8, 6], &[0x2200..=0x22ff, 0x2400..=0x25ff]),
    ([8, 9], &[0x2680..=0x28ff]),
    ([9, 0], &[0x2300..=0x237f]),
    ([10, 0], &[0x2900..=0x29ff]),
    ([12, 0], &[0x2b80..=0x2fff]),
];

/// For a chip that is not in the table. It is the oldest that NVIDIA still supports, so a newer chip has all that it
/// has.
const LIKELY_COMPUTE_CAPABILITY: [u32; 2] = [7, 5];

/// The versions of AMD's graphics cores, from Polaris on.
const GRAPHICS_VERSIONS: &Architectures = &[
    ([8, 0], &[0x67c0..=0x67ff, 0x6980..=0x699f]),
    ([9, 0], &[0x15d8..=0x15e7, 0x1636..=0x1638, 0x164c..=0x164c, 0x66a0..=0x66af, 0x6860..=0x687f]),
    ([10, 1], &[0x7310..=0x736f]),
    ([10, 3], &[0x13c0..=0x13c0, 0x1435..=0x1435, 0x163f..=0x163f, 0x164d..=0x1681, 0x73a0..=0x743f]),
    ([11, 0], &[0x15bf..=0x15c8, 0x1900..=0x1901, 0x7440..=0x749f]),
    ([11, 5], &[0x1114..=0x1114, 0x150e..=0x150e, 0x1586..=0x1586]),
    ([12, 0], &[0x7550..=0x759f]),
];

/// The id of the vendor that `SCORIA_VENDOR` names, if it is a known one.
fn chosen_vendor() -> Option<u32> {
    let chosen = CONFIG.vendor.as_deref()?;
    let is_chosen = |(_, word, name): &&(u32, &str, &str)| chosen.eq_ignore_ascii_case(word) || chosen == *name;
    VENDORS.iter().find(is_chosen).map(|&(id, ..)| id)
}

impl Device {
    /// `CL_DEVICE_NAME`.
    pub fn name(&self) -> &str {
        CONFIG.device_name.as_deref().unwrap_or(&self.identity().name)
    }

    /// `CL_DEVICE_VENDOR_ID`.
    pub fn vendor_id(&self) -> u32 {
        CONFIG.vendor_id.or_else(chosen_vendor).unwrap_or(self.identity().vendor_id)
    }

    /// `CL_DEVICE_VENDOR`.
    pub fn vendor(&self) -> &'static str {
        let name_of = |id| VENDORS.iter().find(|vendor| vendor.0 == id).map(|&(.., name)| name);
        let chosen = chosen_vendor().and_then(name_of).or(CONFIG.vendor.as_deref());
        chosen.or_else(|| name_of(self.vendor_id())).unwrap_or("Unknown")
    }

    /// Whether programs have a path for its vendor, other than Intel's. Their kernels often take Intel's path whenever
    /// Intel's extensions are there, while their hosts go by the vendor.
    pub(super) fn has_another_path_than_intels(&self) -> bool {
        let id = self.vendor_id();
        ![INTEL, MESA].contains(&id) && VENDORS.iter().any(|vendor| vendor.0 == id)
    }

    /// The PCI device id.
    pub fn model_id(&self) -> u32 {
        self.adapter.model_id()
    }

    /// The major and minor compute capability, for a device that says it is NVIDIA's.
    pub fn compute_capability(&self) -> [u32; 2] {
        self.architecture(NVIDIA, COMPUTE_CAPABILITIES).unwrap_or(LIKELY_COMPUTE_CAPABILITY)
    }

    /// The major and minor version of AMD's graphics core, or zeros if it is not known.
    pub fn graphics_version(&self) -> [u32; 2] {
        self.architecture(AMD, GRAPHICS_VERSIONS).unwrap_or_default()
    }

    fn architecture(&self, vendor: u32, table: &Architectures) -> Option<[u32; 2]> {
        let row = table.iter().find(|(_, blocks)| blocks.iter().any(|ids| ids.contains(&self.model_id())));
        row.filter(|_| self.identity().vendor_id == vendor).map(|&(version, _)| version)
    }

    /// The number of SIMD units in a compute unit, if the driver tells.
    pub fn simds_per_unit(&self) -> Option<u32> {
        self.adapter.simds_per_unit()
    }

    /// The bytes of its memory that this process could still allocate.
    pub fn free_bytes(&self) -> u64 {
        self.adapter.free_bytes().unwrap_or(u64::MAX).min(self.limits().memory_bytes)
    }

    /// Whether it is a GPU with memory of its own.
    pub fn is_discrete(&self) -> bool {
        self.identity().kind == scoria_platform::DeviceKind::DiscreteGpu
    }
}
