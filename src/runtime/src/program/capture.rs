//! What `SCORIA_CAPTURE` writes, and compiling a capture again for another device.
//!
//! A capture is `KERNEL-HASH.json`, which names a launch and, beside it, the program's binary and sources.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use scoria_compiler::abi::{Constants, LaunchKey, Shader};
use scoria_platform::Pipeline;
use serde::{Deserialize, Serialize};

use super::{Binary, link};
use crate::config::CONFIG;
use crate::device::Device;
use crate::dump::{self, file_name, write};
use crate::shader::pipeline_source;
use crate::stack::with_room;

/// One kernel as it was launched. Its format may change in any release.
#[derive(Serialize, Deserialize)]
struct Capture {
    kernel: String,
    launch: LaunchKey,
    /// What the launch could have been specialised for.
    constants: Constants,
    /// Whether it is to be compiled as if with `-cl-fast-relaxed-math`. It is captured without.
    relaxed: bool,
    #[serde(flatten)]
    program: Captured,
}

/// The files of a program.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Captured {
    binary: String,
    /// Each source, with its options.
    sources: Vec<(String, String)>,
}

/// Keeps the source that became `spirv`.
pub(crate) fn source(source: &[u8], spirv: &[u8]) {
    if let Some(directory) = &CONFIG.capture {
        write(directory, &file_name("source", &spirv, "cl"), source);
    }
}

pub(crate) fn program(binary: &Binary) -> Option<Captured> {
    let directory = CONFIG.capture.as_ref()?;
    let name = file_name("program", binary, "bin");
    write(directory, &name, &binary.encode());
    let from_source = binary.units.iter().filter(|unit| unit.from_source);
    let sources = from_source.map(|unit| (file_name("source", &unit.spirv, "cl"), unit.options.clone())).collect();
    Some(Captured { binary: name, sources })
}

impl Captured {
    /// Keeps the first launch with each key.
    pub fn launch(&self, kernel: &str, launch: &LaunchKey, constants: Constants) {
        let name = file_name(kernel, &(launch, &self.binary), "json");
        let Some(directory) = CONFIG.capture.as_ref().filter(|directory| !directory.join(&name).exists()) else {
            return;
        };
        let capture =
            Capture { kernel: kernel.into(), launch: launch.clone(), constants, relaxed: false, program: self.clone() };
        if let Ok(text) = serde_json::to_vec(&capture) {
            write(directory, &name, &text);
        }
    }
}

impl Device {
    /// Compiles a captured launch down to the device's own code, and gives what the Vulkan driver says of that.
    pub fn statistics(&self, capture: &Path) -> Result<Vec<(String, f64)>, Box<dyn std::error::Error>> {
        let Capture { kernel, launch, relaxed, program, .. } = serde_json::from_slice(&fs::read(capture)?)?;
        let mut binary = Binary::decode(&fs::read(capture.with_file_name(program.binary))?)?;
        for unit in binary.units.iter_mut().filter(|_| relaxed) {
            Arc::make_mut(unit).options += " -cl-fast-relaxed-math";
        }
        let target = self.target()?;
        let shader = with_room(|| -> Result<Shader, String> {
            let program = link(&binary, target, Default::default(), &mut String::new())?;
            let index = program.signatures().iter().position(|signature| signature.name == kernel);
            let index = index.ok_or_else(|| format!("the program has no kernel called `{kernel}`"))?;
            program.kernel(index).and_then(|kernel| kernel.compile(&launch)).map_err(|cause| cause.to_string())
        })?;
        dump::shader(&kernel, &shader.spirv);
        let source = pipeline_source(&shader);
        let vulkan = &self.vulkan()?;
        let statistics = with_room(|| Pipeline::statistics(vulkan, source))?;
        Ok([statistics, vec![("Has loops".into(), u8::from(shader.has_loops()).into())]].concat())
    }
}
