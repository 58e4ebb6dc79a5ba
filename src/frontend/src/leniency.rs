//! What other compilers accept and clang rejects.
//!
//! Source first gets its chance as it is, so a program that needs none of this pays nothing. When clang rejects it,
//! the errors choose the remedies, and it is compiled again. An edit keeps every line where it was.

use std::ops::Range;

/// A change to each text of the program. It gives nothing if the text needs none.
pub(crate) type Edit = fn(&str) -> Option<String>;

/// Before the name of a parameter that [`hide_pointers_of_parameters`] has replaced.
pub(crate) const PARAMETER_MARK: &str = "__scoria_parameter_";

/// Clang has only `__asm__`, since OpenCL C does not reserve the shorter name.
pub(crate) const ASM_KEYWORD: &str = "#ifndef asm\n#define asm __asm__\n#endif\n";

/// That edit declares structs among the parameters.
pub(crate) const ALLOW_STRUCTS_IN_PARAMETERS: &str = "#pragma clang diagnostic ignored \"-Wvisibility\"\n";

const POINTER_IN_PARAMETER: &str = "struct kernel parameters may not contain pointers";
const POINTER_IN_UNION: &str = "union kernel parameters may not contain pointers";

/// The place and the message of each error in clang's log.
fn errors(log: &str) -> impl Iterator<Item = (&str, &str)> {
    log.lines().filter_map(|line| line.split_once(": error: "))
}

fn has_error(log: &str, texts: &[&str]) -> bool {
    errors(log).any(|(_, message)| texts.iter().any(|text| message.contains(text)))
}

pub(crate) fn misses_asm(log: &str) -> bool {
    has_error(log, &["'asm'"])
}

/// Whether the errors are of the kinds that OpenCL C 2.0 does not have. Code that comes from CUDA names few address
/// spaces.
pub(crate) fn needs_opencl_2(log: &str) -> bool {
    has_error(log, &["address space", "cannot be declared static", POINTER_IN_PARAMETER])
}

/// The edits that the errors call for.
pub(crate) fn edits(log: &str) -> Vec<Edit> {
    let remedies: [(&str, Edit); 2] = [
        ("invalid output constraint", generalize_constraints),
        ("invalid value '0'; must be positive", allow_no_unrolling),
    ];
    remedies.into_iter().filter(|(error, _)| has_error(log, &[error])).map(|(_, edit)| edit).collect()
}

/// Makes outputs such as `"=f"(x)` general ones, which are all that clang has for SPIR. The value's type says the rest.
fn generalize_constraints(text: &str) -> Option<String> {
    let letter_at = |(quote, _): (usize, &str)| {
        let rest = text[quote + 1..].strip_prefix(['=', '+'])?.trim_start_matches('&');
        let after = rest.strip_prefix(['c', 'd', 'f', 'h', 'l', 'q', 's', 'v', 'x'])?.strip_prefix('"')?;
        let at = text.len() - rest.len();
        after
            .trim_start_matches(|c: char| c.is_whitespace() || c == '\\')
            .starts_with('(')
            .then(|| (at..at + 1, "r".into()))
    };
    spliced(text, text.match_indices('"').filter_map(letter_at).collect())
}

/// Makes a count of 0 in `#pragma unroll` one of 1. Clang takes 0 only from version 19.
fn allow_no_unrolling(text: &str) -> Option<String> {
    const END: &str = " : 1)";
    let count_in = |line: &str| {
        let pragma = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("pragma")?;
        let rest = pragma.trim_start().strip_prefix("unroll")?;
        let count = rest.split("//").next()?.split("/*").next()?.trim_end();
        let start = line.len() - rest.len();
        let is_whole = count.starts_with([' ', '\t', '(']) && !count.ends_with('\\');
        (is_whole && !count.ends_with(END))
            .then(|| (start..start + count.len(), format!(" (({count}) ? ({count}){END}")))
    };
    let mut edits = Vec::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        edits.extend(count_in(line).map(|(range, new)| (start + range.start..start + range.end, new)));
        start += line.len();
    }
    spliced(text, edits)
}

/// The file, line and column of each parameter that is refused for holding a pointer, as it is before clang 17.
pub(crate) fn parameters_with_pointers(log: &str) -> Vec<(&str, usize, usize)> {
    let places = errors(log).filter(|(_, message)| [POINTER_IN_PARAMETER, POINTER_IN_UNION].contains(message));
    let parsed = places.filter_map(|(place, _)| {
        let mut parts = place.rsplitn(3, ':');
        let column = parts.next()?.parse().ok()?;
        let line = parts.next()?.parse().ok()?;
        Some((parts.next()?, line, column))
    });
    parsed.collect()
}

