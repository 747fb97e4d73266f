//! Finds out from finished code what is put in each stack slot and each lane, and under which
//! lanes.
//!
//! Headers do not say why most slots exist, and the flags on frame code vary by release. So this
//! follows values instead: a store of what a register held on entry is a save, and the `$exec`
//! around it tells which kind.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::units::RegUnits;
use crate::mir::{Context, FrameIndex, Function, Inst, MemBase, MemFlags, Operand};
use crate::target::{Bank, OpName, PhysReg, op, reg};

/// The lanes that an instruction works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    Active,
    Inactive,
    All,
    /// A mask made for the purpose, as when SGPRs pass through a VGPR on their way to memory.
    Chosen,
}

/// A value, named for a register that held it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Value {
    pub reg: PhysReg,
    /// It is what `reg` held when the function was entered.
    pub is_callers: bool,
}

#[derive(Debug, Default)]
pub struct Stores {
    pub slots: FxHashMap<FrameIndex, Vec<(Value, Lanes)>>,
    /// By VGPR and lane.
    pub lanes: BTreeMap<(PhysReg, i64), Vec<Value>>,
    /// The first SGPR to which each of the caller's SGPRs is copied.
    pub copies: FxHashMap<PhysReg, PhysReg>,
}

struct Walk<'a> {
    cx: &'a Context<'a>,
    found: Stores,
    /// The VGPRs whose lanes hold SGPRs for long, and not just on their way to memory.
    keepers: FxHashSet<PhysReg>,
    /// None outside the entry block, where no register is taken to hold the caller's value.
    written: Option<RegUnits>,
    /// Registers that hold another's value.
    carried: FxHashMap<PhysReg, Vec<Value>>,
    exec: Lanes,
}

impl Stores {
    pub fn of(cx: &Context, func: &Function) -> Self {
        let listed = func.info.wwm_reserved_regs.iter().chain(&func.info.spill_phys_vgprs).copied();
        let spills = func
            .all_insts()
            .map(|inst| &func[inst])
            .filter(|inst| inst.opcode == op::SI_SPILL_S32_TO_VGPR);
        let keepers = listed.chain(spills.filter_map(result)).collect();
        let mut walk = Walk {
            cx,
            found: Self::default(),
            keepers,
            written: None,
            carried: FxHashMap::default(),
            exec: Lanes::Active,
        };
        for &block in func.blocks() {
            walk.written = (func.entry() == Some(block)).then(RegUnits::default);
            walk.carried.clear();
            walk.exec = Lanes::Active;
            func.insts(block)
                .map(|inst| &func[inst])
                .filter(|inst| inst.opcode != op::BUNDLE)
                .for_each(|inst| walk.step(inst));
        }
        walk.found
    }
}

fn result(inst: &Inst) -> Option<PhysReg> {
    inst.defs().next()?.reg.phys()
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, item: T) {
    // A slot that more values than this share is not made clearer by listing them.
    const MOST: usize = 256;
    if list.len() < MOST && !list.contains(&item) {
        list.push(item);
    }
}

impl Walk<'_> {
    fn step(&mut self, inst: &Inst) {
        self.note_store(inst);
        let moved = self.note_lane(inst).or_else(|| self.note_move(inst));
        for def in inst.defs().filter_map(|def| def.reg.phys()) {
            if def.overlaps(reg::EXEC) {
                self.exec = lanes_after(inst);
            }
            if let Some(written) = &mut self.written {
                written.add(def);
            }
            def.dword_parts().for_each(|part| drop(self.carried.remove(&part)));
        }
        if inst
            .operands
            .iter()
            .any(|operand| matches!(operand, Operand::RegMask(_) | Operand::CustomRegMask(_)))
        {
            self.written = None;
            self.carried.clear();
        }
        if let Some((to, values)) = result(inst).zip(moved) {
            self.carried.insert(to, values);
        }
    }

    fn value_of(&self, reg: PhysReg) -> Value {
        match self.carried.get(&reg).map(Vec::as_slice) {
            Some(&[value]) if value.is_callers || value.reg.bank() == Bank::Agpr => value,
            _ => Value {
                reg,
                is_callers: self.written.as_ref().is_some_and(|written| !written.overlaps(reg)),
            },
        }
    }

    fn note_store(&mut self, inst: &Inst) {
        let Some(data) = inst.named(self.cx.desc(inst), OpName::Vdata).and_then(Operand::phys)
        else {
            return;
        };
        for access in inst.memory.iter().filter(|access| access.flags.contains(MemFlags::STORE)) {
            let MemBase::Frame(slot) = access.base else { continue };
            let values = match self.carried.get(&data) {
                Some(values) if self.exec == Lanes::Chosen => values.clone(),
                _ => data.dword_parts().map(|part| self.value_of(part)).collect(),
            };
            let stored = self.found.slots.entry(slot).or_default();
            values.into_iter().for_each(|value| add_once(stored, (value, self.exec)));
        }
    }

    /// Returns what the VGPR now carries, if it is only a stop on the way to memory.
    fn note_lane(&mut self, inst: &Inst) -> Option<Vec<Value>> {
        if !matches!(inst.opcode, op::V_WRITELANE_B32 | op::SI_SPILL_S32_TO_VGPR) {
            return None;
        }
        // The spill pseudo has no names for its operands.
        let (vgpr, lane) = (result(inst)?, inst.operands.iter().rev().find_map(Operand::imm)?);
        let value = self
            .value_of(inst.uses().next()?.reg.phys().filter(|source| source.bank() != Bank::Vgpr)?);
        if self.keepers.contains(&vgpr) && self.exec != Lanes::Chosen {
            add_once(self.found.lanes.entry((vgpr, lane)).or_default(), value);
            return None;
        }
        let mut values = self.carried.remove(&vgpr).unwrap_or_default();
        add_once(&mut values, value);
        Some(values)
    }

    /// Returns what the result now carries.
    fn note_move(&mut self, inst: &Inst) -> Option<Vec<Value>> {
        if !matches!(
            inst.opcode,
            op::COPY | op::S_MOV_B32 | op::V_MOV_B32_e32 | op::V_ACCVGPR_READ_B32_e64
        ) {
            return None;
        }
        let source = inst.uses().next().filter(|source| !source.is_implicit())?.reg.phys()?;
        let (to, value) = (result(inst)?, self.value_of(source));
        if value.is_callers && to.bank() == Bank::Sgpr {
            self.found.copies.entry(value.reg).or_insert(to);
        }
        (source.dwords() == 1 && source.bank() != Bank::Vgpr).then(|| vec![value])
    }
}

fn lanes_after(inst: &Inst) -> Lanes {
    match (inst.opcode, inst.operands.iter().find_map(Operand::imm)) {
        (op::S_XOR_SAVEEXEC_B32 | op::S_XOR_SAVEEXEC_B64, Some(-1)) => Lanes::Inactive,
        (op::S_XOR_B32 | op::S_XOR_B64, Some(-1)) => Lanes::Inactive,
        (
            op::S_OR_SAVEEXEC_B32 | op::S_OR_SAVEEXEC_B64 | op::S_MOV_B32 | op::S_MOV_B64,
            Some(-1),
        ) => Lanes::All,
        (op::S_MOV_B32 | op::S_MOV_B64, Some(_)) | (op::S_NOT_B32 | op::S_NOT_B64, _) => {
            Lanes::Chosen
        }
        _ => Lanes::Active,
    }
}
