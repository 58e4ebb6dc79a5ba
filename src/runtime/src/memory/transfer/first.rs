//! The first contents of new memory. Giving it those never waits for kernels.

use std::sync::Arc;

use scoria_platform::{Allocation, Placement};
use scoria_scheduler::{self as scheduler, BufferAccess, DeviceWork, Encoder, Event, Recorded, Work};

use super::{Direction, Transfer};
use crate::device::Device;
use crate::error::Result;
use crate::memory::{DeviceCopy, HostPtr, Runs, Span};

/// Contents up to this size wait in staging memory for their turn on the device. More are streamed if that can start at
/// once.
const MAX_STAGED_BYTES: u64 = 8 << 20;

/// Gives a new allocation its bytes. Returns the command that its users must follow, if that is still to finish them.
pub(crate) fn upload(device: &Arc<Device>, allocation: &Arc<Allocation>, bytes: &[u8]) -> Result<Option<Arc<Event>>> {
    prepare(device, allocation, Some((HostPtr::to_bytes(bytes), Runs::whole(bytes.len() as u64))))
}

/// The same for any runs of the application's memory. A texture needs this even with no `contents`.
pub(in crate::memory) fn prepare(
    device: &Arc<Device>,
    allocation: &Arc<Allocation>,
    contents: Option<(HostPtr, Runs)>,
) -> Result<Option<Arc<Event>>> {
    let engine = device.engine()?;
    let texture = allocation.is_texture().then(|| allocation.clone());
    let run = |texture, copy| engine.run(Work::device(Preparation { texture, copy }), []);
    let Some((host, runs)) = contents.filter(|(_, runs)| runs.bytes() > 0) else {
        return Ok(texture.is_some().then(|| run(texture, None)));
    };
    let transfer = Transfer { direction: Direction::ToDevice, base: 0, host, runs };
    if let Some(mapped) = HostPtr::for_writes(allocation) {
        return transfer.copy_in_place(allocation, mapped).map(|()| None);
    }
    let can_stream = || engine.is_idle() || (device.capabilities().copy_queue && texture.is_none());
    let staging = (runs.bytes() <= MAX_STAGED_BYTES || !can_stream())
        .then(|| engine.vulkan().allocate(runs.bytes(), Device::BUFFER_ALIGNMENT, Placement::Cached));
    let Some(Ok(staging)) = staging else {
        if texture.is_some() {
            run(texture, None).wait()?;
        }
        return transfer.stream(device, allocation).map(|()| None);
    };
    transfer.copy_staged(0..runs.bytes(), &staging, 0)?;
    let copy =
        DeviceCopy::new(device, Span::whole(staging.into()), Span::whole(allocation.clone()), transfer.staged_runs());
    Ok(Some(run(texture, Some(copy))))
}

struct Preparation {
    /// One that has yet to be given its layout.
    texture: Option<Arc<Allocation>>,
    copy: Option<DeviceCopy>,
}

impl DeviceWork for Preparation {
    fn record(&mut self, encoder: &mut Encoder) -> scheduler::Result<Recorded> {
        if let Some(texture) = self.texture.as_ref().filter(|_| self.copy.as_ref().is_none_or(DeviceCopy::is_unstarted))
        {
            encoder.commands_for([BufferAccess::whole(texture, true)]).initialize(texture);
        }
        let Some(copy) = &mut self.copy else { return Ok(Recorded::Wholly) };
        let recorded = copy.record(encoder)?;
        // Kernels do not list a program's constants among what they touch.
        encoder.commands_covering([], scheduler::Coverage::Partial);
        Ok(recorded)
    }
}
