//! Makes the local index from the sub-group's id and the lane, since lavapipe's own takes a division for each lane.
//!
//! The device must fill its sub-groups in order.

use crate::ir::{Alu, Function, Op, System, Type};

pub fn ids_from_subgroups(f: &mut Function, subgroup_size: u32) {
    f.lower_leaves(|b, op| {
        let Op::System(System::LocalIndex, _) = op else { return None };
        let [subgroup, lane] = [System::SubgroupId, System::Lane].map(|id| b.leaf(Op::System(id, 0), Type::I32));
        let first = b.alu_imm(Alu::IMul, subgroup, subgroup_size.into());
        Some(b.alu(Alu::IAdd, &[first, lane]))
    });
}
