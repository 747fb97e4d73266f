//! `amdgpu-wait-sgpr-hazards`: on gfx12, once the VALU has read a pair of SGPRs, the hardware no
//! longer orders a write to that pair before its readers, so the code must wait. LLVM's counterpart
//! is `AMDGPUWaitSGPRHazards.cpp`.

use bitflags::bitflags;
use slotmap::SecondaryMap;

use crate::analysis::dataflow::BlockStack;
use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::edit::bundle::move_pc_offsets;
use crate::mir::{BlockId, Context, Function, Inst, InstId, Operand, RegOperand};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::target::{
    Bank, DepCtr, Dependency, Generation, InstKind, InstProps, PhysReg, Release, op, reg,
};

pub const PASS: Pass = Pass::new(
    "amdgpu-wait-sgpr-hazards",
    "Wait for writes to SGPRs that the VALU has read",
    Stage::Late,
    run,
)
.following(Release::LLVM_22);

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result<(), Diagnostic> {
    func.require_allocation(PASS.name)?;
    let Some(policy) = Policy::of(cx) else { return Ok(()) };
    let at_starts = states_at_starts(cx, func, &policy);
    for block in func.blocks().to_vec() {
        let mut walk = Walk { cx, policy: &policy, state: at_starts[block], ds_nops: 0 };
        let mut next = func.first_inst(block);
        while let Some(inst) = next {
            next = func.next_inst(inst);
            let step = walk.step(func, inst);
            if step.culls {
                let mut at = Builder::new(cx, func.cursor(func.before(inst)).located_as(inst));
                for _ in 0..policy.ds_nops {
                    at.build(op::DS_NOP).emit();
                }
            }
            if !step.waits.is_empty() {
                wait_before(cx, func, inst, step.waits.depctr(cx));
            }
        }
    }
    Ok(())
}

/// When to cull: to make the hardware forget, by a run of `DS_NOP`, which pairs the VALU has read.
struct Policy {
    culls_at_calls: bool,
    /// At a wait for vector memory, if so many pairs have been read.
    culls_at_waits_from: Option<u32>,
    ds_nops: u32,
}

impl Policy {
    /// None where there are no such hazards, or they are to be ignored.
    fn of(cx: &Context) -> Option<Self> {
        if cx.target.generation() != Generation::Gfx12 || cx.target.has_gfx1250_insts() {
            return None;
        }
        let (options, attributes) = (&cx.options.hazards, &cx.ir.attributes);
        let is_on = attributes.integer("amdgpu-sgpr-hazard-wait") != Some(0);
        let at_calls = attributes.has("amdgpu-sgpr-hazard-boundary-cull");
        let at_waits = attributes.has("amdgpu-sgpr-hazard-mem-wait-cull");
        let threshold = attributes.integer("amdgpu-sgpr-hazard-mem-wait-cull-threshold");
        let threshold = options.sgpr_mem_wait_cull_threshold.or(threshold).unwrap_or(8);
        options.sgpr_wait.unwrap_or(is_on).then(|| Self {
            culls_at_calls: options.sgpr_boundary_cull.unwrap_or(at_calls),
            culls_at_waits_from: options
                .sgpr_mem_wait_cull
                .unwrap_or(at_waits)
                .then_some(threshold),
            ds_nops: if cx.target.is_wave32() { 4 } else { 8 },
        })
    }
}

fn states_at_starts(
    cx: &Context,
    func: &Function,
    policy: &Policy,
) -> SecondaryMap<BlockId, State> {
    let mut at_starts: SecondaryMap<_, _> =
        func.blocks().iter().map(|&block| (block, State::default())).collect();
    let mut at_ends = at_starts.clone();
    if let Some(entry) = func.entry()
        && !cx.ir.calling_conv.is_entry()
        && !policy.culls_at_calls
    {
        at_starts[entry].read_pairs = u64::MAX;
    }
    let mut pending = BlockStack::of_all(func);
    while let Some(block) = pending.pop() {
        if func[block].successors.is_empty() {
            continue;
        }
        let mut walk = Walk { cx, policy, state: at_starts[block], ds_nops: 0 };
        for inst in func.insts(block) {
            walk.step(func, inst);
        }
        if std::mem::replace(&mut at_ends[block], walk.state) == walk.state {
            continue;
        }
        for next in func[block].successor_blocks() {
            let is_only_way = func[next].predecessors.len() == 1 && func.entry() != Some(next);
            let state = match is_only_way && !pending.is_restless(next) {
                true => walk.state,
                false => walk.state.union(at_starts[next]),
            };
            if std::mem::replace(&mut at_starts[next], state) != state {
                pending.push(next);
            }
        }
    }
    at_starts
}

