//! Repairs to calls of builtins, and to kernel attributes.

use std::collections::HashMap;

use super::{
    assembly::{self, Call, Function, Module, marked, split_type, tokens},
    marks,
};
use crate::leniency::PARAMETER_MARK;

/// The builtins whose first argument is a `cl_mem_fence_flags`.
const FENCES: [&str; 7] = [
    "atomic_work_item_fence",
    "barrier",
    "mem_fence",
    "read_mem_fence",
    "sub_group_barrier",
    "work_group_barrier",
    "write_mem_fence",
];

/// Gives barriers, fences and atomics the strongest flags, order and scope in place of any that is not a constant.
///
/// llvm-spirv aborts on those or makes invalid code. Vulkan needs constants anyway, and the strongest serves for all.
pub(super) fn strengthen_variable_orders(module: &mut Module) {
    const EVERY_MEMORY: &str = "i32 7";
    const SEQ_CST: &str = "i32 5";
    const DEVICE: &str = "i32 2";
    let synchronizes = |name: &str| name.starts_with("atomic_") || FENCES.contains(&name);
    let callees = module.imports().filter(|f| f.overloaded_name().is_some_and(synchronizes));
    let callees = callees.map(|function| function.symbol.clone()).collect();
    module.edit_calls(&callees, |Call { callee, arguments, .. }| {
        let name = assembly::overloaded_name(callee).unwrap_or_default();
        let has_order = callee.contains("12memory_order");
        let from_last = [
            (callee.ends_with("12memory_scope"), DEVICE),
            (has_order, SEQ_CST),
            (has_order && name.starts_with("atomic_compare_exchange"), SEQ_CST),
            (FENCES.contains(&name), EVERY_MEMORY),
        ];
        let strongest = from_last.into_iter().filter_map(|(is_taken, value)| is_taken.then_some(value));
        for (argument, strongest) in arguments.iter_mut().rev().zip(strongest) {
            if argument.contains('%') {
                *argument = strongest.into();
            }
        }
    });
}

/// Makes a compare-and-exchange of floats, on which llvm-spirv aborts, one of integers. Both compare bits.
pub(super) fn exchange_floats_as_bits(module: &mut Module) {
    let mut temporaries = 0..;
    for (float, integer, letters) in [("float", "i32", ['f', 'i']), ("double", "i64", ['d', 'l'])] {
        let retype =
            |text: &str| tokens(text).map(|token| if token == float { integer } else { token }).collect::<String>();
        let for_integers = |function: &Function| {
            function.overloaded_name().filter(|name| name.starts_with("atomic_compare_exchange"))?;
            // The parameters are mangled as `PU3AS4VU7_Atomicf`, `PU3AS4f`, `f`, then orders and a scope.
            let (start, rest) = function.symbol.split_once(&format!("_Atomic{}", letters[0]))?;
            let rest = rest.replacen(letters[0], &letters[1].to_string(), 2);
            let symbol = format!("{start}_Atomic{}{rest}", letters[1]);
            let twin = Function { symbol, signature: retype(&function.signature), ..function.clone() };
            Some((function.symbol.clone(), twin))
        };
        let twins: Vec<_> = module.imports().filter_map(for_integers).collect();
        let symbols: HashMap<_, _> = twins.iter().map(|(old, twin)| (old.clone(), twin.symbol.clone())).collect();
        module.edit_calls(&symbols.keys().cloned().collect(), |call| {
            call.callee = symbols[&*call.callee].clone().into();
            for (argument, number) in call.arguments.iter_mut().take(3).zip(&mut temporaries) {
                let (from, value) = split_type(argument);
                let to = retype(from);
                let value = value.trim_start_matches(" noundef");
                call.preparation += &format!("  %scoria.bits.{number} = bitcast {from}{value} to {to}\n");
                *argument = format!("{to} %scoria.bits.{number}").into();
            }
        });
        module.functions.retain(|function| !symbols.contains_key(&function.symbol));
        module.add(twins.into_iter().map(|(_, twin)| twin));
    }
}

/// Gives a kernel's parameters the names and types that the source had before [an edit](crate::leniency).
pub(super) fn restore_parameters(module: &mut Module) {
    let is_restored = |text: &&mut String| text.contains(PARAMETER_MARK) && text.contains("\n!opencl.ocl.version");
    for metadata in module.texts().filter(is_restored) {
        let restore = |token: &str| match token.split_once('$').filter(|(tag, _)| tag.contains(PARAMETER_MARK)) {
            Some((_, ty)) => format!("!\"{}", ty.replace('$', " ")),
            None => token.replace(PARAMETER_MARK, ""),
        };
        *metadata = tokens(metadata).map(restore).collect();
    }
}

/// From version 19 llvm-spirv translates builtins only in OpenCL C, and leaves those of C++ undefined.
pub(super) fn pass_for_opencl_c(module: &mut Module) {
    module.drop_metadata("!opencl.cxx.version ");
}

/// SPIR-V's `vec_type_hint` has no sign, and `clGetKernelInfo` must give the type back.
pub(super) fn mark_unsigned_hints(module: &mut Module) {
    let nodes = module.numbered();
    let mark = |kernel: &Function| {
        let (.., rest) = assembly::split_at_token(&kernel.signature, |token| token == "!vec_type_hint")?;
        // The node is like `!{<4 x i32> undef, i32 0}`, with 1 for a signed integer.
        let hint = nodes.get(rest.split_whitespace().next()?)?.strip_prefix("!{")?.strip_suffix(", i32 0}")?;
        tokens(hint).any(|token| matches!(token, "i8" | "i16" | "i32" | "i64")).then(|| Function {
            qualifiers: "spir_func void".into(),
            symbol: marked(marks::UNSIGNED_HINT, &kernel.symbol),
            signature: "()".into(),
            body: Some("  ret void\n".into()),
        })
    };
    let marks: Vec<_> =
        module.functions.iter().filter(|f| f.is_kernel() && f.body.is_some()).filter_map(mark).collect();
    module.functions.extend(marks);
}
