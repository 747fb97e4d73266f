//! Copies, PHIs, sub-registers, and the other instructions that only move bits.

use super::bits::Bits;
use super::{Edge, Step};
use crate::mir::{BlockId, Operand, Props};
use crate::semantics::{
    AddressOf, Given, HardwareRegister, Holding, Lanes, Meaning, Space, Subregisters, Ty, Value,
};
use crate::target::{Generation, SubReg, op, reg};

/// The numbers of hardware registers.
const MODE: i64 = 1;
const MEMORY_BASES: i64 = 15;
const FLAT_SCRATCH_LOW: i64 = 20;
const FLAT_SCRATCH_HIGH: i64 = 21;

const MESSAGE_FREE_VGPRS: i64 = 3;

impl<'d> Step<'d> {
    pub fn copy(self, to: &Operand, from: &Operand, lanes: Value<'d>) -> Meaning {
        use Holding::*;
        match (self.holding(to), self.holding(from)) {
            _ if to.phys() == Some(reg::SCC) => self.set(to, self.bits(from)?.value().is_nonzero()),
            // Until `si-fix-sgpr-copies`, SelectionDAG means a lane mask by it.
            _ if from.phys() == Some(reg::SCC) => {
                let props = self.semantics.func.props;
                let is_mask = props.contains(Props::IS_SSA) && !props.contains(Props::SELECTED);
                let scc = self.value(from, Ty::BOOL)?;
                self.set(to, if is_mask { scc.signed().to(Ty::U64) } else { scc })
            }
            (LaneMask, LaneMask) => self.set(to, self.bits(from)?),
            (LaneMask, Scalar) if !self.is_condition(from) => self.set(to, self.bits(from)?),
            (_, LaneMask | Scalar) if self.is_condition(to) && self.holding(to) != Scalar => {
                self.set_condition(to, self.condition(from)?, lanes)
            }
            (_, LaneMask) if self.is_condition(to) => self.set(to, self.condition(from)?),
            (LaneMask, _) => self.set_condition(to, self.value(from, Ty::BOOL)?, lanes),
            (Scalar, LaneCondition) if !self.is_condition(to) => self.set(to, self.mask(from)?),
            _ => {
                self.set_in(to, &self.any_extended(&self.bits(from)?, self.place(to)?.bits), lanes)
            }
        }
    }

    pub(super) fn phi(self, from: BlockId, edge: Edge<'d>) -> Meaning {
        let (to, pairs) = (self.operand(0)?, self.inst.operands[1..].as_chunks().0);
        let [source, _] = pairs
            .iter()
            .find(|[_, block]| block.block() == Some(from))
            .ok_or("a PHI has no value for this edge")?;
        let is_per_lane = match self.holding(to) {
            Holding::Scalar => false,
            Holding::LaneMask => self.inst.opcode == op::G_PHI,
            Holding::Vector | Holding::LaneCondition => true,
        };
        let lanes = match edge {
            Edge::Waiting(_) if !is_per_lane => return Ok(()),
            Edge::Taken(lanes) | Edge::Waiting(lanes) => lanes,
        };
        if is_per_lane && self.holding(to) == Holding::LaneMask {
            return self.set_condition(to, self.condition(source)?, lanes);
        }
        self.copy(to, source, lanes)
    }

    /// A physical register keeps what it had, since no code is emitted.
    pub fn undefine(self) -> Meaning {
        for to in self.inst.operands.iter().filter(|it| it.as_reg().is_some_and(|it| it.is_def())) {
            if to.virt().is_some() {
                self.set(to, self.undefined_like(to)?)?;
            } else if self.has_latitude() && !to.is_implicit() && !self.inst.is_inline_asm() {
                self.set(to, self.wholly_loose(&self.bits(to)?))?;
            }
        }
        Ok(())
    }

