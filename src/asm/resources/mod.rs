//! What a function needs to run, as symbols and comments state it.

mod comments;
mod expr;
mod fold;
mod inputs;
mod limits;
mod program;
mod usage;

pub use comments::{Occupancy, function_comments, kernel_comments};
pub use expr::{Expr, Operator};
pub use inputs::{Inputs, Kernargs};
pub use limits::check_limits;
pub use program::{Program, has_wgps, lds_unit};
pub use usage::{Figure, Usage};

use crate::analysis::resources::{Calls, Demand, measure};
use crate::analysis::size::inst_bytes;
use crate::diagnostic::Span;
use crate::mir::{Align, Context, Function, Info};
use crate::target::{CallingConv, Generation, InstProps};

/// What is known of a function from its own code and header.
pub struct Profile<'f> {
    pub cx: Context<'f>,
    pub span: Span,
    pub info: Info,
    pub frame_bytes: u64,
    pub code_bytes: u64,
    pub spilled_sgprs: u32,
    pub spilled_vgprs: u32,
    /// The stack that llc counts, which lacks the room for realigning unless it has just lowered
    /// the frame.
    pub recorded_stack: u64,
    pub own: Demand,
    pub named_barriers: u32,
    calls: Calls,
    has_dynamic_alloca: bool,
}

impl<'f> Profile<'f> {
    pub fn of(cx: Context<'f>, func: &Function) -> Self {
        let (own, calls) = measure(&cx, func);
        Self {
            cx,
            span: func.span,
            info: func.info.clone(),
            frame_bytes: func.frame.stack_size,
            code_bytes: code_bytes(&cx, func),
            spilled_sgprs: func.side.spilled_sgprs,
            spilled_vgprs: func.side.spilled_vgprs,
            recorded_stack: own.stack
                - if func.side.is_newly_lowered { 0 } else { own.realignment },
            own,
            named_barriers: 0,
            calls,
            has_dynamic_alloca: func.frame.has_variable_sized_objects(),
        }
    }
}

/// Whether something outside the module may start it, and so must be told what it needs.
pub fn is_module_entry(cx: &Context) -> bool {
    let convention = cx.ir.calling_conv;
    convention.is_entry() || convention.is_chain() || convention == CallingConv::Gfx
}

/// Where it sets how much code is prefetched, it is a lower bound, without padding or inline
/// assembly.
fn code_bytes(cx: &Context, func: &Function) -> u64 {
    let is_lower_bound = is_module_entry(cx) && cx.target.generation() >= Generation::Gfx11;
    func.blocks().iter().fold(0, |end, &block| {
        let alignment = if is_lower_bound { Align::BYTE } else { func[block].attributes.alignment };
        let counted = func.bundles(block).filter(|&inst| {
            let is_marker = cx.desc(&func[inst]).props().contains(InstProps::META);
            !(is_marker || is_lower_bound && func[inst].is_inline_asm())
        });
        let start = alignment.round_up(end).unwrap_or(end);
        start.saturating_add(counted.map(|inst| inst_bytes(cx, func, inst)).sum())
    })
}
