//! The builtins that arrive as imports with mangled names: SPIR-V has no instruction for them, or some producer does
//! not know the one that it has.

use super::Prototype;
use super::decode::{Id, Result};
use super::function::Translator;
use super::reductions::Span;
use crate::Problem;
use crate::abi::image::Field;
use crate::ir::{Access, Alu, Atomic, Op, Ordering, Scan, Scope, Type, Value, Values};

impl Translator<'_> {
    /// The result of a call, if the callee is one of them.
    pub(super) fn mangled(&mut self, callee: &Prototype, ids: &[Id]) -> Result<Option<Values>> {
        let name = || {
            let rest = callee.name.strip_prefix("_Z")?;
            let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
            rest.get(..length.parse().ok()?)
        };
        let Some(name) = name() else { return Ok(None) };
        // The letters of the unsigned types, one of which would be the last parameter's.
        let is_signed = callee.name.ends_with("Dh") || !callee.name.ends_with(['h', 't', 'j', 'm']);
        let atomic = name.strip_prefix("atomic_").or(name.strip_prefix("atom_"));
        let clock = name.strip_prefix("clock_read_").map(|rest| rest.trim_start_matches("hilo_"));
        Ok(Some(match (name, clock, callee.returns.first()) {
            (_, Some("device" | "work_group"), Some(&ty)) => self.clock(Scope::Device, ty),
            (_, Some("sub_group"), Some(&ty)) => self.clock(Scope::Subgroup, ty),
            ("async_work_group_copy_2D2D" | "async_work_group_copy_3D3D", ..) => self.copy_block(name, ids)?,
            ("async_work_group_copy_fence", ..) => {
                self.await_copies(Scope::Group);
                Values::new()
            }
            (_, _, Some(Type::F16)) if let Some(operation) = name.strip_prefix("atomic_fetch_") => {
                Values::from_slice(&[self.update_half(operation.trim_end_matches("_explicit"), ids)?])
            }
            (_, _, Some(&ty)) if let Some(operation @ ("inc" | "dec" | "min" | "max" | "xchg")) = atomic => {
                self.old_atomic(operation, ty, is_signed, ids)?
            }
            ("get_image_channel_order", ..) => {
                const CLK_R: u64 = 0x10b0;
                let (dimensions, image) = self.image_operand(*ids.first().ok_or(Problem::MissingOperand)?)?;
                let index = self.fields(dimensions, image[0], &[Field::Order])[0];
                Values::from_slice(&[self.b.alu_imm(Alu::IAdd, index, CLK_R)])
            }
            (_, _, Some(&to))
                if let Some((ty, rounding)) =
                    name.strip_prefix("convert_").and_then(|rest| rest.split_once("_sat_rt")) =>
            {
                let rounding =
                    ["e", "z", "p", "n"].into_iter().position(|mode| mode == rounding).map(|mode| mode as u32);
                let signs = (is_signed, !ty.starts_with('u'));
                self.map(ids, callee.returns.len(), |t, [value]| t.convert(value, to, signs, rounding, true))?
            }
            _ if let Some(rest) = name.strip_prefix("work_group_") => return self.over_group(rest, ids),
            _ => return self.packed_dot(name, ids),
        }))
    }

    /// One of OpenCL 1.x, which orders nothing.
    fn old_atomic(&mut self, operation: &str, ty: Type, is_signed: bool, ids: &[Id]) -> Result<Values> {
        let id = |index: usize| ids.get(index).copied().ok_or(Problem::MissingOperand);
        let pointer = self.pointer(id(0)?)?;
        let (atomic, operand) = match operation {
            "inc" => (Atomic::Add, self.b.constant(ty, 1)),
            "dec" => (Atomic::Add, self.b.constant(ty, u64::MAX)),
            "min" => (if is_signed { Atomic::SMin } else { Atomic::UMin }, self.scalar(id(1)?)?),
            "max" => (if is_signed { Atomic::SMax } else { Atomic::UMax }, self.scalar(id(1)?)?),
            _ => (Atomic::Exchange, self.scalar(id(1)?)?),
        };
        let operation = Op::Atomic(atomic, Access::new(pointer.space, ty.bytes()), Ordering::relaxed(Scope::Device));
        let args = [pointer.address, self.b.as_int(operand)];
        let old = self.b.push(operation, ty.as_int(), &args);
        Ok(Values::from_slice(&[self.b.bitcast(old, ty)]))
    }

    /// Any order but `memory_order_relaxed`, which is zero, is taken for the strongest.
    fn update_half(&mut self, operation: &str, ids: &[Id]) -> Result<Value> {
        let &[pointer, operand, ref rest @ ..] = ids else { return Err(Problem::MissingOperand) };
        let pointer = self.pointer(pointer)?;
        let operand = self.scalar(operand)?;
        let (atomic, operand) = match operation {
            "add" => (Atomic::FAdd, operand),
            "sub" => (Atomic::FAdd, self.b.alu(Alu::FNeg, &[operand])),
            "min" => (Atomic::FMin, operand),
            "max" => (Atomic::FMax, operand),
            _ => return Err(Problem::Types),
        };
        let mut ordering = Ordering::relaxed(Scope::Device);
        if rest.first().is_none_or(|&order| self.module.integer(order) != Ok(0)) {
            ordering = Ordering { global: true, sequential: true, ..Ordering::local(Scope::Device) };
        }
        let args = [pointer.address, self.b.as_int(operand)];
        let old = self.b.push(Op::Atomic(atomic, Access::new(pointer.space, 2), ordering), Type::I16, &args);
        Ok(self.b.bitcast(old, Type::F16))
    }

    /// Computes the likes of `work_group_scan_inclusive_logical_and`, given the name from `scan` on.
    fn over_group(&mut self, name: &str, ids: &[Id]) -> Result<Option<Values>> {
        let scans =
            [("reduce_", Scan::Reduce), ("scan_inclusive_", Scan::Inclusive), ("scan_exclusive_", Scan::Exclusive)];
        let found = scans.into_iter().find_map(|(prefix, scan)| name.strip_prefix(prefix).zip(Some(scan)));
        let (Some((operation, scan)), &[id]) = (found, ids) else { return Ok(None) };
        let value = self.scalar(id)?;
        let span = Span { scope: Scope::Group, scan, cluster: 0 };
        let alu = match operation.trim_start_matches("logical_") {
            "mul" if self.b[value].ty.is_float() => Alu::FMul,
            "mul" => Alu::IMul,
            "and" => Alu::And,
            "or" => Alu::Or,
            "xor" => Alu::Xor,
            _ => return Ok(None),
        };
        let result = if operation.starts_with("logical_") {
            let flag = self.b.alu_imm(Alu::INe, value, 0);
            let flag = self.combine(span, alu, flag)?;
            self.flag_as_integer(flag)
        } else {
            self.combine(span, alu, value)?
        };
        Ok(Some(Values::from_slice(&[result])))
    }

    /// Computes the likes of `dot_acc_sat_4x8packed_us_int`.
    fn packed_dot(&mut self, name: &str, ids: &[Id]) -> Result<Option<Values>> {
        let (accumulates, signs) = match name.split_once("_4x8packed_") {
            Some((kind @ ("dot" | "dot_acc_sat"), signs)) => (kind != "dot", signs),
            _ => return Ok(None),
        };
        let extensions = match signs {
            "uu_uint" => [Alu::ZExt, Alu::ZExt],
            "us_int" => [Alu::ZExt, Alu::SExt],
            "su_int" => [Alu::SExt, Alu::ZExt],
            "ss_int" => [Alu::SExt, Alu::SExt],
            _ => return Ok(None),
        };
        Ok(Some(Values::from_slice(&[self.dot(Type::I32, extensions, accumulates, ids)?])))
    }
}
