//! The machine verifier: it refuses what llc's refuses, and names every fault at its line.
//!
//! It runs on every input, so it is one walk over the instructions. What spans blocks is noted on
//! the way and settled afterwards.
//!
//! It lets through a few things that llc's does not: faults in convergence tokens, statepoints,
//! stack protectors, scalable vectors, `COPY_LANEMASK`, range metadata, and a PHI's physical
//! inputs.

mod alu;
mod blocks;
mod call_frames;
mod common;
mod fault;
mod generic;
mod live_physical;
mod live_virtual;
mod memory;
mod operands;
mod site;
#[cfg(test)]
mod tests;

use rayon::prelude::*;

use crate::analysis::reserved::Reserved;
use crate::diagnostic::Diagnostic;
use crate::mir::{BlockId, Context, Function, InstFlags, InstId, Props};
use crate::target::{InstProps, op};
use fault::{Check, Fault, Faults};
use live_physical::PhysicalLiveness;
use live_virtual::VirtualLiveness;
use site::Site;

/// Every fault in `func`, in the order of the input's lines.
pub fn verify(cx: &Context, func: &Function) -> Vec<Diagnostic> {
    // Selection leaves such a function half done, to be thrown away. And the rules of a newer LLVM
    // are not known.
    if func.props.contains(Props::FAILED_ISEL) || func.side.is_newer {
        return Vec::new();
    }
    let reserved = Reserved::of(cx, func);
    if func.is_large() {
        let is_well_formed = |inst| {
            let mut is_sound = true;
            check_form(&Site::new(cx, func, inst), &reserved, |_| is_sound = false);
            is_sound
        };
        let forms = || func.blocks().par_iter().all(|&block| func.insts(block).all(is_well_formed));
        if let (faults, true) = rayon::join(|| walk(cx, func, &reserved, Scope::Flow), forms) {
            return faults;
        }
    }
    walk(cx, func, &reserved, Scope::All)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    /// All but each instruction's own form, which needs no order and so can be checked in parallel.
    Flow,
    All,
}

fn walk(cx: &Context, func: &Function, reserved: &Reserved, scope: Scope) -> Vec<Diagnostic> {
    let mut walk = Walk {
        cx,
        func,
        reserved,
        scope,
        faults: Faults::new(cx, func),
        physical: PhysicalLiveness::new(cx, func, reserved),
        virtuals: VirtualLiveness::new(func),
        has_call_frames: false,
    };
    func.blocks().iter().for_each(|&block| walk.block(block));
    walk.finish()
}

struct Walk<'a> {
    cx: &'a Context<'a>,
    func: &'a Function,
    reserved: &'a Reserved,
    scope: Scope,
    faults: Faults<'a>,
    physical: PhysicalLiveness<'a>,
    virtuals: VirtualLiveness<'a>,
    has_call_frames: bool,
}

impl<'a> Walk<'a> {
    fn block(&mut self, block: BlockId) {
        blocks::check_edges(self.cx, self.func, block, self.reserved, &mut self.faults);
        self.has_call_frames |= self.func[block].attributes.call_frame_size != 0;
        self.physical.enter(block);
        self.virtuals.enter(block);
        let mut order = blocks::Order::default();
        for id in self.func.insts(block) {
            let site = Site::new(self.cx, self.func, id);
            self.faults.at_inst(id, order.admit(&site));
            self.inst(id, &site);
        }
        self.physical.leave();
        self.virtuals.leave();
    }

    fn inst(&mut self, id: InstId, site: &Site<'a>) {
        self.has_call_frames |=
            matches!(site.inst.opcode, op::ADJCALLSTACKUP | op::ADJCALLSTACKDOWN);
        if self.scope == Scope::All {
            check_form(site, self.reserved, |fault| self.faults.at_inst(id, Err(fault)));
        }
        if self.func.props.contains(Props::TRACKS_LIVENESS) && !site.inst.is_debug() {
            self.physical.visit(site, &mut self.faults);
            self.virtuals.visit(site, &mut self.faults);
        }
        if !site.inst.flags.contains(InstFlags::BUNDLED_SUCC) {
            self.physical.commit();
            self.virtuals.commit();
        }
    }

    fn finish(mut self) -> Vec<Diagnostic> {
        if self.has_call_frames {
            call_frames::check(self.cx, self.func, &mut self.faults);
        }
        self.physical.finish(&mut self.faults);
        self.virtuals.finish(&mut self.faults);
        self.faults.into_diagnostics()
    }
}

#[inline]
fn check_form(site: &Site, reserved: &Reserved, mut report: impl FnMut(Fault)) {
    // The opcode's own rules lean on operands of the right number and kinds.
    if operands::check(site, reserved, &mut report) {
        check_opcode(site).unwrap_or_else(report);
    }
}

#[inline(never)]
fn check_opcode(site: &Site) -> Check {
    common::check_any(site)?;
    let props = site.desc.props();
    if !props.contains(InstProps::COMMON) {
        alu::check(site)?;
        memory::check(site)
    } else if props.contains(InstProps::PRE_ISEL) {
        generic::check(site)
    } else {
        common::check(site)
    }
}
