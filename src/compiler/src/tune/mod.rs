//! Passes for the speed of one class of device. Any can be switched off, and no result changes.

pub mod coarsen;
pub mod cpu;
pub mod gpu;
