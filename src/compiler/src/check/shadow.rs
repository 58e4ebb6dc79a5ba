//! Finds data races, and reads of `local` memory that nothing wrote, by remembering accesses in shadow memory.
//!
//! A cell remembers its granule's last writer and two of its readers, each by a site and a tag:
//!
//! ```text
//! tag = work-item << shift | epoch << 1 | is atomic
//! ```
//!
//! The epoch is one more than the number of barriers that the work-item has passed. Two accesses are concurrent if they
//! come from different groups, or from different work-items in one epoch. Tags are swapped atomically, so of two
//! concurrent accesses the later sees the earlier. Only 32-bit atomics are needed.
//!
//! What does not fit is forgotten, which may hide a race and never invents one: further readers, and the epochs beyond
//! the last that a tag has room for.

use super::accesses::Run;
use super::objects::{Bounds, Granules, fits};
use super::report::Reporter;
use super::roles::Role;
use super::{Conditions, Counter, Setting, at_start, cleared_local, input, local_index};
use crate::abi::check::{Action, CELL_BYTES, CheckInput, Checks, Defect, Site, TAG_SHIFTS, local_id_bits};
use crate::ir::{Access, Alu, Atomic, Builder, Function, Op, Ordering, Rewrite, Scope, Space, Type, Value, Values};

/// The offsets in a cell. Each tag is followed by its site.
const WRITER: u64 = 0;
/// The latest reader, and the latest that was concurrent with its successor. They are different work-items, so a
/// writer that has also read still finds the other.
const READERS: [u64; 2] = [8, 16];
/// The hash of what was last stored, above the epoch of that store.
const STORED: u64 = 24;
const _: () = assert!(STORED + 4 == CELL_BYTES);

const EPOCH_MASK: u64 = 0xffff;
/// The tag of a write that races with nothing, since it has no epoch.
const ORDERED_WRITE: u32 = 1;
/// 2³² over the golden ratio, by which near values get distant hashes.
const HASH_FACTOR: u64 = 0x9e37_79b9;

pub struct Shadow {
    checks: Checks,
    granules: Granules,
    /// The address of the group's cells, if it has any.
    local_cells: Option<Value>,
    local: Clock,
    global: Clock,
    group_size: u64,
    /// How many neighbouring work-items count as one. It is a sub-group if the kernel has barriers for those.
    unit: u64,
}

/// What a work-item's tags for one address space are made of.
#[derive(Clone, Copy)]
struct Clock {
    item: Value,
    shift: Value,
    epoch: Counter,
}

/// An access as a cell remembers it.
#[derive(Clone, Copy)]
struct Entry {
    tag: Value,
    /// Its site times 4, plus its action.
    site: Value,
}

impl Shadow {
    /// Sets up a kernel's cells for `local` memory, and has it count its epochs.
    pub fn new(
        f: &mut Function,
        setting: &Setting,
        reporter: &Reporter,
        granules: Granules,
        local_bytes: Option<u64>,
    ) -> Self {
        let has_subgroup_barriers =
            f.instructions().any(|value| matches!(f[value].op, Op::Barrier(Scope::Subgroup, _)));
        let (local, global, local_cells) = at_start(f, |b| {
            let local = Clock { item: local_index(b), shift: b.i32(*TAG_SHIFTS.end()), epoch: Counter::new(b, 1) };
            let [item, shift] = [reporter.item(b), input(b, CheckInput::TagShift)].map(|it| b.unsigned(it, Type::I32));
            let global = Clock { item, shift, epoch: Counter::new(b, 1) };
            (local, global, local_bytes.map(|bytes| cleared_local(b, setting.key, (bytes / 4) as u32)))
        });
        f.rewrite(|b, value| {
            if let Op::Barrier(Scope::Group, ordering) = b[value].op {
                let clocks = [(ordering.local, local), (ordering.global, global)];
                clocks.iter().filter(|(is_ordered, _)| *is_ordered).for_each(|(_, clock)| clock.epoch.increment(b));
            }
            Rewrite::Keep
        });
        Self {
            checks: setting.checks,
            granules,
            local_cells,
            local,
            global,
            group_size: 1 << local_id_bits(setting.key.enqueued_group_size),
            unit: if has_subgroup_barriers { setting.subgroup_size.into() } else { 1 },
        }
    }

