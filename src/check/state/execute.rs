//! What instructions do to registers.

use smallvec::SmallVec;

use super::history::Link;
use super::machine::{Active, Machine};
use super::places::{Class, Place, half_of};
use super::store::Cell;
use crate::check::program::action::{self, Action, Computation, Opaque};
use crate::check::values::masks::Logic;
use crate::check::values::primitives::Dwords;
use crate::check::values::value::{Op, Traits, Value};
use crate::mir::{Inst, Operand, RegOperand};
use crate::semantics::{Alu, Flag, Formula, Overflow, Saved, Ty};
use crate::target::abi::hardware_field;
use crate::target::{OpName, PhysReg, op, reg};

/// An operand is of a sort that the checker does not compute with. Nothing has been written.
pub struct Unusual;

type Computed = Result<(), Unusual>;

impl Machine<'_, '_> {
    /// `traits` go to the results that it cannot work out.
    pub fn compute(&mut self, inst: &Inst, computation: Computation, traits: Traits) {
        let mut sources = action::sources(inst);
        let computed = match (computation, action::result(inst), sources.next()) {
            (Computation::Alu(alu), ..) => self.alu(inst, alu, traits),
            (Computation::SaveExec(alu, saved), Some(result), Some(source)) => {
                self.save_exec(inst, (alu, saved), result, source)
            }
            (Computation::Move, Some(result), Some(source)) => self.copy(result, source),
            (Computation::WriteLane, Some(result), Some(source)) => {
                self.write_lane(inst, result, source)
            }
            (Computation::ReadLane, Some(result), Some(source)) => {
                self.read_lane(inst, result, source)
            }
            (Computation::ReadFirstLane, Some(result), Some(source)) => {
                self.read_first_lane(result, source);
                Ok(())
            }
            _ => Err(Unusual),
        };
        if computed.is_err() {
            let is_any_lane = computation == Computation::WriteLane;
            let opaque = if is_any_lane { Opaque::WholeWave } else { Opaque::Plain };
            self.renew(inst, Action::Compute(computation), opaque, traits);
        }
    }

    /// Gives a new value to each register that `inst` writes.
    pub fn renew(&mut self, inst: &Inst, action: Action, opaque: Opaque, traits: Traits) {
        let cx = self.world.cx;
        let mut writes_exec = false;
        for def in inst.defs().filter(|def| action.writes(cx, inst, def)) {
            // The one mode that frame code sets does not bear on any value.
            let Some(reg) = def.reg.phys().filter(|&reg| reg != reg::MODE) else { continue };
            let traits = if reg == reg::SCC { Traits::empty() } else { traits };
            match opaque {
                Opaque::Plain => self.fill(reg, traits),
                Opaque::WholeWave => self.in_whole_wave(|machine| machine.fill(reg, traits)),
                Opaque::Compare => {
                    for (dword, exec) in (0..reg.dwords()).zip(self.side.exec(self.world)) {
                        let mut made = self.made(reg, dword, traits);
                        if exec.is(Traits::MASK) {
                            made = self.world.terms.logic(Logic::And, exec, made);
                        }
                        self.set(reg, dword, made);
                    }
                }
            }
            writes_exec |= reg.overlaps(reg::EXEC);
        }
        if writes_exec {
            self.notice_exec();
        }
        if let Some(half) = flat_scratch_half(inst) {
            let value = self.value(&inst.operands[0], 0);
            self.set(half, 0, value);
        }
    }

    /// Loses track of what `inst` has just written: of one lane, if that is all that it wrote.
    pub fn blur(&mut self, inst: &Inst, action: Action) {
        let Some(result) = action::result(inst) else { return };
        match self.lane_place(inst, result) {
            Ok((place, lane)) if action == Action::Compute(Computation::WriteLane) => {
                self.set_lane(place, lane, &self.junk(Traits::VAGUE).into());
            }
            _ => self.fill(result, Traits::VAGUE),
        }
        self.notice_write(result);
    }

    #[inline]
    fn fill(&mut self, reg: PhysReg, traits: Traits) {
        (0..reg.dwords()).for_each(|dword| self.set(reg, dword, self.made(reg, dword, traits)));
    }

    /// Unlike a formula, a copy keeps each lane and class apart.
    fn copy(&mut self, result: PhysReg, source: &Operand) -> Computed {
        let is_plain = source.phys().is_none_or(|from| {
            from.bits() == result.bits()
                && (result.is_vector() || !from.is_vector())
                && ![from, result].contains(&reg::SCC)
        });
        if !is_plain {
            return Err(Unusual);
        }
        let classes = self.classes(result);
        let parts =
            (0..result.dwords()).flat_map(|dword| classes.iter().map(move |&it| (dword, it)));
        // The two may overlap.
        let cells: SmallVec<[Cell; 4]> =
            parts.clone().map(|(dword, class)| self.operand(source, dword, class)).collect();
        parts.zip(cells).for_each(|((dword, class), cell)| self.write(result, dword, class, cell));
        self.notice_write(result);
        Ok(())
    }

    fn alu(&mut self, inst: &Inst, alu: Alu, traits: Traits) -> Computed {
        let (desc, result) = (self.world.cx.desc(inst), action::result(inst));
        let is_set = |name| inst.named(desc, name).is_some_and(|bits| bits.imm() != Some(0));
        let sources = alu.sources(inst, desc);
        if sources.iter().any(|source| source.modifiers.is_some_and(|bits| bits != 0))
            || is_set(OpName::OpSel)
            || result.is_some_and(|result| result.bits() != u32::from(alu.result.bits))
        {
            return Err(Unusual);
        }
        if let (Formula::Move, Some(result), [source]) = (alu.formula, result, &sources[..]) {
            return self.copy(result, &source.operand);
        }
        let mut values: SmallVec<[Dwords; 4]> = (sources.iter().enumerate())
            .map(|(index, source)| self.source(&source.operand, alu.source_ty(index), index))
            .collect();
        if alu.formula.takes_flag() {
            values.push(self.source(&reg::SCC.into(), Ty::BOOL, values.len()));
        }
        let overflow = if is_set(OpName::Clamp) { Overflow::Saturate } else { Overflow::Wrap };
        let value = self.evaluate(inst, alu, &values, overflow, traits)?;
        result.into_iter().for_each(|result| self.set_dwords(result, value));
        Ok(())
    }

