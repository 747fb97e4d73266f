//! `amdgpu-insert-delay-alu`: tells the hardware which recent results an instruction needs, so that
//! another wave can issue meanwhile. LLVM's counterpart is `AMDGPUInsertDelayAlu.cpp`.

use slotmap::SecondaryMap;

use crate::analysis::dataflow::BlockStack;
use crate::analysis::timing::timing;
use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::mir::{BlockId, Context, Function, Inst, InstId, Operand};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::target::{
    Dependency, InstDesc, InstKind, InstProps, PhysReg, RegUnit, Release, feature, op,
};

pub const PASS: Pass = Pass::new(
    "amdgpu-insert-delay-alu",
    "Announce dependences on recent ALU results with S_DELAY_ALU",
    Stage::LateOptimization,
    run,
)
.following(Release::LLVM_22);

/// How far back `S_DELAY_ALU` can point, in instructions of a pipe or in scalar cycles.
const VALU_REACH: u8 = 4;
const TRANS_REACH: u8 = 3;
const SALU_REACH: u8 = 3;

/// Its immediate: a dependence, how many instructions later a second applies, and the second.
const SKIP_SHIFT: u32 = 4;
const SECOND_SHIFT: u32 = 7;
const MOST_SKIPPED: i64 = 5;

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result<(), Diagnostic> {
    func.require_allocation(PASS.name)?;
    if !cx.target.has(feature::GFX11_INSTS) {
        return Ok(());
    }
    let at_ends = states_at_ends(cx, func);
    for block in func.blocks().to_vec() {
        announce(cx, func, block, InFlight::entering(func, block, &at_ends));
    }
    Ok(())
}

fn states_at_ends(cx: &Context, func: &Function) -> SecondaryMap<BlockId, InFlight> {
    let (mut at_ends, mut pending) = (SecondaryMap::new(), BlockStack::of_all(func));
    while let Some(block) = pending.pop() {
        // A delay is only a hint, so a state that will not settle may stay as it is.
        if func[block].successors.is_empty() || pending.is_restless(block) {
            continue;
        }
        let mut state = InFlight::entering(func, block, &at_ends);
        for inst in func.insts(block) {
            state.issue(cx, &func[inst]);
        }
        state.results.sort_unstable_by_key(|&(unit, _)| unit);
        if at_ends.get(block).map_or(&[][..], |known| &known.results) != state.results {
            at_ends.insert(block, state);
            func[block].successor_blocks().for_each(|next| pending.push(next));
        }
    }
    at_ends
}

