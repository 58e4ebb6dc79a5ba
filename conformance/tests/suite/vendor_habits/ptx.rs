//! Inline PTX, on a device that says it is NVIDIA's.

use std::fs;

use scoria_conformance::{Client, Random, Range, Route, args, testing};

use super::as_vendor;

/// PTX that sets `%0` from the words `%1`, `%2` and `%3`, and what it should give.
type Case = (&'static str, fn(u32, u32, u32) -> u32);

fn check(cl: &Client, cases: &[Case], input: &[u32]) {
    let statement =
        |(ptx, _): &Case| format!("asm(\"{ptx}\" : \"=r\"(r) : \"r\"(a), \"r\"(b), \"r\"(c)); *out++ = r;\n");
    let source = format!(
        "kernel void k(global const uint *in, global uint *out) {{
            size_t id = get_global_id(0);
            uint r, a = in[3 * id], b = in[3 * id + 1], c = in[3 * id + 2];
            out += {} * id;
            {} }}",
        cases.len(),
        cases.iter().map(statement).collect::<String>()
    );
    let mut output = vec![0u32; input.len() / 3 * cases.len()];
    cl.run(&cl.build(Route::Source, &source), "k", input.len() / 3, args![input, &mut output]);
    for (operands, found) in input.chunks(3).zip(output.chunks(cases.len())) {
        for ((ptx, expected), &found) in cases.iter().zip(found) {
            assert_eq!(found, expected(operands[0], operands[1], operands[2]), "{ptx} of {operands:x?}");
        }
    }
}

/// Random words, and every triple of some that are special.
fn words() -> Vec<u32> {
    let special = [0, 1, 7, 31, 32, 33, 0x7fff_ffff, 0x8000_0000, u32::MAX];
    let triples = special.iter().flat_map(|&a| special.iter().flat_map(move |&b| special.map(|c| [a, b, c])));
    triples.flatten().chain(Random(2).words(3 * 100)).collect()
}

