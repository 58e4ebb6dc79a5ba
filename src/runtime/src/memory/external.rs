//! Memory objects whose bytes are another API's, and the commands that take them over and hand them back.

use std::os::fd::BorrowedFd;
use std::sync::Arc;

use scoria_platform::MemoryFile;
use scoria_scheduler::{self as scheduler, DeviceWork, Encoder, Recorded};

use super::{Image, ImageDescription, MemFlags, Memory, MemoryKind, Span, Storage, allocation_limit};
use crate::context::Context;
use crate::device::Device;
use crate::error::{Result, ensure, error};

/// Memory that the application gives by its file descriptor.
pub struct ExternalMemory<'a> {
    /// What kind of file it is.
    pub kind: MemoryFile,
    /// It stays the caller's to close.
    pub file: BorrowedFd<'a>,
    /// Those that are to import it; if there are none, all of the context's.
    pub devices: Vec<Arc<Device>>,
}

impl Memory {
    /// A buffer of `size` bytes on external memory. `property_list` is kept only to be given back.
    pub fn external_buffer(
        context: &Arc<Context>,
        flags: MemFlags,
        size: u64,
        source: &ExternalMemory,
        property_list: Vec<u64>,
    ) -> Result<Arc<Self>> {
        let limit = allocation_limit(context);
        ensure!((1..=limit).contains(&size), CL_INVALID_BUFFER_SIZE, "a buffer takes 1 to {limit} bytes, not {size}");
        Self::external(context, MemoryKind::Buffer, flags, size, source, property_list)
    }

    /// The same for an image, which is linear, with the pitches that are `asked` for.
    pub fn external_image(
        context: &Arc<Context>,
        flags: MemFlags,
        asked: ImageDescription,
        source: &ExternalMemory,
        property_list: Vec<u64>,
    ) -> Result<Arc<Self>> {
        let is_plain = asked.parent.is_none() && asked.levels <= 1;
        ensure!(
            is_plain,
            CL_INVALID_IMAGE_DESCRIPTOR,
            "an external image has no mip levels and no other memory object"
        );
        let image = Image::new(asked, true)?;
        let size = image.size();
        Self::external(context, MemoryKind::Image(image), flags, size, source, property_list)
    }

    fn external(
        context: &Arc<Context>,
        kind: MemoryKind,
        flags: MemFlags,
        size: u64,
        source: &ExternalMemory,
        property_list: Vec<u64>,
    ) -> Result<Arc<Self>> {
        ensure!(!flags.involves_host(), CL_INVALID_VALUE, "external memory takes no flag for a host pointer");
        let import = |device: &Arc<Device>| {
            let slot = context.slot_of(device)?;
            ensure!(device.imports(source.kind), CL_INVALID_DEVICE, "the device cannot import {:?} files", source.kind);
            let file = source.file.try_clone_to_owned();
            let file = file.map_err(|cause| error!(CL_INVALID_PROPERTY, "cannot use the file descriptor: {cause}"))?;
            let allocation = device.engine()?.vulkan().import_file(source.kind, file, size);
            Ok((slot, allocation.map_err(|cause| error!(CL_INVALID_PROPERTY, "cannot import {size} bytes: {cause}"))?))
        };
        let devices = if source.devices.is_empty() { context.devices() } else { &source.devices };
        let storage = Storage::external(context, size, devices.iter().map(import).collect::<Result<_>>()?);
        Ok(Arc::new(Self { property_list, ..Self::new(context, storage.into(), kind, flags, size) }))
    }

    /// Fails unless it is external memory that the device at `slot` has imported.
    pub(crate) fn check_imported_on(&self, slot: usize) -> Result<()> {
        ensure!(self.storage.is_external, CL_INVALID_MEM_OBJECT, "the memory object is not external");
        ensure!(self.storage.is_at_home_on(slot), CL_INVALID_COMMAND_QUEUE, "the queue's device has not imported it");
        Ok(())
    }
}

/// Takes external memory over, or hands it back.
pub(crate) struct Handover {
    pub spans: Vec<Span>,
    pub acquires: bool,
}

impl DeviceWork for Handover {
    fn record(&mut self, encoder: &mut Encoder) -> scheduler::Result<Recorded> {
        for span in &self.spans {
            encoder.commands_for([span.access(true)]).transfer_ownership(span.allocation(), self.acquires);
        }
        Ok(Recorded::Wholly)
    }
}
