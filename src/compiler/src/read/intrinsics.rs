//! The functions that the builtin library declares in order to reach IR operations.

use super::decode::Result;
use super::function::Translator;
use crate::Problem;
use crate::ir::{Collective, Op, Scan, Type, Value, Values};

impl Translator<'_> {
    pub(super) fn intrinsic(&mut self, name: &str, args: &[Value], returns: &[Type]) -> Result<Values> {
        let unknown = || Problem::Unsupported(format!("the intrinsic {name}"));
        if name == "__ir_release_mailbox" {
            self.b.push(Op::ReleaseMailbox, Type::Tuple, args);
            return Ok(Values::new());
        }
        if let Some(op) = name.strip_prefix("__ir_texture_") {
            let texel = self.b.push(Op::Texture(op.parse().map_err(|_| unknown())?), Type::Tuple, args);
            return Ok((0..)
                .zip(returns)
                .map(|(component, &ty)| self.b.push(Op::Extract(component), ty, &[texel]))
                .collect());
        }
        let &[ty] = returns else { return Err(unknown()) };
        let result = match name.strip_prefix("__ir_") {
            None => self.b.leaf(Op::Fact(name.trim_start_matches('_').parse().map_err(|_| unknown())?), ty),
            Some("mailbox") => {
                let bytes = args.first().and_then(|&bytes| self.b.bits(bytes)).ok_or_else(unknown)?;
                self.b.leaf(Op::Mailbox(bytes as u32), ty)
            }
            Some("pipe_claim") => self.b.push(Op::PipeClaim, ty, args),
            Some("subgroup_elect") => self.b.push(Op::Subgroup(Collective::Elect), ty, args),
            Some("subgroup_count") => self.b.push(Op::Subgroup(Collective::Count(Scan::Reduce)), ty, args),
            Some("subgroup_rank") => self.b.push(Op::Subgroup(Collective::Count(Scan::Exclusive)), ty, args),
            Some(typed) => {
                let name = typed.rsplit_once('_').ok_or_else(unknown)?.0;
                let op = match name.split_once('_') {
                    Some(("subgroup", "first")) => Op::Subgroup(Collective::First),
                    Some(("subgroup", "all_equal")) => Op::Subgroup(Collective::AllEqual),
                    Some(("shuffle", _)) => Op::Subgroup(Collective::Shuffle),
                    Some((scan, alu)) if let (Ok(scan), Ok(alu)) = (scan.parse(), alu.parse()) => {
                        Op::Subgroup(Collective::Combine(alu, scan))
                    }
                    _ => Op::Alu(name.parse().map_err(|_| unknown())?),
                };
                self.b.push(op, ty, args)
            }
        };
        Ok(Values::from_slice(&[result]))
    }
}
