//! The hazards that the ISA manuals list under "Manually Inserted Wait States (NOPs)".

use super::pattern::File::{Scalar, Vector, Vgpr};
use super::pattern::Regs::{Always, Inputs, Named, Reading, Results, Sources, Touched, Written};
use super::pattern::*;
use super::processors::*;
use super::rule::{Pair, Rule, rule};
use crate::target::abi::hardware_field::TRAP_STATUS;
use crate::target::reg::{EXEC, M0, VCC};
use crate::target::{OpName, feature};

const VALU_WRITES: Pattern = VALU.with(Written);
const SALU_WRITES: Pattern = SALU.with(Written);
const STORED_DATA: Pattern = WIDE_STORE.with(Named(&[OpName::Vdata]));
const LANE_SELECT: Pattern = READLANE.or(WRITELANE).with(Named(&[OpName::Src1])).among(Scalar);
const READS_A_LANE: Class = READLANE.or(READFIRSTLANE);
/// Inline assembly may hold any VALU instruction.
const VALU_OR_ASM: Class = VALU.or(INLINE_ASM);
const NSA_BUG: Processors = |it| it.has(feature::NSA_TO_VMEM_BUG);

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    //   Processors  First instruction           Second instruction                      Wait states
    rule(GFX6_TO_9,  SETREG.any(),               GETREG.any(),                                   2)
        .only_if(same_register),
    rule(GFX6_TO_7,  SETREG.any(),               SETREG.any(),                                   1)
        .only_if(same_register),
    rule(GFX8_TO_9,  SETREG.any(),               SETREG.any(),                                   2)
        .only_if(same_register),
    rule(GFX8_TO_9,  SETREG.any(),               RFE.any(),                                      1)
        .only_if(sets_trap_status),
    rule(GFX6,       VALU_WRITES,                SMEM.with(Inputs),                              4),
    rule(GFX6,       SALU_WRITES,                BUFFER_SMEM.with(Inputs),                       4),
    rule(GFX8_TO_9,  VALU_WRITES,                VMEM.with(Inputs).among(Scalar),                5),
    rule(GFX6_TO_9,  VALU_WRITES,                LANE_SELECT,                                    4),
    rule(GFX6_TO_9,  VALU_WRITES,                DIV_FMAS.with(Always(VCC)),                     4),
    rule(GFX6_TO_9,  ANY.with(Written),          DPP.with(Inputs).among(Vgpr),                   2),
    rule(GFX6_TO_9,  VALU_WRITES,                DPP.with(Always(EXEC)),                         5),
    rule(GFX7_TO_9,  STORED_DATA,                VALU.with(Results).among(Vector),               1),
    rule(GFX7_TO_9,  STORED_DATA,                INLINE_ASM.with(Written).among(Vector),         1),
    rule(GFX8_TO_9,  SALU_WRITES,                MESSAGE_OR_GDS.with(Always(M0)),                1),
    rule(GFX9,       SALU_WRITES,                INDEXED_BY_M0.or(LDS_DMA).with(Always(M0)),     1),

    rule(CDNA3_ON,   STORED_DATA,                VALU.with(Results).among(Vector),               2),
    rule(CDNA3_ON,   STORED_DATA,                INLINE_ASM.with(Written).among(Vector),         2),
    rule(CDNA3_ON,   TRANS.with(VDST),           VALU.with(Sources).except(TRANS),               1),
    rule(CDNA3_ON,   PARTIAL_RESULT.with(VDST),  VALU_OR_ASM.with(Touched),                      1),
    rule(CDNA3_ON,   INLINE_ASM.with(Written),   VALU_OR_ASM.with(Touched),                      1),
    rule(CDNA3_ON,   VALU_WRITES,                VALU.with(Sources).among(Scalar),               2),
    rule(CDNA3_ON,   VALU_WRITES,                VALU.with(Reading(VCC)),                        2),
    rule(CDNA3_ON,   VALU_WRITES,                READS_A_LANE.with(Named(&[OpName::Src0])),      1),
    rule(CDNA3_ON,   VALU_WRITES,                READS_A_LANE.or(WRITELANE).with(Always(EXEC)),  4),
    rule(CDNA4,      VALU_WRITES,                PERMLANE.with(Sources).among(Vgpr),             2),
    rule(CDNA4,      VCMPX.any(),                PERMLANE.any(),                                 4),

    rule(NSA_BUG,    LONG_NSA.any(),             ODD_OFFSET.any(),                               1),
    rule(GFX10,      FLOAT_ATOMIC.any(),         DENORM_MODE.any(),                              3)
        .unless(VALU.or(WAITCNT)),
];

fn same_register(pair: Pair) -> bool {
    pair.first.hardware_register() == pair.second.hardware_register()
}

fn sets_trap_status(pair: Pair) -> bool {
    pair.first.hardware_register() == Some(TRAP_STATUS)
}
