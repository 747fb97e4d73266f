//! What raises each counter, and which of those events an instruction starts.

use bitflags::bitflags;

use crate::analysis::access::{Access, TexturePath};
use crate::mir::{AddressSpace, Context, Function, MemOperand};
use crate::target::{
    Counter, Generation, InstKind, OpName, PerCounter, PhysReg, Target, Wait, WaitForm, feature, op,
};

bitflags! {
    /// Events of one kind finish in the order of their start; those of different kinds need not.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Events: u32 {
        /// Before gfx10, stores too. Before gfx12, samples and ray queries too.
        const VMEM = 1;
        const SAMPLE = 1 << 1;
        const BVH = 1 << 2;
        const INVALIDATE = 1 << 3;
        const STORE = 1 << 4;
        const SCRATCH_STORE = 1 << 5;
        const LDS = 1 << 6;
        const GDS = 1 << 7;
        const SMEM = 1 << 8;
        const MESSAGE = 1 << 9;
        const BARRIER_SCC = 1 << 10;
        // These read their registers only once they have the export bus.
        const EXPORT = 1 << 11;
        const EXPORT_POSITION = 1 << 12;
        const EXPORT_PARAMETER = 1 << 13;
        const GDS_DATA = 1 << 14;
        const STORE_DATA = 1 << 15;
        const LDS_DIRECT = 1 << 16;
        // An access whose address has not been translated may be replayed.
        const VMEM_ADDRESS = 1 << 17;
        const SMEM_ADDRESS = 1 << 18;
        // The ALU's pipelines, and the ways in which memory instructions read VGPRs.
        const CORE_RESULT = 1 << 19;
        const DOUBLE_RESULT = 1 << 20;
        const TRANS_RESULT = 1 << 21;
        const MATRIX_RESULT = 1 << 22;
        const LDS_SOURCE = 1 << 23;
        const FLAT_SOURCE = 1 << 24;
        const VMEM_SOURCE = 1 << 25;

        /// These do not even keep their own order.
        const UNORDERED = Self::SMEM.bits() | Self::SMEM_ADDRESS.bits();
        const READ_EXEC_LATE = Self::EXPORT.bits()
            | Self::EXPORT_POSITION.bits()
            | Self::EXPORT_PARAMETER.bits()
            | Self::GDS_DATA.bits();
    }
}

type Row = (Counter, &'static [Events]);

use Events as E;

const EXPCNT: Row = (Counter::Exp, &[E::READ_EXEC_LATE, E::STORE_DATA, E::LDS_DIRECT]);

const BEFORE_GFX12: &[Row] = &[
    (Counter::Load, &[E::VMEM]),
    (Counter::Ds, &[E::LDS, E::GDS, E::SMEM, E::MESSAGE]),
    EXPCNT,
    (Counter::Store, &[E::STORE, E::SCRATCH_STORE]),
];

const GFX12: &[Row] = &[
    (Counter::Load, &[E::VMEM, E::INVALIDATE]),
    (Counter::Ds, &[E::LDS, E::GDS]),
    EXPCNT,
    (Counter::Store, &[E::STORE, E::SCRATCH_STORE]),
    (Counter::Sample, &[E::SAMPLE]),
    (Counter::Bvh, &[E::BVH]),
    (Counter::Km, &[E::SMEM, E::MESSAGE, E::BARRIER_SCC]),
    (Counter::X, &[E::VMEM_ADDRESS, E::SMEM_ADDRESS]),
    (Counter::VaVdst, &[E::CORE_RESULT, E::DOUBLE_RESULT, E::TRANS_RESULT, E::MATRIX_RESULT]),
    (Counter::VmVsrc, &[E::LDS_SOURCE, E::FLAT_SOURCE, E::VMEM_SOURCE]),
];

/// The counters that a vector load may raise.
pub const LOAD_COUNTERS: [Counter; 3] = [Counter::Load, Counter::Sample, Counter::Bvh];

/// The counters as one function has them.
pub struct Machine<'a> {
    pub cx: &'a Context<'a>,
    events: [Events; Counter::ALL.len()],
    pub limits: PerCounter,
    pub forms: &'static [WaitForm],
    /// The counter of scalar loads.
    pub scalar: Counter,
    pub has_split_counters: bool,
    /// The program, and not the hardware, keeps the ALU and memory instructions apart.
    pub is_expert: bool,
    pub optimizes: bool,
    /// A profiler wants to see each step of a wait.
    pub counts_down: bool,
    has_flat_scratch: bool,
    pub loads_to_lds: bool,
}

