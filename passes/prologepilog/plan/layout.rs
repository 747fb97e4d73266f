//! Gives each stack object its offset, and the frame its size.

use super::super::Result;
use super::super::lowering::Lowering;
use super::saves::{Home, Saves, spill_slot};
use crate::analysis::stack::{STACK_ALIGNMENT, StackRules};
use crate::diagnostic::Diagnostic;
use crate::mir::{Align, Frame, FrameIndex, ObjectKind, StackId, StackObject};

/// Returns the frame's size.
pub fn lay_out(lowering: &mut Lowering, saves: &Saves) -> Result<u64> {
    let has_sgprs_in_memory = move_sgpr_slots_to_memory(&mut lowering.func.frame, saves);
    let mut emergency = Vec::new();
    if lowering.func.frame.has_live_objects() {
        emergency.push(lowering.emergency_slot());
        if has_sgprs_in_memory && !is_all_in_reach(lowering) {
            // Such a spill may have to put aside one VGPR for its lanes and another for its address.
            let kind = if lowering.cx.release.marks_second_emergency_slot() {
                ObjectKind::SpillSlot
            } else {
                ObjectKind::Default
            };
            emergency.push(lowering.func.frame.add(StackObject { kind, ..spill_slot(1) }));
        }
    }
    lowering.scavenger.set_slots(&emergency);
    emergency.retain(|slot| matches!(slot, FrameIndex::Stack(_)));
    // An emergency slot is no use if its own address needs a register.
    let (early, late) =
        if emergency.is_empty() || is_all_in_reach(lowering) { (&[][..], &*emergency) } else { (&*emergency, &[][..]) };

    let frame = &lowering.func.frame;
    let is_callee_saved = |index: &FrameIndex| saves.callee_saved.slots.binary_search(index).is_ok();
    let in_memory = frame.stack_objects().filter(|(_, object)| takes_room(object)).map(|(index, _)| index);
    let guard = frame.stack_protector.filter(|&guard| frame[guard].stack_id == StackId::Default);
    let is_ordinary =
        |index: &FrameIndex| !is_callee_saved(index) && !emergency.contains(index) && Some(*index) != guard;
    let order: Vec<_> = (in_memory.clone().rev().filter(is_callee_saved))
        .chain(early.iter().copied())
        .chain(guard)
        .chain(in_memory.filter(is_ordinary))
        .chain(late.iter().copied())
        .collect();

    let frame = &mut lowering.func.frame;
    let size = place(frame, &lowering.rules, &order);
    frame.stack_size =
        size.ok_or_else(|| Diagnostic::error("the stack objects' sizes add up to more than 63 bits can hold"))?;
    Ok(frame.stack_size)
}

fn takes_room(object: &StackObject) -> bool {
    !object.is_dead && object.stack_id == StackId::Default
}

/// An SGPR spill that is still a pseudo-instruction found no lanes. Returns whether there is any.
fn move_sgpr_slots_to_memory(frame: &mut Frame, saves: &Saves) -> bool {
    let is_in_lanes =
        |index| saves.scalars.iter().any(|save| matches!(save.home, Home::Lanes { slot, .. } if slot == index));
    let slots = frame.objects().filter(|&(index, object)| object.stack_id == StackId::SgprSpill && !is_in_lanes(index));
    let slots: Vec<_> = slots.map(|(index, _)| index).collect();
    slots.iter().for_each(|&slot| frame[slot].stack_id = StackId::Default);
    !slots.is_empty()
}

fn place(frame: &mut Frame, rules: &StackRules, order: &[FrameIndex]) -> Option<u64> {
    let fixed = frame.fixed_objects().filter(|(_, object)| object.stack_id == StackId::Default);
    let ends = fixed.map(|(_, object)| object.offset.saturating_add_unsigned(object.size));
    let mut top = ends.fold(0, i64::max).cast_unsigned();
    let mut alignment = frame.max_alignment;
    for &index in order {
        let object = &mut frame[index];
        let start = object.alignment.round_up(top)?;
        object.offset = start.try_into().ok()?;
        top = start.checked_add(object.size)?;
        alignment = alignment.max(object.alignment);
    }
    rounded_size(frame, rules, top, alignment).filter(|&size| i64::try_from(size).is_ok())
}

/// Adds the room for outgoing arguments, and pads so that whatever lies above the frame is aligned.
fn rounded_size(frame: &Frame, rules: &StackRules, top: u64, alignment: Align) -> Option<u64> {
    let holds_arguments = frame.adjusts_stack && !rules.has_frame_pointer(frame);
    let top = top.checked_add(frame.max_call_frame_size.filter(|_| holds_arguments).unwrap_or(0))?;
    let is_realigned = rules.realigns(frame) && frame.stack_objects().next().is_some();
    let is_built_on = frame.adjusts_stack || frame.has_variable_sized_objects() || is_realigned;
    alignment.max(if is_built_on { STACK_ALIGNMENT } else { Align::BYTE }).round_up(top)
}

/// Whether an instruction's offset field can reach the whole frame, by llc's estimate of its size.
fn is_all_in_reach(Lowering { cx, func, rules, .. }: &Lowering) -> bool {
    let frame = &func.frame;
    // The estimate is made as if the stack grew downwards, so incoming arguments do not count.
    let fixed = frame.fixed_objects().filter(|(_, object)| object.stack_id == StackId::Default);
    let below = fixed.map(|(_, object)| object.offset.saturating_neg()).fold(0, i64::max).cast_unsigned();
    let mut objects = frame.stack_objects().map(|(_, object)| object).filter(|object| takes_room(object));
    let stacked = objects.try_fold((below, frame.max_alignment), |(top, alignment), object| {
        Some((object.alignment.round_up(top.checked_add(object.size)?)?, alignment.max(object.alignment)))
    });
    let size = stacked.and_then(|(top, alignment)| rounded_size(frame, rules, top, alignment));
    size.is_some_and(|size| cx.target.is_scratch_offset(size.cast_signed().wrapping_sub(1)))
}

impl Lowering<'_> {
    /// The slot in which a register waits when none is free. It is made on first demand.
    pub fn emergency_slot(&mut self) -> FrameIndex {
        let slot = StackObject { kind: ObjectKind::Default, ..spill_slot(1) };
        let is_fixed = self.rules.starts_at_zero() && self.cx.release.fixes_emergency_slot_at_zero();
        *self.func.info.scavenge_slot.get_or_insert_with(|| {
            if is_fixed {
                self.func.frame.add_fixed(StackObject { alignment: self.rules.incoming_alignment(), ..slot })
            } else {
                self.func.frame.add(slot)
            }
        })
    }
}
