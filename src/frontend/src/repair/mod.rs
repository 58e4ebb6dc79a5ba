//! Rewrites what clang made into what llvm-spirv translates correctly. Every workaround for that tool lives here.
//!
//! The repairs work on LLVM assembly, after clang has settled what the source means, so source cannot see them. What
//! SPIR-V has no way to say crosses llvm-spirv in a [mark](marks), which the compiler's reader takes off again.

mod assembly;
mod builtins;
mod data;
mod enqueue;
mod inline_asm;
mod integers;
mod lines;
mod linkage;
mod marks;

use std::collections::{HashMap, HashSet};

use assembly::Module;
pub(crate) use assembly::overloaded_name;

use crate::Error;

/// The further runs of clang that a repair may need. Each gives LLVM assembly.
pub(crate) trait Tools {
    fn takes_ptx(&self) -> bool;
    /// Compiles [translations of PTX](crate::ptx).
    fn compile_ptx_translations(&self, source: &str) -> Result<String, Error>;
    /// Compiles the program again, with line tables.
    fn assembly_with_lines(&self) -> Result<String, Error>;
}

/// A module that is ready for llvm-spirv.
pub(crate) struct Repaired {
    pub(crate) module: Module,
    /// The symbol that clang had for each function that has been renamed.
    names: HashMap<String, String>,
}

/// Repairs one module. `declared` has the mangled names of the program's own functions that other units may define.
pub(crate) fn repair(assembly: &str, declared: &HashSet<String>, tools: &impl Tools) -> Result<Repaired, Error> {
    let mut module = Module::parse(assembly);
    linkage::drop_annotations(&mut module);
    linkage::drop_comdats(&mut module);
    linkage::expand_aliases(&mut module);
    enqueue::make_blocks_static(&mut module);
    linkage::drop_unused_functions(&mut module);
    linkage::keep_weak_symbols(&mut module);
    let names = linkage::hide_own_functions(&mut module, declared);
    // From here on, a mangled name is a builtin's.
    inline_asm::replace(&mut module, &names, tools)?;
    enqueue::define_ranges(&mut module);
    enqueue::compare_handles_as_integers(&mut module);
    enqueue::compute_null_queues(&mut module);
    builtins::pass_for_opencl_c(&mut module);
    builtins::restore_parameters(&mut module);
    builtins::strengthen_variable_orders(&mut module);
    builtins::exchange_floats_as_bits(&mut module);
    integers::hide_operations(&mut module);
    integers::narrow_switches(&mut module);
    builtins::mark_unsigned_hints(&mut module);
    data::break_initializer_cycles(&mut module);
    data::mark_empty_arrays(&mut module);
    Ok(Repaired { module, names })
}

impl Repaired {
    /// An error that says where the first function is on which a tool `fails`, unless it fails without any.
    ///
    /// This is a bisection, in which the functions that are left out have empty bodies.
    pub(crate) fn blame(&self, tools: &impl Tools, fails: impl Fn(&str) -> bool) -> Option<String> {
        let fails_with_first = |count: usize| {
            let mut module = self.module.clone();
            let bodies = module.functions[count..].iter_mut().filter_map(|function| function.body.as_mut());
            bodies.for_each(|body| *body = "  unreachable\n".into());
            fails(&module.to_string())
        };
        let counts: Vec<_> = (0..self.module.functions.len()).collect();
        let function =
            &self.module.functions[counts.partition_point(|&count| !fails_with_first(count)).checked_sub(1)?];
        let symbol = self.names.get(&function.symbol).unwrap_or(&function.symbol);
        let place = lines::Lines::new(&Module::parse(&tools.assembly_with_lines().ok()?)).of_function(symbol);
        let name =
            overloaded_name(symbol).unwrap_or(assembly::name(symbol).trim_start_matches("__clang_ocl_kern_imp_"));
        Some(format!("{place}error: function `{name}` has something that cannot be translated to SPIR-V\n"))
    }
}
