//! A launch's pointers, also those within by-value arguments, and what follows from where they lead.

use std::ops::Range;

use scoria_compiler::abi::{Displacement, Input, MAX_ALIGNMENT, MAX_NEAR_BYTES, Usage};
use scoria_compiler::signature::{ParameterKind, Signature};
use smallvec::SmallVec;

use super::Bound;
use crate::memory::Span;

/// An offset of so little from a pointer is taken for one within its array, such as the `i - 1` of a stencil.
const SMALL_OFFSET: u64 = 64;

struct Pointer {
    input: Input,
    address: u64,
    /// The addresses of what it points into, unless that is unknown.
    object: Option<Range<u64>>,
    /// The bytes of the allocation that holds that.
    allocation_bytes: u64,
    may_write: bool,
}

pub(super) struct Pointers(SmallVec<[Pointer; 8]>);

impl Pointer {
    fn new(input: Input, address: u64, span: Option<&Span>, may_write: bool) -> Self {
        let object = span.map(|span| span.pointer()..span.pointer() + span.len());
        let allocation_bytes = span.map_or(0, |span| span.allocation().size());
        Self { input, address, object, allocation_bytes, may_write }
    }

    fn is_resolved(&self) -> bool {
        self.address == 0 || self.object.is_some()
    }

    fn meets(&self, other: &Self) -> bool {
        // A kernel may change a whole word to store one byte of it.
        let words = |pointer: &Self| pointer.object.as_ref().map(|it| it.start / 4..it.end.div_ceil(4));
        words(self).zip(words(other)).is_some_and(|(own, other)| own.start < other.end && other.start < own.end)
    }
}

impl Pointers {
    /// The embedded pointers are among them if the launch has looked for their memory.
    pub fn of(bound: &Bound, signature: &Signature, usage: &Usage, program_data: Option<&Span>) -> Self {
        use ParameterKind::{Constant, Global, Image, Pipe};
        let mut reached = bound.memory.iter().peekable();
        let mut pointers = SmallVec::new();
        for (index, parameter) in (0..).zip(&signature.parameters) {
            let own = reached.next_if(|reached| reached.argument == Some(index));
            if matches!(parameter.kind, Global | Constant | Image(..) | Pipe(_)) {
                let may_write = own.is_some_and(|own| own.writes);
                pointers.push(Pointer::new(
                    Input::Argument(index),
                    bound.address(index),
                    own.map(|own| &own.span),
                    may_write,
                ));
            }
        }
        for (&first, span) in usage.embedded_pointers.iter().zip(&bound.embedded) {
            pointers.push(Pointer::new(
                Input::Embedded(first),
                bound.pair(first),
                span.as_ref(),
                usage.effects.writes_anywhere,
            ));
        }
        pointers.extend(program_data.map(|span| Pointer::new(Input::ProgramData, span.pointer(), Some(span), false)));
        Self(pointers)
    }

    /// Whether each is null or leads into known memory.
    pub fn are_resolved(&self) -> bool {
        self.0.iter().all(Pointer::is_resolved)
    }

    pub fn are_aligned(&self) -> bool {
        self.0.iter().all(|pointer| pointer.address.is_multiple_of(MAX_ALIGNMENT.into()))
    }

    pub fn are_near(&self) -> bool {
        self.0.iter().all(|pointer| pointer.allocation_bytes <= MAX_NEAR_BYTES)
    }

    /// Those that share memory with another while one of the two may be written.
    pub fn overlapping(&self) -> SmallVec<[Input; 4]> {
        let conflict = |own: &Pointer, other: &Pointer| {
            own.input != other.input && (own.may_write || other.may_write) && own.meets(other)
        };
        self.0.iter().filter(|own| self.0.iter().any(|other| conflict(own, other))).map(|own| own.input).collect()
    }

    /// Whether a term of an address leads out of its pointer's object, and so may be the distance to another.
    pub fn is_left_by(&self, &Displacement { base, number, scale }: &Displacement, bound: &Bound) -> bool {
        let Some(own) = self.0.iter().find(|pointer| pointer.input == base) else { return false };
        let number = match number {
            Some((first, true)) => bound.pair(first).cast_signed(),
            Some((word, false)) => bound.word(word).cast_signed().into(),
            None => 1,
        };
        let offset = number.saturating_mul(scale);
        let reached = own.address.wrapping_add_signed(offset);
        // A shared allocation has a spare byte, so its own length stays inside. A buffer's may be its neighbour's
        // distance.
        let is_inside = own.object.as_ref().is_some_and(|object| object.contains(&reached));
        !is_inside && offset.unsigned_abs() > SMALL_OFFSET
    }
}
