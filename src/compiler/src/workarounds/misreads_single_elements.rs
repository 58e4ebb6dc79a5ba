//! NVIDIA's driver 580 reads zero from a private array of one element that is indexed by a value. Longer ones are
//! right.

use crate::ir::{Function, Space};

/// Gives each such array a second element.
pub fn pad_single_elements(f: &mut Function) {
    for array in f.arrays.values_mut().filter(|array| array.space == Space::Private) {
        array.length = array.length.max(2);
    }
}
