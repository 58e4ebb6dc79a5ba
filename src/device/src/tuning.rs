//! What makes a class of device faster. None of it changes a result.

use crate::{Class, Driver};

crate::switches::switches! {
    /// Choices made for speed alone. A GPU's come first, and a CPU's follow from `unroll_partly` on.
    pub struct Tuning {
        /// An address is a uniform base and a 32-bit offset, which is how GPUs take it.
        pub short_addresses: bool,
        /// Loads of memory that nothing changes say so, so that they can use the scalar and constant caches, and loads
        /// start before the stores that cannot affect them.
        pub early_loads: bool,
        /// The elements of a large private array lie beside those of the neighbouring work-items.
        pub interleave_private: bool,
        /// Integer arithmetic is fitted to registers of 32 bits.
        pub narrow_words: bool,
        /// A work-group has the launch's own two or three dimensions, so that local ids need no arithmetic.
        pub shaped_groups: bool,
        /// Accesses are as aligned as the launch's pointers and the known bits of their offsets prove.
        pub infer_alignment: bool,
        /// In a large launch whose work-items each move a word or less, an invocation does several with vectors.
        pub coarsen: bool,
        /// Loop-invariant arithmetic leaves its loop.
        pub hoist_invariants: bool,
        /// 64-bit division takes a 32-bit path where it can, and division by a launch's constant is a multiplication.
        pub quick_division: bool,
        /// A kernel that runs often is specialised, in the background, for the integer arguments that do not change.
        pub specialise: bool,
        /// Every launch waits for a pipeline that is specialised for its integer arguments. This is for tests.
        pub specialise_at_once: bool,
        /// A 32-bit rotation is the low word of a 64-bit shift.
        pub long_rotations: bool,
        /// Private arrays of up to 16 KiB in all are left to the driver.
        pub large_private_arrays: bool,
        /// A wait polls for a millisecond before it sleeps.
        pub poll_waits: bool,
        /// Work is submitted at once to a device that has none, and gathers into batches only behind other work.
        pub eager_submission: bool,
        /// Copies and fills within the device's memory, and small ones across the bus, run as a kernel.
        pub transfer_kernels: bool,
        /// Short loop bodies are repeated, since a CPU pays for the mask of active lanes on every iteration.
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
        /// Loop counters seem to vary between lanes, where the driver keeps uniform ones in memory.
        pub vary_counters: bool,
        /// One sub-group runs a whole group, in a loop between each two barriers, where the driver would switch among
        /// coroutines. It needs sub-groups that are filled in order and run in step.
        pub group_loops: bool,
        /// An invocation does up to four work-items at once, so that their operations overlap. It needs the same.
        pub interleave_items: bool,
    }
}

impl Tuning {
    /// The bytes before and after an allocation that strided loads may read.
    pub const LOAD_MARGIN: u64 = 4096;

    const GPU: Self = Self {
        short_addresses: true,
        early_loads: true,
        interleave_private: true,
        narrow_words: true,
        shaped_groups: true,
        infer_alignment: true,
        coarsen: true,
        hoist_invariants: true,
        quick_division: true,
        specialise: true,
        poll_waits: true,
        eager_submission: true,
        transfer_kernels: true,
        ..Self::NONE
    };

    const NVIDIA: Self = Self { long_rotations: true, large_private_arrays: true, ..Self::GPU };

    /// A range of versions holds those on which the choice was measured to help, and later ones.
    pub(crate) fn of(class: Class, driver: Driver) -> Self {
        match class {
            // These two scale an index and add it to a 64-bit address in one step, so a byte offset only costs them
            // more.
            Class::Gpu if matches!(driver, Driver::Nvk { .. } | Driver::Honeykrisp) => {
                Self { short_addresses: false, ..Self::GPU }
            }
            Class::Gpu if matches!(driver, Driver::Nvidia(_)) => Self::NVIDIA,
            Class::Gpu => Self::GPU,
            Class::Cpu => Self {
                unroll_partly: true,
                wide_words: true,
                fill_by_copy: true,
                local_in_buffers: driver.is_lavapipe(..),
                ids_from_subgroups: driver.is_lavapipe(23..),
                load_windows: driver.is_lavapipe(26..),
                vary_counters: driver.is_lavapipe(26..),
                group_loops: driver.is_lavapipe(26..),
                interleave_items: driver.is_lavapipe(26..),
                ..Self::default()
            },
        }
    }

    /// Whether the code depends on which arguments overlap.
    pub fn follows_overlaps(&self) -> bool {
        self.early_loads || self.group_loops
    }

    /// Whether the entry called `name` is for a GPU.
    pub(crate) fn suits_gpu(name: &str) -> bool {
        let all = Self { specialise_at_once: true, ..Self::NVIDIA };
        all.entries().any(|(entry, is_on)| is_on && entry == name.replace('_', "-"))
    }

    /// Whether a launch finds out where the pointers and offsets among its by-value arguments lead.
    pub fn resolves_pointers(&self) -> bool {
        self.counts_on_near_objects() || self.early_loads || self.infer_alignment
    }

    /// Whether a GPU's shaders would tell the addresses within an object apart by 32 bits.
    pub fn counts_on_near_objects(&self) -> bool {
        self.short_addresses || self.coarsen
    }

    /// The least work-items in a launch whose invocations may take several each. Fewer would not fill the device.
    pub fn large_launch(&self) -> Option<u64> {
        self.coarsen.then_some(1 << 20).or(self.interleave_items.then_some(1 << 17))
    }

    /// Whether shaders count on each address to stay within the object that it comes from.
    pub fn follows_origins(&self) -> bool {
        self.load_windows || self.counts_on_near_objects() || self.interleave_items || self.follows_overlaps()
    }
}
