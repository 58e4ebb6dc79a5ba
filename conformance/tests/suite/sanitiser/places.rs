//! How reports find their lines.

use std::fs;

use scoria_conformance::{Range, Route, args, testing};

use super::{reports, summary};

const SOURCE: &str = "kernel void k(global int *p) {\n    p[get_global_id(0) + 1] = 1;\n}";

#[test]
fn a_place_is_reported_once_however_often_it_is_built_and_launched() {
    let said = reports("all", |cl| {
        for group in [1, 2, 2] {
            cl.run(&cl.build(Route::Source, SOURCE), "k", Range::new(4).local(group), args![&[0; 4]]);
        }
    });
    assert_eq!(summary(&said), [("out of bounds", vec![2])]);
}

#[test]
fn a_line_in_a_header_has_its_file_and_its_text() {
    let said = reports("bounds", |cl| {
        let folder = testing::prepare();
        fs::write(folder.join("last.h"), "// The last of n.\r\nint last(global int *p, int n) { return p[n]; }\r\n")
            .unwrap();
        let source = "#include \"last.h\"\nkernel void k(global int *p) { *p = last(p, 4); }";
        cl.run(&cl.build_with(Route::Source, source, &format!("-I {}", folder.display())), "k", 1, args![&[0; 4]]);
    });
    assert!(said[0][2].ends_with("/last.h:2: int last(global int *p, int n) { return p[n]; }"), "{said:?}");
}

#[test]
fn the_text_of_a_long_source_is_found_however_it_was_saved() {
    let said = reports("bounds", |cl| {
        let source = format!("\u{feff}{}{}", "// Größe\r\n".repeat(30_000), SOURCE.replace('\n', "\r\n"));
        cl.run(&cl.build(Route::Source, &source), "k", 4, args![&[0; 4]]);
    });
    assert_eq!(said[0][2], "<stdin>:30002: p[get_global_id(0) + 1] = 1;");
}

#[test]
fn spirv_gives_lines_if_it_has_them() {
    let said = reports("bounds", |cl| {
        for options in ["-gline-tables-only", ""] {
            cl.run(&cl.build_with(Route::O2, SOURCE, options), "k", 4, args![&[0; 4]]);
        }
    });
    assert!(said[0][2].ends_with("<stdin>:2"), "{said:?}");
    assert!(said[1][2].starts_with("in `k`, at word "), "{said:?}");
}
