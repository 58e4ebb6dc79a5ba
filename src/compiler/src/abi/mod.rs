//! The contract between generated code and whoever launches it.

pub mod check;
pub mod device_queues;
mod divisor;
pub mod image;
pub mod pipe;

use check::{CheckInput, Instrumentation, Site};
pub use divisor::Divisor;
pub(crate) use divisor::Step;
use image::{Descriptor, Field, ImageKey, Sampler};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// The facts about a launch that are compiled into a shader.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LaunchKey {
    /// The size of the groups in this dispatch.
    pub group_size: [u32; 3],
    /// The size of the launch's full groups. It differs from `group_size` only at a non-uniform edge.
    pub enqueued_group_size: [u32; 3],
    /// The size in bytes of each `local` argument, in parameter order.
    pub local_sizes: SmallVec<[u32; 8]>,
    /// The packet size of each pipe argument, in parameter order.
    pub packet_sizes: SmallVec<[u32; 4]>,
    /// Each image argument, in parameter order.
    pub images: SmallVec<[ImageKey; 8]>,
    /// Each sampler argument, in parameter order. Without them the shader takes each as an [`Input::Sampler`].
    pub samplers: SmallVec<[Sampler; 4]>,
    /// Whether the global offset or the dispatch's first group may be other than zero.
    pub offset: bool,
    /// Whether a global offset plus its global size may reach 2³¹.
    pub wide: bool,
    /// Whether the groups may reach beyond the global size. The work-items there do nothing, so the kernel must not
    /// [observe its groups](Usage::observes_groups).
    pub padded: bool,
    /// Whether some [`Object`] lacks [padding](scoria_device::Limits::block_padding) around it, or has more than
    /// [`MAX_OBJECT_BYTES`], on a target whose tuning counts on those.
    pub irregular: bool,
    /// Whether the application may know how far apart two arguments lie, so that any number may be such a distance.
    pub knows_distances: bool,
    /// Whether it may know, but only the numbers that the kernel loads from memory may be such distances.
    pub may_load_distances: bool,
    /// Whether each of the [embedded pointers](Usage::embedded_pointers) is null or leads into a known allocation. This
    /// key then speaks of them as it does of arguments.
    pub embeds_pointers: bool,
    /// Whether an argument points into more than [`MAX_NEAR_BYTES`].
    pub has_far_objects: bool,
    /// The pointers, in order, that share memory with another while one of the two may be written.
    pub overlapping: SmallVec<[Input; 4]>,
    /// Whether some pointer is no multiple of [`MAX_ALIGNMENT`], on a target that infers alignment.
    pub has_unaligned_pointers: bool,
    /// The alignment of the least aligned argument, if that is below [`MAX_ALIGNMENT`]. No access then counts on more.
    pub least_alignment: Option<u8>,
    /// Whether it has so many work-items that the target would give several to each invocation.
    pub is_large: bool,
    /// Whether [pipes' slots may go by position](KernelAbi::advanced_pipes): the launch is one box of equal groups with
    /// fewer than 2³¹ work-items, and its pipes are distinct.
    pub claims_by_position: bool,
    /// What the shader is specialised for.
    pub constants: Constants,
    /// The bits to set in every global address, where pointers to shared memory lack them.
    pub address_tag: u64,
    /// The sites, in order, that need no test of their bounds.
    pub in_bounds: Vec<Site>,
}

/// Words of by-value arguments, in order, with their values.
pub type Constants = SmallVec<[(ArgumentWord, u32); 4]>;

/// One 32-bit word of a by-value argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ArgumentWord {
    /// The argument's index.
    pub argument: u32,
    /// The word's index within it.
    pub word: u16,
}

/// A term of an address: how far from a pointer it leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Displacement {
    /// The pointer.
    pub base: Input,
    /// The signed number that is scaled: its first word, and whether it has a second. Without one, that is 1.
    pub number: Option<(ArgumentWord, bool)>,
    /// The bytes for each unit of that number.
    pub scale: i64,
}

/// The most alignment that a shader counts on.
pub const MAX_ALIGNMENT: u8 = 16;

/// The most that an [`Object`] may hold for offsets near it to be told apart in 32 bits.
pub const MAX_OBJECT_BYTES: u64 = 1 << 31;

/// What [`Input::Biased`] takes off an address, so that offsets in both directions are unsigned 32-bit numbers.
pub const BIAS: u64 = 1 << 31;

/// The most that an [`Object`] may hold for all of it to be reached from [`Input::Biased`], with room for constants.
pub const MAX_NEAR_BYTES: u64 = BIAS - (1 << 20);

/// Memory that a shader reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Object {
    /// The whole allocation that this argument points into. For null, any allocation.
    Argument(u32),
    /// That of [`Input::Embedded`].
    Embedded(ArgumentWord),
    /// That of [`Input::ProgramData`].
    ProgramData,
    /// That of [`Input::Scratch`].
    Scratch,
}

impl Object {
    /// The input that points into it.
    pub fn input(self) -> Input {
        match self {
            Self::Argument(index) => Input::Argument(index),
            Self::Embedded(first) => Input::Embedded(first),
            Self::ProgramData => Input::ProgramData,
            Self::Scratch => Input::Scratch,
        }
    }

