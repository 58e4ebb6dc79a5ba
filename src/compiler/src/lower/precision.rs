//! Gives a program's floating point the accuracy that OpenCL asks for on this device, and no more than the build
//! options ask for. The builtin library's own arithmetic is left bare.

use scoria_device::{Class, Reconvergence};

use crate::ir::{Alu, Builder, Fact, Function, Node, Op, Rewrite, Symbol, Type, Value};
use crate::library::{self, Rounding};
use crate::target::{Options, Target};

/// Replaces the library's questions about the target and the build by their answers.
pub fn answer_facts(f: &mut Function, target: &Target, options: &Options) {
    let probed = target.probed;
    let runs_in_step = target.class == Class::Cpu;
    f.lower_leaves(|b, op| {
        let Op::Fact(fact) = op else { return None };
        let holds = match fact {
            Fact::TargetFusedFma32 => probed.fused_fma32,
            Fact::TargetFusedFma64 => probed.fused_fma64 || target.has.fp64.is_none(),
            Fact::TargetDenormals32 => probed.denormals32 && !options.flush_singles(target),
            Fact::TargetDenormals64 => target.keeps_double_denormals(),
            Fact::TargetExactDivideSqrt => probed.exact_divide_sqrt,
            Fact::TargetExactDivideSqrt64 => probed.divides_doubles_exactly(),
            Fact::TargetCloseSqrt => probed.close_sqrt || probed.tight_sqrt,
            Fact::TargetCloseExp2 => probed.close_exp2 || probed.tight_exp2,
            Fact::TargetCloseLog2 => probed.close_log2 || probed.tight_log2,
            Fact::TargetTightSqrt => probed.tight_sqrt,
            Fact::TargetTightExp2 => probed.tight_exp2,
            Fact::TargetTightLog2 => probed.tight_log2,
            Fact::TargetLdexp32 => probed.ldexp32 && !target.bugs.slow_ldexp,
            Fact::TargetLdexp64 => {
                probed.ldexp64 && probed.denormals64 && target.has.fp64.is_some() && !target.bugs.slow_ldexp
            }
            Fact::TargetHalfConversions => probed.half_conversions && target.has.fp16.is_some(),
            Fact::TargetMinMaxNumbers => probed.min_max_numbers,
            Fact::TargetSubgroupsReconverge => runs_in_step || target.has.reconvergence >= Reconvergence::OfSubgroups,
            Fact::TargetLanesReconverge => runs_in_step || target.has.reconvergence == Reconvergence::Maximal,
            Fact::TargetFp16 => target.has.fp16.is_some(),
            Fact::TargetFp64 => target.has.fp64.is_some(),
            Fact::TargetSubgroups => target.has.subgroup_size.is_some(),
            Fact::TargetOverflowsFarCoordinates => target.bugs.overflows_far_coordinates,
            Fact::TargetMirrorsWholeTexels => target.bugs.mirrors_whole_texels,
            Fact::OptionDenormsAreZero => options.denorms_are_zero,
        };
        Some(b.i32(holds.into()))
    });
}

