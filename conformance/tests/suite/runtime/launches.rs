//! Arguments, ranges and `printf`.

use scoria_conformance::cl3::error_codes::*;
use scoria_conformance::cl3::kernel::*;
use scoria_conformance::{Arg, Code, Kernel, Range, Route, args, testing};

use super::*;

#[test]
fn a_launch_keeps_the_arguments_that_it_was_enqueued_with_and_a_clone_its_own() {
    let cl = testing::client();
    let sum = cl.buffer(&[0]);
    let gate = cl.user_event();
    let mut add = cl.build(Route::Source, ADD).kernel("add").with(args![&sum, 1]);
    // SAFETY: the handle is new.
    let clone = unsafe { Kernel::from_raw(create!(clCloneKernel(add.raw())).unwrap()) };
    cl.queue().launch_after(&add, 1, &[&gate]).unwrap();
    add.set(1, &100.into()).unwrap();
    cl.queue().launch(&add, 1).unwrap();
    cl.queue().launch(&clone, 1).unwrap();
    gate.set_status(0);
    assert_eq!(cl.read(&sum), [102]);
}

#[test]
fn arguments_are_checked_against_their_parameters() {
    let cl = testing::client();
    let source = "kernel void k(global int *out, int n, local int *tile) { tile[n] = 1; barrier(1); *out = tile[0]; }";
    let mut kernel = cl.build(Route::Source, source).kernel("k");
    let out = cl.buffer(&[0]);
    assert_eq!(kernel.set(3, &0.into()), Err(Code(CL_INVALID_ARG_INDEX)));
    assert_eq!(kernel.set(0, &0.into()), Err(Code(CL_INVALID_ARG_SIZE)));
    assert_eq!(kernel.set(0, &(&cl.pipe(4, 4).unwrap()).into()), Err(Code(CL_INVALID_MEM_OBJECT)));
    assert_eq!(kernel.set(1, &0i64.into()), Err(Code(CL_INVALID_ARG_SIZE)));
    assert_eq!(kernel.set(2, &0.into()), Err(Code(CL_INVALID_ARG_VALUE)));
    assert_eq!(cl.queue().launch(&kernel, 1).unwrap_err(), Code(CL_INVALID_KERNEL_ARGS));

    let kernel = kernel.with(args![&out, 0, Arg::Local(1 << 30)]);
    let local: u64 = query!(clGetKernelWorkGroupInfo(kernel.raw(), cl.device(), CL_KERNEL_LOCAL_MEM_SIZE));
    assert_eq!((local, cl.queue().launch(&kernel, 1).unwrap_err()), (1 << 30, Code(CL_OUT_OF_RESOURCES)));
    drop(out);
    assert_eq!(cl.queue().launch(&kernel, 1).unwrap_err(), Code(CL_INVALID_KERNEL_ARGS));
}

#[test]
fn ranges_are_checked_against_the_kernel() {
    let cl = testing::client();
    let source = "kernel void any() {} kernel __attribute__((reqd_work_group_size(4, 2, 1))) void fixed() {}";
    let program = cl.build_with(Route::Source, source, "-cl-std=CL1.2");
    let code = |name, range: Range| cl.queue().launch(&program.kernel(name), range).map(drop).map_err(|code| code.0);
    assert_eq!(code("any", Range::new(0)), Ok(()));
    assert_eq!(code("any", Range::new(10).local(4)), Err(CL_INVALID_WORK_GROUP_SIZE));
    assert_eq!(code("any", Range::new([128, 128]).local([128, 128])), Err(CL_INVALID_WORK_GROUP_SIZE));
    assert_eq!(code("any", Range::new(2).offset(usize::MAX)), Err(CL_INVALID_GLOBAL_OFFSET));
    assert_eq!(code("fixed", Range::new([8, 8]).local([2, 4])), Err(CL_INVALID_WORK_GROUP_SIZE));
    assert_eq!(code("fixed", Range::new([8, 8])), Ok(()));
}

#[test]
fn a_range_of_primes_visits_each_work_item_once() {
    let cl = testing::client();
    let source = "kernel void mark(global int *x) {
        x[(get_global_id(1) - 3) * get_global_size(0) + get_global_id(0) - 5] += get_global_size(1);
    }";
    let program = cl.build(Route::Source, source);
    // Small, large, and large but thin. The marks past the range show any work-item that overhangs it.
    for [width, height] in [[13, 7], [263, 257], [3, 10007]] {
        let mut marks = vec![0; (width + 300) * (height + 300)];
        cl.run(&program, "mark", Range::new([width, height]).offset([5, 3]), args![&mut marks]);
        let (inside, outside) = marks.split_at(width * height);
        assert!(inside.iter().all(|&mark| mark == height as i32) && outside.iter().all(|&mark| mark == 0));
    }
}

