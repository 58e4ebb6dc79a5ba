//! Turns the host's pointers to shared memory into the device's addresses, which have some high bits more.
//!
//! All of the device's addresses have those bits, so setting them in a pointer that already is one changes nothing.

use crate::abi::Input;
use crate::ir::{Alu, Function, Rewrite, Space};

pub fn tag_addresses(f: &mut Function, tag: u64) {
    f.rewrite(|b, value| {
        // The launcher has tagged a biased base.
        if b[value].op.access().is_some_and(|access| access.is_in(Space::Global))
            && !matches!(b.as_input(b.root(b[value].args[0])), Some(Input::Biased(_)))
        {
            // The constant stays outside, so that neighbouring accesses still share a base.
            let (base, offset) = b.base_and_offset(b[value].args[0]);
            let tagged = b.alu_imm(Alu::Or, base, tag);
            b[value].args[0] = b.offset(tagged, offset);
        }
        Rewrite::Keep
    });
}
