//! The benchmarks.

use bytemuck::{Pod, cast_slice};
use scoria_conformance::Random;

use crate::{
    Result,
    workload::{
        Argument::{self, Buffer, Pipe, Scalar},
        Channel::{Float, Unorm8},
        Check, Step, Workload,
    },
};

macro_rules! programs {
    ($name:literal) => {
        (include_str!(concat!("../../kernels/", $name, ".cl")), include_str!(concat!("../../kernels/", $name, ".comp")))
    };
}

mod images;

/// A benchmark's place in the report, and what one sample of it covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Enqueueing a kernel and waiting for it. These make the geometric mean.
    Kernel,
    /// The same, for a kernel that does next to nothing.
    Launch,
    /// The same, for a producer and a consumer.
    Pipe,
    /// Everything from source to the first result, on an open context.
    Build {
        /// Whether each sample has a process of its own.
        new_process: bool,
    },
}

pub struct Benchmark {
    pub name: &'static str,
    pub kind: Kind,
    pub workload: fn(Variant) -> Workload,
}

/// Which form of a benchmark to make.
#[derive(Clone, Copy)]
pub struct Variant {
    pub round: u32,
    /// Whether a plain buffer stands in for the pipe.
    pub copy: bool,
}

pub const ALL: &[Benchmark] = &[
    Benchmark { name: "saxpy", kind: Kind::Kernel, workload: |_| saxpy() },
    Benchmark { name: "mandelbrot", kind: Kind::Kernel, workload: |_| mandelbrot() },
    Benchmark { name: "black-scholes", kind: Kind::Kernel, workload: |_| black_scholes() },
    Benchmark { name: "sgemm", kind: Kind::Kernel, workload: |_| sgemm() },
    Benchmark { name: "reduction", kind: Kind::Kernel, workload: |_| reduction() },
    Benchmark { name: "resize-bytes", kind: Kind::Kernel, workload: |_| images::resize(Unorm8) },
    Benchmark { name: "resize-floats", kind: Kind::Kernel, workload: |_| images::resize(Float) },
    Benchmark { name: "convolution-bytes", kind: Kind::Kernel, workload: |_| images::convolution(Unorm8) },
    Benchmark { name: "convolution-floats", kind: Kind::Kernel, workload: |_| images::convolution(Float) },
    Benchmark { name: "launch-1", kind: Kind::Launch, workload: |_| launch(1, 200) },
    Benchmark { name: "launch-1000", kind: Kind::Launch, workload: |_| launch(1000, 1) },
    Benchmark { name: "pipe-4-plain", kind: Kind::Pipe, workload: |v| pipe(v, 4, 1_000_000, "PLAIN") },
    Benchmark { name: "pipe-4-reserved", kind: Kind::Pipe, workload: |v| pipe(v, 4, 1_000_000, "RESERVED") },
    Benchmark { name: "pipe-64-plain", kind: Kind::Pipe, workload: |v| pipe(v, 64, 256_000, "PLAIN") },
    Benchmark { name: "pipe-64-reserved", kind: Kind::Pipe, workload: |v| pipe(v, 64, 256_000, "RESERVED") },
    Benchmark { name: "pipe-1024-plain", kind: Kind::Pipe, workload: |v| pipe(v, 1024, 16_000, "PLAIN") },
    Benchmark { name: "pipe-1024-reserved", kind: Kind::Pipe, workload: |v| pipe(v, 1024, 16_000, "RESERVED") },
    Benchmark { name: "build-first", kind: Kind::Build { new_process: true }, workload: |v| build(2 * v.round + 1) },
    Benchmark { name: "build-next", kind: Kind::Build { new_process: false }, workload: |v| build(2 * v.round + 2) },
    Benchmark { name: "build-cached", kind: Kind::Build { new_process: true }, workload: |_| build(0) },
];