/// Turns the parameters that are named at these lines and columns into bytes, from which the kernel copies them.
///
/// ```text
/// kernel void k(S s) {     ->     kernel void k(struct MARK14$S { char bytes[sizeof(S)]; } MARKs) {
///                                     S s = *(__typeof__(s) *)&MARKs;
/// ```
///
/// Such a struct is a new type each time, so a prototype of the kernel gets another name.
pub(crate) fn hide_pointers_of_parameters(text: &str, places: &[(usize, usize)]) -> Option<String> {
    let code = without_comments(text);
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let edits_for = |&(line, column): &(usize, usize)| {
        let line_start: usize = text.split_inclusive('\n').take(line.checked_sub(1)?).map(str::len).sum();
        let (before, after) = code.split_at_checked(line_start + column.checked_sub(1)?)?;
        let (name, rest) = after.split_at(after.find(|c| !is_in_name(c))?);
        let start = before.rfind([',', '('])? + 1;
        let words: Vec<_> = before[start..].split_whitespace().collect();
        // Within a macro or after `#line`, the place is not that of the name.
        let is_plain = !words.is_empty() && words.iter().all(|word| word.chars().all(is_in_name));
        (is_plain && rest.trim_start().starts_with([',', ')'])).then_some(())?;

        let ty = words.join(" ");
        let qualifiers = ["const", "volatile", "private", "__private"];
        let spelling: Vec<_> = words.into_iter().filter(|word| !qualifiers.contains(word)).collect();
        let tag = format!("{PARAMETER_MARK}{start}${}", spelling.join("$"));
        let bytes = format!("char bytes[sizeof({ty})] __attribute__((aligned(__alignof__({ty}))));");
        let newlines = "\n".repeat(text[start..before.len()].matches('\n').count());
        let parameter = (start..before.len(), format!("{newlines}struct {tag} {{ {bytes} }} {PARAMETER_MARK}"));
        let end = before.len() + after.find(['{', ';'])?;
        if code[end..].starts_with('{') {
            let copy = format!("{ty} {name} = *(__typeof__({name}) *)&{PARAMETER_MARK}{name};");
            return Some([parameter, (end + 1..end + 1, copy)]);
        }
        let kernel_name_end = before[..before.rfind('(')?].trim_end().len();
        Some([parameter, (kernel_name_end..kernel_name_end, PARAMETER_MARK.into())])
    };
    spliced(text, places.iter().filter_map(edits_for).flatten().collect())
}

/// The text with each byte of a comment blanked.
fn without_comments(text: &str) -> String {
    let mut code = String::new();
    while code.len() < text.len() {
        let rest = &text[code.len()..];
        let length = |end: &str, from: usize| rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len());
        if rest.starts_with("//") {
            code += &" ".repeat(length("\n", 2));
        } else if rest.starts_with("/*") {
            code += &" ".repeat(length("*/", 2));
        } else {
            code.extend(rest.chars().next());
        }
    }
    code
}

/// The text with each range replaced, unless there is none.
fn spliced(text: &str, mut edits: Vec<(Range<usize>, String)>) -> Option<String> {
    edits.sort_by_key(|(range, _)| range.start);
    edits.dedup();
    let mut new = String::new();
    let mut done = 0;
    for (range, replacement) in &edits {
        new.extend([&text[done..range.start], replacement]);
        done = range.end;
    }
    (!edits.is_empty()).then(|| new + &text[done..])
}

/// Applies an edit to text that need not be UTF-8. Each byte outside ASCII is kept, and counts as one column.
pub(crate) fn edit_bytes(bytes: &[u8], edit: impl Fn(&str) -> Option<String>) -> Option<Vec<u8>> {
    const STAND_IN: u8 = 0x7f;
    let is_special = |byte: &u8| *byte >= STAND_IN;
    let text: String = bytes.iter().map(|&byte| char::from(byte.min(STAND_IN))).collect();
    let mut special = bytes.iter().copied().filter(is_special);
    let restore = |byte| if is_special(&byte) { special.next().unwrap_or(byte) } else { byte };
    Some(edit(&text)?.bytes().map(restore).collect())
}
