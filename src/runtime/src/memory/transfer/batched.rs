//! A small transfer as device work, so that it shares a submission with the kernels around it.

use super::Transfer;
use crate::Result;
use crate::exec::{Access, Encoder, Lease, Plan, Recorded, Run};
use crate::memory::Span;
use crate::memory::copy::time_of_a_byte;
use crate::trace::Subject;

/// A write takes the host's bytes as it is recorded, and a read delivers them as it finishes.
pub(super) struct Staged {
    pub span: Span,
    pub transfer: Transfer,
}

impl Plan for Staged {
    fn record(&self, run: &mut Run, encoder: &mut Encoder) -> Result<Recorded> {
        let Self { span: Span { allocation, .. }, transfer } = self;
        let bytes = transfer.runs.bytes();
        let time = bytes as f64 * time_of_a_byte(&transfer.runs);
        let Some(lease) = encoder.stage(bytes)?.filter(|_| encoder.admit(time)) else { return Ok(Recorded::Partly) };
        let Lease { chunk, offset } = run.staged.insert(lease);
        if transfer.is_write() {
            transfer.copy_staged(0..bytes, chunk, *offset)?;
        }
        let (start, (own, _)) = (allocation.address(), transfer.extents());
        let access = Access { addresses: start + own.start..start + own.end, writes: transfer.is_write() };
        transfer.record(0..bytes, encoder.commands_for([access]), [allocation, chunk], |piece| *offset + piece.staged);
        Ok(Recorded::Wholly)
    }

    fn finish(&self, run: &Run) -> Result<()> {
        match &run.staged {
            Some(Lease { chunk, offset }) if !self.transfer.is_write() => {
                self.transfer.copy_staged(0..self.transfer.runs.bytes(), chunk, *offset)
            }
            _ => Ok(()),
        }
    }

    fn host_access(&self) -> Option<Access> {
        let (start, (_, own)) = (self.transfer.host.address(), self.transfer.extents());
        Some(Access { addresses: start + own.start..start + own.end, writes: !self.transfer.is_write() })
    }

    fn subject(&self) -> Subject<'_> {
        Subject::Bytes(self.transfer.runs.bytes())
    }
}