/// A workload of one launch, whose arguments are `buffers` and then `scalars`. The last buffer is its output.
fn single(
    (source, shader): (&'static str, &'static str),
    kernel: &'static str,
    (global, local): ([usize; 2], [usize; 2]),
    buffers: Vec<Vec<impl Pod>>,
    scalars: &[u32],
    check: Check,
) -> Workload {
    let arguments = (0..buffers.len()).map(Buffer).chain(scalars.iter().copied().map(Scalar)).collect();
    Workload {
        source,
        shader,
        defines: String::new(),
        output: buffers.len() - 1,
        buffers: buffers.iter().map(|contents| cast_slice(contents).to_vec()).collect(),
        images: Vec::new(),
        pipe: None,
        steps: vec![Step { kernel, arguments, global, local }],
        batch: 1,
        waits: 1,
        check,
    }
}

/// Checks that each float of the output is within `tolerance` of its `expected` value.
fn near(tolerance: f64, expected: impl Fn(usize) -> f64 + 'static) -> Check {
    Box::new(move |output, _| {
        for (i, &found) in cast_slice::<_, f32>(output).iter().enumerate() {
            if found.is_nan() || (f64::from(found) - expected(i)).abs() > tolerance {
                return Err(format!("element {i} is {found}, not {}", expected(i)).into());
            }
        }
        Ok(())
    })
}

fn saxpy() -> Workload {
    const N: usize = 1 << 23;
    const A: f32 = 1.5;
    let [x, y] = [1, 2].map(|seed| Random(seed).floats(N, -1.0..1.0));
    let buffers = vec![x.clone(), y.clone(), vec![0.0; N]];
    let check = near(1e-6, move |i| (A * x[i] + y[i]).into());
    single(programs!("saxpy"), "saxpy", ([N, 1], [256, 1]), buffers, &[A.to_bits()], check)
}

fn mandelbrot() -> Workload {
    const SIDE: usize = 1024;
    const PITCH: f32 = 3.0 / SIDE as f32;
    const LIMIT: u32 = 256;
    let steps = |i: usize| {
        let (cx, cy) = ((i % SIDE) as f32 * PITCH - 2.0, (i / SIDE) as f32 * PITCH - 1.5);
        let orbit = std::iter::successors(Some((0f32, 0f32)), |&(x, y)| Some((x * x - y * y + cx, 2.0 * x * y + cy)));
        orbit.take(LIMIT as usize).take_while(|(x, y)| x * x + y * y <= 4.0).count() as u32
    };
    // Fused multiply-adds move a few points on the edge of the set.
    let check: Check = Box::new(move |output, _| match (0..output.len()).filter(|&i| output[i] != steps(i)).count() {
        wrong if wrong > output.len() / 200 => Err(format!("{wrong} points differ").into()),
        _ => Ok(()),
    });
    let (buffers, scalars) = (vec![vec![0u32; SIDE * SIDE]], [SIDE as u32, PITCH.to_bits(), LIMIT]);
    single(programs!("mandelbrot"), "mandelbrot", ([SIDE, SIDE], [16, 16]), buffers, &scalars, check)
}

fn black_scholes() -> Workload {
    const N: usize = 1 << 21;
    const INTEREST: f64 = 0.03;
    const VOLATILITY: f64 = 0.25;
    let normal = |d: f64| {
        let k = 1.0 / (1.0 + 0.2316419 * d.abs());
        let terms = [1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153];
        let tail = 0.39894228 * (-0.5 * d * d).exp() * terms.iter().fold(0.0, |sum, term| (sum + term) * k);
        if d > 0.0 { 1.0 - tail } else { tail }
    };
    let mut random = Random(3);
    let inputs = [10.0..50.0, 10.0..50.0, 0.1..5.0].map(|range| random.floats(N, range));
    let buffers = inputs.iter().cloned().chain([vec![0.0; N]]).collect();
    let check = near(1e-4, move |i| {
        let [spot, strike, term] = inputs.each_ref().map(|input| f64::from(input[i]));
        let deviation = VOLATILITY * term.sqrt();
        let d = ((spot / strike).ln() + (INTEREST + 0.5 * VOLATILITY * VOLATILITY) * term) / deviation;
        spot * normal(d) - strike * (-INTEREST * term).exp() * normal(d - deviation)
    });
    let scalars = [INTEREST, VOLATILITY].map(|scalar| (scalar as f32).to_bits());
    single(programs!("black_scholes"), "black_scholes", ([N, 1], [256, 1]), buffers, &scalars, check)
}

