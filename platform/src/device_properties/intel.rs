//! Asks Intel's two kernel drivers for the number of execution units, which Intel's OpenCL reports as compute units.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;

/// `struct drm_i915_getparam`.
#[repr(C)]
struct GetParameter {
    parameter: i32,
    value: *mut i32,
}

/// `struct drm_xe_device_query`.
#[derive(Default)]
#[repr(C)]
struct DeviceQuery {
    extensions: u64,
    query: u32,
    size: u32,
    data: u64,
    reserved: [u64; 2],
}

const DRM: u32 = b'd' as u32;
const I915_GETPARAM: libc::Ioctl = libc::_IOWR::<GetParameter>(DRM, 0x46);
const I915_PARAM_EU_TOTAL: i32 = 34;
const XE_DEVICE_QUERY: libc::Ioctl = libc::_IOWR::<DeviceQuery>(DRM, 0x40);
const XE_QUERY_GT_TOPOLOGY: u32 = 5;
/// The kinds of mask that list sub-slices: for geometry, and for compute.
const XE_SUBSLICES: [u16; 2] = [1, 2];
/// Those that list the units of a sub-slice: 8 lanes wide, and 16.
const XE_UNITS: [u16; 2] = [4, 5];

/// The units of the GPU behind a render node, if its kernel driver is one of Intel's.
pub(super) fn units(driver: &str, node: &Path) -> Option<u32> {
    match driver {
        "i915" => ask_i915(&File::open(node).ok()?),
        "xe" => count_units(&ask_xe(&File::open(node).ok()?)?),
        _ => None,
    }
}

fn ask_i915(node: &File) -> Option<u32> {
    let mut value = 0;
    let mut request = GetParameter { parameter: I915_PARAM_EU_TOTAL, value: &raw mut value };
    // SAFETY: the node is i915's, for which this request writes one integer to `value`.
    (unsafe { libc::ioctl(node.as_raw_fd(), I915_GETPARAM, &raw mut request) } == 0).then_some(value as u32)
}

fn ask_xe(node: &File) -> Option<Vec<u8>> {
    // SAFETY: the node is xe's, for which this request tells the size if given none, and else writes so many bytes.
    let ask = |query: &mut DeviceQuery| unsafe { libc::ioctl(node.as_raw_fd(), XE_DEVICE_QUERY, &raw mut *query) } == 0;
    let mut query = DeviceQuery { query: XE_QUERY_GT_TOPOLOGY, ..DeviceQuery::default() };
    let mut topology = ask(&mut query).then(|| vec![0; query.size as usize])?;
    query.data = topology.as_mut_ptr().expose_provenance() as u64;
    ask(&mut query).then_some(topology)
}

/// Reads a list of `struct drm_xe_query_topology_mask`, for the first tile.
fn count_units(mut topology: &[u8]) -> Option<u32> {
    let mut subslices = 0;
    let mut units = 0;
    while let Some((&[t0, t1, k0, k1, length @ ..], rest)) = topology.split_first_chunk::<8>() {
        let mask;
        (mask, topology) = rest.split_at_checked(u32::from_ne_bytes(length) as usize)?;
        let count = mask.iter().map(|byte| byte.count_ones()).sum();
        match (u16::from_ne_bytes([t0, t1]), u16::from_ne_bytes([k0, k1])) {
            (0, kind) if XE_SUBSLICES.contains(&kind) => subslices = subslices.max(count),
            (0, kind) if XE_UNITS.contains(&kind) => units += count,
            _ => {}
        }
    }
    Some(subslices * units)
}

#[cfg(test)]
mod tests {
    use super::count_units;

    #[test]
    fn a_topology_counts_the_units_of_all_sub_slices() {
        let mask = |tile: u16, kind: u16, bits: u64| {
            [&tile.to_ne_bytes()[..], &kind.to_ne_bytes(), &8u32.to_ne_bytes(), &bits.to_le_bytes()].concat()
        };
        let topology = [mask(0, 1, 0xf_ffff), mask(0, 2, 0xf_ffff), mask(0, 3, 0xfff), mask(0, 5, 0xff), mask(1, 4, 1)];
        assert_eq!(count_units(&topology.concat()), Some(160));
    }
}
