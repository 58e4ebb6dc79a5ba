//! Link settings of the driver.

fn main() {
    // The driver's threads and handles last as long as the process, so its code must too.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
