//! Finds out what a device does where Vulkan leaves the choice open.

use std::sync::Arc;

use scoria_compiler::abi::Input;
use scoria_compiler::abi::image::Sampler;
use scoria_compiler::probe::{self, Probe};
use scoria_compiler::target::Target;
use scoria_device::Behaviour;
use scoria_platform::{Allocation, Commands, Level, Placement, TextureShape};

use super::Device;
use crate::Result;
use crate::cache::{self, Key};
use crate::config::CONFIG;
use crate::kernel::bindings::binding;
use crate::kernel::inputs;
use crate::log::info;
use crate::memory::{texture, upload};
use crate::program::Variant;

pub(super) fn probe(device: &Device) -> Result<Target> {
    let declared = &device.adapter.description;
    let remembered =
        || cache::remember(Key::of(&("probe", device.fingerprint(), declared)), || observe(device, declared));
    let behaviour = CONFIG.assumed.map_or_else(remembered, Ok)?;
    info!("device {}: {behaviour:?}", device.identity().name);
    Ok(Target { behaviour, ..declared.clone() })
}

fn observe(device: &Device, target: &Target) -> Result<Behaviour> {
    probe::observe(target, &mut |probe| run(device, &probe))
}

fn texture_to_blend(device: &Device) -> Result<Arc<Allocation>> {
    let (engine, pixels) = (device.engine()?, probe::PIXELS.as_flattened());
    let levels = vec![Level { extent: [2, 2, 1], start: 0, pitches: [8, 16] }];
    let shape = TextureShape { rank: 2, is_array: false, levels, bytes: pixels.len() as u64, texels: Vec::new() };
    let texture = texture::allocate(engine, probe::FORMAT, &shape)?;
    upload(engine, &texture, pixels)?;
    Ok(texture)
}

fn run(device: &Device, probe: &Probe) -> Result<[u8; probe::BYTES]> {
    let vulkan = device.engine()?.vulkan();
    let texture = (!probe.shader.abi.descriptors.is_empty()).then(|| texture_to_blend(device)).transpose()?;
    let (variant, _) = Variant::new(vulkan, "probe", &probe.shader, probe.shader.abi.invocations, &[])?;
    let results = vulkan.allocate(probe::BYTES as u64, Device::BUFFER_ALIGNMENT, Placement::Coherent)?;
    results.zero();
    let push = inputs::pack(&variant.abi.push, |input| match input {
        Input::Argument(0) => results.address().into(),
        _ => 0.into(),
    });
    let mut commands = Commands::new(vulkan)?;
    if let Some(texture) = texture.as_deref() {
        let bind = |&descriptor| binding(descriptor, |_| (texture, probe::FORMAT), |_| Sampler::NONE);
        commands.bind_all(&variant.pipeline, variant.abi.descriptors.iter().map(bind))?;
    }
    commands.dispatch(&variant.pipeline, &push, [0; 3], [probe.groups, 1, 1]);
    commands.submit()?;
    commands.wait()?;
    let mut bytes = [0; probe::BYTES];
    results.read(0, &mut bytes);
    Ok(bytes)
}
