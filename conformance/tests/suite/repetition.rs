//! Large functions that a kernel calls many times, and of which the compiler may keep one copy.

use std::fmt::Write;

use scoria_conformance::{Random, Route, args, testing};

const ITEMS: usize = 24;
const CALLS: usize = 150;
const ROUNDS: u32 = 24;

fn stir(x: u32, y: u32) -> u32 {
    (0..ROUNDS).fold(x, |x, round| (x ^ x >> 7).wrapping_mul(2 * round + 3).wrapping_add(y))
}

fn fold(wide: u64, x: u32) -> u32 {
    ((0..ROUNDS).fold(wide, |wide, _| (wide ^ wide >> 31).wrapping_mul(u64::from(x) | 1).wrapping_add(9)) >> 20) as u32
}

#[test]
fn values_reach_later_calls_of_either_function_and_the_code_after_them() {
    let cl = testing::client();
    let mut random = Random(1);
    let mut source = String::from("uint stir(uint x, uint y) {");
    (0..ROUNDS).for_each(|round| write!(source, "x = (x ^ x >> 7) * {} + y;", 2 * round + 3).unwrap());
    source += "return x; } uint fold(ulong wide, uint x) {";
    source += &"wide = (wide ^ wide >> 31) * (x | 1) + 9;".repeat(ROUNDS as usize);
    source += "return wide >> 20; } kernel void k(global uint *out) { uint v0 = get_global_id(0);";
    writeln!(source, "out += v0 * {CALLS};").unwrap();

    let mut expected: Vec<Vec<u32>> = (0..ITEMS as u32).map(|id| vec![id]).collect();
    for k in 1..CALLS {
        let near = k - 1;
        let far = k - 1 - random.below(k.min(4));
        let stirs = random.below(2) == 0;
        let call = if stirs { format!("stir(v{near}, v{far})") } else { format!("fold(v{near} * 77ul, v{far})") };
        writeln!(source, "uint v{k} = {call} + v{far};").unwrap();
        source += &match k {
            90 => "barrier(CLK_GLOBAL_MEM_FENCE);".to_owned(),
            _ if k % 10 == 0 => format!("out[{k}] = v{k};"),
            _ => String::new(),
        };
        for v in &mut expected {
            let result = if stirs { stir(v[near], v[far]) } else { fold(u64::from(v[near]) * 77, v[far]) };
            v.push(result.wrapping_add(v[far]));
        }
    }
    let late = [3, 64, 65, 90, CALLS - 1];
    late.iter().for_each(|k| write!(source, "out[{k}] = v{k};").unwrap());
    source += "}";

    for route in [Route::Source, Route::O0] {
        let mut out = vec![0u32; ITEMS * CALLS];
        cl.run(&cl.build(route, &source), "k", ITEMS, args![&mut out]);
        for (found, right) in out.chunks(CALLS).zip(&expected) {
            (10..CALLS).step_by(10).chain(late).for_each(|k| assert_eq!(found[k], right[k], "{route:?}: v{k}"));
        }
    }
}
