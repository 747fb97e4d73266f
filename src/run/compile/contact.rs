//! Under a seed, notes where a wave meets the world outside, and stands in for what has no meaning.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::builder::Builder;
use crate::analysis::effects::CallMask;
use crate::mir::{Inst, RegOperand};
use crate::run::program::{Contact, Kind, Next, Slot};
use crate::semantics::{Latitude, Meaning, Role};
use crate::target::PhysReg;

impl Builder<'_, '_> {
    pub fn contact(&self, inst: &Inst, stepped: &Meaning) -> Option<Contact> {
        let semantics = self.semantics;
        let it = match stepped {
            _ if semantics.latitude == Latitude::None => None,
            Ok(()) => semantics.contact(inst),
            Err(_) => semantics.stand_in(inst),
        }?;
        let watch = |all: Vec<RegOperand>| all.into_iter().map(|reg| self.watch(reg)).collect();
        Some(Contact {
            role: it.role,
            signature: FxBuildHasher.hash_one(&it.signature),
            has_effects: it.has_effects,
            inputs: watch(it.inputs),
            outputs: watch(it.outputs),
            clobbered: self.clobbered(inst),
        })
    }

    /// Gives it to the code that has just been finished.
    pub fn attach(&self, contact: Contact, kind: Kind) {
        let output = &mut *self.linker.output.borrow_mut();
        let Some(code) = output.code.last_mut() else { return };
        match code.next {
            Next::NoMeaning(_) if contact.role == Role::Exit => code.next = Next::End,
            Next::NoMeaning(_) | Next::Following => (code.next, code.kind) = (Next::StandIn, kind),
            _ => {}
        }
        code.contact = Some(Box::new(contact));
    }

    fn clobbered(&self, inst: &Inst) -> Vec<Slot> {
        let (cx, func) = (self.semantics.cx, self.semantics.func);
        let mask = CallMask::of_call(cx.release, func, inst);
        let Some(mask) = mask else { return Vec::new() };
        let reserved = [func.info.stack_pointer, func.info.frame_pointer, func.info.scratch_rsrc];
        let named = self.named_registers.get_or_init(|| {
            let all =
                func.all_insts().flat_map(|id| func[id].defs()).filter_map(|it| it.reg.phys());
            Vec::from_iter(all.flat_map(PhysReg::dword_parts).collect::<FxHashSet<_>>())
        });
        let is_lost = |&&reg: &&PhysReg| {
            reg.is_general() && !mask.preserves(reg) && !reserved.iter().any(|it| it.overlaps(reg))
        };
        named.iter().filter(is_lost).map(|&reg| self.physical(reg)).collect()
    }
}
