//! The edges of pipes, as kernels see them.

use scoria_conformance::{Arg, Client, Code, Pipe, Program, Range, Route, args, cl3::error_codes, testing};

const QUEUE: &str = "
    kernel void put(write_only pipe T p, global const T *values, uint count, global int *status) {
        for (uint k = 0; k < count; k++) status[k] = write_pipe(p, &values[k]);
    }
    kernel void drain(read_only pipe T p, global T *values, global uint *count) {
        while (read_pipe(p, &values[*count]) == 0) ++*count;
    }";

/// Sequential writes and reads of `T`, which has `size` bytes.
struct Ends<'a> {
    cl: &'a Client,
    program: Program,
    size: usize,
}

impl<'a> Ends<'a> {
    fn new(cl: &'a Client, definition: &str, size: usize) -> Self {
        Self { cl, program: cl.build(Route::Source, &format!("typedef {definition} T;\n{QUEUE}")), size }
    }

    /// Whether each packet was written.
    fn put<V: bytemuck::Pod>(&self, pipe: &Pipe, values: &[V]) -> Vec<bool> {
        let mut status = vec![1; size_of_val(values) / self.size];
        let count = status.len() as u32;
        self.cl.run(&self.program, "put", 1, args![pipe, values, count, &mut status]);
        assert!(status.iter().all(|&status| status <= 0), "{status:?}");
        status.iter().map(|&status| status == 0).collect()
    }

    fn drain<V: bytemuck::Pod>(&self, pipe: &Pipe) -> Vec<V> {
        let mut values = vec![V::zeroed(); 1 << 15];
        let mut count = [0u32];
        self.cl.run(&self.program, "drain", 1, args![pipe, &mut values, &mut count]);
        values[..count[0] as usize * self.size / size_of::<V>()].to_vec()
    }
}

#[test]
fn a_full_pipe_refuses_a_write_and_keeps_its_packets() {
    let cl = testing::client();
    let ends = Ends::new(&cl, "int", 4);
    let pipe = cl.pipe(4, 3).unwrap();
    assert_eq!(ends.put(&pipe, &[1, 2, 3, 4, 5]), [true, true, true, false, false]);
    assert_eq!(ends.drain::<i32>(&pipe), [1, 2, 3]);
    assert_eq!(ends.put(&pipe, &[6]), [true]);
    assert_eq!(ends.drain::<i32>(&pipe), [6]);
}

#[test]
fn packets_of_any_size_keep_their_order_around_the_ring() {
    let cl = testing::client();
    let bytes = |size| (format!("struct {{ uchar bytes[{size}]; }}"), size);
    let vectors =
        [("short", 2), ("double", 8), ("short16", 32), ("long16", 128)].map(|(name, size)| (name.into(), size));
    for (definition, size) in [1, 3, 13, 1023, 1024].map(bytes).into_iter().chain(vectors) {
        let ends = Ends::new(&cl, &definition, size);
        let pipe = cl.pipe(size as u32, 5).unwrap();
        for turn in 0..4 {
            let sent: Vec<_> = (0..3 * size).map(|at| (at % 61 + turn) as u8).collect();
            assert_eq!(ends.put(&pipe, &sent), [true; 3]);
            assert_eq!(ends.drain::<u8>(&pipe), sent, "{definition}");
        }
    }
}

#[test]
fn a_smaller_packet_moves_at_the_pipes_stride() {
    let cl = testing::client();
    let pipe = cl.pipe(7, 4).unwrap();
    Ends::new(&cl, "uint", 4).put(&pipe, &[0x1111_aaaa_u32, 0x2222_bbbb, 0x3333_cccc]);
    assert_eq!(Ends::new(&cl, "ushort", 2).drain::<u16>(&pipe), [0xaaaa, 0xbbbb, 0xcccc]);
}

#[test]
fn a_larger_packet_is_refused_with_both_sizes() {
    let printed = testing::isolated(&[("SCORIA_LOG", "error")], || {
        let cl = testing::client();
        let refusal = Ends::new(&cl, "long16", 128).program.kernel("put").set(0, &Arg::from(&cl.pipe(100, 4).unwrap()));
        assert!(
            matches!(refusal, Err(Code(error_codes::CL_INVALID_ARG_VALUE | error_codes::CL_INVALID_ARG_SIZE))),
            "{refusal:?}"
        );
    });
    assert!(printed.stderr.contains("128") && printed.stderr.contains("100"), "{printed:?}");
}

