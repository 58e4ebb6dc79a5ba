//! Lines of source in the SPIR-V, for the reports of `SCORIA_CHECK`.
//!
//! llvm-spirv keeps clang's line numbers and drops the text. What lies in no file is put back as `OpSource`, so that it
//! also stays with a program's binary.

use crate::{Request, includes};

/// With a directory of `.`, the module is the same wherever it is built.
pub(crate) const ARGUMENTS: &str = "-gline-tables-only -fdebug-compilation-dir=. -fno-discard-value-names";

const HEADER_WORDS: usize = 5;
const SOURCE_CONTINUED: u32 = 2;
const SOURCE: u32 = 3;
const STRING: u32 = 7;
/// An instruction has at most 65,535 words.
const PIECE_BYTES: usize = 1 << 17;

/// Adds the text of the program and of its embedded headers to a module of whole instructions.
pub(crate) fn with_text(spirv: &[u8], request: &Request) -> Vec<u8> {
    let words: Vec<_> = spirv.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect();
    let (header, mut rest) = words.split_at(HEADER_WORDS);
    let mut module = header.to_vec();
    let mut files = Vec::new();
    while let Some(first) = rest.first() {
        let instruction;
        (instruction, rest) = rest.split_at((first >> 16) as usize);
        match (first & 0xffff, instruction) {
            (STRING, [_, id, string @ ..]) if let Some(name) = text_of(string).strip_prefix("./") => {
                let name = name.trim_start_matches("./");
                append(&mut module, STRING, &[*id], name);
                let header = request.headers.iter().find(|header| header.name.trim_start_matches("./") == name);
                let source = if name == "<stdin>" { Some(request.source) } else { header.map(|header| header.source) };
                files.extend(source.map(|source| (*id, includes::without_terminator(source))));
            }
            // llvm-spirv writes one, after all the strings.
            (SOURCE, &[_, language, version, ..]) => {
                module.extend(instruction);
                for (file, source) in files.drain(..) {
                    append_source(&mut module, [language, version, file], source);
                }
            }
            _ => module.extend(instruction),
        }
    }
    module.into_iter().flat_map(u32::to_ne_bytes).collect()
}

fn text_of(words: &[u32]) -> String {
    let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into()
}

fn append_source(module: &mut Vec<u32>, operands: [u32; 3], source: &[u8]) {
    // Clang also ends a line at a lone carriage return.
    let text =
        String::from_utf8_lossy(source).replace("\r\n", "\n").replace('\r', "\n").replace(['\0', '\u{feff}'], " ");
    let (first, mut rest) = text.split_at(text.floor_char_boundary(PIECE_BYTES));
    append(module, SOURCE, &operands, first);
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
        append(module, SOURCE_CONTINUED, &[], piece);
    }
}

/// Appends an instruction whose last operand is a string.
fn append(module: &mut Vec<u32>, opcode: u32, operands: &[u32], string: &str) {
    let mut bytes = string.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    module.push(((1 + operands.len() + bytes.len() / 4) as u32) << 16 | opcode);
    module.extend(operands);
    module.extend(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
}
