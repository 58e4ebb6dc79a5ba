//! Types and operations.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::{Array, Slot};
use crate::abi::Input;
use crate::abi::check::{Action, Site};
use crate::abi::image::{Dimensions, Field};

/// The type of a value. Integers have no sign; operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
pub enum Type {
    /// No result, or several that [`Op::Extract`] takes apart.
    Tuple,
    Bool,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Self::Tuple => 0,
            Self::Bool => 1,
            Self::I8 => 8,
            Self::I16 | Self::F16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 => 64,
        }
    }

    pub fn bytes(self) -> u64 {
        self.bits().div_ceil(8).into()
    }

    pub fn mask(self) -> u64 {
        u64::MAX.checked_shr(64 - self.bits()).unwrap_or(0)
    }

    pub fn sign_bit(self) -> u64 {
        self.mask() ^ (self.mask() >> 1)
    }

    /// The signed number that `bits` stands for.
    pub fn signed(self, bits: u64) -> i64 {
        (bits ^ self.sign_bit()).wrapping_sub(self.sign_bit()) as i64
    }

    pub fn is_int(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The widest integer type of at most `bytes` bytes.
    pub fn int_within(bytes: u64) -> Self {
        match bytes {
            ..2 => Self::I8,
            2..4 => Self::I16,
            4..8 => Self::I32,
            8.. => Self::I64,
        }
    }

    /// The floating-point type of the same size, or the nearest.
    pub fn as_float(self) -> Self {
        match self.bytes() {
            ..4 => Self::F16,
            4 => Self::F32,
            _ => Self::F64,
        }
    }

    /// The integer type of the same size.
    pub fn as_int(self) -> Self {
        Self::int_within(self.bytes())
    }

    /// The bits of the smallest normal number, and of infinity.
    pub fn normal_range(self) -> (u64, u64) {
        let smallest: u64 = match self {
            Self::F16 => 1 << 10,
            Self::F32 => 1 << 23,
            _ => 1 << 52,
        };
        (smallest, self.sign_bit().wrapping_sub(smallest))
    }
}

/// An operation whose result depends on its operands alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
pub enum Alu {
    IAdd,
    ISub,
    IMul,
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    SMin,
    SMax,
    UMin,
    UMax,
    UMulHi,
    SMulHi,
    Popcount,
    Reverse,
    #[strum(serialize = "find_msb")]
    FindMsb,
    #[strum(serialize = "find_lsb")]
    FindLsb,
    /// An address plus a number of bytes. Unlike `IAdd`, it keeps track of the object pointed into.
    Offset,
    /// The sum of two 32-bit integers, which the source promises not to overflow, extended with its sign to 64 bits.
    #[strum(serialize = "wide_sum")]
    WideSum,
    /// The dot product of two words of four bytes: unsigned ones, signed ones, and signed with unsigned ones.
    UDot,
    SDot,
    SUDot,

    IEq,
    INe,
    ULt,
    ULe,
    SLt,
    SLe,
    FEq,
    /// The one comparison that holds for NaN.
    FNe,
    FLt,
    FLe,

    FAdd,
    FSub,
    FMul,
    FDiv,
    FNeg,
    FAbs,
    FMin,
    FMax,
    /// These two give the operand that is not a NaN.
    NMin,
    NMax,
    Floor,
    Ceil,
    Trunc,
    Rint,
    Sqrt,
    Rsqrt,
    /// A double's reciprocal, and that of its root, to 21 bits. The operand must be in the range of a float.
    #[strum(serialize = "rough_recip")]
    RoughRecip,
    #[strum(serialize = "rough_rsqrt")]
    RoughRsqrt,
    /// A number times two to the power of a 32-bit integer.
    Ldexp,
    /// The two results of `frexp`.
    Significand,
    Exponent,
    Exp2,
    Log2,
    Log,
    Sin,
    Cos,
    /// `OpFmaKHR`, or else GLSL's `Fma`, which need not be fused.
    Fma,
    /// The fastest `a * b + c`.
    Mad,

    ZExt,
    SExt,
    /// The low bits of an integer.
    Narrow,
    /// The upper half of an integer.
    High,
    /// An integer from its lower and upper halves.
    Concat,
    Bitcast,
    FToS,
    FToU,
    SToF,
    UToF,
    FResize,

