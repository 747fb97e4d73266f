//! The hazards that the CDNA manuals list under "Dependency Resolution: Required Independent
//! Instructions".

use super::pattern::File::{Agpr, Vector, Vgpr};
use super::pattern::Regs::{Always, Named, Results, Sources, Written};
use super::pattern::*;
use super::processors::*;
use super::rule::Judged::{LastFound, LastMet, SlowestMet};
use super::rule::{Pair, Rule, rule};
use super::search::{Reenter, Site, Step};
use crate::analysis::timing::timing;
use crate::target::OpName::{Src0, Src1, Vdst};
use crate::target::reg::EXEC;
use crate::target::{LlcFault, Target};

const MEMORY: Class = VMEM.or(DS);
const TAKES_M0: Class = MESSAGE_OR_GDS.or(INDEXED_BY_M0).or(LDS_DMA);
const ACCVGPR_MOVE: Class = ACCVGPR_READ.or(ACCVGPR_WRITE);
const WRITES_AGPR: Class = MFMA.or(ACCVGPR_WRITE);
const VALU_OR_ASM_WRITES: Pattern = VALU.or(INLINE_ASM).with(Written);
const PLAIN_VALU_WRITES: Pattern = VALU.with(Written).except(MFMA.or(ACCVGPR_MOVE));
const NON_MFMA_WRITES: Pattern = VALU.with(Written).except(MFMA);
const NON_DOT_WRITES: Pattern = VALU.with(Written).except(MFMA.or(DOT));
const MFMA_RESULT: Pattern = MFMA.with(VDST);
const MEMORY_SOURCES: Pattern = MEMORY.with(Sources).among(Vgpr).except(TAKES_M0);
const OTHER_READS: Pattern = VALU.or(MEMORY).or(EXPORT).with(Sources).except(MFMA);
const OTHER_WRITES: Pattern = VALU.or(MEMORY).or(EXPORT).with(Results).except(MFMA);
const MOVED_RESULT: Pattern = ACCVGPR_WRITE.with(VDST);
const AGPR_READS: Pattern = MFMA.or(ACCVGPR_READ).with(Sources).among(Agpr);
const MOVED_AGPRS: Pattern = ACCVGPR_WRITE.with(Named(&[Vdst, Src0])).among(Agpr);
const CDNA2_TO_3: Processors = |it| CDNA2_ON(it) && !CDNA4(it);

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    //   Processors  First instruction           Second instruction                      Wait states
    rule(CDNA1,      VALU_OR_ASM_WRITES,         WRITES_AGPR.with(Always(EXEC)),                 4),
    rule(CDNA1,      VALU_OR_ASM_WRITES,         WRITES_AGPR.with(Sources).among(Vgpr),          2),
    rule(CDNA1,     MFMA_RESULT,              MFMA.with(Named(&[Src0, Src1])).among(Agpr),  4)
        .only_if(|it| !it.is_whole_result()).llc_looks(18, LastFound),
    rule(CDNA1,      MFMA_RESULT,                MFMA.with(SRC_C).among(Agpr),                   2)
        .only_if(|it| !it.is_whole_result()).llc_looks(18, LastFound),
    rule(CDNA1,      MFMA_RESULT,                ACCVGPR_READ.with(Sources).among(Agpr),        18)
        .needing(|it| by_passes(it.first, [4, 18, 10, 18])).llc_looks(18, SlowestMet),
    rule(CDNA1,      MFMA_RESULT,                ACCVGPR_WRITE.with(Results),                   15)
        .needing(|it| by_passes(it.first, [1, 15, 7, 15])).llc_looks(18, SlowestMet),
    rule(CDNA1,      MFMA.with(SRC_C),           ACCVGPR_WRITE.with(Results),                   13)
        .needing(|it| by_passes(it.first, [0, 13, 5, 13])).llc_looks(13, SlowestMet),
    rule(CDNA1,      MOVED_RESULT,               AGPR_READS,                                     3)
        .needing(|it| if it.is_src_c() { 1 } else { 3 }).llc_looks(18, LastFound),
    rule(CDNA1,      MOVED_RESULT,               MOVED_AGPRS,                                    3)
        .llc_looks(18, LastFound),
    rule(CDNA1,      ACCVGPR_READ.with(Written), MEMORY_SOURCES,                                 2),
    rule(CDNA1,      ACCVGPR_READ.with(Written), LDS_DMA.or(DS).with(Sources).among(Vgpr),       2)
        .llc_lacks(LlcFault::HazardOfM0Reader),
    rule(CDNA1,      PLAIN_VALU_WRITES,          MEMORY_SOURCES,                                 2)
        .across(ACCVGPR_MOVE),

    rule(CDNA2_ON,   NON_MFMA_WRITES,            MFMA.with(Always(EXEC)),                        4),
    rule(CDNA2_ON,   NON_DOT_WRITES,             MFMA.with(Sources),                             2)
        .llc_looks(19, LastFound),
    rule(CDNA2_ON,   DOT.with(VDST),             OTHER_READS,                                    3)
        .needing(|it| if is_same_opcode(it) && it.is_src_c() { 0 } else { 3 })
        .llc_looks(19, LastFound),
    rule(CDNA2_ON,   DOT.with(VDST),             OTHER_WRITES,                                   3)
        .needing(|it| if is_same_opcode(it) { 0 } else { 3 }).llc_looks(19, LastFound),
    rule(CDNA2_ON,   DGEMM.any(),                FMA_F64.any(),                                  2),
    rule(CDNA2,      VALU.with(Written),         MEMORY.with(Sources).among(Vector),             2)
        .across(DGEMM),
    rule(CDNA2_ON,   XDL.with(SRC_C),            OTHER_WRITES,                                  15)
        .needing(|it| by_passes(it.first, [1, 3, 7, 15])),
    rule(CDNA2_TO_3, MFMA_RESULT,                MFMA.with(Sources),                            19)
        .needing(after_result).llc_looks(19, LastMet),
    rule(CDNA2_TO_3, MFMA_RESULT,                OTHER_READS,                                   19)
        .needing(after_result),
    rule(CDNA2_TO_3, MFMA_RESULT,                OTHER_WRITES,                                  19)
        .needing(after_result),
    rule(CDNA4,      MFMA_RESULT,                MFMA.with(Sources),                            20)
        .needing(after_result).llc_looks(19, LastMet),
    rule(CDNA4,      MFMA_RESULT,                OTHER_READS,                                   20)
        .needing(after_result).llc_looks(19, LastFound),
    rule(CDNA4,      MFMA_RESULT,                OTHER_WRITES,                                  20)
        .needing(after_result).llc_looks(19, LastFound),
];

