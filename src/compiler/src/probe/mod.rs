//! Finds out a device's [`ProbedProperties`] by running shaders. `library/probe.cl` is the code of all but one.
//!
//! Argument 0 of each is the address of [`BYTES`] zeros; other inputs are 0.

mod arithmetic;

use scoria_device::{Class, ProbedProperties};

use crate::abi::image::{Addressing, Channel, Dimensions, Format, ImageKey, Order, Path, Sampler};
use crate::abi::{Input, Shader};
use crate::internal::{Interface, compile, compile_call};
use crate::ir::{self, Builder, Function, ImageOp, Op, Space, Terminator, Type, Value, Values};
use crate::signature::{AccessMode, ParameterKind};
use crate::target::{Options, Target};
use crate::{Error, Program};

/// The size of the probe's results.
pub const BYTES: usize = 64;

const DIVISIONS: u32 = 64;
const ITERATIONS: u32 = 100_000;

/// The numbers that each work-item of `measure` tries, and the work-items in a group.
const NUMBERS_EACH: u32 = 64;
const GROUP_SIZE: u32 = 64;

/// The probed properties that `measure` tests, in its order. It sets a word for each that fails, and then one more.
const MEASURED: [&str; 11] = [
    "tight-sqrt",
    "tight-exp2",
    "tight-log2",
    "close-sqrt",
    "close-exp2",
    "close-log2",
    "ldexp32",
    "ldexp64",
    "half-conversions",
    "min-max-numbers",
    "exact-divide-sqrt64",
];

/// The format of the texture that is blended.
pub const FORMAT: Format = Format { order: Order::Rgba, channel: Channel::Unorm8 };
/// Its two rows of two pixels. Blending their alphas in bytes rounds up every time.
pub const PIXELS: [[u8; 4]; 4] = [[137, 42, 213, 116], [103, 78, 80, 59], [112, 243, 3, 123], [219, 31, 187, 82]];
/// Where it samples them, as the weights of the second column and row. Any hardware has enough bits for these.
const WEIGHTS: [[f32; 2]; BYTES / 16] = [[0.5, 0.5], [0.25, 0.75], [0.75, 0.5], [0.125, 0.375]];

/// A shader, and how to dispatch it.
pub struct Probe {
    /// Its code and inputs.
    pub shader: Shader,
    /// The groups, in one dimension.
    pub groups: u32,
}

/// Runs a probe, and gives the bytes that it leaves. If it has descriptors, argument 1 is a texture of [`PIXELS`].
pub type Run<'a, E> = &'a mut dyn FnMut(Probe) -> Result<[u8; BYTES], E>;

/// What a device does. Each step is compiled with what the earlier ones found, and so in the modes that kernels get.
pub fn observe<E: From<Error>>(declared: &Target, run: Run<E>) -> Result<ProbedProperties, E> {
    let mut target = Target { probed: arithmetic::observe(declared, run)?, ..declared.clone() };
    // Samples cannot show that a GPU's approximations are always right, but they do show that a CPU's own
    // instructions are in use.
    let divisions = if target.class == Class::Cpu { DIVISIONS } else { 0 };
    let arguments = |b: &mut Builder| vec![b.input_word(Input::Zero, 0), b.i32(divisions), b.i32(ITERATIONS)];
    let loops = run(Probe { shader: shader(&target, "probe_loops", 1, arguments)?, groups: 1 })?;
    let word = |index: usize| u64::from_le_bytes(loops.as_chunks().0[index]);
    let (single, double) = exact_digests();
    // A device without double precision leaves its digest at zero.
    target.probed.exact_divide_sqrt = word(0) == single && [0, double].contains(&word(1));

    // A CPU has no special instructions, but only its driver's routines, which are no faster than the library's.
    if target.class == Class::Gpu {
        let measure = shader(&target, "measure", GROUP_SIZE, |b| vec![b.i32(NUMBERS_EACH)])?;
        let failures = run(Probe { shader: measure, groups: (1 << 24) / NUMBERS_EACH / GROUP_SIZE })?;
        target.probed = measured(target.probed, &failures);
        target.probed.coarse_blends = target.has.texture_units && blends_coarsely(&run(blend(&target)?)?);
    }
    // This comes last, since the other probes' loops are far too short for any cap.
    let caps_loops = word(2) != (0..ITERATIONS).fold(1u32, |state, _| step(state)).into();
    Ok(ProbedProperties { caps_loops, ..target.probed })
}

