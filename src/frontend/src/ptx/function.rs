//! The function for one statement: its parameters, its registers, and the reads and writes of instructions.

use std::{collections::HashMap, fmt::Write};

use super::{
    Refusal,
    parse::{Argument, CARRY, Instruction, Item, Statement},
    types::{Kind, Type},
};

/// The registers that tell a work-item where it is, but for those with a dimension.
const SPECIAL_REGISTERS: [(&str, &str); 10] = [
    ("WARP_SZ", "32"),
    ("%laneid", "lane()"),
    ("%warpid", "warp()"),
    ("%lanemask_eq", "(1u << lane())"),
    ("%lanemask_lt", "((1u << lane()) - 1)"),
    ("%lanemask_le", "((2u << lane()) - 1)"),
    ("%lanemask_ge", "(~0u << lane())"),
    ("%lanemask_gt", "(~1u << lane())"),
    ("%clock", "clock_read_sub_group()"),
    ("%clock64", "clock_read_sub_group()"),
];
const DIMENSIONED_REGISTERS: [(&str, &str); 4] =
    [("%tid", "get_local_id"), ("%ntid", "get_local_size"), ("%ctaid", "get_group_id"), ("%nctaid", "get_num_groups")];

/// An operand of an `asm` statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// An output of so many bits. The function takes a private pointer to it.
    Output {
        /// 8, 16, 32 or 64.
        bits: u32,
        /// The index of the input that it starts with.
        tied: Option<usize>,
    },
    /// An input of so many bits.
    Input(u32),
    /// An input that is a pointer. It stays one, so that the compiler still knows which memory an access reaches.
    Pointer(Space),
}

/// An address space of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// PTX's `.local`.
    Private,
    /// PTX's `.global`.
    Global,
    /// PTX's `.const`.
    Constant,
    /// PTX's `.shared`.
    Local,
    /// What an instruction that names no space takes.
    Generic,
}

impl Space {
    pub(super) fn c_name(self) -> &'static str {
        match self {
            Self::Private => "private",
            Self::Global => "global",
            Self::Constant => "constant",
            Self::Local => "local",
            Self::Generic => "generic",
        }
    }
}

/// A variable of the function.
#[derive(Clone, Copy)]
enum Register {
    Integer(usize),
    Pointer(usize, Space),
}

impl Statement {
    /// A function called `name` that does what the statement does. It has a parameter for each operand. If it
    /// [uses any](Self::uses_any) of the `shared` registers, a last one points to a `ulong` for each of those.
    pub fn translate(&self, name: &str, operands: &[Operand], shared: &[String]) -> Result<String, Refusal> {
        let mut registers = HashMap::new();
        let mut parameters = Vec::new();
        let mut start = String::new();
        let mut end = String::new();
        for (index, &operand) in operands.iter().enumerate() {
            let mut register = Register::Integer(index);
            match operand {
                Operand::Output { bits, tied } => {
                    let ty = Type::unsigned(bits).c_name();
                    let first = tied.map_or("0".into(), |input| format!("({ty})r{input}"));
                    parameters.push(format!("private {ty} *out{index}"));
                    let _ = writeln!(start, "{ty} r{index} = {first};");
                    let _ = writeln!(end, "*out{index} = r{index};");
                }
                Operand::Input(bits) => parameters.push(format!("{} r{index}", Type::unsigned(bits).c_name())),
                Operand::Pointer(space) => {
                    parameters.push(format!("{} uchar *r{index}", space.c_name()));
                    register = Register::Pointer(index, space);
                }
            }
            registers.insert(format!("${index}"), register);
        }
        parameters.extend(self.uses_any(shared).then(|| "private ulong *shared".into()));

        let own = self.registers.iter().map(|(name, ty)| (name.as_str(), ty.as_unsigned()));
        let inherited = shared.iter().filter(|name| !self.registers.contains_key(*name) && *name != CARRY);
        let inherited = inherited.filter(|name| self.uses(name)).map(|name| (name.as_str(), Type::U64));
        for ((name, ty), index) in own.chain(inherited).chain([(CARRY, Type::U32)]).zip(operands.len()..) {
            let variable = if name == CARRY { "carry".into() } else { format!("r{index}") };
            let place = shared.iter().position(|other| other == name).filter(|_| self.uses(name));
            let first = place.map_or("0".into(), |place| format!("shared[{place}]"));
            let _ = writeln!(start, "{} {variable} = {first};", ty.c_name());
            end.extend(place.map(|_| format!("{first} = {variable};\n")));
            registers.entry(name.into()).or_insert(Register::Integer(index));
        }

        let mut labels = HashMap::new();
        let mut body = String::new();
        for (position, item) in self.items.iter().enumerate() {
            if let Item::Label(label) = item
                && labels.insert(label.as_str(), position).is_some()
            {
                return Err(Refusal::Syntax(format!("{label}:")));
            }
        }
        for (position, item) in self.items.iter().enumerate() {
            body += &match item {
                Item::Label(_) => format!("label{position}:;\n"),
                Item::Instruction(instruction) => Translator::new(instruction, &registers, &labels).translate()?,
            };
        }
        let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
        Ok(format!("void {name}({parameters}) {{\n{start}{body}{end}}}\n"))
    }
}

