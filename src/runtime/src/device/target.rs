//! Describes a device to the compiler, running the compiler's probe for what Vulkan leaves open.

use scoria_compiler::abi::Input;
use scoria_compiler::probe;
use scoria_compiler::target::{Behaviour, DeviceClass, FloatControls, Quirks, Target};
use scoria_platform::{Adapter, Commands, DeviceKind, FloatModes, Placement};

use super::Device;
use crate::cache::{self, Key};
use crate::kernel::inputs;
use crate::log::info;
use crate::program::Variant;
use crate::{Result, error};

pub(super) fn probe(device: &Device) -> Result<Target> {
    let declared = declared(&device.adapter);
    let key = Key::of(&("probe", device.fingerprint(), &declared));
    let behaviour = cache::remember(key, || observe(device, &declared))?;
    info!("device {}: {behaviour:?}", device.identity().name);
    Ok(Target { behaviour, ..declared })
}

pub(super) fn declared(adapter: &Adapter) -> Target {
    let controls = |FloatModes { preserve_specials, preserve_denormals, round_to_even }| FloatControls {
        preserve_specials,
        preserve_denormals,
        round_to_even,
    };
    let scoria_platform::Quirks {
        unguarded_uniform_loads,
        folds_float_zero,
        slow_local_ids,
        slow_long_blocks,
        slow_gathers,
        slow_loads,
        slow_local_memory,
        slow_uniform_counters,
        widens_subgroup_barriers,
        fences_are_barriers,
        mistypes_atomics,
    } = adapter.quirks;
    let has = &adapter.capabilities;
    Target {
        class: if adapter.identity.kind == DeviceKind::Cpu { DeviceClass::Cpu } else { DeviceClass::Gpu },
        push_constant_bytes: adapter.limits.push_constant_bytes,
        subgroup_size: has.subgroup_size,
        atomics64: has.atomics64,
        int8: has.int8,
        int16: has.int16,
        fp16: has.fp16.map(controls),
        fp32: controls(has.fp32),
        fp64: has.fp64.map(controls),
        behaviour: Behaviour::default(),
        quirks: Quirks {
            unguarded_uniform_loads,
            folds_float_zero,
            slow_local_ids,
            slow_long_blocks,
            slow_gathers,
            slow_loads,
            slow_local_memory,
            slow_uniform_counters,
            widens_subgroup_barriers,
            fences_are_barriers,
            mistypes_atomics,
        },
    }
}

fn observe(device: &Device, target: &Target) -> Result<Behaviour> {
    let vulkan = device.engine()?.vulkan();
    let shader = probe::shader(target).map_err(|cause| error!(CL_OUT_OF_RESOURCES, "the device probe: {cause}"))?;
    let (variant, _) = Variant::new(vulkan, "probe", &shader, 1, &[])?;
    let results = vulkan.allocate(probe::BYTES as u64, Device::BUFFER_ALIGNMENT, Placement::Host)?;
    results.zero();
    let push = inputs::pack(&variant.abi.push, |input| match input {
        Input::Argument(0) => results.address().into(),
        _ => 0.into(),
    });
    let mut commands = Commands::new(vulkan)?;
    commands.dispatch(&variant.pipeline, &push, [1; 3]);
    commands.submit()?;
    commands.wait()?;
    let mut bytes = [0; probe::BYTES];
    results.read(0, &mut bytes);
    Ok(probe::behaviour(&bytes))
}
