//! Runs each file in `tests/passes` through the passes that its first line names, and compares the result with the
//! snapshot beside it. The passes change a file's first function; `call.N` calls its nth.

use std::fs;

use scoria_device::{Capabilities, FloatModes, Limits};

use super::*;
use crate::abi::LaunchKey;
use crate::ir::parse::parse;
use crate::ir::{Space, Symbol, Type};
use crate::read::{Initializer, Linkage, Variable};
use crate::signature::{Access, Parameter, ParameterKind, Qualifiers, Signature};
use crate::target::{Options, Target};

/// `variable.0` is `constant int[4] = {10, 20, 30}`, `variable.1` is 64 constant zeros, and `variable.2` is `local`.
fn variables() -> Variables {
    let variable = |space, size, bytes: &[u8]| Variable {
        name: String::new(),
        linkage: Linkage::Internal,
        space,
        read_only: space == Space::Global,
        size,
        align: 4,
        initializer: Initializer { bytes: bytes.to_vec(), pointers: Vec::new() },
    };
    let table = [10, 0, 0, 0, 20, 0, 0, 0, 30];
    Variables::new(vec![
        variable(Space::Global, 16, &table),
        variable(Space::Global, 64, &[]),
        variable(Space::Local, 40, &[]),
    ])
    .unwrap()
}

/// A buffer, a pipe and a 24-byte struct.
fn signature() -> Signature {
    let kinds = [ParameterKind::Global, ParameterKind::Pipe(Access::Write), ParameterKind::Value { size: 24 }];
    let parameter = |kind| Parameter { kind, name: None, type_name: None, qualifiers: Qualifiers::default() };
    Signature { parameters: kinds.map(parameter).into(), ..Signature::default() }
}

fn run(name: &str, f: &mut Function, functions: &[Function]) {
    let key = LaunchKey {
        group_size: [8, 3, 1],
        enqueued_group_size: [8, 3, 1],
        local_sizes: vec![96],
        packet_sizes: vec![12],
        ..LaunchKey::default()
    };
    let target = Target {
        limits: Limits { push_constant_bytes: 24, ..Limits::default() },
        has: Capabilities {
            subgroup_size: Some(8),
            atomics64: true,
            int8: true,
            int16: true,
            fp64: Some(FloatModes::default()),
            ..Capabilities::default()
        },
        ..Target::default()
    };
    let callee = |symbol| if let Symbol::Program(index) = symbol { &functions[index as usize] } else { unreachable!() };
    match name {
        "break_long_blocks" => break_long_blocks(f, 2),
        "combine_accesses" => _ = combine_accesses(f, 4),
        "detect_loop_cap" => detect_loop_cap(f),
        "expand_copies" => _ = expand_copies(f, &variables()),
        "fetch_texels" => _ = fetch_texels(f, &signature()),
        "fold_constant_loads" => _ = fold_constant_loads(f, &variables()),
        "hide_float_zeros" => hide_float_zeros(f),
        "inline_calls" => _ = inline_calls(f, |symbol| Some(callee(symbol))),
        "load_windows" => _ = load_windows(f, &signature(), 2, false),
        "lower_launch" => lower_launch(f, &key, &signature(), 8),
        "lower_memory" => _ = lower_memory(f, 24, &target).unwrap(),
        "lower_variables" => lower_variables(f, &variables()),
        "make_reducible" => _ = make_reducible(f),
        "meet_precision" => _ = meet_precision(f, &target, &Options { mad_enable: true, ..Options::default() }),
        "pin_stored_values" => pin_stored_values(f, 2),
        "place_inputs" => _ = place_inputs(f, &signature(), &target),
        "place_local_variables" => place_local_variables(f, &variables()),
        "promote_slots" => _ = promote_slots(f),
        "release_scratch" => release_scratch(f),
        "remove_dead_code" => _ = remove_dead_code(f),
        "sequence_atomics" => sequence_atomics(f),
        "soften_doubles" => _ = soften_doubles(f),
        "vary_counters" => vary_counters(f),
        "widen_integers" => widen_integers(f, |ty| ty == Type::I8),
        "simplify" => _ = simplify(f),
        "simplify_flow" => _ = simplify_flow(f),
        "split_misaligned" => _ = split_misaligned(f),
        "tidy" => while Passes(f).tidy().unwrap() {},
        "unroll_fully" => _ = unroll_fully(f),
        "unroll_partly" => _ = unroll_partly(f, 8),
        "guard_uniform_loads" => guard_uniform_loads(f, &signature()),
        _ => panic!("there is no pass `{name}`"),
    }
}

#[test]
fn passes_give_their_snapshots() {
    insta::glob!("../../tests/passes", "*.ir", |path| {
        let text = fs::read_to_string(path).unwrap();
        let names =
            text.lines().next().and_then(|line| line.strip_prefix("; run: ")).expect("the first line names passes");
        let functions = parse(&text);
        let mut f = functions[0].clone();
        assert_eq!(verify(&f), Ok(()), "in the input\n{f}");
        for name in names.split(' ') {
            run(name, &mut f, &functions);
            assert_eq!(verify(&f), Ok(()), "after {name}\n{f}");
        }
        f.compact();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let mut settings = insta::Settings::new();
        settings.set_snapshot_path(path.parent().unwrap());
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.bind(|| insta::assert_snapshot!(name, f.to_string()));
    });
}

#[test]
fn the_verifier_names_a_use_that_its_definition_does_not_dominate() {
    let text = "function f i32\nb0(c:bool):\nbranch c, b1, b2\nb1:\nx:i32 = iadd 1:i32, 2:i32\njump b2\nb2:\nreturn x";
    assert_eq!(verify(&parse(text)[0]).unwrap_err().to_string(), "v3 is used in b2 where it may not be defined");
}

#[test]
fn the_verifier_refuses_operands_of_different_widths() {
    let text = "function f\nb0:\nx:i32 = iadd 1:i32, 2:i64\nreturn";
    assert_eq!(verify(&parse(text)[0]).unwrap_err().to_string(), "v2 has operands of the wrong number or type");
}
