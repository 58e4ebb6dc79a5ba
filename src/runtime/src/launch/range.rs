//! Divides a launch's range into groups, and the groups into dispatches.

use std::array;
use std::ops::Range;

use smallvec::SmallVec;

use crate::error::{Result, ensure};
use crate::program::Entry;

/// The size aimed at when the application leaves the choice to us.
const PREFERRED_GROUP: u64 = 256;
/// Groups smaller than this leave most of a device idle.
const POOR_GROUP: u64 = 16;
/// Below this many work-items, even poor groups take less time than making another pipeline.
const SMALL_RANGE: u64 = 512;
/// The groups of a kernel that cannot tell how it is grouped, by the number of dimensions.
const FIXED_GROUPS: [[u64; 3]; 3] = [[256, 1, 1], [32, 8, 1], [32, 4, 2]];
/// Up to this many work-items with the padding, idle ones cost less than another pipeline would.
const SMALL_PADDED_RANGE: u64 = 16384;
/// An application that asks for tiny groups may have few work-items, which should still reach several compute units.
const JOINED_GROUP: u64 = 64;
/// Some drivers count the groups of a dispatch in 32 bits.
const MAX_GROUPS: u64 = 1 << 30;

/// The work-items of a launch. Dimensions past `dimensions` have offset 0 and size 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NdRange {
    /// 1, 2 or 3.
    pub dimensions: u32,
    /// The first global id.
    pub offset: [u64; 3],
    /// The global size.
    pub global: [u64; 3],
    /// The group size, unless the driver is to choose.
    pub local: Option<[u64; 3]>,
}

/// What a kernel and its device allow.
struct Grouping {
    /// The most work-items along one side of a group.
    pub side_limit: u32,
    /// The most in a whole group.
    pub limit: u32,
    pub required: Option<[u32; 3]>,
    /// The number of sub-groups that a group must have, if any, and their size.
    pub subgroups: Option<(u32, u32)>,
    /// Whether the group size must divide the global size.
    pub uniform: bool,
    /// Whether the kernel can tell how its work-items are grouped.
    pub observed: bool,
    /// If it cannot, smaller groups than this are joined, since they would leave lanes idle.
    pub least_kept: u32,
    /// The most groups of a dispatch in each dimension.
    pub dispatch_limits: [u32; 3],
}

/// A launch as boxes of equal groups.
pub(crate) struct Division {
    pub range: NdRange,
    /// The group size as far as the application can tell.
    pub visible_group_size: [u32; 3],
    /// Whether the groups may reach beyond the range.
    pub padded: bool,
    pub(super) parts: SmallVec<[Part; 8]>,
}

/// A box of groups that have one size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Part {
    pub size: [u32; 3],
    /// The size of the launch's full groups.
    pub enqueued_size: [u32; 3],
    pub first: [u64; 3],
    pub count: [u64; 3],
    /// The most groups that one of its dispatches takes in each dimension.
    pub stride: [u64; 3],
}

/// Checks a range against a kernel, and divides it.
pub(crate) fn divide(entry: &Entry, range: &NdRange) -> Result<Division> {
    let signature = entry.signature();
    let limits = entry.device().limits();
    let usage = entry.usage()?;
    range.divide(&Grouping {
        side_limit: limits.group_size,
        limit: usage.largest_group,
        required: signature.required_group_size,
        subgroups: signature.required_subgroup_count.zip(signature.subgroup_size(entry.device().capabilities())),
        uniform: entry.executable.needs_uniform_groups(),
        observed: usage.observes_groups,
        least_kept: if usage.may_wait { 1 } else { limits.simd_width },
        dispatch_limits: limits.group_count,
    })
}

impl NdRange {
    pub(super) fn work_items(&self) -> u64 {
        self.global.into_iter().fold(1, u64::saturating_mul)
    }

    /// Whether all of its groups have one size.
    pub(crate) fn is_uniform(&self) -> bool {
        self.local.is_none_or(|local| (0..3).all(|d| self.global[d].is_multiple_of(local[d])))
    }

