//! The registers and scratch memory that functions use, counted as the comments in llc's assembly
//! count them.
//!
//! Each function is summed up on its own. [`figures`] then lets the demands flow up the call graph.

mod call_graph;
mod demand;
mod launch;
mod occupancy;

use serde::Serialize;

use super::pressure::Counts;
use crate::mir::{AGPR_ALIGNMENT, Context, Function, InstId, Props};
use crate::target::{PhysReg, Target};
pub use demand::{Calls, Demand, Xnack, measure};
pub use launch::KernelFigures;
use launch::Launch;
pub use occupancy::{Limit, Occupancy, Resource};

/// All that the figures need of one function.
#[derive(Clone, Debug)]
pub struct Summary {
    name: String,
    target: Target,
    is_entry: bool,
    is_local: bool,
    is_allocated: bool,
    xnack: Xnack,
    own: Demand,
    calls: Calls,
    launch: Option<Launch>,
}

impl Summary {
    pub fn of(cx: &Context, func: &Function) -> Self {
        let (own, calls) = demand::measure(cx, func);
        Self {
            name: func.name.clone(),
            target: cx.target.clone(),
            is_entry: cx.ir.calling_conv.is_entry(),
            is_local: cx.ir.symbol.linkage.is_local(),
            is_allocated: is_allocated(func),
            xnack: Xnack::of_function(cx),
            own,
            calls,
            launch: (func.info.is_entry_function || cx.ir.calling_conv.is_entry())
                .then(|| Launch::of(cx, func)),
        }
    }
}

/// Whether register allocation is behind it. One that names no virtual register goes by its header.
pub fn is_allocated(func: &Function) -> bool {
    let names_virtual =
        |inst: InstId| func[inst].regs().any(|operand| operand.reg.virt().is_some());
    (func.props.contains(Props::NO_VREGS) || func.frame.is_callee_saved_info_valid)
        && (func.vregs.is_empty() || !func.all_insts().any(names_virtual))
}

/// What a function needs, with all that it calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Figures {
    /// With those behind `$vcc`, `$flat_scr` and `$xnack_mask`.
    pub sgprs: u32,
    /// Without them.
    #[serde(skip)]
    pub numbered_sgprs: u32,
    pub vgprs: u32,
    /// None on a processor that has none, as is `total_vgprs`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agprs: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_vgprs: Option<u32>,
    /// Bytes for each lane.
    pub scratch_size: u64,
    /// The stack can grow past `scratch_size`: through a dynamic alloca, recursion or an unknown
    /// callee.
    pub dynamic_stack: bool,
    /// Only for a function that the hardware starts.
    #[serde(flatten)]
    pub kernel: Option<KernelFigures>,
}

/// The figures of each function of one module. None for one that still has virtual registers, or
/// that reaches a register of an unknown kind.
pub fn figures(summaries: &[Summary]) -> Vec<Option<Figures>> {
    let settle = |(summary, demand): (&Summary, Demand)| {
        (summary.is_allocated && demand.unknown_register.is_none()).then(|| summary.settle(demand))
    };
    summaries.iter().zip(call_graph::propagate(summaries)).map(settle).collect()
}

/// The waves that would fit if register allocation needed no more than `live`.
pub fn occupancy_at(cx: &Context, func: &Function, live: Counts) -> Occupancy {
    let Counts { sgprs, vgprs, agprs } = live;
    let demand = Demand { sgprs, vgprs, agprs, ..demand::measure(cx, func).0 };
    Occupancy { llc_occupancy: None, ..Occupancy::of(cx.target, &Launch::of(cx, func), &demand) }
}

/// What its attributes let a function use, of each kind that the live registers would overrun.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Overrun {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sgpr_budget: Option<u32>,
    /// For VGPRs and AGPRs together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vector_budget: Option<u32>,
}

impl Overrun {
    pub fn of(cx: &Context, func: &Function, live: Counts) -> Self {
        let (vgprs, agprs) = cx.max_vector_regs(func);
        Self {
            sgpr_budget: Some(cx.max_sgprs(func)).filter(|&most| live.sgprs > most),
            vector_budget: Some(vgprs + agprs).filter(|&most| live.vgprs + live.agprs > most),
        }
    }
}

impl Summary {
    /// A register of its own that keeps it and its callers from having figures.
    pub fn unknown_register(&self) -> Option<PhysReg> {
        self.own.unknown_register
    }

    fn settle(&self, demand: Demand) -> Figures {
        let target = &self.target;
        let (sgprs, vgprs) = match &self.launch {
            Some(launch) => launch.registers(target, &demand),
            None => (demand.sgprs + demand.hidden_sgprs(target, self.xnack), demand.vgprs),
        };
        let total = total_vgprs(target, vgprs, demand.agprs);
        Figures {
            sgprs,
            numbered_sgprs: demand.sgprs,
            vgprs,
            agprs: target.has_mai().then_some(demand.agprs),
            total_vgprs: target.has_mai().then_some(total),
            scratch_size: demand.stack,
            dynamic_stack: demand.dynamic_stack,
            kernel: self.launch.as_ref().map(|launch| launch.figures(target, &demand)),
        }
    }
}

/// gfx908 has a file for each kind and gives a wave as many of one as of the other; later
/// processors have one file.
pub fn total_vgprs(target: &Target, vgprs: u32, agprs: u32) -> u32 {
    if target.has_gfx90a_insts() && agprs > 0 {
        vgprs.next_multiple_of(AGPR_ALIGNMENT) + agprs
    } else {
        vgprs.max(agprs)
    }
}
