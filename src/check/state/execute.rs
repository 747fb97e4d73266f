//! What instructions do to registers.

use smallvec::SmallVec;

use super::history::Link;
use super::machine::{Active, Machine, Mask};
use super::places::{Class, half_of, is_vector};
use super::store::Cell;
use crate::check::program::action::{self, Action, Arithmetic, Bitwise, Computation, Opaque};
use crate::check::values::masks::Logic;
use crate::check::values::value::{Op, Terms, Traits, Value};
use crate::mir::{Inst, Operand};
use crate::target::abi::hardware_field;
use crate::target::{OpName, PhysReg, op, reg};

type Sources<'i> = SmallVec<[&'i Operand; 4]>;

impl Machine<'_, '_> {
    /// `traits` go to results that it cannot compute, as where a helper below gives None for an unusual operand.
    pub fn compute(&mut self, inst: &Inst, computation: Computation, traits: Traits) {
        let sources: Sources = action::sources(inst, self.world.cx.desc(inst)).collect();
        let result = action::result(inst);
        let done = match (computation, result, &sources[..]) {
            (Computation::Move, Some(result), &[source]) => self.copy(result, source),
            (Computation::Arithmetic(arithmetic), _, _) => {
                self.arithmetic(inst, arithmetic, &sources)
            }
            (Computation::Bitwise(bitwise), Some(result), _) => {
                self.bitwise(inst, bitwise, result, &sources)
            }
            (Computation::SaveExec(bitwise), Some(result), &[source]) => {
                self.save_exec(inst, bitwise, result, source)
            }
            (Computation::WriteLane, Some(result), &[source, lane, ..]) => {
                self.write_lane(result, source, lane)
            }
            (Computation::ReadLane, Some(result), &[source, lane]) => {
                self.read_lane(result, source, lane)
            }
            (Computation::ReadFirstLane, Some(result), &[source]) => {
                self.read_first_lane(result, source)
            }
            _ => None,
        };
        if done.is_none() {
            let opaque = if computation == Computation::WriteLane {
                Opaque::WholeWave
            } else {
                Opaque::Plain
            };
            self.renew(inst, Action::Compute(computation), opaque, traits);
        }
    }

    /// Gives a new value to each register that `inst` writes.
    pub fn renew(&mut self, inst: &Inst, action: Action, opaque: Opaque, traits: Traits) {
        let cx = self.world.cx;
        let mut writes_exec = false;
        for def in inst.defs().filter(|def| action.writes(cx, inst, def)) {
            // Frame code sets modes that the body does not depend on.
            let Some(reg) = def.reg.phys().filter(|&reg| reg != reg::MODE) else { continue };
            let traits = if reg == reg::SCC { Traits::empty() } else { traits };
            match opaque {
                Opaque::Plain => self.fill(reg, traits),
                Opaque::WholeWave => self.in_whole_wave(|machine| machine.fill(reg, traits)),
                Opaque::Compare => {
                    for (dword, exec) in (0..reg.dwords()).zip(self.side.exec(self.world)) {
                        let made = self.made(reg, dword, traits);
                        let bounded = if exec.is(Traits::MASK) {
                            self.terms().logic(Logic::And, exec, made)
                        } else {
                            made
                        };
                        self.set(reg, dword, bounded);
                    }
                }
            }
            writes_exec |= reg.overlaps(reg::EXEC);
        }
        if writes_exec {
            self.notice_exec();
        }
        if matches!(inst.opcode, op::S_SETREG_B32 | op::S_SETREG_IMM32_B32) {
            self.set_hardware_register(inst);
        }
    }

    /// Loses track of what `inst` has just written: of one lane, if that is all that it wrote.
    pub fn blur(&mut self, inst: &Inst, action: Action) {
        let Some(result) = action::result(inst) else { return };
        let lane = action::sources(inst, self.world.cx.desc(inst)).nth(1);
        let lane = lane.filter(|_| action == Action::Compute(Computation::WriteLane));
        match lane
            .and_then(|lane| self.lane_number(lane))
            .zip(self.world.places.register(result, 0))
        {
            Some((lane, place)) => self.set_lane(place, lane, &self.junk(Traits::VAGUE).into()),
            None => self.fill(result, Traits::VAGUE),
        }
        self.notice_write(result);
    }

