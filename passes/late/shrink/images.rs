//! Image instructions whose address registers, each named apart, turn out to be consecutive.

use std::ops::Range;

use super::Shrinker;
use crate::mir::{Operand, RegFlags};
use crate::target::{Bank, Generation, OpName, Opcode, PhysReg, feature};

impl Shrinker<'_, '_> {
    pub(super) fn image(&mut self) {
        let Some((opcode, places, tuple)) = self.sequential_form() else { return };
        let mut inst = self.func.inst_mut(self.id);
        let addresses = inst.operands[places.clone()].iter().filter_map(Operand::as_reg);
        let ends = RegFlags::KILL | RegFlags::UNDEF;
        let shared = addresses.fold(ends, |all, it| all & it.flags);
        places.clone().skip(1).rev().for_each(|index| _ = inst.remove(index));
        if let Operand::Reg(address) = &mut inst.operands[places.start] {
            address.set_reg(tuple);
            address.flags = (address.flags - ends) | shared;
        }
        inst.opcode = opcode;
    }

    /// The opcode that takes one tuple, the operands that the tuple replaces, and the tuple.
    fn sequential_form(&self) -> Option<(Opcode, Range<usize>, PhysReg)> {
        let (target, inst) = (self.cx.target, self.inst());
        if !self.is_allocated() || target.generation() < Generation::Gfx10 {
            return None;
        }
        let desc = self.cx.desc(inst);
        let places = desc.index_of(OpName::Vaddr0)?..desc.index_of(OpName::Srsrc)?;
        let addresses = inst.operands.get(places.clone())?;
        let first = addresses.first()?.phys()?.index();
        let end = addresses.iter().try_fold(first, |next, address| {
            address.phys().filter(|reg| reg.index() == next).map(|reg| next + reg.dwords())
        })?;
        // Beyond that many dwords, llc expects that many operands.
        let most = match target.generation() {
            Generation::Gfx10 if target.has(feature::GFX10_3_INSTS) => 13,
            _ => 5,
        };
        if end - first > most && places.len() != most as usize {
            return None;
        }
        let (stem, family) = inst.opcode.name().split_once("_nsa_")?;
        let opcode = ["_", "_sa_"]
            .into_iter()
            .find_map(|form| self.cx.release.opcode([stem, form, family].concat()))?;
        Some((opcode, places, PhysReg::tuple(Bank::Vgpr, first, end - first)?))
    }
}
