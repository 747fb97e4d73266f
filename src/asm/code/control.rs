//! The packed immediates of waits, delays, messages and hardware registers.

use std::fmt::Write;

use super::constants::hex;
use super::inst::{Spelled, name_at};
use crate::target::{Generation, SymbolKind, Target, feature};

/// A counter's name, its value, and the value that waits for nothing.
type Count = (&'static str, i64, i64);

/// Leaves out the counters that are not waited for, unless that is all of them.
fn counts(out: &mut String, counts: &[Count]) {
    let is_idle = counts.iter().all(|(_, count, most)| count == most);
    let shown = counts.iter().filter(|(_, count, most)| is_idle || count != most);
    for (index, (name, count, _)) in shown.enumerate() {
        _ = write!(out, "{}{name}({count})", if index == 0 { "" } else { " " });
    }
}

pub fn wait_counts(out: &mut String, target: &Target, value: i64) {
    let field = |name, shift: u32, most| (name, value >> shift & most, most);
    let split_vmcnt = ("vmcnt", value & 0xf | value >> 10 & 0x30, 0x3f);
    counts(
        out,
        &match target.generation() {
            Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => {
                [field("vmcnt", 0, 0xf), field("expcnt", 4, 7), field("lgkmcnt", 8, 0xf)]
            }
            Generation::Gfx9 => [split_vmcnt, field("expcnt", 4, 7), field("lgkmcnt", 8, 0xf)],
            Generation::Gfx10 => [split_vmcnt, field("expcnt", 4, 7), field("lgkmcnt", 8, 0x3f)],
            _ => [field("vmcnt", 10, 0x3f), field("expcnt", 0, 7), field("lgkmcnt", 4, 0x3f)],
        },
    );
}

pub fn dependency_counts(out: &mut String, target: &Target, value: i64) {
    const FIELDS: [(&str, i64); 7] = [
        ("depctr_hold_cnt", 0x0080),
        ("depctr_sa_sdst", 0x0001),
        ("depctr_va_vdst", 0xf000),
        ("depctr_va_sdst", 0x0e00),
        ("depctr_va_ssrc", 0x0100),
        ("depctr_va_vcc", 0x0002),
        ("depctr_vm_vsrc", 0x001c),
    ];
    let lacked = usize::from(!target.has(feature::GFX10_B_ENCODING));
    let known: i64 = FIELDS[lacked..].iter().map(|(_, mask)| mask).sum();
    if value & 0xffff & !known != 0 {
        return hex(out, value as u16);
    }
    let count = |(name, mask): (_, i64)| {
        (name, (value & mask) >> mask.trailing_zeros(), mask >> mask.trailing_zeros())
    };
    counts(out, &FIELDS.map(count)[lacked..]);
}

pub fn alu_delay(out: &mut String, value: i64) -> Spelled {
    #[rustfmt::skip]
    const DEPENDENCIES: &[&str] = &[
        "VALU_DEP_1", "VALU_DEP_2", "VALU_DEP_3", "VALU_DEP_4", "TRANS32_DEP_1", "TRANS32_DEP_2",
        "TRANS32_DEP_3", "FMA_ACCUM_CYCLE_1", "SALU_CYCLE_1", "SALU_CYCLE_2", "SALU_CYCLE_3",
    ];
    const SKIPS: &[&str] = &["NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];
    let fields = [
        ("instid0", value & 0xf, DEPENDENCIES),
        ("instskip", value >> 4 & 7, SKIPS),
        ("instid1", value >> 7 & 0xf, DEPENDENCIES),
    ];
    let mut separator = "";
    for (label, code, names) in fields.into_iter().filter(|field| field.1 != 0) {
        out.extend([separator, label, "(", name_at(names, code - 1)?, ")"]);
        separator = " | ";
    }
    out.extend(separator.is_empty().then_some('0'));
    Ok(())
}

pub fn hardware_register(out: &mut String, target: &Target, value: i64) {
    let (id, offset, width) = (value & 0x3f, value >> 6 & 0x1f, (value >> 11 & 0x1f) + 1);
    _ = match target.symbol(SymbolKind::HardwareRegister, id) {
        Some(name) => write!(out, "hwreg({name}"),
        None => write!(out, "hwreg({id}"),
    };
    if (offset, width) != (0, 32) {
        _ = write!(out, ", {offset}, {width}");
    }
    out.push(')');
}

pub fn message(out: &mut String, target: &Target, value: i64) {
    const GEOMETRY: [&str; 4] = ["NOP", "CUT", "EMIT", "EMIT_CUT"];
    const SYSTEM: [&str; 4] = ["ECC_ERR_INTERRUPT", "REG_RD", "HOST_TRAP_ACK", "TTRACE_PC"];
    let (id, operation, stream) = match target.generation() >= Generation::Gfx11 {
        true => (value & 0xff, 0, 0),
        false => (value & 0xf, (value >> 4 & 7) as usize, value >> 8 & 3),
    };
    _ = match (target.symbol(SymbolKind::Message, id), operation, stream) {
        (Some(name @ ("MSG_GS" | "MSG_GS_DONE")), 1..=3, _) => {
            write!(out, "sendmsg({name}, GS_OP_{}, {stream})", GEOMETRY[operation])
        }
        (Some(name @ "MSG_GS_DONE"), 0, 0) => write!(out, "sendmsg({name}, GS_OP_NOP)"),
        (Some(name @ "MSG_SYSMSG"), 1..=4, 0)
            if operation != 3 || target.generation() < Generation::Gfx9 =>
        {
            write!(out, "sendmsg({name}, SYSMSG_OP_{})", SYSTEM[operation - 1])
        }
        (Some(name), 0, 0) if !matches!(name, "MSG_GS" | "MSG_SYSMSG") => {
            write!(out, "sendmsg({name})")
        }
        _ if id | (operation as i64) << 4 | stream << 8 == value => {
            write!(out, "sendmsg({id}, {operation}, {stream})")
        }
        _ => write!(out, "{}", value as u32),
    };
}

/// Which operands `s_set_gpr_idx_on` moves.
pub fn index_mode(out: &mut String, value: i64) {
    if value as u32 > 0xf {
        return hex(out, value as u32);
    }
    let names = (0..).zip(["SRC0", "SRC1", "SRC2", "DST"]);
    let moved = Vec::from_iter(names.filter(|(bit, _)| value >> bit & 1 == 1).map(|it| it.1));
    _ = write!(out, "gpr_idx({})", moved.join(","));
}
