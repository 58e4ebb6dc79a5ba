//! Puts a failed test into words.
//!
//! ```text
//! scoria: data race on local memory in kernel `sum`
//!     work-item [0] reads 4 bytes at offset 4 of `tile`, which has 256 bytes
//!         <stdin>:5: out[i] = tile[i + 1];
//!     work-item [1] writes there too
//!         <stdin>:4: tile[i] = in[i];
//! ```

use std::array;
use std::collections::BTreeSet;
use std::fmt::Write;

use parking_lot::Mutex;
use scoria_compiler::Location;
use scoria_compiler::abi::check::{Action, Defect, Extent, Object, Operation, Record, Site, Test, local_id_bits};
use scoria_compiler::abi::image::Field;
use scoria_compiler::signature::ParameterKind;

use crate::launch::{Launch, Part};
use crate::log;

/// An address this close to zero is taken for an offset from null.
const NEAR_NULL: u64 = 1 << 16;
/// Generated source may be all on one line.
const MAX_LINE_CHARACTERS: usize = 200;

static REPORTED: Mutex<BTreeSet<Identity>> = Mutex::new(BTreeSet::new());

/// A report without the work-items and offsets in which repetitions of it differ.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Identity {
    kernel: String,
    title: &'static str,
    object: Option<String>,
    /// Each side's verb and place, sorted, since either side of a race may be the one to find it.
    sides: Vec<(String, String)>,
}

pub(super) struct Failure<'a> {
    pub launch: &'a Launch,
    pub extents: &'a [Extent],
    pub part: &'a Part,
    pub test: Test,
    pub object: Object,
    pub record: Record,
}

/// What one work-item did, and where.
struct Side {
    item: u64,
    deed: String,
    site: Option<Site>,
}

