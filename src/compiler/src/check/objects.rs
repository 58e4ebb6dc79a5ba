//! Which object each address points into, and how far.
//!
//! A pointer is *tracked* if it comes from arguments and variables by offsets and choices alone. Its object's bounds
//! then travel beside it, through the same choices, so it cannot pass into a neighbour unseen. Any other pointer, such
//! as one from memory, is looked up among all the objects that it may reach.

use std::mem::offset_of;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::report::Reporter;
use super::{at_start, input, nth};
use crate::abi::Input;
use crate::abi::check::{CELL_BYTES, CheckInput, Extent, Object, Site, Writes};
use crate::analysis::{AliasSet, Cfg, Pointers, computed_from};
use crate::data::Variables;
use crate::ir::{Access, Alu, Builder, Function, Label, Op, Space, Type, Value, Values};
use crate::signature::{ParameterKind, Signature};

/// Where a pointer stands. All but `object` have 64 bits.
#[derive(Clone, Copy)]
pub struct Bounds {
    /// As a record names it.
    pub object: Value,
    pub offset: Value,
    pub size: Value,
    /// One of [`Writes`].
    pub writes: Value,
    /// The address of its shadow memory, or for `local` memory the offset within the group's.
    pub shadow: Value,
}

impl Bounds {
    const TYPES: [Type; 5] = [Type::I32, Type::I64, Type::I64, Type::I64, Type::I64];

    fn to_array(self) -> [Value; 5] {
        [self.object, self.offset, self.size, self.writes, self.shadow]
    }

    fn from_array([object, offset, size, writes, shadow]: [Value; 5]) -> Self {
        Self { object, offset, size, writes, shadow }
    }

    fn select(b: &mut Builder, condition: Value, then: Self, otherwise: Self) -> Self {
        let [then, otherwise] = [then, otherwise].map(Self::to_array);
        Self::from_array(std::array::from_fn(|field| b.select(condition, then[field], otherwise[field])))
    }

    /// Those of an object with no bytes.
    fn empty(b: &mut Builder, reporter: &mut Reporter, object: Object) -> Self {
        let zero = b.i64(0);
        let writes = b.i64(Writes::Dropped as u64);
        Self { object: reporter.object(b, object), offset: zero, size: zero, writes, shadow: zero }
    }
}

/// Whose object a pointer may point into.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Provenance {
    /// Null, or nothing that has been seen yet.
    #[default]
    Null,
    /// A temporary of the compiler's.
    Temporary,
    /// An argument or a variable of the program's.
    Program,
    Untracked,
    /// The memory of a pipe, an image, a table of the library's or the like.
    Driver,
}

/// The operands whose object a result points into.
fn sources(f: &Function, value: Value) -> &[Value] {
    match (f[value].op, &f[value].args[..]) {
        (Op::Alu(Alu::Offset) | Op::Generic(_), [base, ..]) => std::slice::from_ref(base),
        (Op::Alu(Alu::Select), [_, arms @ ..]) => arms,
        _ => &[],
    }
}

pub fn provenances(f: &Function, signature: &Signature, variables: &Variables) -> SecondaryMap<Value, Provenance> {
    let kind = |index: u32| signature.parameters[index as usize].kind;
    let is_buffer = |index| matches!(kind(index), ParameterKind::Global | ParameterKind::Constant);
    let cfg = Cfg::new(f);
    let (from_address, _) =
        computed_from(f, &cfg, |op| matches!(op, Op::Input(Input::Argument(index), _) if is_buffer(index)));
    let of_root = |value: Value| match (f[value].op, f.as_input(value)) {
        (Op::Const(0) | Op::Undef, _) => Provenance::Null,
        (Op::Slot(slot), _) if f[slot].label == Label::None => Provenance::Temporary,
        (Op::Variable(symbol), _) if variables[symbol].site == Site::NONE => Provenance::Driver,
        (Op::Slot(_) | Op::Variable(_), _) => Provenance::Program,
        (_, Some(Input::Argument(index))) if is_buffer(index) => Provenance::Program,
        // A number that is passed by value may be the address of anything.
        (_, Some(Input::Argument(index))) if matches!(kind(index), ParameterKind::Value { .. }) => {
            Provenance::Untracked
        }
        (_, Some(Input::Embedded(_))) => Provenance::Untracked,
        (_, Some(_)) => Provenance::Driver,
        _ => Provenance::Untracked,
    };

    let mut users = SecondaryMap::<Value, Vec<Value>>::new();
    let mut pending: Vec<_> = f.used_leaves().into_iter().map(|leaf| (leaf, of_root(leaf))).collect();
    for &block in &cfg.order {
        for &value in &f[block].body {
            sources(f, value).iter().for_each(|&source| users[source].push(value));
            match f.operands_of(Alu::Offset, value) {
                // Programs do write `a[b - a]`, and add addresses to null.
                Some([base, offset]) if from_address[offset] || f.bits(base).is_some() => {
                    let is_slot = matches!(f[f.root(base)].op, Op::Slot(_));
                    pending.extend((!is_slot).then_some((value, Provenance::Untracked)));
                }
                _ if sources(f, value).is_empty() => pending.push((value, of_root(value))),
                _ => {}
            }
        }
        for edge in f[block].terminator.edges() {
            edge.args.iter().zip(&f[edge.to].params).for_each(|(&arg, &param)| users[arg].push(param));
        }
    }
    let mut found = SecondaryMap::<Value, Provenance>::new();
    while let Some((value, provenance)) = pending.pop() {
        if provenance > found[value] {
            found[value] = provenance;
            pending.extend(users[value].iter().map(|&user| (user, provenance)));
        }
    }
    found
}

