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
    fn has(&self, name: &str) -> bool {
        self.extensions.iter().chain(&self.features).any(|known| known == name)
    }

    /// Clang's arguments for this device.
    pub(crate) fn arguments(&self, standard: Standard) -> Vec<String> {
        // These belong to an extension, which every version of the language has.
        let applies = |name: &&String| standard >= Standard::Cl20 || name.starts_with("__opencl_c_integer_dot_product");
        let names = || self.extensions.iter().chain(self.features.iter().filter(applies));
        let mut supported: String = names().flat_map(|name| [",+", name]).collect();
        // With these two defined, clang's header claims every extension that it knows.
        let mut arguments = ["-U__SPIR__", "-U__SPIRV__", "-U__IMAGE_SUPPORT__"].map(String::from).to_vec();
        if standard == Standard::Cl20 && self.has("__opencl_c_subgroups") && !self.has("cl_khr_subgroups") {
            // In 2.0 clang allows sub-group pipe functions only under the extension's name.
            supported += ",+cl_khr_subgroups";
            arguments.push("-Ucl_khr_subgroups".into());
        }
        arguments.extend(["-Xclang".into(), format!("-cl-ext=-all{supported}"), "-D__OPENCL_VERSION__=300".into()]);
        arguments.extend(names().map(|name| format!("-D{name}=1")));
        arguments.extend(self.image_support.then(|| "-D__IMAGE_SUPPORT__=1".into()));
        arguments
    }

    /// The directives that must follow clang's header.
    pub(crate) fn corrections(&self) -> String {
        FEATURES_OF_2_0.iter().filter(|name| !self.has(name)).fold(String::new(), |mut text, name| {
            let _ = writeln!(text, "#undef {name}");
            text
        })
    }
}
