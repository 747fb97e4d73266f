//! Which registers mean something outside a function: to its caller, its callees or the hardware.

use super::syntax::Register;
use crate::diff::align::NameKind;

/// The VGPRs in which the C convention passes arguments and results.
const PASSED_VGPRS: u16 = 32;

/// What is known of a function from outside its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signature {
    Kernel,
    /// Of the C convention. Its result takes at least `least` VGPRs and at most `most`.
    Callable {
        least: u16,
        most: u16,
    },
    /// A shader, or a function of another convention.
    Other,
}

/// A way in which control leaves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Call,
    Return,
    /// A tail call, or the end of a shader's part.
    Jump,
}

/// Whether a register's value is wanted after an exit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    None,
    Possible,
    Certain,
}

impl Default for Signature {
    fn default() -> Self {
        Self::Callable { least: 0, most: PASSED_VGPRS }
    }
}

impl Signature {
    /// From what stands between `define` and the function's name.
    pub fn of_ir(words: &str) -> Self {
        let has = |word| words.split_ascii_whitespace().any(|own| own == word);
        if has("amdgpu_kernel") || has("spir_kernel") {
            return Self::Kernel;
        }
        if words.contains("amdgpu_") || has("cc") {
            return Self::Other;
        }
        let bits = result_bits(words.trim_ascii_end()).and_then(|(count, bits)| {
            // Narrow elements are packed on some processors only.
            Some((count.checked_mul(bits)?.div_ceil(32), count.checked_mul(bits.div_ceil(32))?))
        });
        match bits {
            Some((least, most)) if most <= PASSED_VGPRS => Self::Callable { least, most },
            _ => Self::default(),
        }
    }

    /// Whether a vector register may hold an argument on entry.
    pub fn may_be_given(self, register: Register) -> bool {
        const WORK_ITEM_IDS: u16 = 3;
        match self {
            Self::Kernel => register.kind() == NameKind::Vgpr && register.index() < WORK_ITEM_IDS,
            Self::Callable { .. } => register.index() < PASSED_VGPRS || is_callee_saved(register),
            Self::Other => true,
        }
    }

    pub fn claim(self, exit: Exit, register: Register) -> Claim {
        const STACK_POINTER: u16 = 32;
        match (exit, self, register.kind(), register.index()) {
            (Exit::Call, _, NameKind::Sgpr, STACK_POINTER) => Claim::Certain,
            (Exit::Call, _, NameKind::Sgpr | NameKind::Vgpr, ..PASSED_VGPRS) => Claim::Possible,
            (Exit::Call, ..) => Claim::None,
            _ if is_callee_saved(register) => Claim::Certain,
            (Exit::Return, Self::Callable { least, most }, kind, index) => match kind {
                NameKind::Vgpr if index < least => Claim::Certain,
                NameKind::Vgpr if index < most => Claim::Possible,
                _ => Claim::None,
            },
            _ => Claim::Possible,
        }
    }
}

/// In any release.
fn is_callee_saved(register: Register) -> bool {
    let index = register.index();
    match register.kind() {
        NameKind::Sgpr => index >= 30,
        NameKind::Vgpr => index >= 40 && index % 16 >= 8,
        _ => index >= 32,
    }
}

/// The number of elements and the bits of each, of the scalar or vector type that ends `words`.
fn result_bits(words: &str) -> Option<(u16, u16)> {
    if let Some(vector) = words.strip_suffix('>') {
        let (count, element) = vector.rsplit_once('<')?.1.split_once(" x ")?;
        return Some((count.parse().ok()?, scalar_bits(element)?));
    }
    Some((1, scalar_bits(words)?))
}

fn scalar_bits(words: &str) -> Option<u16> {
    Some(match words.rsplit(' ').next()? {
        "void" => 0,
        "half" | "bfloat" => 16,
        "float" | "addrspace(2)" | "addrspace(3)" | "addrspace(5)" | "addrspace(6)" => 32,
        "double" | "ptr" | "addrspace(1)" | "addrspace(4)" => 64,
        integer => integer.strip_prefix('i')?.parse().ok()?,
    })
}
