//! Reads and writes operands.

use smallvec::SmallVec;

use super::Step;
use super::bits::Bits;
use crate::mir::{Operand, Reg, RegOperand};
use crate::semantics::{
    Given, Holder, Holding, Id, Lanes, Meaning, NoMeaning, Semantics, Space, Ty, Unit, Value, Word,
};
use crate::target::{OpName, PhysReg, reg};

/// The words that a register operand touches.
pub struct Extent {
    pub words: SmallVec<[Word; 4]>,
    /// 16 for a high half.
    pub offset: u32,
    pub bits: u32,
    /// It is a half whose other half belongs to another register or sub-register.
    pub shares_word: bool,
}

impl Word {
    /// `reg` has 32 bits.
    pub fn phys(reg: PhysReg) -> Self {
        Self {
            holder: Holder::Phys(reg),
            unit: if reg.is_vector() { Unit::Vector } else { Unit::Scalar },
        }
    }
}

impl Semantics<'_> {
    pub fn place(&self, RegOperand { reg, sub, .. }: RegOperand) -> Meaning<Extent> {
        let place = match reg {
            // It stands for four registers that are not chosen yet, and has no parts of its own.
            Reg::Phys(reg @ reg::PRIVATE_RSRC_REG) => {
                let word =
                    |dword| Word { holder: Holder::ScratchDescriptor(dword), unit: Unit::Scalar };
                Extent {
                    words: (0..reg.dwords()).map(word).collect(),
                    offset: 0,
                    bits: reg.bits(),
                    shares_word: false,
                }
            }
            Reg::Phys(reg) => {
                let reg = reg.sub(sub).ok_or("its register has no such part")?;
                let (offset, bits) = (reg.unit_range().start as u32 % 2 * 16, reg.bits());
                let words = reg.dword_parts().map(Word::phys).collect();
                Extent { words, offset, bits, shares_word: bits < 32 }
            }
            Reg::Virt(reg) => {
                let unit = match self.holding(reg) {
                    Holding::Scalar | Holding::LaneMask => Unit::Scalar,
                    Holding::Vector | Holding::LaneCondition => Unit::Vector,
                };
                let bits = if sub.is_none() { self.bits(reg) } else { sub.bits() };
                let (first, offset) = (sub.offset_bits() / 32, sub.offset_bits() % 32);
                let word = |dword| Word { holder: Holder::Virt(reg, dword), unit };
                let words =
                    (first..first + bits.div_ceil(32).min(MOST_DWORDS + 1)).map(word).collect();
                Extent { words, offset, bits, shares_word: bits < 32 && !sub.is_none() }
            }
        };
        if !(1..=MOST_DWORDS * 32).contains(&place.bits) {
            return Err("a register of its has no size that is modelled".into());
        }
        Ok(place)
    }
}

const NULLS: [PhysReg; 3] = [reg::SGPR_NULL64, reg::SGPR_NULL128, reg::SGPR_NULL256];

