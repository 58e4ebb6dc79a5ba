//! The benchmarks that filter one square image into another.

use bytemuck::cast_slice;
use scoria_conformance::Random;

use super::single;
use crate::workload::{Channel, Check, Image, Sampling, Workload};

/// A column and a row of the source, and their weight.
type Tap = (usize, usize, f64);

pub fn resize(channel: Channel) -> Workload {
    const FROM: usize = 1024;
    const TO: usize = 1536;
    // Hardware samplers commonly round each axis's weight to 8 bits, and on noise the whole of that error shows.
    const TOLERANCE: f64 = 3.0 / 255.0;
    let neighbours = |pixel: usize| {
        let place = ((pixel as f64 + 0.5) * FROM as f64 / TO as f64 - 0.5).clamp(0.0, (FROM - 1) as f64);
        [(place.floor() as usize, 1.0 - place.fract()), (place.ceil() as usize, place.fract())]
    };
    let taps = move |x, y| neighbours(y).map(|(y, down)| neighbours(x).map(|(x, across)| (x, y, across * down)));
    let images = pair(channel, [FROM, TO], Sampling::NormalizedLinear);
    let (contents, check) = filter(images, TOLERANCE, move |x, y| taps(x, y).into_iter().flatten());
    let pitch = (1.0 / TO as f32).to_bits();
    with_images(images, single(programs!("resize"), "resize", ([TO, TO], [16, 16]), contents, &[pitch], check))
}

pub fn convolution(channel: Channel) -> Workload {
    const SIDE: usize = 512;
    let weights: [f32; 25] = std::array::from_fn(|tap| (tap + 1) as f32 / 325.0);
    let taps = move |x: usize, y: usize| {
        let clamp = |place: usize| place.saturating_sub(2).min(SIDE - 1);
        (0..25).map(move |tap| (clamp(x + tap % 5), clamp(y + tap / 5), f64::from(weights[tap])))
    };
    let tolerance = match channel {
        Channel::Unorm8 => 1.0 / 255.0,
        Channel::Float => 1e-5,
    };
    let images = pair(channel, [SIDE, SIDE], Sampling::Nearest);
    let (mut contents, check) = filter(images, tolerance, taps);
    contents.push(weights.map(f32::to_bits).into());
    with_images(images, single(programs!("convolution"), "convolve", ([SIDE, SIDE], [16, 16]), contents, &[], check))
}

/// A source and a target.
fn pair(channel: Channel, [from, to]: [usize; 2], sampling: Sampling) -> [Image; 2] {
    [Image { channel, side: from, sampling: Some(sampling) }, Image { channel, side: to, sampling: None }]
}

fn with_images(images: [Image; 2], workload: Workload) -> Workload {
    let format = match images[1].channel {
        Channel::Unorm8 => "rgba8",
        Channel::Float => "rgba32f",
    };
    Workload { images: images.into(), output: 1, defines: format!("-DFORMAT={format}"), ..workload }
}

/// A source of noise and an empty target, and a check that each pixel of the target is the sum of its `taps`.
fn filter<Taps: Iterator<Item = Tap>>(
    [source, target]: [Image; 2],
    tolerance: f64,
    taps: impl Fn(usize, usize) -> Taps + 'static,
) -> (Vec<Vec<u32>>, Check) {
    let noise = match source.channel {
        Channel::Unorm8 => Random(8).words(source.words()),
        Channel::Float => cast_slice(&Random(8).floats(source.words(), 0.0..1.0)).to_vec(),
    };
    let contents = vec![noise.clone(), vec![0; target.words()]];
    let check: Check = Box::new(move |output, _| {
        for i in 0..4 * target.side * target.side {
            let x = i / 4 % target.side;
            let y = i / 4 / target.side;
            let lane = i % 4;
            let term = |(x, y, weight): Tap| weight * value(source, &noise, 4 * (y * source.side + x) + lane);
            let found = value(target, output, i);
            let expected = taps(x, y).map(term).sum::<f64>();
            if found.is_nan() || (found - expected).abs() > tolerance {
                return Err(format!("channel {lane} of pixel ({x}, {y}) is {found}, not {expected}").into());
            }
        }
        Ok(())
    });
    (contents, check)
}

/// One channel of one pixel.
fn value(image: Image, contents: &[u32], index: usize) -> f64 {
    match image.channel {
        Channel::Unorm8 => f64::from(cast_slice::<_, u8>(contents)[index]) / 255.0,
        Channel::Float => f32::from_bits(contents[index]).into(),
    }
}
