//! What makes a class of device faster. None of it changes a result.

use crate::{Class, Driver};

crate::switches::switches! {
    /// Choices made for speed alone. All of these suit a processor, and the default suits a GPU.
    pub struct Tuning {
        /// Short loop bodies are repeated, since a processor pays for the mask of active lanes on every trip.
        pub unroll_partly: bool,
        /// Neighbouring accesses combine into words of 8 bytes, since each word of a vector is gathered on its own.
        pub wide_words: bool,
        /// A fill copies from a tile of its pattern, which is faster than the driver's own fill.
        pub fill_by_copy: bool,
        /// `local` arrays without atomics lie in a buffer, which is faster than work-group memory.
        pub local_in_buffers: bool,
        /// Local ids come from sub-group ids, as the driver's own cost a division for each lane. It needs sub-groups
        /// that are filled in order.
        pub ids_from_subgroups: bool,
        /// Evenly spaced loads become uniform ones, which the driver joins into a vector load, where a gather takes a
        /// branch for each lane. It needs sub-groups that are filled in order and run in step.
        pub load_windows: bool,
        /// Loads become fetches from a texel buffer, where a load goes through memory for each lane.
        pub fetch_texels: bool,
        /// Loop counters seem to vary between lanes, where the driver keeps uniform ones in memory.
        pub vary_counters: bool,
    }
}

impl Tuning {
    /// A range of versions holds those on which the choice was measured to help, and later ones.
    pub(crate) fn of(class: Class, driver: Driver) -> Self {
        match class {
            Class::Gpu => Self::default(),
            Class::Processor => Self {
                unroll_partly: true,
                wide_words: true,
                fill_by_copy: true,
                local_in_buffers: driver.is_lavapipe(..),
                ids_from_subgroups: driver.is_lavapipe(23..),
                load_windows: driver.is_lavapipe(26..),
                fetch_texels: driver.is_lavapipe(22..23),
                vary_counters: driver.is_lavapipe(26..),
            },
        }
    }

    /// Whether shaders may read a little before and after an allocation.
    pub fn needs_margins(&self) -> bool {
        self.load_windows || self.fetch_texels
    }
}
