//! A call of inline assembly, and the function that takes its place.

use std::fmt::Write;

use crate::{
    ptx::{Operand, Space},
    repair::assembly::{split_at_token, split_group, split_list, split_type, tokens, unescape},
};

/// All of an `asm` statement but for its operands' values.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Asm {
    pub text: String,
    constraints: String,
    result: String,
    /// The types of the arguments.
    parameters: Vec<String>,
}

/// `{start}{result} asm "{text}", "{constraints}"({arguments})`.
pub(super) struct AsmCall<'a> {
    pub start: &'a str,
    pub asm: Asm,
    /// Each is a type and a value.
    pub arguments: Vec<String>,
}

impl<'a> AsmCall<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let (before, _, after) = line.contains(" asm ").then(|| split_at_token(line, |token| token == "asm"))??;
        let (start, typed) = before.split_once("call ")?;
        // Flags such as `nnan` may come before the type.
        let result = typed.find(['{', '<', '[', '%']).map(|at| typed[at..].trim_end()).or_else(|| {
            let is_type =
                |token: &str| ["void", "ptr", "half", "float", "double"].contains(&token) || width(token).is_some();
            split_at_token(typed, is_type).map(|(flags, ..)| typed[flags.len()..].trim_end())
        })?;
        let (_, text, after) = split_at_token(after, |token| token.starts_with('"'))?;
        let (_, constraints, after) = split_at_token(after, |token| token.starts_with('"'))?;
        let (parameters, arguments) = split_list(split_group(after).0)
            .map(|argument| {
                let (ty, mut value) = split_type(argument);
                if let Some(pointee) = value.strip_prefix(" elementtype") {
                    value = split_group(pointee).1;
                }
                (ty.to_owned(), format!("{ty}{value}"))
            })
            .unzip();
        // LLVM escapes these, as some targets give them a meaning.
        let escapes = [("${:uid}", ""), ("$(", "{"), ("$)", "}"), ("$|", "|"), ("$$", "_")];
        let text = escapes.iter().fold(unescape(text), |text, (escape, meaning)| text.replace(escape, meaning));
        let asm = Asm { text, constraints: unescape(constraints), result: result.into(), parameters };
        Some(Self { start, asm, arguments })
    }
}

/// Where an operand's value is.
#[derive(Clone, Copy)]
enum OperandLocation<'a> {
    /// A part of the result, of this type.
    Result(&'a str),
    /// The argument with this index.
    Argument(usize),
}

impl Asm {
    pub fn result(&self) -> &str {
        &self.result
    }

    fn result_parts(&self) -> Vec<&str> {
        match self.result.as_str() {
            "void" => Vec::new(),
            // An output of a struct type is an integer, or else lies in memory.
            several if several.starts_with('{') => split_list(several).collect(),
            one => vec![one],
        }
    }

    /// The constraint and the place of `$0`, `$1` and so on.
    fn places(&self) -> Vec<(&str, OperandLocation<'_>)> {
        let mut results = self.result_parts().into_iter().map(OperandLocation::Result);
        let mut arguments = (0..self.parameters.len()).map(OperandLocation::Argument);
        let constraints = self.constraints.split(',').filter(|it| !it.is_empty() && !it.starts_with('~'));
        let is_result = |constraint: &str| constraint.starts_with('=') && !constraint.contains('*');
        constraints
            .filter_map(|it| Some((it, if is_result(it) { results.next() } else { arguments.next() }?)))
            .collect()
    }

    /// The index among the operands, and among the arguments, of the input that an output starts with.
    fn tied_input(&self, output: usize) -> Option<(usize, usize)> {
        self.places().into_iter().enumerate().find_map(|(index, (constraint, place))| match place {
            OperandLocation::Argument(argument) if constraint.parse() == Ok(output) => Some((index, argument)),
            _ => None,
        })
    }

    /// The operands as PTX sees them, or else the type that no register can hold.
    pub fn operands(&self) -> Result<Vec<Operand>, &str> {
        let bits = |ty| if space(ty).is_some() { Ok(64) } else { width(ty).ok_or(ty) };
        let places = self.places().into_iter().enumerate();
        places
            .map(|(index, (constraint, place))| match place {
                OperandLocation::Result(ty) => {
                    Ok(Operand::Output { bits: bits(ty)?, tied: self.tied_input(index).map(|it| it.0) })
                }
                OperandLocation::Argument(argument) => match self.parameters[argument].as_str() {
                    ty if let Some(space) = space(ty) => Ok(Operand::Pointer(space)),
                    // An immediate is a number, and suits an instruction of any width.
                    ty if ty.starts_with('i') && ["i", "n"].contains(&constraint) => {
                        bits(ty).map(|_| Operand::Input(64))
                    }
                    ty => bits(ty).map(Operand::Input),
                },
            })
            .collect()
    }

