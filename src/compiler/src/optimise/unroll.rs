//! Unrolls innermost loops that have one way in, one way round and one way out.
//!
//! The copies have no exit and the original loop follows them, so nothing after the loop needs to change.

use cranelift_entity::SecondaryMap;

use crate::analysis::{Cfg, Loop, Loops};
use crate::ir::{Alu, Block, Builder, Edge, Function, ImageOp, Op, Space, Terminator, Value, evaluate};

/// The most instructions that a loop may become.
const MAX_SIZE: usize = 512;
/// The same, for a loop whose unrolling may take an array out of memory.
const MAX_SIZE_WITH_SLOTS: usize = 4096;
/// The same, for a loop over an image, whose iterations share most of their clamping and addressing once unrolled.
const MAX_SIZE_WITH_IMAGES: usize = 2048;
/// The same, where the source asks for it.
const MAX_SIZE_WITH_HINT: usize = 1 << 14;

/// An edge, by its source and its position in the terminator.
type EdgeAt = (Block, usize);

pub struct Counted<'l> {
    pub blocks: &'l [Block],
    header: Block,
    entry: EdgeAt,
    back: EdgeAt,
    exit: EdgeAt,
    pub condition: Value,
    /// Roughly, how much code a driver makes of one iteration.
    pub size: usize,
    is_convergent: bool,
}

/// Replaces loops with a small constant number of iterations by straight code.
pub fn unroll_fully(f: &mut Function) -> bool {
    for_each_counted(f, |f, counted, _| {
        let indexes_slot = |value: Value| {
            f[value].op == Op::Alu(Alu::Offset)
                && matches!(f[f.root(value)].op, Op::Slot(slot) if f[slot].space == Space::Private)
        };
        let allowance = |&value: &Value| match f[value].op {
            Op::Image(ImageOp::Read | ImageOp::Sample | ImageOp::Write, _) => MAX_SIZE_WITH_IMAGES,
            _ if indexes_slot(value) => MAX_SIZE_WITH_SLOTS,
            _ => MAX_SIZE,
        };
        let budget = counted.blocks.iter().flat_map(|&block| &f[block].body).map(allowance).fold(MAX_SIZE, usize::max);
        let most = counted.hinted_iterations(f).unwrap_or(budget / counted.size);
        let Some(iterations) = counted.iterations(f, most) else {
            // The driver would honour the hint however large the loop became.
            if f[counted.header].unroll == Some(u32::MAX) && counted.iterations(f, MAX_SIZE_WITH_HINT).is_some() {
                f[counted.header].unroll = None;
            }
            return false;
        };
        let first = (0..iterations).fold(counted.header, |next, _| counted.copy_iteration(f, next));
        edge_mut(f, counted.entry).to = first;
        f[counted.exit.0].terminator = Terminator::Jump(edge(f, counted.exit).clone());
        true
    })
}

/// Repeats the bodies of loops whose source gives a number of iterations to unroll.
pub fn unroll_as_asked(f: &mut Function) -> bool {
    let is_asked = |hint: Option<u32>| hint.is_some_and(|iterations| iterations > 1 && iterations != u32::MAX);
    f.blocks.values().any(|block| is_asked(block.unroll))
        && repeat_bodies(f, |f, counted, _| {
            counted.hinted_iterations(f).filter(|_| is_asked(f[counted.header].unroll)).unwrap_or(1)
        })
}

/// Repeats the body of each loop that counts up to a bound as often as `factor` says, in a new loop before it.
///
/// `factor` is also given the block of the loop's test.
pub fn repeat_bodies(f: &mut Function, factor: impl Fn(&Function, &Counted, Block) -> usize) -> bool {
    for_each_counted(f, |f, counted, is_invariant| {
        let factor = factor(f, counted, counted.exit.0);
        let (Op::Alu(test @ (Alu::SLt | Alu::SLe | Alu::ULt | Alu::ULe)), &[x, y]) =
            (f[counted.condition].op, &f[counted.condition].args[..])
        else {
            return false;
        };
        // The loop goes on while `counter` is below `bound`.
        let (counter, bound) = if counted.exit.1 == 1 { (x, y) } else { (y, x) };
        let (param, lead) = f.with_constant(Alu::IAdd, counter).unwrap_or((counter, 0));
        let Some(position) = f[counted.header].params.iter().position(|&other| other == param) else { return false };
        let Some((stepped, step @ 1..=0xffff)) = f.with_constant(Alu::IAdd, edge(f, counted.back).args[position])
        else {
            return false;
        };
        if factor < 2
            || counted.is_convergent
            || f[counted.header].unroll == Some(1)
            || stepped != param
            || !is_invariant(bound)
            || f[param].ty.bits() < 32
        {
            return false;
        }

        let (guard, state) = f.add_block_like(&f[counted.header].params.clone());
        let first = (0..factor).fold(guard, |next, _| counted.copy_iteration(f, next));
        edge_mut(f, counted.entry).to = guard;
        if f[counted.header].unroll.is_some() {
            [guard, counted.header].into_iter().for_each(|header| f[header].unroll = Some(1));
        }
        let mut b = Builder::new(f, guard);
        let counter = b.alu_imm(Alu::IAdd, state[position], lead);
        let below = b.alu(if matches!(test, Alu::SLt | Alu::SLe) { Alu::SLt } else { Alu::ULt }, &[counter, bound]);
        let distance = b.alu(Alu::ISub, &[bound, counter]);
        let near = b.alu_imm(Alu::ULe, distance, step * (factor as u64 - 1));
        let far = b.not(near);
        let has_room = b.alu(Alu::And, &[below, far]);
        b.end(Terminator::Branch(has_room, [first, counted.header].map(|to| Edge::new(to, &state))));
        true
    })
}

