//! Fuzz targets for all that the driver parses. `scripts/fuzz.sh` runs them under libFuzzer, and the tests run each on
//! a fixed sequence of mutations.
//!
//! A target's `check` takes any bytes and tells whether they were accepted. It panics only at a bug in the driver.

pub mod binary;
pub mod compiler;
pub mod mutate;
pub mod options;
pub mod ptx;
