//! Random control-flow graphs, irreducible ones too, as hand-assembled SPIR-V against an interpreter.

use std::collections::BTreeSet;

use scoria_conformance::{Arg, Random, Range, Route, args, offline, testing};

const SEEDS: u64 = 120;
const ITEMS: usize = 64;
const GROUP: usize = 32;
/// The blocks that a work-item may run before it takes only forward edges.
const FUEL: i32 = 60;

/// A block takes two values through phis, mixes them into a third, and passes two of the three along each edge.
struct Block {
    /// The first edge leads forward. With none, the block returns its value.
    edges: Vec<Edge>,
    /// A strict dominator whose latest value is mixed in without a phi.
    borrows_from: Option<usize>,
    factor: u32,
    /// Whether it also folds its value into memory, which shows a block that runs too often or too seldom.
    traces: bool,
}

#[derive(Clone, Copy)]
struct Edge {
    to: usize,
    passes: [usize; 2],
}

struct Graph {
    blocks: Vec<Block>,
    dominators: Vec<BTreeSet<usize>>,
}

impl Graph {
    fn random(seed: u64) -> Self {
        let random = &mut Random(seed);
        let count = 3 + random.below(if seed.is_multiple_of(8) { 50 } else { 14 });
        let mut targets = vec![Vec::new(); count];
        for to in 1..count {
            targets[to - 1 - random.below(to.min(3))].push(to);
        }
        for (from, targets) in targets.iter_mut().enumerate().take(count - 1) {
            if targets.is_empty() && random.below(4) > 0 {
                targets.push(from + 1 + random.below(count - from - 1));
            }
            if !targets.is_empty() {
                targets.extend((0..random.pick(&[0, 0, 1, 1, 1, 3])).map(|_| 1 + random.below(count - 1)));
            }
        }

        let mut dominators = vec![BTreeSet::from_iter(0..count); count];
        dominators[0] = [0].into();
        for (from, to) in
            (0..count).flat_map(|_| (0..count).flat_map(|from| targets[from].iter().map(move |&to| (from, to))))
        {
            dominators[to] =
                dominators[to].iter().copied().filter(|d| *d == to || dominators[from].contains(d)).collect();
        }

        let block = |(index, targets): (usize, &Vec<usize>)| {
            // A phi has one operand for each predecessor, however many edges come from it.
            let passes: Vec<_> = (0..count).map(|_| random.pick(&[[2, 0], [2, 1], [1, 2], [1, 0]])).collect();
            let strict: Vec<_> = dominators[index].range(..index).copied().collect();
            Block {
                edges: targets.iter().map(|&to| Edge { to, passes: passes[to] }).collect(),
                borrows_from: (index > 0).then(|| random.pick(&strict)),
                factor: random.bits() as u32 | 1,
                traces: random.below(3) == 0,
            }
        };
        Self { blocks: targets.iter().enumerate().map(block).collect(), dominators }
    }

    /// Whether a cycle is left after removing each edge to a dominator.
    fn is_irreducible(&self) -> bool {
        let mut left = BTreeSet::from_iter(0..self.blocks.len());
        let leads_on = |left: &BTreeSet<_>, from: usize| {
            self.blocks[from]
                .edges
                .iter()
                .any(|edge| left.contains(&edge.to) && !self.dominators[from].contains(&edge.to))
        };
        while let Some(&end) = left.iter().find(|&&block| !leads_on(&left, block)) {
            left.remove(&end);
        }
        !left.is_empty()
    }

    /// The value that a work-item returns, and its trace.
    fn interpret(&self, input: u32) -> (u32, u32) {
        let mut latest = vec![0u32; self.blocks.len()];
        let mut at = 0;
        let mut taken = [input, 1];
        let mut fuel = FUEL;
        let mut trace = 0u32;
        loop {
            let block = &self.blocks[at];
            let borrowed = block.borrows_from.map_or(0, |dominator| latest[dominator]);
            let value = taken[0].wrapping_mul(block.factor).wrapping_add(taken[1]) ^ borrowed;
            (latest[at], fuel) = (value, fuel - 1);
            if block.traces {
                trace = trace.wrapping_mul(31).wrapping_add(value);
            }
            if block.edges.is_empty() {
                return (value, trace);
            }
            let edge = block.edges[if fuel > 0 { (value >> 16) as usize % block.edges.len() } else { 0 }];
            (at, taken) = (edge.to, edge.passes.map(|which| [taken[0], taken[1], value][which]));
        }
    }