/// Replaces the operations that the device does not do well enough by calls into the library, or marks them.
pub fn meet_precision(f: &mut Function, target: &Target, options: &Options) -> bool {
    let flushes = !target.keeps_double_denormals() && !options.denorms_are_zero;
    // What the device's own instruction does for an operation or a call, if it is right but for flushing.
    let as_keeping_denormals = |op: Op| {
        let alu = match op {
            Op::Alu(alu @ (Alu::FAdd | Alu::FSub | Alu::FMul | Alu::FDiv)) => alu,
            Op::Call(Symbol::Library(index)) => match library::name(index) {
                "fma_f64" | "mad_f64" => Alu::Fma,
                "sqrt_f64" => Alu::Sqrt,
                _ => return None,
            },
            _ => return None,
        };
        let is_exact = target.probed.divides_doubles_exactly() || !matches!(alu, Alu::FDiv | Alu::Sqrt);
        (flushes && target.probed.fused_fma64 && is_exact).then_some(Op::KeepDenormals(alu))
    };
    f.rewrite(|b, value| {
        let Node { op, ty, args } = b[value].clone();
        let from = args.first().map_or(ty, |&first| b[first].ty);
        let rescue = flushes && from == Type::F64;
        let call = |b: &mut Builder, name: &str, args: &[Value]| Some(b.call(library::find(name)?.0, args, &[ty])[0]);
        let new = match op {
            Op::Alu(_) if rescue && let Some(kept) = as_keeping_denormals(op) => Some(b.push(kept, ty, &args)),
            Op::Call(_) if as_keeping_denormals(op).is_some() => return Rewrite::Remove,
            Op::Extract(_) if let Some(kept) = as_keeping_denormals(b[args[0]].op) => {
                let operands = b[args[0]].args.clone();
                Some(b.push(kept, ty, &operands))
            }
            Op::Call(callee @ Symbol::Library(index)) => {
                let better = match library::name(index) {
                    "mad_f64" if flushes => library::find("fma_f64"),
                    "sqrt_f32" if options.correctly_rounded => library::find("ieee_sqrt_f32"),
                    name if options.fast_relaxed_math => library::find(&format!("relaxed_{name}")),
                    _ => None,
                };
                b[value].op = Op::Call(better.map_or(callee, |(symbol, _)| symbol));
                None
            }
            Op::Alu(Alu::FDiv) if options.correctly_rounded && ty == Type::F32 => call(b, "ieee_divide_f32", &args),
            Op::Alu(Alu::FDiv) if options.fast_relaxed_math && ty == Type::F32 => None,
            Op::Alu(Alu::FDiv) if options.fast_relaxed_math && ty == Type::F64 => call(b, "relaxed_divide_f64", &args),
            Op::Alu(Alu::FDiv) => call(b, &format!("divide_{ty}"), &args),
            Op::Alu(alu @ (Alu::FResize | Alu::SToF | Alu::UToF)) if alu == Alu::FResize || ty == Type::F16 => {
                let args = [args[0], b.i32(Rounding::NearestEven as u32), b.i32(0)];
                call(b, &library::conversion((from, alu == Alu::SToF), (ty, true)), &args)
            }
            Op::Alu(Alu::FMul) if rescue => call(b, "multiply_f64", &args),
            Op::Alu(Alu::FAdd) if rescue => call(b, "add_f64", &args),
            Op::Alu(Alu::FSub) if rescue => {
                let negated = b.alu(Alu::FNeg, &[args[1]]);
                call(b, "add_f64", &[args[0], negated])
            }
            Op::Alu(alu) if rescue && alu.is_comparison() => compare_denormals(b, alu, [args[0], args[1]]),
            Op::Alu(alu @ (Alu::FAdd | Alu::FSub)) if options.mad_enable => contract(b, alu, [args[0], args[1]]),
            _ => None,
        };
        new.map_or(Rewrite::Keep, Rewrite::Replace)
    })
}

fn contract(b: &mut Builder, alu: Alu, [left, right]: [Value; 2]) -> Option<Value> {
    let signed = |b: &mut Builder, value| if alu == Alu::FSub { b.alu(Alu::FNeg, &[value]) } else { value };
    let args = match (b.operands_of(Alu::FMul, left), b.operands_of(Alu::FMul, right)) {
        (Some([x, y]), _) => [x, y, signed(b, right)],
        (_, Some([x, y])) => [signed(b, x), y, left],
        _ => return None,
    };
    Some(b.alu(Alu::Mad, &args))
}

/// A device that flushes takes all denormals for equal. The bits, as ordered integers, tell them apart.
fn compare_denormals(b: &mut Builder, alu: Alu, args: [Value; 2]) -> Option<Value> {
    let (smallest, _) = Type::F64.normal_range();
    if args.iter().any(|&arg| b.bits(arg).is_some_and(|bits| bits & !Type::F64.sign_bit() >= smallest)) {
        return None;
    }
    let keys = args.map(|arg| {
        let bits = b.as_int(arg);
        let magnitude = b.magnitude(arg);
        let zero = b.i64(0);
        let is_negative = b.alu_imm(Alu::SLt, bits, 0);
        let negated = b.alu(Alu::ISub, &[zero, magnitude]);
        b.select(is_negative, negated, magnitude)
    });
    let (coarse, both, fine) = match alu {
        Alu::FEq => (Alu::FEq, Alu::And, Alu::IEq),
        Alu::FNe => (Alu::FNe, Alu::Or, Alu::INe),
        Alu::FLt => (Alu::FLe, Alu::And, Alu::SLt),
        _ => (Alu::FLe, Alu::And, Alu::SLe),
    };
    let tests = [b.alu(coarse, &args), b.alu(fine, &keys)];
    Some(b.alu(both, &tests))
}
