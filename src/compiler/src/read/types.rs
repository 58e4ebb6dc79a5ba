//! SPIR-V's types: their layout, which is OpenCL C's, and their components.

use rspirv::spirv::{AccessQualifier, Op, StorageClass};

use super::decode::{Id, Instruction, Result, unsupported};
use super::{Declarations, images, marks};
use crate::Problem;
use crate::abi::image::Dimensions;
use crate::ir::{Space, Type};
use crate::limits::{MAX_COMPONENTS, MAX_TYPE_DEPTH};
use crate::signature::AccessMode;

const MAX_BYTES: u64 = 1 << 48;
const MAX_INTEGER_BITS: u32 = 256;

#[derive(Clone, Debug)]
pub enum Kind {
    /// `void`, or a struct with no body.
    Empty,
    Scalar(Type),
    /// An integer of this many bits, for which the IR has no type.
    Wide(u32),
    Vector(Id, u32),
    Array(Id, u64),
    /// Each member with its offset.
    Struct(Vec<(Id, u64)>),
    Pointer(StorageClass, Id),
    Pipe(AccessMode),
    Image(Dimensions, AccessMode),
    SampledImage(Dimensions),
    Sampler,
    Queue,
    /// An event or a reserve id.
    Handle,
    Function(Id, Vec<Id>),
}

#[derive(Clone, Debug)]
pub struct TypeInfo {
    pub kind: Kind,
    pub size: u64,
    pub align: u64,
    /// The number of scalars in it.
    pub components: u64,
    pub depth: u32,
}

impl TypeInfo {
    fn leaf(kind: Kind, size: u64) -> Self {
        Self { kind, size, align: size.max(1), components: size.min(1), depth: 0 }
    }

    /// A type that a program cannot look into, with 8 bytes for each component.
    fn opaque(kind: Kind, components: usize) -> Self {
        Self { kind, size: 8 * components as u64, align: 8, components: components as u64, depth: 0 }
    }

    /// With the layout that LLVM gives it, to which clang adds the padding that C asks for.
    fn wide(bits: u32) -> Self {
        let bytes = u64::from(bits.div_ceil(8));
        let align = bytes.next_power_of_two().min(8);
        let components = pieces(bits).count() as u64;
        Self { kind: Kind::Wide(bits), size: bytes.next_multiple_of(align), align, components, depth: 1 }
    }

    pub fn is_wide(&self) -> bool {
        matches!(self.kind, Kind::Wide(_))
    }
}

/// The type and byte offset of each component of an integer: the fewest that cover its bytes, the widest first.
pub fn pieces(bits: u32) -> impl Iterator<Item = (Type, u64)> {
    let bytes = u64::from(bits.div_ceil(8));
    let piece = move |at: u64| (at < bytes).then(|| (Type::int_within(bytes - at), at));
    std::iter::successors(piece(0), move |&(ty, at)| piece(at + ty.bytes()))
}

/// One part of a composite type.
#[derive(Clone, Copy)]
pub struct Member {
    pub ty: Id,
    pub offset: u64,
}

pub fn space(class: StorageClass) -> Result<Space> {
    match class {
        StorageClass::Function | StorageClass::Input => Ok(Space::Private),
        StorageClass::Workgroup => Ok(Space::Local),
        StorageClass::CrossWorkgroup | StorageClass::UniformConstant => Ok(Space::Global),
        // These say which kind of unified shared memory a pointer leads to.
        StorageClass::DeviceOnlyALTERA | StorageClass::HostOnlyALTERA => Ok(Space::Global),
        StorageClass::Generic => Ok(Space::Generic),
        _ => Err(unsupported("storage class", Some(class), 0)),
    }
}

pub fn storage_class(word: u32) -> Result<StorageClass> {
    StorageClass::from_u32(word).ok_or_else(|| unsupported("storage class", None::<()>, word))
}

