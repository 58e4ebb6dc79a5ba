//! Programs that were written for a vendor's driver.

mod amd;
mod identity;
mod large;
mod leniency;
mod ptx;

use scoria_conformance::{Client, testing};

/// Runs `body` with a device that says it is a vendor's.
#[track_caller]
fn as_vendor(vendor: &str, body: impl FnOnce(&Client)) {
    testing::isolated(&[("SCORIA_VENDOR", vendor)], || body(&testing::client()));
}
