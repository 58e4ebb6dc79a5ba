//! Finding and describing devices.

mod vendors;

use std::ffi::CString;
use std::sync::{Arc, LazyLock};

use opencl_sys::*;
use scoria_runtime::image::Dimensions;
use scoria_runtime::{
    Class, Clock, Device, Image, MutableCommand, Queue, ReportedProperty, Result, SPIRV_EXTENSIONS,
    SPIRV_INSTRUCTION_SETS, SPIRV_VERSIONS, SharedKind, ensure, now,
};

use crate::args::{Opaque, Out};
use crate::entry::entry_points;
use crate::handle::Handle;
use crate::info::Reply;
use crate::{external, platform, semaphore, usm};

/// Pipes and `constant` buffers are addresses like any other, so only the size of the arguments limits them.
const MANY_ARGUMENTS: cl_uint = (Device::MAX_PARAMETER_BYTES / size_of::<cl_mem>()) as cl_uint;

const ATOMICS: cl_bitfield = CL_DEVICE_ATOMIC_ORDER_RELAXED
    | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
    | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
    | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
    | CL_DEVICE_ATOMIC_SCOPE_DEVICE
    | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;

// opencl-sys lacks the names of cl_ext_float_atomics.
const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_uint = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_uint = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_uint = 0x4233;
/// Loads and stores, sums, and minima and maxima, in local and in global memory.
const FLOAT_ATOMICS: cl_bitfield = 0b111 << 16 | 0b111;

fn device_type(device: &Device) -> cl_device_type {
    if device.presented_class() == Class::Cpu { CL_DEVICE_TYPE_CPU } else { CL_DEVICE_TYPE_GPU }
}

/// The devices of some types, of which there is at least one.
pub(crate) fn of_type(types: cl_device_type) -> Result<Vec<Arc<Device>>> {
    let known = CL_DEVICE_TYPE_DEFAULT
        | CL_DEVICE_TYPE_CPU
        | CL_DEVICE_TYPE_GPU
        | CL_DEVICE_TYPE_ACCELERATOR
        | CL_DEVICE_TYPE_CUSTOM;
    let valid = types == CL_DEVICE_TYPE_ALL || (types != 0 && types & !known == 0);
    ensure!(valid, CL_INVALID_DEVICE_TYPE, "{types:#x} is not a set of device types");
    let is_default = |index| index == 0 && types & CL_DEVICE_TYPE_DEFAULT != 0;
    let matching =
        Device::all().iter().enumerate().filter(|&(i, device)| is_default(i) || types & device_type(device) != 0);
    let devices: Vec<_> = matching.map(|(_, device)| device.clone()).collect();
    ensure!(!devices.is_empty(), CL_DEVICE_NOT_FOUND, "no usable Vulkan device has type {types:#x}");
    Ok(devices)
}

pub(crate) fn handles(devices: &[Arc<Device>]) -> Vec<Handle<Device>> {
    devices.iter().map(Handle::of).collect()
}

entry_points! {
    fn clGetDeviceIDs(
        platform: Opaque,
        types: cl_device_type,
        room: cl_uint,
        devices: Out<Handle<Device>>,
        count: Out<cl_uint>,
    ) -> Status {
        platform::check_or_default(platform)?;
        platform::list(&[], room, devices, count)?;
        platform::list(&handles(&of_type(types)?), room, devices, count)
    }

    fn clGetDeviceInfo(device: Handle<Device>, name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>) -> Status {
        let device = device.get()?;
        let reply = Reply { room, value, size_ret };
        let topics = [identity, language, arithmetic, limits, images, features, vendors::nvidia, vendors::amd, vendors::intel];
        topics.into_iter().find_map(|topic| topic(&device, name, reply)).unwrap_or_else(|| reply.unknown(name))
    }

    // Root devices have no reference count.
    fn clRetainDevice(device: Handle<Device>) -> Status {
        device.get().map(drop)
    }

    fn clReleaseDevice(device: Handle<Device>) -> Status {
        device.get().map(drop)
    }

    fn clGetHostTimer(device: Handle<Device>, host_time: Out<cl_ulong>) -> Status {
        device.get()?;
        ensure!(!host_time.is_null(), CL_INVALID_VALUE, "`host_timestamp` is null");
        host_time.set(now());
        Ok(())
    }

    fn clGetDeviceAndHostTimer(device: Handle<Device>, device_time: Out<cl_ulong>, host_time: Out<cl_ulong>) -> Status {
        device.get()?;
        ensure!(!device_time.is_null() && !host_time.is_null(), CL_INVALID_VALUE, "a timestamp's pointer is null");
        // Profiling converts the device's times to the host's clock, so the two timers are one.
        let time = now();
        device_time.set(time);
        host_time.set(time);
        Ok(())
    }
}

