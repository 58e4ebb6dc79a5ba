//! Programs.

use opencl_sys::*;
use scoria_runtime::{Context, Device, Program, Result, call_back, error};

use crate::args::{In, Opaque, Out};
use crate::context::ObjectCallback;
use crate::device;
use crate::entry::{Created, entry_points};
use crate::handle::{Handle, give, optional_list, required_list};
use crate::info::Reply;

type Devices = In<Handle<Device>>;
type Callback = Option<ObjectCallback<Program>>;

/// Calls the application back if a compilation or a link got as far as running, whether or not it succeeded.
fn announce(program: Handle<Program>, callback: Callback, data: Opaque, result: Result<()>) -> Result<()> {
    let failures = [CL_COMPILE_PROGRAM_FAILURE, CL_LINK_PROGRAM_FAILURE];
    if let Some(callback) = callback
        && result.as_ref().err().is_none_or(|error| failures.contains(&error.code()))
    {
        // The program must outlast a call that is put off.
        let kept = program.get();
        call_back(move || {
            callback(program, data);
            drop(kept);
        });
    }
    result
}

entry_points! {
    fn clCreateProgramWithSource(context: Handle<Context>, count: cl_uint, strings: In<In<u8>>, lengths: In<usize>) -> Object {
        let context = context.get()?;
        let mut source = Vec::new();
        let lengths = lengths.slice(count as usize);
        for (index, string) in strings.required(count as usize, "strings")?.iter().enumerate() {
            let text = match lengths.map(|lengths| lengths[index]) {
                None | Some(0) => string.c_bytes(),
                Some(length) => string.slice(length),
            };
            let text = text.ok_or_else(|| error!(CL_INVALID_VALUE, "string {index} is null"))?;
            // Applications often count the terminator in the length.
            source.extend_from_slice(&text[..text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]);
        }
        give(Program::with_source(&context, source))
    }

    fn clCreateProgramWithIL(context: Handle<Context>, il: In<u8>, length: usize) -> Object {
        give(Program::with_il(&context.get()?, il.required(length, "il")?)?)
    }

    fn clCreateProgramWithBinary(
        context: Handle<Context>, count: cl_uint, devices: Devices, lengths: In<usize>, binaries: In<In<u8>>,
        statuses: Out<cl_int>,
    ) -> Object {
        let context = context.get()?;
        let devices = required_list(devices, count, "device_list")?;
        let lengths = lengths.required(devices.len(), "lengths")?;
        let binaries = binaries.required(devices.len(), "binaries")?;
        let binaries: Vec<_> = binaries.iter().zip(lengths).map(|(bytes, &len)| bytes.slice(len).unwrap_or_default()).collect();
        give(Program::with_binaries(&context, devices, &binaries, |codes| statuses.set_all(codes))?)
    }

    fn clRetainProgram(program: Handle<Program>) -> Status {
        program.retain()
    }

    fn clReleaseProgram(program: Handle<Program>) -> Status {
        program.release()
    }

    fn clSetProgramSpecializationConstant(program: Handle<Program>, id: cl_uint, size: usize, value: In<u8>) -> Status {
        program.get()?.specialize(id, value.slice(size).unwrap_or_default())
    }

    fn clBuildProgram(
        handle: Handle<Program>, count: cl_uint, devices: Devices, options: In<u8>, callback: Callback, data: Opaque,
    ) -> Status {
        let program = handle.get()?;
        let devices = optional_list(devices, count, "device_list")?;
        data.check_goes_with(&callback)?;
        let options = options.text().unwrap_or_default();
        match callback {
            Some(callback) => program.build_in_background(&devices, &options, move || callback(handle, data)),
            None => program.build(&devices, &options),
        }
    }

    fn clCompileProgram(
        handle: Handle<Program>, count: cl_uint, devices: Devices, options: In<u8>,
        header_count: cl_uint, headers: In<Handle<Program>>, header_names: In<In<u8>>, callback: Callback, data: Opaque,
    ) -> Status {
        let program = handle.get()?;
        let devices = optional_list(devices, count, "device_list")?;
        data.check_goes_with(&callback)?;
        let names = header_names.optional(header_count as usize, "header_include_names")?;
        let names: Option<Vec<_>> = names.iter().map(|name| name.text().map(String::from)).collect();
        let names = names.ok_or_else(|| error!(CL_INVALID_VALUE, "a header's name is null"))?;
        let headers: Vec<_> = names.into_iter().zip(optional_list(headers, header_count, "input_headers")?).collect();
        announce(handle, callback, data, program.compile(&devices, &options.text().unwrap_or_default(), &headers))
    }

    fn clLinkProgram(
        context: Handle<Context>, count: cl_uint, devices: Devices, options: In<u8>,
        input_count: cl_uint, inputs: In<Handle<Program>>, callback: Callback, data: Opaque,
    ) -> Object {
        let context = context.get()?;
        let devices = optional_list(devices, count, "device_list")?;
        data.check_goes_with(&callback)?;
        let inputs = required_list(inputs, input_count, "input_programs")?;
        let (program, result) = Program::link(&context, &devices, &options.text().unwrap_or_default(), &inputs)?;
        let handle = Handle::give(program);
        Ok(Created { object: handle.as_ptr(), result: announce(handle, callback, data, result) })
    }

    fn clGetProgramInfo(handle: Handle<Program>, name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>) -> Status {
        let program = handle.get()?;
        let reply = Reply { room, value, size_ret };
        match name {
            CL_PROGRAM_REFERENCE_COUNT => reply.one::<cl_uint>(handle.references()?),
            CL_PROGRAM_CONTEXT => reply.one(Handle::of(program.context())),
            CL_PROGRAM_NUM_DEVICES => reply.one(program.devices().len() as cl_uint),
            CL_PROGRAM_DEVICES => reply.array(&device::handles(program.devices())),
            CL_PROGRAM_SOURCE => reply.string(program.source()),
            CL_PROGRAM_IL => reply.array(program.il()),
            CL_PROGRAM_BINARY_SIZES => reply.array(&program.binaries().iter().map(Vec::len).collect::<Vec<_>>()),
            CL_PROGRAM_BINARIES => {
                let count = program.devices().len();
                reply.reserve(count * size_of::<*mut u8>())?;
                if let Some(destinations) = value.as_destinations().slice(count) {
                    destinations.iter().zip(program.binaries()).for_each(|(to, binary)| to.set_all(&binary));
                }
                Ok(())
            }
            CL_PROGRAM_NUM_KERNELS => reply.one::<usize>(program.kernel_names()?.len()),
            CL_PROGRAM_KERNEL_NAMES => reply.string(program.kernel_names()?.join(";")),
            CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => reply.boolean(false),
            _ => reply.unknown(name),
        }
    }

    fn clGetProgramBuildInfo(
        program: Handle<Program>, device: Handle<Device>, name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>,
    ) -> Status {
        let program = program.get()?;
        let device = device.get()?;
        let reply = Reply { room, value, size_ret };
        if name == CL_PROGRAM_BUILD_STATUS {
            return reply.one(program.build_status(&device)? as cl_build_status);
        }
        let build = program.build_info(&device)?;
        match name {
            CL_PROGRAM_BUILD_OPTIONS => reply.string(build.options),
            CL_PROGRAM_BUILD_LOG => reply.string(build.log),
            CL_PROGRAM_BINARY_TYPE => reply.one(build.binary_kind.map_or(CL_PROGRAM_BINARY_TYPE_NONE, |kind| kind as cl_uint)),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => reply.one(build.variable_bytes as usize),
            _ => reply.unknown(name),
        }
    }
}
