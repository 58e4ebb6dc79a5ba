//! Programs that would be too large with every call inlined.

use scoria_conformance::{Random, Range, Route, args, testing};

/// Each function calls the one below it from three places: in a loop, twice in a row, and with a pointer to its own
/// array.
fn tree(depth: usize) -> String {
    let level = |n: usize| {
        format!(
            "uint f{n}(uint v, private uint *calls, float weight) {{
                uint own[2] = {{0, v}};
                bool is_odd = v & 4;
                ++*calls;
                switch (v % 5) {{
                    case 0: for (uint i = 0; i < (v >> 31) + 1; i++) own[1] += f{0}(own[1] + i, calls, weight); break;
                    case 1: return f{0}(f{0}(v / 5, calls, 2), calls, weight) ^ (is_odd ? v : 7);
                    case 2: own[1] = f{0}(v * 3 + 1, own + (v >> 30 & 1), weight + 1); break;
                    default: return f{0}(v * 7 + {n}, calls, weight);
                }}
                return own[0] * 31 + own[1] + (uint)weight;
            }}\n",
            n - 1
        )
    };
    let levels: String = (1..=depth).map(level).collect();
    format!("uint f0(uint v, private uint *calls, float weight) {{ return v * 2654435761u + (uint)weight; }}\n{levels}")
}

fn reference(n: u32, v: u32, calls: &mut u32, weight: u32) -> u32 {
    if n == 0 {
        return v.wrapping_mul(2_654_435_761).wrapping_add(weight);
    }
    let mut own = [0, v];
    *calls = calls.wrapping_add(1);
    match v % 5 {
        0 => (0..=v >> 31)
            .for_each(|i| own[1] = own[1].wrapping_add(reference(n - 1, own[1].wrapping_add(i), calls, weight))),
        1 => {
            let inner = reference(n - 1, v / 5, calls, 2);
            return reference(n - 1, inner, calls, weight) ^ if v & 4 == 0 { 7 } else { v };
        }
        2 => own[1] = reference(n - 1, v.wrapping_mul(3).wrapping_add(1), &mut own[(v >> 30 & 1) as usize], weight + 1),
        _ => return reference(n - 1, v.wrapping_mul(7).wrapping_add(n), calls, weight),
    }
    own[0].wrapping_mul(31).wrapping_add(own[1]).wrapping_add(weight)
}

/// What `twice` gives.
fn twice(depth: u32, v: u32) -> u32 {
    let mut calls = 0;
    let first = if v & 1 == 1 { reference(depth, v, &mut calls, 1) } else { v };
    reference(depth - 1, first, &mut calls, 0).wrapping_add(calls)
}

fn with_twice(depth: usize, kernel: &str) -> String {
    let twice = format!(
        "uint twice(uint v) {{
            uint calls = 0, result = f{}(v & 1 ? f{depth}(v, &calls, 1) : v, &calls, 0);
            return result + calls; }}",
        depth - 1
    );
    [&tree(depth), &twice, kernel].concat()
}

fn shader_bytes(kernel: &str) -> usize {
    testing::shaders(&format!("{kernel}-"))[0].len()
}

/// John the Ripper's kernels for key derivation have this shape.
#[test]
fn a_long_hash_that_is_called_from_dozens_of_places_exists_once() {
    const ROUNDS: u32 = 500;
    testing::isolated(&[], || {
        let cl = testing::client();
        let rounds: String = (0..ROUNDS).map(|n| format!("v = (v ^ v >> 7) * 2654435761u + {n}u;\n")).collect();
        let hash = |v: u32| (0..ROUNDS).fold(v, |v, n| (v ^ v >> 7).wrapping_mul(2_654_435_761).wrapping_add(n));
        for (name, calls) in [("once", 1), ("often", 48)] {
            let source = format!(
                "uint hash(uint v) {{ {rounds} return v; }}
                kernel void {name}(global uint *p) {{ uint v = p[get_global_id(0)]; {} p[get_global_id(0)] = v; }}",
                "v = hash(v);".repeat(calls)
            );
            let mut data = Random(1).words(70);
            let expected: Vec<_> = data.iter().map(|&v| (0..calls).fold(v, |v, _| hash(v))).collect();
            cl.run(&cl.build(Route::Source, &source), name, 70, args![&mut data]);
            assert_eq!(data, expected);
        }
        let [once, often] = ["once", "often"].map(shader_bytes);
        assert!(often < 3 * once, "{once} and {often}");
    });
}

