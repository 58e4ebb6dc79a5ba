//! Declarations: a case's structs, functions and kernel.

mod expressions;
mod floats;
mod statements;
mod types;

use scoria_conformance::Random;
use types::{Int, Type};

use crate::OWN_WORDS;

pub struct Generator {
    random: Random,
    float_random: Random,
    has_floats: bool,
    name: String,
    group_size: usize,
    /// Whether a cycle may have two ways in.
    may_tangle: bool,
    has_doubles: bool,
    labels: usize,
    /// The functions so far, with their results. Each takes a struct, a pointer to one, a generic `Bag *` and a `uint`.
    functions: Vec<(String, Type)>,
    record: Type,
    scope: Scope,
}

/// What the statement being written may use.
#[derive(Clone, Default)]
struct Scope {
    variables: Vec<(String, Type)>,
    /// Values that may only be read, as `uint`.
    readable: Vec<String>,
    /// Pointers to a `Bag` of the work-item's own, each with its address space.
    bags: Vec<(String, &'static str)>,
    /// What a function returns. The kernel has nothing, and has its arguments in place.
    result: Option<Type>,
    /// Whether the whole group comes here together.
    is_uniform: bool,
    is_in_loop: bool,
}

impl Generator {
    pub fn new(mut random: Random, name: &str, group_size: usize, may_tangle: bool) -> Self {
        let record = Type::Int(Int::UINT);
        let scope = Scope::default();
        let name = name.into();
        let has_doubles = random.below(4) == 0;
        let mut float_random = Random(!random.0);
        let has_floats = float_random.below(4) != 0;
        Self {
            random,
            float_random,
            has_floats,
            name,
            group_size,
            may_tangle,
            has_doubles,
            labels: 0,
            functions: Vec::new(),
            record,
            scope,
        }
    }

    pub fn kernel(mut self) -> String {
        let mut text = self.structure("Inner") + &self.structure("Outer");
        for _ in 0..self.random.below(3) {
            text += &self.function();
        }
        let name = self.name.clone();
        let size = self.group_size;
        self.scope = Scope {
            readable: ["gid", "lid", "x", "y", "n", "(uint)get_group_id(0)"].map(String::from).into(),
            is_uniform: true,
            ..Scope::default()
        };
        let mut variables = self.variable("r", self.record.clone());
        for index in 0..3 + self.random.below(3) {
            let ty = Type::Int(if index == 0 { Int::UINT } else { Int::any(&mut self.random) });
            variables += &self.variable(&format!("v{index}"), ty);
        }
        let array = Type::Array(Box::new(Type::Int(Int::scalar(&mut self.random))), 2 + self.random.below(5));
        variables += &self.variable("a", array);
        let bags = [("(&bag)", "private"), ("(bags + lid)", "local"), ("own", "global"), ("anywhere", "")];
        self.scope.bags = bags.map(|(pointer, space)| (pointer.into(), space)).into();

        let tile = Int::scalar(&mut self.random);
        let body = self.block(3, 6);
        let mix = |(path, int): (String, Int)| match int.lanes {
            1 => format!("MIX({path}); "),
            lanes => (0..lanes).map(|lane| format!("MIX({path}.s{lane:x}); ")).collect(),
        };
        let mixes: String = self.scope.variables.iter().flat_map(|(name, ty)| ty.leaves(name)).map(mix).collect();
        text + &format!(
            "kernel void {name}(global const uint *in, global uint *out, global uint *totals, uint n,
char byte, ushort word, float single, double wide, Terms terms) {{
float kept = single;
uint x = get_global_id(0), y = get_global_id(1), gid = y * get_global_size(0) + x, lid = get_local_linear_id();
local Bag bags[{size}];
local {tile} tile[{size}];
local uint shared;
Bag bag;
global Bag *own = (global Bag *)(out + gid * {OWN_WORDS});
Bag *anywhere = &bag;
for (int i = 0; i < 4; i++) bags[lid].longs[i] = bag.longs[i] = (in[gid + i] + 1ul) * 0x9e3779b97f4a7c15ul;
{variables}{body}ulong hash = 0;
{mixes}
for (int i = 0; i < 4; i++) {{ MIX(bag.longs[i]); MIX(bags[lid].longs[i]); }}
own[1].longs[0] = hash;
}}
"
        )
    }

    /// Defines a struct, which may hold the one before it, and makes it the record.
    fn structure(&mut self, name: &str) -> String {
        let name = format!("{name}_{}", self.name);
        let inner = self.record.clone();
        let field = |_| match self.random.below(6) {
            0 => inner.clone(),
            1 => Type::Array(Box::new(Type::Int(Int::scalar(&mut self.random))), 2 + self.random.below(2)),
            2 => Type::Int(Int::scalar(&mut self.random).times(2 + self.random.below(3))),
            _ => Type::Int(Int::scalar(&mut self.random)),
        };
        let fields: Vec<_> = (0..3).map(field).collect();
        let members: String = (0..).zip(&fields).map(|(i, field)| field.declare(&format!("f{i}")) + "; ").collect();
        let packed = if self.random.below(5) == 0 { "__attribute__((packed)) " } else { "" };
        self.record = Type::Struct(name.clone(), fields);
        format!("typedef struct {packed}{{ {members}}} {name};\n")
    }

    fn function(&mut self) -> String {
        let name = format!("f{}_{}", self.functions.len(), self.name);
        let result =
            if self.random.below(3) == 0 { self.record.clone() } else { Type::Int(Int::any(&mut self.random)) };
        self.scope = Scope {
            variables: ["r", "(*p)"].map(|name| (name.into(), self.record.clone())).into(),
            readable: vec!["n".into()],
            bags: vec![("anywhere".into(), "")],
            result: Some(result.clone()),
            ..Scope::default()
        };
        let ty = Type::Int(Int::any(&mut self.random));
        let body = self.variable("v0", ty) + &self.block(2, 3) + &self.leave();
        let (head, [r, p]) = (result.declare(&name), ["r", "*p"].map(|name| self.record.declare(name)));
        self.functions.push((name, result));
        format!("{head}({r}, {p}, Bag *anywhere, uint n) {{\n{body}}}\n")
    }

    /// Declares a variable, gives all of it a value, and brings it into scope.
    fn variable(&mut self, name: &str, ty: Type) -> String {
        let assign = |(path, int)| format!("{path} = {};\n", self.expression(int, 0));
        let text = ty.declare(name) + ";\n" + &ty.leaves(name).into_iter().map(assign).collect::<String>();
        self.scope.variables.push((name.into(), ty));
        text
    }

    fn choose<T: Clone>(&mut self, from: impl FnOnce(&Self) -> &[T]) -> Option<T> {
        let bits = self.random.bits() as usize;
        let choices = from(self);
        choices.get(bits.checked_rem(choices.len())?).cloned()
    }
}
