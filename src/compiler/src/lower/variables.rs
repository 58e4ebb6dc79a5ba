//! Gives program-scope variables their addresses.

use crate::abi::Input;
use crate::data::Variables;
use crate::ir::{Function, Label, Op, SlotData, Space, Type};

/// Makes slots of the `local` variables that the kernel uses.
pub fn place_local_variables(f: &mut Function, variables: &Variables) {
    f.lower_leaves(|b, op| {
        let (size, align, label) = match op {
            Op::Variable(symbol) if variables[symbol].space == Space::Local => {
                (variables[symbol].size, variables[symbol].align, Label::Variable(variables[symbol].site))
            }
            Op::Mailbox(bytes) => (bytes.into(), 8, Label::None),
            _ => return None,
        };
        let slot = b.slots.push(SlotData { space: Space::Local, size, align: align.max(8), label });
        Some(b.leaf(Op::Slot(slot), Type::I64))
    });
}

/// Finds the other variables in the program's data.
pub fn lower_variables(f: &mut Function, variables: &Variables) {
    f.lower_leaves(|b, op| {
        let Op::Variable(symbol) = op else { return None };
        let base = b.input(Input::ProgramData);
        Some(b.offset(base, variables.offset(symbol)))
    });
}
