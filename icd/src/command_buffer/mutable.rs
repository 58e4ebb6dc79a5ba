//! Changes to the launches of a finalised command buffer.

use opencl_sys::*;
use scoria_runtime::{Argument, CommandBuffer, Invocation, MutableCommand, NdRange, Result, SharedKind, ensure, error};

use crate::args::{In, Opaque, Out};
use crate::entry::entry_points;
use crate::handle::Handle;
use crate::info::Reply;
use crate::kernel::argument;
use crate::svm::declaration;

/// `cl_mutable_dispatch_arg_khr` and `cl_mutable_dispatch_exec_info_khr`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Setting<T> {
    /// The index of an argument, or the name of a property.
    key: cl_uint,
    size: usize,
    value: T,
}

/// `cl_mutable_dispatch_config_khr`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Config {
    command: Handle<MutableCommand>,
    argument_count: cl_uint,
    pointer_count: cl_uint,
    property_count: cl_uint,
    dimensions: cl_uint,
    arguments: In<Setting<In<u8>>>,
    pointers: In<Setting<Opaque>>,
    properties: In<Setting<In<u8>>>,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
}

const _: () = assert!(size_of::<Config>() == size_of::<cl_mutable_dispatch_config_khr>());

impl Config {
    fn fields(&self) -> cl_mutable_dispatch_fields_khr {
        let fields = [
            (!self.offset.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR),
            (!self.global.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR),
            (!self.local.is_null(), CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR),
            (self.argument_count > 0 || self.pointer_count > 0, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR),
            (self.property_count > 0, CL_MUTABLE_DISPATCH_EXEC_INFO_KHR),
        ];
        fields.into_iter().filter_map(|(is_changed, bit)| is_changed.then_some(bit)).sum()
    }

    fn apply(command: &MutableCommand, config: &Self, launch: &mut Invocation) -> Result<()> {
        command.check_updatable(config.fields())?;
        let kernel = launch.kernel().clone();
        let range = &mut launch.range;
        let dimensions = range.dimensions;
        ensure!(
            [0, dimensions].contains(&config.dimensions),
            CL_INVALID_OPERATION,
            "the launch has {dimensions} dimensions"
        );
        let change = |sizes: &mut [u64; 3], new: In<usize>| {
            sizes
                .iter_mut()
                .zip(new.slice(dimensions as usize).unwrap_or_default())
                .for_each(|(own, &new)| *own = new as u64);
        };
        change(&mut range.offset, config.offset);
        change(&mut range.global, config.global);
        if !config.local.is_null() {
            change(range.local.insert([1; 3]), config.local);
        }
        for &Setting { key, size, value } in config.arguments.optional(config.argument_count as usize, "arg_list")? {
            launch.set_argument(key as usize, argument(kernel.parameter(key as usize)?.kind, size, value)?)?;
        }
        for Setting { key, value, .. } in config.pointers.optional(config.pointer_count as usize, "arg_svm_list")? {
            kernel.context().check_shares(SharedKind::Virtual)?;
            launch.set_argument(*key as usize, Argument::Shared(value.addr() as u64))?;
        }
        for &Setting { key, size, value } in
            config.properties.optional(config.property_count as usize, "exec_info_list")?
        {
            declaration(&kernel, key, size, value)?.map_or(Ok(()), |declared| launch.set_indirect(declared))?;
        }
        Ok(())
    }
}

entry_points! {
    fn clUpdateMutableCommandsKHR(
        buffer: Handle<CommandBuffer>, count: cl_uint, types: In<cl_uint>, configs: In<In<Config>>,
    ) -> Status {
        let buffer = buffer.get()?;
        let types = types.optional(count as usize, "config_types")?;
        let read = |(&kind, config): (&cl_uint, &In<Config>)| {
            ensure!(kind == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR, CL_INVALID_VALUE, "there is no update of type {kind}");
            let config = config.first().ok_or_else(|| error!(CL_INVALID_VALUE, "an element of `configs` is null"))?;
            Ok((config.command.get()?, config))
        };
        let updates = types.iter().zip(configs.optional(count as usize, "configs")?).map(read);
        buffer.update(&updates.collect::<Result<Vec<_>>>()?, Config::apply)
    }

    fn clGetMutableCommandInfoKHR(
        command: Handle<MutableCommand>, name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>,
    ) -> Status {
        let command = command.get()?;
        let reply = Reply { room, value, size_ret };
        let buffer = command.buffer()?;
        let launch = command.invocation();
        let NdRange { dimensions, offset, global, local } = launch.range;
        let sizes = |sizes: [u64; 3]| reply.array(&sizes.map(|size| size as usize)[..dimensions as usize]);
        match name {
            CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => reply.one(Handle::of(buffer.queue())),
            CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => reply.one(Handle::of(&buffer)),
            CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => reply.one::<cl_uint>(CL_COMMAND_NDRANGE_KERNEL),
            CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => reply.array(command.property_list()),
            CL_MUTABLE_DISPATCH_KERNEL_KHR => reply.one(Handle::of(launch.kernel())),
            CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => reply.one::<cl_uint>(dimensions),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => sizes(offset),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => sizes(global),
            CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => sizes(local.unwrap_or_default()),
            _ => reply.unknown(name),
        }
    }
}
