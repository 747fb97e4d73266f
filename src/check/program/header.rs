//! What must hold of a function as a whole before its body is worth running.

use crate::check::verdict::{Finding, Kind};
use crate::diagnostic::Span;
use crate::mir::{Context, Function, Info, InstFlags, Props};
use crate::target::{CallingConv, InstProps};

/// Refuses a function with anything that only a newer LLVM has: it could mean anything.
/// `place` tells where to point for something at a span of `func`.
pub fn require_known(
    cx: &Context,
    func: &Function,
    place: impl Fn(Span) -> Span,
) -> Result<(), Finding> {
    let is_foreign = cx.ir.calling_conv == CallingConv::Other;
    let mut insts = func.all_insts().map(|inst| &func[inst]);
    let (kind, span, what) = if let Some(what) = cx.unknown(func) {
        (Kind::UnknownTarget, func.span, what)
    } else if is_foreign {
        (Kind::UnknownTarget, func.span, "an unknown calling convention".to_owned())
    } else if let Some((span, what)) = insts.find_map(|it| Some((it.span, it.opcode.unknown()?))) {
        (Kind::UnknownInstruction, span, what.to_owned())
    } else {
        return Ok(());
    };
    Err(Finding::new(kind, place(span), format!("the verdict depends on {what}")))
}

/// Refuses a function that frame lowering has yet to see: it saves nothing, through no fault.
pub fn require_lowered(cx: &Context, func: &Function) -> Result<(), Finding> {
    let insts = || func.all_insts().map(|inst| &func[inst]);
    if !func.vregs.is_empty() && insts().any(|inst| inst.regs().any(|it| it.reg.virt().is_some())) {
        return Err(not_lowered(func.span, "it still has virtual registers"));
    }
    let frame = &func.frame;
    let shows_lowering = frame.max_call_frame_size.is_some()
        || frame.stack_size > 0
        || insts().any(|inst| inst.flags.contains(InstFlags::FRAME_SETUP));
    // A header that is typed by hand may leave out what the pass would have written.
    let would_show = || {
        frame.is_callee_saved_info_valid
            || func.props.contains(Props::TRACKS_DEBUG_USER_VALUES)
            || func.blocks().iter().any(|&block| func[block].ir_block.is_some())
            || frame.stack_objects().any(|(_, object)| super::layout::takes_room(object))
            || !(func.info.wwm_reserved_regs.is_empty() || func.info.is_entry_function)
            || frame.has_calls && insts().any(|it| cx.desc(it).props().contains(InstProps::CALL))
    };
    if !shows_lowering && would_show() {
        return Err(not_lowered(func.span, NOT_LOWERED));
    }
    Ok(())
}

pub const NOT_LOWERED: &str = "its frame has not been lowered";

pub fn not_lowered(span: Span, why: &str) -> Finding {
    Finding::new(Kind::NotLowered, span, why).help(
        "check what `llc -stop-after=prologepilog` writes, or lower and prove this file with \
         `mirpass -run-pass=prologepilog --check`",
    )
}

/// Frame lowering has no say in what a function is given, or in what it owes.
pub fn require_same(before: &Function, after: &Function) -> Result<(), Finding> {
    let (old, new) = (&before.info, &after.info);
    let differs = |get: fn(&Info) -> u64| get(old) != get(new);
    let keys = [
        ("isEntryFunction", old.is_entry_function != new.is_entry_function),
        ("hasInitWholeWave", old.has_init_whole_wave != new.has_init_whole_wave),
        ("stackPtrOffsetReg", old.stack_pointer != new.stack_pointer),
        ("frameOffsetReg", old.frame_pointer != new.frame_pointer),
        // An entry function makes its own descriptor, wherever it likes.
        ("scratchRSrcReg", old.scratch_rsrc != new.scratch_rsrc && !old.is_entry_function),
        ("argumentInfo", old.arguments != new.arguments),
        ("mode", old.mode != new.mode),
        ("explicitKernArgSize", differs(|info| info.explicit_kernarg_size)),
        ("ldsSize", differs(|info| info.lds_size.into())),
        ("gdsSize", differs(|info| info.gds_size.into())),
        ("psInputAddr", differs(|info| info.ps_input_addr.into())),
        ("psInputEnable", differs(|info| info.ps_input_enable.into())),
        ("bytesInStackArgArea", differs(|info| info.bytes_in_stack_arg_area.into())),
        ("highBitsOf32BitAddress", differs(|info| info.high_bits_of_32bit_address.into())),
    ];
    keys.into_iter().find(|&(_, differs)| differs).map_or(Ok(()), |(key, _)| {
        Err(Finding::new(Kind::Unpaired, after.span, format!("its `{key}` is not the original's")))
    })
}
