//! The words of the format, each listed once for the reader and the printer, in printing order.

use std::borrow::Cow;
use std::fmt::Write;

use crate::mir::{
    FloatFormat, FloatPredicate, InstFlags, IntPredicate, MemBase, MemFlags, ObjectKind, Ordering,
    Preloaded, Props, RegFlags, StackId,
};

pub type Words<T> = &'static [(&'static str, T)];

pub fn value_of<T: Copy>(words: Words<T>, word: &str) -> Option<T> {
    words.iter().find(|(known, _)| *known == word).map(|&(_, value)| value)
}

/// The word for `value`, which `words` lists.
pub fn word_for<T: PartialEq>(words: Words<T>, value: T) -> &'static str {
    words.iter().find(|(_, known)| *known == value).map_or("", |(word, _)| word)
}

#[inline]
pub fn push_integer(out: &mut String, value: impl itoa::Integer + TryInto<u8> + Copy) {
    match value.try_into() {
        Ok(digit @ 0..=9) => out.push(char::from(b'0' + digit)),
        _ => push_digits(out, value),
    }
}

#[inline(never)]
fn push_digits(out: &mut String, value: impl itoa::Integer) {
    out.push_str(itoa::Buffer::new().format(value));
}

/// An IR name without its sigil, quoted if it must be.
pub fn push_name(out: &mut impl Write, name: &str) {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_');
    if name.starts_with(|first: char| !first.is_ascii_digit()) && name.bytes().all(is_plain) {
        _ = out.write_str(name);
    } else {
        push_string(out, name);
    }
}

pub fn push_string(out: &mut impl Write, text: &str) {
    push_bytes(out, text.as_bytes());
}

pub fn push_bytes(out: &mut impl Write, bytes: &[u8]) {
    _ = out.write_char('"');
    for &byte in bytes {
        _ = match byte {
            b'\\' => out.write_str("\\\\"),
            b' '..=b'~' if byte != b'"' => out.write_char(char::from(byte)),
            _ => write!(out, "\\{byte:02X}"),
        };
    }
    _ = out.write_char('"');
}

/// A string's contents, with `\\` and `\XX` undone.
pub fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    String::from_utf8_lossy(&unescape_bytes(text)).into_owned().into()
}

pub fn unescape_bytes(text: &str) -> Vec<u8> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16).map(|digit| digit as u8);
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::with_capacity(text.len()));
    while let [first, after @ ..] = rest {
        let (byte, after) = match (first, after) {
            (b'\\', [b'\\', after @ ..]) => (b'\\', after),
            (b'\\', [high, low, later @ ..]) => digit(high)
                .zip(digit(low))
                .map_or((b'\\', after), |(high, low)| (high << 4 | low, later)),
            _ => (*first, after),
        };
        bytes.push(byte);
        rest = after;
    }
    bytes
}

/// The header's own flags. A release has one of the two names of `HAS_EH_CONT_TARGET`.
pub const PROPS: Words<Props> = &[
    ("exposesReturnsTwice", Props::EXPOSES_RETURNS_TWICE),
    ("legalized", Props::LEGALIZED),
    ("regBankSelected", Props::REG_BANK_SELECTED),
    ("selected", Props::SELECTED),
    ("failedISel", Props::FAILED_ISEL),
    ("tracksRegLiveness", Props::TRACKS_LIVENESS),
    ("hasWinCFI", Props::HAS_WIN_CFI),
    ("noPhis", Props::NO_PHIS),
    ("isSSA", Props::IS_SSA),
    ("noVRegs", Props::NO_VREGS),
    ("hasFakeUses", Props::HAS_FAKE_USES),
    ("callsEHReturn", Props::CALLS_EH_RETURN),
    ("callsUnwindInit", Props::CALLS_UNWIND_INIT),
    ("hasEHCatchret", Props::HAS_EH_CONT_TARGET),
    ("hasEHContTarget", Props::HAS_EH_CONT_TARGET),
    ("hasEHScopes", Props::HAS_EH_SCOPES),
    ("hasEHFunclets", Props::HAS_EH_FUNCLETS),
    ("isOutlined", Props::IS_OUTLINED),
    ("debugInstrRef", Props::DEBUG_INSTR_REF),
    ("failsVerification", Props::FAILS_VERIFICATION),
    ("tracksDebugUserValues", Props::TRACKS_DEBUG_USER_VALUES),
];