fn for_each_counted(
    f: &mut Function,
    mut unroll: impl FnMut(&mut Function, &Counted, &dyn Fn(Value) -> bool) -> bool,
) -> bool {
    let cfg = Cfg::new(f);
    let loops = Loops::new(&cfg);
    let homes = if loops.all.is_empty() { SecondaryMap::new() } else { cfg.homes(f) };
    let mut changed = false;
    // Later loops come first, so the edges that describe an earlier one are still as the analysis saw them.
    for found in loops.all.iter().filter(|found| found.is_innermost) {
        if let Some(counted) = Counted::new(f, &cfg, &loops, found) {
            changed |=
                unroll(f, &counted, &|value| homes[value].is_none_or(|home| !loops.contains(found.header, home)));
        }
    }
    changed
}

/// Roughly, how much code a driver makes of an instruction.
fn weight(op: Op) -> usize {
    match op.access() {
        Some(access) if access.is_in(Space::Private) => 1,
        Some(_) => 8,
        None if matches!(op, Op::Image(ImageOp::Read | ImageOp::Sample | ImageOp::Write, _)) => 40,
        None if matches!(op, Op::Texture(_)) => 8,
        None => 1,
    }
}

fn edge(f: &Function, (block, index): EdgeAt) -> &Edge {
    &f[block].terminator.edges()[index]
}

fn edge_mut(f: &mut Function, (block, index): EdgeAt) -> &mut Edge {
    &mut f[block].terminator.edges_mut()[index]
}

impl<'l> Counted<'l> {
    fn new(f: &Function, cfg: &Cfg, loops: &Loops, found: &'l Loop) -> Option<Self> {
        let header = found.header;
        let only_edge = |blocks: &[Block], is_wanted: &dyn Fn(Block) -> bool| {
            let edges = blocks
                .iter()
                .flat_map(|&block| (0..f[block].terminator.edges().len()).map(move |index| (block, index)));
            let mut wanted = edges.filter(|&at| is_wanted(edge(f, at).to));
            wanted.next().filter(|_| wanted.next().is_none())
        };
        let &[before, latch] = cfg.predecessors(header) else { return None };
        let [entry, back] = [before, latch].map(|block| only_edge(&[block], &|to| to == header));
        let exit = only_edge(&found.blocks, &|to| !loops.contains(header, to))?;
        let Terminator::Branch(condition, _) = f[exit.0].terminator else { return None };
        let mut body = found.blocks.iter().flat_map(|&block| &f[block].body);
        let size = found.blocks.len() + body.clone().map(|&value| weight(f[value].op)).sum::<usize>();
        let is_convergent = body.any(|&value| f[value].op.is_convergent());
        let blocks = &found.blocks[..];
        let entry = entry?;
        let back = back?;
        let is_plain = cfg.dominates(exit.0, latch) && (!is_convergent || f[header].unroll.is_some());
        is_plain.then_some(Self { blocks, header, entry, back, exit, condition, size, is_convergent })
    }

    /// The iterations that the source asks to have unrolled, within reason.
    fn hinted_iterations(&self, f: &Function) -> Option<usize> {
        f[self.header].unroll.map(|iterations| (MAX_SIZE_WITH_HINT / self.size).min(iterations as usize))
    }

    /// How often the loop goes round, found by running what is constant of it.
    fn iterations(&self, f: &Function, most: usize) -> Option<usize> {
        let mut state: Vec<_> = edge(f, self.entry).args.iter().map(|&arg| f.bits(arg)).collect();
        for iteration in 0..=most {
            if self.evaluate(f, self.condition, &state, 4)? as usize != self.exit.1 {
                return Some(iteration);
            }
            let next = edge(f, self.back)
                .args
                .iter()
                .zip(&state)
                .map(|(&arg, known)| known.and_then(|_| self.evaluate(f, arg, &state, 4)));
            state = next.collect();
        }
        None
    }

    fn evaluate(&self, f: &Function, value: Value, state: &[Option<u64>], depth: u32) -> Option<u64> {
        let node = &f[value];
        match node.op {
            Op::Const(bits) => Some(bits),
            Op::Param => state[f[self.header].params.iter().position(|&param| param == value)?],
            Op::Alu(alu) if depth > 0 => {
                let args = node.args.iter().map(|&arg| self.evaluate(f, arg, state, depth - 1));
                evaluate(alu, f[node.args[0]].ty, node.ty, &args.collect::<Option<Vec<_>>>()?)
            }
            _ => None,
        }
    }

    /// Copies the loop as one iteration that never exits and goes on to `next`. Gives the copy of the header.
    fn copy_iteration(&self, f: &mut Function, next: Block) -> Block {
        let copies = f.copy_blocks(self.blocks);
        edge_mut(f, (copies[&self.back.0], self.back.1)).to = next;
        let test = copies[&self.exit.0];
        f[test].terminator = Terminator::Jump(edge(f, (test, 1 - self.exit.1)).clone());
        f[copies[&self.header]].unroll = None;
        copies[&self.header]
    }
}
