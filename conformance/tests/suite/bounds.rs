//! `SCORIA_CHECK=bounds`.

use scoria_conformance::{Arg, Client, Range, Route, args, testing};

/// What the driver says, without its prefix, while `body` runs.
fn reports(body: impl FnOnce(&Client)) -> Vec<String> {
    let printed = testing::isolated(&[("SCORIA_CHECK", "bounds"), ("SCORIA_LOG", "")], || body(&testing::client()));
    printed.stderr.lines().map(|line| line.replace("scoria: out of bounds: kernel `k`, ", "")).collect()
}

#[test]
fn a_store_past_the_end_is_dropped_and_reported() {
    let said = reports(|cl| {
        let program =
            cl.build(Route::Source, "kernel void k(int x, global int *out) { out[get_global_id(0) * 64] = x; }");
        let buffers = [(); 2].map(|()| cl.buffer(&[0; 64]));
        cl.run(&program, "k", 2, args![7, &buffers[0]]);
        assert_eq!((cl.read(&buffers[0])[0], cl.read(&buffers[1])), (7, vec![0; 64]));
    });
    assert_eq!(said, ["work-item [1] writes 4 bytes at offset 256 of argument 1 `out`, which has 256 bytes"]);
}

#[test]
fn a_load_before_the_start_gives_zero_and_only_the_first_is_reported() {
    let said = reports(|cl| {
        let source = "kernel void k(constant short *in, global int *out) {
            int x = get_global_id(0), y = get_global_id(1);
            for (int i = 0; i < x * y; i++) out[0] += 10 + in[-1 - i];
        }";
        let mut out = [0];
        cl.run(&cl.build(Route::Source, source), "k", Range::new([1, 1]).offset([2, 3]), args![&[5i16; 4], &mut out]);
        assert_eq!(out, [60]);
    });
    assert_eq!(said, ["work-item [2, 3] reads 2 bytes at offset -2 of argument 0 `in`, which has 8 bytes"]);
}

#[test]
fn null_is_reported_whether_it_is_an_argument_or_comes_from_memory() {
    let said = reports(|cl| {
        let source = "kernel void k(global int *p, global ulong *link) {
            if (get_global_id(0) == 0) atomic_inc(p + 2); else ((global int *)*link)[1] = 1;
        }";
        let program = cl.build(Route::Source, source);
        for id in 0..2 {
            cl.run(&program, "k", Range::new(1).offset(id), args![Arg::Null, &[0u64]]);
        }
    });
    let expected = [
        "work-item [0] writes 4 bytes at offset 8 of argument 0 `p`, which is null",
        "work-item [1] writes 4 bytes at offset 4 of a null pointer",
    ];
    assert_eq!(said, expected);
}

#[test]
fn many_strays_are_counted_and_barriers_still_work() {
    let said = reports(|cl| {
        let source = "kernel void k(global int *in, global int *out) {
            local int tile[64];
            tile[get_local_id(0)] = in[get_global_id(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = tile[63 - get_local_id(0)];
        }";
        let mut out = [9; 64];
        cl.run(&cl.build(Route::Source, source), "k", Range::new(64).local(64), args![&[1; 14], &mut out]);
        assert_eq!(out, std::array::from_fn(|i| i32::from(i >= 50)));
    });
    assert_eq!((said.len(), said[4].as_str()), (5, "46 more work-items"));
}

#[test]
fn a_pointer_that_may_come_from_several_objects_must_lie_in_one() {
    let said = reports(|cl| {
        let source = "constant int table[3] = {1, 2, 3};
        kernel void k(constant int *a, constant int *b, global int *out, int which, int at) {
            *out = (which == 0 ? a : which == 1 ? b : table)[at];
        }";
        let program = cl.build(Route::Source, source);
        for (which, at, expected) in [(0, 1, 5), (1, 0, 6), (2, 2, 3), (1, 1, 0)] {
            let mut out = [-1];
            cl.run(&program, "k", 1, args![&[4, 5], &[6], &mut out, which, at]);
            assert_eq!(out, [expected]);
        }
    });
    let [report] = &said[..] else { panic!("{said:?}") };
    assert!(report.ends_with("in no object; that is offset 4 of argument 1 `b`, which has 4 bytes"), "{report}");
}
