//! Shows bugs of a Vulkan driver with shaders of a few lines, and none of Scoria's code.
//!
//! Usage: `driver-bugs DEVICE_NAME`

use std::{env, error::Error};

struct Fault {
    /// As `SCORIA_DISABLE` takes it, if the bug has a workaround.
    name: &'static str,
    shader: &'static str,
    operands: [u32; 4],
    expected: fn(u32) -> u32,
}

const FAULTS: [Fault; 3] = [
    Fault {
        name: "recomputes-after-loops",
        shader: "layout(binding = 0) buffer Words { uint words[]; };
            void main() {
                uint iterations = words[gl_LocalInvocationIndex], iteration = 0, sum = 0;
                do sum += words[gl_LocalInvocationIndex]; while (++iteration < iterations);
                words[gl_LocalInvocationIndex] = sum;
            }",
        operands: [1, 2, 3, 4],
        expected: |iterations| iterations * iterations,
    },
    // Vulkan allows either neighbour, and OpenCL only the nearest.
    Fault {
        name: "rounds-unsigned-twice",
        shader: "layout(binding = 0) buffer Words { uint words[]; };
            void main() { words[gl_LocalInvocationIndex] = floatBitsToUint(float(words[gl_LocalInvocationIndex])); }",
        operands: [0xc000_0081, 0xc000_017f, 0xffff_ff7f, 0x4000_0041],
        expected: |word| (word as f32).to_bits(),
    },
    // This ends the process, so it comes last. Four lanes' arrays just fit in 512 KiB, and the rest of the frame does
    // not.
    Fault {
        name: "crashes-on-large-frames",
        shader: "layout(binding = 0) buffer Words { uint words[]; };
            void main() {
                uint array[32760];
                array[words[0]] = 1;
                words[gl_LocalInvocationIndex] = array[words[1]];
            }",
        operands: [1, 1, 1, 1],
        expected: |word| word,
    },
];

fn main() -> Result<(), Box<dyn Error>> {
    let device = env::args().nth(1).ok_or("give the name of a Vulkan device")?;
    for Fault { name, shader, operands, expected } in FAULTS {
        eprint!("{name}: ");
        let got = scoria_bench::run_shader(&device, shader, &operands)?;
        let expected = operands.map(expected);
        match got == expected {
            true => eprintln!("not seen"),
            false => eprintln!("{operands:x?} gave {got:x?}, not {expected:x?}"),
        }
    }
    Ok(())
}
