//! Images: rows of pixels with the pitches that the application gave, in storage that is or stands for linear memory.

use std::sync::Arc;

use scoria_compiler::abi::image::{Dimensions, Field, Format, Order};
use scoria_platform::{MipLevel, TextureShape};

use super::{Frame, HostPtr, MemFlags, Memory, MemoryKind, Runs, Storage, allocation_limit};
use crate::context::Context;
use crate::error::{Result, ensure, error, fail};

/// What an image is asked to be.
pub struct ImageDescription {
    /// Its shape.
    pub dimensions: Dimensions,
    /// How a pixel is stored.
    pub format: Format,
    /// The pixels or layers along each coordinate, and 1 past the last.
    pub extent: [u64; 3],
    /// The bytes from one row to the next, or zero for no gap.
    pub row_pitch: u64,
    /// The bytes from one slice or layer to the next, or zero for no gap.
    pub slice_pitch: u64,
    /// `CL_IMAGE_NUM_MIP_LEVELS`, where 0 and 1 both mean one.
    pub levels: u32,
    /// The buffer or image whose bytes it shares.
    pub parent: Option<Arc<Memory>>,
}

/// A valid description, with both pitches worked out. The slice pitch is zero where there are no slices or layers.
pub struct Image(ImageDescription);

/// A box of pixels, in an image's coordinates.
#[derive(Clone, Copy, Debug)]
pub struct PixelBox {
    /// The first pixel.
    pub origin: [u64; 3],
    /// The size.
    pub region: [u64; 3],
    /// The level of detail.
    pub level: u64,
}

impl Image {
    /// The most pixels along each coordinate. An image that is too large for a texture is plain memory.
    pub const fn max_extent(dimensions: Dimensions) -> [u64; 3] {
        const SIDE: u64 = 16384;
        const LAYERS: u64 = 2048;
        match dimensions {
            Dimensions::One => [SIDE, 1, 1],
            Dimensions::Buffer => [1 << 27, 1, 1],
            Dimensions::OneArray => [SIDE, LAYERS, 1],
            Dimensions::Two => [SIDE, SIDE, 1],
            Dimensions::TwoArray => [SIDE, SIDE, LAYERS],
            Dimensions::Three => [2048; 3],
        }
    }

    /// The formats that an image of some shape can have.
    pub fn formats(dimensions: Dimensions) -> impl Iterator<Item = Format> {
        let is_flat = matches!(dimensions, Dimensions::Two | Dimensions::TwoArray);
        Format::supported().filter(move |format| is_flat || format.order != Order::Depth)
    }

    /// The bytes of a buffer that an image needs.
    pub fn required_bytes(asked: ImageDescription) -> Result<u64> {
        Self::new(asked, true).map(|image| image.size())
    }

