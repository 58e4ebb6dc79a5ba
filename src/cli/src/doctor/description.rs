//! A device's description, by the names that the `SCORIA_*` variables take.

use scoria_runtime::{Class, Device, ReportedProperty};

use crate::Result;

pub fn of(index: usize) -> Result<String> {
    let device = Device::all().get(index).ok_or("the device has gone")?;
    let target = device.target()?;
    let device_properties = device.device_properties();
    let class = if target.class == Class::Gpu { "a GPU" } else { "a CPU" };
    let profile = if device.is_embedded() { " with the embedded profile" } else { "" };
    let mut lines = vec![format!("{class}{profile}, on {}", device.identity().driver)];
    lines.extend(split("has", "lacks", target.has.entries()));
    lines.extend(split("probed", "  not", target.probed.entries()));
    lines.extend(split("driver bugs", "  not", target.bugs.entries()));
    lines.extend(split("tuning", "  not", target.tuning.entries()));
    let property = |property: ReportedProperty| {
        format!("{}={}, {}", property.name(), device_properties.get(property), device_properties.source(property))
    };
    lines.extend(ReportedProperty::ALL.map(property));
    Ok(lines.join("\n"))
}

pub fn caps_loops(index: usize) -> Result<bool> {
    Ok(Device::all().get(index).ok_or("the device has gone")?.target()?.probed.caps_loops)
}

/// A line for the entries that hold, and one for the others.
fn split(holding: &str, others: &str, entries: impl Iterator<Item = (String, bool)>) -> [String; 2] {
    let (on, off): (Vec<_>, Vec<_>) = entries.partition(|&(_, holds)| holds);
    [(holding, on), (others, off)].map(|(label, entries)| {
        let names: Vec<_> = entries.into_iter().map(|(name, _)| name).collect();
        format!("{:<11}{}", format!("{label}:"), if names.is_empty() { "none".into() } else { names.join(", ") })
    })
}
