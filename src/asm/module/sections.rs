//! Which ELF section each thing goes in. LLVM's counterpart is `TargetLoweringObjectFileELF`.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::Writer;
use crate::asm::Result;
use crate::asm::names::Quoted;
use crate::diagnostic::Diagnostic;
use crate::mir::{Align, Constant, ConstantValue};
use crate::text::{GlobalSymbol, MetadataValue};

/// A section goes by the directive that enters it.
pub const TEXT: &str = ".text";
pub const READ_ONLY: &str = ".section\t.rodata,\"a\",@progbits";
pub const CONFIGURATION: &str = ".section\t.AMDGPU.config,\"\",@progbits";
pub const COMMENTS: &str = ".section\t.AMDGPU.csdata,\"\",@progbits";
pub const GPR_MAXIMUMS: &str = ".section\t.AMDGPU.gpr_maximums,\"\",@progbits";
pub const COMMAND_LINES: &str = ".section\t.GCC.command.line,\"MS\",@progbits,1";
pub const NO_EXECUTABLE_STACK: &str = ".section\t\".note.GNU-stack\",\"\",@progbits";

#[derive(Default)]
pub struct Sections {
    /// Empty before the first directive.
    current: String,
    /// The directive for each section that a global has named. The first to name it sets its flags.
    named: FxHashMap<String, String>,
}

impl Sections {
    pub fn is_in(&self, section: &str) -> bool {
        self.current == section
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Code,
    Data,
    Zeros,
    ReadOnly,
    /// Constant once its addresses are relocated.
    Relocated,
    /// A constant of so many bytes, which the linker may share.
    Mergeable(u64),
    /// The same for a string with characters of so many bytes.
    Strings(u64, Align),
}

impl Contents {
    pub fn of_variable(
        global: &GlobalSymbol,
        is_constant: bool,
        value: &Constant,
        alignment: Align,
    ) -> Self {
        let is_blank = |leaf: &Constant| leaf.is_zero() || leaf.value == ConstantValue::Undefined;
        let is_settled = |leaf: &Constant| !matches!(leaf.value, ConstantValue::Address(..));
        match value.size {
            _ if !is_constant && global.section.is_none() && value.all_leaves(&is_blank) => {
                Self::Zeros
            }
            _ if !is_constant => Self::Data,
            _ if !value.all_leaves(&is_settled) => Self::Relocated,
            _ if !global.has_unnamed_addr => Self::ReadOnly,
            _ if let Some(width) = character_bytes(value) => Self::Strings(width, alignment),
            size @ (4 | 8 | 16 | 32) => Self::Mergeable(size),
            _ => Self::ReadOnly,
        }
    }

    /// The name, flags and size of an entry of its usual section.
    fn section(self) -> (String, &'static str, Option<u64>) {
        match self {
            Self::Code => (".text".into(), "ax", None),
            Self::Data => (".data".into(), "aw", None),
            Self::Zeros => (".bss".into(), "aw", None),
            Self::ReadOnly => (".rodata".into(), "a", None),
            Self::Relocated => (".data.rel.ro".into(), "aw", None),
            Self::Mergeable(size) => (format!(".rodata.cst{size}"), "aM", Some(size)),
            Self::Strings(width, align) => {
                (format!(".rodata.str{width}.{}", align.bytes()), "aMS", Some(width))
            }
        }
    }
}

/// If `value` is a string whose only zero is at its end.
fn character_bytes(value: &Constant) -> Option<u64> {
    match &value.value {
        ConstantValue::Zeros if value.size == 1 => Some(1),
        ConstantValue::Bytes(bytes) => {
            (bytes.iter().position(|&it| it == 0)? + 1 == bytes.len()).then_some(1)
        }
        ConstantValue::Array(characters) => {
            let is_wide =
                |it: &Constant| matches!(it.value, ConstantValue::Integer { bits: 16 | 32, .. });
            let end = characters.iter().position(Constant::is_zero)?;
            (end + 1 == characters.len() && characters.iter().all(is_wide))
                .then_some(characters[0].size)
        }
        _ => None,
    }
}

impl Writer<'_, '_> {
    pub(super) fn switch_to(&mut self, section: &str) {
        if !self.sections.is_in(section) {
            section.clone_into(&mut self.sections.current);
            self.out.text.extend(["\t", section, "\n"]);
        }
    }

