//! Each target on its seeds, and on the same mutations of them every time.

use scoria_conformance::{Random, offline};
use scoria_fuzz::{binary, compiler, mutate, options, ptx};

type Mutate = fn(&[u8], &mut Random) -> Vec<u8>;

/// Asserts that some of the mutations are accepted and some refused, so that they reach both ends of the code.
fn survives(check: fn(&[u8]) -> bool, seeds: &[Vec<u8>], mutate: Mutate, count: usize) {
    let is_accepted = |&case: &usize| check(&mutate(&seeds[case % seeds.len()], &mut Random(case as u64)));
    let accepted = (0..count).filter(is_accepted).count();
    assert!((count / 50..count).contains(&accepted), "{accepted} of {count} were accepted");
}

#[test]
fn a_damaged_binary_is_refused_or_read_the_same_again() {
    assert!(binary::seeds().iter().all(|seed| binary::check(seed)));
    survives(binary::check, &binary::seeds(), mutate::bytes, 20_000);
}

#[test]
fn damaged_options_are_refused_or_give_clang_no_option() {
    assert!(options::seeds().iter().all(|seed| options::check(seed)));
    survives(options::check, &options::seeds(), mutate::bytes, 20_000);
}

#[test]
fn damaged_ptx_is_refused_or_gives_clang_none_of_its_text() {
    assert!(ptx::seeds().iter().all(|seed| ptx::check(seed)));
    survives(ptx::check, &ptx::seeds(), mutate::bytes, 20_000);
}

#[test]
fn a_damaged_module_is_refused_or_translated() {
    survives(compiler::check, &compiler::seeds(), mutate::instructions, 5000);
}

#[test]
fn every_seed_becomes_valid_vulkan_for_devices_of_every_kind() {
    let mut translated = 0;
    for (index, mut seed) in compiler::seeds().into_iter().enumerate() {
        for device in 0..6 {
            seed[8..12].copy_from_slice(&(6 * index as u32 + device).to_le_bytes());
            let shaders = match compiler::translate(&seed) {
                Err(scoria_compiler::Error::Lacking { .. }) => continue,
                result => result.unwrap(),
            };
            for shader in shaders {
                let bytes: Vec<_> = shader.into_iter().flat_map(u32::to_le_bytes).collect();
                offline::filter("spirv-val", "--target-env vulkan1.1spv1.4 -", &bytes).unwrap();
                translated += 1;
            }
        }
    }
    assert!(translated > 100, "only {translated} were translated");
}
