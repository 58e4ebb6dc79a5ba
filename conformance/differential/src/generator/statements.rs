//! Statements.

use super::types::{Int, Type};
use super::{Generator, Scope};

impl Generator {
    /// Up to `most` statements, and at least half as many, nested no deeper than `depth`.
    pub(super) fn block(&mut self, depth: usize, most: usize) -> String {
        (0..most - self.random.below(most / 2 + 1)).map(|_| self.statement(depth) + &self.float_statement()).collect()
    }

    /// A return from a function.
    pub(super) fn leave(&mut self) -> String {
        match self.scope.result {
            Some(Type::Int(int)) => format!("return {};\n", self.expression(int, 2)),
            _ => format!("return {};\n", self.random.pick(&["r", "*p"])),
        }
    }

    /// A block that some of the group may skip, with `change` made to its scope.
    fn arm(&mut self, depth: usize, change: impl FnOnce(&mut Scope)) -> String {
        let outer = self.scope.clone();
        self.scope.is_uniform = false;
        change(&mut self.scope);
        let body = self.block(depth - 1, 2);
        self.scope = outer;
        body
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.labels += 1;
        format!("{prefix}{}", self.labels)
    }

    fn statement(&mut self, depth: usize) -> String {
        let is_kernel = self.scope.result.is_none();
        match self.random.below(24) {
            0..8 if depth > 0 => self.control(depth),
            8..11 if self.scope.is_uniform => self.together(depth),
            8 | 9 if self.scope.is_in_loop => {
                format!("if ({}) {};\n", self.condition(1), self.random.pick(&["break", "continue"]))
            }
            10 if !is_kernel => format!("if ({}) {}", self.condition(1), self.leave()),
            11..14 if !self.functions.is_empty() => self.call(),
            14 if is_kernel => {
                let [a, b] = [(); 2].map(|()| self.random.pick(&["&bag", "bags + lid", "own"]));
                format!("anywhere = {} ? (Bag *)({a}) : (Bag *)({b});\n", self.condition(0))
            }
            15 if is_kernel => {
                let (word, name) = self.random.pick(&[(0, "add"), (1, "xor"), (2, "max"), (3, "min")]);
                format!("atomic_{name}(totals + {word}, {});\n", self.expression(Int::UINT, 1))
            }
            16 => {
                let [to, from] = [(); 2].map(|()| self.choose(|this| &this.scope.bags).unwrap_or_default().0);
                format!("*{to} = *{from};\n")
            }
            _ => {
                let (place, ty) = self.place();
                format!("{place} {} {};\n", self.random.pick(&["=", "^="]), self.expression(ty, 2))
            }
        }
    }

    fn call(&mut self) -> String {
        let (name, result) = self.choose(|this| &this.functions).expect("there is a function");
        let (bag, _) = self.choose(|this| &this.scope.bags).unwrap_or_default();
        let call = format!("{name}(r, &r, {bag}, {})", self.expression(Int::UINT, 1));
        // The call changes memory, so it must end before the place for its result is found.
        let head = result.declare("result");
        let Type::Int(from) = result else { return format!("{{ {head} = {call}; r = result; }}\n") };
        let (place, to) = self.place();
        let lane = if from.lanes > 1 { ".s1" } else { "" };
        format!("{{ {head} = {call}; {place} ^= ({to})({})result{lane}; }}\n", to.times(1))
    }

    fn control(&mut self, depth: usize) -> String {
        let condition = self.condition(1);
        let counter = self.fresh("i");
        let iterations = match self.random.below(3) {
            0 => (1 + self.random.below(4)).to_string(),
            1 => format!("n % {}", 2 + self.random.below(10)),
            _ => format!("{} % 5", self.expression(Int::UINT, 0)),
        };
        let looping = |scope: &mut Scope| {
            scope.readable.push(counter.clone());
            scope.is_in_loop = true;
        };
        let kind = self.random.below(9);
        let may_tangle = self.may_tangle;
        let mut arm = || self.arm(depth, |_| {});
        match kind {
            0 => format!("if ({condition}) {{\n{}}}\n", arm()),
            1 => format!("if ({condition}) {{\n{}}} else {{\n{}}}\n", arm(), arm()),
            2 => {
                let cases =
                    format!("case 0:\n;{}case 1:\n;{}break;\ncase 3:\nbreak;\ndefault:\n;{}", arm(), arm(), arm());
                format!("switch ({} % 5) {{\n{cases}}}\n", self.expression(Int::UINT, 1))
            }
            // A cycle with two ways in.
            3 if may_tangle => {
                let (first, second) = (arm(), arm());
                let [a, b] = ["a", "b"].map(|prefix| self.fresh(prefix));
                let again = format!("if (++{counter} < 3 && {}) goto {a};", self.condition(0));
                format!("{{ uint {counter} = 0;\nif ({condition}) goto {b};\n{a}:;\n{first}{b}:;\n{second}{again} }}\n")
            }
            4 => {
                let body = self.arm(depth, looping);
                let rest = self.arm(depth, |_| {});
                let out = self.fresh("out");
                let head = format!("for (uint {counter} = 0; {counter} < 3; {counter}++)");
                format!("{head} {{\n{body}if ({condition}) goto {out};\n}}\n{rest}{out}:;\n")
            }
            // The counter outlives a loop that work-items leave at different times.
            5 => {
                let body = self.arm(depth, looping);
                self.scope.readable.push(counter.clone());
                let after = self.statement(0);
                self.scope.readable.pop();
                format!(
                    "{{ uint {counter} = 0, end = {iterations};\ndo {{\n{body}}} while (++{counter} < end);\n{after}}}\n"
                )
            }
            _ => {
                let body = self.arm(depth, looping);
                format!("for (uint {counter} = 0, end = {iterations}; {counter} < end; {counter}++) {{\n{body}}}\n")
            }
        }
    }

    /// A statement that the whole group must come to.
    fn together(&mut self, depth: usize) -> String {
        const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);\n";
        let size = self.group_size;
        let value = self.expression(Int::UINT, 1);
        let uniform = |scope: &mut Scope| scope.is_uniform = true;
        match self.random.below(8) {
            0 if depth > 0 => format!("if (n >> {} & 1) {{\n{}}}\n", self.random.below(32), self.arm(depth, uniform)),
            1 | 2 if depth > 0 => {
                let counter = self.fresh("i");
                let body = self.arm(depth, uniform) + &self.together(0);
                format!("for (uint {counter} = 0; {counter} < 1 + n % 3; {counter}++) {{\n{body}}}\n")
            }
            3 => {
                let update = format!("atomic_{}(&shared, {value});\n", self.random.pick(&["add", "xor", "max"]));
                ["if (lid == 0) shared = n;\n", &update, "v0 += shared;\n", ""].join(BARRIER)
            }
            4 => {
                let read = format!("v0 += bags[(lid + {}) % {size}].words[{}];\n", 1 + size / 2, self.random.below(8));
                ["", &read, ""].join(BARRIER)
            }
            _ => {
                let reach = 1 + self.random.below(size - 1);
                let read = match self.random.below(4) {
                    0 => format!("if (lid >= {reach}) v0 += tile[lid - {reach}];\n"),
                    1 => format!("if (lid + {reach} < {size}) v0 += tile[lid + {reach}];\n"),
                    2 => format!("v0 += tile[{} - lid];\n", size - 1),
                    _ => format!("v0 += tile[{}];\n", self.index(size)),
                };
                [&format!("tile[lid] = {value};\n"), &read, ""].join(BARRIER)
            }
        }
    }
}
