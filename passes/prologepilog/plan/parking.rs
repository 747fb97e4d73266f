//! Spills that need no memory: a VGPR can wait in an unused AGPR, and an AGPR in an unused VGPR.

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::Result;
use super::super::lowering::Lowering;
use super::super::spill::Spill;
use crate::mir::{FrameIndex, Inst, InstId};
use crate::target::{Bank, InstKind, OpName, PhysReg, class};

/// The registers that stand in for spill slots.
#[derive(Default)]
pub struct Parking(FxHashMap<FrameIndex, Parked>);

/// A slot is parked from its top dword down, so that what stays in memory keeps its alignment.
struct Parked {
    dwords: u64,
    from_top: Vec<PhysReg>,
}

impl Parking {
    /// The register that holds one dword of `slot`.
    #[inline]
    pub fn register(&self, slot: FrameIndex, dword: u32) -> Option<PhysReg> {
        let parked = self.0.get(&slot)?;
        let depth = parked.dwords.checked_sub(u64::from(dword) + 1)?;
        parked.from_top.get(usize::try_from(depth).ok()?).copied()
    }

    fn holds_all_of(&self, slot: FrameIndex) -> bool {
        self.0.get(&slot).is_some_and(|parked| parked.from_top.len() as u64 == parked.dwords)
    }
}

/// What one walk over the function finds.
#[derive(Default)]
struct Accesses {
    /// In order, each with its slot and the bank of its register.
    spills: Vec<(InstId, FrameIndex, Bank)>,
    /// The slots that something other than a vector spill loads or stores.
    shared: FxHashSet<FrameIndex>,
    debug_values: Vec<InstId>,
}

impl Lowering<'_> {
    /// Parks as many slots as there is room for. Resolves the spills of those that fit whole, and frees the slots.
    pub fn park_spills(&mut self) -> Result {
        let is_wanted = self.func.info.has_spilled_vgprs && self.cx.options.spill_vgpr_to_agpr;
        if !(is_wanted && self.cx.target.has_mai()) {
            return Ok(());
        }
        let Accesses { mut spills, shared, debug_values } = self.accesses();
        let taken = self.assign_parking(&spills);
        spills.retain(|&(_, slot, _)| self.parking.holds_all_of(slot));
        self.resolve_parked(&spills)?;
        self.func.add_live_ins_everywhere(self.cx.release, taken);

        let gone: FxHashSet<_> = spills.iter().map(|&(_, slot, _)| slot).collect();
        for &slot in gone.difference(&shared) {
            self.func.frame[slot].is_dead = true;
        }
        for inst in debug_values {
            self.forget_debug_location(inst, |slot| gone.contains(&slot));
        }
        if !spills.is_empty() && self.func.info.is_entry_function {
            self.refresh_usage();
        }
        Ok(())
    }

    fn accesses(&self) -> Accesses {
        let mut found = Accesses::default();
        for id in self.func.blocks().iter().flat_map(|&block| self.func.bundles(block)) {
            let inst: &Inst = &self.func[id];
            let desc = self.cx.desc(inst);
            let slot_in = |name| inst.named(desc, name).and_then(|address| address.frame_index());
            match Spill::of(inst.opcode, desc) {
                Some(Spill::Vector(..)) => {
                    let bank = inst
                        .named(desc, OpName::Vdata)
                        .and_then(|data| data.phys())
                        .map(PhysReg::bank);
                    found.spills.extend(
                        slot_in(OpName::Vaddr).zip(bank).map(|(slot, bank)| (id, slot, bank)),
                    );
                }
                Some(Spill::Scalar) => found.shared.extend(slot_in(OpName::Addr)),
                None if desc.kind().contains(InstKind::MUBUF) => {
                    found.shared.extend(slot_in(OpName::Vaddr))
                }
                None if inst.is_debug_value() => found.debug_values.push(id),
                None => {}
            }
        }
        found
    }

    /// First come, first served. Returns the registers that it took.
    fn assign_parking(&mut self, spills: &[(InstId, FrameIndex, Bank)]) -> Vec<PhysReg> {
        let preserved = self.cx.target.preserved_by(self.cx.ir.calling_conv);
        let spare = |class| {
            let unused = self
                .all_unused(class)
                .filter(|&reg| !preserved.is_some_and(|mask| mask.preserves(self.cx.release, reg)));
            unused.collect::<Vec<_>>().into_iter()
        };
        let (mut vgprs, mut agprs) = (spare(class::VGPR_32), spare(class::AGPR_32));
        let mut taken = Vec::new();
        for &(_, slot, bank) in spills {
            self.parking.0.entry(slot).or_insert_with(|| {
                let dwords = self.func.frame[slot].size / 4;
                let other_bank = if bank == Bank::Agpr { &mut vgprs } else { &mut agprs };
                let from_top: Vec<_> = (0..dwords).map_while(|_| other_bank.next()).collect();
                taken.extend(&from_top);
                Parked { dwords, from_top }
            });
        }
        taken.iter().for_each(|&reg| self.reserved.add(reg));
        taken
    }

    fn resolve_parked(&mut self, spills: &[(InstId, FrameIndex, Bank)]) -> Result {
        self.settle_addressing();
        let mut block = None;
        for &(spill, ..) in spills.iter().rev() {
            let after = self.func.after(spill);
            if block.replace(after.block) != Some(after.block) {
                self.scavenger.enter(after.block);
            }
            self.scavenger.retreat_to(after);
            self.resolve_spill(spill)?;
        }
        Ok(())
    }
}
