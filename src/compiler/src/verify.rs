//! Checks a function's invariants. In its reachable blocks:
//!
//! - Every operation has the number and types of operands that it asks for.
//! - Each parameter and instruction stands in one place, and a leaf or an alias in none.
//! - Every use is of a leaf, or is dominated by its definition.
//! - An edge has one argument of the right type for each parameter of its target, which is never the entry.
//! - A branch's condition is a `bool`, and a return gives the function's result types.
//!
//! Passes add the [`Forms`], one by one, until the function has all that the emitter needs.

use bitflags::bitflags;
use cranelift_entity::SecondaryMap;
use thiserror::Error;

use crate::analysis::Cfg;
use crate::ir::{
    Access, Alu, Atomic, Block, Collective, Function, ImageOp, Op, Place, Space, Terminator, TextureOp, Type, Value,
};

bitflags! {
    /// What holds of a function from some pass on.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Forms: u16 {
        /// No `Copy`.
        const NO_COPIES = 1;
        /// No `Mailbox` or `ReleaseMailbox`.
        const NO_MAILBOXES = 1 << 1;
        /// No `Query`, `LocalArgument`, `PipeStride`, `ImageArgument`, `SamplerArgument`, `Image` or `Check`.
        const LAUNCHED = 1 << 2;
        /// No `Call` or `Fact`.
        const INLINED = 1 << 3;
        /// Every load and store by address is aligned to the size of its scalars.
        const ALIGNED = 1 << 4;
        /// No `Variable`.
        const NO_VARIABLES = 1 << 5;
        /// No `Slot` or `Generic`, and every access is to global memory or to an element.
        const NO_SLOTS = 1 << 6;
        /// Every cycle has one entry.
        const REDUCIBLE = 1 << 7;
        /// No `WideSum`.
        const NO_WIDE_SUMS = 1 << 8;
        /// No `PipeClaim`.
        const NO_PIPE_CLAIMS = 1 << 9;
        /// No `KeepDenormals`.
        const DENORMALS_EMULATED = 1 << 10;
    }
}

/// A broken invariant.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum Violation {
    #[error("{0} has operands of the wrong number or type")]
    Types(Value),
    #[error("{0} is out of place")]
    Placement(Value),
    #[error("{value} is used in {block} where it may not be defined")]
    Dominance { value: Value, block: Block },
    #[error("the terminator of {0} does not fit its targets")]
    Terminator(Block),
    #[error("{0} breaks {1:?}")]
    Form(Value, Forms),
    #[error("{0} is one of several entries of a cycle")]
    Irreducible(Block),
}

pub fn verify(f: &Function, forms: Forms) -> Result<(), Violation> {
    let cfg = Cfg::new(f);
    let mut homes = SecondaryMap::<Value, Option<Block>>::with_capacity(f.nodes.len());
    let check_form = |value: Value| {
        let broken = forms & broken_by(f, value);
        if broken.is_empty() { Ok(()) } else { Err(Violation::Form(value, broken)) }
    };
    for &block in &cfg.order {
        if forms.contains(Forms::REDUCIBLE) && !cfg.is_entered_naturally(block) {
            return Err(Violation::Irreducible(block));
        }
        let check_use = |homes: &SecondaryMap<Value, Option<Block>>, value: Value| {
            if f[value].op.is_leaf() {
                return check_form(value);
            }
            let defined = homes[value].is_some_and(|home| cfg.dominates(home, block));
            if defined { Ok(()) } else { Err(Violation::Dominance { value, block }) }
        };
        for &param in &f[block].params {
            if f[param].op != Op::Param || homes[param].replace(block).is_some() {
                return Err(Violation::Placement(param));
            }
        }
        for &value in &f[block].body {
            f[value].args.iter().try_for_each(|&arg| check_use(&homes, arg))?;
            let op = f[value].op;
            if op.is_leaf() || matches!(op, Op::Param | Op::Alias) || homes[value].replace(block).is_some() {
                return Err(Violation::Placement(value));
            }
            if !is_well_typed(f, value) {
                return Err(Violation::Types(value));
            }
            check_form(value)?;
        }
        f[block].terminator.uses().try_for_each(|value| check_use(&homes, value))?;
        if !terminator_fits(f, &f[block].terminator) {
            return Err(Violation::Terminator(block));
        }
    }
    Ok(())
}

