//! Every decision about the frame, as one value from which prologues and epilogues are written.

mod callee_saved;
mod layout;
mod parking;
mod saves;
mod whole_wave;

use std::fmt;

pub use self::callee_saved::BLOCK_DWORDS;
pub use self::parking::Parking;
pub use self::saves::{Home, Saves, ScalarSave, VectorSave};
use super::Result;
use super::lowering::Lowering;
use crate::diagnostic::Diagnostic;
use crate::mir::{Align, Context, Function};
use crate::target::abi::BASE_POINTER;
use crate::target::{DYNAMIC_VGPR_BLOCKS, PhysReg};

#[derive(Debug)]
pub struct FramePlan {
    pub role: Role,
    /// Bytes of one lane.
    pub size: u64,
    pub frame_pointer: FramePointer,
    pub has_base_pointer: bool,
    /// What a frame that starts at address 0 sets SP to, if anything reads it.
    pub first_sp: Option<u32>,
    /// The bytes below the frame where, on a compute queue, the trap handler keeps dynamically allocated VGPRs.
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
    pub fn new(lowering: &Lowering, role: Role, saves: Saves) -> Result<Self> {
        let Lowering { cx, func, rules, .. } = lowering;
        let (frame, size) = (&func.frame, func.frame.stack_size);
        let (has_frame_pointer, has_base_pointer) =
            (rules.has_frame_pointer(frame), rules.has_base_pointer(frame));
        let (frame_pointer, padding) = match (rules.realigns(frame), has_frame_pointer) {
            (true, _) => (FramePointer::Aligned(frame.max_alignment), frame.max_alignment.bytes()),
            (false, true) => (FramePointer::AtEntry, 0),
            (false, false) => (FramePointer::Unused, 0),
        };
        let in_units = |bytes| lowering.in_pointer_units(bytes, "the frame takes");
        let step = in_units(size + padding)?;
        let trap_area = trap_area(cx, func)
            .map(|bytes| in_units(bytes + size).map(|_| bytes as u32))
            .transpose()?;
        let first_sp =
            (frame.has_calls || frame.exposes_stack_pointer()).then_some(in_units(size)?);
        let raise_sp = (step != 0 && frame_pointer != FramePointer::Unused).then_some(step);
        let restore_sp = match cx.release.restores_sp_by_copy() {
            _ if step == 0 => RestoreSp::Unmoved,
            true if has_base_pointer => RestoreSp::CopyFrom(BASE_POINTER),
            true if has_frame_pointer => RestoreSp::CopyFrom(func.info.frame_pointer),
            false if has_frame_pointer => RestoreSp::Subtract(step),
            _ => RestoreSp::Unmoved,
        };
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
