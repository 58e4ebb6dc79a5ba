//! Pointers are numbers, in every address space.

use scoria_conformance::{Arg, Range, Route, args, testing};

/// Runs `test(global int *out)` on one group by every route. `out` starts as zeros.
#[track_caller]
fn check(source: &str, items: usize, expected: impl IntoIterator<Item = i32>) {
    let cl = testing::client();
    let expected: Vec<_> = expected.into_iter().collect();
    for route in Route::ALL {
        let mut out = vec![0; expected.len()];
        cl.run(&cl.build(route, source), "test", Range::new(items).local(items), args![&mut out]);
        assert_eq!(out, expected, "{route:?}");
    }
}

#[test]
fn a_generic_pointer_chosen_at_run_time_reaches_each_address_space() {
    let source = "
        __attribute__((noinline)) void add(int *to, int amount) { *to += amount; }
        kernel void test(global int *out) {
            local int shared[12];
            int i = get_global_id(0), own[2] = {100, 200};
            shared[i] = 10;
            int *choices[3] = {&out[i], &shared[i], &own[i % 2]};
            add(choices[i % 3], i);
            out[i] = out[i] * 1000000 + shared[i] * 1000 + own[i % 2];
        }";
    let own = |i| if i % 2 == 0 { 100 } else { 200 };
    check(source, 12, (0..12).map(|i| 10_000 + own(i) + i * [1_000_000, 1000, 1][i as usize % 3]));
}

#[test]
fn a_generic_pointer_knows_its_address_space() {
    let source = "
        kernel void test(global int *out) {
            local int shared;
            int i = get_global_id(0), own = 0;
            int *p = i == 0 ? (int *)out : i == 1 ? (int *)&shared : i == 2 ? &own : NULL;
            out[i] = (to_global(p) == out) + 2 * (to_local(p) == &shared) + 4 * (to_private(p) == &own)
                + 8 * (!to_global(p) + !to_local(p) + !to_private(p));
            if (i == 0 && !(get_fence(p) & CLK_GLOBAL_MEM_FENCE) || i == 1 && !(get_fence(p) & CLK_LOCAL_MEM_FENCE))
                out[i] = -1;
        }";
    check(source, 4, [17, 18, 20, 24]);
}

#[test]
fn null_stays_zero_across_casts() {
    let source = "
        kernel void test(global int *out) {
            local int shared;
            int i = get_global_id(0), own;
            local int *l = i ? &shared : 0;
            private int *p = i ? &own : 0;
            int *from_local = l, *from_private = p;
            out[i] = ((ulong)from_local == 0) + 2 * (from_private == 0) + 4 * ((local int *)from_local == 0);
        }";
    check(source, 2, [7, 0]);
}

#[test]
fn pointers_survive_a_trip_through_integers_and_memory() {
    let source = "
        kernel void test(global int *out) {
            local int shared[8];
            local volatile ulong kept[8][3];
            int i = get_global_id(0), own[4] = {1, 2, 3, 4};
            shared[i] = 10 * i;
            kept[i][0] = (ulong)out + 4 * i;
            kept[i][1] = (ulong)shared + 4 * (7 - i);
            kept[i][2] = (ulong)own + 4 * (i % 4);
            barrier(CLK_LOCAL_MEM_FENCE);
            *(global int *)kept[i][0] = *(local int *)kept[i][1] + *(private int *)kept[i][2];
        }";
    check(source, 8, (0..8).map(|i| 10 * (7 - i) + i % 4 + 1));
}

#[test]
fn pointers_are_walked_compared_and_subtracted() {
    let source = "
        kernel void test(global int *out) {
            local short shared[6][8];
            int i = get_global_id(0);
            long own[8];
            local short *l = shared[i];
            for (private long *p = own + 8; p != own; l++) *--p = *l = l - shared[0];
            private long *low = own, *high = own + i;
            while (low < high) *low++ += *high--;
            out[i] = own[0] * 100 + (low - own) * 10 + (l - shared[i]);
        }";
    check(source, 6, (0..6).map(|i| (8 * i + 7 + if i > 0 { 7 * i + 7 } else { 0 }) * 100 + (i + 1) / 2 * 10 + 8));
}

