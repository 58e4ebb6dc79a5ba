//! See [`scoria_fuzz::binary`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    scoria_fuzz::binary::check(input);
});
