//! The geometry of copies: boxes of bytes, and the runs that they consist of.

use std::ops::Range;

use scoria_platform::CopyRegion;

use crate::error::{Result, ensure, error};

/// Where a box lies in linear memory, as the application describes it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    /// The first byte, row and slice.
    pub origin: [u64; 3],
    /// The bytes from one row to the next, or zero for no gap.
    pub row_pitch: u64,
    /// The bytes from one slice to the next, or zero for no gap.
    pub slice_pitch: u64,
}

/// A box to copy, not yet checked.
#[derive(Clone, Copy, Debug)]
pub struct Rect {
    from: Frame,
    to: Frame,
    region: [u64; 3],
}

impl Rect {
    /// A box of so many bytes, rows and slices, with its places in the source and the destination.
    pub fn new(from: Frame, to: Frame, region: [u64; 3]) -> Result<Self> {
        ensure!(!region.contains(&0), CL_INVALID_VALUE, "the region {region:?} is empty");
        Ok(Self { from, to, region })
    }

    /// One run of `size` bytes, perhaps none, between two offsets.
    pub fn linear(from: u64, to: u64, size: u64) -> Self {
        Self { from: Frame::at(from), to: Frame::at(to), region: [size, 1, 1] }
    }

    /// Checks the box against the sizes of its source and destination.
    pub(crate) fn resolve(self, from_size: u64, to_size: u64) -> Result<Runs> {
        let runs = Runs::new(self.from, from_size, self.to, to_size, self.region)?;
        for Layout { row, slice, .. } in [runs.from, runs.to] {
            ensure!(slice.is_multiple_of(row), CL_INVALID_VALUE, "the slice pitch {slice} is not whole rows of {row}");
        }
        Ok(runs)
    }
}

impl Frame {
    /// A box without gaps that starts at `offset`.
    pub(crate) fn at(offset: u64) -> Self {
        Self { origin: [offset, 0, 0], ..Self::default() }
    }

    fn resolve(self, [width, height, depth]: [u64; 3], size: u64) -> Result<Layout> {
        let row = if self.row_pitch == 0 { width } else { self.row_pitch };
        ensure!(row >= width, CL_INVALID_VALUE, "the row pitch {row} is less than a row's {width} bytes");
        let too_far = || error!(CL_INVALID_VALUE, "the region lies beyond all addresses");
        let rows = row.checked_mul(height).ok_or_else(too_far)?;
        let slice = if self.slice_pitch == 0 { rows } else { self.slice_pitch };
        ensure!(slice >= rows, CL_INVALID_VALUE, "the slice pitch {slice} is less than {height} rows of {row} bytes");
        let offset = |[x, y, z]: [u64; 3]| x.checked_add(y.checked_mul(row)?)?.checked_add(z.checked_mul(slice)?);
        let start = offset(self.origin).ok_or_else(too_far)?;
        let end = offset([width, height - 1, depth - 1]).and_then(|len| start.checked_add(len)).ok_or_else(too_far)?;
        ensure!(end <= size, CL_INVALID_VALUE, "bytes {start}..{end} lie outside the buffer's {size}");
        Ok(Layout { start, end, row, slice })
    }
}

#[derive(Clone, Copy, Debug)]
struct Layout {
    start: u64,
    end: u64,
    row: u64,
    slice: u64,
}

/// A box that fits its source and destination.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Runs {
    from: Layout,
    to: Layout,
    region: [u64; 3],
}

impl Runs {
    /// Checks a box of so many bytes, rows and slices against its source and destination.
    pub fn new(from: Frame, from_size: u64, to: Frame, to_size: u64, region: [u64; 3]) -> Result<Self> {
        Ok(Self { from: from.resolve(region, from_size)?, to: to.resolve(region, to_size)?, region })
    }

    /// The first `len` bytes of both sides.
    pub fn whole(len: u64) -> Self {
        let layout = Layout { start: 0, end: len, row: len, slice: len };
        Self { from: layout, to: layout, region: [len, 1, 1] }
    }

    pub fn bytes(&self) -> u64 {
        self.region.iter().product()
    }

    /// From the first byte read to the last.
    pub fn source(&self) -> Range<u64> {
        self.from.start..self.from.end
    }

    /// From the first byte written to the last.
    pub fn destination(&self) -> Range<u64> {
        self.to.start..self.to.end
    }

    /// The same box with the source's pitches on both sides, and its first byte at zero.
    pub fn rebased(&self) -> Self {
        let layout = Layout { start: 0, end: self.from.end - self.from.start, ..self.from };
        Self { from: layout, to: layout, region: self.region }
    }

    /// The same box, with its destination starting at `offset`.
    pub fn moved_to(&self, offset: u64) -> Self {
        Self { to: Layout { start: offset, end: offset + self.to.end - self.to.start, ..self.to }, ..*self }
    }

    /// The same box, whose source has no gaps and starts at zero.
    pub fn with_packed_source(&self) -> Self {
        Self { from: self.packed(), ..*self }
    }

    /// The same for the destination.
    pub fn with_packed_destination(&self) -> Self {
        Self { to: self.packed(), ..*self }
    }

