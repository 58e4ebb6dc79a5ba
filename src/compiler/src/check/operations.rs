//! Tests positions in images and in pipes' reservations. The library keeps both within their objects, so nothing is
//! suppressed.
//!
//! Leaves: no `Check`.

use super::report::Reporter;
use super::{Conditions, Setting, nth};
use crate::abi::Input;
use crate::abi::check::{Action, Defect, Instrumentation, Object, Test};
use crate::abi::image::{Dimensions, Field, Sampler};
use crate::ir::{Alu, Builder, Check, Function, ImageOp, Node, Op, Rewrite, Type, Value};
use crate::signature::{ParameterKind, Signature};

/// The bits of a [sampler's code](Sampler::code).
const NORMALIZED: u64 = 1;
const ADDRESSING: u64 = 0xe;

pub fn check_operations(f: &mut Function, setting: &Setting, instrumentation: &mut Instrumentation) {
    let signature = setting.signature;
    let mut reporter = Reporter::new(setting.key, instrumentation);
    f.rewrite(|b, value| {
        let Node { op: Op::Check(check, site), args, .. } = b[value].clone() else { return Rewrite::Keep };
        let (defect, is_inside, details) = match (check, &args[..]) {
            _ if !setting.checks.bounds => return Rewrite::Remove,
            (Check::Image(ImageOp::Write, dimensions), [image, position @ ..]) => {
                let is_inside = has_pixel(b, *image, dimensions, &position[..dimensions.coordinates()], position[3]);
                (Defect::Pixel(Action::Write), is_inside, position[..4].to_vec())
            }
            (Check::Image(op, dimensions), [image, sampler, position @ ..]) => {
                let Some(code) = sampler_code(b, signature, *sampler) else { return Rewrite::Remove };
                // The layer of an array is clamped whatever the sampler.
                let coordinates = &position[..dimensions.rank()];
                let (defect, is_inside) = match op {
                    ImageOp::Sample => (Defect::Sample, has_point(b, *image, dimensions, coordinates, code)),
                    _ => (Defect::Pixel(Action::Read), has_pixel(b, *image, dimensions, coordinates, position[3])),
                };
                let addressing = b.alu_imm(Alu::And, code, ADDRESSING);
                let is_defined = b.alu_imm(Alu::INe, addressing, u64::from(Sampler::NONE.code()) & ADDRESSING);
                (defect, b.any(&[is_inside, is_defined]), position.to_vec())
            }
            (Check::Reservation(action), &[_, id, index]) => {
                // `library/pipes.cl` describes a reserve id.
                let [_, packets] = b.halves(id);
                let zero = b.i32(0);
                let packets = b.alu(Alu::SMax, &[packets, zero]);
                (Defect::Reservation(action), b.alu(Alu::ULt, &[index, packets]), vec![index, packets])
            }
            _ => return Rewrite::Remove,
        };
        let argument = match b[args[0]].op {
            Op::ImageArgument(position) => nth(signature, position, |kind| matches!(kind, ParameterKind::Image(..))),
            _ => b.argument(args[0]),
        };
        let object = reporter.object(b, argument.map_or(Object::Unknown, Object::Argument));
        let fails = b.not(is_inside);
        reporter.report_if(b, fails, Test { site, defect }, object, &details);
        Rewrite::Remove
    });
}

/// A sampler's code, unless the kernel chooses it at run time.
fn sampler_code(b: &mut Builder, signature: &Signature, sampler: Value) -> Option<Value> {
    match b[sampler].op {
        Op::Const(code) => Some(b.i32(code as u32)),
        Op::SamplerArgument(position) => {
            let index = nth(signature, position, |kind| kind == ParameterKind::Sampler)?;
            Some(b.input_word(Input::Sampler(index), 0))
        }
        _ => None,
    }
}

fn field(b: &mut Builder, image: Value, dimensions: Dimensions, field: Field) -> Value {
    b.push(Op::Image(ImageOp::Field(field), dimensions), Type::I32, &[image])
}

fn has_pixel(b: &mut Builder, image: Value, dimensions: Dimensions, coordinates: &[Value], level: Value) -> Value {
    let mut conditions = Vec::new();
    for (axis, &coordinate) in coordinates.iter().enumerate() {
        let mut size = field(b, image, dimensions, Field::SIZES[axis]);
        if axis < dimensions.rank() {
            let level = b.alu_imm(Alu::UMin, level, 31);
            size = b.alu(Alu::LShr, &[size, level]);
            size = b.alu_imm(Alu::UMax, size, 1);
        }
        conditions.push(b.alu(Alu::ULt, &[coordinate, size]));
    }
    b.all(&conditions)
}

fn has_point(b: &mut Builder, image: Value, dimensions: Dimensions, coordinates: &[Value], sampler: Value) -> Value {
    let normalized = b.alu_imm(Alu::And, sampler, NORMALIZED);
    let is_normalized = b.alu_imm(Alu::INe, normalized, 0);
    let [zero, one] = [0f32, 1.0].map(|number| b.constant(Type::F32, number.to_bits().into()));
    let mut conditions = Vec::new();
    for (&coordinate, size) in coordinates.iter().zip(Field::SIZES) {
        let size = field(b, image, dimensions, size);
        let size = b.push(Op::Alu(Alu::UToF), Type::F32, &[size]);
        let end = b.select(is_normalized, one, size);
        conditions.extend([[zero, coordinate], [coordinate, end]].map(|pair| b.alu(Alu::FLe, &pair)));
    }
    b.all(&conditions)
}