fn pair(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn signed(word: u32) -> i64 {
    (word as i32).into()
}

/// A word that is made a bit at a time.
fn bits(bit: impl Fn(u32) -> u32) -> u32 {
    (0..32).map(|position| (bit(position) & 1) << position).sum()
}

#[test]
fn integer_instructions_follow_the_manual() {
    let cases: &[Case] = &[
        ("mad.lo.s32 %0, %1, %2, %3;", |a, b, c| a.wrapping_mul(b).wrapping_add(c)),
        ("mad.hi.s32 %0, %1, %2, %3;", |a, b, c| (((signed(a) * signed(b)) >> 32) as u32).wrapping_add(c)),
        ("sub.sat.s32 %0, %1, %2;", |a, b, _| (a as i32).saturating_sub(b as i32) as u32),
        ("{ .reg .u64 t; mul.wide.u32 t, %1, %2; mad.lo.u64 t, t, 2, -1; mov.b64 {_, %0}, t; }", |a, b, _| {
            ((u64::from(a) * u64::from(b)).wrapping_mul(2).wrapping_sub(1) >> 32) as u32
        }),
        ("mul24.hi.u32 %0, %1, %2;", |a, b, _| ((u64::from(a & 0xff_ffff) * u64::from(b & 0xff_ffff)) >> 16) as u32),
        ("sad.s32 %0, %1, %2, %3;", |a, b, c| (a as i32).abs_diff(b as i32).wrapping_add(c)),
        ("min.s32 %0, %1, %2; max.u32 %0, %0, %3;", |a, b, c| ((a as i32).min(b as i32) as u32).max(c)),
        ("dp4a.s32.u32 %0, %1, %2, %3;", |a, b, c| {
            let products =
                a.to_le_bytes().into_iter().zip(b.to_le_bytes()).map(|(a, b)| i32::from(a as i8) * i32::from(b));
            c.wrapping_add_signed(products.sum())
        }),
        ("{ .reg .b32 t; add.cc.u32 t, %1, %2; addc.cc.u32 t, %3, 0; addc.u32 %0, t, t; }", |a, b, c| {
            let (middle, carry) = c.overflowing_add(a.overflowing_add(b).1.into());
            middle.wrapping_mul(2).wrapping_add(carry.into())
        }),
        ("sub.cc.u32 %0, %1, %2; subc.cc.u32 %0, %3, 0; subc.u32 %0, %0, 5;", |a, b, c| {
            let (middle, borrow) = c.overflowing_sub((a < b).into());
            middle.wrapping_sub(5 + u32::from(borrow))
        }),
        ("mad.lo.cc.u32 %0, %1, %2, %3; madc.hi.u32 %0, %1, %2, 0;", |a, b, c| {
            ((u64::from(a) * u64::from(b) + u64::from(c)) >> 32) as u32
        }),
        ("{ .reg .pred p, q; setp.lt.s32 p|q, %1, %2; @p mov.b32 %0, 0x10; @!p selp.b32 %0, %3, 7, q; }", |a, b, c| {
            if signed(a) < signed(b) { 16 } else { c }
        }),
        ("set.hs.u32.u32 %0, %1, %2;", |a, b, _| if a >= b { u32::MAX } else { 0 }),
        ("slct.u32.s32 %0, %1, %2, %3;", |a, b, c| if signed(c) >= 0 { a } else { b }),
        ("cvt.sat.s8.s32 %0, %1;", |a, _, _| (a as i32).clamp(-128, 127) as u32),
        (
            "{ .reg .pred p; .reg .b32 n<2>; and.b32 n1, %1, 7; mov.b32 %0, 1; \
             again%=: add.u32 %0, %0, %0; sub.s32 n1, n1, 1; setp.ge.s32 p, n1, 0; @p bra again%=; }",
            |a, _, _| 2 << (a & 7),
        ),
    ];
    as_vendor("nvidia", |cl| check(cl, cases, &words()));
}

#[test]
fn bit_instructions_follow_the_manual() {
    let cases: &[Case] = &[
        ("lop3.b32 %0, %1, %2, %3, 0xe8;", |a, b, c| a & b | a & c | b & c),
        ("lop3.b32 %0, %1, %2, 0xf0f0f0f0, %3;", |a, b, table| {
            bits(|at| table >> (4 * (a >> at & 1) + 2 * (b >> at & 1) + (at >> 2 & 1)))
        }),
        ("shf.l.wrap.b32 %0, %1, %2, %3;", |a, b, c| (pair(b, a) << (c % 32) >> 32) as u32),
        ("shf.r.clamp.b32 %0, %1, %2, %3;", |a, b, c| (pair(b, a) >> c.min(32)) as u32),
        ("shl.b32 %0, %1, %2;", |a, b, _| a.unbounded_shl(b)),
        ("shr.s32 %0, %1, %2;", |a, b, _| (a as i32).unbounded_shr(b) as u32),
        ("prmt.b32 %0, %1, %2, %3;", |a, b, c| {
            bits(|at| {
                let selector = c >> (at / 8 * 4);
                (pair(b, a) >> (8 * (selector & 7) + if selector & 8 == 0 { at % 8 } else { 7 })) as u32
            })
        }),
        ("prmt.b32.f4e %0, %1, %2, %3;", |a, b, c| (pair(b, a) >> (c % 4 * 8)) as u32),
        ("bfe.u32 %0, %1, %2, %3;", |a, b, c| {
            bits(|at| if at < c & 255 { a.unbounded_shr(at + (b & 255)) } else { 0 })
        }),
        ("bfe.s32 %0, %1, %2, %3;", |a, b, c| match c & 255 {
            0 => 0,
            length => bits(|at| a >> 31.min((b & 255) + at.min(length - 1))),
        }),
        ("bfi.b32 %0, %1, %2, %3, 12;", |a, b, c| {
            bits(|at| at.checked_sub(c & 255).filter(|&within| within < 12).map_or(b >> at, |within| a >> within))
        }),
        ("brev.b32 %0, %1;", |a, _, _| a.reverse_bits()),
        ("{ .reg .b64 t; mov.b64 t, {%1, %2}; clz.b64 %0, t; }", |a, b, _| pair(b, a).leading_zeros()),
        ("bfind.s32 %0, %1;", |a, _, _| (if signed(a) < 0 { !a } else { a }).checked_ilog2().unwrap_or(u32::MAX)),
        ("bfind.shiftamt.u32 %0, %1;", |a, _, _| if a == 0 { u32::MAX } else { a.leading_zeros() }),
        ("{ .reg .b16 l, h; mov.b32 {l, h}, %1; not.b16 l, l; mov.b32 %0, {h, l}; }", |a, _, _| {
            (a ^ 0xffff).rotate_left(16)
        }),
    ];
    as_vendor("nvidia", |cl| check(cl, cases, &words()));
}

#[test]
fn float_instructions_round_as_they_say() {
    use f32 as F;
    let cases: &[Case] = &[
        ("fma.rn.f32 %0, %1, %2, %3;", |a, b, c| F::from_bits(a).mul_add(F::from_bits(b), F::from_bits(c)).to_bits()),
        ("mul.rn.f32 %0, %1, %2; add.rn.ftz.f32 %0, %0, %3;", |a, b, c| {
            (F::from_bits(a) * F::from_bits(b) + F::from_bits(c)).to_bits()
        }),
        ("div.rn.f32 %0, %1, %2;", |a, b, _| (F::from_bits(a) / F::from_bits(b)).to_bits()),
        ("abs.f32 %0, %1; sqrt.rn.f32 %0, %0;", |a, _, _| F::from_bits(a).abs().sqrt().to_bits()),
        ("mul.sat.f32 %0, %1, 0f3C800000;", |a, _, _| ((F::from_bits(a) / 64.0).clamp(0.0, 1.0) + 0.0).to_bits()),
        ("copysign.f32 %0, %1, 1.5;", |a, _, _| 1.5f32.copysign(F::from_bits(a)).to_bits()),
        ("cvt.rmi.s32.f32 %0, %1;", |a, _, _| F::from_bits(a).floor() as i32 as u32),
        ("cvt.rzi.u32.f32 %0, %1;", |a, _, _| F::from_bits(a) as u32),
        ("cvt.rni.f32.f32 %0, %1;", |a, _, _| F::from_bits(a).round_ties_even().to_bits()),
        ("cvt.rz.f32.u32 %0, %1;", |a, _, _| ((a & !(u32::MAX >> 24 >> a.leading_zeros())) as f32).to_bits()),
        ("{ .reg .b16 h; cvt.rz.f16.f32 h, %1; cvt.f32.f16 %0, h; }", |a, _, _| a & !0x1fff),
        ("set.gtu.f32.f32 %0, %1, %2;", |a, b, _| F::from(F::from_bits(a) > F::from_bits(b)).to_bits()),
    ];
    let input: Vec<_> = Random(3).words(3 * 200).into_iter().map(|word| (word as i32 as f32 / 1e7).to_bits()).collect();
    as_vendor("nvidia", |cl| check(cl, cases, &input));
}

#[test]
fn the_carry_and_named_registers_pass_from_one_statement_to_another() {
    as_vendor("nvidia", |cl| {
        let source = r#"
            inline ulong add_cc(ulong a, ulong b) { asm volatile("add.cc.u64 %0, %0, %1;" : "+l"(a) : "l"(b)); return a; }
            inline ulong addc(ulong a, ulong b) { asm volatile("addc.u64 %0, %0, %1;" : "+l"(a) : "l"(b)); return a; }
            void add(global ulong *x) { x[0] = add_cc(x[0], x[2]); x[1] = addc(x[1], x[3]); }
            kernel void k(global ulong *x) {
                asm volatile(".reg .u64 kept; mov.u64 kept, %0;" :: "n"(-2));
                add(x += 4 * get_global_id(0));
                asm volatile("mov.u64 %0, kept;" : "=l"(x[2]));
            }"#;
        let mut data = [u64::MAX, 1, 5, 10, 7, 1, 5, 10];
        cl.run(&cl.build(Route::Source, source), "k", 2, args![&mut data]);
        assert_eq!(data, [4, 12, u64::MAX - 1, 10, 12, 11, u64::MAX - 1, 10]);
    });
}

#[test]
fn atomics_loads_and_stores_reach_global_and_shared_memory() {
    as_vendor("nvidia", |cl| {
        let source = r#"kernel void k(global float *sum, global uint *words) {
            local uint counts[2];
            uint id = get_local_id(0), old, x, y;
            float before;
            asm volatile("st.shared.v2.u32 [%0], {0, 0};" :: "l"(counts) : "memory");
            asm volatile("bar.sync 0;" ::: "memory");
            asm volatile("atom.global.add.f32 %0, [%1], %2;" : "=f"(before) : "l"(sum), "f"(0.5f));
            asm volatile("red.shared.max.u32 [%0+4], %1;" :: "r"((uint)(size_t)counts), "r"(id));
            asm volatile("atom.shared.inc.u32 %0, [%1], 9;" : "=r"(old) : "l"(counts));
            asm volatile("atom.relaxed.gpu.cas.b32 %0, [%1 + 8], 6, 7;" : "=r"(old) : "l"((ulong)words));
            asm volatile("membar.gl; barrier.sync.aligned 0;" ::: "memory");
            asm volatile("ld.volatile.shared.v2.u32 {%0, %1}, [%2];" : "=r"(x), "=r"(y) : "l"(counts));
            asm volatile("ld.global.nc.s8 %0, [%1+-4];" : "=r"(old) : "l"(words + 4));
            if (id == 0) words[0] = x + old, words[1] = y;
        }"#;
        let mut sum = [0f32];
        let mut words = [0, 0, 6, 0x1fe];
        cl.run(&cl.build(Route::Source, source), "k", Range::new(64).local(64), args![&mut sum, &mut words]);
        assert_eq!((sum, words), ([32.0], [2, 63, 7, 0x1fe]));
    });
}

