//! LLVM assembly as clang prints it, taken apart no further than the repairs need.
//!
//! Only its outline is relied on, which has been the same in every LLVM version: one line for each variable and
//! instruction, `@` before a symbol, and balanced brackets. All else passes through as text.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    fmt, iter,
};

#[derive(Clone, Default)]
pub(crate) struct Module {
    /// The target and the named types.
    head: String,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    /// Attribute groups and metadata.
    tail: String,
}

/// `{symbol} = {definition}`: a variable or an alias.
#[derive(Clone)]
pub(crate) struct Variable {
    pub symbol: String,
    pub definition: String,
}

/// `define {qualifiers} {symbol}{signature} { {body} }`, or a `declare` with no body.
#[derive(Clone)]
pub(crate) struct Function {
    /// The linkage, calling convention and result type.
    pub qualifiers: String,
    pub symbol: String,
    /// The parameters, attribute group and metadata.
    pub signature: String,
    pub body: Option<String>,
}

/// An instruction `{start}{callee}({arguments}){end}`. Each argument is a type, attributes and a value.
pub(crate) struct Call<'a> {
    /// Instructions to put before it.
    pub preparation: String,
    start: &'a str,
    pub callee: Cow<'a, str>,
    pub arguments: Vec<Cow<'a, str>>,
    end: &'a str,
}

impl Module {
    pub fn parse(text: &str) -> Self {
        let mut module = Self::default();
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            if let Some((start, symbol, rest)) = split_at_symbol(line).filter(|_| !line.starts_with(['!', ';'])) {
                if let ("", Some(definition)) = (start, rest.strip_prefix(" = ")) {
                    module.variables.push(Variable { symbol: symbol.into(), definition: definition.into() });
                    continue;
                }
                if let Some((keyword @ ("define" | "declare"), qualifiers)) = start.split_once(' ') {
                    let body = lines.by_ref().take_while(|&line| line != "}").flat_map(|line| [line, "\n"]);
                    module.functions.push(Function {
                        qualifiers: qualifiers.trim_end().into(),
                        symbol: symbol.into(),
                        signature: rest.trim_end_matches(" {").into(),
                        body: (keyword == "define").then(|| body.collect()),
                    });
                    continue;
                }
            }
            let is_tail = line.starts_with('!') || line.starts_with("attributes ");
            if is_tail { &mut module.tail } else { &mut module.head }.extend([line, "\n"]);
        }
        module
    }

    /// The text of each attribute group and metadata node, by its `#1` or `!1`.
    pub fn numbered(&self) -> HashMap<&str, &str> {
        self.tail.lines().filter_map(|line| line.trim_start_matches("attributes ").split_once(" = ")).collect()
    }

    /// Every piece of text, but for the symbols being defined.
    pub fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let variables = self.variables.iter_mut().map(|variable| &mut variable.definition);
        let functions = self
            .functions
            .iter_mut()
            .flat_map(|f| [&mut f.qualifiers, &mut f.signature].into_iter().chain(&mut f.body));
        [&mut self.head, &mut self.tail].into_iter().chain(variables).chain(functions)
    }

    /// Changes the symbols that are keys of `new`, where they are declared and where they are used.
    pub fn rename(&mut self, new: &HashMap<String, String>) {
        if new.is_empty() {
            return;
        }
        let variables = self.variables.iter_mut().map(|variable| &mut variable.symbol);
        for old in variables.chain(self.functions.iter_mut().map(|function| &mut function.symbol)) {
            if let Some(symbol) = new.get(old) {
                old.clone_from(symbol);
            }
        }
        for text in self.texts() {
            let piece = |token: &'_ str| if token.starts_with('@') { new.get(token) } else { None };
            *text = tokens(text).map(|token| piece(token).map_or(token, String::as_str)).collect();
        }
    }

    /// Removes each line of metadata that starts with `name`.
    pub fn drop_metadata(&mut self, name: &str) {
        self.tail = self.tail.split_inclusive('\n').filter(|line| !line.starts_with(name)).collect();
    }

    pub fn bodies(&self) -> impl Iterator<Item = &str> {
        self.functions.iter().filter_map(|function| function.body.as_deref())
    }

    /// Adds those of `functions` whose symbols are new.
    pub fn add(&mut self, functions: impl IntoIterator<Item = Function>) {
        let mut present: HashSet<_> = self.functions.iter().map(|function| function.symbol.clone()).collect();
        self.functions.extend(functions.into_iter().filter(|function| present.insert(function.symbol.clone())));
    }

    /// The functions that are declared and not defined.
    pub fn imports(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().filter(|function| function.body.is_none())
    }

    /// Lets `edit` change each call of one of `callees`.
    pub fn edit_calls(&mut self, callees: &HashSet<String>, mut edit: impl FnMut(&mut Call)) {
        if callees.is_empty() {
            return;
        }
        for body in self.functions.iter_mut().filter_map(|function| function.body.as_mut()) {
            let edited = |line| match Call::parse(line, callees) {
                Some(mut call) => {
                    edit(&mut call);
                    let Call { preparation, start, callee, arguments, end } = call;
                    format!("{preparation}{start}{callee}({}){end}", arguments.join(", ")).into()
                }
                None => Cow::from(line),
            };
            *body = body.split_inclusive('\n').map(edited).collect();
        }
    }
}

