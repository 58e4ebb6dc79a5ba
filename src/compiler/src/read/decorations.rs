//! The decorations that affect meaning. The rest are hints.

use rspirv::spirv::{Decoration, FunctionParameterAttribute, LinkageType};

use super::decode::{Instruction, Result};
use super::marks;
use crate::Problem;
use crate::ir::Linkage;
use crate::signature::Qualifiers;

#[derive(Clone, Debug, Default)]
pub struct Decorations {
    pub linkage: Linkage,
    pub built_in: Option<u32>,
    pub spec_id: Option<u32>,
    pub alignment: Option<u32>,
    pub rounding: Option<u32>,
    pub saturated: bool,
    pub no_signed_wrap: bool,
    pub packed: bool,
    pub by_value: bool,
    pub qualifiers: Qualifiers,
    /// A kernel's `vec_type_hint` as the source spelled it, which binaries from earlier releases hold.
    pub type_hint: Option<String>,
}

impl Decorations {
    /// Takes in the decorations of a group.
    pub fn merge(&mut self, group: Self) {
        if self.linkage == Linkage::Internal {
            self.linkage = group.linkage;
        }
        self.built_in = self.built_in.or(group.built_in);
        self.spec_id = self.spec_id.or(group.spec_id);
        self.alignment = self.alignment.or(group.alignment);
        self.rounding = self.rounding.or(group.rounding);
        self.saturated |= group.saturated;
        self.no_signed_wrap |= group.no_signed_wrap;
        self.packed |= group.packed;
        self.by_value |= group.by_value;
        self.qualifiers.constant |= group.qualifiers.constant;
        self.qualifiers.restrict |= group.qualifiers.restrict;
        self.qualifiers.volatile |= group.qualifiers.volatile;
    }

    /// Takes in an `OpDecorate`.
    pub fn add(&mut self, decorate: Instruction) -> Result<()> {
        let operand = || decorate.word(2);
        match Decoration::from_u32(decorate.word(1)?) {
            Some(Decoration::LinkageAttributes) => {
                let (name, next) = decorate.string(2)?;
                self.linkage = marks::linkage(match LinkageType::from_u32(decorate.word(next)?) {
                    Some(LinkageType::Import) => Linkage::Import(name),
                    Some(LinkageType::Export) => Linkage::Export(name),
                    Some(LinkageType::LinkOnceODR) => Linkage::Weak(name),
                    _ => return Err(Problem::Invalid("unknown linkage type")),
                });
            }
            Some(Decoration::UserSemantic) => {
                let hint = decorate.string(2)?.0.strip_prefix("vec_type_hint=").map(str::to_owned);
                self.type_hint = hint.or(self.type_hint.take());
            }
            Some(Decoration::BuiltIn) => self.built_in = Some(operand()?),
            Some(Decoration::SpecId) => self.spec_id = Some(operand()?),
            Some(Decoration::Alignment) => self.alignment = Some(operand()?).filter(|align| align.is_power_of_two()),
            Some(Decoration::FPRoundingMode) if operand()? < 4 => self.rounding = Some(operand()?),
            Some(Decoration::FPRoundingMode) => return Err(Problem::Invalid("unknown rounding mode")),
            Some(Decoration::SaturatedConversion) => self.saturated = true,
            Some(Decoration::NoSignedWrap) => self.no_signed_wrap = true,
            Some(Decoration::CPacked) => self.packed = true,
            Some(Decoration::Restrict) => self.qualifiers.restrict = true,
            Some(Decoration::Volatile) => self.qualifiers.volatile = true,
            Some(Decoration::FuncParamAttr) => match FunctionParameterAttribute::from_u32(operand()?) {
                Some(FunctionParameterAttribute::ByVal) => self.by_value = true,
                Some(FunctionParameterAttribute::NoAlias) => self.qualifiers.restrict = true,
                Some(FunctionParameterAttribute::NoWrite) => self.qualifiers.constant = true,
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }
}
