//! Stands in for frame lowering where that is yet to come: lays out the stack objects, and keeps
//! for the caller what the convention promises.

use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::Builder;
use super::slots::Slots;
use crate::mir::{Align, FrameIndex, Inst, ObjectKind, StackId};
use crate::run::program::{Kind, LAUNCHED, Slot};
use crate::semantics::{Semantics, Ty, Unit, Value, Word};
use crate::target::{PhysReg, abi, reg};

const STACK_ALIGNMENT: u64 = 16;
/// The gap before each object of a frame that is spread.
const SPREAD: u64 = 0x1d4;

/// Where stack objects lie, in a function whose frame is not lowered yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Packed,
    /// Elsewhere, and far apart. What differs then depends on what no pass has to keep.
    Spread,
}

pub struct Frame {
    is_lowered: bool,
    /// From the base, which is the incoming stack pointer rounded up past the fixed objects.
    offsets: FxHashMap<FrameIndex, u64>,
    pub fixed_bytes: u64,
    bytes: u64,
    alignment: u64,
    /// The most that it can add to the stack, if that is known.
    pub most_bytes: Option<u64>,
    /// These hold bytes of one lane.
    incoming: Slot,
    base: Slot,
    /// Each register that the function writes, and where its value on entry is kept.
    kept: Vec<(PhysReg, Slot)>,
}

impl Frame {
    pub fn new(
        semantics: &Semantics,
        layout: Layout,
        slots: &mut Slots,
        locals: &mut Vec<Slot>,
    ) -> Self {
        let func = semantics.func;
        let mut local = |unit| {
            locals.push(slots.fresh(unit));
            locals[locals.len() - 1]
        };
        let is_lowered = semantics.is_lowered();
        let (mut offsets, mut bytes, mut alignment) =
            (FxHashMap::default(), 0_u64, STACK_ALIGNMENT);
        let in_memory = func.frame.stack_objects().filter(|(_, object)| {
            !object.is_dead
                && object.stack_id != StackId::SgprSpill
                && object.kind != ObjectKind::VariableSized
        });
        // Early layout has fixed the distances within the block of locals.
        let gap = if layout == Layout::Spread { SPREAD } else { 0 };
        let locals_start = gap.next_multiple_of(func.frame.max_alignment.bytes());
        bytes += locals_start + u64::from(func.frame.local_frame_size);
        for (index, object) in in_memory {
            bytes = bytes.saturating_add(gap);
            alignment = alignment.max(object.alignment.bytes());
            let next = object.alignment.max(Align::DWORD).round_up(bytes).unwrap_or(u64::MAX);
            let offset =
                object.local_offset.map_or(next, |it| locals_start.wrapping_add_signed(it));
            offsets.insert(index, offset);
            bytes = bytes.max(offset.saturating_add(object.size));
        }
        let ends = func
            .frame
            .fixed_objects()
            .map(|(_, it)| it.offset.max(0).cast_unsigned().saturating_add(it.size));
        let fixed_bytes = ends.max().unwrap_or(0);
        let bytes = if is_lowered {
            func.frame.stack_size
        } else {
            bytes.min(u32::MAX.into()).next_multiple_of(STACK_ALIGNMENT)
        };
        let slack = if func.info.is_entry_function {
            0
        } else {
            alignment.max(func.frame.max_alignment.bytes())
        };
        let most = [fixed_bytes, slack].into_iter().fold(bytes, u64::saturating_add);

        let mut seen = FxHashSet::default();
        let written = func.all_insts().filter(|_| !is_lowered).flat_map(|id| func[id].defs());
        let written = written.filter_map(|def| def.reg.phys()).flat_map(PhysReg::dword_parts);
        let kept = written
            .filter(|&reg| seen.insert(reg))
            .map(|reg| (reg, local(Word::phys(reg).unit)))
            .collect();
        Self {
            most_bytes: (!func.frame.has_variable_sized_objects()).then_some(most),
            incoming: local(Unit::Scalar),
            base: local(Unit::Scalar),
            is_lowered,
            offsets,
            fixed_bytes,
            bytes,
            alignment,
            kept,
        }
    }

    pub fn is_lowered(&self) -> bool {
        self.is_lowered
    }
}

impl Builder<'_, '_> {
    pub fn physical(&self, reg: PhysReg) -> Slot {
        self.slot(Word::phys(reg))
    }

    fn set_stack_pointer(&self, bytes: Value) {
        let scaled = bytes * self.semantics.cx.target.scratch_scale();
        // A kernel calls it `$sp_reg` until selection ends, but its callees do not.
        let own = self.semantics.func.info.stack_pointer;
        for reg in [own].into_iter().chain(
            (own == reg::SP_REG && !self.semantics.func.vregs.is_empty())
                .then_some(abi::STACK_POINTER),
        ) {
            self.set_all_lanes(self.physical(reg), scaled);
        }
    }

    pub fn prologue(&self, routine: usize) {
        let (frame, func) = (&self.frame, self.semantics.func);
        if frame.is_lowered {
            return;
        }
        let scale = self.semantics.cx.target.scratch_scale().ilog2();
        let incoming = if routine == LAUNCHED {
            self.number(self.linker.stack_start).cast(Ty::U32)
        } else {
            frame
                .kept
                .iter()
                .for_each(|&(reg, slot)| self.set_all_lanes(slot, self.dword(self.physical(reg))));
            self.dword(self.physical(func.info.stack_pointer)) >> scale
        };
        let base = (incoming + frame.fixed_bytes + (frame.alignment - 1)) & !(frame.alignment - 1);
        self.set_all_lanes(frame.incoming, incoming);
        self.set_all_lanes(frame.base, base);
        self.set_stack_pointer(base + frame.bytes);
        self.finish(func.span, Kind::Uncounted);
    }

    /// Lanes that are off get all their registers back, and the others the callee-saved ones.
    pub fn epilogue(&self, exit: &Inst) {
        let frame = &self.frame;
        if frame.is_lowered {
            return;
        }
        let saved = self.semantics.callee_saved();
        for &(reg, slot) in &frame.kept {
            let is_passed = exit.uses().any(|used| used.reg.overlaps(reg.into()));
            if !is_passed && saved.iter().any(|saved| saved.overlaps(reg)) {
                self.set_all_lanes(self.physical(reg), self.dword(slot));
            } else if slot.is_vector() {
                self.set(self.physical(reg), self.dword(slot), !self.exec());
            }
        }
        self.set_stack_pointer(self.dword(frame.incoming));
        self.finish(exit.span, Kind::Uncounted);
    }

    pub fn address_of(&self, object: FrameIndex) -> Value<'_> {
        match object {
            FrameIndex::Fixed(_) => {
                self.dword(self.frame.incoming) + self.semantics.func.frame[object].offset
            }
            FrameIndex::Stack(_) => {
                self.dword(self.frame.base) + self.frame.offsets.get(&object).copied().unwrap_or(0)
            }
        }
    }
}
