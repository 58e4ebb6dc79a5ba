//! Thread coarsening: each invocation does several work-items at once, and what they share is done once.

mod copies;
mod stores;

use self::copies::{Layout, interleave};
use super::gpu::pointer_alignment;
use crate::abi::{KernelAbi, LaunchKey};
use crate::analysis::{Cfg, KnownBits, Loops, Origins, Uniformity};
use crate::ir::{Function, Op, System, Value};
use crate::signature::Signature;

const MAX_COPIES: u32 = 4;
/// The most instructions in all copies. More take long to compile, and have enough to overlap already.
const MAX_INSTRUCTIONS: usize = 1200;
/// A GPU's kernel with more instructions than these does not mostly wait for memory.
const MAX_STREAMING_INSTRUCTIONS: usize = 96;
/// The most bytes that a work-item may move in one access, for those of all copies to fit one vector.
const MAX_STEP: i32 = 4;

/// For a CPU. The copies' chains of operations overlap, and the driver has fewer sub-groups to start.
///
/// A sub-group takes consecutive sub-groups of the launch, so that each copy keeps its evenly spaced addresses. The
/// device must fill its sub-groups in order and run each in step.
pub fn coarsen_subgroups(
    f: &mut Function,
    signature: &Signature,
    key: &LaunchKey,
    lanes: u32,
    abi: &mut KernelAbi,
) -> bool {
    let cfg = Cfg::new(f);
    let size = f.instructions().count();
    let fits =
        |&copies: &u32| abi.invocations.is_multiple_of(copies * lanes) && size * copies as usize <= MAX_INSTRUCTIONS;
    let Some(copies) = [MAX_COPIES, 2].into_iter().find(fits) else { return false };
    let is_worth_compiling = key.is_large || !Loops::new(&cfg).all.is_empty();
    is_worth_compiling && apply(f, &cfg, signature, key, [copies, lanes], abi)
}

/// For a GPU. Where each work-item moves a word or less, an invocation takes neighbours, whose accesses become vectors.
///
/// ```text
/// x = load.1 (offset a, id)             x0, x1, x2, x3 = load.4 (offset a, 4 * id)
/// store.1 (offset b, id), x      =>     store.4 (offset b, 4 * id), x0, x1, x2, x3
/// ```
pub fn coarsen_threads(
    f: &mut Function,
    signature: &Signature,
    key: &LaunchKey,
    simd_width: u32,
    abi: &mut KernelAbi,
) -> bool {
    let cfg = Cfg::new(f);
    let is_streaming = f.instructions().count() <= MAX_STREAMING_INSTRUCTIONS && Loops::new(&cfg).all.is_empty();
    let fits =
        |&copies: &u32| abi.invocations.is_multiple_of(copies * simd_width) && key.group_size[0].is_multiple_of(copies);
    let Some(copies) = [MAX_COPIES, 2].into_iter().find(fits) else { return false };
    is_streaming && makes_vectors(f, &cfg, signature, key, copies) && apply(f, &cfg, signature, key, [copies, 1], abi)
}

/// Whether the evenly spaced accesses of so many neighbours would all be aligned vectors, and every store is one.
fn makes_vectors(f: &Function, cfg: &Cfg, signature: &Signature, key: &LaunchKey, copies: u32) -> bool {
    let Some(origins) = near_origins(f, cfg, signature, key) else { return false };
    let uniformity = Uniformity::new(f, cfg, Some(copies));
    let of_first_copy = KnownBits::new(f, cfg, |value| match f[value].op {
        Op::System(System::LocalIndex | System::LocalId, 0) => Some(copies),
        _ => pointer_alignment(f, value, signature, key),
    });
    let suits = |value: Value, block| {
        let (Op::Load(_) | Op::Store(_)) = f[value].op else { return true };
        let address = f[value].args[0];
        match uniformity.step(address, block) {
            Some(step @ 1..=MAX_STEP) => {
                let needed = copies << step.trailing_zeros();
                origins.of(address).is_some()
                    && u32::from(of_first_copy.alignment(f.base_and_offset(address).0)) >= needed
            }
            Some(0) | None => matches!(f[value].op, Op::Load(_)),
            Some(_) => false,
        }
    };
    cfg.order.iter().all(|&block| f[block].body.iter().all(|&value| suits(value, block)))
}

/// Two addresses in one of these objects that are so far apart in their low words are so far apart in all.
fn near_origins(f: &Function, cfg: &Cfg, signature: &Signature, key: &LaunchKey) -> Option<Origins> {
    let is_near = !key.irregular && !key.knows_distances && !key.has_far_objects;
    is_near.then(|| Origins::in_launch(f, cfg, signature, key))
}

fn apply(
    f: &mut Function,
    cfg: &Cfg,
    signature: &Signature,
    key: &LaunchKey,
    [copies, spacing]: [u32; 2],
    abi: &mut KernelAbi,
) -> bool {
    let layout = Layout { copies, spacing, group: abi.invocations, row: key.group_size[0] };
    let origins = near_origins(f, cfg, signature, key);
    let Some(coarsened) = (abi.scratch_bytes == 0).then(|| interleave(f, cfg, layout, origins)).flatten() else {
        return false;
    };
    *f = coarsened;
    abi.invocations /= copies;
    if let Some([width, ..]) = &mut abi.shape {
        *width /= copies;
    }
    true
}
