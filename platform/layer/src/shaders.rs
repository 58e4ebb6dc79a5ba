//! What happens to a shader on its way to lavapipe.

use std::{process, slice};

use ash::vk;
use rspirv::binary::Assemble;
use rspirv::dr::{self, Module, Operand};
use rspirv::spirv::{Capability, GlslStd450Op as Glsl, Op};

use crate::profile::{Arithmetic, Vendor, profile};
use crate::{chain, inexact, miscompiled};

pub unsafe extern "system" fn create_module(
    device: vk::Device,
    info: *const vk::ShaderModuleCreateInfo<'_>,
    callbacks: *const vk::AllocationCallbacks<'_>,
    module: *mut vk::ShaderModule,
) -> vk::Result {
    // SAFETY: the arguments are valid for this call, and the new code outlives it.
    unsafe {
        let create = chain::device(device).next.fp_v1_0().create_shader_module;
        match dr::load_words(slice::from_raw_parts((*info).p_code, (*info).code_size / 4)) {
            Ok(shader) => create(device, &(*info).code(&adapt(shader).assemble()), callbacks, module),
            Err(_) => vk::Result::ERROR_INVALID_SHADER_NV,
        }
    }
}

fn adapt(mut shader: Module) -> Module {
    let profile = profile();
    if profile.vendor == Some(Vendor::Nvidia)
        && let Some(form) = miscompiled::find(&shader)
    {
        // An error would only make Scoria try again in another way, and the test would pass.
        eprintln!("NVIDIA's driver would get this shader wrong: it has {form}");
        process::abort();
    }
    if profile.arithmetic != Arithmetic::Unchanged {
        shader = inexact::rewrite(shader, profile.arithmetic);
    }
    if profile.has_fma_instruction {
        replace_fma_instruction(&mut shader);
    }
    shader
}

/// Lavapipe lacks `OpFmaKHR`, but fuses the `Fma` of GLSL.
fn replace_fma_instruction(shader: &mut Module) {
    shader.capabilities.retain(|it| it.operands != [Operand::Capability(Capability::FMAKHR)]);
    shader.extensions.retain(|it| it.operands != [Operand::LiteralString("SPV_KHR_fma".into())]);
    let Some(glsl) = shader.ext_inst_imports.first().and_then(|import| import.result_id) else { return };
    for fma in shader.all_inst_iter_mut().filter(|it| it.class.opcode == Op::FmaKHR) {
        let operands = [&[Operand::IdRef(glsl), Operand::LiteralExtInstInteger(Glsl::Fma as u32)], &fma.operands[..]];
        *fma = dr::Instruction::new(Op::ExtInst, fma.result_type, fma.result_id, operands.concat());
    }
}