#[test]
fn packets_move_to_and_from_every_address_space() {
    let source = "
        kernel void relay(read_only pipe int2 from, write_only pipe int2 to, global int2 *spare) {
            local int2 shared;
            int2 own;
            int2 *anywhere[] = {&own, &shared, spare};
            read_pipe(from, &own); read_pipe(from, &shared); read_pipe(from, spare);
            write_pipe(to, spare); write_pipe(to, &shared); write_pipe(to, &own);
            for (int k = 0; read_pipe(from, anywhere[k]) == 0; k = (k + 1) % 3) write_pipe(to, anywhere[(k + 2) % 3]);
        }";
    let cl = testing::client();
    let ends = Ends::new(&cl, "int2", 8);
    for route in Route::ALL {
        let [from, to] = [(); 2].map(|()| cl.pipe(8, 6).unwrap());
        ends.put(&from, &[1, 2, 3, 4, 5, 6].map(|n| [n, -n]));
        cl.run(&cl.build(route, source), "relay", 1, args![&from, &to, &[0; 2]]);
        assert_eq!(ends.drain::<[i32; 2]>(&to), [3, 2, 1, 3, 4, 5].map(|n| [n, -n]), "{route:?}");
    }
}

#[test]
fn pipes_and_reserve_ids_pass_through_calls_and_memory() {
    let source = "
        __attribute__((noinline)) reserve_id_t claim(write_only pipe int p) { return reserve_write_pipe(p, 1); }
        __attribute__((noinline)) void fill(write_only pipe int p, reserve_id_t id, int value) {
            write_pipe(p, id, 0, &value);
            commit_write_pipe(p, id);
        }
        kernel void juggle(write_only pipe int p, global ulong *spare, int three) {
            local reserve_id_t shared[2];
            reserve_id_t own[3];
            for (int k = 0; k < three; k++) own[k] = claim(p);
            shared[three % 2] = own[1];
            *(global reserve_id_t *)spare = own[2];
            fill(p, *(global reserve_id_t *)spare, 30);
            fill(p, shared[1], 20);
            reserve_id_t last = CLK_NULL_RESERVE_ID;
            if (three == 3) last = own[three - 3];
            fill(p, last, 10);
        }";
    let cl = testing::client();
    let ends = Ends::new(&cl, "int", 4);
    for route in Route::ALL {
        let pipe = cl.pipe(4, 5).unwrap();
        cl.run(&cl.build(route, source), "juggle", 1, args![&pipe, &[0u64], 3]);
        assert_eq!(ends.drain::<i32>(&pipe), [10, 20, 30], "{route:?}");
    }
}

#[test]
fn a_failed_reservation_is_zero_and_a_null_id_is_never_valid() {
    let source = "
        kernel void ask(write_only pipe int p, global ulong *out, uint huge) {
            global reserve_id_t *ids = (global reserve_id_t *)out;
            ids[0] = reserve_write_pipe(p, 4);
            ids[1] = reserve_write_pipe(p, huge);
            ids[2] = CLK_NULL_RESERVE_ID;
            out[3] = is_valid_reserve_id(ids[3]) + is_valid_reserve_id(ids[2]) + is_valid_reserve_id(ids[0]);
            out[4] = get_pipe_num_packets(p) + 10 * get_pipe_max_packets(p);
        }";
    let cl = testing::client();
    for (route, null) in [(Route::Source, 0), (Route::O0, u64::MAX)] {
        let mut out = [u64::MAX; 5];
        cl.run(&cl.build(route, source), "ask", 1, args![&cl.pipe(4, 3).unwrap(), &mut out, u32::MAX]);
        assert_eq!(out, [0, 0, null, 0, 30], "{route:?}");
    }
}

