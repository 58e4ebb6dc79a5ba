//! Functions and variables: how they are declared, initialised, overloaded and linked.

use std::ffi::CString;
use std::ptr::{null, null_mut};

use scoria_conformance::cl3::kernel::{self, CL_KERNEL_ATTRIBUTES};
use scoria_conformance::{Client, Program, Route, args, cl3, testing};

/// Compiles each unit and links them. The error is the log.
fn link(cl: &Client, units: &[&str]) -> Result<Program, String> {
    let loader = cl3::load_library().as_ref().unwrap();
    let options = CString::new("-cl-std=CL2.0").unwrap();
    let objects: Vec<_> = units.iter().map(|unit| cl.create_source(unit)).collect();
    for object in &objects {
        let status =
            loader.clCompileProgram(object.raw(), 0, null(), options.as_ptr(), 0, null(), null(), None, null_mut());
        assert_eq!(status, Some(0), "{}", cl.build_log(object));
    }
    let inputs = Vec::from_iter(objects.iter().map(Program::raw));
    let mut status = 1;
    let count = inputs.len() as u32;
    let raw =
        loader.clLinkProgram(cl.context(), 0, null(), null(), count, inputs.as_ptr(), None, null_mut(), &mut status);
    // SAFETY: the handle is new, and a link that has begun always gives one.
    let program = unsafe { Program::from_raw(raw.unwrap()) };
    if status == 0 { Ok(program) } else { Err(cl.build_log(&program)) }
}

/// The value of `expression` after the first of `units`, or the log. In it `z` is a zero that no compiler can see.
fn evaluate(units: &[&str], expression: &str) -> Result<i32, String> {
    let cl = testing::client();
    let first = format!("{}\nkernel void answer(global int *out) {{ int z = *out; *out = {expression}; }}", units[0]);
    let program = match &units[1..] {
        [] => cl.try_source(first, "-cl-std=CL2.0").map_err(|error| error.log)?,
        others => link(&cl, &[&[first.as_str()], others].concat())?,
    };
    let mut out = [0; 16];
    cl.run(&program, "answer", 1, args![&mut out]);
    Ok(out[0])
}

#[test]
fn an_own_overload_and_the_builtins_of_its_name_are_all_called() {
    let own = "__attribute__((overloadable, noinline)) float abs(float x) { return x + 100; }
               float __attribute__((overloadable)) sqrt(float);";
    assert_eq!(evaluate(&[own], "abs(z - 1.0f) + abs(z - 3) + sqrt(z + 16.0f) + (sqrt(z + 1e300) < 1e200)"), Ok(107));
}

#[test]
fn an_overload_may_be_defined_in_another_unit() {
    let heads = ["int convert_inches(float x)", "int get_global_id(float x)", "int min(int x, int y, int w)"];
    let unit = |end| heads.map(|head| format!("__attribute__((overloadable)) {head}{end}")).concat();
    let expression = "convert_inches(1) + get_global_id(2.0f) + min(3, 0, 0) + min(z, -4)";
    assert_eq!(evaluate(&[&unit(";"), &unit("{ return x * 10; }")], expression), Ok(56));
    let inner = "({ int __attribute__((overloadable)) convert_inches(float); convert_inches(4); })";
    assert_eq!(evaluate(&["", &unit("{ return x * 10; }")], inner), Ok(40));
    assert!(evaluate(&[&unit(";")], "convert_inches(z)").unwrap_err().contains("convert_inches"));
}

#[test]
fn no_name_is_a_macro_that_the_language_leaves_to_the_program() {
    let source = "
        #if !__has_attribute(overloadable) || defined(overloadable) || defined(barrier) || defined(__OPTIMIZE__)
        #error
        #endif
        int vec_type_hint(int overloadable) { return __builtin_expect_with_probability(overloadable, 0, 0.5); }";
    assert_eq!(evaluate(&[source], "vec_type_hint(z + 3)"), Ok(3));
}

#[test]
fn a_type_hint_keeps_its_sign() {
    let cl = testing::client();
    for ty in ["uint4", "int4", "uchar", "float2"] {
        let kernel =
            cl.build(Route::Source, &format!("kernel __attribute__((vec_type_hint({ty}))) void k() {{}}")).kernel("k");
        let attributes = String::from(kernel::get_kernel_info(kernel.raw(), CL_KERNEL_ATTRIBUTES).unwrap());
        assert_eq!(attributes, format!("vec_type_hint({ty})"));
    }
}

#[test]
fn inline_functions_of_every_kind_may_stand_in_several_units() {
    let header = "extern inline int one(int x) { return x + 1; } inline int two(int x) { return one(x) + 1; }";
    assert_eq!(evaluate(&[header], "two(z)"), Ok(2));
    let units = [format!("{header} int both(int);"), format!("{header} int both(int x) {{ return one(x) + two(x); }}")];
    assert_eq!(evaluate(&[&units[0], &units[1]], "both(z) + two(z)"), Ok(5));
    assert_eq!(evaluate(&["int one(int);", "extern inline int one(int x) { return x + 1; }"], "one(z)"), Ok(1));
}

