//! Every decision about the frame, as one value from which prologues and epilogues are written.

mod callee_saved;
mod layout;
mod results;
mod saves;
mod scalars;
mod set_aside;
mod whole_wave;

use std::fmt;

pub use self::callee_saved::BLOCK_DWORDS;
pub use self::layout::{emergency_slot, lay_out};
pub use self::saves::{Saves, VectorSave};
pub use self::scalars::{Home, ScalarSave};
pub use self::set_aside::{lower_set_aside_registers, secure_relay};
pub use self::whole_wave::Exposure;
use super::Result;
use super::limits::in_pointer_units;
use super::repair::SpCopy;
use super::survey::Survey;
use crate::analysis::stack::{STACK_ALIGNMENT, StackRules};
use crate::analysis::units::RegUnits;
use crate::diagnostic::Diagnostic;
use crate::mir::{Align, Context, Function, InstId, Operand};
use crate::target::abi::BASE_POINTER;
use crate::target::{Bank, DYNAMIC_VGPR_BLOCKS, InstKind, LlcFault, OpName, PhysReg};

#[derive(Debug)]
pub struct FramePlan {
    pub role: Role,
    /// Bytes of one lane.
    pub size: u64,
    pub frame_pointer: FramePointer,
    pub has_base_pointer: bool,
    /// What a frame that starts at address 0 sets SP to, if anything reads it.
    pub first_sp: Option<u32>,
    /// The bytes below the frame where, on a compute queue, the trap handler keeps dynamically
    /// allocated VGPRs.
    pub trap_area: Option<u32>,
    /// What the prologue adds to SP, in SP's units.
    pub raise_sp: Option<u32>,
    pub restore_sp: RestoreSp,
    pub saves: Saves,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A kernel or a shader, which the hardware starts.
    Entry,
    /// Jumped to, and never returns.
    Chain,
    Callable,
    /// Callable, and runs with every lane on.
    WholeWave,
    /// Its author writes the prologue.
    Naked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FramePointer {
    Unused,
    /// Where the stack stood on entry.
    AtEntry,
    /// The next multiple of this alignment.
    Aligned(Align),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RestoreSp {
    Unmoved,
    CopyFrom(PhysReg),
    Subtract(u32),
}

impl FramePlan {
    /// The frame must have been laid out.
    pub fn new(
        cx: &Context,
        func: &mut Function,
        rules: &StackRules,
        survey: &Survey,
        saves: Saves,
        sp_copy: SpCopy,
    ) -> Result<Self> {
        let (role, frame) = (Role::of(cx, func), &func.frame);
        let has_base_pointer = rules.has_base_pointer(frame);
        let (frame_pointer, padding) = match (rules.realigns(frame), rules.has_frame_pointer(frame))
        {
            (true, _) => (FramePointer::Aligned(frame.max_alignment), frame.max_alignment.bytes()),
            (false, true) => (FramePointer::AtEntry, 0),
            (false, false) => (FramePointer::Unused, 0),
        };
        let (has_frame_pointer, uses_fp) =
            (rules.has_frame_pointer(frame), frame_pointer != FramePointer::Unused);
        let in_units = |bytes| in_pointer_units(cx, bytes, "the frame takes");
        let sets_sp = rules.starts_at_zero() && role != Role::Naked && needs_first_sp(cx, func);
        let is_built_on = !survey.calls.is_empty() || func.frame.has_variable_sized_objects();
        if is_built_on && (sets_sp || uses_fp) {
            // The scratch that a launch asks for is reckoned from this.
            func.frame.stack_size = aligned(cx, func, func.frame.stack_size + padding) - padding;
        }
        let size = func.frame.stack_size;
        let trap_area = trap_area(cx, func)
            .map(|bytes| in_units(bytes + size).map(|_| bytes as u32))
            .transpose()?;
        let step = in_units(size + padding)?;
        let first_sp = match role {
            _ if sets_sp => Some(step),
            Role::Chain if uses_fp && is_addressed(func, &saves) => {
                (!cx.repeats(LlcFault::ChainFpFromUnsetSp, func, None)).then_some(0)
            }
            _ => None,
        };
        let restore_sp = match sp_copy.is_made(cx.release) {
            _ if step == 0 => RestoreSp::Unmoved,
            true if has_base_pointer => RestoreSp::CopyFrom(BASE_POINTER),
            true if has_frame_pointer => RestoreSp::CopyFrom(func.info.frame_pointer),
            false if has_frame_pointer => RestoreSp::Subtract(step),
            _ => RestoreSp::Unmoved,
        };
        let raise_sp = (step != 0 && uses_fp).then_some(step);
        Ok(Self {
            role,
            size,
            frame_pointer,
            has_base_pointer,
            first_sp,
            trap_area,
            raise_sp,
            restore_sp,
            saves,
        })
    }

    /// Whether a frame that would start at address 0 may start higher: above the trap handler's
    /// room, or because FP is copied from SP.
    pub fn raises_fp(&self) -> bool {
        let copies_sp = self.role == Role::Chain && self.frame_pointer != FramePointer::Unused;
        self.trap_area.is_some() || copies_sp && self.first_sp.is_some_and(|top| top != 0)
    }

    /// The attribute `"warn-stack-size"` sets the limit.
    pub fn warn_if_large(&self, cx: &Context, func: &mut Function) {
        if let Some(limit) =
            cx.ir.attributes.integer("warn-stack-size").filter(|&limit| self.size > limit.into())
        {
            let message = format!(
                "stack frame size ({}) exceeds limit ({limit}) in function '{}'",
                self.size, func.name
            );
            func.diagnostics
                .push(Diagnostic::warning(message).at(func.span).help(self.to_string()));
        }
    }
}

/// Whether a function that is given no SP must set one.
fn needs_first_sp(cx: &Context, func: &mut Function) -> bool {
    let sp = func.info.stack_pointer;
    if func.frame.has_calls || func.frame.exposes_stack_pointer() {
        return true;
    }
    if sp.bank() != Bank::Sgpr || func.entry().is_some_and(|entry| func[entry].lists_live_in(sp)) {
        return false;
    }
    let span = access_through(cx, func, sp).map(|inst| func[inst].span);
    span.is_some() && !cx.repeats(LlcFault::UnsetStackPointer, func, span)
}

/// An access to the stack whose address comes from the value that `pointer` has on entry.
fn access_through(cx: &Context, func: &Function, pointer: PhysReg) -> Option<InstId> {
    let mut derived = RegUnits::of(&[pointer]);
    func.all_insts().find(|&id| {
        let (inst, desc) = (&func[id], cx.desc(&func[id]));
        // A spill names SP whatever its slot is addressed from.
        let is_derived = |operand: &Operand| {
            operand.phys().is_some_and(|reg| derived.overlaps(reg))
                && inst.operands.iter().all(|operand| operand.frame_index().is_none())
                && operand.as_reg().is_some_and(|used| used.reads() && !used.is_implicit())
        };
        let mut address = [OpName::Vaddr, OpName::Saddr, OpName::Soffset].into_iter();
        if desc.kind().intersects(InstKind::MUBUF | InstKind::FLAT)
            && address.any(|name| inst.named(desc, name).is_some_and(is_derived))
        {
            return true;
        }
        let passes_on = inst.operands.iter().any(is_derived);
        for def in inst.defs().filter(|def| !def.is_implicit()).filter_map(|def| def.reg.phys()) {
            if passes_on { derived.add(def) } else { derived.remove(def) }
        }
        false
    })
}

/// The size of a frame that others are built upon.
fn aligned(cx: &Context, func: &mut Function, bytes: u64) -> u64 {
    let aligned = bytes.next_multiple_of(STACK_ALIGNMENT.bytes());
    let is_kept = aligned == bytes || cx.repeats(LlcFault::MisalignedStackPointer, func, None);
    if is_kept { bytes } else { aligned }
}

/// Whether any instruction will need the address of the frame.
fn is_addressed(func: &Function, saves: &Saves) -> bool {
    let names_object = |id: InstId| {
        !func[id].is_debug() && func[id].operands.iter().any(|at| at.frame_index().is_some())
    };
    saves.whole_wave().next().is_some() || func.all_insts().any(names_object)
}

/// Room for every block of VGPRs but the first.
fn trap_area(cx: &Context, func: &Function) -> Option<u64> {
    let bytes =
        4 * u64::from(DYNAMIC_VGPR_BLOCKS - 1) * u64::from(func.info.dynamic_vgpr_block_size);
    cx.reserves_scratch_for_dynamic_vgprs(func)
        .then(|| bytes.next_multiple_of(func.frame.max_alignment.bytes()))
}

impl Role {
    pub fn of(cx: &Context, func: &Function) -> Self {
        if cx.ir.attributes.has("naked") {
            Self::Naked
        } else if func.info.is_entry_function {
            Self::Entry
        } else if cx.ir.calling_conv.is_chain() {
            Self::Chain
        } else if func.info.is_whole_wave_function {
            Self::WholeWave
        } else {
            Self::Callable
        }
    }
}

/// One line a decision, such as `$vgpr40: all lanes in %stack.2`.
impl fmt::Display for FramePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the frame takes {} bytes a lane", self.size)?;
        match self.frame_pointer {
            FramePointer::Unused => {}
            FramePointer::AtEntry => write!(f, ", with a frame pointer")?,
            FramePointer::Aligned(align) => {
                write!(f, ", with a frame pointer aligned to {}", align.bytes())?
            }
        }
        if self.has_base_pointer {
            write!(f, " and a base pointer")?;
        }
        for (lanes, saves) in
            [("inactive", &self.saves.inactive_lanes), ("all", &self.saves.all_lanes)]
        {
            saves.iter().try_for_each(|save| {
                write!(f, "\n{}: {lanes} lanes are kept in memory", save.reg)
            })?;
        }
        self.saves.scalars.iter().try_for_each(|ScalarSave { reg, home }| match home {
            Home::Sgpr(copy) => write!(f, "\n{reg}: kept in {copy}"),
            Home::Lanes { vgpr, first, .. } => {
                write!(f, "\n{reg}: kept in {vgpr} from lane {first}")
            }
            Home::Memory(_) => write!(f, "\n{reg}: kept in memory"),
        })
    }
}
