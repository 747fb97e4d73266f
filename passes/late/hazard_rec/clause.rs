//! With XNACK, the hardware may replay a run of memory instructions of one kind, a soft clause. So
//! none of them may write what any of them reads.

use smallvec::SmallVec;

use super::Recognizer;
use super::pattern::{BUNDLE, INLINE_ASM, SMEM, VMEM};
use super::processors::GFX8_TO_9;
use super::search::Site;
use crate::analysis::units::RegUnits;
use crate::mir::InstId;
use crate::target::{Bank, InstProps, PhysReg};

/// How many instructions llc remembers, and how many in a function that uses `$agpr0`.
const MEMORY: usize = 5;
const MEMORY_WITH_AGPRS: usize = 19;

/// The run of memory instructions that has just been passed, in the order of the text.
#[derive(Default)]
pub struct SoftClause {
    members: SmallVec<[InstId; MEMORY_WITH_AGPRS]>,
    is_scalar: bool,
}

impl SoftClause {
    pub fn pass(&mut self, site: Site, nops_before: u32) {
        if nops_before > 0 || site.is(SMEM.or(VMEM)) && site.is(SMEM) != self.is_scalar {
            self.members.clear();
        }
        if site.is(SMEM.or(VMEM)) {
            if self.members.len() == MEMORY_WITH_AGPRS {
                self.members.remove(0);
            }
            self.members.push(site.id);
            self.is_scalar = site.is(SMEM);
        } else if site.wait_states > 0 && !site.is(BUNDLE)
            || site.is(INLINE_ASM)
            || site.inst().is_inside_bundle()
        {
            self.members.clear();
        }
    }
}

impl Recognizer<'_> {
    /// Whether `next` must not join the clause before it.
    pub(super) fn breaks_soft_clause(&self, next: Site) -> bool {
        let (SoftClause { members, is_scalar }, target) = (&self.clause, next.target());
        let joins = if *is_scalar { next.is(SMEM) } else { next.is(VMEM) && GFX8_TO_9(target) };
        if members.is_empty() || !joins || !target.xnack_enabled() {
            return false;
        }
        let uses_agprs =
            || PhysReg::tuple(Bank::Agpr, 0, 1).is_some_and(|first| self.usage().is_used(first));
        let forgotten = members.len().saturating_sub(MEMORY);
        let members = if forgotten > 0 && uses_agprs() { members } else { &members[forgotten..] };
        let members = members.iter().map(|&member| &self.code.func[member]);
        if members.clone().all(|member| member.defs().next().is_none()) {
            return false;
        }
        let (all, mut written) = (members.chain([next.inst()]), RegUnits::default());
        all.clone()
            .flat_map(|it| it.defs())
            .flat_map(|it| it.reg.phys())
            .for_each(|it| written.add(it));
        // A store might change what a load of the clause has read.
        next.desc().props().contains(InstProps::MAY_STORE)
            || all
                .flat_map(|it| it.uses())
                .flat_map(|it| it.reg.phys())
                .any(|it| written.overlaps(it))
    }
}
