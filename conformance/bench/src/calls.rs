//! Single calls of the API that move or allocate memory, each followed by a wait.

#![allow(unsafe_code, reason = "a client of a C API")]

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use scoria_conformance::cl3::{self, memory::*};
use scoria_conformance::{Client, Code, Format, Kernel, Memory, Queue, Random, Route, Shape, args};

use crate::Result;
use crate::worker::{answer_rounds, answer_sized_rounds, time};

/// Calls the loader, and returns any error.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        match cl3::load_library().as_ref().map_err(|_| "no loader")?.$name($($argument),*) {
            Some(0) => {}
            code => return Err(Code(code.unwrap_or(-1)).into()),
        }
    };
}

/// Enqueues a command with no events.
macro_rules! enqueue {
    ($name:ident($queue:expr, $($argument:expr),*)) => {
        call!($name($queue.raw(), $($argument,)* 0, null(), null_mut()))
    };
}

const COUNT: &str = "kernel void count(global uint *x) { x[get_global_id(0)] += 1; }";
const ORIGIN: *const usize = [0; 3].as_ptr();

/// What a sample does. Sizes are in bytes.
#[derive(Clone, Copy)]
pub enum Call {
    /// Opens a context and a queue, in a new process.
    Open,
    /// A launch, then a blocking read of so much.
    LaunchAndRead(usize),
    /// A thousand launches with a flush after each.
    LaunchAndFlush,
    /// The enqueueing alone of a launch on an idle device.
    Enqueue,
    /// A launch over all of a `CL_MEM_ALLOC_HOST_PTR` buffer.
    LaunchOnPinned(usize),
    /// Makes a buffer, launches a kernel on its start and releases it.
    Temporary(usize),
    Copy(usize),
    /// A fill of so much, with a pattern of that size.
    Fill(usize, usize),
    /// A blocking transfer.
    Transfer(Direction, Host, usize),
    /// So many rows of that size, a quarter of the pitch, on the device or across the bus.
    Rows(Option<Direction>, usize, usize),
    /// All of a square image with that side, of 4-byte pixels.
    Image(ImageCall, usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Write,
    Read,
}

#[derive(Clone, Copy)]
pub enum Host {
    Pageable,
    /// A mapping of a `CL_MEM_ALLOC_HOST_PTR` buffer.
    Pinned,
}

#[derive(Clone, Copy)]
pub enum ImageCall {
    Transfer(Direction),
    Copy,
    Fill,
    /// To a buffer, and from there to another image.
    ThroughBuffer,
}

impl Call {
    pub fn serve(self) -> Result<()> {
        if let Self::Open = self {
            return answer_rounds(|_| time(|| Ok(Client::open().map(std::mem::forget)?))).map(drop);
        }
        let cl = Client::open()?;
        let bench = Bench { queue: cl.new_queue(), cl };
        let is_right = match self {
            Self::Open => unreachable!("it needs no client"),
            Self::LaunchAndRead(bytes) => bench.launch_and_read(bytes),
            Self::LaunchAndFlush => bench.launch_and_flush(),
            Self::Enqueue => bench.enqueue(),
            Self::LaunchOnPinned(bytes) => bench.launch_on_pinned(bytes),
            Self::Temporary(bytes) => bench.temporary(bytes),
            Self::Copy(bytes) => bench.copy(bytes),
            Self::Fill(bytes, pattern) => bench.fill(bytes, pattern),
            Self::Transfer(direction, host, bytes) => bench.transfer(direction, host, bytes),
            Self::Rows(direction, rows, bytes) => bench.rows(direction, rows, bytes),
            Self::Image(call, side) => bench.image(call, side),
        }?;
        if is_right { Ok(()) } else { Err("the result is wrong".into()) }
    }
}

/// Each method that serves a benchmark returns whether its results were right.
struct Bench {
    queue: Queue,
    cl: Client,
}

fn random_words(bytes: usize, seed: u64) -> Vec<u32> {
    Random(seed).words(bytes / 4)
}

fn set_buffer(kernel: &Kernel, index: u32, buffer: *mut c_void) -> Result<()> {
    call!(clSetKernelArg(kernel.raw(), index, size_of::<usize>(), (&raw const buffer).cast()));
    Ok(())
}

impl Bench {
    /// Times `work` and a wait. Returns how often it has run.
    fn repeat(&self, mut work: impl FnMut() -> Result<()>) -> Result<u32> {
        answer_sized_rounds(|times| {
            time(|| (0..times).try_for_each(|_| work().and_then(|()| Ok(self.queue.finish()?))))
        })
    }