    pub(super) fn new(mut asked: ImageDescription, has_host: bool) -> Result<Self> {
        let ImageDescription { dimensions, format, extent, .. } = asked;
        let supported = Self::formats(dimensions).any(|known| known == format);
        ensure!(supported, CL_IMAGE_FORMAT_NOT_SUPPORTED, "an image of this type cannot be {format:?}");
        let limit = Self::max_extent(dimensions);
        let fits = (0..3).all(|d| (1..=limit[d]).contains(&extent[d]));
        ensure!(fits, CL_INVALID_IMAGE_SIZE, "the size {extent:?} is empty or exceeds {limit:?}");

        let most_levels = extent[..dimensions.rank()].iter().fold(0, |all, side| all | side).ilog2() + 1;
        ensure!(
            asked.levels <= most_levels,
            CL_INVALID_IMAGE_DESCRIPTOR,
            "there is room for only {most_levels} mip levels"
        );

        let is_layered = dimensions.is_array() || dimensions == Dimensions::Three;
        let row = asked.row_pitch;
        let slice = if is_layered { asked.slice_pitch } else { 0 };
        let may_have_gaps = has_host || asked.parent.is_some();
        ensure!(may_have_gaps || row | slice == 0, CL_INVALID_IMAGE_DESCRIPTOR, "there is a pitch but no host pointer");
        let pitch = |given: u64, unit: u64, count: u64, name: &str| {
            let least = unit.saturating_mul(count);
            ensure!(
                asked.parent.as_ref().is_none_or(|parent| !parent.is_buffer())
                    || given.is_multiple_of(format.pixel_bytes() as u64),
                CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                "the {name} pitch {given} is not whole pixels"
            );
            let valid = given == 0 || (given >= least && given.is_multiple_of(unit));
            ensure!(
                valid,
                CL_INVALID_IMAGE_DESCRIPTOR,
                "the {name} pitch {given} is not {count} or more times {unit} bytes"
            );
            Ok(given.max(least))
        };
        asked.row_pitch = pitch(row, format.pixel_bytes() as u64, extent[0], "row")?;
        let rows = if dimensions == Dimensions::OneArray { 1 } else { extent[1] };
        asked.slice_pitch = if is_layered { pitch(slice, asked.row_pitch, rows, "slice")? } else { 0 };

        let image = Self(asked);
        let pixels = image.size() / image.pixel_bytes();
        ensure!(
            pixels < 1 << 32,
            CL_INVALID_IMAGE_SIZE,
            "with its pitches the image spans {pixels} pixels, 2^32 or more"
        );
        Ok(image)
    }

    /// Checks that the image can share the bytes of `parent`.
    fn check_parent(&self, parent: &Memory) -> Result<()> {
        match (self.dimensions(), parent.kind()) {
            _ if parent.is_buffer() => {
                let (needed, available) = (self.size(), parent.size());
                ensure!(
                    needed <= available,
                    CL_INVALID_IMAGE_SIZE,
                    "the image takes {needed} bytes of a buffer of {available}"
                );
                let aligned = parent.host.is_none_or(|host| host.address().is_multiple_of(self.pixel_bytes()));
                // A 1D image has no such rule, and a buffer that is not on shared memory has aligned storage anyway.
                let excused = self.dimensions() == Dimensions::Buffer && !parent.is_shared;
                ensure!(
                    aligned || excused,
                    CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                    "the buffer's host pointer is not aligned to a pixel"
                );
            }
            (Dimensions::Two, MemoryKind::Image(other)) => {
                let shape = |image: &Self| (image.dimensions(), image.extent(), image.row_pitch(), image.levels());
                ensure!(shape(self) == shape(other), CL_INVALID_IMAGE_DESCRIPTOR, "the two images differ in shape");
                let (own, theirs) = (self.format(), other.format());
                ensure!(
                    own.is_alike(theirs),
                    CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                    "{theirs:?} cannot be seen as {own:?}"
                );
            }
            _ => fail!(CL_INVALID_IMAGE_DESCRIPTOR, "an image of this type cannot be made from that memory object"),
        }
        Ok(())
    }

    /// Its shape.
    pub fn dimensions(&self) -> Dimensions {
        self.0.dimensions
    }

    /// How a pixel is stored.
    pub fn format(&self) -> Format {
        self.0.format
    }

    /// The pixels or layers along each coordinate, and 1 past the last.
    pub fn extent(&self) -> [u64; 3] {
        self.0.extent
    }

    /// `CL_IMAGE_ELEMENT_SIZE`.
    pub fn pixel_bytes(&self) -> u64 {
        self.format().pixel_bytes() as u64
    }

    /// `CL_IMAGE_ROW_PITCH`.
    pub fn row_pitch(&self) -> u64 {
        self.0.row_pitch
    }

    /// `CL_IMAGE_SLICE_PITCH`.
    pub fn slice_pitch(&self) -> u64 {
        self.0.slice_pitch
    }

    pub(crate) fn parent(&self) -> Option<&Arc<Memory>> {
        self.0.parent.as_ref()
    }

    /// `CL_IMAGE_NUM_MIP_LEVELS`.
    pub fn declared_levels(&self) -> u32 {
        self.0.levels
    }