/// Where an MFMA runs.
#[derive(Clone, Copy)]
enum Unit {
    Xdl,
    Sgemm,
    Dgemm,
}

/// What the second instruction does with an MFMA's result.
#[derive(Clone, Copy)]
enum Access {
    /// An MFMA takes exactly those registers as its accumulator.
    SameC,
    /// An MFMA of this unit takes an accumulator that overlaps them.
    OverlappingC(Unit),
    /// An MFMA takes it as a factor, or the VALU reads it.
    Read,
    /// A memory access or an export reads it.
    MemoryRead,
    Write,
}

/// The wait states after an MFMA of 2, 4, 8 and 16 passes.
#[rustfmt::skip]
fn waits(target: &Target, first: Unit, access: Access) -> [u32; 4] {
    use {Access::*, Unit::*};
    let cdna = if CDNA4(target) { 4 } else if CDNA3_ON(target) { 3 } else { 2 };
    match (cdna, first, access) {
        (_, Dgemm, SameC)                     => [0, 4,  0,  0],
        (2, _,     SameC)                     => [0, 0,  0,  0],
        (_, _,     SameC)                     => [2, 0,  0,  0],

        (2, Xdl,   OverlappingC(Xdl))         => [2, 4,  8, 16],
        (4, Xdl,   OverlappingC(Xdl))         => [4, 6, 10, 18],
        (4, Xdl,   OverlappingC(_))           => [3, 6, 10, 18],
        (_, Xdl,   OverlappingC(_))           => [3, 5,  9, 17],
        (4, Xdl,   Read | MemoryRead | Write) => [5, 8, 12, 20],
        (_, Xdl,   Read | MemoryRead | Write) => [5, 7, 11, 19],

        (_, Sgemm | Dgemm, OverlappingC(Xdl)) => [0, 0,  0,  0],
        (_, Sgemm, OverlappingC(_))           => [2, 4,  8, 16],
        (_, Sgemm, Read | MemoryRead | Write) => [4, 6, 10, 18],

        (4, Dgemm, OverlappingC(_))           => [4, 4, 17, 17],
        (_, Dgemm, OverlappingC(_))           => [4, 4,  9,  9],
        (4, Dgemm, Read)                      => [6, 6, 19, 19],
        (_, Dgemm, Read | Write)              => [6, 6, 11, 11],
        (_, Dgemm, MemoryRead)                => [9, 9, 18, 18],
    }
}

fn after_result(pair: Pair) -> u32 {
    let unit = |site: Site| match site {
        _ if site.is(DGEMM) => Unit::Dgemm,
        _ if site.is(XDL) => Unit::Xdl,
        _ => Unit::Sgemm,
    };
    let second = pair.second;
    let is_write = pair.shared.operand.is_some_and(|index| index < second.desc().num_defs());
    let access = match second.is(MFMA) && pair.is_src_c() {
        true if pair.is_whole_result() => Access::SameC,
        true => Access::OverlappingC(unit(second)),
        false if is_write => Access::Write,
        false if second.is(MEMORY.or(EXPORT)) => Access::MemoryRead,
        false => Access::Read,
    };
    by_passes(pair.first, waits(second.target(), unit(pair.first), access))
}

fn by_passes(mfma: Site, [two, four, eight, sixteen]: [u32; 4]) -> u32 {
    match mfma.passes() {
        2 => two,
        4 => four,
        8 => eight,
        _ => sixteen,
    }
}

fn is_same_opcode(pair: Pair) -> bool {
    pair.first.inst().opcode == pair.second.inst().opcode
}

/// The wait states that fill `percent` of the time for which the last MFMA keeps its unit, so that
/// other waves can issue.
pub fn padding(mfma: Site, percent: u32) -> u32 {
    const LONGEST: u32 = 16;
    let (mut nearest, mut busy) = (LONGEST, 0);
    if mfma.code.func.info.occupancy >= 2 {
        mfma.walk_back(Reenter::Never, 0, |distance, site| {
            if site.is(MFMA) {
                (nearest, busy) = (nearest.min(*distance), timing(site.target(), site.inst()).busy);
            }
            *distance += site.wait_states;
            if site.is(MFMA) || *distance >= LONGEST { Step::EndPath } else { Step::Onward }
        });
    }
    (u32::from(busy) * percent / 100).saturating_sub(nearest)
}