fn identity(device: &Device, name: cl_uint, reply: Reply) -> Option<Result<()>> {
    let identity = device.identity();
    Some(match name {
        CL_DEVICE_TYPE => reply.one::<cl_device_type>(device_type(device)),
        CL_DEVICE_NAME => reply.string(device.name()),
        CL_DEVICE_VENDOR => reply.string(device.vendor()),
        CL_DEVICE_VENDOR_ID => reply.one::<cl_uint>(device.vendor_id()),
        CL_DEVICE_PLATFORM => reply.one::<cl_platform_id>(platform::handle()),
        CL_DEVICE_PROFILE => reply.string(platform::profile(device.has_embedded_profile())),
        CL_DEVICE_VERSION => reply.string(platform::version(device.minor_version())),
        CL_DEVICE_NUMERIC_VERSION => reply.one::<cl_version>(make_version(3, device.minor_version(), 0)),
        CL_DRIVER_VERSION => reply.string(scoria_runtime::driver_version()),
        // The format is fixed, and Scoria has passed no version.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => reply.string("v0000-01-01-00"),
        CL_DEVICE_UUID_KHR => reply.array(&identity.device_uuid),
        CL_DRIVER_UUID_KHR => reply.array(&identity.driver_uuid),
        CL_DEVICE_LUID_VALID_KHR => reply.boolean(false),
        CL_DEVICE_LUID_KHR => reply.array(&[0u8; CL_LUID_SIZE_KHR]),
        CL_DEVICE_NODE_MASK_KHR => reply.one::<cl_uint>(0),
        CL_DEVICE_PCI_BUS_INFO_KHR => reply.array::<cl_uint>(&identity.pci_address?),
        CL_DEVICE_AVAILABLE => reply.boolean(device.is_available()),
        CL_DEVICE_ENDIAN_LITTLE => reply.boolean(true),
        CL_DEVICE_REFERENCE_COUNT => reply.one::<cl_uint>(1),
        CL_DEVICE_PARENT_DEVICE => reply.one(Handle::<Device>::NULL),
        _ => return None,
    })
}

fn c_strings(names: &[&str]) -> Vec<CString> {
    names.iter().map(|&name| CString::new(name).expect("a name holds no zero")).collect()
}

