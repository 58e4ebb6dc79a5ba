//! The sizes beyond which a program is refused. They bound the time and memory of any build.

/// The bytes of one module.
pub const MAX_MODULE_BYTES: usize = 256 << 20;
/// The scalar instructions of all of a module's functions.
pub const MAX_MODULE_INSTRUCTIONS: usize = 1 << 25;
/// The scalar instructions of one function, before and after its calls are inlined.
pub const MAX_INSTRUCTIONS: usize = 1 << 23;
/// The loops around one block, once calls are inlined. Drivers have small, silent limits.
pub const MAX_LOOP_NESTING: usize = 48;
/// The types within one another.
pub const MAX_TYPE_DEPTH: u32 = 255;
/// The scalars in one value.
pub const MAX_COMPONENTS: u64 = 1 << 16;
/// The bytes of one variable.
pub const MAX_VARIABLE_BYTES: u64 = 1 << 30;
/// The bytes of all of a program's variables.
pub const MAX_DATA_BYTES: u64 = 1 << 31;

/// The blocks that a program's kernels can enqueue, counted once for each kernel. Their ordinals are below a marker's.
pub const MAX_BLOCK_KERNELS: usize = crate::abi::device_queues::Record::MARKER as usize;