fn verb(action: Action) -> &'static str {
    match action {
        Action::Read => "reads",
        Action::Write => "writes",
        Action::Update => "atomically updates",
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Failure<'_> {
    /// Prints the report, unless the process has printed one like it for the same place.
    pub fn report(&self) {
        let executable = &self.launch.entry().executable;
        // Looking up a site reads the whole module, which a failure in every launch should not cost every time.
        if !executable.sites.is_first_failure(self.launch.entry().index, self.test) {
            return;
        }
        let (title, sides) = self.describe();
        let places: Vec<_> = sides.iter().map(|side| side.site.map(|site| self.place(site))).collect();
        let kernel = &self.launch.entry().signature().name;
        let deed = |side: &Side| side.deed.split(' ').next().unwrap_or_default().to_owned();
        let mut identity: Vec<_> =
            sides.iter().zip(&places).filter_map(|(side, place)| Some((deed(side), place.clone()?))).collect();
        identity.sort();
        if !REPORTED.lock().insert(Identity {
            kernel: kernel.clone(),
            title,
            object: self.name(self.object),
            sides: identity,
        }) {
            return;
        }

        let mut text = format!("{title} in kernel `{kernel}`");
        if self.record.count > 1 {
            let _ = write!(text, ", {} times in one launch", self.record.count);
        }
        for (side, place) in sides.iter().zip(places) {
            let _ = write!(text, "\n    work-item {:?} {}", self.global_id(side.item), side.deed);
            place.iter().for_each(|place| _ = write!(text, "\n        {place}"));
        }
        log::say(format_args!("{text}"));
    }

    fn describe(&self) -> (&'static str, Vec<Side>) {
        let Record { item, details, .. } = self.record;
        let own = |deed: String| Side { item, deed, site: Some(self.test.site) };
        let offset = u64::from(details[1]) << 32 | u64::from(details[0]);
        let access = |Operation { action, bytes }| {
            own(format!("{} {} at {}", verb(action), counted(bytes.into(), "byte"), self.position(offset)))
        };
        let in_group = |local: u32| item >> self.local_id_bits() << self.local_id_bits() | u64::from(local);
        let name = || self.name(self.object).unwrap_or("one of its arguments".into());
        match self.test.defect {
            Defect::Bounds(operation) if operation.action != Action::Read && self.holds(offset, operation.bytes) => {
                ("write to read-only memory", vec![access(operation)])
            }
            Defect::Bounds(operation) => ("out of bounds", vec![access(operation)]),
            Defect::Uninitialised(operation) => ("read of uninitialised local memory", vec![access(operation)]),
            Defect::Race(operation) | Defect::LocalRace(operation) => {
                let is_local = matches!(self.test.defect, Defect::LocalRace(_));
                let action = Action::from_repr(details[3] & 3).unwrap_or(Action::Write);
                let other = Side {
                    item: if is_local { in_group(details[2]) } else { details[2].into() },
                    deed: format!("{} there too", verb(action)),
                    site: Some(Site(details[3] >> 2)),
                };
                (
                    if is_local { "data race on local memory" } else { "data race on global memory" },
                    vec![access(operation), other],
                )
            }
            Defect::Barrier => {
                let mut counts = [(details[0], item), (details[1], in_group(details[2]))];
                counts.sort_unstable();
                let [(fewer, absent), (more, item)] = counts;
                let deed = match fewer {
                    0 => "never does".into(),
                    _ => format!("does so {}", counted(fewer.into(), "time")),
                };
                let present = Side { item, ..own(format!("comes here {}", counted(more.into(), "time"))) };
                (
                    "divergent barrier",
                    vec![present, Side { item: absent, deed: format!("of the same group {deed}"), site: None }],
                )
            }
            Defect::Pixel(action) => {
                let (at, size) = self.in_image(details.map(u32::cast_signed));
                let level = if details[3] == 0 { String::new() } else { format!(" of level {}", details[3]) };
                ("out of bounds", vec![own(format!("{} pixel {at:?}{level} of {}{size}", verb(action), name()))])
            }
            Defect::Sample => {
                let (at, size) = self.in_image(details.map(f32::from_bits));
                ("out of bounds", vec![own(format!("samples {at:?} with CLK_ADDRESS_NONE in {}{size}", name()))])
            }
            Defect::Reservation(action) => {
                let reservation = match details[1] {
                    0 => "an invalid reservation".into(),
                    packets => format!("a reservation of {packets}"),
                };
                (
                    "out of bounds",
                    vec![own(format!("{} packet {} of {reservation} in {}", verb(action), details[0], name()))],
                )
            }
        }
    }

    /// A file and a line with its text, or else the most that is known.
    fn place(&self, site: Site) -> String {
        match self.launch.entry().executable.sites.location(site) {
            Location { line: Some((file, number)), text, .. } => {
                let shown = text.as_deref().unwrap_or_default().trim().chars().take(MAX_LINE_CHARACTERS);
                let text: String =
                    shown.map(|character| if character.is_control() { ' ' } else { character }).collect();
                format!("{file}:{number}: {text}").trim_end_matches([':', ' ']).into()
            }
            _ if site == Site::NONE => "in a builtin function".into(),
            Location { function, .. } => {
                let function = function.map(|name| format!(" in `{name}`,")).unwrap_or_default();
                format!("{function} at word {} of SPIR-V that has no lines", site.0).trim_start().into()
            }
        }
    }

    fn name(&self, object: Object) -> Option<String> {
        match object {
            Object::Argument(index) => {
                let name = &self.launch.entry().signature().parameters.get(index as usize)?.name;
                Some(format!("argument {index}{}", name.as_ref().map(|name| format!(" `{name}`")).unwrap_or_default()))
            }
            Object::Variable { site, .. } => Some(match self.launch.entry().executable.sites.location(site).name {
                // Clang puts a function's name before those of its `local` and `constant` variables.
                Some(name) => format!("`{}`", name.split('.').rfind(|part| is_identifier(part)).unwrap_or(&name)),
                None => "a variable".into(),
            }),
            Object::Unknown | Object::Nothing => None,
        }
    }

    fn size(&self, object: Object) -> u64 {
        match object {
            Object::Argument(index) => self.extents[index as usize].size,
            Object::Variable { bytes, .. } => bytes,
            Object::Unknown | Object::Nothing => 0,
        }
    }

    fn holds(&self, offset: u64, bytes: u32) -> bool {
        let fits = |offset: u64, size: u64| offset.saturating_add(bytes.into()) <= size;
        match self.object {
            Object::Unknown => self
                .extents
                .iter()
                .any(|extent| extent.start != 0 && fits(offset.wrapping_sub(extent.start), extent.size)),
            object => fits(offset, self.size(object)),
        }
    }

    /// Where an offset in the object lies.
    fn position(&self, offset: u64) -> String {
        let within = |object: Object, offset: u64| {
            let size = match self.size(object) {
                0 if matches!(object, Object::Argument(_)) => "is null".into(),
                bytes => format!("has {}", counted(bytes, "byte")),
            };
            format!("offset {} of {}, which {size}", offset.cast_signed(), self.name(object).unwrap_or_default())
        };
        let distance =
            |extent: &Extent| offset.abs_diff(offset.clamp(extent.start, extent.start + extent.size.max(1) - 1));
        let arguments = (0..self.launch.entry().signature().parameters.len() as u32).zip(self.extents);
        let nearest = arguments.filter(|(_, extent)| extent.start != 0).min_by_key(|(_, extent)| distance(extent));
        let nearest = nearest.map(|(index, extent)| {
            (distance(extent), within(Object::Argument(index), offset.wrapping_sub(extent.start)))
        });
        match (self.object, nearest) {
            (Object::Nothing, _) => "an address that lies in no variable".into(),
            (Object::Argument(_) | Object::Variable { .. }, _) => within(self.object, offset),
            _ if offset.cast_signed().unsigned_abs() < NEAR_NULL => {
                format!("offset {} of a null pointer", offset.cast_signed())
            }
            (_, Some((0, inside))) => inside,
            _ if self.holds(offset, 1) => format!("{offset:#x}"),
            (_, Some((_, beside))) => format!("{offset:#x}, in no object; that is {beside}"),
            _ => format!("{offset:#x}, in no object"),
        }
    }

    /// The coordinates that the image has a use for, and its size.
    fn in_image<T: Copy>(&self, coordinates: [T; 4]) -> (Vec<T>, String) {
        let parameters = &self.launch.entry().signature().parameters;
        match self.object {
            Object::Argument(index) if let ParameterKind::Image(dimensions, _) = parameters[index as usize].kind => {
                let size = |&field: &Field| {
                    bytemuck::pod_read_unaligned::<u32>(self.launch.bound.image_field(index, field)).to_string()
                };
                let sizes: Vec<_> = Field::ALL[..dimensions.coordinates()].iter().map(size).collect();
                (coordinates[..sizes.len()].to_vec(), format!(", whose size is {}", sizes.join(" x ")))
            }
            _ => (coordinates[..3].to_vec(), String::new()),
        }
    }

    fn local_id_bits(&self) -> u32 {
        local_id_bits(self.part.enqueued_size)
    }

    fn global_id(&self, item: u64) -> Vec<u64> {
        let range = &self.launch.range;
        let mut group = item >> self.local_id_bits();
        let mut local = item & ((1 << self.local_id_bits()) - 1);
        let id: [u64; 3] = array::from_fn(|d| {
            let full = u64::from(self.part.enqueued_size[d]);
            let groups = range.global[d].div_ceil(full);
            let first = group % groups * full;
            // A group at the edge is smaller, unless it has been padded.
            let is_padded = self.launch.parts.iter().all(|(part, _)| u64::from(part.size[d]) == full);
            let size = if is_padded { full } else { full.min(range.global[d] - first) };
            let id = range.offset[d] + first + local % size;
            group /= groups;
            local /= size;
            id
        });
        id[..range.dimensions as usize].to_vec()
    }
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
}
