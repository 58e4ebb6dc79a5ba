//! Appends instructions that work on doubles.

use rspirv::dr::{Builder, Instruction, Module, Operand};
use rspirv::spirv::{Capability, Decoration, GlslStd450Op as Glsl, Op, Word};

const EXPONENT_BITS: u64 = 0x7ff << 52;

/// A floating-point type, and what Vulkan promises of it.
#[derive(Clone, Copy)]
pub struct Precision {
    pub ty: Word,
    pub least_normal: f64,
    /// The ulp of 1.
    epsilon: f64,
}

pub struct Code {
    pub instructions: Vec<Instruction>,
    builder: Builder,
    flushes: bool,
    library: Word,
    double: Word,
    long: Word,
    boolean: Word,
}

impl Code {
    /// With `flushes`, denormal operands and results become zeros.
    pub fn new(module: Module, flushes: bool) -> Self {
        let imported = module.ext_inst_imports.first().and_then(|import| import.result_id);
        let mut builder = Builder::new_from_module(module);
        let library = imported.unwrap_or_else(|| builder.ext_inst_import("GLSL.std.450"));
        let double = builder.type_float(64, None);
        let long = builder.type_int(64, 0);
        let boolean = builder.type_bool();
        Self { instructions: Vec::new(), builder, flushes, library, double, long, boolean }
    }

    pub fn finish(mut self, capabilities: &[Capability]) -> Module {
        capabilities.iter().for_each(|&capability| self.builder.capability(capability));
        self.builder.module()
    }

    /// That of a type, if it is a scalar float.
    pub fn precision(&self, ty: Word) -> Option<Precision> {
        let declarations = &self.builder.module_ref().types_global_values;
        let float = declarations.iter().find(|declaration| declaration.result_id == Some(ty))?;
        let (least_normal, epsilon) = match (float.class.opcode, float.operands.first()?) {
            (Op::TypeFloat, Operand::LiteralBit32(16)) => (1.0 / 16384.0, 1.0 / 1024.0),
            (Op::TypeFloat, Operand::LiteralBit32(32)) => (f32::MIN_POSITIVE.into(), f32::EPSILON.into()),
            (Op::TypeFloat, _) => (f64::MIN_POSITIVE, f32::EPSILON.into()),
            _ => return None,
        };
        Some(Precision { ty, least_normal, epsilon })
    }

    /// Gives `value` the id of the result of `original`.
    pub fn define(&mut self, original: &Instruction, value: Word) {
        let operands = vec![Operand::IdRef(value)];
        self.instructions.push(Instruction::new(Op::CopyObject, original.result_type, original.result_id, operands));
    }

    fn push(&mut self, op: Op, ty: Word, operands: Vec<Operand>) -> Word {
        let id = self.builder.id();
        self.builder.decorate(id, Decoration::NoContraction, []);
        self.instructions.push(Instruction::new(op, Some(ty), Some(id), operands));
        id
    }

    pub fn op(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        self.push(op, ty, operands.iter().map(|&id| Operand::IdRef(id)).collect())
    }

    pub fn real(&mut self, op: Op, operands: &[Word]) -> Word {
        self.op(op, self.double, operands)
    }

    pub fn glsl(&mut self, function: Glsl, operands: &[Word]) -> Word {
        let head = [Operand::IdRef(self.library), Operand::LiteralExtInstInteger(function as u32)];
        self.push(
            Op::ExtInst,
            self.double,
            head.into_iter().chain(operands.iter().map(|&id| Operand::IdRef(id))).collect(),
        )
    }

    pub fn constant(&mut self, value: f64) -> Word {
        self.builder.constant_bit64(self.double, value.to_bits())
    }

    pub fn compare(&mut self, op: Op, a: Word, b: Word) -> Word {
        self.op(op, self.boolean, &[a, b])
    }

    pub fn less(&mut self, a: Word, b: Word) -> Word {
        self.compare(Op::FOrdLessThan, a, b)
    }

    pub fn select(&mut self, condition: Word, yes: Word, no: Word) -> Word {
        self.real(Op::Select, &[condition, yes, no])
    }

    /// The polynomial in `x` with these coefficients, the constant one first.
    pub fn polynomial(&mut self, x: Word, coefficients: impl IntoIterator<Item = f64>) -> Word {
        let coefficients: Vec<_> = coefficients.into_iter().map(|value| self.constant(value)).collect();
        let horner = coefficients.into_iter().rev().reduce(|sum, coefficient| {
            let product = self.real(Op::FMul, &[sum, x]);
            self.real(Op::FAdd, &[product, coefficient])
        });
        horner.unwrap_or(x)
    }

