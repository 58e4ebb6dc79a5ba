//! The doctor's test client, which reaches the driver through the loader as an application does.
//!
//! Each step has a process of its own, so nothing is ever released.

#![allow(unsafe_code, reason = "a client of a C API")]

use std::{fs, ptr};

use cl3::types::{CL_TRUE, cl_device_id};
use cl3::{command_queue, context, device, error_codes, kernel, memory, platform, program};

use crate::Result;

const SOURCE: &str = include_str!("squares.cl");
const SPIRV: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/squares.spv"));
const ITEMS: usize = 1000;

/// Returns what the step found.
pub fn take(step: &str) -> Result<String> {
    let text = |code| error_codes::error_text(code);
    cl3::load_library().as_ref().map_err(|_| "libOpenCL.so.1 cannot be loaded")?;
    match step.split(' ').collect::<Vec<_>>()[..] {
        ["loader"] => {
            let maps = fs::read_to_string("/proc/self/maps")?;
            let path =
                maps.lines().filter(|line| line.contains("libOpenCL")).find_map(|line| line.get(line.find('/')?..));
            Ok(path.unwrap_or("libOpenCL.so.1").into())
        }
        ["devices"] => {
            let describe = |(index, device)| {
                Ok(format!("{index}: {}\n", String::from(device::get_device_info(device, device::CL_DEVICE_NAME)?)))
            };
            let lines: String =
                devices()?.into_iter().enumerate().map(describe).collect::<Result<_, _>>().map_err(text)?;
            Ok(lines.trim_end().into())
        }
        ["feature", ..] | ["accuracy", ..] | ["benchmark", ..] => super::full::take(step),
        ["random", ref seeds @ ..] => super::random::check(seeds),
        ["settings"] => super::random::settings(),
        ["description", index] => super::description::of(index.parse()?),
        ["caps-loops", index] => Ok(super::description::caps_loops(index.parse()?)?.to_string()),
        ["kernel", index, route] => {
            let device = *devices()?.get(index.parse::<usize>()?).ok_or("the device has gone")?;
            let squares = run_squares(device, route == "source").map_err(text)?;
            match (0..).zip(squares).find(|&(i, square)| square != i * i) {
                Some((i, square)) => Err(format!("the square of {i} came out as {square}").into()),
                None => Ok(String::new()),
            }
        }
        _ => Err(format!("there is no step `{step}`").into()),
    }
}

fn devices() -> Result<Vec<cl_device_id>> {
    let platforms = platform::get_platform_ids().unwrap_or_default();
    let platform = *platforms.first().ok_or("the loader did not accept the driver; `ldd` on it may say why")?;
    let devices = device::get_device_ids(platform, device::CL_DEVICE_TYPE_ALL).unwrap_or_default();
    if devices.is_empty() { Err("no Vulkan device is usable".into()) } else { Ok(devices) }
}

fn run_squares(device: cl_device_id, from_source: bool) -> Result<[u32; ITEMS], i32> {
    let context = context::create_context(&[device], ptr::null(), None, ptr::null_mut())?;
    let program = match from_source {
        true => program::create_program_with_source(context, &[SOURCE])?,
        false => program::create_program_with_il(context, SPIRV)?,
    };
    program::build_program(program, &[device], c"", None, ptr::null_mut())?;
    let kernel = kernel::create_kernel(program, c"squares")?;
    let mut squares = [0; ITEMS];
    let bytes = size_of_val(&squares);
    let none = ptr::null();
    let no_events = ptr::null();
    // SAFETY: the handles are live, the buffer has a word for each work-item, and the read into `squares` blocks.
    unsafe {
        let queue = command_queue::create_command_queue_with_properties(context, device, ptr::null())?;
        let buffer = memory::create_buffer(context, 0, bytes, ptr::null_mut())?;
        kernel::set_kernel_arg(kernel, 0, size_of_val(&buffer), ptr::from_ref(&buffer).cast())?;
        command_queue::enqueue_nd_range_kernel(queue, kernel, 1, none, &ITEMS, none, 0, no_events)?;
        command_queue::enqueue_read_buffer(
            queue,
            buffer,
            CL_TRUE,
            0,
            bytes,
            squares.as_mut_ptr().cast(),
            0,
            no_events,
        )?;
    }
    Ok(squares)
}
