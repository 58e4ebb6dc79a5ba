//! A SPIR-V module with one function under construction, and its interned types and constants.

use rspirv::binary::Assemble;
use rspirv::dr::{self, InsertPoint, Instruction, Operand};
use rspirv::spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, GlslStd450Op, MemoryModel, Op,
    StorageClass, Word,
};
use rustc_hash::FxHashMap;
use scoria_device::Capabilities;

use crate::ir::Type;

pub struct Writer {
    builder: dr::Builder,
    glsl: Word,
    /// Whether a 64-bit integer is a vector of two words.
    pub has_pairs: bool,
    capabilities: Vec<Capability>,
    /// Types and constants, by their opcode, type and operands.
    interned: FxHashMap<(Op, Option<Word>, Vec<Word>), Word>,
    scalars: FxHashMap<Type, Word>,
    wrappers: FxHashMap<(Word, Decoration), Word>,
    extensions: Vec<&'static str>,
    interface: Vec<Word>,
    locals: Vec<Instruction>,
    blocks: Vec<dr::Block>,
}

/// Ids and literals are all one word in the binary, which is all that is made of the module.
fn operands(words: &[Word]) -> Vec<Operand> {
    words.iter().map(|&word| Operand::LiteralBit32(word)).collect()
}

impl Writer {
    pub fn new(has: &Capabilities) -> Self {
        let mut builder = dr::Builder::new();
        // The latest that Vulkan 1.1 can take.
        builder.set_version(1, 4);
        let model = if has.memory_model { MemoryModel::Vulkan } else { MemoryModel::GLSL450 };
        builder.memory_model(AddressingModel::PhysicalStorageBuffer64, model);
        let glsl = builder.ext_inst_import("GLSL.std.450");
        let mut writer = Self {
            builder,
            glsl,
            has_pairs: !has.int64,
            capabilities: vec![Capability::Shader],
            interned: FxHashMap::default(),
            scalars: FxHashMap::default(),
            wrappers: FxHashMap::default(),
            extensions: Vec::new(),
            interface: Vec::new(),
            locals: Vec::new(),
            blocks: Vec::new(),
        };
        writer.require_extension("SPV_KHR_physical_storage_buffer", Some(Capability::PhysicalStorageBufferAddresses));
        if has.memory_model {
            writer.require_extension("SPV_KHR_vulkan_memory_model", Some(Capability::VulkanMemoryModel));
        }
        let entry = writer.id();
        writer.label(entry);
        writer
    }

    pub fn id(&mut self) -> Word {
        self.builder.id()
    }

