//! The benchmarks.

use bytemuck::{Pod, cast_slice};
use scoria_conformance::Random;

use self::Data::{Buffers, Doubles, Images};
use crate::{
    Result,
    calls::{Call, Direction::*, Host::*, ImageCall},
    transfer::Transfer,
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

/// Kernels that have no shader to compare with.
macro_rules! kernels {
    ($name:literal) => {
        (include_str!(concat!("../../kernels/", $name, ".cl")), "")
    };
}

mod buffers;
mod bytes;
mod doubles;
mod growth;
mod images;
mod integers;
mod matrices;

pub struct Benchmark {
    pub name: &'static str,
    pub task: Task,
}

/// What one sample of a benchmark covers.
#[derive(Clone, Copy)]
pub enum Task {
    /// Enqueueing a kernel and waiting for it. These make the geometric means.
    Kernel(Make, Data),
    /// The same, for a kernel that does next to nothing.
    Launch(Make),
    /// The same, for launches that were recorded in a command buffer.
    Replay(Make),
    /// The CPU time that this takes on the application's thread.
    ReplayCost(Make),
    /// Enqueueing a producer and a consumer, and waiting for them.
    Pipe(Make, Size),
    /// The same, for seconds of work.
    Long(Make),
    /// Everything from source to the first result, on an open context.
    Build(Make, Data, Process),
    /// From a built program to the first results of its sixteen kernels.
    Several,
    Transfer(Transfer),
    Call(Call),
    /// One product of matrices with that side by CLBlast, which builds its kernels during a process's first.
    Clblast(usize, Process),
    /// A whole run of hashcat, with empty caches.
    Hashcat,
    /// A million of its MD5 hashes, at the speed that its own benchmark finds.
    HashcatSpeed,
    /// A batch of transforms by clFFT.
    Clfft,
    /// A step of an application, by a script that is given the benchmark's name and answers rounds as workers do.
    Python(&'static str),
    /// The same as a build, for a long kernel.
    Growth(Make),
}

pub type Make = fn(Variant) -> Workload;

/// What a kernel works on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Data {
    Buffers,
    /// Buffers of doubles.
    Doubles,
    Images,
}

/// Whether the data would take a CPU long.
#[derive(Clone, Copy)]
pub enum Size {
    Small,
    Large,
}

/// Whether a sample has a process of its own.
#[derive(Clone, Copy)]
pub enum Process {
    New,
    Same,
}

impl Task {
    /// Whether it takes minutes, or needs more than a driver.
    pub fn is_application(self) -> bool {
        matches!(
            self,
            Self::Clblast(..)
                | Self::Hashcat
                | Self::HashcatSpeed
                | Self::Clfft
                | Self::Python(_)
                | Self::Pipe(_, Size::Large)
                | Self::Growth(_)
                | Self::Long(_)
        )
    }

    pub fn has_doubles(self) -> bool {
        matches!(self, Self::Kernel(_, Doubles) | Self::Build(_, Doubles, _))
    }

    pub fn needs_new_process(self) -> bool {
        matches!(
            self,
            Self::Build(.., Process::New) | Self::Clblast(_, Process::New) | Self::Hashcat | Self::Call(Call::Open)
        )
    }
}

/// Which form of a benchmark to make.
#[derive(Clone, Copy)]
pub struct Variant {
    pub round: u32,
    /// Whether a plain buffer stands in for the pipe.
    pub copy: bool,
}

const MIB: usize = 1 << 20;
const FRAMES: &str = include_str!("../frames.py");
const MOLECULES: &str = include_str!("../molecules.py");
const TENSORS: &str = include_str!("../tensors.py");

pub const ALL: &[Benchmark] = &[
    Benchmark { name: "saxpy", task: Task::Kernel(|_| buffers::saxpy(), Buffers) },
    Benchmark { name: "stencil", task: Task::Kernel(|_| buffers::stencil(), Buffers) },
    Benchmark { name: "sgemm", task: Task::Kernel(|_| buffers::sgemm(), Buffers) },
    Benchmark { name: "sparse", task: Task::Kernel(|_| buffers::sparse(), Buffers) },
    Benchmark { name: "reduction", task: Task::Kernel(|_| buffers::reduction(), Buffers) },
    Benchmark { name: "scan", task: Task::Kernel(|_| buffers::scan(), Buffers) },
    Benchmark { name: "histogram", task: Task::Kernel(|_| buffers::histogram(), Buffers) },
    Benchmark { name: "hashing", task: Task::Kernel(|_| buffers::hashing(), Buffers) },
    Benchmark { name: "black-scholes", task: Task::Kernel(|_| buffers::black_scholes(), Buffers) },
    Benchmark { name: "mandelbrot", task: Task::Kernel(|_| buffers::mandelbrot(), Buffers) },
    Benchmark { name: "n-body", task: Task::Kernel(|_| buffers::n_body(), Buffers) },
    Benchmark { name: "transpose", task: Task::Kernel(|_| matrices::transpose(), Buffers) },
    Benchmark { name: "gemv-rows", task: Task::Kernel(|_| matrices::gemv("gemv_rows", 1), Buffers) },
    Benchmark { name: "gemv-groups", task: Task::Kernel(|_| matrices::gemv("gemv_groups", 64), Buffers) },
    Benchmark { name: "matmul", task: Task::Kernel(|_| matrices::matmul(), Buffers) },
    Benchmark { name: "fir", task: Task::Kernel(|_| matrices::fir(), Buffers) },
    Benchmark { name: "bitonic", task: Task::Kernel(|_| integers::bitonic(), Buffers) },
    Benchmark { name: "search", task: Task::Kernel(|_| integers::search(), Buffers) },
    Benchmark { name: "chain", task: Task::Kernel(|_| integers::chain(), Buffers) },
    Benchmark { name: "xtea", task: Task::Kernel(|_| integers::xtea(), Buffers) },
    Benchmark { name: "brighten", task: Task::Kernel(|_| bytes::brighten(), Buffers) },
    Benchmark { name: "grey", task: Task::Kernel(|_| bytes::grey(), Buffers) },
    Benchmark { name: "sobel", task: Task::Kernel(|_| bytes::sobel(), Buffers) },
    Benchmark { name: "daxpy", task: Task::Kernel(|_| doubles::daxpy(), Doubles) },
    Benchmark { name: "horner", task: Task::Kernel(|_| doubles::horner(), Doubles) },
    Benchmark { name: "dgemm", task: Task::Kernel(|_| doubles::dgemm(), Doubles) },
    Benchmark { name: "fft", task: Task::Kernel(|_| doubles::fft(100_032), Doubles) },
    Benchmark { name: "resize-bytes", task: Task::Kernel(|_| images::resize(Unorm8), Images) },
    Benchmark { name: "resize-floats", task: Task::Kernel(|_| images::resize(Float), Images) },
    Benchmark { name: "convolution-bytes", task: Task::Kernel(|_| images::convolution(Unorm8), Images) },
    Benchmark { name: "convolution-floats", task: Task::Kernel(|_| images::convolution(Float), Images) },
    Benchmark { name: "launch-1", task: Task::Launch(|_| launch(1, 200)) },
    Benchmark { name: "launch-1000", task: Task::Launch(|_| launch(1000, 1)) },
    Benchmark { name: "replay-1000", task: Task::Replay(|_| launch(1000, 4)) },
    Benchmark { name: "replay-1000-host", task: Task::ReplayCost(|_| launch(1000, 4)) },
    Benchmark { name: "long-launch", task: Task::Long(|_| spin(1 << 23, 1)) },
    Benchmark { name: "long-run", task: Task::Long(|_| spin(1 << 14, 500)) },
    Benchmark { name: "pipe-4-plain", task: Task::Pipe(|v| pipe(v, 4, 1_000_000, "PLAIN"), Size::Small) },
    Benchmark { name: "pipe-4-reserved", task: Task::Pipe(|v| pipe(v, 4, 1_000_000, "RESERVED"), Size::Small) },
    Benchmark { name: "pipe-64-plain", task: Task::Pipe(|v| pipe(v, 64, 256_000, "PLAIN"), Size::Small) },
    Benchmark { name: "pipe-64-reserved", task: Task::Pipe(|v| pipe(v, 64, 256_000, "RESERVED"), Size::Small) },
    Benchmark { name: "pipe-1024-plain", task: Task::Pipe(|v| pipe(v, 1024, 16_000, "PLAIN"), Size::Small) },
    Benchmark { name: "pipe-1024-reserved", task: Task::Pipe(|v| pipe(v, 1024, 16_000, "RESERVED"), Size::Small) },
    Benchmark { name: "pipe-4-plain-256m", task: Task::Pipe(|v| pipe(v, 4, 256 * MIB / 4, "PLAIN"), Size::Large) },
    Benchmark {
        name: "pipe-4-reserved-256m",
        task: Task::Pipe(|v| pipe(v, 4, 256 * MIB / 4, "RESERVED"), Size::Large),
    },
    Benchmark { name: "pipe-64-plain-256m", task: Task::Pipe(|v| pipe(v, 64, 256 * MIB / 64, "PLAIN"), Size::Large) },
    Benchmark {
        name: "pipe-64-reserved-256m",
        task: Task::Pipe(|v| pipe(v, 64, 256 * MIB / 64, "RESERVED"), Size::Large),
    },
    Benchmark {
        name: "pipe-1024-plain-256m",
        task: Task::Pipe(|v| pipe(v, 1024, 256 * MIB / 1024, "PLAIN"), Size::Large),
    },
    Benchmark {
        name: "pipe-1024-reserved-256m",
        task: Task::Pipe(|v| pipe(v, 1024, 256 * MIB / 1024, "RESERVED"), Size::Large),
    },
    Benchmark { name: "call-context", task: Task::Call(Call::Open) },
    Benchmark { name: "call-launch-read-1k", task: Task::Call(Call::LaunchAndRead(1024)) },
    Benchmark { name: "call-launch-flushed", task: Task::Call(Call::LaunchAndFlush) },
    Benchmark { name: "call-launch-enqueue", task: Task::Call(Call::Enqueue) },
    Benchmark { name: "call-launch-pinned-16m", task: Task::Call(Call::LaunchOnPinned(16 * MIB)) },
    Benchmark { name: "call-temporary-1m", task: Task::Call(Call::Temporary(MIB)) },
    Benchmark { name: "call-temporary-64m", task: Task::Call(Call::Temporary(64 * MIB)) },
    Benchmark { name: "call-copy-4k", task: Task::Call(Call::Copy(4096)) },
    Benchmark { name: "call-copy-256m", task: Task::Call(Call::Copy(256 * MIB)) },
    Benchmark { name: "call-fill-4k", task: Task::Call(Call::Fill(4096, 4)) },
    Benchmark { name: "call-fill-double-256m", task: Task::Call(Call::Fill(256 * MIB, 8)) },
    Benchmark { name: "call-fill-wide-16m", task: Task::Call(Call::Fill(16 * MIB, 128)) },
    Benchmark { name: "call-write-8", task: Task::Call(Call::Transfer(Write, Pageable, 8)) },
    Benchmark { name: "call-read-8", task: Task::Call(Call::Transfer(Read, Pageable, 8)) },
    Benchmark { name: "call-write-1m", task: Task::Call(Call::Transfer(Write, Pageable, MIB)) },
    Benchmark { name: "call-read-1m", task: Task::Call(Call::Transfer(Read, Pageable, MIB)) },
    Benchmark { name: "call-write-pinned-256m", task: Task::Call(Call::Transfer(Write, Pinned, 256 * MIB)) },
    Benchmark { name: "call-read-pinned-256m", task: Task::Call(Call::Transfer(Read, Pinned, 256 * MIB)) },
    Benchmark { name: "call-rows-copy", task: Task::Call(Call::Rows(None, 8192, 16)) },
    Benchmark { name: "call-rows-write", task: Task::Call(Call::Rows(Some(Write), 8192, 16)) },
    Benchmark { name: "call-rows-read", task: Task::Call(Call::Rows(Some(Read), 8192, 16)) },
    Benchmark { name: "call-rows-copy-wide", task: Task::Call(Call::Rows(None, 2048, 4096)) },
    Benchmark { name: "call-image-write", task: Task::Call(Call::Image(ImageCall::Transfer(Write), 2048)) },
    Benchmark { name: "call-image-read", task: Task::Call(Call::Image(ImageCall::Transfer(Read), 2048)) },
    Benchmark { name: "call-image-read-small", task: Task::Call(Call::Image(ImageCall::Transfer(Read), 16)) },
    Benchmark { name: "call-image-copy", task: Task::Call(Call::Image(ImageCall::Copy, 2048)) },
    Benchmark { name: "call-image-fill", task: Task::Call(Call::Image(ImageCall::Fill, 2048)) },
    Benchmark { name: "call-image-via-buffer", task: Task::Call(Call::Image(ImageCall::ThroughBuffer, 2048)) },
    Benchmark { name: "transfer-write", task: Task::Transfer(Transfer::Write) },
    Benchmark { name: "transfer-read", task: Task::Transfer(Transfer::Read) },
    Benchmark { name: "transfer-map", task: Task::Transfer(Transfer::Map) },
    Benchmark { name: "build-first", task: Task::Build(|v| build(2 * v.round + 1), Buffers, Process::New) },
    Benchmark { name: "build-next", task: Task::Build(|v| build(2 * v.round + 2), Buffers, Process::Same) },
    Benchmark { name: "build-cached", task: Task::Build(|_| build(0), Buffers, Process::New) },
    Benchmark { name: "build-doubles", task: Task::Build(|v| doubles::fft_to_build(v.round), Doubles, Process::Same) },
    Benchmark { name: "build-several", task: Task::Several },
    Benchmark { name: "clblast-first", task: Task::Clblast(512, Process::New) },
    Benchmark { name: "clblast-next", task: Task::Clblast(512, Process::Same) },
    Benchmark { name: "clblast-large", task: Task::Clblast(2048, Process::Same) },
    Benchmark { name: "hashcat-first", task: Task::Hashcat },
    Benchmark { name: "hashcat-next", task: Task::HashcatSpeed },
    Benchmark { name: "clfft-next", task: Task::Clfft },
    Benchmark { name: "opencv-bilateral", task: Task::Python(FRAMES) },
    Benchmark { name: "opencv-blur", task: Task::Python(FRAMES) },
    Benchmark { name: "opencv-canny", task: Task::Python(FRAMES) },
    Benchmark { name: "opencv-grey", task: Task::Python(FRAMES) },
    Benchmark { name: "opencv-median", task: Task::Python(FRAMES) },
    Benchmark { name: "opencv-resize", task: Task::Python(FRAMES) },
    Benchmark { name: "opencv-sobel", task: Task::Python(FRAMES) },
    Benchmark { name: "opencv-warp", task: Task::Python(FRAMES) },
    Benchmark { name: "openmm-next", task: Task::Python(MOLECULES) },
    Benchmark { name: "openmm-large", task: Task::Python(MOLECULES) },
    Benchmark { name: "tinygrad-product", task: Task::Python(TENSORS) },
    Benchmark { name: "tinygrad-training", task: Task::Python(TENSORS) },
    Benchmark { name: "tinygrad-attention", task: Task::Python(TENSORS) },
    Benchmark { name: "tinygrad-product-large", task: Task::Python(TENSORS) },
    Benchmark { name: "tinygrad-training-large", task: Task::Python(TENSORS) },
    Benchmark { name: "tinygrad-attention-large", task: Task::Python(TENSORS) },
    Benchmark { name: "growth-arithmetic-100", task: Task::Growth(|v| growth::kernel(v, growth::ARITHMETIC, 100)) },
    Benchmark { name: "growth-arithmetic-1000", task: Task::Growth(|v| growth::kernel(v, growth::ARITHMETIC, 1000)) },
    Benchmark { name: "growth-accesses-100", task: Task::Growth(|v| growth::kernel(v, growth::ACCESSES, 100)) },
    Benchmark { name: "growth-accesses-1000", task: Task::Growth(|v| growth::kernel(v, growth::ACCESSES, 1000)) },
    Benchmark { name: "growth-branches-100", task: Task::Growth(|v| growth::kernel(v, growth::BRANCHES, 100)) },
    Benchmark { name: "growth-branches-1000", task: Task::Growth(|v| growth::kernel(v, growth::BRANCHES, 1000)) },
    Benchmark { name: "growth-loops-10", task: Task::Growth(|v| growth::kernel(v, growth::LOOPS, 10)) },
    Benchmark { name: "growth-loops-100", task: Task::Growth(|v| growth::kernel(v, growth::LOOPS, 100)) },
    Benchmark { name: "growth-calls-100", task: Task::Growth(|v| growth::kernel(v, growth::CALLS, 100)) },
    Benchmark { name: "growth-calls-1000", task: Task::Growth(|v| growth::kernel(v, growth::CALLS, 1000)) },
    Benchmark { name: "growth-builtins-100", task: Task::Growth(|v| growth::kernel(v, growth::BUILTINS, 100)) },
    Benchmark { name: "growth-builtins-1000", task: Task::Growth(|v| growth::kernel(v, growth::BUILTINS, 1000)) },
    Benchmark { name: "growth-doubles-100", task: Task::Growth(|v| growth::kernel(v, growth::DOUBLES, 100)) },
    Benchmark { name: "growth-doubles-1000", task: Task::Growth(|v| growth::kernel(v, growth::DOUBLES, 1000)) },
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

/// Checks each word of the output against `expected`, which is also given how many samples have been taken.
fn exactly(expected: impl Fn(usize, u32) -> u32 + 'static) -> Check {
    Box::new(move |output, samples| match (0..output.len()).find(|&i| output[i] != expected(i, samples)) {
        Some(i) => Err(format!("element {i} is {}, not {}", output[i], expected(i, samples)).into()),
        None => Ok(()),
    })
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

fn launch(batch: u32, waits: u32) -> Workload {
    let check: Check = Box::new(move |output, samples| match batch * waits * samples {
        launches if output == [launches] => Ok(()),
        launches => Err(format!("{output:?} of {launches} launches ran").into()),
    });
    Workload { batch, waits, ..single(programs!("launch"), "count", ([1, 1], [1, 1]), vec![vec![0u32]], &[], check) }
}

/// So many `launches` of so many work-`items`.
fn spin(items: usize, launches: u32) -> Workload {
    const STEPS: u32 = 1200;
    let step = |value: u32, step| (value ^ value >> 7).wrapping_mul(2_654_435_761).wrapping_add(step);
    let values: Vec<_> = (0..64).map(|seed| (0..STEPS).fold(seed, step)).collect();
    let check = exactly(move |i, samples| values[i % 64].wrapping_mul(launches * samples));
    let workload = single(kernels!("spin"), "spin", ([items, 1], [64, 1]), vec![vec![0u32; items]], &[STEPS], check);
    Workload { batch: launches, ..workload }
}

fn build(salt: u32) -> Workload {
    const N: usize = 256;
    let values = Random(7).floats(N, 0.0..1.0);
    let buffers = vec![values.clone(), vec![0.0; N]];
    let sum = move |i: usize| (0..5).map(|k| values[(i + k).saturating_sub(2).min(N - 1)]).sum::<f32>();
    let check = near(1e-3, move |i| f64::from(sum(i).sqrt()) + f64::from(salt));
    let workload = single(kernels!("build"), "smooth", ([N, 1], [64, 1]), buffers, &[N as u32 - 1], check);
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
    let mut has_arrived = vec![false; received.len() / words];
    for (place, packet) in received.chunks(words).enumerate() {
        let first = packet[0] as usize;
        let is_whole =
            first.is_multiple_of(words) && packet.iter().zip(first..).all(|(&word, sent)| word as usize == sent);
        if !is_whole || has_arrived.get_mut(first / words).is_none_or(|arrived| std::mem::replace(arrived, true)) {
            return Err(format!("packet {place} was doubled or torn").into());
        }
    }
    Ok(())
}
