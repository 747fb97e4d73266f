//! Gives each stack object its offset, and the frame its size.

use super::{Home, Saves};
use crate::analysis::stack::{STACK_ALIGNMENT, StackRules};
use crate::mir::{Align, Context, Frame, FrameIndex, Function, ObjectKind, StackId, StackObject};

/// Returns the scavenger's emergency slots.
pub fn lay_out(
    cx: &Context,
    func: &mut Function,
    rules: &StackRules,
    saves: &Saves,
) -> Vec<FrameIndex> {
    let has_sgprs_in_memory = move_sgpr_slots_to_memory(&mut func.frame, saves);
    let mut slots = Vec::new();
    if func.frame.has_live_objects() {
        slots.push(emergency_slot(cx, func, rules));
        if has_sgprs_in_memory && !is_all_in_reach(cx, &func.frame, rules) {
            // Such a spill may have to put aside one VGPR for its lanes and one for its address.
            let is_marked = cx.release.marks_second_emergency_slot();
            let kind = if is_marked { ObjectKind::SpillSlot } else { ObjectKind::Default };
            slots.push(func.frame.add(StackObject { kind, ..StackObject::spill_slot(1) }));
        }
    }
    let is_movable = |slot: &FrameIndex| matches!(slot, FrameIndex::Stack(_));
    let emergency: Vec<_> = slots.iter().copied().filter(is_movable).collect();
    // An emergency slot is no use if its own address needs a register.
    let may_be_last = emergency.is_empty() || is_all_in_reach(cx, &func.frame, rules);
    let (early, late) = emergency.split_at(if may_be_last { 0 } else { emergency.len() });
    let order = order(&func.frame, &saves.callee_saved.slots, early, late);
    func.frame.stack_size = place(&mut func.frame, rules, &order);
    slots
}

/// The slot in which a register waits when none is free. It is made on first demand.
pub fn emergency_slot(cx: &Context, func: &mut Function, rules: &StackRules) -> FrameIndex {
    let slot = StackObject { kind: ObjectKind::Default, ..StackObject::spill_slot(1) };
    let is_fixed = rules.starts_at_zero() && cx.release.fixes_emergency_slot_at_zero();
    *func.info.scavenge_slot.get_or_insert_with(|| match is_fixed {
        true => func.frame.add_fixed(StackObject { alignment: rules.incoming_alignment(), ..slot }),
        false => func.frame.add(slot),
    })
}

/// The objects that take room, from the bottom of the frame up.
fn order(
    frame: &Frame,
    callee_saved: &[FrameIndex],
    early: &[FrameIndex],
    late: &[FrameIndex],
) -> Vec<FrameIndex> {
    let is_callee_saved = |index: &FrameIndex| callee_saved.binary_search(index).is_ok();
    let in_memory =
        frame.stack_objects().filter(|(_, object)| takes_room(object)).map(|(index, _)| index);
    let guard = frame.stack_protector.filter(|&guard| frame[guard].stack_id == StackId::Default);
    let is_ordinary = |index: &FrameIndex| {
        !is_callee_saved(index) && early.iter().chain(late).chain(&guard).all(|at| at != index)
    };
    (in_memory.clone().rev().filter(is_callee_saved))
        .chain(early.iter().copied())
        .chain(guard)
        .chain(in_memory.filter(is_ordinary))
        .chain(late.iter().copied())
        .collect()
}

/// Whether an instruction's offset field can reach the whole frame, by llc's estimate of its size.
fn is_all_in_reach(cx: &Context, frame: &Frame, rules: &StackRules) -> bool {
    // The estimate is made as if the stack grew downwards, so incoming arguments do not count.
    let below = fixed_in_memory(frame).map(|object| -object.offset).fold(0, i64::max);
    let (mut top, mut alignment) = (below.cast_unsigned(), frame.max_alignment);
    for (_, object) in frame.stack_objects().filter(|(_, object)| takes_room(object)) {
        top = (top + object.size).next_multiple_of(object.alignment.bytes());
        alignment = alignment.max(object.alignment);
    }
    cx.target.is_scratch_offset(rounded_size(frame, rules, top, alignment).cast_signed() - 1)
}

fn fixed_in_memory(frame: &Frame) -> impl Iterator<Item = &StackObject> {
    frame
        .fixed_objects()
        .map(|(_, object)| object)
        .filter(|object| object.stack_id == StackId::Default)
}

fn takes_room(object: &StackObject) -> bool {
    !object.is_dead && object.stack_id == StackId::Default
}

/// An SGPR spill that is still a pseudo-instruction found no lanes. Returns whether there is any.
fn move_sgpr_slots_to_memory(frame: &mut Frame, saves: &Saves) -> bool {
    let is_in_lanes = |index| {
        saves
            .scalars
            .iter()
            .any(|save| matches!(save.home, Home::Lanes { slot, .. } if slot == index))
    };
    let slots = frame
        .objects()
        .filter(|&(index, object)| object.stack_id == StackId::SgprSpill && !is_in_lanes(index));
    let slots: Vec<_> = slots.map(|(index, _)| index).collect();
    slots.iter().for_each(|&slot| frame[slot].stack_id = StackId::Default);
    !slots.is_empty()
}

/// Returns the frame's size.
fn place(frame: &mut Frame, rules: &StackRules, order: &[FrameIndex]) -> u64 {
    let ends = fixed_in_memory(frame).map(|object| object.offset + object.size.cast_signed());
    let mut top = ends.fold(0, i64::max).cast_unsigned();
    let mut alignment = frame.max_alignment;
    for &index in order {
        let object = &mut frame[index];
        let start = top.next_multiple_of(object.alignment.bytes());
        object.offset = start.cast_signed();
        top = start + object.size;
        alignment = alignment.max(object.alignment);
    }
    rounded_size(frame, rules, top, alignment)
}

/// Adds the room for outgoing arguments, and pads so that whatever lies above the frame is aligned.
fn rounded_size(frame: &Frame, rules: &StackRules, top: u64, alignment: Align) -> u64 {
    let holds_arguments = frame.adjusts_stack && !rules.has_frame_pointer(frame);
    let top = top + frame.max_call_frame_size.filter(|_| holds_arguments).unwrap_or(0);
    let is_realigned = rules.realigns(frame) && frame.stack_objects().next().is_some();
    let is_built_on = frame.adjusts_stack || frame.has_variable_sized_objects() || is_realigned;
    top.next_multiple_of(
        alignment.max(if is_built_on { STACK_ALIGNMENT } else { Align::BYTE }).bytes(),
    )
}
