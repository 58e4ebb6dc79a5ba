//! Runs a workload's hand-written shaders with plain Vulkan, sharing no code with the driver.
//!
//! A worker runs one workload and exits, so nothing is ever destroyed.

#![allow(unsafe_code, reason = "a client of a C API")]

mod image;
mod staging;

use std::{fs, io::Cursor, mem, slice};

use ash::vk;
use image::Texture;
use scoria_conformance::offline;
pub use staging::Staged;

use crate::{
    Result,
    workload::{Argument, Engine, Step, Workload},
};

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
const PUSH_CONSTANT_BYTES: u32 = 128;

pub struct Vulkan {
    gpu: Gpu,
    layout: vk::PipelineLayout,
    set: vk::DescriptorSet,
    /// Each step's pipeline and push constants.
    steps: Vec<(vk::Pipeline, Vec<u8>)>,
    /// Each binding and its size.
    buffers: Vec<(Binding, u64)>,
    staging: vk::Buffer,
    mapping: *mut u32,
    recorded: Option<vk::CommandBuffer>,
}

#[derive(Clone, Copy)]
enum Binding {
    Buffer(vk::Buffer),
    Image(Texture),
}

impl Binding {
    fn kind(&self) -> vk::DescriptorType {
        match self {
            Self::Buffer(_) => vk::DescriptorType::STORAGE_BUFFER,
            Self::Image(texture) => texture.kind,
        }
    }
}

impl Vulkan {
    /// Uses the Vulkan device whose name is part of `device_name`.
    pub fn new(device_name: &str, workload: &Workload) -> Result<Self> {
        let gpu = Gpu::open(device_name)?;
        let sizes: Vec<_> = workload.buffers.iter().map(|contents| size_of_val(&contents[..]) as u64).collect();
        let host = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let (staging, memory) = gpu.buffer(sizes.iter().copied().max().unwrap_or(4), host)?;
        // SAFETY: the memory is host-visible and not yet mapped.
        let mapping = unsafe { gpu.device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()) }?.cast::<u32>();

        let mut buffers = Vec::new();
        for (contents, size) in workload.buffers.iter().zip(sizes) {
            // SAFETY: the staging buffer is as large as any, and the device is idle.
            unsafe { mapping.copy_from(contents.as_ptr(), contents.len()) };
            let binding = match workload.images.get(buffers.len()) {
                Some(&image) => Binding::Image(gpu.texture(image, staging)?),
                None => {
                    let (buffer, _) = gpu.buffer(size, vk::MemoryPropertyFlags::DEVICE_LOCAL)?;
                    gpu.copy(staging, buffer, size)?;
                    Binding::Buffer(buffer)
                }
            };
            buffers.push((binding, size));
        }

        let (layout, set) = gpu.bind(&buffers)?;
        let mut steps = Vec::new();
        for step in &workload.steps {
            let scalars = step.arguments.iter().filter_map(|argument| match argument {
                Argument::Scalar(bits) => Some(bits.to_ne_bytes()),
                Argument::Buffer(_) | Argument::Pipe => None,
            });
            steps.push((gpu.pipeline(layout, &compile(workload, step)?)?, scalars.flatten().collect()));
        }
        Ok(Self { gpu, layout, set, steps, buffers, staging, mapping, recorded: None })
    }

    /// Records one batch.
    ///
    /// # Safety
    /// The command buffer is being recorded.
    unsafe fn dispatch(&self, commands: vk::CommandBuffer, workload: &Workload) {
        let device = &self.gpu.device;
        // SAFETY: every handle is this device's, and the shaders stay within their buffers.
        unsafe {
            device.cmd_bind_descriptor_sets(commands, COMPUTE, self.layout, 0, &[self.set], &[]);
            let mut bound = vk::Pipeline::null();
            for _ in 0..workload.batch {
                for (step, (pipeline, scalars)) in workload.steps.iter().zip(&self.steps) {
                    if mem::replace(&mut bound, *pipeline) != *pipeline {
                        device.cmd_bind_pipeline(commands, COMPUTE, *pipeline);
                    }
                    if !scalars.is_empty() {
                        device.cmd_push_constants(commands, self.layout, vk::ShaderStageFlags::COMPUTE, 0, scalars);
                    }
                    let [x, y] = [0, 1].map(|axis| (step.global[axis] / step.local[axis]) as u32);
                    device.cmd_dispatch(commands, x, y, 1);
                    self.gpu.barrier(commands);
                }
            }
        }
    }
}

impl Engine for Vulkan {
    fn record(&mut self, workload: &Workload) -> Result<()> {
        let Gpu { device, pool, .. } = &self.gpu;
        let info = vk::CommandBufferAllocateInfo::default().command_pool(*pool).command_buffer_count(1);
        // SAFETY: the command buffer is new.
        unsafe {
            let commands = device.allocate_command_buffers(&info)?[0];
            device.begin_command_buffer(commands, &Default::default())?;
            self.dispatch(commands, workload);
            Ok(device.end_command_buffer(*self.recorded.insert(commands))?)
        }
    }

