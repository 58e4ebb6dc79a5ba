//! Tracks which devices hold the current contents of each part of a buffer.

use std::ops::Range;

/// Consecutive parts, each as its start and a bit for each device that is up to date.
#[derive(Debug)]
pub(super) struct Residency {
    parts: Vec<(u64, u64)>,
}

impl Residency {
    /// Everything is current on one device alone.
    pub fn new(device: usize) -> Self {
        Self { parts: vec![(0, 1 << device)] }
    }

    /// Makes `range` current on `device`, and if it `writes` only there. Calls `fetch` with each stale part and a
    /// device that has it.
    pub fn acquire<E>(
        &mut self,
        range: Range<u64>,
        device: usize,
        writes: bool,
        mut fetch: impl FnMut(Range<u64>, usize) -> Result<(), E>,
    ) -> Result<(), E> {
        let bit = 1 << device;
        for index in self.split_at(range.start)..self.split_at(range.end) {
            let ((start, holders), (end, _)) = (self.parts[index], self.parts[index + 1]);
            if holders & bit == 0 {
                fetch(start..end, holders.trailing_zeros() as usize)?;
            }
            self.parts[index].1 = if writes { bit } else { holders | bit };
        }
        self.parts.dedup_by_key(|(_, holders)| *holders);
        Ok(())
    }

    /// The index of the part that starts at `offset`, which it creates if need be.
    fn split_at(&mut self, offset: u64) -> usize {
        self.parts.binary_search_by_key(&offset, |&(start, _)| start).unwrap_or_else(|index| {
            self.parts.insert(index, (offset, self.parts[index - 1].1));
            index
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fetched(residency: &mut Residency, range: Range<u64>, device: usize, writes: bool) -> Vec<(Range<u64>, usize)> {
        let mut fetched = Vec::new();
        let fetch = |part, from| {
            fetched.push((part, from));
            Ok::<_, ()>(())
        };
        residency.acquire(range, device, writes, fetch).unwrap();
        fetched
    }

    #[test]
    fn parts_written_on_two_devices_are_gathered_from_each() {
        let mut residency = Residency::new(0);
        assert_eq!(fetched(&mut residency, 10..20, 1, true), [(10..20, 0)]);
        assert_eq!(fetched(&mut residency, 20..30, 2, true), [(20..30, 0)]);
        assert_eq!(fetched(&mut residency, 0..40, 0, false), [(10..20, 1), (20..30, 2)]);
        assert_eq!(fetched(&mut residency, 10..20, 1, false), []);
    }
}
