//! The SPIR-V that can be read, as `CL_DEVICE_ILS_WITH_VERSION` and `cl_khr_spirv_queries` report it.

use rspirv::spirv::Capability;

use crate::target::Target;

/// The versions of SPIR-V, as major and minor numbers.
pub const SPIRV_VERSIONS: &[(u8, u8)] = &[(1, 0), (1, 1), (1, 2), (1, 3), (1, 4), (1, 5), (1, 6)];

/// The extended instruction sets that have a meaning. Debug information is accepted too, and dropped.
pub const SPIRV_INSTRUCTION_SETS: &[&str] = &["OpenCL.std"];

/// The extensions. Whether the device has an extension's instructions shows in its capabilities.
pub const SPIRV_EXTENSIONS: &[&str] = &[
    "SPV_EXT_shader_atomic_float16_add",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_INTEL_subgroups",
    "SPV_KHR_bit_instructions",
    "SPV_KHR_expect_assume",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_shader_clock",
    "SPV_KHR_subgroup_rotate",
    "SPV_KHR_uniform_group_instructions",
];

/// The extensions that are read as far as producers use them, or that hold only hints. They are not advertised.
const ACCEPTED_EXTENSIONS: &[&str] = &[
    "SPV_ALTERA_arbitrary_precision_integers",
    "SPV_ALTERA_usm_storage_classes",
    "SPV_EXT_arithmetic_fence",
    "SPV_EXT_optnone",
    "SPV_INTEL_arbitrary_precision_integers",
    "SPV_INTEL_arithmetic_fence",
    "SPV_INTEL_cache_controls",
    "SPV_INTEL_debug_module",
    "SPV_INTEL_fp_fast_math_mode",
    "SPV_INTEL_fp_max_error",
    "SPV_INTEL_kernel_attributes",
    "SPV_INTEL_long_composites",
    "SPV_INTEL_long_constant_composite",
    "SPV_INTEL_maximum_registers",
    "SPV_INTEL_memory_access_aliasing",
    "SPV_INTEL_optnone",
    "SPV_INTEL_unstructured_loop_controls",
    "SPV_INTEL_usm_storage_classes",
    "SPV_KHR_float_controls2",
    "SPV_KHR_fma",
    "SPV_KHR_poison_freeze",
    "SPV_KHR_relaxed_extended_instruction",
];

pub(crate) fn knows_extension(name: &str) -> bool {
    SPIRV_EXTENSIONS.contains(&name) || ACCEPTED_EXTENSIONS.contains(&name)
}

/// The numbers of the capabilities that a module for `target` may declare.
pub fn spirv_capabilities(target: &Target) -> Vec<u32> {
    use Capability::*;
    let groups: [(bool, &[Capability]); _] = [
        (true, &[Addresses, Kernel, Linkage, GenericPointer, Groups, Pipes, Vector16, DeviceEnqueue]),
        (true, &[Int8, Int16, Int64, Float16Buffer]),
        (!target.has.hides_doubles, &[Float64]),
        (
            true,
            &[ImageBasic, ImageReadWrite, ImageMipmap, LiteralSampler, Image1D, Sampled1D, ImageBuffer, SampledBuffer],
        ),
        (true, &[BitInstructions, ExpectAssumeKHR, DotProduct, DotProductInput4x8Bit, DotProductInput4x8BitPacked]),
        (true, &[GroupUniformArithmeticKHR, UniformDecoration, AtomicFloat32AddEXT, AtomicFloat32MinMaxEXT]),
        (target.has.fp16.is_some(), &[Float16, AtomicFloat16AddEXT, AtomicFloat16MinMaxEXT]),
        (target.has.atomics64 && !target.has.hides_doubles, &[AtomicFloat64AddEXT, AtomicFloat64MinMaxEXT]),
        (target.has.clock.is_some(), &[ShaderClockKHR]),
        (
            target.has.suits_intel_subgroups(),
            &[SubgroupShuffleINTEL, SubgroupBufferBlockIOINTEL, SubgroupImageBlockIOINTEL],
        ),
        (target.has.atomics64, &[Int64Atomics]),
        (
            target.has.subgroup_size.is_some(),
            &[
                GroupNonUniform,
                GroupNonUniformArithmetic,
                GroupNonUniformBallot,
                GroupNonUniformClustered,
                GroupNonUniformRotateKHR,
                GroupNonUniformShuffle,
                GroupNonUniformShuffleRelative,
                GroupNonUniformVote,
                SubgroupDispatch,
            ],
        ),
    ];
    groups.into_iter().filter(|&(has, _)| has).flat_map(|(_, list)| list).map(|&capability| capability as u32).collect()
}
