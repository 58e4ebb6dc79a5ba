//! The code that a GPU gets for a launch: its results on any device, and under `nvidia` the forms that an H100 is quick
//! at.

use std::env;

use scoria_conformance::{Arg, Client, Random, Range, Route, args, offline, testing};

/// Enough work-items for invocations to take several each.
const LARGE: usize = 1 << 20;

/// The disassembly of each shader that this process has made of a kernel.
fn shaders_of(kernel: &str) -> Vec<String> {
    let disassemble = |shader: &Vec<u8>| String::from_utf8(offline::filter("spirv-dis", "-", shader).unwrap()).unwrap();
    testing::shaders(&format!("{kernel}-")).iter().map(disassemble).collect()
}

/// Whether the device has NVIDIA's tuning, with nothing switched off.
pub fn has_nvidias_forms() -> bool {
    env::var("CONFORMANCE_PROFILE").is_ok_and(|profile| profile.contains("nvidia"))
        && ["SCORIA_DISABLE", "SCORIA_ENABLE"].iter().all(|name| env::var_os(name).is_none())
}

/// Asserts how many lines of a kernel's shader hold each text.
#[track_caller]
pub fn assert_form(kernel: &str, counts: &[(&str, usize)]) {
    if !has_nvidias_forms() {
        return;
    }
    let shaders = shaders_of(kernel);
    assert!(!shaders.is_empty(), "`{kernel}` has no shader");
    for shader in shaders {
        let count = |&(text, _): &(&'_ str, usize)| shader.lines().filter(|line| line.contains(text)).count();
        let expected: Vec<_> = counts.iter().map(|&(_, count)| count).collect();
        assert_eq!(Vec::from_iter(counts.iter().map(count)), expected, "{counts:?} in\n{shader}");
    }
}

fn run<const N: usize>(cl: &Client, kernel: &str, source: &str, range: impl Into<Range>, arguments: [Arg<'_>; N]) {
    cl.run(&cl.build_with(Route::Source, source, "-cl-std=CL3.0"), kernel, range, arguments);
}

#[test]
fn vector_loads_and_stores_are_as_aligned_as_the_launch_proves() {
    let source = "kernel void halves(global const float *a, global half *t, global float *b) {
        size_t i = get_global_id(0);
        vstore_half4(vload4(i, a) * 2, i, t);
        b[i] = dot(vload_half4(i, t), (float4)1);
    }
    kernel void skewed(global const uchar *from, global uchar *to, int skew) {
        vstore16(vload16(get_global_id(0), from + skew), get_global_id(0), to);
    }";
    let cl = testing::client();
    let numbers: Vec<_> = (0..256u16).map(f32::from).collect();
    let mut sums = [0f32; 64];
    run(&cl, "halves", source, 64, args![&numbers[..], &mut [0u16; 256], &mut sums]);
    assert_eq!(sums, std::array::from_fn(|index| (32 * index + 12) as f32));
    assert_form("halves", &[("Aligned 16", 1), ("Aligned 8", 1), ("Aligned 4", 1), ("Aligned 2", 0)]);

    let bytes: Vec<_> = (0..=255u8).collect();
    for skew in [0, 1, 4, 16] {
        let mut copy = [0u8; 128];
        run(&cl, "skewed", source, 8, args![&bytes[..], &mut copy, skew as i32]);
        assert_eq!(copy, bytes[skew..][..128]);
    }
}

#[test]
fn division_by_an_argument_is_exact_for_every_sign_and_size() {
    let source = "kernel void divide(global const long *x, global long4 *wide, global int4 *narrow, long by) {
        long n = x[get_global_id(0)];
        wide[get_global_id(0)] = (long4)(n / by, n % by, (ulong)n / (ulong)by, (ulong)n % (ulong)by);
        int word = (int)by | 1;
        narrow[get_global_id(0)] = (int4)((int)n / word, (int)n % word, (uint)n / (uint)word, (uint)n % (uint)word);
    }";
    let cl = testing::client();
    let program = cl.build(Route::Source, source);
    let mut random = Random(1);
    let edges = [1, 2, 7, 1 << 16, (1 << 31) - 1, 1 << 31, (1 << 31) + 1, (1 << 32) - 3, 1 << 32, i64::MAX - 2];
    let mut numbers: Vec<i64> = edges.into_iter().flat_map(|edge| [edge, -edge - 2]).collect();
    numbers.extend((0..100).map(|_| (random.bits() >> random.below(64)) as i64 | 4));
    for &by in numbers.iter().filter(|&&by| by as i32 | 1 != -1).take(40) {
        let mut wide = vec![[0i64; 4]; numbers.len()];
        let mut narrow = vec![[0i32; 4]; numbers.len()];
        cl.run(&program, "divide", numbers.len(), args![&numbers[..], &mut wide[..], &mut narrow[..], by]);
        for ((&n, wide), narrow) in numbers.iter().zip(wide).zip(narrow) {
            assert_eq!(
                wide,
                [n / by, n % by, (n as u64 / by as u64) as i64, (n as u64 % by as u64) as i64],
                "{n} {by}"
            );
            let [n, by] = [n as i32, by as i32 | 1];
            assert_eq!(narrow, [n / by, n % by, (n as u32 / by as u32) as i32, (n as u32 % by as u32) as i32]);
        }
    }
    // What is left is for the operands that do not fit in a word.
    assert_form("divide", &[("Div %uint", 0), ("Mod %uint", 0), ("Div %ulong", 2), ("Mod %ulong", 0)]);
}

