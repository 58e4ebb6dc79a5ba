//! The sanitiser: passes that make a kernel test itself as it runs, and [report](crate::abi::check) what fails.
//!
//! The reader gives each access its [site](crate::abi::check::Site), and leaves an [`Op::Check`](crate::ir::Op::Check)
//! beside each barrier and each use of an image or a reservation. The passes run once the launch is known.

mod accesses;
mod barriers;
mod intervals;
mod objects;
mod operations;
mod proof;
mod report;
mod roles;
mod shadow;

pub use accesses::check_accesses;
pub use barriers::check_barriers;
pub use operations::check_operations;
pub use proof::sites_in_bounds;

use crate::abi::check::{CheckInput, Checks};
use crate::abi::{Input, LaunchKey};
use crate::data::Variables;
use crate::ir::{Access, Alu, Builder, Function, Op, Ordering, Query, Scope, SlotData, Space, Type, Value, Values};
use crate::signature::{ParameterKind, Signature};

/// What the passes need to know beside the code.
pub struct Setting<'a> {
    pub checks: Checks,
    pub signature: &'a Signature,
    pub variables: &'a Variables,
    pub key: &'a LaunchKey,
    /// The size of the kernel's sub-groups.
    pub subgroup_size: u32,
}

/// Puts code before all else in a kernel.
fn at_start<T>(f: &mut Function, build: impl FnOnce(&mut Builder) -> T) -> T {
    let rest = f.add_block();
    f[rest] = std::mem::take(&mut f[Function::ENTRY]);
    let b = &mut Builder::new(f, Function::ENTRY);
    let result = build(b);
    b.jump(rest, &[]);
    result
}

/// The index of the parameter at `position` among those of its kind.
fn nth(signature: &Signature, position: u16, is_like: fn(ParameterKind) -> bool) -> Option<u32> {
    let like = (0..).zip(&signature.parameters).filter(|(_, parameter)| is_like(parameter.kind));
    like.map(|(index, _)| index).nth(position.into())
}

fn input(b: &mut Builder, input: CheckInput) -> Value {
    b.input(Input::Check(input))
}

fn local_index(b: &mut Builder) -> Value {
    let index = b.leaf(Op::Query(Query::LocalLinearId, 0), Type::I64);
    b.unsigned(index, Type::I32)
}

/// Adds `local` memory, which the group clears together before it goes on. Gives its address.
fn cleared_local(b: &mut Builder, key: &LaunchKey, words: u32) -> Value {
    let slot = b.slots.push(SlotData::new(Space::Local, 4 * u64::from(words), 4));
    let start = b.leaf(Op::Slot(slot), Type::I64);
    let range = [local_index(b), b.i32(words), b.i32(key.group_size.iter().product())];
    b.count(range, &[], |b, index, _| {
        let address = b.element(start, index, 4);
        let zero = b.i32(0);
        b.store(Access::new(Space::Local, 4), address, zero);
        Values::new()
    });
    b.push(Op::Barrier(Scope::Group, Ordering::local(Scope::Group)), Type::Tuple, &[]);
    start
}

/// A number that each work-item keeps for itself. Its slot is promoted later.
#[derive(Clone, Copy)]
struct Counter(Value);

impl Counter {
    fn new(b: &mut Builder, first: u32) -> Self {
        let counter = Self(b.temporary(4, 4));
        let first = b.i32(first);
        counter.set(b, first);
        counter
    }

    fn get(self, b: &mut Builder) -> Value {
        b.load(Access::new(Space::Private, 4), Type::I32, self.0)
    }

    fn set(self, b: &mut Builder, value: Value) {
        b.store(Access::new(Space::Private, 4), self.0, value);
    }

    fn increment(self, b: &mut Builder) {
        let count = self.get(b);
        let next = b.alu_imm(Alu::IAdd, count, 1);
        self.set(b, next);
    }
}

/// Joins any number of conditions.
trait Conditions {
    fn all(&mut self, conditions: &[Value]) -> Value;
    fn any(&mut self, conditions: &[Value]) -> Value;
}

impl Conditions for Builder<'_> {
    fn all(&mut self, conditions: &[Value]) -> Value {
        let yes = self.constant(Type::Bool, 1);
        conditions.iter().fold(yes, |so_far, &next| self.alu(Alu::And, &[so_far, next]))
    }

    fn any(&mut self, conditions: &[Value]) -> Value {
        let no = self.constant(Type::Bool, 0);
        conditions.iter().fold(no, |so_far, &next| self.alu(Alu::Or, &[so_far, next]))
    }
}
