//! Vulkan paints an image, a kernel reads it into a buffer, and Vulkan takes that. Nothing is copied between the two.
//!
//! Run it with `scripts/run.sh cargo run --release --example sharing`.

mod vulkan;

use std::error::Error;

use scoria_conformance::cl3::device::CL_DEVICE_NAME;
use scoria_conformance::cl3::memory::{CL_RGBA, CL_UNSIGNED_INT8};
use scoria_conformance::{Client, Format, MemoryFile, Route, Shape, args};

use vulkan::Vulkan;

const SIDE: usize = 30;
const SOURCE: &str = "kernel void weigh(read_only image2d_t picture, global uint *sums) {
    uint4 pixel = read_imageui(picture, (int2)(get_global_id(0), get_global_id(1)));
    sums[get_global_linear_id()] += pixel.x + 10 * pixel.y + 100 * pixel.z + get_global_linear_id();
}";

/// Goes there and back once, and checks the sums.
pub fn main() -> Result<(), Box<dyn Error>> {
    let cl = Client::open()?;
    let has_sync_files = cl.has_extension("cl_khr_external_semaphore_sync_fd");
    let vulkan = Vulkan::open(&cl.info::<String>(CL_DEVICE_NAME), has_sync_files)?;

    // Vulkan makes the memory, and OpenCL imports it.
    let picture = vulkan.image(SIDE as u32)?;
    let sums = vulkan.buffer(4 * (SIDE * SIDE) as u64)?;
    let format = Format(CL_RGBA, CL_UNSIGNED_INT8);
    let shape = Shape::D2(SIDE, SIDE);
    let image = cl.import_image(MemoryFile::Opaque, picture.file, format, shape, picture.row_pitch)?;
    let buffer = cl.import_buffer(MemoryFile::Opaque, sums.file, 4 * SIDE * SIDE)?;
    let kernel = cl.build(Route::Source, SOURCE).kernel("weigh").with(args![&image, &buffer]);

    // Each waits for the other's sync file. Without those, each finishes before the other starts.
    let painted = vulkan.paint(picture.handle, [1, 2, 3, 4], sums.handle, 5000)?;
    if has_sync_files {
        cl.import_semaphore(painted)?.wait(cl.queue())?;
    }
    cl.acquire(&[&image, &buffer])?;
    cl.queue().launch(&kernel, [SIDE, SIDE])?;
    cl.release(&[&image, &buffer])?;
    let weighed = if has_sync_files {
        let semaphore = cl.exportable_semaphore()?;
        semaphore.signal(cl.queue(), &[])?;
        semaphore.export()?
    } else {
        cl.queue().finish().map(|()| None)?
    };
    let found = vulkan.take(sums.handle, SIDE * SIDE, weighed)?;

    if !found.iter().copied().eq((5321..).take(SIDE * SIDE)) {
        return Err(format!("Vulkan found {found:?}").into());
    }
    println!("Vulkan found the kernel's {} sums", found.len());
    Ok(cl.queue().finish()?)
}
