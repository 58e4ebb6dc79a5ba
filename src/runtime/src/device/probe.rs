//! Finds out what a device does where Vulkan leaves the choice open.

use std::sync::Arc;

use scoria_compiler::abi::Input;
use scoria_compiler::abi::image::Sampler;
use scoria_compiler::probe::{self, Probe};
use scoria_compiler::target::Target;
use scoria_device::ProbedProperties;
use scoria_platform::{Allocation, Commands, CopyRegion, MipLevel, Placement, TextureShape};

use super::Device;
use crate::cache::{self, Key};
use crate::config::CONFIG;
use crate::error::Result;
use crate::log::info;
use crate::shader::bindings::binding;
use crate::shader::{Variant, inputs, texture};
use crate::trace;

pub(super) fn target(device: &Device) -> Result<Target> {
    let declared = &device.adapter.description;
    let key = Key::of(&("probe", device.fingerprint(), declared));
    let probed = CONFIG.assumed.or_else(|| cache::load(key)).map_or_else(|| observe(device, declared, key), Ok)?;
    info!("device {}: {probed:?}", device.identity().name);
    Ok(Target { probed, ..declared.clone() })
}

/// Keeps the findings under `key`, if every probe ran.
fn observe(device: &Device, target: &Target, key: Key) -> Result<ProbedProperties> {
    let mut is_complete = true;
    let mut run_or_assume = |probe| {
        let results = run(device, &probe)?;
        is_complete &= results.is_some();
        // Blends then count as far off, so that shaders do them. That is right on any device.
        Result::<_>::Ok(results.unwrap_or([0x7f; probe::BYTES]))
    };
    let probed = trace::build_stage("probe", None, || probe::observe(target, &mut run_or_assume))?;
    if is_complete {
        cache::store(key, &probed);
    }
    Ok(probed)
}

/// A texture with the probe's pixels, and the buffer from which `commands` fill it.
fn texture_to_blend(vulkan: &Arc<scoria_platform::Device>, commands: &mut Commands) -> Result<[Allocation; 2]> {
    let pixels = probe::PIXELS.as_flattened();
    let len = pixels.len() as u64;
    let levels = vec![MipLevel { extent: [2, 2, 1], start: 0, pitches: [8, 16] }];
    let shape = TextureShape { rank: 2, is_array: false, levels, bytes: len, texels: Vec::new() };
    let texture = texture::allocate(vulkan, probe::FORMAT, &shape)?;
    let source = vulkan.allocate(len, Device::BUFFER_ALIGNMENT, Placement::Coherent)?;
    source.write(0, pixels);
    commands.initialize(&texture);
    commands.copy(&source, &texture, [CopyRegion { from: 0, to: 0, len }]);
    Ok([texture, source])
}

/// Runs a probe by itself and not on a queue, since a query of the device may start no thread. It gives nothing
/// if there is no room for its texture.
fn run(device: &Device, probe: &Probe) -> Result<Option<[u8; probe::BYTES]>> {
    let vulkan = &device.vulkan()?;
    let mut commands = Commands::new(vulkan)?;
    let texture = (!probe.shader.abi.descriptors.is_empty()).then(|| texture_to_blend(vulkan, &mut commands));
    let texture = texture.transpose().inspect_err(|error| info!("the probe has no texture: {error}"));
    let Ok(texture) = texture else { return Ok(None) };
    let (variant, _) = Variant::new(vulkan, "probe", &probe.shader, probe.shader.abi.invocations, &[])?;
    let results = vulkan.allocate(probe::BYTES as u64, Device::BUFFER_ALIGNMENT, Placement::Coherent)?;
    results.zero();
    let push = inputs::pack(&variant.abi.push, |input| match input {
        Input::Argument(0) => results.address().into(),
        _ => 0.into(),
    });
    if let Some([texture, _]) = &texture {
        let bind = |&descriptor| binding(descriptor, |_| (texture, probe::FORMAT), |_| Sampler::NONE);
        commands.bind_all(&variant.pipeline, variant.abi.descriptors.iter().map(bind))?;
    }
    commands.dispatch(&variant.pipeline, &push, [0; 3], [probe.groups, 1, 1]);
    commands.submit()?;
    commands.wait()?;
    let mut bytes = [0; probe::BYTES];
    results.read(0, &mut bytes);
    Ok(Some(bytes))
}
