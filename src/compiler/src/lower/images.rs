//! Replaces each operation on an image by a call of the library, for the argument and the sampler that it meets.
//!
//! Where the kernel chooses those at run time, a branch leads to a call for each possibility. So every call has
//! constants for all that the launch's key says, most of it folds away, and what is left for the texture units names
//! its bindings.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::abi::image::{Dimensions, Field, ImageKey, Path, Sampler, SamplerSource};
use crate::abi::{Input, LaunchKey};
use crate::analysis::Sources;
use crate::ir::{Alu, Builder, Edge, Function, ImageOp, Node, Op, Rewrite, Symbol, Terminator, Type, Value, Values};
use crate::library;
use crate::signature::{AccessMode, ParameterKind, Signature};

/// In the number that names a texture, the level lies above the image's position.
pub(super) const LEVEL_SHIFT: u32 = 16;
/// The number that names a sampler is a literal's code, or this plus an argument's position.
pub(super) const FIRST_SAMPLER_ARGUMENT: u32 = 0x100;

/// An image parameter, in one kind of launch.
#[derive(Clone, Copy)]
pub(super) struct Image {
    pub position: u16,
    pub argument: u32,
    pub dimensions: Dimensions,
    pub access: AccessMode,
    pub key: ImageKey,
}

/// A sampler that an operation may meet.
#[derive(Clone, Copy)]
struct Candidate {
    name: u32,
    source: SamplerSource,
    /// Its settings, unless they are an input.
    known: Option<Sampler>,
}

pub(super) fn images(key: &LaunchKey, signature: &Signature) -> Vec<Image> {
    let declared = (0..).zip(&signature.parameters).filter_map(|(argument, parameter)| match parameter.kind {
        ParameterKind::Image(dimensions, access) => Some((argument, dimensions, access)),
        _ => None,
    });
    let image =
        |(position, ((argument, dimensions, access), &key))| Image { position, argument, dimensions, access, key };
    (0..).zip(declared.zip(&key.images)).map(image).collect()
}

/// The index of each sampler parameter.
pub(super) fn sampler_arguments(signature: &Signature) -> impl Iterator<Item = u32> {
    (0..).zip(&signature.parameters).filter(|(_, own)| own.kind == ParameterKind::Sampler).map(|(index, _)| index)
}

fn callee(op: ImageOp) -> Option<Symbol> {
    let name = match op {
        ImageOp::Field(_) => return None,
        ImageOp::Read | ImageOp::ReadWord => "image_read",
        ImageOp::Sample => "image_sample",
        ImageOp::Write | ImageOp::WriteWord => "image_write",
    };
    Some(library::find(name).expect("the library has its image functions").0)
}

/// The library's functions that [`lower_images`] may call.
pub fn image_callees(f: &Function) -> Vec<Symbol> {
    let callee = |value: Value| if let Op::Image(op, _) = f[value].op { callee(op) } else { None };
    Vec::from_iter(f.instructions().filter_map(callee).collect::<BTreeSet<_>>())
}

pub fn lower_images(f: &mut Function, key: &LaunchKey, signature: &Signature) {
    let images = images(key, signature);
    let choices = find_choices(f, &images, &samplers(key, signature));
    let addresses: Vec<_> = images.iter().map(|image| f.input_at_entry(Input::Argument(image.argument))).collect();
    let mut results = FxHashMap::<Value, Values>::default();
    f.rewrite(|b, value| match b[value].clone() {
        Node { op: Op::Image(op, _), args, .. } => {
            let (images, samplers) = &choices[&value];
            let components = choose(
                b,
                args[0],
                images,
                |image| image.position.into(),
                op,
                |b, image| image.apply(b, op, addresses[usize::from(image.position)], samplers, &args[1..]),
            );
            if let ImageOp::Field(_) = op {
                return Rewrite::Replace(components[0]);
            }
            results.insert(value, components);
            Rewrite::Remove
        }
        Node { op: Op::Extract(component), args, .. } if let Some(components) = results.get(&args[0]) => {
            Rewrite::Replace(components[component as usize])
        }
        _ => Rewrite::Keep,
    });
    f.lower_leaves(|b, op| match op {
        Op::ImageArgument(position) => Some(b.i64(position.into())),
        Op::SamplerArgument(position) => Some(b.i64((FIRST_SAMPLER_ARGUMENT + u32::from(position)).into())),
        _ => None,
    });
}