    fn run(&mut self, workload: &Workload) -> Result<()> {
        let Gpu { device, queue, commands, fence, .. } = &self.gpu;
        let Some(recorded) = &self.recorded else {
            // SAFETY: `submit` has begun the command buffer.
            return self.gpu.submit(|| unsafe { self.dispatch(*commands, workload) });
        };
        let submission = vk::SubmitInfo::default().command_buffers(slice::from_ref(recorded));
        // SAFETY: every earlier submission was waited for, so the command buffer and the fence are free.
        unsafe { device.queue_submit(*queue, &[submission], *fence) }?;
        self.gpu.wait()
    }

    fn read(&mut self, buffer: usize) -> Result<Vec<u32>> {
        let (binding, size) = self.buffers[buffer];
        match binding {
            Binding::Buffer(buffer) => self.gpu.copy(buffer, self.staging, size)?,
            Binding::Image(texture) => self.gpu.download(&texture, self.staging)?,
        }
        // SAFETY: the staging buffer is as large as any, and the device is idle.
        Ok(unsafe { slice::from_raw_parts(self.mapping, size as usize / 4) }.to_vec())
    }
}

/// Runs a shader as one work-group, with an invocation for each of the `words` at binding 0, and gives those back.
pub fn run_shader(device_name: &str, shader: &'static str, words: &[u32]) -> Result<Vec<u32>> {
    let range = [words.len(), 1];
    let workload = Workload {
        source: "",
        shader,
        defines: String::new(),
        buffers: vec![words.to_vec()],
        images: Vec::new(),
        pipe: None,
        steps: vec![Step { kernel: "main", arguments: Vec::new(), global: range, local: range }],
        batch: 1,
        waits: 1,
        output: 0,
        check: Box::new(|_, _| Ok(())),
    };
    let mut vulkan = Vulkan::new(device_name, &workload)?;
    vulkan.run(&workload)?;
    vulkan.read(0)
}

fn compile(workload: &Workload, step: &Step) -> Result<Vec<u32>> {
    let [x, y] = step.local;
    let text =
        format!("#version 450\nlayout(local_size_x = {x}, local_size_y = {y}) in;\n#line 1\n{}", workload.shader);
    let file = tempfile::NamedTempFile::new()?;
    let defines = &workload.defines;
    let kernel = step.kernel;
    let path = file.path().display();
    let arguments = format!("--target-env vulkan1.2 {defines} -DKERNEL_{kernel} --stdin -S comp -o {path}");
    offline::filter("glslangValidator", &arguments, text.as_bytes())?;
    Ok(ash::util::read_spv(&mut Cursor::new(fs::read(&file)?))?)
}

/// A device with one queue, and a command buffer for work that is waited for.
struct Gpu {
    device: ash::Device,
    memory: vk::PhysicalDeviceMemoryProperties,
    queue: vk::Queue,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
}

impl Gpu {
    fn open(name: &str) -> Result<Self> {
        // SAFETY: the loader stays loaded for good, and each call gets handles that an earlier one returned.
        unsafe {
            let loader = Box::leak(Box::new(libloading::Library::new("libvulkan.so.1")?));
            let get_instance_proc_addr = *loader.get(b"vkGetInstanceProcAddr")?;
            let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr });
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
            let instance =
                entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;

            let is_named = |&physical: &vk::PhysicalDevice| {
                let properties = instance.get_physical_device_properties(physical);
                properties.device_name_as_c_str().is_ok_and(|own| name.contains(&*own.to_string_lossy()))
            };
            let physical = instance.enumerate_physical_devices()?.into_iter().find(is_named);
            let physical = physical.ok_or_else(|| format!("no Vulkan device is `{name}`"))?;
            let families = instance.get_physical_device_queue_family_properties(physical);
            let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
            let family = family.ok_or("the device has no compute queue")? as u32;