    /// The number of its levels of detail.
    pub fn levels(&self) -> u64 {
        self.0.levels.max(1).into()
    }

    fn extent_at(&self, level: u64) -> [u64; 3] {
        std::array::from_fn(|d| (self.extent()[d] >> if d < self.dimensions().rank() { level } else { 0 }).max(1))
    }

    /// The row and slice pitch of a level, as a mapping has them. Only the first can have gaps.
    pub fn pitches(&self, level: u64) -> [u64; 2] {
        let [width, height, _] = self.extent_at(level);
        let row = width * self.pixel_bytes();
        let rows = if self.dimensions().rank() > 1 { height } else { 1 };
        if level == 0 {
            [self.row_pitch(), self.slice_pitch()]
        } else {
            [row, row * rows * u64::from(self.slice_pitch() > 0)]
        }
    }

    /// The bytes from a pixel of a level to the next along each coordinate, and zero past the last.
    fn steps(&self, level: u64) -> [u64; 3] {
        let [row, slice] = self.pitches(level);
        match self.dimensions() {
            Dimensions::One | Dimensions::Buffer => [self.pixel_bytes(), 0, 0],
            Dimensions::OneArray => [self.pixel_bytes(), slice, 0],
            _ => [self.pixel_bytes(), row, slice],
        }
    }

    /// The bytes of all the levels before one.
    fn start(&self, level: u64) -> u64 {
        let last = self.dimensions().coordinates() - 1;
        (0..level)
            .map(|level| self.steps(level)[last].saturating_mul(self.extent_at(level)[last]))
            .fold(0, u64::saturating_add)
    }

    pub(super) fn size(&self) -> u64 {
        self.start(self.levels())
    }

    /// A number that kernels need. It fits, since the image has fewer than 2³² pixels.
    pub(crate) fn field(&self, field: Field) -> u32 {
        let ([width, height, depth], [pixel, row, slice]) = (self.extent(), self.steps(0));
        let number = match field {
            Field::Width => width,
            Field::Height => height,
            Field::Depth => depth,
            Field::RowPitch => row / pixel,
            Field::SlicePitch => slice / pixel,
            Field::Levels => self.levels(),
            Field::Order => self.format().order.index().into(),
            Field::Channel => self.format().channel.index().into(),
        };
        number as u32
    }

    fn texture_shape(&self) -> TextureShape {
        let level = |level| {
            let (extent, [pixel, row, slice]) = (self.extent_at(level), self.steps(level));
            let row = row.max(pixel * extent[0]);
            MipLevel {
                extent: extent.map(|side| side as u32),
                start: self.start(level),
                pitches: [row, slice.max(row * extent[1])],
            }
        };
        let (rank, is_array) = (self.dimensions().rank(), self.dimensions().is_array());
        TextureShape {
            rank,
            is_array,
            levels: (0..self.levels()).map(level).collect(),
            bytes: self.size(),
            texels: Vec::new(),
        }
    }

    /// The size of a box in bytes, rows and slices.
    pub(crate) fn bytes(&self, PixelBox { region: [width, height, depth], .. }: PixelBox) -> [u64; 3] {
        [width * self.pixel_bytes(), height, depth]
    }

    /// Checks that a box lies in the image, and says where.
    pub(crate) fn frame(&self, PixelBox { origin, region, level }: PixelBox) -> Result<Frame> {
        ensure!(level < self.levels(), CL_INVALID_MIP_LEVEL, "the image has no level {level}");
        let (extent, [pixel, row_pitch, slice_pitch]) = (self.extent_at(level), self.steps(level));
        let inside = (0..3).all(|d| region[d] > 0 && origin[d].saturating_add(region[d]) <= extent[d]);
        ensure!(
            inside,
            CL_INVALID_VALUE,
            "the region {region:?} at {origin:?} is empty or leaves the image's {extent:?}"
        );
        Ok(Frame { origin: [self.start(level) + origin[0] * pixel, origin[1], origin[2]], row_pitch, slice_pitch })
    }

