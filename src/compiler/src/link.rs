//! Modules, and joining them by the names that they import and export.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::abi::Input;
use crate::abi::check::Site;
use crate::ir::{Function, Linkage, Op, Symbol, Variable};
use crate::limits::MAX_MODULE_INSTRUCTIONS;
use crate::read::{BlockFunction, Declarations, ModuleKind, Prototype};
use crate::signature::Signature;
use crate::{Error, Warning};
use crate::{blocks, library};

/// The front end's mark on an import whose name is the text of an error.
const REFUSED: &str = "scoria.refused.";

/// One OpenCL SPIR-V module, read and checked.
#[derive(Clone)]
pub struct Module(Arc<Contents>);

#[derive(Clone)]
struct Contents {
    functions: Vec<(Prototype, Option<Function>)>,
    variables: Vec<Variable>,
    kernels: Vec<(Signature, Function)>,
    blocks: BTreeMap<u32, BlockFunction>,
    /// The functions, by index, and the kernels, by name, that need what the compiler lacks.
    refused_functions: Vec<(u32, Error)>,
    refused_kernels: Vec<(String, Error)>,
    warnings: Vec<Warning>,
}

impl Module {
    /// Reads a module, giving the specialization constants with these ids these bits.
    pub fn read(il: &[u8], specializations: &[(u32, u64)]) -> Result<Self, Error> {
        Self::read_with_sites(il, specializations, None)
    }

    /// The same for a program with [checks](crate::target::Options::checks), given the site of the module's first word.
    pub fn read_with_sites(il: &[u8], specializations: &[(u32, u64)], first: Option<Site>) -> Result<Self, Error> {
        let declarations =
            Declarations::read(il, ModuleKind::Program(library::declarations()), specializations, first)?;
        let mut instructions = 0;
        let mut refused_functions = Vec::new();
        let body = |(prototype, index): (&Prototype, u32)| {
            let body = match prototype.has_body.then(|| declarations.translate(index)) {
                Some(Err(error)) if error.is_lack() => {
                    refused_functions.push((index, error));
                    None
                }
                body => body.transpose()?,
            };
            instructions += body.as_ref().map_or(0, |f| f.nodes.len());
            let too_large = Error::ModuleTooLarge { what: "instructions", limit: MAX_MODULE_INSTRUCTIONS };
            if instructions > MAX_MODULE_INSTRUCTIONS { Err(too_large) } else { Ok(body) }
        };
        let bodies = declarations.functions.iter().zip(0..).map(body).collect::<Result<Vec<_>, _>>()?;
        let mut kernels = Vec::new();
        let mut refused_kernels = Vec::new();
        for (name, kernel) in declarations.kernels() {
            match kernel {
                Err(error) if error.is_lack() => refused_kernels.push((name, error)),
                kernel => kernels.push(kernel?),
            }
        }
        let blocks = declarations.blocks();
        let functions = declarations.functions.into_iter().zip(bodies).collect();
        let (variables, mut warnings) = (declarations.variables, declarations.warnings);
        warnings.dedup();
        Ok(Self(Arc::new(Contents {
            functions,
            variables,
            kernels,
            blocks,
            refused_functions,
            refused_kernels,
            warnings,
        })))
    }

    /// What the build log should say of the module.
    pub fn warnings(&self) -> &[Warning] {
        &self.0.warnings
    }
}

/// The contents of several modules, with each use of a name led to its definition.
#[derive(Default)]
pub struct Linked {
    /// An import has no body, and nothing calls it unless it is missing.
    pub functions: Vec<Option<Function>>,
    pub variables: Vec<Variable>,
    /// Each kernel, with the index of the function that launches it.
    pub kernels: Vec<(Signature, u32)>,
    pub refused_kernels: Vec<(String, Error)>,
    pub missing: Missing,
}