    pub fn undefined_like(self, operand: &Operand) -> Meaning<Bits<'d>> {
        Ok(Bits::default().resized(self.place(operand)?.bits, self.undefined(Ty::U32)))
    }

    pub fn kill(self) -> Meaning {
        match &self.inst.operands[..] {
            [to, from, ..] if self.inst.leading_defs() == 1 && to.virt().is_some() => {
                self.copy(to, from, self.exec())
            }
            _ => Ok(()),
        }
    }

    pub fn subregisters(self, kind: Subregisters) -> Meaning {
        let to = self.operand(0)?;
        let index = |operand| -> Meaning<SubReg> {
            let number = self.immediate(operand)?;
            Ok(self
                .semantics
                .cx
                .release
                .sub_register_from_number(number)
                .ok_or("it names no part")?)
        };
        let insert = |whole: Bits<'d>, part, at| -> Meaning<Bits<'d>> {
            let (sub, undefined) = (index(at)?, self.undefined(Ty::U32));
            Ok(whole.replaced(sub.offset_bits(), &self.bits(part)?.resized(sub.bits(), undefined)))
        };
        let whole = match kind {
            Subregisters::Sequence => (self.inst.operands[1..].as_chunks().0.iter())
                .take_while(|[part, _]| !part.is_implicit())
                .try_fold(self.undefined_like(to)?, |whole, [part, at]| insert(whole, part, at))?,
            Subregisters::Insert => {
                insert(self.bits(self.operand(1)?)?, self.operand(2)?, self.operand(3)?)?
            }
            Subregisters::Widen => {
                insert(self.undefined_like(to)?, self.argument(1)?, self.argument(2)?)?
            }
            Subregisters::Extract => {
                let sub = index(self.operand(2)?)?;
                self.bits(self.operand(1)?)?.slice(sub.offset_bits(), sub.bits())
            }
        };
        self.set(to, whole)
    }

    /// Only assembly with no instructions, which serves to clobber registers or to hide a value.
    pub fn inline_asm(self) -> Meaning {
        let Operand::Address(text) = *self.operand(0)? else { return Err("it has no text".into()) };
        let is_blank =
            |line: &str| line.is_empty() || line.starts_with(';') || line.starts_with("//");
        if !self.semantics.func.names[text.name].lines().map(str::trim).all(is_blank) {
            return Err("assembly text is not read".into());
        }
        self.undefine()?;
        for to in self.inst.operands.iter().filter(|operand| operand.virt().is_some()) {
            if let Some(tied) = to.as_reg().filter(|reg| reg.is_def()).and_then(|reg| reg.tied) {
                self.copy(to, self.operand(tied.into())?, self.exec())?;
            }
        }
        Ok(())
    }

    pub fn address_of(self, of: AddressOf) -> Meaning {
        let given = match (of, self.operand(1)) {
            (AddressOf::NextInstruction, _) => Given::NextInstruction,
            (AddressOf::DynamicLds, _) => Given::DynamicLds,
            (AddressOf::Symbol, Ok(&Operand::Address(symbol))) => Given::AbsoluteSymbol(symbol),
            (AddressOf::Symbol, _) => return Err("it names no symbol".into()),
        };
        self.set(self.operand(0)?, self.given(given)?)
    }

    pub fn hardware_register(self, access: HardwareRegister) -> Meaning {
        let first = || self.value(self.operand(0)?, Ty::U32);
        let field = || -> Meaning<(i64, u32, u8)> {
            let bits = self.immediate(self.operand(1)?)?;
            Ok((bits & 63, bits as u32 >> 6 & 31, (bits >> 11 & 31) as u8 + 1))
        };
        match access {
            HardwareRegister::InitM0 => self.set_register(reg::M0, first()?),
            HardwareRegister::InitExec => {
                self.set_register(self.target.exec(), self.value(self.operand(0)?, Ty::U64)?)
            }
            HardwareRegister::SetRounding => self.set_mode(first()?, 0, 4),
            HardwareRegister::SetDenormals => self.set_mode(first()?, 4, 4),
            HardwareRegister::Set => match field()? {
                (MODE, offset, bits) => self.set_mode(first()?, offset, bits),
                (FLAT_SCRATCH_LOW, 0, 32) => self.set_register(reg::FLAT_SCR_LO, first()?),
                (FLAT_SCRATCH_HIGH, 0, 32) => self.set_register(reg::FLAT_SCR_HI, first()?),
                _ => Err("that hardware register is not modelled".into()),
            },
            HardwareRegister::Get => {
                let (number, offset, bits) = field()?;
                let base =
                    |space| self.given(Given::Aperture(space)).map(|it| it.field(16, Ty::U16));
                let whole = match number {
                    MODE => self.register(reg::MODE),
                    MEMORY_BASES => base(Space::Scratch)?.concat(base(Space::Lds)?),
                    _ => return Err("that hardware register is not modelled".into()),
                };
                self.set(self.operand(0)?, whole.field(offset, Ty::unsigned(bits)))
            }
            HardwareRegister::SendMessage => {
                let is_release = self.target.generation() >= Generation::Gfx11
                    && self.immediate(self.operand(0)?)? == MESSAGE_FREE_VGPRS;
                if is_release { Ok(()) } else { Err("that message is not modelled".into()) }
            }
        }
    }

    fn set_mode(self, value: Value<'d>, offset: u32, bits: u8) -> Meaning {
        let field = value.like(Ty::unsigned(bits).mask() << offset);
        let mode = field.blend(value << offset, self.register(reg::MODE));

        self.set_in(&Operand::from(reg::MODE), &mode.into(), self.lanes(Lanes::All))
    }
}
