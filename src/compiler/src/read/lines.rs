//! What a module's debug instructions say of a [site](crate::abi::check::Site).

use rspirv::spirv::Op;

use super::decode::{self, HEADER_WORDS, Instruction};
use super::marks;

/// What is known of one instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    /// The name of its result.
    pub name: Option<String>,
    /// The name of the function that holds it.
    pub function: Option<String>,
    /// Its file, and its line from 1.
    pub line: Option<(String, u32)>,
    /// The text of that line, if the module holds the file's.
    pub text: Option<String>,
}

/// Looks up the instruction that starts at `word` in a module.
pub fn locate(il: &[u8], word: usize) -> Location {
    let words = decode::words(il).unwrap_or_default();
    let all = || decode::instructions(&words, HEADER_WORDS);
    let string_of = |op: Op, id: u32| {
        let (string, _) = all().find(|it| it.is(op) && it.word(0) == Ok(id))?.string(1).ok()?;
        Some(marks::plain(&string).to_owned())
    };
    let mut function = None;
    let mut line = None;
    let mut result = None;
    for instruction in all().take_while(|instruction| instruction.at <= word) {
        match (instruction.op(), instruction.operands) {
            (Ok(Op::Function), &[_, id, ..]) => function = Some(id),
            (Ok(Op::Line), &[file, number, _]) => line = (number > 0).then_some((file, number)),
            (Ok(Op::NoLine | Op::FunctionEnd), _) => line = None,
            (Ok(Op::Variable), &[_, id, ..]) if instruction.at == word => result = Some(id),
            _ => {}
        }
    }
    Location {
        name: result.and_then(|id| string_of(Op::Name, id)),
        function: function.and_then(|id| string_of(Op::Name, id)),
        line: line.and_then(|(file, number)| Some((string_of(Op::String, file)?, number))),
        text: line.and_then(|(file, number)| Some(source(all(), file)?.lines().nth(number as usize - 1)?.to_owned())),
    }
}

/// The text of the file whose name has this id.
fn source<'a>(instructions: impl Iterator<Item = Instruction<'a>>, file: u32) -> Option<String> {
    let mut rest = instructions.skip_while(|it| !(it.is(Op::Source) && it.word(2) == Ok(file)));
    let (start, _) = rest.next()?.string(3).ok()?;
    let more = rest.take_while(|it| it.is(Op::SourceContinued)).filter_map(|it| it.string(0).ok());
    Some(more.fold(start, |text, (more, _)| text + &more))
}
