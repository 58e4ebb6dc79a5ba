//! See [`scoria_fuzz::ptx`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    scoria_fuzz::ptx::check(input);
});
