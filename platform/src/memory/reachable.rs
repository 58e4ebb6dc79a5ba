//! The host's addresses at which a device has memory.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::RwLock;
use rangemap::RangeMap;

/// For each address, the number of blocks there. Imports may overlap.
#[derive(Default)]
pub(crate) struct Reachable(RwLock<RangeMap<u64, u32>>);

/// One block's share in that, for as long as it lives.
pub(super) struct Listing {
    list: Arc<Reachable>,
    addresses: Range<u64>,
}

impl Reachable {
    pub fn overlaps(&self, addresses: &Range<u64>) -> bool {
        self.0.read().overlaps(addresses)
    }

    pub(super) fn add(self: &Arc<Self>, addresses: Range<u64>) -> Listing {
        self.count(&addresses, 1);
        Listing { list: self.clone(), addresses }
    }

    fn count(&self, addresses: &Range<u64>, change: i32) {
        let mut counts = self.0.write();
        let clipped = |part: &Range<u64>| part.start.max(addresses.start)..part.end.min(addresses.end);
        let listed = counts.overlapping(addresses).map(|(part, &count)| (clipped(part), count));
        let parts: Vec<_> = listed.chain(counts.gaps(addresses).map(|gap| (gap, 0))).collect();
        for (part, count) in parts {
            match count.saturating_add_signed(change) {
                0 => counts.remove(part),
                count => counts.insert(part, count),
            }
        }
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        self.list.count(&self.addresses, -1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_reachable_until_its_last_block_has_gone() {
        let list = Arc::new(Reachable::default());
        let first = list.add(10..30);
        let _second = list.add(20..40);
        drop(first);
        assert_eq!([0..20, 19..21, 39..50, 40..50].map(|range| list.overlaps(&range)), [false, true, true, false]);
    }
}