    /// The object that an input points into.
    pub(crate) fn at(input: Input) -> Option<Self> {
        match input {
            Input::Argument(index) => Some(Self::Argument(index)),
            Input::Embedded(first) => Some(Self::Embedded(first)),
            Input::ProgramData => Some(Self::ProgramData),
            Input::Scratch => Some(Self::Scratch),
            _ => None,
        }
    }
}

/// A compiled kernel. Its entry point is `main`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shader {
    /// A SPIR-V module for Vulkan 1.2.
    pub spirv: Vec<u32>,
    /// How to launch it.
    pub abi: KernelAbi,
}

impl Shader {
    /// Whether it has a loop. If not, its length bounds a work-item's time.
    pub fn has_loops(&self) -> bool {
        const HEADER_WORDS: usize = 5;
        let next = |&at: &usize| self.spirv.get(at).map(|word| at + (word >> 16).max(1) as usize);
        let mut opcodes = std::iter::successors(Some(HEADER_WORDS), next).filter_map(|at| self.spirv.get(at));
        opcodes.any(|word| word & 0xffff == rspirv::spirv::Op::LoopMerge as u32)
    }
}

/// Where a shader expects its inputs. It lists only those that the shader reads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelAbi {
    /// The size of the Vulkan work-group. It may be smaller than the launch's.
    pub invocations: u32,
    /// Its sides, unless it is one-dimensional.
    pub shape: Option<[u32; 3]>,
    /// The push constants.
    pub push: InputBlock,
    /// What did not fit there. It goes in a buffer, 16-byte aligned, whose address is [`Input::Spill`].
    pub spill: InputBlock,
    /// The bytes of [`Input::Scratch`] that each group needs.
    pub scratch_bytes: u64,
    /// The texture or sampler at each binding.
    pub descriptors: Vec<Descriptor>,
    /// The size of sub-groups that the shader relies on, if it does.
    pub subgroup_size: Option<u32>,
    /// That of each [`Input::Reciprocal`].
    pub divisors: Vec<Divisor>,
    /// The pipe arguments whose slots go by each claimant's position in the launch. Their counters stand still while it
    /// runs, and the launcher must then [advance](pipe::advance) them.
    pub advanced_pipes: Vec<u32>,
    /// The tests that it makes of itself.
    pub instrumentation: Instrumentation,
}

/// What a kernel does to global memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effects {
    /// The inputs that it is seen to write through.
    pub written: Vec<Input>,
    /// Whether it is seen to use the program's variables or constants.
    pub uses_program_data: bool,
    /// Whether it uses an address that may come from anywhere, such as from memory.
    pub follows_pointers: bool,
    /// Whether it writes to such an address.
    pub writes_anywhere: bool,
    /// Whether it may leave an argument's address, or something computed from one, in memory.
    pub stores_addresses: bool,
}

/// A number among the by-value arguments on which a branch depends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BranchInput {
    /// The argument that it is, or is part of.
    pub argument: u32,
    /// The byte at which it starts there.
    pub offset: u32,
    /// Whether it has 64 bits, and not 32 or fewer.
    pub is_wide: bool,
    /// Whether it is a floating-point number.
    pub is_float: bool,
}

/// A run of bytes that holds inputs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputBlock {
    /// The size in bytes, a multiple of 4.
    pub size: u32,
    /// Each input with its byte offset.
    pub fields: Vec<(Input, u32)>,
}