            let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
            let device = instance.create_device(physical, &info, None)?;
            let info = vk::CommandPoolCreateInfo::default()
                .queue_family_index(family)
                .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
            let pool = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            Ok(Self {
                memory: instance.get_physical_device_memory_properties(physical),
                queue: device.get_device_queue(family, 0),
                pool,
                commands: device.allocate_command_buffers(&info)?[0],
                fence: device.create_fence(&Default::default(), None)?,
                device,
            })
        }
    }

    fn buffer(&self, size: u64, wanted: vk::MemoryPropertyFlags) -> Result<(vk::Buffer, vk::DeviceMemory)> {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        // SAFETY: the memory has the size and one of the types that the buffer asks for.
        unsafe {
            let buffer = self.device.create_buffer(&vk::BufferCreateInfo::default().size(size).usage(usage), None)?;
            let memory = self.allocate(self.device.get_buffer_memory_requirements(buffer), wanted)?;
            self.device.bind_buffer_memory(buffer, memory, 0)?;
            Ok((buffer, memory))
        }
    }

    fn allocate(&self, needs: vk::MemoryRequirements, wanted: vk::MemoryPropertyFlags) -> Result<vk::DeviceMemory> {
        let fits = |&(kind, index): &(&vk::MemoryType, u32)| {
            needs.memory_type_bits >> index & 1 == 1 && kind.property_flags.contains(wanted)
        };
        let (_, index) = self.memory.memory_types_as_slice().iter().zip(0..).find(fits).ok_or("no memory fits")?;
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        // SAFETY: the type is one of this device's.
        Ok(unsafe { self.device.allocate_memory(&info, None) }?)
    }

    /// A descriptor set with `buffers` in order, and the layout that goes with it.
    fn bind(&self, buffers: &[(Binding, u64)]) -> Result<(vk::PipelineLayout, vk::DescriptorSet)> {
        let stage = vk::ShaderStageFlags::COMPUTE;
        let kinds = buffers.iter().map(|(binding, _)| binding.kind());
        let one = vk::DescriptorSetLayoutBinding::default().descriptor_count(1).stage_flags(stage);
        let bindings: Vec<_> = kinds.clone().zip(0..).map(|(kind, at)| one.descriptor_type(kind).binding(at)).collect();
        let sizes: Vec<_> = kinds.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: 1 }).collect();
        let ranges = [vk::PushConstantRange { stage_flags: stage, offset: 0, size: PUSH_CONSTANT_BYTES }];
        // SAFETY: the pool has room for the one set, which has a binding for each buffer.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let layouts = [self.device.create_descriptor_set_layout(&info, None)?];
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let pool = self.device.create_descriptor_pool(&info, None)?;
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
            let set = self.device.allocate_descriptor_sets(&info)?[0];
            for (&(binding, range), at) in buffers.iter().zip(0..) {
                let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(at);
                let write = write.descriptor_type(binding.kind());
                match binding {
                    Binding::Buffer(buffer) => {
                        let whole = [vk::DescriptorBufferInfo { buffer, offset: 0, range }];
                        self.device.update_descriptor_sets(&[write.buffer_info(&whole)], &[]);
                    }
                    Binding::Image(texture) => {
                        self.device.update_descriptor_sets(&[write.image_info(&[texture.descriptor])], &[]);
                    }
                }
            }
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts).push_constant_ranges(&ranges);
            Ok((self.device.create_pipeline_layout(&info, None)?, set))
        }
    }

    fn pipeline(&self, layout: vk::PipelineLayout, spirv: &[u32]) -> Result<vk::Pipeline> {
        // SAFETY: glslang made the module for this layout.
        unsafe {
            let module = self.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(spirv), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE);
            let info =
                vk::ComputePipelineCreateInfo::default().stage(stage.module(module).name(c"main")).layout(layout);
            let pipelines = self.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            Ok(pipelines.map_err(|(_, error)| error)?[0])
        }
    }

    fn copy(&self, from: vk::Buffer, to: vk::Buffer, size: u64) -> Result<()> {
        // SAFETY: both buffers have at least `size` bytes.
        self.submit(|| unsafe {
            self.device.cmd_copy_buffer(self.commands, from, to, &[vk::BufferCopy::default().size(size)]);
            self.barrier(self.commands);
        })
    }

    /// Orders what was recorded before all that follows, as an in-order OpenCL queue does.
    ///
    /// # Safety
    /// The command buffer is being recorded.
    unsafe fn barrier(&self, commands: vk::CommandBuffer) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let stages = Stage::COMPUTE_SHADER | Stage::TRANSFER;
        let writes = Access::SHADER_WRITE | Access::TRANSFER_WRITE;
        let reads = Access::SHADER_READ | Access::TRANSFER_READ | Access::HOST_READ;
        let barriers = [vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(reads | writes)];
        let later = stages | Stage::HOST;
        let flags = vk::DependencyFlags::empty();
        // SAFETY: each access belongs to one of the stages.
        unsafe { self.device.cmd_pipeline_barrier(commands, stages, later, flags, &barriers, &[], &[]) };
    }

    /// Records and submits.
    ///
    /// # Safety
    /// The command buffer is not pending, and the fence is not signalled.
    unsafe fn start(&self, commands: vk::CommandBuffer, fence: vk::Fence, record: impl FnOnce()) -> Result<()> {
        let once = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the caller vouches for both.
        unsafe {
            self.device.begin_command_buffer(commands, &once)?;
            record();
            self.device.end_command_buffer(commands)?;
            let submission = vk::SubmitInfo::default().command_buffers(slice::from_ref(&commands));
            Ok(self.device.queue_submit(self.queue, &[submission], fence)?)
        }
    }

    /// Records the device's own command buffer, submits it and waits.
    fn submit(&self, record: impl FnOnce()) -> Result<()> {
        // SAFETY: every earlier submission was waited for, so the command buffer and the fence are free.
        unsafe { self.start(self.commands, self.fence, record) }?;
        self.wait()
    }

    /// Waits for the device's own fence, and frees it.
    fn wait(&self) -> Result<()> {
        // SAFETY: the fence is this device's, and is reset only once it is signalled.
        unsafe {
            self.device.wait_for_fences(&[self.fence], true, u64::MAX)?;
            Ok(self.device.reset_fences(&[self.fence])?)
        }
    }
}
