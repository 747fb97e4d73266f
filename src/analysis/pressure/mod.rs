//! Register pressure before allocation: the virtual registers that are live between instructions,
//! counted in dwords as llc's `amdgpu-print-rp` counts them.

mod live_lanes;

use std::ops::{Index, IndexMut};

use serde::Serialize;

use crate::diagnostic::Span;
use crate::mir::{BlockId, Context, Function, InstId, VirtReg};
use crate::target::SubReg;
use live_lanes::{Lanes, LiveLanes};

#[derive(Clone, Debug)]
pub struct Pressure {
    /// Each kind's own maximum; they need not fall together.
    pub max: Counts,
    /// The start of each block and the gap after each instruction or bundle, in order.
    pub points: Vec<Point>,
    /// One for each kind that is ever live.
    pub peaks: Vec<Peak>,
    /// The first read of a register that no path has written, as when a use was moved too far up.
    pub unwritten_read: Option<Mention>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
}

/// A register that may become either a VGPR or an AGPR counts as a VGPR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Sgpr,
    Vgpr,
    Agpr,
}

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub block: BlockId,
    /// None at the start of the block.
    pub after: Option<InstId>,
    pub live: Counts,
}

/// The first point at which a kind reaches its maximum.
#[derive(Clone, Debug)]
pub struct Peak {
    pub kind: Kind,
    pub point: Point,
    /// The registers of that kind that are live there, in order, each with its live dwords.
    pub live: Vec<(VirtReg, u32)>,
}

/// A register, and an instruction that names it.
#[derive(Clone, Copy, Debug)]
pub struct Mention {
    pub reg: VirtReg,
    pub span: Span,
}

/// What keeps a register from being counted.
#[derive(Clone, Copy, Debug)]
pub enum Uncountable {
    /// It is generic, or of a class whose width or kind cannot be told.
    Class(Mention),
    /// Which lanes the index names cannot be told.
    SubReg(Mention, SubReg),
}

impl Pressure {
    pub fn of(cx: &Context, func: &Function) -> Result<Self, Uncountable> {
        let shapes = shapes(cx, func)?;
        let kind_of = |reg: VirtReg| shapes[reg.index()].0;
        let liveness = LiveLanes::of(func, |reg| shapes[reg.index()].1);
        let (mut points, mut unwritten_read) = (Vec::new(), None);
        for &block in func.blocks() {
            let (mut walk, mut live) = (liveness.walk(block), Counts::default());
            walk.live().for_each(|(reg, lanes)| live[kind_of(reg)] += lanes.dwords());
            points.push(Point { block, after: None, live });
            loop {
                let unwritten = walk.unwritten_read();
                let Some(inst) = walk.step(|reg, before, after| {
                    live[kind_of(reg)] = live[kind_of(reg)] + after.dwords() - before.dwords();
                }) else {
                    break;
                };
                points.push(Point { block, after: Some(inst), live });
                unwritten_read =
                    unwritten_read.or(unwritten.map(|reg| Mention { reg, span: func[inst].span }));
            }
        }
        let max = points.iter().fold(Counts::default(), |max, point| max.covering(point.live));

        let peak = |kind: Kind| {
            let point = *points.iter().find(|point| point.live[kind] == max[kind].max(1))?;
            let mut walk = liveness.walk(point.block);
            while point.after.is_some() && walk.step(|_, _, _| ()) != point.after {}
            let own = walk.live().filter(|&(reg, _)| kind_of(reg) == kind);
            let mut live: Vec<_> = own.map(|(reg, lanes)| (reg, lanes.dwords())).collect();
            live.sort_unstable();
            Some(Peak { kind, point, live })
        };
        let peaks = Kind::ALL.into_iter().filter_map(peak).collect();
        Ok(Self { max, points, peaks, unwritten_read })
    }
}

/// Each virtual register's kind and lanes. One that no instruction names has none.
fn shapes(cx: &Context, func: &Function) -> Result<Vec<(Kind, Lanes)>, Uncountable> {
    let mut shapes = vec![(Kind::Vgpr, Lanes::NONE); func.vregs.len()];
    for inst in func.all_insts().map(|inst| &func[inst]).filter(|inst| !inst.is_debug()) {
        for (reg, sub) in inst.regs().filter_map(|it| Some((it.reg.virt()?, it.sub))) {
            let mention = Mention { reg, span: inst.span };
            let class = func.vregs[reg].class().map(|class| cx.target.class(class));
            let class = class.filter(|it| it.bits() > 0).ok_or(Uncountable::Class(mention))?;
            if !sub.is_none() && sub.bits() == 0 {
                return Err(Uncountable::SubReg(mention, sub));
            }
            let kind = match class {
                _ if class.is_sgpr() => Kind::Sgpr,
                _ if class.is_agpr() => Kind::Agpr,
                _ => Kind::Vgpr,
            };
            shapes[reg.index()] = (kind, Lanes::of_bits(0, class.bits()));
        }
    }
    Ok(shapes)
}

impl Point {
    /// The instruction that it follows, or its block's label.
    pub fn span(&self, func: &Function) -> Span {
        self.after.map_or(func[self.block].span, |inst| func[inst].span)
    }
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Sgpr, Self::Vgpr, Self::Agpr];
}

impl Counts {
    /// The larger of each kind.
    #[must_use]
    pub fn covering(mut self, other: Self) -> Self {
        Kind::ALL.into_iter().for_each(|kind| self[kind] = self[kind].max(other[kind]));
        self
    }
}

impl Index<Kind> for Counts {
    type Output = u32;

    fn index(&self, kind: Kind) -> &u32 {
        match kind {
            Kind::Sgpr => &self.sgprs,
            Kind::Vgpr => &self.vgprs,
            Kind::Agpr => &self.agprs,
        }
    }
}

impl IndexMut<Kind> for Counts {
    fn index_mut(&mut self, kind: Kind) -> &mut u32 {
        match kind {
            Kind::Sgpr => &mut self.sgprs,
            Kind::Vgpr => &mut self.vgprs,
            Kind::Agpr => &mut self.agprs,
        }
    }
}
