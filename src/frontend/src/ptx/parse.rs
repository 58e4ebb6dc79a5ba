//! Splits the text of an `asm` statement into declarations, labels and instructions.

use std::collections::{BTreeMap, BTreeSet};

use super::{Refusal, types::Type};

/// The name under which the carry flag is a register. No PTX can spell it.
pub(super) const CARRY: &str = "carry flag";

/// The most registers that one declaration such as `.reg .b32 t<4>` may make.
const MAX_NUMBERED_REGISTERS: usize = 1024;

/// The text of one `asm` statement, in which operands are written `$0`, `$1` and so on.
#[derive(Clone, Debug, Default)]
pub struct Statement {
    /// Braces only limit the scope of names, so two registers of one name can be the same.
    pub(super) registers: BTreeMap<String, Type>,
    pub(super) items: Vec<Item>,
}

#[derive(Clone, Debug)]
pub(super) enum Item {
    Label(String),
    Instruction(Instruction),
}

#[derive(Clone, Debug)]
pub(super) struct Instruction {
    /// The predicate after `@`.
    pub guard: Option<Argument>,
    /// Like `mad.lo.cc.u32`.
    pub name: String,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Argument {
    /// A register, an operand of the statement, or a label.
    Name(String),
    /// `!p`.
    Not(String),
    Integer(u64),
    Float(f64),
    /// `{a, b}`.
    Vector(Vec<Argument>),
    /// `[base + offset]`.
    Address(Box<[Argument; 2]>),
    /// `d|p`.
    Pair(Box<[Argument; 2]>),
}

impl Statement {
    /// Reads the text. Whether its instructions are known shows only when it is translated.
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let mut statement = Self::default();
        for line in without_comments(text).split(';') {
            statement.add(line).ok_or_else(|| Refusal::Syntax(line.trim().into()))?;
        }
        Ok(statement)
    }

    fn add(&mut self, mut line: &str) -> Option<()> {
        loop {
            line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '{' || c == '}');
            let Some((label, rest)) = line.split_once(':').filter(|(label, _)| is_name(label.trim_end())) else {
                break;
            };
            self.items.push(Item::Label(label.trim_end().into()));
            line = rest;
        }
        if let Some(declaration) = line.strip_prefix(".reg") {
            return self.declare(declaration);
        }
        // The pragmas are hints about unrolling and the use of registers.
        if line.is_empty() || line.starts_with(".pragma") {
            return Some(());
        }
        let mut guard = None;
        if let Some(guarded) = line.strip_prefix('@') {
            let (predicate, rest) = guarded.split_once(char::is_whitespace)?;
            guard = Some(scalar(predicate)?);
            line = rest.trim_start();
        }
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "._:".contains(c);
        let (name, list) = line.split_at(line.find(|c| !is_in_name(c)).unwrap_or(line.len()));
        let arguments = split_list(list).map(argument).collect::<Option<_>>()?;
        self.items.push(Item::Instruction(Instruction { guard, name: name.into(), arguments }));
        (!name.is_empty()).then_some(())
    }

    /// Reads the likes of ` .b32 a, t<4>`.
    fn declare(&mut self, declaration: &str) -> Option<()> {
        let (ty, names) = declaration.trim_start().strip_prefix('.')?.split_once(char::is_whitespace)?;
        let ty = Type::parse(ty)?;
        for name in split_list(names) {
            let names = match name.strip_suffix('>').and_then(|name| name.split_once('<')) {
                Some((stem, count)) => {
                    let count = count.trim().parse().ok().filter(|&count| count <= MAX_NUMBERED_REGISTERS)?;
                    (0..count).map(|number| format!("{stem}{number}")).collect()
                }
                None => vec![name.to_owned()],
            };
            for name in names {
                let known = self.registers.entry(is_name(&name).then_some(name)?).or_insert(ty);
                known.bits = known.bits.max(ty.bits);
            }
        }
        Some(())
    }

    /// Whether it has only comments and braces.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty() && self.registers.is_empty()
    }

    pub(super) fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.items.iter().filter_map(|item| if let Item::Instruction(it) = item { Some(it) } else { None })
    }

    /// The registers that pass from one statement to another: the carry flag, if a statement starts by reading it, and
    /// those that one statement declares and another uses.
    pub fn shared_registers<'s>(statements: impl Iterator<Item = &'s Self> + Clone) -> Vec<String> {
        let declared: BTreeSet<_> = statements.clone().flat_map(|statement| statement.registers.keys()).collect();
        let mut shared = BTreeSet::new();
        for statement in statements {
            let names = statement.instructions().flat_map(Instruction::names);
            shared.extend(
                names.filter(|name| declared.contains(name) && !statement.registers.contains_key(*name)).cloned(),
            );
            let first = statement.instructions().find(|it| it.reads_carry() || it.writes_carry());
            shared.extend(first.filter(|it| it.reads_carry() || it.guard.is_some()).map(|_| CARRY.to_owned()));
        }
        shared.into_iter().collect()
    }

    /// Whether an instruction uses one of these registers.
    pub fn uses_any(&self, registers: &[String]) -> bool {
        registers.iter().any(|register| self.uses(register))
    }

    pub(super) fn uses(&self, register: &str) -> bool {
        let uses_carry = |it: &Instruction| register == CARRY && (it.reads_carry() || it.writes_carry());
        self.instructions().any(|it| uses_carry(it) || it.names().any(|name| name == register))
    }
}

