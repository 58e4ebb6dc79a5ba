//! The builtins that clang may not know. Declaring them would slow every build, so source first gets its chance
//! without.

use crate::repair::overloaded_name;

/// Each header, with how the names in it start.
const HEADERS: [(&str, &[&str]); 2] = [
    (
        include_str!("../include/extensions.h"),
        &["async_work_group_copy_", "clock_read_", "intel_sub_group_", "work_group_reduce_", "work_group_scan_"],
    ),
    (include_str!("../include/amd_media.h"), &["amd_"]),
];

/// Whether a function of this name, if it has no body, is one of them. AMD's have bodies.
pub(crate) fn declares(name: &str) -> bool {
    has_name(HEADERS[0].1, name)
}

/// The headers with a builtin that clang's errors name.
pub(crate) fn missed(log: &str) -> impl Iterator<Item = &'static str> {
    HEADERS.into_iter().filter(|(_, starts)| log.split('\'').any(|name| has_name(starts, name))).map(|(text, _)| text)
}

/// AMD's header, if LLVM assembly calls a builtin of it that clang has declared. Nothing else would define that.
pub(crate) fn missed_in_assembly(assembly: &str) -> Option<&'static str> {
    let (text, starts) = HEADERS[1];
    let symbols = assembly.lines().filter_map(|line| line.strip_prefix("declare ")?.split_once('@'));
    symbols.filter_map(|(_, symbol)| overloaded_name(symbol)).any(|name| has_name(starts, name)).then_some(text)
}

fn has_name(starts: &[&str], name: &str) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}
