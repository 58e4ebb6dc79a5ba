//! Accesses outside their objects, and writes to read-only memory.

use scoria_conformance::cl3::memory::{CL_FLOAT, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_USE_HOST_PTR, CL_R};
use scoria_conformance::{Arg, Client, Format, Range, Route, Shape, args};

use super::{run, summary};

/// What each report says that its work-item did.
fn deeds(body: impl FnOnce(&Client)) -> Vec<String> {
    super::reports("bounds", body).into_iter().map(|report| report[1].clone()).collect()
}

#[test]
fn a_store_past_the_end_is_dropped_and_reported() {
    let said = super::reports("bounds", |cl| {
        let source = "kernel void k(int x, global int *out) {\n    out[get_global_id(0) * 64] = x;\n}";
        let buffers = [(); 2].map(|()| cl.buffer(&[0; 64]));
        cl.run(&cl.build(Route::Source, source), "k", 2, args![7, &buffers[0]]);
        assert_eq!((cl.read(&buffers[0])[0], cl.read(&buffers[1])), (7, vec![0; 64]));
    });
    let expected = [
        "out of bounds in kernel `k`",
        "work-item [1] writes 4 bytes at offset 256 of argument 1 `out`, which has 256 bytes",
        "<stdin>:2: out[get_global_id(0) * 64] = x;",
    ];
    assert_eq!(said, [expected]);
}

#[test]
fn a_load_before_the_start_gives_zero_and_is_counted() {
    let said = super::reports("bounds", |cl| {
        let source = "kernel void k(constant short *in, global int *out) {
            int x = get_global_id(0), y = get_global_id(1);
            for (int i = 0; i < x * y; i++) out[0] += 10 + in[-1 - i];
        }";
        let mut out = [0];
        cl.run(&cl.build(Route::Source, source), "k", Range::new([1, 1]).offset([2, 3]), args![&[5i16; 4], &mut out]);
        assert_eq!(out, [60]);
    });
    let expected = [
        "out of bounds in kernel `k`, 6 times in one launch",
        "work-item [2, 3] reads 2 bytes at offset -2 of argument 0 `in`, which has 8 bytes",
    ];
    assert_eq!((said.len(), &said[0][..2]), (1, &expected.map(String::from)[..]));
}

#[test]
fn null_is_reported_whether_it_is_an_argument_or_comes_from_memory() {
    let said = deeds(|cl| {
        let source = "kernel void k(global int *p, global ulong *link) {
            if (get_global_id(0) == 0) atomic_inc(p + 2); else ((global int *)*link)[1] = 1;
        }";
        let program = cl.build(Route::Source, source);
        for id in 0..2 {
            cl.run(&program, "k", Range::new(1).offset(id), args![Arg::Null, &[0u64]]);
        }
    });
    let expected = [
        "work-item [0] atomically updates 4 bytes at offset 8 of argument 0 `p`, which is null",
        "work-item [1] writes 4 bytes at offset 4 of a null pointer",
    ];
    assert_eq!(said, expected);
}

#[test]
fn a_local_array_does_not_run_into_its_neighbour() {
    let said = deeds(|cl| {
        let body = "local int tile[16], next[16]; tile[i] = next[i] = 1 + i; barrier(CLK_LOCAL_MEM_FENCE);
            p[i] = tile[i + 1] + next[15 - i];";
        assert_eq!(run(cl, body, 16)[13..16], [18, 18, 1]);
    });
    assert_eq!(said, ["work-item [15] reads 4 bytes at offset 64 of `tile`, which has 64 bytes"]);
}

#[test]
fn a_local_argument_has_the_size_that_it_was_given() {
    let said = deeds(|cl| {
        let source = "kernel void k(global int *p, local int *tile) {
            tile[get_local_id(0)] = 1; barrier(CLK_LOCAL_MEM_FENCE); *p = tile[*p];
        }";
        cl.run(&cl.build(Route::Source, source), "k", Range::new(8).local(8), args![&[1], Arg::Local(28)]);
    });
    assert_eq!(said, ["work-item [7] writes 4 bytes at offset 28 of argument 1 `tile`, which has 28 bytes"]);
}