/// A value that the launcher supplies. All but by-value arguments, images' fields and samplers are 64-bit numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Input {
    /// The address of [`KernelAbi::spill`].
    Spill,
    /// Zero, which the Vulkan driver cannot know.
    Zero,
    /// The argument with this index: its bytes if by value, else the device address of its memory object.
    Argument(u32),
    /// The pointer that starts at this word.
    Embedded(ArgumentWord),
    /// The [reciprocal](Divisor::reciprocal) of the [divisor](KernelAbi::divisors) with this index.
    Reciprocal(u8),
    /// A 32-bit field of the image argument with this index.
    Image(u32, Field),
    /// The sampler argument with this index, as three words: its code, and its least and greatest level as floats.
    Sampler(u32),
    /// The launch's number of dimensions.
    WorkDim,
    /// The launch's global offset in a dimension.
    GlobalOffset(u8),
    /// The launch's global size in a dimension.
    GlobalSize(u8),
    /// The launch's number of groups in a dimension.
    GroupCount(u8),
    /// The id, within the launch, of the dispatch's first group.
    FirstGroup(u8),
    /// The dispatch's number of groups in a dimension. Vulkan's own is less if the dispatch is run in slices.
    DispatchSize(u8),
    /// The groups that run together, counted along the dispatch's rows: the first in the low word, how many in the
    /// high.
    Slice,
    /// The address of the program's [`ProgramData`].
    ProgramData,
    /// The address, 128-byte aligned, of [`KernelAbi::scratch_bytes`] for each group of the [`Slice`](Self::Slice).
    Scratch,
    /// The address of a 32-bit word, zero at launch, to which the shader may write a [`Fault`].
    Status,
    /// The address of 16 aligned bytes that all kernels on the device share. Their value does not matter: sequentially
    /// consistent atomics are ordered by the turns that they take on the first word, and unwanted loads go there.
    Order,
    /// The address of the launch's `printf` buffer, an array of 64-bit words.
    ///
    /// The low half of word 0 counts the words claimed so far and is zero at launch; its high half is the number of
    /// words that follow word 0. Those receive records. A record is its own length in words,
    /// the address of its format string, and for each argument a descriptor (components in bits 0-7, bytes per
    /// component in bits 8-15, bit 16 set for floating point, bit 17 if the components are the halves of one integer)
    /// followed by one word per component, zero-extended. The first record that does not fit leaves a length of zero,
    /// which ends the list.
    ///
    /// The high half of the length and of each descriptor is the size in bytes of a terminated copy of the string,
    /// which follows its address in whole words. Where that is zero, any string lies in the program's data.
    Printf,
    /// What a shader needs in order to [check] itself.
    Check(CheckInput),
    /// The address of an object's first byte.
    Start(Object),
    /// An object's size in bytes.
    Length(Object),
    /// The address in [the input that points into an object](Object::input), with [its tag](LaunchKey::address_tag),
    /// less [`BIAS`].
    Biased(Object),
    /// The address of the [queue buffer](device_queues).
    QueueBuffer,
    /// The number by which the host knows this launch as a parent.
    Enqueuer,
    /// The [code](device_queues::BlockInfo::code) of the block that runs the program's function with this index.
    Block(u32),
}

/// Why a kernel's results cannot be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Fault {
    /// The Vulkan driver ended a loop early.
    LoopCap = 1,
}

/// What a kernel needs, whatever the launch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Whether the kernel can tell how its work-items are grouped. If not, a launcher may group them as it likes.
    pub observes_groups: bool,
    /// Whether a work-item may wait for another's store, and so count on not sharing a sub-group with it.
    pub may_wait: bool,
    /// Whether it calls `printf`.
    pub prints: bool,
    /// Whether it uses the [queue buffer](device_queues), or asks about a block.
    pub enqueues: bool,
    /// The most work-items that the device can run in one group of it.
    pub largest_group: u32,
    /// The bytes of `local` variables, without `local` arguments.
    pub local_bytes: u64,
    /// The bytes of `private` variables that stay in memory.
    pub private_bytes: u64,
    /// Whether it reads or writes the bits of pixels, so that the device may not convert any of its images.
    pub takes_raw_pixels: bool,
    /// For each pipe argument that the kernel moves packets through: its index and the largest packet's size.
    pub packet_sizes: Vec<(u32, u32)>,
    /// What it does to global memory.
    pub effects: Effects,
    /// The arguments that may change how long it runs.
    pub branch_inputs: Vec<BranchInput>,
    /// The first word of each pointer that it finds within a by-value argument, as SYCL's kernels do.
    pub embedded_pointers: Vec<ArgumentWord>,
    /// The terms of its addresses that come from by-value arguments and constants, unless they cannot be told.
    pub displacements: Option<Vec<Displacement>>,
    /// The words for which it is worth [specialising](LaunchKey::constants). There are 64 at most.
    pub specialisable: Vec<ArgumentWord>,
}

impl Usage {
    /// Those of the specialisable words whose bits are set in `chosen`, given the `values` of all.
    pub fn constants(&self, values: &[u32], chosen: u64) -> Constants {
        let all = self.specialisable.iter().copied().zip(values.iter().copied());
        all.enumerate().filter(|(index, _)| chosen >> index & 1 == 1).map(|(_, constant)| constant).collect()
    }
}

/// The initial contents of a program's variables and constants: one buffer, shared by its kernels on a device.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramData {
    pub(crate) size: u64,
    /// Runs of bytes with their offsets. All else is zero.
    pub(crate) pieces: Vec<(u64, Vec<u8>)>,
    /// The offset of each pointer, and that of the variable whose address is added to it.
    pub(crate) relocations: Vec<(u64, u64)>,
    pub(crate) alignment: u64,
    pub(crate) variable_bytes: u64,
}

impl ProgramData {
    /// The size of the buffer in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The alignment that the buffer's address needs.
    pub fn alignment(&self) -> u64 {
        self.alignment
    }

    /// The bytes taken by variables in the `global` address space.
    pub fn variable_bytes(&self) -> u64 {
        self.variable_bytes
    }

    /// The contents of the buffer when it lies at the device address `base`.
    pub fn image(&self, base: u64) -> Vec<u8> {
        let mut bytes = vec![0; self.size as usize];
        self.pieces.iter().for_each(|(at, piece)| bytes[*at as usize..][..piece.len()].copy_from_slice(piece));
        for &(at, target) in &self.relocations {
            if let Some(word) = bytes[at as usize..].first_chunk_mut() {
                *word = u64::from_le_bytes(*word).wrapping_add(base + target).to_le_bytes();
            }
        }
        bytes
    }
}
