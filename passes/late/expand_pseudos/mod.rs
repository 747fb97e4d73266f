//! `postrapseudos`: LLVM's `ExpandPostRAPseudos`, with `SIInstrInfo::expandPostRAPseudo` and
//! `copyPhysReg`. It replaces copies, and the pseudo-instructions that had to stay whole until
//! registers were allocated, by what the hardware has.

mod addresses;
mod copies;
mod indexed;
mod relay;
mod wide_moves;

use self::relay::Relay;
use crate::analysis::legality::select;
use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::mir::{Context, Function, InstId, Operand, RegFlags, RegOperand};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::target::abi::RETURN_ADDRESS;
use crate::target::{Bank, OpName, Opcode, PhysReg, Release, SubReg, Target, op, sub};

pub const PASS: Pass = Pass::new(
    "postrapseudos",
    "Expand copies and the pseudo-instructions that are left after allocation",
    Stage::Late,
    run,
)
.following(Release::LLVM_22);

type Result<T = (), E = Diagnostic> = std::result::Result<T, E>;

/// The instruction in hand.
struct Pseudo<'p, 'a> {
    cx: &'p Context<'a>,
    func: &'p mut Function,
    id: InstId,
    /// Made when its block first needs one.
    relay: &'p mut Option<Relay>,
}

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result {
    func.require_allocation(PASS.name)?;
    for block in func.blocks().to_vec() {
        let (mut next, mut relay) = (func.first_inst(block), None);
        while let Some(id) = next {
            next = func.next_inst(id);
            if !func[id].is_inside_bundle() {
                let span = func[id].span;
                let mut pseudo = Pseudo { cx, func, id, relay: &mut relay };
                pseudo.expand().map_err(|error| error.at(span))?;
            }
        }
    }
    Ok(())
}

/// What an opcode is, if it has a name of its own only for the sake of earlier passes.
fn true_name(target: &Target, opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        op::S_MOV_B32_term => op::S_MOV_B32,
        op::S_MOV_B64_term => op::S_MOV_B64,
        op::S_AND_B32_term => op::S_AND_B32,
        op::S_AND_B64_term => op::S_AND_B64,
        op::S_ANDN2_B32_term => op::S_ANDN2_B32,
        op::S_ANDN2_B64_term => op::S_ANDN2_B64,
        op::S_OR_B32_term => op::S_OR_B32,
        op::S_OR_B64_term => op::S_OR_B64,
        op::S_XOR_B32_term => op::S_XOR_B32,
        op::S_XOR_B64_term => op::S_XOR_B64,
        op::S_AND_SAVEEXEC_B32_term => op::S_AND_SAVEEXEC_B32,
        op::S_AND_SAVEEXEC_B64_term => op::S_AND_SAVEEXEC_B64,
        op::SI_SPILL_S32_TO_VGPR => op::V_WRITELANE_B32,
        op::SI_RESTORE_S32_FROM_VGPR => op::V_READLANE_B32,
        op::S_MUL_U64_U32_PSEUDO | op::S_MUL_I64_I32_PSEUDO => op::S_MUL_U64,
        op::ENTER_STRICT_WWM => target.wave().or_save_exec,
        op::EXIT_STRICT_WWM | op::EXIT_STRICT_WQM => target.wave().mov,
        _ => return None,
    })
}

impl Pseudo<'_, '_> {
    fn expand(&mut self) -> Result {
        let opcode = self.func[self.id].opcode;
        if let Some(real) = true_name(self.cx.target, opcode) {
            return self.rename(real);
        }
        match opcode {
            op::COPY => self.copy(),
            op::SUBREG_TO_REG => self.widening_copy(),
            op::AV_MOV_B32_IMM_PSEUDO => self.rename(move_into(self.reg(0)?)),
            op::AV_MOV_B64_IMM_PSEUDO | op::V_MOV_B64_PSEUDO => self.vector_move(),
            op::V_MOV_B64_DPP_PSEUDO => self.dpp_move(),
            op::S_MOV_B64_IMM_PSEUDO => self.scalar_move(),
            op::SI_PC_ADD_REL_OFFSET => self.address_by_halves(),
            op::SI_PC_ADD_REL_OFFSET64 => self.address(),
            op::S_GETPC_B64_pseudo => self.program_counter(),
            op::V_SET_INACTIVE_B32 => self.set_inactive(),
            op::ENTER_STRICT_WQM => self.enter_whole_quad_mode(),
            op::SI_RETURN => self.return_(),
            op::V_MAX_BF16_PSEUDO_e64 => self.packed_maximum(),
            op::INSERT_SUBREG | op::EXTRACT_SUBREG => {
                Err(Diagnostic::error(format!("{opcode} cannot follow register allocation")))
            }
            _ => self.indexed_access(),
        }
    }

