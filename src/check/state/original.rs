//! What the pseudo instructions of the original function mean.

use super::execute::Unusual;
use super::machine::Machine;
use super::places::{Class, DWORD, Place};
use crate::check::program::action::{self, Pseudo};
use crate::check::values::value::{STACK_ALIGNMENT, Value};
use crate::mir::{FrameIndex, Function, Inst, Operand};
use crate::semantics::{Lanes, Spilled, Transfer};
use crate::target::{OpName, PhysReg};

/// A spill or a reload, as the original function has it.
pub struct Spill {
    pub reg: PhysReg,
    pub object: FrameIndex,
    pub offset: i64,
}

impl Spill {
    pub fn offset_of(&self, dword: u32) -> i64 {
        self.offset.wrapping_add(DWORD * i64::from(dword))
    }
}

impl Machine<'_, '_> {
    pub fn spill_of(&self, inst: &Inst) -> Option<Spill> {
        let offset = inst
            .named(self.world.cx.desc(inst), OpName::Offset)
            .and_then(Operand::imm)
            .unwrap_or(0);
        Some(Spill {
            reg: inst.operands.first()?.phys()?,
            object: action::frame_index(inst)?,
            offset,
        })
    }

    pub fn pseudo(&mut self, func: &Function, inst: &Inst, pseudo: Pseudo) -> Result<(), Unusual> {
        let exec = self.world.cx.target.exec();
        match pseudo {
            Pseudo::Spill(transfer, spilled) => {
                let spill = self.spill_of(inst).ok_or(Unusual)?;
                match spilled {
                    Spilled::Scalar => self.spill_scalars(&spill, transfer),
                    Spilled::Vector(Lanes::Active) => self.spill_vectors(&spill, transfer),
                    Spilled::Vector(Lanes::All) => {
                        self.in_whole_wave(|machine| machine.spill_vectors(&spill, transfer));
                    }
                }
            }
            Pseudo::CallFrameSetup => self.move_stack(func, call_frame_size(inst).ok_or(Unusual)?),
            Pseudo::CallFrameDestroy => {
                self.move_stack(func, call_frame_size(inst).ok_or(Unusual)?.wrapping_neg());
            }
            Pseudo::WholeWaveSetup => {
                self.set_dwords(action::result(inst).ok_or(Unusual)?, self.side.exec(self.world));
                self.set_dwords(exec, [Value::ONES; 2]);
            }
            // Its operand stands for the caller's EXEC, whatever has become of that register.
            Pseudo::WholeWaveExit(_) => self.set_dwords(exec, self.world.entry_exec),
        }
        Ok(())
    }

    /// Room for outgoing arguments is part of the frame, unless objects of variable size come
    /// between.
    fn move_stack(&mut self, func: &Function, bytes: u32) {
        if self.world.has_dynamic_stack {
            let pointer = func.info.stack_pointer;
            let old = self.read(pointer, 0, Class::Running).value;
            let new = self
                .world
                .terms
                .add(old, Value::Const(bytes.wrapping_mul(self.world.cx.target.scratch_scale())));
            self.set(pointer, 0, new);
        }
    }

    /// A slot for scalars is modelled as one dword with a lane for each.
    fn spill_scalars(&mut self, spill: &Spill, transfer: Transfer) {
        let slot = self.world.places.spill_slot(spill.object, spill.offset, spill.reg);
        for dword in 0..spill.reg.dwords() {
            match transfer {
                Transfer::Store => {
                    let value = self.read(spill.reg, dword, Class::Running);
                    self.set_lane(slot, dword as usize, &value);
                }
                Transfer::Load => {
                    let value = self.lane(slot, dword as usize);
                    self.set(spill.reg, dword, value);
                }
            }
        }
    }

    fn spill_vectors(&mut self, spill: &Spill, transfer: Transfer) {
        for dword in 0..spill.reg.dwords() {
            let slot =
                self.world.places.spill_slot(spill.object, spill.offset_of(dword), spill.reg);
            self.transfer(transfer, spill.reg, dword, slot);
        }
    }

    /// Moves the active lanes between one dword of a register and memory.
    pub fn transfer(&mut self, transfer: Transfer, reg: PhysReg, dword: u32, memory: Place) {
        for &class in self.side.active.classes() {
            match transfer {
                Transfer::Load => {
                    self.write(reg, dword, class, self.side.store.get(memory.of(class)).clone())
                }
                Transfer::Store => {
                    let data = self.read(reg, dword, class);
                    self.write_active(memory.of(class), data);
                }
            }
        }
    }
}

fn call_frame_size(inst: &Inst) -> Option<u32> {
    u32::try_from(inst.operands.first()?.imm()?).ok()?.checked_next_multiple_of(STACK_ALIGNMENT)
}
