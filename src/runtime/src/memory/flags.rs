//! The flags of memory objects.

use opencl_sys::{
    CL_MAP_READ, CL_MEM_ALLOC_HOST_PTR, CL_MEM_COPY_HOST_PTR, CL_MEM_HOST_NO_ACCESS, CL_MEM_HOST_READ_ONLY,
    CL_MEM_HOST_WRITE_ONLY, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_SVM_ATOMICS, CL_MEM_SVM_FINE_GRAIN_BUFFER,
    CL_MEM_USE_HOST_PTR, CL_MEM_WRITE_ONLY,
};
use scoria_platform::Placement;

use crate::device::Device;
use crate::error::{Result, ensure};
use crate::memory::HostPtr;

const KERNEL_ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: u64 = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const HOST_PTR: u64 = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;
/// `CL_MEM_IMMUTABLE_EXT`.
const IMMUTABLE: u64 = 1 << 6;

/// A valid `cl_mem_flags`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemFlags(u64);

impl MemFlags {
    /// Checks the flags of a buffer.
    pub fn for_buffer(bits: u64) -> Result<Self> {
        let at_most_one = |group: u64| (bits & group).count_ones() <= 1;
        let valid = bits & !(KERNEL_ACCESS | HOST_ACCESS | HOST_PTR | IMMUTABLE) == 0
            && (bits & IMMUTABLE == 0 || bits & (CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_HOST_WRITE_ONLY) == 0)
            && at_most_one(KERNEL_ACCESS)
            && at_most_one(HOST_ACCESS)
            && (bits & CL_MEM_USE_HOST_PTR == 0 || at_most_one(HOST_PTR));
        ensure!(valid, CL_INVALID_VALUE, "{bits:#x} is not a valid set of memory flags");
        Ok(Self(bits))
    }

    /// Checks the flags of a pipe.
    pub fn for_pipe(bits: u64) -> Result<Self> {
        let default = CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS;
        ensure!(
            bits & !default == 0,
            CL_INVALID_VALUE,
            "a pipe takes only CL_MEM_READ_WRITE and CL_MEM_HOST_NO_ACCESS"
        );
        Ok(Self(if bits == 0 { default } else { bits }))
    }

    /// Checks the flags of shared virtual memory on a `device`.
    pub fn for_shared(bits: u64, device: &Device) -> Result<Self> {
        let is_fine = bits & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0 && device.shares_finely();
        let fine = if is_fine { CL_MEM_SVM_FINE_GRAIN_BUFFER } else { 0 };
        let atomics = if is_fine && device.shares_atomics() { CL_MEM_SVM_ATOMICS } else { 0 };
        let is_offered = bits & !(KERNEL_ACCESS | fine | atomics) == 0;
        ensure!(is_offered, CL_INVALID_VALUE, "{bits:#x} are not flags of shared memory that every device has");
        Self::for_buffer(bits & KERNEL_ACCESS)
    }

    /// Checks the flags of a sub-buffer or an image against these, its parent's, and adds those that it inherits.
    pub(super) fn for_view(self, bits: u64) -> Result<Self> {
        let own = Self::for_buffer(bits)?;
        ensure!(!own.has(HOST_PTR), CL_INVALID_VALUE, "an object made from another takes no host-pointer flags");
        let inherit = |group| if own.has(group) { bits & group } else { self.0 & group };
        let flags =
            Self(inherit(KERNEL_ACCESS | IMMUTABLE) | inherit(HOST_ACCESS) | inherit(HOST_PTR) | self.0 & IMMUTABLE);
        ensure!(
            !self.has(IMMUTABLE) || !own.has(CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_HOST_WRITE_ONLY),
            CL_INVALID_VALUE,
            "the parent is immutable"
        );
        let rights = |f: Self| [f.kernel_reads(), f.kernel_writes(), f.host_reads(), f.host_writes()];
        let narrower = rights(flags).into_iter().zip(rights(self)).all(|(child, parent)| parent || !child);
        ensure!(narrower, CL_INVALID_VALUE, "an object cannot allow an access that its parent forbids");
        Ok(flags)
    }

    /// `CL_MEM_FLAGS`.
    pub fn bits(self) -> u64 {
        self.0
    }

    fn has(self, any: u64) -> bool {
        self.0 & any != 0
    }

    pub(crate) fn kernel_reads(self) -> bool {
        !self.has(CL_MEM_WRITE_ONLY)
    }

    pub(crate) fn kernel_writes(self) -> bool {
        !self.has(CL_MEM_READ_ONLY | IMMUTABLE)
    }

    pub(crate) fn host_reads(self) -> bool {
        !self.has(CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)
    }

    pub(crate) fn host_writes(self) -> bool {
        !self.has(CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS | IMMUTABLE)
    }

    pub(crate) fn is_immutable(self) -> bool {
        self.has(IMMUTABLE)
    }

    /// Fails unless the host may do what the `flags` of a map say.
    pub fn check_map(self, flags: u64) -> Result<()> {
        let allowed =
            (flags & CL_MAP_READ == 0 || self.host_reads()) && (flags & !CL_MAP_READ == 0 || self.host_writes());
        ensure!(allowed, CL_INVALID_OPERATION, "the object's flags forbid the host that access");
        Ok(())
    }

    /// Fails unless a copy or a fill may change the object.
    pub(crate) fn check_mutable(self) -> Result<()> {
        ensure!(!self.is_immutable(), CL_INVALID_OPERATION, "the memory object is immutable");
        Ok(())
    }

    pub(super) fn involves_host(self) -> bool {
        self.has(CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR)
    }

    pub(crate) fn uses_host_ptr(self) -> bool {
        self.has(CL_MEM_USE_HOST_PTR)
    }

    /// Checks that a host pointer comes exactly with the flags that take one.
    pub(super) fn check_host_ptr(self, host: Option<HostPtr>) -> Result<()> {
        let expected = self.has(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
        ensure!(host.is_some() == expected, CL_INVALID_HOST_PTR, "the host pointer does not go with the flags");
        Ok(())
    }

    pub(super) fn placement(self) -> Placement {
        if self.has(CL_MEM_ALLOC_HOST_PTR) { Placement::Cached } else { Placement::Device }
    }
}
