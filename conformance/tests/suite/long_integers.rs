//! `long long`, which clang makes 128 bits wide, and the compiler's builtins for checked arithmetic, carries and bits.

use scoria_conformance::{Route, args, testing};

/// Pairs of numbers from around every boundary between words, and some without a pattern.
fn pairs() -> Vec<[u128; 2]> {
    let edges = [7, 31, 32, 63, 64, 127].into_iter().flat_map(|bit| [(1 << bit) - 1, 1 << bit, u128::MAX << bit]);
    let mixed = (1..8).map(|n: u32| 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835_u128.wrapping_pow(n) >> (17 * (n - 1)));
    let numbers: Vec<u128> = edges.chain(mixed).chain([0, 1, 3, u128::MAX, (1 << 100) + (1 << 76) + 1]).collect();
    numbers.iter().flat_map(|&a| numbers.iter().map(move |&b| [a, b])).collect()
}

type Case = (&'static str, fn(u128, u128) -> u128);

/// Compares expressions in `a` and `b`, and in their signed twins `x` and `y`, with what Rust computes.
#[track_caller]
fn check(cases: &[Case]) {
    let statement = |(n, (text, _)): (usize, &Case)| format!("out[i * {} + {n}] = {text};\n", cases.len());
    let statements: String = cases.iter().enumerate().map(statement).collect();
    let source = format!(
        "typedef unsigned long long U;
        #define CHECKED(operation, T, p, q) ({{ T r; bool o = __builtin_##operation##_overflow(p, q, &r); (U)r << 1 | o; }})
        kernel void compute(global U *in, global U *out) {{
            size_t i = get_global_id(0);
            U a = in[2 * i], b = in[2 * i + 1];
            long long x = a, y = b;
            {statements}
        }}"
    );
    let cl = testing::client();
    let mut pairs = pairs();
    let mut out = vec![0u128; pairs.len() * cases.len()];
    cl.run(&cl.build(Route::Source, &source), "compute", pairs.len(), args![pairs.as_flattened_mut(), &mut out[..]]);
    for (&[a, b], results) in pairs.iter().zip(out.chunks(cases.len())) {
        for ((text, expected), &result) in cases.iter().zip(results) {
            assert_eq!(result, expected(a, b), "{text} with a = {a:#x} and b = {b:#x}");
        }
    }
}

#[test]
fn long_long_has_128_bits() {
    check(&[
        ("a + b", u128::wrapping_add),
        ("a - b", u128::wrapping_sub),
        ("a * b", u128::wrapping_mul),
        ("(-a & ~b) ^ 0xffffffffULL << 48", |a, b| (a.wrapping_neg() & !b) ^ 0xffff_ffff << 48),
        ("a << b", |a, b| a << (b % 128)),
        ("a >> b", |a, b| a >> (b % 128)),
        ("x >> b", |a, b| (a as i128 >> (b % 128)) as u128),
        ("(a < b) + 2 * (a >= b) + 4 * (a == b)", |a, b| if a < b { 1 } else { 2 + 4 * u128::from(a == b) }),
        ("(x <= y) + 2 * (x > y)", |a, b| 1 + u128::from(a as i128 > b as i128)),
        ("(long long)(char)a + (uint)b", |a, b| (a as i8 as u128).wrapping_add(b as u32 as u128)),
        ("({ int n = 0; switch (a) { case 3: n = 1; break; case 1ULL << 64: n = 2; } n; })", |a, _| {
            u128::from(a == 3) + 2 * u128::from(a == 1 << 64)
        }),
    ]);
}

#[test]
fn long_long_divides() {
    check(&[
        ("b ? a / b : 0", |a, b| a.checked_div(b).unwrap_or(0)),
        ("b ? a % b : 0", |a, b| a.checked_rem(b).unwrap_or(0)),
        ("y && y != -1 ? x / y : 0", |a, b| if b.wrapping_add(1) < 2 { 0 } else { (a as i128 / b as i128) as u128 }),
        ("y && y != -1 ? x % y : 0", |a, b| if b.wrapping_add(1) < 2 { 0 } else { (a as i128 % b as i128) as u128 }),
    ]);
}

#[test]
fn long_long_converts_to_and_from_floating_point() {
    check(&[
        ("as_uint((float)a)", |a, _| (a as f32).to_bits().into()),
        ("as_ulong((double)x)", |a, _| (a as i128 as f64).to_bits().into()),
        ("(long long)((float)x * 0.375f)", |a, _| (a as i128 as f32 * 0.375) as i128 as u128),
        ("(U)((double)a * 0.75)", |a, _| (a as f64 * 0.75) as u128),
    ]);
}

#[test]
fn checked_arithmetic_reports_exactly_the_results_that_do_not_fit() {
    macro_rules! checked {
        ($ty:ty, $operation:ident) => {
            |a, b| {
                let (result, overflows) = (a as $ty).$operation(b as $ty);
                (result as u128) << 1 | u128::from(overflows)
            }
        };
    }
    check(&[
        ("CHECKED(mul, uchar, (uchar)a, (uchar)b)", checked!(u8, overflowing_mul)),
        ("CHECKED(mul, short, (short)a, (short)b)", checked!(i16, overflowing_mul)),
        ("CHECKED(umul, uint, a, b)", checked!(u32, overflowing_mul)),
        ("CHECKED(smul, int, a, b)", checked!(i32, overflowing_mul)),
        ("CHECKED(umull, ulong, a, b)", checked!(u64, overflowing_mul)),
        ("CHECKED(smull, long, a, b)", checked!(i64, overflowing_mul)),
        ("CHECKED(smulll, long long, a, b)", checked!(i128, overflowing_mul)),
        ("CHECKED(uadd, uint, a, b)", checked!(u32, overflowing_add)),
        ("CHECKED(saddl, long, a, b)", checked!(i64, overflowing_add)),
        ("CHECKED(usubl, ulong, a, b)", checked!(u64, overflowing_sub)),
        ("CHECKED(ssub, int, a, b)", checked!(i32, overflowing_sub)),
        ("CHECKED(mul, long, (ulong)a, (int)b)", |a, b| {
            let product = i128::from(a as u64) * i128::from(b as i32);
            (product as i64 as u128) << 1 | u128::from(i64::try_from(product).is_err())
        }),
        ("CHECKED(sub, uint, (uint)a, (int)b)", |a, b| {
            let difference = i64::from(a as u32) - i64::from(b as i32);
            u128::from(difference as u32) << 1 | u128::from(u32::try_from(difference).is_err())
        }),
        ("({ ulong carry, sum = __builtin_addcl(a, b, 1, &carry); (U)carry << 64 | sum; })", |a, b| {
            u128::from(a as u64) + u128::from(b as u64) + 1
        }),
        ("({ uint borrow, rest = __builtin_subc(a, b, 1, &borrow); rest - ((U)borrow << 32); })", |a, b| {
            u128::from(a as u32).wrapping_sub(u128::from(b as u32) + 1)
        }),
    ]);
}

#[test]
fn bit_builtins_work_at_every_width() {
    check(&[
        ("__builtin_bswap16(a)", |a, _| (a as u16).swap_bytes().into()),
        ("__builtin_bswap64(a)", |a, _| (a as u64).swap_bytes().into()),
        ("__builtin_bitreverse32(a)", |a, _| (a as u32).reverse_bits().into()),
        ("__builtin_rotateleft8(a, b)", |a, b| (a as u8).rotate_left(b as u32).into()),
        ("__builtin_rotateright64(a, b)", |a, b| (a as u64).rotate_right(b as u32).into()),
        ("__builtin_popcountll(a)", |a, _| a.count_ones().into()),
        ("__builtin_clzll(a | 1) + 256 * __builtin_clz((uint)a | 1)", |a, _| {
            ((a | 1).leading_zeros() + 256 * (a as u32 | 1).leading_zeros()).into()
        }),
        ("a ? __builtin_ctzll(a) : 128", |a, _| a.trailing_zeros().into()),
    ]);
}

#[test]
fn a_product_is_tested_by_division_on_every_route() {
    let source = "kernel void test(global const ulong2 *in, global int *out) {
        ulong2 n = in[get_global_id(0)];
        uint2 m = convert_uint2(n);
        out[get_global_id(0)] = (n.x && n.y > ULONG_MAX / n.x) + 2 * (m.x && m.x * m.y / m.x != m.y);
    }";
    let cl = testing::client();
    let mut pairs = Vec::from_iter(pairs().iter().map(|pair| pair.map(|n| n as u64)));
    let flags =
        |&[a, b]: &[u64; 2]| i32::from(a.overflowing_mul(b).1) + 2 * i32::from((a as u32).overflowing_mul(b as u32).1);
    for route in Route::ALL {
        let mut out = vec![0; pairs.len()];
        cl.run(&cl.build(route, source), "test", out.len(), args![pairs.as_flattened_mut(), &mut out[..]]);
        assert_eq!(out, pairs.iter().map(flags).collect::<Vec<_>>(), "{route:?}");
    }
}