    /// The parameter list of a function that takes the statement's arguments, and then `extra`.
    pub fn signature(&self, extra: Option<&str>) -> String {
        let own = self.parameters.iter().enumerate().map(|(index, ty)| format!("{ty} %in{index}"));
        format!("({})", own.chain(extra.map(String::from)).collect::<Vec<_>>().join(", "))
    }

    /// A body that runs `instruction`, and leaves each output as it was.
    pub fn body_around(&self, instruction: &str) -> String {
        let outputs = self.places().into_iter().enumerate().filter_map(|(index, (_, place))| {
            let OperandLocation::Result(ty) = place else { return None };
            let input = self.tied_input(index).filter(|&(_, argument)| self.parameters[argument] == ty);
            Some(input.map_or("zeroinitializer".into(), |(_, argument)| format!("%in{argument}")))
        });
        format!("  {instruction}\n{}", self.return_of(outputs.collect()))
    }

    /// A body that calls the statement's translation, which takes `operands` and then `extra`.
    pub fn body_calling(&self, callee: &str, operands: &[Operand], extra: Option<&str>) -> String {
        let mut before = String::new();
        let mut after = String::new();
        let mut arguments = Vec::new();
        let mut outputs = Vec::new();
        for (index, (&operand, (_, place))) in operands.iter().zip(self.places()).enumerate() {
            match (operand, place) {
                (Operand::Output { bits, .. }, OperandLocation::Result(ty)) => {
                    let cast = if space(ty).is_some() { "inttoptr" } else { "bitcast" };
                    let _ = writeln!(before, "  %slot{index} = alloca i{bits}");
                    let _ = writeln!(after, "  %bits{index} = load i{bits}, i{bits}* %slot{index}");
                    let _ = writeln!(after, "  %out{index} = {cast} i{bits} %bits{index} to {ty}");
                    arguments.push(format!("i{bits}* %slot{index}"));
                    outputs.push(format!("%out{index}"));
                }
                (_, OperandLocation::Argument(argument)) => {
                    let from = &self.parameters[argument];
                    let (cast, to) = match operand {
                        Operand::Input(bits) => {
                            (if width(from) == Some(bits) { "bitcast" } else { "sext" }, format!("i{bits}"))
                        }
                        _ => ("bitcast", format!("i8 addrspace({})*", address_space(from))),
                    };
                    let _ = writeln!(before, "  %bits{index} = {cast} {from} %in{argument} to {to}");
                    arguments.push(format!("{to} %bits{index}"));
                }
                (_, OperandLocation::Result(_)) => unreachable!("each part of the result is an output"),
            }
        }
        arguments.extend(extra.map(String::from));
        format!("{before}  call spir_func void {callee}({})\n{after}{}", arguments.join(", "), self.return_of(outputs))
    }

    fn return_of(&self, outputs: Vec<String>) -> String {
        let result = &self.result;
        if !result.starts_with('{') {
            return format!("  ret {result} {}\n", outputs.concat());
        }
        let mut text = String::new();
        let mut whole = "undef".to_owned();
        for (index, (ty, output)) in self.result_parts().into_iter().zip(outputs).enumerate() {
            let _ = writeln!(text, "  %result{index} = insertvalue {result} {whole}, {ty} {output}, {index}");
            whole = format!("%result{index}");
        }
        format!("{text}  ret {result} {whole}\n")
    }
}

/// The bits of a type that fits a register.
fn width(ty: &str) -> Option<u32> {
    let scalar = |ty| match ty {
        "i8" => Some(8),
        "i16" | "half" => Some(16),
        "i32" | "float" => Some(32),
        "i64" | "double" => Some(64),
        _ => None,
    };
    match ty.strip_prefix('<').and_then(|vector| vector.strip_suffix('>')?.split_once(" x ")) {
        Some((count, element)) => {
            Some(count.parse::<u32>().ok()? * scalar(element)?).filter(|bits| [16, 32, 64].contains(bits))
        }
        None => scalar(ty),
    }
}

/// The number of a pointer type's address space.
fn address_space(ty: &str) -> &str {
    let outermost = ty.strip_suffix('*').unwrap_or(ty).strip_suffix(')');
    outermost.and_then(|ty| ty.rsplit_once("addrspace(")).map_or("0", |(_, number)| number)
}

/// The space of a type, if it is a pointer.
fn space(ty: &str) -> Option<Space> {
    (ty.ends_with('*') || tokens(ty).next() == Some("ptr")).then(|| match address_space(ty) {
        "0" => Space::Private,
        "2" => Space::Constant,
        "3" => Space::Local,
        "4" => Space::Generic,
        _ => Space::Global,
    })
}
