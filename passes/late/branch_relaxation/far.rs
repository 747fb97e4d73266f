//! Unconditional branches of any length.

use super::{Relaxer, Result};
use crate::analysis::liveness::CallersValues;
use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::mir::{Address, AddressKind, BlockId, InstId, Operand, Position, Props};
use crate::target::{
    DepCtr, Dependency, Generation, LlcFault, PhysReg, TargetFlags, class, op, reg,
};

/// The SGPRs that a far branch works in.
#[derive(Clone, Copy)]
struct Workspace {
    address: PhysReg,
    /// Keeps a live SCC from the additions.
    scc_copy: Option<PhysReg>,
}

impl Relaxer<'_, '_> {
    /// Moves `jump` to a block of its own, as code that adds the distance to the program counter.
    pub(super) fn lengthen(&mut self, jump: InstId, to: BlockId) -> Result {
        let (cx, from) = (self.cx, self.func.block_of(jump));
        let successors = self.func[from].successor_blocks();
        let live_ins = successors.flat_map(|next| &self.func[next].live_ins).copied().collect();
        let block = self.insert_on_edge(from, to);
        self.func[block].live_ins = live_ins;
        self.func[block].sort_live_ins(cx.release);
        // llc makes a block to restore registers in, and drops it if that stays empty.
        self.func.skip_label();

        let workspace = match cx.target.has_gfx1250_insts() {
            true => None,
            false => Some(self.workspace(jump, block, to)?),
        };
        let (name, index) = (self.func.names.intern(""), self.func.side.far_branches.len());
        self.func.side.far_branches.push(to);
        let (kind, flags) = (AddressKind::McSymbol, TargetFlags::FAR_BRANCH);
        let distance = Operand::Address(Address { kind, flags, name, offset: index as i64 });
        let mut at = Builder::new(cx, self.func.cursor(Position::end_of(block)).located_as(jump));
        let origin = match workspace {
            Some(workspace) => add_in_sgprs(&mut at, workspace, distance),
            None => at.build(op::S_ADD_PC_I64).arg(distance).emit(),
        };
        self.func.inst_mut(origin).attachments.get_or_insert_default().post_symbol = Some(name);
        self.func.erase(jump);
        self.layout.measure(cx, self.func, block);
        self.layout.place_after(cx, self.func, from);
        Ok(())
    }

    fn workspace(&mut self, jump: InstId, block: BlockId, to: BlockId) -> Result<Workspace> {
        let (cx, span) = (self.cx, self.func[jump].span);
        let set_aside = self.func.info.long_branch_reserved_reg;
        if set_aside.is_none()
            && !self.func.props.contains(Props::TRACKS_LIVENESS)
            && !cx.options.as_llc
        {
            let error =
                Diagnostic::error("this branch is out of reach, and no SGPRs are known to be free");
            return Err(error
                .at(span)
                .help("give the function tracksRegLiveness or longBranchReservedReg"));
        }
        let mut live = CallersValues::of(cx, self.func).live_out(cx, self.func, block);
        let free = |class, live| {
            self.reserved.allocatable_outside(class, live).next().ok_or_else(|| {
                let error =
                    "this branch is out of reach, and mirpass cannot spill SGPRs to make room";
                Diagnostic::unsupported(error)
                    .at(span)
                    .help("set a pair aside as longBranchReservedReg")
            })
        };
        let address = set_aside.map_or_else(|| free(class::SReg_64, live.clone()), Ok)?;
        live.add(address);
        let keeps_scc = self.func[to].lists_live_in(reg::SCC)
            && !cx.repeats(LlcFault::FarBranchOverScc, self.func, Some(span));
        let scc_copy = keeps_scc.then(|| free(class::SGPR_32, live)).transpose()?;
        Ok(Workspace { address, scc_copy })
    }
}

/// Returns the instruction from whose end the distance counts.
fn add_in_sgprs(at: &mut Builder, workspace: Workspace, distance: Operand) -> InstId {
    let Workspace { address, scc_copy } = workspace;
    if let Some(copy) = scc_copy {
        at.build(op::S_CSELECT_B32).def(copy).imm(1).imm(0).emit();
    }
    let origin = at.build(op::S_GETPC_B64).def(address).emit();
    await_scalar_writes(at);
    for (opcode, half) in [op::S_ADD_U32, op::S_ADDC_U32].into_iter().zip(address.dword_parts()) {
        at.build(opcode).def(half).arg(half).arg(distance).emit();
    }
    if let Some(copy) = scc_copy {
        at.build(op::S_CMP_LG_U32).kill(copy).imm(0).emit();
    }
    await_scalar_writes(at);
    at.build(op::S_SETPC_B64).arg(address).emit();
    origin
}

/// The passes that mend hazards have run, so this code must see to its own: a scalar write can
/// overtake a vector instruction's read.
fn await_scalar_writes(at: &mut Builder) {
    let generation = at.target.generation();
    if generation == Generation::Gfx12 || generation == Generation::Gfx11 && !at.target.is_wave32()
    {
        let wait = DepCtr::idle(at.target).draining(Dependency::SaSdst);
        at.build(op::S_WAITCNT_DEPCTR).imm(wait.0).emit();
    }
}