#[test]
fn a_private_array_is_checked_in_the_functions_that_it_is_passed_to() {
    let said = super::reports("bounds", |cl| {
        let source = "void count(int *to, int at) { to[at]++; }
            kernel void k(global int *p) { int bins[8] = {0}; count(bins, p[0]); p[0] = bins[p[1]]; }";
        cl.run(&cl.build(Route::Source, source), "k", 1, args![&[8, 0]]);
    });
    assert_eq!(summary(&said), [("out of bounds", vec![1]), ("out of bounds", vec![1])]);
    assert_eq!(said[1][1], "work-item [0] writes 4 bytes at offset 32 of `bins`, which has 32 bytes");
}

#[test]
fn a_pointer_keeps_the_bounds_of_whichever_object_was_chosen() {
    let said = deeds(|cl| {
        let source = "constant int table[3] = {1, 2, 3}, other[3] = {7, 8, 9};
        kernel void k(constant int *a, constant int *b, global int *out, int which, int at) {
            *out = (which == 0 ? a : which == 1 ? b : which == 2 ? table : other)[at];
        }";
        let program = cl.build(Route::Source, source);
        for (which, at, expected) in [(0, 1, 5), (1, 0, 6), (2, 2, 3), (3, 0, 7), (2, 3, 0)] {
            let mut out = [-1];
            cl.run(&program, "k", 1, args![&[4, 5], &[6], &mut out, which, at]);
            assert_eq!(out, [expected]);
        }
    });
    assert_eq!(said, ["work-item [0] reads 4 bytes at offset 12 of `table`, which has 12 bytes"]);
}

#[test]
fn a_pointer_from_memory_must_lie_in_some_object() {
    let said = deeds(|cl| {
        let body = "int a[2] = {1, 2}, b[2] = {3, 4}; int *all[] = {a, b, p + 60};
            if (i < 3) p[i] = all[i][1];
            if (i == 3) p[i] = all[p[i] - 3][40];
            if (i == 4) p[i] = all[p[i] - 2][4];";
        assert_eq!(run(cl, body, 16)[..5], [2, 4, 61, 0, 0]);
    });
    assert_eq!(said[0], "work-item [3] reads 4 bytes at an address that lies in no variable");
    assert!(said[1].ends_with("in no object; that is offset 256 of argument 0 `p`, which has 256 bytes"), "{said:?}");
    assert_eq!(said.len(), 2);
}

#[test]
fn a_vector_is_one_access() {
    let said = deeds(|cl| _ = run(cl, "if (i == 0) p[0] = dot(convert_float4(vload4(0, p + 61)), 1.0f);", 16));
    assert_eq!(said, ["work-item [0] reads 16 bytes at offset 244 of argument 0 `p`, which has 256 bytes"]);
}

#[test]
fn a_write_to_read_only_memory_is_reported_and_dropped_only_in_the_applications_own() {
    let said = super::reports("bounds", |cl| {
        for (name, source, expected) in [("copied", CL_MEM_COPY_HOST_PTR, 6), ("lent", CL_MEM_USE_HOST_PTR, 5)] {
            let mut data = [5];
            // SAFETY: `data` outlives the buffer.
            let buffer = unsafe { cl.buffer_at(CL_MEM_READ_ONLY | source, data.as_mut_ptr(), 1) };
            let program = cl.build(Route::Source, &format!("kernel void {name}(global int *in) {{ *in += 1; }}"));
            cl.run(&program, name, 1, args![&buffer]);
            assert_eq!(cl.read(&buffer), [expected]);
        }
    });
    assert_eq!(summary(&said), vec![("write to read-only memory", vec![1]); 2]);
}

