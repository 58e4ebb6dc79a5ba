//! A linked program, and the front half of the pipeline: inlining and optimising from the bottom of the call graph.

mod large;
mod saving;
mod subroutines;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::abi::ProgramData;
use crate::analysis::check_nesting;
use crate::data::Variables;
use crate::ir::{Alu, Function, Op, Symbol, Type};
use crate::kernel::{Bodies, Kernel, Shared, check_features};
use crate::limits::MAX_INSTRUCTIONS;
use crate::link::{Missing, Module, link};
use crate::lower::{denormal_callees, image_callees};
use crate::optimise::{narrow_doubles, remove_dead_code};
use crate::pipeline::table;
use crate::signature::Signature;
use crate::target::{Options, Target};
use crate::{Error, Warning, library};

/// Modules linked for one device.
pub struct Program {
    functions: Vec<Option<Function>>,
    missing: Missing,
    signatures: Vec<Signature>,
    launchers: Vec<u32>,
    refused: Vec<(String, Error)>,
    data: ProgramData,
    warning: Option<Warning>,
    shared: Arc<Shared>,
    /// The instructions that each of the program's functions would have with its calls of those inlined.
    inlined_sizes: FxHashMap<Symbol, usize>,
    /// Functions with their calls inlined, which kernels share. The lock is held only to find a function's cell, so
    /// kernels are optimised in parallel.
    finished: Mutex<FxHashMap<Symbol, Arc<Finished>>>,
}

type Finished = OnceLock<Result<Arc<Function>, Error>>;

impl Program {
    /// Links modules. Kernels that need what the compiler or the device lacks are [left out](Self::refused), unless
    /// that leaves none.
    pub fn link(modules: Vec<Module>, target: &Target, options: &Options) -> Result<Self, Error> {
        let linked = link(modules)?;
        let variables = Variables::new(linked.variables, &library::declarations().variables)?;
        let mut program = Self {
            functions: linked.functions,
            missing: linked.missing,
            signatures: Vec::new(),
            launchers: Vec::new(),
            refused: linked.refused_kernels,
            data: variables.data(),
            shared: Arc::new(Shared { target: target.clone(), options: *options, variables }),
            inlined_sizes: FxHashMap::default(),
            finished: Mutex::default(),
            warning: None,
        };
        let roots = linked.kernels.iter().map(|&(_, index)| Symbol::Program(index)).collect();
        let mut warning = None;
        let mut may_be_incomplete = FxHashSet::default();
        let mut lacks = FxHashMap::<Symbol, Error>::default();
        // The sizes of the functions that can never be subroutines. The library's code comes on top, so the limit is
        // checked again as calls are inlined.
        let mut least_sizes = FxHashMap::<Symbol, usize>::default();
        let mut sizes = FxHashMap::<Symbol, usize>::default();
        for symbol in program.own_functions(roots)? {
            let f = program.body(symbol)?;
            let lack = check_features(f, target).err().or_else(|| callees(f).find_map(|it| lacks.get(&it).cloned()));
            lacks.extend(lack.map(|lack| (symbol, lack)));
            check_nesting(f)?;
            if target.has.fp64.is_none() && warning.is_none() && computes_doubles(f) {
                warning = Some(Warning::SoftwareDoubles(f.name.clone()));
            }
            let calls = callees(f).filter_map(|callee| sizes.get(&callee).copied());
            sizes.insert(symbol, calls.fold(f.nodes.len(), usize::saturating_add));
            if large::needs_inlining(f) || callees(f).any(|callee| least_sizes.contains_key(&callee)) {
                let size = inlined_size(f, callees(f).filter_map(|callee| least_sizes.get(&callee).copied()))?;
                least_sizes.insert(symbol, size);
            }
            if !program.missing.is_empty()
                && (program.missing.check(f).is_err() || callees(f).any(|callee| may_be_incomplete.contains(&callee)))
            {
                may_be_incomplete.insert(symbol);
            }
        }
        program.inlined_sizes = sizes;
        for (signature, index) in linked.kernels {
            let launcher = Symbol::Program(index);
            let check = || match lacks.get(&launcher) {
                Some(lack) => Err(lack.clone()),
                None if signature.required_subgroup_size.is_some_and(|size| !target.has.offers_subgroups_of(size)) => {
                    Err(Error::Lacking { function: signature.name.clone(), feature: "sub-groups of a required size" })
                }
                // As with other drivers, a missing symbol is no error if optimising removes every use of it.
                None if may_be_incomplete.contains(&launcher) => {
                    program.missing.check(&program.finish_kernel(launcher)?)
                }
                None => Ok(()),
            };
            match check() {
                Ok(()) => {
                    program.signatures.push(signature);
                    program.launchers.push(index);
                }
                Err(lack) if lack.is_lack() => program.refused.push((signature.name, lack)),
                Err(error) => return Err(error),
            }
        }
        match program.refused.first() {
            Some((_, lack)) if program.signatures.is_empty() => Err(lack.clone()),
            _ => Ok(Self { warning, ..program }),
        }
    }