/// Adds to a wait that is already there, if there is one.
fn wait_before(cx: &Context, func: &mut Function, inst: InstId, wait: DepCtr) {
    let mut earlier = std::iter::successors(func.prev_inst(inst), |&it| func.prev_inst(it));
    let previous = earlier.find(|&it| !func[it].is_debug());
    if let Some((previous, known)) = previous.and_then(|it| Some((it, func[it].depctr()?))) {
        func.inst_mut(previous).operands[0] = Operand::Imm(known.and(wait).0);
    } else {
        let mut at = Builder::new(cx, func.cursor(func.before(inst)).located_as(inst));
        let new = at.build(op::S_WAITCNT_DEPCTR).imm(wait.0).emit();
        move_pc_offsets(func, new, 4);
    }
}

bitflags! {
    /// The writes that can be waited for, each with a counter of its own.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    struct Writes: u8 {
        const BY_SALU = 1;
        const SGPR_BY_VALU = 1 << 1;
        const VCC_BY_VALU = 1 << 2;
    }
}

const COUNTERS: [(Writes, Dependency); 3] = [
    (Writes::BY_SALU, Dependency::SaSdst),
    (Writes::SGPR_BY_VALU, Dependency::VaSdst),
    (Writes::VCC_BY_VALU, Dependency::VaVcc),
];

impl Writes {
    fn drained_by(wait: DepCtr) -> Self {
        COUNTERS.into_iter().filter(|&(_, counter)| wait.drains(counter)).map(|row| row.0).collect()
    }

    fn depctr(self, cx: &Context) -> DepCtr {
        let counters = COUNTERS.into_iter().filter(|&(writes, _)| self.contains(writes));
        counters.fold(DepCtr::idle(cx.target), |wait, (_, counter)| wait.draining(counter))
    }
}

/// The sets have a bit for each register number, or pair of them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct State {
    /// What the VALU has read. Only writes to these are noted.
    read_pairs: u64,
    written_by_salu: u128,
    written_by_valu: u128,
    vcc: Writes,
    /// A flat or scratch access has not been waited for. It may be too quick to hide a cull.
    has_flat_access: bool,
}

impl State {
    fn union(self, other: Self) -> Self {
        Self {
            read_pairs: self.read_pairs | other.read_pairs,
            written_by_salu: self.written_by_salu | other.written_by_salu,
            written_by_valu: self.written_by_valu | other.written_by_valu,
            vcc: self.vcc | other.vcc,
            has_flat_access: self.has_flat_access | other.has_flat_access,
        }
    }

    /// The writes under way to any of `sgprs`.
    fn writes_to(&self, sgprs: u128) -> Writes {
        let mut writes = Writes::empty();
        writes.set(Writes::BY_SALU, self.written_by_salu & sgprs != 0);
        writes.set(Writes::SGPR_BY_VALU, self.written_by_valu & sgprs != 0);
        writes
    }

    fn complete(&mut self, writes: Writes) {
        self.vcc -= writes;
        if writes.contains(Writes::BY_SALU) {
            self.written_by_salu = 0;
        }
        if writes.contains(Writes::SGPR_BY_VALU) {
            self.written_by_valu = 0;
        }
    }

    /// The writes that a read of `scalar` must wait for.
    fn read(&mut self, alu: Alu, scalar: Scalar) -> Writes {
        if self.read_pairs & scalar.pair == 0 {
            if alu == Alu::Vector {
                self.read_pairs |= scalar.pair;
            }
            return Writes::empty();
        }
        // The SALU waits for the VALU by itself.
        match (alu, scalar.is_vcc) {
            (Alu::Scalar, true) if self.vcc.contains(Writes::VCC_BY_VALU) => {
                self.vcc = Writes::empty();
            }
            (Alu::Scalar, false) => self.complete(Writes::SGPR_BY_VALU),
            _ => {}
        }
        self.writes_to(scalar.sgprs) | if scalar.is_vcc { self.vcc } else { Writes::empty() }
    }