impl Declarations {
    /// The type that `declaration` declares, if it declares one.
    pub(super) fn read_type(&self, op: Op, declaration: Instruction) -> Result<Option<TypeInfo>> {
        let word = |index| declaration.word(index);
        let scalar = |ty: Type| TypeInfo::leaf(Kind::Scalar(ty), ty.bytes());
        let info = match op {
            Op::TypeVoid | Op::TypeOpaque => TypeInfo::leaf(Kind::Empty, 0),
            Op::TypeBool => scalar(Type::Bool),
            Op::TypeInt
                if let bits @ 1..=MAX_INTEGER_BITS = word(1)?
                    && !matches!(bits, 8 | 16 | 32 | 64) =>
            {
                TypeInfo::wide(bits)
            }
            Op::TypeInt | Op::TypeFloat => scalar(match (op, word(1)?) {
                (Op::TypeInt, bits @ (8 | 16 | 32 | 64)) => Type::int_within((bits / 8).into()),
                (Op::TypeFloat, 16) if declaration.rest(2).is_empty() => Type::F16,
                (Op::TypeFloat, 32) => Type::F32,
                (Op::TypeFloat, 64) => Type::F64,
                (_, bits) => return Err(Problem::Unsupported(format!("this {bits}-bit type"))),
            }),
            Op::TypeVector => {
                let element = self.ty(word(1)?)?;
                let count = word(2)?;
                if let Kind::Wide(bits) = element.kind {
                    return Err(Problem::Unsupported(format!("a vector of {bits}-bit integers")));
                }
                if element.components != 1 || element.depth != 0 || !(1..=1024).contains(&count) {
                    return Err(Problem::Types);
                }
                let size = element.size * u64::from(count.next_power_of_two());
                TypeInfo { kind: Kind::Vector(word(1)?, count), size, align: size, components: count.into(), depth: 1 }
            }
            Op::TypeArray => {
                let element = self.ty(word(1)?)?;
                let count = self.integer(word(2)?)?;
                let count = if count == marks::NO_ELEMENTS { 0 } else { count };
                TypeInfo {
                    kind: Kind::Array(word(1)?, count),
                    size: element.size.saturating_mul(count),
                    align: element.align,
                    components: element.components.saturating_mul(count),
                    depth: element.depth + 1,
                }
            }
            Op::TypeStruct => self.lay_out(declaration.rest(1), self.decorations(word(0)?).packed)?,
            Op::TypePointer => TypeInfo::leaf(Kind::Pointer(storage_class(word(1)?)?, word(2)?), 8),
            // The full declaration replaces this one before any function needs the pointee.
            Op::TypeForwardPointer => TypeInfo::leaf(Kind::Pointer(storage_class(word(1)?)?, 0), 8),
            Op::TypeEvent | Op::TypeDeviceEvent | Op::TypeReserveId => TypeInfo::leaf(Kind::Handle, 8),
            Op::TypeQueue => TypeInfo::leaf(Kind::Queue, 8),
            Op::TypePipe => TypeInfo::leaf(Kind::Pipe(access(word(1)?)?), 8),
            Op::TypeImage => {
                let access = declaration.rest(8).first().map_or(Ok(AccessMode::Read), |&word| access(word))?;
                TypeInfo::opaque(Kind::Image(images::dimensions(declaration)?, access), 1)
            }
            Op::TypeSampledImage => match self.ty(word(1)?)?.kind {
                Kind::Image(dimensions, _) => TypeInfo::opaque(Kind::SampledImage(dimensions), 2),
                _ => return Err(Problem::Expected { id: word(1)?, expected: "an image type" }),
            },
            Op::TypeSampler => TypeInfo::opaque(Kind::Sampler, 1),
            Op::TypeFunction => TypeInfo::leaf(Kind::Function(word(1)?, declaration.rest(2).to_vec()), 0),
            _ => return Ok(None),
        };
        if info.depth > MAX_TYPE_DEPTH || info.size > MAX_BYTES {
            return Err(Problem::Unsupported("a type this large or this deeply nested".into()));
        }
        Ok(Some(info))
    }

    fn lay_out(&self, members: &[Id], packed: bool) -> Result<TypeInfo> {
        let mut info = TypeInfo::leaf(Kind::Empty, 0);
        let mut placed = Vec::with_capacity(members.len());
        for &id in members {
            let member = self.ty(id)?;
            let align = if packed { 1 } else { member.align };
            let offset = info.size.next_multiple_of(align);
            placed.push((id, offset));
            info.size = (offset + member.size).min(2 * MAX_BYTES);
            info.align = info.align.max(align);
            info.components = info.components.saturating_add(member.components);
            info.depth = info.depth.max(member.depth + 1);
        }
        Ok(TypeInfo { kind: Kind::Struct(placed), size: info.size.next_multiple_of(info.align), ..info })
    }