/// The shader that blends [`PIXELS`].
fn blend(target: &Target) -> Result<Probe, Error> {
    let sampler = Sampler { addressing: Addressing::ClampToEdge, linear: true, ..Sampler::NONE };
    let mut f = Function::new("blend", Vec::new());
    let mut b = Builder::new(&mut f, Function::ENTRY);
    let mut results = b.input(Input::Argument(0));
    for [x, y] in WEIGHTS {
        let mut args = vec![b.leaf(Op::ImageArgument(0), Type::I64), b.i64(sampler.code().into())];
        args.extend([x + 0.5, y + 0.5, 0.0, 0.0].map(|number| b.constant(Type::F32, number.to_bits().into())));
        let colour = b.push(Op::Image(ImageOp::Sample, Dimensions::Two), Type::Tuple, &args);
        for index in 0..4 {
            let component = b.push(Op::Extract(index), Type::I32, &[colour]);
            b.store(ir::Access::new(Space::Global, 4), results, component);
            results = b.offset(results, 4);
        }
    }
    b.end(Terminator::Return(Values::new()));
    let program = Program::link(Vec::new(), target, &Options::default())?;
    let interface = Interface {
        parameters: &[ParameterKind::Global, ParameterKind::Image(Dimensions::Two, AccessMode::Read)],
        images: &[ImageKey::new(Path::Filtered, FORMAT, 1, AccessMode::Read)],
        group_size: 1,
    };
    Ok(Probe { shader: compile(&program, &interface, f)?, groups: 1 })
}

/// Whether its results are further off than rounding once would leave them. Zeros mean that it did not run.
fn blends_coarsely(bytes: &[u8]) -> bool {
    let is_off = |(index, &word): (usize, &[u8; 4])| {
        let ([x, y], [a, b, c, d]) = (WEIGHTS[index / 4], PIXELS.map(|pixel| f32::from(pixel[index % 4])));
        let exact = (a + (b - a) * x) * (1.0 - y) + (c + (d - c) * x) * y;
        let found = 255.0 * f32::from_le_bytes(word);
        found != 0.0 && (found - exact).abs() > 0.75
    };
    bytes.as_chunks().0.iter().enumerate().any(is_off)
}

/// A kernel that calls the library's function `name` with the address of the results and `more`.
fn shader(target: &Target, name: &str, size: u32, more: impl Fn(&mut Builder) -> Vec<Value>) -> Result<Shader, Error> {
    compile_call(target, &interface(size), name, |b| [vec![b.input(Input::Argument(0))], more(b)].concat())
}

fn interface(group_size: u32) -> Interface<'static> {
    Interface { parameters: &[ParameterKind::Global], images: &[], group_size }
}

/// Adds what `measure` has found to what was known.
pub(crate) fn measured(first: ProbedProperties, bytes: &[u8]) -> ProbedProperties {
    let words = bytes.as_chunks::<4>().0;
    let has_run = words[MEASURED.len()] != [0; 4];
    let passed = MEASURED.into_iter().zip(words).filter(|&(_, failures)| has_run && *failures == [0; 4]);
    passed.fold(first, |mut probed, (name, _)| {
        let is_known = probed.set(name, true);
        debug_assert!(is_known, "{name}");
        probed
    })
}

fn step(state: u32) -> u32 {
    state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223)
}

/// The sums of the bits of the probe's quotients and roots, when they are correctly rounded.
fn exact_digests() -> (u64, u64) {
    let mut state = 1;
    let mut single = 0u64;
    let mut double = 0u64;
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
