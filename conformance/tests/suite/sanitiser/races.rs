//! Data races, and the right programs that look like them.

use scoria_conformance::{Range, Route, args};

use super::{reports, run, summary};

const LOCAL: &str = "data race on local memory";
const GLOBAL: &str = "data race on global memory";

#[test]
fn a_missing_barrier_is_reported_with_both_sides() {
    let said = reports("races", |cl| {
        run(cl, "local int tile[16];\nif (i == 9) tile[2] = 1;\nif (i == 4) p[0] = tile[p[2]];", 16);
    });
    let [report] = &said[..] else { panic!("{said:?}") };
    assert_eq!(report[0], "data race on local memory in kernel `k`");
    assert!(report[1].ends_with("4 bytes at offset 8 of `tile`, which has 64 bytes"), "{report:?}");
    let mut sides = [1, 3].map(|at| (&report[at][.."work-item [4] read".len()], &*report[at + 1]));
    sides.sort_unstable();
    let expected = [
        ("work-item [4] read", "<stdin>:4: if (i == 4) p[0] = tile[p[2]];"),
        ("work-item [9] writ", "<stdin>:3: if (i == 9) tile[2] = 1;"),
    ];
    assert_eq!(sides, expected);
}

#[test]
fn a_writer_that_has_read_last_still_finds_an_earlier_reader() {
    let said = reports("races", |cl| {
        let body = "local int tile[17]; tile[i] = tile[16] = 1; barrier(CLK_LOCAL_MEM_FENCE);
            int next = tile[i + 1];
            int own = tile[i];
            tile[i] = own + next;";
        run(cl, body, 16);
    });
    assert_eq!(summary(&said), [(LOCAL, vec![3, 5])]);
}

#[test]
fn a_sum_without_atomics_races_on_global_memory() {
    let said = reports("races", |cl| _ = run(cl, "p[0] += g + 1;", 64));
    assert!(!said.is_empty() && summary(&said).iter().all(|found| *found == (GLOBAL, vec![2, 2])), "{said:?}");
}

#[test]
fn a_barrier_does_not_order_groups() {
    let said = reports("races", |cl| {
        run(cl, "if (g == 3) p[0] = 7;\nbarrier(CLK_GLOBAL_MEM_FENCE);\nif (g == 4 || g == 50) p[g] = p[0];", 64);
    });
    assert_eq!(summary(&said), [(GLOBAL, vec![2, 4])]);
    let text = said[0].join("\n");
    assert!(text.contains("work-item [3] writes") && text.contains("work-item [50] reads"), "{text}");
}

#[test]
fn a_barrier_orders_only_the_memory_that_it_names() {
    let said = reports("races", |cl| {
        for fence in ["CLK_GLOBAL_MEM_FENCE", "CLK_LOCAL_MEM_FENCE"] {
            let blank = if fence.contains("LOCAL") { "\n" } else { "" };
            run(cl, &format!("{blank}p[i] = 1; barrier({fence}); p[16 + i] = p[15 - i];"), 16);
        }
    });
    assert_eq!(summary(&said), [(GLOBAL, vec![3, 3])]);
}

#[test]
fn one_buffer_that_is_two_arguments_races_with_itself() {
    let said = reports("races", |cl| {
        let source = "kernel void k(global const int *in, global int *out) {
            int x = in[get_global_id(0) + 1];
            out[get_global_id(0)] = x + 1;
        }";
        let program = cl.build(Route::Source, source);
        let buffer = cl.buffer(&[0; 65]);
        cl.run(&program, "k", 64, args![&buffer, &buffer]);
    });
    assert_eq!(summary(&said), [(GLOBAL, vec![2, 3])]);
}

#[test]
fn an_atomic_races_with_a_plain_store() {
    let said = reports("races", |cl| _ = run(cl, "local int sum;\nif (i == 0) sum = 0;\natomic_inc(&sum);", 16));
    assert_eq!(summary(&said), [(LOCAL, vec![3, 4])]);
}

#[test]
fn the_work_items_of_an_uneven_range_are_named_rightly() {
    let said = reports("races", |cl| {
        let source = "kernel void k(global int *p) {
            int x = get_global_id(0), y = get_global_id(1);
            if (x == 11 && y == 21 || x == 16 && y == 24) *p = x + get_local_id(0);
        }";
        cl.run(&cl.build(Route::Source, source), "k", Range::new([7, 5]).local([4, 3]).offset([10, 20]), args![&[0]]);
    });
    let text = said.concat().join("\n");
    assert!(text.contains("work-item [11, 21] writes") && text.contains("work-item [16, 24] writes"), "{text}");
}

#[test]
fn right_programs_are_not_reported() {
    let reduction = "local int t[16]; t[i] = p[g];
        for (int n = 8; n; n /= 2) { barrier(CLK_LOCAL_MEM_FENCE); if (i < n) t[i] += t[i + n]; }
        if (i == 0) p[g] = t[0];";
    let same_flag = "local int any; if (i == 0) any = 0; barrier(CLK_LOCAL_MEM_FENCE);
        if (g % 3) any = 1; barrier(CLK_LOCAL_MEM_FENCE); p[0] = any;";
    let neighbouring_bytes = "((global char *)p)[g] = g;";
    let atomics = "atomic_add(p, g);";
    let lock_free = "int old; do old = *p; while (atomic_cmpxchg(p, old, old + 2) != old);";
    let last_group_sums = "local int is_last; if (i == 0) { p[4 + g / 16] = g; mem_fence(CLK_GLOBAL_MEM_FENCE);
        is_last = atomic_inc(p + 1) == 4; } barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (is_last && i == 1) { volatile global int *v = p; p[0] = v[4] + v[5] + v[6] + v[7]; }";
    let many_epochs = "local int t[16]; int x = i;
        for (int n = 0; n < 200; n++) { t[i] = x; barrier(CLK_LOCAL_MEM_FENCE); x = t[(i + 1) % 16]; barrier(CLK_LOCAL_MEM_FENCE); }
        p[g] = x;";
    let within_subgroup = "local int t[16]; t[i] = g + 5; sub_group_barrier(CLK_LOCAL_MEM_FENCE); p[g] = t[i ^ 1];";
    let copies = "local int t[16]; event_t e = async_work_group_copy(t, p + g / 16 * 16, 16, 0);
        wait_group_events(1, &e); int x = work_group_reduce_add(t[15 - i]); p[g] = x;";
    let said = reports("all", |cl| {
        let cases = [
            (reduction, 120),
            (same_flag, 1),
            (neighbouring_bytes, 0x0302_0100),
            (atomics, 2016),
            (lock_free, 128),
            (last_group_sums, 96),
            (many_epochs, 8),
            (copies, 120),
        ];
        let by_subgroup = cl.has_extension("cl_khr_subgroups").then_some((within_subgroup, 6));
        for (body, first) in cases.into_iter().chain(by_subgroup) {
            assert_eq!(run(cl, body, 64)[0], first, "{body}");
        }
    });
    assert_eq!(said, [[""; 0]; 0]);
}
