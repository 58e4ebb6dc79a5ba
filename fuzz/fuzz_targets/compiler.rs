//! See [`scoria_fuzz::compiler`].

#![no_main]

use scoria_conformance::Random;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    scoria_fuzz::compiler::check(input);
});

// Changes to bytes mostly end in the decoder, so most changes are to instructions.
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    if seed.is_multiple_of(8) {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    }
    let mut changed = scoria_fuzz::mutate::instructions(&data[..size], &mut Random(seed.into()));
    changed.truncate(max_size);
    data[..changed.len()].copy_from_slice(&changed);
    changed.len()
});
