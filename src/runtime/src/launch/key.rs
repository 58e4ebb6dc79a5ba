//! The second step of a launch: what of it is compiled into a shader.

use scoria_compiler::abi::check::Site;
use scoria_compiler::abi::image::ImageKey;
use scoria_compiler::abi::{LaunchKey, MAX_ALIGNMENT, MAX_OBJECT_BYTES, Usage};
use scoria_compiler::signature::{ParameterKind, Signature};
use scoria_compiler::target::Target;
use smallvec::SmallVec;

use super::bind::{Bound, Reached};
use super::escape::{self, Distances};
use super::pointers::Pointers;
use super::range::{Division, Part};
use crate::device::Device;
use crate::memory::Span;
use crate::shader::texture;

/// With fewer work-items, the atomics on a pipe take less time than advancing its counter afterwards would.
const MANY_CLAIMS: u64 = 1 << 14;

/// All that a key follows from, but for the part of the range.
pub(super) struct Facts<'a> {
    pub target: &'a Target,
    pub signature: &'a Signature,
    pub usage: &'a Usage,
    pub bound: &'a Bound,
    pub division: &'a Division,
    pub program_data: Option<Span>,
    /// The bytes of `local` memory that the launch leaves unused.
    pub spare_local_bytes: u64,
    pub address_tag: u64,
    pub checks_races: bool,
    pub in_bounds: Vec<Site>,
}

pub(super) fn key(facts: &Facts, part: &Part) -> LaunchKey {
    let &Facts { target: Target { tuning, .. }, bound, division: Division { range, padded, .. }, .. } = facts;
    let arguments = bound.memory.iter().take_while(|reached| reached.argument.is_some());
    let pointers = Pointers::of(bound, facts.signature, facts.usage, facts.program_data.as_ref());
    let alignment_bits = bound.spans().fold(0, |bits, span| bits | span.address()).trailing_zeros();
    let distances = escape::distances(bound, &pointers, facts.usage, tuning);
    let knows_distances = distances == Distances::Any;
    let work_items = range.work_items();
    let pipes = arguments.clone().filter(|reached| reached.span.packet_size().is_some());
    let (images, takes_any_sampler) = images(facts);
    let samplers = (0..).zip(&facts.signature.parameters).filter(|(_, it)| it.kind == ParameterKind::Sampler);
    LaunchKey {
        group_size: part.size,
        enqueued_group_size: part.enqueued_size,
        local_sizes: rounded_up(&bound.local_sizes, facts.spare_local_bytes),
        packet_sizes: arguments.clone().filter_map(|reached| reached.span.packet_size()).collect(),
        images,
        samplers: samplers.take_while(|_| !takes_any_sampler).map(|(index, _)| bound.sampler(index)).collect(),
        offset: range.offset != [0; 3] || part.first != [0; 3] || part.stride != part.count,
        wide: range.is_wide(),
        padded: *padded,
        irregular: (tuning.load_windows || tuning.interleave_items) && bound.spans().any(is_irregular),
        knows_distances,
        may_load_distances: distances == Distances::Loaded,
        embeds_pointers: !bound.embedded.is_empty() && pointers.are_resolved(),
        has_far_objects: tuning.counts_on_near_objects() && !pointers.are_near(),
        overlapping: if tuning.follows_overlaps() || facts.checks_races {
            pointers.overlapping()
        } else {
            SmallVec::new()
        },
        has_unaligned_pointers: tuning.resolves_pointers() && !pointers.are_aligned(),
        least_alignment: (alignment_bits < MAX_ALIGNMENT.ilog2()).then(|| 1 << alignment_bits),
        is_large: tuning.large_launch().is_some_and(|least| work_items >= least),
        claims_by_position: pipes.clone().next().is_some()
            && (MANY_CLAIMS..1 << 31).contains(&work_items)
            && facts.division.parts.len() == 1
            && !facts.usage.enqueues
            && !facts.signature.is_block
            && pipes.clone().all(|own| pipes.clone().filter(|other| conflict(own, other)).count() == 1),
        constants: SmallVec::new(),
        address_tag: facts.address_tag,
        in_bounds: facts.in_bounds.clone(),
    }
}

fn conflict(own: &Reached, other: &Reached) -> bool {
    (own.writes || other.writes) && own.access().conflicts_with(&other.access())
}

/// The key of each image, and whether they all take their samplers as data.
fn images(Facts { target, signature, usage, bound, .. }: &Facts) -> (SmallVec<[ImageKey; 8]>, bool) {
    let mut takes_any_sampler = true;
    let key_of = |reached: &Reached| {
        let image = reached.span.image()?;
        let ParameterKind::Image(dimensions, access) = signature.parameters[reached.argument? as usize].kind else {
            return None;
        };
        let view = texture::Request { format: image.format(), dimensions, access, wants_bits: usage.takes_raw_pixels };
        let path = texture::path_to(reached.span.allocation(), &target.probed, view);
        let key = ImageKey::new(path, image.format(), image.levels() as u8, access);
        takes_any_sampler &= key.takes_any_sampler(dimensions, access);
        Some(key)
    };
    (bound.memory.iter().filter_map(key_of).collect(), takes_any_sampler)
}

fn is_irregular(span: &Span) -> bool {
    span.allocation().is_imported() || span.allocation().size() > MAX_OBJECT_BYTES
}

/// The sizes of `local` arguments, rounded up so that nearby ones share a pipeline, as far as `spare` bytes allow.
///
/// A size keeps its first three bits. So a group takes at most a quarter more, and the usual sizes take nothing more.
fn rounded_up(sizes: &[u64], mut spare: u64) -> SmallVec<[u32; 8]> {
    let round = |&size: &u64| {
        let rounded = size.next_multiple_of((size.next_power_of_two() / 8).max(Device::BUFFER_ALIGNMENT));
        let Some(left) = spare.checked_sub(rounded - size) else { return size as u32 };
        spare = left;
        rounded as u32
    };
    sizes.iter().map(round).collect()
}