    fn assembly(&self) -> String {
        let constants = self.blocks.iter().enumerate().map(|(n, block)| {
            format!(
                "%factor{n} = OpConstant %uint {}\n%ways{n} = OpConstant %uint {}\n",
                block.factor,
                block.edges.len()
            )
        });
        include_str!("data/walk.spvasm")
            .replace("; CONSTANTS", &format!("%fuel = OpConstant %uint {FUEL}\n{}", constants.collect::<String>()))
            .replace("; BLOCKS", &(0..self.blocks.len()).map(|n| self.block_assembly(n)).collect::<String>())
    }

    fn block_assembly(&self, n: usize) -> String {
        let block = &self.blocks[n];
        let phi = |first: &str, operand: &dyn Fn(usize, Edge) -> String| {
            let from = |(p, block): (usize, &Block)| {
                block.edges.iter().find(|edge| edge.to == n).map(|&edge| format!(" {} %block{p}", operand(p, edge)))
            };
            match n {
                0 => format!("OpCopyObject %uint {first}"),
                _ => format!("OpPhi %uint{}", self.blocks.iter().enumerate().filter_map(from).collect::<String>()),
            }
        };
        let mut text = format!(
            "%block{n} = OpLabel
             %v0_{n} = {}
             %v1_{n} = {}
             %had{n} = {}
             %product{n} = OpIMul %uint %v0_{n} %factor{n}
             %sum{n} = OpIAdd %uint %product{n} %v1_{n}
             %v2_{n} = OpBitwiseXor %uint %sum{n} {}
             %left{n} = OpISub %uint %had{n} %1u\n",
            phi("%input", &|p, edge| format!("%v{}_{p}", edge.passes[0])),
            phi("%1u", &|p, edge| format!("%v{}_{p}", edge.passes[1])),
            phi("%fuel", &|p, _| format!("%left{p}")),
            block.borrows_from.map_or("%0u".into(), |dominator| format!("%v2_{dominator}")),
        );
        if block.traces {
            text += &format!(
                "%old{n} = OpLoad %uint %trace
                 %shifted{n} = OpIMul %uint %old{n} %31u
                 %new{n} = OpIAdd %uint %shifted{n} %v2_{n}
                 OpStore %trace %new{n}\n"
            );
        }
        let choose = format!(
            "%high{n} = OpShiftRightLogical %uint %v2_{n} %16u
             %wish{n} = OpUMod %uint %high{n} %ways{n}
             %free{n} = OpSGreaterThan %bool %left{n} %0u
             %way{n} = OpSelect %uint %free{n} %wish{n} %0u\n"
        );
        text + &match &block.edges[..] {
            [] => format!("OpReturnValue %v2_{n}\n"),
            [only] => format!("OpBranch %block{}\n", only.to),
            [first, second] => format!(
                "{choose}%first{n} = OpIEqual %bool %way{n} %0u\nOpBranchConditional %first{n} %block{} %block{}\n",
                first.to, second.to
            ),
            [default, cases @ ..] => {
                let cases: String =
                    cases.iter().zip(1..).map(|(edge, way)| format!(" {way} %block{}", edge.to)).collect();
                format!("{choose}OpSwitch %way{n} %block{}{cases}\n", default.to)
            }
        }
    }
}

#[test]
fn random_graphs_match_the_interpreter() {
    let cl = testing::client();
    let mut irreducible = 0;
    for seed in 0..SEEDS {
        let graph = Graph::random(seed);
        irreducible += u64::from(graph.is_irreducible());
        let inputs = Random(seed).words(ITEMS);
        let mut values = inputs.clone();
        let mut traces = vec![0u32; ITEMS];
        let text = graph.assembly();
        let program = cl.try_il(&offline::assemble(&text), "");
        let program = program.unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
        let ran = cl.try_run(&program, "main", Range::new(ITEMS).local(GROUP), args![&mut values, &mut traces]);

        // After the walk, each work-item swaps its value with the one opposite it in its group.
        let expected = (0..ITEMS).map(|i| (graph.interpret(inputs[i ^ (GROUP - 1)]).0, graph.interpret(inputs[i]).1));
        assert!(ran.is_ok() && expected.eq(values.into_iter().zip(traces)), "seed {seed}: {ran:?}\n{text}");
    }
    assert!((SEEDS / 4..SEEDS * 7 / 8).contains(&irreducible), "{irreducible} graphs were irreducible");
}