#[test]
fn a_weak_symbol_gives_way_and_a_strong_one_does_not() {
    let weak = "__attribute__((weak)) int f(void) { return 1; } __attribute__((weak)) constant int v = 10;
                extern __attribute__((weak)) constant int maybe;";
    let strong = "int f(void) { return 2; } constant int v = 20; constant int maybe = 200;";
    let expression = "f() + v + (&maybe ? maybe : 100)";
    assert_eq!(evaluate(&[weak], expression), Ok(111));
    assert_eq!(evaluate(&[weak, weak], expression), Ok(111));
    assert_eq!(evaluate(&[weak, strong, weak], expression), Ok(222));
    assert!(evaluate(&[strong, strong], "0").unwrap_err().contains("`f` is defined more than once"));
}

#[test]
fn symbols_may_be_used_annotated_or_aliased() {
    let source = r#"
        __attribute__((used)) static constant char version[] = "1.0";
        __attribute__((used, annotate("hot"))) int f(void) { return 4; }
        int g(void) __attribute__((weak, alias("f")));"#;
    assert_eq!(evaluate(&[source], "version[z] + g()"), Ok(53));
}

#[test]
fn an_array_may_have_no_length_or_leave_it_unsaid() {
    let types = r#"
        typedef struct { char before; long none[0]; char after; } Gap;
        typedef struct { int count; int rows[][2]; } List;
        constant Gap gaps[] = {{1, {}, 2}, {3, {}, 4}};
        constant char text[] = "[0 x @gaps";"#;
    assert_eq!(evaluate(&[types], "gaps[z + 1].after + 10 * sizeof(Gap) + 1000 * (text[z + 1] == '0')"), Ok(1164));
    assert_eq!(evaluate(&[types], "(((global List *)out)->rows[z + 1][1] = 7, out[4])"), Ok(7));
    let units = ["extern constant int table[][2];", "constant int table[][2] = {{1, 2}, {3, 4}};"];
    assert_eq!(evaluate(&units, "table[z + 1][0] + table[0][1]"), Ok(5));
}

#[test]
fn an_initialiser_may_hold_any_address() {
    let node = "typedef struct Node { constant struct Node *next; int value; } Node; extern constant Node a, b;";
    let (a, b) = ("constant Node a = {&b, 1};", "constant Node b = {&a, 2};");
    assert_eq!(evaluate(&[&[node, a, b].concat()], "a.next[z].next->next->value"), Ok(2));
    assert_eq!(evaluate(&[&[node, a].concat(), &[node, b].concat()], "a.next[z].next->value"), Ok(1));
    let ring = "static constant Node ring[3] = {{ring + 2, 10}, {ring, 20}, {&ring[1], 30}};";
    assert_eq!(evaluate(&[&[node, ring].concat()], "ring[z].next->next->value"), Ok(20));
    let numbers = "constant int table[] = {11, 22}; constant uintptr_t second = (uintptr_t)table + 4;
                   global uintptr_t own = (uintptr_t)&own;";
    assert_eq!(evaluate(&[numbers], "((constant int *)second)[z] + (own == (uintptr_t)&own)"), Ok(23));
}

#[test]
fn a_missing_symbol_is_an_error_only_if_a_kernel_needs_it() {
    let source = "
        typedef struct { int item[40]; } Block;
        int hook(int);
        extern constant Block block;
        constant Block *constant blocks[] = {&block};
        int unused(int x) { return hook(x); }
        int stage(int x, int mode) { return mode == 1 ? hook(x) : mode == 2 ? block.item[x] : x + 1; }";
    assert_eq!(evaluate(&[source], "stage(z, 0)"), Ok(1));
    assert_eq!(evaluate(&[source, "\n"], "stage(z, 0)"), Ok(1));
    let uses = [("stage(z, 1)", "hook"), ("block.item[0]", "block"), ("blocks[z]->item[0]", "block")];
    for (expression, symbol) in uses.into_iter().chain([("({ Block copy = block; copy.item[z]; })", "block")]) {
        let log = evaluate(&[source], expression).unwrap_err();
        assert!(log.contains(&format!("undefined symbol `{symbol}`")), "{expression}: {log}");
    }
}

#[test]
fn orders_and_scopes_may_be_variables() {
    let source = "
        int work(global atomic_int *n, global atomic_float *x, memory_order order, memory_scope scope) {
            int seen = 3;
            float real = 0;
            atomic_store_explicit(n, 3, order, scope);
            atomic_compare_exchange_strong_explicit(n, &seen, 5, order, order, scope);
            atomic_compare_exchange_strong_explicit(x, &real, 20, order, order);
            atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, order, scope);
            return atomic_fetch_add_explicit(n, 1, order) + atomic_load_explicit(x, order, scope);
        }";
    let call = "work((global atomic_int *)out + 1, (global atomic_float *)out + 2, z, z + memory_scope_device)";
    assert_eq!(evaluate(&[source], call), Ok(25));
}