    /// Where a box of the image lies in host memory with the pitches of a read or a write.
    pub(crate) fn host_frame(&self, pixels: PixelBox, [row_pitch, slice_pitch]: [u64; 2]) -> Result<Frame> {
        let is_layered = self.slice_pitch() > 0;
        ensure!(
            is_layered || slice_pitch == 0,
            CL_INVALID_VALUE,
            "there is a slice pitch, but the image has no slices"
        );
        if self.dimensions() != Dimensions::OneArray || slice_pitch == 0 {
            return Ok(Frame { origin: [0; 3], row_pitch, slice_pitch });
        }
        // Layers are the second coordinate, so they are copied as rows.
        let valid = row_pitch == 0 || (self.bytes(pixels)[0]..=slice_pitch).contains(&row_pitch);
        ensure!(valid, CL_INVALID_VALUE, "the row pitch {row_pitch} is less than a row or more than the slice pitch");
        Ok(Frame { origin: [0; 3], row_pitch: slice_pitch, slice_pitch: 0 })
    }
}

impl Memory {
    /// An image. `property_list` is kept only to be given back.
    pub fn image(
        context: &Arc<Context>,
        flags: u64,
        mut asked: ImageDescription,
        host: Option<HostPtr>,
        property_list: Vec<u64>,
    ) -> Result<Arc<Self>> {
        let parent = asked.parent.clone();
        let own = MemFlags::for_buffer(flags)?;
        let flags = parent.as_ref().map_or(Ok(own), |parent| parent.flags.for_view(flags))?;
        own.check_host_ptr(host)?;
        let keeps_promise = parent
            .as_ref()
            .map_or(host.is_some() || !own.is_immutable(), |it| own.is_immutable() || !it.flags.is_immutable());
        ensure!(
            keeps_promise,
            CL_INVALID_VALUE,
            "an immutable image needs contents, and any image of an immutable object is one"
        );
        if let (0, Some(MemoryKind::Image(other))) = (asked.row_pitch, parent.as_ref().map(|parent| parent.kind())) {
            asked.row_pitch = other.row_pitch();
        }
        let is_borrowed = host.is_some() || parent.as_ref().is_some_and(|parent| parent.is_buffer());
        ensure!(
            asked.levels <= 1 || !is_borrowed,
            CL_INVALID_IMAGE_DESCRIPTOR,
            "mip levels cannot come from the host or a buffer"
        );
        let image = Image::new(asked, host.is_some())?;
        let size = image.size();
        if let Some(parent) = parent {
            ensure!(
                parent.context() == context,
                CL_INVALID_IMAGE_DESCRIPTOR,
                "the memory object is of another context"
            );
            image.check_parent(&parent)?;
            return Ok(Arc::new(Self { property_list, ..parent.view(MemoryKind::Image(image), flags, 0, size) }));
        }
        ensure!(image.dimensions() != Dimensions::Buffer, CL_INVALID_IMAGE_DESCRIPTOR, "the image needs a buffer");
        let limit = allocation_limit(context);
        ensure!(size <= limit, CL_MEM_OBJECT_ALLOCATION_FAILURE, "the image takes {size} bytes, more than {limit}");

        // Only the pixels are read: the host's memory need not reach to the end of the last row's pitch.
        let all = PixelBox { origin: [0; 3], region: image.extent(), level: 0 };
        let runs = Runs::new(image.frame(all)?, size, image.frame(all)?, size, image.bytes(all))?;
        let storage = Arc::new(Storage::for_object(
            context,
            flags,
            size,
            host,
            runs,
            Some((image.format(), image.texture_shape())),
        )?);
        let host = host.filter(|_| flags.uses_host_ptr());
        Ok(Arc::new(Self { host, property_list, ..Self::new(context, storage, MemoryKind::Image(image), flags, size) }))
    }

    /// The image that it is.
    pub fn as_image(&self) -> Result<&Image> {
        match &self.kind {
            MemoryKind::Image(image) => Ok(image),
            _ => Err(error!(CL_INVALID_MEM_OBJECT, "the memory object is not an image")),
        }
    }
}
