//! What one function's own instructions and frame need.

use crate::analysis::effects::CallMask;
use crate::analysis::stack::StackRules;
use crate::mir::{AddressKind, Context, Function, Inst, Operand, Preloaded, RegOperand};
use crate::target::{Bank, Generation, InstKind, InstProps, Os, PhysReg, Target, feature, reg};

/// The stack that llc assumes of what it cannot see, where the runtime cannot be told that the
/// stack is dynamic.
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
    /// How much of its own `stack` is for realigning the frame.
    pub realignment: u64,
    pub dynamic_stack: bool,
    /// One that may be of any kind, so that no count can be trusted.
    pub unknown_register: Option<PhysReg>,
}

#[derive(Clone, Debug, Default)]
pub struct Calls {
    /// The functions with bodies that it calls by name, in order.
    pub direct: Vec<Callee>,
    /// It calls through a pointer, or a function that is only declared.
    pub has_unknown: bool,
    /// It calls something that is not marked `norecurse`.
    pub may_recurse: bool,
    /// The least stack that it leaves for its callees.
    pub least_stack: u64,
    /// The stack that it would leave for an unknown one.
    pub unknown_stack: u64,
}

#[derive(Clone, Debug)]
pub struct Callee {
    pub name: String,
    /// The call names an alias of it, and so is missing from the IR's call graph.
    pub is_aliased: bool,
}

/// Whether memory accesses may be replayed, so that SGPRs must stand behind `$xnack_mask`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Xnack {
    Off,
    Possible,
}

impl Xnack {
    pub fn of_function(cx: &Context) -> Self {
        if cx.target.xnack_enabled() { Self::Possible } else { Self::Off }
    }

    /// The setting of the code object, under which all its kernels run.
    pub fn of_module(cx: &Context) -> Self {
        let is_off = cx.module.turns_xnack_off && !cx.target.has(feature::XNACK);
        if is_off { Self::Off } else { Self::of_function(cx) }
    }
}

impl Demand {
    /// The SGPRs above the numbered ones that stand behind `$vcc`, `$xnack_mask` and `$flat_scr`,
    /// in that order.
    pub fn hidden_sgprs(&self, target: &Target, xnack: Xnack) -> u32 {
        match target.generation() {
            Generation::Gfx6 | Generation::Gfx7 if self.uses_flat_scratch => 4,
            Generation::Gfx8 | Generation::Gfx9
                if self.uses_flat_scratch || target.has_architected_flat_scratch() =>
            {
                6
            }
            Generation::Gfx8 | Generation::Gfx9 if xnack == Xnack::Possible => 4,
            _ if self.uses_vcc => 2,
            _ => 0,
        }
    }

    pub fn cover_registers(&mut self, other: &Self) {
        self.sgprs = self.sgprs.max(other.sgprs);
        self.vgprs = self.vgprs.max(other.vgprs);
        self.agprs = self.agprs.max(other.agprs);
        self.unknown_register = self.unknown_register.or(other.unknown_register);
    }

    /// Takes on all that a callee needs, but for its stack.
    pub fn cover_call(&mut self, callee: &Self) {
        self.cover_registers(callee);
        self.uses_vcc |= callee.uses_vcc;
        self.uses_flat_scratch |= callee.uses_flat_scratch;
        self.dynamic_stack |= callee.dynamic_stack;
    }

    /// Assumes the worst of a callee, but for its registers, which depend on the rest of the
    /// module.
    pub fn cover_unknown_call(&mut self, target: &Target) {
        self.uses_vcc = true;
        self.uses_flat_scratch = target.has(feature::FLAT_ADDRESS_SPACE);
        self.dynamic_stack = true;
    }
}

pub fn measure(cx: &Context, func: &Function) -> (Demand, Calls) {
    let version = cx.module.flag(cx.release.code_object_version_flag());
    let must_assume = cx.target.os() != Os::AmdPal
        && version.is_some_and(|version| version < DYNAMIC_STACK_VERSION);
    let mut calls = Calls {
        unknown_stack: if must_assume { UNKNOWN_CALL_BYTES } else { 0 },
        ..Calls::default()
    };
    let mut demand = Demand::of_registers(cx, func);

    demand.dynamic_stack = func.frame.has_variable_sized_objects();
    let for_allocas = if demand.dynamic_stack && must_assume { DYNAMIC_ALLOCA_BYTES } else { 0 };
    demand.realignment = if StackRules::of(cx, func).realigns(&func.frame) {
        func.frame.max_alignment.bytes()
    } else {
        0
    };
    demand.stack =
        func.frame.stack_size.saturating_add(for_allocas).saturating_add(demand.realignment);

    if !is_leaf(func) {
        for call in code(func).filter(|inst| is_call(cx, func, inst)) {
            calls.note(cx, func, call);
        }
    }
    demand.dynamic_stack |= calls.may_recurse;
    if calls.has_unknown {
        demand.cover_unknown_call(cx.target);
    }
    (demand, calls)
}

