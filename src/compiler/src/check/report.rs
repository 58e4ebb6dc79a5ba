//! The code that records a failed test.

use std::mem::offset_of;

use rustc_hash::FxHashMap;

use super::input;
use crate::abi::LaunchKey;
use crate::abi::check::{CheckInput, Instrumentation, Object, Record, Test, local_id_bits};
use crate::ir::{Access, Alu, Atomic, Builder, Op, Ordering, Query, Scope, Space, Type, Value};

pub struct Reporter<'a> {
    pub key: &'a LaunchKey,
    pub instrumentation: &'a mut Instrumentation,
    /// The copies of an instruction that inlining and unrolling have made share a record.
    tests: FxHashMap<Test, usize>,
    objects: FxHashMap<Object, usize>,
}

impl<'a> Reporter<'a> {
    pub fn new(key: &'a LaunchKey, instrumentation: &'a mut Instrumentation) -> Self {
        Self { key, instrumentation, tests: FxHashMap::default(), objects: FxHashMap::default() }
    }

    /// The number by which a record names an object.
    pub fn object(&mut self, b: &mut Builder, object: Object) -> Value {
        let all = &mut self.instrumentation.objects;
        let position = *self.objects.entry(object).or_insert_with(|| append(all, object));
        b.i32(position as u32)
    }

    /// The work-item's [number](local_id_bits).
    pub fn item(&self, b: &mut Builder) -> Value {
        let group = (0..3).rev().fold(b.i64(0), |outer, dimension| {
            let [count, id] =
                [Query::GroupCount, Query::GroupId].map(|query| b.leaf(Op::Query(query, dimension), Type::I64));
            let first = b.alu(Alu::IMul, &[outer, count]);
            b.alu(Alu::IAdd, &[first, id])
        });
        let first = b.alu_imm(Alu::Shl, group, local_id_bits(self.key.enqueued_group_size).into());
        let local = b.leaf(Op::Query(Query::LocalLinearId, 0), Type::I64);
        b.alu(Alu::Or, &[first, local])
    }

    /// Records a failure. The `details` follow one another, and those of 64 bits come first.
    pub fn report(&mut self, b: &mut Builder, test: Test, object: Value, details: &[Value]) {
        let all = &mut self.instrumentation.tests;
        let position = *self.tests.entry(test).or_insert_with(|| append(all, test));
        let records = input(b, CheckInput::Reports);
        let record = b.offset(records, (position * size_of::<Record>()) as u64);
        let count = Op::Atomic(Atomic::Add, Access::new(Space::Global, 4), Ordering::relaxed(Scope::Device));
        let one = b.i32(1);
        let earlier = b.push(count, Type::I32, &[record, one]);
        let is_first = b.alu_imm(Alu::IEq, earlier, 0);
        b.if_then(is_first, |b| {
            let item = self.item(b);
            let mut at = offset_of!(Record, object) as u64;
            for &value in [object, item].iter().chain(details) {
                let field = b.offset(record, at);
                b.store(Access::new(Space::Global, 16).after(at), field, value);
                at += b[value].ty.bytes();
            }
        });
    }

    pub fn report_if(&mut self, b: &mut Builder, fails: Value, test: Test, object: Value, details: &[Value]) {
        b.if_then(fails, |b| self.report(b, test, object, details));
    }
}

fn append<T>(list: &mut Vec<T>, new: T) -> usize {
    list.push(new);
    list.len() - 1
}
