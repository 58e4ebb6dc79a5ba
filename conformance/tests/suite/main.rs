//! Black-box tests of the driver through the ICD loader. They are modules of one binary, because linking is slow.

#![allow(unsafe_code, reason = "tests of a C API")]

mod builtins;
mod source;
