//! The numbers that a reviewer looks at first.

use serde::Serialize;

use crate::analysis::resources;
use crate::mir::{Function, Inst, MemBase, MemFlags, ObjectKind};

/// A figure is absent where it cannot be told, as from CHECK lines or before registers are allocated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Figures {
    pub vgprs: Option<u64>,
    pub agprs: Option<u64>,
    pub sgprs: Option<u64>,
    pub occupancy: Option<u64>,
    /// With the frames of all that it calls.
    pub scratch_size: Option<u64>,
    pub frame_size: Option<u64>,
    pub spills: Option<u64>,
    pub instructions: Option<u64>,
}

impl Figures {
    pub const TITLES: [&str; 8] =
        ["VGPRs", "AGPRs", "SGPRs", "occupancy", "scratch", "frame size", "spills", "instructions"];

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

    pub(super) fn add_resources(&mut self, resources: &resources::Figures) {
        self.vgprs = Some(resources.vgprs.into());
        self.agprs = resources.agprs.map(u64::from);
        self.sgprs = Some(resources.sgprs.into());
        self.occupancy = resources.kernel.as_ref().map(|kernel| kernel.waves.occupancy.into());
        self.scratch_size = Some(resources.scratch_size);
    }

    /// In the order of [`Self::TITLES`].
    pub fn values(self) -> [Option<u64>; Self::TITLES.len()] {
        [
            self.vgprs,
            self.agprs,
            self.sgprs,
            self.occupancy,
            self.scratch_size,
            self.frame_size,
            self.spills,
            self.instructions,
        ]
    }
}

/// Whether it saves a register to a spill slot or to a lane, before frame lowering or after.
fn is_spill(func: &Function, inst: &Inst) -> bool {
    let saves = |name: &str| name.ends_with("_SAVE") || name.ends_with("_TO_VGPR");
    let is_spill_slot = |base| matches!(base, MemBase::Frame(index) if func.frame[index].kind == ObjectKind::SpillSlot);
    inst.opcode.name().strip_prefix("SI_SPILL").is_some_and(saves)
        || inst
            .memory
            .iter()
            .any(|access| access.flags.contains(MemFlags::STORE) && is_spill_slot(access.base))
}
