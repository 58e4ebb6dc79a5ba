//! Puts slots into Vulkan arrays or the scratch buffer, and resolves generic accesses.
//!
//! A slot's address becomes a constant in its space's aperture, so pointers stay plain numbers, and an access turns the
//! lower half of its address into an index.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use scoria_device::Class;

use super::elements::{Elements, low_word};
use crate::Error;
use crate::abi::Input;
use crate::analysis::{AliasSet, Cfg, Loops, Pointers};
use crate::ir::{
    Access, Alu, Array, ArrayData, Block, Builder, Function, Node, Op, Place, Rewrite, Slot, Space, System, Type,
    Value, Values,
};
use crate::target::Target;

/// Drivers take seconds to compile larger private arrays, and keep them in memory all the same.
pub const MAX_PRIVATE_ARRAY_BYTES: u64 = 4096;
/// For all of a kernel's arrays together. A driver reserves this for every thread that the GPU holds.
const MAX_PRIVATE_BYTES_ON_A_GPU: u64 = 16 << 10;
/// The same on a CPU. An array that would fit in registers is always kept.
const MAX_PRIVATE_BYTES_ON_A_CPU: u64 = 4096;
const SMALL_ARRAY_BYTES: u64 = 256;
const SCRATCH_ALIGN: u64 = 128;
/// Offsets in an aperture are indexed as signed 32-bit numbers.
const APERTURE_BYTES: u64 = 1 << 31;

/// The slots of one region in one space.
#[derive(Default)]
struct Area {
    slots: Vec<Slot>,
    /// Each access's type, whether its address is constant, and whether it is atomic.
    accesses: Vec<(Type, bool, bool)>,
}

#[derive(Clone, Copy)]
enum Home {
    /// An array whose first element lies at this offset in the aperture.
    Array(Array, u64),
    /// What to add to an offset in the aperture to get one in the work-item's scratch memory, or in the group's.
    Scratch(u64),
    /// The same for private memory that is dealt out in cells of this many bytes, one to each work-item in turn. Lanes
    /// that use the same index then touch neighbouring addresses.
    Interleaved(u64, u64),
}

