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
use super::lowering::{Ends, Lowering};
use crate::diagnostic::Diagnostic;
use crate::mir::{Align, Context, Function};
use crate::target::PhysReg;
use crate::target::abi::BASE_POINTER;

#[derive(Debug)]
pub struct FramePlan {
    pub role: Role,
    /// Bytes of one lane.
    pub size: u64,
    pub frame_pointer: FramePointer,
    pub has_base_pointer: bool,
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
    /// Also gives each stack object its offset. Sizes depend on which spills can live in spare registers, so the
    /// callee-saved registers' spills go in here, and those that need no memory are resolved here.
    pub fn compute(lowering: &mut Lowering, ends: &Ends) -> Result<Self> {
        let role = Role::of(lowering);
        let frame = &lowering.func.frame;
        let is_bare_entry =
            lowering.func.info.is_entry_function && !frame.has_calls && frame.objects().next().is_none();
        let saves = Saves::choose(lowering)?;
        if let Some(saved) = lowering.func.frame.callee_saved.first().filter(|_| is_bare_entry) {
            let error =
                Diagnostic::error(format!("an entry function with no stack cannot save callee-saved {}", saved.reg));
            return Err(error
                .help("give the IR function an entry convention such as `amdgpu_kernel`, or drop `isEntryFunction`"));
        }
        if role != Role::Naked {
            lowering.spill_callee_saved(ends, &saves.callee_saved.block_masks);
        }
        lowering.park_spills()?;
        let size = layout::lay_out(lowering, &saves)?;
        lowering.settle_addressing();

        let Lowering { cx, func, rules, .. } = lowering;
        let (has_frame_pointer, has_base_pointer) =
            (rules.has_frame_pointer(&func.frame), rules.has_base_pointer(&func.frame));
        let (frame_pointer, padding) = match (rules.realigns(&func.frame), has_frame_pointer) {
            (true, _) => (FramePointer::Aligned(func.frame.max_alignment), func.frame.max_alignment.bytes()),
            (false, true) => (FramePointer::AtEntry, 0),
            (false, false) => (FramePointer::Unused, 0),
        };
        // SP is 32 bits wide, and llc lets it wrap.
        let bytes = size.wrapping_add(padding) as u32;
        let step = (bytes != 0).then(|| bytes.wrapping_mul(cx.target.scratch_scale()));
        let restore_sp = match step {
            Some(_) if cx.release.restores_sp_by_copy() && has_base_pointer => RestoreSp::CopyFrom(BASE_POINTER),
            Some(_) if cx.release.restores_sp_by_copy() && has_frame_pointer => {
                RestoreSp::CopyFrom(func.info.frame_pointer)
            }
            Some(step) if has_frame_pointer => RestoreSp::Subtract(step),
            _ => RestoreSp::Unmoved,
        };
        let raise_sp = step.filter(|_| frame_pointer != FramePointer::Unused);
        Ok(Self { role, size, frame_pointer, has_base_pointer, raise_sp, restore_sp, saves })
    }
}

impl FramePlan {
    /// The attribute `"warn-stack-size"` sets the limit.
    pub fn warn_if_large(&self, cx: &Context, func: &mut Function) {
        if let Some(limit) = cx.ir.attributes.integer("warn-stack-size").filter(|&limit| self.size > limit.into()) {
            let message =
                format!("stack frame size ({}) exceeds limit ({limit}) in function '{}'", self.size, func.name);
            func.diagnostics.push(Diagnostic::warning(message).at(func.span).help(self.to_string()));
        }
    }
}

impl Role {
    fn of(Lowering { cx, func, .. }: &Lowering) -> Self {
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
            FramePointer::Aligned(align) => write!(f, ", with a frame pointer aligned to {}", align.bytes())?,
        }
        if self.has_base_pointer {
            write!(f, " and a base pointer")?;
        }
        for (lanes, saves) in [("inactive", &self.saves.inactive_lanes), ("all", &self.saves.all_lanes)] {
            saves.iter().try_for_each(|save| write!(f, "\n{}: {lanes} lanes are kept in memory", save.reg))?;
        }
        self.saves.scalars.iter().try_for_each(|ScalarSave { reg, home }| match home {
            Home::Sgpr(copy) => write!(f, "\n{reg}: kept in {copy}"),
            Home::Lanes { vgpr, first, .. } => write!(f, "\n{reg}: kept in {vgpr} from lane {first}"),
            Home::Memory(_) => write!(f, "\n{reg}: kept in memory"),
        })
    }
}
