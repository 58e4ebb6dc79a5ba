//! SwiftShader's compiler ends the process when a shader's stack frame passes 512 KiB.
//!
//! It tests each lane's mask at every access, so each takes over 100 bytes of the frame. Large private arrays lie in
//! the scratch buffer, and take none.

use crate::Error;
use crate::ir::{Function, Op, Value};

/// Kernels of 3,000 were seen to compile, and of just over 4,000 to crash.
const MAX_ACCESSES: u64 = 3500;

pub fn refuse_large_frames(f: &Function) -> Result<(), Error> {
    let components = |value: Value| match f[value].op {
        Op::LoadVector(.., components) => u64::from(components),
        Op::Store(_) => f[value].args.len() as u64 - 1,
        op => op.access().is_some().into(),
    };
    if f.instructions().map(components).sum::<u64>() <= MAX_ACCESSES {
        return Ok(());
    }
    let what = "loads and stores, which would crash this Vulkan driver's compiler";
    Err(Error::TooLarge { name: f.name.clone(), what, limit: MAX_ACCESSES })
}
