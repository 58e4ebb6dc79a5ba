//! The built-in variables behind OpenCL's work-item functions.

use rspirv::spirv::BuiltIn;

use super::Definition;
use super::decode::{Id, Result, unsupported};
use super::function::Translator;
use super::memory::Pointer;
use crate::Problem;
use crate::ir::{Access, Op, Query, Space, Type, Values};

/// What a built-in variable holds.
#[derive(Clone, Copy)]
pub enum Meaning {
    Query(Query),
    /// The ballot that this function of the library gives.
    Mask(&'static str),
}

pub fn meaning(built_in: u32) -> Result<Meaning> {
    Ok(match BuiltIn::from_u32(built_in) {
        Some(BuiltIn::SubgroupEqMask) => Meaning::Mask("ballot_eq"),
        Some(BuiltIn::SubgroupGeMask) => Meaning::Mask("ballot_ge"),
        Some(BuiltIn::SubgroupGtMask) => Meaning::Mask("ballot_gt"),
        Some(BuiltIn::SubgroupLeMask) => Meaning::Mask("ballot_le"),
        Some(BuiltIn::SubgroupLtMask) => Meaning::Mask("ballot_lt"),
        _ => Meaning::Query(query(built_in)?),
    })
}

fn query(built_in: u32) -> Result<Query> {
    Ok(match BuiltIn::from_u32(built_in) {
        Some(BuiltIn::GlobalInvocationId) => Query::GlobalId,
        Some(BuiltIn::LocalInvocationId) => Query::LocalId,
        Some(BuiltIn::WorkgroupId) => Query::GroupId,
        Some(BuiltIn::GlobalSize) => Query::GlobalSize,
        Some(BuiltIn::WorkgroupSize) => Query::LocalSize,
        Some(BuiltIn::EnqueuedWorkgroupSize) => Query::EnqueuedLocalSize,
        Some(BuiltIn::NumWorkgroups) => Query::GroupCount,
        Some(BuiltIn::GlobalOffset) => Query::GlobalOffset,
        Some(BuiltIn::WorkDim) => Query::WorkDim,
        Some(BuiltIn::GlobalLinearId) => Query::GlobalLinearId,
        Some(BuiltIn::LocalInvocationIndex) => Query::LocalLinearId,
        Some(BuiltIn::SubgroupSize) => Query::SubgroupSize,
        Some(BuiltIn::SubgroupMaxSize) => Query::SubgroupMaxSize,
        Some(BuiltIn::NumSubgroups) => Query::SubgroupCount,
        Some(BuiltIn::NumEnqueuedSubgroups) => Query::EnqueuedSubgroupCount,
        Some(BuiltIn::SubgroupId) => Query::SubgroupId,
        Some(BuiltIn::SubgroupLocalInvocationId) => Query::SubgroupLocalId,
        other => return Err(unsupported("the built-in", other, built_in)),
    })
}

impl Translator<'_> {
    /// The value of `variable`, if it is a built-in, which is to have the id `result`.
    pub(super) fn load_built_in(&mut self, variable: Id, result: Id) -> Result<Option<Values>> {
        let Some(&Definition::BuiltIn(ty, meaning)) = self.module.definitions.get(&variable) else { return Ok(None) };
        // LLVM turns `get_global_size(7)` into an extract past the vector's end, and OpenCL defines the answer.
        let counts = matches!(
            meaning,
            Meaning::Query(Query::GlobalSize | Query::LocalSize | Query::EnqueuedLocalSize | Query::GroupCount)
        );
        self.beyond.insert(result, counts.into());
        self.built_in(meaning, ty).map(Some)
    }

    /// The address of a private copy of `variable`, if it is a built-in.
    pub(super) fn built_in_pointer(&mut self, variable: Id) -> Result<Option<Pointer>> {
        let Some(&Definition::BuiltIn(ty, meaning)) = self.module.definitions.get(&variable) else { return Ok(None) };
        let copy = self.temporary(variable, ty)?;
        for (component, (ty, offset)) in self.built_in(meaning, ty)?.into_iter().zip(self.module.components(ty)?) {
            let address = self.b.offset(copy, offset);
            self.b.store(Access::new(Space::Private, ty.bytes()), address, component);
        }
        Ok(Some(Pointer { address: copy, space: Space::Private, pointee: ty }))
    }

    fn built_in(&mut self, meaning: Meaning, ty: Id) -> Result<Values> {
        let query = match meaning {
            Meaning::Query(query) => query,
            Meaning::Mask(name) => return self.builtin(name, &[]),
        };
        let (ty, count @ (1 | 3)) = self.module.shape(ty)? else { return Err(Problem::Types) };
        let component = |dimension| {
            let wide = self.b.leaf(Op::Query(query, dimension), Type::I64);
            self.b.unsigned(wide, ty)
        };
        Ok((0..count as u8).map(component).collect())
    }
}
