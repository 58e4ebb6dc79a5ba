//! A shader that finds out a device's [`Behaviour`]. `library/probe.cl` is its code.

use scoria_device::{Behaviour, Class};

use crate::abi::{Input, LaunchKey, Shader};
use crate::ir::{Builder, Function, Terminator, Values};
use crate::optimise::inline_calls;
use crate::signature::{Parameter, ParameterKind, Qualifiers, Signature};
use crate::target::{Options, Target};
use crate::{Error, Program, library};

/// The size of the probe's results.
pub const BYTES: usize = 64;

const DIVISIONS: u32 = 64;
const TRIPS: u32 = 100_000;

/// The probe, to be dispatched as one group. Argument 0 is the address of [`BYTES`] zeros; other inputs are 0.
pub fn shader(target: &Target) -> Result<Shader, Error> {
    let target = Target { behaviour: Behaviour::default(), ..target.clone() };
    let program = Program::link(Vec::new(), &target, &Options::default())?;
    let (probe, _) =
        library::find("probe").ok_or(Error::Internal { stage: "probe", detail: "it is not in the library".into() })?;
    let body = program.finish(probe)?;

    let mut f = Function::new("probe", Vec::new());
    let mut b = Builder::new(&mut f, Function::ENTRY);
    // Samples cannot show that a GPU's approximations are always right, but they do show that a processor's own
    // instructions are in use.
    let divisions = if target.class == Class::Processor { DIVISIONS } else { 0 };
    let args = [b.input(Input::Argument(0)), b.input_word(Input::Zero, 0), b.i32(divisions), b.i32(TRIPS)];
    b.call(probe, &args, &[]);
    b.end(Terminator::Return(Values::new()));
    inline_calls(&mut f, |_| Some(&body));

    let results =
        Parameter { kind: ParameterKind::Global, name: None, type_name: None, qualifiers: Qualifiers::default() };
    let signature = Signature { parameters: vec![results], ..Signature::default() };
    let key = LaunchKey { group_size: [1; 3], enqueued_group_size: [1; 3], irregular: true, ..LaunchKey::default() };
    program.complete(f, signature)?.compile(&key)
}

/// What the probe's results say.
pub fn behaviour(bytes: &[u8]) -> Behaviour {
    let word = |index: usize| bytes.as_chunks().0.get(index).map_or(0, |&word| u64::from_le_bytes(word));
    let (single, double) = exact_digests();
    Behaviour {
        fused_fma32: word(0) != 0,
        denormals32: word(1) != 0,
        fused_fma64: word(2) != 0,
        denormals64: word(3) != 0,
        // A device without double precision leaves its digest at zero.
        exact_divide_sqrt: word(4) == single && [0, double].contains(&word(5)),
        caps_loops: word(6) != (0..TRIPS).fold(1u32, |state, _| step(state)).into(),
    }
}

fn step(state: u32) -> u32 {
    state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223)
}

/// The sums of the bits of the probe's quotients and roots, when they are correctly rounded.
fn exact_digests() -> (u64, u64) {
    let (mut state, mut single, mut double) = (1, 0u64, 0u64);
    for _ in 0..DIVISIONS {
        let [a, b] = [(); 2].map(|()| {
            state = step(state);
            f32::from_bits(0x7e00_0000 | state >> 8)
        });
        single += u64::from((a / b).to_bits()) + u64::from(a.sqrt().to_bits());
        let (a, b) = (f64::from(a), f64::from(b));
        double = double.wrapping_add((a / b).to_bits()).wrapping_add(a.sqrt().to_bits());
    }
    (single, double)
}
