//! The options that stand for a launch's group size and arguments.

use std::ops::Deref;

use clap::{Arg, ArgAction, ArgMatches, value_parser};
use scoria_compiler::abi::image::{Addressing, Format, ImageKey, Path, Sampler};
use scoria_compiler::abi::{LaunchKey, Usage};
use scoria_compiler::signature::{ParameterKind, Signature};

use super::option;
use crate::Result;

const DEFAULT_GROUP_SIZE: [u32; 3] = [64, 1, 1];
/// Far beyond any device, and small enough that no arithmetic on it overflows.
const MAX_GROUP_SIZE: u32 = 1 << 16;

pub fn options() -> [Arg; 4] {
    let each = |name, value, help, default| option(name, value, help).action(ArgAction::Append).default_value(default);
    [
        option("group-size", "X[,Y[,Z]]", "By default the kernel's required size, or else 64").value_parser(group_size),
        each("local-bytes", "BYTES", "For each local argument in turn; the last one given serves the rest", "1024")
            .value_parser(value_parser!(u32).range(1..=1 << 30)),
        each("image-format", "ORDER,TYPE", "Likewise for each image", "rgba,float").value_parser(format),
        each("sampler", "ADDRESSING[,normalized][,linear]", "Likewise for each sampler", "clamp-to-edge")
            .value_parser(sampler),
    ]
}

pub fn key(arguments: &ArgMatches, signature: &Signature, usage: &Usage) -> Result<LaunchKey> {
    let group_size = match (arguments.get_one("group-size").copied(), signature.required_group_size) {
        (Some(given), Some(required)) if given != required => {
            return Err(format!("the kernel requires groups of {required:?}").into());
        }
        (given, required) => given.or(required).unwrap_or(DEFAULT_GROUP_SIZE),
    };
    let mut key = LaunchKey { group_size, enqueued_group_size: group_size, ..LaunchKey::default() };
    let mut formats = Vec::new();
    for (index, parameter) in (0..).zip(&signature.parameters) {
        match parameter.kind {
            ParameterKind::Local => push_next(&mut key.local_sizes, arguments, "local-bytes"),
            ParameterKind::Image(_, access) => {
                push_next(&mut formats, arguments, "image-format");
                key.images.extend(formats.last().map(|&format| ImageKey::new(Path::Linear, format, 1, access)));
            }
            ParameterKind::Sampler => push_next(&mut key.samplers, arguments, "sampler"),
            ParameterKind::Pipe(_) => {
                let moved = usage.packet_sizes.iter().find(|&&(argument, _)| argument == index);
                key.packet_sizes.push(moved.map_or(4, |&(_, bytes)| bytes));
            }
            ParameterKind::Value { .. } | ParameterKind::Global | ParameterKind::Constant | ParameterKind::Queue => {}
        }
    }
    Ok(key)
}

/// Adds the next value of a repeatable option, or its last again.
fn push_next<T: Clone + Send + Sync + 'static>(
    list: &mut (impl Extend<T> + Deref<Target = [T]>),
    arguments: &ArgMatches,
    name: &str,
) {
    let next = arguments.get_many(name).into_iter().flatten().take(list.len() + 1).last().cloned();
    list.extend(next);
}

fn group_size(text: &str) -> Result<[u32; 3], String> {
    let sizes: Vec<u32> = text.split(',').map(str::parse).collect::<Result<_, _>>().map_err(|e| format!("{e}"))?;
    match sizes.iter().fold(1u32, |items, &size| items.saturating_mul(size)) {
        1..=MAX_GROUP_SIZE if sizes.len() <= 3 => Ok([0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1))),
        _ => Err(format!("a group has up to three sizes, and from 1 to {MAX_GROUP_SIZE} work-items")),
    }
}

fn format(text: &str) -> Result<Format, String> {
    let name = |format: &Format| format!("{:?},{:?}", format.order, format.channel).to_lowercase();
    Format::supported().find(|format| name(format) == text).ok_or_else(|| {
        format!("the formats are {}", Format::supported().map(|format| name(&format)).collect::<Vec<_>>().join(" "))
    })
}

fn sampler(text: &str) -> Result<Sampler, String> {
    let mut words = text.split(',');
    let addressing = match words.next() {
        Some("none") => Addressing::None,
        Some("clamp-to-edge") => Addressing::ClampToEdge,
        Some("clamp") => Addressing::Clamp,
        Some("repeat") => Addressing::Repeat,
        Some("mirrored-repeat") => Addressing::MirroredRepeat,
        _ => return Err("it starts with none, clamp-to-edge, clamp, repeat or mirrored-repeat".into()),
    };
    words.try_fold(Sampler { addressing, ..Sampler::NONE }, |sampler, word| match word {
        "normalized" => Ok(Sampler { normalized: true, ..sampler }),
        "linear" => Ok(Sampler { linear: true, ..sampler }),
        _ => Err(format!("`{word}` is neither normalized nor linear")),
    })
}
