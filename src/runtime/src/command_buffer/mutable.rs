//! A launch in a command buffer, which the application can change between runs.

use std::sync::{Arc, Weak};

use opencl_sys::{
    CL_MUTABLE_DISPATCH_ARGUMENTS_KHR, CL_MUTABLE_DISPATCH_EXEC_INFO_KHR, CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR,
    CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR, CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR,
};
use parking_lot::Mutex;

use super::CommandBuffer;
use crate::context::{Context, context_object};
use crate::error::{Result, ensure, error};
use crate::kernel::Invocation;
use crate::lifetime::Lifetime;

/// A `cl_mutable_command_khr`.
pub struct MutableCommand {
    pub(super) lifetime: Lifetime,
    pub(super) context: Arc<Context>,
    pub(super) buffer: Weak<CommandBuffer>,
    /// Its place in the buffer.
    pub(super) step: usize,
    pub(super) properties: LaunchProperties,
    pub(super) invocation: Mutex<Arc<Invocation>>,
}

context_object!(MutableCommand);

/// What the application says of a launch as it records it.
pub struct LaunchProperties {
    /// The `CL_MUTABLE_DISPATCH_*` bits of what it may change.
    pub fields: u64,
    /// Whether it promises never to add work-groups.
    pub keeps_groups: bool,
    /// Kept only to be given back.
    pub list: Vec<u64>,
}

impl MutableCommand {
    /// What can be changed.
    pub const FIELDS: u64 = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
        | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
        | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
        | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
        | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

    /// The buffer that it is in.
    pub fn buffer(&self) -> Result<Arc<CommandBuffer>> {
        self.buffer.upgrade().ok_or_else(|| error!(CL_INVALID_MUTABLE_COMMAND_KHR, "its buffer has been released"))
    }

    /// `CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR`.
    pub fn property_list(&self) -> &[u64] {
        &self.properties.list
    }

    /// What it launches at present.
    pub fn invocation(&self) -> Arc<Invocation> {
        self.invocation.lock().clone()
    }

    /// Fails unless it was recorded with leave to change `fields`.
    pub fn check_updatable(&self, fields: u64) -> Result<()> {
        let fixed = fields & !self.properties.fields;
        ensure!(fixed == 0, CL_INVALID_OPERATION, "the command was recorded without the updatable fields {fixed:#x}");
        Ok(())
    }
}