/// The functions and variables that no module defines, or that were refused. Each is an error only if a kernel needs
/// it.
#[derive(Default)]
pub struct Missing {
    functions: FxHashMap<u32, Arc<str>>,
    refused: FxHashMap<u32, Error>,
    /// A variable that holds the address of a missing one, however indirectly, is listed with the name of that one.
    variables: FxHashMap<u32, Arc<str>>,
}

impl Missing {
    pub fn has_function(&self, symbol: Symbol) -> bool {
        matches!(symbol, Symbol::Program(index) if self.functions.contains_key(&index) || self.refused.contains_key(&index))
    }

    /// Fails if `f` itself uses anything that is missing.
    pub fn check(&self, f: &Function) -> Result<(), Error> {
        let undefined = |symbol: &Arc<str>| match symbol.strip_prefix(REFUSED) {
            Some(reason) => Error::Refused { reason: reason.into(), user: f.name.clone() },
            None => Error::Undefined { symbol: symbol.to_string(), user: f.name.clone() },
        };
        let error = f.instructions().chain(f.used_leaves()).find_map(|value| match f[value].op {
            Op::Call(Symbol::Program(index)) => {
                self.functions.get(&index).map(undefined).or_else(|| self.refused.get(&index).cloned())
            }
            Op::Variable(Symbol::Program(index)) => self.variables.get(&index).map(undefined),
            _ => None,
        });
        error.map_or(Ok(()), Err)
    }

    pub fn is_empty(&self) -> bool {
        self.functions.is_empty() && self.refused.is_empty() && self.variables.is_empty()
    }

    fn spread_to_holders(&mut self, variables: &[Variable]) {
        let mut holders = FxHashMap::<u32, Vec<u32>>::default();
        for (variable, holder) in variables.iter().zip(0..) {
            variable
                .initializer
                .pointers
                .iter()
                .for_each(|&(_, target)| holders.entry(target).or_default().push(holder));
        }
        let mut pending: Vec<_> = self.variables.drain().collect();
        while let Some((index, name)) = pending.pop() {
            pending.extend(holders.remove(&index).into_iter().flatten().map(|holder| (holder, name.clone())));
            self.variables.entry(index).or_insert(name);
        }
    }
}

