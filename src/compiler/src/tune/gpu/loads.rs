//! Marks the loads of memory that nothing changes, and moves loads above the stores that cannot affect them.
//!
//! A marked load from a uniform address can be a scalar one, and no barrier makes a marked load pass the caches. Loads
//! that follow one another wait for memory together, and neighbours among them can be combined.
//!
//! ```text
//! x = load a; store b, x; y = load a + 4; store b + 4, y   ->   x = load a; y = load a + 4; store b, x; store b + 4, y
//! ```

use std::mem::take;

use crate::abi::LaunchKey;
use crate::analysis::Aliasing;
use crate::ir::{Access, Function, Op, Space, Value};
use crate::signature::Signature;

/// Each store that is held back keeps its value and its address in registers.
const MAX_HELD_STORES: usize = 8;

pub fn start_loads_early(f: &mut Function, signature: &Signature, key: &LaunchKey) {
    let aliasing = Aliasing::new(f, signature, key);
    let is_plain = |access: Access| access.is_in(Space::Global) && !access.volatile;
    for block in f.blocks.keys() {
        // The stores that a load may yet pass all lie in `body[first..]`.
        let mut body = Vec::new();
        let mut passable = Vec::<Value>::new();
        let mut first = 0;
        for value in take(&mut f[block].body) {
            body.push(value);
            match f[value].op {
                Op::Load(access) if is_plain(access) => {
                    let read_only = aliasing.is_unchanged(f[value].args[0]);
                    f[value].op = Op::Load(Access { read_only, ..access });
                    let may_alias = |&store: &Value| !read_only && aliasing.may_alias(f, [store, value]);
                    if passable.len() >= MAX_HELD_STORES || passable.iter().any(may_alias) {
                        passable.clear();
                    } else if !passable.is_empty() {
                        let tail = body.split_off(first);
                        body.extend(tail.into_iter().filter(|value| !passable.contains(value)));
                        first = body.len();
                        body.extend(&passable);
                    }
                }
                Op::Store(access) if is_plain(access) => {
                    first = if passable.is_empty() { body.len() - 1 } else { first };
                    passable.push(value);
                }
                op if op.has_effect() => passable.clear(),
                _ => {}
            }
        }
        f[block].body = body;
    }
}