    fn divide(&self, grouping: &Grouping) -> Result<Division> {
        let Self { offset, global, .. } = *self;
        let fits = (0..3).all(|d| offset[d].checked_add(global[d]).is_some());
        ensure!(fits, CL_INVALID_GLOBAL_OFFSET, "offset {offset:?} plus size {global:?} overflows");
        let items = global.into_iter().try_fold(1, u64::checked_mul);
        ensure!(items.is_some(), CL_INVALID_GLOBAL_WORK_SIZE, "the product of {global:?} overflows");

        let budget = PREFERRED_GROUP.min(1 << grouping.limit.ilog2());
        let of_subgroups = grouping.subgroups.map(|(count, size)| [u64::from(count) * u64::from(size), 1, 1]);
        let given = self.local.or(grouping.required.map(|size| size.map(u64::from))).or(of_subgroups);
        let visible = given.map_or(Ok(dividing_group(global, budget)), |size| self.check_group(size, grouping))?;
        let mut division = Division {
            range: *self,
            visible_group_size: visible.map(|side| side as u32),
            padded: false,
            parts: SmallVec::new(),
        };
        if items == Some(0) {
            return Ok(division);
        }
        let is_wasteful =
            visible.iter().product::<u64>() < grouping.least_kept.into() && items >= Some(2 * JOINED_GROUP);
        if !grouping.observed {
            // One pipeline serves every remainder if the last groups overhang the range.
            let (size, padded) = match given {
                None => self.covering_group(budget),
                Some(_) if is_wasteful => self.covering_group(budget.min(JOINED_GROUP)),
                Some(size) => (size, (0..3).any(|d| !global[d].is_multiple_of(size[d]))),
            };
            let count = array::from_fn(|d| global[d].div_ceil(size[d]));
            let size = size.map(|side| side as u32);
            division.padded = padded;
            division.parts.push(Part {
                size,
                enqueued_size: size,
                first: [0; 3],
                count,
                stride: stride(count, grouping),
            });
            return Ok(division);
        }

        // Each dimension has its full groups and perhaps an edge.
        let piece = |d: usize, edge: bool| match (global[d] / visible[d], global[d] % visible[d]) {
            (full, _) if !edge => (visible[d], 0, full),
            (full, rest) => (rest, full, 1),
        };
        let edges = (0..3).fold(0, |mask, d| mask | usize::from(global[d] % visible[d] != 0) << d);
        let enqueued_size = division.visible_group_size;
        let part = |corner: usize| {
            let pieces: [_; 3] = array::from_fn(|d| piece(d, corner >> d & 1 == 1));
            let count = pieces.map(|p| p.2);
            let stride = stride(count, grouping);
            Part { size: pieces.map(|p| p.0 as u32), enqueued_size, first: pieces.map(|p| p.1), count, stride }
        };
        let parts = (0..=edges).filter(|corner| corner & !edges == 0).map(part);
        division.parts.extend(parts.filter(|part| !part.count.contains(&0)));
        Ok(division)
    }

    /// A group size that many ranges share, and whether its shader must allow for groups that overhang the range.
    fn covering_group(&self, budget: u64) -> ([u64; 3], bool) {
        let global = self.global;
        let rounded = |d: usize, side: u64| global[d].div_ceil(side).saturating_mul(side);
        let covered = |size: [u64; 3]| (0..3).map(|d| rounded(d, size[d])).fold(1, u64::saturating_mul);
        let wastes_little = |covered: u64, wanted: u64| covered - wanted <= wanted / 8;
        let fixed = spread(budget, |d, room| room.min(FIXED_GROUPS[self.dimensions as usize - 1][d]));
        let size = if covered(fixed) <= SMALL_PADDED_RANGE {
            return (fixed, true);
        } else if wastes_little(covered(fixed), global.iter().product()) {
            fixed
        } else {
            let sides = |room: u64| (0..=room.ilog2()).map(|power| 1 << power);
            spread(budget, |d, room| sides(room).rfind(|&side| wastes_little(rounded(d, side), global[d])).unwrap_or(1))
        };
        (size, (0..3).any(|d| !global[d].is_multiple_of(size[d])))
    }

