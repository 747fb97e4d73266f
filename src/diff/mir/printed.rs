//! A function printed in one way, whatever way it was written and whichever release wrote it.

use rustc_hash::FxHashMap;

use super::{header, module};
use crate::diagnostic::Diagnostic;
use crate::diff::align::Code;
use crate::diff::{Side, Sides};
use crate::mir::{Context, FrameIndex, Function, Operand, Reg, StackObject};
use crate::target::{Release, reg};
use crate::text::{Buffer, Detail, File, Printer, print_function};

#[derive(Default)]
pub struct Printed {
    pub header: String,
    pub body: String,
    /// For each stack object that is printed under another number than the file gave it, both
    /// spellings.
    renumbered: FxHashMap<String, String>,
}

impl Printed {
    pub fn of(cx: &Context, func: &Function) -> Self {
        let printer = Printer::new(cx, func);
        let header = Buffer::spell(|out| {
            out.push_str("---");
            printer.header(out);
        });
        let body = Buffer::spell(|out| {
            out.push_str("\n");
            printer.blocks(out, func.blocks());
        });
        let spellings = |(index, object): (FrameIndex, &StackObject)| {
            let sigil =
                if matches!(index, FrameIndex::Fixed(_)) { "%fixed-stack." } else { "%stack." };
            let (printed, (declared, _)) = (func.frame.printed_id(index), object.declared?);
            (printed != declared)
                .then(|| (format!("{sigil}{printed}"), format!("{sigil}{declared}")))
        };
        Self { header, body, renumbered: func.frame.objects().filter_map(spellings).collect() }
    }

    /// Prints both as the later of their releases would, since it has every header key of either.
    pub fn of_both(functions: Sides<&mut (Context, Function)>) -> Sides<Self> {
        let releases = functions.as_ref().map(|(cx, _)| cx.release);
        let is_either = |&release: &Release| release == releases.old || release == releases.new;
        let release = Release::ALL.into_iter().rfind(is_either).unwrap_or(releases.new);
        let Sides { old, new } = functions;
        if !releases.agree() {
            // Releases work out the default in different ways.
            let is_default = |(cx, func): &(Context, Function)| {
                func.info.occupancy == cx.initial_occupancy(func.info.lds_size)
            };
            if is_default(old) && is_default(new) {
                old.1.info.occupancy = new.1.info.occupancy;
            }
            let is_recorded = old.0.release.knows_key("isCalleeSavedInfoValid")
                && new.0.release.knows_key("isCalleeSavedInfoValid");
            for (cx, func) in [&mut *old, &mut *new] {
                func.frame.is_callee_saved_info_valid &= is_recorded;
                if cx.target.is_wave32() {
                    narrow_implicit_vcc(func);
                }
            }
        }
        Sides { old, new }.map(|(cx, func)| Self::of(&Context { release, ..*cx }, func))
    }

    pub fn without_header(self) -> Self {
        Self { header: String::new(), ..self }
    }

    /// The metadata nodes that it names.
    pub fn metadata(&self) -> impl Iterator<Item = &str> {
        let mentions = [&self.header, &self.body]
            .into_iter()
            .flat_map(|text| memchr::memchr_iter(b'!', text.as_bytes()).map(move |at| &text[at..]));
        let is_numbered = |text: &&str| text[1..].starts_with(|c: char| c.is_ascii_digit());
        mentions.filter(is_numbered).filter_map(|text| module::names(text).next())
    }

    /// With the headers flattened, less what they share.
    pub fn code(mut printed: Sides<Self>) -> Sides<Code> {
        let mut headers = header::flatten(printed.as_ref().map(|printed| &*printed.header));
        Sides::from_fn(|side: Side| {
            let mut header = std::mem::take(&mut headers[side]);
            let mut body = std::mem::take(&mut printed[side].body);
            printed[side].restore_ids(&mut header);
            printed[side].restore_ids(&mut body);
            Code::new(header, body)
        })
    }

    /// Names the stack objects in `text` as in the file, where the reader will look for them.
    fn restore_ids(&self, text: &mut String) {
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

/// The file as another release would write it, so that this release can read it. Header keys that
/// it lacks are left out.
pub fn respelled(file: &File, release: Release) -> Result<String, Diagnostic> {
    let mut text = module::text(file);
    for index in 0..file.len() {
        let (cx, mut func) = file.read(index)?;
        renumber_inline_asm_classes(&mut func, Sides { old: cx.release, new: release })?;
        text += &print_function(&Context { release, ..cx }, &func, Detail::Full).into_string();
    }
    Ok(text)
}

/// After its text and its extra information, `INLINEASM` has groups of operands. Each is led by a
/// word that may hold a register class, by a number that differs between releases.
fn renumber_inline_asm_classes(
    func: &mut Function,
    releases: Sides<Release>,
) -> Result<(), Diagnostic> {
    const CLASS_SHIFT: u32 = 16;
    const CLASS_MASK: i64 = 0x3fff;
    for id in func.all_insts().filter(|&id| func[id].is_inline_asm()).collect::<Vec<_>>() {
        let (mut inst, mut at) = (func.inst_mut(id), 2);
        while let Some(word) = inst.operands.get(at).and_then(Operand::imm) {
            let (is_register, is_tied) = ((1..=4).contains(&(word & 7)), word >> 31 & 1 == 1);
            let number = u32::try_from((word >> CLASS_SHIFT & CLASS_MASK) - 1).ok();
            let class = number.and_then(|number| releases.old.register_class_from_number(number));
            if let Some(class) = class.filter(|_| is_register && !is_tied) {
                let is_it = |&n: &u32| releases.new.register_class_from_number(n) == Some(class);
                let number = (0..CLASS_MASK as u32).find(is_it).ok_or_else(|| {
                    let (release, class) = (releases.new, class.name());
                    Diagnostic::error(format!("LLVM {release} has no class {class}")).at(inst.span)
                })?;
                let rest = word & !(CLASS_MASK << CLASS_SHIFT);
                inst.operands[at] = Operand::Imm(rest | i64::from(number + 1) << CLASS_SHIFT);
            }
            at += 1 + (word >> 3 & 0x1fff) as usize;
        }
    }
    Ok(())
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
