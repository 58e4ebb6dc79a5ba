//! Splits an option string into words. No shell is involved, so `#`, `$`, `(` and `*` mean nothing.

use std::{iter::Peekable, str::Chars};

use crate::OptionError;

/// Double quotes group and are removed. Single quotes do the same around a whole word or a whole `-I` or `-D` value.
/// Elsewhere they stay: in a directory or after a letter as apostrophes, and otherwise as C's character constants.
/// A backslash escapes a double quote, a space or itself, and in a directory an apostrophe.
pub(crate) fn split(text: &str) -> Result<Vec<String>, OptionError> {
    let mut words = Vec::new();
    let mut chars = text.chars().peekable();
    loop {
        while chars.next_if(char::is_ascii_whitespace).is_some() {}
        if chars.peek().is_none() {
            return Ok(words);
        }
        let mut word = String::new();
        let mut quoted = false;
        let mut began_with_quote = false;
        while let Some(c) = chars.next_if(|c| quoted || !c.is_ascii_whitespace()) {
            let is_directory = word.starts_with("-I") || words.last().is_some_and(|last| last == "-I");
            let is_escaped = |c: &char| matches!(c, '"' | ' ' | '\\') || (*c == '\'' && is_directory);
            match c {
                '"' => quoted = !quoted,
                '\\' => word.push(chars.next_if(is_escaped).unwrap_or(c)),
                '\'' if !quoted => {
                    // A shell's way to quote `it's` is `'it'\''s'`.
                    began_with_quote |= matches!(word.as_str(), "" | "-I" | "-D");
                    let is_apostrophe = !began_with_quote && (is_directory || word.ends_with(char::is_alphanumeric));
                    match (!is_apostrophe).then(|| single_quoted(chars.clone())).flatten() {
                        Some(inside) => {
                            chars.nth(inside.chars().count());
                            let quote = if began_with_quote { "" } else { "'" };
                            word.extend([quote, &inside, quote]);
                        }
                        None => word.push(c),
                    }
                }
                _ => word.push(c),
            }
        }
        if quoted {
            return Err(OptionError::UnclosedQuote);
        }
        words.push(word);
    }
}

/// The text up to the closing single quote, if the line has one. One between letters is an apostrophe.
fn single_quoted(mut chars: Peekable<Chars>) -> Option<String> {
    let mut inside = String::new();
    loop {
        match chars.next().filter(|&c| c != '\n')? {
            '\'' if inside.ends_with(char::is_alphanumeric) && chars.peek().is_some_and(|c| c.is_alphanumeric()) => {
                inside.push('\'');
            }
            '\'' => return Some(inside),
            '\\' => inside.extend(['\\', chars.next()?]),
            c => inside.push(c),
        }
    }
}
