//! Loads, stores and atomics.

use super::{Refusal, Space, function::Translator, parse::Argument, types::Type};

/// The modifiers that only say how to cache.
const HINTS: [&str; 7] = ["weak", "ca", "cs", "lu", "nc", "wb", "wt"];

impl Translator<'_> {
    fn take_space(&mut self) -> Space {
        match self.take(&["global", "shared", "shared::cta", "local", "const"]) {
            Some("global") => Space::Global,
            Some("local") => Space::Private,
            Some("const") => Space::Constant,
            Some(_) => Space::Local,
            None => Space::Generic,
        }
    }

    /// OpenCL C's memory order and scope, if the instruction has an order.
    fn take_ordering(&mut self) -> (Option<&str>, &'static str) {
        let scope = match self.take(&["cta", "gpu", "sys"]) {
            Some("cta") => "work_group",
            Some("sys") => "all_svm_devices",
            _ => "device",
        };
        (self.take(&["relaxed", "acquire", "release", "acq_rel"]), scope)
    }

    /// An expression for an address, as a pointer to bytes, and that pointer's space.
    fn address(&mut self, argument: &Argument) -> Result<(String, Space), Refusal> {
        let stated = self.take_space();
        let Argument::Address(parts) = argument else { return Err(self.unfit(argument)) };
        let [base, offset] = &**parts;
        let (base, space) = match self.pointer(base) {
            Some(pointer) => pointer,
            None => (format!("({} uchar *){}", stated.c_name(), self.read(base, Type::U64)?), stated),
        };
        Ok((format!("({base} + (long){})", self.read(offset, Type::U64)?), space))
    }

    pub(super) fn load_or_store(&mut self) -> Result<(), Refusal> {
        let is_store = self.opcode == "st";
        let [first, second] = self.arguments()?;
        let (address, data) = if is_store { (first, second) } else { (second, first) };
        let (pointer, space) = self.address(address)?;
        if is_store && space == Space::Constant {
            return Err(self.unknown());
        }
        self.take(&HINTS);
        self.modifiers.retain(|hint| !hint.starts_with("L1::") && !hint.starts_with("L2::"));
        let (order, scope) = self.take_ordering();
        let fence = order.filter(|&order| order != "relaxed").map(|order| format!("FENCE({order}, {scope})"));
        // Programs pass over the first-level cache in order to see what other groups have written.
        let is_volatile = order.is_some() | self.take(&["volatile", "cg", "cv"]).is_some();
        let (width, elements) = match (self.take(&["v2", "v4"]), data) {
            (Some(width), Argument::Vector(parts)) if width[1..] == parts.len().to_string() => {
                (&width[1..], &parts[..])
            }
            (None, Argument::Vector(parts)) if parts.len() == 1 => ("", &parts[..]),
            (None, scalar) => ("", std::slice::from_ref(scalar)),
            (Some(_), _) => return Err(self.unfit(data)),
        };
        let ty = self.only_type()?;
        let ty = if ty.is_half() { ty.as_unsigned() } else { ty };
        let vector = format!("{}{width}", ty.c_name());
        let place = format!("*({} {} {vector} *){pointer}", if is_volatile { "volatile" } else { "" }, space.c_name());

        if is_store {
            let values = elements.iter().map(|it| self.read(it, ty)).collect::<Result<Vec<_>, _>>()?;
            fence.into_iter().for_each(|fence| self.emit(fence));
            self.emit(format!("{place} = ({vector})({})", values.join(", ")));
            return Ok(());
        }
        self.emit(format!("{vector} a = {place}"));
        fence.into_iter().for_each(|fence| self.emit(fence));
        elements.iter().enumerate().try_for_each(|(index, destination)| {
            self.write(destination, ty, &if width.is_empty() { "a".into() } else { format!("a.s{index}") })
        })
    }

    /// Translates `atom`, or `red`, which has no result.
    pub(super) fn atomic(&mut self) -> Result<(), Refusal> {
        let ty = self.only_type()?;
        let (destination, rest) = self.all_arguments().split_at_checked(usize::from(self.opcode == "atom")).unzip();
        let Some([address, operands @ ..]) = rest else { return Err(self.miscounted()) };
        let (pointer, space) = self.address(address)?;
        let (order, scope) = self.take_ordering();
        let ordering = format!("memory_order_{}, memory_scope_{scope}", order.unwrap_or("relaxed"));
        let operation = self.take(&["add", "min", "max", "and", "or", "xor", "exch", "cas", "inc", "dec"]);
        let fits = |operation: &&str| ty.bits >= 32 && (!ty.is_float() || *operation == "add");
        let operation = operation.filter(fits).filter(|_| !matches!(space, Space::Constant | Space::Private));
        let operation = operation.ok_or_else(|| self.unknown())?;
        if operands.len() != 1 + usize::from(operation == "cas") {
            return Err(self.miscounted());
        }

        let name = ty.c_name();
        let atomic = format!("volatile {} atomic_{name} *", space.c_name());
        self.emit(format!("{atomic}p = ({atomic}){pointer}"));
        for (operand, variable) in operands.iter().zip('a'..) {
            self.emit(format!("{name} {variable} = {}", self.read(operand, ty)?));
        }
        let exchange = |new: &str| {
            let (success, scope) = ordering.split_once(", ").unwrap_or_default();
            format!("atomic_compare_exchange_strong_explicit(p, &old, {new}, {success}, memory_order_relaxed, {scope})")
        };
        self.emit(match operation {
            "exch" => format!("{name} old = atomic_exchange_explicit(p, a, {ordering})"),
            "cas" => format!("{name} old = a; {}", exchange("b")),
            "inc" => format!("{name} old = 0; while (!{})", exchange("old >= a ? 0 : old + 1")),
            "dec" => format!("{name} old = 0; while (!{})", exchange("old == 0 || old > a ? a : old - 1")),
            _ => format!("{name} old = atomic_fetch_{operation}_explicit(p, a, {ordering})"),
        });
        destination.into_iter().flatten().try_for_each(|destination| self.write(destination, ty, "old"))
    }

    /// Translates `cvta`, which converts an address to or from a generic one.
    pub(super) fn convert_address(&mut self) -> Result<(), Refusal> {
        let [destination, source] = self.arguments()?;
        let ty = self.only_type()?;
        let named = self.take_space();
        let [from, to] = if self.take(&["to"]).is_some() { [Space::Generic, named] } else { [named, Space::Generic] };
        let (pointer, from) = match self.pointer(source) {
            Some(pointer) => pointer,
            None => (format!("({} uchar *){}", from.c_name(), self.read(source, Type::U64)?), from),
        };
        if ty.is_float() || [from, to].contains(&Space::Constant) {
            return Err(self.unknown());
        }
        self.write(destination, ty, &format!("(ulong)({} uchar *)(generic uchar *){pointer}", to.c_name()))
    }
}
