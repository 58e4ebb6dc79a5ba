//! `printf`, which appends a record to the buffer that [`Input::Printf`] describes.

use super::decode::{Id, Result};
use super::function::Translator;
use crate::Problem;
use crate::abi::Input;
use crate::ir::{Access, Alu, Space, Type, Value};

impl Translator<'_> {
    pub(super) fn printf(&mut self, operands: &[Id]) -> Result<Value> {
        let (&format, arguments) = operands.split_first().ok_or(Problem::MissingOperand)?;
        let mut record = vec![self.pointer(format)?.address];
        for &argument in arguments {
            let value = self.value(argument)?;
            let (ty, count @ ..=16) = self.module.shape(value.ty)? else { return Err(Problem::Types) };
            record.push(self.b.i64(count as u64 | ty.bytes() << 8 | u64::from(ty.is_float()) << 16));
            for lane in value.lanes {
                let bits = self.b.as_int(lane);
                record.push(self.b.unsigned(bits, Type::I64));
            }
        }
        let length = record.len() as u32 + 1;
        record.insert(0, self.b.i64(length.into()));

        let args = [self.b.input(Input::Printf), self.b.i32(length)];
        let start = self.scalar_builtin("printf_claim", &args)?;
        let fits = self.b.alu_imm(Alu::INe, start, 0);
        self.b.if_then(fits, |b| {
            for (index, &word) in (0..).zip(&record) {
                let address = b.offset(start, 8 * index);
                b.store(Access::new(Space::Global, 8), address, word);
            }
        });
        let [success, failure] = [0, u32::MAX].map(|status| self.b.i32(status));
        Ok(self.b.select(fits, success, failure))
    }
}