    fn bits(&mut self, x: Word) -> Word {
        self.op(Op::Bitcast, self.long, &[x])
    }

    fn with_literal(&mut self, op: Op, bits: Word, literal: u64) -> Word {
        let literal = self.builder.constant_bit64(self.long, literal);
        self.op(op, self.long, &[bits, literal])
    }

    fn masked(&mut self, x: Word, mask: u64) -> Word {
        let bits = self.bits(x);
        let bits = self.with_literal(Op::BitwiseAnd, bits, mask);
        self.real(Op::Bitcast, &[bits])
    }

    /// The largest power of two that is no larger than the magnitude of `x`.
    pub fn binade(&mut self, x: Word) -> Word {
        self.masked(x, EXPONENT_BITS)
    }

    /// The exponent of a positive `x`.
    pub fn exponent(&mut self, x: Word) -> Word {
        let bits = self.bits(x);
        let biased = self.with_literal(Op::ShiftRightLogical, bits, 52);
        let exponent = self.with_literal(Op::ISub, biased, 1023);
        self.real(Op::ConvertSToF, &[exponent])
    }

    pub fn power_of_two(&mut self, whole: Word) -> Word {
        let exponent = self.op(Op::ConvertFToS, self.long, &[whole]);
        let biased = self.with_literal(Op::IAdd, exponent, 1023);
        let bits = self.with_literal(Op::ShiftLeftLogical, biased, 52);
        self.real(Op::Bitcast, &[bits])
    }

    /// The size of `count` ulp at `x`. At a power of two, an ulp is the smaller of the two gaps.
    pub fn ulps(&mut self, precision: Precision, x: Word, count: f64) -> Word {
        let nearly_one = self.constant(1.0 - f64::EPSILON);
        let below = self.real(Op::FMul, &[x, nearly_one]);
        let binade = self.binade(below);
        let factor = self.constant(count * precision.epsilon);
        self.real(Op::FMul, &[binade, factor])
    }

    fn flushed(&mut self, precision: Precision, x: Word) -> Word {
        if !self.flushes {
            return x;
        }
        let size = self.glsl(Glsl::FAbs, &[x]);
        let least = self.constant(precision.least_normal);
        let is_denormal = self.less(size, least);
        let zero = self.masked(x, 1 << 63);
        self.select(is_denormal, zero, x)
    }

    fn convert(&mut self, x: Word, from: Word, to: Word) -> Word {
        if from == to { x } else { self.op(Op::FConvert, to, &[x]) }
    }

    /// An operand, as a double.
    pub fn widen(&mut self, precision: Precision, x: Word) -> Word {
        let x = self.convert(x, precision.ty, self.double);
        self.flushed(precision, x)
    }

    pub fn narrow(&mut self, precision: Precision, x: Word) -> Word {
        self.convert(x, self.double, precision.ty)
    }

    /// A result that lies as far from `exact` as `allowance` lets it.
    pub fn spoil(&mut self, precision: Precision, exact: Word, allowance: Word) -> Word {
        let exact = self.flushed(precision, exact);
        // Rounding takes the last half ulp.
        let rounding = self.ulps(precision, exact, 0.5);
        let distance = self.real(Op::FSub, &[allowance, rounding]);
        let (exact_bits, distance_bits) = (self.bits(exact), self.bits(distance));
        let significant = self.with_literal(Op::ShiftRightLogical, exact_bits, 29);
        let hash = self.with_literal(Op::IMul, significant, 0x9e37_79b9_7f4a_7c15);
        let sign = self.with_literal(Op::BitwiseAnd, hash, 1 << 63);
        let step = self.op(Op::BitwiseXor, self.long, &[distance_bits, sign]);
        let step = self.real(Op::Bitcast, &[step]);
        let moved = self.real(Op::FAdd, &[exact, step]);

        // Special values stay, and so does one that would round beyond its allowance at the top of a binade.
        let rounded = self.narrow(precision, moved);
        let rounded = self.convert(rounded, precision.ty, self.double);
        let error = self.real(Op::FSub, &[rounded, exact]);
        let error = self.glsl(Glsl::FAbs, &[error]);
        let is_allowed = self.less(error, allowance);
        let result = self.select(is_allowed, rounded, exact);
        self.narrow(precision, result)
    }
}
