//! The registers that pass from one `asm` statement to another, such as the carry flag.
//!
//! Programs put `add.cc` in one inline function and `addc` in the next. So each kernel holds those registers in an
//! array, and a pointer to that goes down every call that leads to a statement which uses them.

use std::collections::{HashMap, HashSet};

use crate::repair::assembly::{Function, Module, has_word, split_group, symbols};

const NAME: &str = "%scoria.registers";
/// The pointer, as an argument or a parameter.
pub(super) const ARGUMENT: &str = "i64* %scoria.registers";

/// Gives the pointer to each function that uses it.
pub(super) fn pass_down(module: &mut Module, count: usize) {
    if count == 0 {
        return;
    }
    let mut callers = HashMap::<&str, Vec<&Function>>::new();
    for function in &module.functions {
        function
            .body
            .iter()
            .flat_map(|body| symbols(body))
            .for_each(|it| callers.entry(it).or_default().push(function));
    }
    let is_user =
        |f: &&Function| f.body.as_ref().is_some_and(|body| has_word(body, NAME)) && !has_word(&f.signature, NAME);
    let mut pending: Vec<_> = module.functions.iter().filter(is_user).collect();
    let mut holders = HashSet::new();
    let mut takers = HashSet::new();
    while let Some(function) = pending.pop() {
        if function.is_kernel() || function.is_block() {
            holders.insert(function.symbol.clone());
        } else if takers.insert(function.symbol.clone()) {
            pending.extend(callers.remove(function.symbol.as_str()).unwrap_or_default());
        }
    }

    module.edit_calls(&takers, |call| call.arguments.push(ARGUMENT.into()));
    for Function { symbol, signature, body, .. } in &mut module.functions {
        if takers.contains(symbol) {
            let (list, rest) = split_group(signature);
            let separator = if list == "()" { "" } else { ", " };
            *signature = format!("{}{separator}{ARGUMENT}){rest}", &list[..list.len() - 1]);
        } else if let Some(body) = body.as_mut().filter(|_| holders.contains(symbol)) {
            let array = format!("[{count} x i64]");
            let start = format!("  {NAME}.all = alloca {array}\n  {NAME} = bitcast {array}* {NAME}.all to i64*\n");
            // The first block may have a label.
            body.insert_str(body.find("  ").unwrap_or(0), &start);
        }
    }
}
