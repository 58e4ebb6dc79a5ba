//! `printf`, which appends a record to the buffer that [`Input::Printf`] describes.

use super::decode::{Id, Result};
use super::function::Translator;
use super::types::Kind;
use crate::Problem;
use crate::abi::Input;
use crate::ir::{Access, Alu, Op, Space, Symbol, Type, Value, Values};

const IS_FLOAT: u64 = 1 << 16;
const IS_WIDE: u64 = 1 << 17;

/// The format or an argument, as a record holds it.
struct Field {
    /// The low half of its first word.
    head: Value,
    words: Values,
    /// For what may be a string that the host cannot read: its address, and its size with a terminator or else zero.
    text: Option<[Value; 2]>,
}

impl Translator<'_> {
    pub(super) fn printf(&mut self, operands: &[Id]) -> Result<Value> {
        let (&format, arguments) = operands.split_first().ok_or(Problem::MissingOperand)?;
        let pointer = self.pointer(format)?;
        let format = self.generic(pointer);
        let no_limit = self.b.i32(u32::MAX);
        let text = self.text(pointer.address, format, |_| Ok(no_limit))?;
        let mut fields = vec![Field { head: no_limit, words: Values::from_slice(&[pointer.address]), text }];
        for (&argument, index) in arguments.iter().zip(0..) {
            // It is the precision, if the conversion has `.*`.
            let previous = fields[index].words[0];
            let mut field = self.field(argument)?;
            if let Ok(pointer) = self.pointer(argument) {
                let string = self.generic(pointer);
                field.text = self.text(pointer.address, string, |t| {
                    let args = [format, t.b.i32(index as u32), t.b.unsigned(previous, Type::I32)];
                    t.scalar_builtin("printf_precision", &args)
                })?;
            }
            fields.push(field);
        }

        let mut length = self.b.i32(fields.iter().map(|field| 1 + field.words.len() as u32).sum());
        for [_, size] in fields.iter().filter_map(|field| field.text) {
            let rounded = self.b.alu_imm(Alu::IAdd, size, 7);
            let words = self.b.alu_imm(Alu::LShr, rounded, 3);
            length = self.b.alu(Alu::IAdd, &[length, words]);
        }
        fields[0].head = length;
        let args = [self.b.input(Input::Printf), length];
        let start = self.scalar_builtin("printf_claim", &args)?;
        let fits = self.b.alu_imm(Alu::INe, start, 0);
        let (copy, _) = self.module.builtin("printf_copy").ok_or(Problem::Unsupported("printing a string".into()))?;
        self.b.if_then(fits, |b| {
            let mut at = start;
            for Field { head, words, text } in &fields {
                let size = text.map_or(b.i32(0), |[_, size]| size);
                for word in [b.concat(*head, size)].into_iter().chain(words.iter().copied()) {
                    b.store(Access::new(Space::Global, 8), at, word);
                    at = b.offset(at, 8);
                }
                if let Some([string, size]) = *text {
                    at = b.call(copy, &[at, string, size], &[Type::I64])[0];
                }
            }
        });
        let [success, failure] = [0, u32::MAX].map(|status| self.b.i32(status));
        Ok(self.b.select(fits, success, failure))
    }

    fn field(&mut self, argument: Id) -> Result<Field> {
        let value = self.value(argument)?;
        let (components, flags) = match self.module.ty(value.ty)?.kind {
            Kind::Wide(128) => (value.components, IS_WIDE | 8 << 8),
            _ => {
                let (ty, ..=16) = self.module.shape(value.ty)? else { return Err(Problem::Types) };
                (value.components, ty.bytes() << 8 | if ty.is_float() { IS_FLOAT } else { 0 })
            }
        };
        let word = |&component: &Value| {
            let bits = self.b.as_int(component);
            self.b.unsigned(bits, Type::I64)
        };
        let words = components.iter().map(word).collect();
        Ok(Field { head: self.b.constant(Type::I32, components.len() as u64 | flags), words, text: None })
    }

    /// Measures a string up to a `limit`, unless it is a constant of the program, of which the host has a copy.
    fn text(
        &mut self,
        address: Value,
        generic: Value,
        limit: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Option<[Value; 2]>> {
        let is_constant = |index: u32| {
            let variable = &self.module.variables[index as usize];
            variable.read_only && !variable.linkage.is_import()
        };
        if matches!(self.b[self.b.root(address)].op, Op::Variable(Symbol::Program(index)) if is_constant(index)) {
            return Ok(None);
        }
        let limit = limit(self)?;
        Ok(Some([generic, self.scalar_builtin("printf_measure", &[generic, limit])?]))
    }
}
