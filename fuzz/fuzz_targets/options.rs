//! See [`scoria_fuzz::options`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    scoria_fuzz::options::check(input);
});