fn language(device: &Device, name: cl_uint, reply: Reply) -> Option<Result<()>> {
    let spirv = SPIRV_VERSIONS.iter().map(|&(major, minor)| (u32::from(major), u32::from(minor)));
    Some(match name {
        CL_DEVICE_COMPILER_AVAILABLE => reply.boolean(device.has_compiler()),
        CL_DEVICE_LINKER_AVAILABLE => reply.boolean(true),
        CL_DEVICE_OPENCL_C_VERSION => reply.string("OpenCL C 2.0 Scoria"),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => reply.one::<cl_version>(make_version(2, 0, 0)),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            let versions =
                [(1, 0), (1, 1), (1, 2), (2, 0), (3, 0), (3, 1)].map(|(a, b)| ("OpenCL C", make_version(a, b, 0)));
            reply.versions(&versions[..5 + device.minor_version() as usize])
        }
        CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT => reply.one::<cl_version>(make_version(1, 0, 0)),
        CL_DEVICE_OPENCL_C_FEATURES => reply.versions(&device.features()),
        CL_DEVICE_EXTENSIONS => reply.names(&device.extensions()),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => reply.versions(&device.extensions()),
        CL_DEVICE_IL_VERSION => {
            reply.string(spirv.map(|(a, b)| format!("SPIR-V_{a}.{b}")).collect::<Vec<_>>().join(" "))
        }
        CL_DEVICE_ILS_WITH_VERSION => {
            reply.versions(&spirv.map(|(a, b)| ("SPIR-V", make_version(a, b, 0))).collect::<Vec<_>>())
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS_KHR => {
            static NAMES: LazyLock<Vec<CString>> = LazyLock::new(|| c_strings(SPIRV_INSTRUCTION_SETS));
            reply.pointers(&NAMES)
        }
        CL_DEVICE_SPIRV_EXTENSIONS_KHR => {
            static NAMES: LazyLock<Vec<CString>> = LazyLock::new(|| c_strings(SPIRV_EXTENSIONS));
            reply.pointers(&NAMES)
        }
        CL_DEVICE_SPIRV_CAPABILITIES_KHR => reply.array::<cl_uint>(&device.spirv_capabilities()),
        CL_DEVICE_BUILT_IN_KERNELS => reply.string(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => reply.versions(&[]),
        _ => return None,
    })
}

#[allow(non_upper_case_globals, reason = "the names are OpenCL's")]
fn arithmetic(device: &Device, name: cl_uint, reply: Reply) -> Option<Result<()>> {
    let has = device.capabilities();
    let basic = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
    let only_if = |present: bool, bits: cl_bitfield| if present { bits } else { 0 };
    Some(match name {
        CL_DEVICE_HALF_FP_CONFIG => reply.one(only_if(has.fp16.is_some(), basic)),
        CL_DEVICE_SINGLE_FP_CONFIG => device.target().and_then(|target| {
            let seen = target.probed;
            let exact = CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
            reply.one(basic | only_if(seen.fused_fma32, CL_FP_FMA) | only_if(seen.denormals32, CL_FP_DENORM) | exact)
        }),
        CL_DEVICE_DOUBLE_FP_CONFIG => {
            // Programs written for OpenCL 1.x expect the directed roundings, which only conversions can ask for.
            let directed = CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF;
            reply.one(only_if(!has.hides_doubles, basic | directed | CL_FP_FMA | CL_FP_DENORM))
        }
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE if has.hides_doubles => {
            reply.one::<cl_uint>(0)
        }
        // Vulkan drivers run work-items side by side, so scalar code is as fast as any.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => reply.one::<cl_uint>(1),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => {
            reply.one::<cl_uint>(has.fp16.is_some().into())
        }
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR => reply.one::<cl_bitfield>(
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR,
        ),
        // None of the six kinds is faster than the same arithmetic written out.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR
            ..=CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR => reply.array(&[CL_FALSE; 6]),
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => reply.one(only_if(has.fp16.is_some(), FLOAT_ATOMICS)),
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT => reply.one(FLOAT_ATOMICS),
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => {
            reply.one(only_if(has.atomics64 && !has.hides_doubles, FLOAT_ATOMICS))
        }
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => reply.one(ATOMICS),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => reply.one(ATOMICS | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM),
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT..=CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => {
            reply.one::<cl_uint>(0)
        }
        _ => return None,
    })
}