    fn check_group(&self, size: [u64; 3], grouping: &Grouping) -> Result<[u64; 3]> {
        let (global, &Grouping { side_limit, limit, required, subgroups, uniform, .. }) = (self.global, grouping);
        ensure!(!size.contains(&0), CL_INVALID_WORK_GROUP_SIZE, "the group size {size:?} is empty");
        if let Some(required) = required {
            let same = size == required.map(u64::from);
            ensure!(same, CL_INVALID_WORK_GROUP_SIZE, "the kernel requires groups of {required:?}, not {size:?}");
        }
        let narrow = size.iter().all(|&side| side <= side_limit.into());
        ensure!(narrow, CL_INVALID_WORK_ITEM_SIZE, "a side of the group size {size:?} exceeds {side_limit}");
        let small = size.iter().product::<u64>() <= limit.into();
        ensure!(small, CL_INVALID_WORK_GROUP_SIZE, "groups of {size:?} have more than {limit} work-items");
        if let Some((count, lanes)) = subgroups {
            let right = size.iter().product::<u64>().div_ceil(lanes.into()) == u64::from(count);
            ensure!(right, CL_INVALID_WORK_GROUP_SIZE, "groups of {size:?} are not {count} sub-groups of {lanes}");
        }
        let divides = (0..3).all(|d| global[d].is_multiple_of(size[d]));
        ensure!(divides || !uniform, CL_INVALID_WORK_GROUP_SIZE, "groups of {size:?} do not divide {global:?}");
        Ok(size)
    }

    /// Whether ids may need more than 31 bits.
    pub(super) fn is_wide(&self) -> bool {
        (0..3).any(|d| self.offset[d] + self.global[d] >= 1 << 31)
    }
}

/// Shares `budget` among the dimensions, the first one first. `take` picks a side given the room that is left.
fn spread(mut budget: u64, take: impl Fn(usize, u64) -> u64) -> [u64; 3] {
    array::from_fn(|d| {
        let side = take(d, budget).max(1);
        budget /= side;
        side
    })
}

fn power_of_two_group(global: [u64; 3], budget: u64) -> [u64; 3] {
    spread(budget, |d, room| 1 << global[d].trailing_zeros().min(room.ilog2()))
}

fn is_poor(group: [u64; 3], global: [u64; 3]) -> bool {
    group.iter().product::<u64>() < POOR_GROUP && global.iter().product::<u64>() >= SMALL_RANGE
}

/// A group size that divides `global`. Each size costs a pipeline, so it is of powers of two unless those are poor.
fn dividing_group(global: [u64; 3], budget: u64) -> [u64; 3] {
    match power_of_two_group(global, budget) {
        group if !is_poor(group, global) => group,
        _ => spread(budget, |d, room| (1..=room).rfind(|&side| global[d].is_multiple_of(side)).unwrap_or(1)),
    }
}

fn stride(count: [u64; 3], grouping: &Grouping) -> [u64; 3] {
    spread(MAX_GROUPS, |d, room| count[d].min(grouping.dispatch_limits[d].into()).min(room))
}

impl Part {
    /// The first group and the number of groups of one of its dispatches, unless `index` is past the last.
    pub fn dispatch(&self, index: u64) -> Option<([u64; 3], [u32; 3])> {
        let stride = self.stride;
        let [columns, rows] = [0, 1].map(|d| self.count[d].div_ceil(stride[d]));
        let at = [index % columns * stride[0], index / columns % rows * stride[1], index / columns / rows * stride[2]];
        let size = |d: usize| stride[d].min(self.count[d] - at[d]) as u32;
        (at[2] < self.count[2]).then(|| (array::from_fn(|d| self.first[d] + at[d]), array::from_fn(size)))
    }
}

