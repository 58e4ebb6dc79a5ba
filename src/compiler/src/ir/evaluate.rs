//! Arithmetic on constants.
//!
//! Floating point is done in software, since the application may have changed its thread's rounding or flushing.

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use super::{Alu, Type};

/// The bits of `alu`'s result of type `to`, from operands of type `from`. Gives nothing where the result is undefined
/// or depends on the device.
pub fn evaluate(alu: Alu, from: Type, to: Type, args: &[u64]) -> Option<u64> {
    let float = if from.is_float() { from } else { to };
    let bits = match (alu, float) {
        (Alu::Select, _) => args[if args[0] != 0 { 1 } else { 2 }],
        (Alu::Bitcast, _) => args[0],
        (_, Type::F16) => evaluate_float::<Half>(alu, from, to, args)?,
        (_, Type::F32) => evaluate_float::<Single>(alu, from, to, args)?,
        (_, Type::F64) => evaluate_float::<Double>(alu, from, to, args)?,
        _ => evaluate_int(alu, from, args[0], args.get(1).copied().unwrap_or(0))?,
    };
    Some(bits & to.mask())
}

fn evaluate_int(alu: Alu, ty: Type, a: u64, b: u64) -> Option<u64> {
    let sa = ty.signed(a);
    let sb = ty.signed(b);
    let width = ty.bits();
    let count = b % u64::from(width);
    Some(match alu {
        Alu::IAdd | Alu::Offset => a.wrapping_add(b),
        Alu::WideSum => ty.signed(a.wrapping_add(b) & ty.mask()) as u64,
        Alu::ISub => a.wrapping_sub(b),
        Alu::IMul => a.wrapping_mul(b),
        Alu::UDiv => a.checked_div(b)?,
        Alu::URem => a.checked_rem(b)?,
        Alu::SDiv => sa.checked_div(sb)? as u64,
        Alu::SRem => sa.checked_rem(sb)? as u64,
        Alu::And => a & b,
        Alu::Or => a | b,
        Alu::Xor => a ^ b,
        Alu::Shl => a << count,
        Alu::LShr => a >> count,
        Alu::AShr => (sa >> count) as u64,
        Alu::SMin => sa.min(sb) as u64,
        Alu::SMax => sa.max(sb) as u64,
        Alu::UMin => a.min(b),
        Alu::UMax => a.max(b),
        Alu::UMulHi => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Alu::SMulHi => ((i128::from(sa) * i128::from(sb)) >> width) as u64,
        Alu::Popcount => a.count_ones().into(),
        Alu::Reverse => a.reverse_bits() >> (64 - width),
        Alu::FindMsb => a.checked_ilog2().map_or(u64::MAX, u64::from),
        Alu::FindLsb if a == 0 => u64::MAX,
        Alu::FindLsb => a.trailing_zeros().into(),
        Alu::IEq => (a == b).into(),
        Alu::INe => (a != b).into(),
        Alu::ULt => (a < b).into(),
        Alu::ULe => (a <= b).into(),
        Alu::SLt => (sa < sb).into(),
        Alu::SLe => (sa <= sb).into(),
        Alu::ZExt | Alu::Narrow => a,
        Alu::SExt => sa as u64,
        Alu::High => a >> (width / 2),
        Alu::Concat => a | b << width,
        _ => return None,
    })
}

fn evaluate_float<F>(alu: Alu, from: Type, to: Type, args: &[u64]) -> Option<u64>
where
    F: Float + FloatConvert<Half> + FloatConvert<Single> + FloatConvert<Double>,
{
    fn resize<F: FloatConvert<T>, T: Float>(value: F) -> u64 {
        value.convert(&mut false).value.to_bits() as u64
    }

    let arg = |index: usize| F::from_bits(args[index].into());
    let width = to.bits() as usize;
    let result = match alu {
        Alu::FAdd => (arg(0) + arg(1)).value,
        Alu::FSub => (arg(0) - arg(1)).value,
        Alu::FMul => (arg(0) * arg(1)).value,
        Alu::FDiv => (arg(0) / arg(1)).value,
        Alu::RoughRecip => (F::from_u128(1).value / arg(0)).value,
        Alu::Fma | Alu::Mad => arg(0).mul_add(arg(1), arg(2)).value,
        Alu::FNeg => -arg(0),
        Alu::FAbs => arg(0).abs(),
        Alu::FMin | Alu::NMin => arg(0).min(arg(1)),
        Alu::FMax | Alu::NMax => arg(0).max(arg(1)),
        Alu::Ldexp => arg(0).scalbn(Type::I32.signed(args[1]) as i32),
        Alu::Significand => arg(0).frexp(&mut 0),
        Alu::Exponent => return Some(if arg(0).is_finite_non_zero() { arg(0).ilogb() + 1 } else { 0 } as u64),
        Alu::Floor => arg(0).round_to_integral(Round::TowardNegative).value,
        Alu::Ceil => arg(0).round_to_integral(Round::TowardPositive).value,
        Alu::Trunc => arg(0).round_to_integral(Round::TowardZero).value,
        Alu::Rint => arg(0).round_to_integral(Round::NearestTiesToEven).value,
        Alu::SToF => F::from_i128(from.signed(args[0]).into()).value,
        Alu::UToF => F::from_u128(args[0].into()).value,
        Alu::FEq => return Some((arg(0) == arg(1)).into()),
        Alu::FNe => return Some((arg(0) != arg(1)).into()),
        Alu::FLt => return Some((arg(0) < arg(1)).into()),
        Alu::FLe => return Some((arg(0) <= arg(1)).into()),
        Alu::FToS | Alu::FToU => {
            let int = if alu == Alu::FToS { arg(0).to_i128(width).map(|i| i as u128) } else { arg(0).to_u128(width) };
            return (!int.status.contains(Status::INVALID_OP)).then_some(int.value as u64);
        }
        Alu::FResize if to == Type::F16 => return Some(resize::<F, Half>(arg(0))),
        Alu::FResize if to == Type::F32 => return Some(resize::<F, Single>(arg(0))),
        Alu::FResize => return Some(resize::<F, Double>(arg(0))),
        _ => return None,
    };
    Some(result.to_bits() as u64)
}
