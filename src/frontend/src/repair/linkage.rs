//! Repairs to symbols: which exist, what they are called, and how they link.

use std::collections::{HashMap, HashSet};

use super::{
    assembly::{self, Function, Module, Variable, has_word, marked, symbols, tokens},
    marks,
};

/// Drops the lists that `used` and `annotate` make. Their casts are illegal in SPIR-V, and nothing reads them.
pub(super) fn drop_annotations(module: &mut Module) {
    let lists = ["@llvm.used", "@llvm.compiler.used", "@llvm.global.annotations"];
    module.variables.retain(|variable| !lists.contains(&variable.symbol.as_str()));
}

/// Takes C++'s inline functions and variables out of their `comdat` groups, which renaming would leave behind.
pub(super) fn drop_comdats(module: &mut Module) {
    let variables = module.variables.iter_mut().map(|variable| (&mut variable.definition, ", comdat"));
    let functions = module.functions.iter_mut().map(|function| (&mut function.signature, " comdat"));
    for (text, mark) in variables.chain(functions) {
        if let Some((before, after)) = text.rsplit_once(mark).filter(|(_, after)| !after.contains('"')) {
            let group = after.strip_prefix('(').and_then(|rest| rest.split_once(')'));
            *text = [before, group.map_or(after, |(_, rest)| rest)].concat();
        }
    }
}

/// Makes each alias of a function a copy of it. SPIR-V has no aliases, and OpenCL C cannot compare functions.
pub(super) fn expand_aliases(module: &mut Module) {
    let definitions: HashMap<_, _> = module.functions.iter().map(|f| (f.symbol.as_str(), f)).collect();
    let mut copies = Vec::new();
    module.variables.retain(|variable| {
        let copy = || {
            let (linkage, _, target) = assembly::split_at_token(&variable.definition, |token| token == "alias")?;
            let target = *definitions.get(symbols(target).next()?)?;
            let qualifiers = [split_linkage(linkage).0, split_linkage(&target.qualifiers).1].join(" ");
            let qualifiers = qualifiers.trim_start().into();
            Some(Function { qualifiers, symbol: variable.symbol.clone(), ..target.clone() })
        };
        copy().map(|copy| copies.push(copy)).is_none()
    });
    module.functions.extend(copies);
}

/// Drops the `static` functions that nothing leads to, so that what they hold cannot fail the build.
pub(super) fn drop_unused_functions(module: &mut Module) {
    let is_static = |function: &&Function| split_linkage(&function.qualifiers).0 == "internal";
    let (statics, roots): (Vec<_>, Vec<_>) = module.functions.iter().partition(is_static);
    let mut unused: HashMap<_, _> = statics.into_iter().map(|f| (f.symbol.clone(), f.body.as_deref())).collect();
    let variables = module.variables.iter().map(|variable| variable.definition.as_str());
    let mut pending: Vec<_> = roots.into_iter().filter_map(|f| f.body.as_deref()).chain(variables).collect();
    while let Some(text) = pending.pop().filter(|_| !unused.is_empty()) {
        pending.extend(symbols(text).filter_map(|symbol| unused.remove(symbol)?));
    }
    let unused: HashSet<_> = unused.into_keys().collect();
    module.functions.retain(|function| !unused.contains(&function.symbol));
}

/// llvm-spirv exports a `weak` definition like any other. `linkonce_odr` is the one kind that it lets give way.
///
/// It has nothing for a weak import, which matters only to a variable: OpenCL C cannot take a function's address.
pub(super) fn keep_weak_symbols(module: &mut Module) {
    let optional = module.variables.iter().filter(|variable| split_linkage(&variable.definition).0 == "extern_weak");
    module.rename(&optional.map(|Variable { symbol, .. }| (symbol.clone(), marked(marks::OPTIONAL, symbol))).collect());
    let variables = module.variables.iter_mut().map(|variable| &mut variable.definition);
    let functions = module.functions.iter_mut().filter(|f| !f.is_kernel()).map(|f| &mut f.qualifiers);
    for text in variables.chain(functions) {
        match split_linkage(text) {
            ("weak" | "weak_odr", rest) => *text = format!("linkonce_odr {rest}"),
            ("extern_weak", rest) => *text = format!("external {rest}"),
            _ => {}
        }
    }
}

/// Marks the program's inline functions, and hides its overloaded ones.
///
/// llvm-spirv takes any mangled name like a builtin's, such as `abs(float)` or `convert_inches(float)`, for that
/// builtin, even if the module defines it. It drops the body of an `extern inline` function, and makes any other inline
/// function an export, which clashes with the same header's in another unit.
///
/// Gives the old symbol for each new one.
pub(super) fn hide_own_functions(module: &mut Module, declared: &HashSet<String>) -> HashMap<String, String> {
    let groups = module.numbered();
    let says_inline = |group: &&str| has_word(group, "inlinehint") || has_word(group, "alwaysinline");
    let mark = |function: &Function| {
        let mut groups =
            tokens(&function.signature).filter(|token| token.starts_with('#')).filter_map(|n| groups.get(n));
        let is_inline = match split_linkage(&function.qualifiers).0 {
            "available_externally" => true,
            "" => function.body.is_some() && groups.any(says_inline),
            _ => false,
        };
        let name = assembly::name(&function.symbol);
        let is_own = name.starts_with("_Z") && (function.body.is_some() || declared.contains(name));
        let mark = if is_inline { marks::INLINE } else { is_own.then_some(marks::HIDDEN)? };
        (!function.is_kernel()).then(|| (function.symbol.clone(), marked(mark, &function.symbol)))
    };
    let renamed = module.functions.iter().filter_map(mark).collect();
    module.rename(&renamed);
    for function in &mut module.functions {
        if let ("available_externally", rest) = split_linkage(&function.qualifiers) {
            function.qualifiers = rest.into();
        }
    }
    renamed.into_iter().map(|(old, new)| (new, old)).collect()
}

/// The linkage that `text` starts with, which is empty for an ordinary symbol, and the rest.
fn split_linkage(text: &str) -> (&str, &str) {
    let linkages = ["internal", "weak", "weak_odr", "extern_weak", "linkonce_odr", "available_externally"];
    text.split_once(' ').filter(|(first, _)| linkages.contains(first)).unwrap_or(("", text))
}
