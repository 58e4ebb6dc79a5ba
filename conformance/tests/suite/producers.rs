//! What compilers other than Scoria's front end put in a module.

use scoria_conformance::cl3::error_codes::CL_INVALID_KERNEL_DEFINITION;
use scoria_conformance::cl3::kernel::create_kernel;
use scoria_conformance::{args, offline, testing};

/// A module of SPIR-V 1.6 with the kernels `plain`, which stores 1, and `odd`, which has a `body`.
fn module(extension: &str, decorations: &str, declarations: &str, body: &str) -> Vec<u8> {
    let text = format!(
        r#"OpCapability Addresses
        OpCapability Kernel
        OpExtension "{extension}"
        %notes = OpExtInstImport "NonSemantic.Notes"
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %plain "plain"
        OpEntryPoint Kernel %odd "odd"
        {decorations}
        %void = OpTypeVoid
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %one = OpConstant %uint 1
        %pointer = OpTypePointer CrossWorkgroup %uint
        %type = OpTypeFunction %void %pointer
        {declarations}
        %plain = OpFunction %void None %type
        %first = OpFunctionParameter %pointer
        %entry = OpLabel
        OpStore %first %one
        OpReturn
        %note = OpExtInst %void %notes 1
        OpFunctionEnd
        %odd = OpFunction %void None %type
        %out = OpFunctionParameter %pointer
        %start = OpLabel
        {body}
        OpReturn
        OpFunctionEnd"#
    );
    offline::filter("spirv-as", "--target-env spv1.6 - -o -", text.as_bytes()).unwrap()
}

/// What `odd` leaves of `words`.
fn run(il: &[u8], mut words: Vec<u32>) -> Vec<u32> {
    let cl = testing::client();
    cl.run(&cl.try_il(il, "").unwrap(), "odd", 1, args![&mut words]);
    words
}

#[test]
fn scopes_of_aliasing_are_passed_over_with_their_operands() {
    let scopes = "%domain = OpAliasDomainDeclINTEL
        %scope = OpAliasScopeDeclINTEL %domain
        %list = OpAliasScopeListDeclINTEL %scope";
    let body = "%next = OpInBoundsPtrAccessChain %pointer %out %one
        OpCopyMemory %next %out Aligned|NoAliasINTELMask 4 %list Aligned|AliasScopeINTELMask 4 %list";
    assert_eq!(run(&module("SPV_INTEL_memory_access_aliasing", "", scopes, body), vec![5, 0]), [5, 5]);
}

#[test]
fn a_switch_takes_an_integer_of_three_bits() {
    let body = "%word = OpLoad %uint %out
        %low = OpUConvert %three %word
        OpSwitch %low %end 5 %five
        %five = OpLabel
        OpStore %out %one
        OpBranch %end
        %end = OpLabel";
    let il = module("SPV_INTEL_arbitrary_precision_integers", "", "%three = OpTypeInt 3 0", body);
    assert_eq!([13, 12].map(|word| run(&il, vec![word])[0]), [1, 12]);
}

#[test]
fn llvms_test_of_classes_tells_all_ten_apart() {
    let import = r#"OpDecorate %classify LinkageAttributes "llvm.is.fpclass.f32" Import"#;
    let declarations = "%test = OpTypeFunction %bool %float %uint
        %classify = OpFunction %bool None %test
        %a = OpFunctionParameter %float
        %b = OpFunctionParameter %uint
        OpFunctionEnd";
    let body = "%next = OpInBoundsPtrAccessChain %pointer %out %one
        %bits = OpLoad %uint %out
        %mask = OpLoad %uint %next
        %number = OpBitcast %float %bits
        %holds = OpFunctionCall %bool %classify %number %mask
        %result = OpSelect %uint %holds %one %mask
        OpStore %out %result";
    let cl = testing::client();
    let program = cl.try_il(&module("SPV_KHR_linkonce_odr", import, declarations, body), "").unwrap();
    let numbers =
        [0x7f80_0001, 0xffc0_0000, 0xff80_0000, 0x8080_0000, 0x807f_ffff, 1 << 31, 0, 1, 0x7f7f_ffff, 0x7f80_0000u32];
    for (class, number) in numbers.into_iter().enumerate() {
        for (mask, holds) in [(1 << 10 | 1 << class, true), (0x7ff ^ 1 << class, false)] {
            let mut words = vec![number, mask];
            cl.run(&program, "odd", 1, args![&mut words]);
            assert_eq!(words[0] == 1, holds, "{number:#x} against {mask:#b}");
        }
    }
}