/// Every sampler that there can be.
fn samplers(key: &LaunchKey, signature: &Signature) -> Vec<Candidate> {
    let literal = |own: Sampler| Candidate { name: own.code(), source: SamplerSource::Literal(own), known: Some(own) };
    let argument = |(position, index): (u32, u32)| Candidate {
        name: FIRST_SAMPLER_ARGUMENT + position,
        source: SamplerSource::Argument(index),
        known: key.samplers.get(position as usize).copied(),
    };
    Sampler::literals().map(literal).chain((0..).zip(sampler_arguments(signature)).map(argument)).collect()
}

/// The images and samplers that each operation may meet. One that has been through memory may be any.
fn find_choices(
    f: &Function,
    images: &[Image],
    samplers: &[Candidate],
) -> FxHashMap<Value, (Vec<Image>, Vec<Candidate>)> {
    let mut sources = Sources::new(f);
    let mut may_be = |value: Value, name: u32| {
        sources.of(value).iter().any(|&source| match f[source].op {
            Op::ImageArgument(position) => u32::from(position) == name,
            Op::SamplerArgument(position) => FIRST_SAMPLER_ARGUMENT + u32::from(position) == name,
            Op::Const(code) => code == u64::from(name),
            _ => true,
        })
    };
    let choices = |value: Value| {
        let Node { op: Op::Image(op, dimensions), args, .. } = &f[value] else { return None };
        let suits = |image: &Image| image.dimensions == *dimensions && image.allows(*op);
        let images =
            images.iter().copied().filter(|image| suits(image) && may_be(args[0], image.position.into())).collect();
        let has_sampler = matches!(op, ImageOp::Read | ImageOp::Sample | ImageOp::ReadWord);
        let samplers =
            samplers.iter().copied().filter(|sampler| has_sampler && may_be(args[1], sampler.name)).collect();
        Some((value, (images, samplers)))
    };
    f.instructions().filter_map(choices).collect()
}

/// Builds `arm` for the candidate whose name is `value`, or else for the last. With none, the results of `op` are zero.
fn choose<T: Copy>(
    b: &mut Builder,
    value: Value,
    candidates: &[T],
    name: impl Fn(T) -> u32,
    op: ImageOp,
    mut arm: impl FnMut(&mut Builder, T) -> Values,
) -> Values {
    let zeros = Values::from_elem(b.i32(0), result_count(op));
    let Some((&last, others)) = candidates.split_last() else { return zeros };
    if others.is_empty() {
        return arm(b, last);
    }
    // The arms follow one another, since a chain of `else` would nest as deeply as it is long.
    let mut results = zeros;
    let mut is_other = b.constant(Type::Bool, 0);
    for (index, &candidate) in candidates.iter().enumerate() {
        let is_this =
            if index < others.len() { b.alu_imm(Alu::IEq, value, name(candidate).into()) } else { b.not(is_other) };
        is_other = b.alu(Alu::Or, &[is_other, is_this]);
        let (taken, (next, joined)) = (b.add_block(), b.add_block_like(&results));
        b.end(Terminator::Branch(is_this, [Edge::new(taken, &[]), Edge::new(next, &results)]));
        b.block = taken;
        let own = arm(b, candidate);
        b.jump(next, &own);
        (b.block, results) = (next, joined);
    }
    results
}

fn result_count(op: ImageOp) -> usize {
    match op {
        ImageOp::Field(_) | ImageOp::ReadWord => 1,
        ImageOp::Read | ImageOp::Sample => 4,
        ImageOp::Write | ImageOp::WriteWord => 0,
    }
}

impl Image {
    fn allows(self, op: ImageOp) -> bool {
        match op {
            ImageOp::Field(_) => true,
            ImageOp::Read | ImageOp::Sample | ImageOp::ReadWord => self.access != AccessMode::Write,
            ImageOp::Write | ImageOp::WriteWord => self.access != AccessMode::Read,
        }
    }

