//! What the compiler knows about a device and about the options of a build.

use serde::{Deserialize, Serialize};

use crate::ir::Type;

/// A Vulkan 1.2 device with buffer device addresses, the Vulkan memory model and 64-bit integers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    /// Steers the optimisations that help one kind of device and slow another.
    pub class: DeviceClass,
    /// `maxPushConstantsSize`.
    pub push_constant_bytes: u32,
    /// The size of every sub-group, where it is fixed and the device has basic, vote, ballot, arithmetic and shuffle
    /// operations for all its types. Pipelines whose ABI says [`uses_subgroups`](crate::abi::KernelAbi) must get it.
    pub subgroup_size: Option<u32>,
    /// Whether 64-bit integer atomics work in both buffers and work-group memory.
    pub atomics64: bool,
    /// Whether the device has 8-bit integers and can keep them in buffers. If not, they are emulated.
    pub int8: bool,
    /// The same for 16-bit integers.
    pub int16: bool,
    /// Half precision, if the device has it and 16-bit integers.
    pub fp16: Option<FloatControls>,
    /// Single precision.
    pub fp32: FloatControls,
    /// Double precision, if the device has it. If not, it is emulated.
    pub fp64: Option<FloatControls>,
    /// What the device was seen to do; [`probe`](crate::probe) fills it in.
    pub behaviour: Behaviour,
    /// Faults of the Vulkan driver that no probe can safely look for.
    pub quirks: Quirks,
}

impl Target {
    /// Whether values of a type must be emulated.
    pub(crate) fn lacks(&self, ty: Type) -> bool {
        match ty {
            Type::I8 => !self.int8,
            Type::I16 => !self.int16,
            Type::F64 => self.fp64.is_none(),
            _ => false,
        }
    }

    /// Whether double precision keeps its denormals, as the emulation does.
    pub(crate) fn keeps_double_denormals(&self) -> bool {
        self.behaviour.denormals64 || self.lacks(Type::F64)
    }
}

/// The broad kind of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DeviceClass {
    /// Shaders run as SIMD code on the host's processor.
    Cpu,
    /// Anything else.
    Gpu,
}

/// The execution modes that a shader may declare for one floating-point width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FloatControls {
    /// `SignedZeroInfNanPreserve`.
    pub preserve_specials: bool,
    /// `DenormPreserve`, and the device's `denormBehaviorIndependence` allows it for this width.
    pub preserve_denormals: bool,
    /// `RoundingModeRTE`, and the device's `roundingModeIndependence` allows it for this width.
    pub round_to_even: bool,
}

/// Behaviour that Vulkan leaves open. The default assumes the worst of the arithmetic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Behaviour {
    /// Single-precision `Fma` rounds once.
    pub fused_fma32: bool,
    /// Double-precision `Fma` rounds once.
    pub fused_fma64: bool,
    /// Single-precision denormals survive arithmetic.
    pub denormals32: bool,
    /// Double-precision denormals survive arithmetic.
    pub denormals64: bool,
    /// Division and square root are correctly rounded over the whole range.
    pub exact_divide_sqrt: bool,
    /// Loops stop in silence once a sub-group has used up a budget of trips.
    pub caps_loops: bool,
}

/// Driver faults that the generated code works around.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Quirks {
    /// A load from a sub-group-uniform device address runs even when no lane is active.
    pub unguarded_uniform_loads: bool,
    /// Arithmetic with a constant zero is folded as if infinities, NaNs and signed zeros did not exist.
    pub folds_float_zero: bool,
    /// Local ids cost a division for each lane. Sub-groups are filled in order, so their ids give the same for less.
    pub slow_local_ids: bool,
    /// Compile time grows with the square of the number of memory accesses in one block.
    pub slow_long_blocks: bool,
    /// Gathers take a branch for each lane, where uniform loads from neighbouring addresses become one vector load.
    /// Sub-groups are filled in order and run in step.
    pub slow_gathers: bool,
    /// A load goes through memory for each lane, and takes several times as long as a fetch from a texel buffer.
    pub slow_loads: bool,
    /// Work-group memory is slower than a buffer, but for its atomics.
    pub slow_local_memory: bool,
    /// A loop is slower when the driver knows that its counter is uniform.
    pub slow_uniform_counters: bool,
    /// A sub-group's barrier is taken for one of the whole work-group. A sub-group runs in step without it.
    pub widens_subgroup_barriers: bool,
    /// A memory barrier, even the one within an atomic, is taken for a barrier of the whole work-group. Atomics are
    /// sequentially consistent without it.
    pub fences_are_barriers: bool,
    /// A 64-bit atomic on a device address crashes the driver's compiler if its operand was a double.
    pub mistypes_atomics: bool,
}

/// The build options that change generated code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Options {
    /// `-cl-denorms-are-zero`.
    pub denorms_are_zero: bool,
    /// `-cl-mad-enable`, or an option that implies it.
    pub mad_enable: bool,
    /// `-cl-fast-relaxed-math`.
    pub fast_relaxed_math: bool,
}
