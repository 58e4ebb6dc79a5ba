//! Passes that make code smaller or faster on every device.

mod combine;
mod constant_loads;
mod dead_code;
mod flow;
mod inline;
mod narrow_doubles;
mod peephole;
mod promote;
mod share;
mod simplify;
mod unroll;

pub use combine::combine_accesses;
pub use constant_loads::fold_constant_loads;
pub use dead_code::remove_dead_code;
pub use flow::simplify_flow;
pub use inline::inline_calls;
pub use narrow_doubles::narrow_doubles;
pub use promote::promote_slots;
pub use share::{inline_unshared, share_calls};
pub use simplify::simplify;
pub use unroll::{repeat_bodies, unroll_as_asked, unroll_fully};
