//! The extensions and OpenCL C features that a device advertises.

use opencl_sys::make_version;

use super::Device;

/// A name with its version, packed as `cl_version`.
pub type NamedVersion = (&'static str, u32);

impl Device {
    /// The extensions of the platform, which every device has too.
    pub const PLATFORM_EXTENSIONS: [NamedVersion; 2] =
        [("cl_khr_icd", make_version(1, 0, 0)), ("cl_khr_extended_versioning", make_version(1, 0, 0))];

    /// `CL_DEVICE_EXTENSIONS`.
    pub fn extensions(&self) -> Vec<NamedVersion> {
        let has = self.capabilities();
        let subgroups = has.subgroup_size.is_some();
        let extensions = [
            ("cl_ext_image_from_buffer", true),
            ("cl_khr_3d_image_writes", true),
            ("cl_khr_byte_addressable_store", true),
            ("cl_khr_create_command_queue", true),
            ("cl_khr_depth_images", true),
            ("cl_khr_device_uuid", true),
            ("cl_khr_expect_assume", true),
            ("cl_khr_extended_bit_ops", true),
            ("cl_khr_fp16", has.fp16.is_some()),
            ("cl_khr_fp64", !has.hides_doubles),
            ("cl_khr_global_int32_base_atomics", true),
            ("cl_khr_global_int32_extended_atomics", true),
            ("cl_khr_il_program", true),
            ("cl_khr_image2d_from_buffer", true),
            ("cl_khr_int64_base_atomics", has.atomics64),
            ("cl_khr_int64_extended_atomics", has.atomics64),
            ("cl_khr_local_int32_base_atomics", true),
            ("cl_khr_local_int32_extended_atomics", true),
            ("cl_khr_mipmap_image", true),
            ("cl_khr_mipmap_image_writes", true),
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
            ("cl_khr_suggested_local_work_size", true),
        ];
        let revised = [
            ("cl_ext_image_requirements_info", make_version(0, 5, 0)),
            ("cl_khr_integer_dot_product", make_version(2, 0, 0)),
        ];
        Self::PLATFORM_EXTENSIONS.into_iter().chain(present(extensions, make_version(1, 0, 0))).chain(revised).collect()
    }

    /// `CL_DEVICE_OPENCL_C_FEATURES`.
    pub fn features(&self) -> Vec<NamedVersion> {
        let has = self.capabilities();
        let features = [
            ("__opencl_c_3d_image_writes", true),
            ("__opencl_c_atomic_order_acq_rel", true),
            ("__opencl_c_atomic_order_seq_cst", true),
            // Without fine-grained shared memory this scope means the device.
            ("__opencl_c_atomic_scope_all_devices", true),
            ("__opencl_c_atomic_scope_device", true),
            ("__opencl_c_fp64", !has.hides_doubles),
            ("__opencl_c_generic_address_space", true),
            ("__opencl_c_images", true),
            ("__opencl_c_int64", true),
            ("__opencl_c_integer_dot_product_input_4x8bit", true),
            ("__opencl_c_integer_dot_product_input_4x8bit_packed", true),
            ("__opencl_c_pipes", true),
            ("__opencl_c_program_scope_global_variables", true),
            ("__opencl_c_read_write_images", true),
            ("__opencl_c_subgroups", has.subgroup_size.is_some()),
            ("__opencl_c_work_group_collective_functions", true),
        ];
        present(features, make_version(3, 0, 0)).collect()
    }

    /// `CL_DEVICE_SPIRV_CAPABILITIES_KHR`.
    pub fn spirv_capabilities(&self) -> Vec<u32> {
        scoria_compiler::spirv_capabilities(&self.adapter.description)
    }

    /// The device as OpenCL C source sees it.
    pub fn front_end(&self) -> scoria_frontend::Device {
        let names = |list: Vec<NamedVersion>| list.into_iter().map(|(name, _)| name.to_owned()).collect();
        scoria_frontend::Device {
            extensions: names(self.extensions()),
            features: names(self.features()),
            image_support: true,
        }
    }
}

fn present<const N: usize>(table: [(&'static str, bool); N], version: u32) -> impl Iterator<Item = NamedVersion> {
    table.into_iter().filter(|&(_, present)| present).map(move |(name, _)| (name, version))
}
