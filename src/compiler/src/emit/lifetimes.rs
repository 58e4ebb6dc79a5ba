//! Tells the driver that no function variable carries a value round a loop, but for the header's parameters.
//!
//! Once control flow is structured, a load under a test of the selector seems to be reachable without its store. The
//! driver would give the variable a phi at every join of every loop around it, and a register throughout. A store of
//! an undefined value at the start of each iteration ends that life.

use std::collections::BTreeMap;

use rspirv::spirv::{Op as Spv, Word};

use super::Emitter;
use crate::analysis::Loops;
use crate::ir::{Block, Op, Type, Value};

/// The variables that are stored in a loop and hold nothing at the start of its header.
pub(super) type Dead = BTreeMap<Word, Type>;

impl Emitter<'_> {
    pub(super) fn find_dead_variables(&mut self) {
        let f = self.f;
        let cfg = &self.structured.cfg;
        let selected = &self.structured.selected;
        let loops = Loops::new(cfg);
        for &block in &cfg.order {
            for header in loops.around(block) {
                for edge in f[block].terminator.edges().iter().filter(|edge| edge.to != header) {
                    let is_selected = selected.contains(&cfg.rank(edge.to));
                    let may_lack_store = |&(_, &arg): &(_, &Value)| is_selected || f[arg].op == Op::Undef;
                    let params = f[edge.to].params.iter().zip(&edge.args).filter(may_lack_store);
                    self.dead[header].extend(params.map(|(&param, _)| (self.inboxes[param], f[param].ty)));
                }
                let defined = f[block].params.iter().chain(&f[block].body).filter(|_| !selected.is_empty());
                let carried = defined.filter_map(|&value| Some((self.variables_of_values[value]?, f[value].ty)));
                self.dead[header].extend(carried);
            }
        }
    }

    pub(super) fn end_lifetimes(&mut self, header: Block) {
        for (variable, ty) in std::mem::take(&mut self.dead[header]) {
            let blank = if self.has_breaks {
                self.w.constant(ty, 0)
            } else {
                let ty = self.w.scalar(ty);
                self.w.intern(Spv::Undef, Some(ty), &[])
            };
            self.w.effect(Spv::Store, &[variable, blank]);
        }
    }
}
