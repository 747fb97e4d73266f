//! The forms of an ALU operation: modifiers, SDWA, DPP, halves, packed and mixed math, VOPD.

use smallvec::SmallVec;

use super::Step;
use super::bits::Bits;
use crate::mir::Operand;
use crate::semantics::{
    Alu, Computed, Flag, Formula, Half, Holding, Meaning, Op, Overflow, Packing, Saved, Source,
    Sources, Ty, Unit, Value,
};
use crate::target::{Generation, InstKind, OpName, reg};

/// The bits of a `src_modifiers` operand.
pub mod modifier {
    pub const NEG: i64 = 1;
    pub const ABS: i64 = 2;
    /// In packed math.
    pub const NEG_HI: i64 = ABS;
    pub const OP_SEL: i64 = 4;
    pub const OP_SEL_HI: i64 = 8;
    /// On the first source, outside packed math.
    pub const DST_OP_SEL: i64 = OP_SEL_HI;
    /// Up to LLVM 20, `NEG` on an integer means this.
    pub const SEXT: i64 = 16;
}
use modifier::*;

const SDWA_DWORD: i64 = 6;
const SDWA_SIGN_EXTEND: i64 = 1;
const SDWA_PRESERVE: i64 = 2;

type Inputs<'d> = SmallVec<[Value<'d>; 4]>;

