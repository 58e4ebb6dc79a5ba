//! Runs a workload through OpenCL.

use scoria_conformance::{
    Arg, Buffer, Client, CommandBuffer, Format, Image, Kernel, Pipe, Queue, Range, Shape, cl3::memory,
};

use crate::{
    Result,
    workload::{Argument, Channel, Engine, Step, Workload},
};

pub struct OpenCl<'a> {
    cl: &'a Client,
    queue: &'a Queue,
    recorded: Option<CommandBuffer>,
    kernels: Vec<Kernel>,
    buffers: Vec<Storage>,
    _pipe: Option<Pipe>,
}

enum Storage {
    Buffer(Buffer<u32>),
    Image(Image),
}

impl<'a> OpenCl<'a> {
    pub fn new(cl: &'a Client, queue: &'a Queue, workload: &Workload) -> Result<Self> {
        // PoCL 7 loses its image functions if OpenCL C 1.2, the default, is asked for by name.
        let standard = if workload.pipe.is_some() { "-cl-std=CL2.0" } else { "" };
        let program = cl.try_source(workload.source, &format!("{standard} {}", workload.defines))?;
        let store = |(index, contents): (usize, &Vec<u32>)| {
            let Some(image) = workload.images.get(index) else { return Storage::Buffer(cl.buffer(contents)) };
            let channel = match image.channel {
                Channel::Unorm8 => memory::CL_UNORM_INT8,
                Channel::Float => memory::CL_FLOAT,
            };
            Storage::Image(cl.image(Format(memory::CL_RGBA, channel), Shape::D2(image.side, image.side), contents))
        };
        let buffers: Vec<_> = workload.buffers.iter().enumerate().map(store).collect();
        let pipe = workload.pipe.map(|(size, packets)| cl.pipe(size, packets)).transpose()?;
        let bind = |argument: &Argument| match *argument {
            Argument::Buffer(index) => match &buffers[index] {
                Storage::Buffer(buffer) => Arg::from(buffer),
                Storage::Image(image) => Arg::from(image),
            },
            Argument::Pipe => pipe.as_ref().map_or(Arg::Null, Arg::from),
            Argument::Scalar(bits) => Arg::from(bits),
        };
        let kernels =
            workload.steps.iter().map(|step| program.kernel(step.kernel).with(step.arguments.iter().map(bind)));
        Ok(Self { cl, queue, recorded: None, kernels: kernels.collect(), buffers, _pipe: pipe })
    }

    /// The launches of one batch.
    fn launches(&self, workload: &Workload) -> impl Iterator<Item = (&Kernel, Range)> {
        let range = |step: &Step| match (step.global, step.local) {
            ([global, 1], [local, 1]) => Range::new(global).local(local),
            (global, local) => Range::new(global).local(local),
        };
        (0..workload.batch).flat_map(move |_| self.kernels.iter().zip(workload.steps.iter().map(range)))
    }
}

impl Engine for OpenCl<'_> {
    fn record(&mut self, workload: &Workload) -> Result<()> {
        let commands = self.cl.command_buffer(self.queue, 0);
        self.launches(workload).try_for_each(|(kernel, range)| commands.launch_fixed(kernel, range))?;
        Ok(self.recorded.insert(commands).finalize()?)
    }

    fn run(&mut self, workload: &Workload) -> Result<()> {
        match &self.recorded {
            Some(commands) => commands.run(self.queue).map(drop),
            None => self.launches(workload).try_for_each(|(kernel, range)| self.queue.launch_unobserved(kernel, range)),
        }?;
        Ok(self.queue.finish()?)
    }

    fn read(&mut self, buffer: usize) -> Result<Vec<u32>> {
        Ok(match &self.buffers[buffer] {
            Storage::Buffer(buffer) => self.cl.read(buffer),
            Storage::Image(image) => self.cl.read_image(image),
        })
    }
}
