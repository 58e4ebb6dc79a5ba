//! What a device has, and how much of it.

use serde::{Deserialize, Serialize};

/// The optional abilities of a device. The default has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Capabilities {
    /// The host can map device memory and use it at full speed.
    pub unified_memory: bool,
    /// The host can write all of a discrete GPU's memory.
    pub resizable_bar: bool,
    /// There is a second queue, on which copies can run beside kernels.
    pub copy_queue: bool,
    /// The device can use the application's memory in place.
    pub host_import: bool,
    /// The device can import memory from an opaque file descriptor.
    pub opaque_memory: bool,
    /// The same from a dma-buf.
    pub dma_buf: bool,
    /// The device can signal a sync file.
    pub sync_files: bool,
    /// The host may try to map memory where a pointer serves shaders too. Only trying shows whether it can.
    pub shared_addresses: bool,
    /// Images can be textures: it is a GPU, drops writes outside one, and has descriptors for all that OpenCL allows.
    pub texture_units: bool,
    /// Commands can be timed on the device.
    pub timestamps: bool,
    /// Shaders can use the Vulkan memory model. Without, they use GLSL's, in which shared buffers are coherent.
    pub memory_model: bool,
    /// The size that sub-groups have or can be given, if they have basic, vote, ballot, arithmetic and shuffle
    /// operations for all types.
    pub subgroup_size: Option<u32>,
    /// The smaller sizes that a pipeline can ask for.
    pub smaller_subgroups: Option<SmallerSubgroups>,
    /// Its maker promises that no sub-group of a work-group starves while another waits for it.
    pub subgroups_progress: bool,
    /// 8-bit integers, in arithmetic and in buffers. Without, they are emulated.
    pub int8: bool,
    /// The same for 16-bit integers.
    pub int16: bool,
    /// 64-bit integers. Without, they are pairs of words, and so are addresses.
    pub int64: bool,
    /// 64-bit integer atomics, in buffers and in work-group memory.
    pub atomics64: bool,
    /// The atomics on floating-point numbers that it has for buffers. The others are emulated.
    pub float_atomics: FloatAtomics,
    /// The clock that shaders can read.
    pub clock: Option<Clock>,
    /// Half precision. It needs `int16`.
    pub fp16: Option<FloatModes>,
    /// Single precision.
    pub fp32: FloatModes,
    /// Double precision. Without, it is emulated.
    pub fp64: Option<FloatModes>,
    /// The user would rather that applications saw no double precision.
    pub hides_doubles: bool,
    /// The user would rather that applications saw OpenCL 3.0.
    pub hides_opencl_3_1: bool,
    /// Where a shader may declare that its sub-groups come together again after a branch.
    pub reconvergence: Reconvergence,
    /// An instruction may allow contraction and nothing else.
    pub contraction: bool,
    /// Whether it has `OpFmaKHR`, which always rounds once, for 16, 32 and 64 bits.
    pub fma_instruction: [bool; 3],
    /// It has quick instructions for dot products of packed bytes.
    pub dot_products: bool,
}

/// What `VK_EXT_subgroup_size_control` allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SmallerSubgroups {
    /// The smallest size. There are all powers of two from there.
    pub least_size: u32,
    /// The most sub-groups in a work-group.
    pub most_in_group: u32,
}

/// Atomic instructions on floating-point numbers, by operation and width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FloatAtomics {
    /// Adding floats.
    pub add32: bool,
    /// Adding doubles.
    pub add64: bool,
    /// The lesser or greater of floats.
    pub min_max32: bool,
    /// The same of doubles.
    pub min_max64: bool,
}

/// Among which invocations a clock's readings can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Clock {
    /// Those of a sub-group.
    OfSubgroup,
    /// All. There is a clock of the other kind too.
    OfDevice,
}

/// How far a driver promises that lanes which took different ways meet again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Reconvergence {
    /// Only if the whole work-group came to the branch.
    #[default]
    OfGroups,
    /// If the whole sub-group did.
    OfSubgroups,
    /// Always.
    Maximal,
}

impl Capabilities {
    /// The size of sub-groups that source for `cl_intel_subgroups` takes for granted.
    pub const INTEL_SUBGROUP_SIZE: u32 = 8;

    /// The sizes of sub-groups that a kernel can require: the device's own, and smaller ones that are parts of it.
    pub fn subgroup_sizes(&self) -> impl Iterator<Item = u32> + use<> {
        let own = self.subgroup_size.unwrap_or(0);
        [1, 2, 4, 8, 16, 32, 64, 128].into_iter().filter(move |&size| (own.clamp(1, 4)..=own).contains(&size))
    }

    /// The smallest of the hardware's own sizes that holds `size` lanes, in a work-group of so many `invocations`.
    pub fn hardware_subgroup_size(&self, size: u32, invocations: u32) -> Option<u32> {
        let default = self.subgroup_size?;
        let Some(SmallerSubgroups { least_size, most_in_group }) = self.smaller_subgroups else { return Some(default) };
        Some(size.max(least_size).max(invocations.div_ceil(most_in_group).next_power_of_two()).min(default))
    }

    /// Whether a kernel can require that `size`.
    pub fn offers_subgroups_of(&self, size: u32) -> bool {
        self.subgroup_sizes().any(|offered| offered == size)
    }

    /// Whether source for `cl_intel_subgroups` can get the size that it takes for granted.
    pub fn suits_intel_subgroups(&self) -> bool {
        self.offers_subgroups_of(Self::INTEL_SUBGROUP_SIZE)
    }