    /// The name of each kernel that is left out, and why it is.
    pub fn refused(&self) -> &[(String, Error)] {
        &self.refused
    }

    /// What the user should know of how the program will run on the device.
    pub fn warning(&self) -> Option<&Warning> {
        self.warning.as_ref()
    }

    /// The program's kernels.
    pub fn signatures(&self) -> &[Signature] {
        &self.signatures
    }

    /// The initial contents of the program's buffer.
    pub fn data(&self) -> &ProgramData {
        &self.data
    }

    /// Inlines and optimises one of [`Self::signatures`].
    pub fn kernel(&self, index: usize) -> Result<Kernel, Error> {
        let launcher = Symbol::Program(self.launchers[index]);
        let mut kernel = self.complete(self.finish_kernel(launcher)?, self.signatures[index].clone())?;
        kernel.has_subroutines = self.is_large(launcher)?;
        Ok(kernel)
    }

    /// Makes a kernel of a finished function.
    pub(crate) fn complete(&self, mut f: Function, signature: Signature) -> Result<Kernel, Error> {
        if self.shared.job().run(&table::SOFTEN, &mut f)? {
            let bodies = self.finish_all(self.inlined_callees(&f))?;
            self.inline(&mut f, &bodies)?;
        }
        let waiting = self.finish_all(callees(&f).chain(denormal_callees(&f)).chain(image_callees(&f)))?;
        Kernel::new(f, waiting, signature, self.shared.clone())
    }

    fn finish_all(&self, symbols: impl Iterator<Item = Symbol>) -> Result<Bodies, Error> {
        symbols.map(|symbol| Ok((symbol, self.finish(symbol)?))).collect()
    }

    fn body(&self, symbol: Symbol) -> Result<&Function, Error> {
        match symbol {
            Symbol::Library(index) => library::function(index),
            Symbol::Program(index) => {
                let missing =
                    || Error::internal("link", format_args!("function {index} is called and has no body"), "");
                self.functions[index as usize].as_ref().ok_or_else(missing)
            }
        }
    }

    /// Those of the program's own functions that `roots` lead to, each after those that it calls.
    fn own_functions(&self, roots: Vec<Symbol>) -> Result<Vec<Symbol>, Error> {
        let is_own = |callee: &Symbol| matches!(callee, Symbol::Program(_));
        self.bottom_up(roots, |symbol| Ok(self.inlined_callees(self.body(symbol)?).filter(is_own).collect()))
    }

    /// The functions that `roots` lead to, each after those that it calls.
    fn bottom_up(
        &self,
        roots: Vec<Symbol>,
        mut callees: impl FnMut(Symbol) -> Result<Vec<Symbol>, Error>,
    ) -> Result<Vec<Symbol>, Error> {
        let mut is_done = FxHashMap::default();
        let mut order = Vec::new();
        let mut stack = vec![(None, roots)];
        while let Some((caller, pending)) = stack.last_mut() {
            match pending.pop().map(|callee| (callee, is_done.get(&callee))) {
                Some((_, Some(true))) => {}
                Some((callee, Some(false))) => return Err(Error::Recursion(self.body(callee)?.name.clone())),
                Some((callee, None)) => {
                    is_done.insert(callee, false);
                    stack.push((Some(callee), callees(callee)?));
                }
                None => {
                    is_done.extend(caller.map(|caller| (caller, true)));
                    order.extend(*caller);
                    stack.pop();
                }
            }
        }
        Ok(order)
    }

