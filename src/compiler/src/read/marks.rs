//! What the front end says in names, since SPIR-V or llvm-spirv has no other way. Its `repair/marks.rs` explains each.

use crate::ir::Linkage;

const HIDDEN: &str = "scoria.hidden.";
const INLINE: &str = "scoria.inline.";
const FORWARD: &str = "scoria.forward.";
const OPTIONAL: &str = "scoria.optional.";
pub const UNSIGNED_HINT: &str = "scoria.unsigned_hint.";
pub const REINTERPRET: &str = "scoria.reinterpret.";
pub const NO_ELEMENTS: u64 = (1 << 48) + 1;

/// llvm-spirv's own mark, on the helpers that it adds to a module and exports.
const HELPER: &str = "spirv.";

/// A name as the source had it.
pub fn plain(name: &str) -> &str {
    [HIDDEN, INLINE, OPTIONAL].into_iter().find_map(|mark| name.strip_prefix(mark)).unwrap_or(name)
}

/// The name in its own module of the variable that an import stands for.
pub fn forwarded(linkage: &Linkage) -> Option<&str> {
    linkage.name()?.strip_prefix(FORWARD)
}

/// The linkage that a module means by the one that it states.
pub fn linkage(stated: Linkage) -> Linkage {
    match stated {
        Linkage::Export(name) if name.starts_with(INLINE) => Linkage::Inline(plain(&name).into()),
        Linkage::Export(name) if name.starts_with(HELPER) || name.starts_with(UNSIGNED_HINT) => Linkage::Inline(name),
        Linkage::Export(name) => Linkage::Export(plain(&name).into()),
        Linkage::Weak(name) => Linkage::Weak(plain(&name).into()),
        Linkage::Import(name) if name.starts_with(OPTIONAL) => Linkage::Optional(plain(&name).into()),
        Linkage::Import(name) => Linkage::Import(plain(&name).into()),
        other => other,
    }
}
