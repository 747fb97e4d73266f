//! The modifiers of vector ALU instructions: packed, DPP, SDWA, interpolation and matrix.

use std::fmt::{Display, Write};

use super::inst::{Fields, NoSpelling, Spelled, name_at};
use crate::target::{Field, InstKind, OpName};

/// The bits of a packed source's modifiers.
const NEG_LO: i64 = 1;
const NEG_HI: i64 = 1 << 1;
const OP_SEL: i64 = 1 << 2;
/// Where a result has a half, `src0`'s stands for that.
const OP_SEL_HI: i64 = 1 << 3;

const SOURCES: [(OpName, OpName); 3] = [
    (OpName::Src0, OpName::Src0Modifiers),
    (OpName::Src1, OpName::Src1Modifiers),
    (OpName::Src2, OpName::Src2Modifiers),
];

pub fn write(out: &mut String, fields: &Fields, field: Field, name: &str, value: i64) -> Spelled {
    let pick = |names: &[&'static str]| name_at(names, value);
    let has = |source: usize, bit| fields.named(SOURCES[source].1).unwrap_or(0) & bit != 0;
    match field {
        Field::OpSel => per_source(out, fields, "op_sel", OP_SEL, None),
        Field::OpSelWithResult => {
            let has_result =
                [OpName::Vdst, OpName::Sdst].iter().any(|&it| fields.named(it).is_some());
            per_source(out, fields, "op_sel", OP_SEL, has_result.then(|| has(0, OP_SEL_HI)));
        }
        Field::OpSelHi => per_source(out, fields, "op_sel_hi", OP_SEL_HI, None),
        Field::NegLo => per_source(out, fields, "neg_lo", NEG_LO, None),
        Field::NegHi => per_source(out, fields, "neg_hi", NEG_HI, None),
        Field::ByteOpSel => bits(out, "op_sel", [has(0, OP_SEL), has(0, OP_SEL_HI)], false),
        Field::PermlaneOpSel => bits(out, "op_sel", [has(0, OP_SEL), has(1, OP_SEL)], false),
        Field::DppCtrl => lane_pattern(out, fields, value)?,
        Field::Dpp8 => list(out, "dpp8", (0..8).map(|lane| value >> (3 * lane) & 7)),
        // DPP8 has the bit in its opcode's second byte.
        Field::Fi => out.extend(matches!(value, 1 | 0xea).then_some(" fi:1")),
        Field::SdwaSelect => {
            let parts = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
            out.extend([name, ":", pick(&parts)?]);
        }
        Field::SdwaUnused => {
            out.extend(["dst_unused:UNUSED_", pick(&["PAD", "SEXT", "PRESERVE"])?])
        }
        Field::InterpSlot => match pick(&["p10", "p20", "p0"]) {
            Ok(slot) => out.push_str(slot),
            Err(NoSpelling) => _ = write!(out, "invalid_param_{value}"),
        },
        Field::Attr => _ = write!(out, "attr{value}"),
        Field::AttrChannel => out.push_str([".x", ".y", ".z", ".w"][value as usize & 3]),
        _ if value == 0 => {}
        Field::Omod => out.push_str(pick(&["", " mul:2", " mul:4", " div:2"])?),
        Field::BoundCtrl => out.push_str(" bound_ctrl:1"),
        Field::Bitop3 => match value as u8 {
            table @ ..=10 => _ = write!(out, " bitop3:{table}"),
            table => _ = write!(out, " bitop3:{table:#x}"),
        },
        Field::Blgp if fields.target.has_gfx940_insts() && is_double_mfma(fields) => {
            bits(out, "neg", [1, 2, 4].map(|bit| value & bit != 0), false);
        }
        Field::Blgp => _ = write!(out, " blgp:{value}"),
        Field::IndexKey => _ = write!(out, " index_key:{}", value & 7),
        Field::MatrixFormat => {
            out.extend([" ", name, ":MATRIX_FMT_", pick(&["FP8", "BF8", "FP6", "BF6", "FP4"])?]);
        }
        Field::MatrixScale => out.extend([" ", name, ":MATRIX_SCALE_", pick(&["ROW0", "ROW1"])?]),
        Field::MatrixScaleFormat => {
            out.extend([" ", name, ":MATRIX_SCALE_FMT_", pick(&["E8", "E5M3", "E4M3"])?]);
        }
        _ => return Err(NoSpelling),
    }
    Ok(())
}

fn is_double_mfma(fields: &Fields) -> bool {
    fields.inst.opcode.name().starts_with("V_MFMA_F64")
}

fn list(out: &mut String, name: &str, items: impl IntoIterator<Item: Display>) {
    out.extend([name, ":"]);
    for (index, item) in items.into_iter().enumerate() {
        _ = write!(out, "{}{item}", if index == 0 { '[' } else { ',' });
    }
    out.push(']');
}

/// Left out if each is `default`.
fn bits(out: &mut String, name: &str, bits: impl IntoIterator<Item = bool> + Clone, default: bool) {
    if bits.clone().into_iter().any(|bit| bit != default) {
        out.push(' ');
        list(out, name, bits.into_iter().map(u8::from));
    }
}

/// One bit of each source's modifiers, then perhaps the result's.
fn per_source(out: &mut String, fields: &Fields, name: &str, bit: i64, result: Option<bool>) {
    let kind = fields.desc.kind();
    let is_matrix = kind.intersects(InstKind::WMMA | InstKind::SWMMAC);
    let sources = SOURCES.iter().take_while(|it| is_matrix || fields.named(it.0).is_some());
    let set = sources.map(|it| fields.named(it.1).unwrap_or(0) & bit != 0);
    bits(out, name, set.chain(result), bit == OP_SEL_HI && kind.contains(InstKind::PACKED));
}

fn lane_pattern(out: &mut String, fields: &Fields, value: i64) -> Spelled {
    let (name, amount) = match value {
        0..=0xff => {
            list(out, "quad_perm", [0, 2, 4, 6].map(|shift| value >> shift & 3));
            return Ok(());
        }
        0x101..=0x10f => ("row_shl", Some(value & 0xf)),
        0x111..=0x11f => ("row_shr", Some(value & 0xf)),
        0x121..=0x12f => ("row_ror", Some(value & 0xf)),
        0x130 => ("wave_shl", Some(1)),
        0x134 => ("wave_rol", Some(1)),
        0x138 => ("wave_shr", Some(1)),
        0x13c => ("wave_ror", Some(1)),
        0x140 => ("row_mirror", None),
        0x141 => ("row_half_mirror", None),
        0x142 => ("row_bcast", Some(15)),
        0x143 => ("row_bcast", Some(31)),
        0x150..=0x15f if fields.target.has_gfx90a_insts() => ("row_newbcast", Some(value & 0xf)),
        0x150..=0x15f => ("row_share", Some(value & 0xf)),
        0x160..=0x16f => ("row_xmask", Some(value & 0xf)),
        _ => return Err(NoSpelling),
    };
    out.push_str(name);
    if let Some(amount) = amount {
        _ = write!(out, ":{amount}");
    }
    Ok(())
}
