//! The container of program binaries.

use scoria_runtime::Binary;

/// A binary without its checksum, which a fuzzer could never guess.
pub fn check(input: &[u8]) -> bool {
    let _ = Binary::decode(input);
    let Ok(binary) = Binary::decode(&[input, blake3::hash(input).as_bytes()].concat()) else { return false };
    assert_eq!(Binary::decode(&binary.encode()).as_ref(), Ok(&binary));
    true
}

/// Inputs that are accepted.
pub fn seeds() -> Vec<Vec<u8>> {
    let stored = include_bytes!("../../conformance/tests/suite/data/add-format-1.bin");
    let bytes = |value: &[u8]| [&(value.len() as u64).to_le_bytes(), value].concat();
    let unit = [&[1, 0, 0, 0], &bytes(b"-DA")[..], &[1, 0, 0, 0], &[7; 12], &bytes(&[3, 2, 35, 7])].concat();
    let library = [&stored[..12], &[2, 0, 0, 0, 2, 0, 0, 0], &unit, &unit].concat();
    vec![stored[..stored.len() - blake3::OUT_LEN].into(), library]
}