    Select,
    /// Its floating-point operand, which no constant folding may see through.
    Pin,
}

impl Alu {
    pub fn is_commutative(self) -> bool {
        use Alu::*;
        matches!(self, IAdd | IMul | And | Or | Xor | SMin | SMax | UMin | UMax | IEq | INe | FEq | FNe | FAdd | FMul)
    }

    pub fn is_comparison(self) -> bool {
        use Alu::*;
        matches!(self, IEq | INe | ULt | ULe | SLt | SLe | FEq | FNe | FLt | FLe)
    }
}

/// An address space. `constant` memory is `Global`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Space {
    Private,
    Local,
    Global,
    Generic,
}

impl Space {
    /// The upper half of every address in this space. No CPU or GPU has addresses of this form, so a pointer has
    /// the same bits in its own space and as a generic pointer.
    pub fn aperture(self) -> Option<u64> {
        match self {
            Self::Private => Some(0x7e5c_0001),
            Self::Local => Some(0x7e5c_0002),
            Self::Global | Self::Generic => None,
        }
    }
}

/// What a memory operation's first operand refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// It is an address.
    Memory(Space),
    /// It is the 32-bit index of an element.
    Element(Array),
}

/// The manner of a memory operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub place: Place,
    /// A power of two that divides the address.
    pub align: u8,
    pub volatile: bool,
    /// The address can be read even where no work-item would have run the access.
    pub harmless: bool,
    /// Nothing changes the memory while the kernel runs.
    pub read_only: bool,
    /// The instruction that it comes from, until it has been [checked](crate::check).
    pub site: Site,
}

impl Access {
    pub fn new(space: Space, align: u64) -> Self {
        Self::at(Place::Memory(space), 1 << align.max(1).trailing_zeros().min(7))
    }

    /// An access of which nothing more is known.
    pub fn at(place: Place, align: u8) -> Self {
        Self { place, align, volatile: false, harmless: false, read_only: false, site: Site::NONE }
    }

    /// The same access, some multiple of `bytes` further on.
    pub fn after(self, bytes: u64) -> Self {
        Self { align: 1 << (bytes | u64::from(self.align)).trailing_zeros(), ..self }
    }

    pub fn is_in(self, space: Space) -> bool {
        self.place == Place::Memory(space)
    }
}

/// The work-items that an operation concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Scope {
    Subgroup,
    Group,
    Device,
}

/// How an operation orders the memory accesses around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ordering {
    pub scope: Scope,
    pub acquire: bool,
    pub release: bool,
    pub local: bool,
    pub global: bool,
    /// Whether it takes part in the single order of sequentially consistent operations.
    pub sequential: bool,
}

impl Ordering {
    pub fn relaxed(scope: Scope) -> Self {
        Self { scope, acquire: false, release: false, local: false, global: false, sequential: false }
    }

    /// Acquires and releases `local` memory.
    pub fn local(scope: Scope) -> Self {
        Self { acquire: true, release: true, local: true, ..Self::relaxed(scope) }
    }

    pub fn is_relaxed(self) -> bool {
        !((self.acquire || self.release) && (self.local || self.global))
    }
}

/// An atomic operation on an integer, or on the bits of a floating-point number. All but `Store` give the old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Atomic {
    Load,
    Store,
    Exchange,
    /// Takes the new value, then the expected one.
    CompareExchange,
    Add,
    And,
    Or,
    Xor,
    SMin,
    SMax,
    UMin,
    UMax,
    FAdd,
    /// These two pass over a NaN.
    FMin,
    FMax,
}

impl Atomic {
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FMin | Self::FMax)
    }

    /// The operation on integers that gives the new value from the old one and the operand.
    pub fn alu(self) -> Option<Alu> {
        Some(match self {
            Self::Add => Alu::IAdd,
            Self::And => Alu::And,
            Self::Or => Alu::Or,
            Self::Xor => Alu::Xor,
            Self::SMin => Alu::SMin,
            Self::SMax => Alu::SMax,
            Self::UMin => Alu::UMin,
            Self::UMax => Alu::UMax,
            _ => return None,
        })
    }
}