#[test]
fn a_bad_id_or_index_fails_and_touches_no_memory() {
    let source = "
        kernel void bad_write(write_only pipe int p, global int *out) {
            int good = 8, bad = 666;
            reserve_id_t id = reserve_write_pipe(p, 1), refused = reserve_write_pipe(p, 99);
            out[0] = write_pipe(p, id, 0, &good) < 0;
            out[1] = write_pipe(p, id, 1, &bad) < 0;
            out[2] = write_pipe(p, id, ~0u, &bad) < 0;
            out[3] = write_pipe(p, refused, 0, &bad) < 0;
            out[4] = write_pipe(p, CLK_NULL_RESERVE_ID, 0, &bad) < 0;
            commit_write_pipe(p, id);
        }
        kernel void bad_read(read_only pipe int p, global int *out) {
            reserve_id_t id = reserve_read_pipe(p, 1);
            out[1] = read_pipe(p, id, 1, &out[0]) < 0;
            out[2] = read_pipe(p, id, ~0u, &out[0]) < 0;
            out[3] = read_pipe(p, CLK_NULL_RESERVE_ID, 0, &out[0]) < 0;
            read_pipe(p, id, 0, &out[4]);
            commit_read_pipe(p, id);
        }";
    let cl = testing::client();
    let ends = Ends::new(&cl, "int", 4);
    for route in Route::ALL {
        let program = cl.build(route, source);
        let pipe = cl.pipe(4, 3).unwrap();
        let mut out = [-1; 5];
        ends.put(&pipe, &[6, 7]);
        cl.run(&program, "bad_write", 1, args![&pipe, &mut out]);
        assert_eq!(out, [0, 1, 1, 1, 1], "{route:?}");
        cl.run(&program, "bad_read", 1, args![&pipe, &mut out]);
        assert_eq!(out, [0, 1, 1, 1, 6], "{route:?}");
        assert_eq!(ends.drain::<i32>(&pipe), [7, 8], "{route:?}");
    }
}

#[test]
fn a_kernel_takes_sixteen_pipes_and_picks_one_for_each_work_item() {
    let parameters: Vec<_> = (0..16).map(|n| format!("write_only pipe int p{n}")).collect();
    let cases: String = (0..16).map(|n| format!("case {n}: send(p{n}, i); break;\n")).collect();
    let source = format!(
        "void send(write_only pipe int p, int value) {{ write_pipe(p, &value); }}
         kernel void deal({}) {{ int i = get_global_id(0); switch (i % 16) {{ {cases} }} }}",
        parameters.join(", ")
    );
    let cl = testing::client();
    let ends = Ends::new(&cl, "int", 4);
    for route in Route::ALL {
        let pipes = [(); 16].map(|()| cl.pipe(4, 3).unwrap());
        cl.run(&cl.build(route, &source), "deal", 48, pipes.each_ref().map(Arg::from));
        for (pipe, n) in pipes.iter().zip(0..) {
            let mut dealt = ends.drain::<i32>(pipe);
            dealt.sort_unstable();
            assert_eq!(dealt, [n, n + 16, n + 32], "{route:?}");
        }
    }
}

#[test]
fn a_sub_groups_packets_stay_together_and_in_lane_order() {
    let source = "
        kernel void put(write_only pipe uint4 p) {
            uint4 packet = (uint4)((uint)get_group_id(0), get_sub_group_id(), get_sub_group_local_id(), get_sub_group_size());
            reserve_id_t id = sub_group_reserve_write_pipe(p, get_sub_group_size());
            write_pipe(p, id, get_sub_group_local_id(), &packet);
            sub_group_commit_write_pipe(p, id);
        }";
    let cl = testing::client();
    let ends = Ends::new(&cl, "uint4", 16);
    for route in Route::ALL {
        // Groups of 37 end in a partial sub-group.
        let pipe = cl.pipe(16, 148).unwrap();
        cl.run(&cl.build(route, source), "put", Range::new(148).local(37), args![&pipe]);
        let packets = ends.drain::<[u32; 4]>(&pipe);
        assert_eq!(packets.len(), 148);
        for team in packets.chunk_by(|a, b| a[..2] == b[..2]) {
            assert!(team.iter().map(|packet| packet[2]).eq(0..team[0][3]), "{route:?} {team:?}");
        }
    }
}

#[test]
fn reservations_of_one_size_fill_a_pipe_as_far_as_whole_ones_fit() {
    let source = "
        kernel void put(write_only pipe uint p, global uint *served) {
            reserve_id_t id = reserve_write_pipe(p, 3);
            if (!is_valid_reserve_id(id)) return;
            for (uint i = 0, packet = 3 * get_global_id(0); i < 3; i++, packet++) write_pipe(p, id, i, &packet);
            commit_write_pipe(p, id);
            atomic_inc(served);
        }";
    let cl = testing::client();
    let ends = Ends::new(&cl, "uint", 4);
    let program = cl.build(Route::Source, source);
    let pipe = cl.pipe(4, 200).unwrap();
    // The second round starts within the ring.
    for _ in 0..2 {
        let mut served = [0u32];
        cl.run(&program, "put", 1000, args![&pipe, &mut served]);
        let packets = ends.drain::<u32>(&pipe);
        assert_eq!((served, packets.len()), ([66], 198));
        assert!(packets.chunks(3).all(|run| run[0] % 3 == 0 && run[1..] == [run[0] + 1, run[0] + 2]), "{packets:?}");
    }
}

