//! The registers that no pass may allocate, and that count as live everywhere.

use super::stack::StackRules;
use super::units::RegUnits;
use crate::mir::{Context, Function};
use crate::target::abi::BASE_POINTER;
use crate::target::{Bank, PhysReg, RegClass, Release, reg};

#[derive(Clone, Debug)]
pub struct Reserved {
    release: Release,
    units: RegUnits,
}

/// The named registers that are not reserved unless the header says so.
const ORDINARY: [PhysReg; 6] =
    [reg::VCC, reg::SCC, reg::PC_REG, reg::PRIVATE_RSRC_REG, reg::FP_REG, reg::SP_REG];

impl Reserved {
    pub fn of(cx: &Context, func: &Function) -> Self {
        let settled = func.reserved_units.as_deref().and_then(RegUnits::from_words);
        Self { release: cx.release, units: settled.unwrap_or_else(|| Self::by_header(cx, func)) }
    }

    /// Makes these the function's reserved registers, whatever its header comes to say. As in llc,
    /// a register that a pass lists there is not reserved by that alone, and one that it takes off
    /// stays reserved.
    pub fn settle(&self, func: &mut Function) {
        func.reserved_units = Some(self.units.words().to_vec());
    }

    fn by_header(cx: &Context, func: &Function) -> RegUnits {
        let mut units = RegUnits::default();
        units.add_from(Bank::Special, 0);
        ORDINARY.into_iter().for_each(|reg| units.remove(reg));
        units.add_from(Bank::Ttmp, 0);

        let (vgprs, agprs) = cx.max_vector_regs(func);
        units.add_from(Bank::Sgpr, cx.max_sgprs(func));
        units.add_from(Bank::Vgpr, vgprs);
        units.add_from(Bank::Agpr, if cx.target.has_mai() { agprs } else { 0 });

        let info = &func.info;
        let optional = [
            info.long_branch_reserved_reg,
            info.sgpr_for_exec_copy,
            info.vgpr_for_agpr_copy.filter(|_| cx.target.copies_agprs_through_vgpr()),
            StackRules::of(cx, func).has_base_pointer(&func.frame).then_some(BASE_POINTER),
            (cx.target.is_wave32() && cx.release.reserves_vcc_hi()).then_some(reg::VCC_HI),
        ];
        let always = [info.scratch_rsrc, info.stack_pointer, info.frame_pointer];
        let listed = info.wwm_reserved_regs.iter().copied();
        optional.into_iter().flatten().chain(always).chain(listed).for_each(|reg| units.add(reg));
        units
    }

    /// Whether `reg` overlaps a reserved register.
    #[inline]
    pub fn contains(&self, reg: PhysReg) -> bool {
        self.units.overlaps(reg)
    }

    pub fn add(&mut self, reg: PhysReg) {
        self.units.add(reg);
    }

    /// The other members of `class`, in allocation order.
    pub fn allocatable(&self, class: RegClass) -> impl Iterator<Item = PhysReg> + Clone {
        self.release.class(class).members().filter(|&reg| !self.contains(reg))
    }

    /// The same, less those that overlap `busy`.
    pub fn allocatable_outside(
        &self,
        class: RegClass,
        mut busy: RegUnits,
    ) -> impl Iterator<Item = PhysReg> + use<> {
        busy |= &self.units;
        self.release.class(class).members().filter(move |&reg| !busy.overlaps(reg))
    }
}
