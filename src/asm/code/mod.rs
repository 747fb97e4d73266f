//! The code of one function: its blocks, their labels, and the instructions and markers in them.

mod constants;
mod control;
mod far_branch;
mod inline_asm;
mod inst;
mod loops;
mod memory;
mod modifiers;
mod operand;

use std::fmt::Write;

use super::Result;
use super::names::{Globals, Quoted};
use super::stream::{Stream, emit};
use crate::diagnostic::Diagnostic;
use crate::mir::{
    Align, BlockId, Context, Function, Inst, InstFlags, IrName, MemBase, MemFlags, ObjectKind,
    Operand, Symbol,
};
use crate::target::{InstProps, PhysReg, op};
use crate::text::push_name;
use loops::LoopNest;

pub struct Code {
    pub text: String,
    /// Where something is left out of `text`, in order.
    pub gaps: Vec<(usize, Gap)>,
    pub has_instructions: bool,
}

/// What is numbered across the module, and so is filled in when that is printed.
pub enum Gap {
    /// A global that goes by this number.
    Global(String),
    /// The `${:uid}` of this inline assembly, counted within the function.
    AsmId(usize),
    /// The number of this far branch, counted likewise.
    FarBranch(usize),
}

struct Writer<'a> {
    cx: &'a Context<'a>,
    func: &'a Function,
    globals: &'a Globals<'a>,
    /// The function's number in its labels.
    number: usize,
    out: Stream,
    gaps: Vec<(usize, Gap)>,
    asm_ids: usize,
    has_instructions: bool,
}

/// About what an instruction takes.
const LINE_BYTES: usize = 32;

impl Code {
    pub fn of(cx: &Context, func: &Function, globals: &Globals, number: usize) -> Result<Self> {
        refuse_unprintable(func)?;
        let (out, gaps) = (Stream::default(), Vec::new());
        let mut writer =
            Writer { cx, func, globals, number, out, gaps, asm_ids: 0, has_instructions: false };
        writer.out.text.reserve(func.inst_count() * LINE_BYTES);
        let loops = LoopNest::of(func);
        for &block in func.blocks() {
            writer.block_start(block, loops.as_ref());
            let far_branch = writer.far_branch_of(block);
            for inst in func.insts(block).map(|inst| &func[inst]) {
                writer.statement(inst, far_branch).map_err(|error| error.at(inst.span))?;
            }
        }
        let Writer { out, gaps, has_instructions, .. } = writer;
        Ok(Self { text: out.text, gaps, has_instructions })
    }
}

fn refuse_unprintable(func: &Function) -> Result {
    let lack = |what: &str| Diagnostic::unsupported(format!("mirpass does not print {what}"));
    if func.blocks().is_empty() {
        return Err(Diagnostic::error(format!("the function '{}' has no machine code", func.name)));
    } else if !func.side.constants.is_empty() || func.side.jump_tables.is_some() {
        return Err(lack("constant pools or jump tables"));
    }
    func.blocks().iter().map(|&block| &func[block]).try_for_each(|block| {
        let what = match block.attributes {
            it if it.ir_address_taken.is_some() => "a block whose address the IR takes",
            it if it.section.is_some() => "a block in a section of its own",
            it if it.landing_pad || it.funclet_entry => "exception handlers",
            _ => return Ok(()),
        };
        Err(lack(what).at(block.span))
    })
}

