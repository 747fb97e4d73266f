//! How an instruction reaches memory. LLVM's counterparts are predicates of `SIInstrInfo`.

use crate::mir::{Context, Function, Inst, InstId, Operand};
use crate::target::{InstDesc, InstKind, InstProps, OpName, op};

/// An instruction with its opcode's facts at hand.
#[derive(Clone, Copy)]
pub struct Access<'f> {
    pub inst: &'f Inst,
    pub desc: InstDesc,
    /// With those of a bundle's members, and those that inline assembly states.
    props: InstProps,
}

/// The part of the texture unit that serves a vector memory instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TexturePath {
    Direct,
    Sampler,
    Bvh,
}

impl<'f> Access<'f> {
    pub const BUFFER: InstKind = InstKind::MUBUF.union(InstKind::MTBUF);
    pub const IMAGE: InstKind = InstKind::MIMG.union(InstKind::VIMAGE).union(InstKind::VSAMPLE);
    pub const VECTOR_MEMORY: InstKind = Self::BUFFER.union(Self::IMAGE).union(InstKind::FLAT);

    #[inline]
    pub fn of(cx: &Context, func: &'f Function, id: InstId) -> Self {
        let (inst, desc) = (&func[id], cx.desc(&func[id]));
        let mut props = desc.props();
        if inst.heads_bundle() {
            props = func.bundle(id).fold(props, |all, member| all | cx.desc(&func[member]).props());
            props.remove(InstProps::META);
        } else if let (true, Some(&Operand::Imm(flags))) =
            (inst.is_inline_asm(), inst.operands.get(1))
        {
            props.set(InstProps::MAY_LOAD, flags & 1 << 3 != 0);
            props.set(InstProps::MAY_STORE, flags & 1 << 4 != 0);
        }
        Self { inst, desc, props }
    }

    /// Whether it is of any of these kinds.
    #[inline]
    pub fn is(&self, kinds: InstKind) -> bool {
        self.desc.kind().intersects(kinds)
    }

    #[inline]
    pub fn has(&self, props: InstProps) -> bool {
        self.props.intersects(props)
    }

    pub fn is_call(&self) -> bool {
        self.has(InstProps::CALL)
    }

    pub fn may_load(&self) -> bool {
        self.has(InstProps::MAY_LOAD)
    }

    pub fn may_store(&self) -> bool {
        self.has(InstProps::MAY_STORE)
    }

    pub fn may_load_or_store(&self) -> bool {
        self.has(InstProps::MAY_LOAD | InstProps::MAY_STORE)
    }

    pub fn named(&self, name: OpName) -> Option<&'f Operand> {
        self.inst.named(self.desc, name)
    }

    pub fn immediate(&self, name: OpName) -> Option<i64> {
        self.named(name)?.imm()
    }

    /// A `FLAT_` instruction, whose address may be in LDS; not a `GLOBAL_` or `SCRATCH_` one.
    pub fn is_generic_flat(&self) -> bool {
        self.is(InstKind::FLAT) && !self.is(InstKind::FLAT_GLOBAL | InstKind::FLAT_SCRATCH)
    }

    /// Whether it moves data between memory and LDS with no register in between.
    pub fn is_lds_dma(&self) -> bool {
        self.is(InstKind::VALU) && self.is(InstKind::MUBUF | InstKind::FLAT)
    }

    pub fn loads_to_lds(&self) -> bool {
        self.is_lds_dma() && self.inst.opcode != op::BUFFER_STORE_LDS_DWORD
    }

    pub fn texture_path(&self) -> TexturePath {
        let opcode = self.inst.opcode;
        match self.is(Self::IMAGE).then(|| opcode.image_operation()).flatten() {
            Some(image) if image.bvh => TexturePath::Bvh,
            Some(image) if image.sampler || opcode.name().starts_with("IMAGE_MSAA_LOAD") => {
                TexturePath::Sampler
            }
            _ if self.is(InstKind::VSAMPLE) => TexturePath::Sampler,
            _ => TexturePath::Direct,
        }
    }
}