    fn write(&mut self, alu: Alu, scalar: Scalar) {
        match (alu, scalar.is_vcc) {
            _ if self.read_pairs & scalar.pair == 0 => {}
            (Alu::Scalar, true) => self.vcc = Writes::BY_SALU,
            (Alu::Vector, true) => self.vcc = Writes::VCC_BY_VALU,
            (Alu::Scalar, false) => self.written_by_salu |= scalar.sgprs,
            (Alu::Vector, false) => self.written_by_valu |= scalar.sgprs,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Alu {
    Scalar,
    Vector,
}

/// A register, as bits of the sets of [`State`].
#[derive(Clone, Copy)]
struct Scalar {
    /// Its first pair.
    pair: u64,
    sgprs: u128,
    is_vcc: bool,
}

impl Scalar {
    fn of(scalar: PhysReg) -> Option<Self> {
        let number = match scalar {
            _ if scalar.bank() == Bank::Sgpr => scalar.index(),
            reg::VCC | reg::VCC_LO => 106,
            reg::VCC_HI => 107,
            // These have no number until they are encoded, so llc counts them with SGPR 0.
            _ if scalar.bank() == Bank::Ttmp || scalar.overlaps(reg::FLAT_SCR) => 0,
            _ => return None,
        };
        let sgprs = ((1 << (scalar.bits() / 32)) - 1) << number;
        Some(Self { pair: 1 << (number / 2), sgprs, is_vcc: scalar.overlaps(reg::VCC) })
    }
}

/// What goes before an instruction.
#[derive(Default)]
struct Step {
    culls: bool,
    waits: Writes,
}

struct Walk<'a> {
    cx: &'a Context<'a>,
    policy: &'a Policy,
    state: State,
    /// How many have just been passed.
    ds_nops: u32,
}

impl Walk<'_> {
    fn step(&mut self, func: &Function, id: InstId) -> Step {
        use InstKind as Kind;
        let (inst, state) = (&func[id], &mut self.state);
        let desc = self.cx.desc(inst);
        if desc.props().contains(InstProps::META) {
            return Step::default();
        }
        self.ds_nops = if inst.opcode == op::DS_NOP { self.ds_nops + 1 } else { 0 };
        if self.ds_nops >= self.policy.ds_nops {
            state.read_pairs = 0;
        }
        let kind = desc.kind();
        state.has_flat_access |= kind & (Kind::FLAT | Kind::FLAT_GLOBAL) == Kind::FLAT;
        let images = Kind::MIMG | Kind::VIMAGE | Kind::VSAMPLE;
        if kind.intersects(Kind::SMRD | Kind::MUBUF | Kind::MTBUF | images) {
            state.complete(Writes::all());
        } else if let Some(wait) = inst.depctr() {
            state.complete(Writes::drained_by(wait));
        } else if self.culls_at(inst) {
            self.state.read_pairs = 0;
            return Step { culls: true, ..Step::default() };
        } else if kind.contains(Kind::SALU) {
            return self.execute(Alu::Scalar, inst);
        } else if kind.contains(Kind::VALU) {
            return self.execute(Alu::Vector, inst);
        }
        Step::default()
    }

    fn culls_at(&mut self, inst: &Inst) -> bool {
        let Some(threshold) = self.policy.culls_at_waits_from else { return false };
        let is_due = inst.first_imm() == Some(0) && self.state.read_pairs.count_ones() >= threshold;
        match inst.opcode {
            op::S_WAIT_LOADCNT => is_due && !std::mem::take(&mut self.state.has_flat_access),
            op::S_WAIT_SAMPLECNT | op::S_WAIT_BVHCNT => is_due,
            _ => false,
        }
    }

    fn execute(&mut self, alu: Alu, inst: &Inst) -> Step {
        let (desc, state, mut step) = (self.cx.desc(inst), &mut self.state, Step::default());
        let mut implied = desc.implicit_uses().iter().chain(desc.implicit_defs());
        let implies_vcc = implied.any(|implied| implied.overlaps(reg::VCC));
        let scalar = |operand: &RegOperand| {
            let scalar = Scalar::of(operand.reg.phys()?);
            scalar.filter(|scalar| !operand.is_implicit() || implies_vcc && scalar.is_vcc)
        };
        let leaves = desc
            .props()
            .intersects(InstProps::CALL | InstProps::RETURN | InstProps::INDIRECT_BRANCH)
            && !matches!(inst.opcode, op::S_ENDPGM | op::S_ENDPGM_SAVED);
        if leaves {
            // The code at the other end cannot know what is under way.
            step.waits = state.writes_to(u128::MAX) | state.vcc;
            step.culls = self.policy.culls_at_calls && std::mem::take(&mut state.read_pairs) != 0;
        } else {
            step.waits = inst.uses().filter_map(scalar).map(|it| state.read(alu, it)).collect();
        }
        state.complete(step.waits);
        if desc.props().contains(InstProps::CALL) && !self.policy.culls_at_calls {
            state.read_pairs = u64::MAX;
        }
        inst.defs().filter_map(scalar).for_each(|written| state.write(alu, written));
        step
    }
}
