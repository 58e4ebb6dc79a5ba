//! A device's pipeline for copies and fills, which is made only once they would gain from it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use scoria_compiler::abi::Shader;
use scoria_compiler::transfer;
use scoria_scheduler::exit;

use super::Device;
use crate::cache::{self, Key};
use crate::error::{Error, Result};
use crate::log::info;
use crate::shader::{Compilation, Variant};
use crate::trace;

/// So many small transfers make it worth compiling. A large one counts once for each MiB.
const ENOUGH_DEMAND: u64 = 8;

#[derive(Default)]
pub(super) struct TransferKernel {
    demand: AtomicU64,
    compilation: OnceLock<Arc<Compilation>>,
}

impl Device {
    /// The kernel's compilation, if it has been started. A transfer of so many `bytes` would gain from it.
    pub(crate) fn transfer_kernel(self: &Arc<Self>, bytes: u64, is_needed: bool) -> Option<Arc<Compilation>> {
        let TransferKernel { demand, compilation } = &self.transfer_kernel;
        if compilation.get().is_none() && !is_needed {
            let own = bytes.div_ceil(1 << 20);
            if demand.fetch_add(own, Relaxed) + own < ENOUGH_DEMAND {
                return None;
            }
        }
        let start = || {
            let device = self.clone();
            let compilation = Compilation::new();
            compilation.start(move || compile(&device).inspect_err(|cause| info!("no kernel for transfers: {cause}")));
            compilation
        };
        Some(compilation.get_or_init(start).clone())
    }
}

fn compile(device: &Device) -> Result<Variant> {
    let target = &device.adapter.description;
    let key = Key::of(&("transfer", device.fingerprint(), target));
    let cached: Option<(Shader, Vec<u8>)> = cache::load(key);
    let is_new = cached.is_none();
    let (shader, data) = match cached {
        Some(entry) => entry,
        None => (trace::build_stage("translate", Some("transfer"), || transfer::shader(target))?, Vec::new()),
    };
    let vulkan = device.engine()?.vulkan();
    let make = || Variant::new(vulkan, "transfer", &shader, transfer::GROUP_SIZE, &data).map_err(Error::from);
    let (variant, data) = exit::pass_to_compile(make)?;
    if is_new {
        cache::store(key, &(shader, data));
    }
    Ok(variant)
}
