//! AMD's media operations.

use scoria_conformance::{Random, Route, args};

use super::as_vendor;

fn distance(a: u32, b: u32, is_masked: bool) -> u32 {
    let pairs = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
    pairs.filter(|&(_, b)| b != 0 || !is_masked).map(|(a, b)| u32::from(a.abs_diff(b))).sum()
}

fn field(value: i64, start: u32, width: u32) -> i64 {
    if width == 0 { 0 } else { value >> start << (64 - width) >> (64 - width) }
}

#[test]
fn media_operations_give_what_their_extensions_define() {
    type Case = (&'static str, fn(u32, u32, u32) -> u32);
    let cases: [Case; 16] = [
        ("amd_bitalign(a, b, c)", |a, b, c| ((u64::from(a) << 32 | u64::from(b)) >> (c % 32)) as u32),
        ("amd_bytealign((uint3)a, (uint3)b, (uint3)c).z", |a, b, c| {
            ((u64::from(a) << 32 | u64::from(b)) >> (c % 4 * 8)) as u32
        }),
        ("amd_lerp(a, b, c)", |a, b, c| {
            (0..32).step_by(8).map(|at| ((a >> at & 255) + (b >> at & 255) + (c >> at & 1)) >> 1 << at).sum()
        }),
        ("amd_pack((float4)(amd_unpack3(a), amd_unpack2(a), amd_unpack1(a), amd_unpack0(a)))", |a, _, _| {
            a.swap_bytes()
        }),
        ("amd_sad(a, b, c)", |a, b, c| c.wrapping_add(distance(a, b, false))),
        ("amd_sadhi(a, b, c)", |a, b, c| c.wrapping_add(distance(a, b, false) << 16)),
        ("amd_sad4((uint4)(a, a, b, c), (uint4)b, 1u)", |a, b, c| {
            1 + 2 * distance(a, b, false) + distance(c, b, false)
        }),
        ("amd_msad(a, b & 0xff00ffff, 0u)", |a, b, _| distance(a, b & 0xff00_ffff, true)),
        ("amd_qsad(upsample(c, a), b, 5ul << 48) >> 48", |a, b, c| 5 + distance(a >> 24 | c << 8, b, false)),
        ("amd_sadw(a, b, 0u)", |a, b, _| (a >> 16).abs_diff(b >> 16) + (a & 0xffff).abs_diff(b & 0xffff)),
        ("amd_sadd(a, b, c)", |a, b, c| c.wrapping_add(a.abs_diff(b))),
        ("amd_bfm(a, b)", |a, b, _| ((1 << (a % 32)) - 1) << (b % 32)),
        ("amd_bfe(a, b, c)", |a, b, c| a >> (b % 32) & ((1 << (c % 32)) - 1)),
        ("amd_bfe((int2)a, (uint2)b, (uint2)c).y", |a, b, c| field((a as i32).into(), b % 32, c % 32) as u32),
        ("amd_median3((int)a, (int)b, (int)c)", |a, b, c| {
            let mut sorted = [a, b, c].map(|it| it as i32);
            sorted.sort_unstable();
            sorted[1] as u32
        }),
        ("amd_min3(a, b, c) ^ amd_max3(a, b, c)", |a, b, c| a.min(b).min(c) ^ a.max(b).max(c)),
    ];
    as_vendor("amd", |cl| {
        let stores: String = cases.iter().map(|(expression, _)| format!("*out++ = {expression};\n")).collect();
        let source = format!(
            "#pragma OPENCL EXTENSION cl_amd_media_ops : enable
            kernel void k(global const uint *in, global uint *out) {{
                size_t id = get_global_id(0);
                uint a = in[3 * id], b = in[3 * id + 1], c = in[3 * id + 2];
                out += 16 * id;
                {stores} }}"
        );
        let input = Random(1).words(3 * 200);
        let mut output = vec![[0u32; 16]; 200];
        cl.run(&cl.build_with(Route::Source, &source, "-Werror"), "k", 200, args![&input, &mut output]);
        for (operands, found) in input.chunks(3).zip(output) {
            for ((expression, expected), found) in cases.iter().zip(found) {
                assert_eq!(found, expected(operands[0], operands[1], operands[2]), "{expression} of {operands:x?}");
            }
        }
    });
}

#[test]
fn its_own_assembly_fails_the_build_with_the_instruction_and_its_line() {
    as_vendor("amd", |cl| {
        let source =
            "kernel void k(global int *p) {\n int x;\n __asm(\"v_not_b32 %0, %1\" : \"=v\"(x) : \"v\"(*p)); *p = x; }";
        let error = cl.try_source(source, "").unwrap_err();
        assert!(error.log.contains("<stdin>:3: the inline assembly `v_not_b32`"), "{error}");
    });
}
