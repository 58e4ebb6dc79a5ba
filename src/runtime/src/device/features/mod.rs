//! The extensions and OpenCL C features that a device advertises.

mod identity;

use opencl_sys::make_version;
use scoria_device::Clock;

use super::Device;
use crate::config::{CONFIG, toolchain};
use identity::{AMD, INTEL, NVIDIA};
use scoria_platform::MemoryFile;

/// A name with its version, packed as `cl_version`.
pub type NamedVersion = (&'static str, u32);

/// How the names of features start that go when an extension is hidden.
const FEATURES_OF_EXTENSIONS: [(&str, &str); 4] = [
    ("__opencl_c_3d_image_writes", "cl_khr_3d_image_writes"),
    ("__opencl_c_ext_fp", "cl_ext_float_atomics"),
    ("__opencl_c_integer_dot_product", "cl_khr_integer_dot_product"),
    ("__opencl_c_kernel_clock", "cl_khr_kernel_clock"),
];

impl Device {
    /// The extensions of the platform, which every device has too.
    pub const PLATFORM_EXTENSIONS: [NamedVersion; 2] =
        [("cl_khr_icd", make_version(1, 0, 0)), ("cl_khr_extended_versioning", make_version(1, 0, 0))];

    /// `CL_DEVICE_EXTENSIONS`.
    pub fn extensions(&self) -> Vec<NamedVersion> {
        self.supported_extensions().into_iter().filter(|(name, _)| !CONFIG.hides(name)).collect()
    }

    /// Whether `name` is among those.
    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions().iter().any(|&(own, _)| own == name)
    }

    /// Whether OpenCL C can be compiled, for which the machine needs clang and llvm-spirv.
    pub fn has_compiler(&self) -> bool {
        toolchain().is_ok()
    }

    /// `CL_DEVICE_PROFILE`. Only the embedded profile may lack a compiler.
    pub fn has_embedded_profile(&self) -> bool {
        self.is_embedded() || !self.has_compiler()
    }

    fn supported_extensions(&self) -> Vec<NamedVersion> {
        let has = self.capabilities();
        let subgroups = has.subgroup_size.is_some();
        let vendor = self.vendor_id();
        let intel_subgroups = has.suits_intel_subgroups() && !self.has_another_path_than_intels();
        let extensions = [
            ("cl_amd_device_attribute_query", vendor == AMD),
            ("cl_amd_media_ops", vendor == AMD),
            ("cl_amd_media_ops2", vendor == AMD),
            ("cl_ext_cxx_for_opencl", true),
            ("cl_ext_float_atomics", true),
            ("cl_ext_image_from_buffer", true),
            ("cl_ext_immutable_memory_objects", true),
            ("cl_intel_device_attribute_query", vendor == INTEL),
            ("cl_intel_required_subgroup_size", subgroups),
            ("cl_intel_spirv_subgroups", intel_subgroups),
            ("cl_intel_subgroups", intel_subgroups),
            ("cl_intel_subgroups_char", intel_subgroups),
            ("cl_intel_subgroups_long", intel_subgroups),
            ("cl_intel_subgroups_short", intel_subgroups),
            ("cl_khr_3d_image_writes", true),
            ("cl_khr_async_work_group_copy_fence", true),
            ("cl_khr_byte_addressable_store", true),
            ("cl_khr_create_command_queue", true),
            ("cl_khr_depth_images", true),
            ("cl_khr_device_uuid", true),
            ("cl_khr_expect_assume", true),
            ("cl_khr_extended_async_copies", true),
            ("cl_khr_extended_bit_ops", true),
            ("cl_khr_external_memory_dma_buf", has.dma_buf),
            ("cl_khr_external_memory_opaque_fd", has.opaque_memory),
            ("cl_khr_external_semaphore_sync_fd", has.sync_files),
            ("cl_khr_fp16", has.fp16.is_some()),
            ("cl_khr_fp64", !has.hides_doubles),
            ("cl_khr_global_int32_base_atomics", true),
            ("cl_khr_global_int32_extended_atomics", true),
            ("cl_khr_il_program", true),
            ("cl_khr_image2d_from_buffer", true),
            ("cl_khr_initialize_memory", true),
            ("cl_khr_int64_base_atomics", has.atomics64),
            ("cl_khr_int64_extended_atomics", has.atomics64),
            ("cl_khr_kernel_clock", has.clock.is_some()),
            ("cl_khr_local_int32_base_atomics", true),
            ("cl_khr_local_int32_extended_atomics", true),
            ("cl_khr_mipmap_image", true),
            ("cl_khr_mipmap_image_writes", true),
            ("cl_khr_pci_bus_info", self.identity().pci_address.is_some()),
            ("cl_khr_priority_hints", true),
            ("cl_khr_semaphore", true),
            ("cl_khr_spirv_linkonce_odr", true),
            ("cl_khr_spirv_no_integer_wrap_decoration", true),
            ("cl_khr_spirv_queries", true),
            ("cl_khr_srgb_image_writes", true),
            ("cl_khr_subgroup_ballot", subgroups),
            ("cl_khr_subgroup_clustered_reduce", subgroups),
            ("cl_khr_subgroup_extended_types", subgroups),
            ("cl_khr_subgroup_non_uniform_arithmetic", subgroups),
            ("cl_khr_subgroup_non_uniform_vote", subgroups),
            ("cl_khr_subgroup_rotate", subgroups),
            ("cl_khr_subgroup_shuffle", subgroups),
            ("cl_khr_subgroup_shuffle_relative", subgroups),
            ("cl_khr_subgroups", has.subgroups_progress),
            ("cl_khr_suggested_local_work_size", true),
            ("cl_khr_throttle_hints", true),
            ("cl_khr_work_group_uniform_arithmetic", true),
            ("cl_nv_device_attribute_query", vendor == NVIDIA),
            ("cl_nv_pragma_unroll", vendor == NVIDIA),
            ("cles_khr_int64", self.has_embedded_profile()),
        ];
        let revised = [
            ("cl_ext_buffer_device_address", make_version(1, 0, 2)),
            ("cl_ext_image_requirements_info", make_version(0, 5, 0)),
            ("cl_intel_unified_shared_memory", make_version(1, 2, 0)),
            ("cl_khr_command_buffer", make_version(0, 9, 8)),
            ("cl_khr_command_buffer_mutable_dispatch", make_version(0, 9, 5)),
            ("cl_khr_integer_dot_product", make_version(2, 0, 0)),
        ];
        let external = [
            ("cl_khr_external_memory", has.opaque_memory || has.dma_buf),
            ("cl_khr_external_semaphore", has.sync_files),
        ];
        let optional = present(extensions, make_version(1, 0, 0)).chain(present(external, make_version(1, 0, 1)));
        Self::PLATFORM_EXTENSIONS.into_iter().chain(optional).chain(revised).collect()
    }

    /// Whether it can import memory from a kind of file.
    pub fn imports(&self, kind: MemoryFile) -> bool {
        match kind {
            MemoryFile::Opaque => self.capabilities().opaque_memory,
            MemoryFile::DmaBuf => self.capabilities().dma_buf,
        }
    }

    /// `CL_DEVICE_OPENCL_C_FEATURES`.
    pub fn features(&self) -> Vec<NamedVersion> {
        let has = self.capabilities();
        let halves = has.fp16.is_some();
        let doubles = has.atomics64 && !has.hides_doubles;
        let features = [
            ("__opencl_c_3d_image_writes", true),
            ("__opencl_c_atomic_order_acq_rel", true),
            ("__opencl_c_atomic_order_seq_cst", true),
            // Without atomics on shared memory this scope means the device.
            ("__opencl_c_atomic_scope_all_devices", true),
            ("__opencl_c_atomic_scope_device", true),
            ("__opencl_c_device_enqueue", true),
            ("__opencl_c_ext_fp16_global_atomic_add", halves),
            ("__opencl_c_ext_fp16_global_atomic_load_store", halves),
            ("__opencl_c_ext_fp16_global_atomic_min_max", halves),
            ("__opencl_c_ext_fp16_local_atomic_add", halves),
            ("__opencl_c_ext_fp16_local_atomic_load_store", halves),
            ("__opencl_c_ext_fp16_local_atomic_min_max", halves),
            ("__opencl_c_ext_fp32_global_atomic_add", true),
            ("__opencl_c_ext_fp32_global_atomic_min_max", true),
            ("__opencl_c_ext_fp32_local_atomic_add", true),
            ("__opencl_c_ext_fp32_local_atomic_min_max", true),
            ("__opencl_c_ext_fp64_global_atomic_add", doubles),
            ("__opencl_c_ext_fp64_global_atomic_min_max", doubles),
            ("__opencl_c_ext_fp64_local_atomic_add", doubles),
            ("__opencl_c_ext_fp64_local_atomic_min_max", doubles),
            ("__opencl_c_fp64", !has.hides_doubles),
            ("__opencl_c_generic_address_space", true),
            ("__opencl_c_images", true),
            ("__opencl_c_int64", true),
            ("__opencl_c_integer_dot_product_input_4x8bit", true),
            ("__opencl_c_integer_dot_product_input_4x8bit_packed", true),
            ("__opencl_c_kernel_clock_scope_device", has.clock == Some(Clock::OfDevice)),
            ("__opencl_c_kernel_clock_scope_sub_group", has.clock.is_some()),
            ("__opencl_c_kernel_clock_scope_work_group", has.clock == Some(Clock::OfDevice)),
            ("__opencl_c_pipes", true),
            ("__opencl_c_program_scope_global_variables", true),
            ("__opencl_c_read_write_images", true),
            ("__opencl_c_subgroups", has.subgroup_size.is_some()),
            ("__opencl_c_work_group_collective_functions", true),
        ];
        let is_hidden = |feature: &str| {
            FEATURES_OF_EXTENSIONS
                .iter()
                .any(|(start, extension)| feature.starts_with(start) && CONFIG.hides(extension))
        };
        present(features, make_version(3, 0, 0)).filter(|(name, _)| !is_hidden(name)).collect()
    }

    /// `CL_DEVICE_SPIRV_CAPABILITIES_KHR`.
    pub fn spirv_capabilities(&self) -> Vec<u32> {
        scoria_compiler::spirv_capabilities(&self.adapter.description)
    }

    /// The device as OpenCL C source sees it.
    pub fn front_end(&self) -> scoria_frontend::Device {
        let names = |list: Vec<NamedVersion>| list.into_iter().map(|(name, _)| name.to_owned()).collect();
        let mut extensions = self.extensions();
        // SYCL's runtime needs this one in the device's list, but source takes its macro to mean Intel's hardware.
        extensions
            .retain(|(name, _)| !(name.ends_with("_required_subgroup_size") && self.has_another_path_than_intels()));
        scoria_frontend::Device {
            extensions: names(extensions),
            features: names(self.features()),
            image_support: true,
            is_embedded: self.is_embedded(),
            has_opencl_3_1: self.capabilities().meets_opencl_3_1(),
            takes_ptx: self.vendor_id() == NVIDIA,
            subgroup_size: self.capabilities().subgroup_size,
        }
    }
}

fn present<const N: usize>(table: [(&'static str, bool); N], version: u32) -> impl Iterator<Item = NamedVersion> {
    table.into_iter().filter(|&(_, present)| present).map(move |(name, _)| (name, version))
}
