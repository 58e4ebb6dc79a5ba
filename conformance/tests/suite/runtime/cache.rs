//! The disk cache, seen through the driver's log.

use std::fs;

use scoria_conformance::{Route, args, testing};

/// Builds in a process whose cache starts empty, once for each of `headers`. Tells which builds hit in which stage.
fn hits(enabled: &str, headers: &[(&str, i32)]) -> Vec<bool> {
    let home = tempfile::tempdir_in(testing::prepare()).unwrap();
    let variables =
        [("SCORIA_CACHE", enabled), ("SCORIA_LOG", "info"), ("XDG_CACHE_HOME", home.path().to_str().unwrap())];
    let printed = testing::isolated(&variables, || {
        let cl = testing::client();
        let includes = tempfile::tempdir().unwrap();
        let [early, late] = ["early", "late"].map(|name| includes.path().join(name));
        let options = format!("-I {} -I {}", early.display(), late.display());
        for &(directory, value) in headers {
            fs::create_dir_all(includes.path().join(directory)).unwrap();
            fs::write(includes.path().join(directory).join("value.h"), format!("#define VALUE {value}")).unwrap();
            let source = "#include \"value.h\"\nkernel void get(global int *x) { *x = VALUE; }";
            let mut result = [0];
            cl.run(&cl.build_with(Route::Source, source, &options), "get", 1, args![&mut result]);
            assert_eq!(result, [value]);
        }
    });
    let stages = printed.stderr.lines().filter(|line| line.contains("source: ") || line.contains("kernel get"));
    stages.map(|line| line.contains("found in the cache")).collect()
}

#[test]
fn a_repeated_build_finds_both_stages() {
    assert_eq!(hits("1", &[("late", 1), ("late", 1)]), [false, false, true, true]);
}

#[test]
fn a_changed_or_shadowed_header_is_compiled_again() {
    assert_eq!(hits("1", &[("late", 1), ("late", 2), ("early", 3)]), [false; 6]);
}

#[test]
fn the_cache_can_be_turned_off() {
    assert_eq!(hits("0", &[("late", 1), ("late", 1)]), [false; 4]);
}
