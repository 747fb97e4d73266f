//! What buffer intrinsics take, which they spell out in their names.

use super::{Intrinsic, Opcode, op};

/// An `llvm.amdgcn.raw.*` or `llvm.amdgcn.struct.*` that moves data to or from registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferIntrinsic {
    pub operation: BufferOperation,
    /// It takes the index of a record.
    pub is_structured: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferOperation {
    Load(BufferFormat),
    Store(BufferFormat),
    /// With its generic opcode.
    Atomic(Opcode),
}

/// What says how the data is converted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferFormat {
    None,
    OfResource,
    OfInstruction,
}

impl BufferIntrinsic {
    /// How many arguments come before the resource.
    pub fn data_count(self) -> usize {
        match self.operation {
            BufferOperation::Load(_) => 0,
            BufferOperation::Atomic(op::G_AMDGPU_BUFFER_ATOMIC_CMPSWAP) => 2,
            _ => 1,
        }
    }
}

impl Intrinsic {
    pub fn buffer(self) -> Option<BufferIntrinsic> {
        use BufferOperation::{Atomic, Load, Store};
        let (kind, rest) = self.name().strip_prefix("llvm.amdgcn.")?.split_once('.')?;
        let is_structured = matches!(kind, "raw" | "struct").then_some(kind == "struct")?;
        let operation = match rest.strip_prefix("ptr.").unwrap_or(rest) {
            "buffer.load" | "atomic.buffer.load" => Load(BufferFormat::None),
            "buffer.load.format" => Load(BufferFormat::OfResource),
            "tbuffer.load" => Load(BufferFormat::OfInstruction),
            "buffer.store" => Store(BufferFormat::None),
            "buffer.store.format" => Store(BufferFormat::OfResource),
            "tbuffer.store" => Store(BufferFormat::OfInstruction),
            other => Atomic(atomic(other.strip_prefix("buffer.atomic.")?)?),
        };
        Some(BufferIntrinsic { operation, is_structured })
    }
}

fn atomic(name: &str) -> Option<Opcode> {
    Some(match name {
        "swap" => op::G_AMDGPU_BUFFER_ATOMIC_SWAP,
        "cmpswap" => op::G_AMDGPU_BUFFER_ATOMIC_CMPSWAP,
        "add" => op::G_AMDGPU_BUFFER_ATOMIC_ADD,
        "sub" => op::G_AMDGPU_BUFFER_ATOMIC_SUB,
        "sub.clamp.u32" => op::G_AMDGPU_BUFFER_ATOMIC_SUB_CLAMP_U32,
        "cond.sub.u32" => op::G_AMDGPU_BUFFER_ATOMIC_COND_SUB_U32,
        "inc" => op::G_AMDGPU_BUFFER_ATOMIC_INC,
        "dec" => op::G_AMDGPU_BUFFER_ATOMIC_DEC,
        "smin" => op::G_AMDGPU_BUFFER_ATOMIC_SMIN,
        "umin" => op::G_AMDGPU_BUFFER_ATOMIC_UMIN,
        "smax" => op::G_AMDGPU_BUFFER_ATOMIC_SMAX,
        "umax" => op::G_AMDGPU_BUFFER_ATOMIC_UMAX,
        "and" => op::G_AMDGPU_BUFFER_ATOMIC_AND,
        "or" => op::G_AMDGPU_BUFFER_ATOMIC_OR,
        "xor" => op::G_AMDGPU_BUFFER_ATOMIC_XOR,
        "fadd" => op::G_AMDGPU_BUFFER_ATOMIC_FADD,
        "fmin" => op::G_AMDGPU_BUFFER_ATOMIC_FMIN,
        "fmax" => op::G_AMDGPU_BUFFER_ATOMIC_FMAX,
        _ => return None,
    })
}
