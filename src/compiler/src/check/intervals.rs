//! The range of an integer throughout one launch, whose ids and arguments are known.
//!
//! Values are taken as signed. A range that may wrap becomes that of the whole type.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::abi::Input;
use crate::abi::check::{ArgumentValue, LaunchValues};
use crate::analysis::Cfg;
use crate::ir::{Alu, Block, Edge, Function, Op, Query, Terminator, Type, Value};

/// Beyond so many operations back, or so many in all, nothing is claimed.
const MAX_DEPTH: u32 = 64;
const MAX_STEPS: u32 = 100_000;

/// From one number to another, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub fn exactly(number: impl Into<i128>) -> Self {
        let number = number.into();
        Self { low: number, high: number }
    }

    fn below(end: impl Into<i128>) -> Self {
        Self { low: 0, high: end.into() - 1 }
    }

    fn of(ty: Type) -> Self {
        let half = i128::from(ty.sign_bit());
        Self { low: -half, high: half - 1 }
    }

    fn holds(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The range of a function that is monotonic in each operand.
    fn combine(self, other: Self, function: impl Fn(i128, i128) -> i128) -> Self {
        let corners = [self.low, self.high].into_iter().flat_map(|x| [other.low, other.high].map(|y| function(x, y)));
        corners.map(Self::exactly).reduce(Self::hull).unwrap_or(self)
    }

    pub fn plus(self, other: Self) -> Self {
        self.combine(other, |x, y| x + y)
    }
}

/// A comparison of two integers that is known to hold, or with `holds` false known not to.
#[derive(Clone, Copy)]
struct Condition {
    comparison: Value,
    holds: bool,
    /// The block that branches on it, and the one that it leads to.
    edge: (Block, Block),
}

pub struct Intervals<'a> {
    f: &'a Function,
    cfg: &'a Cfg,
    launch: &'a LaunchValues,
    conditions: SecondaryMap<Value, Vec<Condition>>,
    homes: SecondaryMap<Value, Option<Block>>,
    known: FxHashMap<(Value, Block), Interval>,
    /// The ranges of block parameters. That of a loop's is assumed while it is being proved.
    params: FxHashMap<Value, Interval>,
    depth: u32,
    steps: u32,
}

impl<'a> Intervals<'a> {
    pub fn new(f: &'a Function, cfg: &'a Cfg, launch: &'a LaunchValues) -> Self {
        let mut conditions = SecondaryMap::<Value, Vec<Condition>>::new();
        for &block in &cfg.order {
            let Terminator::Branch(condition, [then, otherwise]) = &f[block].terminator else { continue };
            let mut pending = vec![(*condition, true, then.to), (*condition, false, otherwise.to)];
            while let Some((value, holds, to)) = pending.pop().filter(|_| then.to != otherwise.to) {
                match (f[value].op, &f[value].args[..], holds) {
                    (Op::Alu(Alu::And), both, true) | (Op::Alu(Alu::Or), both, false) if pending.len() < 16 => {
                        pending.extend(both.iter().map(|&term| (term, holds, to)));
                    }
                    (Op::Alu(Alu::Xor), &[opposite, one], _) if f.bits(one) == Some(1) => {
                        pending.push((opposite, !holds, to));
                    }
                    (Op::Alu(alu), both, _) if alu.is_comparison() && f[both[0]].ty.is_int() => {
                        let condition = Condition { comparison: value, holds, edge: (block, to) };
                        both.iter().for_each(|&operand| conditions[operand].push(condition));
                    }
                    _ => {}
                }
            }
        }
        let (known, params) = Default::default();
        Self { f, cfg, launch, conditions, homes: cfg.homes(f), known, params, depth: 0, steps: 0 }
    }

    /// The range of an integer wherever the block `at` runs.
    pub fn of(&mut self, value: Value, at: Block) -> Interval {
        let whole = Interval::of(self.f[value].ty);
        if let Some(bits) = self.f.bits(value) {
            return Interval::exactly(self.f[value].ty.signed(bits));
        }
        if let Some(&known) = self.known.get(&(value, at)) {
            return known;
        }
        if self.depth == MAX_DEPTH || self.steps == MAX_STEPS {
            return whole;
        }
        self.steps += 1;
        self.depth += 1;
        let computed = self.compute(value, at).filter(|&range| whole.holds(range)).unwrap_or(whole);
        let cfg = self.cfg;
        let range = self.refine(value, computed, |(_, to)| cfg.predecessors(to).len() == 1 && cfg.dominates(to, at));
        self.depth -= 1;
        self.known.insert((value, at), range);
        range
    }

