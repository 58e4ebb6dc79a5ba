//! A small transfer as device work, so that it shares a submission with the kernels around it.

use std::sync::Arc;

use scoria_scheduler::{BufferAccess, DeviceWork, Encoder, Event, Lease, Recorded, Result};
use smallvec::SmallVec;

use super::Transfer;
use crate::memory::Span;
use crate::memory::copy::Method;

/// A write takes the host's bytes as it is recorded, and a read delivers them as it finishes.
///
/// Neither is in the device's order, so the device must not be able to reach those bytes.
pub(super) struct Staged {
    pub span: Span,
    pub transfer: Transfer,
    pub method: Method,
    /// Where the bytes pass through, once it has been recorded.
    pub lease: Option<Lease>,
}

impl DeviceWork for Staged {
    fn record(&mut self, encoder: &mut Encoder) -> Result<Recorded> {
        let Self { span: Span { allocation, .. }, transfer, method, lease } = self;
        let bytes = transfer.runs.bytes();
        let time = bytes as f64 * method.time_of_a_byte(&transfer.staged_runs(), allocation.is_texture());
        *lease = encoder.transient.stage(bytes)?.filter(|_| encoder.admit(time));
        let Some(Lease { chunk, offset }) = lease else { return Ok(Recorded::Partly) };
        if transfer.is_write() {
            transfer.copy_staged(0..bytes, chunk, *offset)?;
        }
        let access = BufferAccess::new(allocation, transfer.extents().0, transfer.is_write());
        transfer.record_staged(encoder.commands_for([access]), method, allocation, 0..bytes, (chunk, *offset));
        Ok(Recorded::Wholly)
    }

    fn compilations(&self) -> SmallVec<[Arc<Event>; 1]> {
        self.method.compilations()
    }

    fn finish(&mut self) -> Result<()> {
        match &self.lease {
            Some(Lease { chunk, offset }) if !self.transfer.is_write() => {
                Ok(self.transfer.copy_staged(0..self.transfer.runs.bytes(), chunk, *offset)?)
            }
            _ => Ok(()),
        }
    }

    fn host_access(&self) -> Option<BufferAccess> {
        Some(BufferAccess::on_host(self.transfer.host_addresses(), !self.transfer.is_write()))
    }
}