    pub(super) fn member(&self, composite: Id, index: u64) -> Result<Member> {
        let beyond = Problem::Invalid("an index is out of range");
        let (ty, count) = match self.ty(composite)?.kind {
            Kind::Vector(element, count) => (element, count.into()),
            Kind::Array(element, count) => (element, count),
            Kind::Struct(ref members) => {
                return members.get(index as usize).map(|&(ty, offset)| Member { ty, offset }).ok_or(beyond);
            }
            _ => return Err(Problem::Expected { id: composite, expected: "a composite type" }),
        };
        if index < count { Ok(Member { ty, offset: index * self.ty(ty)?.size }) } else { Err(beyond) }
    }

    /// The components of a value of type `ty` that belong to the part at `path`.
    pub(super) fn components_at(&self, mut ty: Id, path: &[u32]) -> Result<std::ops::Range<usize>> {
        let mut first = 0;
        for &index in path {
            let member = self.member(ty, index.into())?;
            first += match &self.ty(ty)?.kind {
                Kind::Struct(members) => {
                    members[..index as usize].iter().map(|&(id, _)| Ok(self.ty(id)?.components)).sum::<Result<u64>>()?
                }
                _ => u64::from(index) * self.ty(member.ty)?.components,
            };
            ty = member.ty;
        }
        Ok(first as usize..(first + self.ty(ty)?.components) as usize)
    }

    /// The type and byte offset of each scalar in a type.
    pub(super) fn components(&self, ty: Id) -> Result<Vec<(Type, u64)>> {
        if self.ty(ty)?.components > MAX_COMPONENTS {
            return Err(Problem::Unsupported(format!("a value of more than {MAX_COMPONENTS} scalars")));
        }
        let mut components = Vec::new();
        let mut pending = vec![(ty, 0)];
        while let Some((ty, at)) = pending.pop() {
            let info = self.ty(ty)?;
            let count = match info.kind {
                _ if info.components == 0 => continue,
                Kind::Vector(_, count) => count.into(),
                Kind::Array(_, count) => count,
                Kind::Struct(ref members) => members.len() as u64,
                Kind::SampledImage(_) => {
                    components.extend([(Type::I64, at), (Type::I64, at + 8)]);
                    continue;
                }
                Kind::Wide(bits) => {
                    components.extend(pieces(bits).map(|(ty, offset)| (ty, at + offset)));
                    continue;
                }
                ref kind => {
                    components.push((if let Kind::Scalar(ty) = *kind { ty } else { Type::I64 }, at));
                    continue;
                }
            };
            for index in (0..count).rev() {
                let member = self.member(ty, index)?;
                pending.push((member.ty, at + member.offset));
            }
        }
        Ok(components)
    }

    pub(super) fn component_types(&self, ty: Id) -> Result<Vec<Type>> {
        Ok(self.components(ty)?.into_iter().map(|(ty, _)| ty).collect())
    }

    /// The type of a scalar, or of a vector's components, and their number.
    pub(super) fn shape(&self, ty: Id) -> Result<(Type, usize)> {
        match self.ty(ty)?.kind {
            Kind::Scalar(ty) => Ok((ty, 1)),
            Kind::Pointer(..) | Kind::Pipe(_) | Kind::Sampler | Kind::Handle => Ok((Type::I64, 1)),
            Kind::Vector(element, count) => Ok((self.shape(element)?.0, count as usize)),
            Kind::Wide(bits) => Err(Problem::Unsupported(format!("this use of a {bits}-bit integer"))),
            _ => Err(Problem::Expected { id: ty, expected: "a scalar or vector type" }),
        }
    }

    /// The bits in all the components of a scalar or vector, or in an integer of any width.
    pub(super) fn bits(&self, ty: Id) -> Result<u32> {
        match self.ty(ty)?.kind {
            Kind::Wide(bits) => Ok(bits),
            _ => self.shape(ty).map(|(ty, count)| ty.bits() * count as u32),
        }
    }

    /// The address space and pointee of a pointer type.
    pub(super) fn pointer(&self, ty: Id) -> Result<(Space, Id)> {
        match self.ty(ty)?.kind {
            Kind::Pointer(class, pointee) => Ok((space(class)?, pointee)),
            _ => Err(Problem::Expected { id: ty, expected: "a pointer type" }),
        }
    }
}

fn access(word: u32) -> Result<AccessMode> {
    match AccessQualifier::from_u32(word).ok_or(Problem::Invalid("unknown access qualifier"))? {
        AccessQualifier::ReadOnly => Ok(AccessMode::Read),
        AccessQualifier::WriteOnly => Ok(AccessMode::Write),
        AccessQualifier::ReadWrite => Ok(AccessMode::ReadWrite),
    }
}
