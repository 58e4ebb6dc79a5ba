//! Draws the Mandelbrot set over a two-dimensional range.

use std::path::Path;

use scoria_conformance::{Arg, Client, Route, args};

use crate::{Outcome, picture};

const WIDTH: usize = 960;
const HEIGHT: usize = 720;
const CORNER: [f32; 2] = [-2.25, -1.2];
const PITCH: f32 = 3.2 / WIDTH as f32;
const LIMIT: u32 = 200;

pub fn run(cl: &Client, directory: &Path) -> Outcome {
    let mut steps = vec![0u32; WIDTH * HEIGHT];
    let program = cl.build(Route::O0, include_str!("mandelbrot.cl"));
    cl.try_run(&program, "count_steps", [WIDTH, HEIGHT], args![Arg::value(CORNER), PITCH, LIMIT, &mut steps])?;

    let path = directory.join("mandelbrot.png");
    picture::save(&path, [WIDTH, HEIGHT], steps.iter().copied().map(colour))?;

    match (0..steps.len()).filter(|&i| steps[i] != count_steps(i % WIDTH, i / WIDTH)).count() {
        0 => Ok(format!("{WIDTH} x {HEIGHT} pixels, all equal to the host's, in {}", path.display())),
        wrong => Err(format!("{wrong} pixels of {} differ from the host's", path.display()).into()),
    }
}

fn count_steps(column: usize, row: usize) -> u32 {
    let cx = CORNER[0] + PITCH * column as f32;
    let cy = CORNER[1] + PITCH * row as f32;
    let mut x = 0f32;
    let mut y = 0f32;
    let mut step = 0;
    while step < LIMIT && x * x + y * y <= 4.0 {
        (x, y, step) = (x * x - y * y + cx, 2.0 * x * y + cy, step + 1);
    }
    step
}

fn colour(steps: u32) -> [u8; 3] {
    let heat = if steps == LIMIT { 0.0 } else { (steps as f32 / LIMIT as f32).sqrt() };
    [heat * heat * 3.0, heat * 1.3, heat.sqrt()].map(|channel| (channel * 255.0) as u8)
}
