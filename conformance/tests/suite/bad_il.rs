//! Malformed and unsupported SPIR-V gets an error that says where, and never a crash.

use scoria_conformance::{
    BuildError, Code, Random,
    cl3::error_codes::{CL_BUILD_PROGRAM_FAILURE, CL_INVALID_VALUE},
    offline, testing,
};

/// A module whose kernel calls the function `culprit`, which holds `body`.
fn module(body: &str) -> Vec<u8> {
    offline::assemble_unchecked(&format!(
        r#"OpCapability Addresses
        OpCapability Kernel
        OpCapability Linkage
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %main "main"
        OpName %culprit "culprit"
        OpDecorate %elsewhere LinkageAttributes "elsewhere" Import
        %void = OpTypeVoid
        %uint = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %one = OpConstant %uint 1
        %half = OpConstant %float 0.5
        %pointer = OpTypePointer CrossWorkgroup %uint
        %type = OpTypeFunction %void %pointer
        %elsewhere = OpFunction %void None %type
        %unused = OpFunctionParameter %pointer
        OpFunctionEnd
        %culprit = OpFunction %void None %type
        %out = OpFunctionParameter %pointer
        %start = OpLabel
        {body}
        OpReturn
        OpFunctionEnd
        %main = OpFunction %void None %type
        %argument = OpFunctionParameter %pointer
        %entry = OpLabel
        %call = OpFunctionCall %void %culprit %argument
        OpReturn
        OpFunctionEnd"#
    ))
}

#[track_caller]
fn check_log(body: &str, words: &[&str]) {
    let BuildError { code, log } = testing::client().try_il(&module(body), "").unwrap_err();
    assert_eq!(code, Code(CL_BUILD_PROGRAM_FAILURE), "{body}");
    assert!(words.iter().all(|word| log.contains(word)), "{log:?} lacks one of {words:?}");
}

fn is_refusal(error: &BuildError) -> bool {
    error.code == Code(CL_INVALID_VALUE) || error.code == Code(CL_BUILD_PROGRAM_FAILURE) && !error.log.is_empty()
}

#[test]
fn what_is_not_spirv_is_an_invalid_value() {
    let cl = testing::client();
    let good = module("OpStore %out %one");
    cl.try_il(&good, "").unwrap();
    for il in [&b"kernel void k() {}  "[..], &good[..12], &good[..good.len() - 1], &good[4..]] {
        assert_eq!(cl.try_il(il, "").unwrap_err().code, Code(CL_INVALID_VALUE));
    }
}

#[test]
fn a_module_for_another_environment_is_refused() {
    let cl = testing::client();
    for head in [
        "OpCapability Shader\nOpMemoryModel Logical GLSL450",
        "OpCapability Addresses\nOpCapability Kernel\nOpMemoryModel Physical32 OpenCL",
    ] {
        let error = cl.try_il(&offline::assemble_unchecked(head), "").unwrap_err();
        assert!(is_refusal(&error), "{error}");
    }
}

#[test]
fn an_unsupported_instruction_is_named_with_its_function() {
    check_log("%slope = OpDPdx %float %half", &["DPdx", "culprit"]);
}

#[test]
fn a_value_that_is_never_defined_is_named_with_its_function() {
    check_log("OpStore %out %nothing", &["Store", "culprit"]);
}

#[test]
fn an_operand_of_the_wrong_type_is_named_with_its_function() {
    check_log("%sum = OpIAdd %uint %one %half\nOpStore %out %sum", &["IAdd", "culprit"]);
}

#[test]
fn a_branch_to_no_block_is_named_with_its_function() {
    check_log("OpBranch %one\n%next = OpLabel", &["Branch", "culprit"]);
}

#[test]
fn recursion_is_refused() {
    check_log("%again = OpFunctionCall %void %culprit %out", &["recurs", "culprit"]);
}

#[test]
fn a_missing_function_is_named() {
    check_log("%away = OpFunctionCall %void %elsewhere %out", &["elsewhere"]);
}

#[test]
fn a_damaged_module_builds_or_is_refused() {
    let source = "
        typedef struct { char tag; float4 value; } Item;
        constant int table[3] = {1, 2, 3};
        float pick(global Item *item, int k) { return k > 1 ? item->value[k] : sqrt(item->value.x); }
        kernel void sum(global Item *items, local float *partial) {
            for (int k = 0; k < items->tag; k++) partial[get_local_id(0)] += pick(items + k, table[k]);
        }";
    let good = offline::compile(source, "-O1 -cl-std=CL1.2");
    let good: Vec<_> = good.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect();
    let cl = testing::client();
    let mut refused = 0;
    for seed in 0..600 {
        let mut words = good.clone();
        let mut random = Random(seed);
        let at = random.below(words.len());
        match seed % 4 {
            0 => words.truncate(at.max(1)),
            1 => words[at] = random.bits() as u32,
            2 => words[at] = random.below(good[3] as usize) as u32,
            _ => words[at] ^= 1 << random.below(32),
        }
        if let Err(error) = cl.try_il(bytemuck::cast_slice(&words), "") {
            assert!(is_refusal(&error) && !error.log.contains("panic"), "seed {seed}: {error}");
            refused += 1;
        }
    }
    assert!(refused > 300, "only {refused} were refused");
}
