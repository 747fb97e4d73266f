//! The queues in which operations finish, the counters that count them, and the waits on those.
//! The ISA manuals have them under "Data Dependency Resolution".

use crate::mir::{Context, Inst};
use crate::target::{Generation, InstKind, OpName, Target, feature, op, reg};

/// Operations that share a counter and, for most queues, finish in the order of their issue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Queue {
    /// Vector loads. Before gfx10 stores too, and before gfx12 samples and ray queries.
    Memory,
    Sample,
    Bvh,
    Lds,
    Gds,
    /// The two halves of a flat access before gfx10, each of which may be counted off early.
    FlatMemory,
    FlatLds,
    Scalar,
    Message,
    Export(Export),
    AsyncLoad,
    Tensor,
}

/// What is sent over the export bus. Only those of one kind keep their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Export {
    Position,
    Parameter,
    Color,
    GdsData,
    /// On gfx6, the data of a vector store.
    StoreData,
    /// `LDS_PARAM_LOAD` and `LDS_DIRECT_LOAD`.
    LdsDirect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Counter {
    /// `vmcnt` before gfx12.
    Load,
    Sample,
    Bvh,
    /// `lgkmcnt` before gfx12.
    Ds,
    Km,
    Export,
    Async,
    Tensor,
}

impl Queue {
    pub fn is_in_order(self) -> bool {
        !matches!(self, Self::Scalar | Self::FlatMemory | Self::FlatLds)
    }

    pub fn counter(self, target: &Target) -> Counter {
        match self {
            Self::Memory | Self::FlatMemory => Counter::Load,
            Self::Sample => Counter::Sample,
            Self::Bvh => Counter::Bvh,
            Self::Scalar | Self::Message if has_split_counters(target) => Counter::Km,
            Self::Lds | Self::Gds | Self::FlatLds | Self::Scalar | Self::Message => Counter::Ds,
            Self::Export(_) => Counter::Export,
            Self::AsyncLoad => Counter::Async,
            Self::Tensor => Counter::Tensor,
        }
    }

    /// Whether the convention has it empty after a call, and so at a return.
    pub fn is_drained_by_calls(self) -> bool {
        !matches!(self, Self::AsyncLoad | Self::Tensor)
    }

    /// A queue for each counter that a caller may leave running.
    pub fn of_callers(target: &Target) -> &'static [Self] {
        const EXPORT: Queue = Queue::Export(Export::Color);
        match (has_split_counters(target), target.has(feature::IMAGE_INSTS)) {
            (false, _) => &[Self::Memory, Self::Scalar, EXPORT],
            (true, false) => &[Self::Memory, Self::Lds, Self::Scalar],
            (true, true) => {
                &[Self::Memory, Self::Lds, Self::Scalar, Self::Sample, Self::Bvh, EXPORT]
            }
        }
    }
}

pub fn has_split_counters(target: &Target) -> bool {
    target.generation() >= Generation::Gfx12
}

impl Counter {
    const ALL: [Self; 8] = [
        Self::Load,
        Self::Sample,
        Self::Bvh,
        Self::Ds,
        Self::Km,
        Self::Export,
        Self::Async,
        Self::Tensor,
    ];

    /// The highest count, which as a wait's operand means no wait.
    pub fn limit(self, target: &Target) -> u8 {
        match self {
            Self::Load if target.generation() < Generation::Gfx9 => 15,
            Self::Ds if target.generation() < Generation::Gfx10 => 15,
            Self::Bvh | Self::Export => 7,
            Self::Km => 31,
            Self::Load | Self::Ds | Self::Sample | Self::Async | Self::Tensor => 63,
        }
    }

    pub fn name(self, target: &Target) -> &'static str {
        match self {
            Self::Load if has_split_counters(target) => "loadcnt",
            Self::Load => "vmcnt",
            Self::Ds if has_split_counters(target) => "dscnt",
            Self::Ds => "lgkmcnt",
            Self::Sample => "samplecnt",
            Self::Bvh => "bvhcnt",
            Self::Km => "kmcnt",
            Self::Export => "expcnt",
            Self::Async => "asynccnt",
            Self::Tensor => "tensorcnt",
        }
    }

    /// The weakest wait that leaves no more than `count`, in assembly.
    pub fn spell(self, target: &Target, count: u8) -> String {
        let (name, count) = (self.name(target), count.min(self.limit(target) - 1));
        if has_split_counters(target) {
            format!("s_wait_{name} {count}")
        } else {
            format!("s_waitcnt {name}({count})")
        }
    }
}

/// The count that an instruction waits for on each counter that it names.
pub fn waits(cx: &Context, inst: &Inst) -> Vec<(Counter, u8)> {
    let target = cx.target;
    let word = inst.operands.iter().find_map(|operand| operand.imm()).unwrap_or(-1);
    let everything = || Counter::ALL.map(|counter| (counter, 0)).to_vec();
    let on = |counter| vec![(counter, word)];
    let is_constant = || inst.uses().all(|it| it.is_implicit() || it.reg == reg::SGPR_NULL.into());
    let fields = match inst.opcode {
        op::S_WAITCNT | op::S_WAITCNT_soft => match target.generation() {
            Generation::Gfx12 => everything(),
            Generation::Gfx11 => {
                vec![(Counter::Load, word >> 10), (Counter::Ds, word >> 4), (Counter::Export, word)]
            }
            _ => {
                let load = word & 0xf | word >> 10 & 0x30;
                vec![(Counter::Load, load), (Counter::Ds, word >> 8), (Counter::Export, word >> 4)]
            }
        },
        op::S_WAIT_IDLE => everything(),
        op::S_BARRIER if target.has(feature::AUTO_WAITCNT_BEFORE_BARRIER) => everything(),
        op::S_WAITCNT_VMCNT if is_constant() => on(Counter::Load),
        op::S_WAITCNT_LGKMCNT if is_constant() => on(Counter::Ds),
        op::S_WAITCNT_EXPCNT if is_constant() => on(Counter::Export),
        op::S_WAIT_LOADCNT | op::S_WAIT_LOADCNT_soft => on(Counter::Load),
        op::S_WAIT_SAMPLECNT | op::S_WAIT_SAMPLECNT_soft => on(Counter::Sample),
        op::S_WAIT_BVHCNT | op::S_WAIT_BVHCNT_soft => on(Counter::Bvh),
        op::S_WAIT_DSCNT | op::S_WAIT_DSCNT_soft | op::S_WAIT_STORECNT_DSCNT => on(Counter::Ds),
        op::S_WAIT_KMCNT | op::S_WAIT_KMCNT_soft => on(Counter::Km),
        op::S_WAIT_EXPCNT => on(Counter::Export),
        op::S_WAIT_ASYNCCNT => on(Counter::Async),
        op::S_WAIT_TENSORCNT => on(Counter::Tensor),
        op::S_WAIT_LOADCNT_DSCNT => vec![(Counter::Load, word >> 8), (Counter::Ds, word)],
        _ if cx.desc(inst).kind().contains(InstKind::VINTERP) => {
            let count = inst.named(cx.desc(inst), OpName::Waitexp).and_then(|it| it.imm());
            vec![(Counter::Export, count.unwrap_or(-1))]
        }
        _ => Vec::new(),
    };
    let count = |(counter, field): (Counter, i64)| {
        let limit = counter.limit(target);
        Some((counter, field as u8 & limit)).filter(|&(_, count)| count < limit)
    };
    fields.into_iter().filter_map(count).collect()
}
