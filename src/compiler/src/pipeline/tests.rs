//! Tests of the table itself, and of single passes and the emitter against snapshots.
//!
//! The first line of each file in `tests/passes` and `tests/emit` names passes. They change the file's first function,
//! whose `call.N` calls its nth. A line `; with: WORD...` changes the device or the launch, as [`vary`] says,
//! and `; check: NAME...` turns on the sanitiser's checks.

use std::fs;
use std::path::Path;

use rspirv::binary::Disassemble;
use scoria_device::{Capabilities, FloatModes, Limits, Reconvergence};

use super::table::*;
use super::*;
use crate::abi::Input;
use crate::abi::image::{self, Channel, Dimensions, Format, ImageKey, Order};
use crate::emit::emit;
use crate::ir::{Initializer, Linkage, Space, Variable};
use crate::library;
use crate::signature::{AccessMode, Parameter, ParameterKind, Qualifiers};
use crate::text::parse::parse;

const PHASES: [&Phase; 6] = [&PREPARE, &PREPARE_BUILTIN, &INLINE, &SOFTEN, &KERNEL, &LAUNCH];

/// `variable.0` is `constant int[4] = {10, 20, 30}`, `variable.1` is 64 constant zeros, and `variable.2` is `local`.
fn variables() -> Variables {
    let variable = |space, size, bytes: &[u8]| Variable {
        name: String::new(),
        site: Default::default(),
        linkage: Linkage::Internal,
        space,
        read_only: space == Space::Global,
        size,
        align: 4,
        initializer: Initializer { bytes: bytes.to_vec(), pointers: Vec::new() },
    };
    let table = [10, 0, 0, 0, 20, 0, 0, 0, 30];
    let own =
        vec![variable(Space::Global, 16, &table), variable(Space::Global, 64, &[]), variable(Space::Local, 40, &[])];
    Variables::new(own, &library::declarations().variables).unwrap()
}

/// A buffer, a pipe and a 24-byte struct.
fn signature() -> Signature {
    let kinds = [ParameterKind::Global, ParameterKind::Pipe(AccessMode::Write), ParameterKind::Value { size: 24 }];
    let parameter = |kind| Parameter { kind, name: None, type_name: None, qualifiers: Qualifiers::default() };
    Signature { parameters: kinds.map(parameter).into(), ..Signature::default() }
}

fn device_and_launch() -> (Target, LaunchKey) {
    let has = Capabilities {
        int64: true,
        subgroup_size: Some(8),
        atomics64: true,
        int8: true,
        int16: true,
        fp64: Some(FloatModes::default()),
        memory_model: true,
        ..Capabilities::default()
    };
    let key = LaunchKey {
        group_size: [8, 3, 1],
        enqueued_group_size: [8, 3, 1],
        local_sizes: [96][..].into(),
        packet_sizes: [12][..].into(),
        ..LaunchKey::default()
    };
    (Target { limits: Limits { push_constant_bytes: 24, ..Limits::default() }, has, ..Target::default() }, key)
}

fn vary(word: &str, target: &mut Target, key: &mut LaunchKey, signature: &mut Signature) {
    match word {
        "overlap" => key.overlapping.extend([0, 1].map(Input::Argument)),
        "newest" => (target.has.contraction, target.has.reconvergence) = (true, Reconvergence::Maximal),
        "large" => key.is_large = true,
        "by-position" => key.claims_by_position = true,
        "loaded-distances" => key.may_load_distances = true,
        "tagged" => key.address_tag = 0xffff << 48,
        "specialised" => key.constants.push((ArgumentWord { argument: 2, word: 0 }, 3)),
        "misaligned" => key.least_alignment = Some(2),
        "image" => {
            signature.parameters[1].kind = ParameterKind::Image(Dimensions::Two, AccessMode::Read);
            let format = Format { order: Order::Rgba, channel: Channel::Float };
            key.images.push(ImageKey::new(image::Path::Converted, format, 1, AccessMode::Read));
        }
        "dot-products" => target.has.dot_products = true,
        "two-lanes" => target.has.subgroup_size = Some(2),
        "four-lanes-visible" => signature.required_subgroup_size = Some(4),
        "fma-instruction" => target.has.fma_instruction = [true; 3],
        "float-modes" => {
            let modes = FloatModes { preserve_specials: true, round_to_even: true, ..FloatModes::default() };
            target.has.fp32 = modes;
        }
        _ if target.probed.assume(word) => {}
        _ if let Some(name) = word.strip_prefix("no-") => target.disable(name).unwrap(),
        _ => target.enable(word).unwrap(),
    }
}

fn passes() -> impl Iterator<Item = &'static Pass> {
    let lists =
        PHASES.map(|phase| phase.passes).into_iter().chain([SHARING, SPECIALISED, TIDYING, EACH_ROUND, AT_FIXED_POINT]);
    lists.flatten()
}

fn find(name: &str) -> Pass {
    *passes().find(|pass| pass.name == name).unwrap_or_else(|| panic!("there is no pass `{name}`"))
}