    /// Tests and remembers a run of accesses that lies within its object.
    pub fn access(&self, b: &mut Builder, reporter: &mut Reporter, run: &Run, bounds: Bounds, reported_offset: Value) {
        if run.role == Role::None {
            return;
        }
        let mut visit = |b: &mut Builder, cells: Value, granule: u64, clock: Clock| {
            let index = b.alu_imm(Alu::LShr, bounds.offset, granule.ilog2().into());
            let first = b.element(cells, index, CELL_BYTES);
            let [is_written, tag, site] = Visit::new(b, self, run, clock).cells(b, first, granule);
            if run.role == Role::MayRace {
                let races = b.alu_imm(Alu::INe, tag, 0);
                let details = [reported_offset, b.alu(Alu::LShr, &[tag, clock.shift]), site];
                let defect = if run.space == Space::Local { Defect::LocalRace } else { Defect::Race };
                reporter.report_if(b, races, run.test(defect), bounds.object, &details);
            }
            let reads =
                !matches!(b[run.members[0]].op, Op::Store(_) | Op::Atomic(Atomic::Store | Atomic::Exchange, ..));
            if reads && run.site != Site::NONE && run.space == Space::Local && self.checks.uninitialised {
                // One written byte is enough, so that a struct can be copied with its padding.
                let is_unwritten = b.not(is_written);
                reporter.report_if(b, is_unwritten, run.test(Defect::Uninitialised), bounds.object, &[reported_offset]);
            }
        };
        if let (Space::Local, Some(all)) = (run.space, self.local_cells) {
            let cells = b.alu(Alu::Offset, &[all, bounds.shadow]);
            visit(b, cells, self.granules.local, self.local);
        } else {
            let limit = input(b, CheckInput::ShadowedBytes);
            let conditions =
                [b.alu_imm(Alu::INe, bounds.shadow, 0), fits(b, bounds.offset, run.operation.bytes.into(), limit)];
            let has_cells = b.all(&conditions);
            b.if_then(has_cells, |b| visit(b, bounds.shadow, self.granules.global, self.global));
        }
    }
}

/// One run's work on its cells.
struct Visit<'a> {
    shadow: &'a Shadow,
    run: &'a Run,
    shift: Value,
    /// The greatest epoch that a tag can hold. It stands for all later ones too.
    last_epoch: Value,
    epoch: Value,
    own: Entry,
}

impl<'a> Visit<'a> {
    fn new(b: &mut Builder, shadow: &'a Shadow, run: &'a Run, clock: Clock) -> Self {
        let one = b.i32(1);
        let epoch_bits = b.alu(Alu::ISub, &[clock.shift, one]);
        let epochs = b.alu(Alu::Shl, &[one, epoch_bits]);
        let last_epoch = b.alu(Alu::ISub, &[epochs, one]);
        let epoch = clock.epoch.get(b);
        let epoch = b.alu(Alu::UMin, &[epoch, last_epoch]);
        let fields = [b.alu(Alu::Shl, &[clock.item, clock.shift]), b.alu(Alu::Shl, &[epoch, one])];
        let tag = b.alu(Alu::Or, &fields);
        let action = run.operation.action;
        let own = Entry {
            tag: b.alu_imm(Alu::Or, tag, (action == Action::Update).into()),
            site: b.i32(run.site.0 << 2 | action as u32),
        };
        Self { shadow, run, shift: clock.shift, last_epoch, epoch, own }
    }

    /// Tells whether any cell had been written, and gives the tag and site of an access that the run races with, or
    /// zeros.
    fn cells(&self, b: &mut Builder, first: Value, granule: u64) -> [Value; 3] {
        let mut hashes = Vec::new();
        let mut at = 0;
        for &member in &self.run.members {
            hashes.extend(b[member].args.get(1).copied().map(|stored| (at / granule, hash(b, stored))));
            at += b.accessed_type(member).bytes();
        }
        let step = |b: &mut Builder, index: Value, state: &[Value]| {
            let hash = hashes.iter().fold(b.i32(0), |earlier, &(start, own)| {
                let is_before = b.alu_imm(Alu::ULt, index, start);
                b.select(is_before, earlier, own)
            });
            let cell = b.element(first, index, CELL_BYTES);
            let (writer, rivals) = self.cell(b, cell, hash);
            let is_written = b.alu_imm(Alu::INe, writer, 0);
            let mut state = Values::from_slice(&[b.any(&[state[0], is_written]), state[1], state[2]]);
            for (races, rival) in rivals {
                state[1] = b.select(races, rival.tag, state[1]);
                state[2] = b.select(races, rival.site, state[2]);
            }
            state
        };
        let zero = b.i32(0);
        let start = [b.constant(Type::Bool, 0), zero, zero];
        let end = match at / granule {
            1 => step(b, zero, &start),
            count => {
                let range = [zero, b.i32(count as u32), b.i32(1)];
                let header = b.blocks.next_key();
                let end = b.count(range, &start, step);
                b[header].unroll = Some(1);
                end
            }
        };
        [end[0], end[1], end[2]]
    }

    /// Gives the tag of the cell's writer so far, and each access that may race with this one, with whether it does.
    fn cell(&self, b: &mut Builder, cell: Value, hash: Value) -> (Value, Vec<(Value, Entry)>) {
        match (self.run.role, self.run.operation.action) {
            (Role::MayRace, Action::Read) => {
                let earlier = self.swap(b, cell, READERS[0], self.own);
                let is_kept = self.is_concurrent(b, earlier.tag);
                b.if_then(is_kept, |b| _ = self.swap(b, cell, READERS[1], earlier));
                let writer = self.load(b, cell, WRITER);
                (writer.tag, vec![(self.is_concurrent(b, writer.tag), writer)])
            }
            (Role::MayRace, _) => {
                let (writer, races) = self.replace_writer(b, cell, hash);
                let mut rivals = vec![(races, writer)];
                for at in READERS {
                    let reader = self.load(b, cell, at);
                    rivals.push((self.is_concurrent(b, reader.tag), reader));
                }
                (writer.tag, rivals)
            }
            (_, Action::Read) => (self.atomic(b, Atomic::Load, cell, WRITER, None), Vec::new()),
            _ => {
                let tag = b.i32(ORDERED_WRITE);
                (self.atomic(b, Atomic::Exchange, cell, WRITER, Some(tag)), Vec::new())
            }
        }
    }

