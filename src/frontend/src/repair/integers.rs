//! Repairs to operations on integers.

use std::{collections::HashMap, fmt::Write};

use super::{
    assembly::{Function, Module, marked},
    marks,
};

/// The intrinsics that the compiler's reader knows, in `read/named.rs`.
const INTRINSICS: &str =
    "abs bitreverse bswap ctlz ctpop cttz expect fshl fshr sadd smax smin smul ssub uadd umax umin umul usub";

/// Whether it is a builtin that the reader knows, in `read/mangled.rs`.
fn is_read_by_name(function: &Function) -> bool {
    let name = function.overloaded_name().unwrap_or_default();
    let has_end = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
    name.contains("_4x8packed_")
        || name.starts_with("clock_read_")
        || name.starts_with("async_work_group_copy_")
        || (name.starts_with("atomic_fetch_") && function.symbol.contains("_AtomicDh"))
        || (name.starts_with("work_group_") && has_end(&["_mul", "_and", "_or", "_xor"]))
}

/// Leaves intrinsics and some builtins to the reader. Each version of llvm-spirv refuses some and gets others
/// wrong.
pub(super) fn hide_operations(module: &mut Module) {
    let mut renamed = HashMap::new();
    for function in &mut module.functions {
        let family = function.symbol.strip_prefix("@llvm.").and_then(|name| name.split('.').next());
        if is_read_by_name(function) || INTRINSICS.split(' ').any(|known| Some(known) == family) {
            renamed.insert(function.symbol.clone(), marked(marks::HIDDEN, &function.symbol));
            // Only an intrinsic may have this attribute.
            function.signature = function.signature.replace(" immarg", "");
        }
    }
    module.rename(&renamed);
}

/// Makes a `switch` on a type that SPIR-V lacks, such as `long long`, one on the number of the case that matches.
///
/// ```text
/// switch i128 %x, label %no [     ->     %is.1 = icmp eq i128 %x, 77
///   i128 77, label %yes                  %case.1 = select i1 %is.1, i32 1, i32 0
/// ]                                      switch i32 %case.1, label %no [ i32 1, label %yes ]
/// ```
pub(super) fn narrow_switches(module: &mut Module) {
    for body in module.functions.iter_mut().filter_map(|f| f.body.as_mut()).filter(|body| body.contains("  switch ")) {
        let mut text = String::new();
        let mut lines = body.lines().peekable();
        let mut numbers = 1..;
        while let Some(line) = lines.next() {
            let Some((ty, selector, default)) = line.strip_prefix("  switch ").and_then(unusual_operand) else {
                text.extend([line, "\n"]);
                continue;
            };
            let mut chosen = "0".to_owned();
            let mut cases = String::new();
            while let Some(((_, value, label), n)) =
                lines.peek().and_then(|line| unusual_operand(line)).zip(numbers.next())
            {
                let _ = writeln!(text, "  %scoria.is.{n} = icmp eq {ty} {selector}, {value}");
                let _ = writeln!(text, "  %scoria.case.{n} = select i1 %scoria.is.{n}, i32 {n}, i32 {chosen}");
                let _ = writeln!(cases, "    i32 {n}, label {label}");
                chosen = format!("%scoria.case.{n}");
                lines.next();
            }
            let _ = write!(text, "  switch i32 {chosen}, label {default}\n{cases}");
        }
        *body = text;
    }
}

/// The type, the value and the rest of `i128 77, label %yes`, unless the type is one of OpenCL C's.
fn unusual_operand(text: &str) -> Option<(&str, &str, &str)> {
    let (operand, rest) = text.trim_start().rsplit_once(", label ")?;
    let (ty, value) = operand.split_once(' ')?;
    (!matches!(ty, "i1" | "i8" | "i16" | "i32" | "i64")).then_some((ty, value, rest))
}