fn limits(device: &Device, name: cl_uint, reply: Reply) -> Option<Result<()>> {
    let limits = device.limits();
    let property = |property| device.device_properties().get(property);
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => reply.one::<cl_uint>(property(ReportedProperty::ComputeUnits)),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => reply.one::<cl_uint>(property(ReportedProperty::ClockMhz)),
        CL_DEVICE_ADDRESS_BITS => reply.one::<cl_uint>(64),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => reply.one::<cl_uint>(3),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => reply.array(&[limits.group_size as usize; 3]),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => reply.one(limits.group_size as usize),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => reply.one(limits.simd_width as usize),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => {
            let smallest = device.capabilities().subgroup_sizes().next();
            reply.one::<cl_uint>(smallest.map_or(0, |size| limits.group_size.div_ceil(size)))
        }
        CL_DEVICE_SUB_GROUP_SIZES_INTEL => {
            reply.array(&device.capabilities().subgroup_sizes().map(|size| size as usize).collect::<Vec<_>>())
        }
        CL_DEVICE_GLOBAL_MEM_SIZE => reply.one::<cl_ulong>(limits.memory_bytes),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => reply.one::<cl_ulong>(limits.buffer_bytes),
        // Constants are ordinary memory. Applications size tables by this, so it stays modest.
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => reply.one::<cl_ulong>(limits.allocation_bytes.min(64 << 20)),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => reply.one(1usize << 20),
        CL_DEVICE_MAX_CONSTANT_ARGS => reply.one::<cl_uint>(MANY_ARGUMENTS),
        // More work, but lavapipe's compile time grows with the square of the number of pipes that a kernel uses.
        CL_DEVICE_MAX_PIPE_ARGS => reply.one::<cl_uint>(32),
        CL_DEVICE_MAX_PARAMETER_SIZE => reply.one::<usize>(Device::MAX_PARAMETER_BYTES),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => reply.one(8 * Device::BUFFER_ALIGNMENT as cl_uint),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => reply.one(Device::BUFFER_ALIGNMENT as cl_uint),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => reply.one::<cl_uint>(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => reply.one::<cl_uint>(property(ReportedProperty::CacheLineBytes)),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => reply.one::<cl_ulong>(property(ReportedProperty::CacheBytes).into()),
        CL_DEVICE_LOCAL_MEM_TYPE => {
            reply.one::<cl_uint>(if device.class() == Class::Cpu { CL_GLOBAL } else { CL_LOCAL })
        }
        CL_DEVICE_LOCAL_MEM_SIZE => reply.one::<cl_ulong>(limits.shared_bytes.into()),
        CL_DEVICE_PRINTF_BUFFER_SIZE => reply.one::<usize>(Device::PRINTF_BYTES),
        CL_DEVICE_PIPE_MAX_PACKET_SIZE => reply.one::<cl_uint>(Device::MAX_PACKET_BYTES),
        // A reservation takes no resource of its own, so there is no limit; this is plenty.
        CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => reply.one::<cl_uint>(16),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => reply.one(property(ReportedProperty::TimerNanoseconds) as usize),
        _ => return None,
    })
}

/// `CL_DEVICE_IMAGE_MAX_BUFFER_SIZE`.
pub(crate) fn widest_buffer_image(device: &Device) -> u64 {
    let of_widest_pixels = device.limits().allocation_bytes / size_of::<[f32; 4]>() as u64;
    Image::max_extent(Dimensions::Buffer)[0].min(of_widest_pixels)
}

fn images(device: &Device, name: cl_uint, reply: Reply) -> Option<Result<()>> {
    let side = |dimensions, d: usize| reply.one(Image::max_extent(dimensions)[d] as usize);
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT => reply.boolean(true),
        CL_DEVICE_IMAGE2D_MAX_WIDTH => side(Dimensions::Two, 0),
        CL_DEVICE_IMAGE2D_MAX_HEIGHT => side(Dimensions::Two, 1),
        CL_DEVICE_IMAGE3D_MAX_WIDTH => side(Dimensions::Three, 0),
        CL_DEVICE_IMAGE3D_MAX_HEIGHT => side(Dimensions::Three, 1),
        CL_DEVICE_IMAGE3D_MAX_DEPTH => side(Dimensions::Three, 2),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => side(Dimensions::TwoArray, 2),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => reply.one(widest_buffer_image(device) as usize),
        // What the full profile asks. More work, unless they are textures and the device runs out of descriptors.
        CL_DEVICE_MAX_READ_IMAGE_ARGS => reply.one::<cl_uint>(128),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => reply.one::<cl_uint>(64),
        CL_DEVICE_MAX_SAMPLERS => reply.one::<cl_uint>(16),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => reply.one::<cl_uint>(1),
        _ => return None,
    })
}

