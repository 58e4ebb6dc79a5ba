//! The last step of a launch: what its shaders report, and the memory in which they do.

use scoria_compiler::abi::{Fault, Input, bounds};
use scoria_platform::Allocation;
use scoria_scheduler::{Encoder, Lease};

use super::{Launch, out_of_bounds};
use crate::error::{Result, fail};
use crate::printf;

/// Where the device leaves a kernel's status word, its accesses out of bounds, and what it prints.
#[derive(Default)]
pub(super) struct Results {
    pub status: Option<Lease>,
    pub bounds: Option<Lease>,
    pub printf: Option<Box<Allocation>>,
}

impl Results {
    pub const INPUTS: [Input; 3] = [Input::Status, Input::Bounds, Input::Printf];
}

impl Launch {
    /// Gives it the memory in which its shaders report, unless it has that.
    pub(super) fn prepare_results(&mut self, encoder: &mut Encoder) -> Result<()> {
        let mut lease = |contents: &[u8]| {
            encoder.transient.for_results(contents.len() as u64).inspect(|lease| lease.write(0, contents)).map(Some)
        };
        if self.results.status.is_none() && self.takes(Input::Status) {
            self.results.status = lease(&0u32.to_le_bytes())?;
        }
        if self.results.bounds.is_none() && self.takes(Input::Bounds) {
            let data = self.entry().executable.data().map(|data| data.address()..data.address() + data.size());
            self.results.bounds = lease(&bounds::prepare(&self.bound.extents().chain(data).collect::<Vec<_>>()))?;
        }
        if self.results.printf.is_none() && self.takes(Input::Printf) {
            self.results.printf = Some(printf::buffer(self.order_word().device())?.into());
        }
        Ok(())
    }

    pub(super) fn collect_results(&self) -> Result<()> {
        let entry = self.entry();
        if let Some(buffer) = &self.results.printf {
            printf::print(buffer, |address| entry.executable.string_at(address));
        }
        if let Some(lease) = &self.results.bounds {
            let (count, reports) = bounds::reports(|bytes| lease.read(bytes));
            out_of_bounds::print(entry.signature(), &self.bound, self.range.dimensions, count, &reports);
        }
        let mut status = [0; size_of::<u32>()];
        self.results.status.iter().for_each(|lease| lease.read(&mut status));
        let name = &entry.signature().name;
        match u32::from_le_bytes(status) {
            0 => Ok(()),
            fault if fault == Fault::LoopCap as u32 => fail!(
                CL_OUT_OF_RESOURCES,
                "the Vulkan driver ended a long loop of kernel `{name}` early, so its results are wrong; use a newer Mesa"
            ),
            fault => fail!(CL_OUT_OF_RESOURCES, "kernel `{name}` overwrote its status word with {fault:#x}"),
        }
    }
}