    /// Narrows a range by the conditions of the edges that `is_taken` accepts.
    fn refine(&mut self, value: Value, mut range: Interval, is_taken: impl Fn((Block, Block)) -> bool) -> Interval {
        for Condition { comparison, holds, edge } in self.conditions[value].clone() {
            let node = &self.f[comparison];
            let (Op::Alu(alu), true) = (node.op, is_taken(edge)) else { continue };
            let is_left = node.args[0] == value;
            let other = self.of(node.args[usize::from(is_left)], edge.0);
            let gap = i128::from(matches!(alu, Alu::SLt | Alu::ULt) == holds);
            let is_less = is_left == holds;
            let Interval { mut low, mut high } = range;
            match alu {
                Alu::IEq | Alu::INe if holds == (alu == Alu::IEq) => {
                    low = low.max(other.low);
                    high = high.min(other.high);
                }
                Alu::IEq | Alu::INe => {
                    low += i128::from(other == Interval::exactly(low));
                    high -= i128::from(other == Interval::exactly(high));
                }
                Alu::SLt | Alu::SLe if is_less => high = high.min(other.high - gap),
                Alu::SLt | Alu::SLe => low = low.max(other.low + gap),
                // A negative number is a large one to an unsigned comparison.
                _ if other.low < 0 => {}
                _ if is_less => {
                    low = low.max(0);
                    high = high.min(other.high - gap);
                }
                _ if low >= 0 => low = low.max(other.low + gap),
                _ => {}
            }
            // Nothing comes this way if the range is empty, so any will do.
            if low <= high {
                range = Interval { low, high };
            }
        }
        range
    }

    fn compute(&mut self, value: Value, at: Block) -> Option<Interval> {
        let f = self.f;
        let node = &f[value];
        let alu = match node.op {
            Op::Param => return self.param(value),
            Op::Query(query, dimension) => return self.query(query, dimension.into()),
            Op::Input(Input::Argument(index), word) if node.ty == Type::I32 => {
                let ArgumentValue::Bytes(bytes) = self.launch.arguments.get(index as usize)? else { return None };
                return bytes
                    .as_chunks()
                    .0
                    .get(usize::from(word))
                    .map(|&bytes| Interval::exactly(i32::from_le_bytes(bytes)));
            }
            Op::Alu(alu) => alu,
            _ => return None,
        };
        let operands = &node.args[usize::from(alu == Alu::Select)..];
        if !operands.iter().all(|&operand| f[operand].ty.is_int()) {
            return None;
        }
        let [x, y] = [operands[0], operands[operands.len() - 1]].map(|operand| self.of(operand, at));
        let mask = i128::from(f[operands[0]].ty.mask());
        let is_count = y.low >= 0 && y.high < node.ty.bits().min(63).into();
        let is_natural = x.low >= 0 && y.low >= 0;
        Some(match alu {
            Alu::IAdd | Alu::WideSum => x.plus(y),
            Alu::ISub => x.combine(y, |x, y| x - y),
            Alu::IMul => x.combine(y, |x, y| x * y),
            Alu::Shl if is_count => x.combine(y, |x, y| x << y),
            Alu::AShr if is_count => x.combine(y, |x, y| x >> y),
            Alu::LShr if is_count && x.low >= 0 => x.combine(y, |x, y| x >> y),
            Alu::LShr if is_count => Interval { low: 0, high: mask >> y.low },
            Alu::SDiv if y.low > 0 => x.combine(y, |x, y| x / y),
            Alu::UDiv if y.low > 0 && is_natural => x.combine(y, |x, y| x / y),
            Alu::URem if y.low > 0 => Interval::below(y.high),
            Alu::SRem if y.low > 0 && is_natural => Interval::below(y.high),
            Alu::And | Alu::UMin if x.low >= 0 || y.low >= 0 => {
                Interval { low: 0, high: [x, y].into_iter().filter(|it| it.low >= 0).map(|it| it.high).min()? }
            }
            Alu::Or | Alu::Xor if is_natural => {
                Interval::below((x.high.max(y.high) as u128 + 1).next_power_of_two() as i128)
            }
            Alu::SMin => x.combine(y, i128::min),
            Alu::SMax => x.combine(y, i128::max),
            Alu::UMax if is_natural => x.combine(y, i128::max),
            Alu::Select => x.hull(y),
            Alu::ZExt if x.low < 0 => Interval { low: 0, high: mask },
            Alu::ZExt | Alu::SExt | Alu::Narrow => x,
            Alu::Concat if x.low == x.high => x.combine(y, |low, high| high * (mask + 1) + (low & mask)),
            _ => return None,
        })
    }

    fn query(&self, query: Query, dimension: usize) -> Option<Interval> {
        let LaunchValues { offset, global_size, group_size, .. } = self.launch;
        let [offset, global] = [offset, global_size].map(|sides| i128::from(sides[dimension]));
        let group = i128::from(group_size[dimension]);
        let groups = (global + group - 1) / group;
        Some(match query {
            Query::GlobalId => Interval::below(global).plus(Interval::exactly(offset)),
            Query::LocalId => Interval::below(group),
            Query::GroupId => Interval::below(groups),
            Query::GlobalSize => Interval::exactly(global),
            Query::LocalSize => Interval { low: global - (groups - 1) * group, high: group },
            Query::EnqueuedLocalSize => Interval::exactly(group),
            Query::GroupCount => Interval::exactly(groups),
            Query::GlobalOffset => Interval::exactly(offset),
            Query::GlobalLinearId => Interval::below(global_size.iter().product::<u64>()),
            Query::LocalLinearId => Interval::below(group_size.iter().product::<u32>()),
            _ => return None,
        })
    }