    /// gfx10 sets `$flat_scr` by way of two hardware registers.
    fn set_hardware_register(&mut self, inst: &Inst) -> Option<()> {
        // The field may be printed with a sign or without.
        let reg = match inst.operands.iter().find_map(Operand::imm)? as i16 {
            hardware_field::FLAT_SCRATCH_LOW => reg::FLAT_SCR_LO,
            hardware_field::FLAT_SCRATCH_HIGH => reg::FLAT_SCR_HI,
            _ => return None,
        };
        let value = self.value(inst.operands.first()?, 0);
        self.set(reg, 0, value);
        Some(())
    }

    #[inline]
    fn fill(&mut self, reg: PhysReg, traits: Traits) {
        (0..reg.dwords()).for_each(|dword| self.set(reg, dword, self.made(reg, dword, traits)));
    }

    fn terms(&mut self) -> &mut Terms {
        &mut self.world.terms
    }

    fn copy(&mut self, result: PhysReg, source: &Operand) -> Option<()> {
        let is_plain = source.phys().is_none_or(|from| {
            from.bits() == result.bits()
                && (is_vector(result) || !is_vector(from))
                && ![from, result].contains(&reg::SCC)
        });
        if !is_plain {
            return None;
        }
        let classes = self.classes(result);
        let parts = || {
            (0..result.dwords()).flat_map(|dword| classes.iter().map(move |&class| (dword, class)))
        };
        // The two may overlap.
        let cells: SmallVec<[Cell; 4]> =
            parts().map(|(dword, class)| self.operand(source, dword, class)).collect();
        parts()
            .zip(cells)
            .for_each(|((dword, class), cell)| self.write(result, dword, class, cell));
        self.notice_write(result);
        Some(())
    }

    fn arithmetic(&mut self, inst: &Inst, arithmetic: Arithmetic, sources: &Sources) -> Option<()> {
        let (left, right) = (self.value(sources.first()?, 0), self.value(sources.get(1)?, 0));
        let clamp = inst.named(self.world.cx.desc(inst), OpName::Clamp);
        let is_clamped = clamp.and_then(Operand::imm).is_some_and(|clamp| clamp != 0);
        let addend = match arithmetic {
            Arithmetic::AddWithCarry => self.read(reg::SCC, 0, Class::Running).value,
            Arithmetic::MultiplyAdd24 => self.value(sources.get(2).filter(|_| !is_clamped)?, 0),
            _ => Value::ZERO,
        };
        let terms = self.terms();
        let value = match arithmetic {
            Arithmetic::Add if is_clamped => terms.saturating_add(left, right),
            Arithmetic::Add | Arithmetic::SignedAdd => terms.add(left, right),
            Arithmetic::AddWithCarry => {
                let (sum, carry) = (terms.add(left, right), terms.bit(addend));
                terms.add(sum, carry)
            }
            Arithmetic::Multiply => terms.multiply(left, right),
            Arithmetic::MultiplyAdd24 => {
                let product = terms.multiply_24(left, right);
                terms.add(product, addend)
            }
            Arithmetic::ShiftLeft => terms.shift_left(left, right),
            Arithmetic::ShiftRight => terms.shift_right(left, right),
            Arithmetic::ShiftRightReversed => terms.shift_right(right, left),
            Arithmetic::TestBit => terms.test_bit(left, right),
            Arithmetic::ClearBit => terms.clear_bit(right, left),
        };
        self.set_flags(inst, |terms| match arithmetic {
            Arithmetic::Add => terms.add_flag(Op::Carry, left, right),
            Arithmetic::SignedAdd => terms.add_flag(Op::Overflow, left, right),
            Arithmetic::AddWithCarry => {
                let without = terms.apply_commuting(Op::Carry, left, right);
                terms.apply(Op::Carry, without, addend)
            }
            Arithmetic::TestBit => value,
            _ => terms.apply(Op::NonZero, value, Value::ZERO),
        });
        if let Some(result) = action::result(inst) {
            self.set(result, 0, value);
            self.notice_write(result);
        }
        Some(())
    }

    /// Writes SCC, or the lanes' carries. A dead one is not worth computing.
    fn set_flags(&mut self, inst: &Inst, flag: impl Fn(&mut Terms) -> Value) {
        let (cx, action) = (self.world.cx, Action::Compute(Computation::Move));
        let others = inst.defs().skip(usize::from(action::result(inst).is_some()));
        for def in others.filter(|def| action.writes(cx, inst, def)) {
            match def.reg.phys() {
                Some(reg) if reg.overlaps(reg::EXEC) => {}
                Some(reg) if def.is_dead() => self.fill(reg, Traits::empty()),
                Some(reg::SCC) => {
                    let flag = flag(self.terms());
                    self.set(reg::SCC, 0, flag);
                }
                Some(reg) => {
                    let flag = flag(self.terms());
                    for (dword, exec) in (0..reg.dwords()).zip(self.side.exec(self.world)) {
                        let ballot = self.terms().apply(Op::Ballot, flag, exec);
                        self.set(reg, dword, ballot);
                    }
                }
                None => {}
            }
        }
    }