/// Translates one instruction. Each modifier must be taken by something that heeds it.
pub(super) struct Translator<'a> {
    instruction: &'a Instruction,
    registers: &'a HashMap<String, Register>,
    labels: &'a HashMap<&'a str, usize>,
    pub opcode: &'a str,
    pub modifiers: Vec<&'a str>,
    pub types: Vec<Type>,
    code: String,
}

impl<'a> Translator<'a> {
    fn new(
        instruction: &'a Instruction,
        registers: &'a HashMap<String, Register>,
        labels: &'a HashMap<&'a str, usize>,
    ) -> Self {
        let mut parts = instruction.name.split('.');
        let opcode = parts.next().unwrap_or_default();
        let types = parts.clone().filter_map(Type::parse).collect();
        let modifiers = parts.filter(|part| Type::parse(part).is_none()).collect();
        Self { instruction, registers, labels, opcode, modifiers, types, code: String::new() }
    }

    fn translate(mut self) -> Result<String, Refusal> {
        match self.opcode {
            "bra" => self.branch(),
            "mov" => self.mov(),
            "cvt" => self.convert(),
            "set" | "setp" => self.compare(),
            "ld" | "ldu" | "st" => self.load_or_store(),
            "atom" | "red" => self.atomic(),
            "cvta" => self.convert_address(),
            _ => self.compute(),
        }?;
        if !self.modifiers.is_empty() {
            return Err(self.unknown());
        }
        let guard = self.instruction.guard.as_ref().map(|guard| self.read(guard, Type::PREDICATE)).transpose()?;
        Ok(format!("if ({}) {{ {}}}\n", guard.as_deref().unwrap_or("true"), self.code))
    }

    fn branch(&mut self) -> Result<(), Refusal> {
        self.take(&["uni"]);
        let [target] = self.arguments()?;
        let label = if let Argument::Name(name) = target { self.labels.get(name.as_str()) } else { None };
        let label = label.ok_or_else(|| self.unfit(target))?;
        self.emit(format!("goto label{label}"));
        Ok(())
    }