    fn packed(&self) -> Layout {
        let [width, height, _] = self.region;
        Layout { start: 0, end: self.bytes(), row: width, slice: width * height }
    }

    /// The same box, with the destination's place on both sides.
    pub fn within_destination(&self) -> Self {
        Self { from: self.to, ..*self }
    }

    /// For each side: the bytes from one run to the next, and from one slice to the next.
    pub fn pitches(&self) -> [[u64; 2]; 2] {
        [self.from, self.to].map(|side| [side.row, side.slice])
    }

    /// For each side: a number that is as aligned as all of its runs are, when the sides start at these offsets.
    pub fn offset_bits(&self, bases: [u64; 2]) -> [u64; 2] {
        let [_, rows, slices] = self.region.map(|count| u64::from(count > 1));
        let bits = |base: u64, side: Layout| base.wrapping_add(side.start) | (side.row * rows) | (side.slice * slices);
        [bits(bases[0], self.from), bits(bases[1], self.to)]
    }

    pub fn shares_a_pitch(&self) -> bool {
        self.from.row == self.to.row || self.from.slice == self.to.slice
    }

    /// The bytes of a run, and the runs of a slice. Rows and slices are joined where neither side has gaps.
    pub fn shape(&self) -> (u64, u64) {
        let Self { from, to, region: [len, rows, slices] } = *self;
        if rows > 1 && (from.row != len || to.row != len) {
            return (len, rows);
        }
        let len = len * rows;
        (if from.slice == len && to.slice == len { len * slices } else { len }, 1)
    }

    pub fn run_bytes(&self) -> u64 {
        self.shape().0
    }

    /// The number of runs.
    pub fn count(&self) -> u64 {
        self.bytes().checked_div(self.run_bytes()).unwrap_or(0)
    }

    /// The runs in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = CopyRegion> + use<> {
        self.between(0..self.bytes())
    }

    /// The parts of them that hold some of the bytes, as counted in that order.
    pub fn between(&self, bytes: Range<u64>) -> impl Iterator<Item = CopyRegion> + use<> {
        let (Self { from, to, .. }, (len, rows)) = (*self, self.shape());
        let indices = if bytes.is_empty() { 0..0 } else { bytes.start / len..bytes.end.div_ceil(len) };
        indices.map(move |index| {
            let start = bytes.start.saturating_sub(index * len);
            let end = len.min(bytes.end - index * len);
            let at = |side: Layout| side.start + index % rows * side.row + index / rows * side.slice + start;
            CopyRegion { from: at(from), to: at(to), len: end - start }
        })
    }

    /// Whether a byte is both read and written, when the two sides start at these offsets of the same memory.
    pub fn overlap(&self, from_base: u64, to_base: u64) -> bool {
        if from_base + self.from.end <= to_base + self.to.start || to_base + self.to.end <= from_base + self.from.start
        {
            return false;
        }
        let mut written = self.iter().map(|run| to_base + run.to..to_base + run.to + run.len).peekable();
        self.iter().any(|run| {
            let start = from_base + run.from;
            while written.next_if(|bytes| bytes.end <= start).is_some() {}
            written.peek().is_some_and(|bytes| bytes.start < start + run.len)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(origin: [u64; 3], row_pitch: u64) -> Frame {
        Frame { origin, row_pitch, slice_pitch: 0 }
    }

    #[test]
    fn a_box_without_gaps_is_one_run() {
        let rect = Rect { from: frame([0, 0, 1], 0), to: frame([0; 3], 0), region: [4, 3, 2] };
        let runs: Vec<_> = rect.resolve(36, 24).unwrap().iter().collect();
        assert_eq!(runs, [CopyRegion { from: 12, to: 0, len: 24 }]);
    }

    #[test]
    fn a_range_of_bytes_may_start_and_end_within_rows() {
        let rect = Rect { from: frame([1, 0, 0], 10), to: frame([0; 3], 0), region: [4, 2, 2] };
        let runs: Vec<_> =
            rect.resolve(40, 16).unwrap().between(6..13).map(|run| (run.from, run.to, run.len)).collect();
        assert_eq!(runs, [(13, 6, 2), (21, 8, 4), (31, 12, 1)]);
    }

    #[test]
    fn interleaved_columns_overlap_only_where_they_share_bytes() {
        let columns = |x| Rect { from: frame([0; 3], 8), to: frame([x, 1, 0], 8), region: [4, 3, 1] };
        assert!(!columns(4).resolve(64, 64).unwrap().overlap(0, 0));
        assert!(columns(3).resolve(64, 64).unwrap().overlap(0, 0));
        assert!(columns(4).resolve(64, 64).unwrap().overlap(1, 0));
    }

    #[test]
    fn an_origin_that_wraps_around_is_refused() {
        let rect = Rect { from: frame([0, 1 << 61, 0], 8), to: frame([0; 3], 0), region: [4, 1, 1] };
        assert_eq!(rect.resolve(64, 64).unwrap_err().code(), opencl_sys::CL_INVALID_VALUE);
    }
}
