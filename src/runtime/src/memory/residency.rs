//! Tracks which devices hold the current contents of each part of a buffer.

use std::ops::Range;

use rangemap::RangeMap;

/// For each byte, a bit for each device that is up to date.
#[derive(Debug)]
pub(super) struct Residency(RangeMap<u64, u64>);

impl Residency {
    /// Everything is current on one device alone.
    pub fn new(device: usize) -> Self {
        Self(RangeMap::from([(0..u64::MAX, 1 << device)]))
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
        let clipped =
            |(part, &holders): (&Range<u64>, _)| (part.start.max(range.start)..part.end.min(range.end), holders);
        let parts: Vec<(_, u64)> = self.0.overlapping(&range).map(clipped).collect();
        for (part, holders) in parts {
            if holders & bit == 0 {
                fetch(part.clone(), holders.trailing_zeros() as usize)?;
            }
            self.0.insert(part, if writes { bit } else { holders | bit });
        }
        Ok(())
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
