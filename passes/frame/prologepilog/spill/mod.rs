//! Spills, and the scavenging of registers to work in, which may itself take a spill.

mod address;
mod pseudo;
mod scalar;
mod scavenge;
mod to_agpr;
mod vector;

pub use self::address::Spare;
pub use self::pseudo::{Direction, Spill, insert_spill, is_whole_wave_spill, slot_access};
use self::to_agpr::SlotRegisters;
pub use self::to_agpr::copy_across_banks;
pub use self::vector::{Lanes, Shape, Transfer, block_bystanders};
use super::place::Place;
use super::plan::Exposure;
use super::registers::Registers;
use crate::analysis::stack::StackRules;
use crate::diagnostic::Span;
use crate::edit::builder::Builder;
use crate::edit::scavenger::Scavenger;
use crate::mir::{Context, FrameIndex, Function, RegFlags};
use crate::target::abi::BASE_POINTER;
use crate::target::{LlcFault, PhysReg};

/// Moves registers to and from their slots, once the saves are chosen.
pub struct Spiller<'a> {
    pub cx: Context<'a>,
    pub func: &'a mut Function,
    pub registers: Registers,
    pub scavenger: Scavenger<'a>,
    pub bases: Bases,
    pub slot_registers: SlotRegisters,
    pub exposure: Exposure,
    /// Whether the instruction in hand is one that the exposure covers.
    is_exposed: bool,
    /// Whether its code has parted from llc's, so that llc's further faults do not arise.
    pub is_mended: bool,
    rules: StackRules,
}

/// The registers that stack objects are addressed from. None where the frame starts at address 0.
#[derive(Clone, Copy, Default)]
pub struct Bases {
    pub locals: Option<PhysReg>,
    pub fixed: Option<PhysReg>,
    /// The function has no caller's frame below its own, which llc takes to start at 0.
    pub is_bottom: bool,
    /// It starts higher all the same.
    pub is_raised: bool,
}

impl Bases {
    /// For the frame as it now stands.
    pub fn of(rules: &StackRules, func: &Function) -> Self {
        let (frame, info, is_bottom) = (&func.frame, &func.info, rules.starts_at_zero());
        let locals = match rules.has_frame_pointer(frame) {
            true => Some(info.frame_pointer),
            false => (!is_bottom).then_some(info.stack_pointer),
        };
        let fixed = if rules.has_base_pointer(frame) { Some(BASE_POINTER) } else { locals };
        Self { locals, fixed, is_bottom, is_raised: false }
    }

    pub fn for_object(self, object: FrameIndex) -> Option<PhysReg> {
        match object {
            FrameIndex::Fixed(_) => self.fixed,
            FrameIndex::Stack(_) => self.locals,
        }
    }
}

impl<'a> Spiller<'a> {
    pub fn new(
        cx: &Context<'a>,
        func: &'a mut Function,
        rules: StackRules,
        registers: Registers,
        exposure: Exposure,
    ) -> Self {
        Self {
            cx: *cx,
            bases: Bases::default(),
            func,
            registers,
            scavenger: Scavenger::new(cx),
            slot_registers: SlotRegisters::default(),
            exposure,
            is_exposed: false,
            is_mended: false,
            rules,
        }
    }

    #[inline]
    pub fn at(&mut self, place: Place) -> Builder<'_> {
        place.builder(&self.cx, self.func)
    }

    /// See [`Context::repeats`].
    pub fn repeats(&mut self, fault: LlcFault, span: Span) -> bool {
        !self.is_mended && self.cx.repeats(fault, self.func, Some(span))
    }
}

/// `flag` if `holds`, or else none.
fn flag_if(flag: RegFlags, holds: bool) -> RegFlags {
    if holds { flag } else { RegFlags::empty() }
}
