//! What becomes of the parts of a module that the compiler lacks the means for.
//!
//! A declaration is refused only where it is used, so that the kernels which do without it still run.

use rspirv::dr::Operand;
use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};

use super::decode::{Id, Instruction, Result};
use super::{Declarations, Definition};
use crate::environment::knows_extension;
use crate::{Error, Problem};

impl Declarations {
    /// Lets the result of a declaration stand for its `problem`, if that is a lack of ours and there is a result.
    pub(super) fn postpone(&mut self, declaration: Instruction, problem: Problem) -> Result<()> {
        let operands = declaration.op().map_or(&[][..], |op| INSTRUCTION_TABLE.get(op).operands);
        let result = operands.iter().position(|operand| operand.kind == OperandKind::IdResult);
        let Some(position) = result.filter(|_| problem.is_lack()) else { return Err(problem) };
        let problem = match problem {
            Problem::Opcode => Problem::Unsupported(format!("Op{:?}", declaration.op()?)),
            other => other,
        };
        self.definitions.insert(declaration.word(position)?, Definition::Refused(self.blame(declaration, problem)));
        Ok(())
    }

    /// Why `id` is not the `expected` kind of thing.
    pub(super) fn unexpected(&self, id: Id, expected: &'static str) -> Problem {
        match self.definitions.get(&id) {
            Some(Definition::Refused(problem)) => problem.clone(),
            _ => Problem::Expected { id, expected },
        }
    }

    pub(super) fn error(&self, instruction: Instruction, function: Option<&str>, problem: Problem) -> Error {
        instruction.error(function, self.blame(instruction, problem))
    }

    /// Adds the extension that an instruction belongs to, or else all of the module's that the compiler does not know.
    fn blame(&self, instruction: Instruction, problem: Problem) -> Problem {
        let mut names = Vec::new();
        if let Ok(grammar) = instruction.op().map(|op| INSTRUCTION_TABLE.get(op)) {
            let enablers = grammar.capabilities.iter().flat_map(|&it| Operand::Capability(it).required_extensions());
            names.extend(grammar.extensions.iter().copied().chain(enablers).filter(|name| !knows_extension(name)));
        }
        if names.is_empty() {
            names.extend(self.unknown_extensions.iter().map(String::as_str));
        }
        names.sort_unstable();
        names.dedup();
        match problem {
            Problem::Opcode | Problem::Unsupported(_) if !names.is_empty() => {
                Problem::Extension { cause: Box::new(problem), extensions: names.join(" or ") }
            }
            other => other,
        }
    }
}
