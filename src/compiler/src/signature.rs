//! A kernel as the application sees it: its name, parameters and attributes.

use scoria_device::Capabilities;
use serde::{Deserialize, Serialize};

use crate::abi::image::Dimensions;

/// The interface of one kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    /// The name that `clCreateKernel` takes.
    pub name: String,
    /// The parameters, in order.
    pub parameters: Vec<Parameter>,
    /// `reqd_work_group_size`.
    pub required_group_size: Option<[u32; 3]>,
    /// `work_group_size_hint`.
    pub group_size_hint: Option<[u32; 3]>,
    /// The size that its sub-groups must have.
    pub required_subgroup_size: Option<u32>,
    /// Whether it was written for `cl_intel_subgroups`. Such source often takes a size of 8 for granted.
    pub assumes_intel_subgroups: bool,
    /// The number of sub-groups that its work-groups must have.
    pub required_subgroup_count: Option<u32>,
    /// `vec_type_hint`, as an OpenCL C type name.
    pub vector_type_hint: Option<String>,
    /// The blocks that it or its descendants may enqueue: each one's [function](crate::abi::Input::Block), and the name
    /// of the kernel that runs that.
    pub blocks: Vec<(u32, String)>,
    /// Whether it is such a kernel, which the application cannot see. Its parameters are those of its root, with null
    /// pointers for the `local` ones, then the block's literal by value, then the block's `local` pointers.
    pub is_block: bool,
}

impl Signature {
    /// The size of its sub-groups on a device, which may be less than the device's own.
    pub fn subgroup_size(&self, has: &Capabilities) -> Option<u32> {
        let assumed =
            (self.assumes_intel_subgroups && has.suits_intel_subgroups()).then_some(Capabilities::INTEL_SUBGROUP_SIZE);
        self.required_subgroup_size.or(assumed).or(has.subgroup_size)
    }
}

/// One parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    /// What `clSetKernelArg` must be given.
    pub kind: ParameterKind,
    /// The name in the source, if the module kept it.
    pub name: Option<String>,
    /// The type as the source spelled it, if the module kept it.
    pub type_name: Option<String>,
    /// The qualifiers of the pointed-to type.
    pub qualifiers: Qualifiers,
}

/// What a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ParameterKind {
    /// A scalar, vector or struct, by value.
    Value {
        /// Its size in bytes.
        size: u32,
    },
    /// A pointer to `global` memory.
    Global,
    /// A pointer to `constant` memory.
    Constant,
    /// A pointer to `local` memory, whose size comes with the launch.
    Local,
    /// One end of a pipe.
    Pipe(AccessMode),
    /// An image.
    Image(Dimensions, AccessMode),
    /// A sampler.
    Sampler,
    /// A device queue, as [its handle](crate::abi::device_queues::Header::queues).
    Queue,
}

/// How a kernel may use an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AccessMode {
    /// `read_only`.
    Read,
    /// `write_only`.
    Write,
    /// `read_write`.
    ReadWrite,
}

/// The type qualifiers that `clGetKernelArgInfo` reports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Qualifiers {
    /// `const`.
    pub constant: bool,
    /// `restrict`.
    pub restrict: bool,
    /// `volatile`.
    pub volatile: bool,
}
