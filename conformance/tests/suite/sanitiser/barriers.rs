//! Barriers that part of a group misses. Vulkan leaves the outcome of those open, and lavapipe lets them pass.

use super::{reports, run, summary};

#[test]
fn a_return_before_a_barrier_is_reported() {
    let said =
        reports("barriers", |cl| _ = run(cl, "if (g == 21) return;\nbarrier(CLK_LOCAL_MEM_FENCE);\np[g] = 1;", 32));
    assert_eq!(summary(&said), [("divergent barrier", vec![3])]);
    assert!(said[0][1].ends_with("comes here 1 time"), "{said:?}");
    assert_eq!(said[0][3], "work-item [21] of the same group never does");
}

#[test]
fn a_loop_whose_length_differs_is_reported() {
    let said = reports("barriers", |cl| {
        run(cl, "for (int at = i; at < 20; at += 16) {\nbarrier(CLK_LOCAL_MEM_FENCE);\np[at] = 1; }", 16);
    });
    assert_eq!(summary(&said), [("divergent barrier", vec![3])]);
    assert!(said[0][1].ends_with("comes here 2 times") && said[0][3].ends_with("does so 1 time"), "{said:?}");
}

#[test]
fn a_barrier_in_each_arm_is_two_barriers() {
    let body =
        "if (i < 8) { p[i] = 1; barrier(CLK_LOCAL_MEM_FENCE); }\nelse { barrier(CLK_LOCAL_MEM_FENCE); p[i] = 2; }";
    let said = reports("barriers", |cl| _ = run(cl, body, 16));
    assert_eq!(summary(&said), [("divergent barrier", vec![2]), ("divergent barrier", vec![3])]);
}

#[test]
fn a_work_group_function_is_a_barrier_and_groups_may_differ() {
    let body = "if (g / 16 == 1) barrier(CLK_LOCAL_MEM_FENCE);\nif (i < 8) p[g] = work_group_broadcast(g, 0);";
    let said = reports("barriers", |cl| _ = run(cl, body, 32));
    assert_eq!(summary(&said), [("divergent barrier", vec![3])]);
}
