//! Which lanes of each virtual register are live, as LLVM's `LiveIntervals` has them: those that
//! may have been written and may yet be read. `killed` and `dead` flags play no part, so that code
//! which was moved by hand counts right.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;

use crate::analysis::dataflow::{self, Direction, Problem};
use crate::mir::{BlockId, Function, InstId, RegOperand, VirtReg};
use crate::target::op;

/// A bit for each 16-bit half of a register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lanes(u64);

impl Lanes {
    pub const NONE: Self = Self(0);

    pub fn of_bits(offset: u32, bits: u32) -> Self {
        let halves = u64::MAX.unbounded_shr(u64::BITS.saturating_sub(bits.div_ceil(16)));
        Self(halves.unbounded_shl(offset / 16))
    }

    /// Half a dword takes a whole register.
    pub fn dwords(self) -> u32 {
        const LOW_HALVES: u64 = 0x5555_5555_5555_5555;
        ((self.0 | self.0 >> 1) & LOW_HALVES).count_ones()
    }
}

/// It holds only the registers that have a live lane, so its size is the pressure's.
#[derive(Clone, Debug, Default, PartialEq)]
struct LiveSet(FxHashMap<VirtReg, u64>);

impl LiveSet {
    fn get(&self, reg: VirtReg) -> u64 {
        self.0.get(&reg).copied().unwrap_or(0)
    }

    /// Returns the lanes before and after.
    fn update(&mut self, reg: VirtReg, change: impl FnOnce(u64) -> u64) -> (Lanes, Lanes) {
        let before = self.get(reg);
        let after = change(before);
        if after == 0 {
            self.0.remove(&reg)
        } else {
            self.0.insert(reg, after)
        };
        (Lanes(before), Lanes(after))
    }

    fn add(&mut self, lanes: impl IntoIterator<Item = (VirtReg, u64)>) {
        for (reg, lanes) in lanes.into_iter().filter(|&(_, lanes)| lanes != 0) {
            *self.0.entry(reg).or_default() |= lanes;
        }
    }

    fn keep_within(&mut self, other: &Self) {
        self.0.retain(|&reg, lanes| {
            *lanes &= other.get(reg);
            *lanes != 0
        });
    }

    fn iter(&self) -> impl Iterator<Item = (VirtReg, u64)> {
        self.0.iter().map(|(&reg, &lanes)| (reg, lanes))
    }
}

/// What one operand does to the lanes of its register.
struct Access {
    reg: VirtReg,
    read: u64,
    written: u64,
    /// Those written, and with `undef` all the others too.
    ended: u64,
    /// Those that may be read after the instruction. Solving [`Needed`] leaves them here.
    needed: Cell<u64>,
}

#[derive(Default)]
struct BlockCode {
    insts: Vec<(InstId, Vec<Access>)>,
    /// What the PHIs of its successors take from it.
    phi_inputs: LiveSet,
}

type Code = SecondaryMap<BlockId, BlockCode>;

pub struct LiveLanes {
    code: Code,
    live_in: SecondaryMap<BlockId, LiveSet>,
}

impl LiveLanes {
    pub fn of(func: &Function, whole: impl Fn(VirtReg) -> Lanes) -> Self {
        let code = accesses(func, whole);
        let needed_in = dataflow::solve(func, &Needed(&code)).outputs;
        let mut live_in =
            dataflow::solve(func, &Written { code: &code, needed_in: &needed_in }).inputs;
        live_in.iter_mut().for_each(|(block, live)| live.keep_within(&needed_in[block]));
        Self { code, live_in }
    }

    /// Starts at the top of `block`.
    pub fn walk(&self, block: BlockId) -> Walk<'_> {
        Walk { code: self.code[block].insts.iter(), live: self.live_in[block].clone() }
    }
}

fn accesses(func: &Function, whole: impl Fn(VirtReg) -> Lanes) -> Code {
    let mut code: Code = func.blocks().iter().map(|&block| (block, BlockCode::default())).collect();
    for &block in func.blocks() {
        for head in func.bundles(block).filter(|&head| !func[head].is_debug()) {
            let members = func.bundle(head).filter(|&inst| !func[inst].is_debug());
            let operands = members.flat_map(|inst| func[inst].regs());
            let mut accesses: Vec<_> = operands.filter_map(|it| access(it, &whole)).collect();
            if matches!(func[head].opcode, op::PHI | op::G_PHI) {
                accesses.retain(|access| access.written != 0);
                for pair in func[head].operands.windows(2) {
                    let input = pair[0].as_reg().and_then(|input| access(input, &whole));
                    if let Some((input, from)) = input.zip(pair[1].block()) {
                        code[from].phi_inputs.add([(input.reg, input.read)]);
                    }
                }
            }
            code[block].insts.push((head, accesses));
        }
    }
    code
}