#[test]
fn sub_group_functions_combine_exactly_the_lanes_of_a_sub_group() {
    let source = "
        kernel void combine(global int8 *out) {
            int i = get_global_id(0), lane = get_sub_group_local_id();
            out[i] = (int8)(lane, (int)get_sub_group_size(), sub_group_reduce_add(i), sub_group_scan_exclusive_add(i),
                            (int)sub_group_scan_inclusive_max((long)i), (int)sub_group_broadcast((float)i, 0),
                            !!sub_group_all(lane > 0), !!sub_group_any(lane == 0));
        }";
    let cl = testing::client();
    for route in Route::ALL {
        let mut out = [[0; 8]; 42];
        cl.run(&cl.build(route, source), "combine", Range::new(42).local(21), args![&mut out]);
        for (row @ [lane, size, ..], i) in out.into_iter().zip(0..) {
            let first = i - lane;
            assert_eq!(row[2..], [(first..first + size).sum(), (first..i).sum(), i, first, 0, 1], "{route:?} {i}");
        }
    }
}

#[test]
fn kernels_on_two_queues_never_share_a_pipe_at_once() {
    // A launch that overlapped another would see the count change under it, or interleave its packets.
    let source = "
        kernel void burst(write_only pipe int p, int mark, global int *clashes) {
            uint before = get_pipe_num_packets(p);
            for (int k = 0; k < 200; k++) write_pipe(p, &mark);
            if (before % 200 != 0) atomic_inc(clashes);
        }";
    let cl = testing::client();
    let program = cl.build(Route::Source, source);
    let pipe = cl.pipe(4, 8000).unwrap();
    let clashes = cl.buffer(&[0]);
    std::thread::scope(|scope| {
        for mark in 0..2 {
            let queue = cl.new_queue();
            let kernel = program.kernel("burst").with(args![&pipe, mark, &clashes]);
            scope.spawn(move || {
                for _ in 0..20 {
                    queue.launch(&kernel, 1).unwrap();
                    queue.flush();
                }
                queue.finish().unwrap();
            });
        }
    });
    let marks = Ends::new(&cl, "int", 4).drain::<i32>(&pipe);
    assert_eq!((cl.read(&clashes), marks.len(), marks.iter().sum::<i32>()), (vec![0], 8000, 4000));
    assert!(marks.chunks(200).all(|burst| burst.iter().all(|&mark| mark == burst[0])));
}

// The counters wrap a little after 2^24 packets. Every round asks for more than fits, so they also overshoot there.
#[test]
fn full_and_empty_stay_exact_while_the_counters_wrap() {
    let source = "
        #ifdef RESERVED
        #define MOVE(how, value) how##_pipe(p, work_group_reserve_##how##_pipe(p, 64), get_local_id(0), value)
        #else
        #define MOVE(how, value) how##_pipe(p, value)
        #endif
        kernel void fill(write_only pipe uint p, global int *balance) {
            uint id = get_global_id(0);
            if (MOVE(write, &id) == 0) balance[id]++;
        }
        kernel void empty(read_only pipe uint p, global int *balance) {
            uint id;
            if (MOVE(read, &id) == 0) balance[id]--;
        }
        kernel void measure(read_only pipe uint p, global uint *packets) { *packets = get_pipe_num_packets(p); }";
    const CAPACITY: usize = 1_000_000;
    const ITEMS: usize = CAPACITY + 640;
    let cl = testing::client();
    for mode in ["", "#define RESERVED"] {
        let program = cl.build(Route::Source, &format!("{mode}\n{source}"));
        let pipe = cl.pipe(4, CAPACITY as u32).unwrap();
        let mut balance = vec![0i32; ITEMS];
        // The short first round puts the wrap in the middle of a later one.
        for writers in [320].into_iter().chain([ITEMS; 19]) {
            for (kernel, items, expected) in [("fill", writers, writers.min(CAPACITY)), ("empty", ITEMS, 0)] {
                let mut packets = [0u32];
                cl.run(&program, kernel, Range::new(items).local(64), args![&pipe, &mut balance]);
                cl.run(&program, "measure", 1, args![&pipe, &mut packets]);
                assert_eq!(packets[0] as usize, expected, "{mode}");
                assert_eq!(
                    balance.iter().map(|count| count.unsigned_abs() as usize).sum::<usize>(),
                    expected,
                    "{mode}"
                );
            }
        }
    }
}