#[test]
fn a_private_list_is_linked_through_pointers() {
    let source = "
        typedef struct Node { char weight; struct Node *next; } Node;
        kernel void test(global int *out) {
            int i = get_global_id(0);
            Node nodes[5], *head = NULL;
            for (int k = 0; k < i; k++) { nodes[k] = (Node){k + 1, head}; head = &nodes[k]; }
            for (; head; head = head->next) out[i] = out[i] * 10 + head->weight;
        }";
    check(source, 6, [0, 1, 21, 321, 4321, 54321]);
}

#[test]
fn neighbours_store_bytes_of_one_local_word() {
    let source = "
        kernel void test(global int *out) {
            local int words[16];
            int i = get_global_id(0);
            ((local char *)words)[i] = i;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (i < 16) out[i] = words[i];
        }";
    check(source, 64, (0..16).map(|i| 0x0302_0100 + i * 0x0404_0404));
}

#[test]
fn a_private_union_is_read_as_another_type() {
    let source = "
        kernel void test(global int *out) {
            int i = get_global_id(0);
            union { double real; ushort parts[4]; char bytes[8]; } u = {1.5};
            u.bytes[2 * i] = 7;
            out[i] = u.parts[i] + u.parts[3];
        }";
    check(source, 4, [0x3fff, 0x3fff, 0x3fff, 2 * 0x3f07]);
}

#[test]
fn each_work_item_has_its_own_large_private_array() {
    let source = "
        kernel void test(global int *out) {
            int i = get_global_id(0), big[5000];
            for (int k = 0; k < 5000; k++) big[k * 7 % 5000] = k + i;
            out[i] = big[(out[i] + 7 * i) % 5000];
        }";
    check(source, 48, (0..48).map(|i| 2 * i));
}

#[test]
fn atomics_work_through_named_and_generic_pointers() {
    let source = "
        kernel void test(global int *out) {
            local int named;
            local atomic_int shared;
            int i = get_global_id(0);
            if (i == 0) { named = 0; atomic_init(&shared, 0); }
            barrier(CLK_LOCAL_MEM_FENCE);
            atomic_max(&named, 50 - i);
            atomic_xor(&out[0], 1 << i % 20);
            atomic_int *either = i % 2 ? (atomic_int *)&shared : (atomic_int *)&out[1];
            atomic_fetch_add_explicit(either, i, memory_order_relaxed, memory_scope_work_group);
            barrier(CLK_LOCAL_MEM_FENCE);
            if (i == 0) {
                out[2] = named;
                out[3] = atomic_load_explicit(&shared, memory_order_relaxed, memory_scope_work_group);
            }
        }";
    check(source, 30, [0xffc00, 210, 50, 225]);
}

#[test]
fn program_variables_are_shared_by_kernels_and_kept_between_launches() {
    let source = "
        global int totals[2] = {5, 50};
        global int *global current = &totals[1];
        kernel void add(int amount) { static global int calls; *current += amount * ++calls; current = totals; }
        kernel void fetch(global int *out) { out[get_global_id(0)] = totals[get_global_id(0)]; }";
    let cl = testing::client();
    for route in Route::ALL {
        let program = cl.build(route, source);
        let mut out = [0; 2];
        cl.run(&program, "add", 1, args![3]);
        cl.run(&program, "add", 1, args![100]);
        cl.run(&program, "fetch", 2, args![&mut out]);
        assert_eq!(out, [205, 53], "{route:?}");
    }
}

