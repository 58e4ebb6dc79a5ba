//! Samplers.

use opencl_sys::*;
use scoria_runtime::image::{self, Addressing};
use scoria_runtime::{Context, Result, Sampler, ensure, error, fail};

use crate::args::{In, Out, properties};
use crate::entry::entry_points;
use crate::handle::{Handle, give};
use crate::info::Reply;

const MODES: [(cl_addressing_mode, Addressing); 5] = [
    (CL_ADDRESS_NONE, Addressing::None),
    (CL_ADDRESS_CLAMP_TO_EDGE, Addressing::ClampToEdge),
    (CL_ADDRESS_CLAMP, Addressing::Clamp),
    (CL_ADDRESS_REPEAT, Addressing::Repeat),
    (CL_ADDRESS_MIRRORED_REPEAT, Addressing::MirroredRepeat),
];

fn settings(normalized: u64, mode: u64, filter: u64) -> Result<image::Sampler> {
    ensure!(normalized <= 1, CL_INVALID_VALUE, "{normalized} is no boolean");
    let addressing = MODES.into_iter().find_map(|(known, addressing)| (mode == u64::from(known)).then_some(addressing));
    let addressing = addressing.ok_or_else(|| error!(CL_INVALID_VALUE, "there is no addressing mode {mode:#x}"))?;
    Ok(image::Sampler { normalized: normalized == 1, addressing, linear: is_linear(filter)?, blends_levels: false })
}

fn is_linear(filter: u64) -> Result<bool> {
    let is_linear = filter == u64::from(CL_FILTER_LINEAR);
    ensure!(is_linear || filter == u64::from(CL_FILTER_NEAREST), CL_INVALID_VALUE, "there is no filter {filter:#x}");
    Ok(is_linear)
}

fn filter(is_linear: bool) -> cl_filter_mode {
    if is_linear { CL_FILTER_LINEAR } else { CL_FILTER_NEAREST }
}

/// A float in a list of integers, which applications give as its bits or, being C, convert to a whole number.
///
/// Small whole numbers are the bits only of denormals, and the largest float converts to something beyond 32 bits.
fn level(value: u64) -> f32 {
    u32::try_from(value).map(f32::from_bits).ok().filter(|level| !level.is_subnormal()).unwrap_or(value as f32)
}

entry_points! {
    fn clCreateSampler(context: Handle<Context>, normalized: cl_bool, mode: cl_uint, filter: cl_uint) -> Object {
        let context = context.get()?;
        let settings = settings(normalized.into(), mode.into(), filter.into())?;
        give(Sampler::new(&context, settings, image::Sampler::ANY_LEVEL, Vec::new()))
    }

    fn clCreateSamplerWithProperties(context: Handle<Context>, list: In<cl_ulong>) -> Object {
        let context = context.get()?;
        let list = list.property_list();
        let [mut normalized, mut mode, mut filter] = [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST].map(u64::from);
        let (mut blends_levels, [mut least, mut greatest]) = (false, image::Sampler::ANY_LEVEL);
        for &[name, value] in properties(&list).ok_or_else(|| error!(CL_INVALID_VALUE, "a property is repeated"))? {
            match cl_uint::try_from(name) {
                Ok(CL_SAMPLER_NORMALIZED_COORDS) => normalized = value,
                Ok(CL_SAMPLER_ADDRESSING_MODE) => mode = value,
                Ok(CL_SAMPLER_FILTER_MODE) => filter = value,
                Ok(CL_SAMPLER_MIP_FILTER_MODE) => blends_levels = is_linear(value)?,
                Ok(CL_SAMPLER_LOD_MIN) => least = level(value),
                Ok(CL_SAMPLER_LOD_MAX) => greatest = level(value),
                _ => fail!(CL_INVALID_VALUE, "there is no sampler property {name:#x}"),
            }
        }
        ensure!(least <= greatest, CL_INVALID_VALUE, "there is no level of detail from {least} to {greatest}");
        let settings = image::Sampler { blends_levels, ..settings(normalized, mode, filter)? };
        give(Sampler::new(&context, settings, [least, greatest], list))
    }

    fn clRetainSampler(sampler: Handle<Sampler>) -> Status {
        sampler.retain()
    }

    fn clReleaseSampler(sampler: Handle<Sampler>) -> Status {
        sampler.release()
    }

    fn clGetSamplerInfo(handle: Handle<Sampler>, name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>) -> Status {
        let sampler = handle.get()?;
        let reply = Reply { room, value, size_ret };
        let image::Sampler { normalized, addressing, linear, blends_levels } = sampler.settings();
        match name {
            CL_SAMPLER_REFERENCE_COUNT => reply.one::<cl_uint>(handle.references()?),
            CL_SAMPLER_CONTEXT => reply.one(Handle::of(sampler.context())),
            CL_SAMPLER_NORMALIZED_COORDS => reply.boolean(normalized),
            CL_SAMPLER_ADDRESSING_MODE => {
                reply.one(MODES.into_iter().find(|&(_, mode)| mode == addressing).expect("every mode is listed").0)
            }
            CL_SAMPLER_FILTER_MODE => reply.one(filter(linear)),
            CL_SAMPLER_MIP_FILTER_MODE => reply.one(filter(blends_levels)),
            CL_SAMPLER_LOD_MIN => reply.one(sampler.level_range()[0]),
            CL_SAMPLER_LOD_MAX => reply.one(sampler.level_range()[1]),
            CL_SAMPLER_PROPERTIES => reply.array(sampler.property_list()),
            _ => reply.unknown(name),
        }
    }
}
