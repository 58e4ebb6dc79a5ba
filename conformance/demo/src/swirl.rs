//! Filters one image into another, through a bilinear sampler.

use std::path::Path;

use scoria_conformance::{
    Client, Format, Route, Shape, args,
    cl3::memory::{CL_RGBA, CL_UNORM_INT8},
};

use crate::{Outcome, picture};

const SOURCE_SIDE: usize = 256;
const SIDE: usize = 640;
const TWIST: f32 = 4.0;
/// In levels of 255: half of one for rounding, and as much again for the error of the coordinates.
const TOLERANCE: f64 = 1.0;

pub fn run(cl: &Client, directory: &Path) -> Outcome {
    let format = Format(CL_RGBA, CL_UNORM_INT8);
    let board: Vec<_> = (0..SOURCE_SIDE * SOURCE_SIDE).map(|i| board(i % SOURCE_SIDE, i / SOURCE_SIDE)).collect();
    let source = cl.image(format, Shape::D2(SOURCE_SIDE, SOURCE_SIDE), &board);
    let target = cl.image(format, Shape::D2(SIDE, SIDE), &vec![0u32; SIDE * SIDE]);
    let program = cl.build(Route::O0, include_str!("swirl.cl"));
    cl.try_run(&program, "swirl", [SIDE, SIDE], args![&source, &target, TWIST])?;
    let pixels: Vec<[u8; 4]> = cl.read_image(&target);

    let path = directory.join("swirl.png");
    picture::save(&path, [SIDE, SIDE], pixels.iter().map(|&[red, green, blue, _]| [red, green, blue]))?;

    let errors = pixels.iter().enumerate().flat_map(|(i, pixel)| {
        pixel.iter().zip(swirl(i % SIDE, i / SIDE)).map(|(&found, exact)| (f64::from(found) - exact).abs())
    });
    let worst = errors.max_by(f64::total_cmp).unwrap_or_default();
    let line = format!("{SIDE} x {SIDE} pixels, at most {worst:.2} levels from the host's, in {}", path.display());
    if worst <= TOLERANCE { Ok(line) } else { Err(line.into()) }
}

/// A chessboard whose light squares run through the colours.
fn board(column: usize, row: usize) -> [u8; 4] {
    match (column / 32 + row / 32) % 2 {
        0 => [24, 20, 32, 255],
        _ => [255, row as u8, column as u8, 255],
    }
}

fn swirl(column: usize, row: usize) -> [f64; 4] {
    let [x, y] = [column, row].map(|place| (place as f64 + 0.5) / SIDE as f64 - 0.5);
    let (sine, cosine) = (f64::from(TWIST) * (-6.0 * (x * x + y * y)).exp()).sin_cos();
    let [columns, rows] = [cosine * x - sine * y, sine * x + cosine * y].map(|arm| neighbours(arm + 0.5));
    std::array::from_fn(|channel| {
        let along = |row| columns.iter().map(move |&(column, weight)| weight * f64::from(board(column, row)[channel]));
        rows.iter().map(|&(row, weight)| weight * along(row).sum::<f64>()).sum()
    })
}

/// The two source pixels around a normalised coordinate, and their weights.
fn neighbours(coordinate: f64) -> [(usize, f64); 2] {
    let mirrored = (coordinate - 2.0 * (coordinate / 2.0).round()).abs();
    let place = (mirrored * SOURCE_SIDE as f64 - 0.5).clamp(0.0, (SOURCE_SIDE - 1) as f64);
    [(place.floor() as usize, 1.0 - place.fract()), (place.ceil() as usize, place.fract())]
}
