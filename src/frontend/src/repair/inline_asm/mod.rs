//! Replaces inline assembly, on which llvm-spirv crashes, by calls.
//!
//! | Statement | Calls |
//! |---|---|
//! | Empty | A fence, since programs use it to keep loads and stores in order |
//! | PTX, on a device that takes it | Its [translation](crate::ptx), which is compiled apart and added to the module |
//! | Any other | An import whose name says why it is refused, so that it fails only a kernel that reaches it |

mod call;
mod shared;

use std::collections::{HashMap, HashSet};

use call::{Asm, AsmCall};

use super::{
    Tools,
    assembly::{Function, Module, Variable, escape, marked, tokens},
    lines::Lines,
    marks,
};
use crate::{Error, ptx::Statement};

/// Before the names of what is added to the module.
const PREFIX: &str = "scoria.asm.";

/// `mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)`.
const FENCE: &str = "call spir_func void @_Z9mem_fencej(i32 3)";

/// One word for each work-item of the largest group that a GPU has.
const MAILBOX: &str = "[1024 x i32]";

/// What the calls of one statement become.
enum Replacement {
    /// A call of its function, which may take the [shared registers](shared).
    Call {
        shares_registers: bool,
    },
    Refusal(String),
}

/// `names` gives the name that clang had for each function that has been renamed.
pub(super) fn replace(module: &mut Module, names: &HashMap<String, String>, tools: &impl Tools) -> Result<(), Error> {
    let mut statements = Vec::new();
    let mut numbers = HashMap::new();
    for AsmCall { asm, .. } in module.bodies().flat_map(str::lines).filter_map(AsmCall::parse) {
        numbers.entry(asm).or_insert_with_key(|asm| {
            statements.push(asm.clone());
            statements.len() - 1
        });
    }
    if statements.is_empty() {
        return Ok(());
    }
    let (replacements, shared_count) = add_functions(module, &statements, tools)?;

    let has_refusals = replacements.iter().any(|it| matches!(it, Replacement::Refusal(_)));
    let with_lines = if has_refusals { tools.assembly_with_lines()? } else { String::new() };
    let with_lines = Module::parse(&with_lines);
    let lines = Lines::new(&with_lines);
    let mut imports = Vec::new();
    for Function { symbol, body, .. } in &mut module.functions {
        let Some(body) = body.as_mut().filter(|body| body.contains(" asm ")) else { continue };
        let mut places = lines.of_instructions(names.get(symbol).unwrap_or(symbol), |it| AsmCall::parse(it).is_some());
        let replace = |line: &str| {
            let Some(AsmCall { start, asm, mut arguments }) = AsmCall::parse(line) else { return line.to_owned() };
            let place = places.next().unwrap_or_default();
            let number = numbers[&asm];
            let mut preparation = String::new();
            match &replacements[number] {
                Replacement::Call { shares_registers: true } => arguments.push(shared::ARGUMENT.into()),
                Replacement::Call { .. } => {}
                Replacement::Refusal(reason) => {
                    let symbol = format!("@\"{}{}\"", marks::REFUSED, escape(&format!("{place}{reason}")));
                    preparation = format!("  call spir_func void {symbol}()\n");
                    imports.push(Function::import("void", &symbol, "()"));
                }
            }
            format!("{preparation}{start}call spir_func {} @{PREFIX}{number}({})\n", asm.result(), arguments.join(", "))
        };
        *body = body.split_inclusive('\n').map(replace).collect();
    }
    module.add(imports);
    shared::pass_down(module, shared_count);
    Ok(())
}

/// Adds a function for each statement. Also gives the number of registers that the statements share.
fn add_functions(
    module: &mut Module,
    statements: &[Asm],
    tools: &impl Tools,
) -> Result<(Vec<Replacement>, usize), Error> {
    let parsed: Vec<_> = statements.iter().map(|asm| read(asm, tools.takes_ptx())).collect();
    let shared = Statement::shared_registers(parsed.iter().flatten().flatten());
    let mut source = String::new();
    let mut replacements = Vec::new();
    for (number, (asm, parsed)) in statements.iter().zip(parsed).enumerate() {
        let mut extra = None;
        let body = parsed.and_then(|statement| {
            let Some(statement) = statement else {
                module.add([Function::import("void", "@_Z9mem_fencej", "(i32)")]);
                return Ok(asm.body_around(FENCE));
            };
            let operands =
                asm.operands().map_err(|ty| format!("no register of PTX holds an operand of type `{ty}`"))?;
            let name = format!("statement{number}");
            source += &statement.translate(&name, &operands, &shared).map_err(|refusal| refusal.to_string())?;
            extra = statement.uses_any(&shared).then_some(shared::ARGUMENT);
            Ok(asm.body_calling(&format!("@{PREFIX}{name}"), &operands, extra))
        });
        module.functions.push(Function {
            qualifiers: format!("internal spir_func {}", asm.result()),
            symbol: format!("@{PREFIX}{number}"),
            signature: asm.signature(extra),
            body: Some(body.clone().unwrap_or_else(|_| asm.body_around(""))),
        });
        replacements
            .push(body.map_or_else(Replacement::Refusal, |_| Replacement::Call { shares_registers: extra.is_some() }));
    }
    if !source.is_empty() {
        add_translations(module, &tools.compile_ptx_translations(&source)?);
    }
    Ok((replacements, shared.len()))
}

/// The statement's PTX, which an empty one lacks, or else why it is refused.
fn read(asm: &Asm, takes_ptx: bool) -> Result<Option<Statement>, String> {
    match Statement::parse(&asm.text) {
        Ok(statement) if statement.is_empty() => Ok(None),
        parsed if takes_ptx => parsed.map(Some).map_err(|refusal| refusal.to_string()),
        _ => {
            let first = asm.text.split_whitespace().find(|word| *word != "{").unwrap_or_default();
            Err(format!("the inline assembly `{first}` is not supported; only PTX is, and only on NVIDIA's GPUs"))
        }
    }
}

/// Moves the functions of another module's `assembly` into this one.
fn add_translations(module: &mut Module, assembly: &str) {
    let mut added = Module::parse(assembly);
    if let Some(mailbox) = added.functions.iter_mut().find(|function| function.symbol == "@mailbox") {
        let symbol = format!("@{PREFIX}words");
        let address = format!("getelementptr ({MAILBOX}, {MAILBOX} addrspace(3)* {symbol}, i64 0, i64 0)");
        mailbox.body = Some(format!("  ret i32 addrspace(3)* {address}\n"));
        module
            .variables
            .push(Variable { symbol, definition: format!("internal addrspace(3) global {MAILBOX} undef, align 4") });
    }
    let defined: HashSet<_> = added.functions.iter().filter(|f| f.body.is_some()).map(|f| f.symbol.clone()).collect();
    added.rename(&defined.into_iter().map(|symbol| (symbol.clone(), marked(PREFIX, &symbol))).collect());
    for function in &mut added.functions {
        function.signature = without_numbered(&function.signature);
        if let Some(body) = &mut function.body {
            *body = body.lines().flat_map(|line| [without_numbered(line), "\n".into()]).collect();
            let convention = function.qualifiers.find("spir_func").unwrap_or(0);
            function.qualifiers = format!("internal {}", &function.qualifiers[convention..]);
        }
    }
    module.add(added.functions);
}

/// A line up to its attribute group or metadata, whose numbers mean something else in another module.
fn without_numbered(line: &str) -> String {
    let kept: String = tokens(line).take_while(|token| !token.starts_with(['#', '!'])).collect();
    kept.trim_end_matches([' ', ',']).into()
}
