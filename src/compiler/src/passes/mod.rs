//! Transformations of the IR, one to a file.

mod alignment;
mod bounds;
mod combine;
mod constant_loads;
mod copies;
mod dead_code;
mod elements;
mod fetches;
mod flow;
mod inline;
mod inputs;
mod lanes;
mod launch;
mod locks;
mod memory;
mod origins;
mod peephole;
mod pointers;
mod precision;
mod promote;
mod quirks;
mod reducible;
mod scratch;
mod sequence;
mod simplify;
mod soft_double;
#[cfg(test)]
mod tests;
mod uniform_loads;
mod unroll;
mod variables;
mod widen;
mod windows;

pub use alignment::{limit_alignment, split_misaligned};
pub use bounds::check_bounds;
pub use combine::combine_accesses;
pub use constant_loads::fold_constant_loads;
pub use copies::expand_copies;
pub use dead_code::remove_dead_code;
pub use fetches::fetch_texels;
pub use flow::simplify_flow;
pub use inline::inline_calls;
pub use inputs::place_inputs;
pub use launch::{answer_queries, lower_launch, pipe_arguments};
pub use locks::release_locks_in_their_loops;
pub use memory::lower_memory;
pub use origins::effects;
pub use precision::{answer_facts, meet_precision};
pub use promote::promote_slots;
pub use quirks::{
    break_long_blocks, detect_loop_cap, hide_float_zeros, hide_packed_shorts, pin_stored_values, remove_fences,
    retype_atomic_operands, vary_counters, weaken_subgroup_barriers,
};
pub use reducible::make_reducible;
pub use scratch::release_scratch;
pub use sequence::sequence_atomics;
pub use simplify::simplify;
pub use soft_double::soften_doubles;
pub use uniform_loads::guard_uniform_loads;
pub use unroll::{unroll_fully, unroll_partly};
pub use variables::{lower_variables, place_local_variables};
pub use widen::widen_integers;
pub use windows::load_windows;

use crate::Error;
use crate::data::Variables;
use crate::ir::Function;
use crate::ir::verify::verify;

/// Nests of loops and of pointers to pointers come apart one level a round. Stopping early only costs speed.
const MAX_ROUNDS: usize = 24;

/// Runs passes on one function.
pub struct Passes<'f>(pub &'f mut Function);

impl Passes<'_> {
    /// Runs a pass, and in a debug build checks what it leaves.
    pub fn run<T>(&mut self, name: &'static str, pass: impl FnOnce(&mut Function) -> T) -> Result<T, Error> {
        let result = pass(self.0);
        crate::watch::show(name, self.0);
        if cfg!(debug_assertions) {
            self.verify(name)?;
        }
        Ok(result)
    }

    pub fn verify(&self, stage: &'static str) -> Result<(), Error> {
        verify(self.0).map_err(|violation| Error::Internal { stage, detail: format!("{violation}\n{}", self.0) })
    }

    /// Runs the local simplifications once.
    pub fn tidy(&mut self) -> Result<bool, Error> {
        let mut changed = self.run("simplify", simplify)?;
        changed |= self.run("remove_dead_code", remove_dead_code)?;
        changed |= self.run("simplify_flow", simplify_flow)?;
        self.0.compact();
        Ok(changed)
    }

    /// Runs the optimisations until they find nothing more.
    pub fn optimise(&mut self, variables: &Variables) -> Result<(), Error> {
        for _ in 0..MAX_ROUNDS {
            let mut changed = self.run("promote_slots", promote_slots)?;
            changed |= self.run("fold_constant_loads", |f| fold_constant_loads(f, variables))?;
            changed |= self.tidy()?;
            // Loops are measured once their bodies are as small as they will get.
            if !changed && !self.run("unroll_fully", unroll_fully)? {
                break;
            }
        }
        Ok(())
    }
}
