//! A device's description, by the names that the `SCORIA_*` variables take.

use scoria_runtime::{Class, Device, Figure};

use crate::Result;

pub fn of(index: usize) -> Result<String> {
    let device = Device::all().get(index).ok_or("the device has gone")?;
    let (target, figures) = (device.target()?, device.figures());
    let class = if target.class == Class::Gpu { "a GPU" } else { "a CPU" };
    let profile = if device.is_embedded() { " with the embedded profile" } else { "" };
    let mut lines = vec![format!("{class}{profile}, on {}", device.identity().driver)];
    lines.extend(split("has", "lacks", target.has.entries()));
    lines.extend(split("behaviour", "  not", target.behaviour.entries()));
    lines.extend(split("driver bugs", "  not", target.bugs.entries()));
    lines.extend(split("tuning", "  not", target.tuning.entries()));
    let figure = |figure: Figure| format!("{}={}, {}", figure.name(), figures.get(figure), figures.source(figure));
    lines.extend(Figure::ALL.map(figure));
    Ok(lines.join("\n"))
}

pub fn caps_loops(index: usize) -> Result<bool> {
    Ok(Device::all().get(index).ok_or("the device has gone")?.target()?.behaviour.caps_loops)
}

/// A line for the entries that hold, and one for the others.
fn split(holding: &str, others: &str, entries: impl Iterator<Item = (String, bool)>) -> [String; 2] {
    let (on, off): (Vec<_>, Vec<_>) = entries.partition(|&(_, holds)| holds);
    [(holding, on), (others, off)].map(|(label, entries)| {
        let names: Vec<_> = entries.into_iter().map(|(name, _)| name).collect();
        format!("{:<11}{}", format!("{label}:"), if names.is_empty() { "none".into() } else { names.join(", ") })
    })
}