/// The header's key for one flag.
pub fn prop_key(prop: Props) -> &'static str {
    word_for(PROPS, prop)
}

/// The flags that the body decides when the header is silent. They are printed even under
/// `-simplify-mir`.
pub const COMPUTED_PROPS: Props =
    Props::NO_PHIS.union(Props::IS_SSA).union(Props::NO_VREGS).union(Props::HAS_FAKE_USES);

pub const OBJECT_KINDS: Words<ObjectKind> = &[
    ("default", ObjectKind::Default),
    ("spill-slot", ObjectKind::SpillSlot),
    ("variable-sized", ObjectKind::VariableSized),
];

pub const STACK_IDS: Words<StackId> = &[
    ("default", StackId::Default),
    ("sgpr-spill", StackId::SgprSpill),
    ("noalloc", StackId::NoAlloc),
];

pub const ARGUMENTS: Words<Preloaded> = &[
    ("privateSegmentBuffer", Preloaded::PrivateSegmentBuffer),
    ("dispatchPtr", Preloaded::DispatchPtr),
    ("queuePtr", Preloaded::QueuePtr),
    ("kernargSegmentPtr", Preloaded::KernargSegmentPtr),
    ("dispatchID", Preloaded::DispatchId),
    ("flatScratchInit", Preloaded::FlatScratchInit),
    ("privateSegmentSize", Preloaded::PrivateSegmentSize),
    ("firstKernArgPreloadReg", Preloaded::FirstKernargPreload),
    ("workGroupIDX", Preloaded::WorkGroupIdX),
    ("workGroupIDY", Preloaded::WorkGroupIdY),
    ("workGroupIDZ", Preloaded::WorkGroupIdZ),
    ("workGroupInfo", Preloaded::WorkGroupInfo),
    ("LDSKernelId", Preloaded::LdsKernelId),
    ("privateSegmentWaveByteOffset", Preloaded::PrivateSegmentWaveByteOffset),
    ("implicitArgPtr", Preloaded::ImplicitArgPtr),
    ("implicitBufferPtr", Preloaded::ImplicitBufferPtr),
    ("workItemIDX", Preloaded::WorkItemIdX),
    ("workItemIDY", Preloaded::WorkItemIdY),
    ("workItemIDZ", Preloaded::WorkItemIdZ),
];

pub const WHOLE_WAVE_FLAG: &str = "WWM_REG";

pub const INST_FLAGS: Words<InstFlags> = &[
    ("frame-setup", InstFlags::FRAME_SETUP),
    ("frame-destroy", InstFlags::FRAME_DESTROY),
    ("nnan", InstFlags::NO_NANS),
    ("ninf", InstFlags::NO_INFS),
    ("nsz", InstFlags::NO_SIGNED_ZEROS),
    ("arcp", InstFlags::ALLOW_RECIPROCAL),
    ("contract", InstFlags::CONTRACT),
    ("afn", InstFlags::APPROX_FUNC),
    ("reassoc", InstFlags::REASSOC),
    ("nuw", InstFlags::NO_UNSIGNED_WRAP),
    ("nsw", InstFlags::NO_SIGNED_WRAP),
    ("exact", InstFlags::EXACT),
    ("nofpexcept", InstFlags::NO_FP_EXCEPT),
    ("nomerge", InstFlags::NO_MERGE),
    ("unpredictable", InstFlags::UNPREDICTABLE),
    ("noconvergent", InstFlags::NO_CONVERGENT),
    ("nneg", InstFlags::NON_NEGATIVE),
    ("disjoint", InstFlags::DISJOINT),
    ("nusw", InstFlags::NO_UNSIGNED_SIGNED_WRAP),
    ("samesign", InstFlags::SAME_SIGN),
    ("inbounds", InstFlags::IN_BOUNDS),
    ("lr-split", InstFlags::LR_SPLIT),
];

/// The flags that follow `implicit`, `implicit-def` or `def`.
pub const REG_FLAGS: Words<RegFlags> = &[
    ("internal", RegFlags::INTERNAL),
    ("dead", RegFlags::DEAD),
    ("killed", RegFlags::KILL),
    ("undef", RegFlags::UNDEF),
    ("early-clobber", RegFlags::EARLY_CLOBBER),
    ("renamable", RegFlags::RENAMABLE),
];