    fn save_exec(
        &mut self,
        inst: &Inst,
        (alu, saved): (Alu, Saved),
        result: PhysReg,
        source: &Operand,
    ) -> Computed {
        let exec = self.world.cx.target.exec();
        if result.bits() != exec.bits() {
            return Err(Unusual);
        }
        // A pseudo instruction serves both sizes of wave.
        let ty = Ty::unsigned(exec.bits() as u8);
        let sources = [self.source(source, ty, 0), self.source(&exec.into(), ty, 1)];
        let alu = Alu { result: ty, source: ty, ..alu };
        let new = self.evaluate(inst, alu, &sources, Overflow::Wrap, Traits::empty())?;
        self.set_dwords(result, if saved == Saved::Old { sources[1] } else { new });
        self.set_dwords(exec, new);
        Ok(())
    }

    fn source(&mut self, operand: &Operand, ty: Ty, index: usize) -> Dwords {
        [0, 1].map(|dword| match dword * u32::BITS < u32::from(ty.bits) {
            true => {
                let value = self.value(operand, dword);
                self.frozen(value, 2 * index as u32 + dword)
            }
            false => Value::ZERO,
        })
    }

    /// Gives the result, and writes SCC or the lanes' carries.
    fn evaluate(
        &mut self,
        inst: &Inst,
        mut alu: Alu,
        sources: &[Dwords],
        overflow: Overflow,
        traits: Traits,
    ) -> Result<Dwords, Unusual> {
        let (cx, action) = (self.world.cx, Action::Compute(Computation::Move));
        let flags = (inst.defs().skip(usize::from(action::result(inst).is_some())))
            .filter(|def| action.writes(cx, inst, def) && !def.reg.overlaps(reg::EXEC.into()));
        if flags.clone().all(RegOperand::is_dead) {
            alu.flag = Flag::None;
        }
        let (value, flag) =
            self.world.terms.evaluate(alu, sources, overflow, traits).ok_or(Unusual)?;
        for reg in flags.filter_map(|def| def.reg.phys()) {
            match flag {
                None => self.fill(reg, Traits::empty()),
                Some(flag) if reg == reg::SCC => self.set(reg, 0, flag),
                Some(flag) => {
                    let exec = self.side.exec(self.world);
                    let ballot = exec.map(|exec| self.world.terms.apply(Op::Ballot, flag, exec));
                    self.set_dwords(reg, ballot);
                }
            }
        }
        Ok(value)
    }

    /// The lane that a read or a write of one lane names, if it is a constant.
    pub fn lane_number(&mut self, inst: &Inst) -> Option<usize> {
        let lane = self.value(action::sources(inst).nth(1)?, 0).constant()?;
        Some((lane % self.world.cx.target.wave_size()) as usize)
    }

    fn lane_place(&mut self, inst: &Inst, reg: PhysReg) -> Result<(Place, usize), Unusual> {
        let place = self.world.places.register(reg, 0);
        let place = place.filter(|_| reg.is_vector() && half_of(reg).is_none());
        place.zip(self.lane_number(inst)).ok_or(Unusual)
    }

    fn write_lane(&mut self, inst: &Inst, result: PhysReg, source: &Operand) -> Computed {
        let (place, lane) = self.lane_place(inst, result)?;
        let value = self.operand(source, 0, Class::Running);
        self.set_lane(place, lane, &value);
        Ok(())
    }

    fn read_lane(&mut self, inst: &Inst, result: PhysReg, source: &Operand) -> Computed {
        let (place, lane) = self.lane_place(inst, source.phys().ok_or(Unusual)?)?;
        let [running, resting] =
            Class::BOTH.map(|class| self.side.store.get(place.of(class)).writer);
        let link =
            Link { copied: running.max(resting), copied_lane: Some(lane as u8), ..Link::default() };
        let writer = Some(self.world.history.record(self.step, link));
        let cell = Cell { writer, ..self.lane(place, lane).into() };
        self.write(result, 0, Class::Running, cell);
        self.notice_write(result);
        Ok(())
    }

    fn read_first_lane(&mut self, result: PhysReg, source: &Operand) {
        let mut value = self.value(source, 0);
        if value.is(Traits::PER_LANE) || self.side.active == Active::Numbered(0) {
            let [low, high] = self.side.exec(self.world);
            let exec = self.world.terms.apply(Op::Pack, low, high);
            value = self.world.terms.apply(Op::FirstLane, value, exec);
        }
        self.set_dwords(result, [value, Value::ZERO]);
    }
}

/// gfx10 sets `$flat_scr` by way of two hardware registers.
pub fn flat_scratch_half(inst: &Inst) -> Option<PhysReg> {
    let sets = matches!(inst.opcode, op::S_SETREG_B32 | op::S_SETREG_IMM32_B32);
    // The field may be printed with a sign or without.
    match inst.operands.get(1).filter(|_| sets)?.imm()? as i16 {
        hardware_field::FLAT_SCRATCH_LOW => Some(reg::FLAT_SCR_LO),
        hardware_field::FLAT_SCRATCH_HIGH => Some(reg::FLAT_SCR_HI),
        _ => None,
    }
}