    fn param(&mut self, param: Value) -> Option<Interval> {
        if let Some(&range) = self.params.get(&param) {
            return Some(range);
        }
        let block = self.homes[param].filter(|&block| self.cfg.is_entered_naturally(block))?;
        let (latches, entries): (Vec<_>, Vec<_>) =
            self.cfg.predecessors(block).iter().partition(|&&source| self.cfg.dominates(block, source));
        let first = self.passed(param, block, &entries)?;
        if latches.is_empty() {
            return Some(first);
        }
        // A counter keeps one of its first bounds. The loop's test gives the other, which is then proved by induction.
        let whole = Interval::of(self.f[param].ty);
        let outer = (self.known.clone(), self.params.clone());
        self.steps = MAX_STEPS.min(self.steps + outer.0.len() as u32 / 16);
        let assume = |this: &mut Self, range: Interval| {
            (this.known, this.params) = outer.clone();
            this.params.insert(param, range);
        };
        for guess in [Interval { low: first.low, ..whole }, Interval { high: first.high, ..whole }] {
            assume(self, guess);
            let next = self.passed(param, block, &latches).unwrap_or(whole).hull(first);
            let tighter = Interval { low: guess.low.max(next.low), high: guess.high.min(next.high) };
            assume(self, tighter);
            if tighter.holds(self.passed(param, block, &latches).unwrap_or(whole)) {
                return Some(tighter);
            }
        }
        assume(self, whole);
        Some(whole)
    }

    /// The range of what some `sources` pass to a parameter of `block`.
    fn passed(&mut self, param: Value, block: Block, sources: &[Block]) -> Option<Interval> {
        let f = self.f;
        let position = f[block].params.iter().position(|&other| other == param)?;
        let edges = sources.iter().flat_map(|&source| f[source].terminator.edges().iter().map(move |it| (source, it)));
        let range = |(source, edge): (Block, &Edge)| {
            let range = self.of(edge.args[position], source);
            self.refine(edge.args[position], range, |taken| taken == (source, block))
        };
        edges.filter(|(_, edge)| edge.to == block).map(range).reduce(Interval::hull)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::parse::parse;

    /// The range of what a function returns, among 100 work-items whose one argument is 10.
    fn returned(blocks: &str) -> (i128, i128) {
        let f = &parse(&format!("function f i32\nb0:\ni:i32 = narrow query.global_id.0:i64\n{blocks}"))[0];
        let arguments = vec![ArgumentValue::Bytes(10i32.to_le_bytes().into())];
        let launch = LaunchValues { offset: [0; 3], global_size: [100, 1, 1], group_size: [4, 1, 1], arguments };
        let (block, data) = f.blocks.iter().find(|(_, data)| matches!(data.terminator, Terminator::Return(_))).unwrap();
        let Interval { low, high } = Intervals::new(f, &Cfg::new(f), &launch).of(data.terminator.operands()[0], block);
        (low, high)
    }

    const ANY: (i128, i128) = (i32::MIN as i128, i32::MAX as i128);

    #[test]
    fn a_guard_narrows_each_of_its_sides() {
        let guard = "x:i32 = imul i, 3:i32\nc:bool = slt i, argument.0.0:i32\nbranch c, b1, b2\n";
        assert_eq!(returned(&format!("{guard}b1:\nreturn x")), (0, 27));
        assert_eq!(returned(&format!("{guard}b2:\nreturn x")), (30, 297));
        assert_eq!(returned(&format!("{guard}b1:\njump b2\nb2:\nreturn x")), (0, 297));
    }

    #[test]
    fn a_counter_stays_within_its_test_wherever_that_stands() {
        let head = "jump b1(2:i32)\nb1(k:i32):\nnext:i32 = iadd k, 1:i32\n";
        let at_bottom = "c:bool = slt next, argument.0.0:i32\nbranch c, b1(next), b2\nb2:\nreturn k";
        let at_top = "c:bool = slt k, argument.0.0:i32\nbranch c, b2, b3\nb2:\njump b1(next)\nb3:\nreturn k";
        assert_eq!([at_bottom, at_top].map(|rest| returned(&format!("{head}{rest}"))), [(2, 9), (10, 10)]);
    }

    #[test]
    fn what_may_wrap_may_be_anything() {
        assert_eq!(returned("x:i32 = shl i, 25:i32\nreturn x"), ANY);
        let unequal = "jump b1(1:i32)\nb1(k:i32):\nnext:i32 = iadd k, 2:i32\nc:bool = ine next, argument.0.0:i32";
        assert_eq!(returned(&format!("{unequal}\nbranch c, b1(next), b2\nb2:\nreturn k")), ANY);
    }
}
