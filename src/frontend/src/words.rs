//! Splits an option string into words. No shell is involved, so `#`, `$`, `(` and `*` mean nothing.

use crate::OptionError;

/// Double quotes group and are removed. Single quotes do the same around a whole word or a whole `-I` or `-D` value;
/// elsewhere they are C's character constants and stay. A backslash escapes a double quote, a space or itself.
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
        while let Some(c) = chars.next_if(|c| quoted || !c.is_ascii_whitespace()) {
            match c {
                '"' => quoted = !quoted,
                '\\' => word.push(chars.next_if(|c| matches!(c, '"' | ' ' | '\\')).unwrap_or(c)),
                '\'' if !quoted => match single_quoted(chars.clone()) {
                    Some(inside) => {
                        chars.nth(inside.chars().count());
                        let quote = if matches!(word.as_str(), "" | "-I" | "-D") { "" } else { "'" };
                        word.extend([quote, &inside, quote]);
                    }
                    None => word.push(c),
                },
                _ => word.push(c),
            }
        }
        if quoted {
            return Err(OptionError::UnclosedQuote);
        }
        words.push(word);
    }
}

/// The text up to the closing single quote, if there is one.
fn single_quoted(mut chars: impl Iterator<Item = char>) -> Option<String> {
    let mut inside = String::new();
    loop {
        match chars.next()? {
            '\'' => return Some(inside),
            '\\' => inside.extend(['\\', chars.next()?]),
            c => inside.push(c),
        }
    }
}
