//! The one place that decides where commands must be kept apart.
//!
//! Order is the default. A command gets a barrier after one that it depends on, unless both list all that they touch
//! and the lists do not conflict. Lists that conflict get one even with no dependency, which keeps kernels that share a
//! pipe or scratch memory apart whichever queues they came from.

use std::collections::VecDeque;
use std::ops::Range;

use scoria_platform::Allocation;

/// Past this many accesses, a barrier is cheaper than the search for a conflict.
const MAX_ACCESSES: usize = 64;

/// Bytes that a command reads, and perhaps writes.
///
/// Mapped memory goes by the host's address, so that two imports of one page conflict. If a device's address happens to
/// equal an unrelated one of the host, that costs a barrier.
#[derive(Clone, Debug)]
pub struct BufferAccess {
    addresses: Range<u64>,
    writes: bool,
}

impl BufferAccess {
    /// Some bytes of an allocation.
    pub fn new(allocation: &Allocation, bytes: Range<u64>, writes: bool) -> Self {
        let start = allocation.mapping_for_writes().map_or(allocation.address(), |start| start.addr().get() as u64);
        Self { addresses: start + bytes.start..start + bytes.end, writes }
    }

    /// All of an allocation.
    pub fn whole(allocation: &Allocation, writes: bool) -> Self {
        Self::new(allocation, 0..allocation.size(), writes)
    }

    /// The host's memory.
    pub fn on_host(addresses: Range<u64>, writes: bool) -> Self {
        Self { addresses, writes }
    }

    /// With the rest of its first and last words. A kernel may store part of a word by changing all of it.
    pub fn in_words(self) -> Self {
        Self { addresses: self.addresses.start & !3..self.addresses.end.next_multiple_of(4), ..self }
    }

    /// Whether the two overlap, and either writes.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        (self.writes || other.writes)
            && self.addresses.start < other.addresses.end
            && other.addresses.start < self.addresses.end
    }
}

/// How much of what a command touches is on its list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// All.
    Complete,
    /// It may follow pointers to other memory.
    Partial,
}

/// What the commands since a barrier touch. Commands go by their numbers, which rise.
#[derive(Clone, Default)]
pub(crate) struct Hazards {
    accesses: Vec<BufferAccess>,
    /// The first command, and the first whose list is partial.
    first: Option<u64>,
    first_partial: Option<u64>,
}

/// A command's place in its device's order.
#[derive(Clone, Copy, Default)]
pub(crate) struct Position {
    pub number: u64,
    /// It may depend on any command up to this one.
    pub depends_on: u64,
}

impl Hazards {
    /// Whether a command with this list must wait for the others.
    pub fn need_barrier(&self, position: Position, accesses: &[BufferAccess], coverage: Coverage) -> bool {
        let first_unknown = if coverage == Coverage::Partial { self.first } else { self.first_partial };
        first_unknown.is_some_and(|first| first <= position.depends_on)
            || self.accesses.len() > MAX_ACCESSES
            || accesses.iter().any(|new| self.accesses.iter().any(|old| old.conflicts_with(new)))
    }

    pub fn add(&mut self, position: Position, accesses: &[BufferAccess], coverage: Coverage) {
        self.accesses.extend_from_slice(accesses);
        self.first.get_or_insert(position.number);
        if coverage == Coverage::Partial {
            self.first_partial.get_or_insert(position.number);
        }
    }

    /// The list of all the commands together.
    pub fn combined(&self) -> (&[BufferAccess], Coverage) {
        (&self.accesses, if self.first_partial.is_some() { Coverage::Partial } else { Coverage::Complete })
    }

    pub fn clear(&mut self) {
        self.accesses.clear();
        self.first = None;
        self.first_partial = None;
    }
}

/// The host's memory that recorded commands will write as they complete, each with its command's number.
///
/// No barrier orders the host's copies, so a command that would read that memory as it is recorded must wait.
#[derive(Default)]
pub(crate) struct HostHazards(VecDeque<(u64, BufferAccess)>);

impl HostHazards {
    pub fn must_wait(&self, access: &BufferAccess) -> bool {
        !access.writes && self.0.iter().any(|(_, write)| write.conflicts_with(access))
    }

    pub fn add(&mut self, number: u64, access: BufferAccess) {
        self.0.extend(access.writes.then_some((number, access)));
    }

    pub fn complete_up_to(&mut self, last: u64) {
        while self.0.pop_front_if(|(number, _)| *number <= last).is_some() {}
    }
}

#[cfg(test)]
mod tests {
    use super::Coverage::{Complete, Partial};
    use super::*;

    /// Whether command 6, which writes `second`, waits for command 5, which writes bytes 0 to 8.
    fn waits(coverage: [Coverage; 2], second: Range<u64>, depends_on: u64) -> bool {
        let mut hazards = Hazards::default();
        hazards.add(Position { number: 5, depends_on: 4 }, &[BufferAccess::on_host(0..8, true)], coverage[0]);
        hazards.need_barrier(Position { number: 6, depends_on }, &[BufferAccess::on_host(second, true)], coverage[1])
    }

    #[test]
    fn a_dependency_is_a_barrier_unless_both_lists_are_complete_and_disjoint() {
        assert!(!waits([Complete, Complete], 8..16, 5));
        assert!(waits([Complete, Complete], 7..16, 5));
        assert!(waits([Partial, Complete], 8..16, 5));
        assert!(waits([Complete, Partial], 8..16, 5));
    }

    #[test]
    fn independent_commands_overlap_unless_their_lists_conflict() {
        assert!(!waits([Partial, Partial], 8..16, 4));
        assert!(waits([Complete, Complete], 0..1, 0));
    }
}
