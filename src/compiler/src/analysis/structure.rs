//! Arranges a reducible function's blocks as nested `if`s and loops, each block once.
//!
//! A jump that cannot be expressed by nesting records its target in a selector and falls through; the target's code
//! then follows under a test of that selector, which is left out where nothing else can arrive. So the output is
//! linear in the input, and work-items reconverge at the first block that all of their paths share.

use std::collections::BTreeSet;

use super::{Cfg, Loops};
use crate::ir::{Block, Edge, Function, Terminator, Value};
use crate::limits::MAX_LOOP_NESTING;

/// Past this depth blocks follow one another under tests in place of nesting. Drivers have small, silent limits.
const MAX_NESTING: usize = 24;

pub enum Statement<'f> {
    /// A block's parameters and instructions.
    Code(Block),
    /// Hands over an edge's arguments, or ends the function if there is no edge.
    Leave(Option<&'f Edge>),
    If(Condition, [Vec<Statement<'f>>; 2]),
    Loop(Vec<Statement<'f>>),
    Break,
}

pub enum Condition {
    Value(Value),
    /// The selector holds one of these.
    Selected(Vec<Target>),
}

/// A block's rank, or [`END`].
pub type Target = u32;
pub const END: Target = u32::MAX;

pub struct Structured<'f> {
    pub body: Vec<Statement<'f>>,
    /// The targets that must be recorded in the selector, since control passes a test of it on the way to them.
    pub selected: BTreeSet<Target>,
    pub cfg: Cfg,
}

/// Gives nothing if loops nest too deeply.
pub fn structure(f: &Function) -> Option<Structured<'_>> {
    let cfg = Cfg::new(f);
    let loops = Loops::within(&cfg, MAX_LOOP_NESTING)?;
    let mut s = Structurer { f, cfg: &cfg, loops, selected: BTreeSet::new(), header: None, exits: BTreeSet::new() };
    let mut body = Vec::new();
    s.sequence(Function::ENTRY, 0, &mut body);
    Some(Structured { body, selected: s.selected, cfg })
}

/// How deeply a reducible function's `if`s and loops nest once it is structured.
pub fn nesting_depth(f: &Function) -> Option<u32> {
    fn depth(statements: &[Statement]) -> u32 {
        let own = |statement: &Statement| match statement {
            Statement::If(_, [yes, no]) => 1 + depth(yes).max(depth(no)),
            Statement::Loop(body) => 1 + depth(body),
            Statement::Code(_) | Statement::Leave(_) | Statement::Break => 0,
        };
        statements.iter().map(own).max().unwrap_or(0)
    }
    Some(depth(&structure(f)?.body))
}

/// Where control may be bound for when it falls out of a statement.
type Pending = BTreeSet<Target>;

struct Structurer<'f, 'c> {
    f: &'f Function,
    cfg: &'c Cfg,
    loops: Loops,
    selected: BTreeSet<Target>,
    /// The header of the innermost open loop, and the targets of its breaks so far.
    header: Option<Block>,
    exits: Pending,
}

impl<'f> Structurer<'f, '_> {
    fn block(&self, target: Target) -> Option<Block> {
        self.cfg.order.get(target as usize).copied()
    }

    fn leaves_loop(&self, target: Target) -> bool {
        self.header.is_some_and(|header| self.block(target).is_none_or(|block| !self.loops.contains(header, block)))
    }

    /// Emits `first` and all that it dominates within the open loop.
    fn sequence(&mut self, first: Block, depth: usize, out: &mut Vec<Statement<'f>>) -> Pending {
        let mut pending = self.node(first, depth, out);
        // In reverse postorder, all that leads to a block has been emitted by the time it is the earliest.
        let is_ours = |s: &Self, block: Block| block != first && s.cfg.dominates(first, block);
        while let Some(next) =
            pending.iter().filter_map(|&target| self.block(target)).find(|&block| is_ours(self, block))
        {
            let target = self.cfg.rank(next);
            if pending.len() == 1 {
                pending = self.node(next, depth, out);
                continue;
            }
            self.selected.extend(&pending);
            pending.remove(&target);
            let mut guarded = Vec::new();
            let emit = if depth < MAX_NESTING { Self::sequence } else { Self::node };
            pending.extend(emit(self, next, depth + 1, &mut guarded));
            out.push(Statement::If(Condition::Selected(vec![target]), [guarded, Vec::new()]));
        }
        pending
    }

    /// Emits one block, or the loop that it heads.
    fn node(&mut self, block: Block, depth: usize, out: &mut Vec<Statement<'f>>) -> Pending {
        if self.loops.is_header(block) && self.header != Some(block) {
            return self.whole_loop(block, depth, out);
        }
        out.push(Statement::Code(block));
        match &self.f[block].terminator {
            Terminator::Jump(edge) => self.leave(Some(edge), out),
            Terminator::Return(_) | Terminator::Unreachable => self.leave(None, out),
            Terminator::Branch(condition, edges) => {
                // After an arm that breaks, the other needs no nesting.
                let nests = depth < MAX_NESTING && !edges.iter().any(|edge| self.leaves_loop(self.cfg.rank(edge.to)));
                let mut pending = Pending::new();
                let arms = edges.each_ref().map(|edge| {
                    let mut arm = Vec::new();
                    let onward = self.leave(Some(edge), &mut arm);
                    let is_only_way = self
                        .cfg
                        .predecessors(edge.to)
                        .iter()
                        .filter(|&&source| !self.cfg.dominates(edge.to, source))
                        .count()
                        == 1;
                    let is_inside = nests && is_only_way && self.header != Some(edge.to);
                    pending.extend(if is_inside { self.sequence(edge.to, depth + 1, &mut arm) } else { onward });
                    arm
                });
                out.push(Statement::If(Condition::Value(*condition), arms));
                pending
            }
        }
    }

    fn leave(&mut self, edge: Option<&'f Edge>, out: &mut Vec<Statement<'f>>) -> Pending {
        let target = edge.map_or(END, |edge| self.cfg.rank(edge.to));
        out.push(Statement::Leave(edge));
        if !self.leaves_loop(target) {
            return Pending::from([target]);
        }
        out.push(Statement::Break);
        self.exits.insert(target);
        Pending::new()
    }

    /// Whatever falls out of a loop's body is bound for its header.
    fn whole_loop(&mut self, header: Block, depth: usize, out: &mut Vec<Statement<'f>>) -> Pending {
        let outer = (self.header.replace(header), std::mem::take(&mut self.exits));
        let mut body = Vec::new();
        self.sequence(header, depth + 1, &mut body);
        out.push(Statement::Loop(body));
        self.header = outer.0;
        let exits = std::mem::replace(&mut self.exits, outer.1);

        let (further, pending): (Pending, Pending) = exits.iter().partition(|&&target| self.leaves_loop(target));
        if !further.is_empty() {
            self.selected.extend(&exits);
            self.exits.extend(&further);
            out.push(Statement::If(
                Condition::Selected(further.into_iter().collect()),
                [vec![Statement::Break], Vec::new()],
            ));
        }
        pending
    }
}
