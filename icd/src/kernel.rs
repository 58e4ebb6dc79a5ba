//! Kernels and their launches.

use opencl_sys::*;
use scoria_runtime::signature::{AccessMode, Parameter, ParameterKind};
use scoria_runtime::{
    Argument, Device, Kernel, Memory, NdRange, Program, Queue, Result, Sampler, Subgroups, ensure, error, fail,
};

use crate::args::{In, Out};
use crate::entry::entry_points;
use crate::handle::{Handle, give};
use crate::info::Reply;
use crate::queue::{EventOut, WaitList, deliver, request};

pub(crate) fn nd_range(
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: Option<In<usize>>,
) -> Result<NdRange> {
    ensure!((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION, "a range cannot have {dimensions} dimensions");
    let padded = |values: In<usize>, rest| {
        let values = values.slice(dimensions as usize)?;
        Some(std::array::from_fn(|d| values.get(d).map_or(rest, |&value| value as u64)))
    };
    Ok(NdRange {
        dimensions,
        offset: padded(offset, 0).unwrap_or_default(),
        // Since OpenCL 2.1 a null size is an empty range.
        global: padded(global, 1).unwrap_or_default(),
        local: local.and_then(|local| padded(local, 1)),
    })
}

pub(crate) fn argument<'a>(kind: ParameterKind, size: usize, value: In<u8>) -> Result<Argument<'a>> {
    Ok(match kind {
        ParameterKind::Value { .. } => {
            ensure!(!value.is_null(), CL_INVALID_ARG_VALUE, "the value is null");
            Argument::Value(value.slice(size).unwrap_or_default())
        }
        ParameterKind::Local => {
            ensure!(value.is_null(), CL_INVALID_ARG_VALUE, "a `local` argument takes a size and no value");
            Argument::Local(size as u64)
        }
        ParameterKind::Sampler => {
            ensure!(
                size == size_of::<cl_sampler>(),
                CL_INVALID_ARG_SIZE,
                "the argument takes a cl_sampler, not {size} bytes"
            );
            Argument::Sampler(value.value().unwrap_or(Handle::<Sampler>::NULL).get()?)
        }
        ParameterKind::Queue => {
            let is_handle = size == size_of::<cl_command_queue>();
            ensure!(is_handle, CL_INVALID_ARG_SIZE, "the argument takes a cl_command_queue, not {size} bytes");
            let queue = value.value().unwrap_or(Handle::<Queue>::NULL).get();
            Argument::Queue(queue.map_err(|cause| error!(CL_INVALID_DEVICE_QUEUE, "{}", cause.message()))?)
        }
        ParameterKind::Global | ParameterKind::Constant | ParameterKind::Pipe(_) | ParameterKind::Image(..) => {
            ensure!(size == size_of::<cl_mem>(), CL_INVALID_ARG_SIZE, "the argument takes a cl_mem, not {size} bytes");
            Argument::Memory(value.value().unwrap_or(Handle::<Memory>::NULL).get_optional()?)
        }
    })
}

fn argument_info(parameter: &Parameter, name: cl_uint, reply: Reply) -> Result<()> {
    let Parameter { kind, qualifiers, .. } = *parameter;
    let (Some(parameter_name), Some(type_name)) = (&parameter.name, &parameter.type_name) else {
        fail!(CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "the module did not keep the names and types of arguments");
    };
    match name {
        CL_KERNEL_ARG_NAME => reply.string(parameter_name),
        CL_KERNEL_ARG_TYPE_NAME => reply.string(type_name),
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => reply.one::<cl_uint>(match kind {
            ParameterKind::Global | ParameterKind::Pipe(_) | ParameterKind::Image(..) => CL_KERNEL_ARG_ADDRESS_GLOBAL,
            ParameterKind::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ParameterKind::Local => CL_KERNEL_ARG_ADDRESS_LOCAL,
            ParameterKind::Value { .. } | ParameterKind::Sampler | ParameterKind::Queue => {
                CL_KERNEL_ARG_ADDRESS_PRIVATE
            }
        }),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => reply.one::<cl_uint>(match kind {
            ParameterKind::Pipe(access) | ParameterKind::Image(_, access) => match access {
                AccessMode::Read => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                AccessMode::Write => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                AccessMode::ReadWrite => CL_KERNEL_ARG_ACCESS_READ_WRITE,
            },
            _ => CL_KERNEL_ARG_ACCESS_NONE,
        }),
        CL_KERNEL_ARG_TYPE_QUALIFIER => {
            let bits = [
                (qualifiers.constant || kind == ParameterKind::Constant, CL_KERNEL_ARG_TYPE_CONST),
                (qualifiers.restrict, CL_KERNEL_ARG_TYPE_RESTRICT),
                (qualifiers.volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
                (matches!(kind, ParameterKind::Pipe(_)), CL_KERNEL_ARG_TYPE_PIPE),
            ];
            reply.one::<cl_bitfield>(
                bits.into_iter().filter_map(|(present, bit)| present.then_some(u64::from(bit))).sum(),
            )
        }
        _ => reply.unknown(name),
    }
}

fn sub_group_info(subgroups: &Subgroups, name: cl_uint, input: &[usize], reply: Reply) -> Result<()> {
    let group = || {
        ensure!((1..=3).contains(&input.len()), CL_INVALID_VALUE, "the input is not a group size");
        Ok(input)
    };
    match name {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => group().and_then(|_| reply.one(subgroups.size)),
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => reply.one(subgroups.count_in(group()?)),
        CL_KERNEL_MAX_NUM_SUB_GROUPS => reply.one(subgroups.max_count()),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => reply.one(subgroups.required_count.unwrap_or(0)),
        CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => reply.one(subgroups.required_size.unwrap_or(0)),
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let &[count] = input else { fail!(CL_INVALID_VALUE, "the input is not a number of sub-groups") };
            let dimensions = if reply.value.is_null() { 3 } else { (reply.room / size_of::<usize>()).clamp(1, 3) };
            reply.array(&subgroups.group_of(count, dimensions).unwrap_or_default()[..dimensions])
        }
        _ => reply.unknown(name),
    }
}

entry_points! {
    fn clCreateKernel(program: Handle<Program>, name: In<u8>) -> Object {
        let program = program.get()?;
        give(Kernel::new(&program, &name.text().ok_or_else(|| error!(CL_INVALID_VALUE, "the name is null"))?)?)
    }

    fn clCreateKernelsInProgram(program: Handle<Program>, room: cl_uint, out: Out<Handle<Kernel>>, count: Out<cl_uint>) -> Status {
        let kernels = Kernel::all(&program.get()?)?;
        let found = kernels.len() as cl_uint;
        if !out.is_null() {
            ensure!(found <= room, CL_INVALID_VALUE, "the program has {found} kernels, and the list room for {room}");
            out.set_all(&kernels.into_iter().map(Handle::give).collect::<Vec<_>>());
        }
        count.set(found);
        Ok(())
    }

    fn clCloneKernel(kernel: Handle<Kernel>) -> Object {
        give(kernel.get()?.duplicate()?)
    }

    fn clRetainKernel(kernel: Handle<Kernel>) -> Status {
        kernel.retain()
    }

    fn clReleaseKernel(kernel: Handle<Kernel>) -> Status {
        kernel.release()
    }

    fn clSetKernelArg(kernel: Handle<Kernel>, index: cl_uint, size: usize, value: In<u8>) -> Status {
        let kernel = kernel.get()?;
        let index = index as usize;
        kernel.set_argument(index, argument(kernel.parameter(index)?.kind, size, value)?)
    }

    fn clEnqueueNDRangeKernel(
        queue: Handle<Queue>, kernel: Handle<Kernel>,
        dimensions: cl_uint, offset: In<usize>, global: In<usize>, local: In<usize>,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = queue.get()?;
        let kernel = kernel.get()?;
        let range = nd_range(dimensions, offset, global, Some(local))?;
        let request = request(CL_COMMAND_NDRANGE_KERNEL, CL_FALSE, waits, wait_list, event)?;
        deliver(event, queue.enqueue(request, queue.launch(&kernel, &range)?)?)
    }

    fn clEnqueueTask(queue: Handle<Queue>, kernel: Handle<Kernel>, waits: cl_uint, wait_list: WaitList, event: EventOut) -> Status {
        let (queue, kernel) = (queue.get()?, kernel.get()?);
        let range = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
        let request = request(CL_COMMAND_TASK, CL_FALSE, waits, wait_list, event)?;
        deliver(event, queue.enqueue(request, queue.launch(&kernel, &range)?)?)
    }

    fn clGetKernelSuggestedLocalWorkSize(
        queue: Handle<Queue>, kernel: Handle<Kernel>,
        dimensions: cl_uint, offset: In<usize>, global: In<usize>, suggested: Out<usize>,
    ) -> Status {
        let queue = queue.get()?;
        let kernel = kernel.get()?;
        let range = nd_range(dimensions, offset, global, None)?;
        ensure!(queue.context() == kernel.context(), CL_INVALID_CONTEXT, "the kernel and queue are of different contexts");
        ensure!(!range.global.contains(&0), CL_INVALID_GLOBAL_WORK_SIZE, "the global size is null or empty");
        ensure!(!suggested.is_null(), CL_INVALID_VALUE, "`suggested_local_work_size` is null");
        let size = kernel.suggested_group_size(queue.device(), &range)?;
        suggested.set_all(&size.map(|side| side as usize)[..dimensions as usize]);
        Ok(())
    }

    fn clGetKernelInfo(handle: Handle<Kernel>, name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>) -> Status {
        let kernel = handle.get()?;
        let reply = Reply { room, value, size_ret };
        match name {
            CL_KERNEL_FUNCTION_NAME => reply.string(&kernel.signature().name),
            CL_KERNEL_NUM_ARGS => reply.one(kernel.signature().parameters.len() as cl_uint),
            CL_KERNEL_REFERENCE_COUNT => reply.one::<cl_uint>(handle.references()?),
            CL_KERNEL_CONTEXT => reply.one(Handle::of(kernel.context())),
            CL_KERNEL_PROGRAM => reply.one(Handle::of(kernel.program())),
            CL_KERNEL_ATTRIBUTES => reply.string(kernel.attributes()),
            _ => reply.unknown(name),
        }
    }

    fn clGetKernelArgInfo(
        kernel: Handle<Kernel>, index: cl_uint, name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>,
    ) -> Status {
        argument_info(kernel.get()?.parameter(index as usize)?, name, Reply { room, value, size_ret })
    }

    fn clGetKernelWorkGroupInfo(
        kernel: Handle<Kernel>, device: Handle<Device>, name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>,
    ) -> Status {
        let kernel = kernel.get()?;
        let reply = Reply { room, value, size_ret };
        let device = kernel.device(device.get_optional()?.as_deref())?;
        let required = kernel.signature().required_group_size.unwrap_or_default();
        match name {
            CL_KERNEL_WORK_GROUP_SIZE => reply.one(kernel.largest_group(device)? as usize),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => reply.array(&required.map(|side| side as usize)),
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => reply.one(device.limits().simd_width as usize),
            CL_KERNEL_LOCAL_MEM_SIZE => reply.one::<cl_ulong>(kernel.local_bytes(device)?),
            // What the Vulkan driver spills, it does not say.
            CL_KERNEL_SPILL_MEM_SIZE_INTEL => reply.one::<cl_ulong>(0),
            CL_KERNEL_PRIVATE_MEM_SIZE => reply.one::<cl_ulong>(kernel.private_bytes(device)?),
            _ => reply.unknown(name),
        }
    }

    fn clGetKernelSubGroupInfo(
        kernel: Handle<Kernel>, device: Handle<Device>, name: cl_uint, input_size: usize, input: In<usize>,
        room: usize, value: Out<u8>, size_ret: Out<usize>,
    ) -> Status {
        let kernel = kernel.get()?;
        let device = kernel.device(device.get_optional()?.as_deref())?;
        let whole = input_size.is_multiple_of(size_of::<usize>());
        let input = input.slice(input_size / size_of::<usize>()).filter(|_| whole).unwrap_or_default();
        sub_group_info(&kernel.subgroups(device)?, name, input, Reply { room, value, size_ret })
    }
}
