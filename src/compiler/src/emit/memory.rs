//! Loads, stores, atomics and barriers.
//!
//! Under the Vulkan memory model a barrier publishes the accesses that are not private. Under GLSL's it only orders
//! them, and a buffer has to be coherent for work-items to see one another's writes.

use rspirv::spirv::{self, Capability, Decoration, MemoryAccess, MemorySemantics, Op as Spv, StorageClass, Word};

use super::{Emitter, storage_class};
use crate::abi::MAX_ALIGNMENT;
use crate::ir::{Access, Atomic, Op, Ordering, Place, Scope, Space, Type, Value};

/// Stands for the result of an instruction that has none.
pub(super) const NO_RESULT: Word = 0;

impl Emitter<'_> {
    /// Emits a memory instruction, or gives nothing if `value` is none that Vulkan has.
    pub(super) fn memory(&mut self, value: Value, args: &[Word]) -> Option<Word> {
        let ty = self.f.accessed_type(value);
        match self.f[value].op {
            Op::Load(access) => return self.load(access, ty, 1, args[0]),
            Op::LoadVector(access, ty, components) => return self.load(access, ty, components.into(), args[0]),
            Op::Store(access) => {
                let components = args.len() as u32 - 1;
                let pointer = self.pointer(access, ty, components, args[0])?;
                let whole = self.w.vector(ty, components);
                let stored =
                    if components == 1 { args[1] } else { self.w.typed(Spv::CompositeConstruct, whole, &args[1..]) };
                let operands = self.memory_operands(access, MemoryAccess::MAKE_POINTER_AVAILABLE);
                self.w.effect(Spv::Store, &[&[pointer, stored], &operands[..]].concat());
            }
            Op::Atomic(atomic, access, ordering) if atomic.is_float() => {
                let operand = self.w.op(Spv::Bitcast, ty.as_float(), &args[1..]);
                let old = self.atomic(atomic, access, ordering, ty.as_float(), &[args[0], operand])?;
                return Some(self.w.op(Spv::Bitcast, ty, &[old]));
            }
            Op::Atomic(atomic, access, ordering) => return self.atomic(atomic, access, ordering, ty, args),
            Op::Fence(ordering) if ordering.is_relaxed() => {}
            Op::Fence(ordering) => {
                let words = [self.scope(ordering.scope), self.semantics(ordering)];
                self.w.effect(Spv::MemoryBarrier, &words);
            }
            Op::Barrier(scope, ordering) => {
                let words = [self.scope(scope), self.scope(ordering.scope), self.semantics(ordering)];
                self.w.effect(Spv::ControlBarrier, &words);
            }
            _ => return None,
        }
        Some(NO_RESULT)
    }

    fn space(&self, access: Access) -> Space {
        match access.place {
            Place::Memory(space) => space,
            Place::Element(array) => self.f[array].space,
        }
    }

    fn pointer(&mut self, access: Access, ty: Type, components: u32, at: Word) -> Option<Word> {
        let pointee = self.w.vector(ty, components);
        let class = storage_class(self.space(access));
        let pointer = self.w.pointer(class, pointee);
        match (class, ty.bits()) {
            (StorageClass::PhysicalStorageBuffer, 8) => {
                self.w.require_extension("SPV_KHR_8bit_storage", Some(Capability::StorageBuffer8BitAccess));
            }
            (StorageClass::PhysicalStorageBuffer, 16) => self.w.require(Capability::StorageBuffer16BitAccess),
            _ => {}
        }
        let convert = if self.w.has_pairs { Spv::Bitcast } else { Spv::ConvertUToPtr };
        let is_coherent = !self.target.has.memory_model && (self.synchronizes_buffers || access.volatile);
        let decoration =
            if access.read_only { Some(Decoration::NonWritable) } else { is_coherent.then_some(Decoration::Coherent) };
        match (access.place, decoration) {
            (Place::Element(array), _) => Some(self.w.typed(Spv::AccessChain, pointer, &[self.arrays[array], at])),
            // Only a member of a block can be decorated.
            (Place::Memory(Space::Global), Some(decoration)) => {
                let block = self.w.wrapper(pointee, decoration);
                let block = self.w.pointer(class, block);
                let first = self.w.u32(0);
                let whole = self.w.typed(convert, block, &[at]);
                Some(self.w.typed(Spv::AccessChain, pointer, &[whole, first]))
            }
            (Place::Memory(Space::Global), None) => Some(self.w.typed(convert, pointer, &[at])),
            (Place::Memory(_), _) => None,
        }
    }

    fn load(&mut self, access: Access, ty: Type, components: u32, at: Word) -> Option<Word> {
        let pointer = self.pointer(access, ty, components, at)?;
        let whole = self.w.vector(ty, components);
        let operands = self.memory_operands(access, MemoryAccess::MAKE_POINTER_VISIBLE);
        Some(self.w.typed(Spv::Load, whole, &[&[pointer], &operands[..]].concat()))
    }

    /// A volatile access goes past the caches, by `coherence`, as programs written for OpenCL 1.x expect.
    fn memory_operands(&mut self, access: Access, coherence: MemoryAccess) -> Vec<Word> {
        let space = self.space(access);
        if space == Space::Private {
            return Vec::new();
        }
        let mut mask = MemoryAccess::empty();
        let mut operands = Vec::new();
        let is_shared = (self.synchronizes && !access.read_only) || access.volatile;
        mask.set(MemoryAccess::NON_PRIVATE_POINTER, is_shared && self.target.has.memory_model);
        if space == Space::Global {
            mask |= MemoryAccess::ALIGNED;
            operands.push(access.align.min(MAX_ALIGNMENT).into());
        }
        mask.set(MemoryAccess::VOLATILE, access.volatile);
        if access.volatile && self.target.has.memory_model && !self.target.bugs.fences_are_barriers {
            mask |= coherence;
            operands.push(self.scope(if space == Space::Local { Scope::Group } else { Scope::Device }));
        }
        operands.insert(0, mask.bits());
        operands
    }

    fn atomic(&mut self, atomic: Atomic, access: Access, ordering: Ordering, ty: Type, args: &[Word]) -> Option<Word> {
        if ty == Type::I64 {
            self.w.require(Capability::Int64Atomics);
        }
        let scope = if self.space(access) == Space::Local { Scope::Group } else { ordering.scope };
        let mut words = vec![self.pointer(access, ty, 1, args[0])?, self.scope(scope), self.semantics(ordering)];
        if atomic == Atomic::CompareExchange {
            words.push(self.semantics(Ordering { release: false, ..ordering }));
        }
        words.extend(&args[1..]);
        let op = match atomic {
            Atomic::Store => {
                self.w.effect(Spv::AtomicStore, &words);
                return Some(NO_RESULT);
            }
            Atomic::Load => Spv::AtomicLoad,
            Atomic::Exchange => Spv::AtomicExchange,
            Atomic::CompareExchange => Spv::AtomicCompareExchange,
            Atomic::Add => Spv::AtomicIAdd,
            Atomic::And => Spv::AtomicAnd,
            Atomic::Or => Spv::AtomicOr,
            Atomic::Xor => Spv::AtomicXor,
            Atomic::SMin => Spv::AtomicSMin,
            Atomic::SMax => Spv::AtomicSMax,
            Atomic::UMin => Spv::AtomicUMin,
            Atomic::UMax => Spv::AtomicUMax,
            Atomic::FAdd => Spv::AtomicFAddEXT,
            Atomic::FMin => Spv::AtomicFMinEXT,
            Atomic::FMax => Spv::AtomicFMaxEXT,
        };
        if atomic.is_float() {
            let (extension, capabilities) = match atomic {
                Atomic::FAdd => (
                    "SPV_EXT_shader_atomic_float_add",
                    [Capability::AtomicFloat32AddEXT, Capability::AtomicFloat64AddEXT],
                ),
                _ => (
                    "SPV_EXT_shader_atomic_float_min_max",
                    [Capability::AtomicFloat32MinMaxEXT, Capability::AtomicFloat64MinMaxEXT],
                ),
            };
            self.w.require_extension(extension, None);
            self.w.require(capabilities[usize::from(ty == Type::F64)]);
        }
        Some(self.w.op(op, ty, &words))
    }

    pub(super) fn clock(&mut self, scope: Scope) -> Word {
        self.w.require_extension("SPV_KHR_shader_clock", Some(Capability::ShaderClockKHR));
        let scope =
            self.w.u32(if scope == Scope::Subgroup { spirv::Scope::Subgroup } else { spirv::Scope::Device } as Word);
        self.w.op(Spv::ReadClockKHR, Type::I64, &[scope])
    }

    /// All kernels run in one queue family, and in the Vulkan memory model that scope needs no optional feature.
    fn scope(&mut self, scope: Scope) -> Word {
        if scope == Scope::Subgroup {
            self.w.require(Capability::GroupNonUniform);
        }
        self.w.u32(match scope {
            Scope::Subgroup => spirv::Scope::Subgroup,
            Scope::Group => spirv::Scope::Workgroup,
            Scope::Device if self.target.has.memory_model => spirv::Scope::QueueFamily,
            Scope::Device => spirv::Scope::Device,
        } as Word)
    }

    fn semantics(&mut self, ordering: Ordering) -> Word {
        use MemorySemantics as S;
        let mut semantics = match (ordering.acquire, ordering.release) {
            _ if ordering.is_relaxed() => return self.w.u32(0),
            (true, true) => S::ACQUIRE_RELEASE | S::MAKE_AVAILABLE | S::MAKE_VISIBLE,
            (true, false) => S::ACQUIRE | S::MAKE_VISIBLE,
            (false, _) => S::RELEASE | S::MAKE_AVAILABLE,
        };
        if !self.target.has.memory_model {
            semantics -= S::MAKE_AVAILABLE | S::MAKE_VISIBLE;
        }
        semantics.set(S::WORKGROUP_MEMORY, ordering.local);
        semantics.set(S::UNIFORM_MEMORY, ordering.global);
        semantics.set(S::IMAGE_MEMORY, ordering.global && self.reads_storage_images());
        self.w.u32(semantics.bits())
    }
}
