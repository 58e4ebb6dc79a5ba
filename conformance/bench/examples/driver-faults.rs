//! Shows faults of a Vulkan driver with shaders of a few lines, and none of Scoria's code.
//!
//! Usage: `driver-faults DEVICE_NAME`

use std::{env, error::Error};

struct Fault {
    /// As `SCORIA_DISABLE` takes it.
    name: &'static str,
    shader: &'static str,
    operands: [u32; 4],
    expected: fn(u32) -> u32,
}

const FAULTS: [Fault; 2] = [
    Fault {
        name: "recomputes-after-loops",
        shader: "layout(binding = 0) buffer Words { uint words[]; };
            void main() {
                uint trips = words[gl_LocalInvocationIndex], trip = 0, sum = 0;
                do sum += words[gl_LocalInvocationIndex]; while (++trip < trips);
                words[gl_LocalInvocationIndex] = sum;
            }",
        operands: [1, 2, 3, 4],
        expected: |trips| trips * trips,
    },
    // Vulkan allows either neighbour, and OpenCL only the nearest.
    Fault {
        name: "rounds-unsigned-twice",
        shader: "layout(binding = 0) buffer Words { uint words[]; };
            void main() { words[gl_LocalInvocationIndex] = floatBitsToUint(float(words[gl_LocalInvocationIndex])); }",
        operands: [0xc000_0081, 0xc000_017f, 0xffff_ff7f, 0x4000_0041],
        expected: |word| (word as f32).to_bits(),
    },
];

fn main() -> Result<(), Box<dyn Error>> {
    let device = env::args().nth(1).ok_or("give the name of a Vulkan device")?;
    for Fault { name, shader, operands, expected } in FAULTS {
        let (got, expected) = (scoria_bench::run_shader(&device, shader, &operands)?, operands.map(expected));
        match got == expected {
            true => println!("{name}: not seen"),
            false => println!("{name}: {operands:x?} gave {got:x?}, not {expected:x?}"),
        }
    }
    Ok(())
}