    /// Whether applications see OpenCL 3.1, which requires sub-groups.
    pub fn meets_opencl_3_1(&self) -> bool {
        self.subgroup_size.is_some() && !self.hides_opencl_3_1
    }

    /// Each capability's name, and whether the device has it.
    pub fn entries(&self) -> impl Iterator<Item = (String, bool)> + use<> {
        let entries = [
            ("unified-memory", self.unified_memory),
            ("resizable-bar", self.resizable_bar),
            ("copy-queue", self.copy_queue),
            ("host-import", self.host_import),
            ("opaque-memory", self.opaque_memory),
            ("dma-buf", self.dma_buf),
            ("sync-files", self.sync_files),
            ("shared-addresses", self.shared_addresses),
            ("texture-units", self.texture_units),
            ("timestamps", self.timestamps),
            ("memory-model", self.memory_model),
            ("subgroups", self.subgroup_size.is_some()),
            ("subgroup-sizes", self.smaller_subgroups.is_some()),
            ("subgroup-progress", self.subgroups_progress),
            ("int8", self.int8),
            ("int16", self.int16),
            ("int64", self.int64),
            ("int64-atomics", self.atomics64),
            ("float-atomics", self.float_atomics != FloatAtomics::default()),
            ("clock", self.clock.is_some()),
            ("fp16", self.fp16.is_some()),
            ("fp64", self.fp64.is_some()),
            ("doubles", !self.hides_doubles),
            ("opencl-3.1", self.meets_opencl_3_1()),
            ("reconvergence", self.reconvergence != Reconvergence::OfGroups),
            ("contraction", self.contraction),
            ("fma-instruction", self.fma_instruction.contains(&true)),
            ("dot-products", self.dot_products),
        ];
        entries.into_iter().map(|(name, is_present)| (name.to_owned(), is_present))
    }

    /// Clears the capability called `name` and those that need it, and tells whether there is one.
    pub(crate) fn remove(&mut self, name: &str) -> bool {
        match name {
            "unified-memory" => self.unified_memory = false,
            "resizable-bar" => self.resizable_bar = false,
            "copy-queue" => self.copy_queue = false,
            "host-import" => self.host_import = false,
            "opaque-memory" => self.opaque_memory = false,
            "dma-buf" => self.dma_buf = false,
            "sync-files" => self.sync_files = false,
            "texture-units" => self.texture_units = false,
            "timestamps" => self.timestamps = false,
            "memory-model" => self.memory_model = false,
            "subgroups" => (self.subgroup_size, self.subgroups_progress) = (None, false),
            "subgroup-sizes" => self.smaller_subgroups = None,
            "dot-products" => self.dot_products = false,
            "subgroup-progress" => self.subgroups_progress = false,
            "shared-addresses" => self.shared_addresses = false,
            "float-atomics" => self.float_atomics = FloatAtomics::default(),
            "clock" => self.clock = None,
            "opencl-3.1" => self.hides_opencl_3_1 = true,
            "int8" => self.int8 = false,
            "int16" => (self.int16, self.fp16) = (false, None),
            "int64" => (self.int64, self.atomics64) = (false, false),
            "int64-atomics" => self.atomics64 = false,
            "fp16" => self.fp16 = None,
            "fp64" => self.fp64 = None,
            "doubles" => self.hides_doubles = true,
            "reconvergence" => self.reconvergence = Reconvergence::OfGroups,
            "contraction" => self.contraction = false,
            "fma-instruction" => self.fma_instruction = [false; 3],
            _ => return false,
        }
        true
    }
}

/// The execution modes that a shader may declare for one floating-point width, whatever it declares for the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FloatModes {
    /// `SignedZeroInfNanPreserve`.
    pub preserve_specials: bool,
    /// `DenormPreserve`.
    pub preserve_denormals: bool,
    /// `DenormFlushToZero`.
    pub flush_denormals: bool,
    /// `RoundingModeRTE`.
    pub round_to_even: bool,
}

/// The limits of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Limits {
    /// The most invocations in a one-dimensional work-group.
    pub group_size: u32,
    /// The most work-groups in each dimension of a dispatch.
    pub group_count: [u32; 3],
    /// The bytes of work-group memory.
    pub shared_bytes: u32,
    /// The bytes of push constants that every pipeline has.
    pub push_constant_bytes: u32,
    /// The bytes of device memory.
    pub memory_bytes: u64,
    /// The bytes in the largest allocation.
    pub allocation_bytes: u64,
    /// The bytes in the largest buffer of the device's own memory, which sparse binding may put together from several.
    pub buffer_bytes: u64,
    /// The number of invocations that usually run in step.
    pub simd_width: u32,
    /// The bytes at each end of a block of memory that belong to no allocation, and that shaders may read.
    pub block_padding: u64,
}

impl Limits {
    /// Whether they reach the least of OpenCL's full profile. If not, the device has the embedded profile.
    pub fn meet_full_profile(&self) -> bool {
        self.shared_bytes >= 32 << 10 && self.buffer_bytes >= (self.memory_bytes / 4).clamp(32 << 20, 1 << 30)
    }
}

impl Default for Limits {
    /// The least that Vulkan allows.
    fn default() -> Self {
        Self {
            group_size: 128,
            group_count: [65535; 3],
            shared_bytes: 16 << 10,
            push_constant_bytes: 128,
            memory_bytes: 1 << 30,
            allocation_bytes: 1 << 30,
            buffer_bytes: 1 << 30,
            simd_width: 1,
            block_padding: 0,
        }
    }
}
