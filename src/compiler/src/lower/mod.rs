//! Passes that replace what OpenCL has by what Vulkan and the device have.

mod alignment;
mod bounds;
mod copies;
mod elements;
mod inputs;
mod launch;
mod locks;
mod meetings;
mod memory;
mod pipes;
mod precision;
mod reducible;
mod scratch;
mod sequence;
mod soft_double;
mod variables;
mod wide_sums;
mod widen;

pub use alignment::{limit_alignment, split_misaligned};
pub use bounds::check_bounds;
pub use copies::expand_copies;
pub use elements::{Field, low_word};
pub use inputs::place_inputs;
pub use launch::{lower_launch, pipe_arguments};
pub use locks::release_locks_in_their_loops;
pub use meetings::meet_before_barriers;
pub use memory::lower_memory;
pub use pipes::compare_pipe_claims;
pub use precision::{answer_facts, meet_precision};
pub use reducible::make_reducible;
pub use scratch::release_scratch;
pub use sequence::sequence_atomics;
pub use soft_double::soften_doubles;
pub use variables::{lower_variables, place_local_variables};
pub use wide_sums::lower_wide_sums;
pub use widen::widen_integers;