/// The bytes that share a cell of shadow memory.
#[derive(Clone, Copy)]
pub struct Granules {
    pub local: u64,
    pub global: u64,
}

pub struct Objects<'a> {
    signature: &'a Signature,
    variables: &'a Variables,
    granules: Granules,
    bounds: FxHashMap<Value, Bounds>,
    /// The addresses of the slots that an untracked pointer may reach.
    exposed: Vec<Value>,
    /// The size of the shadow of all `local` objects.
    pub local_shadow_bytes: u64,
}

impl<'a> Objects<'a> {
    pub fn new(signature: &'a Signature, variables: &'a Variables, granules: Granules) -> Self {
        Self {
            signature,
            variables,
            granules,
            bounds: FxHashMap::default(),
            exposed: Vec::new(),
            local_shadow_bytes: 0,
        }
    }

    /// Adds the code that computes the bounds of these tracked addresses.
    pub fn track(&mut self, f: &mut Function, reporter: &mut Reporter, addresses: impl Iterator<Item = Value>) {
        let cfg = Cfg::new(f);
        let pointers = Pointers::new(f);
        let is_exposed = |&address: &Value| pointers.region(address) == AliasSet::Exposed;
        self.exposed = pointers.slots.iter().map(|&(_, address)| address).filter(is_exposed).collect();

        let mut incoming = SecondaryMap::<Value, Vec<Value>>::new();
        for edge in cfg.order.iter().flat_map(|&block| f[block].terminator.edges()) {
            f[edge.to].params.iter().zip(&edge.args).for_each(|(&param, &arg)| incoming[param].push(arg));
        }
        let mut is_needed = SecondaryMap::<Value, bool>::new();
        let mut roots = Vec::new();
        let mut pending: Vec<_> = addresses.chain(self.exposed.iter().copied()).collect();
        while let Some(value) = pending.pop() {
            if !std::mem::replace(&mut is_needed[value], true) {
                let before = pending.len();
                pending.extend(sources(f, value).iter().chain(&incoming[value]));
                roots.extend((pending.len() == before).then_some(value));
            }
        }

        // The positions of the parameters that are tracked pointers.
        let mut positions = SecondaryMap::<_, Vec<usize>>::new();
        for &block in &cfg.order {
            positions[block] = (0..f[block].params.len()).filter(|&at| is_needed[f[block].params[at]]).collect();
            for &position in &positions[block] {
                let bounds = Bounds::from_array(Bounds::TYPES.map(|ty| f.add_param(block, ty)));
                self.bounds.insert(f[block].params[position], bounds);
            }
        }
        at_start(f, |b| {
            for root in roots {
                let bounds = self.of_root(b, reporter, root);
                self.bounds.insert(root, bounds);
            }
        });
        for block in Cfg::new(f).order {
            let b = &mut Builder::new(f, block);
            for value in std::mem::take(&mut b[block].body) {
                b.place(value);
                if is_needed[value] && !sources(b, value).is_empty() {
                    let bounds = self.derive(b, value);
                    self.bounds.insert(value, bounds);
                }
            }
            for edge in b[block].terminator.edges_mut() {
                let passed: Values = positions[edge.to].iter().map(|&position| edge.args[position]).collect();
                edge.args.extend(passed.iter().flat_map(|pointer| self.bounds[pointer].to_array()));
            }
        }
    }

    fn derive(&self, b: &mut Builder, value: Value) -> Bounds {
        match (b[value].op, &b[value].args.clone()[..]) {
            (Op::Alu(Alu::Select), &[condition, then, otherwise]) => {
                Bounds::select(b, condition, self.bounds[&then], self.bounds[&otherwise])
            }
            (Op::Alu(Alu::Offset), &[base, bytes]) => {
                let base = self.bounds[&base];
                Bounds { offset: b.alu(Alu::IAdd, &[base.offset, bytes]), ..base }
            }
            (_, args) => self.bounds[&args[0]],
        }
    }