#[test]
fn a_switch_may_jump_into_a_loop() {
    let source = "
        kernel void duff(global const uint *in, global uint *out) {
            uint count = get_global_id(0) + 1, turns = (count + 3) / 4, sum = 0;
            // This is count % 4, hidden so that -O2 makes no 2-bit integer, which llvm-spirv refuses.
            switch (in[count % 4] - 1) {
                case 0: do { sum += *in++;
                case 3:      sum += *in++;
                case 2:      sum += *in++;
                case 1:      sum += *in++; } while (--turns);
            }
            out[count - 1] = sum;
        }";
    let cl = testing::client();
    let input: Vec<u32> = (1..=20).collect();
    for route in Route::ALL {
        let mut sums = [0u32; 20];
        cl.run(&cl.build(route, source), "duff", 20, args![&input, &mut sums]);
        assert_eq!(sums.to_vec(), input.iter().map(|n| n * (n + 1) / 2).collect::<Vec<_>>(), "{route:?}");
    }
}

#[test]
fn work_items_meet_at_a_barrier_after_loops_of_different_lengths() {
    let source = "
        uint collatz(uint n) {
            for (uint steps = 0;; steps++) {
                if (n == 1) return steps;
                if (n & 1) { n = 3 * n + 1; continue; }
                n /= 2;
            }
        }
        kernel void rotate_steps(global uint *data, local uint *ring, uint rounds) {
            size_t lane = get_local_id(0);
            uint value = data[get_global_id(0)];
            for (uint round = 0; round < rounds; round++) {
                ring[lane] = collatz(value) + 1;
                barrier(CLK_LOCAL_MEM_FENCE);
                value = ring[(lane + 1) % get_local_size(0)];
                barrier(CLK_LOCAL_MEM_FENCE);
            }
            data[get_global_id(0)] = value;
        }";
    let step = |n: &u32| (*n != 1).then(|| if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
    let length = |n| std::iter::successors(Some(n), step).count() as u32;
    let expected: Vec<_> = (0..60).map(|i| length(length(length(i / 20 * 20 + (i + 3) % 20 + 1)))).collect();
    let cl = testing::client();
    for route in Route::ALL {
        let mut data: Vec<u32> = (1..=60).collect();
        let arguments = args![&mut data, Arg::Local(80), 3u32];
        cl.run(&cl.build(route, source), "rotate_steps", Range::new(60).local(20), arguments);
        assert_eq!(data, expected, "{route:?}");
    }
}

// Nested in full, these would pass the 80 levels at which lavapipe goes wrong in silence.
#[test]
fn a_hundred_early_exits_in_a_row_each_skip_the_rest() {
    let steps: String = (0..100).map(|step| format!("if (i == {step}) goto end; out[i] += {step};\n")).collect();
    let source =
        format!("kernel void exits(global int *out) {{ int i = get_global_id(0); {steps} end: out[i] *= 2; }}");
    let cl = testing::client();
    let mut out = vec![0i32; 128];
    cl.run(&cl.build(Route::Source, &source), "exits", 128, args![&mut out]);
    assert_eq!(out, (0..128).map(|i| 2 * (0..i.min(100)).sum::<i32>()).collect::<Vec<_>>());
}

#[test]
fn a_value_loaded_in_an_inner_loop_outlives_it() {
    let cl = testing::client();
    let source = "kernel void k(global uint *x, uint rounds) {
        global uint *own = x + 2 * get_global_id(0);
        uint sum = 0;
        for (uint round = 0; round < rounds; round++) {
            uint i = 0, last;
            do last = own[1]; while (++i < own[0]);
            sum += last;
        }
        own[0] = sum;
    }";
    let mut x: Vec<_> = (0..64u32).map(|item| [item % 5, item + 100]).collect();
    cl.run(&cl.build(Route::Source, source), "k", 64, args![x.as_flattened_mut(), 3u32]);
    assert!(x.iter().all(|&[sum, term]| sum == 3 * term), "{x:?}");
}
