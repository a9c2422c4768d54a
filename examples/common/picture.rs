//! Draws a field.

use std::error::Error;
use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

/// Values from -1 to 1 go from blue through white to red.
pub fn write_png(path: &Path, field: &[f64], width: usize) -> Result<(), Box<dyn Error>> {
    let colour =
        |value: &f64| [1.0 + value.min(0.0), 1.0 - value.abs(), 1.0 - value.max(0.0)].map(|c| (255.0 * c) as u8);
    let file = File::create(path).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    let mut encoder = png::Encoder::new(BufWriter::new(file), width.try_into()?, (field.len() / width).try_into()?);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&Vec::from_iter(field.iter().flat_map(colour)))?;
    Ok(writer.finish()?)
}
