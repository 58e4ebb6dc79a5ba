//! What Vulkan drivers get wrong, and in which versions. `docs/workarounds.md` gives the workarounds.

use crate::Driver;

crate::switches::switches! {
    /// The bugs of a driver that no probe can safely look for.
    pub struct DriverBugs {
        /// A load from a sub-group-uniform device address runs even when no lane is active.
        pub unguarded_uniform_loads: bool,
        /// Arithmetic with a constant zero is folded as if infinities, NaNs and signed zeros did not exist.
        pub folds_float_zero: bool,
        /// A choice between a value and a merge of its bits with another's gives neither, on a CPU with AVX-512.
        pub garbles_chosen_merges: bool,
        /// With LLVM 23, the bits of an absolute value are wrong if its operand is known to be negative.
        pub misjudges_absolute_values: bool,
        /// Compile time grows with the square of the number of memory accesses in one block.
        pub slow_long_blocks: bool,
        /// Compile time grows with the square of the number of phis in a loop, however short their lives.
        pub slow_many_phis: bool,
        /// A pipeline is compiled during its first dispatch, which a timestamp would count.
        pub compiles_at_dispatch: bool,
        /// A sub-group's barrier is taken for one of the whole work-group. A sub-group runs in step without it.
        pub widens_subgroup_barriers: bool,
        /// A memory barrier, even the one within an atomic, is taken for a barrier of the whole work-group. Atomics
        /// are sequentially consistent without it.
        pub fences_are_barriers: bool,
        /// A 64-bit atomic on a device address crashes the driver's compiler if its operand was a double.
        pub mistypes_atomics: bool,
        /// The lanes that only pad a sub-group run loops, which may never end for their made-up data.
        pub runs_padding_lanes: bool,
        /// Until all lanes have left a loop, the values of those that have are computed again.
        pub recomputes_after_loops: bool,
        /// What the driver reads back from a private array takes part in folds that are wrong.
        pub misfolds_private_elements: bool,
        /// A NaN that is written to a texture of normalised integers becomes one, and not zero.
        pub stores_nan_as_one: bool,
        /// A sampler that clamps takes coordinates that lie millions of texels away for some others.
        pub overflows_far_coordinates: bool,
        /// The driver ends the process if a kernel with a barrier nests its branches so deeply that a whole group's
        /// sub-groups cannot be resident together.
        pub exits_on_crowded_groups: bool,
        /// The driver's compiler never ends if a 64-bit value is made of four 16-bit ones.
        pub hangs_on_packed_shorts: bool,
        /// The driver's compiler ends the process on a shader with thousands of loads and stores.
        pub aborts_on_large_frames: bool,
        /// An unsigned word of 2³¹ or more is rounded twice on its way to a float.
        pub rounds_unsigned_twice: bool,
        /// In some shaders, an unsigned integer is taken as signed on its way to a float or a double.
        pub converts_unsigned_as_signed: bool,
        /// Arithmetic that is, or can be narrowed to, 8 or 16 bits wide gives garbage.
        pub miscompiles_narrow_integers: bool,
        /// Under `RoundingModeRTE 32`, some operations keep denormals while others flush them.
        pub rounding_mode_keeps_denormals: bool,
        /// A float that is converted to a half and back is not rounded.
        pub drops_half_rounding: bool,
        /// A private array of one element reads as zero.
        pub misreads_single_elements: bool,
        /// The driver's compiler fails on two products that are tested for overflow by division.
        pub rejects_overflow_tests: bool,
        /// The driver's compiler cannot divide 64-bit integers.
        pub lacks_long_division: bool,
        /// `Ldexp` and `Frexp` take more instructions than working on the encoding does.
        pub slow_ldexp: bool,
        /// A sampler mirrors whole texels, so that a coordinate on an edge finds the neighbour of OpenCL's texel.
        pub mirrors_whole_texels: bool,
        /// A colour below -1 that is written to signed normalised integers becomes -1, and not the least integer.
        pub clamps_signed_texels: bool,
    }
}

impl DriverBugs {
    /// The workarounds that cost little and are right on any driver. One that has never been run gets them all.
    const CAUTIOUS: Self = Self {
        folds_float_zero: true,
        converts_unsigned_as_signed: true,
        drops_half_rounding: true,
        misreads_single_elements: true,
        rejects_overflow_tests: true,
        mirrors_whole_texels: true,
        clamps_signed_texels: true,
        ..Self::NONE
    };

    /// Those, and the others that only change a shader's arithmetic.
    pub(crate) const LAST_RESORT: Self = Self {
        miscompiles_narrow_integers: true,
        lacks_long_division: true,
        hangs_on_packed_shorts: true,
        ..Self::CAUTIOUS
    };

    /// A range of versions reaches up to the nearest one that was seen without the bug.
    pub(crate) fn of(driver: Driver) -> Self {
        let is_nvidia = matches!(driver, Driver::Nvidia(_));
        let seen = Self {
            unguarded_uniform_loads: driver.is_lavapipe(23..),
            folds_float_zero: driver.is_lavapipe(..),
            // These two are LLVM's, whose version does not follow from Mesa's.
            garbles_chosen_merges: driver.is_lavapipe(..),
            misjudges_absolute_values: driver.is_lavapipe(..),
            slow_long_blocks: driver.is_lavapipe(23..),
            slow_many_phis: driver.is_lavapipe(..),
            compiles_at_dispatch: driver.is_lavapipe(..),
            widens_subgroup_barriers: driver.is_lavapipe(..),
            fences_are_barriers: driver.is_lavapipe(..26),
            mistypes_atomics: driver.is_lavapipe(..26),
            runs_padding_lanes: driver.is_lavapipe(..25),
            recomputes_after_loops: driver.is_lavapipe(..25) || driver == Driver::SwiftShader,
            misfolds_private_elements: driver.is_lavapipe(..25),
            stores_nan_as_one: driver.is_lavapipe(..),
            overflows_far_coordinates: driver.is_lavapipe(..),
            exits_on_crowded_groups: driver == Driver::Turnip,
            hangs_on_packed_shorts: driver == Driver::Honeykrisp,
            aborts_on_large_frames: driver == Driver::SwiftShader,
            rounds_unsigned_twice: driver == Driver::SwiftShader,
            converts_unsigned_as_signed: matches!(driver, Driver::Nvidia(version) if version < [580, 178]),
            // The workaround can treble a kernel's instructions. Mesa's drivers share the optimiser that lavapipe has
            // shown right.
            miscompiles_narrow_integers: !driver.is_mesa() && driver != Driver::SwiftShader,
            rounding_mode_keeps_denormals: is_nvidia,
            drops_half_rounding: is_nvidia,
            misreads_single_elements: is_nvidia,
            rejects_overflow_tests: is_nvidia,
            lacks_long_division: driver == Driver::Nvk { is_before_volta: true },
            slow_ldexp: is_nvidia,
            mirrors_whole_texels: is_nvidia,
            clamps_signed_texels: is_nvidia,
        };
        if driver.has_been_run() { seen } else { seen.union(Self::CAUTIOUS) }
    }

    /// Whether each loop must start with an exit that only padding takes.
    pub fn need_loop_guards(&self) -> bool {
        self.runs_padding_lanes || self.recomputes_after_loops
    }
}
