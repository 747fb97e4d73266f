//! A line of AMDGPU assembly: its parts, the registers that it names, and what it does to them.
//!
//! Mnemonics are known by their names alone, so that those of any release can be read. Where the
//! name leaves doubt, an operand is taken to be both read and written, which can only make less
//! pass for a renaming.

use std::ops::Range;

use smallvec::SmallVec;

use crate::diff::align::NameKind;

pub enum Statement<'t> {
    /// A name, or the comment `%bb.1` that llc writes for a block that needs none.
    Label(&'t str),
    Instruction(Instruction<'t>),
    /// A directive or a comment.
    Other,
}

pub struct Instruction<'t> {
    pub mnemonic: &'t str,
    /// With modifiers, and the second half of a dual instruction.
    pub operands: SmallVec<[Operand<'t>; 6]>,
    pub comment: &'t str,
}

#[derive(Clone, Copy)]
pub struct Operand<'t> {
    pub text: &'t str,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Use,
    Def,
    /// It is written in part or only sometimes, or read as well.
    Update,
}

impl<'t> Statement<'t> {
    pub fn of(line: &'t str) -> Self {
        let mut statement = Self::skimmed(line);
        statement.find_results();
        statement
    }

    pub fn find_results(&mut self) {
        if let Self::Instruction(instruction) = self {
            instruction.find_results();
        }
    }

    /// Enough to count by, in half the time: every operand is a use until [`Self::find_results`].
    pub fn skimmed(line: &'t str) -> Self {
        let (code, comment) = split_comment(line.trim_ascii());
        if let Some(name) = code.strip_suffix(':').filter(|name| !name.contains([' ', '\t'])) {
            return Self::Label(name);
        }
        if code.is_empty() && comment.starts_with("; %bb.") {
            return Self::Label(comment["; ".len()..].split(':').next().unwrap_or(comment));
        }
        let mut words = words(code);
        match words.next() {
            Some(mnemonic) if is_mnemonic(mnemonic) => {
                let operands = words.map(|text| Operand { text, role: Role::Use }).collect();
                Self::Instruction(Instruction { mnemonic, operands, comment })
            }
            _ => Self::Other,
        }
    }
}

pub fn split_comment(line: &str) -> (&str, &str) {
    let start =
        memchr::memchr3_iter(b';', b'/', b'"', line.as_bytes()).try_fold(false, |quoted, at| {
            match &line.as_bytes()[at..] {
                [b'"', ..] => Ok(quoted == line[..at].ends_with('\\')),
                [b';', ..] | [b'/', b'/', ..] if !quoted => Err(at),
                _ => Ok(quoted),
            }
        });
    let (code, comment) = line.split_at(start.err().unwrap_or(line.len()));
    (code.trim_ascii_end(), comment)
}

/// What lies between the commas and blanks that no bracket encloses.
pub fn words(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let text = &rest[rest.bytes().position(|byte| !matches!(byte, b' ' | b'\t' | b','))?..];
        let mut depth = 0_usize;
        let ends = |byte| {
            match byte {
                b'(' | b'[' => depth += 1,
                b')' | b']' => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth == 0 && matches!(byte, b' ' | b'\t' | b',')
        };
        let word;
        (word, rest) = text.split_at(text.bytes().position(ends).unwrap_or(text.len()));
        Some(word)
    })
}

#[rustfmt::skip]
const UNITS: [&str; 13] = [
    "v_", "s_", "global_", "buffer_", "ds_", "flat_", "scratch_", "image_", "tbuffer_", "lds_",
    "tensor_", "cluster_", "exp",
];

fn is_mnemonic(word: &str) -> bool {
    UNITS.iter().any(|unit| word.starts_with(unit)) && !word.ends_with(':')
}