    /// A launcher, optimised and with no calls. Nothing calls it, and it is too large to keep for nothing.
    fn finish_kernel(&self, launcher: Symbol) -> Result<Function, Error> {
        if self.is_large(launcher)? {
            return self.finish_with_subroutines(launcher);
        }
        let mut f = self.prepare(launcher)?;
        let bodies = self.finish_all(self.inlined_callees(&f))?;
        self.inline(&mut f, &bodies).map(|()| f)
    }

    /// A function, optimised, with its calls inlined.
    pub(crate) fn finish(&self, root: Symbol) -> Result<Arc<Function>, Error> {
        if let Some(finished) = self.cell(root).get() {
            return finished.clone();
        }
        let mut prepared = FxHashMap::default();
        let order = self.bottom_up(vec![root], |symbol| {
            let f = prepared.entry(symbol).insert_entry(self.prepare(symbol)?).into_mut();
            Ok(self.inlined_callees(f).filter(|&callee| self.cell(callee).get().is_none()).collect())
        })?;
        for (symbol, mut f) in order.into_iter().filter_map(|symbol| prepared.remove_entry(&symbol)) {
            // Its callees are finished by now, so a thread that waits for this cell holds no other.
            let bodies = self.finish_all(self.inlined_callees(&f))?;
            self.cell(symbol).get_or_init(|| self.inline(&mut f, &bodies).map(|()| Arc::new(f)));
        }
        self.finish(root)
    }

    fn cell(&self, symbol: Symbol) -> Arc<Finished> {
        self.finished.lock().unwrap_or_else(PoisonError::into_inner).entry(symbol).or_default().clone()
    }

    /// Inlines the calls of `bodies`, and optimises the result.
    fn inline(&self, f: &mut Function, bodies: &Bodies) -> Result<(), Error> {
        inlined_size(f, callees(f).filter_map(|callee| Some(bodies.get(&callee)?.nodes.len())))?;
        let body = |callee| bodies.get(&callee).map(Arc::as_ref);
        let mut job = self.shared.job();
        job.callee = &body;
        job.run(&table::INLINE, f).map(drop)
    }

    /// A function fitted to the target, with only the calls that it still makes.
    fn prepare(&self, symbol: Symbol) -> Result<Function, Error> {
        let mut f = self.body(symbol)?.clone();
        let phase = if let Symbol::Library(_) = symbol { &table::PREPARE_BUILTIN } else { &table::PREPARE };
        self.shared.job().run(phase, &mut f)?;
        Ok(f)
    }

    fn is_inlined(&self, callee: Symbol) -> bool {
        !self.missing.has_function(callee)
    }

    fn inlined_callees(&self, f: &Function) -> impl Iterator<Item = Symbol> {
        callees(f).filter(|&callee| self.is_inlined(callee))
    }
}

fn callees(f: &Function) -> impl Iterator<Item = Symbol> {
    f.instructions().filter_map(|value| if let Op::Call(callee) = f[value].op { Some(callee) } else { None })
}

/// Whether a function does more with doubles than move and convert them, as it does for `printf`.
fn computes_doubles(f: &Function) -> bool {
    let mut f = f.clone();
    narrow_doubles(&mut f);
    remove_dead_code(&mut f);
    f.instructions().any(|value| match f[value].op {
        Op::Alu(Alu::FAdd | Alu::FSub | Alu::FMul | Alu::FDiv) => f[value].ty == Type::F64,
        Op::Call(Symbol::Library(index)) => library::name(index).contains("_f64"),
        _ => false,
    })
}

/// The size of a function with that of each of its calls, if it is within the limit.
fn inlined_size(f: &Function, calls: impl Iterator<Item = usize>) -> Result<usize, Error> {
    let size = f.nodes.len() + calls.sum::<usize>();
    let limit = MAX_INSTRUCTIONS as u64;
    let too_large = || Error::TooLarge { name: f.name.clone(), what: "instructions after inlining", limit };
    (size <= MAX_INSTRUCTIONS).then_some(size).ok_or_else(too_large)
}
