//! What the compiler knows about a device and about the options of a build.

/// The device that code is generated for.
pub use scoria_device::Description as Target;
use serde::{Deserialize, Serialize};

use crate::ir::Type;

impl Type {
    /// Whether values of the type must be emulated.
    pub(crate) fn is_missing_from(self, target: &Target) -> bool {
        match self {
            Self::I8 => !target.has.int8,
            Self::I16 => !target.has.int16,
            Self::F64 => target.has.fp64.is_none(),
            _ => false,
        }
    }
}

/// The build options that change generated code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Options {
    /// `-cl-denorms-are-zero`.
    pub denorms_are_zero: bool,
    /// `-cl-mad-enable`, or an option that implies it.
    pub mad_enable: bool,
    /// `-cl-fast-relaxed-math`.
    pub fast_relaxed_math: bool,
    /// `-cl-fp32-correctly-rounded-divide-sqrt`.
    pub correctly_rounded: bool,
    /// Whether `local` memory starts as zeros.
    pub clears_local: bool,
    /// The same for `private` memory.
    pub clears_private: bool,
    /// Whether the IR is verified after every pass, as it always is in a debug build.
    pub verifies_passes: bool,
}

impl Options {
    /// Whether the device is told to flush the single-precision denormals that it would keep.
    pub(crate) fn flush_singles(&self, target: &Target) -> bool {
        self.denorms_are_zero && target.has.fp32.flush_denormals
    }
}
