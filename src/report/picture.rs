//! A function's frame, slot by slot, with the reason for each part.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::stores::{Lanes, Stores, Value};
use crate::analysis::stack::StackRules;
use crate::mir::{Context, FrameIndex, Function, ObjectKind, StackId, StackObject};
use crate::target::abi::{BASE_POINTER, RETURN_ADDRESS};
use crate::target::{Bank, PhysReg};

/// Offsets and sizes are bytes of one lane.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct FramePicture {
    /// False while instructions still name stack objects. The rest is then empty.
    #[serde(rename = "lowered")]
    pub is_lowered: bool,
    pub size: u64,
    /// Lowest first.
    pub slots: Vec<Slot>,
    pub lanes: Vec<Lane>,
    pub frame_pointer: Option<Pointer>,
    pub base_pointer: Option<Pointer>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Slot {
    pub offset: i64,
    pub size: u64,
    /// The stack object, as MIR names it. None for room that no object claims.
    pub object: Option<String>,
    /// The registers or the variable that it holds; may be empty.
    pub owner: String,
    pub reason: Reason,
}

/// One lane of a VGPR that holds an SGPR.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Lane {
    pub vgpr: String,
    pub lane: i64,
    pub owner: String,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    CalleeSaved,
    /// A whole-wave register that the caller expects back only in the lanes that it had turned off.
    WwmInactiveLanes,
    /// A whole-wave register that is also callee-saved.
    WwmAllLanes,
    FramePointer,
    BasePointer,
    ReturnAddress,
    Spill,
    Object,
    DynamicObject,
    Argument,
    EmergencySlot,
    OutgoingArguments,
    Padding,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Pointer {
    pub register: String,
    pub reasons: Vec<PointerReason>,
    /// The SGPR that keeps the caller's value, unless a slot or a lane does.
    pub saved_in: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PointerReason {
    Calls,
    Realigned,
    DynamicAlloca,
    FrameAddressTaken,
    StackMap,
    DynamicVgprs,
    Attribute,
}

impl FramePicture {
    pub fn of(cx: &Context, func: &Function) -> Self {
        let mut code = func.all_insts().map(|inst| &func[inst]).filter(|inst| !inst.is_debug());
        if code.any(|inst| inst.operands.iter().any(|operand| operand.frame_index().is_some())) {
            return Self::default();
        }
        let (frame, rules) = (&func.frame, StackRules::of(cx, func));
        let (has_frame_pointer, has_base_pointer) =
            (rules.has_frame_pointer(frame), rules.has_base_pointer(frame));
        let painter = Painter {
            cx,
            func,
            rules,
            has_frame_pointer,
            has_base_pointer,
            stores: Stores::of(cx, func),
        };
        Self {
            is_lowered: true,
            size: frame.stack_size,
            slots: painter.slots(),
            lanes: painter.lanes(),
            frame_pointer: has_frame_pointer
                .then(|| painter.pointer(func.info.frame_pointer, painter.frame_pointer_reasons())),
            base_pointer: has_base_pointer
                .then(|| painter.pointer(BASE_POINTER, vec![PointerReason::Realigned])),
        }
    }

    /// Whether there is nothing to draw.
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty() && self.lanes.is_empty() && self.frame_pointer.is_none()
    }
}

struct Painter<'a> {
    cx: &'a Context<'a>,
    func: &'a Function,
    rules: StackRules,
    has_frame_pointer: bool,
    has_base_pointer: bool,
    stores: Stores,
}