    /// Gives the earlier writer, and whether this one races with it.
    fn replace_writer(&self, b: &mut Builder, cell: Value, hash: Value) -> (Entry, Value) {
        let stored = (self.run.operation.action == Action::Write).then(|| {
            let own = b.alu(Alu::Or, &[hash, self.epoch]);
            (own, self.atomic(b, Atomic::Exchange, cell, STORED, Some(own)))
        });
        let writer = self.swap(b, cell, WRITER, self.own);
        let is_concurrent = self.is_concurrent(b, writer.tag);
        let atomic_bit = b.alu_imm(Alu::And, writer.tag, 1);
        let was_atomic = b.alu_imm(Alu::INe, atomic_bit, 0);
        let Some((own, earlier)) = stored else {
            // A plain store must be remembered for the others' atomics, even if its own work-item's comes first.
            let was_plain = b.not(was_atomic);
            b.if_then(was_plain, |b| _ = self.swap(b, cell, READERS[1], writer));
            return (writer, b.all(&[is_concurrent, was_plain]));
        };
        // Many work-items may store one value, as to a flag. The two exchanges are not one step, so the hash may be
        // from before the other's store. It counts only if it is from a store that is concurrent with one of the two.
        let difference = b.alu(Alu::Xor, &[own, earlier]);
        let epochs = b.alu_imm(Alu::And, difference, EPOCH_MASK);
        let reasons = [b.alu_imm(Alu::IEq, epochs, 0), self.differs_by(b, writer.tag, self.shadow.group_size)];
        let mask = b.i32(EPOCH_MASK as u32);
        let conditions = [b.alu(Alu::ULt, &[mask, difference]), b.alu_imm(Alu::INe, earlier, 0), b.any(&reasons)];
        let differs = b.all(&conditions);
        let matters = b.any(&[was_atomic, differs]);
        (writer, b.all(&[is_concurrent, matters]))
    }

    fn is_concurrent(&self, b: &mut Builder, tag: Value) -> Value {
        let epoch = b.alu_imm(Alu::LShr, tag, 1);
        let epoch = b.alu(Alu::And, &[epoch, self.last_epoch]);
        let in_group = [
            self.differs_by(b, tag, self.shadow.unit),
            b.alu(Alu::IEq, &[epoch, self.epoch]),
            b.alu(Alu::INe, &[epoch, self.last_epoch]),
        ];
        let ways = [b.all(&in_group), self.differs_by(b, tag, self.shadow.group_size)];
        let conditions = [b.alu_imm(Alu::INe, epoch, 0), b.any(&ways)];
        b.all(&conditions)
    }

    /// Whether a tag's work-item lies in another aligned block of this many.
    fn differs_by(&self, b: &mut Builder, tag: Value, items: u64) -> Value {
        let difference = b.alu(Alu::Xor, &[tag, self.own.tag]);
        let pair = [b.i32(items as u32), b.alu(Alu::LShr, &[difference, self.shift])];
        b.alu(Alu::ULe, &pair)
    }

    /// The site goes first, so that whoever sees the tag finds it there.
    fn swap(&self, b: &mut Builder, cell: Value, at: u64, new: Entry) -> Entry {
        let site = self.atomic(b, Atomic::Exchange, cell, at + 4, Some(new.site));
        Entry { tag: self.atomic(b, Atomic::Exchange, cell, at, Some(new.tag)), site }
    }

    fn load(&self, b: &mut Builder, cell: Value, at: u64) -> Entry {
        let [tag, site] = [at, at + 4].map(|at| self.atomic(b, Atomic::Load, cell, at, None));
        Entry { tag, site }
    }

    fn atomic(&self, b: &mut Builder, atomic: Atomic, cell: Value, at: u64, operand: Option<Value>) -> Value {
        let args: Values = [b.offset(cell, at)].into_iter().chain(operand).collect();
        b.push(Op::Atomic(atomic, Access::new(self.run.space, 4), Ordering::relaxed(Scope::Device)), Type::I32, &args)
    }
}

/// Sixteen bits that stand for a value, above the room for an epoch.
fn hash(b: &mut Builder, value: Value) -> Value {
    let bits = b.as_int(value);
    let word = if b[bits].ty == Type::I64 {
        let [low, high] = b.halves(bits);
        let high = b.alu_imm(Alu::IMul, high, HASH_FACTOR);
        b.alu(Alu::IAdd, &[low, high])
    } else {
        b.unsigned(bits, Type::I32)
    };
    let mixed = b.alu_imm(Alu::IMul, word, HASH_FACTOR);
    b.alu_imm(Alu::And, mixed, !EPOCH_MASK)
}
