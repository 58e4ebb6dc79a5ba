//! Passes that help a driver that runs a sub-group as the lanes of a CPU's vectors.

mod counters;
mod groups;
mod ids;
mod strided_loads;
mod unroll;

pub use counters::vary_counters;
pub use groups::loop_over_groups;
pub use ids::ids_from_subgroups;
pub use strided_loads::vectorise_strided_loads;
pub use unroll::{forget_unroll_hints, unroll_partly};
