//! The IR as text.

#[cfg(test)]
pub mod parse;
mod print;
