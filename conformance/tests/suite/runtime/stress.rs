//! Long use: many threads, flat memory, and launches that allocate nothing.
//!
//! `CONFORMANCE_STRESS_SECONDS` and `CONFORMANCE_STRESS_CYCLES` make the first two as long as wanted.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, fs, thread};

use scoria_conformance::cl3::command_queue::{CL_QUEUE_ON_DEVICE_DEFAULT, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
use scoria_conformance::cl3::memory::{CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, CL_R, CL_SIGNED_INT32};
use scoria_conformance::{Arg, CommandBuffer, Format, Program, Range, Route, Shape, args, testing};

use super::*;

const GATHER: &str = "kernel void gather(read_only image2d_t image, sampler_t sampler, global int *x) {
    x[get_global_id(0)] += read_imagei(image, sampler, (int2)(get_global_id(0), 0)).x;
}
kernel void delegate(global int *x) {
    global int *own = x + get_global_id(0);
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{ ++*own; });
}";

fn length(variable: &str, default: u64) -> u64 {
    env::var(variable).map_or(default, |text| text.parse().expect("a whole number"))
}

/// Makes an object of each kind, runs a chain of commands on them, checks the result and releases them.
fn cycle(cl: &Client, program: &Program, queue: &Queue, seed: i32, callbacks: &AtomicUsize) {
    extern "C" fn count(_: *mut c_void, _: i32, callbacks: *mut c_void) {
        shared::<AtomicUsize>(callbacks).fetch_add(1, Relaxed);
    }
    let _default_queue = cl.device_queue(CL_QUEUE_ON_DEVICE_DEFAULT, 4096).unwrap();
    let buffer = cl.buffer(&[seed; 8]);
    let gate = cl.user_event();
    let mut result = [0; 8];
    let image = cl.image(Format(CL_R, CL_SIGNED_INT32), Shape::D2(8, 1), &[0, 1, 2, 3, 4, 5, 6, 7]);
    let sampler = cl.sampler(false, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST).unwrap();
    let added = queue.launch_after(&program.kernel("add").with(args![&buffer, 100]), 8, &[&gate]).unwrap();
    let gathered =
        queue.launch_after(&program.kernel("gather").with(args![&image, &sampler, &buffer]), 8, &[&added]).unwrap();
    drop((image, sampler));
    let recorded = cl.command_buffer(queue, CommandBuffer::MUTABLE);
    let add = program.kernel("add").with(args![&buffer, 1]);
    let launches = [(); 3].map(|()| recorded.launch(&add, 8).unwrap());
    recorded.finalize().unwrap();
    recorded.update(&[(launches[2], 1, (-3).into())]).unwrap();
    let gathered = recorded.run_after(queue, &[&gathered]).unwrap();
    drop(recorded);
    let semaphore = cl.semaphore().unwrap();
    semaphore.signal(queue, &[&gathered]).unwrap();
    let gathered = semaphore.wait(queue).unwrap();
    // A family takes as long as all the rest.
    let last = if seed % 8 == 0 { program.kernel("delegate").with(args![&buffer]) } else { add };
    let gathered = queue.launch_after(&last, 8, &[&gathered]).unwrap();
    call!(clSetEventCallback(gathered.raw(), 0, Some(count), data(callbacks)));
    gate.set_status(0);
    let to = result.as_mut_ptr().cast();
    call!(clEnqueueReadBuffer(queue.raw(), buffer.raw(), 1, 0, size_of_val(&result), to, 1, &gathered.raw(), NO_EVENT));
    assert_eq!(result, std::array::from_fn(|index| seed + 100 + index as i32));
}

#[test]
fn eight_threads_on_shared_and_separate_queues_get_right_answers() {
    let cl = testing::client();
    let callbacks = AtomicUsize::new(0);
    let program = cl.build(Route::Source, &[ADD, GATHER].concat());
    let common = [cl.new_queue(), queue_with(&cl, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)];
    let end = Instant::now() + Duration::from_secs(length("CONFORMANCE_STRESS_SECONDS", 1));
    let work = |thread: i32| {
        let own = cl.new_queue();
        let mut cycles = 0;
        while cycles < 6 || Instant::now() < end {
            let queue = [&own, &common[0], &common[1]][cycles % 3];
            cycle(&cl, &program, queue, thread << 24 | cycles as i32 & 0xff_ffff, &callbacks);
            cycles += 1;
        }
        cycles
    };
    let cycles: usize = thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|thread| scope.spawn(move || work(thread))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    eventually(|| callbacks.load(Relaxed) == cycles);
    println!("{cycles} cycles");
}

