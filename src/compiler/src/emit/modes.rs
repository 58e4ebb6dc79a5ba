//! The execution modes: what the shader relies on beyond Vulkan's defaults.

use rspirv::spirv::{Capability, ExecutionMode, Word};
use scoria_device::Reconvergence;

use super::Emitter;
use crate::ir::{Op, Type};
use crate::target::Options;

impl Emitter<'_> {
    pub(super) fn execution_modes(&mut self, options: &Options) -> Vec<(ExecutionMode, Vec<Word>)> {
        let f = self.f;
        let has = self.target.has;
        let mut modes =
            vec![(ExecutionMode::LocalSize, self.abi.shape.unwrap_or([self.abi.invocations, 1, 1]).to_vec())];
        // The floats within an estimate of a double do not count: to keep their denormals would cost for nothing.
        for ty in [Type::F16, Type::F32, Type::F64].into_iter().filter(|&ty| f.nodes.values().any(|node| node.ty == ty))
        {
            let Some(needed) = ty.float_modes(self.target, options) else { continue };
            let wanted = [
                (
                    needed.preserve_specials,
                    ExecutionMode::SignedZeroInfNanPreserve,
                    Capability::SignedZeroInfNanPreserve,
                ),
                (needed.preserve_denormals, ExecutionMode::DenormPreserve, Capability::DenormPreserve),
                (needed.flush_denormals, ExecutionMode::DenormFlushToZero, Capability::DenormFlushToZero),
                (needed.round_to_even, ExecutionMode::RoundingModeRTE, Capability::RoundingModeRTE),
            ];
            for (_, mode, capability) in wanted.into_iter().filter(|(is_wanted, ..)| *is_wanted) {
                self.w.require(capability);
                modes.push((mode, vec![ty.bits()]));
            }
        }

        let reconvergence = match has.reconvergence {
            _ if !f.nodes.values().any(|node| matches!(node.op, Op::Subgroup(_))) => None,
            Reconvergence::OfGroups => None,
            Reconvergence::OfSubgroups => {
                Some(("SPV_KHR_subgroup_uniform_control_flow", ExecutionMode::SubgroupUniformControlFlowKHR))
            }
            Reconvergence::Maximal => Some(("SPV_KHR_maximal_reconvergence", ExecutionMode::MaximallyReconvergesKHR)),
        };
        if let Some((extension, mode)) = reconvergence {
            self.w.require_extension(extension, None);
            modes.push((mode, Vec::new()));
        }
        modes
    }
}
