//! A kernel within one device's executable.

use std::sync::Arc;

use scoria_compiler::abi::Usage;
use scoria_compiler::signature::Signature;

use super::Executable;
use crate::device::Device;
use crate::error::{Result, fail};

#[derive(Clone)]
pub(crate) struct Entry {
    pub executable: Arc<Executable>,
    pub index: usize,
}

impl Entry {
    pub fn device(&self) -> &Arc<Device> {
        self.executable.device()
    }

    pub fn signature(&self) -> &Signature {
        &self.executable.signatures()[self.index]
    }

    pub fn usage(&self) -> Result<&Usage> {
        self.executable.usage(self.index)
    }

    /// The blocks that it may come to enqueue, each with the index of its function.
    pub fn blocks(&self) -> impl Iterator<Item = Result<(u32, Self)>> {
        self.signature().blocks.iter().map(|(function, name)| match self.executable.index_of(name) {
            Some(index) => Ok((*function, Self { index, ..self.clone() })),
            None => {
                let cause = self.executable.refusal_of(name).map(ToString::to_string).unwrap_or_default();
                let kernel = &self.signature().name;
                fail!(CL_OUT_OF_RESOURCES, "a block of kernel `{kernel}` cannot be translated: {cause}")
            }
        })
    }
}
