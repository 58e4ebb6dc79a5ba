//! Finds which float modes a device needs, and what its basic operations do in those.

use bitflags::bitflags;
use scoria_device::ProbedProperties;

use super::{Probe, Run, shader};
use crate::Error;
use crate::abi::Input;
use crate::ir::{Builder, Type};
use crate::target::{Options, Target};

const TYPES: [Type; 3] = [Type::F16, Type::F32, Type::F64];
const LANES: u32 = 2;

bitflags! {
    /// What was seen of one type. `library/probe.cl` has the same bits.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    struct Seen: u32 {
        const FUSES = 1;
        const ROUNDS_TO_EVEN = 2;
        const MERGES_CONVERSIONS = 4;
        const MERGES_ARITHMETIC = 8;
        /// Sums, products, `Fma` and comparisons keep denormals. Each has a bit.
        const ARITHMETIC_KEEPS = 0xf0;
        const ALL_KEEP = 0x1f0;
        const HAS_RUN = 0x200;
    }
}

/// What held in every trial of one type, and what held in some.
#[derive(Clone, Copy)]
struct Trials {
    always: Seen,
    ever: Seen,
}

impl Trials {
    fn of(trials: impl Iterator<Item = Seen> + Clone) -> Self {
        let run = trials.filter(|seen| seen.contains(Seen::HAS_RUN));
        let always = run.clone().reduce(Seen::intersection).unwrap_or(Seen::empty());
        Self { always, ever: run.fold(Seen::empty(), Seen::union) }
    }
}

pub(super) fn observe<E: From<Error>>(declared: &Target, run: Run<E>) -> Result<ProbedProperties, E> {
    let with = |probed| Target { probed, ..declared.clone() };
    let bare = with(by_default([true; 3], [true; 3]));
    let mut trials = try_types(&bare, run)?;
    let holds = |what| trials.map(|of_type| of_type.always.contains(what));
    let target = with(by_default(holds(Seen::ROUNDS_TO_EVEN), holds(Seen::ALL_KEEP)));
    let modes = |target| TYPES.map(|ty| ty.float_modes(target, &Options::default()));
    if modes(&target) != modes(&bare) {
        trials = try_types(&target, run)?;
    }
    let [half, single, double] = trials;
    Ok(ProbedProperties {
        fused_fma32: single.always.contains(Seen::FUSES),
        fused_fma64: double.always.contains(Seen::FUSES),
        denormals32: single.always.contains(Seen::ALL_KEEP),
        denormals64: double.always.contains(Seen::ALL_KEEP),
        uneven_denormals32: single.ever.intersects(Seen::ARITHMETIC_KEEPS) && !single.always.contains(Seen::ALL_KEEP),
        merges_conversions: (half.ever | single.ever | double.ever).contains(Seen::MERGES_CONVERSIONS),
        merges_arithmetic: (single.ever | double.ever).contains(Seen::MERGES_ARITHMETIC),
        merges_arithmetic16: half.ever.contains(Seen::MERGES_ARITHMETIC),
        ..target.probed
    })
}

/// A device that needs no mode for these.
fn by_default(nearest: [bool; 3], denormals: [bool; 3]) -> ProbedProperties {
    ProbedProperties {
        nearest_by_default16: nearest[0],
        nearest_by_default32: nearest[1],
        nearest_by_default64: nearest[2],
        denormals_by_default16: denormals[0],
        denormals_by_default32: denormals[1],
        denormals_by_default64: denormals[2],
        ..ProbedProperties::NONE
    }
}

/// Tries all the device's types in one shader, and floats in one of their own, since a driver may let the modes of one
/// type spill into another.
fn try_types<E: From<Error>>(target: &Target, run: Run<E>) -> Result<[Trials; 3], E> {
    let all = 16 * u32::from(target.has.fp16.is_some()) + 32 + 64 * u32::from(target.has.fp64.is_some());
    let mut results = Vec::new();
    for widths in [all].into_iter().chain((all != 32).then_some(32)) {
        let arguments = |b: &mut Builder| vec![b.input_word(Input::Zero, 0), b.i32(widths)];
        results.push(run(Probe { shader: shader(target, "probe_arithmetic", LANES, arguments)?, groups: 1 })?);
    }
    // Each type has two words for each lane.
    let words = |index: usize| results.iter().flat_map(move |bytes| &bytes.as_chunks().0[4 * index..][..4]);
    Ok([0, 1, 2].map(|index| Trials::of(words(index).map(|&word| Seen::from_bits_retain(u32::from_le_bytes(word))))))
}

#[cfg(test)]
mod tests {
    use rspirv::dr::{Operand, load_words};
    use rspirv::spirv::ExecutionMode::{self, DenormPreserve, RoundingModeRTE};
    use scoria_device::{Capabilities, FloatModes};

    use super::*;
    use crate::probe::BYTES;

    /// What the probe makes of a device that offers every mode, and whose floats do what `device` says, given a test
    /// of the modes that are declared for them.
    fn probed_properties_of(device: impl Fn(&dyn Fn(ExecutionMode) -> bool) -> Seen) -> (ProbedProperties, FloatModes) {
        let fp32 = FloatModes { preserve_denormals: true, round_to_even: true, ..FloatModes::default() };
        let mut target =
            Target { has: Capabilities { fp32, int64: true, ..Capabilities::default() }, ..Target::default() };
        let mut run = |probe: Probe| {
            let modes = load_words(probe.shader.spirv).unwrap().execution_modes;
            let seen = device(&|mode| modes.iter().any(|it| it.operands[1] == Operand::ExecutionMode(mode)));
            let mut bytes = [0; BYTES];
            bytes.as_chunks_mut().0[4..8].fill((seen | Seen::HAS_RUN).bits().to_le_bytes());
            Ok::<_, Error>(bytes)
        };
        target.probed = observe(&target, &mut run).unwrap();
        (target.probed, Type::F32.float_modes(&target, &Options::default()).unwrap())
    }

    fn only_if(holds: bool, seen: Seen) -> Seen {
        if holds { seen } else { Seen::empty() }
    }

    #[test]
    fn a_device_that_rounds_to_even_anyway_is_not_told_to() {
        let sums_keep = Seen::from_bits_retain(0x30);
        let (probed, modes) =
            probed_properties_of(|has| Seen::ROUNDS_TO_EVEN | only_if(has(RoundingModeRTE), sums_keep));
        assert!(!modes.round_to_even && !probed.denormals32 && !probed.uneven_denormals32);
    }

    #[test]
    fn a_device_gets_the_modes_that_it_needs() {
        let (probed, modes) = probed_properties_of(|has| {
            only_if(has(RoundingModeRTE), Seen::ROUNDS_TO_EVEN) | only_if(has(DenormPreserve), Seen::ALL_KEEP)
        });
        assert!(modes.round_to_even && modes.preserve_denormals && probed.denormals32);
    }

    #[test]
    fn denormals_that_only_some_operations_keep_are_not_promised() {
        let (probed, _) = probed_properties_of(|_| Seen::ROUNDS_TO_EVEN | Seen::from_bits_retain(0x30));
        assert!(probed.uneven_denormals32 && !probed.denormals32);
    }
}
