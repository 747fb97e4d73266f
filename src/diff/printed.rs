//! A function printed in one way, whatever way it was written and whichever release wrote it.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::{Side, Sides};
use crate::mir::{Context, FrameIndex, Function, IrFunction, Reg, StackObject};
use crate::target::{Release, reg};
use crate::text::Printer;

/// llc sets these from its command line, or respells them, whenever it prints a module.
const UNSTABLE_ATTRIBUTES: [&str; 9] = [
    "target-cpu",
    "target-features",
    "memory",
    "readnone",
    "readonly",
    "writeonly",
    "argmemonly",
    "inaccessiblememonly",
    "inaccessiblemem_or_argmemonly",
];

#[derive(Default)]
pub struct Printed {
    pub header: String,
    pub body: String,
    /// For each stack object that is printed under another number than the file gave it, both spellings.
    pub renumbered: FxHashMap<String, String>,
}

impl Printed {
    pub fn of(cx: &Context, func: &Function) -> Self {
        let (printer, mut header, mut body) =
            (Printer::new(cx, func), String::from("---"), String::from("\n"));
        printer.header(&mut header);
        printer.blocks(&mut body, func.blocks());
        let spellings = |(index, object): (FrameIndex, &StackObject)| {
            let sigil =
                if matches!(index, FrameIndex::Fixed(_)) { "%fixed-stack." } else { "%stack." };
            let (printed, (declared, _)) = (func.frame.printed_id(index), object.declared?);
            (printed != declared)
                .then(|| (format!("{sigil}{printed}"), format!("{sigil}{declared}")))
        };
        Self { header, body, renumbered: func.frame.objects().filter_map(spellings).collect() }
    }

    /// Names the stack objects in `text` as in the file, where the reader will look for them.
    pub fn restore_ids(&self, text: &mut String) {
        if self.renumbered.is_empty() {
            return;
        }
        let (mut out, mut copied) = (String::with_capacity(text.len()), 0);
        for start in memchr::memchr_iter(b'%', text.as_bytes()) {
            let after =
                text[start + 1..].trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '-');
            let end = text.len()
                - after
                    .trim_start_matches('.')
                    .trim_start_matches(|c: char| c.is_ascii_digit())
                    .len();
            if let Some(declared) = self.renumbered.get(&text[start..end]) {
                out.extend([&text[copied..start], declared]);
                copied = end;
            }
        }
        *text = out + &text[copied..];
    }
}

/// Prints both as the earlier of their releases would, since it has the header keys that both know.
pub fn print_both(functions: Sides<&mut (Context, Function)>) -> Sides<Printed> {
    let contexts = functions.as_ref().map(|(cx, _)| *cx);
    let Sides { old, new } = contexts.map(|cx| cx.release);
    let release =
        Release::ALL.into_iter().find(|&release| release == old || release == new).unwrap_or(old);
    if old != new {
        // Releases work out the default in different ways.
        let is_default = |(cx, func): &(Context, Function)| {
            func.info.occupancy == cx.initial_occupancy(func.info.lds_size)
        };
        if is_default(functions.old) && is_default(functions.new) {
            functions.old.1.info.occupancy = functions.new.1.info.occupancy;
        }
        for (cx, func) in [&mut *functions.old, &mut *functions.new] {
            if cx.target.is_wave32() {
                narrow_implicit_vcc(func);
            }
        }
    }
    let mut printed = functions.map(|(cx, func)| Printed::of(&Context { release, ..*cx }, func));
    describe_surroundings(contexts.as_ref(), &mut printed);
    printed
}

/// In wave32 an opcode's implicit `$vcc` means `$vcc_lo`, and releases differ in which they write.
fn narrow_implicit_vcc(func: &mut Function) {
    for id in func.all_insts().collect::<Vec<_>>() {
        let mut inst = func.inst_mut(id);
        if !inst.is_inline_asm() {
            let implicit_vcc = inst
                .regs_mut()
                .filter(|operand| operand.is_implicit() && operand.reg == Reg::Phys(reg::VCC));
            implicit_vcc.for_each(|operand| operand.reg = Reg::Phys(reg::VCC_LO));
        }
    }
}

/// Adds to each header what its IR function says about the code.
fn describe_surroundings(contexts: Sides<&Context>, printed: &mut Sides<Printed>) {
    let irs: Sides<&IrFunction> = contexts.map(|cx| cx.ir);
    let is_one_release = contexts.map(|cx| cx.release).agree();
    let is_stated = |key| irs.old.attributes.has(key) && irs.new.attributes.has(key);
    // Each release infers other attributes from the same source.
    let counts = |key| match key {
        "target-cpu" => is_stated(key),
        "target-features" => is_stated(key) && is_one_release,
        _ => is_one_release && !UNSTABLE_ATTRIBUTES.contains(&key),
    };
    for side in [Side::Old, Side::New] {
        let out = &mut printed[side].header;
        let _ = write!(out, "\nir:\n  callingConvention: {:?}", irs[side].calling_conv);
        for (key, value) in irs[side].attributes.iter().filter(|(key, _)| counts(*key)) {
            let _ = write!(out, "\n  {}: {value:?}", key.escape_debug());
        }
    }
}