pub fn link(modules: Vec<Module>) -> Result<Linked, Error> {
    let modules: Vec<_> = modules.into_iter().map(|module| Arc::unwrap_or_clone(module.0)).collect();
    let prototypes: Vec<_> =
        modules.iter().flat_map(|module| &module.functions).map(|(prototype, _)| prototype).collect();
    let variables: Vec<_> = modules.iter().flat_map(|module| &module.variables).collect();
    let mut linked = Linked::default();
    let function_targets = resolve(
        prototypes.iter().map(|prototype| (&prototype.name, &prototype.linkage, prototype.has_body)),
        |a, b| (&prototypes[a].params, &prototypes[a].returns) == (&prototypes[b].params, &prototypes[b].returns),
        &mut linked.missing.functions,
    )?;
    let mut variable_targets = resolve(
        variables.iter().map(|variable| (&variable.name, &variable.linkage, !variable.linkage.is_import())),
        |a, b| variables[a].space == variables[b].space,
        &mut linked.missing.variables,
    )?
    .into_iter()
    .map(Some)
    .collect::<Vec<_>>();
    for (variable, index) in variables.iter().zip(0..) {
        if matches!(variable.linkage, Linkage::Optional(_)) && linked.missing.variables.remove(&index).is_some() {
            variable_targets[index as usize] = None;
        }
    }

    let mut launchers = Vec::new();
    let mut block_functions = BTreeMap::new();
    for module in modules {
        let names = Names {
            functions: &function_targets[linked.functions.len()..],
            variables: &variable_targets[linked.variables.len()..],
        };
        for mut variable in module.variables {
            variable.initializer.pointers.retain_mut(|(_, target)| {
                names.variables[*target as usize].map(|definition| *target = definition).is_some()
            });
            // An import takes no room, and what a missing one holds must not pass for a constant.
            if variable.linkage.is_import() {
                (variable.size, variable.read_only) = (0, false);
            }
            linked.variables.push(variable);
        }
        let first = linked.functions.len() as u32;
        linked.missing.refused.extend(module.refused_functions.into_iter().map(|(index, why)| (first + index, why)));
        block_functions
            .extend(module.blocks.into_iter().map(|(index, block)| (names.functions[index as usize], block)));
        linked.refused_kernels.extend(module.refused_kernels);
        linked.functions.extend(module.functions.into_iter().map(|(_, body)| body.map(|f| names.apply(f))));
        launchers.extend(module.kernels.into_iter().map(|(signature, launcher)| (signature, names.apply(launcher))));
    }
    linked.missing.spread_to_holders(&linked.variables);
    blocks::add_kernels(&mut launchers, &linked.functions, &block_functions)?;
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

/// Finds the index of the definition of each declaration, which is a name, a linkage and whether it is a definition.
///
/// `agree` compares two by their indices. One with no definition stands for itself, and is added to `missing`.
fn resolve<'a>(
    declarations: impl Iterator<Item = (&'a String, &'a Linkage, bool)> + Clone,
    agree: impl Fn(usize, usize) -> bool,
    missing: &mut FxHashMap<u32, Arc<str>>,
) -> Result<Vec<u32>, Error> {
    #[derive(Clone, Copy, PartialEq, PartialOrd)]
    enum Strength {
        Weak,
        Inline,
        Strong,
    }
    let mut exports = FxHashMap::<&str, (usize, Strength)>::default();
    for (index, (_, linkage, _)) in declarations.clone().enumerate().filter(|(_, (.., is_defined))| *is_defined) {
        let (name, strength) = match linkage {
            Linkage::Weak(name) => (name, Strength::Weak),
            Linkage::Inline(name) => (name, Strength::Inline),
            Linkage::Export(name) => (name, Strength::Strong),
            Linkage::Internal | Linkage::Import(_) | Linkage::Optional(_) => continue,
        };
        match exports.entry(name) {
            Entry::Occupied(earlier) if earlier.get().1 == Strength::Strong && strength == Strength::Strong => {
                return Err(Error::Duplicate(name.clone()));
            }
            Entry::Occupied(earlier) if earlier.get().1 >= strength => {}
            entry => _ = entry.insert_entry((index, strength)),
        }
    }
    let target = |(index, (name, linkage, is_defined)): (usize, (&String, &Linkage, bool))| {
        let export =
            linkage.name().filter(|_| !matches!(linkage, Linkage::Inline(_))).and_then(|name| exports.get(name));
        match export {
            Some(&(export, _)) if agree(index, export) => Ok(export as u32),
            Some(_) => Err(Error::Conflict(name.clone())),
            None => {
                missing.extend((!is_defined).then(|| (index as u32, name.as_str().into())));
                Ok(index as u32)
            }
        }
    };
    declarations.enumerate().map(target).collect()
}

/// What one module's symbols resolve to. A variable that resolves to nothing has a null address.
struct Names<'r> {
    functions: &'r [u32],
    variables: &'r [Option<u32>],
}

impl Names<'_> {
    fn apply(&self, mut f: Function) -> Function {
        for node in f.nodes.values_mut() {
            node.op = match node.op {
                Op::Call(Symbol::Program(index)) => Op::Call(Symbol::Program(self.functions[index as usize])),
                Op::Variable(Symbol::Program(index)) => {
                    self.variables[index as usize].map_or(Op::Const(0), |index| Op::Variable(Symbol::Program(index)))
                }
                Op::Input(Input::Block(index), word) => Op::Input(Input::Block(self.functions[index as usize]), word),
                op => op,
            };
        }
        // This also merges the leaves that now name one variable.
        f.compact();
        f
    }
}
