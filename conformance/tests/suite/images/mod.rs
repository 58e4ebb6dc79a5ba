//! Images and samplers in kernels, against a model on the host.

mod levels;
mod model;
mod reads;
mod values;
mod writes;

use model::{Colour, Number, Picture, Sampling};
use scoria_conformance::{Client, Format, Image, Random, Sampler, Shape, cl3::memory::*};

const BYTES: Format = Format(CL_RGBA, CL_UNORM_INT8);
const FLOATS: Format = Format(CL_RGBA, CL_FLOAT);

/// No two sizes of a shape are equal, so that a mix-up of axes shows.
const SHAPES: [Shape; 6] = [
    Shape::D1(7),
    Shape::D1Buffer(9),
    Shape::D1Array(6, 3),
    Shape::D2(5, 3),
    Shape::D2Array(3, 5, 4),
    Shape::D3(5, 4, 3),
];

/// A picture of each shape.
fn each_shape(format: Format) -> [Picture; 6] {
    let mut random = Random(1);
    SHAPES.map(|shape| Picture::random(format, shape, &mut random))
}

/// A 2D picture in each format that the device lists for `flags`.
fn each_format(cl: &Client, flags: u64) -> Vec<Picture> {
    let formats = cl.image_formats(flags, CL_MEM_OBJECT_IMAGE2D);
    assert!(formats.contains(&BYTES) && formats.contains(&FLOATS));
    let mut random = Random(2);
    formats.into_iter().map(|format| Picture::random(format, Shape::D2(7, 5), &mut random)).collect()
}

/// How a picture is spelled in OpenCL C.
impl Picture {
    fn upload(&self, cl: &Client) -> Image {
        cl.image(self.format, self.shape, &self.bytes)
    }

    fn is_depth(&self) -> bool {
        self.format.0 == CL_DEPTH
    }

    fn type_name(&self) -> String {
        let shape = match self.shape {
            Shape::D1(_) => "1d",
            Shape::D1Buffer(_) => "1d_buffer",
            Shape::D1Array(..) => "1d_array",
            Shape::D2(..) => "2d",
            Shape::D2Array(..) => "2d_array",
            Shape::D3(..) => "3d",
        };
        format!("image{shape}{}_t", if self.is_depth() { "_depth" } else { "" })
    }

    /// The ending of `read_image` and `write_image`, and the type of their colours.
    fn suffix_and_colour(&self) -> (&'static str, &'static str) {
        match self.layout.number {
            Number::Unsigned => ("ui", "uint4"),
            Number::Signed => ("i", "int4"),
            _ => ("f", "float4"),
        }
    }

    /// Selects the coordinates from a vector of four.
    fn swizzle(&self) -> &'static str {
        [".x", ".xy", ".xyzw"][self.axes() - 1]
    }

    /// A colour from the bits of its OpenCL C type.
    fn colour_from(&self, bits: [u32; 4]) -> Colour {
        bits.map(|bits| match self.layout.number {
            Number::Unsigned => bits.into(),
            Number::Signed => (bits as i32).into(),
            _ => f32::from_bits(bits).into(),
        })
    }
}

impl Sampling {
    fn create(self, cl: &Client) -> Sampler {
        cl.sampler(self.normalized, self.addressing, self.filter).unwrap()
    }

    fn literal(self) -> String {
        let modes = ["NONE", "CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT"];
        format!(
            "CLK_NORMALIZED_COORDS_{} | CLK_ADDRESS_{} | CLK_FILTER_{}",
            if self.normalized { "TRUE" } else { "FALSE" },
            modes[(self.addressing - CL_ADDRESS_NONE) as usize],
            if self.filter == CL_FILTER_LINEAR { "LINEAR" } else { "NEAREST" },
        )
    }
}

/// How far a blend of pixels within 2 of zero may be from the model's. Texture units may keep only 8 bits of a weight.
fn blend_tolerance(cl: &Client) -> f64 {
    if cl.has_texture_units() { 1.0 / 64.0 } else { 2e-6 }
}

/// Whether a colour that was read is the model's, within `tolerance`.
fn is_near(found: Colour, expected: Colour, tolerance: f64) -> bool {
    found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() <= tolerance)
}