/// Also finds the bytes of scratch memory that each group needs.
pub fn lower_memory(f: &mut Function, group_size: u32, target: &Target, scratch_bytes: &mut u64) -> Result<(), Error> {
    let pointers = Pointers::new(f);
    resolve_generic(f, &pointers);

    let mut areas = BTreeMap::<(Space, AliasSet), Area>::new();
    for &(slot, address) in &pointers.slots {
        areas.entry((f[slot].space, pointers.region(address))).or_default().slots.push(slot);
    }
    for value in f.instructions() {
        if let Some(area) = area_of(f, &pointers, value).and_then(|key| areas.get_mut(&key)) {
            let is_constant = f[f.base_and_offset(f[value].args[0]).0].op.is_leaf();
            area.accesses.push((f.accessed_type(value), is_constant, matches!(f[value].op, Op::Atomic(..))));
        }
    }

    let mut homes = BTreeMap::new();
    let mut offsets = SecondaryMap::<Slot, u64>::new();
    let mut end = 0u64;
    let mut scratch = Scratch { group_size, shared_bytes: 0, private_bytes: 0 };
    let local_in_buffers = target.tuning.local_in_buffers && !(target.tuning.group_loops && seldom_reads_local(f));
    let mut budget = if target.class == Class::Cpu { MAX_PRIVATE_BYTES_ON_A_CPU } else { MAX_PRIVATE_BYTES_ON_A_GPU };
    let private_bytes: u64 = pointers
        .slots
        .iter()
        .map(|&(slot, _)| f[slot])
        .filter(|slot| slot.space == Space::Private)
        .map(|slot| slot.size)
        .sum();
    let keeps_all = target.tuning.large_private_arrays && private_bytes <= MAX_PRIVATE_BYTES_ON_A_GPU;
    let local_areas = areas.iter().filter(|((space, _), _)| *space == Space::Local);
    let widest_local_access = local_areas.map(|(_, area)| area.widest_access()).fold(4, u64::max);
    // What padding takes past the device's limit goes to the scratch buffer.
    let mut local_room = u64::from(target.limits.shared_bytes);
    for (&(space, region), area) in &mut areas {
        // With the most aligned first, gaps are left only after sizes that are no multiple of an access.
        area.slots.sort_by_key(|&slot| Reverse(f[slot].align));
        let widest_access = area.widest_access();
        let start = end.next_multiple_of(area.slots.iter().map(|&slot| f[slot].align).fold(SCRATCH_ALIGN, u64::max));
        end = start;
        for &slot in &area.slots {
            let least_align =
                if space == Space::Local { widest_access.min(f[slot].size.next_power_of_two()) } else { 1 };
            offsets[slot] = end.next_multiple_of(f[slot].align.max(least_align));
            end = offsets[slot] + f[slot].size.max(1);
        }
        let element = match area.element() {
            // Widening the elements later would take more of the scarce memory.
            narrow if space == Space::Local && narrow.is_missing_from(target) => Type::I32,
            element => element,
        };
        let array_bytes = (end - start).next_multiple_of(element.bytes());
        let is_too_large = !keeps_all && end - start > budget.clamp(SMALL_ARRAY_BYTES, MAX_PRIVATE_ARRAY_BYTES);
        let home = if space == Space::Private && is_too_large {
            let shift = take(&mut scratch.private_bytes, end - start).wrapping_sub(start);
            let cell = widest_access.max(4);
            if target.tuning.interleave_private { Home::Interleaved(shift, cell) } else { Home::Scratch(shift) }
        } else if space == Space::Local && (array_bytes > local_room || local_in_buffers && !area.has_atomics()) {
            Home::Scratch(take(&mut scratch.shared_bytes, end - start).wrapping_sub(start))
        } else {
            let room = if space == Space::Private { &mut budget } else { &mut local_room };
            // A driver may place arrays in any order, and align each to its elements.
            *room = room.saturating_sub(array_bytes.next_multiple_of(widest_local_access));
            let length = (array_bytes / element.bytes()) as u32;
            Home::Array(f.arrays.push(ArrayData { space, element, length }), start)
        };
        homes.insert((space, region), home);
    }
    if end > APERTURE_BYTES {
        let name = f.name.clone();
        let what = "bytes of private and local memory";
        return Err(Error::TooLarge { name, what, limit: APERTURE_BYTES });
    }

    f.rewrite(|b, value| {
        let Some(key) = area_of(b, &pointers, value) else { return Rewrite::Keep };
        let node = b[value].clone();
        match homes.get(&key) {
            Some(&Home::Array(array, start)) => Elements { array, start, data: b[array] }.access(b, &node).into(),
            Some(&Home::Scratch(shift)) => {
                let address = scratch.address(b, node.args[0], key.0, shift);
                in_global_memory(b, node, address, u8::MAX)
            }
            Some(&Home::Interleaved(shift, cell)) => {
                let fills_cell = b.accessed_type(value).bytes() == cell;
                let address = scratch.interleaved_address(b, node.args[0], shift, cell, fills_cell);
                in_global_memory(b, node, address, cell as u8)
            }
            // The pointer has no object to point to, so the access cannot run in a valid program.
            None => (node.ty != Type::Tuple).then(|| b.leaf(Op::Undef, node.ty)).into(),
        }
    });
    f.rewrite(
        |b, value| if let Op::Generic(_) = b[value].op { Rewrite::Replace(b[value].args[0]) } else { Rewrite::Keep },
    );
    f.lower_leaves(|b, op| {
        let Op::Slot(slot) = op else { return None };
        Some(b.i64(b[slot].space.aperture()? << 32 | offsets[slot]))
    });
    if scratch.shared_bytes > 0 {
        for node in f.nodes.values_mut() {
            if let Op::Barrier(_, ordering) | Op::Fence(ordering) | Op::Atomic(.., ordering) = &mut node.op {
                ordering.global |= ordering.local;
            }
        }
    }
    *scratch_bytes = scratch.bytes();
    Ok(())
}

/// Whether a kernel makes only a few loads of `local` memory between barriers. A buffer's are faster than work-group
/// memory's, but each group then has bytes of its own to bring into the caches.
fn seldom_reads_local(f: &Function) -> bool {
    const FEW: usize = 4;
    let is_load = |op: Op| matches!(op, Op::Load(access) if access.is_in(Space::Local));
    let counts = |blocks: &[Block]| {
        let ops = || blocks.iter().flat_map(|&block| &f[block].body).map(|&value| f[value].op);
        (ops().filter(|&op| is_load(op)).count(), ops().filter(|op| matches!(op, Op::Barrier(..))).count())
    };
    let is_seldom = |(loads, barriers): (usize, usize)| loads <= FEW * barriers;
    let cfg = Cfg::new(f);
    is_seldom(counts(&cfg.order)) && Loops::new(&cfg).all.iter().all(|found| is_seldom(counts(&found.blocks)))
}

/// Gives the offset of `bytes` more after those that are `used`.
fn take(used: &mut u64, bytes: u64) -> u64 {
    std::mem::replace(used, *used + bytes.next_multiple_of(SCRATCH_ALIGN))
}

fn area_of(f: &Function, pointers: &Pointers, value: Value) -> Option<(Space, AliasSet)> {
    let Place::Memory(space @ (Space::Private | Space::Local)) = f[value].op.access()?.place else { return None };
    Some((space, pointers.region(f[value].args[0])))
}

