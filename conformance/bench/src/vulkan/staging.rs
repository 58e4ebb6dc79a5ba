//! A staged transfer, tuned by hand: the host fills or empties one piece of staging memory while the device copies
//! the other.

use ash::vk::{self, MemoryPropertyFlags as Flags};

use super::Gpu;
use crate::Result;

/// Large enough to hide the cost of a submission, and small enough to stay in a cache.
const PIECE_WORDS: usize = 1 << 20;
const PIECE_BYTES: u64 = 4 * PIECE_WORDS as u64;

/// A buffer in the device's own memory.
pub struct Staged {
    gpu: Gpu,
    buffer: vk::Buffer,
    slots: [Slot; 2],
}

struct Slot {
    staging: vk::Buffer,
    mapping: *mut u32,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
}

impl Staged {
    /// `contents` must be whole pieces.
    pub fn new(device_name: &str, contents: &[u32]) -> Result<Self> {
        let gpu = Gpu::open(device_name)?;
        let (buffer, _) = gpu.buffer(size_of_val(contents) as u64, Flags::DEVICE_LOCAL)?;
        let slot = || -> Result<Slot> {
            let coherent = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
            let cached = gpu.buffer(PIECE_BYTES, coherent | Flags::HOST_CACHED);
            let (staging, memory) = cached.or_else(|_| gpu.buffer(PIECE_BYTES, coherent))?;
            let list = vk::CommandBufferAllocateInfo::default().command_pool(gpu.pool).command_buffer_count(1);
            let signalled = vk::FenceCreateInfo::default().flags(vk::FenceCreateFlags::SIGNALED);
            // SAFETY: the memory is host-visible and not yet mapped, and the pool is this device's.
            unsafe {
                Ok(Slot {
                    staging,
                    mapping: gpu.device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?.cast(),
                    commands: gpu.device.allocate_command_buffers(&list)?[0],
                    fence: gpu.device.create_fence(&signalled, None)?,
                })
            }
        };
        let staged = Self { slots: [slot()?, slot()?], buffer, gpu };
        staged.write(contents).map(|()| staged)
    }

    pub fn write(&self, words: &[u32]) -> Result<()> {
        for (index, piece) in words.chunks_exact(PIECE_WORDS).enumerate() {
            let slot = self.idle_slot(index)?;
            // SAFETY: the slot holds one piece, and is idle.
            unsafe { slot.mapping.copy_from_nonoverlapping(piece.as_ptr(), PIECE_WORDS) };
            self.start(slot, [(slot.staging, 0), (self.buffer, index)])?;
        }
        (0..self.slots.len()).try_for_each(|index| self.idle_slot(index).map(drop))
    }

    pub fn read(&self, words: &mut [u32]) -> Result<()> {
        let start =
            |index| self.idle_slot(index).and_then(|slot| self.start(slot, [(self.buffer, index), (slot.staging, 0)]));
        let pieces = words.len() / PIECE_WORDS;
        start(0)?;
        for (index, piece) in words.chunks_exact_mut(PIECE_WORDS).enumerate() {
            if index + 1 < pieces {
                start(index + 1)?;
            }
            // SAFETY: the slot holds one piece, and is idle.
            unsafe { self.idle_slot(index)?.mapping.copy_to_nonoverlapping(piece.as_mut_ptr(), PIECE_WORDS) };
        }
        Ok(())
    }

    /// The slot for a piece, once its last copy has ended.
    fn idle_slot(&self, piece: usize) -> Result<&Slot> {
        let slot = &self.slots[piece % self.slots.len()];
        // SAFETY: the fence is this device's.
        unsafe { self.gpu.device.wait_for_fences(&[slot.fence], true, u64::MAX) }?;
        Ok(slot)
    }

    /// Submits a copy between two pieces, each given by its buffer and its index there.
    fn start(&self, slot: &Slot, [(from, source), (to, destination)]: [(vk::Buffer, usize); 2]) -> Result<()> {
        let [src_offset, dst_offset] = [source, destination].map(|index| index as u64 * PIECE_BYTES);
        let region = vk::BufferCopy { src_offset, dst_offset, size: PIECE_BYTES };
        // SAFETY: the slot is idle, and both pieces lie within their buffers.
        unsafe {
            self.gpu.device.reset_fences(&[slot.fence])?;
            self.gpu.start(slot.commands, slot.fence, || {
                self.gpu.device.cmd_copy_buffer(slot.commands, from, to, &[region]);
                self.gpu.barrier(slot.commands);
            })
        }
    }
}
