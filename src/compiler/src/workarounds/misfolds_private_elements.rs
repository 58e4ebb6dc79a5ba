//! Mesa 22's lavapipe forwards a store to a private array to its loads, and then folds wrongly what it sees.
//!
//! It compares a sign-extended word with a constant as if it were unsigned, and takes a product with zero for zero.
//! Outside arrays it meets neither, since the optimiser narrows such comparisons and constant zeros are hidden.

use crate::ir::{Function, Op, Place, Rewrite, Space};

/// Hides each value that is stored in a private array.
pub fn make_private_elements_opaque(f: &mut Function) {
    f.rewrite(|b, value| {
        if let Op::Store(access) = b[value].op
            && let Place::Element(array) = access.place
            && b.arrays[array].space == Space::Private
        {
            (1..b[value].args.len()).for_each(|position| b.make_operand_opaque(value, position));
        }
        Rewrite::Keep
    });
}