    /// Writes something in another section, and comes back.
    pub(super) fn aside(&mut self, section: &str, write: impl FnOnce(&mut Self)) {
        let before = self.sections.current.clone();
        self.switch_to(section);
        write(self);
        self.switch_to(if before.is_empty() { TEXT } else { &before });
    }

    pub(super) fn switch_to_place_of(
        &mut self,
        global: &GlobalSymbol,
        contents: Contents,
    ) -> Result {
        if let Some(keyword) =
            global.other_keyword.or(global.attachment("exclude").map(|_| "!exclude"))
        {
            let error = format!("mirpass does not print a global with {keyword}");
            return Err(Diagnostic::unsupported(error).at(global.span));
        }
        let (file, (mut name, mut flags, mut entry_bytes)) = (self.file, contents.section());
        let attached = |kind, at| file.ir().tuple(global.attachment(kind)?).into_iter().nth(at);
        let linked = match attached("associated", 0) {
            Some(MetadataValue::Global(name)) => Some(self.names.symbol(&name).into_owned()),
            _ => None,
        };
        let is_unique = global.comdat.is_some() || linked.is_some();
        if let Some(stated) = &global.section {
            (name, entry_bytes) = (stated.to_string(), None);
            flags = match flags {
                _ if name.starts_with(".AMDGPU.comment.") => "",
                _ if is_kind(&name, ".bss") => "aw",
                "aM" => "a",
                "aMS" => "aS",
                _ => flags,
            };
        } else {
            if let Some(prefix) = attached("section_prefix", 1).as_ref().and_then(|it| it.text()) {
                _ = write!(name, ".{prefix}{}", if is_unique { "" } else { "." });
            }
            if is_unique {
                _ = write!(name, ".{}", self.names.symbol(&global.name));
            }
        }
        let mut section =
            directive(&name, flags, entry_bytes, linked.as_deref(), global.comdat.as_deref());
        if global.section.is_some() && !is_unique {
            section = self.sections.named.entry(name).or_insert(section).clone();
        }
        self.switch_to(&section);
        Ok(())
    }
}

/// Whether `name` is `kind`, or that and a suffix.
fn is_kind(name: &str, kind: &str) -> bool {
    name.strip_prefix(kind).is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('.'))
}

pub fn directive(
    name: &str,
    flags: &str,
    entry_bytes: Option<u64>,
    linked: Option<&str>,
    group: Option<&str>,
) -> String {
    const OWN_DIRECTIVES: [&str; 6] = [
        ".text",
        ".data",
        ".hsatext",
        ".hsadata_global_agent",
        ".hsadata_global_program",
        ".hsarodata_readonly_agent",
    ];
    if OWN_DIRECTIVES.contains(&name) {
        return name.into();
    }
    let ty = match ["init_array", "fini_array", "preinit_array"]
        .into_iter()
        .find(|ty| is_kind(name, &format!(".{ty}")))
    {
        Some(ty) => ty,
        None if name.starts_with(".note") => "note",
        None if is_kind(name, ".bss") => "nobits",
        None => "progbits",
    };
    // Unlike a symbol, such a name needs quotes for a `$`.
    let quoted = |name: &str| match Quoted(name).is_bare() && name.contains('$') {
        true => format!("\"{name}\""),
        false => Quoted(name).to_string(),
    };
    let (is_linked, is_grouped) = (linked.map_or("", |_| "o"), group.map_or("", |_| "G"));
    let mut text = format!(".section\t{},\"{flags}{is_linked}{is_grouped}\",@{ty}", quoted(name));
    text.extend(entry_bytes.map(|bytes| format!(",{bytes}")));
    text.extend(linked.map(|symbol| format!(",{}", quoted(symbol))));
    text.extend(group.map(|group| format!(",{},comdat", quoted(group))));
    text
}