impl Writer<'_> {
    fn block_start(&mut self, id: BlockId, loops: Option<&LoopNest>) {
        let block = &self.func[id];
        if block.attributes.alignment > Align::BYTE {
            emit!(self.out, "\t.p2align\t{}", block.attributes.alignment.bytes().ilog2());
        }
        if block.attributes.address_taken {
            self.out.comment(format_args!("Block address taken"));
        } else if block.attributes.inline_asm_target {
            self.out.comment(format_args!("Inline asm indirect target"));
        }
        if let Some(IrName::Named(name)) = block.ir_block {
            let mut spelling = String::new();
            push_name(&mut spelling, &self.func.names[name]);
            self.out.comment(format_args!("%{spelling}"));
        }
        if let Some(loops) = loops {
            loops.describe(self.func, id, self.number, &mut self.out);
        }
        if self.needs_label(id) {
            self.block_label(id);
            emit!(self.out, ":");
        } else {
            emit!(self.out, "; %bb.{}:", block.label);
        }
    }

    fn block_label(&mut self, block: BlockId) {
        _ = write!(self.out.text, ".LBB{}_{}", self.number, self.func[block].label);
    }

    /// Whether control can get there other than by falling through.
    fn needs_label(&self, block: BlockId) -> bool {
        let (cx, func) = (self.cx, self.func);
        let &[before] = &func[block].predecessors[..] else {
            return !func[block].predecessors.is_empty();
        };
        let terminators = func.bundles_after(cx.first_terminator(func, before));
        let may_jump_there = |head| {
            let mut operands = func.bundle(head).flat_map(|inst| &func[inst].operands);
            !cx.has_prop(func, head, InstProps::BRANCH)
                || cx.has_prop(func, head, InstProps::INDIRECT_BRANCH)
                || operands.any(|operand| operand.block() == Some(block))
        };
        func.next_block(before) != Some(block) || { terminators }.any(may_jump_there)
    }

    fn statement(&mut self, inst: &Inst, far_branch: Option<usize>) -> Result {
        let attached = inst.attachments.as_deref();
        self.label(attached.and_then(|it| it.pre_symbol));
        if !inst.is_inside_bundle() {
            self.note_spill(inst);
        }
        if inst.is_inline_asm() {
            self.inline_asm(inst)?;
        } else if self.cx.desc(inst).props().contains(InstProps::META) {
            self.marker(inst)?;
        } else if inst.opcode == op::SI_RETURN_TO_EPILOG {
            emit!(self.out, "\t; return to shader part epilog");
        } else if inst.opcode != op::BUNDLE {
            self.instruction(inst)?;
            self.has_instructions = true;
        }
        match (attached.and_then(|it| it.post_symbol), far_branch) {
            (Some(_), Some(branch)) => {
                self.far_origin(branch);
                emit!(self.out, ":");
            }
            (symbol, _) => self.label(symbol),
        }
        Ok(())
    }

    fn label(&mut self, name: Option<Symbol>) {
        if let Some(name) = name {
            emit!(self.out, "{}:", Quoted(&self.func.names[name]));
        }
    }

    fn note_spill(&mut self, inst: &Inst) {
        let slots = |flag| {
            inst.memory.iter().filter_map(move |access| match access.base {
                MemBase::Frame(slot) if access.flags.contains(flag) => Some((slot, access.ty)),
                _ => None,
            })
        };
        let kinds = [(MemFlags::LOAD, "Reload"), (MemFlags::STORE, "Spill")];
        if let Some((flag, kind)) = kinds.into_iter().find(|it| slots(it.0).next().is_some()) {
            let frame = &self.func.frame;
            let spilled =
                slots(flag).filter(|&(slot, _)| frame[slot].kind == ObjectKind::SpillSlot);
            match spilled.map(|(_, ty)| Some(u64::from(ty?.bytes()))).sum() {
                Some(0_u64) => {}
                Some(bytes) => self.out.comment(format_args!("{bytes}-byte Folded {kind}")),
                None => self.out.comment(format_args!("Unknown-size Folded {kind}")),
            }
        }
        if inst.flags.contains(InstFlags::RELOAD_REUSE) {
            self.out.comment(format_args!(" Reload Reuse"));
        }
    }

    /// An instruction that leaves at most a label or a comment.
    fn marker(&mut self, inst: &Inst) -> Result {
        let number = |index: usize| inst.operands.get(index).and_then(Operand::imm).unwrap_or(0);
        let mask = number(0);
        match inst.opcode {
            op::WAVE_BARRIER => emit!(self.out, "\t; wave barrier"),
            op::SI_MASKED_UNREACHABLE => emit!(self.out, "\t; divergent unreachable"),
            op::SCHED_BARRIER => emit!(self.out, "\t; sched_barrier mask({mask:#010X})"),
            op::IGLP_OPT => emit!(self.out, "\t; iglp_opt mask({mask:#010X})"),
            op::SCHED_GROUP_BARRIER => {
                let (size, id) = (number(1), number(2));
                emit!(
                    self.out,
                    "\t; sched_group_barrier mask({mask:#010X}) size({size}) SyncID({id})"
                );
            }
            _ if inst.is_inside_bundle() => emit!(self.out, "\t; meta instruction"),
            op::IMPLICIT_DEF => self.register_comment("implicit-def:", inst, 1, |_| ""),
            op::FAKE_USE => self.register_comment("fake_use:", inst, usize::MAX, |_| ""),
            op::KILL => {
                let role = |is_def| if is_def { "def " } else { "killed " };
                self.register_comment("kill:", inst, usize::MAX, role);
            }
            op::MEMBARRIER | op::ARITH_FENCE => emit!(self.out, "\t;{}", inst.opcode),
            op::EH_LABEL | op::GC_LABEL | op::ANNOTATION_LABEL => {
                self.operand(inst.operands.first())?;
                emit!(self.out, ":");
            }
            // Nobody would unwind through it.
            op::CFI_INSTRUCTION if !self.cx.ir.attributes.has("uwtable") => {}
            _ if inst.is_debug()
                || matches!(inst.opcode, op::CFI_INSTRUCTION | op::PSEUDO_PROBE) =>
            {
                let error =
                    format!("mirpass does not print debug information such as {}", inst.opcode);
                return Err(Diagnostic::unsupported(error));
            }
            _ => emit!(self.out, "\t; meta instruction"),
        }
        Ok(())
    }

    fn register_comment(
        &mut self,
        head: &str,
        inst: &Inst,
        most: usize,
        role: fn(bool) -> &'static str,
    ) {
        let mut comment = head.to_owned();
        for operand in inst.regs().take(most) {
            _ = write!(
                comment,
                " {}{}",
                role(operand.is_def()),
                operand.reg.phys().unwrap_or(PhysReg::NONE)
            );
        }
        self.out.comment(format_args!("{comment}"));
        self.out.end_line();
    }

    fn leave_gap(&mut self, gap: Gap) {
        self.gaps.push((self.out.text.len(), gap));
    }
}