    pub fn require(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    pub fn require_extension(&mut self, name: &'static str, capability: Option<Capability>) {
        if !self.extensions.contains(&name) {
            self.extensions.push(name);
            self.builder.extension(name);
            self.capabilities.extend(capability);
        }
    }

    pub fn decorate(&mut self, target: Word, decoration: Decoration, literals: &[Word]) {
        self.builder.decorate(target, decoration, operands(literals));
    }

    pub fn decorate_member(&mut self, target: Word, member: u32, decoration: Decoration, literals: &[Word]) {
        self.builder.member_decorate(target, member, decoration, operands(literals));
    }

    /// A new type, constant or variable at module scope.
    pub fn global(&mut self, op: Op, ty: Option<Word>, words: &[Word]) -> Word {
        let id = self.id();
        self.builder.insert_types_global_values(InsertPoint::End, Instruction::new(op, ty, Some(id), operands(words)));
        id
    }

    /// The one such type or constant.
    pub fn intern(&mut self, op: Op, ty: Option<Word>, words: &[Word]) -> Word {
        let key = (op, ty, words.to_vec());
        if let Some(&id) = self.interned.get(&key) {
            return id;
        }
        let id = self.global(op, ty, words);
        self.interned.insert(key, id);
        id
    }

    pub fn scalar(&mut self, ty: Type) -> Word {
        if let Some(&id) = self.scalars.get(&ty) {
            return id;
        }
        match ty {
            Type::I8 => self.require(Capability::Int8),
            Type::I16 => self.require(Capability::Int16),
            Type::I64 if self.has_pairs => return self.vector(Type::I32, 2),
            Type::I64 => self.require(Capability::Int64),
            Type::F16 => self.require(Capability::Float16),
            Type::F64 => self.require(Capability::Float64),
            Type::Tuple | Type::Bool | Type::I32 | Type::F32 => {}
        }
        let id = match ty {
            Type::Tuple => self.global(Op::TypeVoid, None, &[]),
            Type::Bool => self.global(Op::TypeBool, None, &[]),
            _ if ty.is_float() => self.global(Op::TypeFloat, None, &[ty.bits()]),
            _ => self.global(Op::TypeInt, None, &[ty.bits(), 0]),
        };
        self.scalars.insert(ty, id);
        id
    }

    /// A vector type, or the scalar type for one component.
    pub fn vector(&mut self, ty: Type, components: u32) -> Word {
        let (ty, components) =
            if ty == Type::I64 && self.has_pairs { (Type::I32, 2 * components) } else { (ty, components) };
        let scalar = self.scalar(ty);
        if components == 1 { scalar } else { self.intern(Op::TypeVector, None, &[scalar, components]) }
    }

    pub fn array(&mut self, ty: Type, length: u32) -> Word {
        let words = [self.scalar(ty), self.u32(length)];
        self.intern(Op::TypeArray, None, &words)
    }

    /// The type of a result that has two parts.
    pub fn pair(&mut self, first: Type, second: Type) -> Word {
        let parts = [first, second].map(|part| self.scalar(part));
        self.intern(Op::TypeStruct, None, &parts)
    }

    /// The type of a block that holds one value of the type `member`, which has a decoration.
    pub fn wrapper(&mut self, member: Word, decoration: Decoration) -> Word {
        if let Some(&block) = self.wrappers.get(&(member, decoration)) {
            return block;
        }
        let block = self.global(Op::TypeStruct, None, &[member]);
        self.decorate(block, Decoration::Block, &[]);
        self.decorate_member(block, 0, Decoration::Offset, &[0]);
        self.decorate_member(block, 0, decoration, &[]);
        self.wrappers.insert((member, decoration), block);
        block
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.intern(Op::TypePointer, None, &[class as Word, pointee])
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Word {
        let id = Some(self.scalar(ty));
        match ty {
            Type::Bool => self.intern(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, id, &[]),
            Type::I64 if self.has_pairs => {
                let halves = [bits, bits >> 32].map(|half| self.u32(half as Word));
                self.intern(Op::ConstantComposite, id, &halves)
            }
            _ => {
                self.intern(Op::Constant, id, &[bits as Word, (bits >> 32) as Word][..ty.bits().div_ceil(32) as usize])
            }
        }
    }

    pub fn u32(&mut self, value: u32) -> Word {
        self.constant(Type::I32, value.into())
    }

    pub fn variable(&mut self, class: StorageClass, ty: Word) -> Word {
        let pointer = Some(self.pointer(class, ty));
        if class == StorageClass::Function {
            let id = self.id();
            self.locals.push(Instruction::new(Op::Variable, pointer, Some(id), operands(&[class as Word])));
            return id;
        }
        let id = self.global(Op::Variable, pointer, &[class as Word]);
        self.interface.push(id);
        id
    }

    /// Starts a block.
    pub fn label(&mut self, id: Word) {
        self.blocks.push(dr::Block {
            label: Some(Instruction::new(Op::Label, None, Some(id), Vec::new())),
            instructions: Vec::new(),
        });
    }

    fn append(&mut self, instruction: Instruction) {
        let last = self.blocks.len() - 1;
        self.blocks[last].instructions.push(instruction);
    }

    /// Appends an instruction that has no result.
    pub fn effect(&mut self, op: Op, words: &[Word]) {
        self.append(Instruction::new(op, None, None, operands(words)));
    }

    /// Appends an instruction whose result has the type with the id `ty`.
    pub fn typed(&mut self, op: Op, ty: Word, words: &[Word]) -> Word {
        let id = self.id();
        self.append(Instruction::new(op, Some(ty), Some(id), operands(words)));
        id
    }

    /// Appends an instruction whose result is a scalar.
    pub fn op(&mut self, op: Op, ty: Type, words: &[Word]) -> Word {
        let ty = self.scalar(ty);
        self.typed(op, ty, words)
    }

    pub fn glsl(&mut self, op: GlslStd450Op, ty: Type, args: &[Word]) -> Word {
        let ty = self.scalar(ty);
        self.glsl_typed(op, ty, args)
    }

    pub fn glsl_typed(&mut self, op: GlslStd450Op, ty: Word, args: &[Word]) -> Word {
        self.typed(Op::ExtInst, ty, &[&[self.glsl, op as Word], args].concat())
    }

    pub fn finish(mut self, modes: &[(ExecutionMode, Vec<Word>)]) -> Vec<Word> {
        let void = self.scalar(Type::Tuple);
        let ty = self.global(Op::TypeFunction, None, &[void]);
        let main = self.id();
        self.builder.entry_point(ExecutionModel::GLCompute, main, "main", &self.interface);
        modes.iter().for_each(|(mode, literals)| self.builder.execution_mode(main, *mode, literals));
        self.capabilities.iter().for_each(|&capability| self.builder.capability(capability));
        self.blocks[0].instructions.splice(..0, self.locals);
        let mut module = self.builder.module();
        module.functions.push(dr::Function {
            def: Some(Instruction::new(Op::Function, Some(void), Some(main), operands(&[0, ty]))),
            end: Some(Instruction::new(Op::FunctionEnd, None, None, Vec::new())),
            parameters: Vec::new(),
            blocks: self.blocks,
        });
        module.assemble()
    }
}
