//! The `SCORIA_*` variables that choose a device, explain errors and write a timeline.

use std::fs;

use scoria_conformance::cl3::device::{CL_DEVICE_TYPE_ALL, get_device_ids};
use scoria_conformance::cl3::platform::get_platform_ids;
use scoria_conformance::{Route, args, testing};
use serde_json::Value;

use super::*;

fn devices_offered(drivers: &[(&str, &str)], choice: &str) -> (usize, String) {
    let variables = [drivers, &[("SCORIA_DEVICE", choice), ("SCORIA_LOG", "error")]].concat();
    let printed = testing::isolated(&variables, || {
        testing::prepare();
        let platform = get_platform_ids().unwrap()[0];
        println!("offered: {}", get_device_ids(platform, CL_DEVICE_TYPE_ALL).map_or(0, |devices| devices.len()));
    });
    let count = printed.stdout.split_once("offered: ").unwrap().1.lines().next().unwrap();
    (count.parse().unwrap(), printed.stderr)
}

#[test]
fn a_device_is_chosen_by_number_kind_or_part_of_its_name() {
    let Some(drivers) = stand_ins::two_lavapipes() else { return };
    let counts = ["", "1", "2", "cpu", "GPU", "LLVMpipe", "voodoo"].map(|choice| devices_offered(&drivers, choice).0);
    let gpus = if testing::has_profile() { 2 } else { 0 };
    assert_eq!(counts, [2, 1, 0, 2 - gpus, gpus, 2, 0]);
}

#[test]
fn a_choice_of_no_device_logs_those_that_there_are() {
    let Some(drivers) = stand_ins::two_lavapipes() else { return };
    let (_, log) = devices_offered(&drivers, "voodoo");
    let listed = log.split_once("SCORIA_DEVICE: `voodoo` does not name device 1, ");
    assert!(listed.is_some_and(|(_, name)| name.contains("llvmpipe")), "{log}");
}

fn fail_in_several_ways() {
    let cl = testing::client();
    let gate = cl.user_event();
    let marker = event(|out| call!(clEnqueueMarkerWithWaitList(cl.queue().raw(), 1, &gate.raw(), out)));
    gate.set_status(-99);
    assert!(marker.wait().is_err());
    assert!(status!(clSVMAlloc(cl.context(), 0, 64, 3)).is_null());
    assert!(cl.sampler(true, 0, 0).is_err());
}

#[test]
fn the_log_explains_error_codes_null_results_and_failed_events() {
    let log = testing::isolated(&[("SCORIA_LOG", "error")], fail_in_several_ways).stderr;
    let expected = "\
scoria: a command did not run: CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST: a user event was set to -99
scoria: clWaitForEvents: CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST: a user event was set to -99
scoria: clSVMAlloc: REFUSAL
scoria: clCreateSampler: CL_INVALID_VALUE: there is no addressing mode 0x0
";
    let refusal = match testing::client().shares_memory() {
        true => "CL_INVALID_VALUE: the alignment 3 is no power of two up to 4096",
        false => "CL_INVALID_OPERATION: the device, or each of the context's, shares no virtual memory",
    };
    assert!(log.ends_with(&expected.replace("REFUSAL", refusal)), "{log}");
}

#[test]
fn without_the_log_errors_print_nothing() {
    let log = testing::isolated(&[("SCORIA_LOG", "")], fail_in_several_ways).stderr;
    assert!(!log.contains("scoria"), "{log}");
}

#[test]
fn the_trace_shows_builds_transfers_and_kernels_in_their_order() {
    let path = testing::prepare().join("trace.json");
    testing::isolated(&[("SCORIA_TRACE", path.to_str().unwrap())], || {
        let cl = testing::client();
        let buffer = cl.buffer(&[0; 64]);
        let queue = cl.new_queue();
        let kernel = cl.build(Route::Source, ADD).kernel("add").with(args![&buffer, 1]);
        let launch = queue.launch(&kernel, 64).unwrap();
        queue.finish().unwrap();
        assert_eq!(cl.read(&buffer), [1; 64]);
        // The trace times the launch, but its queue is still not a profiling one.
        assert_ne!(status!(clGetEventProfilingInfo(launch.raw(), 0x1282, 0, ptr::null_mut(), &mut 0)), 0);
    });
    let records: Vec<Value> = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let find = |name: &str| records.iter().find(|record| record["name"] == name).expect(name);
    let names = ["compile source", "link", "optimise add", "translate add", "pipeline add", "add", "READ_BUFFER"];
    let slices = names.map(find);
    let times = slices.map(|slice| ["ts", "dur"].map(|field| slice[field].as_f64().unwrap()));
    assert!(times.windows(2).all(|pair| pair[0][1] > 0.0 && pair[0][0] + pair[0][1] <= pair[1][0] + 1e-3), "{times:?}");
    let [build, .., kernel, read] = slices;
    assert_eq!((&kernel["args"]["global size"][0], &read["args"]["bytes"]), (&64.into(), &256.into()));
    let track = records.iter().find(|record| record["ph"] == "M" && record["tid"] == kernel["tid"]).unwrap();
    assert!(kernel["tid"] != build["tid"] && track["args"]["name"].is_string());
}

#[test]
fn the_log_says_each_refused_query_once() {
    let printed = testing::isolated(&[("SCORIA_LOG", "error")], || {
        let cl = testing::client();
        for query in [0x7000, 0x7001, 0x7000, 0x7000] {
            assert_ne!(status!(clGetDeviceInfo(cl.device(), query, 0, ptr::null_mut(), &mut 0)), 0);
        }
    });
    assert_eq!(["0x7000", "0x7001"].map(|query| printed.stderr.matches(query).count()), [1, 1], "{}", printed.stderr);
}

#[test]
fn a_misspelt_variable_or_name_is_reported_without_the_log() {
    let variables = [("SCORIA_LOG", ""), ("SCORIA_CHEK", "all"), ("SCORIA_DISABLE", "fp61")];
    let log = testing::isolated(&variables, || _ = testing::client().buffer(&[0])).stderr;
    assert!(log.contains("there is no variable called SCORIA_CHEK"), "{log}");
    assert!(log.contains("SCORIA_DISABLE") && log.contains("`fp61`"), "{log}");
}