fn access(operand: &RegOperand, whole: impl Fn(VirtReg) -> Lanes) -> Option<Access> {
    let (reg, sub) = (operand.reg.virt()?, operand.sub);
    let all = whole(reg).0;
    let lanes = if sub.is_none() { all } else { Lanes::of_bits(sub.offset_bits(), sub.bits()).0 };
    let nothing = Access { reg, read: 0, written: 0, ended: 0, needed: Cell::new(0) };
    if operand.is_def() {
        let ended = if operand.is_undef() { u64::MAX } else { lanes };
        Some(Access { written: lanes, ended, ..nothing })
    } else {
        operand.reads().then_some(Access { read: lanes, ..nothing })
    }
}

/// The lanes that may yet be read.
struct Needed<'a>(&'a Code);

impl Problem for Needed<'_> {
    type Fact = LiveSet;

    const DIRECTION: Direction = Direction::Backward;

    fn seed(&self, block: BlockId) -> LiveSet {
        self.0[block].phi_inputs.clone()
    }

    fn join(&self, input: &mut LiveSet, output: &LiveSet) {
        input.add(output.iter());
    }

    fn transfer(&self, block: BlockId, needed: &mut LiveSet) {
        for (_, accesses) in self.0[block].insts.iter().rev() {
            accesses.iter().for_each(|access| access.needed.set(needed.get(access.reg)));
            for access in accesses {
                needed.update(access.reg, |lanes| lanes & !access.ended);
            }
            needed.add(accesses.iter().map(|access| (access.reg, access.read)));
        }
    }
}

/// Those of the needed lanes that may have been written.
struct Written<'a> {
    code: &'a Code,
    needed_in: &'a SecondaryMap<BlockId, LiveSet>,
}

impl Problem for Written<'_> {
    type Fact = LiveSet;

    const DIRECTION: Direction = Direction::Forward;

    fn seed(&self, _: BlockId) -> LiveSet {
        LiveSet::default()
    }

    fn join(&self, input: &mut LiveSet, output: &LiveSet) {
        input.add(output.iter());
    }

    fn transfer(&self, block: BlockId, live: &mut LiveSet) {
        live.keep_within(&self.needed_in[block]);
        let mut walk = Walk { code: self.code[block].insts.iter(), live: std::mem::take(live) };
        while walk.step(|_, _, _| ()).is_some() {}
        *live = walk.live;
    }
}

pub struct Walk<'a> {
    code: std::slice::Iter<'a, (InstId, Vec<Access>)>,
    live: LiveSet,
}

impl Walk<'_> {
    pub fn live(&self) -> impl Iterator<Item = (VirtReg, Lanes)> {
        self.live.iter().map(|(reg, lanes)| (reg, Lanes(lanes)))
    }

    /// A register of which the next instruction reads only lanes that hold nothing.
    pub fn unwritten_read(&self) -> Option<VirtReg> {
        let (_, accesses) = self.code.as_slice().first()?;
        let is_unwritten = |it: &&Access| it.read != 0 && it.read & self.live.get(it.reg) == 0;
        accesses.iter().find(is_unwritten).map(|access| access.reg)
    }

    /// Passes the next instruction, if there is one. `changed` gets each register's lanes before
    /// and after each change.
    pub fn step(&mut self, mut changed: impl FnMut(VirtReg, Lanes, Lanes)) -> Option<InstId> {
        let (inst, accesses) = self.code.next()?;
        let mut update = |reg, change: &dyn Fn(u64) -> u64| {
            let (before, after) = self.live.update(reg, change);
            changed(reg, before, after);
        };
        accesses.iter().for_each(|it| update(it.reg, &|lanes| lanes & !it.ended));
        accesses
            .iter()
            .for_each(|it| update(it.reg, &|lanes| (lanes | it.written) & it.needed.get()));
        Some(*inst)
    }
}
