//! The SPIR-V reader and the whole compiler after it.

use scoria_compiler::abi::LaunchKey;
use scoria_compiler::abi::check::{Checks, Site};
use scoria_compiler::abi::image::{Addressing, Dimensions, Format, ImageKey, Path, Sampler};
use scoria_compiler::signature::{ParameterKind, Signature};
use scoria_compiler::target::{Options, Target};
use scoria_compiler::{Error, Module, Program};
use scoria_conformance::{Random, offline};
use scoria_device::{Capabilities, Class, Driver, FloatModes, Limits, ProbedProperties};
use scoria_differential::{FIRST_IRREDUCIBLE, OPTIONS};

/// Where a module names the tool that made it. The compiler ignores that, so here it picks the device and the launch.
pub(crate) const GENERATOR_WORD: usize = 2;

/// A module. Any error will do but an internal one, which means that a pass broke the IR.
pub fn check(input: &[u8]) -> bool {
    match translate(input) {
        Err(error @ Error::Internal { .. }) => panic!("{error}\n{}", error.listing()),
        result => result.is_ok(),
    }
}

/// The shader of each of a module's kernels.
pub fn translate(input: &[u8]) -> Result<Vec<Vec<u32>>, Error> {
    let choice = input.as_chunks().0.get(GENERATOR_WORD).map_or(0, |&word| u32::from_le_bytes(word));
    let random = &mut Random(choice.into());
    scoria_compiler::inspect(input)?;
    let mut options = Options {
        denorms_are_zero: flip(random),
        mad_enable: flip(random),
        fast_relaxed_math: flip(random),
        correctly_rounded: false,
        clears_local: choice % 8 == 7,
        clears_private: choice % 8 == 7,
        verifies_passes: true,
        checks: Checks::default(),
    };
    let target = target(random);
    let first_site = (choice % 4 == 2 && options.checks.enable("all")).then_some(Site::NONE);
    let program = Program::link(vec![Module::read_with_sites(input, &[(1, 3)], first_site)?], &target, &options)?;
    let compile = |(index, signature)| Ok(program.kernel(index)?.compile(&launch(signature, &target, random))?.spirv);
    program.signatures().iter().enumerate().map(compile).collect()
}

fn flip(random: &mut Random) -> bool {
    random.below(2) == 0
}

fn target(random: &mut Random) -> Target {
    let [is_cpu, is_old, has_narrow, is_exact] = [(); 4].map(|()| flip(random));
    let old = is_cpu && is_old;
    let new = is_cpu && !is_old;
    let modes = FloatModes::default();
    let has_long = random.below(8) > 0;
    let has = Capabilities {
        subgroup_size: random.pick(&[Some(8), Some(8), Some(8), Some(32), None]),
        int64: has_long,
        atomics64: has_long,
        int8: has_narrow,
        int16: has_narrow,
        fp16: has_narrow.then_some(modes),
        fp64: (random.below(8) > 0).then_some(modes),
        memory_model: flip(random),
        ..Capabilities::default()
    };
    let probed = ProbedProperties {
        fused_fma32: !old,
        fused_fma64: !old,
        denormals32: old,
        denormals64: !new,
        exact_divide_sqrt: is_exact,
        caps_loops: old,
        ..if is_cpu || is_old { ProbedProperties::default() } else { ProbedProperties::NAVI21 }
    };
    let (class, driver) = match is_cpu {
        true => (Class::Cpu, Driver::Lavapipe(if is_old { 22 } else { 26 })),
        false => (Class::Gpu, if is_old { Driver::Other } else { Driver::Nvidia([580, 178]) }),
    };
    Target { probed, ..Target::new(class, driver, Limits::default(), has) }
}

fn launch(signature: &Signature, target: &Target, random: &mut Random) -> LaunchKey {
    let group_size = random.pick(&[[1, 1, 1], [64, 1, 1], [16, 4, 2], [5, 3, 1]]);
    let [offset, wide, irregular] = [(); 3].map(|()| random.below(4) == 0);
    let mut key = LaunchKey { group_size, offset, wide, irregular, ..LaunchKey::default() };
    key.enqueued_group_size = group_size;
    for parameter in &signature.parameters {
        match parameter.kind {
            ParameterKind::Local => key.local_sizes.push(random.pick(&[1, 256])),
            ParameterKind::Pipe(_) => key.packet_sizes.push(random.pick(&[4, 6, 64])),
            ParameterKind::Image(dimensions, access) => {
                let paths = [Path::Linear, Path::Raw, Path::Converted, Path::Filtered];
                let is_texture = target.class == Class::Gpu && dimensions != Dimensions::Buffer;
                let path = random.pick(&paths[..if is_texture { paths.len() } else { 1 }]);
                let format = random.pick(&Format::supported().collect::<Vec<_>>());
                key.images.push(ImageKey::new(path, format, random.pick(&[1, 1, 3]), access));
            }
            ParameterKind::Sampler => {
                let addressing = random.pick(&[Addressing::ClampToEdge, Addressing::Clamp, Addressing::Repeat]);
                key.samplers.push(Sampler {
                    addressing,
                    normalized: true,
                    linear: flip(random),
                    blends_levels: flip(random),
                });
            }
            ParameterKind::Value { .. } | ParameterKind::Global | ParameterKind::Constant | ParameterKind::Queue => {}
        }
    }
    key
}

/// Valid modules, which use most of what the reader knows.
pub fn seeds() -> Vec<Vec<u8>> {
    let by_hand = offline::assemble_unchecked(include_str!("../../conformance/tests/suite/data/choose_image.spvasm"));
    let kernels = include_str!("seeds.cl").split("\n\n").skip(1);
    let compiled = kernels.flat_map(|kernel| ["-O0", "-O2"].map(|level| (kernel.to_owned(), level)));
    let random = [0, FIRST_IRREDUCIBLE].map(|seed| (scoria_differential::source(&[seed]), "-O0"));
    let compile = |(source, level): (String, &str)| offline::compile(&source, &format!("{OPTIONS} {level}"));
    compiled.chain(random).map(compile).chain([by_hand]).collect()
}
