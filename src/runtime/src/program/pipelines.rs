//! The pipelines that kernels have or are getting, of which only so many are kept.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use scoria_compiler::abi::image::Descriptor;
use scoria_compiler::abi::{KernelAbi, LaunchKey, Shader};
use scoria_compiler::signature::Access;
use scoria_platform::{BindingKind, Pipeline, PipelineSource};

use crate::exec::{CostModel, Progress, Ready, Stage};
use crate::{Result, capture, trace};

/// The most that one kernel keeps, and that the process does. One that is dropped comes back from the disk cache.
const MAX_OF_A_KERNEL: usize = 64;
const MAX_OF_ALL: usize = 2048;

static KEPT: LazyLock<Mutex<Kept>> = LazyLock::new(Mutex::default);

/// A kernel compiled for one [`LaunchKey`].
pub(crate) struct Variant {
    pub pipeline: Pipeline,
    pub abi: KernelAbi,
    pub pace: Arc<CostModel>,
    /// Whether the Vulkan driver has been given a dispatch of no groups, to make it compile the pipeline.
    pub is_warm: AtomicBool,
}

/// A variant, or the promise of one.
pub(crate) struct Compilation {
    outcome: OnceLock<Result<Variant>>,
    /// It ends, and never fails, once there is an outcome.
    pub progress: Arc<Progress>,
}

/// One kernel's claim on those that are kept.
pub(super) struct Pipelines(u64);

#[derive(Default)]
struct Kept {
    /// Each with the time of its last use.
    by_kernel: FxHashMap<u64, FxHashMap<LaunchKey, (Arc<Compilation>, u64)>>,
    count: usize,
    time: u64,
}

impl Variant {
    /// Makes the pipeline of a shader for groups of so many `items`. Also returns the `data` to give next time.
    pub fn new(
        vulkan: &Arc<scoria_platform::Device>,
        name: &str,
        shader: &Shader,
        items: u32,
        data: &[u8],
    ) -> scoria_platform::Result<(Self, Vec<u8>)> {
        capture::shader(name, &shader.spirv);
        let source = PipelineSource { cache_data: data, ..pipeline_source(shader) };
        let (pipeline, data) = trace::build_stage("pipeline", Some(name), || Pipeline::new(vulkan, source))?;
        let pace = Arc::new(CostModel::new(shader.has_loops(), shader.spirv.len(), items));
        Ok((Self { pipeline, abi: shader.abi.clone(), pace, is_warm: AtomicBool::new(false) }, data))
    }
}

/// What the pipeline of a shader is made from.
pub(crate) fn pipeline_source(shader: &Shader) -> PipelineSource<'_> {
    let subgroups_in_group_of = shader.abi.uses_subgroups.then_some(shader.abi.invocations);
    let kind = |descriptor: &Descriptor| match descriptor {
        Descriptor::Texture(texture) if texture.access == Access::Read => BindingKind::SampledImage,
        Descriptor::Texture(_) => BindingKind::StorageImage,
        Descriptor::Sampler(_) => BindingKind::Sampler,
    };
    let bindings = shader.abi.descriptors.iter().map(kind).collect();
    PipelineSource { spirv: &shader.spirv, bindings, subgroups_in_group_of, cache_data: &[] }
}

impl Compilation {
    pub fn outcome(&self) -> Option<&Result<Variant>> {
        self.outcome.get()
    }

    /// Gives it its outcome, and starts the commands that waited for that.
    pub(super) fn end(&self, outcome: Result<Variant>) {
        let mut ready = Ready::default();
        self.outcome.get_or_init(|| outcome);
        self.progress.advance(Stage::Done(Ok(())), &mut ready);
        ready.run();
    }
}

impl Default for Pipelines {
    fn default() -> Self {
        static KERNELS: AtomicU64 = AtomicU64::new(0);
        Self(KERNELS.fetch_add(1, Relaxed))
    }
}

impl Pipelines {
    /// The one for `key`, and whether it is new, so that the caller must see to its end. A failure is tried again.
    pub fn find(&self, key: &LaunchKey) -> (Arc<Compilation>, bool) {
        let mut kept = KEPT.lock();
        let Kept { by_kernel, count, time } = &mut *kept;
        *time += 1;
        let own = by_kernel.entry(self.0).or_default();
        if let Some((found, last_use)) = own.get_mut(key).filter(|(found, _)| !matches!(found.outcome(), Some(Err(_))))
        {
            *last_use = *time;
            return (found.clone(), false);
        }
        let new = Arc::new(Compilation { outcome: OnceLock::new(), progress: Progress::new(Stage::Queued, 0).into() });
        *count += usize::from(own.insert(key.clone(), (new.clone(), *time)).is_none());
        let dropped = kept.make_room(self.0);
        // Destroying pipelines takes long enough that no launch should wait for it.
        drop(kept);
        drop(dropped);
        (new, true)
    }
}

impl Kept {
    /// Takes out the least recently used: one of `kernel`'s, or an eighth of all.
    fn make_room(&mut self, kernel: u64) -> Vec<Arc<Compilation>> {
        let (mut kernels, surplus): (Vec<_>, _) = match self.by_kernel[&kernel].len() {
            own if own > MAX_OF_A_KERNEL => (self.by_kernel.get_mut(&kernel).into_iter().collect(), 1),
            _ if self.count > MAX_OF_ALL => (self.by_kernel.values_mut().collect(), MAX_OF_ALL / 8),
            _ => return Vec::new(),
        };
        let mut uses: Vec<_> = kernels.iter().flat_map(|own| own.values().map(|&(_, last_use)| last_use)).collect();
        let oldest_kept = *uses.select_nth_unstable(surplus).1;
        self.count -= surplus;
        let old = kernels.iter_mut().flat_map(|own| own.extract_if(|_, (_, last_use)| *last_use < oldest_kept));
        old.map(|(_, (compilation, _))| compilation).collect()
    }
}

impl Drop for Pipelines {
    fn drop(&mut self) {
        let mut kept = KEPT.lock();
        let own = kept.by_kernel.remove(&self.0).unwrap_or_default();
        kept.count -= own.len();
        drop(kept);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_go_when_a_kernel_or_the_process_has_too_many() {
        let key = |size: usize| LaunchKey { local_sizes: vec![size as u32], ..LaunchKey::default() };
        let (busy, idle) = (Pipelines::default(), Pipelines::default());
        for size in 0..=MAX_OF_A_KERNEL {
            busy.find(&key(size));
            busy.find(&key(0));
        }
        assert_eq!([0, 2, 1].map(|size| busy.find(&key(size)).1), [false, false, true]);

        idle.find(&key(0));
        let others: Vec<_> = (0..MAX_OF_ALL).map(|_| Pipelines::default()).collect();
        for other in &others {
            other.find(&key(0));
            assert!(!busy.find(&key(0)).1 && KEPT.lock().count <= MAX_OF_ALL);
        }
        assert!(idle.find(&key(0)).1);
        drop((busy, idle, others));
        assert_eq!(KEPT.lock().count, 0);
    }
}
