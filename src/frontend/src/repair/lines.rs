//! Finds where in the source something stands. Clang tells that only in debug information, so the program is compiled
//! again with it when there is an error to report.

use std::collections::HashMap;

use super::assembly::{Function, Module, split_at_token, tokens, unescape};

/// The line tables of a module. A place is like `kernel.cl:12: `, or is empty if it is unknown.
pub(super) struct Lines<'m> {
    nodes: HashMap<&'m str, &'m str>,
    functions: HashMap<&'m str, &'m Function>,
}

impl<'m> Lines<'m> {
    pub fn new(module: &'m Module) -> Self {
        let functions = module.functions.iter().map(|function| (function.symbol.as_str(), function)).collect();
        Self { nodes: module.numbered(), functions }
    }

    /// The place of each of a function's instructions that `is_wanted`.
    pub fn of_instructions(
        &self,
        symbol: &str,
        is_wanted: fn(&str) -> bool,
    ) -> impl Iterator<Item = String> + use<'_, 'm> {
        let body = self.functions.get(symbol).and_then(|function| function.body.as_deref()).unwrap_or_default();
        body.lines().filter(move |line| is_wanted(line)).map(|line| self.place(line).unwrap_or_default())
    }

    /// The place of a function's definition.
    pub fn of_function(&self, symbol: &str) -> String {
        self.functions.get(symbol).and_then(|function| self.place(&function.signature)).unwrap_or_default()
    }

    fn place(&self, text: &str) -> Option<String> {
        let node = self.nodes.get(field(text, "!dbg")?)?;
        let scope = if field(node, "file").is_some() { node } else { self.nodes.get(field(node, "scope")?)? };
        let file = self.nodes.get(field(scope, "file")?)?;
        Some(format!("{}:{}: ", unescape(field(file, "filename")?), field(node, "line")?))
    }
}

/// The token after `name`, as in `line: 12` or `!dbg !7`.
fn field<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    tokens(split_at_token(text, |token| token == name)?.2.trim_start_matches([':', ' '])).next()
}
