//! What the compiler knows about a device and about the options of a build.

/// The device that code is generated for.
pub use scoria_device::Description as Target;
use scoria_device::FloatModes;
use serde::{Deserialize, Serialize};

use crate::abi::check::Checks;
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

    /// Whether the device has an instruction for this floating-point type that is sure to round `a * b + c` once.
    pub(crate) fn has_fma_instruction(self, target: &Target) -> bool {
        target.has.fma_instruction[self.bytes().ilog2() as usize - 1]
    }

    /// The modes that a shader declares for this floating-point type: of those on offer, the ones that results need.
    pub(crate) fn float_modes(self, target: &Target, options: &Options) -> Option<FloatModes> {
        let (has, seen) = (target.has, target.probed);
        let (offered, is_nearest, keeps_denormals) = match self {
            Self::F16 => (has.fp16?, seen.nearest_by_default16, seen.denormals_by_default16),
            Self::F32 => {
                let is_nearest = seen.nearest_by_default32 || target.bugs.rounding_mode_keeps_denormals;
                (has.fp32, is_nearest, seen.denormals_by_default32)
            }
            _ => (has.fp64?, seen.nearest_by_default64, seen.denormals_by_default64),
        };
        let flush_denormals = self == Self::F32 && options.flush_singles(target);
        Some(FloatModes {
            // No probe can show that a compiler never uses this licence.
            preserve_specials: offered.preserve_specials,
            preserve_denormals: offered.preserve_denormals && !keeps_denormals && !flush_denormals,
            flush_denormals,
            round_to_even: offered.round_to_even && !is_nearest,
        })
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
    /// What kernels test as they run. Their modules must have been [read with sites](crate::Module::read_with_sites).
    pub checks: Checks,
}

impl Options {
    /// Whether the device is told to flush the single-precision denormals that it would keep.
    pub(crate) fn flush_singles(&self, target: &Target) -> bool {
        (self.denorms_are_zero || target.probed.uneven_denormals32) && target.has.fp32.flush_denormals
    }
}