#[test]
fn a_warp_has_32_lanes_whatever_the_devices_sub_groups() {
    as_vendor("nvidia", |cl| {
        let source = r#"kernel void k(global uint *out) {
            uint id = get_global_id(0);
            out += 8 * id;
            asm("mov.u32 %0, %%laneid;" : "=r"(out[0]));
            asm("shfl.sync.idx.b32 %0, %1, 29, 0x1f, 0xffffffff;" : "=r"(out[1]) : "r"(id));
            asm("shfl.bfly.b32 %0, %1, 17, 31;" : "=r"(out[2]) : "r"(id));
            asm("shfl.sync.down.b32 %0, %1, 3, 0x101f, -1;" : "=r"(out[3]) : "r"(id));
            asm("{ .reg .pred p; shfl.sync.up.b32 %0|p, %1, 9, 0, -1; @!p mov.b32 %0, 999; }" : "=r"(out[4]) : "r"(id));
            asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, !p, -1; }" : "=r"(out[5]) : "r"(id % 3));
            asm("{ .reg .pred p; setp.eq.u32 p, %1, 40; vote.any.pred p, p; selp.u32 %0, 1, 0, p; }" : "=r"(out[6]) : "r"(id));
            asm("{ .reg .pred p; setp.lt.u32 p, %%tid.x, 5; bar.red.popc.u32 %0, 0, p; }" : "=r"(out[7]) :);
        }"#;
        let mut out = vec![[0u32; 8]; 128];
        cl.run(&cl.build(Route::Source, source), "k", Range::new(128).local(64), args![&mut out]);
        for (found, id) in out.into_iter().zip(0u32..) {
            let lane = id % 32;
            let first = id / 32 * 32;
            let down = if lane % 16 < 13 { id + 3 } else { id };
            let up = if lane >= 9 { id - 9 } else { 999 };
            let thirds = bits(|at| ((first + at) % 3 == 0).into());
            assert_eq!(found, [lane, first + 29, id ^ 17, down, up, thirds, (first == 32).into(), 5], "work-item {id}");
        }
    });
}

#[test]
fn an_unknown_instruction_fails_only_a_kernel_that_reaches_it() {
    as_vendor("nvidia", |cl| {
        let header = testing::prepare().join("exotic.h");
        let text = "inline float exotic(float x) {\n\n  asm(\"add.f32 %0, %0, 1.0; wgmma.fence.sync;\" : \"+f\"(x)); return x; }";
        fs::write(&header, text).unwrap();
        let source = format!(
            "#include \"{}\"\nkernel void k(global float *p) {{ *p = USE ? exotic(*p) : 2; }}",
            header.display()
        );
        let mut out = [0f32];
        cl.run(&cl.try_source(&source, "-DUSE=0").unwrap(), "k", 1, args![&mut out]);
        assert_eq!(out, [2.0]);
        let error = cl.try_source(&source, "-DUSE=1").unwrap_err();
        assert!(error.log.contains("exotic.h:3: the PTX instruction `wgmma.fence.sync` is not supported"), "{error}");
    });
}
