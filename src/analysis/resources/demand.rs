//! What one function's own instructions and frame need.

use crate::analysis::effects::CallMask;
use crate::analysis::stack::StackRules;
use crate::mir::{AddressKind, Context, Function, Inst, IrFunction, Operand, Preloaded, RegOperand};
use crate::target::{Bank, Generation, InstKind, InstProps, OpName, Os, PhysReg, Target, feature, reg};

/// The stack that llc assumes of what it cannot see, where the runtime cannot be told that the stack is dynamic.
const UNKNOWN_CALL_BYTES: u64 = 16384;
const DYNAMIC_ALLOCA_BYTES: u64 = 4096;

/// The first code object version, times 100, that can mark a stack as dynamic.
const DYNAMIC_STACK_VERSION: i64 = 500;

/// Each count is one more than the highest register used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Demand {
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub uses_vcc: bool,
    pub uses_flat_scratch: bool,
    pub stack: u64,
    pub dynamic_stack: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Calls {
    /// The functions with bodies that it calls by name, in order.
    pub direct: Vec<String>,
    /// It calls through a pointer, or a function that is only declared.
    pub has_unknown: bool,
    /// The least stack that it leaves for its callees.
    pub least_stack: u64,
    /// The stack that it would leave for an unknown one.
    pub unknown_stack: u64,
}

impl Demand {
    /// The SGPRs above the numbered ones that stand behind `$vcc`, `$xnack_mask` and `$flat_scr`, in that order.
    pub fn hidden_sgprs(&self, target: &Target) -> u32 {
        match target.generation() {
            Generation::Gfx6 | Generation::Gfx7 if self.uses_flat_scratch => 4,
            Generation::Gfx8 | Generation::Gfx9 if self.uses_flat_scratch || target.has_architected_flat_scratch() => 6,
            Generation::Gfx8 | Generation::Gfx9 if target.xnack_enabled() => 4,
            _ if self.uses_vcc => 2,
            _ => 0,
        }
    }

    pub fn cover_registers(&mut self, other: &Self) {
        self.sgprs = self.sgprs.max(other.sgprs);
        self.vgprs = self.vgprs.max(other.vgprs);
        self.agprs = self.agprs.max(other.agprs);
    }

    /// Assumes the worst of a callee, but for its registers, which depend on the rest of the module.
    pub fn cover_unknown_call(&mut self, target: &Target) {
        self.uses_vcc = true;
        self.uses_flat_scratch = target.has(feature::FLAT_ADDRESS_SPACE);
        self.dynamic_stack = true;
    }
}

pub fn measure(cx: &Context, func: &Function) -> (Demand, Calls) {
    let version = cx.module.flag(cx.release.code_object_version_flag());
    let must_assume = cx.target.os() != Os::AmdPal && version.is_some_and(|version| version < DYNAMIC_STACK_VERSION);
    let mut calls = Calls { unknown_stack: if must_assume { UNKNOWN_CALL_BYTES } else { 0 }, ..Calls::default() };
    let mut demand = Demand { dynamic_stack: func.frame.has_variable_sized_objects(), ..Demand::default() };

    let for_allocas = if demand.dynamic_stack && must_assume { DYNAMIC_ALLOCA_BYTES } else { 0 };
    let for_realignment =
        if StackRules::of(cx, func).realigns(&func.frame) { func.frame.max_alignment.bytes() } else { 0 };
    demand.stack = func.frame.stack_size.saturating_add(for_allocas).saturating_add(for_realignment);

    let has_base = cx.has_flat_scratch_init();
    let base = func.info.arguments.register(Preloaded::FlatScratchInit);
    demand.uses_flat_scratch = has_base && func.live_ins.iter().any(|&(reg, _)| Some(reg) == base);
    let is_leaf = !func.frame.has_calls && !func.frame.has_tail_call;
    for inst in func.all_insts().map(|inst| &func[inst]).filter(|inst| !inst.is_debug()) {
        let desc = cx.desc(inst);
        let passes_through = desc.props().intersects(InstProps::CALL | InstProps::META);
        let skips_vgprs = passes_through && !is_leaf && cx.release.skips_vgprs_passed_through();
        for operand in inst.regs().filter(|operand| !(skips_vgprs && is_vgpr(operand))) {
            // Every flat instruction names `$flat_scr`, which matters only if something has set it up.
            let is_formality = operand.is_implicit() && desc.kind().contains(InstKind::FLAT) && !has_base;
            if !(is_formality && operand.reg.overlaps(reg::FLAT_SCR.into())) {
                demand.note(operand);
            }
        }
        for mask in inst.operands.iter().filter_map(|operand| CallMask::of(cx.release, func, operand)) {
            let clobbers = |pair: PhysReg| pair.dword_parts().any(|half| !mask.preserves(half));
            demand.uses_vcc |= clobbers(reg::VCC);
            demand.uses_flat_scratch |= has_base && clobbers(reg::FLAT_SCR);
        }
        if desc.props().contains(InstProps::CALL) && !is_leaf {
            demand.dynamic_stack |= calls.note(cx, func, inst);
        }
    }
    // Inline assembly can name an AGPR on any processor.
    if !cx.target.has_mai() {
        demand.agprs = 0;
    }
    if calls.has_unknown {
        demand.cover_unknown_call(cx.target);
    }
    (demand, calls)
}

fn is_vgpr(operand: &RegOperand) -> bool {
    operand.reg.phys().is_some_and(|reg| reg.bank() == Bank::Vgpr)
}

impl Demand {
    fn note(&mut self, operand: &RegOperand) {
        let Some(reg) = operand.reg.phys() else { return };
        let count = match reg.bank() {
            Bank::Sgpr => &mut self.sgprs,
            Bank::Vgpr => &mut self.vgprs,
            Bank::Agpr => &mut self.agprs,
            Bank::Ttmp | Bank::Special => {
                self.uses_vcc |= reg.overlaps(reg::VCC);
                self.uses_flat_scratch |= reg.overlaps(reg::FLAT_SCR);
                return;
            }
        };
        *count = (*count).max(reg.index() + reg.dwords());
    }
}

impl Calls {
    /// Says whether the callee may recurse.
    fn note(&mut self, cx: &Context, func: &Function, call: &Inst) -> bool {
        let callee = callee(cx, func, call);
        let may_recurse = callee.is_none_or(|callee| !callee.attributes.has("norecurse"));
        let is_tail_call = cx.desc(call).props().contains(InstProps::RETURN);
        match callee.filter(|callee| !callee.is_declaration) {
            Some(callee) => self.direct.push(callee.name.clone()),
            None => self.has_unknown = true,
        }
        if self.has_unknown || (may_recurse && !is_tail_call) {
            self.least_stack = self.unknown_stack;
        }
        may_recurse
    }
}

fn callee<'a>(cx: &Context<'a>, func: &Function, call: &Inst) -> Option<&'a IrFunction> {
    match call.named(cx.desc(call), OpName::Callee)? {
        Operand::Address(address) if matches!(address.kind, AddressKind::Global | AddressKind::NumberedGlobal) => {
            cx.module.function(&func.names[address.name])
        }
        _ => None,
    }
}
