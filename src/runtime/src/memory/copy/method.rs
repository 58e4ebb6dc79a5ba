//! Chooses between Vulkan's own commands and the transfer kernel, and records either.
//!
//! On an H100 the kernel copies within device memory 3.5 times as fast as `vkCmdCopyBuffer` does, and each region of
//! that command costs 1.5 µs. Long runs across the bus are left to the command, which a copy engine can run.

use std::ops::Range;
use std::sync::Arc;

use scoria_compiler::abi::Input;
use scoria_compiler::transfer::GROUP_SIZE;
use scoria_platform::{Allocation, Commands, CopyRegion};
use scoria_scheduler::Event;
use smallvec::SmallVec;

use super::dispatches::{MAX_ROWS, Source, cut, unit_of};
use crate::device::Device;
use crate::memory::Runs;
use crate::shader::inputs::{Value, pack};
use crate::shader::{Compilation, Variant};

/// So many regions take long enough that a command waits for the kernel to be compiled.
const MANY_REGIONS: u64 = 64;
/// The bus moves so many bytes in the time that a region costs.
const SHORT_RUN_BYTES: u64 = 32 << 10;

/// What a copy is taken to cost, as one over a slow bus does.
const NANOSECONDS_FOR_A_BYTE: f64 = 0.25;
const NANOSECONDS_FOR_A_REGION: f64 = 1500.0;
const NANOSECONDS_FOR_A_ROW: f64 = 20.0;

/// One side of a copy.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    pub allocation: &'a Allocation,
    /// The offset from which its runs count. It wraps round if the earlier runs are not there.
    pub base: u64,
}

impl Side<'_> {
    pub(super) fn address(self) -> u64 {
        self.allocation.address().wrapping_add(self.base)
    }
}

/// How one command is to move its bytes. By default it is with Vulkan's commands.
#[derive(Clone, Default)]
pub(crate) struct Method {
    /// Used as soon as it is there.
    kernel: Option<Arc<Compilation>>,
    is_worth_waiting: bool,
}

impl Method {
    /// For a copy between two sides. One that is `None` is the packed runs in aligned staging memory.
    pub fn for_copy(device: &Arc<Device>, sides: [Option<Side>; 2], runs: &Runs) -> Self {
        let addresses = sides.map(|side| side.map_or(0, Side::address));
        let [from_bits, to_bits] = runs.offset_bits(addresses);
        let is_local = sides.iter().all(|side| side.is_some_and(|side| side.allocation.is_local()));
        let is_quicker = match runs.count() {
            // Single bytes would be slower than the command.
            1 if unit_of((addresses[0] + runs.source().start) ^ (addresses[1] + runs.destination().start)) < 4 => false,
            _ => is_local || runs.run_bytes() <= SHORT_RUN_BYTES,
        };
        if !is_quicker || sides.iter().flatten().any(|side| side.allocation.is_texture()) {
            return Self::default();
        }
        Self::by_kernel(device, runs, from_bits | to_bits, runs.count())
    }

    /// For runs that are as aligned as `bits`, and that Vulkan's commands would need so many `regions` for.
    pub(super) fn by_kernel(device: &Arc<Device>, runs: &Runs, bits: u64, regions: u64) -> Self {
        let has = device.capabilities();
        // Without narrow stores a kernel changes whole words, of which the rest may be the host's.
        let is_exact = (has.int8 && has.int16) || unit_of(bits | runs.run_bytes()) >= 4;
        if !(device.tuning().transfer_kernels && is_exact && runs.shape().1 < MAX_ROWS) {
            return Self::default();
        }
        let is_worth_waiting = regions >= MANY_REGIONS;
        Self { kernel: device.transfer_kernel(runs.bytes(), is_worth_waiting), is_worth_waiting }
    }

    /// What the command should wait for.
    pub fn compilations(&self) -> SmallVec<[Arc<Event>; 1]> {
        self.kernel.iter().filter(|_| self.is_worth_waiting).filter_map(|kernel| kernel.pending()).collect()
    }

    pub fn kernel(&self) -> Option<&Variant> {
        self.kernel.as_ref()?.variant()
    }

    /// In nanoseconds.
    pub fn time_of_a_byte(&self, runs: &Runs, has_texture: bool) -> f64 {
        let for_a_run =
            if has_texture || self.kernel().is_some() { NANOSECONDS_FOR_A_ROW } else { NANOSECONDS_FOR_A_REGION };
        NANOSECONDS_FOR_A_BYTE + for_a_run / runs.run_bytes().max(1) as f64
    }

    /// Records the copy of some `bytes` of the runs.
    pub fn copy(&self, commands: &mut Commands, [from, to]: [Side; 2], runs: &Runs, bytes: Range<u64>) {
        if let Some(kernel) = self.kernel().filter(|_| commands.can_dispatch()) {
            return dispatch(commands, kernel, Source::Memory(from.address()), to, runs, bytes);
        }
        let place = |run: CopyRegion| CopyRegion {
            from: from.base.wrapping_add(run.from),
            to: to.base.wrapping_add(run.to),
            ..run
        };
        commands.copy(from.allocation, to.allocation, runs.between(bytes).map(place));
    }
}

pub(super) fn dispatch(
    commands: &mut Commands,
    kernel: &Variant,
    source: Source,
    to: Side,
    runs: &Runs,
    bytes: Range<u64>,
) {
    cut(source, to.address(), runs, bytes, |parameters| {
        let argument = parameters.bytes();
        // Its only other input can be an opaque zero.
        let push = pack(
            &kernel.abi.push,
            |input| if input == Input::Argument(0) { Value::Bytes(&argument) } else { 0.into() },
        );
        commands.dispatch(&kernel.pipeline, &push, [0; 3], [parameters.count.div_ceil(GROUP_SIZE), 1, 1]);
    });
}