#[test]
fn large_packets_arrive_whole_whichever_lanes_move_them() {
    const WORDS: usize = 132;
    const ITEMS: usize = 44;
    let source = "typedef struct { uint words[132]; } Packet;
        #define OWN (global Packet *)(data + shift) + get_global_id(0)
        kernel void put(write_only pipe Packet p, global uint *data, uint shift, uint every) {
            if (get_global_id(0) % every == 0) write_pipe(p, OWN);
        }
        kernel void take(read_only pipe Packet p, global uint *data, uint shift, global uint *last) {
            if (read_pipe(p, OWN) == 0) last[get_global_id(0)] = (OWN)->words[131];
        }";
    let cl = testing::client();
    let program = cl.build(Route::Source, source);
    for (shift, every) in [(0, 1), (0, 3), (1, 1)] {
        let pipe = cl.pipe(4 * WORDS as u32, 64).unwrap();
        let sent = Vec::from_iter(0..(ITEMS * WORDS + 1) as u32);
        let mut received = vec![u32::MAX; sent.len()];
        let mut last = [u32::MAX; ITEMS];
        cl.run(&program, "put", Range::new(ITEMS).local(ITEMS), args![&pipe, &sent, shift as u32, every as u32]);
        cl.run(&program, "take", Range::new(ITEMS).local(ITEMS), args![&pipe, &mut received, shift as u32, &mut last]);
        let mut packets: Vec<_> = received[shift..].chunks_exact(WORDS).collect();
        assert!(packets.iter().map(|packet| packet[WORDS - 1]).eq(last), "shift {shift}, every {every}");
        packets.retain(|packet| packet[0] != u32::MAX);
        packets.sort_unstable();
        assert!(
            packets.into_iter().eq(sent[shift..].chunks_exact(WORDS).step_by(every)),
            "shift {shift}, every {every}"
        );
    }
}

#[test]
fn a_large_launch_that_claims_once_fills_and_empties_a_pipe_exactly() {
    let source = "
        kernel void put(write_only pipe uint p, global int *failed, uint first) {
            uint packet = first + get_global_linear_id();
            if (write_pipe(p, &packet)) atomic_inc(failed);
        }
        kernel void put_pairs(write_only pipe uint p, global int *failed, uint first) {
            reserve_id_t id = reserve_write_pipe(p, 2);
            uint packets[] = {first + 2 * get_global_linear_id(), first + 2 * get_global_linear_id() + 1};
            if (write_pipe(p, id, 0, &packets[0]) | write_pipe(p, id, 1, packets + 1)) atomic_add(failed, 2);
        }
        kernel void get_groups(read_only pipe uint p, global uint *out) {
            reserve_id_t id = work_group_reserve_read_pipe(p, 64);
            read_pipe(p, id, get_local_linear_id(), out + get_global_linear_id());
        }
        kernel void get(read_only pipe uint p, global uint *out) { read_pipe(p, out + get_global_linear_id()); }";
    const CAPACITY: u32 = 50_001;
    const ITEMS: u32 = 1 << 15;
    let cl = testing::client();
    let program = cl.build_with(Route::Source, source, "-cl-std=CL2.0");
    let pipe = cl.pipe(4, CAPACITY).unwrap();
    let range = Range::new([512, 64]).local([16, 4]);
    let mut held = 0;
    let mut seen = std::collections::HashSet::new();
    let order =
        [("put", 1), ("put_pairs", 2), ("get_groups", 64), ("put_pairs", 2), ("put", 1), ("get", 1), ("get", 1)];
    for (turn, (kernel, unit)) in (0..14).zip(order.into_iter().cycle()).chain([(14, ("get_groups", 64))]) {
        if kernel.starts_with("put") {
            let mut failed = [0u32];
            cl.run(&program, kernel, range, args![&pipe, &mut failed, turn << 20]);
            let written = (ITEMS * unit).min((CAPACITY - held) / unit * unit);
            assert_eq!(failed, [ITEMS * unit - written], "turn {turn}");
            held += written;
        } else {
            let mut packets = vec![u32::MAX; ITEMS as usize];
            cl.run(&program, kernel, range, args![&pipe, &mut packets[..]]);
            packets.retain(|&packet| packet != u32::MAX);
            assert_eq!(packets.len() as u32, ITEMS.min(held / unit * unit), "turn {turn}");
            held -= packets.len() as u32;
            assert!(packets.into_iter().all(|packet| packet >> 20 < turn && seen.insert(packet)), "turn {turn}");
        }
    }
    assert_eq!(held, 0);
    crate::gpu_code::assert_form("get_groups", &[("OpAtomic", 0), ("OpControlBarrier", 0)]);
}