fn code(func: &Function) -> impl Iterator<Item = &Inst> {
    func.all_insts().map(|inst| &func[inst]).filter(|inst| !inst.is_debug())
}

/// Going by the header alone, as llc does.
fn is_leaf(func: &Function) -> bool {
    !func.frame.has_calls && !func.frame.has_tail_call
}

/// An opcode that we do not know calls if it has a register mask.
fn is_call(cx: &Context, func: &Function, inst: &Inst) -> bool {
    let is_mask = |operand| CallMask::of(cx.release, func, operand).is_some();
    cx.desc(inst).props().contains(InstProps::CALL)
        || inst.opcode.unknown().is_some() && inst.operands.iter().any(is_mask)
}

fn is_vgpr(operand: &RegOperand) -> bool {
    operand.reg.phys().is_some_and(|reg| reg.bank() == Bank::Vgpr)
}

impl Demand {
    fn of_registers(cx: &Context, func: &Function) -> Self {
        let has_base = cx.has_flat_scratch_init();
        let base = func.info.arguments.register(Preloaded::FlatScratchInit);
        let uses_flat_scratch = has_base && func.live_ins.iter().any(|&(reg, _)| Some(reg) == base);
        let mut demand = Self { uses_flat_scratch, ..Self::default() };
        for inst in code(func) {
            let desc = cx.desc(inst);
            let passes_through = is_call(cx, func, inst) || desc.props().contains(InstProps::META);
            let may_be_flat =
                desc.kind().contains(InstKind::FLAT) || inst.opcode.unknown().is_some();
            let skips_vgprs =
                passes_through && !is_leaf(func) && cx.release.skips_vgprs_passed_through();
            for operand in inst.regs().filter(|operand| !(skips_vgprs && is_vgpr(operand))) {
                // Every flat instruction names `$flat_scr`, which matters only once it is set up.
                let is_formality = operand.is_implicit() && may_be_flat && !has_base;
                if !(is_formality && operand.reg.overlaps(reg::FLAT_SCR.into())) {
                    demand.note(operand);
                }
            }
            for mask in
                inst.operands.iter().filter_map(|operand| CallMask::of(cx.release, func, operand))
            {
                let clobbers = |pair: PhysReg| pair.dword_parts().any(|half| !mask.preserves(half));
                demand.uses_vcc |= clobbers(reg::VCC);
                demand.uses_flat_scratch |= has_base && clobbers(reg::FLAT_SCR);
            }
        }
        // Inline assembly can name an AGPR on any processor.
        if cx.target.has_mai() { demand } else { Self { agprs: 0, ..demand } }
    }

    fn note(&mut self, operand: &RegOperand) {
        let Some(reg) = operand.reg.phys() else { return };
        let count = match reg.bank() {
            Bank::Sgpr => &mut self.sgprs,
            Bank::Vgpr => &mut self.vgprs,
            Bank::Agpr => &mut self.agprs,
            Bank::Special if reg.is_unknown() => return self.unknown_register = Some(reg),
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
    fn note(&mut self, cx: &Context, func: &Function, call: &Inst) {
        let name = called_name(func, call);
        let callee = name.and_then(|name| cx.module.function(name));
        let may_recurse = callee.is_none_or(|callee| !callee.attributes.has("norecurse"));
        let is_tail_call = cx.desc(call).props().contains(InstProps::RETURN);
        match callee.filter(|callee| !callee.is_declaration) {
            Some(callee) => self
                .direct
                .push(Callee { name: callee.name.clone(), is_aliased: name != Some(&callee.name) }),
            None => self.has_unknown = true,
        }
        if self.has_unknown || (may_recurse && !is_tail_call) {
            self.least_stack = self.unknown_stack;
        }
        self.may_recurse |= may_recurse;
    }
}

fn called_name<'f>(func: &'f Function, call: &Inst) -> Option<&'f str> {
    call.operands.iter().find_map(|operand| match operand {
        Operand::Address(address)
            if matches!(address.kind, AddressKind::Global | AddressKind::NumberedGlobal) =>
        {
            Some(&func.names[address.name])
        }
        _ => None,
    })
}
