//! The built-in variables behind OpenCL's work-item functions.

use rspirv::spirv::BuiltIn;

use super::Definition;
use super::decode::{Id, Result, unsupported};
use super::function::Translator;
use super::memory::Pointer;
use crate::Problem;
use crate::ir::{Access, Op, Query, Space, Type, Values};

pub fn query(built_in: u32) -> Result<Query> {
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
        let Some(&Definition::BuiltIn(ty, query)) = self.module.definitions.get(&variable) else { return Ok(None) };
        // LLVM turns `get_global_size(7)` into an extract past the vector's end, and OpenCL defines the answer.
        let counts =
            matches!(query, Query::GlobalSize | Query::LocalSize | Query::EnqueuedLocalSize | Query::GroupCount);
        self.beyond.insert(result, counts.into());
        self.query(query, ty).map(Some)
    }

    /// The address of a private copy of `variable`, if it is a built-in.
    pub(super) fn built_in_pointer(&mut self, variable: Id) -> Result<Option<Pointer>> {
        let Some(&Definition::BuiltIn(ty, query)) = self.module.definitions.get(&variable) else { return Ok(None) };
        let copy = self.temporary(variable, ty)?;
        for (lane, (ty, offset)) in self.query(query, ty)?.into_iter().zip(self.module.lanes(ty)?) {
            let address = self.b.offset(copy, offset);
            self.b.store(Access::new(Space::Private, ty.bytes()), address, lane);
        }
        Ok(Some(Pointer { address: copy, space: Space::Private, pointee: ty }))
    }

    fn query(&mut self, query: Query, ty: Id) -> Result<Values> {
        let (ty, count @ (1 | 3)) = self.module.shape(ty)? else { return Err(Problem::Types) };
        let lane = |dimension| {
            let wide = self.b.leaf(Op::Query(query, dimension), Type::I64);
            self.b.unsigned(wide, ty)
        };
        Ok((0..count as u8).map(lane).collect())
    }
}
