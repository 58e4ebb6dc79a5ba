//! Arithmetic and sub-group instructions.

use rspirv::spirv::{
    Capability, Decoration, FPFastMathMode, GlslStd450Op as Glsl, GroupOperation, Op as Spv, PackedVectorFormat, Scope,
    Word,
};
use scoria_device::ProbedProperties;

use super::Emitter;
use crate::ir::{Alu, Collective, Scan, Type};

impl Emitter<'_> {
    pub(super) fn alu(&mut self, alu: Alu, from: Type, ty: Type, args: &[Word]) -> Word {
        let ProbedProperties { fused_fma32, fused_fma64, .. } = self.target.probed;
        // With `OpFmaKHR` the probe has looked at that, and not at GLSL's `Fma`.
        let is_probed = !(ty.is_float() && ty.has_fma_instruction(self.target));
        let fuses = is_probed && if ty == Type::F64 { fused_fma64 } else { fused_fma32 };
        let w = &mut self.w;
        let op = match alu {
            Alu::Narrow | Alu::High if from == Type::I64 && w.has_pairs => {
                return w.op(Spv::CompositeExtract, ty, &[args[0], (alu == Alu::High).into()]);
            }
            Alu::Concat if ty == Type::I64 && w.has_pairs => Spv::CompositeConstruct,
            Alu::And if ty == Type::Bool => Spv::LogicalAnd,
            Alu::Or if ty == Type::Bool => Spv::LogicalOr,
            Alu::Xor if ty == Type::Bool => Spv::LogicalNotEqual,
            Alu::IAdd | Alu::Offset => Spv::IAdd,
            Alu::ISub => Spv::ISub,
            Alu::IMul => Spv::IMul,
            Alu::UDiv => Spv::UDiv,
            Alu::SDiv => Spv::SDiv,
            Alu::URem => Spv::UMod,
            Alu::And => Spv::BitwiseAnd,
            Alu::Or => Spv::BitwiseOr,
            Alu::Xor => Spv::BitwiseXor,
            Alu::Shl => Spv::ShiftLeftLogical,
            Alu::LShr => Spv::ShiftRightLogical,
            Alu::AShr => Spv::ShiftRightArithmetic,
            Alu::Popcount => Spv::BitCount,
            Alu::Reverse => Spv::BitReverse,
            Alu::IEq => Spv::IEqual,
            Alu::INe => Spv::INotEqual,
            Alu::ULt => Spv::ULessThan,
            Alu::ULe => Spv::ULessThanEqual,
            Alu::SLt => Spv::SLessThan,
            Alu::SLe => Spv::SLessThanEqual,
            Alu::FEq => Spv::FOrdEqual,
            Alu::FNe => Spv::FUnordNotEqual,
            Alu::FLt => Spv::FOrdLessThan,
            Alu::FLe => Spv::FOrdLessThanEqual,
            Alu::FAdd => Spv::FAdd,
            Alu::FSub => Spv::FSub,
            Alu::FMul => Spv::FMul,
            Alu::FDiv => Spv::FDiv,
            Alu::FNeg => Spv::FNegate,
            Alu::ZExt | Alu::Narrow => Spv::UConvert,
            Alu::SExt => Spv::SConvert,
            Alu::Bitcast => Spv::Bitcast,
            Alu::FToS => Spv::ConvertFToS,
            Alu::FToU => Spv::ConvertFToU,
            Alu::SToF => Spv::ConvertSToF,
            Alu::UToF => Spv::ConvertUToF,
            Alu::FResize => Spv::FConvert,
            Alu::Select => Spv::Select,

            Alu::SMin => return w.glsl(Glsl::SMin, ty, args),
            Alu::SMax => return w.glsl(Glsl::SMax, ty, args),
            Alu::UMin => return w.glsl(Glsl::UMin, ty, args),
            Alu::UMax => return w.glsl(Glsl::UMax, ty, args),
            Alu::FindMsb => return w.glsl(Glsl::FindUMsb, ty, args),
            Alu::FindLsb => return w.glsl(Glsl::FindILsb, ty, args),
            Alu::FAbs => return w.glsl(Glsl::FAbs, ty, args),
            Alu::FMin => return w.glsl(Glsl::FMin, ty, args),
            Alu::FMax => return w.glsl(Glsl::FMax, ty, args),
            Alu::NMin => return w.glsl(Glsl::NMin, ty, args),
            Alu::NMax => return w.glsl(Glsl::NMax, ty, args),
            Alu::Ldexp => return w.glsl(Glsl::Ldexp, ty, args),
            Alu::Floor => return w.glsl(Glsl::Floor, ty, args),
            Alu::Ceil => return w.glsl(Glsl::Ceil, ty, args),
            Alu::Trunc => return w.glsl(Glsl::Trunc, ty, args),
            Alu::Rint => return w.glsl(Glsl::RoundEven, ty, args),
            Alu::Sqrt => return self.exactly(Glsl::Sqrt, ty, args),
            Alu::Rsqrt => return self.exactly(Glsl::InverseSqrt, ty, args),
            Alu::Exp2 => return self.exactly(Glsl::Exp2, ty, args),
            Alu::Log2 => return self.exactly(Glsl::Log2, ty, args),
            Alu::Log => return w.glsl(Glsl::Log, ty, args),
            Alu::Sin => return w.glsl(Glsl::Sin, ty, args),
            Alu::Cos => return w.glsl(Glsl::Cos, ty, args),
            // A driver that splits `Fma` may still have an instruction for both parts, but must not regroup them.
            Alu::Mad if self.target.has.contraction && !fuses => {
                self.w.require_extension("SPV_KHR_float_controls2", Some(Capability::FloatControls2));
                let result = self.w.glsl(Glsl::Fma, ty, args);
                self.w.decorate(result, Decoration::FPFastMathMode, &[FPFastMathMode::ALLOW_CONTRACT.bits()]);
                return result;
            }
            Alu::Fma if ty.has_fma_instruction(self.target) => {
                self.w.require_extension("SPV_KHR_fma", Some(Capability::FMAKHR));
                let result = self.w.op(Spv::FmaKHR, ty, args);
                self.w.decorate(result, Decoration::NoContraction, &[]);
                return result;
            }
            Alu::Fma | Alu::Mad => return self.exactly(Glsl::Fma, ty, args),
            Alu::Significand | Alu::Exponent => {
                let parts = w.pair(from, Type::I32);
                let parts = w.glsl_typed(Glsl::FrexpStruct, parts, args);
                return w.op(Spv::CompositeExtract, ty, &[parts, (alu == Alu::Exponent).into()]);
            }
            Alu::RoughRecip | Alu::RoughRsqrt => {
                let one = w.constant(Type::F32, 1f32.to_bits().into());
                let x = self.alu(Alu::FResize, ty, Type::F32, args);
                let estimate = match alu {
                    Alu::RoughRecip => self.alu(Alu::FDiv, Type::F32, Type::F32, &[one, x]),
                    _ => self.alu(Alu::Rsqrt, Type::F32, Type::F32, &[x]),
                };
                return self.alu(Alu::FResize, Type::F32, ty, &[estimate]);
            }
            Alu::Pin => return args[0],
            Alu::UDot | Alu::SDot | Alu::SUDot => {
                w.require_extension("SPV_KHR_integer_dot_product", Some(Capability::DotProduct));
                w.require(Capability::DotProductInput4x8BitPacked);
                let op = match alu {
                    Alu::UDot => Spv::UDot,
                    Alu::SDot => Spv::SDot,
                    _ => Spv::SUDot,
                };
                return w.op(op, ty, &[args[0], args[1], PackedVectorFormat::PackedVectorFormat4x8Bit as Word]);
            }
            Alu::WideSum => {
                let sum = w.op(Spv::IAdd, from, args);
                return w.op(Spv::SConvert, ty, &[sum]);
            }

            // Vulkan leaves `OpSRem` of negative numbers undefined.
            Alu::SRem => {
                let quotient = w.op(Spv::SDiv, ty, args);
                let whole = w.op(Spv::IMul, ty, &[quotient, args[1]]);
                return w.op(Spv::ISub, ty, &[args[0], whole]);
            }
            Alu::UMulHi | Alu::SMulHi => {
                let pair = w.pair(ty, ty);
                let product =
                    w.typed(if alu == Alu::UMulHi { Spv::UMulExtended } else { Spv::SMulExtended }, pair, args);
                return w.op(Spv::CompositeExtract, ty, &[product, 1]);
            }
            Alu::High => {
                let vector = w.vector(ty, 2);
                let halves = w.typed(Spv::Bitcast, vector, args);
                return w.op(Spv::CompositeExtract, ty, &[halves, 1]);
            }
            Alu::Concat => {
                let vector = w.vector(from, 2);
                let halves = w.typed(Spv::CompositeConstruct, vector, args);
                return w.op(Spv::Bitcast, ty, &[halves]);
            }
        };
        let result = w.op(op, ty, args);
        // Without this a driver may also skip a conversion's rounding, when another conversion follows.
        let converts = matches!(alu, Alu::SToF | Alu::UToF | Alu::FResize | Alu::FToS | Alu::FToU);
        if converts || matches!(alu, Alu::FAdd | Alu::FSub | Alu::FMul | Alu::FDiv | Alu::FNeg) {
            w.decorate(result, Decoration::NoContraction, &[]);
        }
        result
    }

    /// An extended instruction that the driver may not merge with those around it.
    fn exactly(&mut self, op: Glsl, ty: Type, args: &[Word]) -> Word {
        let result = self.w.glsl(op, ty, args);
        self.w.decorate(result, Decoration::NoContraction, &[]);
        result
    }

    pub(super) fn collective(&mut self, collective: Collective, ty: Type, args: &[Word]) -> Word {
        let (op, capability) = match collective {
            Collective::Elect => (Spv::GroupNonUniformElect, Capability::GroupNonUniform),
            Collective::Count(_) => (Spv::GroupNonUniformBallotBitCount, Capability::GroupNonUniformBallot),
            Collective::Ballot(_) => (Spv::GroupNonUniformBallot, Capability::GroupNonUniformBallot),
            Collective::First => (Spv::GroupNonUniformBroadcastFirst, Capability::GroupNonUniformBallot),
            Collective::AllEqual => (Spv::GroupNonUniformAllEqual, Capability::GroupNonUniformVote),
            Collective::Shuffle => (Spv::GroupNonUniformShuffle, Capability::GroupNonUniformShuffle),
            Collective::Combine(alu, _) => {
                let op = match alu {
                    Alu::SMin => Spv::GroupNonUniformSMin,
                    Alu::SMax => Spv::GroupNonUniformSMax,
                    Alu::UMin => Spv::GroupNonUniformUMin,
                    Alu::UMax => Spv::GroupNonUniformUMax,
                    Alu::FMin => Spv::GroupNonUniformFMin,
                    Alu::FMax => Spv::GroupNonUniformFMax,
                    Alu::And => Spv::GroupNonUniformBitwiseAnd,
                    Alu::Or => Spv::GroupNonUniformBitwiseOr,
                    Alu::Xor => Spv::GroupNonUniformBitwiseXor,
                    Alu::IMul => Spv::GroupNonUniformIMul,
                    Alu::FMul => Spv::GroupNonUniformFMul,
                    Alu::FAdd => Spv::GroupNonUniformFAdd,
                    _ => Spv::GroupNonUniformIAdd,
                };
                (op, Capability::GroupNonUniformArithmetic)
            }
        };
        self.w.require(Capability::GroupNonUniform);
        self.w.require(capability);
        let mut words = vec![self.w.u32(Scope::Subgroup as Word)];
        if let Collective::Combine(_, scan) | Collective::Count(scan) = collective {
            words.push(match scan {
                Scan::Reduce => GroupOperation::Reduce,
                Scan::Inclusive => GroupOperation::InclusiveScan,
                Scan::Exclusive => GroupOperation::ExclusiveScan,
            } as Word);
        }
        if let Collective::Count(_) = collective {
            let mask = self.w.vector(Type::I32, 4);
            let active = self.w.constant(Type::Bool, 1);
            words.push(self.w.typed(Spv::GroupNonUniformBallot, mask, &[words[0], active]));
        }
        words.extend(args);
        if let Collective::Ballot(word) = collective {
            let mask = self.w.vector(Type::I32, 4);
            let ballot = self.w.typed(op, mask, &words);
            return self.w.op(Spv::CompositeExtract, ty, &[ballot, word.into()]);
        }
        self.w.op(op, ty, &words)
    }
}