fn features(device: &Device, name: cl_uint, reply: Reply) -> Option<Result<()>> {
    Some(match name {
        CL_DEVICE_EXECUTION_CAPABILITIES => {
            let native = if device.capabilities().unified_memory { CL_EXEC_NATIVE_KERNEL } else { 0 };
            reply.one::<cl_bitfield>(CL_EXEC_KERNEL | native)
        }
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => {
            reply.one::<cl_bitfield>(Queue::SUPPORTED_PROPERTIES)
        }
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => reply.one::<cl_bitfield>(
            CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR
                | CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR
                | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR,
        ),
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => reply.one::<cl_bitfield>(MutableCommand::FIELDS),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
            reply.one::<cl_bitfield>(CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT)
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE => reply.one::<cl_uint>(Queue::PREFERRED_BYTES),
        CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => reply.one::<cl_uint>(Queue::MAX_BYTES),
        CL_DEVICE_MAX_ON_DEVICE_QUEUES => reply.one::<cl_uint>(Queue::MAX_ON_DEVICE),
        CL_DEVICE_MAX_ON_DEVICE_EVENTS => reply.one::<cl_uint>(Queue::MAX_DEVICE_EVENTS),
        CL_DEVICE_SEMAPHORE_TYPES_KHR => reply.one::<cl_uint>(CL_SEMAPHORE_TYPE_BINARY_KHR),
        CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR | CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => {
            reply.array(semaphore::handle_types(device.capabilities().sync_files))
        }
        CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR
        | CL_DEVICE_EXTERNAL_MEMORY_IMPORT_ASSUME_LINEAR_IMAGES_HANDLE_TYPES_KHR => {
            reply.array(&external::handle_types([device].into_iter()))
        }
        CL_DEVICE_HOST_UNIFIED_MEMORY => reply.boolean(device.capabilities().unified_memory),
        CL_DEVICE_SVM_CAPABILITIES => {
            let levels = [
                (device.shares_virtual_memory(), CL_DEVICE_SVM_COARSE_GRAIN_BUFFER),
                (device.shares_finely(), CL_DEVICE_SVM_FINE_GRAIN_BUFFER),
                (device.shares_atomics(), CL_DEVICE_SVM_ATOMICS),
            ];
            reply.one::<cl_bitfield>(levels.into_iter().take_while(|&(has, _)| has).map(|(_, bit)| bit).sum())
        }
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL => reply.one(usm::capabilities(device, SharedKind::Host)),
        CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL => reply.one(usm::capabilities(device, SharedKind::Device)),
        CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => {
            reply.one(usm::capabilities(device, SharedKind::Shared))
        }
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => reply.boolean(device.capabilities().subgroups_progress),
        CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR => reply.one::<cl_bitfield>(match device.capabilities().clock? {
            Clock::OfSubgroup => CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR,
            Clock::OfDevice => {
                CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR
                    | CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR
                    | CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR
            }
        }),
        CL_DEVICE_PIPE_SUPPORT
        | CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT
        | CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
        | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => reply.boolean(true),
        // What is absent answers with a zero of the query's type.
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => reply.boolean(false),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => reply.one::<cl_uint>(0),
        CL_DEVICE_PARTITION_PROPERTIES => reply.one(0usize),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN
        | CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => reply.one::<cl_bitfield>(0),
        CL_DEVICE_PARTITION_TYPE => reply.array::<usize>(&[]),
        _ => return None,
    })
}