impl Instruction<'_> {
    pub fn is_any(&self, parts: &[&str]) -> bool {
        parts.iter().any(|part| self.mnemonic.contains(part))
    }

    fn find_results(&mut self) {
        let first = self.role_of_first(self.mnemonic);
        self.operands.iter_mut().take(1).for_each(|operand| operand.role = first);
        if self.mnemonic.starts_with("v_dual_") {
            let half = self.operands.iter().position(|operand| operand.text == "::");
            if let Some(at) = half.filter(|at| at + 2 < self.operands.len()) {
                self.operands[at + 2].role = self.role_of_first(self.operands[at + 1].text);
            }
        } else if self.mnemonic.starts_with("v_") && self.operands.len() >= 2 {
            // Before gfx9 a carry has no mark in the name.
            let is_old_sum = self.operands.len() >= 4
                && matches!(self.operands[1].text.as_bytes(), [b's', b'[', ..] | b"vcc");
            match self.mnemonic.split('_').nth(1).unwrap_or("") {
                "swap" | "swaprel" => self.operands[1].role = Role::Update,
                _ if self.mnemonic.contains("_swap") => self.operands[1].role = Role::Update,
                "add" | "sub" | "subrev" | "addc" | "subb" | "subbrev"
                    if self.is_any(&["_co_"]) || is_old_sum && self.is_any(&["_u32", "_i32"]) =>
                {
                    self.operands[1].role = Role::Def;
                }
                "mad" | "div" if self.is_any(&["mad_co_", "mad_u64", "mad_i64", "div_scale"]) => {
                    self.operands[1].role = Role::Def;
                }
                _ => {}
            }
        }
    }

    fn role_of_first(&self, mnemonic: &str) -> Role {
        let mut parts = mnemonic.split('_');
        let unit = parts.next().unwrap_or("");
        let operation = parts.find(|&part| part != "dual" && part != "pk").unwrap_or("");
        let is = |starts: &[&str]| starts.iter().any(|start| operation.starts_with(start));
        let has = |parts: &[&str]| parts.iter().any(|part| mnemonic.contains(part));
        // Modifiers follow the operands, and only they and `::` have a colon outside brackets.
        let has_modifier = |starts: &[&str]| {
            let mut words = self.operands.iter().skip(1).map(|operand| operand.text);
            words.any(|word| word.len() > 2 && starts.iter().any(|start| word.starts_with(start)))
        };
        let keeps_part = || {
            self.operands
                .first()
                .is_some_and(|first| first.text.ends_with(['l', 'h']) && first.text.contains('.'))
                || has_modifier(&[
                    "op_sel:",
                    "dst_unused:UNUSED_PRESERVE",
                    "byte_sel",
                    "row_",
                    "quad_",
                    "dpp8",
                ])
        };
        let writes_whole = match unit {
            "s" if is(&[
                "cmp", "bitcmp", "setpc", "setreg", "store", "cbranch", "sleep", "wait",
            ]) =>
            {
                return Role::Use;
            }
            "s" => {
                is(&[
                    "mov", "load", "add", "sub", "mul", "and", "or", "xor", "nand", "nor", "xnor",
                    "not", "lsh", "ashr", "bf", "brev", "bcnt", "ff", "fl", "cl", "ctz", "min",
                    "max", "abs", "sext", "pack", "cselect", "get", "wqm", "cvt", "swap", "mem",
                ]) && !is(&["addk", "mulk", "movrel", "clause", "subvector"])
                    || has(&["s_buffer_load"])
            }
            "v" if is(&["cmpx"]) => {
                // From gfx10 on it has no result but EXEC.
                return if self.operands.len() > 2 { Role::Def } else { Role::Use };
            }
            "v" => {
                !(is(&["mac", "fmac", "writelane", "swap", "movrel", "smfmac", "swmmac", "interp"])
                    || is(&["permlane"]) && !is(&["permlane64"])
                    || is(&["dot"]) && operation.ends_with('c')
                    || is(&["cvt"]) && has(&["pkaccum", "_sr_", "pk_fp8", "pk_bf8", "scale"])
                    || has(&["_mixlo", "_mixhi", "_dpp"])
                    || keeps_part())
            }
            _ if is(&["store", "write"]) || unit.starts_with("exp") => return Role::Use,
            _ => {
                (is(&["load", "read", "sample", "gather", "swizzle", "bpermute"]) || has(&["_rtn"]))
                    && !has(&["d16", "_lds", "_block"])
                    && !has_modifier(&["lds", "tfe", "lwe", "d16"])
            }
        };
        if writes_whole { Role::Def } else { Role::Update }
    }

    pub fn writes_exec(&self) -> bool {
        let is_exec = |first: &Operand| first.role != Role::Use && first.text.starts_with("exec");
        self.operands.iter().take(2).any(is_exec)
            || self.mnemonic.starts_with("v_cmpx")
            || self.mnemonic.starts_with("s_") && self.mnemonic.contains("exec_")
    }

    /// Whether it may read lanes that are not active.
    pub fn crosses_lanes(&self) -> bool {
        self.is_any(&["lane", "_dpp", "swizzle", "permute", "mfma", "wmma"])
    }
}

/// A numbered 32-bit register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(pub u16);

impl Register {
    const BANKS: [(u8, NameKind); 3] =
        [(b's', NameKind::Sgpr), (b'v', NameKind::Vgpr), (b'a', NameKind::Agpr)];
    const PER_BANK: u16 = 1024;

    pub fn kind(self) -> NameKind {
        Self::BANKS[usize::from(self.0 / Self::PER_BANK)].1
    }

    pub fn index(self) -> u16 {
        self.0 % Self::PER_BANK
    }
}

/// Where `text` names a register or a range of them, such as `v7` or `s[4:5]`, and which those are.
pub fn registers(
    text: &str,
) -> impl Iterator<Item = (Range<usize>, impl ExactSizeIterator<Item = Register>)> {
    let bytes = text.as_bytes();
    let is_in_word = |byte: u8| byte.is_ascii_alphanumeric() || b"_$@".contains(&byte);
    let number =
        |text: &str| text.parse::<u16>().ok().filter(|&number| number < Register::PER_BANK);
    (0..bytes.len()).filter_map(move |at| {
        let bank = Register::BANKS.iter().position(|&(letter, _)| letter == bytes[at])? as u16;
        if bytes[..at].last().is_some_and(|&before| is_in_word(before) || before == b'.') {
            return None;
        }
        let rest = &text[at + 1..];
        let (length, first, last) = if let Some(range) = rest.strip_prefix('[') {
            let end = range.bytes().take("1023:1023]".len()).position(|byte| byte == b']')?;
            let (first, last) =
                range[..end].split_once(':').unwrap_or((&range[..end], &range[..end]));
            (end + "[]".len(), number(first)?, number(last)?)
        } else {
            let length = rest.bytes().take_while(|&byte| is_in_word(byte)).count();
            let only = number(&rest[..length])?;
            (length, only, only)
        };
        let base = bank * Register::PER_BANK;
        (first <= last)
            .then(|| (at..at + 1 + length, (base + first..base + last + 1).map(Register)))
    })
}
