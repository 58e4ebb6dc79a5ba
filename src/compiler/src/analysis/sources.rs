//! What a value may be, where the kernel chooses at run time.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Alu, Function, Op, Value};

/// Follows selects and block parameters back to the values that they pass on.
pub struct Sources<'f> {
    f: &'f Function,
    arguments: SecondaryMap<Value, Vec<Value>>,
    found: FxHashMap<Value, Vec<Value>>,
}

impl<'f> Sources<'f> {
    pub fn new(f: &'f Function) -> Self {
        let mut arguments = SecondaryMap::<Value, Vec<Value>>::new();
        for edge in f.blocks.values().flat_map(|block| block.terminator.edges()) {
            f[edge.to].params.iter().zip(&edge.args).for_each(|(&param, &arg)| arguments[param].push(arg));
        }
        Self { f, arguments, found: FxHashMap::default() }
    }

    /// Those that `value` may be, each once, without any that is undefined.
    pub fn of(&mut self, value: Value) -> &[Value] {
        self.found.entry(value).or_insert_with(|| {
            let mut pending = vec![value];
            let mut seen = FxHashSet::default();
            let mut sources = Vec::new();
            while let Some(value) = pending.pop() {
                match self.f[value].op {
                    _ if !seen.insert(value) => {}
                    Op::Undef => {}
                    Op::Alu(Alu::Select) => pending.extend(&self.f[value].args[1..]),
                    Op::Param => pending.extend(&self.arguments[value]),
                    _ => sources.push(value),
                }
            }
            sources
        })
    }
}
