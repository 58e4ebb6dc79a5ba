//! Keeps a program's own overloaded functions and the builtins of the same names apart, and both within reach.
//!
//! Clang declares a builtin only when a name is not found, so a program's `abs(float)` hides the builtin `abs(int)`.
//! The builtins of such names are therefore declared beforehand, as clang's full header has them. That whole header
//! would slow every build, and clash with macros such as `-D min(a,b)=...`.
//!
//! And in LLVM assembly a call of another unit's `abs(float)` looks just like one of a builtin. Clang's syntax tree has
//! the difference: a builtin is declared implicitly, before any declaration that the program has of it.

use std::{
    collections::HashSet,
    io::{self, BufRead},
};

use crate::{extensions, repair::overloaded_name};

/// The arguments with which clang prints the tree.
pub(crate) const TREE_ARGUMENTS: &str = "-fsyntax-only -w -Xclang -ast-dump=json -";
/// Those with which it prints its full header.
pub(crate) const HEADER_ARGUMENTS: &str = "-E -P -w -include opencl-c.h /dev/null";

/// The overloaded functions that a program declares.
#[derive(Default)]
pub(crate) struct Overloads {
    names: HashSet<String>,
    /// The mangled names of those that are not builtins.
    pub(crate) own: HashSet<String>,
}

impl Overloads {
    /// Reads the tree, which has one key on each line. It nests as deeply as any expression, so it is not parsed whole.
    pub(crate) fn find(tree: impl io::Read) -> io::Result<Self> {
        let mut found = Self::default();
        let mut is_first = true;
        for line in io::BufReader::new(tree).lines() {
            match line?.trim_start().split_once(": ") {
                Some(("\"id\"", _)) => is_first = true,
                Some(("\"previousDecl\"", _)) => is_first = false,
                Some(("\"mangledName\"", value)) => {
                    let mangled = value.trim_matches(['"', ',']);
                    // Programs declare SPIR-V's instructions for themselves, and llvm-spirv is meant to recognise
                    // those.
                    if let Some(name) = overloaded_name(mangled)
                        .filter(|name| !name.starts_with("__spirv_") && !extensions::declares(name))
                    {
                        found.names.insert(name.into());
                        found.own.extend(is_first.then(|| mangled.into()));
                    }
                }
                _ => {}
            }
        }
        Ok(found)
    }

    /// What the preprocessed `header` declares under the same names, if anything, among all of its pragmas.
    pub(crate) fn hidden_builtins(&self, header: &str) -> Option<String> {
        let mut text = String::new();
        let mut declaration = String::new();
        let mut is_needed = false;
        let ends_in_name = |text: &str| {
            let last = text.trim_end().rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_').next();
            last.is_some_and(|name| self.names.contains(name))
        };
        for line in header.lines() {
            if line.trim_start().starts_with("#pragma OPENCL") {
                text.extend([line, "\n"]);
                continue;
            }
            declaration.extend([line, "\n"]);
            if line.trim_end().ends_with(';') {
                if declaration.contains("overloadable") && declaration.split('(').any(ends_in_name) {
                    text += &declaration;
                    is_needed = true;
                }
                declaration.clear();
            }
        }
        is_needed.then_some(text)
    }
}
