//! Rewrites what clang made into what llvm-spirv translates correctly. Every workaround for that tool lives here.
//!
//! The repairs work on LLVM assembly, after clang has settled what the source means, so source cannot see them. What
//! SPIR-V has no way to say crosses llvm-spirv in a [mark](marks), which the compiler's reader takes off again.

mod assembly;
mod builtins;
mod data;
mod integers;
mod linkage;
mod marks;

use std::collections::HashSet;

use assembly::Module;
pub(crate) use assembly::overloaded_name;

/// Repairs one module. `declared` has the mangled names of the program's own functions that other units may define.
pub(crate) fn repair(assembly: &str, declared: &HashSet<String>) -> String {
    let mut module = Module::parse(assembly);
    linkage::drop_annotations(&mut module);
    linkage::drop_comdats(&mut module);
    linkage::expand_aliases(&mut module);
    linkage::drop_unused_functions(&mut module);
    linkage::keep_weak_symbols(&mut module);
    linkage::hide_own_functions(&mut module, declared);
    // From here on, a mangled name is a builtin's.
    builtins::strengthen_variable_orders(&mut module);
    builtins::exchange_floats_as_bits(&mut module);
    integers::hide_operations(&mut module);
    integers::narrow_switches(&mut module);
    builtins::mark_unsigned_hints(&mut module);
    data::break_initializer_cycles(&mut module);
    data::mark_empty_arrays(&mut module);
    module.to_string()
}