    /// Removes the modifiers that are among `names`, and gives the first.
    pub fn take(&mut self, names: &[&str]) -> Option<&'a str> {
        self.modifiers.extract_if(.., |modifier| names.contains(modifier)).collect::<Vec<_>>().first().copied()
    }

    pub fn unknown(&self) -> Refusal {
        Refusal::Instruction(self.instruction.name.clone())
    }

    pub fn unfit(&self, argument: &Argument) -> Refusal {
        self.with(match argument {
            Argument::Name(name) | Argument::Not(name) => format!("the operand `{}`", name.replacen('$', "%", 1)),
            Argument::Integer(_) | Argument::Float(_) => "a number in that place".into(),
            _ => "a compound operand in that place".into(),
        })
    }

    pub fn miscounted(&self) -> Refusal {
        self.with(format!("{} operands", self.instruction.arguments.len()))
    }

    fn with(&self, operand: String) -> Refusal {
        Refusal::Operand { instruction: self.instruction.name.clone(), operand }
    }

    pub fn all_arguments(&self) -> &'a [Argument] {
        &self.instruction.arguments
    }

    pub fn arguments<const N: usize>(&self) -> Result<&'a [Argument; N], Refusal> {
        self.all_arguments().try_into().map_err(|_| self.miscounted())
    }

    pub fn only_type(&self) -> Result<Type, Refusal> {
        if let [ty] = self.types[..] { Ok(ty) } else { Err(self.unknown()) }
    }

    pub fn emit(&mut self, statement: String) {
        self.code.extend([&statement, "; "]);
    }

    /// An expression for an argument's value.
    pub fn read(&self, argument: &Argument, ty: Type) -> Result<String, Refusal> {
        Ok(match argument {
            Argument::Name(name) => ty.value_of(&self.register(name).ok_or_else(|| self.unfit(argument))?),
            Argument::Not(name) if ty.kind == Kind::Predicate => {
                format!("!{}", self.read(&Argument::Name(name.clone()), ty)?)
            }
            Argument::Integer(value) if ty.is_float() => format!("(({})(long){value}ul)", ty.c_name()),
            Argument::Integer(value) => ty.value_of(&format!("{value}ul")),
            Argument::Float(value) if ty.bits == 64 => ty.value_of(&format!("{}ul", value.to_bits())),
            Argument::Float(value) if ty.bits == 32 => ty.value_of(&format!("{}u", (*value as f32).to_bits())),
            _ => return Err(self.unfit(argument)),
        })
    }

    fn register(&self, name: &str) -> Option<String> {
        match self.registers.get(name) {
            Some(Register::Integer(index)) => return Some(format!("r{index}")),
            Some(Register::Pointer(index, _)) => return Some(format!("(ulong)r{index}")),
            None => {}
        }
        let find = |table: &[(&str, &'static str)], name| table.iter().find(|row| row.0 == name).map(|row| row.1);
        find(&SPECIAL_REGISTERS, name).map(String::from).or_else(|| {
            let (name, dimension) = name.split_once('.')?;
            let dimension = ["x", "y", "z"].iter().position(|&letter| letter == dimension)?;
            Some(format!("{}({dimension})", find(&DIMENSIONED_REGISTERS, name)?))
        })
    }

    /// The variable and the space of an argument that is a pointer.
    pub fn pointer(&self, argument: &Argument) -> Option<(String, Space)> {
        let Argument::Name(name) = argument else { return None };
        let &Register::Pointer(index, space) = self.registers.get(name)? else { return None };
        Some((format!("r{index}"), space))
    }

    /// Assigns the value of an expression to an argument.
    pub fn write(&mut self, argument: &Argument, ty: Type, value: &str) -> Result<(), Refusal> {
        let Argument::Name(name) = argument else { return Err(self.unfit(argument)) };
        match self.registers.get(name) {
            Some(Register::Integer(index)) => self.emit(format!("r{index} = {}", ty.bits_of(value))),
            None if name == "_" => self.emit(format!("(void)({value})")),
            _ => return Err(self.unfit(argument)),
        }
        Ok(())
    }

    /// The same for `d` or `d|p`, where `p` gets the value of `predicate`.
    pub fn write_pair(&mut self, argument: &Argument, ty: Type, value: &str, predicate: &str) -> Result<(), Refusal> {
        let Argument::Pair(pair) = argument else { return self.write(argument, ty, value) };
        self.write(&pair[0], ty, value)?;
        self.write(&pair[1], Type::PREDICATE, predicate)
    }
}
