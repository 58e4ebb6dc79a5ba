//! Moves and conversions.

use super::{Refusal, arithmetic::flushed, function::Translator, parse::Argument, types::Type};

impl Translator<'_> {
    /// Copies a register, or packs or unpacks the parts of one.
    pub(super) fn mov(&mut self) -> Result<(), Refusal> {
        let ty = self.only_type()?;
        let part_of = |parts: &[Argument]| match (parts.len(), ty.bits) {
            (2, 16..) | (4, 32..) => Ok(Type::unsigned(ty.bits / parts.len() as u32)),
            _ => Err(self.miscounted()),
        };
        let whole = ty.as_unsigned();
        match self.arguments()? {
            [Argument::Vector(parts), source] => {
                let part = part_of(parts)?;
                self.emit(format!("{} a = {}", whole.c_name(), self.read(source, whole)?));
                let mut shifts = parts.iter().zip((0..).step_by(part.bits as usize));
                shifts.try_for_each(|(destination, shift)| self.write(destination, part, &format!("a >> {shift}")))
            }
            [destination, Argument::Vector(parts)] => {
                let part = part_of(parts)?;
                let mut values = parts.iter().map(|it| self.read(it, part)).collect::<Result<Vec<_>, _>>()?;
                while values.len() > 1 {
                    values = values.chunks(2).map(|pair| format!("upsample({}, {})", pair[1], pair[0])).collect();
                }
                self.write(destination, whole, &values[0])
            }
            [destination, source] => {
                // A register is copied bit for bit, whatever NaN it holds.
                let ty = if ty.is_float() && matches!(source, Argument::Name(_)) { whole } else { ty };
                self.write(destination, ty, &self.read(source, ty)?)
            }
        }
    }

    pub(super) fn convert(&mut self) -> Result<(), Refusal> {
        let &[to, from] = &self.types[..] else { return Err(self.unknown()) };
        let [destination, source] = self.arguments()?;
        let flushes = self.take(&["ftz"]).is_some();
        let saturates = self.take(&["sat"]).is_some();
        let to_integer = from.is_float().then(|| self.take(&["rni", "rzi", "rmi", "rpi"])).flatten();
        let rounding = to.is_float().then(|| self.take(&["rn", "rz", "rm", "rp"])).flatten();
        let (suffix, round) = match to_integer.or(rounding).map(|mode| &mode[..2]) {
            Some("rz") => ("rtz", "trunc"),
            Some("rm") => ("rtn", "floor"),
            Some("rp") => ("rtp", "ceil"),
            _ => ("rte", "rint"),
        };

        let name = to.c_name();
        let mut value = flushed(self.read(source, from)?, from, flushes);
        if !to.is_float() {
            value = match (from.is_float(), saturates) {
                (true, _) => format!("convert_{name}_sat_{suffix}({value})"),
                (false, true) => format!("convert_{name}_sat({value})"),
                (false, false) => value,
            };
            return self.write(destination, to, &value);
        }
        if to_integer.is_some() {
            value = format!("{round}({value})");
        }
        // An integer that a float cannot hold exactly is too large for a half anyway.
        if !(to.is_half() && from.is_float()) {
            value = flushed(format!("convert_{name}_{suffix}({value})"), to, flushes);
        }
        if saturates {
            value = format!("saturate({value})");
        }
        if !to.is_half() {
            return self.write(destination, to, &value);
        }
        self.emit(format!("ushort bits; vstore_half_{suffix}({value}, 0, (private half *)&bits)"));
        self.write(destination, to.as_unsigned(), "bits")
    }
}