/// Some of a dispatch's groups, as counted along its rows, in at most five boxes: each one's corner and size.
pub(super) fn boxes(size: [u32; 3], mut groups: Range<u64>) -> impl Iterator<Item = ([u32; 3], [u32; 3])> {
    let [width, height, _] = size.map(u64::from);
    std::iter::from_fn(move || {
        let at = groups.start;
        let left = groups.end - groups.start;
        let corner @ [x, y, _] = [at % width, at / width % height, at / width / height];
        let size = match left {
            0 => return None,
            _ if x > 0 || left < width => [left.min(width - x), 1, 1],
            _ if y > 0 || left < width * height => [width, (left / width).min(height - y), 1],
            _ => [width, height, left / width / height],
        };
        groups.start += size.iter().product::<u64>();
        Some((corner.map(|side| side as u32), size.map(|side| side as u32)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn divided(global: [u64; 3], local: Option<[u64; 3]>, observed: bool) -> Division {
        let required = None;
        let subgroups = None;
        let grouping = Grouping {
            side_limit: 1024,
            limit: 1024,
            required,
            subgroups,
            uniform: false,
            observed,
            least_kept: 8,
            dispatch_limits: [2, 3, 2],
        };
        NdRange { dimensions: 3, offset: [0; 3], global, local }.divide(&grouping).unwrap()
    }

    #[test]
    fn the_default_group_divides_the_range() {
        let group = |global| divided(global, None, true).visible_group_size;
        assert_eq!(group([1 << 20, 1, 1]), [256, 1, 1]);
        assert_eq!(group([96, 64, 1]), [32, 8, 1]);
        assert_eq!(group([1000, 1, 1]), [250, 1, 1]);
        assert_eq!(group([1009, 1, 1]), [1, 1, 1]);
    }

    #[test]
    fn a_kernel_that_cannot_tell_runs_in_one_shape_unless_that_would_waste_much() {
        let shape = |global| {
            let Division { parts, padded, .. } = divided(global, None, false);
            let [part] = parts[..] else { panic!("{parts:?}") };
            (part.size, part.count, padded)
        };
        assert_eq!(shape([1, 1, 1]), ([32, 4, 2], [1, 1, 1], true));
        assert_eq!(shape([32, 4, 2]), ([32, 4, 2], [1, 1, 1], true));
        assert_eq!(shape([64, 64, 64]), ([32, 4, 2], [2, 16, 32], false));
        assert_eq!(shape([1009, 64, 64]), ([32, 4, 2], [32, 16, 32], true));
        assert_eq!(shape([2, 10007, 1]), ([2, 128, 1], [1, 79, 1], true));
    }

    #[test]
    fn tiny_groups_are_joined_if_the_kernel_cannot_tell() {
        let size = |global, local, observed| divided([global, 1, 1], Some([local, 1, 1]), observed).parts[0].size;
        assert_eq!(size(1 << 16, 1, false), [64, 1, 1]);
        assert_eq!(size(1 << 16, 1, true), [1, 1, 1]);
        assert_eq!(size(1 << 16, 8, false), [8, 1, 1]);
        assert_eq!(size(100, 1, false), [1, 1, 1]);
    }

    #[test]
    fn boxes_hold_exactly_their_groups_in_order() {
        for (start, end) in (0..=60).flat_map(|start| (start..=60).map(move |end| (start, end))) {
            let ids = |([x, y, z], [width, height, depth]): ([u32; 3], [u32; 3])| {
                let row = move |(y, z)| (x..x + width).map(move |x| u64::from((z * 4 + y) * 3 + x));
                (z..z + depth).flat_map(move |z| (y..y + height).map(move |y| (y, z))).flat_map(row)
            };
            assert!(boxes([3, 4, 5], start..end).flat_map(ids).eq(start..end), "{start}..{end}");
            assert!(boxes([3, 4, 5], start..end).count() <= 5);
        }
    }

    #[test]
    fn dispatches_cover_each_work_item_once() {
        for (global, local) in [([13, 7, 9], Some([4, 7, 2])), ([3, 2, 1], Some([8, 8, 1])), ([19, 11, 5], None)] {
            let mut visits = vec![0; global.iter().product::<u64>() as usize];
            for part in divided(global, local, true).parts {
                for (first, count) in (0..).map_while(|index| part.dispatch(index)) {
                    let ids = |d: usize| {
                        let starts =
                            (0..count[d].into()).map(move |g: u64| (first[d] + g) * u64::from(part.enqueued_size[d]));
                        starts.flat_map(move |start| start..start + u64::from(part.size[d]))
                    };
                    for (x, y, z) in ids(0).flat_map(|x| ids(1).flat_map(move |y| ids(2).map(move |z| (x, y, z)))) {
                        visits[((z * global[1] + y) * global[0] + x) as usize] += 1;
                    }
                }
            }
            assert!(visits.iter().all(|&count| count == 1), "{global:?} in groups of {local:?}");
        }
    }
}