/// The forms that a function cannot have while it uses `value`.
fn broken_by(f: &Function, value: Value) -> Forms {
    let is_misaligned = |access: Access| match f[value].op {
        Op::LoadVector(_, ty, _) => u64::from(access.align) < ty.bytes(),
        Op::Load(_) | Op::Store(_) => u64::from(access.align) < f.accessed_type(value).bytes(),
        _ => false,
    };
    match f[value].op {
        Op::Copy(..) => Forms::NO_COPIES,
        Op::Mailbox(_) | Op::ReleaseMailbox => Forms::NO_MAILBOXES,
        Op::Query(..) | Op::LocalArgument(_) | Op::PipeStride(_) => Forms::LAUNCHED,
        Op::ImageArgument(_) | Op::SamplerArgument(_) | Op::Image(..) | Op::Check(..) => Forms::LAUNCHED,
        Op::Call(_) | Op::Fact(_) => Forms::INLINED,
        Op::Alu(Alu::WideSum) => Forms::NO_WIDE_SUMS,
        Op::KeepDenormals(_) => Forms::DENORMALS_EMULATED,
        Op::PipeClaim => Forms::NO_PIPE_CLAIMS,
        Op::Variable(_) => Forms::NO_VARIABLES,
        Op::Slot(_) | Op::Generic(_) => Forms::NO_SLOTS,
        op if let Some(access @ Access { place: Place::Memory(space), .. }) = op.access() => {
            let mut broken = Forms::empty();
            broken.set(Forms::ALIGNED, is_misaligned(access));
            broken.set(Forms::NO_SLOTS, space != Space::Global);
            broken
        }
        _ => Forms::empty(),
    }
}

pub fn terminator_fits(f: &Function, terminator: &Terminator) -> bool {
    let ty = |value: &Value| f[*value].ty;
    let operands_fit = match terminator {
        Terminator::Branch(condition, _) => ty(condition) == Type::Bool,
        Terminator::Return(values) => values.iter().map(ty).eq(f.returns.iter().copied()),
        Terminator::Jump(_) | Terminator::Unreachable => true,
    };
    let mut edges = terminator.edges().iter();
    operands_fit && edges.all(|e| e.to != Function::ENTRY && e.args.iter().map(ty).eq(f[e.to].params.iter().map(ty)))
}

pub fn is_well_typed(f: &Function, value: Value) -> bool {
    use Type::{Bool, F32, I32, I64, Tuple};
    let node = &f[value];
    let args: smallvec::SmallVec<[Type; 4]> = node.args.iter().map(|&arg| f[arg].ty).collect();
    let storable = |place: Place, at: Type, ty: Type| match place {
        Place::Memory(_) => at == I64 && (ty.is_int() || ty.is_float()),
        Place::Element(array) => at == I32 && f.arrays.get(array).is_some_and(|array| array.element == ty),
    };
    match (node.op, node.ty, &args[..]) {
        (Op::Alu(alu), ty, args) | (Op::KeepDenormals(alu), ty @ Type::F64, args) => alu_is_well_typed(alu, ty, args),
        (Op::Generic(_), I64, [I64]) | (Op::PipeStride(_), I32, [I64]) | (Op::Break, Tuple, [Bool]) => true,
        (Op::PipeClaim, I32, [I64, I32, I32, I32]) | (Op::Clock(_), I64, []) => true,
        (Op::Image(ImageOp::Field(_), _), I32, [I64])
        | (Op::Image(ImageOp::Read | ImageOp::ReadWord, _), Tuple, [I64, I64, I32, I32, I32, I32])
        | (Op::Image(ImageOp::Sample, _), Tuple, [I64, I64, F32, F32, F32, F32])
        | (Op::Texture(TextureOp::Sample), Tuple, [I32, I32, F32, F32, F32, F32])
        | (Op::Texture(TextureOp::Read), Tuple, [I32, I32, I32, I32]) => true,
        (Op::Image(ImageOp::Write | ImageOp::WriteWord, _), Tuple, [I64, rest @ ..]) => rest == [I32; 8],
        (Op::Texture(TextureOp::Write), Tuple, all) => all == [I32; 8],
        (Op::Extract(_), ty, [Tuple]) => ty != Tuple,
        (Op::Load(access), ty, &[at]) | (Op::LoadVector(access, ty, 2..=4), Tuple, &[at]) => {
            storable(access.place, at, ty)
        }
        (Op::Store(access), Tuple, &[at, ty, ref more @ ..]) => {
            storable(access.place, at, ty) && more.len() < 4 && more.iter().all(|&other| other == ty)
        }
        (Op::Atomic(atomic, access, _), result, &[at, ref operands @ ..]) => {
            let ty = operands.first().copied().unwrap_or(result);
            let count = match atomic {
                Atomic::Load => 0,
                Atomic::CompareExchange => 2,
                _ => 1,
            };
            matches!(ty, Type::I16 | I32 | I64)
                && storable(access.place, at, ty)
                && *operands == [ty; 2][..count]
                && result == if atomic == Atomic::Store { Tuple } else { ty }
        }
        (Op::Copy(..), Tuple, [I64, I64, I64]) => true,
        (Op::Fence(_) | Op::Barrier(..) | Op::ReleaseMailbox, Tuple, []) | (Op::Call(_) | Op::Check(..), Tuple, _) => {
            true
        }
        (Op::Subgroup(Collective::Count(_)), I32, [])
        | (Op::Subgroup(Collective::Ballot(0..4)), I32, [Bool])
        | (Op::Subgroup(Collective::Elect), Bool, [])
        | (Op::Subgroup(Collective::AllEqual), Bool, [_]) => true,
        (Op::Subgroup(Collective::First), ty, &[arg]) | (Op::Subgroup(Collective::Shuffle), ty, &[arg, I32]) => {
            ty == arg
        }
        (Op::Subgroup(Collective::Combine(alu, _)), ty, &[arg]) => alu_is_well_typed(alu, ty, &[arg, arg]),
        (op, _, []) => op.is_leaf() || op == Op::Param,
        _ => false,
    }
}

