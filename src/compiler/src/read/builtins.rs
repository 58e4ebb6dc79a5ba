//! How the builtin library's functions are named and found.

use rustc_hash::FxHashMap;

use super::{Declarations, ModuleKind, Prototype};
use crate::ir::{Symbol, Type};

/// The rounding modes that the compiler asks for, numbered as SPIR-V and the library number them.
#[derive(Clone, Copy)]
pub enum Rounding {
    NearestEven = 0,
    TowardZero = 1,
}

/// The name of the conversion between two types, each with whether it is signed if it is an integer.
pub fn conversion(from: (Type, bool), to: (Type, bool)) -> String {
    let [from, to] = [from, to].map(|(ty, signed)| match (ty.is_float(), signed) {
        (true, _) => format!("f{}", ty.bits()),
        (_, true) => format!("s{}", ty.bits()),
        (_, false) => format!("u{}", ty.bits()),
    });
    format!("convert_{from}_{to}")
}

/// The index of each function that the library exports, by its name without the leading underscores.
pub(super) fn exports(functions: &[Prototype]) -> FxHashMap<String, u32> {
    let defined = functions.iter().zip(0..).filter(|(prototype, _)| prototype.has_body);
    defined.filter_map(|(prototype, index)| Some((prototype.name.strip_prefix("__")?.to_owned(), index))).collect()
}

impl Declarations {
    /// The library's function `__{name}`.
    pub fn builtin(&self, name: &str) -> Option<(Symbol, &Prototype)> {
        let library = if let ModuleKind::Program(library) = self.origin { library } else { self };
        let &index = library.exports.get(name)?;
        Some((Symbol::Library(index), &library.functions[index as usize]))
    }
}