pub const MEM_FLAGS: Words<MemFlags> = &[
    ("volatile", MemFlags::VOLATILE),
    ("non-temporal", MemFlags::NON_TEMPORAL),
    ("dereferenceable", MemFlags::DEREFERENCEABLE),
    ("invariant", MemFlags::INVARIANT),
];

/// Written in quotes.
pub const TARGET_MEM_FLAGS: Words<MemFlags> = &[
    ("amdgpu-noclobber", MemFlags::NO_CLOBBER),
    ("amdgpu-last-use", MemFlags::LAST_USE),
    ("amdgpu-cooperative", MemFlags::COOPERATIVE),
    ("amdgpu-thread-private", MemFlags::THREAD_PRIVATE),
];

pub const MEM_BASES: Words<MemBase> = &[
    ("stack", MemBase::Stack),
    ("got", MemBase::Got),
    ("jump-table", MemBase::JumpTable),
    ("constant-pool", MemBase::ConstantPool),
    ("unknown-address", MemBase::Unknown),
];

/// The word before a memory operand's address.
pub fn preposition(flags: MemFlags) -> &'static str {
    match (flags.contains(MemFlags::LOAD), flags.contains(MemFlags::STORE)) {
        (true, true) => "on",
        (true, false) => "from",
        (false, _) => "into",
    }
}

pub const ORDERINGS: Words<Ordering> = &[
    ("unordered", Ordering::Unordered),
    ("monotonic", Ordering::Monotonic),
    ("acquire", Ordering::Acquire),
    ("release", Ordering::Release),
    ("acq_rel", Ordering::AcqRel),
    ("seq_cst", Ordering::SeqCst),
];

/// The bits of `INLINEASM`'s second operand, but for its dialect.
pub const ASM_EXTRA_INFO: Words<i64> =
    &[("sideeffect", 1), ("mayload", 8), ("maystore", 16), ("isconvergent", 32), ("alignstack", 2)];

/// By the low bits of the flag word that leads a group of `INLINEASM`'s operands.
pub const ASM_KINDS: [&str; 8] =
    ["", "reguse", "regdef", "regdef-ec", "clobber", "imm", "mem", "mem"];

#[rustfmt::skip]
pub const ASM_MEMORY_CONSTRAINTS: [&str; 29] = [
    "", "es", "i", "k", "m", "o", "v", "A", "Q", "R", "S", "T", "Um", "Un", "Uq", "Us", "Ut", "Uv",
    "Uy", "X", "Z", "ZB", "ZC", "Zy", "p", "ZQ", "ZR", "ZS", "ZT",
];

pub const FLOAT_FORMATS: Words<FloatFormat> = &[
    ("half", FloatFormat::Half),
    ("bfloat", FloatFormat::BFloat),
    ("float", FloatFormat::Single),
    ("double", FloatFormat::Double),
];

/// A format that has only hexadecimal literals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct WideFloat {
    /// What follows the `0x`.
    pub letter: char,
    pub bits: u32,
}

pub const WIDE_FLOATS: Words<WideFloat> = &[
    ("x86_fp80", WideFloat { letter: 'K', bits: 80 }),
    ("fp128", WideFloat { letter: 'L', bits: 128 }),
    ("ppc_fp128", WideFloat { letter: 'M', bits: 128 }),
];

/// The width that a word such as `i32` names.
pub fn integer_type(word: &str) -> Option<u32> {
    const MAX_BITS: u32 = 1 << 23;
    word.strip_prefix('i')?.parse().ok().filter(|bits| (1..=MAX_BITS).contains(bits))
}

#[rustfmt::skip]
pub const INT_PREDICATES: Words<IntPredicate> = {
    use IntPredicate::*;
    &[
        ("eq", Eq), ("ne", Ne), ("ugt", Ugt), ("uge", Uge), ("ult", Ult), ("ule", Ule),
        ("sgt", Sgt), ("sge", Sge), ("slt", Slt), ("sle", Sle),
    ]
};

#[rustfmt::skip]
pub const FLOAT_PREDICATES: Words<FloatPredicate> = {
    use FloatPredicate::*;
    &[
        ("false", False), ("oeq", Oeq), ("ogt", Ogt), ("oge", Oge), ("olt", Olt), ("ole", Ole),
        ("one", One), ("ord", Ord), ("uno", Uno), ("ueq", Ueq), ("ugt", Ugt), ("uge", Uge),
        ("ult", Ult), ("ule", Ule), ("une", Une), ("true", True),
    ]
};