/// Gives each generic access its space, by testing the address where it may be in several.
pub fn resolve_generic(f: &mut Function, pointers: &Pointers) {
    fn in_one_of(b: &mut Builder, node: &Node, access: Access, spaces: &[Space]) -> Values {
        if let [space] = *spaces {
            let result =
                b.push(node.op.with_access(Access { place: Place::Memory(space), ..access }), node.ty, &node.args);
            return (node.ty != Type::Tuple).then_some(result).into_iter().collect();
        }
        let is_first = b.is_in_space(node.args[0], spaces[0]);
        b.if_else(is_first, |b, taken| in_one_of(b, node, access, if taken { &spaces[..1] } else { &spaces[1..] }))
    }

    f.rewrite(|b, value| {
        let Some(access) = b[value].op.access().filter(|access| access.is_in(Space::Generic)) else {
            return Rewrite::Keep;
        };
        let node = b[value].clone();
        let spaces = pointers.spaces(b, node.args[0]);
        in_one_of(b, &node, access, &spaces).first().copied().into()
    });
}

impl Area {
    fn widest_access(&self) -> u64 {
        self.accesses.iter().map(|access| access.0.bytes()).fold(1, u64::max)
    }

    fn has_atomics(&self) -> bool {
        self.accesses.iter().any(|&(.., is_atomic)| is_atomic)
    }

    /// The type of the array's elements. Wider accesses are split, and narrower ones pick their bytes out of a word.
    fn element(&self) -> Type {
        let sizes =
            |keep: fn(bool, bool) -> bool| self.accesses.iter().filter(move |a| keep(a.1, a.2)).map(|a| a.0.bytes());
        if let Some(widest) = sizes(|_, is_atomic| is_atomic).max() {
            return Type::int_within(widest);
        }
        let narrowest = sizes(|_, _| true).min().unwrap_or(4);
        // Wide accesses at constant addresses are mostly initialisation, and not worth slowing the others for.
        let widest_indexed = sizes(|is_constant, _| !is_constant).max().unwrap_or(narrowest);
        let size = if widest_indexed > narrowest { narrowest.max(4) } else { narrowest };
        // Narrower stores need integer atomics.
        let types = self.accesses.iter().map(|access| access.0).filter(|_| size == narrowest);
        types.filter(|ty| ty.bytes() == size).max_by_key(|ty| ty.is_float()).unwrap_or(Type::int_within(size))
    }
}

/// A group's scratch memory: what its work-items share, and then what each has to itself.
struct Scratch {
    group_size: u32,
    shared_bytes: u64,
    private_bytes: u64,
}

impl Scratch {
    fn bytes(&self) -> u64 {
        self.shared_bytes + self.private_bytes * u64::from(self.group_size)
    }

    /// The address of the group's part.
    fn start(&self, b: &mut Builder) -> Value {
        let group = group_in_slice(b);
        let scratch = b.input(Input::Scratch);
        b.element(scratch, group, self.bytes())
    }

    fn address(&self, b: &mut Builder, in_aperture: Value, space: Space, mut shift: u64) -> Value {
        let mut own = self.start(b);
        if space == Space::Private {
            let item = b.leaf(Op::System(System::LocalIndex, 0), Type::I32);
            (own, shift) = (b.element(own, item, self.private_bytes), shift.wrapping_add(self.shared_bytes));
        }
        let (base, constant) = b.base_and_offset(in_aperture);
        let offset = low_word(b, base);
        let address = b.element(own, offset, 1);
        b.offset(address, shift.wrapping_add_signed((constant as i32).into()))
    }

    fn interleaved_address(
        &self,
        b: &mut Builder,
        in_aperture: Value,
        shift: u64,
        cell: u64,
        fills_cell: bool,
    ) -> Value {
        let start = self.start(b);
        let item = b.leaf(Op::System(System::LocalIndex, 0), Type::I32);
        let own = b.element(start, item, cell);
        let low = low_word(b, in_aperture);
        let within = b.alu_imm(Alu::And, low, if fills_cell { 0 } else { cell - 1 });
        let cell_start = b.alu(Alu::ISub, &[low, within]);
        let address = b.element(own, cell_start, self.group_size.into());
        let address = b.element(address, within, 1);
        b.offset(address, shift.wrapping_mul(self.group_size.into()).wrapping_add(self.shared_bytes))
    }
}

/// The number of this group among those that share the scratch buffer.
pub fn group_in_slice(b: &mut Builder) -> Value {
    let in_dispatch = (0..3).rev().fold(b.i32(0), |outer, dimension| {
        let count = b.input_word(Input::DispatchSize(dimension), 0);
        let id = b.leaf(Op::System(System::GroupId, dimension), Type::I32);
        let first = b.alu(Alu::IMul, &[outer, count]);
        b.alu(Alu::IAdd, &[first, id])
    });
    let first = b.input_word(Input::Slice, 0);
    b.alu(Alu::ISub, &[in_dispatch, first])
}

/// Does the access `node` at a global `address`, which is aligned to at most `align`.
fn in_global_memory(b: &mut Builder, mut node: Node, address: Value, align: u8) -> Rewrite {
    node.args[0] = address;
    let moved = |old: Access| Access { place: Place::Memory(Space::Global), align: old.align.min(align), ..old };
    let op = node.op.access().map_or(node.op, |access| node.op.with_access(moved(access)));
    Rewrite::Replace(b.push(op, node.ty, &node.args))
}
