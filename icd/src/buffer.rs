//! Creating buffers and pipes, and what all memory objects share.

use std::ffi::c_void;
use std::ptr;

use opencl_sys::*;
use scoria_runtime::{Context, HostPtr, MemFlags, Memory, MemoryKind, Result, ensure, error, fail};

use crate::args::{Host, In, Opaque, Out};
use crate::context::{ObjectCallback, on_end};
use crate::entry::entry_points;
use crate::external::MemoryProperties;
use crate::handle::{Handle, give};
use crate::image;
use crate::info::Reply;

fn create_buffer(
    context: Handle<Context>,
    asked: MemoryProperties,
    flags: u64,
    size: usize,
    host: Host,
) -> Result<*mut c_void> {
    let context = context.get()?;
    let flags = MemFlags::for_buffer(flags)?;
    let wants_address = asked.wants_address == Some(true);
    asked.create(host, |external, list| {
        let buffer = match external {
            Some(source) => Memory::external_buffer(&context, flags, size as u64, source, list),
            None => Memory::buffer(&context, flags, size as u64, host.get(), list),
        }?;
        if wants_address {
            buffer.publish_addresses()?;
        }
        Ok(buffer)
    })
}

entry_points! {
    fn clCreateBuffer(context: Handle<Context>, flags: cl_mem_flags, size: usize, host: Host) -> Object {
        create_buffer(context, MemoryProperties::default(), flags, size, host)
    }

    fn clCreateBufferWithProperties(
        context: Handle<Context>,
        list: In<cl_ulong>,
        flags: cl_mem_flags,
        size: usize,
        host: Host,
    ) -> Object {
        create_buffer(context, MemoryProperties::new(list)?, flags, size, host)
    }

    fn clCreateSubBuffer(buffer: Handle<Memory>, flags: cl_mem_flags, kind: cl_uint, region: In<u8>) -> Object {
        let buffer = buffer.get()?;
        ensure!(kind == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE, "there is no kind of sub-buffer {kind:#x}");
        let [offset, size] = region.value::<[usize; 2]>().ok_or_else(|| error!(CL_INVALID_VALUE, "the region is null"))?;
        give(buffer.sub_buffer(flags, offset as u64, size as u64)?)
    }

    fn clCreatePipe(
        context: Handle<Context>,
        flags: cl_mem_flags,
        packet_size: cl_uint,
        max_packets: cl_uint,
        list: In<isize>,
    ) -> Object {
        let context = context.get()?;
        let flags = MemFlags::for_pipe(flags)?;
        ensure!(list.is_null(), CL_INVALID_VALUE, "a pipe takes no properties");
        give(Memory::pipe(&context, flags, packet_size, max_packets)?)
    }

    fn clRetainMemObject(memory: Handle<Memory>) -> Status {
        memory.retain()
    }

    fn clReleaseMemObject(memory: Handle<Memory>) -> Status {
        memory.release_with(|last| last.note_release())
    }

    fn clSetMemObjectDestructorCallback(
        memory: Handle<Memory>,
        callback: Option<ObjectCallback<Memory>>,
        data: Opaque,
    ) -> Status {
        on_end(memory, callback, data)
    }

    fn clGetMemObjectInfo(handle: Handle<Memory>, name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>) -> Status {
        let memory = handle.get()?;
        let reply = Reply { room, value, size_ret };
        match (name, memory.kind()) {
            (CL_MEM_TYPE, MemoryKind::Pipe { .. }) => reply.one::<cl_uint>(CL_MEM_OBJECT_PIPE),
            (CL_MEM_TYPE, MemoryKind::Image(image)) => reply.one::<cl_uint>(image::object_type(image)),
            (CL_MEM_TYPE, _) => reply.one::<cl_uint>(CL_MEM_OBJECT_BUFFER),
            (CL_MEM_FLAGS, _) => reply.one::<cl_mem_flags>(memory.flags().bits()),
            (CL_MEM_SIZE, _) => reply.one(memory.size() as usize),
            (CL_MEM_HOST_PTR, _) => reply.one(memory.host_ptr().map_or(ptr::null_mut(), HostPtr::as_ptr)),
            (CL_MEM_MAP_COUNT, _) => reply.one(memory.map_count() as cl_uint),
            (CL_MEM_REFERENCE_COUNT, _) => reply.one::<cl_uint>(handle.references()?),
            (CL_MEM_CONTEXT, _) => reply.one(Handle::of(memory.context())),
            (CL_MEM_ASSOCIATED_MEMOBJECT, _) => reply.one(memory.parent().map_or(Handle::NULL, Handle::of)),
            (CL_MEM_OFFSET, _) => reply.one(memory.offset() as usize),
            (CL_MEM_USES_SVM_POINTER, _) => reply.boolean(memory.uses_shared_pointer()),
            (CL_MEM_DEVICE_ADDRESS_EXT, _) => {
                let list = memory.parent().unwrap_or(&memory).property_list();
                let has_one = memory.is_buffer() && MemoryProperties::of(list.to_vec())?.wants_address == Some(true);
                ensure!(has_one, CL_INVALID_OPERATION, "it is no buffer with CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT");
                reply.array(&memory.addresses()?)
            }
            (CL_MEM_PROPERTIES, _) => reply.array(memory.property_list()),
            _ => reply.unknown(name),
        }
    }

    fn clGetPipeInfo(pipe: Handle<Memory>, name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>) -> Status {
        let pipe = pipe.get()?;
        let reply = Reply { room, value, size_ret };
        let &MemoryKind::Pipe { packet_size, max_packets } = pipe.kind() else {
            fail!(CL_INVALID_MEM_OBJECT, "the memory object is not a pipe");
        };
        match name {
            CL_PIPE_PACKET_SIZE => reply.one::<cl_uint>(packet_size),
            CL_PIPE_MAX_PACKETS => reply.one::<cl_uint>(max_packets),
            CL_PIPE_PROPERTIES => reply.array(pipe.property_list()),
            _ => reply.unknown(name),
        }
    }
}
