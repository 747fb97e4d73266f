//! The queues that one instruction joins, and the registers that it touches.

use smallvec::SmallVec;

use super::counters::{Export, Queue, has_split_counters};
use super::pending::Path;
use super::step::{Access, Mode};
use crate::mir::{AddressSpace, Context, Inst, MemOperand, Operand, RegOperand};
use crate::semantics::{Operation, decode};
use crate::target::{
    Bank, Generation, InstDesc, InstKind, InstProps, OpName, PhysReg, feature, op, reg,
};

const VECTOR_MEMORY: InstKind = InstKind::MUBUF
    .union(InstKind::MTBUF)
    .union(InstKind::FLAT)
    .union(InstKind::MIMG)
    .union(InstKind::VIMAGE)
    .union(InstKind::VSAMPLE);

pub fn may_be_lds(memory: &MemOperand) -> bool {
    matches!(memory.space, AddressSpace::LOCAL | AddressSpace::FLAT)
}

pub struct Effects<'a> {
    pub cx: &'a Context<'a>,
    pub inst: &'a Inst,
    pub desc: InstDesc,
}

impl Effects<'_> {
    fn is(&self, kind: InstKind) -> bool {
        self.desc.kind().intersects(kind)
    }

    fn has(&self, props: InstProps) -> bool {
        self.desc.props().intersects(props)
    }

    fn named(&self, name: OpName) -> Option<&Operand> {
        self.inst.named(self.desc, name)
    }

    /// A flat access that is neither `GLOBAL_` nor `SCRATCH_`.
    fn is_flat(&self) -> bool {
        self.is(InstKind::FLAT) && self.is(InstKind::LGKM_CNT) && !self.loads_to_lds()
    }

    fn is_gds(&self) -> bool {
        let is_always = self.is(InstKind::GWS)
            || matches!(
                self.inst.opcode,
                op::DS_ORDERED_COUNT | op::DS_ADD_GS_REG_RTN | op::DS_SUB_GS_REG_RTN
            );
        is_always || self.named(OpName::Gds).and_then(Operand::imm).is_some_and(|gds| gds != 0)
    }

    pub fn loads_to_lds(&self) -> bool {
        let name = || self.inst.opcode.name();
        self.is(VECTOR_MEMORY | InstKind::TENSOR_CNT)
            && name().contains("LOAD")
            && name().contains("_LDS")
    }

    fn may_reach(&self, is_space: fn(&MemOperand) -> bool) -> bool {
        self.inst.memory.is_empty() || self.inst.memory.iter().any(is_space)
    }

    pub fn uses_lds(&self) -> bool {
        let is_ds = self.is(InstKind::DS) && !self.is_gds();
        is_ds && self.has(InstProps::MAY_LOAD | InstProps::MAY_STORE) || self.is_flat_to_lds()
    }

    fn is_flat_to_lds(&self) -> bool {
        self.is_flat() && !self.cx.target.has(feature::TGSPLIT) && self.may_reach(may_be_lds)
    }

    pub fn queues(&self) -> SmallVec<[Queue; 2]> {
        let one = |queue| SmallVec::from_slice(&[queue]);
        match self.inst.opcode {
            op::S_SENDMSG | op::S_SENDMSGHALT | op::S_SENDMSG_RTN_B32 | op::S_SENDMSG_RTN_B64 => {
                one(Queue::Message)
            }
            op::S_GET_BARRIER_STATE_M0 | op::S_GET_BARRIER_STATE_IMM => one(Queue::Scalar),
            op::GLOBAL_INV => one(Queue::Memory),
            _ if self.is(InstKind::SMRD) => one(Queue::Scalar),
            _ if self.is(InstKind::TENSOR_CNT) => one(Queue::Tensor),
            _ if self.is(InstKind::ASYNC_CNT) => {
                self.loads_to_lds().then_some(Queue::AsyncLoad).into_iter().collect()
            }
            _ if self.is(InstKind::DS) && !self.is(InstKind::LGKM_CNT) => SmallVec::new(),
            _ if self.is(InstKind::DS) && self.is_gds() => {
                [Queue::Gds, Queue::Export(Export::GdsData)].into()
            }
            _ if self.is(InstKind::DS) => one(Queue::Lds),
            _ if self.is(InstKind::LDSDIR) => one(Queue::Export(Export::LdsDirect)),
            _ if self.is(InstKind::EXP) => {
                one(Queue::Export(match self.named(OpName::Tgt).and_then(Operand::imm) {
                    Some(12..=16) => Export::Position,
                    Some(32..=63) => Export::Parameter,
                    _ => Export::Color,
                }))
            }
            _ if self.is(VECTOR_MEMORY) && self.is(InstKind::VM_CNT) => self.memory_queues(),
            _ => SmallVec::new(),
        }
    }

    fn memory_queues(&self) -> SmallVec<[Queue; 2]> {
        let target = self.cx.target;
        let stores = self.has(InstProps::MAY_STORE) && !self.loads_to_lds();
        let has_result = self.desc.num_defs() > 0 || self.loads_to_lds();
        let is_counted = if target.has(feature::VSCNT) {
            has_result || !stores && self.has(InstProps::MAY_LOAD)
        } else {
            has_result || stores
        };
        let to_lds = self.is_flat_to_lds();
        let to_memory = !to_lds || self.may_reach(|it| it.space != AddressSpace::LOCAL);
        if to_lds && to_memory && target.generation() < Generation::Gfx10 {
            return [Queue::FlatMemory, Queue::FlatLds].into();
        }
        let queue = match self.unit() {
            Path::Sampler if has_split_counters(target) => Queue::Sample,
            Path::Bvh if has_split_counters(target) => Queue::Bvh,
            _ => Queue::Memory,
        };
        let sends_data = stores && target.generation() == Generation::Gfx6;
        let joined = [
            (to_memory && is_counted, queue),
            (to_lds, Queue::Lds),
            (sends_data, Queue::Export(Export::StoreData)),
        ];
        joined.into_iter().filter_map(|(joins, queue)| joins.then_some(queue)).collect()
    }

    /// The part of the texture unit that serves a vector memory instruction.
    fn unit(&self) -> Path {
        let is_msaa_load = || self.inst.opcode.name().starts_with("IMAGE_MSAA_LOAD");
        match self.inst.opcode.image_operation() {
            Some(image) if image.bvh => Path::Bvh,
            Some(image) if image.sampler || self.is(InstKind::VSAMPLE) || is_msaa_load() => {
                Path::Sampler
            }
            _ => Path::Memory,
        }
    }

    pub fn path(&self) -> Path {
        let target = self.cx.target;
        if self.is(InstKind::DS) && self.is(InstKind::LGKM_CNT) && !self.is_gds() {
            Path::Lds
        } else if !self.is(VECTOR_MEMORY) || has_split_counters(target) {
            // From gfx12 on, loads are counted off in order but may write in any.
            Path::Unordered
        } else if target.has(feature::POINT_SAMPLE_ACCEL) && self.may_bypass_sampler() {
            Path::Unordered
        } else {
            self.unit()
        }
    }

    fn may_bypass_sampler(&self) -> bool {
        let form = self.inst.opcode.name().strip_prefix("IMAGE_SAMPLE_");
        form.is_some_and(|form| ["V", "L_V", "LZ_V"].iter().any(|start| form.starts_with(start)))
    }

    fn explicit(&self) -> impl Iterator<Item = (&RegOperand, PhysReg)> {
        self.inst.regs().filter(|it| !it.is_implicit()).filter_map(|it| Some((it, it.reg.phys()?)))
    }

    pub fn results(&self) -> impl Iterator<Item = PhysReg> {
        let writes_whole = self.cx.target.has(feature::D16_WRITE_VGPR32);
        self.explicit().filter(|(it, _)| it.is_def()).map(move |(_, reg)| {
            let is_widened = writes_whole && reg.bits() == 16;
            PhysReg::tuple(reg.bank(), reg.index(), 1).filter(|_| is_widened).unwrap_or(reg)
        })
    }

    /// What is read only once the export bus has been granted.
    pub fn sent(&self, kind: Export) -> impl Iterator<Item = PhysReg> {
        let data = self.named(OpName::Vdata).and_then(Operand::phys);
        let is_sent = move |&(it, reg): &(&RegOperand, PhysReg)| {
            it.reads()
                && it.tied.is_none()
                && reg.is_vector()
                && (kind != Export::StoreData || data == Some(reg))
        };
        let exec = (kind != Export::StoreData).then_some(reg::EXEC);
        self.explicit().filter(is_sent).map(|(_, reg)| reg).chain(exec)
    }

    pub fn accesses(&self, path: Path) -> SmallVec<[Access; 4]> {
        // A flat load may come back from LDS, ahead of an earlier load from memory.
        let write = Mode::Write(if self.is_flat_to_lds() { Path::Unordered } else { path });
        let access = |it: &RegOperand| {
            let reg = it.reg.phys().filter(|&reg| self.touches(it, reg))?;
            Some(Access { reg, mode: if it.is_def() { write } else { Mode::Read } })
        };
        self.inst.regs().filter_map(access).collect()
    }

    /// Whether the hardware reads or writes the operand, which may be there for liveness alone.
    fn touches(&self, operand: &RegOperand, reg: PhysReg) -> bool {
        if operand.is_use() {
            let is_kept_half = operand.tied.is_some() && self.is(InstKind::TIED_SOURCE_NOT_READ);
            if operand.is_undef() || is_kept_half {
                return false;
            }
        }
        if !operand.is_implicit() || self.inst.is_inline_asm() {
            return true;
        }
        // A callee waits for its arguments itself.
        if self.has(InstProps::CALL)
            || reg.is_vector() && self.has(InstProps::MAY_LOAD | InstProps::MAY_STORE)
        {
            return false;
        }
        let is_enclosing = reg.bank() != Bank::Special
            && self.explicit().any(|(_, part)| part != reg && reg.contains(part));
        !is_enclosing || matches!(decode(self.inst.opcode), Some(Operation::Indexed(_)) | None)
    }
}