impl<'d> Step<'d> {
    /// Returns the flag, as it was written.
    pub fn alu(self, mut alu: Alu) -> Meaning<Option<Value<'d>>> {
        let sources = alu.sources(self.inst, self.desc);
        if let Formula::Dot(count @ 4.., _) = alu.formula
            && self.inst.opcode.name().contains("_IU")
        {
            let ty = |source: &Source| signed_if(has(source, NEG), alu.source);
            let (a, b) = sources.first().zip(sources.get(1)).ok_or("it lacks an operand")?;
            (alu.source, alu.formula) = (ty(a), Formula::Dot(count, ty(b)));
        }
        let (moved, enabled) = self.dpp_source()?.unzip();
        let Computed { value, flag } = match alu.packing {
            Packing::Pair if moved.is_some() => return Err("its DPP is not modelled".into()),
            Packing::Pair => self.packed(&alu, &sources)?,
            _ => self.compute(&alu, self.inputs(&alu, &sources, moved)?)?,
        };
        if alu.flag != Flag::Result {
            let mut bits = self.placed(&alu, &sources, value)?;
            if let Some(enabled) = enabled {
                bits = bits.or_else(enabled, &self.bits(self.old_result()?)?);
            }
            self.set(self.operand(0)?, bits)?;
        }
        let flag = flag.map(|flag| enabled.map_or(flag, |enabled| enabled & flag));
        flag.map(|flag| self.set_flag(&alu, flag)).transpose()
    }

    pub fn compare_exec(self, alu: Alu) -> Meaning {
        self.set_exec(self.alu(alu)?.ok_or("it compares nothing")?)
    }

    pub fn dual(self, x: Alu, y: Alu) -> Meaning {
        let middle = self.desc.index_of(OpName::Src0Y).ok_or("it lacks an operand")?;
        for (index, alu, all) in [(0, x, 2..middle), (1, y, middle..self.desc.num_operands())] {
            let sources = alu.sources_among(self.inst, self.desc, all);
            let value = self.compute(&alu, self.inputs(&alu, &sources, None)?)?.value;
            self.set(self.operand(index)?, value)?;
        }
        Ok(())
    }

    pub fn save_exec(self, alu: Alu, saved: Saved) -> Meaning {
        let ty = Ty::unsigned(self.place(self.operand(0)?)?.bits.min(64) as u8);
        let exec = if ty.bits == 64 { reg::EXEC } else { reg::EXEC_LO };
        let (alu, old) = (Alu { result: ty, source: ty, ..alu }, self.register(exec));
        let Computed { value, flag } =
            self.compute(&alu, [self.value(self.operand(1)?, ty)?, old].into_iter().collect())?;
        self.set(self.operand(0)?, if saved == Saved::Old { old } else { value })?;
        self.set_register(exec, value)?;
        flag.map_or(Ok(()), |flag| self.set_register(reg::SCC, flag))
    }

    /// The formula, and then the output modifier and the clamp.
    fn compute(self, alu: &Alu, inputs: Inputs<'d>) -> Meaning<Computed<'d>> {
        let is_clamped = self.field(OpName::Clamp) != 0 && alu.flag != Flag::Result;
        let saturates = is_clamped && !alu.result.is_float();
        let overflow = if saturates { Overflow::Saturate } else { Overflow::Wrap };
        let ids: SmallVec<[_; 4]> = inputs.iter().map(|input| input.id).collect();
        let mut computed = (alu.evaluate(self.domain, &ids, overflow)).ok_or(if saturates {
            "its clamp is not modelled"
        } else {
            "its sources do not fit"
        })?;
        if let Packing::Mixed(ty, _) = alu.packing {
            computed.value = computed.value.to(ty);
        }
        let omod = [0, 1, 2, -1][self.field(OpName::Omod) as usize & 3];
        if alu.result.is_float() && (omod != 0 || is_clamped) {
            if !computed.value.ty.is_float() {
                return Err("its output modifiers are not modelled".into());
            }
            let scaled =
                if omod == 0 { computed.value } else { computed.value.unary(Op::Omod(omod)) };
            computed.value = if is_clamped { scaled.unary(Op::Clamp) } else { scaled };
        }
        computed.value = self.machine_result(&inputs, computed.value);
        Ok(computed)
    }

    /// The sources with their modifiers. `moved` stands for `src0` where DPP has moved it.
    fn inputs(self, alu: &Alu, sources: &Sources, moved: Option<Value<'d>>) -> Meaning<Inputs<'d>> {
        let written = |index| if alu.is_reversed() && index < 2 { 1 - index } else { index };
        let mut inputs = Inputs::new();
        for (index, source) in sources.iter().enumerate() {
            let ty = alu.source_ty(index);
            inputs.push(match (written(index), moved) {
                _ if ty == Ty::BOOL
                    && (alu.unit == Unit::Vector
                        || self.holding(self.operand(0)?) == Holding::Vector) =>
                {
                    self.condition(&source.operand)?
                }
                _ if ty == Ty::BOOL => self.value(&source.operand, self.mask_ty())?.is_nonzero(),
                (0, Some(moved)) => self.input(alu, ty, 0, source, moved)?,
                (position, _) => {
                    self.input(alu, ty, position, source, self.value(&source.operand, Ty::U64)?)?
                }
            });
        }
        if alu.formula.takes_flag() && inputs.len() + 1 == alu.formula.arity() {
            inputs.push(match alu.unit {
                Unit::Scalar => self.register(reg::SCC),
                Unit::Vector => self.lane_bit(self.register(self.target.vcc())),
            });
        }
        Ok(inputs)
    }

    fn input(
        self,
        alu: &Alu,
        ty: Ty,
        position: usize,
        source: &Source,
        raw: Value<'d>,
    ) -> Meaning<Value<'d>> {
        let takes_signs = ty.is_float() || alu.formula == Formula::Select;
        let is_packed = self.desc.kind().contains(InstKind::VOP3P);
        let selector =
            [OpName::Src0Sel, OpName::Src1Sel].get(position).and_then(|&it| self.named(it));
        let value = match (alu.formula, selector.and_then(Operand::imm)) {
            (_, Some(selector @ ..SDWA_DWORD)) => {
                let (offset, part) = sdwa_part(selector);
                let is_signed = has(source, SEXT) || !takes_signs && has(source, NEG);
                raw.cast(Ty::U32).field(offset, signed_if(is_signed, part)).to(Ty::U32).cast(ty)
            }
            (Formula::Dot(2, _), _) if position < 2 && is_packed => {
                let [low, high] = halves(source, raw, alu.source);
                return Ok(low.concat(high));
            }
            (Formula::Dot(2, _), _) if position < 2 && has(source, NEG | ABS | OP_SEL) => {
                return Err("its source modifiers are not modelled".into());
            }
            _ if matches!(alu.packing, Packing::Mixed(..)) && has(source, OP_SEL_HI) => {
                self.half_of(source, raw, Ty::F16).to(ty)
            }
            _ if ty.is_float() && ty.bits == 8 => {
                if has(source, !0) {
                    return Err("its source modifiers are not modelled".into());
                }
                raw.cast(Ty::U32).element(self.field(OpName::ByteSel) as u32, ty)
            }
            _ if ty.bits == 16 => self.half_of(source, raw, ty),
            _ => raw.cast(ty),
        };
        if !takes_signs {
            let is_sign = selector.is_some() || matches!(alu.formula, Formula::Dot(..));
            return if has(source, NEG | ABS) && !is_sign {
                Err("its source modifiers are not modelled".into())
            } else {
                Ok(value)
            };
        }
        let value = value.cast(if ty.is_float() { ty } else { Ty::float(ty.bits) });
        let value = if has(source, ABS) { value.abs() } else { value };
        Ok(if has(source, NEG) { -value } else { value })
    }

    /// A register of 16 bits names its half itself.
    fn half_of(self, source: &Source, raw: Value<'d>, ty: Ty) -> Value<'d> {
        let is_half = self.place(&source.operand).is_ok_and(|place| place.bits == 16);
        raw.cast(Ty::U32).element((has(source, OP_SEL) && !is_half).into(), ty)
    }

    fn packed(self, alu: &Alu, sources: &Sources) -> Meaning<Computed<'d>> {
        let mut inputs = [Inputs::new(), Inputs::new()];
        for source in sources {
            let pair = halves(source, self.value(&source.operand, Ty::U64)?, alu.source);
            inputs.iter_mut().zip(pair).for_each(|(inputs, half)| inputs.push(half));
        }
        let value = match (alu.formula, inputs) {
            (Formula::Move, [low, _]) if low.len() == 2 => low[0].concat(low[1]),
            (_, [low, high]) => {
                self.compute(alu, low)?.value.concat(self.compute(alu, high)?.value)
            }
        };
        Ok(Computed { value, flag: None })
    }

    /// The whole of the result register, where the value takes only a part of it.
    fn placed(self, alu: &Alu, sources: &Sources, value: Value<'d>) -> Meaning<Bits<'d>> {
        let old = || self.bits(self.old_result()?);
        let zero = self.constant(0, Ty::U32);
        if let Some(selector) = self.named(OpName::DstSel).and_then(Operand::imm) {
            let (offset, part) = sdwa_part(selector);
            let value = value.unsigned().to(Ty::U32).cast(part);
            return Ok(match self.field(OpName::DstUnused) {
                SDWA_PRESERVE => old()?.replaced(offset, &value.into()),
                unused => (value.cast(signed_if(unused == SDWA_SIGN_EXTEND, part)).to(Ty::U32)
                    << offset)
                    .into(),
            });
        }
        if value.ty.bits != 16
            || alu.unit == Unit::Scalar
            || self.place(self.operand(0)?)?.bits == 16
        {
            return Ok(value.into());
        }
        let first = sources.get(usize::from(alu.is_reversed()));
        let half = match alu.packing {
            Packing::Mixed(_, half) => half,
            _ if first.is_some_and(|first| has(first, DST_OP_SEL)) => Half::High,
            _ => Half::Low,
        };
        let rest = if self.keeps_other_half(alu) { old()? } else { zero.into() };
        Ok(rest.replaced(16 * half as u32, &value.into()))
    }

    /// gfx8 clears the other half of a 16-bit result, gfx10 keeps it, and gfx9 does some of each.
    fn keeps_other_half(self, alu: &Alu) -> bool {
        match self.target.generation() {
            Generation::Gfx9 => {
                self.named(OpName::OpSel).is_some()
                    || matches!(alu.formula, Formula::Mad | Formula::Apply(Op::Fma | Op::DivFixup))
            }
            generation => generation > Generation::Gfx9,
        }
    }

    fn set_flag(self, alu: &Alu, flag: Value<'d>) -> Meaning<Value<'d>> {
        let index = usize::from(alu.flag != Flag::Result);
        let explicit = self.inst.operands.get(index).filter(|_| index < self.desc.num_defs());
        let is_divergent = index == 1 && self.holding(self.operand(0)?) == Holding::Vector;
        let writes_vcc = self.desc.implicit_defs().iter().any(|def| def.overlaps(reg::VCC));
        let flag = if alu.unit == Unit::Vector { self.ballot(flag) } else { flag };
        match (alu.unit, explicit) {
            // One that is going to be a vector instruction has no single flag.
            (Unit::Scalar, None) if is_divergent => {
                if self.inst.defs().any(|def| def.reg.phys() == Some(reg::SCC) && !def.is_dead()) {
                    return Err(
                        "its SCC differs from lane to lane until si-fix-sgpr-copies has run".into(),
                    );
                }
            }
            (Unit::Scalar, Some(mask)) if is_divergent => self.set(mask, self.ballot(flag))?,
            (Unit::Scalar, None) => self.set_register(reg::SCC, flag)?,
            (Unit::Scalar, Some(mask)) => self.set(mask, flag.signed().to(Ty::U64))?,
            (Unit::Vector, Some(mask)) => self.set(mask, flag)?,
            (Unit::Vector, None) if writes_vcc => self.set_register(self.target.vcc(), flag)?,
            (Unit::Vector, None) => {}
        }
        Ok(flag)
    }
}

fn has(source: &Source, bits: i64) -> bool {
    source.modifiers.unwrap_or(0) & bits != 0
}

pub fn signed_if(is_signed: bool, ty: Ty) -> Ty {
    if is_signed { Ty::signed(ty.bits) } else { ty }
}

/// The offset and the type of a byte or a word that SDWA selects.
fn sdwa_part(selector: i64) -> (u32, Ty) {
    match selector {
        0..4 => (8 * selector as u32, Ty::U8),
        4..SDWA_DWORD => (16 * (selector as u32 - 4), Ty::U16),
        _ => (0, Ty::U32),
    }
}

/// What a source of packed math gives to the low result and to the high one.
fn halves<'d>(source: &Source, raw: Value<'d>, ty: Ty) -> [Value<'d>; 2] {
    let modifiers = source.modifiers.unwrap_or(OP_SEL_HI);
    [(OP_SEL, NEG), (OP_SEL_HI, NEG_HI)].map(|(select, negate)| {
        let half =
            raw.cast(Ty::unsigned(2 * ty.bits)).element((modifiers & select != 0).into(), ty);
        if modifiers & negate == 0 { half } else { (half.unsigned() ^ ty.sign_bit()).cast(ty) }
    })
}
