//! Expressions, which have no effects, and the places that they read.

use super::Generator;
use super::types::{Int, Type};
use crate::INPUT_WORDS;

const EDGES: [u64; 10] = [0, 1, 2, 7, 0x7f, 0x80, 0xffff, 0x7fff_ffff, 1 << 63, u64::MAX];

impl Generator {
    /// A value of exactly the type `ty`.
    pub(super) fn expression(&mut self, ty: Int, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let (wrapping, lanes) = (ty.wrapping(), ty.suffix());
        let kind = self.random.below(16);
        let mut of = |ty: Int| self.expression(ty, depth);
        let text = match kind {
            0..4 => {
                let (a, b) = (of(wrapping), of(wrapping));
                format!("{a} {} {b}", self.random.pick(&["+", "+", "-", "*", "&", "|", "^", "<<"]))
            }
            4 => format!("{} >> {}", of(ty), of(ty)),
            5 => {
                let (a, b) = (of(ty), of(ty));
                format!("{a} {} (({b} & ({ty})63) + ({ty})1)", self.random.pick(&["/", "%"]))
            }
            6 => {
                let a = of(ty);
                let by = self.random.pick(&[1, 2, 3, 4, 7, 8, 16, 24, 100]);
                format!("{a} {} ({ty}){by}", self.random.pick(&["/", "%", ">>", "&"]))
            }
            7 => {
                let (a, b) = (of(ty), of(ty));
                let names = ["min", "max", "rotate", "add_sat", "sub_sat", "hadd", "rhadd", "mul_hi"];
                format!("{}({a}, {b})", self.random.pick(&names))
            }
            8 => format!("{1}({0})", of(ty), self.random.pick(&["~", "popcount", "clz"])),
            9 if ty.lanes > 1 => format!("select({}, {}, {} < {})", of(ty), of(ty), of(ty), of(ty)),
            9 | 10 => format!("{2} ? {0} : {1}", of(ty), of(ty), self.condition(depth)),
            11 => {
                let other = Int::scalar(&mut self.random).times(ty.lanes);
                format!("convert_{ty}_sat({})", self.expression(other, depth))
            }
            // These floats are whole numbers or halves, far from both ends of the range.
            12 => {
                let [a, b, c] = [(); 3].map(|()| format!("convert_float{lanes}({})", of(Int { bytes: 2, ..ty })));
                format!("convert_{ty}_sat_rte({a} * {b} * 0.5f - {c})")
            }
            13 if ty.lanes > 1 => {
                let vector = of(ty);
                let picks = (0..ty.lanes).map(|_| format!("{:x}", self.random.below(ty.lanes)));
                format!("{vector}.s{}", picks.collect::<String>())
            }
            14 if ty.lanes == 1 && self.has_doubles => self.on_doubles(depth),
            _ => return self.leaf(ty),
        };
        format!("convert_{ty}({text})")
    }

    /// A `ulong` from correctly rounded operations, whose operands and results are often denormal.
    fn on_doubles(&mut self, depth: usize) -> String {
        let [a, b, c] = [(); 3].map(|()| {
            let bits = self.expression(Int { bytes: 8, ..Int::UINT }, depth);
            format!("REAL({bits}, {})", self.random.pick(&[0, 1, 40, 500, 510, 1022, 1023, 1023, 1024, 1030, 2046]))
        });
        match self.random.below(4) {
            0 => format!("digest({a} * {b} + {c})"),
            1 => format!("digest(({a} - {b}) / {c})"),
            2 => format!("digest(fma({a}, {b}, {c}))"),
            _ => format!("digest(sqrt(fabs({a})) * ({b} + {c}))"),
        }
    }

    pub(super) fn condition(&mut self, depth: usize) -> String {
        match self.random.below(8) {
            0 => format!("({} && {})", self.condition(depth), self.condition(0)),
            1 => format!("({} || !{})", self.condition(0), self.condition(depth)),
            2 => {
                let ty = Int::scalar(&mut self.random).times(2);
                format!("{2}({0} < {1})", self.leaf(ty), self.leaf(ty), self.random.pick(&["any", "all"]))
            }
            3 | 4 => format!("({} % {} < 2)", self.expression(Int::UINT, depth), 3 + self.random.below(3)),
            5 => format!("({} < {})", self.readable(), self.random.pick(&[1, 3, 8, 11, 16])),
            _ => {
                let ty = Int::scalar(&mut self.random);
                let a = self.expression(ty, depth);
                let b = self.leaf(ty);
                format!("({a} {} {b})", self.random.pick(&["<", "<=", ">", ">=", "!="]))
            }
        }
    }