    fn of_root(&mut self, b: &mut Builder, reporter: &mut Reporter, root: Value) -> Bounds {
        let mut fixed = |b: &mut Builder, object, bytes| {
            let size = b.i64(bytes);
            let writes = b.i64(Writes::Allowed as u64);
            Bounds { size, writes, ..Bounds::empty(b, reporter, object) }
        };
        match (b[root].op, b.argument(root)) {
            (Op::Slot(slot), _) => {
                let data = b[slot];
                let variable = |site| Object::Variable { site, bytes: data.size };
                let mut bounds = match data.label {
                    Label::None => fixed(b, variable(Site::NONE), data.size),
                    Label::Variable(site) => fixed(b, variable(site), data.size),
                    Label::LocalArgument(position) => {
                        let index = nth(self.signature, position, |kind| kind == ParameterKind::Local).unwrap_or(0);
                        // The slot may be larger, so that launches share the shader.
                        let size = input(b, CheckInput::Size(index as u16));
                        Bounds { size, ..fixed(b, Object::Argument(index), 0) }
                    }
                };
                if data.space == Space::Local {
                    bounds.shadow = b.i64(self.local_shadow_bytes);
                    self.local_shadow_bytes += data.size.next_multiple_of(4).div_ceil(self.granules.local) * CELL_BYTES;
                }
                bounds
            }
            (Op::Variable(symbol), _) => {
                let variable = &self.variables[symbol];
                let bounds = fixed(b, Object::Variable { site: variable.site, bytes: variable.size }, variable.size);
                if variable.read_only {
                    return Bounds { writes: b.i64(Writes::Dropped as u64), ..bounds };
                }
                let cells = input(b, CheckInput::Shadow(self.signature.parameters.len() as u16));
                let own = b.offset(cells, self.variables.offset(symbol) / self.granules.global * CELL_BYTES);
                // Like any extent, the program's data has shadow memory only up to a limit.
                let end = b.i64(self.variables.offset(symbol) + variable.size);
                let limit = input(b, CheckInput::ShadowedBytes);
                let is_shadowed = b.alu(Alu::ULe, &[end, limit]);
                Bounds { shadow: b.select(is_shadowed, own, bounds.shadow), ..bounds }
            }
            (_, Some(index)) => {
                let [offset, size, writes, shadow] =
                    [CheckInput::Offset, CheckInput::Size, CheckInput::Writes, CheckInput::Shadow]
                        .map(|of| input(b, of(index as u16)));
                Bounds { object: reporter.object(b, Object::Argument(index)), offset, size, writes, shadow }
            }
            _ => Bounds::empty(b, reporter, Object::Unknown),
        }
    }

    /// The bounds of a tracked address.
    pub fn of(&self, address: Value) -> Bounds {
        self.bounds[&address]
    }

    /// Finds the slot of `space` that holds an address.
    pub fn find_slot(&self, b: &mut Builder, reporter: &mut Reporter, space: Space, address: Value) -> Bounds {
        let mut found = Bounds::empty(b, reporter, Object::Nothing);
        for &start in &self.exposed {
            if matches!(b[start].op, Op::Slot(slot) if b[slot].space == space) {
                let own = Bounds { offset: b.alu(Alu::ISub, &[address, start]), ..self.bounds[&start] };
                let is_inside = b.alu(Alu::ULt, &[own.offset, own.size]);
                found = Bounds::select(b, is_inside, own, found);
            }
        }
        found
    }

    /// Finds the extent that holds `bytes` at a global address. Of several, it takes one that may be written.
    pub fn find_extent(b: &mut Builder, reporter: &mut Reporter, address: Value, bytes: u64) -> Bounds {
        let table = input(b, CheckInput::Extents);
        let count = input(b, CheckInput::ExtentCount);
        let range = [b.i32(0), b.unsigned(count, Type::I32), b.i32(1)];
        let none = Bounds::empty(b, reporter, Object::Unknown);
        let found = b.count(range, &none.to_array(), |b, index, so_far| {
            let so_far = Bounds::from_array(std::array::from_fn(|field| so_far[field]));
            let extent = b.element(table, index, size_of::<Extent>() as u64);
            let fields = [
                offset_of!(Extent, start),
                offset_of!(Extent, size),
                offset_of!(Extent, writes),
                offset_of!(Extent, shadow),
            ];
            let [start, size, writes, shadow] = fields.map(|at| {
                let field = b.offset(extent, at as u64);
                b.load(Access::new(Space::Global, 8), Type::I64, field)
            });
            let offset = b.alu(Alu::ISub, &[address, start]);
            let conditions = [fits(b, offset, bytes, size), b.alu_imm(Alu::INe, so_far.writes, Writes::Allowed as u64)];
            let is_better = b.alu(Alu::And, &conditions);
            let own = Bounds { offset, size, writes, shadow, ..so_far };
            Values::from_slice(&Bounds::select(b, is_better, own, so_far).to_array())
        });
        Bounds::from_array(std::array::from_fn(|field| found[field]))
    }
}

/// Whether `bytes` at `offset` lie within `size`.
pub fn fits(b: &mut Builder, offset: Value, bytes: u64, size: Value) -> Value {
    // The limit is the same for all work-items, so each makes one comparison.
    let spare = b.i64(bytes - 1);
    let at_least = b.alu(Alu::UMax, &[size, spare]);
    let limit = b.alu(Alu::ISub, &[at_least, spare]);
    b.alu(Alu::ULt, &[offset, limit])
}
