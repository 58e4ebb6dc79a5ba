//! Functions that a work-group or a sub-group runs together.

use scoria_conformance::{Client, Random, Range, Route, args, testing};

fn check_work_group_functions(cl: &Client) {
    let program = cl.build_with(
        Route::Source,
        "kernel void k(global const int *in, global long *out) {
             int x = in[get_global_id(0)];
             out += 8 * get_global_id(0);
             out[0] = work_group_reduce_add((long)x);
             out[1] = work_group_scan_inclusive_add((long)x);
             out[2] = work_group_scan_exclusive_min(x);
             out[3] = work_group_scan_inclusive_max((uint)x);
             out[4] = work_group_scan_exclusive_add((double)x);
             out[5] = work_group_reduce_max((float)(x >> 8));
             out[6] = work_group_all(x % 97) != 0;
             out[7] = 0;
             for (int i = 0; i < (in[0] & 1) + 2; i++)
                 out[7] += work_group_any(x % 97 == i) != 0;
         }",
        "-cl-std=CL3.0",
    );
    // One work-item, a short last sub-group, and more sub-groups than are added up at once.
    for size in [1, 75, cl.largest_group()] {
        let input: Vec<_> = Random(size as u64).words(2 * size).into_iter().map(|word| word as i32).collect();
        let mut output = vec![[0i64; 8]; input.len()];
        cl.run(&program, "k", Range::new(input.len()).local(size), args![&input, &mut output]);
        for (id, results) in output.iter().enumerate() {
            let group = &input[id / size * size..][..size];
            let place = id % size;
            let sum = |part: &[i32]| part.iter().map(|&x| i64::from(x)).sum::<i64>();
            let expected = [
                sum(group),
                sum(&group[..=place]),
                group[..place].iter().copied().min().unwrap_or(i32::MAX).into(),
                group[..=place].iter().map(|&x| x as u32).max().unwrap().into(),
                sum(&group[..place]),
                (group.iter().max().unwrap() >> 8).into(),
                group.iter().all(|x| x % 97 != 0).into(),
                (0..(input[0] & 1) + 2).filter(|&i| group.iter().any(|x| x % 97 == i)).count() as i64,
            ];
            assert_eq!(*results, expected, "work-item {id} of groups of {size}");
        }
    }
}

#[test]
fn work_groups_reduce_scan_and_vote() {
    check_work_group_functions(&testing::client());
}

#[test]
fn work_group_functions_need_no_sub_groups() {
    testing::isolated(&[("SCORIA_DISABLE", "subgroups")], || check_work_group_functions(&testing::client()));
}

/// The results of `body` in one group of `count`, with the sub-group size. It sets `out[0..N]` from the input `x`.
fn in_sub_groups<const N: usize>(cl: &Client, input: &[i32], body: &str) -> (Vec<[i32; N]>, usize) {
    let source = format!(
        "kernel void k(global const int *in, global int *out, global uint *lanes) {{
             int x = in[get_global_id(0)];
             out += {N} * get_global_id(0);
             if (get_global_id(0) == 0) *lanes = get_max_sub_group_size();
             {body}
         }}"
    );
    let program = cl.build_with(Route::Source, &source, "-cl-std=CL3.0");
    let mut output = vec![0i32; N * input.len()];
    let mut size = [0u32];
    cl.run(&program, "k", Range::new(input.len()).local(input.len()), args![input, &mut output, &mut size]);
    (output.as_chunks().0.to_vec(), size[0] as usize)
}

fn numbers(count: usize) -> Vec<i32> {
    Random(5).words(count).into_iter().map(|word| word as i32).collect()
}

