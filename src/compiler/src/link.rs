//! Modules, and joining them by the names that they import and export.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Function, Op, Symbol};
use crate::limits::MAX_MODULE_INSTRUCTIONS;
use crate::read::{Declarations, Linkage, Origin, Prototype, Variable};
use crate::signature::Signature;
use crate::{Error, Warning};

/// One OpenCL SPIR-V module, read and checked.
#[derive(Clone)]
pub struct Module(Arc<Contents>);

#[derive(Clone)]
struct Contents {
    functions: Vec<(Prototype, Option<Function>)>,
    variables: Vec<Variable>,
    kernels: Vec<(Signature, Function)>,
    warnings: Vec<Warning>,
}

impl Module {
    /// Reads a module, giving the specialization constants with these ids these bits.
    pub fn read(il: &[u8], specializations: &[(u32, u64)]) -> Result<Self, Error> {
        let declarations = Declarations::read(il, Origin::Program, specializations)?;
        let mut instructions = 0;
        let body = |(prototype, index): (&Prototype, u32)| {
            let body = prototype.has_body.then(|| declarations.translate(index)).transpose()?;
            instructions += body.as_ref().map_or(0, |f| f.nodes.len());
            let too_large = Error::ModuleTooLarge { what: "instructions", limit: MAX_MODULE_INSTRUCTIONS };
            if instructions > MAX_MODULE_INSTRUCTIONS { Err(too_large) } else { Ok(body) }
        };
        let bodies = declarations.functions.iter().zip(0..).map(body).collect::<Result<Vec<_>, _>>()?;
        let kernels = declarations.kernels()?;
        let functions = declarations.functions.into_iter().zip(bodies).collect();
        let (variables, mut warnings) = (declarations.variables, declarations.warnings);
        warnings.dedup();
        Ok(Self(Arc::new(Contents { functions, variables, kernels, warnings })))
    }

    /// What the build log should say of the module.
    pub fn warnings(&self) -> &[Warning] {
        &self.0.warnings
    }
}

/// The contents of several modules, with each use of a name led to its definition.
#[derive(Default)]
pub struct Linked {
    /// An import has no body, and nothing calls it.
    pub functions: Vec<Option<Function>>,
    pub variables: Vec<Variable>,
    /// Each kernel, with the index of the function that launches it.
    pub kernels: Vec<(Signature, u32)>,
}

pub fn link(modules: Vec<Module>) -> Result<Linked, Error> {
    let modules: Vec<_> = modules.into_iter().map(|module| Arc::unwrap_or_clone(module.0)).collect();
    let prototypes: Vec<_> =
        modules.iter().flat_map(|module| &module.functions).map(|(prototype, _)| prototype).collect();
    let variables: Vec<_> = modules.iter().flat_map(|module| &module.variables).collect();
    let functions = resolve(
        prototypes.iter().map(|prototype| (&prototype.name, &prototype.linkage, prototype.has_body)),
        |a, b| (&prototypes[a].params, &prototypes[a].returns) == (&prototypes[b].params, &prototypes[b].returns),
    )?;
    let variables = resolve(
        variables
            .iter()
            .map(|variable| (&variable.name, &variable.linkage, !matches!(variable.linkage, Linkage::Import(_)))),
        |a, b| variables[a].space == variables[b].space,
    )?;

    let mut linked = Linked::default();
    let mut launchers = Vec::new();
    for module in modules {
        let names =
            Names { functions: &functions[linked.functions.len()..], variables: &variables[linked.variables.len()..] };
        for mut variable in module.variables {
            for (_, target) in &mut variable.initializer.pointers {
                *target = definition(names.variables, *target, &variable.name)?;
            }
            linked.variables.push(variable);
        }
        for (_, body) in module.functions {
            linked.functions.push(body.map(|f| names.apply(f)).transpose()?);
        }
        for (signature, launcher) in module.kernels {
            launchers.push((signature, names.apply(launcher)?));
        }
    }
    let mut names = FxHashSet::default();
    for (signature, launcher) in launchers {
        if !names.insert(signature.name.clone()) {
            return Err(Error::Duplicate(signature.name));
        }
        linked.kernels.push((signature, linked.functions.len() as u32));
        linked.functions.push(Some(launcher));
    }
    Ok(linked)
}

/// The index of a declaration's definition, or the name that has none.
type Resolution = Result<u32, String>;

/// Resolves declarations, each a name, a linkage and whether it is a definition. `agree` compares two by their indices.
fn resolve<'a>(
    declarations: impl Iterator<Item = (&'a String, &'a Linkage, bool)> + Clone,
    agree: impl Fn(usize, usize) -> bool,
) -> Result<Vec<Resolution>, Error> {
    let mut exports = FxHashMap::<&str, (usize, bool)>::default();
    for (index, (_, linkage, _)) in declarations.clone().enumerate().filter(|(_, (.., is_defined))| *is_defined) {
        let (Linkage::Export(name) | Linkage::Weak(name)) = linkage else { continue };
        let is_weak = matches!(linkage, Linkage::Weak(_));
        match exports.entry(name) {
            Entry::Occupied(_) if is_weak => {}
            Entry::Occupied(earlier) if !earlier.get().1 => return Err(Error::Duplicate(name.clone())),
            entry => _ = entry.insert_entry((index, is_weak)),
        }
    }
    let resolution = |(index, (name, linkage, is_defined)): (usize, (&String, &Linkage, bool))| match linkage
        .name()
        .and_then(|name| exports.get(name))
    {
        Some(&(export, _)) if agree(index, export) => Ok(Ok(export as u32)),
        Some(_) => Err(Error::Conflict(name.clone())),
        None if is_defined => Ok(Ok(index as u32)),
        None => Ok(Err(name.clone())),
    };
    declarations.enumerate().map(resolution).collect()
}

/// What one module's symbols resolve to.
struct Names<'r> {
    functions: &'r [Resolution],
    variables: &'r [Resolution],
}

fn definition(resolutions: &[Resolution], index: u32, user: &str) -> Result<u32, Error> {
    resolutions[index as usize].clone().map_err(|symbol| Error::Undefined { symbol, user: user.to_owned() })
}

impl Names<'_> {
    fn apply(&self, mut f: Function) -> Result<Function, Error> {
        for node in f.nodes.values_mut() {
            match &mut node.op {
                Op::Call(Symbol::Program(index)) => *index = definition(self.functions, *index, &f.name)?,
                Op::Variable(Symbol::Program(index)) => *index = definition(self.variables, *index, &f.name)?,
                _ => {}
            }
        }
        // This also merges the leaves that now name one variable.
        f.compact();
        Ok(f)
    }
}