#[test]
fn a_shader_grows_with_the_source_and_not_with_its_paths() {
    testing::isolated(&[], || {
        let cl = testing::client();
        for depth in [10, 20] {
            let kernel = format!(
                "kernel void k{depth}(global uint *p, int calls) {{ p += get_global_id(0); if (calls) *p = twice(*p); }}"
            );
            // A million calls would pass the iterations that lavapipe 22.3 allows, so the deep tree is only compiled.
            let calls = depth == 10;
            let mut data = Random(1).words(70);
            let expected: Vec<_> = data.iter().map(|&v| if calls { twice(depth as u32, v) } else { v }).collect();
            let program = cl.build(Route::Source, &with_twice(depth, &kernel));
            cl.run(&program, &format!("k{depth}"), 70, args![&mut data, i32::from(calls)]);
            assert_eq!(data, expected);
        }
        let [shallow, deep] = ["k10", "k20"].map(shader_bytes);
        assert!(deep < 3 * shallow, "{shallow} and {deep}");
    });
}

#[test]
fn work_items_meet_before_between_and_after_such_calls() {
    // With AVX-512, LLVM 23's register allocator can abort beneath lavapipe on so many loops' masks.
    testing::isolated(&[("GALLIUM_OVERRIDE_CPU_CAPS", "avx")], || {
        let cl = testing::client();
        for rounds in [1, 2] {
            let round = "tile[id] = twice(tile[id]); barrier(CLK_LOCAL_MEM_FENCE);
                other = tile[63 - id]; barrier(CLK_LOCAL_MEM_FENCE); tile[id] = other;";
            let kernel = format!(
                "kernel void k(global uint *p) {{
                    local uint tile[64];
                    uint id = get_local_id(0), other;
                    tile[63 - id] = p[id];
                    barrier(CLK_LOCAL_MEM_FENCE);
                    {} p[id] = tile[id]; }}",
                round.repeat(rounds)
            );
            let mut data = Random(2).words(64);
            let mut expected: Vec<_> = data.iter().rev().copied().collect();
            for _ in 0..rounds {
                expected = expected.into_iter().rev().map(|v| twice(9, v)).collect();
            }
            cl.run(&cl.build(Route::Source, &with_twice(9, &kernel)), "k", Range::new(64).local(64), args![&mut data]);
            assert_eq!(data, expected, "{rounds}");
        }
    });
}

#[test]
fn many_values_of_every_type_survive_such_calls() {
    const TYPES: [&str; 6] = ["uchar", "ushort", "uint", "ulong", "float", "bool"];
    const KEPT: usize = 48;
    let before: String = (0..KEPT).map(|i| format!("{} v{i} = p[{i}] % 200 / 7;", TYPES[i % TYPES.len()])).collect();
    let after: String = (0..KEPT).map(|i| format!("p[{i}] = result + (uint)v{i};")).collect();
    let kernel = format!(
        "uint keep(global uint *p) {{ {before} uint result = twice(p[0]); {after} return result; }}
        kernel void k(global uint *p) {{ p += get_global_id(0) * {KEPT}; if (keep(p) & 1) keep(p); }}"
    );
    let keep = |row: &mut [u32]| {
        let result = twice(9, row[0]);
        for (word, ty) in row.iter_mut().zip(TYPES.iter().cycle()) {
            let kept = *word % 200 / 7;
            *word = result.wrapping_add(if *ty == "bool" { kept.min(1) } else { kept });
        }
        result
    };
    let check = || {
        let cl = testing::client();
        let mut data = Random(3).words(20 * KEPT);
        let mut expected = data.clone();
        expected.chunks_mut(KEPT).for_each(|row| _ = (keep(row) & 1 == 1).then(|| keep(row)));
        cl.run(&cl.build(Route::Source, &with_twice(9, &kernel)), "k", 20, args![&mut data]);
        assert_eq!(data, expected);
    };
    // For a GPU's driver, only the wide joins are spilled.
    testing::isolated(&[("SCORIA_DISABLE", "slow-many-phis")], check);
    check();
}