    /// Builds it as OpenCL C 1.2, which every peer has.
    fn kernel(&self, source: &str, name: &str) -> Kernel {
        self.cl.build_with(Route::Source, source, "-cl-std=CL1.2").kernel(name)
    }

    fn counter(&self) -> Kernel {
        self.kernel(COUNT, "count")
    }

    fn uninitialised(&self, flags: u64, bytes: usize) -> Result<Memory> {
        // SAFETY: there is no host pointer, and the handle is new.
        Ok(unsafe { Memory::from_raw(create_buffer(self.cl.context(), flags, bytes, null_mut()).map_err(Code)?) })
    }

    fn launch_and_read(&self, bytes: usize) -> Result<bool> {
        let mut counts = vec![0u32; bytes / 4];
        let buffer = self.cl.buffer(&counts);
        let kernel = self.counter().with(args![&buffer]);
        let runs = self.repeat(|| {
            self.queue.launch_unobserved(&kernel, counts.len())?;
            enqueue!(clEnqueueReadBuffer(self.queue, buffer.raw(), 1, 0, bytes, counts.as_mut_ptr().cast()));
            Ok(())
        })?;
        Ok(counts.iter().all(|&count| count == runs))
    }

    fn launch_and_flush(&self) -> Result<bool> {
        let buffer = self.cl.buffer(&[0u32]);
        let kernel = self.counter().with(args![&buffer]);
        let launch = |_| self.queue.launch_unobserved(&kernel, 1).map(|()| self.queue.flush());
        let runs = self.repeat(|| Ok((0..1000).try_for_each(launch)?))?;
        Ok(self.cl.read(&buffer) == [1000 * runs])
    }

    fn enqueue(&self) -> Result<bool> {
        let buffer = self.cl.buffer(&[0u32]);
        let kernel = self.counter().with(args![&buffer]);
        let once = |_| -> Result<f64> {
            let seconds = time(|| Ok(self.queue.launch_unobserved(&kernel, 1)?))?;
            self.queue.finish()?;
            Ok(seconds)
        };
        let runs = answer_sized_rounds(|times| (0..times).map(once).sum())?;
        Ok(self.cl.read(&buffer) == [runs])
    }

    fn launch_on_pinned(&self, bytes: usize) -> Result<bool> {
        let mut zeros = vec![0u32; bytes / 4];
        let flags = CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;
        // SAFETY: the driver only reads the zeros, during the call.
        let buffer = unsafe { self.cl.buffer_at(flags, zeros.as_mut_ptr(), zeros.len()) };
        let kernel = self.counter().with(args![&buffer]);
        let runs = self.repeat(|| Ok(self.queue.launch_unobserved(&kernel, zeros.len())?))?;
        Ok(self.cl.read(&buffer).iter().all(|&count| count == runs))
    }

    fn temporary(&self, bytes: usize) -> Result<bool> {
        let source = "kernel void use(global uint *x, global uint *runs) { x[5] = 1; *runs += x[5]; }";
        let kernel = self.kernel(source, "use");
        let counted = self.cl.buffer(&[0u32]);
        set_buffer(&kernel, 1, counted.raw())?;
        let runs = self.repeat(|| {
            let buffer = self.uninitialised(0, bytes)?;
            set_buffer(&kernel, 0, buffer.raw())?;
            Ok(self.queue.launch_unobserved(&kernel, 1)?)
        })?;
        Ok(self.cl.read(&counted) == [runs])
    }

    fn copy(&self, bytes: usize) -> Result<bool> {
        let data = random_words(bytes, 1);
        let [from, to] = [&data, &vec![0; data.len()]].map(|words| self.cl.buffer(words));
        self.repeat(|| {
            enqueue!(clEnqueueCopyBuffer(self.queue, from.raw(), to.raw(), 0, 0, bytes));
            Ok(())
        })?;
        Ok(self.cl.read(&to) == data)
    }

    fn fill(&self, bytes: usize, pattern_bytes: usize) -> Result<bool> {
        let pattern = random_words(pattern_bytes, 1);
        let buffer = self.cl.buffer(&vec![0u32; bytes / 4]);
        self.repeat(|| {
            enqueue!(clEnqueueFillBuffer(self.queue, buffer.raw(), pattern.as_ptr().cast(), pattern_bytes, 0, bytes));
            Ok(())
        })?;
        Ok(self.cl.read(&buffer).chunks(pattern.len()).all(|chunk| chunk == pattern))
    }

