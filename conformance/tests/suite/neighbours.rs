//! Large launches of small kernels, whose neighbouring work-items a device may do at once.

use bytemuck::Pod;
use scoria_conformance::{Range, Route, args, testing};

const ITEMS: usize = 1 << 17;
/// Room for a few elements more, which nothing may change.
const LENGTH: usize = ITEMS + 8;

/// Runs `statements` on buffers of `ty`, where `in` holds its own indices and `out` zeros.
fn check<T: Pod + Into<u64>>(ty: &str, narrow: fn(usize) -> T, statements: &str, expected: impl Fn(usize) -> usize) {
    let cl = testing::client();
    let source = format!(
        "kernel void k(global const {ty} *in, global {ty} *out, int five) {{ int i = get_global_id(0); {statements} }}"
    );
    let program = cl.build(Route::Source, &source);
    let input = Vec::from_iter((0..LENGTH).map(narrow));
    for group in [64, 16, 1] {
        let mut out = vec![narrow(0); LENGTH];
        cl.run(&program, "k", Range::new(ITEMS).local(group), args![&input, &mut out, 5]);
        let wrong = (0..LENGTH).find(|&i| out[i].into() != narrow(expected(i)).into());
        assert_eq!(wrong, None, "`{statements}` on {ty} in groups of {group}");
    }
}

fn check_narrow(statements: &str, expected: impl Fn(usize) -> usize + Copy) {
    check("uchar", |i| i as u8, statements, expected);
    check("ushort", |i| i as u16, statements, expected);
}

#[test]
fn narrow_stores_land_in_order_at_any_alignment() {
    check_narrow("out[i] = in[i] * 3 + 1;", |i| if i < ITEMS { 3 * i + 1 } else { 0 });
    check_narrow("out[i + five] = in[i] + 1;", |i| if (5..ITEMS + 5).contains(&i) { i - 4 } else { 0 });
    check_narrow("out[get_global_size(0) - 1 - i] = in[i];", |i| ITEMS.saturating_sub(1 + i));
}

#[test]
fn a_test_of_the_id_may_part_neighbours() {
    check_narrow("if (i >= five && i < 1000 + five) out[i] = in[i];", |i| if (5..1005).contains(&i) { i } else { 0 });
    check_narrow("if (i % 8 < five) out[i] = in[i];", |i| if i % 8 < 5 && i < ITEMS { i } else { 0 });
}

#[test]
fn no_store_happens_twice_where_neighbours_part_after_it() {
    let statements = "out[i] += in[i]; if (i % 13 < five) out[i] *= 2;";
    check("uint", |i| i as u32, statements, |i| if i < ITEMS { i << usize::from(i % 13 < 5) } else { 0 });
}

#[test]
fn neighbours_keep_their_own_values_round_a_loop() {
    let statements =
        "if (i % 40 == 9) return; uint x = i; for (int k = 0; k < five; k++) x += in[i + k] * in[k]; out[i] = x;";
    let sum = |i: usize| i + (0..5).map(|k| (i + k) * k).sum::<usize>();
    check("uint", |i| i as u32, statements, |i| if i < ITEMS && i % 40 != 9 { sum(i) } else { 0 });
}
