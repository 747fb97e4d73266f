//! `instruction-select`, LLVM's `InstructionSelect` with `AMDGPUInstructionSelector`: puts the
//! processor's own instructions in the place of generic ones.
//!
//! Users are selected before their sources. A rule can so take in the instructions that feed it,
//! and those go as dead code if nothing else wants them. Each operand gains the register class that
//! its new instruction demands.

mod access;
mod addressing;
mod casts;
mod classes;
mod compare;
mod constants;
mod copies;
mod families;
mod finish;
mod logic;
mod pack;
mod parts;
mod select;
mod sign;
mod write;

use crate::diagnostic::Diagnostic;
use crate::edit::generic::{Node, gisel_failure};
use crate::mir::{Context, Function, InstFlags, InstId, Props};
use crate::pipeline::{Analyses, Analysis, Pass, Stage};
use crate::target::{InstProps, Opcode, Release, Target, op};

pub const PASS: Pass = Pass::new(
    "instruction-select",
    "Replace generic instructions by the processor's own",
    Stage::Generic,
    run,
)
.following(Release::LLVM_22)
.needing(Props::IS_SSA.union(Props::LEGALIZED).union(Props::REG_BANK_SELECTED))
.setting(Props::SELECTED)
.using(&[Analysis::Uses, Analysis::Orders]);

/// Says that what stands for an instruction has been written, and that its registers fit.
struct Selected;

/// Writes what stands for an instruction before it. None if it cannot.
type Rule = fn(&mut Selector, &Node) -> Option<Selected>;

fn rule(opcode: Opcode) -> Option<Rule> {
    Some(match opcode {
        op::G_SELECT => select::select,
        op::G_ICMP | op::G_FCMP => compare::compare,
        op::G_AND | op::G_OR | op::G_XOR => logic::bitwise,
        op::G_SHL | op::G_LSHR | op::G_ASHR => logic::shift,
        op::G_FNEG | op::G_FABS => sign::change_sign,
        op::G_CONSTANT | op::G_FCONSTANT => constants::constant,
        op::G_IMPLICIT_DEF => constants::undefined,
        op::G_FRAME_INDEX => constants::frame_index,
        op::G_BITCAST | op::G_INTTOPTR | op::G_PTRTOINT | op::G_FREEZE => copies::reinterpret,
        op::G_TRUNC => casts::truncate,
        op::G_ANYEXT => casts::extend_anyhow,
        op::G_ZEXT | op::G_SEXT | op::G_SEXT_INREG => casts::extend,
        op::G_FPEXT => casts::extend_float,
        op::G_MERGE_VALUES | op::G_CONCAT_VECTORS | op::G_BUILD_VECTOR => parts::merge,
        op::G_UNMERGE_VALUES => parts::unmerge,
        op::G_EXTRACT => parts::extract,
        op::G_PTR_ADD => addressing::add,
        op::G_LOAD | op::G_ZEXTLOAD | op::G_STORE => access::access,
        _ => return None,
    })
}

/// The work on one instruction.
struct Selector<'f> {
    cx: &'f Context<'f>,
    target: &'f Target,
    func: &'f mut Function,
    id: InstId,
    /// What the new instructions take over from the old.
    flags: InstFlags,
}

fn run(cx: &Context, func: &mut Function, analyses: &Analyses) -> Result<(), Diagnostic> {
    if func.props.contains(Props::SELECTED) {
        return Ok(());
    }
    let blocks = &analyses.orders().post;
    for id in blocks.iter().flat_map(|&block| func.insts(block).rev()).collect::<Vec<_>>() {
        let mut selector = Selector { cx, target: cx.target, flags: func[id].flags, func, id };
        selector.select().ok_or_else(|| gisel_failure("cannot select", func, id))?;
    }
    finish::finish(cx, func, blocks);
    Ok(())
}

impl Selector<'_> {
    fn select(&mut self) -> Option<Selected> {
        let inst = &self.func[self.id];
        if !self.func.is_trivially_dead(self.cx, self.id) {
            if inst.opcode == op::COPY {
                return self.select_copy();
            }
            if inst.is_hint() {
                return self.select_hint();
            }
            if !self.cx.desc(inst).props().contains(InstProps::PRE_ISEL) {
                return Some(Selected);
            }
            let node = self.func.node(self.id)?;
            rule(node.opcode)?(self, &node)?;
        }
        self.func.remove(self.id);
        Some(Selected)
    }
}
