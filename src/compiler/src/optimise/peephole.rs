//! Algebraic rules. None changes a floating-point result.
//!
//! The normal form has constants on the right and outermost, so that they meet and fold, and so that neighbouring
//! addresses share a base.

use super::simplify::Simplifier;
use crate::ir::Alu::{self, *};
use crate::ir::{Op, Type, Value, evaluate};

/// How far to look into a wide expression for a narrow one.
const NARROWING_DEPTH: u32 = 4;

impl Simplifier<'_> {
    /// A simpler value for an operation, if there is one. Puts the operands in their normal order.
    pub(super) fn peephole(&mut self, alu: Alu, ty: Type, args: &mut [Value]) -> Option<Value> {
        if alu.is_commutative() && (self.f.bits(args[0]).is_some(), args[0]) > (self.f.bits(args[1]).is_some(), args[1])
        {
            args.swap(0, 1);
        }
        if let Some(folded) = self.fold(alu, ty, args) {
            return Some(folded);
        }
        match *args {
            [condition, a, b] if alu == Select => self.select(ty, condition, a, b),
            [x, y] if alu == WideSum => self.wide_sum(x, y),
            [x] => self.through_select(alu, ty, args).or_else(|| self.unary(alu, ty, x)),
            [x, y] => {
                self.through_select(alu, ty, args).or_else(|| match (self.f[x].ty.is_float(), alu.is_comparison()) {
                    (true, _) => self.float(alu, ty, x, y),
                    (_, true) => self.comparison(alu, x, y),
                    _ => self
                        .f
                        .bits(y)
                        .and_then(|c| self.with_constant(alu, ty, x, c))
                        .or_else(|| self.binary(alu, ty, x, y)),
                })
            }
            _ => None,
        }
    }

    fn fold(&mut self, alu: Alu, ty: Type, args: &[Value]) -> Option<Value> {
        let mut bits = [0; 3];
        for (bits, &arg) in bits.iter_mut().zip(args) {
            *bits = self.f.bits(arg)?;
        }
        let result = evaluate(alu, self.f[args[0]].ty, ty, &bits)?;
        Some(self.f.constant(ty, result))
    }

    fn imm(&mut self, alu: Alu, x: Value, bits: u64) -> Value {
        let ty = self.f[x].ty;
        let constant = self.f.constant(ty, bits);
        self.make(alu, if alu.is_comparison() { Type::Bool } else { ty }, &[x, constant])
    }

    fn not(&mut self, x: Value) -> Value {
        self.imm(Xor, x, u64::MAX)
    }

    /// The condition and the arms of a choice between two constants.
    fn constant_choice(&self, value: Value) -> Option<[Value; 3]> {
        self.f.operands_of(Select, value).filter(|[_, a, b]| self.f.bits(*a).is_some() && self.f.bits(*b).is_some())
    }

    /// Folds an operation into the arms of a choice between constants. This turns C's integer truth values back into
    /// `bool`s.
    fn through_select(&mut self, alu: Alu, ty: Type, args: &[Value]) -> Option<Value> {
        let position = args.iter().position(|&arg| self.f.bits(arg).is_none())?;
        let [condition, a, b] = self.constant_choice(args[position])?;
        let [a, b] = [a, b].map(|arm| {
            let mut args = crate::ir::Values::from_slice(args);
            args[position] = arm;
            self.fold(alu, ty, &args)
        });
        Some(self.make(Select, ty, &[condition, a?, b?]))
    }

    fn select(&mut self, ty: Type, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some((opposite, 1)) = self.f.with_constant(Xor, condition) {
            return Some(self.make(Select, ty, &[opposite, b, a]));
        }
        Some(match (self.f[condition].op, self.f[a].op, self.f[b].op) {
            (Op::Const(0), ..) | (_, Op::Undef, _) => b,
            (Op::Const(_), ..) | (.., Op::Undef) => a,
            _ if a == b => a,
            _ if ty != Type::Bool => return None,
            (_, Op::Const(1), _) => self.make(Or, ty, &[condition, b]),
            (.., Op::Const(0)) => self.make(And, ty, &[condition, a]),
            (_, Op::Const(_), _) | (.., Op::Const(_)) => {
                let opposite = self.not(condition);
                let (alu, other) = if self.f.bits(a).is_some() { (And, b) } else { (Or, a) };
                self.make(alu, ty, &[opposite, other])
            }
            _ => return None,
        })
    }

    fn unary(&mut self, alu: Alu, ty: Type, x: Value) -> Option<Value> {
        let inner = match self.f[x].op {
            Op::Alu(inner) => inner,
            Op::Undef if matches!(alu, Bitcast | Narrow | High) => return Some(self.f.leaf(Op::Undef, ty)),
            _ => return None,
        };
        let args = self.f[x].args.clone();
        let first = args[0];
        Some(match (alu, inner) {
            (FNeg, FNeg) => first,
            (Bitcast, Bitcast) if self.f[first].ty == ty => first,
            (ZExt | SExt, ZExt) | (SExt, SExt) | (Bitcast, Bitcast) => self.make(inner, ty, &[first]),
            (SExt, _) if self.f.upper_bound(x) < self.f[x].ty.sign_bit() => self.make(ZExt, ty, &[x]),
            (Narrow, WideSum) if ty == Type::I32 => self.make(IAdd, ty, &args),
            (High, Concat) => args[1],
            (High, ZExt) => self.f.constant(ty, 0),
            (Narrow, ZExt | SExt | Narrow | Concat) => match self.f[first].ty.bits().cmp(&ty.bits()) {
                std::cmp::Ordering::Less => self.make(inner, ty, &[first]),
                std::cmp::Ordering::Equal => first,
                std::cmp::Ordering::Greater => self.make(Narrow, ty, &[first]),
            },
            // Sums of `size_t` ids mostly end up in an `int`, and devices are slow at 64 bits.
            (Narrow, _) if self.f[x].ty == Type::I64 && ty == Type::I32 && self.narrows(x, NARROWING_DEPTH) => {
                let halves = [first, args[1]].map(|arg| self.make(Narrow, ty, &[arg]));
                self.make(inner, ty, &halves)
            }
            _ => return None,
        })
    }

    /// Whether the low half of a 64-bit value can be computed with no 64-bit operation.
    fn narrows(&self, value: Value, depth: u32) -> bool {
        let node = &self.f[value];
        match node.op {
            Op::Const(_) | Op::Alu(ZExt | SExt | Concat) => true,
            Op::Alu(Shl) if self.f.bits(node.args[1]).is_none_or(|count| count >= 32) => false,
            Op::Alu(IAdd | ISub | IMul | And | Or | Xor | Shl) => {
                depth > 0 && node.args.iter().all(|&arg| self.narrows(arg, depth - 1))
            }
            _ => false,
        }
    }

    /// Brings a constant term out of an index, so that `a[i]` and `a[i + 1]` share a base.
    fn wide_sum(&mut self, x: Value, y: Value) -> Option<Value> {
        let (variable, constant) = [(x, y), (y, x)].into_iter().find_map(|(x, y)| Some((x, self.f.bits(y)?)))?;
        let wide = self.make(SExt, Type::I64, &[variable]);
        Some(self.imm(IAdd, wide, Type::I32.signed(constant) as u64))
    }

    fn float(&mut self, alu: Alu, ty: Type, x: Value, y: Value) -> Option<Value> {
        let bits = self.f.bits(y).filter(|_| alu == FDiv)?;
        // The reciprocal of a power of two is exact, if it is a normal number too.
        let (smallest, infinity) = ty.normal_range();
        let magnitude = bits & !ty.sign_bit();
        let reciprocal = (infinity - smallest).checked_sub(magnitude).filter(|&r| r != 0 && magnitude != 0)?;
        magnitude.is_multiple_of(smallest).then(|| self.imm(FMul, x, reciprocal | (bits & ty.sign_bit())))
    }

    fn comparison(&mut self, alu: Alu, x: Value, y: Value) -> Option<Value> {
        let ty = self.f[x].ty;
        let bound = self.f.upper_bound(x);
        let constant = self.f.bits(y);
        let is_unsigned = |c: u64| !matches!(alu, SLt | SLe) || bound.max(c) < ty.sign_bit();
        let known = match (alu, constant) {
            _ if x == y => Some(matches!(alu, IEq | ULe | SLe)),
            (_, Some(c)) if bound < c && is_unsigned(c) => Some(alu != IEq),
            (ULt | SLt, Some(0)) if is_unsigned(0) => Some(false),
            _ => None,
        };
        if let Some(holds) = known {
            return Some(self.f.constant(Type::Bool, holds.into()));
        }

        // Compare extended values as they were before. Only 64 bits are worth leaving.
        let extension = |value: Value| {
            [ZExt, SExt].into_iter().find_map(|alu| Some((alu, self.f.operands_of::<1>(alu, value)?[0])))
        };
        let (extend, narrow) = extension(x).or(extension(y)).filter(|_| ty == Type::I64)?;
        let narrow = self.f[narrow].ty;
        let fits = |value: Value| match self.f.bits(value) {
            Some(bits) => evaluate(extend, narrow, ty, &[bits & narrow.mask()]) == Some(bits),
            None => extension(value).is_some_and(|(how, from)| how == extend && self.f[from].ty == narrow),
        };
        (fits(x) && fits(y)).then(|| {
            let alu = match (extend, alu) {
                (ZExt, SLt) => ULt,
                (ZExt, SLe) => ULe,
                _ => alu,
            };
            let args = [x, y].map(|value| self.make(Narrow, narrow, &[value]));
            self.make(alu, Type::Bool, &args)
        })
    }

    fn with_constant(&mut self, alu: Alu, ty: Type, x: Value, c: u64) -> Option<Value> {
        let width = u64::from(ty.bits());
        let log = u64::from(c.trailing_zeros());
        Some(match (alu, c) {
            (IAdd | ISub | Or | Xor | Shl | LShr | AShr | Offset | UMax, 0) | (IMul | UDiv | SDiv, 1) => x,
            (IMul | And | UMin, 0) | (SRem, 1) => self.f.constant(ty, 0),
            (Or, _) if c == ty.mask() => self.f.constant(ty, c),
            (ISub, _) => self.imm(IAdd, x, c.wrapping_neg()),
            (IMul, _) if c.is_power_of_two() => self.imm(Shl, x, log),
            (UDiv, _) if c.is_power_of_two() => self.imm(LShr, x, log),
            (URem, _) if c.is_power_of_two() => self.imm(And, x, c - 1),
            (Concat, 0) => self.make(ZExt, ty, &[x]),
            (And, _) if self.f.upper_bound(x).checked_ilog2().is_none_or(|top| top < c.trailing_ones()) => x,
            (LShr, _) if c < width && self.f.upper_bound(x) >> c == 0 => self.f.constant(ty, 0),
            (UDiv, _) if self.f.upper_bound(x) < c => self.f.constant(ty, 0),
            (SDiv | SRem | AShr, _) if self.f.upper_bound(x).max(c) < ty.sign_bit() => {
                let unsigned = match alu {
                    SDiv => UDiv,
                    SRem => URem,
                    _ => LShr,
                };
                self.imm(unsigned, x, c)
            }
            (Xor, 1)
                if ty == Type::Bool
                    && let Some((opposite, args)) = self.opposite(x) =>
            {
                self.make(opposite, ty, &args)
            }
            (IAdd | IMul | And | Or | Xor | Offset, _) if let Some((inner, d)) = self.f.with_constant(alu, x) => {
                self.imm(alu, inner, evaluate(alu, ty, ty, &[c, d])?)
            }
            (Shl | LShr, _)
                if let Some((inner, d)) = self.f.with_constant(alu, x)
                    && c < width
                    && d < width - c =>
            {
                self.imm(alu, inner, c + d)
            }
            // A constant that would overflow is no part of an index, and the shift may be half of a rotation.
            (Shl | IMul, _)
                if let Some((inner, d)) = self.f.with_constant(IAdd, x)
                    && (alu == IMul || evaluate(AShr, ty, ty, &[evaluate(Shl, ty, ty, &[d, c])?, c]) == Some(d)) =>
            {
                let scaled = self.imm(alu, inner, c);
                self.imm(IAdd, scaled, evaluate(alu, ty, ty, &[d, c])?)
            }
            _ => return None,
        })
    }

    /// The integer comparison that holds just when `value` does not.
    fn opposite(&self, value: Value) -> Option<(Alu, [Value; 2])> {
        let (Op::Alu(alu), &[x, y]) = (self.f[value].op, &self.f[value].args[..]) else { return None };
        let pairs = [(IEq, INe), (INe, IEq), (ULt, ULe), (ULe, ULt), (SLt, SLe), (SLe, SLt)];
        pairs.into_iter().find(|&(from, _)| from == alu).map(|(_, to)| (to, [y, x]))
    }

    fn binary(&mut self, alu: Alu, ty: Type, x: Value, y: Value) -> Option<Value> {
        let is_variable = self.f.bits(y).is_none();
        Some(match alu {
            And | Or | SMin | SMax | UMin | UMax if x == y => x,
            ISub | Xor if x == y => self.f.constant(ty, 0),
            Shl | LShr | AShr | UDiv | SDiv | URem | SRem if self.f.bits(x) == Some(0) => x,
            Concat
                if let Some([whole]) = self.f.operands_of(High, y)
                    && self.is_low_half(x, whole) =>
            {
                whole
            }
            IAdd | Offset if is_variable && let Some((inner, c)) = self.f.with_constant(IAdd, y) => {
                let sum = self.make(alu, ty, &[x, inner]);
                self.imm(alu, sum, c)
            }
            IAdd | Offset if is_variable && let Some((inner, c)) = self.f.with_constant(alu, x) => {
                let sum = self.make(alu, ty, &[inner, y]);
                self.imm(alu, sum, c)
            }
            And | Or | Xor
                if let (Some([p, a, zero]), Some([q, b, also])) =
                    (self.constant_choice(x), self.constant_choice(y)) =>
            {
                if a != b || zero != also || self.f.bits(zero) != Some(0) {
                    return None;
                }
                let condition = self.make(alu, Type::Bool, &[p, q]);
                self.make(Select, ty, &[condition, a, zero])
            }
            UDiv | URem | LShr | And | IAdd | IMul if ty == Type::I64 => return self.in_32_bits(alu, x, y),
            _ => return None,
        })
    }

    /// Narrowing twice is folded into once, so the half may come from further up than `whole`.
    fn is_low_half(&self, half: Value, whole: Value) -> bool {
        let source = self.f.operands_of::<1>(Narrow, half);
        source.is_some() && (source == Some([whole]) || source == self.f.operands_of(Narrow, whole))
    }

    /// Does an operation on small 64-bit numbers in 32 bits, where its result is small too.
    fn in_32_bits(&mut self, alu: Alu, x: Value, y: Value) -> Option<Value> {
        let is_small = |value: Value| {
            self.f.operands_of::<1>(ZExt, value).is_some() || self.f.bits(value).is_some_and(|c| c >> 32 == 0)
        };
        if !is_small(x) || !is_small(y) {
            return None;
        }
        let (a, b) = (self.f.upper_bound(x), self.f.upper_bound(y));
        let fits = match alu {
            // A constant term is better left outermost, where it becomes part of an address.
            IAdd => (a + b) >> 32 == 0 && self.f.bits(y).is_none(),
            IMul => (a * b) >> 32 == 0,
            LShr => b < 32,
            _ => true,
        };
        fits.then(|| {
            let args = [x, y].map(|value| self.make(Narrow, Type::I32, &[value]));
            let result = self.make(alu, Type::I32, &args);
            self.make(ZExt, Type::I64, &[result])
        })
    }
}
