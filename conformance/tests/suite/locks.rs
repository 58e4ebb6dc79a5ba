//! Work-items of one group that wait for one another, as programs written for a CPU do.

use scoria_conformance::{Range, Route, args, testing};

const ITEMS: usize = 16;

/// Runs `body`, in which each work-item adds its number `i` to `*total` a number of `times`.
#[track_caller]
fn check(body: &str, times: i32) {
    let source = format!(
        "#define TAKE(lock) (atomic_cmpxchg(lock, 0, 1) == 0)
        #define ADD() (*total += i, mem_fence(CLK_GLOBAL_MEM_FENCE))
        kernel void add(volatile global int *locks, volatile global int *total) {{
            int i = get_global_id(0);
            {body}
        }}"
    );
    // A deadlock must not take the other tests with it.
    testing::isolated(&[], || {
        let cl = testing::client();
        for route in Route::ALL {
            let mut locks = [0; ITEMS + 1];
            let mut total = [0];
            cl.run(&cl.build(route, &source), "add", Range::new(ITEMS).local(ITEMS), args![&mut locks, &mut total]);
            assert_eq!(total, [times * (0..ITEMS as i32).sum::<i32>()], "{route:?}");
        }
    });
}

#[test]
fn a_lock_may_be_released_before_a_break_or_a_return() {
    check(
        "for (;;) if (TAKE(locks)) { ADD(); atomic_xchg(locks, 0); break; }
         for (;;) for (int tries = 0; tries < 100 + i; tries++) if (!atomic_xchg(locks, 1)) {
             ADD();
             if (i & 1) { *locks = 0; return; }
             atomic_and(locks, 0);
             return;
         }",
        2,
    );
}

#[test]
fn a_lock_may_be_released_after_its_loop_and_before_a_barrier() {
    check(
        "local int lock;
         lock = 0;
         barrier(CLK_LOCAL_MEM_FENCE);
         for (int iteration = 0; iteration < 2 + locks[1]; iteration++) {
             while (!TAKE(&lock));
             int before = *total;
             for (int k = 0; k < i; k++) *total += 1;
             int added = *total - before;
             atomic_xchg(&lock, 0);
             barrier(CLK_GLOBAL_MEM_FENCE);
             atomic_add(total, added);
             barrier(CLK_GLOBAL_MEM_FENCE);
         }",
        4,
    );
}

#[test]
fn locks_may_nest_and_follow_one_another() {
    let nested = "while (!TAKE(locks + 1 + i % 3)); do while (*locks); while (atomic_xchg(locks, 1));
                  ADD(); atomic_xchg(locks, 0); atomic_xchg(locks + 1 + i % 3, 0);";
    check(&[nested, &"while (!TAKE(locks)); ADD(); atomic_xchg(locks, 0);".repeat(50)].concat(), 51);
}

#[test]
fn a_turn_may_be_passed_on() {
    check(
        "int ticket = atomic_inc(locks);
         while (atomic_add(locks + ITEMS, 0) != ticket);
         ADD();
         atomic_inc(locks + ITEMS);
         barrier(CLK_GLOBAL_MEM_FENCE);
         while (locks[i] == 0);
         ADD();
         locks[i + 1] = 1;"
            .replace("ITEMS", &ITEMS.to_string())
            .as_str(),
        2,
    );
}

#[test]
fn a_lock_may_use_the_atomics_of_c11() {
    check(
        "volatile global atomic_flag *flag = (volatile global atomic_flag *)locks;
         while (atomic_flag_test_and_set(flag));
         ADD();
         atomic_flag_clear(flag);
         volatile global atomic_int *lock = (volatile global atomic_int *)locks + 1;
         for (int free = 0; !atomic_compare_exchange_weak(lock, &free, 1);) free = 0;
         ADD();
         atomic_store(lock, 0);",
        2,
    );
}

#[test]
fn a_lock_may_be_taken_and_released_under_separate_conditions() {
    check(
        "bool shared = locks[1] == 0;
         if (shared) while (!TAKE(locks));
         int before = *total;
         for (int k = 0; k < i; k++) before += 1;
         *total = before;
         if (shared) atomic_xchg(locks, 0);
         if (locks[2] == 0) { if (i >= locks[3]) while (!TAKE(locks + 4)); ADD(); }
         if (locks[2] == 0) atomic_xchg(locks + 4, 0);",
        2,
    );
}

#[test]
fn a_lock_that_all_would_hold_across_a_barrier_is_refused_and_one_for_the_group_is_not() {
    let source = "kernel void k(volatile global int *lock) {
        if (WHO) while (atomic_cmpxchg(lock, 0, 1));
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (WHO) lock[1] += 1, atomic_xchg(lock, 0);
    }";
    testing::isolated(&[], || {
        let cl = testing::client();
        let mut words = [0; 2];
        let range = Range::new(4 * ITEMS).local(ITEMS);
        cl.run(&cl.build_with(Route::Source, source, "-DWHO=!get_local_id(0)"), "k", range, args![&mut words]);
        assert_eq!(words, [0, 4]);
        let program = cl.build_with(Route::Source, source, "-DWHO=true");
        assert!(cl.try_run(&program, "k", range, args![&mut words]).is_err());
        assert!(cl.build_log(&program).contains("would hang"));
    });
}
