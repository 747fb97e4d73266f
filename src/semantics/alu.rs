//! An ALU operation apart from its encoding, and where its sources stand in an instruction.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Formula, Op, Ty};
use crate::mir::{Inst, Operand};
use crate::target::{InstDesc, OpName, OperandType};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Alu {
    pub unit: Unit,
    pub formula: Formula,
    /// Of one element, where there are several.
    pub result: Ty,
    pub source: Ty,
    pub flag: Flag,
    pub order: Order,
    pub packing: Packing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Scalar,
    Vector,
}

/// What it leaves in SCC, or for each lane in a lane mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    None,
    NonZero,
    /// The carry or borrow of an unsigned type, or the overflow of a signed one.
    Overflow,
    /// Whether a minimum or maximum took its first source.
    TookFirst,
    /// The result itself, which goes to no other register.
    Result,
    /// Whether `V_DIV_SCALE` scaled the quotient.
    Scaled,
}

/// How the formula's sources follow from the instruction's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    AsWritten,
    /// The first two change places.
    Reversed,
    /// The result's old value comes first.
    AfterResult,
    /// The result's old value comes last.
    BeforeResult,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    Single,
    /// The formula is applied to each half.
    Pair,
    /// Each source is a half or a single float, and the result is narrowed to this type.
    Mixed(Ty, Half),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    Low,
    High,
}

/// A source, with the bits of the `src_modifiers` operand before it.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub operand: Operand,
    pub modifiers: Option<i64>,
}

pub type Sources = SmallVec<[Source; 4]>;

impl Alu {
    /// The sources in the formula's order. Where [`Formula::takes_flag`] and they are one short of
    /// [`Formula::arity`], the last is SCC or VCC.
    pub fn sources(&self, inst: &Inst, desc: InstDesc) -> Sources {
        self.sources_among(inst, desc, desc.num_defs()..desc.num_operands())
    }

    pub(super) fn sources_among(&self, inst: &Inst, desc: InstDesc, all: Range<usize>) -> Sources {
        use OpName::*;
        let (mut sources, mut modifiers) = (Sources::new(), None);
        for (&operand, slot) in
            inst.operands.iter().zip(desc.operands()).take(all.end).skip(all.start)
        {
            let operand = match (slot.name(), operand) {
                _ if slot.ty() == OperandType::InputMods => {
                    modifiers = operand.imm();
                    continue;
                }
                (Some(Simm16), Operand::Imm(bits)) if self.source.is_signed() => {
                    Operand::Imm((bits as i16).into())
                }
                (Some(Simm16), Operand::Imm(bits)) => Operand::Imm((bits as u16).into()),
                (
                    None
                    | Some(
                        Src | Src0 | Src1 | Src2 | Imm | Sdst | SdstIn | Bitop3 | Src0X | Vsrc1X
                        | Src2X | Src0Y | Vsrc1Y | Src2Y | ImmX | ImmDeferred,
                    ),
                    _,
                ) => operand,
                _ => continue,
            };
            sources.push(Source { operand, modifiers: modifiers.take() });
        }
        let result = inst.operands.first().map(|&operand| Source { operand, modifiers: None });
        match self.order {
            Order::Reversed if sources.len() >= 2 => sources.swap(0, 1),
            Order::AfterResult => sources.insert_many(0, result),
            Order::BeforeResult if sources.len() < self.formula.arity() => sources.extend(result),
            _ => {}
        }
        sources
    }

    pub fn is_reversed(&self) -> bool {
        self.order == Order::Reversed
    }

    /// The type of the formula's source `index`.
    pub fn source_ty(&self, index: usize) -> Ty {
        use Formula::*;
        let count = Ty::unsigned(self.source.bits.min(32));
        match (self.formula, index) {
            _ if self.formula.takes_flag() && index + 1 == self.formula.arity() => Ty::BOOL,
            (Apply(Op::Shl | Op::Shr) | Nested(Op::Shl, _) | Apply(Op::Class), 1) => count,
            (ScalarExtract | TestBit(_) | SetBit(_), 1) | (Mask, _) => count,
            (Ldexp, 1) => Ty::signed(count.bits),
            (MultiplyAdd | Dot(..), 2) => self.result,
            (Dot(..) | Sad(_) | InsertByte, 1..) | (Dot(..) | Sad(_), 0) => Ty::U32,
            (PackSaturated | ConvertElement(_), 0) => Ty::U32,
            (Align(_), 2) | (UnpackConvert, 0) => Ty::U16,
            (ScaledConvert, 0) => Ty::unsigned(2 * self.source.bits),
            (ScaledConvert, 1) => Ty::F32,
            (Bitop3, 3) => Ty::U8,
            _ => self.source,
        }
    }
}