fn sgemm() -> Workload {
    const N: usize = 384;
    let [a, b] = [4, 5].map(|seed| Random(seed).floats(N * N, -1.0..1.0));
    let buffers = vec![a.clone(), b.clone(), vec![0.0; N * N]];
    let check = near(1e-3, move |i| (0..N).map(|k| f64::from(a[i / N * N + k] * b[k * N + i % N])).sum());
    single(programs!("sgemm"), "sgemm", ([N, N], [16, 16]), buffers, &[N as u32], check)
}

fn reduction() -> Workload {
    const N: usize = 1 << 21;
    const GROUP: usize = 256;
    let values = Random(6).floats(N, 0.0..1.0);
    let buffers = vec![values.clone(), vec![0.0; N / GROUP]];
    let check = near(1e-3, move |i| values[i * GROUP..][..GROUP].iter().copied().map(f64::from).sum());
    single(programs!("reduction"), "reduction", ([N, 1], [GROUP, 1]), buffers, &[], check)
}

fn launch(batch: u32, waits: u32) -> Workload {
    let check: Check = Box::new(move |output, samples| match batch * waits * samples {
        launches if output == [launches] => Ok(()),
        launches => Err(format!("{output:?} of {launches} launches ran").into()),
    });
    Workload { batch, waits, ..single(programs!("launch"), "count", ([1, 1], [1, 1]), vec![vec![0u32]], &[], check) }
}

fn build(salt: u32) -> Workload {
    const N: usize = 256;
    let values = Random(7).floats(N, 0.0..1.0);
    let buffers = vec![values.clone(), vec![0.0; N]];
    let sum = move |i: usize| (0..5).map(|k| values[(i + k).saturating_sub(2).min(N - 1)]).sum::<f32>();
    let check = near(1e-3, move |i| f64::from(sum(i).sqrt()) + f64::from(salt));
    let programs = (include_str!("../../kernels/build.cl"), "");
    let workload = single(programs, "smooth", ([N, 1], [64, 1]), buffers, &[N as u32 - 1], check);
    Workload { defines: format!("-DSALT={salt}"), ..workload }
}

/// Moves packets from one buffer into a pipe, and from there into another. The copy takes the same two hops.
fn pipe(variant: Variant, bytes: usize, packets: usize, style: &str) -> Workload {
    let words = bytes / 4;
    let (source, shader) = programs!("pipe");
    let step = |kernel, arguments: [Argument; 2]| Step {
        kernel,
        arguments: arguments.into(),
        global: [packets, 1],
        local: [64, 1],
    };
    let (style, steps) = match variant.copy {
        true => ("COPY", vec![step("copy", [Buffer(0), Buffer(2)]), step("copy", [Buffer(2), Buffer(1)])]),
        false => (style, vec![step("produce", [Buffer(0), Pipe]), step("consume", [Pipe, Buffer(1)])]),
    };
    let sent = (0..(packets * words) as u32).collect();
    Workload {
        source,
        shader,
        defines: format!("-DBYTES={bytes} -DPACKETS={packets} -D{style}"),
        buffers: vec![sent, vec![0; packets * words], vec![0; packets * words], vec![0; 2]],
        images: Vec::new(),
        pipe: (!variant.copy).then_some((bytes as u32, packets as u32)),
        steps,
        batch: 1,
        waits: 1,
        output: 1,
        check: Box::new(move |output, _| each_packet_once(output, words)),
    }
}

/// Whether `received` is the numbers from 0 up, cut into packets of `words` and put in any order.
fn each_packet_once(received: &[u32], words: usize) -> Result<()> {
    let mut packets: Vec<_> = received.chunks(words).collect();
    packets.sort_unstable();
    match packets.concat().into_iter().zip(0..).position(|(found, expected)| found != expected) {
        Some(at) => Err(format!("packet {} was lost, doubled or torn", at / words).into()),
        None => Ok(()),
    }
}