    fn mask(&mut self, operand: &Operand, like: PhysReg) -> Mask {
        [0, 1].map(
            |dword| if dword < like.dwords() { self.value(operand, dword) } else { Value::ZERO },
        )
    }

    fn combine(
        &mut self,
        inst: &Inst,
        bitwise: Bitwise,
        like: PhysReg,
        left: Mask,
        right: Mask,
    ) -> Mask {
        let mut combined = [Value::ZERO; 2];
        let frozen = |mask: Mask, first: u32| {
            [0_u32, 1].map(|at| self.frozen(mask[at as usize], first + at))
        };
        let (left, right) = (frozen(left, 0), frozen(right, 2));
        let terms = self.terms();
        for ((value, left), right) in
            combined.iter_mut().zip(left).zip(right).take(like.dwords() as usize)
        {
            *value = match bitwise {
                Bitwise::Plain(logic) => terms.logic(logic, left, right),
                Bitwise::Inverted(logic) => {
                    let right = terms.not(right);
                    terms.logic(logic, left, right)
                }
                Bitwise::Not => terms.not(left),
            };
        }
        let [low, high] = combined;
        self.set_flags(inst, |terms| terms.apply(Op::NonZero, low, high));
        combined
    }

    fn set_mask(&mut self, reg: PhysReg, mask: Mask) {
        (0..reg.dwords()).zip(mask).for_each(|(dword, value)| self.set(reg, dword, value));
        self.notice_write(reg);
    }

    fn bitwise(
        &mut self,
        inst: &Inst,
        bitwise: Bitwise,
        result: PhysReg,
        sources: &Sources,
    ) -> Option<()> {
        let (left, right) =
            (self.mask(sources.first()?, result), self.mask(sources.last()?, result));
        let combined = self.combine(inst, bitwise, result, left, right);
        self.set_mask(result, combined);
        Some(())
    }

    fn save_exec(
        &mut self,
        inst: &Inst,
        bitwise: Bitwise,
        result: PhysReg,
        source: &Operand,
    ) -> Option<()> {
        let exec = self.world.cx.target.exec();
        if result.bits() != exec.bits() {
            return None;
        }
        let (old, source) = (self.side.exec(self.world), self.mask(source, exec));
        let new = self.combine(inst, bitwise, exec, source, old);
        self.set_mask(result, old);
        self.set_exec(new);
        Some(())
    }

    /// The lane that an operand names, if it is a constant.
    pub fn lane_number(&mut self, operand: &Operand) -> Option<usize> {
        Some((self.value(operand, 0).constant()? % self.world.cx.target.wave_size()) as usize)
    }

    fn write_lane(&mut self, result: PhysReg, source: &Operand, lane: &Operand) -> Option<()> {
        let (value, lane) = (self.operand(source, 0, Class::Running), self.lane_number(lane)?);
        let place = self
            .world
            .places
            .register(result, 0)
            .filter(|_| is_vector(result) && half_of(result).is_none())?;
        self.set_lane(place, lane, &value);
        Some(())
    }

    fn read_lane(&mut self, result: PhysReg, source: &Operand, lane: &Operand) -> Option<()> {
        let place = self.world.places.register(source.phys().filter(|&reg| is_vector(reg))?, 0)?;
        let lane = self.lane_number(lane)?;
        let value = self.lane(place, lane);
        self.set(result, 0, value);
        let cells = Class::BOTH.map(|class| self.side.store.get(place.of(class)).writer);
        let link = Link {
            copied: cells[0].max(cells[1]),
            copied_lane: Some(lane as u8),
            ..Link::default()
        };
        let scalar = self.world.places.register(result, 0)?;
        self.side.store.get_mut(scalar).writer = Some(self.world.history.record(self.step, link));
        self.notice_write(result);
        Some(())
    }

    fn read_first_lane(&mut self, result: PhysReg, source: &Operand) -> Option<()> {
        let mut value = self.value(source, 0);
        if value.is(Traits::PER_LANE) || self.side.active == Active::Numbered(0) {
            let [low, high] = self.side.exec(self.world);
            let exec = self.terms().apply(Op::Pack, low, high);
            value = self.terms().apply(Op::FirstLane, value, exec);
        }
        self.set(result, 0, value);
        self.notice_write(result);
        Some(())
    }
}
