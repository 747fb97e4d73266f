//! On gfx1250 a WMMA runs beside later VALU instructions. Only those count as time here, so `V_NOP`
//! fills it.

use super::Recognizer;
use super::pattern::*;
use super::processors::GFX1250;
use super::reach::Hazard;
use super::rule::{Pair, Rule, Shortfall, rule};
use super::search::{Site, Step};
use crate::mir::InstId;
use crate::target::OpName::{Src0, Src1, Src2, Vdst};
use crate::target::{Bank, LlcFault, OpName, PhysReg, op};

const DENSE: Pattern = XDL.any().except(SWMMAC);
const SPARSE: Pattern = XDL.any().except(WMMA);
const PLAIN_VALU: Pattern = VALU.any().except(TRANS.or(WMMA).or(SWMMAC));

#[rustfmt::skip]
const RULES: &[Rule] = &[
    //  First   Second      VALU instructions
    row(DENSE,  XDL.any(),  5).only_if(|it| it.first.passes() == 8 && feeds_factor(it)),
    row(DENSE,  XDL.any(),  9).only_if(|it| it.first.passes() == 16 && feeds_factor(it)),
    row(SPARSE, XDL.any(),  3).only_if(|it| it.first.passes() == 8 && feeds_factor(it)),
    row(SPARSE, XDL.any(),  5).only_if(|it| it.first.passes() == 16 && feeds_factor(it)),
    row(DENSE,  PLAIN_VALU, 4).only_if(|it| it.first.passes() == 8 && conflicts(it)),
    row(DENSE,  PLAIN_VALU, 8).only_if(|it| it.first.passes() == 16 && conflicts(it)),
    row(SPARSE, PLAIN_VALU, 2).only_if(|it| it.first.passes() == 8 && conflicts(it)),
    row(SPARSE, PLAIN_VALU, 4).only_if(|it| it.first.passes() == 16 && conflicts(it)),
];

const fn row(first: Pattern, second: Pattern, instructions: u32) -> Rule {
    rule(GFX1250, first, second, instructions).in_valu_instructions()
}

/// The operands that a matrix instruction reads all along: A, B, and a sparse one's index.
fn factors(class: Class) -> &'static [OpName] {
    if class.meets(SWMMAC) { &[Src0, Src1, Src2] } else { &[Src0, Src1] }
}

fn feeds_factor(Pair { first, second, .. }: Pair) -> bool {
    let is_factor = |result| factors(second.class).iter().any(|&it| second.overlaps(it, result));
    first.reg(Vdst).is_some_and(is_factor)
}

/// Whether the second reads or writes the first's result, or overwrites a factor of it.
fn conflicts(Pair { first, second, .. }: Pair) -> bool {
    let mut sources = second.inst().explicit_uses().filter_map(|source| source.reg.phys());
    let mut needed = factors(first.class).iter().chain(&[Vdst]);
    sources.any(|source| first.overlaps(Vdst, source))
        || second.reg(Vdst).is_some_and(|result| needed.any(|&it| first.overlaps(it, result)))
}

/// Whether any row can hold. The rows' own searches remember nothing, so they come second.
fn shares_with_running_wmma(second: Site) -> bool {
    const LONGEST: u8 = 9;
    let follows_wmma = |regs: &[PhysReg]| {
        second.is_reached(Hazard::WmmaRunning.of(regs), |[valus, ..], site| {
            let names = |&reg: &PhysReg| site.inst().reads(reg) || site.inst().writes(reg);
            *valus += u8::from(site.is(VALU));
            match site {
                _ if site.is(XDL) && regs.iter().all(names) => Step::Found,
                _ if *valus >= LONGEST => Step::EndPath,
                _ => Step::Onward,
            }
        })
    };
    let named = second.inst().regs().filter_map(|operand| operand.reg.phys());
    follows_wmma(&[]) && named.filter(|reg| reg.bank() == Bank::Vgpr).any(|it| follows_wmma(&[it]))
}

pub fn keep_apart(recognizer: &mut Recognizer, inst: InstId) {
    let (site, mut all) = (recognizer.code.site(inst), Shortfall::NONE);
    if !shares_with_running_wmma(site) {
        return;
    }
    for rule in RULES.iter().filter(|rule| rule.admits(site.class)) {
        let own = rule.shortfall(site);
        // llc stops at the first row that holds.
        all = all.max(match all.by_llc {
            0 => own,
            _ => {
                let right = own.right.max(own.by_llc);
                Shortfall { by_llc: 0, right, fault: LlcFault::SecondWmmaHazard }
            }
        });
    }
    for _ in 0..recognizer.settle(all, inst) {
        recognizer.before(inst).build(op::V_NOP_e32).emit();
    }
}