fn announce(cx: &Context, func: &mut Function, block: BlockId, mut state: InFlight) {
    // The last `S_DELAY_ALU` with room for a second dependence, and the instructions since.
    let mut open: Option<(InstId, i64)> = None;
    let mut next = func.first_inst(block);
    while let Some(id) = next {
        next = func.next_inst(id);
        let Some(delay) = state.issue(cx, &func[id]) else { continue };
        let fields = if func[id].is_inside_bundle() { 0 } else { delay.fields() };
        let is_single = fields >> SECOND_SHIFT == 0;
        match open {
            _ if fields == 0 => {}
            Some((earlier, skipped)) if is_single && skipped <= MOST_SKIPPED => {
                if let Operand::Imm(first) = &mut func.inst_mut(earlier).operands[0] {
                    *first |= skipped << SKIP_SHIFT | fields << SECOND_SHIFT;
                }
                open = None;
            }
            _ => {
                let mut at = Builder::new(cx, func.cursor(func.before(id)));
                let new = at.build(op::S_DELAY_ALU).imm(fields).emit();
                open = is_single.then_some((new, 0));
            }
        }
        open = open.map(|(earlier, skipped)| (earlier, skipped + 1));
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pipe {
    Valu,
    Trans,
    Salu,
}

impl Pipe {
    fn of(cx: &Context, inst: &Inst, desc: InstDesc) -> Option<Self> {
        match desc.kind() {
            kind if kind.contains(InstKind::TRANS) || inst.is_xdl_wmma(cx.target, desc) => {
                Some(Self::Trans)
            }
            kind if kind.contains(InstKind::VALU) => Some(Self::Valu),
            kind => kind.contains(InstKind::SALU).then_some(Self::Salu),
        }
    }
}

/// The results that are not ready yet.
#[derive(Default)]
struct InFlight {
    results: Vec<(RegUnit, Delay)>,
    /// The last scalar result of the VALU in this block.
    last_scalar: Option<RegUnit>,
}

impl InFlight {
    fn entering(func: &Function, block: BlockId, at_ends: &SecondaryMap<BlockId, Self>) -> Self {
        let ends = func[block].predecessors.iter().filter_map(|&from| at_ends.get(from));
        let mut results = Vec::from_iter(ends.flat_map(|end| &end.results).copied());
        results.sort_unstable_by_key(|&(unit, _)| unit);
        results.dedup_by(|other, kept| {
            if other.0 == kept.0 {
                kept.1 = kept.1.worst(other.1);
            }
            other.0 == kept.0
        });
        Self { results, last_scalar: None }
    }

    /// What `inst` has to wait for; nothing at all if it is no machine instruction.
    fn issue(&mut self, cx: &Context, inst: &Inst) -> Option<Delay> {
        let desc = cx.desc(inst);
        if matches!(inst.opcode, op::BUNDLE | op::SI_RETURN_TO_EPILOG)
            || desc.props().contains(InstProps::META)
        {
            return None;
        }
        let pipe = Pipe::of(cx, inst, desc);
        let mut delay = Delay::NONE;
        if waits_for_scalar_results(inst, desc) {
            self.retire_through_last_scalar();
        }
        if waits_for_valu(inst, desc) {
            self.results.clear();
        } else if pipe.is_some() {
            // The lanes that `V_WRITELANE` keeps are not read.
            let read = inst.explicit_uses();
            let read = read.filter(|it| inst.opcode != op::V_WRITELANE_B32 || it.tied.is_none());
            delay = read.fold(delay, |delay, it| delay.worst(self.take(it.reg.phys())));
            if desc.kind().contains(InstKind::VALU) {
                let mut written = inst.explicit_defs().filter_map(|def| def.reg.phys());
                let scalar = written.find(|&reg| cx.target.is_scalar(reg));
                self.last_scalar = scalar.and_then(|reg| reg.units().next()).or(self.last_scalar);
            }
        }
        if let Some(pipe) = pipe {
            for (def, latency) in inst.explicit_defs().zip(timing(cx.target, inst).results) {
                self.take(def.reg.phys());
                let units = def.reg.phys().into_iter().flat_map(PhysReg::units);
                self.results.extend(units.map(|unit| (unit, Delay::of_new(pipe, latency))));
            }
        }
        let cycles = u8::try_from(inst.wait_states(desc)).unwrap_or(u8::MAX);
        self.results.retain_mut(|(_, delay)| {
            delay.age(pipe, cycles);
            *delay != Delay::NONE
        });
        Some(delay)
    }

    /// Forgets the results in `reg`, and returns the wait for all of them.
    fn take(&mut self, reg: Option<PhysReg>) -> Delay {
        let (units, mut all) = (reg.map_or(0..0, PhysReg::unit_range), Delay::NONE);
        let taken = self.results.extract_if(.., |(unit, _)| units.contains(&unit.index()));
        taken.for_each(|(_, delay)| all = all.worst(delay));
        all
    }

    /// The VALU finishes in order, so what came before its last scalar result is ready too.
    fn retire_through_last_scalar(&mut self) {
        let last = self.results.iter().find(|(unit, _)| Some(*unit) == self.last_scalar);
        if let Some(&(_, last)) = last {
            self.results.retain(|(_, it)| it.valu.cycles == 0 || it.valu.back < last.valu.back);
            self.last_scalar = None;
        }
    }
}

/// Whether it issues only once `va_vdst` is zero.
fn waits_for_valu(inst: &Inst, desc: InstDesc) -> bool {
    use InstKind as Kind;
    let memory = Kind::DS | Kind::EXP | Kind::FLAT | Kind::MIMG | Kind::MTBUF | Kind::MUBUF;
    desc.kind().intersects(memory)
        || matches!(inst.opcode, op::S_SENDMSG_RTN_B32 | op::S_SENDMSG_RTN_B64)
        || inst.depctr().is_some_and(|wait| wait.drains(Dependency::VaVdst))
}

/// Whether it issues only once `va_sdst` is zero.
fn waits_for_scalar_results(inst: &Inst, desc: InstDesc) -> bool {
    desc.kind().contains(InstKind::SMRD)
        || desc.kind().contains(InstKind::SALU) && inst.regs().next().is_some()
}

/// A result in a vector pipe.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Pending {
    /// Until it is ready.
    cycles: u8,
    /// How many instructions of its pipe back it was issued.
    back: u8,
}

impl Pending {
    const NONE: Self = Self { cycles: 0, back: u8::MAX };

    fn worst(self, other: Self) -> Self {
        Self { cycles: self.cycles.max(other.cycles), back: self.back.min(other.back) }
    }

    fn aged(self, issued: bool, cycles: u8, reach: u8) -> Self {
        let back = self.back.saturating_add(issued.into());
        match self.cycles.saturating_sub(cycles) {
            cycles @ 1.. if back <= reach => Self { cycles, back },
            _ => Self::NONE,
        }
    }
}

/// What a reader must wait for. Where paths meet, several pipes may be writing one register.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Delay {
    valu: Pending,
    trans: Pending,
    valus_since_trans: u8,
    salu_cycles: u8,
}