impl<'a> Machine<'a> {
    pub fn of(cx: &'a Context<'a>) -> Self {
        let (attributes, has_split_counters) =
            (&cx.ir.attributes, cx.target.generation() >= Generation::Gfx12);
        let mut events = [Events::empty(); Counter::ALL.len()];
        for &(counter, own) in if has_split_counters { GFX12 } else { BEFORE_GFX12 } {
            events[counter as usize] = own.iter().copied().collect();
        }
        Self {
            cx,
            events,
            limits: cx.target.counter_limits(),
            forms: cx.target.wait_forms(),
            scalar: if has_split_counters { Counter::Km } else { Counter::Ds },
            has_split_counters,
            is_expert: has_split_counters && attributes.is_true("amdgpu-expert-scheduling-mode"),
            optimizes: cx.options.opt_level > 0 && !attributes.has("optnone"),
            counts_down: attributes.has("amdgpu-expand-waitcnt-profiling"),
            has_flat_scratch: !attributes.has("amdgpu-no-flat-scratch-init"),
            loads_to_lds: false,
        }
    }

    pub fn events_of(&self, counter: Counter) -> Events {
        self.events[counter as usize]
    }

    pub fn counter_of(&self, event: Events) -> Option<Counter> {
        Counter::ALL.into_iter().find(|&counter| self.events_of(counter).contains(event))
    }

    /// What must have finished where control passes to another function. Stores need not.
    pub fn wait_for_results(&self) -> Wait {
        let counts = |&counter: &Counter| match counter {
            Counter::Store | Counter::X => false,
            Counter::VaVdst | Counter::VmVsrc => self.is_expert,
            _ => self.limits[counter] > 0,
        };
        Wait::for_all_of(Counter::ALL.into_iter().filter(counts))
    }

    /// The registers that the hardware takes `reg` for.
    #[inline]
    pub fn tracked(&self, reg: PhysReg) -> PhysReg {
        match reg.bits() == 16 && self.cx.target.has(feature::D16_WRITE_VGPR32) {
            true => reg.dword_parts().next().unwrap_or(reg),
            false => reg,
        }
    }

    pub fn events_started_by(&self, func: &Function, it: Access) -> Events {
        let events = match it.inst.opcode {
            op::GLOBAL_INV => E::INVALIDATE,
            op::GLOBAL_WB | op::GLOBAL_WBINV => E::STORE,
            op::S_SENDMSG | op::S_SENDMSGHALT | op::S_SENDMSG_RTN_B32 | op::S_SENDMSG_RTN_B64 => {
                E::MESSAGE
            }
            op::S_GET_BARRIER_STATE_M0 | op::S_GET_BARRIER_STATE_IMM => E::SMEM,
            op::S_BARRIER_SIGNAL_ISFIRST_IMM
            | op::S_BARRIER_SIGNAL_ISFIRST_M0
            | op::S_BARRIER_LEAVE => E::BARRIER_SCC,
            _ if it.is(InstKind::DS) && !it.is(InstKind::LGKM_CNT) => E::empty(),
            _ if it.is(InstKind::DS) && is_gds(it) => E::GDS | E::GDS_DATA,
            _ if it.is(InstKind::DS) => E::LDS,
            _ if it.is(Access::VECTOR_MEMORY) => self.vector_memory_events(func, it),
            _ if it.is(InstKind::SMRD) => E::SMEM | self.if_replayed(E::SMEM_ADDRESS),
            _ if it.is(InstKind::LDSDIR) => E::LDS_DIRECT,
            _ if it.is(InstKind::EXP) => match it.immediate(OpName::Tgt) {
                Some(12..=16) => E::EXPORT_POSITION,
                Some(32..=63) => E::EXPORT_PARAMETER,
                _ => E::EXPORT,
            },
            _ => E::empty(),
        };
        if self.is_expert { events | expert_event(self.cx.target, it) } else { events }
    }

    fn vector_memory_events(&self, func: &Function, it: Access) -> Events {
        let target = self.cx.target;
        let mut events = Events::empty();
        if it.is(InstKind::FLAT) && it.is(InstKind::LGKM_CNT) && !target.has(feature::TGSPLIT) {
            events.set(E::LDS, it.inst.memory.is_empty() || it.inst.memory.iter().any(may_be_lds));
        }
        if !reaches_vector_memory(it) || is_buffer_cache_control(it) {
            return events;
        }
        let only_stores = it.may_store() && (!it.may_load() || it.is(InstKind::ATOMIC_NO_RET));
        events |= match it.texture_path() {
            _ if !target.has(feature::VSCNT) || it.loads_to_lds() => E::VMEM,
            _ if only_stores && self.may_reach_scratch(func, it) => E::SCRATCH_STORE,
            _ if only_stores => E::STORE,
            TexturePath::Sampler if self.has_split_counters => E::SAMPLE,
            TexturePath::Bvh if self.has_split_counters => E::BVH,
            _ => E::VMEM,
        };
        let is_gfx6 = target.generation() == Generation::Gfx6;
        events.set(E::STORE_DATA, is_gfx6 && it.may_store() && !it.is(InstKind::FLAT));
        events | self.if_replayed(E::VMEM_ADDRESS)
    }

