//! What the repairs tell the compiler's reader, whose `read/marks.rs` has the same list.
//!
//! Program binaries hold these, so none may change its meaning. No name in C can contain a dot.

/// Before a name that llvm-spirv must not recognise. It means nothing.
pub(super) const HIDDEN: &str = "scoria.hidden.";
/// Before the name of an inline function, which serves its own unit, and others that find no other definition.
pub(super) const INLINE: &str = "scoria.inline.";
/// Before the name of an imported variable that stands for this module's variable of that name.
pub(super) const FORWARD: &str = "scoria.forward.";
/// Before the name of an imported variable that is weak, so that its address is null if no unit defines it.
pub(super) const OPTIONAL: &str = "scoria.optional.";
/// Before a kernel's name, on an empty function: the kernel's `vec_type_hint` is unsigned.
pub(super) const UNSIGNED_HINT: &str = "scoria.unsigned_hint.";
/// Before any text, on an imported function that gives its argument's bits as another type.
pub(super) const REINTERPRET: &str = "scoria.reinterpret.";
/// Before the text of an error, on an imported function. A kernel that still calls it once optimised fails the build.
pub(super) const REFUSED: &str = "scoria.refused.";
/// The length of an array that has no elements. No real array can be so long.
pub(super) const NO_ELEMENTS: u64 = (1 << 48) + 1;