#[test]
fn a_kernel_that_needs_an_unknown_extension_is_left_out_and_the_other_runs() {
    let cl = testing::client();
    for (extension, declarations, body) in [
        ("SPV_INTEL_split_barrier", "", "OpControlBarrierArriveINTEL %one %one %one"),
        (
            "SPV_INTEL_device_side_avc_motion_estimation",
            "%payload = OpTypeAvcImePayloadINTEL",
            "%it = OpUndef %payload",
        ),
    ] {
        let program = cl.try_il(&module(extension, "", declarations, body), "").unwrap();
        let mut words = vec![0u32];
        let log = cl.build_log(&program);
        assert!(log.contains("`odd` is left out") && log.contains(extension), "{log}");
        assert_eq!(create_kernel(program.raw(), c"odd"), Err(CL_INVALID_KERNEL_DEFINITION));
        cl.run(&program, "plain", 1, args![&mut words]);
        assert_eq!(words, [1]);
    }
}

#[test]
fn booleans_are_cast_to_the_bits_of_an_integer_and_back() {
    let declarations = "%four = OpTypeInt 4 0\n%flags = OpTypeVector %bool 4";
    let body = "%word = OpLoad %uint %out
        %low = OpUConvert %four %word
        %each = OpBitcast %flags %low
        %reversed = OpVectorShuffle %flags %each %each 3 2 1 0
        %packed = OpBitcast %four %reversed
        %result = OpUConvert %uint %packed
        OpStore %out %result";
    assert_eq!(
        run(&module("SPV_INTEL_arbitrary_precision_integers", "", declarations, body), vec![0b1_1101]),
        [0b1011]
    );
}

#[test]
fn atomics_that_are_left_as_imports_take_their_sign_from_the_name() {
    let declarations = "%binary = OpTypeFunction %uint %pointer %uint
        %least = OpFunction %uint None %binary
        %a = OpFunctionParameter %pointer
        %b = OpFunctionParameter %uint
        OpFunctionEnd";
    for (name, expected) in [("_Z10atomic_minPU3AS1Vii", u32::MAX), ("_Z8atom_minPU3AS1Vjj", 1)] {
        let import = format!(r#"OpDecorate %least LinkageAttributes "{name}" Import"#);
        let il = module("SPV_KHR_linkonce_odr", &import, declarations, "%old = OpFunctionCall %uint %least %out %one");
        assert_eq!(run(&il, vec![u32::MAX]), [expected]);
    }
}

#[test]
fn frozen_poison_is_one_value() {
    // The assembler may be older than the extension, so `OpPoisonKHR` and `OpFreezeKHR` are given by their numbers.
    let body = "%poison = OpUndef %uint
        %frozen = OpCopyObject %uint %poison
        %none = OpISub %uint %frozen %frozen
        OpStore %out %none";
    let il = module("SPV_KHR_poison_freeze", "", "", body);
    let mut words: Vec<_> = il.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect();
    for (old, new) in [(3 << 16 | 1, 3 << 16 | 5158), (4 << 16 | 83, 4 << 16 | 5159)] {
        *words.iter_mut().rfind(|word| **word == old).unwrap() = new;
    }
    assert_eq!(run(bytemuck::cast_slice(&words), vec![9]), [0]);
}