#[test]
fn a_rotation_is_one_long_shift() {
    let source = "kernel void turn(global uint2 *x) {
        uint2 own = x[get_global_id(0)];
        x[get_global_id(0)] = (uint2)(rotate(own.x, 25u), rotate(own.x, own.y));
    }";
    let given: Vec<_> = Random(2).words(70).into_iter().zip(0..).map(|(word, count)| [word, count]).collect();
    let mut found = given.clone();
    run(&testing::client(), "turn", source, 70, args![&mut found[..]]);
    assert!(found.into_iter().eq(given.into_iter().map(|[word, count]| [25, count].map(|n| word.rotate_left(n)))));
    assert_form("turn", &[("OpShiftRightLogical %ulong", 2), ("OpShiftRightLogical %uint", 0)]);
}

#[test]
fn a_large_private_array_stays_the_drivers() {
    let source = "kernel void table(global uint *out, int n) {
        uint t[2048], sum = 0;
        for (int j = 0; j < 2048; j++) t[j] = j * get_global_id(0);
        for (int j = 0; j < n; j++) sum += t[(5 * j + n) & 2047];
        out[get_global_id(0)] = sum;
    }";
    let mut sums = [0u32; 4];
    run(&testing::client(), "table", source, 4, args![&mut sums, 3]);
    assert_eq!(sums, [0, 24, 48, 72]);
    assert_form("table", &[("OpTypeArray %uint %uint_2048", 1), (" Unroll", 2)]);
}

#[test]
fn the_hardwares_mathematics_is_used_where_it_is_good_enough() {
    let source =
        "kernel void singles(global float4 *x) { *x = (float4)(exp2(x->x), exp(x->y), sqrt(x->z), x->w / x->x); }
        kernel void doubles(global double2 *x) { *x = (double2)(x->x / x->y, sqrt(x->y)); }";
    let cl = testing::client();
    let mut singles = [3f32, 0.0, 6.25, 1.5];
    run(&cl, "singles", source, 1, args![&mut singles]);
    assert!(singles.iter().zip([8.0, 1.0, 2.5, 0.5]).all(|(found, right)| (found / right - 1.0).abs() < 4e-7));
    assert_form("singles", &[(" Exp2 ", 2), (" Sqrt ", 1), ("OpFDiv", 1), ("Ldexp", 0), ("RoundingModeRTE", 0)]);
    let mut doubles = [1f64, 3.0];
    run(&cl, "doubles", source, 1, args![&mut doubles]);
    assert_eq!(doubles, [1.0 / 3.0, 3f64.sqrt()]);
    assert_form("doubles", &[("InverseSqrt", 0), ("Ldexp", 0), ("Frexp", 0)]);
}