/// An operation among the active work-items of a sub-group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collective {
    /// True in the first active lane.
    Elect,
    /// The number of active lanes: all of them, or those up to this one.
    Count(Scan),
    /// The operand of the first active lane.
    First,
    AllEqual,
    /// One 32-bit word of the set of active lanes whose operand is true.
    Ballot(u8),
    /// The first operand of the lane that the second names.
    Shuffle,
    Combine(Alu, Scan),
}

/// Which lanes' values a lane receives the combination of. The library numbers these alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Scan {
    Reduce,
    Inclusive,
    Exclusive,
}

/// An OpenCL work-item function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Query {
    GlobalId,
    LocalId,
    GroupId,
    GlobalSize,
    LocalSize,
    EnqueuedLocalSize,
    GroupCount,
    GlobalOffset,
    WorkDim,
    GlobalLinearId,
    LocalLinearId,
    SubgroupSize,
    SubgroupMaxSize,
    SubgroupCount,
    EnqueuedSubgroupCount,
    SubgroupId,
    SubgroupLocalId,
}

/// A Vulkan built-in variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum System {
    LocalIndex,
    /// Only in a work-group that has [the launch's shape](crate::abi::KernelAbi::shape).
    LocalId,
    GroupId,
    SubgroupId,
    Lane,
}

/// Something that the builtin library asks about the target or the build, by this name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Fact {
    TargetFusedFma32,
    TargetFusedFma64,
    TargetDenormals32,
    TargetDenormals64,
    TargetExactDivideSqrt,
    TargetExactDivideSqrt64,
    TargetCloseSqrt,
    TargetCloseExp2,
    TargetCloseLog2,
    TargetTightSqrt,
    TargetTightExp2,
    TargetTightLog2,
    TargetLdexp32,
    TargetLdexp64,
    TargetHalfConversions,
    TargetMinMaxNumbers,
    TargetFp16,
    TargetFp64,
    TargetSubgroups,
    /// A sub-group that comes to a branch as a whole leaves it as a whole.
    TargetSubgroupsReconverge,
    /// Any lanes that come to a branch together leave it together.
    TargetLanesReconverge,
    TargetOverflowsFarCoordinates,
    TargetMirrorsWholeTexels,
    OptionDenormsAreZero,
}

/// What OpenCL does with an image, which is the first operand. Positions have three coordinates, and colours four
/// words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageOp {
    Field(Field),
    /// Takes a sampler, and a position and a level of detail in whole numbers. Gives a colour.
    Read,
    /// The same with floating-point numbers.
    Sample,
    /// Takes a position, a level and a colour.
    Write,
    /// Like `Read` and `Write`, for one word of a row's bytes, which positions count in. Nothing is converted.
    ReadWord,
    WriteWord,
}

/// What Vulkan does with a texture. The first operand is a constant that names it, as the second may a sampler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum TextureOp {
    /// Takes a sampler, a position and a level of detail. Gives the four words of a texel.
    Sample,
    /// Takes a position in a storage image, and gives a texel.
    Read,
    /// Takes a position and a texel.
    Write,
}

/// What [the sanitiser](crate::check) is to test, other than an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Check {
    /// That the whole group comes here.
    Barrier,
    /// Takes the operands of that operation.
    Image(ImageOp, Dimensions),
    /// Takes a pipe, a reserve id and the index of a packet.
    Reservation(Action),
}

/// A function or a program-scope variable, by its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symbol {
    Program(u32),
    Library(u32),
}