impl<'d> Step<'d> {
    pub fn operand(self, index: usize) -> Meaning<&'d Operand> {
        Ok(self.inst.operands.get(index).ok_or("it lacks an operand")?)
    }

    /// The operands after the results and the name of an intrinsic.
    pub fn arguments(self) -> impl Iterator<Item = &'d Operand> {
        let rest = self.inst.operands.iter().skip(self.inst.leading_defs());
        rest.filter(|operand| !operand.is_implicit() && !matches!(operand, Operand::Intrinsic(_)))
    }

    pub fn argument(self, index: usize) -> Meaning<&'d Operand> {
        Ok(self.arguments().nth(index).ok_or("it lacks an operand")?)
    }

    pub fn immediate(self, operand: &Operand) -> Meaning<i64> {
        Ok(self.semantics.constant(operand).ok_or("it needs a constant operand")?)
    }

    pub fn named(self, name: OpName) -> Option<&'d Operand> {
        self.inst.named(self.desc, name)
    }

    pub fn required(self, name: OpName) -> Meaning<&'d Operand> {
        self.named(name).ok_or_else(|| NoMeaning(format!("it lacks the operand {name:?}")))
    }

    /// The immediate so named, or zero if the opcode has none.
    pub fn field(self, name: OpName) -> i64 {
        self.named(name).and_then(Operand::imm).unwrap_or(0)
    }

    /// Fails if any of these fields is set.
    pub fn refuse(self, names: &[OpName]) -> Meaning {
        match names.iter().find(|&&name| self.field(name) != 0) {
            Some(name) => Err(NoMeaning(format!("its operand {name:?} is not modelled"))),
            None => Ok(()),
        }
    }

    /// What the result holds where the instruction leaves it alone.
    pub fn old_result(self) -> Meaning<&'d Operand> {
        let result = self.operand(0)?;
        let tied = result.as_reg().and_then(|result| result.tied);
        let explicit = self.named(OpName::Old).or_else(|| self.named(OpName::VdstIn));
        explicit.map_or_else(|| self.operand(tied.map_or(0, usize::from)), Ok)
    }

    pub fn wrap(self, id: Id, ty: Ty) -> Value<'d> {
        Value::new(self.domain, id, ty)
    }

    pub fn constant(self, bits: u64, ty: Ty) -> Value<'d> {
        self.wrap(self.domain.constant(bits), ty)
    }

    pub fn undefined(self, ty: Ty) -> Value<'d> {
        self.wrap(self.domain.undefined(), ty)
    }

    pub fn given(self, given: Given) -> Meaning<Value<'d>> {
        Ok(self.wrap(self.domain.given(given)?, Ty::U64))
    }

    pub fn per_lane(self, of_lane: impl Fn(u32) -> u32) -> Value<'d> {
        self.wrap(self.domain.per_lane(&of_lane), Ty::U32)
    }

    pub fn mask_ty(self) -> Ty {
        Ty::unsigned(self.target.wave_size() as u8)
    }

    /// The lanes that are on, in 64 bits.
    pub fn exec(self) -> Value<'d> {
        if self.semantics.is_whole_wave(self.id) {
            return self.lanes(Lanes::All);
        }
        self.register(self.target.exec()).to(Ty::U64)
    }

    pub fn lanes(self, lanes: Lanes) -> Value<'d> {
        match lanes {
            Lanes::Active => self.exec(),
            Lanes::All => self.constant(self.mask_ty().mask(), Ty::U64),
        }
    }

    /// The active lanes in which `condition` holds.
    pub fn ballot(self, condition: Value<'d>) -> Value<'d> {
        self.wrap(self.domain.ballot_among(condition.id, self.exec().id), Ty::U64)
    }

    pub fn lane_bit(self, mask: Value<'d>) -> Value<'d> {
        self.wrap(self.domain.lane_bit(mask.to(Ty::U64).id), Ty::BOOL)
    }

    pub fn uniform(self, value: Value<'d>) -> Value<'d> {
        let clean = value.unsigned().to(Ty::U64);
        self.wrap(self.domain.uniform(clean.id, self.exec().id), value.ty)
    }

    pub fn holding(self, operand: &Operand) -> Holding {
        match operand.as_reg().map(|operand| operand.reg) {
            Some(Reg::Virt(reg)) => self.semantics.holding(reg),
            Some(Reg::Phys(reg)) if Word::phys(reg).unit == Unit::Vector => Holding::Vector,
            _ => Holding::Scalar,
        }
    }

    pub fn place(self, operand: &Operand) -> Meaning<Extent> {
        self.semantics.place(*operand.as_reg().ok_or("it needs a register")?)
    }

    /// One of the wave's own registers, of up to 64 bits.
    pub fn register(self, reg: PhysReg) -> Value<'d> {
        reg.dword_parts().map(|part| self.word(Word::phys(part))).collect::<Bits>().value()
    }

    pub fn word(self, word: Word) -> Value<'d> {
        self.wrap(self.domain.read(word), Ty::U32)
    }

    /// The bits of an operand as they are kept. A constant has 64.
    pub fn bits(self, operand: &Operand) -> Meaning<Bits<'d>> {
        let value = match *operand {
            Operand::Reg(_) => return self.register_bits(operand),
            Operand::Imm(value) | Operand::Int { value, .. } => {
                self.constant(value as u64, Ty::U64)
            }
            Operand::Float { encoding, .. } => self.constant(encoding, Ty::U64),
            Operand::Frame(object) => self.given(Given::Object(object))?,
            Operand::Address(address) => self.given(Given::Symbol(address))?,
            _ => return Err("the kind of an operand is not modelled".into()),
        };
        Ok(value.into())
    }

    fn register_bits(self, operand: &Operand) -> Meaning<Bits<'d>> {
        let place = self.place(operand)?;
        let zero = self.constant(0, Ty::U32);
        if operand.phys().is_some_and(|reg| NULLS.iter().any(|null| null.overlaps(reg))) {
            return Ok(Bits::default().resized(place.bits, zero));
        }
        let aperture =
            |space| Ok::<_, NoMeaning>(self.given(Given::Aperture(space))?.cast(Ty::U32));
        let read = |&word: &Word| match word.holder {
            Holder::Phys(reg::SRC_SHARED_BASE_LO | reg::SRC_PRIVATE_BASE_LO) => Ok(zero),
            Holder::Phys(reg::SRC_SHARED_BASE_HI) => aperture(Space::Lds),
            Holder::Phys(reg::SRC_PRIVATE_BASE_HI) => aperture(Space::Scratch),
            Holder::Phys(reg::SRC_SCC) => Ok(self.register(reg::SCC)),
            Holder::Phys(reg::SRC_EXECZ) => Ok(self.exec().is_zero().to(Ty::U32)),
            Holder::Phys(reg::SRC_VCCZ) => {
                Ok(self.register(self.target.vcc()).is_zero().to(Ty::U32))
            }
            _ => Ok(self.word(word)),
        };
        let whole: Bits = place.words.iter().map(read).collect::<Meaning<_>>()?;
        if whole.len < place.bits {
            return Err("a register of its is not modelled".into());
        }
        let is_undef = self.has_latitude() && self.reads_undef(operand);
        let whole = if is_undef { self.wholly_loose(&whole) } else { whole };
        Ok(whole.slice(place.offset, place.bits))
    }

    /// The lowest bits of an operand.
    pub fn value(self, operand: &Operand, ty: Ty) -> Meaning<Value<'d>> {
        let value = self.bits(operand)?.value();
        Ok(if value.ty.bits < ty.bits { value.to(Ty::unsigned(ty.bits)) } else { value }.cast(ty))
    }

    /// An operand that holds a condition for each lane, as 64 bits of a lane mask.
    pub fn mask(self, operand: &Operand) -> Meaning<Value<'d>> {
        if self.is_condition(operand) && self.holding(operand) != Holding::LaneMask {
            return Ok(self.ballot(self.value(operand, Ty::BOOL)?));
        }
        Ok(self.value(operand, self.mask_ty())?.to(Ty::U64))
    }

    /// The same as each lane's condition.
    pub fn condition(self, operand: &Operand) -> Meaning<Value<'d>> {
        if self.is_condition(operand) && self.holding(operand) != Holding::LaneMask {
            return self.value(operand, Ty::BOOL);
        }
        Ok(self.lane_bit(self.mask(operand)?))
    }

    /// Whether it is an `s1` or a `vreg_1`.
    pub fn is_condition(self, operand: &Operand) -> bool {
        operand.virt().is_some_and(|reg| {
            self.semantics.bits(reg) == 1 || self.semantics.holding(reg) == Holding::LaneMask
        })
    }

    /// Writes an operand in the active lanes.
    pub fn set(self, operand: &Operand, value: impl Into<Bits<'d>>) -> Meaning {
        self.set_in(operand, &value.into(), self.exec())
    }

    /// Bits that the register has and `bits` lacks become zero.
    pub fn set_in(self, operand: &Operand, bits: &Bits<'d>, lanes: Value<'d>) -> Meaning {
        let place = self.place(operand)?;
        let zero = self.constant(0, Ty::U32);
        let bits = bits.slice(0, place.bits).resized(32 * place.words.len() as u32, zero);
        let changed = if place.shares_word { 0xffff << place.offset } else { u32::MAX };
        for (&word, &dword) in place.words.iter().zip(&bits.dwords) {
            let dword = if word.unit == Unit::Scalar { self.uniform(dword) } else { dword };
            self.domain.write(word, changed, (dword << place.offset).id, lanes.id);
        }
        Ok(())
    }

    pub fn set_register(self, reg: PhysReg, value: Value<'d>) -> Meaning {
        self.set(&Operand::from(reg), value)
    }

    /// Gives these lanes a condition. The other bits of a lane mask stay.
    pub fn set_condition(self, operand: &Operand, value: Value<'d>, lanes: Value<'d>) -> Meaning {
        if self.holding(operand) != Holding::LaneMask {
            return self.set_in(operand, &value.cast(Ty::BOOL).into(), lanes);
        }
        let ballot = self.wrap(self.domain.ballot_among(value.id, lanes.id), Ty::U64);
        self.set(operand, ballot | (!lanes & self.mask(operand)?))
    }
}

/// Far more than any register has, and than any vector that is worth compiling.
const MOST_DWORDS: u32 = 1024;
