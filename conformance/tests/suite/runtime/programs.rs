//! Binaries, separate compilation, and what a program tells of itself.

use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};

use scoria_conformance::cl3::error_codes::*;
use scoria_conformance::cl3::kernel::{self, CL_KERNEL_ARG_NAME, CL_KERNEL_ARG_TYPE_NAME, CL_KERNEL_ATTRIBUTES};
use scoria_conformance::cl3::program::{self, *};
use scoria_conformance::{Program, Route, args, testing};

use super::*;

fn adopt(raw: *mut c_void) -> Program {
    // SAFETY: every caller passes a handle that it has just created.
    unsafe { Program::from_raw(raw) }
}

fn binary(program: &Program) -> Vec<u8> {
    Vec::<Vec<u8>>::from(program::get_program_info(program.raw(), CL_PROGRAM_BINARIES).unwrap()).remove(0)
}

fn load(cl: &Client, binary: &[u8]) -> Result<Program, i32> {
    let device = cl.device();
    let len = binary.len();
    let bytes = binary.as_ptr();
    let mut status = 1;
    let loaded = create!(clCreateProgramWithBinary(cl.context(), 1, &device, &len, &bytes, &mut status));
    assert_eq!(status, loaded.err().unwrap_or(0));
    loaded.map(adopt)
}

fn compile(cl: &Client, source: &str, header: Option<(&CStr, &str)>) -> Program {
    let program = cl.create_source(source);
    let header = header.map(|(name, text)| (name, cl.create_source(text)));
    let (names, headers): (Vec<_>, Vec<_>) = header.iter().map(|(name, header)| (name.as_ptr(), header.raw())).unzip();
    let (count, names, headers) =
        if names.is_empty() { (0, null(), null()) } else { (1, names.as_ptr(), headers.as_ptr()) };
    call!(clCompileProgram(program.raw(), 0, null(), null(), count, headers, names, None, null_mut()));
    program
}

fn link(cl: &Client, options: &str, inputs: &[&Program]) -> (i32, Option<Program>) {
    let options = CString::new(options).unwrap();
    let inputs = inputs.iter().map(|input| input.raw());
    let mut code = 1;
    let inputs: Vec<_> = inputs.collect();
    let count = inputs.len() as u32;
    let options = options.as_ptr();
    let raw =
        status!(clLinkProgram(cl.context(), 0, null(), options, count, inputs.as_ptr(), None, null_mut(), &mut code));
    (code, (!raw.is_null()).then(|| adopt(raw)))
}

fn check_adds(cl: &Client, program: &Program) {
    let mut numbers = [1, 2];
    cl.run(program, "add", 2, args![&mut numbers, 40]);
    assert_eq!(numbers, [41, 42]);
}

#[test]
fn a_binary_of_format_1_still_runs() {
    let cl = testing::client();
    check_adds(&cl, &cl.try_build(load(&cl, include_bytes!("../data/add-format-1.bin")).unwrap(), "").unwrap());
}

#[test]
fn a_binary_runs_in_another_context_unless_it_is_damaged() {
    let (first, cl) = (testing::client(), testing::client());
    let mut bytes = binary(&first.build(Route::Source, ADD));
    check_adds(&cl, &cl.try_build(load(&cl, &bytes).unwrap(), "").unwrap());
    assert_eq!(load(&cl, &bytes[..bytes.len() - 1]).unwrap_err(), CL_INVALID_BINARY);
    bytes[100] ^= 1;
    assert_eq!(load(&cl, &bytes).unwrap_err(), CL_INVALID_BINARY);
}

#[test]
fn an_object_links_with_a_library_that_went_through_a_binary() {
    let cl = testing::client();
    let caller =
        "#include \"sum.h\"\nkernel void add(global int *x, int by) { x += get_global_id(0); *x = sum(*x, by); }";
    let caller = compile(&cl, caller, Some((c"sum.h", "int sum(int, int);")));
    let callee = compile(&cl, "int sum(int a, int b) { return a + b; }", None);
    let library = load(&cl, &binary(&link(&cl, "-create-library", &[&callee]).1.unwrap())).unwrap();
    let kind: u32 = query!(clGetProgramBuildInfo(library.raw(), cl.device(), CL_PROGRAM_BINARY_TYPE));
    assert_eq!(kind, CL_PROGRAM_BINARY_TYPE_LIBRARY);
    check_adds(&cl, &link(&cl, "", &[&caller, &library]).1.unwrap());

    let (code, failed) = link(&cl, "", &[&caller]);
    assert_eq!(code, CL_LINK_PROGRAM_FAILURE);
    assert!(cl.build_log(&failed.unwrap()).contains("sum"));
    assert_eq!(link(&cl, "-DX", &[&caller]).0, CL_INVALID_LINKER_OPTIONS);
    assert_eq!(link(&cl, "", &[&caller, &cl.create_source(ADD)]).0, CL_INVALID_OPERATION);
}

#[test]
fn a_program_is_built_again_only_once_its_kernels_are_gone() {
    let cl = testing::client();
    let program = cl.create_source("kernel void value(global int *x) { *x = VALUE; }");
    assert_eq!(create!(clCreateKernel(program.raw(), c"value".as_ptr())), Err(CL_INVALID_PROGRAM_EXECUTABLE));
    let program = cl.try_build(program, "-DVALUE=1").unwrap();
    let value = cl.buffer(&[0]);
    let kernel = program.kernel("value").with(args![&value]);
    assert_eq!(status!(clBuildProgram(program.raw(), 0, null(), null(), None, null_mut())), CL_INVALID_OPERATION);
    cl.queue().launch(&kernel, 1).unwrap();
    drop(kernel);
    cl.run(&cl.try_build(program, "-DVALUE=2").unwrap(), "value", 1, args![&value]);
    assert_eq!(cl.read(&value), [2]);
}

#[test]
fn a_kernel_tells_its_arguments_and_attributes() {
    let cl = testing::client();
    let source = "kernel __attribute__((reqd_work_group_size(2, 3, 4))) void k(global const uint4 *restrict in) {}";
    let kernel = cl.build_with(Route::Source, source, "-cl-kernel-arg-info").kernel("k");
    let text = |name| String::from(kernel::get_kernel_arg_info(kernel.raw(), 0, name).unwrap());
    assert_eq!([CL_KERNEL_ARG_NAME, CL_KERNEL_ARG_TYPE_NAME].map(text), ["in", "uint4*"]);
    let attributes = String::from(kernel::get_kernel_info(kernel.raw(), CL_KERNEL_ATTRIBUTES).unwrap());
    assert_eq!(attributes, "reqd_work_group_size(2,3,4)");
}