    fn set_inactive(&mut self) -> Result {
        // The lanes of the mask take the first value, where a select takes its second.
        let sources = [3, 4, 1, 2, 5].map(|index| self.operand(index));
        let (result, sources) = (self.reg(0)?, sources.into_iter().collect::<Result<Vec<_>>>()?);
        self.at().build(op::V_CNDMASK_B32_e64).def(result).args(sources).emit();
        self.erase()
    }

    fn enter_whole_quad_mode(&mut self) -> Result {
        let (wave, exec, saved) = (self.cx.target.wave(), self.cx.target.exec(), self.reg(0)?);
        self.at().build(wave.mov).def(saved).arg(exec).emit();
        self.at().build(wave.whole_quads).def(exec).arg(exec).emit();
        self.erase()
    }

    fn return_(&mut self) -> Result {
        // No block lists the return address, though frame lowering has kept it.
        let address = PhysReg::tuple(Bank::Sgpr, RETURN_ADDRESS[0].index(), 2).unwrap_or_default();
        let mut inst = self.func.inst_mut(self.id);
        inst.insert(0, RegOperand::from(address).with(RegFlags::UNDEF).into());
        (inst.opcode, inst.flags) = (op::S_SETPC_B64_return, Default::default());
        Ok(())
    }

    fn packed_maximum(&mut self) -> Result {
        let desc = self.cx.target.desc(op::V_PK_MAX_NUM_BF16);
        let mut inst = self.func.inst_mut(self.id);
        let explicit = inst.operands.iter().filter(|operand| !operand.is_implicit()).count();
        (explicit..desc.num_operands()).for_each(|_| _ = inst.add(desc, Operand::Imm(0)));
        let modifiers = [OpName::Src0Modifiers, OpName::Src1Modifiers];
        for index in modifiers.into_iter().filter_map(|name| desc.index_of(name)) {
            if let Operand::Imm(bits) = &mut inst.operands[index] {
                *bits |= select::HIGH_READS_HIGH;
            }
        }
        inst.opcode = op::V_PK_MAX_NUM_BF16;
        Ok(())
    }

    fn at(&mut self) -> Builder<'_> {
        Builder::before(self.cx, self.func, self.id)
    }

    fn rename(&mut self, opcode: Opcode) -> Result {
        self.func.inst_mut(self.id).opcode = opcode;
        Ok(())
    }

    fn erase(&mut self) -> Result {
        self.func.erase(self.id);
        Ok(())
    }

    fn operand(&self, index: usize) -> Result<Operand> {
        let operand = self.func[self.id].operands.get(index);
        operand.copied().ok_or_else(|| self.malformed(index, "there"))
    }

    fn reg(&self, index: usize) -> Result<PhysReg> {
        self.operand(index)?.phys().ok_or_else(|| self.malformed(index, "a register"))
    }

    fn flags(&self, index: usize) -> Result<RegFlags> {
        Ok(self.operand(index)?.as_reg().map_or(RegFlags::empty(), |reg| reg.flags))
    }

    fn imm(&self, index: usize) -> Result<i64> {
        self.operand(index)?.imm().ok_or_else(|| self.malformed(index, "an immediate"))
    }

    /// The part of `whole` that the operand at `index` numbers.
    fn named_part(&self, whole: PhysReg, index: usize) -> Result<PhysReg> {
        let sub = self.cx.release.sub_register_from_number(self.imm(index)?);
        self.part(whole, sub.ok_or_else(|| self.malformed(index, "a sub-register index"))?)
    }

    fn part(&self, whole: PhysReg, sub: SubReg) -> Result<PhysReg> {
        let part = whole.sub(sub).filter(|&part| self.cx.release.has_register(part));
        part.ok_or_else(|| Diagnostic::error(format!("no instruction can name {sub:?} of {whole}")))
    }

    /// The low and the high dword of a pair.
    fn halves(&self, pair: PhysReg) -> Result<[PhysReg; 2]> {
        Ok([self.part(pair, sub::SUB0)?, self.part(pair, sub::SUB1)?])
    }

    fn malformed(&self, index: usize, wanted: &str) -> Diagnostic {
        let opcode = self.func[self.id].opcode;
        Diagnostic::error(format!("{opcode} cannot be expanded unless operand {index} is {wanted}"))
    }
}

/// The instruction that writes a dword of `reg`, which is a vector register.
fn move_into(reg: PhysReg) -> Opcode {
    if reg.bank() == Bank::Agpr { op::V_ACCVGPR_WRITE_B32_e64 } else { op::V_MOV_B32_e32 }
}
