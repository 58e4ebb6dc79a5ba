//! The builtin library, which `build.rs` compiles from `library/`. Its functions are translated when first needed.

use std::sync::{LazyLock, OnceLock};

use crate::Error;
use crate::ir::{Function, Symbol};
use crate::read::{Declarations, ModuleKind, Prototype};
pub use crate::read::{Rounding, conversion};

struct Library {
    declarations: Declarations,
    bodies: Vec<OnceLock<Result<Function, Error>>>,
}

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let il = include_bytes!(concat!(env!("OUT_DIR"), "/library.spv"));
    let declarations = Declarations::read(il, ModuleKind::Library, &[], None).expect("the builtin library is valid");
    let bodies = declarations.functions.iter().map(|_| OnceLock::new()).collect();
    Library { declarations, bodies }
});

/// The function `__{name}`.
pub fn find(name: &str) -> Option<(Symbol, &'static Prototype)> {
    LIBRARY.declarations.builtin(name)
}

/// The name by which [`find`] knows a function.
pub fn name(index: u32) -> &'static str {
    LIBRARY.declarations.functions[index as usize].name.trim_start_matches('_')
}

pub fn function(index: u32) -> Result<&'static Function, Error> {
    LIBRARY.bodies[index as usize].get_or_init(|| LIBRARY.declarations.translate(index)).as_ref().map_err(Error::clone)
}

pub fn declarations() -> &'static Declarations {
    &LIBRARY.declarations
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