#[test]
fn a_pixel_outside_an_image_is_reported_unless_the_sampler_gives_it_a_meaning() {
    let said = deeds(|cl| {
        let source = "constant sampler_t clamped = CLK_ADDRESS_CLAMP, bare = CLK_ADDRESS_NONE;
        kernel void k(read_only image2d_t in, write_only image2d_t out) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            float4 sum = read_imagef(in, clamped, at + 9) + read_imagef(in, bare, (float2)(at.x * at.y, 0.5f));
            write_imagef(out, at, sum + read_imagef(in, (int2)(at.x * at.y / 6 * 3, 1)));
        }";
        let image =
            |width, height| cl.image(Format(CL_R, CL_FLOAT), Shape::D2(width, height), &vec![0f32; width * height]);
        let program = cl.build(Route::Source, source);
        cl.run(&program, "k", Range::new([1, 1]).offset([2, 3]), args![&image(3, 2), &image(3, 3)]);
    });
    let expected = [
        "work-item [2, 3] samples [6.0, 0.5] with CLK_ADDRESS_NONE in argument 0 `in`, whose size is 3 x 2",
        "work-item [2, 3] reads pixel [3, 1] of argument 0 `in`, whose size is 3 x 2",
        "work-item [2, 3] writes pixel [2, 3] of argument 1 `out`, whose size is 3 x 3",
    ];
    assert_eq!(said, expected);
}

#[test]
fn a_packet_outside_its_reservation_is_reported() {
    let said = deeds(|cl| {
        let source = "kernel void k(write_only pipe int out) {
            reserve_id_t some = reserve_write_pipe(out, 2), none = reserve_write_pipe(out, 100);
            for (int i = 0; i <= 2; i++) write_pipe(out, some, i, &i);
            int x = 0; write_pipe(out, none, 0, &x);
            commit_write_pipe(out, some);
        }";
        cl.run(&cl.build(Route::Source, source), "k", 1, args![&cl.pipe(4, 8).unwrap()]);
    });
    let expected = [
        "work-item [0] writes packet 2 of a reservation of 2 in argument 0 `out`",
        "work-item [0] writes packet 0 of an invalid reservation in argument 0 `out`",
    ];
    assert_eq!(said, expected);
}

/// A launch leaves out the tests that its sizes make needless, and must keep each that they do not.
#[test]
fn one_element_too_few_is_found_after_a_launch_that_fits() {
    // Each with the elements that 48 work-items need when `n` is 10.
    let bodies = [
        ("p[g] = 1;", 48),
        ("if (g <= n) p[g] = 1;", 11),
        ("if (g > n) return; p[2 * g + 1] = 1;", 22),
        ("if (g != 47) p[g + 1] = 1;", 48),
        ("if ((uint)(g - 5) < n) p[g - 5] = 1;", 10),
        ("for (int k = 0; k <= n; k++) p[g * n + k] = k;", 481),
        ("for (int k = n; k >= 0; k -= 2) for (uint j = 0; j < k; j++) p[k * j] = g;", 91),
        ("for (int k = get_local_id(0); k < 3 * n; k += get_local_size(0)) p[k] = 1;", 30),
        ("p[min(g, n) + (g & 6) + g % 5 + g / 16] = 1;", 23),
        ("p[(uchar)(g * 17)] = 1;", 256),
        ("p[g < 20 ? 2 * n : get_group_id(0)] = 1;", 21),
        ("vstore4(g, g >> 2, p + 1);", 49),
    ];
    let said = super::reports("bounds", |cl| {
        let kernel = |(number, (body, _))| {
            format!("kernel void k{number}(global int *p, int n) {{ int g = get_global_id(0); {body} }}\n")
        };
        let program = cl.build(Route::Source, &bodies.into_iter().enumerate().map(kernel).collect::<String>());
        for (number, (_, needed)) in bodies.into_iter().enumerate() {
            for length in [1000, needed, needed - 1] {
                cl.run(&program, &format!("k{number}"), Range::new(48).local(16), args![&vec![0; length], 10]);
            }
        }
    });
    let sizes: Vec<_> =
        said.iter().map(|report| report[1].rsplit(' ').nth(1).unwrap().parse::<usize>().unwrap()).collect();
    assert_eq!(sizes, bodies.map(|(_, needed)| 4 * (needed - 1)));
}