fn alu_is_well_typed(alu: Alu, ty: Type, args: &[Type]) -> bool {
    use Alu::*;
    let Some(&from) = args.first() else { return false };
    let same = |count: usize| args.len() == count && args.iter().all(|&arg| arg == ty);
    let compares = ty == Type::Bool && args == [from, from];
    let ints = from.is_int() && ty.is_int();
    let unary = args.len() == 1;
    match alu {
        IAdd | ISub | IMul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | SMin | SMax | UMin | UMax => {
            ints && same(2)
        }
        And | Or | Xor => (ints || ty == Type::Bool) && same(2),
        UMulHi | SMulHi | UDot | SDot | SUDot => ty == Type::I32 && same(2),
        Popcount | Reverse | FindMsb | FindLsb => ty == Type::I32 && same(1),
        WideSum => ty == Type::I64 && args == [Type::I32; 2],
        Offset => ty == Type::I64 && same(2),
        IEq | INe | ULt | ULe | SLt | SLe => from.is_int() && compares,
        FEq | FNe | FLt | FLe => from.is_float() && compares,
        FAdd | FSub | FMul | FDiv | FMin | FMax | NMin | NMax => ty.is_float() && same(2),
        FNeg | FAbs | Floor | Ceil | Trunc | Rint | Sqrt | Rsqrt | Significand | Pin => ty.is_float() && same(1),
        RoughRecip | RoughRsqrt => ty == Type::F64 && same(1),
        Ldexp => ty.is_float() && args == [ty, Type::I32],
        Exponent => unary && from.is_float() && ty == Type::I32,
        Exp2 | Log2 | Log | Sin | Cos => ty == Type::F32 && same(1),
        Fma | Mad => ty.is_float() && same(3),
        ZExt | SExt => unary && ints && from.bits() < ty.bits(),
        Narrow => unary && ints && from.bits() > ty.bits(),
        High => unary && ints && from.bits() == 2 * ty.bits(),
        Concat => ints && args == [from, from] && 2 * from.bits() == ty.bits(),
        Bitcast => unary && from != ty && from.bits() == ty.bits(),
        FToS | FToU => unary && from.is_float() && ty.is_int(),
        SToF | UToF => unary && from.is_int() && ty.is_float(),
        FResize => unary && from.is_float() && ty.is_float() && from != ty,
        Select => ty != Type::Tuple && args == [Type::Bool, ty, ty],
    }
}
