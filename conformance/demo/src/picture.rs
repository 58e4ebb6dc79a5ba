//! Writes PNG files.

use std::{error::Error, fs, io::BufWriter, path::Path};

/// Saves rows of red, green and blue, and makes the file's directory if need be.
pub fn save(path: &Path, size: [usize; 2], pixels: impl Iterator<Item = [u8; 3]>) -> Result<(), Box<dyn Error>> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut encoder = png::Encoder::new(BufWriter::new(fs::File::create(path)?), size[0] as u32, size[1] as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels.flatten().collect::<Vec<_>>())?;
    Ok(writer.finish()?)
}
