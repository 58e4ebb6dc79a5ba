//! Makes clang's predefined macros and builtins those of one device.

use std::fmt::Write;

use crate::Standard;

/// What OpenCL C can know about a device. Source sees exactly these macros.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Device {
    /// The names in `CL_DEVICE_EXTENSIONS`.
    pub extensions: Vec<String>,
    /// The names in `CL_DEVICE_OPENCL_C_FEATURES`.
    pub features: Vec<String>,
    /// `CL_DEVICE_IMAGE_SUPPORT`.
    pub image_support: bool,
    /// Whether it has the embedded profile.
    pub is_embedded: bool,
    /// Whether it has OpenCL 3.1, rather than 3.0.
    pub has_opencl_3_1: bool,
    /// Whether it says that it is NVIDIA's, so that programs give it inline PTX.
    pub takes_ptx: bool,
    /// The size of its own sub-groups.
    pub subgroup_size: Option<u32>,
}

/// What clang's header defines for OpenCL C 2.0, whatever the target.
const FEATURES_OF_2_0: [&str; 11] = [
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_device_enqueue",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_pipes",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_work_group_collective_functions",
];

impl Device {
    pub(crate) fn has(&self, name: &str) -> bool {
        self.extensions.iter().chain(&self.features).any(|known| known == name)
    }

    /// A device with all that [translations of PTX](crate::ptx) call. The compiler refuses what the real one lacks.
    pub(crate) fn for_ptx() -> Self {
        let names = |names: &str| names.split_whitespace().map(String::from).collect();
        Self {
            extensions: names(
                "cl_ext_float_atomics cl_khr_extended_bit_ops cl_khr_fp64 cl_khr_int64_base_atomics \
                 cl_khr_int64_extended_atomics cl_khr_subgroup_ballot cl_khr_subgroup_shuffle cl_khr_subgroups",
            ),
            features: names(
                "__opencl_c_ext_fp32_global_atomic_add __opencl_c_ext_fp32_local_atomic_add \
                 __opencl_c_ext_fp64_global_atomic_add __opencl_c_ext_fp64_local_atomic_add \
                 __opencl_c_atomic_order_seq_cst __opencl_c_atomic_scope_all_devices __opencl_c_atomic_scope_device \
                 __opencl_c_generic_address_space __opencl_c_work_group_collective_functions",
            ),
            ..Self::default()
        }
    }

    /// Clang's arguments for this device.
    pub(crate) fn arguments(&self, standard: Standard) -> Vec<String> {
        // These belong to extensions, which every version of the language has.
        let is_universal = |name: &str| name.contains("integer_dot_product") || name.contains("kernel_clock");
        let applies = |name: &&String| standard >= Standard::Cl20 || is_universal(name);
        // That one names another language, and so has no macro.
        let extensions = || self.extensions.iter().filter(|&name| name != "cl_ext_cxx_for_opencl");
        let names = || extensions().chain(self.features.iter().filter(applies));
        let mut supported: String = names().flat_map(|name| [",+", name]).collect();
        // With these two defined, clang's header claims every extension that it knows.
        let mut arguments = ["-U__SPIR__", "-U__SPIRV__", "-U__IMAGE_SUPPORT__"].map(String::from).to_vec();
        if matches!(standard, Standard::Cl20 | Standard::Cpp10)
            && self.has("__opencl_c_subgroups")
            && !self.has("cl_khr_subgroups")
        {
            // In 2.0 clang allows sub-group pipe functions only under the extension's name.
            supported += ",+cl_khr_subgroups";
            arguments.push("-Ucl_khr_subgroups".into());
        }
        arguments.extend(["-Xclang".into(), format!("-cl-ext=-all{supported}")]);
        let versions =
            if self.has_opencl_3_1 { "__OPENCL_VERSION__=310 CL_VERSION_3_1=310" } else { "__OPENCL_VERSION__=300" };
        arguments.extend(versions.split(' ').map(|definition| format!("-D{definition}")));
        arguments.extend(names().map(|name| format!("-D{name}=1")));
        arguments.extend(self.image_support.then(|| "-D__IMAGE_SUPPORT__=1".into()));
        arguments.extend(self.is_embedded.then(|| "-D__EMBEDDED_PROFILE__=1".into()));
        arguments
    }

    /// The directives that must follow clang's header.
    pub(crate) fn corrections(&self, standard: Standard) -> String {
        let version = match standard {
            Standard::Cl31 if self.has_opencl_3_1 => "#undef __OPENCL_C_VERSION__\n#define __OPENCL_C_VERSION__ 310\n",
            Standard::Cl31 => "#error the device does not have OpenCL C 3.1\n",
            _ => "",
        };
        let mut text = version.to_owned();
        for name in FEATURES_OF_2_0.iter().filter(|name| !self.has(name)) {
            let _ = writeln!(text, "#undef {name}");
        }
        // Clang warns of a pragma that enables an extension, unless it knows the name.
        for name in self.extensions.iter().filter(|name| name.starts_with("cl_amd_") || name.starts_with("cl_nv_")) {
            let _ = writeln!(text, "#pragma OPENCL EXTENSION {name} : begin\n#pragma OPENCL EXTENSION {name} : end");
        }
        text
    }
}
