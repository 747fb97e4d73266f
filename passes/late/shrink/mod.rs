//! `si-shrink-instructions`: LLVM's `SIShrinkInstructions`. It gives instructions their shortest
//! encodings. Before allocation it also asks for the registers that those encodings need.

mod fused;
mod images;
mod scalar;
mod swaps;
mod vector;

use crate::diagnostic::Diagnostic;
use crate::edit::commute::{commute, commuting_fault};
use crate::mir::{Context, Function, Inst, InstId, Operand, Props, Reg, RegOperand};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::target::constants::Format;
use crate::target::{InstKind, InstProps, LlcFault, OpName, Opcode, Release, feature, op};

pub const PASS: Pass = Pass::new(
    "si-shrink-instructions",
    "Use shorter encodings, and swap registers in one instruction",
    Stage::LateOptimization,
    run,
)
.following(Release::LLVM_22);

/// The instruction in hand.
struct Shrinker<'s, 'a> {
    cx: &'s Context<'a>,
    func: &'s mut Function,
    id: InstId,
    /// The one to look at afterwards.
    next: Option<InstId>,
}

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result<(), Diagnostic> {
    if !func.vregs.is_empty() {
        func.track_uses();
    }
    for block in func.blocks().to_vec() {
        let mut next = func.first_inst(block);
        while let Some(id) = next {
            let mut shrinker = Shrinker { cx, next: func.next_inst(id), func, id };
            if shrinker.inst().flags == shrinker.inst().flags.without_bundling() {
                shrinker.shrink();
            }
            next = shrinker.next;
        }
    }
    Ok(())
}

impl Shrinker<'_, '_> {
    fn shrink(&mut self) {
        let desc = self.cx.desc(self.inst());
        match self.inst().opcode {
            op::V_MOV_B32_e32 if matches!(self.operand(1), Some(it) if it.imm().is_some()) => {
                self.vector_constant()
            }
            opcode if swaps::is_move(opcode) && self.cx.target.has(feature::GFX9_INSTS) => {
                self.swap()
            }
            op::S_MOV_B32 => self.scalar_constant(),
            op::S_ADD_I32 => self.scalar_arithmetic(op::S_ADDK_I32),
            op::S_MUL_I32 => self.scalar_arithmetic(op::S_MULK_I32),
            op::S_AND_B32 | op::S_OR_B32 | op::S_XOR_B32 => self.scalar_logic(),
            _ if desc.kind().contains(InstKind::SOPC)
                && desc.props().contains(InstProps::COMPARE) =>
            {
                self.scalar_compare()
            }
            _ if desc.kind().contains(InstKind::MIMG) => self.image(),
            _ if !desc.kind().contains(InstKind::VOP3) => {}
            opcode => match fused::literal_forms(self.cx.target, opcode) {
                Some(forms) => self.multiply_add(forms),
                None => self.vector(),
            },
        }
    }

    /// A literal that is an inline constant when inverted or reversed. Earlier passes would not see
    /// through the result.
    fn vector_constant(&mut self) {
        let Some(value) = self.literal(1).filter(|_| self.is_allocated()) else { return };
        let value = value as i32;
        let forms = [(op::V_NOT_B32_e32, !value), (op::V_BFREV_B32_e32, value.reverse_bits())];
        if let Some((opcode, source)) = forms.into_iter().find(|it| self.is_inline(it.1)) {
            self.rewrite(opcode, 1, source.into());
        }
    }

    fn inst(&self) -> &Inst {
        &self.func[self.id]
    }

    fn is_allocated(&self) -> bool {
        self.func.props.contains(Props::NO_VREGS)
    }

    fn operand(&self, index: usize) -> Option<Operand> {
        self.inst().operands.get(index).copied()
    }

    fn reg(&self, index: usize) -> Option<RegOperand> {
        self.operand(index)?.as_reg().copied()
    }

    fn named(&self, name: OpName) -> Option<Operand> {
        self.inst().named(self.cx.desc(self.inst()), name).copied()
    }

    fn is_set(&self, modifier: OpName) -> bool {
        self.named(modifier).is_some_and(|operand| operand.imm() != Some(0))
    }

    /// The immediate at `index`, unless it is an inline constant.
    fn literal(&self, index: usize) -> Option<i64> {
        let ty = self.cx.desc(self.inst()).operand(index)?.ty();
        self.operand(index)?.imm().filter(|&value| !self.cx.target.is_inline_constant(value, ty))
    }

    fn is_inline(&self, word: i32) -> bool {
        self.cx.target.is_inline(word.into(), Format::Word)
    }

    /// Gives it another opcode, and another immediate at `index`.
    fn rewrite(&mut self, opcode: Opcode, index: usize, value: i64) {
        let mut inst = self.func.inst_mut(self.id);
        inst.operands[index] = Operand::Imm(value);
        inst.opcode = opcode;
    }

    /// Asks the allocator to give `reg`, if it is virtual, the same register as `like`.
    fn hint(&mut self, reg: Reg, like: impl Into<Reg>) {
        if let Some(reg) = reg.virt() {
            self.func.vregs[reg].hint = Some(like.into());
        }
    }

    /// Says whether it swapped the first two sources.
    fn commute(&mut self) -> bool {
        let fault = commuting_fault(self.cx.desc(self.inst()), self.inst());
        let flawed = fault.map(|fault| (fault, self.inst().clone()));
        if !commute(self.cx, self.func, self.id) {
            return false;
        }
        let Some((_, original)) = flawed.filter(|&(fault, _)| !self.repeats(fault)) else {
            return true;
        };
        *self.func.inst_mut(self.id) = original;
        false
    }

    fn repeats(&mut self, fault: LlcFault) -> bool {
        let span = self.inst().span;
        self.cx.repeats(fault, self.func, Some(span))
    }

    /// The operands of `inst` beyond those that its opcode calls for.
    fn extra_operands(&self, inst: InstId) -> &[Operand] {
        let desc = self.cx.desc(&self.func[inst]);
        let own = desc.num_operands() + desc.implicit_defs().len() + desc.implicit_uses().len();
        self.func[inst].operands.get(own..).unwrap_or_default()
    }
}