/// Runs a file's passes, and compares what `show` makes of the result with the snapshot beside the file.
fn compare(path: &Path, show: impl Fn(&Function, &Job) -> String) {
    let text = fs::read_to_string(path).unwrap();
    let words = |head| text.lines().filter_map(move |line| line.strip_prefix(head)).flat_map(str::split_whitespace);
    let (mut target, mut key) = device_and_launch();
    let mut signature = signature();
    words("; with:").for_each(|word| vary(word, &mut target, &mut key, &mut signature));
    let mut options = Options { mad_enable: true, verifies_passes: true, ..Options::default() };
    words("; check:").for_each(|name| assert!(options.checks.enable(name)));
    let functions = parse(&text);
    let variables = variables();
    let callee = |symbol| if let Symbol::Program(index) = symbol { functions.get(index as usize) } else { None };
    let mut job = Job::new(&target, &options, &variables);
    (job.signature, job.key, job.callee) = (&signature, &key, &callee);
    job.abi.invocations = job.group_size();
    job.embedded_pointers = &[ArgumentWord { argument: 2, word: 2 }];

    let mut f = functions[0].clone();
    let outcome = words("; run:").try_for_each(|name| {
        let pass = Pass { then: &[], ..find(name) };
        job.holds |= pass.needs;
        job.verify("the input", &f).unwrap_or_else(|error| panic!("before {name}: {error}"));
        while job.run_one(&pass, &mut f)? && name == "tidy" {}
        Ok::<_, Error>(())
    });
    f.compact();
    let shown = outcome.map_or_else(|error| format!("error: {error}"), |()| abridge(&show(&f, &job)));
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(path.parent().unwrap());
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), shown));
}

/// Shortens each long run of lines that differ only in their numbers.
fn abridge(text: &str) -> String {
    let shape = |line: &str| line.replace(|c: char| c.is_ascii_digit(), "");
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let runs = lines.chunk_by(|a, b| shape(a) == shape(b));
    runs.map(
        |run| if run.len() > 32 { format!("{} ; repeat {}\n", run[0].trim_end(), run.len()) } else { run.concat() },
    )
    .collect()
}

#[test]
fn passes_give_their_snapshots() {
    insta::glob!("../../tests/passes", "*.ir", |path| compare(path, |f, _| f.to_string()));
}

#[test]
fn the_emitter_gives_its_snapshots() {
    let disassemble = |f: &Function, job: &Job| {
        let words = emit(f, job.target, job.options, &job.abi).unwrap();
        let text = rspirv::dr::load_words(words).unwrap().disassemble();
        text.lines().filter(|line| !line.starts_with(';')).flat_map(|line| [line.trim(), "\n"]).collect()
    };
    insta::glob!("../../tests/emit", "*.ir", |path| compare(path, disassemble));
}

#[test]
fn every_pass_has_a_snapshot() {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes")).unwrap();
    let texts: Vec<_> = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let lines = texts.iter().flat_map(|text| text.lines().filter_map(|line| line.strip_prefix("; run:")));
    // The limit on nesting is tested with the other limits.
    let named: Vec<_> = lines.flat_map(str::split_whitespace).chain(["check_nesting"]).collect();
    let missing: Vec<_> = passes().map(|pass| pass.name).filter(|name| !named.contains(name)).collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn every_pass_finds_what_it_needs_whichever_others_are_skipped() {
    let target = Target::default();
    let options = Options::default();
    let variables = variables();
    let blank = Job::new(&target, &options, &variables);
    for phase in PHASES {
        let mut holds = phase.given;
        for pass in phase.passes {
            assert!(holds.contains(pass.needs), "{} lacks {:?}", pass.name, pass.needs - holds);
            assert!(pass.leaves.is_empty() || (pass.when)(&blank), "{} may be skipped", pass.name);
            holds |= pass.leaves;
            assert!(pass.then.iter().all(|next| holds.contains(next.needs)), "after {}", pass.name);
        }
    }
}

#[test]
fn the_verifier_holds_a_function_to_its_forms() {
    let generic = &parse("function f\nb0(p:i64):\nstore.generic.2 p, 1:i32\nreturn")[0];
    assert_eq!(verify(generic, Forms::all() - Forms::ALIGNED - Forms::NO_SLOTS), Ok(()));
    assert_eq!(verify(generic, Forms::ALIGNED).unwrap_err().to_string(), "v2 breaks Forms(ALIGNED)");
    assert_eq!(verify(generic, Forms::NO_SLOTS).unwrap_err().to_string(), "v2 breaks Forms(NO_SLOTS)");
    let two_entries = &parse("function f\nb0(c:bool):\nbranch c, b1, b2\nb1:\njump b2\nb2:\njump b1")[0];
    assert_eq!(verify(two_entries, Forms::empty()), Ok(()));
    assert!(verify(two_entries, Forms::REDUCIBLE).unwrap_err().to_string().ends_with("several entries of a cycle"));
}

#[test]
fn the_verifier_names_a_use_that_its_definition_does_not_dominate() {
    let text = "function f i32\nb0(c:bool):\nbranch c, b1, b2\nb1:\nx:i32 = iadd 1:i32, 2:i32\njump b2\nb2:\nreturn x";
    assert_eq!(
        verify(&parse(text)[0], Forms::empty()).unwrap_err().to_string(),
        "v3 is used in b2 where it may not be defined"
    );
}

#[test]
fn the_verifier_refuses_operands_of_different_widths() {
    let text = "function f\nb0:\nx:i32 = iadd 1:i32, 2:i64\nreturn";
    assert_eq!(
        verify(&parse(text)[0], Forms::empty()).unwrap_err().to_string(),
        "v2 has operands of the wrong number or type"
    );
}