impl fmt::Display for Module {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.head)?;
        for Variable { symbol, definition } in &self.variables {
            writeln!(out, "{symbol} = {definition}")?;
        }
        for Function { qualifiers, symbol, signature, body } in &self.functions {
            match body {
                Some(body) => writeln!(out, "define {qualifiers} {symbol}{signature} {{\n{body}}}")?,
                None => writeln!(out, "declare {qualifiers} {symbol}{signature}")?,
            }
        }
        out.write_str(&self.tail)
    }
}

impl Function {
    pub fn import(result: &str, symbol: &str, parameters: &str) -> Self {
        Self {
            qualifiers: format!("spir_func {result}"),
            symbol: symbol.into(),
            signature: parameters.into(),
            body: None,
        }
    }

    /// Whether it is the body of a block, or the kernel that clang adds to call one.
    pub fn is_block(&self) -> bool {
        self.symbol.contains("_block_invoke")
    }

    pub fn is_kernel(&self) -> bool {
        has_word(&self.qualifiers, "spir_kernel")
    }

    pub fn overloaded_name(&self) -> Option<&str> {
        overloaded_name(&self.symbol)
    }
}

impl<'a> Call<'a> {
    fn parse(line: &'a str, callees: &HashSet<String>) -> Option<Self> {
        let (start, callee, rest) = split_at_symbol(line).filter(|(_, callee, _)| callees.contains(*callee))?;
        let (list, end) = split_group(rest);
        let arguments = split_list(list.starts_with('(').then_some(list)?).map(Cow::from).collect();
        Some(Self { preparation: String::new(), start, callee: callee.into(), arguments, end })
    }
}

/// Splits text, losing none, into words such as `@k`, `%1`, `i32` and `c"a b"`, and single characters.
pub(super) fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    iter::from_fn(move || {
        let first = text.chars().next()?;
        let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"@%!#-$._".contains(byte);
        let mut length = text.as_bytes().iter().take_while(is_word).count();
        // A quote within a string is written `\22`.
        if let Some(string) = text[length..].strip_prefix('"') {
            length += 1 + string.find('"').map_or(string.len(), |end| end + 1);
        }
        let token;
        (token, text) = text.split_at(length.max(first.len_utf8()));
        Some(token)
    })
}

/// The symbols that `text` mentions.
pub(super) fn symbols(text: &str) -> impl Iterator<Item = &str> {
    tokens(text).filter(|token| token.starts_with('@'))
}

pub(super) fn has_word(text: &str, word: &str) -> bool {
    tokens(text).any(|token| token == word)
}

/// `symbol` with `mark` before its name.
pub(super) fn marked(mark: &str, symbol: &str) -> String {
    let (sigil, name) = symbol.split_at(if symbol.starts_with("@\"") { 2 } else { 1 });
    [sigil, mark, name].concat()
}

/// A symbol without its `@` and quotes.
pub(super) fn name(symbol: &str) -> &str {
    symbol.trim_start_matches('@').trim_matches('"')
}