    fn if_replayed(&self, event: Events) -> Events {
        if self.cx.target.has(feature::WAIT_XCNT) { event } else { Events::empty() }
    }

    fn may_reach_scratch(&self, func: &Function, it: Access) -> bool {
        let may_be_scratch = |memory: &MemOperand| match memory.space {
            AddressSpace::FLAT => !self.cx.rules_out_space(func, memory, AddressSpace::PRIVATE),
            space => space == AddressSpace::PRIVATE,
        };
        let memory = &it.inst.memory;
        it.is(InstKind::FLAT_SCRATCH)
            || (it.is(Access::BUFFER) || it.is_generic_flat())
                && self.has_flat_scratch
                && (memory.is_empty() || memory.iter().any(may_be_scratch))
    }

    /// A bit for each path on which a load's result may come back. Those on one path are written
    /// in order. None for a flat load, which may also come from LDS.
    pub fn return_paths(&self, it: Access) -> u8 {
        if !it.is(Access::VECTOR_MEMORY) || it.is_generic_flat() {
            return 0;
        }
        let may_skip_sampler = it.is(InstKind::MIMG)
            && self.cx.target.has(feature::POINT_SAMPLE_ACCEL)
            && it.inst.opcode.name().strip_prefix("IMAGE_SAMPLE_").is_some_and(|form| {
                ["V", "L_V", "LZ_V"].iter().any(|plain| form.starts_with(plain))
            });
        1 << it.texture_path() as u8 | u8::from(may_skip_sampler) << TexturePath::Direct as u8
    }
}

/// The 64-bit operations that llc counts in the double-precision pipeline.
#[rustfmt::skip]
const DOUBLE_PIPELINE: [&str; 19] = [
    "V_CEIL", "V_CVT_F32", "V_CVT_I32", "V_CVT_U32", "V_DIV_FIXUP", "V_DIV_FMAS", "V_FLOOR",
    "V_FMA", "V_FRACT", "V_FREXP_EXP_I32", "V_FREXP_MANT", "V_LDEXP", "V_MAXIMUM", "V_MAX_NUM",
    "V_MINIMUM", "V_MIN_NUM", "V_RNDNE", "V_TRIG_PREOP", "V_TRUNC",
];

fn expert_event(target: &Target, it: Access) -> Events {
    let is_matrix = match it.is(InstKind::WMMA | InstKind::SWMMAC) {
        true => !target.has_gfx1250_insts() || it.inst.is_xdl_wmma(target, it.desc),
        false => it.is(InstKind::DOT),
    };
    let stem = it.inst.opcode.name().split_once("_F64").map(|(stem, _)| stem);
    match it.is(InstKind::VALU) {
        true if is_matrix => E::MATRIX_RESULT,
        true if it.is(InstKind::TRANS) => E::TRANS_RESULT,
        true if stem.is_some_and(|stem| DOUBLE_PIPELINE.contains(&stem)) => E::DOUBLE_RESULT,
        true => E::CORE_RESULT,
        false if it.is(InstKind::FLAT) => E::FLAT_SOURCE,
        false if it.is(InstKind::DS) => E::LDS_SOURCE,
        false if it.is(Access::VECTOR_MEMORY) => E::VMEM_SOURCE,
        false => E::empty(),
    }
}

pub fn may_be_lds(memory: &MemOperand) -> bool {
    matches!(memory.space, AddressSpace::LOCAL | AddressSpace::FLAT)
}

/// False for a flat access that is known to be to LDS, a prefetch, and an asynchronous one.
pub fn reaches_vector_memory(it: Access) -> bool {
    let memory = &it.inst.memory;
    let leaves_lds = || memory.iter().any(|memory| memory.space != AddressSpace::LOCAL);
    match it.is(InstKind::FLAT) {
        true => it.is(InstKind::VM_CNT) && (memory.is_empty() || leaves_lds()),
        false => it.is(Access::VECTOR_MEMORY),
    }
}

/// It has no address, and no counter counts it.
pub fn is_buffer_cache_control(it: Access) -> bool {
    it.is(InstKind::MUBUF) && it.named(OpName::Srsrc).is_none()
}

pub fn is_gds(it: Access) -> bool {
    is_always_gds(it) || it.immediate(OpName::Gds).is_some_and(|gds| gds != 0)
}

pub fn is_always_gds(it: Access) -> bool {
    it.is(InstKind::GWS)
        || matches!(
            it.inst.opcode,
            op::DS_ORDERED_COUNT | op::DS_ADD_GS_REG_RTN | op::DS_SUB_GS_REG_RTN
        )
}

pub fn is_return(it: Access) -> bool {
    matches!(
        it.inst.opcode,
        op::SI_RETURN
            | op::SI_RETURN_TO_EPILOG
            | op::SI_WHOLE_WAVE_FUNC_RETURN
            | op::S_SETPC_B64_return
    )
}
