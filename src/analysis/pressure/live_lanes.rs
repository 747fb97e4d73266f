//! Which lanes of each virtual register are live, as LLVM's `LiveIntervals` has them: those that
//! may have been written and may yet be read. `killed` and `dead` flags play no part, so that code
//! which was moved by hand counts right.

use rustc_hash::FxHashMap;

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

    /// Returns whether it grew.
    fn add(&mut self, lanes: impl IntoIterator<Item = (VirtReg, u64)>) -> bool {
        lanes.into_iter().fold(false, |has_grown, (reg, lanes)| {
            let (before, after) = self.update(reg, |known| known | lanes);
            has_grown || before != after
        })
    }

    fn iter(&self) -> impl Iterator<Item = (VirtReg, u64)> {
        self.0.iter().map(|(&reg, &lanes)| (reg, lanes))
    }
}

/// What one operand does to the lanes of its register.
#[derive(Clone, Copy)]
struct Access {
    reg: VirtReg,
    read: u64,
    written: u64,
    /// Those written, and with `undef` all the others too.
    ended: u64,
    /// Those that may be read after the instruction.
    needed: u64,
}

#[derive(Default)]
struct BlockLanes {
    code: Vec<(InstId, Vec<Access>)>,
    /// What may be read after its end, and after its start.
    needed_out: LiveSet,
    needed_in: LiveSet,
    live_in: LiveSet,
}

pub struct LiveLanes(Vec<BlockLanes>);

impl LiveLanes {
    pub fn of(func: &Function, whole: impl Fn(VirtReg) -> Lanes) -> Self {
        let mut blocks: Vec<BlockLanes> =
            func.blocks().iter().map(|_| Default::default()).collect();
        for (number, &block) in func.blocks().iter().enumerate() {
            for head in func.bundles(block).filter(|&head| !func[head].is_debug()) {
                let operands = func.bundle(head).filter(|&inst| !func[inst].is_debug());
                let operands = operands.flat_map(|inst| func[inst].regs());
                let mut accesses: Vec<_> = operands.filter_map(|it| access(it, &whole)).collect();
                if matches!(func[head].opcode, op::PHI | op::G_PHI) {
                    accesses.retain(|access| access.written != 0);
                    for pair in func[head].operands.windows(2) {
                        let input = pair[0].as_reg().and_then(|input| access(input, &whole));
                        if let Some((input, from)) = input.zip(pair[1].block()) {
                            blocks[func[from].number].needed_out.add([(input.reg, input.read)]);
                        }
                    }
                }
                blocks[number].code.push((head, accesses));
            }
        }
        let mut lanes = Self(blocks);
        lanes.solve(func);
        lanes
    }

    fn solve(&mut self, func: &Function) {
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for &block in func.blocks().iter().rev() {
                let needed = self.0[func[block].number].recede();
                for &from in &func[block].predecessors {
                    has_grown |= self.0[func[from].number].needed_out.add(needed.iter());
                }
                self.0[func[block].number].needed_in = needed;
            }
        }
        has_grown = true;
        while std::mem::take(&mut has_grown) {
            for &block in func.blocks() {
                let mut walk = self.walk(func, block);
                while walk.step(|_, _, _| ()).is_some() {}
                let out = walk.live;
                for to in func[block].successor_blocks() {
                    let BlockLanes { needed_in, live_in, .. } = &mut self.0[func[to].number];
                    has_grown |= live_in
                        .add(needed_in.iter().map(|(reg, lanes)| (reg, lanes & out.get(reg))));
                }
            }
        }
    }

    /// Starts at the top of `block`.
    pub fn walk(&self, func: &Function, block: BlockId) -> Walk<'_> {
        let block = &self.0[func[block].number];
        Walk { code: block.code.iter(), live: block.live_in.clone() }
    }
}

fn access(operand: &RegOperand, whole: impl Fn(VirtReg) -> Lanes) -> Option<Access> {
    let (reg, sub) = (operand.reg.virt()?, operand.sub);
    let all = whole(reg).0;
    let lanes = if sub.is_none() { all } else { Lanes::of_bits(sub.offset_bits(), sub.bits()).0 };
    let nothing = Access { reg, read: 0, written: 0, ended: 0, needed: 0 };
    if operand.is_def() {
        let ended = if operand.is_undef() { u64::MAX } else { lanes };
        Some(Access { written: lanes, ended, ..nothing })
    } else {
        operand.reads().then_some(Access { read: lanes, ..nothing })
    }
}

impl BlockLanes {
    /// Notes what is needed after each instruction, and returns what is needed at the top.
    fn recede(&mut self) -> LiveSet {
        let mut needed = self.needed_out.clone();
        for (_, accesses) in self.code.iter_mut().rev() {
            accesses.iter_mut().for_each(|access| access.needed = needed.get(access.reg));
            for access in &*accesses {
                needed.update(access.reg, |lanes| lanes & !access.ended);
            }
            needed.add(accesses.iter().map(|access| (access.reg, access.read)));
        }
        needed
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
        accesses.iter().for_each(|it| update(it.reg, &|lanes| (lanes | it.written) & it.needed));
        Some(*inst)
    }
}
