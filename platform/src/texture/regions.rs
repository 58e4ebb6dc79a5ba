//! Turns runs of bytes into the boxes of texels that Vulkan copies.

use ash::vk;

use super::TextureShape;
use crate::CopyRegion;

/// Where one level of a texture would lie in linear memory.
#[derive(Clone, Copy, Debug)]
pub struct MipLevel {
    /// The texels or layers along each coordinate, and 1 past the last.
    pub extent: [u32; 3],
    /// The offset of its first byte.
    pub start: u64,
    /// The bytes from one row to the next, and from one slice to the next. Neither is zero.
    pub pitches: [u64; 2],
}

pub(crate) struct Layout {
    pub rank: usize,
    pub is_array: bool,
    pub texel_bytes: u64,
    levels: Vec<MipLevel>,
}

/// Where a rectangle starts, on one side of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Corner {
    /// With the bytes from one row to the next, once there are two.
    Byte(u64, u64),
    /// With its level.
    Texel(u32, [u32; 3]),
}

/// Rows of texels that are copied together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Rectangle {
    corners: [Corner; 2],
    size: [u32; 2],
}

impl Layout {
    pub fn new(TextureShape { rank, is_array, levels, texels, .. }: &TextureShape) -> Self {
        Self { rank: *rank, is_array: *is_array, texel_bytes: texels[0].bytes(), levels: levels.clone() }
    }

    /// Takes the layer out of three coordinates, and leaves `blank` in its place. Without layers it is `blank` too.
    pub fn split(&self, mut coordinates: [u32; 3], blank: u32) -> ([u32; 3], u32) {
        let layer = if self.is_array { std::mem::replace(&mut coordinates[self.rank], blank) } else { blank };
        (coordinates, layer)
    }

    /// The texel at an offset, unless that lies between rows, and the bytes from there to the end of the row or the
    /// gap.
    fn find(&self, offset: u64) -> (Option<Corner>, u64) {
        let index = self.levels.partition_point(|level| level.start <= offset) - 1;
        let MipLevel { extent: [width, height, _], start, pitches: [row, slice] } = self.levels[index];
        let (z, in_slice) = ((offset - start) / slice, (offset - start) % slice);
        let y = in_slice / row;
        let in_row = in_slice % row;
        let row_bytes = u64::from(width) * self.texel_bytes;
        match () {
            () if y >= height.into() => (None, slice - in_slice),
            () if in_row >= row_bytes => (None, row - in_row),
            () => (
                Some(Corner::Texel(index as u32, [in_row / self.texel_bytes, y, z].map(|at| at as u32))),
                row_bytes - in_row,
            ),
        }
    }

    /// The copies between this texture and a buffer, whose offsets are whole texels.
    pub fn buffer_copies(
        &self,
        is_source: bool,
        runs: impl Iterator<Item = CopyRegion>,
    ) -> impl Iterator<Item = vk::BufferImageCopy> {
        let runs = runs.map(move |run| if is_source { run } else { CopyRegion { from: run.to, to: run.from, ..run } });
        self.rectangles(None, runs).map(|Rectangle { corners: [own, other], size }| {
            let (Corner::Byte(buffer_offset, pitch), (image_subresource, image_offset, image_extent)) =
                (other, self.place(own, size))
            else {
                unreachable!("the other side is a buffer")
            };
            let buffer_row_length = (pitch / self.texel_bytes) as u32;
            vk::BufferImageCopy {
                buffer_offset,
                buffer_row_length,
                buffer_image_height: 0,
                image_subresource,
                image_offset,
                image_extent,
            }
        })
    }

