//! Repairs to variables and their types.

use std::collections::HashMap;

use super::{
    assembly::{self, Module, Variable, marked, split_at_token, split_type, tokens},
    marks,
};

/// Lets no initialiser name its own variable or a later one. llvm-spirv follows such names until its stack ends.
///
/// ```text
/// @ring = constant ptr @ring     ->     @scoria.forward.ring = external constant ptr
///                                       @ring = constant ptr @scoria.forward.ring
/// ```
pub(super) fn break_initializer_cycles(module: &mut Module) {
    // An unnamed variable, such as `@0`, is one of clang's own, and is in no cycle.
    let is_named = |variable: &Variable| assembly::name(&variable.symbol).parse::<u32>().is_err();
    let mut later: HashMap<_, _> = (module.variables.iter().filter(|variable| is_named(variable)))
        .filter_map(|variable| {
            Some((variable.symbol.clone(), (Some(stand_in(variable)?), marked(marks::FORWARD, &variable.symbol))))
        })
        .collect();
    let mut stand_ins = Vec::new();
    for Variable { symbol, definition } in &mut module.variables {
        if definition.contains('@') {
            let mut text = String::new();
            for token in tokens(definition) {
                text += later.get_mut(token).map_or(token, |(unused, symbol)| {
                    stand_ins.extend(unused.take().map(|definition| Variable { symbol: symbol.clone(), definition }));
                    symbol
                });
            }
            *definition = text;
        }
        later.remove(symbol);
    }
    module.variables.splice(..0, stand_ins);
}

/// The definition of an import with a variable's type and address space.
fn stand_in(variable: &Variable) -> Option<String> {
    let (qualifiers, kind, rest) =
        split_at_token(&variable.definition, |token| matches!(token, "constant" | "global"))?;
    let space = qualifiers.find("addrspace(").map_or("", |at| &qualifiers[at..]);
    Some(format!("external {space}{kind} {}", split_type(rest.trim_start()).0))
}

/// Gives a length to arrays that have none, as in `int tail[0]` and `extern constant int table[]`. SPIR-V needs one.
///
/// Clang has already turned every `sizeof` into a number. The reader lays the types out, and takes the length for zero.
pub(super) fn mark_empty_arrays(module: &mut Module) {
    let marked = format!("[{} x ", marks::NO_ELEMENTS);
    for text in module.texts().filter(|text| text.contains("[0 x ")) {
        // Every second piece is within a string.
        let pieces = text.split_inclusive('"').enumerate();
        *text =
            pieces.map(|(n, piece)| if n % 2 == 0 { piece.replace("[0 x ", &marked) } else { piece.into() }).collect();
    }
}