/// What a node does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Const(u64),
    /// Any value.
    Undef,
    /// The address of a slot.
    Slot(Slot),
    /// The address of a program-scope variable.
    Variable(Symbol),
    /// The address of the kernel's nth `local` argument.
    LocalArgument(u16),
    /// The kernel's nth image argument.
    ImageArgument(u16),
    /// The kernel's nth sampler argument. A literal sampler is a constant, [its
    /// code](crate::abi::image::Sampler::code).
    SamplerArgument(u16),
    /// The address of this many bytes of `local` memory that all of a kernel's group functions share.
    Mailbox(u32),
    /// One 32-bit word of an input.
    Input(Input, u16),
    /// A work-item function, for one dimension.
    Query(Query, u8),
    /// One component of a Vulkan built-in.
    System(System, u8),
    Fact(Fact),

    /// A parameter of a block.
    Param,
    /// Stands for its operand while a pass runs.
    Alias,

    Alu(Alu),
    /// Arithmetic on doubles that the device does exactly but for flushing denormals, which the result must have.
    KeepDenormals(Alu),
    /// Its operand, known to be null or an address in this space.
    Generic(Space),
    /// The distance between the slots of a pipe through which the kernel moves packets of this size.
    PipeStride(u32),
    /// Takes a pipe, whether it writes, a number of packets and who claims them. Gives the way to make the claim.
    PipeClaim,
    /// One result of a tuple.
    Extract(u32),

    Load(Access),
    /// Loads this many consecutive values of a type.
    LoadVector(Access, Type, u8),
    /// Takes the address, then one value or several consecutive ones.
    Store(Access),
    Atomic(Atomic, Access, Ordering),
    /// Takes the destination, the source and a size in bytes.
    Copy(Access, Access),
    Fence(Ordering),
    Barrier(Scope, Ordering),
    /// Ends a use of [`Op::Mailbox`].
    ReleaseMailbox,
    Subgroup(Collective),
    /// The time, as 64 bits that all work-items of a scope count alike.
    Clock(Scope),
    Image(ImageOp, Dimensions),
    Texture(TextureOp),
    Call(Symbol),
    /// In a loop's header: leaves the loop if its operand holds, with any values for what follows.
    Break,
    Check(Check, Site),
}

impl Op {
    /// A leaf has no operands, belongs to no block and is the same throughout a work-item's run.
    pub fn is_leaf(self) -> bool {
        use Op::*;
        matches!(self, Const(_) | Undef | Slot(_) | Variable(_) | LocalArgument(_) | Mailbox(_))
            || matches!(self, ImageArgument(_) | SamplerArgument(_) | Input(..) | Query(..) | System(..) | Fact(_))
    }

    /// Whether equal operands give equal results, with no other effect.
    pub fn is_pure(self) -> bool {
        matches!(self, Op::Alu(_) | Op::KeepDenormals(_) | Op::Generic(_) | Op::PipeStride(_) | Op::Extract(_))
            || matches!(self, Op::Image(ImageOp::Field(_), _) | Op::Texture(TextureOp::Sample))
    }

    /// Whether it may run where the source would not have run it.
    pub fn is_speculable(self) -> bool {
        use Alu::*;
        matches!(self, Op::Alu(_) | Op::KeepDenormals(_) | Op::Generic(_))
            && !matches!(self, Op::Alu(UDiv | SDiv | URem | SRem))
    }

    /// Whether it must run even if nothing uses its result.
    pub fn has_effect(self) -> bool {
        match self {
            Op::Load(access) | Op::LoadVector(access, ..) => access.volatile,
            Op::Store(_) | Op::Atomic(..) | Op::Copy(..) => true,
            Op::Fence(_) | Op::Barrier(..) | Op::ReleaseMailbox | Op::PipeClaim | Op::Call(_) => true,
            Op::Clock(_) | Op::Check(..) | Op::Break => true,
            Op::Image(..) | Op::Texture(_) => !self.is_pure(),
            _ => false,
        }
    }

    /// Whether it matters which other work-items run it at the same time.
    pub fn is_convergent(self) -> bool {
        matches!(self, Op::Barrier(..) | Op::ReleaseMailbox | Op::Subgroup(_))
    }

    pub fn needs_subgroups(self) -> bool {
        use Query::*;
        match self {
            Op::Query(query, _) => matches!(
                query,
                SubgroupSize | SubgroupMaxSize | SubgroupCount | EnqueuedSubgroupCount | SubgroupId | SubgroupLocalId
            ),
            Op::Subgroup(_) | Op::Barrier(Scope::Subgroup, _) => true,
            _ => false,
        }
    }

    /// The access of a load, store or atomic.
    pub fn access(self) -> Option<Access> {
        match self {
            Op::Load(access) | Op::LoadVector(access, ..) | Op::Store(access) | Op::Atomic(_, access, _) => {
                Some(access)
            }
            _ => None,
        }
    }

    /// The same load, store or atomic with another access.
    pub fn with_access(mut self, new: Access) -> Self {
        if let Op::Load(access) | Op::LoadVector(access, ..) | Op::Store(access) | Op::Atomic(_, access, _) = &mut self
        {
            *access = new;
        }
        self
    }
}