/// The name in source of an overloaded function: `dot` for `_Z3dotff`.
pub(crate) fn overloaded_name(symbol: &str) -> Option<&str> {
    let mangled = name(symbol).strip_prefix("_Z")?;
    let (length, rest) = mangled.split_at(mangled.find(|c: char| !c.is_ascii_digit())?);
    rest.get(..length.parse().ok()?)
}

/// Splits off the type that `text` starts with, such as `[2 x i32]` or `i8 addrspace(2)*`.
pub(super) fn split_type(text: &str) -> (&str, &str) {
    let mut length = group_length(text);
    loop {
        let rest = &text[length..];
        length += match rest.strip_prefix(" addrspace") {
            Some(space) => " addrspace".len() + group_length(space),
            None if rest.starts_with(['*', '(']) => group_length(rest),
            None => return text.split_at(length),
        };
    }
}

/// The text before, of and after the first token that `is_wanted`.
pub(super) fn split_at_token(text: &str, mut is_wanted: impl FnMut(&str) -> bool) -> Option<(&str, &str, &str)> {
    let mut at = 0;
    let found = tokens(text).inspect(|token| at += token.len()).find(|token| is_wanted(token))?;
    Some((&text[..at - found.len()], found, &text[at..]))
}

fn split_at_symbol(line: &str) -> Option<(&str, &str, &str)> {
    line.contains('@').then(|| split_at_token(line, |token| token.starts_with('@')))?
}

/// Splits off the first token or, if that opens a bracket, all up to its match.
pub(super) fn split_group(text: &str) -> (&str, &str) {
    text.split_at(group_length(text))
}

/// The items of a list in brackets.
pub(super) fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let mut rest = list.get(1..list.len().saturating_sub(1)).unwrap_or_default().trim();
    iter::from_fn(move || {
        let item;
        (item, rest) = split_at_comma(rest);
        (!item.is_empty()).then_some(item)
    })
}

/// The text that a string, with its quotes, stands for.
pub(super) fn unescape(string: &str) -> String {
    let mut rest = string.trim_matches('"').as_bytes();
    let mut bytes = Vec::new();
    while let Some((&first, after)) = rest.split_first() {
        let code = after.get(..2).and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok());
        let (byte, length) = match (first, code) {
            (b'\\', Some(byte)) => (byte, 3),
            (b'\\', None) => (first, rest.len().min(2)),
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    String::from_utf8_lossy(&bytes).into()
}

/// Text as it must be written between quotes.
pub(super) fn escape(text: &str) -> String {
    let is_plain = |byte: u8| byte == b' ' || (byte.is_ascii_graphic() && !b"\"\\".contains(&byte));
    text.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("\\{:02X}", byte.max(1)) })
        .collect()
}

/// Splits at the first comma outside brackets, if there is one.
fn split_at_comma(text: &str) -> (&str, &str) {
    let mut depth = 0;
    let comma = split_at_token(text, |token| {
        depth += nesting(token);
        depth == 0 && token == ","
    });
    comma.map_or((text, ""), |(first, _, rest)| (first, rest.trim_start()))
}

/// The length of the first token or, if that opens a bracket, of all up to its match.
fn group_length(text: &str) -> usize {
    let mut depth = 0;
    let last = split_at_token(text, |token| {
        depth += nesting(token);
        depth <= 0
    });
    text.len() - last.map_or(0, |(.., rest)| rest.len())
}

fn nesting(token: &str) -> i32 {
    match token {
        "(" | "[" | "{" | "<" => 1,
        ")" | "]" | "}" | ">" => -1,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_ends_where_its_value_starts() {
        for ty in ["i32", "ptr addrspace(2)", "[2 x <{ i8, %\"a }\" }>]", "%struct.S addrspace(1)* addrspace(4)*"] {
            assert_eq!(split_type(&format!("{ty} null, align 8")), (ty, " null, align 8"));
        }
    }

    #[test]
    fn a_string_is_never_taken_for_code() {
        let text = "@s = constant [9 x i8] c\"@f(), @f\\22\"\ndefine void @f() {\n  call void @f()\n}\n";
        let mut module = Module::parse(text);
        module.rename(&[("@f".into(), "@g".into())].into());
        assert_eq!(module.to_string(), text.replace("void @f", "void @g"));
    }
}
