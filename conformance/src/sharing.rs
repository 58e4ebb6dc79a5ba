//! Semaphores, and memory that another API has exported.

use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd};
use std::ptr::{null, null_mut};

use cl3::memory::{self, CL_MEM_READ_WRITE};
use cl3::types::{cl_device_id, cl_event, cl_int, cl_platform_id};

use crate::extension::{Pointer, call, check};
use crate::{Client, Event, Format, Memory, Queue, Result, Shape};

const TYPE: u64 = 0x203D;
const BINARY: u64 = 1;
const EXPORT_HANDLE_TYPES: u64 = 0x203F;
const SYNC_FD: u32 = 0x2058;

/// A kind of file that stands for memory, as its property.
#[derive(Clone, Copy, Debug)]
pub enum MemoryFile {
    /// `CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR`.
    Opaque = 0x2060,
    /// `CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR`.
    DmaBuf = 0x2067,
}

/// A binary semaphore.
pub struct Semaphore {
    raw: Pointer,
    platform: cl_platform_id,
    device: cl_device_id,
}

/// Calls a function that enqueues a command on some objects, and gives its event.
macro_rules! enqueue {
    ($platform:expr, $name:literal($queue:expr, $objects:expr $(, $payloads:expr)?), $events:expr) => {{
        let (after, mut event): (Vec<cl_event>, _) = ($events.iter().map(|event: &&Event| event.raw()).collect(), null_mut());
        let list = if after.is_empty() { null() } else { after.as_ptr() };
        check(call!($platform, $name(
            $queue.raw() => Pointer, $objects.len() as u32 => u32, $objects.as_ptr().cast() => Pointer, $($payloads => Pointer,)?
            after.len() as u32 => u32, list => *const cl_event, &mut event => *mut cl_event,
        ) -> cl_int))?;
        // SAFETY: the handle is new.
        Ok(unsafe { Event::from_raw(event) })
    }};
}

impl Client {
    /// A semaphore for OpenCL alone.
    pub fn semaphore(&self) -> Result<Semaphore> {
        self.semaphore_with(&[])
    }

    /// One whose signals can be [exported](Semaphore::export).
    pub fn exportable_semaphore(&self) -> Result<Semaphore> {
        self.semaphore_with(&[EXPORT_HANDLE_TYPES, SYNC_FD.into(), 0])
    }

    /// One that a sync file signals. None stands for one that has been signalled.
    pub fn import_semaphore(&self, file: Option<OwnedFd>) -> Result<Semaphore> {
        self.semaphore_with(&[SYNC_FD.into(), file.map_or(-1, IntoRawFd::into_raw_fd) as u64])
    }

    fn semaphore_with(&self, properties: &[u64]) -> Result<Semaphore> {
        let platform = self.platform();
        let list = [&[TYPE, BINARY], properties, &[0]].concat();
        let mut code = 1;
        let raw = call!(platform, c"clCreateSemaphoreWithPropertiesKHR"(
            self.context() => Pointer, list.as_ptr() => *const u64, &mut code => *mut cl_int,
        ) -> Pointer);
        check(code).map(|()| Semaphore { raw, platform, device: self.device() })
    }

    /// A buffer on the memory of a file.
    pub fn import_buffer(&self, kind: MemoryFile, file: OwnedFd, size: usize) -> Result<Memory> {
        let list = [kind as u64, file.into_raw_fd() as u64, 0];
        // SAFETY: the list ends with 0, and the handle is new.
        unsafe {
            let raw = memory::create_buffer_with_properties(
                self.context(),
                list.as_ptr(),
                CL_MEM_READ_WRITE,
                size,
                null_mut(),
            );
            Ok(Memory::from_raw(raw?))
        }
    }

    /// A linear image on the memory of a file.
    pub fn import_image(
        &self,
        kind: MemoryFile,
        file: OwnedFd,
        format: Format,
        shape: Shape,
        row_pitch: usize,
    ) -> Result<Memory> {
        let list = [kind as u64, file.into_raw_fd() as u64, 0];
        let format = format.raw();
        let mut shape = shape.raw();
        shape.image_row_pitch = row_pitch;
        // SAFETY: the list ends with 0, and the handle is new.
        unsafe {
            let raw = memory::create_image_with_properties(
                self.context(),
                list.as_ptr(),
                CL_MEM_READ_WRITE,
                &format,
                &shape,
                null_mut(),
            );
            Ok(Memory::from_raw(raw?))
        }
    }

    /// Enqueues the taking over of imported memory.
    pub fn acquire(&self, memories: &[&Memory]) -> Result<Event> {
        let memories: Vec<_> = memories.iter().map(|memory| memory.raw()).collect();
        enqueue!(self.platform(), c"clEnqueueAcquireExternalMemObjectsKHR"(self.queue(), memories), [])
    }

    /// Enqueues its handing back.
    pub fn release(&self, memories: &[&Memory]) -> Result<Event> {
        let memories: Vec<_> = memories.iter().map(|memory| memory.raw()).collect();
        enqueue!(self.platform(), c"clEnqueueReleaseExternalMemObjectsKHR"(self.queue(), memories), [])
    }
}

impl Semaphore {
    /// Enqueues a wait for it.
    pub fn wait(&self, queue: &Queue) -> Result<Event> {
        enqueue!(self.platform, c"clEnqueueWaitSemaphoresKHR"(queue, [self.raw], null()), [])
    }

    /// Enqueues its signal, after some events.
    pub fn signal(&self, queue: &Queue, events: &[&Event]) -> Result<Event> {
        enqueue!(self.platform, c"clEnqueueSignalSemaphoresKHR"(queue, [self.raw], null()), events)
    }

    /// Takes its last signal as a sync file, or as none if that has happened.
    pub fn export(&self) -> Result<Option<OwnedFd>> {
        let mut file = -1;
        check(call!(self.platform, c"clGetSemaphoreHandleForTypeKHR"(
            self.raw => Pointer, self.device => Pointer, SYNC_FD => u32, size_of_val(&file) => usize,
            &mut file => *mut cl_int, null() => Pointer,
        ) -> cl_int))?;
        // SAFETY: the descriptor is new.
        Ok((file >= 0).then(|| unsafe { OwnedFd::from_raw_fd(file) }))
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        let released = call!(self.platform, c"clReleaseSemaphoreKHR"(self.raw => Pointer) -> cl_int);
        assert!(released == 0 || std::thread::panicking(), "release failed: {released}");
    }
}