impl Delay {
    const NONE: Self = Self {
        valu: Pending::NONE,
        trans: Pending::NONE,
        valus_since_trans: VALU_REACH + 1,
        salu_cycles: 0,
    };

    fn of_new(pipe: Pipe, latency: u16) -> Self {
        let new = Pending { cycles: latency as u8, back: 0 };
        match pipe {
            Pipe::Valu => Self { valu: new, ..Self::NONE },
            Pipe::Trans => Self { trans: new, valus_since_trans: 0, ..Self::NONE },
            Pipe::Salu => {
                Self { salu_cycles: latency.min(u16::from(SALU_REACH) + 1) as u8, ..Self::NONE }
            }
        }
    }

    fn worst(self, other: Self) -> Self {
        Self {
            valu: self.valu.worst(other.valu),
            trans: self.trans.worst(other.trans),
            valus_since_trans: self.valus_since_trans.min(other.valus_since_trans),
            salu_cycles: self.salu_cycles.max(other.salu_cycles),
        }
    }

    fn age(&mut self, issued: Option<Pipe>, cycles: u8) {
        let is_valu = issued == Some(Pipe::Valu);
        self.valu = self.valu.aged(is_valu, cycles, VALU_REACH);
        self.trans = self.trans.aged(issued == Some(Pipe::Trans), cycles, TRANS_REACH);
        self.valus_since_trans = match self.trans {
            Pending::NONE => Self::NONE.valus_since_trans,
            _ => self.valus_since_trans.saturating_add(is_valu.into()),
        };
        self.salu_cycles = self.salu_cycles.saturating_sub(cycles);
    }

    /// As an immediate, which has room for two dependences.
    fn fields(self) -> i64 {
        const TRANS32_DEP: u8 = 4;
        const SALU_CYCLE: u8 = 8;
        let trans = (self.trans != Pending::NONE).then(|| TRANS32_DEP + self.trans.back);
        // One that is older than the TRANS result is ready before it.
        let valu = Some(self.valu.back).filter(|&back| back <= self.valus_since_trans);
        let salu = (self.salu_cycles > 0).then_some(SALU_CYCLE + self.salu_cycles);
        let dependences = [trans, valu, salu].into_iter().flatten();
        dependences.zip([0, SECOND_SHIFT]).map(|(id, shift)| i64::from(id) << shift).sum()
    }
}
