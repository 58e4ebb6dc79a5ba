//! Repairs to device-side enqueue.

use std::fmt::Write;

use super::{
    assembly::{Function, Module, escape, marked, split_group, split_list, split_type},
    marks,
};

/// Makes the kernel that clang adds for each block an ordinary static function.
///
/// It is named after the function that holds the block, so two units with static functions of one name would clash.
pub(super) fn make_blocks_static(module: &mut Module) {
    for function in module.functions.iter_mut().filter(|function| function.is_kernel() && function.is_block()) {
        function.qualifiers = "internal spir_func void".into();
    }
}

/// Defines `ndrange_2D` and `ndrange_3D`. llvm-spirv crashes unless their arguments are whole arrays of just that
/// length.
pub(super) fn define_ranges(module: &mut Module) {
    let mut renamed = std::collections::HashMap::new();
    for function in module.functions.iter_mut().filter(|function| function.body.is_none()) {
        let dimensions = match function.overloaded_name() {
            Some("ndrange_2D") => 2,
            Some("ndrange_3D") => 3,
            _ => continue,
        };
        let types: Vec<_> = split_list(split_group(&function.signature).0).map(|it| split_type(it).0).collect();
        let Some((range, arrays)) = types.split_first() else { continue };
        // An `ndrange_t` has a word for the number of dimensions, and three each for offset, global size and local
        // size.
        let first_word = if arrays.len() == 3 { 1 } else { 4 };
        let mut body = format!("  %words = bitcast {range} %0 to i64*\n  store i64 {dimensions}, i64* %words\n");
        for word in 1..10_usize {
            let mut value = "0".to_owned();
            if let Some(index) =
                word.checked_sub(first_word).filter(|index| index / 3 < arrays.len() && index % 3 < dimensions)
            {
                let array = index / 3 + 1;
                let pointer = arrays[index / 3];
                let _ = writeln!(body, "  %from{word} = getelementptr i64, {pointer} %{array}, i64 {}", index % 3);
                let _ = writeln!(body, "  %size{word} = load i64, {pointer} %from{word}");
                value = format!("%size{word}");
            }
            let _ = writeln!(body, "  %to{word} = getelementptr i64, i64* %words, i64 {word}");
            let _ = writeln!(body, "  store i64 {value}, i64* %to{word}");
        }
        function.body = Some(body + "  ret void\n");
        function.qualifiers = "internal spir_func void".into();
        renamed.insert(function.symbol.clone(), marked(marks::HIDDEN, &function.symbol));
    }
    module.rename(&renamed);
}

/// Compares queues and events as integers. Clang compares them as pointers, which SPIR-V does not allow, and which
/// from version 17 is not even valid LLVM assembly.
///
/// ```text
/// %same = icmp eq %opencl.queue_t* %a, null     ->     %bits = call i64 @scoria.reinterpret...(%opencl.queue_t* %a)
///                                                      %same = icmp eq i64 %bits, 0
/// ```
pub(super) fn compare_handles_as_integers(module: &mut Module) {
    let mut imports = Vec::new();
    let mut temporaries = 0..;
    for body in module.functions.iter_mut().filter_map(|function| function.body.as_mut()) {
        let mut repair = |line: &str| {
            let (result, comparison) = line.split_once(" = icmp ")?;
            let (predicate, operands) = comparison.split_once(' ')?;
            let (ty, operands) = split_type(operands);
            let is_handle = ty.starts_with("target(") || (ty.starts_with("%opencl.") && ty.matches('*').count() == 1);
            let operands = format!("({})", is_handle.then_some(operands.trim())?);
            let symbol = format!("@\"{}{}\"", marks::REINTERPRET, escape(ty));
            let mut text = String::new();
            let mut integers = Vec::new();
            for (operand, number) in split_list(&operands).take(2).zip(&mut temporaries) {
                if ["null", "zeroinitializer"].contains(&operand) {
                    integers.push("0".to_owned());
                    continue;
                }
                let _ = writeln!(text, "  %scoria.handle.{number} = call spir_func i64 {symbol}({ty} {operand})");
                integers.push(format!("%scoria.handle.{number}"));
            }
            imports.push(Function::import("i64", &symbol, &format!("({ty})")));
            Some(format!("{text}{result} = icmp {predicate} i64 {}\n", integers.join(", ")))
        };
        if body.contains("%opencl.") || body.contains("target(") {
            *body = body.split_inclusive('\n').map(|line| repair(line).unwrap_or_else(|| line.into())).collect();
        }
    }
    module.add(imports);
}

/// Makes each null queue the result of a call. llvm-spirv aborts on that constant.
pub(super) fn compute_null_queues(module: &mut Module) {
    for (ty, null) in [("%opencl.queue_t*", "null"), ("target(\"spirv.Queue\")", "zeroinitializer")] {
        let constant = format!("{ty} {null}");
        let symbol = format!("@{}queue", marks::REINTERPRET);
        let mut import = None;
        for body in module.functions.iter_mut().filter_map(|f| f.body.as_mut()).filter(|body| body.contains(&constant))
        {
            *body = body.replace(&constant, &format!("{ty} %scoria.no_queue"));
            // llvm-spirv wants the variables first.
            let is_early = |line: &&str| line.contains(" = alloca ") || !line.starts_with("  ");
            let start = body.split_inclusive('\n').take_while(is_early).map(str::len).sum();
            body.insert_str(start, &format!("  %scoria.no_queue = call spir_func {ty} {symbol}(i64 0)\n"));
            import = Some(Function::import(ty, &symbol, "(i64)"));
        }
        module.add(import);
    }
}
