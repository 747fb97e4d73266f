//! The passes of llc's that mirpass lacks, but that do nothing unless a function asks them to.

use crate::diagnostic::Span;
use crate::mir::{Context, Function, Inst, Props};
use crate::pipeline::{IdlePass, Work};
use crate::target::op;

pub const IDLE_PASSES: &[IdlePass] = &[
    IdlePass { name: "removeredundantdebugvalues", work: debug_value },
    IdlePass {
        name: "fixup-statepoint-caller-saved",
        work: |_, func| first(func, |inst| inst.opcode == op::STATEPOINT, "a statepoint"),
    },
    // AMDGPU does not turn it on.
    IdlePass { name: "shrink-wrap", work: |_, _| None },
    IdlePass {
        name: "fentry-insert",
        work: |cx, func| {
            let is_asked = cx.ir.attributes.is_true("fentry-call");
            work(is_asked, func.span, "the attribute \"fentry-call\"")
        },
    },
    IdlePass { name: "xray-instrumentation", work: xray },
    // What it collects serves only the register allocation of callers.
    IdlePass { name: "RegUsageInfoCollector", work: |_, _| None },
    IdlePass {
        name: "remove-loads-into-fake-uses",
        work: |_, func| {
            let is_on = func.props.contains(Props::DEBUG_INSTR_REF | Props::HAS_FAKE_USES);
            is_on.then(|| first(func, |inst| inst.opcode == op::FAKE_USE, "a fake use"))?
        },
    },
    IdlePass { name: "livedebugvalues", work: debug_value },
    IdlePass {
        name: "machine-sanmd",
        work: |cx, func| work(cx.ir.has_pc_sections, func.span, "a function with !pcsections"),
    },
    // It writes only remarks, and only when an option asks for them.
    IdlePass { name: "stack-frame-layout", work: |_, _| None },
];

fn debug_value(_: &Context, func: &Function) -> Option<Work> {
    first(func, |inst| inst.is_debug() && inst.opcode != op::DBG_LABEL, "a debug value")
}

fn xray(cx: &Context, func: &Function) -> Option<Work> {
    let is_asked = match cx.ir.attributes.get("function-instrument") {
        Some("xray-always") => true,
        Some("xray-never") => false,
        _ => cx.ir.attributes.has("xray-instruction-threshold"),
    };
    work(is_asked, func.span, "a function with XRay's attributes")
}

fn first(func: &Function, asks: fn(&Inst) -> bool, cause: &'static str) -> Option<Work> {
    let inst = func.all_insts().map(|inst| &func[inst]).find(|inst| asks(inst))?;
    Some(Work { span: inst.span, cause })
}

fn work(is_asked: bool, span: Span, cause: &'static str) -> Option<Work> {
    is_asked.then_some(Work { span, cause })
}
