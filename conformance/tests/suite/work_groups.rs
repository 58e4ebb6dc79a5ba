//! Values and control flow around barriers, whether a device runs a group's work-items together or in turn.

use scoria_conformance::{Range, Route, args, testing};

const GROUPS: u32 = 3;

/// Checks `x` after `statements`, in groups that do and do not fill their sub-groups. `in` holds its own indices.
/// `expected` takes the local id, the group's size and the group's id.
fn check(statements: &str, expected: impl Fn(u32, u32, u32) -> u32) {
    let cl = testing::client();
    let source = format!(
        "#define WAIT barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
         kernel void k(global const uint *in, global uint *out, uint three) {{
             local uint shared[64];
             uint i = get_local_id(0), n = get_local_size(0), group = get_group_id(0), x = 0;
             shared[i] = in[i];
             WAIT;
             {statements}
             out[get_global_id(0)] = x;
         }}"
    );
    let program = cl.build(Route::Source, &source);
    let input = Vec::from_iter(0..256u32);
    for size in [64, 24, 12] {
        let mut out = vec![u32::MAX; (GROUPS * size) as usize];
        cl.run(&program, "k", Range::new(out.len()).local(size as usize), args![&input, &mut out, 3u32]);
        let right: Vec<_> = (0..GROUPS * size).map(|id| expected(id % size, size, id / size)).collect();
        assert_eq!(out, right, "`{statements}` in groups of {size}");
    }
}

#[test]
fn values_of_each_width_live_across_a_barrier() {
    let statements = "uint a = shared[n - 1 - i]; uchar b = shared[i] * 9; ulong c = (ulong)shared[i] << 35;
        bool odd = shared[(i + 1) % n] & 1;
        WAIT; shared[i] = 0; WAIT;
        x = a + b + (c >> 33) + (odd ? 1000 : 0) + shared[0];";
    check(statements, |i, n, _| (n - 1 - i) + i * 9 % 256 + 4 * i + 1000 * ((i + 1) % n % 2));
}

#[test]
fn values_go_round_a_loop_of_barriers() {
    let rotate = "for (uint k = 0; k < three + group; k++) { x += shared[(i + 1) % n]; WAIT; shared[i] += 1; WAIT; }";
    check(rotate, |i, n, group| (0..3 + group).map(|k| (i + 1) % n + k).sum());
    let swap = "uint y = shared[i]; x = shared[0] + 100;
        for (uint k = 0; k < three; k++) { WAIT; uint old = x; x = y; y = old; WAIT; }
        x = x * 1000 + y;";
    check(swap, |i, _, _| i * 1000 + 100);
    let lag = "uint y = shared[i];
        for (uint k = 0; k < three; k++) { x = y; y += shared[1]; WAIT; shared[i] = i; WAIT; }
        x = x * 1000 + y;";
    check(lag, |i, _, _| (i + 2) * 1000 + i + 3);
}

#[test]
fn groups_take_different_ways_to_their_barriers() {
    let statements = "if (group == 1) { x = shared[n - 1 - i]; WAIT; shared[i] = 7; } else if (i % 2) { x = 5; }
        WAIT;
        for (uint k = 0; ; k++) { if (k == group) break; WAIT; if (k == three) return; x += shared[2]; }";
    check(statements, |i, n, group| if group == 1 { n - 1 - i + 7 } else { 5 * (i % 2) + 2 * group });
}

#[test]
fn a_flag_in_local_memory_ends_a_loop_of_barriers() {
    check("while (shared[0] < 4) { WAIT; if (i == n - 1) shared[0]++; x += i; WAIT; }", |i, _, _| 4 * i);
}

#[test]
fn only_the_work_items_within_a_guard_act() {
    for (guard, passes) in [
        ("i < three * group * 3", (|i, group| i < 9 * group) as fn(u32, u32) -> bool),
        ("i <= group * 8", |i, group| i <= 8 * group),
        ("i == group * 4 + three", |i, group| i == 4 * group + 3),
        ("(int)i < (int)group * 20 - 9", |i, group| i + 9 < 20 * group),
        ("i % 8 < three", |i, _| i % 8 < 3),
        ("!(i < three)", |i, _| i >= 3),
    ] {
        let statements = format!("if ({guard}) shared[i] = 99; WAIT; x = shared[i];");
        check(&statements, |i, _, group| if passes(i, group) { 99 } else { i });
    }
}

#[test]
fn a_value_is_not_loaded_again_from_memory_that_has_changed() {
    let statements = "out[get_global_id(0)] = i; WAIT;
        x = out[group * n + 1]; WAIT;
        out[get_global_id(0)] = 50; WAIT;
        x += i;";
    check(statements, |i, _, _| i + 1);
}

#[test]
fn tickets_that_are_drawn_before_a_barrier_stay_distinct() {
    let statements = "local uint next; if (i == 0) next = 0; WAIT;
        uint ticket = atomic_inc(&next); WAIT;
        shared[ticket] = ticket + 1; WAIT;
        x = shared[i];";
    check(statements, |i, _, _| i + 1);
}
