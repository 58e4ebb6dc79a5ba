//! Chooses which calls to inline in a kernel that would grow too much with all of them inlined.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Program, callees, subroutines};
use crate::Error;
use crate::ir::{Function, Symbol};
use crate::kernel::Bodies;
use crate::limits::MAX_INSTRUCTIONS;

/// Subroutines cost time as the kernel runs. So it has them only if inlining would take it past one of these numbers of
/// unoptimised instructions, and multiply it by more than the factor beside that.
const LARGE: [(usize, usize); 4] = [(1 << 15, 64), (1 << 17, 32), (1 << 21, 8), (MAX_INSTRUCTIONS, 0)];

/// About as many instructions as a call takes, with its arguments and what it saves.
const CALL_SIZE: usize = 48;
/// The instructions that inlining a function may add to a large kernel.
const MAX_GROWTH: usize = 512;

/// Whether a function itself does something that no subroutine can.
pub(super) fn needs_inlining(f: &Function) -> bool {
    f.instructions().any(|value| subroutines::needs_inlining(f[value].op))
}

impl Program {
    pub(super) fn is_large(&self, launcher: Symbol) -> Result<bool, Error> {
        let inlined = self.inlined_sizes[&launcher];
        if inlined <= LARGE[0].0 {
            return Ok(false);
        }
        let sizes = self.own_functions(vec![launcher])?.into_iter().map(|symbol| Ok(self.body(symbol)?.nodes.len()));
        let own = sizes.sum::<Result<usize, Error>>()?;
        Ok(LARGE.iter().any(|&(size, factor)| inlined > size.max(factor * own)))
    }

    /// Like [`Self::finish_kernel`], but a function that is long and often called becomes a subroutine.
    pub(super) fn finish_with_subroutines(&self, launcher: Symbol) -> Result<Function, Error> {
        let mut prepared = FxHashMap::default();
        let mut calls = FxHashMap::<Symbol, usize>::default();
        let order = self.bottom_up(vec![launcher], |symbol| {
            // The library's functions have had their own calls inlined.
            let f = match symbol {
                Symbol::Program(_) => self.prepare(symbol)?,
                Symbol::Library(_) => Function::clone(&*self.finish(symbol)?),
            };
            let callees: Vec<_> = self.inlined_callees(&f).collect();
            callees.iter().for_each(|&callee| *calls.entry(callee).or_default() += 1);
            prepared.insert(symbol, f);
            Ok(callees)
        })?;

        let mut inlined = Bodies::default();
        let mut kept = Bodies::default();
        for (symbol, mut f) in order.iter().filter_map(|symbol| prepared.remove_entry(symbol)) {
            self.inline(&mut f, &inlined)?;
            let size = f.instructions().count() + CALL_SIZE * callees(&f).count();
            let growth = size.saturating_sub(CALL_SIZE) * calls.get(&symbol).map_or(0, |count| count - 1);
            let is_kept = growth > MAX_GROWTH && !needs_inlining(&f);
            if is_kept { &mut kept } else { &mut inlined }.insert(symbol, Arc::new(f));
        }
        let mut f = Function::clone(&inlined[&launcher]);
        drop(inlined);

        let subroutines: Vec<_> =
            order.iter().rev().filter_map(|symbol| Some((*symbol, &**kept.get(symbol)?))).collect();
        if subroutines::fits_one_loop(&f, |callee| kept.contains_key(&callee)) {
            subroutines::merge(&mut f, &subroutines);
            return self.inline(&mut f, &Bodies::default()).map(|()| f);
        }
        // Work-items meet between the kernel's calls, so each of those gets a loop of its own.
        let with_loop = |callee: Symbol| {
            let mut body = Function::clone(&kept[&callee]);
            subroutines::merge(&mut body, &subroutines);
            self.inline(&mut body, &Bodies::default()).map(|()| (callee, Arc::new(body)))
        };
        let called: FxHashSet<_> = self.inlined_callees(&f).collect();
        let bodies = called.into_iter().map(with_loop).collect::<Result<_, _>>()?;
        self.inline(&mut f, &bodies).map(|()| f)
    }
}
