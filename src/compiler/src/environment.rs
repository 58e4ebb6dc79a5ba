//! The SPIR-V that can be read, as `CL_DEVICE_ILS_WITH_VERSION` and `cl_khr_spirv_queries` report it.

use rspirv::spirv::Capability;

use crate::target::Target;

/// The versions of SPIR-V, as major and minor numbers.
pub const SPIRV_VERSIONS: &[(u8, u8)] = &[(1, 0), (1, 1), (1, 2), (1, 3), (1, 4)];

/// The extended instruction sets that have a meaning. Debug information is accepted too, and dropped.
pub const SPIRV_INSTRUCTION_SETS: &[&str] = &["OpenCL.std"];

/// The extensions.
pub const SPIRV_EXTENSIONS: &[&str] = &[
    "SPV_KHR_bit_instructions",
    "SPV_KHR_expect_assume",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_subgroup_rotate",
];

/// The numbers of the capabilities that a module for `target` may declare.
pub fn spirv_capabilities(target: &Target) -> Vec<u32> {
    use Capability::*;
    let groups: [(bool, &[Capability]); _] = [
        (true, &[Addresses, Kernel, Linkage, GenericPointer, Groups, Pipes, Vector16]),
        (true, &[Int8, Int16, Int64, Float16Buffer]),
        (!target.has.hides_doubles, &[Float64]),
        (
            true,
            &[ImageBasic, ImageReadWrite, ImageMipmap, LiteralSampler, Image1D, Sampled1D, ImageBuffer, SampledBuffer],
        ),
        (true, &[BitInstructions, ExpectAssumeKHR, DotProduct, DotProductInput4x8Bit, DotProductInput4x8BitPacked]),
        (target.has.fp16.is_some(), &[Float16]),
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
