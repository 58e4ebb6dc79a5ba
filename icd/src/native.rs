//! Native kernels: functions of the application that a queue calls.

use opencl_sys::*;
use scoria_runtime::{HostPtr, Memory, Queue, ensure, error};

use crate::args::{In, Opaque, required_callback};
use crate::entry::entry_points;
use crate::handle::Handle;
use crate::queue::{EventOut, WaitList, deliver, request};

type NativeKernel = extern "C" fn(*mut u128);

/// A copy of some bytes, aligned as `malloc` would.
fn aligned(bytes: &[u8]) -> Vec<u128> {
    let padded = |chunk: &[u8]| std::array::from_fn(|index| chunk.get(index).copied().unwrap_or(0));
    bytes.chunks(size_of::<u128>()).map(|chunk| u128::from_ne_bytes(padded(chunk))).collect()
}

entry_points! {
    fn clEnqueueNativeKernel(
        queue: Handle<Queue>, function: Option<NativeKernel>, arguments: In<u8>, size: usize,
        count: cl_uint, buffers: In<Handle<Memory>>, places: In<Opaque>,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = queue.get()?;
        let possible = queue.device().capabilities().unified_memory;
        ensure!(possible, CL_INVALID_OPERATION, "native kernels need a device with unified memory");
        let function = required_callback(function)?;
        let original = arguments.optional(size, "args")?;
        let buffers = buffers.optional(count as usize, "mem_list")?;
        let mut bytes = original.to_vec();
        let mut used = Vec::new();
        for (buffer, place) in buffers.iter().zip(places.optional(count as usize, "args_mem_loc")?) {
            let field = place.addr().checked_sub(original.as_ptr().addr());
            let field = field.and_then(|offset| bytes.get_mut(offset..)?.first_chunk_mut());
            let field = field.ok_or_else(|| error!(CL_INVALID_VALUE, "a buffer's place lies outside `args`"))?;
            let buffer = buffer.get_optional()?;
            let host = buffer.as_ref().map(|buffer| queue.host_address(buffer)).transpose()?;
            *field = host.map(HostPtr::as_ptr).unwrap_or_default().expose_provenance().to_ne_bytes();
            used.extend(buffer);
        }
        let mut copy = aligned(&bytes);
        let call = move || function(if copy.is_empty() { std::ptr::null_mut() } else { copy.as_mut_ptr() });
        deliver(event, queue.call(request(CL_COMMAND_NATIVE_KERNEL, CL_FALSE, waits, wait_list, event)?, used, call)?)
    }
}