/// The bytes of the heap in use, and the bytes of address space, which counts device memory too.
fn footprint() -> [u64; 2] {
    let pages: u64 = fs::read_to_string("/proc/self/statm").unwrap().split(' ').next().unwrap().parse().unwrap();
    // SAFETY: neither call has a precondition.
    unsafe { [libc::mallinfo2().uordblks as u64, pages * libc::sysconf(libc::_SC_PAGESIZE) as u64] }
}

#[test]
fn creating_using_and_releasing_objects_leaves_memory_flat() {
    // With one arena, no thread's first allocation reserves address space.
    let printed = testing::isolated(&[("MALLOC_ARENA_MAX", "1")], || {
        // The layers keep records of their own, which would count.
        let cl = unvalidated_client();
        let callbacks = AtomicUsize::new(0);
        let program = cl.build(Route::Source, &[ADD, GATHER].concat());
        let run = |cycles: u64| {
            for index in 0..cycles {
                let pointer = status!(clSVMAlloc(cl.context(), 0, 4096, 0));
                cycle(&cl, &program, &cl.new_queue(), index as i32 & 0xff_ffff, &callbacks);
                status!(clSVMFree(cl.context(), pointer));
            }
            eventually(|| callbacks.load(Relaxed) as u64 == cycles);
            callbacks.store(0, Relaxed);
            footprint()
        };
        // Pools grow whenever more is in flight than ever before, so only growth in every round is a leak.
        let cycles = length("CONFORMANCE_STRESS_CYCLES", 10_000) / 4;
        let footprints = [1000, cycles, cycles, cycles, cycles].map(run);
        println!("bytes after each round: {footprints:?}");
        // A leak of the smallest heap block in each cycle would be twice as much.
        assert!(footprints.windows(2).any(|round| round[1][0] < round[0][0] + 16 * cycles));
        assert!(footprints[4][1] < footprints[0][1] + (8 << 20));
    });
    print!("{}", printed.stdout);
}

#[test]
fn a_launch_in_a_steady_state_allocates_nothing_but_the_event_asked_for() {
    // Its arguments overflow the push constants, and some are compiled in.
    let source = "typedef struct { int a[100]; } Table;
        kernel void k(global int *x, Table t, local int *l, read_only image1d_t image, sampler_t sampler) {
            l[get_local_id(0)] = t.a[99] + read_imagei(image, sampler, 0).x;
            x[get_global_id(0)] += l[get_local_id(0)];
        }";
    let Some(variables) = stand_ins::counting_malloc() else { return };
    testing::isolated(&variables, || {
        let cl = unvalidated_client();
        let buffer = cl.buffer(&[0; 5]);
        let done = cl.user_event();
        let image = cl.image(Format(CL_R, CL_SIGNED_INT32), Shape::D1(1), &[2]);
        let sampler = cl.sampler(false, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST).unwrap();
        let arguments =
            args![&buffer, Arg::Value([1i32.to_ne_bytes(); 100].concat()), Arg::Local(16), &image, &sampler];
        let mut kernel = cl.build_with(Route::Source, source, "-cl-std=CL3.0").kernel("k").with(arguments);
        done.set_status(0);
        let mut launches = |rounds, with_event: bool| {
            for _ in 0..rounds {
                kernel.set(0, &Arg::from(&buffer)).unwrap();
                let queue = cl.queue().raw();
                let kernel = kernel.raw();
                let launch =
                    |out| call!(clEnqueueNDRangeKernel(queue, kernel, 1, null_mut(), &5, &4, 1, &done.raw(), out));
                if with_event {
                    drop(event(launch))
                } else {
                    launch(NO_EVENT)
                }
                call!(clFinish(queue));
            }
        };
        assert!(
            stand_ins::allocations(|| launches(100, true)) > 0,
            "the first launch compiles, so the count is broken"
        );
        // A pool still grows whenever the threads' timing has more in flight than ever before.
        let counts = [false, true].map(|with_event| stand_ins::allocations(|| launches(500, with_event)));
        assert!(counts[0] < 25 && (500..525).contains(&counts[1]), "500 launches made {counts:?} allocations");
        cl.queue().launch(&kernel, Range::new(5).local(4)).unwrap();
        assert_eq!(cl.read(&buffer), [3 * 1101; 5]);
    });
}
