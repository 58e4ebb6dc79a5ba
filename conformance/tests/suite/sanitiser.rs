//! The checks of `SCORIA_CHECK` that find a kernel's bugs.
