//! Runs the passes of [`table`] on a function, and checks that each finds what it needs and leaves what it promises.

pub mod table;
#[cfg(test)]
mod tests;
mod watch;

use std::sync::LazyLock;

pub use watch::watch_passes;

use crate::Error;
use crate::abi::{ArgumentWord, KernelAbi, LaunchKey};
use crate::check::Setting;
use crate::data::Variables;
use crate::ir::{Function, Symbol};
use crate::signature::Signature;
use crate::target::{Options, Target};
use crate::verify::{Forms, verify};

/// What passes are given, and what they have found.
pub struct Job<'a> {
    pub target: &'a Target,
    pub options: &'a Options,
    pub variables: &'a Variables,
    /// The body of each function that is to be inlined now.
    pub callee: &'a dyn Fn(Symbol) -> Option<&'a Function>,
    /// These two are blank until there is a kernel, and a launch.
    pub signature: &'a Signature,
    pub key: &'a LaunchKey,
    pub abi: KernelAbi,
    pub embedded_pointers: &'a [ArgumentWord],
    /// Whether each of the kernel's sub-groups gets one of the device's to itself.
    pub is_spread: bool,
    pub has_subroutines: bool,
    holds: Forms,
}

/// Passes that run together, on a function that has the forms `given`.
pub struct Phase {
    given: Forms,
    passes: &'static [Pass],
}

#[derive(Clone, Copy)]
pub struct Pass {
    name: &'static str,
    needs: Forms,
    /// The forms that it gives a function. No pass takes one away.
    leaves: Forms,
    when: fn(&Job) -> bool,
    /// Tells whether it changed anything.
    run: fn(&mut Function, &mut Job) -> Result<bool, Error>,
    /// What follows if it did.
    then: &'static [Pass],
}

impl Pass {
    const fn new(name: &'static str, run: fn(&mut Function, &mut Job) -> Result<bool, Error>) -> Self {
        Self { name, needs: Forms::empty(), leaves: Forms::empty(), when: |_| true, run, then: &[] }
    }

    const fn needs(self, forms: Forms) -> Self {
        Self { needs: self.needs.union(forms), ..self }
    }

    const fn leaves(self, forms: Forms) -> Self {
        Self { leaves: self.leaves.union(forms), ..self }
    }

    const fn when(self, when: fn(&Job) -> bool) -> Self {
        Self { when, ..self }
    }

    const fn then(self, then: &'static [Pass]) -> Self {
        Self { then, ..self }
    }
}

impl<'a> Job<'a> {
    pub fn new(target: &'a Target, options: &'a Options, variables: &'a Variables) -> Self {
        static BLANK: LazyLock<(Signature, LaunchKey)> = LazyLock::new(Default::default);
        let (signature, key) = &*BLANK;
        let abi = KernelAbi::default();
        let holds = Forms::empty();
        Self {
            target,
            options,
            variables,
            callee: &|_| None,
            signature,
            key,
            abi,
            embedded_pointers: &[],
            is_spread: false,
            has_subroutines: false,
            holds,
        }
    }

    /// Tells whether any pass changed anything.
    pub fn run(&mut self, phase: &Phase, f: &mut Function) -> Result<bool, Error> {
        self.holds = phase.given;
        self.run_each(phase.passes, f)
    }

    fn run_each(&mut self, passes: &[Pass], f: &mut Function) -> Result<bool, Error> {
        let mut changed = false;
        for pass in passes {
            if (pass.when)(self) {
                changed |= self.run_one(pass, f)?;
            }
        }
        Ok(changed)
    }

    fn run_one(&mut self, pass: &Pass, f: &mut Function) -> Result<bool, Error> {
        debug_assert!(self.holds.contains(pass.needs), "{} needs {:?}", pass.name, pass.needs);
        let changed = (pass.run)(f, self)?;
        self.holds |= pass.leaves;
        watch::show(pass.name, f);
        if cfg!(debug_assertions) || self.options.verifies_passes {
            self.verify(pass.name, f)?;
        }
        if changed {
            self.run_each(pass.then, f)?;
        }
        Ok(changed)
    }

    /// Checks the invariants, and the forms that the passes so far have promised.
    pub fn verify(&self, stage: &'static str, f: &Function) -> Result<(), Error> {
        verify(f, self.holds).map_err(|violation| Error::internal(stage, violation, f))
    }

    fn check_setting(&self) -> Setting<'a> {
        let Self { options, signature, variables, key, .. } = *self;
        Setting { checks: options.checks, signature, variables, key, subgroup_size: self.visible_subgroup_size() }
    }

    fn group_size(&self) -> u32 {
        self.key.group_size.iter().product()
    }

    fn subgroup_size(&self) -> u32 {
        self.target.has.subgroup_size.unwrap_or(1)
    }

    /// The size of sub-groups as the kernel sees them.
    fn visible_subgroup_size(&self) -> u32 {
        self.signature.subgroup_size(&self.target.has).unwrap_or(1)
    }
}

/// What a pass may return. One that does not say is taken to have changed something.
trait Outcome {
    fn changed(self) -> Result<bool, Error>;
}

impl Outcome for () {
    fn changed(self) -> Result<bool, Error> {
        Ok(true)
    }
}

impl Outcome for bool {
    fn changed(self) -> Result<bool, Error> {
        Ok(self)
    }
}

impl<T: Outcome> Outcome for Result<T, Error> {
    fn changed(self) -> Result<bool, Error> {
        self?.changed()
    }
}