    fn field(self, b: &mut Builder, field: Field) -> Value {
        let (coordinates, ImageKey { path, format, levels }) = (self.dimensions.coordinates(), self.key);
        match field {
            Field::Height | Field::RowPitch if coordinates < 2 => b.i32(1),
            Field::Depth | Field::SlicePitch if coordinates < 3 => b.i32(1),
            Field::Levels if levels == 1 => b.i32(1),
            Field::Order if matches!(path, Path::Linear | Path::Raw) => b.i32(format.order.index()),
            Field::Channel if matches!(path, Path::Linear | Path::Raw) => b.i32(format.channel.index()),
            _ => b.input_word(Input::Image(self.argument, field), 0),
        }
    }

    /// Builds an operation, given its `operands` after the image.
    fn apply(self, b: &mut Builder, op: ImageOp, address: Value, samplers: &[Candidate], operands: &[Value]) -> Values {
        let callee = match op {
            ImageOp::Field(field) => return Values::from_slice(&[self.field(b, field)]),
            ImageOp::ReadWord | ImageOp::WriteWord => return self.apply_to_word(b, op, address, samplers, operands),
            _ => callee(op).expect("only a field needs no call"),
        };
        let call = |b: &mut Builder, level: u8, rest: &[Value]| {
            let mut args = vec![address];
            args.extend(Field::ALL[..=Field::Levels as usize].iter().map(|&field| self.field(b, field)));
            args.push(b.i64(self.key.code(self.dimensions, self.access)));
            args.push(b.i32(u32::from(self.position) | u32::from(level) << LEVEL_SHIFT));
            args.extend(rest);
            b.call(callee, &args, &[Type::I32; 4][..result_count(op)])
        };
        // Each level of a storage image is a descriptor of its own. No sampler can blend two of those.
        let is_stored = self.key.path != Path::Linear && self.access != AccessMode::Read && op != ImageOp::Sample;
        let levels = Vec::from_iter(0..if is_stored { self.key.levels } else { 1 });
        let level = operands[if op == ImageOp::Write { 3 } else { 4 }];
        choose(b, level, &levels, u32::from, op, |b, level| {
            if op == ImageOp::Write {
                return call(b, level, operands);
            }
            choose(
                b,
                operands[0],
                samplers,
                |sampler| sampler.name,
                op,
                |b, sampler| {
                    let rest = [&sampler.words(b), &operands[1..]].concat();
                    call(b, level, &rest)
                },
            )
        })
    }

    /// Reads or writes the pixels of a word as unsigned integers. For larger pixels the result is left open.
    fn apply_to_word(
        self,
        b: &mut Builder,
        op: ImageOp,
        address: Value,
        samplers: &[Candidate],
        operands: &[Value],
    ) -> Values {
        let is_raw = matches!(self.key.path, Path::Linear | Path::Raw);
        let format = if is_raw { self.key.format.as_bits() } else { self.key.format };
        let raw = Self { key: ImageKey { format, ..self.key }, ..self };
        let bits = 8 * self.key.format.pixel_bytes().min(4) as u64;
        let x = usize::from(op == ImageOp::ReadWord);
        let first = b.alu_imm(Alu::IMul, operands[x], 32 / bits);
        let mut word = b.i32(0);
        for index in 0..32 / bits {
            let mut own = Values::from_slice(operands);
            own[x] = b.alu_imm(Alu::IAdd, first, index);
            if op == ImageOp::ReadWord {
                let pixel = raw.apply(b, ImageOp::Read, address, samplers, &own)[0];
                let placed = b.alu_imm(Alu::Shl, pixel, index * bits);
                word = b.alu(Alu::Or, &[word, placed]);
            } else {
                let lowered = b.alu_imm(Alu::LShr, operands[4], index * bits);
                own[4] = b.alu_imm(Alu::And, lowered, (1 << bits) - 1);
                raw.apply(b, ImageOp::Write, address, samplers, &own);
            }
        }
        Values::from_elem(word, result_count(op))
    }
}

impl Candidate {
    /// Its name, its code, and the bits of its least and greatest level.
    fn words(self, b: &mut Builder) -> [Value; 4] {
        let [least, greatest] = Sampler::ANY_LEVEL.map(f32::to_bits);
        let mut words = [self.name, 0, least, greatest].map(|word| b.i32(word));
        if let SamplerSource::Argument(index) = self.source {
            (0..).zip(&mut words[1..]).for_each(|(word, own)| *own = b.input_word(Input::Sampler(index), word));
        }
        if let Some(sampler) = self.known {
            words[1] = b.i32(sampler.code());
        }
        words
    }
}