impl Instruction {
    fn reads_carry(&self) -> bool {
        ["addc.", "subc.", "madc."].iter().any(|start| self.name.starts_with(start))
    }

    fn writes_carry(&self) -> bool {
        self.name.split('.').any(|modifier| modifier == "cc")
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        let scalars = self.guard.iter().chain(&self.arguments).flat_map(|argument| match argument {
            Argument::Vector(parts) => &parts[..],
            Argument::Address(parts) | Argument::Pair(parts) => &parts[..],
            scalar => std::slice::from_ref(scalar),
        });
        scalars.filter_map(|it| if let Argument::Name(name) | Argument::Not(name) = it { Some(name) } else { None })
    }
}

fn without_comments(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, after)) = text.split_once('/') {
        kept += before;
        let (replacement, end) = match after.chars().next() {
            Some('/') => (' ', "\n"),
            Some('*') => (' ', "*/"),
            _ => ('/', ""),
        };
        kept.push(replacement);
        text = after.split_once(end).map_or("", |(_, rest)| rest);
    }
    kept + text
}

/// Splits at the commas outside braces.
fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let mut is_inside = false;
    let is_separator = move |c: char| {
        is_inside = c == '{' || (is_inside && c != '}');
        c == ',' && !is_inside
    };
    list.trim().split_terminator(is_separator).map(str::trim)
}

fn argument(text: &str) -> Option<Argument> {
    let between = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    if let Some(list) = between('{', '}') {
        return list.split(',').map(scalar).collect::<Option<_>>().map(Argument::Vector);
    }
    if let Some(sum) = between('[', ']') {
        let (base, offset) = sum.split_at(sum.find(['+', '-']).unwrap_or(sum.len()));
        let offset = if offset.is_empty() { "0" } else { offset.trim_start_matches('+') };
        return Some(Argument::Address([scalar(base)?, scalar(offset)?].into()));
    }
    match text.split_once('|') {
        Some((first, second)) => Some(Argument::Pair([scalar(first)?, scalar(second)?].into())),
        None => scalar(text),
    }
}

fn scalar(text: &str) -> Option<Argument> {
    // A macro's argument often comes in parentheses.
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '(' || c == ')');
    if let Some(name) = text.strip_prefix('!') {
        return is_name(name).then(|| Argument::Not(name.into()));
    }
    if is_name(text) {
        return Some(Argument::Name(text.into()));
    }
    match text.strip_prefix('-').map(|magnitude| number(magnitude.trim_start())) {
        Some(Some(Argument::Integer(magnitude))) => Some(Argument::Integer(magnitude.wrapping_neg())),
        Some(Some(Argument::Float(magnitude))) => Some(Argument::Float(-magnitude)),
        Some(_) => None,
        None => number(text),
    }
}

fn number(text: &str) -> Option<Argument> {
    let text = text.to_ascii_lowercase();
    let digits = text.trim_end_matches('u');
    let integer = |digits, radix| u64::from_str_radix(digits, radix).ok();
    Some(match digits.split_at_checked(2) {
        Some(("0f", bits)) => Argument::Float(f32::from_bits(u32::from_str_radix(bits, 16).ok()?).into()),
        Some(("0d", bits)) => Argument::Float(f64::from_bits(integer(bits, 16)?)),
        Some(("0x", rest)) => Argument::Integer(integer(rest, 16)?),
        Some(("0b", rest)) => Argument::Integer(integer(rest, 2)?),
        _ if digits.contains(['.', 'e']) => Argument::Float(digits.parse().ok()?),
        _ => Argument::Integer(integer(digits, if digits.starts_with('0') { 8 } else { 10 })?),
    })
}

/// The dot is for the likes of `%tid.x`.
fn is_name(text: &str) -> bool {
    let mut characters = text.chars();
    characters.next().is_some_and(|first| first.is_ascii_alphabetic() || "_$%".contains(first))
        && characters.all(|c| c.is_ascii_alphanumeric() || "_$".contains(c) || (c == '.' && text.starts_with('%')))
}
