//! The builtins that clang may not know. Declaring them would slow every build, so source first gets its chance without.

pub(crate) const DECLARATIONS: &str = include_str!("../include/extensions.h");

/// How their names start.
const FAMILIES: [&str; 5] =
    ["async_work_group_copy_", "clock_read_", "intel_sub_group_", "work_group_reduce_", "work_group_scan_"];

pub(crate) fn declares(name: &str) -> bool {
    FAMILIES.iter().any(|family| name.starts_with(family))
}

/// Whether clang's errors name one of them.
pub(crate) fn are_missed(log: &str) -> bool {
    log.split('\'').any(declares)
}
