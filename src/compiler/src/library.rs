//! The builtin library, which `build.rs` compiles from `library/`. Its functions are translated when first needed.

use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxHashMap;

use crate::Error;
use crate::ir::{Function, Symbol, Type};
use crate::read::{Declarations, Origin, Prototype, Variable};

struct Library {
    declarations: Declarations,
    /// The index of each exported function, by its name without the leading underscores.
    exports: FxHashMap<String, u32>,
    bodies: Vec<OnceLock<Result<Function, Error>>>,
}

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let il = include_bytes!(concat!(env!("OUT_DIR"), "/library.spv"));
    let declarations = Declarations::read(il, Origin::Library, &[]).expect("the builtin library is valid");
    let defined = declarations.functions.iter().zip(0..).filter(|(prototype, _)| prototype.has_body);
    let exports =
        defined.filter_map(|(prototype, index)| Some((prototype.name.strip_prefix("__")?.to_owned(), index))).collect();
    let bodies = declarations.functions.iter().map(|_| OnceLock::new()).collect();
    Library { declarations, exports, bodies }
});

/// The rounding modes that the compiler asks for, numbered as SPIR-V and the library number them.
#[derive(Clone, Copy)]
pub enum Rounding {
    NearestEven = 0,
    TowardZero = 1,
}

/// The function `__{name}`.
pub fn find(name: &str) -> Option<(Symbol, &'static Prototype)> {
    let &index = LIBRARY.exports.get(name)?;
    Some((Symbol::Library(index), &LIBRARY.declarations.functions[index as usize]))
}

/// The name by which [`find`] knows a function.
pub fn name(index: u32) -> &'static str {
    LIBRARY.declarations.functions[index as usize].name.trim_start_matches('_')
}

/// Whether a function is inlined only once the launch is known, since most of it folds away then.
pub fn waits_for_launch(symbol: Symbol) -> bool {
    matches!(symbol, Symbol::Library(index) if name(index).starts_with("image_"))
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

pub fn function(index: u32) -> Result<&'static Function, Error> {
    LIBRARY.bodies[index as usize].get_or_init(|| LIBRARY.declarations.translate(index)).as_ref().map_err(Error::clone)
}

pub fn variables() -> &'static [Variable] {
    &LIBRARY.declarations.variables
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_function_translates() {
        let defined = (0..).zip(&LIBRARY.declarations.functions).filter(|(_, prototype)| prototype.has_body);
        let errors: Vec<_> =
            defined.filter_map(|(index, _)| function(index).err()).map(|error| error.to_string()).collect();
        assert_eq!(errors, [""; 0]);
    }
}