#[test]
fn shuffles_and_rotations_move_values_between_lanes() {
    let input = numbers(128);
    let (output, size) = in_sub_groups::<6>(
        &testing::client(),
        &input,
        "uint lane = get_sub_group_local_id(), size = get_max_sub_group_size();
         out[0] = sub_group_shuffle(x, size - 1 - lane);
         out[1] = sub_group_shuffle_xor((char)x, 1);
         int above = sub_group_shuffle_down((double)x, 1), below = sub_group_shuffle_up((short)x, 1);
         out[2] = lane == 0 ? above : below;
         out[3] = sub_group_rotate(x, -3);
         out[4] = sub_group_clustered_rotate(x, 1, 4);
         out[5] = sub_group_broadcast((long3)(0, 1, x), 2).z;",
    );
    for (id, results) in output.iter().enumerate() {
        let team = &input[id / size * size..][..size];
        let lane = id % size;
        let expected = [
            team[size - 1 - lane],
            (team[lane ^ 1] as i8).into(),
            if lane == 0 { team[1] } else { (team[lane - 1] as i16).into() },
            team[(lane + size - 3) % size],
            team[lane / 4 * 4 + (lane + 1) % 4],
            team[2],
        ];
        assert_eq!(*results, expected, "work-item {id}");
    }
}

#[test]
fn only_active_lanes_take_part_in_ballots_and_reductions() {
    let input = numbers(123);
    let (output, size) = in_sub_groups::<9>(
        &testing::client(),
        &input,
        "if (x % 3 == 0) return;
         uint4 odd = sub_group_ballot(x & 1);
         out[0] = sub_group_elect() != 0;
         out[1] = sub_group_ballot_bit_count(odd);
         out[2] = sub_group_ballot_bit_count(odd & get_sub_group_gt_mask());
         out[3] = sub_group_ballot_find_msb(sub_group_ballot(1));
         out[4] = sub_group_broadcast_first(x);
         out[5] = sub_group_non_uniform_scan_exclusive_min((char)x);
         out[6] = sub_group_non_uniform_scan_inclusive_mul(x);
         out[7] = sub_group_clustered_reduce_xor(x, 4);
         out[8] = sub_group_non_uniform_reduce_add((double)(x >> 8));",
    );
    for (id, results) in output.iter().enumerate().filter(|&(id, _)| input[id] % 3 != 0) {
        let team = input.chunks(size).nth(id / size).unwrap();
        let lane = id % size;
        let lanes = || (0..team.len()).filter(|&other| team[other] % 3 != 0);
        let values = |keep: &dyn Fn(usize) -> bool| lanes().filter(|&l| keep(l)).map(|l| team[l]).collect::<Vec<_>>();
        let expected = [
            (lanes().next() == Some(lane)).into(),
            values(&|other| team[other] & 1 == 1).len() as i32,
            values(&|other| team[other] & 1 == 1 && other > lane).len() as i32,
            lanes().next_back().unwrap() as i32,
            team[lanes().next().unwrap()],
            values(&|other| other < lane).iter().map(|&x| x as i8).min().unwrap_or(i8::MAX).into(),
            values(&|other| other <= lane).into_iter().fold(1, i32::wrapping_mul),
            values(&|other| other / 4 == lane / 4).iter().fold(0, |bits, x| bits ^ x),
            values(&|_| true).iter().map(|x| x >> 8).sum(),
        ];
        assert_eq!(*results, expected, "work-item {id}");
    }
}

#[test]
fn a_sum_over_a_group_keeps_double_precision_denormals() {
    let cl = testing::client();
    let source =
        "kernel void k(global double *p) { p[get_global_id(0)] = work_group_reduce_add(p[get_global_id(0)]); }";
    let program = cl.build_with(Route::Source, source, "-cl-std=CL3.0");
    let mut bits: Vec<u64> = (1..=20).collect();
    cl.run(&program, "k", Range::new(20).local(20), args![&mut bits]);
    assert_eq!(bits, [210; 20]);
}

#[test]
fn atomics_with_the_default_order_hand_out_each_number_once() {
    let cl = testing::client();
    let program = cl.build_with(
        Route::Source,
        "kernel void k(global atomic_uint *next, global uint *taken) {
             uint mine = atomic_load(next);
             while (!atomic_compare_exchange_weak(next, &mine, mine + 1)) {}
             taken[get_global_id(0)] = mine;
         }",
        "-cl-std=CL3.0",
    );
    let mut taken = vec![0u32; 4096];
    cl.run(&program, "k", 4096, args![&mut [0u32], &mut taken]);
    taken.sort_unstable();
    assert!(taken.into_iter().eq(0..4096));
}