#[test]
fn the_edges_of_a_non_uniform_range_have_smaller_groups() {
    let cl = testing::client();
    let source = "kernel void shape(global int4 *out) {
        out[get_global_linear_id()] = (int4)(get_local_size(0) * 10 + get_local_size(1),
            get_group_id(0) * 10 + get_group_id(1), get_num_groups(0), get_enqueued_local_size(0));
    }";
    let mut shapes = vec![[0; 4]; 7 * 3];
    cl.run(&cl.build(Route::Source, source), "shape", Range::new([7, 3]).local([3, 2]), args![&mut shapes]);
    let shape = |x: i32, y: i32| [if x < 6 { 30 } else { 10 } + if y < 2 { 2 } else { 1 }, x / 3 * 10 + y / 2, 3, 3];
    assert_eq!(shapes, (0..21).map(|index| shape(index % 7, index / 7)).collect::<Vec<_>>());
}

#[test]
fn arguments_too_large_for_push_constants_reach_every_dispatch() {
    let cl = testing::client();
    let source = "typedef struct { int at[250]; } Table;
        kernel void look_up(Table table, global int *out) { out[get_global_id(0)] = table.at[get_group_id(0) % 250]; }";
    let table = (0..250).flat_map(|n: i32| (n * n).to_le_bytes()).collect();
    let mut out = vec![-1; 70_000];
    cl.run(
        &cl.build(Route::Source, source),
        "look_up",
        Range::new(70_000).local(1),
        args![Arg::Value(table), &mut out],
    );
    assert!(out.iter().zip(0..).all(|(&value, index)| value == (index % 250) * (index % 250)));
}

#[test]
fn private_arrays_beyond_the_scratch_budget_run_in_turns() {
    let cl = testing::client();
    let source = "kernel void spread(global int *x) {
        int table[16384], i = get_global_id(0);
        table[x[i] % 16384] = i;
        table[(x[i] + 1) % 16384] = 1;
        x[i] = table[i * 7 % 16384] * 2;
    }";
    let mut numbers: Vec<i32> = (0..5000).map(|index| index * 7).collect();
    cl.run(&cl.build(Route::Source, source), "spread", 5000, args![&mut numbers]);
    assert!(numbers.iter().zip(0..).all(|(&value, index)| value == 2 * index));
}

#[test]
fn the_host_and_the_kernel_agree_on_the_number_and_size_of_sub_groups() {
    let cl = testing::client();
    let source = "kernel void count(global int *out) {
        atomic_add(out, get_sub_group_local_id() == 0);
        out[2] = get_max_sub_group_size();
    }";
    let program = cl.build(Route::Source, source);
    let local = [7usize, 5];
    let mut counted = [0u64; 2];
    cl.run(&program, "count", Range::new(local).local(local), args![&mut counted]);
    let kernel = program.kernel("count");
    let ask = |name| -> u64 { query!(clGetKernelSubGroupInfo(kernel.raw(), cl.device(), name, 16, data(&local))) };
    assert_eq!([CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE].map(ask), counted);
}

#[test]
fn a_required_number_of_sub_groups_decides_the_group_size() {
    let cl = testing::client();
    let program = cl.assemble(
        r#"OpCapability Addresses
        OpCapability Kernel
        OpCapability SubgroupDispatch
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %main "k" %count
        OpExecutionMode %main SubgroupsPerWorkgroup 3
        OpDecorate %count BuiltIn NumSubgroups
        %void = OpTypeVoid
        %uint = OpTypeInt 32 0
        %input = OpTypePointer Input %uint
        %global = OpTypePointer CrossWorkgroup %uint
        %type = OpTypeFunction %void %global
        %count = OpVariable %input Input
        %main = OpFunction %void None %type
        %out = OpFunctionParameter %global
        %start = OpLabel
        %value = OpLoad %uint %count
        OpStore %out %value
        OpReturn
        OpFunctionEnd"#,
    );
    let kernel = program.kernel("k");
    let ask = |name| -> usize { query!(clGetKernelSubGroupInfo(kernel.raw(), cl.device(), name, 8, data(&1usize))) };
    let lanes = ask(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE);
    let mut seen = [0];
    cl.run(&program, "k", 12 * lanes, args![&mut seen]);
    assert_eq!((ask(CL_KERNEL_COMPILE_NUM_SUB_GROUPS), seen), (3, [3]));
    let two = Range::new(12 * lanes).local(2 * lanes);
    assert_eq!(cl.try_run(&program, "k", two, args![&mut seen]), Err(Code(CL_INVALID_WORK_GROUP_SIZE)));
}

#[test]
fn printf_output_is_there_in_launch_order_when_the_queue_has_finished() {
    let printed = testing::isolated(&[], || {
        let cl = testing::client();
        let source = r#"kernel void say(int n) { printf("%s %03d %.2f %v2hhx\n", n & 1 ? "odd" : "even", n, n / 4.0f, (uchar2)(n, 255)); }"#;
        let program = cl.build(Route::Source, source);
        for n in 9..12 {
            cl.queue().launch(&program.kernel("say").with(args![n]), 1).unwrap();
        }
        cl.queue().finish().unwrap();
        println!("done");
    });
    assert!(printed.stdout.contains("odd 009 2.25 9,ff\neven 010 2.50 a,ff\nodd 011 2.75 b,ff\ndone\n"), "{printed:?}");
}