#[test]
fn local_arguments_do_not_overlap_and_are_aligned() {
    let source = "
        kernel void test(local char *a, local long4 *b, local short *c, global long *out) {
            int i = get_global_id(0);
            a[i] = 1; b[i] = 20; c[i] = 300;
            barrier(CLK_LOCAL_MEM_FENCE);
            local char *either = i % 2 ? a + 2 - i : (local char *)b;
            out[i] = *either + a[2 - i] + b[2 - i].w + c[2 - i] + (ulong)b % 32 * 1000;
        }";
    let cl = testing::client();
    for route in Route::ALL {
        let mut out = [0i64; 3];
        let arguments = args![Arg::Local(3), Arg::Local(96), Arg::Local(6), &mut out];
        cl.run(&cl.build(route, source), "test", Range::new(3).local(3), arguments);
        assert_eq!(out, [341, 322, 341], "{route:?}");
    }
}

#[test]
fn work_item_functions_describe_the_range_in_any_dimension() {
    let source = "
        kernel void place(global ulong8 *out) {
            for (uint d = 0; d < 4; d++)
                out[4 * get_global_linear_id() + d] = (ulong8)(get_global_id(d), get_local_id(d), get_group_id(d),
                    get_global_size(d), get_local_size(d), get_num_groups(d), get_global_offset(d), (ulong)get_work_dim());
        }";
    let global = [6, 4, 3];
    let local = [3, 2, 1];
    let offset = [100, 0, 1 << 33];
    let row = |at: usize| match (at % 4, [at / 4 % 6, at / 24 % 4, at / 96]) {
        (3, _) => [0, 0, 0, 1, 1, 1, 0, 3],
        (d, id) => [
            id[d] + offset[d],
            id[d] % local[d],
            id[d] / local[d],
            global[d],
            local[d],
            global[d] / local[d],
            offset[d],
            3,
        ],
    };
    let cl = testing::client();
    for route in Route::ALL {
        let mut out = vec![[0usize; 8]; 4 * 72];
        cl.run(&cl.build(route, source), "place", Range::new(global).local(local).offset(offset), args![&mut out]);
        assert_eq!(out, (0..4 * 72).map(row).collect::<Vec<_>>(), "{route:?}");
    }
}

// Clang keeps the constant run of such an initialiser in a private variable at program scope.
#[test]
fn a_private_array_starts_with_the_addresses_of_globals() {
    let source = "
        global int table[20] = {0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 110, 120, 130, 140, 150, 160, 170};
        kernel void test(global int *out) {
            int own = 7, i = get_global_id(0);
            int *rows[2][4] = {{&table[3], &table[1], &table[17], &table[2]}, {&own, &table[5], &own, 0}};
            out[i] = *rows[i >> 2][i & 3];
        }";
    check(source, 7, [30, 10, 170, 20, 7, 50, 7]);
}

/// The values are undefined. But hardware ignores such an access, and programs make them for lanes whose results they
/// drop.
#[test]
fn a_wild_index_into_a_local_array_does_not_reach_the_application() {
    let source = "kernel void k(global int *out, int wild) {
        local int tile[64];
        int id = get_local_id(0), sum = 0;
        tile[id] = id;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int step = 0; step < 64; step++) sum += tile[(id + step) % 64] + tile[step ^ id];
        out[id] = sum;
        out[64 + id] = tile[wild + id] + tile[1L << 40];
        tile[wild + id] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[64 + id] += tile[id];
    }";
    testing::isolated(&[], || {
        let cl = testing::client();
        let program = cl.build(Route::Source, source);
        for wild in
            [1 << 20, -(1 << 20), 300_000_000, -500_000_000, i32::MAX - 64].into_iter().filter(|_| is_guarded(&cl))
        {
            let mut out = [0; 128];
            cl.run(&program, "k", Range::new(64).local(64), args![&mut out, wild]);
            assert_eq!(out[..64], [2 * 2016; 64]);
        }
    });
}

/// Elsewhere `local` memory is the Vulkan driver's own.
fn is_guarded(cl: &scoria_conformance::Client) -> bool {
    cl.is_cpu() && cl.info::<String>(scoria_conformance::cl3::device::CL_DEVICE_NAME).contains("llvmpipe")
}