    fn transfer(&self, direction: Direction, host: Host, bytes: usize) -> Result<bool> {
        let buffer = self.cl.buffer(&random_words(bytes, 1));
        let mut pageable = random_words(bytes, 2);
        let pinned = self.uninitialised(CL_MEM_ALLOC_HOST_PTR, bytes)?;
        let data = match host {
            Host::Pageable => &mut pageable[..],
            // SAFETY: the map blocks, and its words stay mapped for as long as the buffer lives.
            Host::Pinned => unsafe {
                let mut start = null_mut();
                let flags = CL_MAP_READ | CL_MAP_WRITE;
                let queue = self.queue.raw();
                cl3::command_queue::enqueue_map_buffer(queue, pinned.raw(), 1, flags, 0, bytes, &mut start, 0, null())
                    .map_err(Code)?;
                let words = std::slice::from_raw_parts_mut(start.cast::<u32>(), bytes / 4);
                words.copy_from_slice(&pageable);
                words
            },
        };
        let raw = buffer.raw();
        let start = data.as_mut_ptr().cast();
        self.repeat(|| {
            match direction {
                Direction::Write => enqueue!(clEnqueueWriteBuffer(self.queue, raw, 1, 0, bytes, start)),
                Direction::Read => enqueue!(clEnqueueReadBuffer(self.queue, raw, 1, 0, bytes, start)),
            }
            Ok(())
        })?;
        Ok(self.cl.read(&buffer) == data)
    }

    fn rows(&self, direction: Option<Direction>, rows: usize, bytes: usize) -> Result<bool> {
        let pitch = 4 * bytes;
        let wide = self.cl.buffer(&random_words(rows * pitch, 1));
        let mut packed = random_words(rows * bytes, 2);
        let on_device = self.cl.buffer(&packed);
        let queue = &self.queue;
        let region = [bytes, rows, 1];
        let raw = wide.raw();
        let region = region.as_ptr();
        let host = packed.as_mut_ptr().cast();
        self.repeat(|| {
            match direction {
                None => {
                    enqueue!(clEnqueueCopyBufferRect(
                        queue,
                        raw,
                        on_device.raw(),
                        ORIGIN,
                        ORIGIN,
                        region,
                        pitch,
                        0,
                        0,
                        0
                    ))
                }
                Some(Direction::Write) => {
                    enqueue!(clEnqueueWriteBufferRect(queue, raw, 1, ORIGIN, ORIGIN, region, pitch, 0, 0, 0, host))
                }
                Some(Direction::Read) => {
                    enqueue!(clEnqueueReadBufferRect(queue, raw, 1, ORIGIN, ORIGIN, region, pitch, 0, 0, 0, host))
                }
            }
            Ok(())
        })?;
        if direction.is_none() {
            packed = self.cl.read(&on_device);
        }
        Ok(self.cl.read(&wide).chunks(bytes / 4).step_by(4).eq(packed.chunks(bytes / 4)))
    }

    fn image(&self, call: ImageCall, side: usize) -> Result<bool> {
        let [mut host, other] = [1, 2].map(|seed| random_words(4 * side * side, seed));
        let shape = Shape::D2(side, side);
        let [source, image] =
            [&host, &other].map(|pixels| self.cl.image(Format(CL_RGBA, CL_UNORM_INT8), shape, pixels));
        let between = self.cl.buffer(&other);
        let queue = &self.queue;
        let region = shape.region();
        let red = [1f32, 0.0, 0.0, 0.0];
        let from = source.raw();
        let to = image.raw();
        let region = region.as_ptr();
        let pixels = host.as_mut_ptr().cast();
        self.repeat(|| {
            match call {
                ImageCall::Transfer(Direction::Write) => {
                    enqueue!(clEnqueueWriteImage(queue, to, 1, ORIGIN, region, 0, 0, pixels))
                }
                ImageCall::Transfer(Direction::Read) => {
                    enqueue!(clEnqueueReadImage(queue, to, 1, ORIGIN, region, 0, 0, pixels))
                }
                ImageCall::Copy => enqueue!(clEnqueueCopyImage(queue, from, to, ORIGIN, ORIGIN, region)),
                ImageCall::Fill => enqueue!(clEnqueueFillImage(queue, to, red.as_ptr().cast(), ORIGIN, region)),
                ImageCall::ThroughBuffer => {
                    enqueue!(clEnqueueCopyImageToBuffer(queue, from, between.raw(), ORIGIN, region, 0));
                    enqueue!(clEnqueueCopyBufferToImage(queue, between.raw(), to, 0, ORIGIN, region));
                }
            }
            Ok(())
        })?;
        if let ImageCall::Fill = call {
            host.fill(255);
        }
        Ok(self.cl.read_image::<u32>(&image) == host)
    }
}