impl Painter<'_> {
    fn slots(&self) -> Vec<Slot> {
        let frame = &self.func.frame;
        let in_memory = frame
            .objects()
            .filter(|(_, object)| !object.is_dead && object.stack_id == StackId::Default);
        let saved: FxHashMap<_, _> =
            frame.callee_saved.iter().map(|saved| (saved.slot, saved.reg)).collect();
        let mut objects: Vec<Slot> = in_memory
            .map(|(index, object)| self.slot(index, object, saved.get(&index).copied()))
            .collect();
        objects.sort_by_key(|slot| (slot.reason == Reason::DynamicObject, slot.offset));
        let dynamic =
            objects.split_off(objects.partition_point(|slot| slot.reason != Reason::DynamicObject));

        let top = i64::try_from(frame.stack_size).unwrap_or(i64::MAX);
        let (mut slots, mut end) = (Vec::new(), 0);
        for slot in objects {
            slots.extend(room(end, slot.offset.min(top), Reason::Padding));
            end = end.max(slot.offset.saturating_add_unsigned(slot.size));
            slots.push(slot);
        }
        let is_reserved = frame.adjusts_stack && dynamic.is_empty();
        let outgoing = frame.max_call_frame_size.filter(|_| is_reserved).unwrap_or(0);
        let after_outgoing = end.saturating_add_unsigned(outgoing).min(top).max(end);
        slots.extend(room(end, after_outgoing, Reason::OutgoingArguments));
        slots.extend(room(after_outgoing, top, Reason::Padding));
        slots.extend(dynamic.into_iter().map(|slot| Slot { offset: top, ..slot }));
        slots
    }

    /// `saved` is the callee-saved register that the header puts there.
    fn slot(&self, index: FrameIndex, object: &StackObject, saved: Option<PhysReg>) -> Slot {
        let stored = self.stores.slots.get(&index).map_or(&[][..], Vec::as_slice);
        let variable =
            || object.name.map(|name| format!("%{}", &self.func.names[name])).unwrap_or_default();
        let registers = || register_list(stored.iter().map(|(value, _)| value.reg).chain(saved));
        let (owner, reason) = match (object.kind, index) {
            _ if self.func.info.scavenge_slot == Some(index) => {
                (String::new(), Reason::EmergencySlot)
            }
            _ if saved.is_some() => (registers(), Reason::CalleeSaved),
            (ObjectKind::VariableSized, _) => (variable(), Reason::DynamicObject),
            (ObjectKind::SpillSlot, _) => (registers(), self.reason_to_store(stored)),
            (ObjectKind::Default, FrameIndex::Fixed(_)) => (variable(), Reason::Argument),
            (ObjectKind::Default, FrameIndex::Stack(_)) => (variable(), Reason::Object),
        };
        let kind = if let FrameIndex::Fixed(_) = index { "fixed-stack" } else { "stack" };
        let id = object.declared.map_or_else(|| self.func.frame.printed_id(index), |(id, _)| id);
        Slot {
            offset: object.offset,
            size: object.size,
            object: Some(format!("%{kind}.{id}")),
            owner,
            reason,
        }
    }

    fn reason_to_store(&self, stored: &[(Value, Lanes)]) -> Reason {
        let is_caller = |value: &Value| value.is_callers && !self.func.info.is_entry_function;
        match stored {
            [(value, Lanes::Inactive), ..] if is_caller(value) => Reason::WwmInactiveLanes,
            [(value, Lanes::All), ..] if is_caller(value) => Reason::WwmAllLanes,
            [(value, _)] => self.reason_to_keep(*value),
            _ => Reason::Spill,
        }
    }

    fn reason_to_keep(&self, Value { reg, is_callers }: Value) -> Reason {
        match reg {
            _ if !is_callers || self.func.info.is_entry_function => Reason::Spill,
            _ if reg == self.func.info.frame_pointer && self.has_frame_pointer => {
                Reason::FramePointer
            }
            BASE_POINTER if self.has_base_pointer => Reason::BasePointer,
            _ if RETURN_ADDRESS.contains(&reg) => Reason::ReturnAddress,
            _ if self.cx.callee_saved(self.func).contains(&reg) => Reason::CalleeSaved,
            _ => Reason::Spill,
        }
    }

    fn lanes(&self) -> Vec<Lane> {
        let lane = |(&(vgpr, lane), values): (&(PhysReg, i64), &Vec<Value>)| Lane {
            vgpr: vgpr.to_string(),
            lane,
            owner: register_list(values.iter().map(|value| value.reg)),
            reason: if let [value] = values[..] {
                self.reason_to_keep(value)
            } else {
                Reason::Spill
            },
        };
        self.stores.lanes.iter().map(lane).collect()
    }

    fn pointer(&self, reg: PhysReg, reasons: Vec<PointerReason>) -> Pointer {
        let in_slots = self.stores.slots.values().flatten().map(|(value, _)| value);
        let is_stored = in_slots
            .chain(self.stores.lanes.values().flatten())
            .any(|&it| it == Value { reg, is_callers: true });
        let copy = self.stores.copies.get(&reg).filter(|_| !is_stored);
        Pointer { register: reg.to_string(), reasons, saved_in: copy.map(PhysReg::to_string) }
    }

    fn frame_pointer_reasons(&self) -> Vec<PointerReason> {
        let frame = &self.func.frame;
        let causes = [
            (frame.has_calls && !self.rules.starts_at_zero(), PointerReason::Calls),
            (self.rules.realigns(frame), PointerReason::Realigned),
            (frame.has_variable_sized_objects(), PointerReason::DynamicAlloca),
            (frame.is_frame_address_taken, PointerReason::FrameAddressTaken),
            (frame.has_stack_map || frame.has_patch_point, PointerReason::StackMap),
            (self.cx.reserves_scratch_for_dynamic_vgprs(self.func), PointerReason::DynamicVgprs),
        ];
        let reasons: Vec<_> =
            causes.into_iter().filter(|&(holds, _)| holds).map(|(_, reason)| reason).collect();
        if reasons.is_empty() { vec![PointerReason::Attribute] } else { reasons }
    }
}

fn room(start: i64, end: i64, reason: Reason) -> Option<Slot> {
    (start < end).then(|| Slot {
        offset: start,
        size: end.abs_diff(start),
        object: None,
        owner: String::new(),
        reason,
    })
}

/// `$vgpr4-$vgpr7, $vgpr9`.
fn register_list(regs: impl Iterator<Item = PhysReg>) -> String {
    let mut regs: Vec<PhysReg> = regs.flat_map(PhysReg::dword_parts).collect();
    regs.sort_unstable();
    regs.dedup();
    let follows = |one: &PhysReg, next: &PhysReg| {
        one.bank() == next.bank() && one.bank() != Bank::Special && one.index() + 1 == next.index()
    };
    let run = |run: &[PhysReg]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run.iter().map(PhysReg::to_string).collect(),
    };
    regs.chunk_by(follows).map(run).collect::<Vec<_>>().join(", ")
}
