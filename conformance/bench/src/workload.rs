//! A benchmark as plain data, which OpenCL and Vulkan both run.

use crate::Result;

/// Programs, their data and their launches.
pub struct Workload {
    /// OpenCL C.
    pub source: &'static str,
    /// GLSL, less its version and group size. It sees all `buffers` as bindings, a step's scalars as push constants,
    /// and a macro `KERNEL_name`. It is empty if there is no shader.
    pub shader: &'static str,
    /// Macros for both, as `-D` options.
    pub defines: String,
    /// The buffers' first contents.
    pub buffers: Vec<Vec<u32>>,
    /// The first so many `buffers` are these images.
    pub images: Vec<Image>,
    /// The packet size and capacity of the pipe, if there is one.
    pub pipe: Option<(u32, u32)>,
    /// The launches, in order.
    pub steps: Vec<Step>,
    /// How many times the steps are enqueued before a wait.
    pub batch: u32,
    /// How many such batches one sample averages.
    pub waits: u32,
    /// The index of the buffer that `check` reads.
    pub output: usize,
    /// Judges the output, given also how many samples have been taken.
    pub check: Check,
}

pub type Check = Box<dyn Fn(&[u32], u32) -> Result<()>>;

/// A square image with red, green, blue and alpha.
#[derive(Clone, Copy)]
pub struct Image {
    pub channel: Channel,
    pub side: usize,
    /// How the shader's sampler reads it, which the kernel says for itself. An image with none is written.
    pub sampling: Option<Sampling>,
}

impl Image {
    pub fn words(self) -> usize {
        match self.channel {
            Channel::Unorm8 => self.side * self.side,
            Channel::Float => self.side * self.side * 4,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Channel {
    Unorm8,
    Float,
}

/// Both clamp to the edge.
#[derive(Clone, Copy)]
pub enum Sampling {
    NormalizedLinear,
    Nearest,
}

/// One launch.
pub struct Step {
    pub kernel: &'static str,
    pub arguments: Vec<Argument>,
    pub global: [usize; 2],
    pub local: [usize; 2],
}

#[derive(Clone, Copy)]
pub enum Argument {
    Buffer(usize),
    Pipe,
    /// The bits of a `uint` or `float`.
    Scalar(u32),
}

/// A workload, built and ready on one API.
pub trait Engine {
    /// Records one batch in a command buffer, for all later runs to replay.
    fn record(&mut self, workload: &Workload) -> Result<()>;
    /// Enqueues one batch and waits for it.
    fn run(&mut self, workload: &Workload) -> Result<()>;
    /// A buffer's contents.
    fn read(&mut self, buffer: usize) -> Result<Vec<u32>>;
}
