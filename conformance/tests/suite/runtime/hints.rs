//! What a queue or a context can ask for: a priority, a throttle, and memory that starts as zeros.

use scoria_conformance::cl3::error_codes::*;
use scoria_conformance::{Arg, Code, Route, args, testing};

use super::watching::{calls, holding};
use super::*;

const PRIORITY: u64 = 0x1096;
const THROTTLE: u64 = 0x1097;
const HIGH: u64 = 1;
const LOW: u64 = 4;
const MEMORY_INITIALIZE: isize = 0x2030;

const TAKE_TURN: &str = "kernel void turn(global int *count, global int *own) { *own = ++*count; }";

#[test]
fn a_command_overtakes_all_but_a_few_of_a_queue_with_a_lower_priority() {
    // A GPU's polling would see commands end although its waits are held.
    let without_polling = [("SCORIA_DISABLE", "poll-waits,eager-submission")];
    testing::isolated(&[&testing::WATCHED[..], &without_polling].concat(), || {
        let cl = testing::client();
        let program = cl.build(Route::Source, TAKE_TURN);
        for (slow, fast, place) in [(&[PRIORITY, LOW][..], &[][..], 3), (&[], &[PRIORITY, HIGH], 9), (&[], &[], 51)] {
            let queues = [slow, fast].map(|list| cl.queue_of(list).unwrap());
            let count = cl.buffer(&[-1]);
            let places = [(); 2].map(|()| cl.buffer(&[0]));
            let kernels = places.each_ref().map(|own| program.kernel("turn").with(args![&count, own]));
            cl.queue().launch(&kernels[0], 1).unwrap().wait().unwrap();
            holding("vkWaitSemaphores", || {
                (0..50).for_each(|_| queues[0].launch_unobserved(&kernels[0], 1).unwrap());
                queues[1].launch_unobserved(&kernels[1], 1).unwrap();
            });
            queues.iter().for_each(|queue| queue.finish().unwrap());
            assert_eq!((cl.read(&count), cl.read(&places[1])), (vec![51], vec![place]));
        }
    });
}

#[test]
fn a_low_throttle_gives_the_device_one_command_at_a_time() {
    testing::isolated(&testing::WATCHED, || {
        let cl = testing::client();
        let queue = cl.queue_of(&[THROTTLE, LOW]).unwrap();
        let x = cl.buffer(&[0]);
        let kernel = cl.build(Route::Source, ADD).kernel("add").with(args![&x, 1]);
        let submissions = calls(["vkQueueSubmit"], || {
            (0..20).for_each(|_| queue.launch_unobserved(&kernel, 1).unwrap());
            queue.finish().unwrap();
        });
        assert_eq!((submissions, cl.read(&x)), ([20], vec![20]));
        assert_eq!(cl.queue_of(&[THROTTLE, 3]).err(), Some(Code(CL_INVALID_VALUE)));
    });
}

#[test]
fn a_context_can_have_local_and_private_memory_start_as_zeros() {
    // Each group leaves its mark for whichever gets its memory next.
    let source = "kernel void peek(global int *out, local char *given, int step) {
        local int own[64];
        int scalar, small[4], large[3000], id = get_local_id(0), at = id * step;
        int found = scalar | small[at % 4] | large[at * 40] | own[63 - id] | given[at % 33];
        barrier(CLK_LOCAL_MEM_FENCE);
        small[id % 4] = large[id * 40] = own[id] = given[id % 33] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = 10 * found + small[at % 4] + large[at * 40] + own[63 - id] + given[32];
    }";
    let _validated = testing::client();
    let cl = Client::open_with(&[MEMORY_INITIALIZE, 3]).unwrap();
    let mut out = [0; 4096];
    let range = scoria_conformance::Range::new(4096).local(64);
    cl.run(&cl.build(Route::Source, source), "peek", range, args![&mut out, Arg::Local(33), 1]);
    assert_eq!(out, [4; 4096]);
    assert_eq!(Client::open_with(&[MEMORY_INITIALIZE, 4]).err(), Some(Code(CL_INVALID_PROPERTY)));
}
