//! The last step of a launch: what its shaders report, and the memory in which they do.

use scoria_compiler::abi::check::CheckInput;
use scoria_compiler::abi::{Fault, Input};
use scoria_platform::Allocation;
use scoria_scheduler::{Encoder, Lease};

use super::Launch;
use super::checks::CheckMemory;
use crate::error::{Result, fail};
use crate::printf;

/// Where the device leaves a kernel's status word, its failed checks, and what it prints.
#[derive(Default)]
pub(super) struct Results {
    pub status: Option<Lease>,
    pub checks: Option<Box<CheckMemory>>,
    pub printf: Option<Box<Allocation>>,
}

impl Results {
    pub const INPUTS: [Input; 3] = [Input::Status, Input::Check(CheckInput::Reports), Input::Printf];
}

impl Launch {
    /// Gives it the memory in which its shaders report, unless it has that.
    pub(super) fn prepare_results(&mut self, encoder: &mut Encoder) -> Result<()> {
        if self.results.status.is_none() && self.takes(Input::Status) {
            let zero = 0u32.to_le_bytes();
            let lease = self.results.status.insert(encoder.transient.for_results(zero.len() as u64)?);
            lease.write(0, &zero);
        }
        if self.results.checks.is_none() && self.takes(Input::Check(CheckInput::Reports)) {
            self.results.checks = Some(self.prepare_checks(encoder)?.into());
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
        if let Some(memory) = &self.results.checks {
            self.report_checks(memory);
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
