//! Images as textures: which of Vulkan's formats each is seen in, and so how much its shaders do themselves.

use std::sync::Arc;

use scoria_compiler::abi::image::{Channel, Dimensions, Encoding, Format, Order, Path};
use scoria_compiler::signature::AccessMode;
use scoria_device::ProbedProperties;
use scoria_platform::{Allocation, Aspect, Device, Number, Texel, TextureShape};

use crate::error::Result;

const IDENTITY: [u8; 4] = [0, 1, 2, 3];

/// The format with the same bits and the same meaning, if there is one, and the channel of each component there.
fn native(Format { order, channel }: Format) -> Option<(Texel, [u8; 4])> {
    let number = match channel.encoding() {
        _ if order.is_srgb() => Number::Srgb,
        Encoding::Unorm => Number::Unorm,
        Encoding::Snorm => Number::Snorm,
        Encoding::Float => Number::Float,
        Encoding::Unsigned => Number::Uint,
        Encoding::Signed => Number::Sint,
    };
    let plain = || Texel::new(order.stored().len(), channel.bytes(), number);
    Some(match (order, channel) {
        // Texture units may widen these to bytes on the way, which is too far from the float that OpenCL asks for.
        (_, Channel::Unorm565 | Channel::Unorm555) => return None,
        (_, Channel::Unorm101010) => (Texel::ARGB_2101010, order.sources()),
        (_, Channel::Unorm1010102) => return None,
        (Order::Bgra, _) => (Texel::BGRA, IDENTITY),
        (Order::Sbgra, _) => (Texel::BGRA_SRGB, IDENTITY),
        (Order::R | Order::Rg | Order::Depth, _) => (plain()?, IDENTITY),
        _ => (plain()?, order.sources()),
    })
}

/// The format in which a storage image converts colours. Such a one has no sRGB curve, and cannot reorder channels.
fn storable(format: Format) -> Option<Texel> {
    let (texel, sources) = native(Format { order: format.order.plain(), ..format })?;
    (sources == IDENTITY).then_some(texel)
}

fn has_small_pixels(format: Format) -> bool {
    format.pixel_bytes() <= 4
}

/// What a kernel wants of an image.
pub(crate) struct Request {
    pub format: Format,
    pub dimensions: Dimensions,
    pub access: AccessMode,
    /// Whether it reads or writes the bits of some image's pixels.
    pub wants_bits: bool,
}

/// How a kernel reaches an image that lies in an allocation.
pub(crate) fn path_to(allocation: &Allocation, probed: &ProbedProperties, request: Request) -> Path {
    let Request { format, dimensions, access, wants_bits } = request;
    let is_line = dimensions == Dimensions::One;
    let is_coarse = probed.coarse_blends && format.channel == Channel::Unorm8 && !format.order.is_srgb();
    match allocation.is_texture().then(|| path(allocation.device(), format, is_line, access)) {
        Some(_) if wants_bits && has_small_pixels(format) => Path::Raw,
        Some(Path::Filtered) if is_coarse => Path::Converted,
        offered => offered.unwrap_or(Path::Linear),
    }
}

/// The most that `device` can do for a texture. A line has one dimension and no layers.
fn path(device: &Device, format: Format, is_line: bool, access: AccessMode) -> Path {
    let texel = if access == AccessMode::Read { native(format).map(|(texel, _)| texel) } else { storable(format) };
    let can = texel.map(|texel| device.abilities(texel)).unwrap_or_default();
    let is_normalized = matches!(format.channel.encoding(), Encoding::Unorm | Encoding::Snorm);
    let faults = &device.description().bugs;
    match access {
        // It must give the very floats that a 1D buffer image does, and no two ways to scale an integer round alike.
        AccessMode::Read if is_line && is_normalized => Path::Raw,
        AccessMode::Read if can.filters || (can.samples && format.channel.is_integer()) => Path::Filtered,
        AccessMode::Read if can.samples => Path::Converted,
        _ if is_normalized && faults.stores_nan_as_one => Path::Raw,
        _ if format.channel.encoding() == Encoding::Snorm && faults.clamps_signed_texels => Path::Raw,
        AccessMode::Write if can.writes => Path::Converted,
        AccessMode::ReadWrite if can.writes && can.reads => Path::Converted,
        _ => Path::Raw,
    }
}

/// The view for that `path`.
pub(crate) fn aspect(format: Format, path: Path, access: AccessMode, level: u32) -> Aspect {
    let raw = Texel::raw(format.pixel_bytes());
    let converts = path != Path::Raw;
    if access == AccessMode::Read {
        let (texel, sources) = native(format).filter(|_| converts).unwrap_or((raw, IDENTITY));
        return Aspect::Sampled(texel, sources);
    }
    Aspect::Storage(storable(format).filter(|_| converts).unwrap_or(raw), level)
}

/// All that a texture may be seen in, which another image may share in another order. The first is one to write in.
fn texels(device: &Device, format: Format, is_line: bool) -> Vec<Texel> {
    let mut texels = Vec::new();
    for access in [AccessMode::Write, AccessMode::ReadWrite, AccessMode::Read] {
        for format in Format::supported().filter(|other| other.is_alike(format)) {
            let (Aspect::Sampled(texel, _) | Aspect::Storage(texel, _)) =
                aspect(format, path(device, format, is_line, access), access, 0);
            if !texels.contains(&texel) {
                texels.push(texel);
            }
        }
    }
    // Intel's block reads and writes take the bits of small pixels.
    let raw = Texel::raw(format.pixel_bytes());
    texels.extend((has_small_pixels(format) && !texels.contains(&raw)).then_some(raw));
    texels
}

/// A texture that has yet to be initialised. `shape` lacks its formats, which depend on the device.
pub(crate) fn allocate(vulkan: &Arc<Device>, format: Format, shape: &TextureShape) -> Result<Allocation> {
    let texels = texels(vulkan, format, shape.rank == 1 && !shape.is_array);
    Ok(vulkan.texture(&TextureShape { texels, ..shape.clone() })?)
}
