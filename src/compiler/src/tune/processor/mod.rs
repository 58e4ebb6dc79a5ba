//! Passes that help a driver that runs a sub-group as the lanes of a processor's vectors.

mod counters;
mod fetches;
mod groups;
mod unroll;
mod windows;

pub use counters::vary_counters;
pub use fetches::fetch_texels;
pub use groups::loop_over_groups;
pub use unroll::unroll_partly;
pub use windows::load_windows;
