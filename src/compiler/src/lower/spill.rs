//! Keeps the parameters of wide joins in private memory, as a stack keeps what real calls save.
//!
//! The loop of a kernel with [subroutines](crate::program) carries every routine's saved values through every join.
//! Drivers' compilers take time and memory that grow with the square of such phis, and no GPU has the registers for
//! them. A value that only passes through a join keeps its cell, and so costs nothing there:
//!
//! ```text
//! b1(x, y):                          b1:
//!     z = iadd x, 1            ->        x = load cells[0]; z = iadd x, 1
//!     jump b1(z, y)                      store cells[0], z; jump b1
//! ```

use std::collections::VecDeque;
use std::mem::take;

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::abi::Input;
use crate::analysis::{Cfg, reachable};
use crate::ir::{Access, Alu, Array, ArrayData, Block, Builder, Edge, Function, Op, Place, Space, Type, Value};

/// With fewer parameters than this, a join's values are left to a GPU's registers.
pub const WIDE_JOIN: usize = 32;

/// The types of the cells.
const WORDS: [Type; 2] = [Type::I32, Type::I64];

/// An index into [`WORDS`], and one into the array of that type.
type Cell = (usize, u32);

/// Spills the parameters of each block that has `least` or more.
pub fn spill_parameters(f: &mut Function, least: usize) -> bool {
    let cfg = Cfg::new(f);
    let joins: Vec<_> = cfg.order.iter().copied().filter(|&block| f[block].params.len() >= least).collect();
    if joins.is_empty() {
        return false;
    }
    let (cells, lengths) = Allocator::new(f, &cfg, &joins).allocate(f, &joins);
    let arrays = [0, 1].map(|word| (lengths[word] > 0).then(|| add_array(f, WORDS[word], lengths[word])));
    let memory = Memory { cells, arrays };
    cfg.order.iter().for_each(|&block| memory.rewrite(&mut Builder::new(f, block)));
    joins.iter().for_each(|&block| f[block].params.clear());
    true
}

/// Adds an array that a driver cannot turn back into phis, since it does not know the index of one store.
fn add_array(f: &mut Function, element: Type, length: u32) -> Array {
    let array = f.arrays.push(ArrayData { space: Space::Private, element, length });
    let body = take(&mut f[Function::ENTRY].body);
    let mut b = Builder::new(f, Function::ENTRY);
    let index = b.input_word(Input::Zero, 0);
    let one = b.constant(element, 1);
    b.store(Access::at(Place::Element(array), 1), index, one);
    f[Function::ENTRY].body.extend(body);
    array
}

/// Two parameters can share a cell unless both are live at the start of one block.
struct Allocator {
    /// For each parameter: its own block, and the others at whose start it is live.
    live: FxHashMap<Value, Vec<Block>>,
    /// For each parameter: those that are passed to it, or to which it is passed.
    related: SecondaryMap<Value, Vec<Value>>,
    /// For each cell: the blocks at whose start it holds something.
    occupied: [Vec<EntitySet<Block>>; 2],
    cells: FxHashMap<Value, Cell>,
}

impl Allocator {
    fn new(f: &Function, cfg: &Cfg, joins: &[Block]) -> Self {
        let params = || joins.iter().flat_map(|&join| f[join].params.iter().map(move |&param| (param, join)));
        let mut users: FxHashMap<_, _> = params().map(|(param, _)| (param, Vec::new())).collect();
        let mut related = SecondaryMap::<Value, Vec<Value>>::new();
        for &block in &cfg.order {
            let operands = f[block].body.iter().flat_map(|&value| f[value].args.iter().copied());
            for value in operands.chain(f[block].terminator.uses()) {
                users.entry(value).and_modify(|blocks| blocks.push(block));
            }
            for edge in f[block].terminator.edges() {
                for (&param, &arg) in f[edge.to].params.iter().zip(&edge.args) {
                    if users.contains_key(&param) && users.contains_key(&arg) {
                        related[param].push(arg);
                        related[arg].push(param);
                    }
                }
            }
        }
        let live_blocks = |(param, home): (Value, Block)| {
            let earlier = |block: Block| if block == home { &[] } else { cfg.predecessors(block) }.iter().copied();
            let others = reachable(users[&param].iter().copied(), earlier).into_iter().filter(|&block| block != home);
            (param, [home].into_iter().chain(others).collect())
        };
        Self {
            live: params().map(live_blocks).collect(),
            related,
            occupied: Default::default(),
            cells: Default::default(),
        }
    }

