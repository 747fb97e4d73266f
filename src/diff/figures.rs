//! The numbers that a reviewer looks at first.

use serde::Serialize;

use crate::mir::{Function, Inst, MemBase, MemFlags, ObjectKind};

/// A figure is absent where it cannot be told, as from CHECK lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Figures {
    pub vgprs: Option<u64>,
    pub agprs: Option<u64>,
    pub sgprs: Option<u64>,
    pub occupancy: Option<u64>,
    pub frame_size: Option<u64>,
    pub spills: Option<u64>,
    pub instructions: Option<u64>,
}

impl Figures {
    pub const TITLES: [&str; 7] = ["VGPRs", "AGPRs", "SGPRs", "occupancy", "frame size", "spills", "instructions"];

    /// Those that need no other function.
    pub(super) fn of(func: &Function) -> Self {
        let spills = func.all_insts().filter(|&inst| is_spill(func, &func[inst])).count();
        Self {
            frame_size: Some(func.frame.stack_size),
            spills: Some(spills as u64),
            instructions: Some(func.inst_count() as u64),
            ..Self::default()
        }
    }

    /// In the order of [`Self::TITLES`].
    pub fn values(self) -> [Option<u64>; Self::TITLES.len()] {
        [self.vgprs, self.agprs, self.sgprs, self.occupancy, self.frame_size, self.spills, self.instructions]
    }
}

/// Whether it saves a register to a spill slot or to a lane, before frame lowering or after.
fn is_spill(func: &Function, inst: &Inst) -> bool {
    let saves = |name: &str| name.ends_with("_SAVE") || name.ends_with("_TO_VGPR");
    let is_spill_slot = |base| matches!(base, MemBase::Frame(index) if func.frame[index].kind == ObjectKind::SpillSlot);
    inst.opcode.name().strip_prefix("SI_SPILL").is_some_and(saves)
        || inst.memory.iter().any(|access| access.flags.contains(MemFlags::STORE) && is_spill_slot(access.base))
}