    /// The copies from this texture to one of the same rank and size of texel.
    pub fn texture_copies(
        &self,
        to: &Self,
        runs: impl Iterator<Item = CopyRegion>,
    ) -> impl Iterator<Item = vk::ImageCopy> {
        self.rectangles(Some(to), runs).map(|Rectangle { corners: [source, destination], size }| {
            let ((src_subresource, src_offset, extent), (dst_subresource, dst_offset, _)) =
                (self.place(source, size), to.place(destination, size));
            vk::ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent }
        })
    }

    fn place(
        &self,
        corner: Corner,
        [width, height]: [u32; 2],
    ) -> (vk::ImageSubresourceLayers, vk::Offset3D, vk::Extent3D) {
        let Corner::Texel(mip_level, at) = corner else { unreachable!("this side is a texture") };
        let ((at, base_array_layer), ([width, height, depth], layer_count)) =
            (self.split(at, 0), self.split([width, height, 1], 1));
        let ([x, y, z], aspect_mask) = (at.map(u32::cast_signed), vk::ImageAspectFlags::COLOR);
        let layers = vk::ImageSubresourceLayers { aspect_mask, mip_level, base_array_layer, layer_count };
        (layers, vk::Offset3D { x, y, z }, vk::Extent3D { width, height, depth })
    }

    /// Cuts runs from this texture at the ends of rows, drops what lies between those, and stacks the rest.
    fn rectangles(&self, to: Option<&Self>, runs: impl Iterator<Item = CopyRegion>) -> impl Iterator<Item = Rectangle> {
        let cut = move |mut run: CopyRegion| {
            std::iter::from_fn(move || {
                let (source, room) = (run.len > 0).then(|| self.find(run.from))?;
                let (destination, other_room) =
                    to.map_or((Some(Corner::Byte(run.to, 0)), run.len), |to| to.find(run.to));
                let len = run.len.min(room).min(other_room);
                run = CopyRegion { from: run.from + len, to: run.to + len, len: run.len - len };
                let size = [(len / self.texel_bytes) as u32, 1];
                Some(source.zip(destination).map(|corners| Rectangle { corners: corners.into(), size }))
            })
        };
        let mut rows = runs.flat_map(cut).flatten().peekable();
        std::iter::from_fn(move || {
            let mut rectangle = rows.next()?;
            while let Some(taller) = rows.peek().and_then(|row| rectangle.with(row, self.texel_bytes)) {
                (rectangle, _) = (taller, rows.next());
            }
            Some(rectangle)
        })
    }
}

impl Rectangle {
    /// The same with one more row, if that lies where its next would.
    fn with(self, row: &Self, texel_bytes: u64) -> Option<Self> {
        let [width, height] = self.size;
        let extend = |side: usize| match (self.corners[side], row.corners[side]) {
            (own @ Corner::Texel(level, [x, y, z]), next) => {
                (next == Corner::Texel(level, [x, y + height, z])).then_some(own)
            }
            (Corner::Byte(first, pitch), Corner::Byte(next, _)) => {
                let pitch = if height == 1 { next.checked_sub(first)? } else { pitch };
                let is_allowed = (u64::from(width) * texel_bytes..1 << 31).contains(&pitch);
                (is_allowed && next == first + u64::from(height) * pitch).then_some(Corner::Byte(first, pitch))
            }
            _ => None,
        };
        (row.size[0] == width).then_some(Self { corners: [extend(0)?, extend(1)?], size: [width, height + 1] })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_over_pitched_slices_is_a_rectangle_for_each_and_skips_their_gaps() {
        let level = MipLevel { extent: [3, 2, 2], start: 0, pitches: [16, 48] };
        let layout = Layout { rank: 2, is_array: true, texel_bytes: 4, levels: vec![level] };
        let copies = layout.buffer_copies(true, [CopyRegion { from: 4, to: 100, len: 72 }].into_iter());
        let summary = |copy: vk::BufferImageCopy| {
            let (at, size) = (copy.image_offset, copy.image_extent);
            let in_buffer = (copy.buffer_offset, copy.buffer_row_length);
            ([at.x, at.y], copy.image_subresource.base_array_layer, [size.width, size.height], in_buffer)
        };
        let expected = [([1, 0], 0, [2, 1], (100, 0)), ([0, 1], 0, [3, 1], (112, 0)), ([0, 0], 1, [3, 2], (144, 4))];
        assert_eq!(copies.map(summary).collect::<Vec<_>>(), expected);
    }
}
