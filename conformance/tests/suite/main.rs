//! Black-box tests of the driver through the ICD loader. They are modules of one binary, because linking is slow.

#![allow(unsafe_code, reason = "tests of a C API")]

mod addresses;
mod bad_il;
mod builtins;
mod control_flow;
mod denormals;
mod emulation;
mod extensions;
mod gpu_code;
mod gpu_drivers;
mod groups;
mod images;
mod layout;
mod limits;
mod loads;
mod locks;
mod long_integers;
mod neighbours;
mod options;
mod pipe_model;
mod pipes;
mod pointers;
mod printf;
mod process;
mod producers;
mod quirks;
mod repetition;
mod runtime;
mod sanitiser;
mod source;
mod symbols;
mod types;
mod vendor_habits;
mod work_groups;