#[test]
fn default_atomics_on_local_memory_never_touch_global_memory() {
    let source = "kernel void histogram(global int *out) {
        local atomic_int bins[4];
        int id = get_local_id(0);
        if (id < 4) atomic_store(&bins[id], 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_fetch_add(&bins[id % 3], 1);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < 4) out[id] = atomic_load(&bins[id]);
    }";
    let mut bins = [-1; 4];
    run(&testing::client(), "histogram", source, Range::new(64).local(64), args![&mut bins]);
    assert_eq!(bins, [22, 21, 21, 0]);
    assert_form("histogram", &[("OpAtomic", 3), ("OpConvertUToPtr", 1)]);
}

#[test]
fn a_large_launch_on_bytes_moves_words_and_stops_at_its_edge() {
    let source = "kernel void invert(global const uchar *from, global uchar *to) {
        to[get_global_id(0)] = ~from[get_global_id(0)];
    }
    kernel void rows(global const ushort *from, global ushort *to, int width) {
        int x = get_global_id(0), at = get_global_id(1) * 2048 + x;
        if (x < width) to[at] = from[at] + from[at + 1] + get_local_id(0) + get_local_linear_id();
    }";
    let cl = testing::client();
    let words = Random(3).words(LARGE);
    let bytes: &[u8] = bytemuck::cast_slice(&words);
    for length in [LARGE, LARGE + 1, LARGE + 258] {
        let mut inverted = vec![0u8; LARGE + 512];
        run(&cl, "invert", source, length, args![bytes, &mut inverted[..]]);
        assert!(inverted.iter().enumerate().all(|(at, &found)| found == if at < length { !bytes[at] } else { 0 }));
    }
    assert_form("invert", &[("LocalSize 64 1 1", 1)]);

    let shorts: &[u16] = bytemuck::cast_slice(&words);
    let mut sums = vec![0u16; LARGE];
    run(&cl, "rows", source, Range::new([2048, 512]).local([32, 4]), args![shorts, &mut sums[..], 2045]);
    let sum =
        |at: usize| shorts[at].wrapping_add(shorts[at + 1]).wrapping_add((at % 32 * 2 + at / 2048 % 4 * 32) as u16);
    assert!(sums.iter().enumerate().all(|(at, &found)| found == if at % 2048 < 2045 { sum(at) } else { 0 }));
    assert_form("rows", &[("LocalSize 8 4 1", 1)]);
}

#[test]
fn a_hot_kernel_is_specialised_and_gives_the_same_bits() {
    let source = "kernel void series(global float *x, int terms, int step) {
        float sum = x[get_global_id(0)], tiny = as_float(terms);
        for (int j = 1; j <= terms; j++) sum += native_sin((float)j) / (float)terms + exp(1.0f / j) + tiny * 1e38f;
        x[64 + get_global_id(0)] = sum;
        x[128 + step % 2] = step;
    }";
    let cl = testing::client();
    let numbers = Random(4).floats(130, -1.0..1.0);
    let buffer = cl.buffer(&numbers);
    let program = cl.build(Route::Source, source);
    let sums = |terms: i32, step: i32| {
        cl.run(&program, "series", 64, args![&buffer, terms, step]);
        let found = cl.read(&buffer);
        assert_eq!(found[128 + step as usize % 2], step as f32);
        Vec::from_iter(found[64..128].iter().map(|sum| sum.to_bits()))
    };
    let general = [3, 5].map(|terms| sums(terms, 0));
    let repeat = || (1..200).for_each(|step| assert_eq!([3, 5].map(|terms| sums(terms, step)), general));
    repeat();
    if has_nvidias_forms() {
        // There is one for each number of terms, and none for the steps.
        assert!((0..300).any(|_| {
            repeat();
            shaders_of("series").len() >= 3
        }));
        repeat();
        let shaders = shaders_of("series");
        assert_eq!((shaders.len(), shaders.iter().filter(|shader| shader.contains("OpLoopMerge")).count()), (3, 1));
    }
}
