//! Runs a workload through OpenCL.

use scoria_conformance::{Arg, Buffer, Client, Kernel, Pipe, Queue, Range};

use crate::{
    Result,
    workload::{Argument, Engine, Workload},
};

pub struct OpenCl<'a> {
    cl: &'a Client,
    queue: &'a Queue,
    kernels: Vec<Kernel>,
    buffers: Vec<Buffer<u32>>,
    _pipe: Option<Pipe>,
}

impl<'a> OpenCl<'a> {
    pub fn new(cl: &'a Client, queue: &'a Queue, workload: &Workload) -> Result<Self> {
        let standard = if workload.pipe.is_some() { "CL2.0" } else { "CL1.2" };
        let program = cl.try_source(workload.source, &format!("-cl-std={standard} {}", workload.defines))?;
        let buffers: Vec<_> = workload.buffers.iter().map(|contents| cl.buffer(contents)).collect();
        let pipe = workload.pipe.map(|(size, packets)| cl.pipe(size, packets)).transpose()?;
        let bind = |argument: &Argument| match *argument {
            Argument::Buffer(index) => Arg::from(&buffers[index]),
            Argument::Pipe => pipe.as_ref().map_or(Arg::Null, Arg::from),
            Argument::Scalar(bits) => Arg::from(bits),
        };
        let kernels =
            workload.steps.iter().map(|step| program.kernel(step.kernel).with(step.arguments.iter().map(bind)));
        Ok(Self { cl, queue, kernels: kernels.collect(), buffers, _pipe: pipe })
    }
}

impl Engine for OpenCl<'_> {
    fn run(&mut self, workload: &Workload) -> Result<()> {
        for _ in 0..workload.batch {
            for (step, kernel) in workload.steps.iter().zip(&self.kernels) {
                let range = match (step.global, step.local) {
                    ([global, 1], [local, 1]) => Range::new(global).local(local),
                    (global, local) => Range::new(global).local(local),
                };
                self.queue.launch_unobserved(kernel, range)?;
            }
        }
        Ok(self.queue.finish()?)
    }

    fn read(&mut self, buffer: usize) -> Result<Vec<u32>> {
        Ok(self.cl.read(&self.buffers[buffer]))
    }
}
