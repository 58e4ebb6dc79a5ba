//! Makes an input of each pointer within a by-value argument, which is where SYCL passes them.
//!
//! Later passes then know which object each address is in, as they do for a pointer that is an argument itself.

use crate::abi::{ArgumentWord, Input};
use crate::ir::{Function, Rewrite};

pub fn expose_embedded_pointers(f: &mut Function, pointers: &[ArgumentWord]) -> bool {
    f.rewrite(|b, value| match b.argument_pair(value).filter(|first| pointers.contains(first)) {
        Some(first) => Rewrite::Replace(b.input(Input::Embedded(first))),
        None => Rewrite::Keep,
    })
}
