//! The one walk over the input that finds the instructions which bear on the plan.

use rayon::prelude::*;

use super::spill::is_whole_wave_spill;
use crate::analysis::usage::Usage;
use crate::mir::{BlockId, Context, Function, Inst, InstId, Operand};
use crate::target::{InstProps, op, reg};

/// Each list is in the order of the function.
#[derive(Default)]
pub struct Survey {
    /// The pseudo-instructions around calls.
    pub call_frames: Vec<InstId>,
    pub calls: Vec<InstId>,
    pub exits: Vec<InstId>,
    pub inline_asm: Vec<InstId>,
    /// What reads or writes lanes of a vector register whether they are active or not.
    pub lane_accesses: Vec<InstId>,
    /// What switches every lane on.
    pub widenings: Vec<InstId>,
}

impl Survey {
    pub fn of(cx: &Context, func: &Function) -> (Self, Usage) {
        if !func.is_large() {
            return Self::of_blocks(cx, func, func.blocks());
        }
        let share = func.blocks().len().div_ceil(rayon::current_num_threads());
        let parts = func.blocks().par_chunks(share).map(|blocks| Self::of_blocks(cx, func, blocks));
        parts.reduce(Default::default, |(mut survey, mut usage), (later, later_usage)| {
            survey.append(later);
            usage.merge(later_usage);
            (survey, usage)
        })
    }

    fn append(&mut self, later: Self) {
        self.call_frames.extend(later.call_frames);
        self.calls.extend(later.calls);
        self.exits.extend(later.exits);
        self.inline_asm.extend(later.inline_asm);
        self.lane_accesses.extend(later.lane_accesses);
        self.widenings.extend(later.widenings);
    }

    fn of_blocks(cx: &Context, func: &Function, blocks: &[BlockId]) -> (Self, Usage) {
        let (mut survey, mut usage) = <(Self, Usage)>::default();
        for id in blocks.iter().flat_map(|&block| func.insts(block)) {
            let inst = &func[id];
            if matches!(inst.opcode, op::ADJCALLSTACKUP | op::ADJCALLSTACKDOWN)
                && !inst.is_inside_bundle()
            {
                // It is about to go, so the registers that it names do not count as used.
                survey.call_frames.push(id);
                continue;
            }
            usage.note(cx, func, id);
            if let Some(list) = survey.list_for(cx, inst).filter(|_| !inst.is_inside_bundle()) {
                list.push(id);
            }
        }
        (survey, usage)
    }

    fn list_for(&mut self, cx: &Context, inst: &Inst) -> Option<&mut Vec<InstId>> {
        let has_all_ones = || inst.operands.get(1) == Some(&Operand::Imm(-1));
        match inst.opcode {
            op::INLINEASM | op::INLINEASM_BR => Some(&mut self.inline_asm),
            op::SI_SPILL_S32_TO_VGPR
            | op::SI_RESTORE_S32_FROM_VGPR
            | op::V_WRITELANE_B32
            | op::V_SET_INACTIVE_B32
            | op::V_SET_INACTIVE_B64
            | op::WWM_COPY => Some(&mut self.lane_accesses),
            opcode if is_whole_wave_spill(opcode) => Some(&mut self.lane_accesses),
            op::ENTER_STRICT_WWM => Some(&mut self.widenings),
            op::S_OR_SAVEEXEC_B32 | op::S_OR_SAVEEXEC_B64 | op::S_MOV_B32 | op::S_MOV_B64 => {
                (has_all_ones() && inst.writes(reg::EXEC)).then_some(&mut self.widenings)
            }
            _ if is_exit(cx, inst) => Some(&mut self.exits),
            _ => cx.desc(inst).props().contains(InstProps::CALL).then_some(&mut self.calls),
        }
    }
}

/// Whether `inst` is a return, a tail call or a chain call: a way out that owes somebody registers.
pub fn is_exit(cx: &Context, inst: &Inst) -> bool {
    cx.desc(inst).props().contains(InstProps::RETURN)
        && !matches!(inst.opcode, op::S_ENDPGM | op::S_ENDPGM_SAVED | op::S_ENDPGM_ORDERED_PS_DONE)
}