    /// Gives each parameter's cell, and the length of each array.
    fn allocate(mut self, f: &Function, joins: &[Block]) -> (FxHashMap<Value, Cell>, [u32; 2]) {
        for &join in joins {
            let mut placed = VecDeque::new();
            for &param in &f[join].params {
                let word = usize::from(f[param].ty.bits() > 32);
                if !self.cells.contains_key(&param) {
                    placed.extend((0..).find(|&index| self.try_place(param, (word, index))).map(|_| param));
                }
            }
            // Each cell spreads along the edges, so that they have nothing to copy.
            while let Some(param) = placed.pop_front() {
                let cell = self.cells[&param];
                for other in take(&mut self.related[param]) {
                    if !self.cells.contains_key(&other) && self.try_place(other, cell) {
                        placed.push_back(other);
                    }
                }
            }
        }
        (self.cells, self.occupied.map(|cells| cells.len() as u32))
    }

    /// The cell may be the first one past the array's end.
    fn try_place(&mut self, param: Value, cell @ (word, index): Cell) -> bool {
        let cells = &mut self.occupied[word];
        cells.resize_with(cells.len().max(index as usize + 1), EntitySet::new);
        let occupied = &mut cells[index as usize];
        let is_free = !self.live[&param].iter().any(|&block| occupied.contains(block));
        if is_free {
            occupied.extend(self.live[&param].iter().copied());
            self.cells.insert(param, cell);
        }
        is_free
    }
}

struct Memory {
    cells: FxHashMap<Value, Cell>,
    arrays: [Option<Array>; 2],
}

impl Memory {
    /// Makes a block load each spilled value before its first use, and store its arguments as it leaves.
    fn rewrite(&self, b: &mut Builder) {
        let block = b.block;
        let mut loaded = FxHashMap::default();
        let mut current = |b: &mut Builder, value: Value| match self.cells.get(&value) {
            Some(&cell) => *loaded.entry(value).or_insert_with(|| self.load(b, cell, b[value].ty)),
            None => value,
        };
        for value in take(&mut b[block].body) {
            b[value].args = b[value].args.clone().into_iter().map(|arg| current(b, arg)).collect();
            b.place(value);
        }

        // Every load comes before any store, since an edge may exchange two cells.
        let mut terminator = take(&mut b[block].terminator);
        let mut stores = Vec::new();
        for edge in terminator.edges_mut() {
            let mut own = Vec::new();
            for (param, arg) in b[edge.to].params.clone().into_iter().zip(take(&mut edge.args)) {
                match self.cells.get(&param) {
                    None => edge.args.push(arg),
                    Some(cell) if self.cells.get(&arg) == Some(cell) || b[arg].op == Op::Undef => {}
                    Some(&cell) => own.push((cell, current(b, arg))),
                }
            }
            stores.push(own);
        }
        terminator.map_uses(|value| current(b, value));
        let branches = stores.len() > 1;
        for (edge, stores) in terminator.edges_mut().iter_mut().zip(stores).filter(|(_, stores)| !stores.is_empty()) {
            if branches {
                b.block = b.add_block();
                b.jump(edge.to, &[]);
                *edge = Edge::new(b.block, &[]);
            }
            stores.into_iter().for_each(|(cell, value)| self.store(b, cell, value));
        }
        b[block].terminator = terminator;
    }

    fn access(&self, word: usize) -> Access {
        Access::at(Place::Element(self.arrays[word].expect("a cell lies in it")), 1)
    }

    fn load(&self, b: &mut Builder, (word, index): Cell, ty: Type) -> Value {
        let index = b.i32(index);
        let bits = b.load(self.access(word), WORDS[word], index);
        if ty == Type::Bool {
            return b.alu_imm(Alu::INe, bits, 0);
        }
        let bits = b.unsigned(bits, ty.as_int());
        b.bitcast(bits, ty)
    }

    fn store(&self, b: &mut Builder, (word, index): Cell, value: Value) {
        let bits = if b[value].ty == Type::Bool {
            let [one, zero] = [1, 0].map(|number| b.i32(number));
            b.select(value, one, zero)
        } else {
            let bits = b.as_int(value);
            b.unsigned(bits, WORDS[word])
        };
        let index = b.i32(index);
        b.store(self.access(word), index, bits);
    }
}
