//! Passes that make code smaller or faster on every device.

mod constant_loads;
mod dead_code;
mod flow;
mod inline;
mod narrow_doubles;
mod peephole;
mod share;
mod simplify;
mod sroa;
mod unroll;
mod vectorise;

pub use constant_loads::fold_constant_loads;
pub use dead_code::remove_dead_code;
pub use flow::simplify_flow;
pub use inline::inline_calls;
pub use narrow_doubles::narrow_doubles;
pub use share::{inline_unshared, share_calls};
pub use simplify::simplify;
pub use sroa::sroa;
pub use unroll::{repeat_bodies, unroll_as_asked, unroll_fully};
pub use vectorise::vectorise_accesses;