    /// A number below `limit`.
    pub(super) fn index(&mut self, limit: usize) -> String {
        match self.random.below(4) {
            0 | 1 => self.random.below(limit).to_string(),
            2 => format!("{} % {limit}", self.readable()),
            _ => format!("{} % {limit}", self.leaf(Int::UINT)),
        }
    }

    fn readable(&mut self) -> String {
        self.choose(|this| &this.scope.readable).unwrap_or_default()
    }

    fn leaf(&mut self, ty: Int) -> String {
        let (text, from) = match self.random.below(12) {
            0 | 1 => {
                let bits = if self.random.below(2) == 0 { self.random.pick(&EDGES) } else { self.random.bits() };
                (format!("{bits:#x}ul"), Int { bytes: 8, ..Int::UINT })
            }
            2 | 3 if self.scope.result.is_none() => self.input(),
            5.. if !self.scope.variables.is_empty() => self.place(),
            _ => (self.readable(), Int::UINT),
        };
        match (from.lanes, ty.lanes) {
            (1, _) => format!("(({ty})({}){text})", ty.times(1)),
            (a, b) if a == b => format!("convert_{ty}({text})"),
            (a, b) => {
                let picks: String = (0..b).map(|_| format!("{:x}", self.random.below(a))).collect();
                format!("convert_{ty}({text}.s{picks})")
            }
        }
    }

    /// A read of the input, mostly at an index that steps evenly from one work-item to the next.
    fn input(&mut self) -> (String, Int) {
        let ty = Int::scalar(&mut self.random).times(self.random.pick(&[1, 1, 1, 1, 2, 4]));
        // The range has at most 256 work-items, and the input at least 512 of any type.
        const _: () = assert!(INPUT_WORDS * 4 / 32 >= 512);
        let counter =
            self.scope.readable.last().filter(|name| name.starts_with('i')).map_or("y", String::as_str).to_owned();
        let id = self.random.pick(&["gid", "lid", "x", "get_global_id(0)"]);
        let by = self.random.below(100);
        let index = match self.random.below(7) {
            0 => format!("{id} + {by}"),
            1 => format!("{id} + {counter}"),
            2 => format!("{} - {id}", 255 + by),
            3 => format!("{id} * 2"),
            4 => format!("{id} / {} + {counter}", self.random.pick(&[4, 8, 16, 24])),
            5 => format!("{id} % {} + n % 64", self.random.pick(&[4, 8, 16, 24])),
            _ => self.index(512),
        };
        (format!("((global const any_{ty} *)in)[{index}]"), ty)
    }

    /// Something that may be read and assigned.
    pub(super) fn place(&mut self) -> (String, Int) {
        if let Some((bag, space)) = self.choose(|this| &this.scope.bags).filter(|_| self.random.below(4) == 0) {
            return self.in_bag(&bag, space);
        }
        let (mut path, mut ty) = self.choose(|this| &this.scope.variables).expect("there is a variable");
        loop {
            (path, ty) = match ty {
                Type::Int(int) if int.lanes > 1 && self.random.below(3) == 0 => {
                    return (format!("{path}.s{:x}", self.random.below(int.lanes)), int.times(1));
                }
                Type::Int(int) => return (path, int),
                Type::Array(element, length) => (format!("{path}[{}]", self.index(length)), *element),
                Type::Struct(_, mut fields) => {
                    let index = self.random.below(fields.len());
                    (format!("{path}.f{index}"), fields.swap_remove(index))
                }
            };
        }
    }

    fn in_bag(&mut self, bag: &str, space: &str) -> (String, Int) {
        let int = |bytes, signed, lanes| Int { bytes, signed, lanes };
        let (member, length, ty) = match self.random.below(12) {
            0 => ("words", 8, Int::UINT),
            1 => ("bytes", 32, int(1, false, 1)),
            2 => ("shorts", 16, int(2, true, 1)),
            3 => ("quads", 4, int(2, false, 4)),
            4 => ("fields.c", 2, int(1, true, 1)),
            5 => ("fields.v", 2, int(4, false, 2)),
            6 => return (format!("{bag}->fields.l"), int(8, true, 1)),
            _ => {
                let ty = Int::scalar(&mut self.random).times(self.random.pick(&[1, 1, 2, 4]));
                return (format!("(({space} any_{ty} *){bag})[{}]", self.index(32 / ty.bytes / ty.lanes)), ty);
            }
        };
        (format!("{bag}->{member}[{}]", self.index(length)), ty)
    }
}
