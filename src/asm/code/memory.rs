//! The modifiers of memory, image and export instructions.

use std::fmt::Write;

use super::inst::{Fields, NoSpelling, Spelled, name_at};
use crate::target::{Field, Generation, InstKind, SymbolKind, Target, feature};
use crate::text::push_integer;

pub fn offset(out: &mut String, fields: &Fields, field: Field, value: i64) {
    if value as u32 == 0 {
        return;
    }
    let is = |kinds| fields.desc.kind().intersects(kinds);
    let signed_bits = match (fields.target.generation(), field) {
        (Generation::Gfx12, Field::FlatOffset) => Some(24),
        (Generation::Gfx12, _) => is(InstKind::MUBUF | InstKind::MTBUF).then_some(24),
        _ if !is(InstKind::FLAT_GLOBAL | InstKind::FLAT_SCRATCH) => None,
        (Generation::Gfx10, _) => Some(12),
        _ => Some(13),
    };
    out.push_str(" offset:");
    push_integer(
        out,
        signed_bits.map_or(value & 0xffff, |bits| value << (64 - bits) >> (64 - bits)),
    );
}

pub fn cache_policy(out: &mut String, fields: &Fields, field: Field, value: i64) -> Spelled {
    const KNOWN_BITS: i64 = 0b1_0111;
    let target = fields.target;
    if value == 0 {
        return Ok(());
    } else if target.generation() >= Generation::Gfx12 {
        return scoped_policy(out, field, value);
    }
    let is_scalar = fields.desc.kind().contains(InstKind::SMRD);
    let words = match target.generation() {
        _ if target.has_gfx940_insts() => {
            [if is_scalar { " glc" } else { " sc0" }, " nt", "", " sc1"]
        }
        _ if target.has_gfx90a_insts() => [" glc", " slc", "", " scc"],
        Generation::Gfx10 | Generation::Gfx11 => [" glc", " slc", " dlc", ""],
        _ => [" glc", " slc", "", ""],
    };
    let bits = [1, 1 << 1, 1 << 2, 1 << 4].into_iter().zip(words);
    out.extend(bits.filter(|(bit, _)| value & bit != 0).map(|(_, word)| word));
    if value & !KNOWN_BITS != 0 {
        out.push_str(" /* unexpected cache policy bit */");
    }
    Ok(())
}

/// From gfx12 on, a policy is a temporal hint and a scope.
fn scoped_policy(out: &mut String, field: Field, value: i64) -> Spelled {
    const NON_VOLATILE: i64 = 1 << 5;
    const SCALE_OFFSET: i64 = 1 << 11;
    const LOADS: [&str; 6] = ["NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT"];
    const STORES: [&str; 7] = ["NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"];
    const ATOMICS: [&str; 7] =
        ["RETURN", "NT", "NT_RETURN", "CASCADE_RT", "CASCADE_RT", "CASCADE_NT", "CASCADE_NT"];
    let (hint, scope) = (value & 7, (value >> 3 & 3) as usize);
    if value & SCALE_OFFSET != 0 {
        out.push_str(" scale_offset");
    }
    let (kind, names): (_, &[_]) = match field {
        Field::LoadPolicy => ("LOAD", &LOADS),
        Field::StorePolicy => ("STORE", &STORES),
        _ => ("ATOMIC", &ATOMICS),
    };
    match (field, hint, scope) {
        (_, 0, _) => {}
        (Field::AtomicPolicy, 4.., ..2) => return Err(NoSpelling),
        (Field::LoadPolicy | Field::StorePolicy, 3, 3) => out.extend([" th:TH_", kind, "_BYPASS"]),
        _ => out.extend([" th:TH_", kind, "_", name_at(names, hint - 1)?]),
    }
    out.push_str(["", " scope:SCOPE_SE", " scope:SCOPE_DEV", " scope:SCOPE_SYS"][scope]);
    if value & NON_VOLATILE != 0 {
        out.push_str(" nv");
    }
    Ok(())
}

pub fn buffer_format(out: &mut String, target: &Target, value: i64) {
    const DEFAULT: i64 = 1;
    let names = if target.generation() >= Generation::Gfx10 {
        target.symbol(SymbolKind::UnifiedFormat, value).map(|name| vec![name])
    } else {
        let parts = [
            (SymbolKind::DataFormat, value & 0xf, DEFAULT),
            (SymbolKind::NumberFormat, value >> 4 & 7, 0),
        ];
        let stated = parts.into_iter().filter(|(_, part, default)| part != default);
        stated.map(|(kind, part, _)| target.symbol(kind, part)).collect()
    };
    _ = match names {
        _ if value == DEFAULT => return,
        Some(names) => write!(out, " format:[{}]", names.join(",")),
        None => write!(out, " format:{value}"),
    };
}

/// The pattern in which `ds_swizzle_b32` exchanges lanes.
pub fn swizzle(out: &mut String, target: &Target, value: u16) {
    let has_rotations = target.generation() >= Generation::Gfx9;
    let pattern = match value {
        0 => return,
        1..0x8000 => lane_masks(value),
        0x8000..0x8100 => {
            let [a, b, c, d] = [0, 2, 4, 6].map(|shift| value >> shift & 3);
            format!("QUAD_PERM,{a},{b},{c},{d}")
        }
        0xc000..0xe000 if has_rotations => {
            format!("ROTATE,{},{}", value >> 10 & 1, value >> 5 & 31)
        }
        0xe000.. if has_rotations => format!("FFT,{}", value & 31),
        _ => return out.extend([" offset:", &value.to_string()]),
    };
    _ = write!(out, " offset:swizzle({pattern})");
}

/// Each lane reads the one whose number is `(own & and | or) ^ xor`.
fn lane_masks(value: u16) -> String {
    let [and, or, xor] = [0, 5, 10].map(|shift| value >> shift & 31);
    let group = 32 - and;
    match (and, or, xor) {
        (31, 0, _) if xor.is_power_of_two() => format!("SWAP,{xor}"),
        (31, 0, 1..) if (xor + 1).is_power_of_two() => format!("REVERSE,{}", xor + 1),
        (..31, _, 0) if group.is_power_of_two() && or < group => format!("BROADCAST,{group},{or}"),
        _ => {
            let fate = |bit: u16| {
                let [of_zero, of_one] = [or, and | or].map(|lane| (lane ^ xor) >> bit & 1);
                ['0', 'p', 'i', '1'][usize::from(of_zero << 1 | of_one)]
            };
            format!("BITMASK_PERM,\"{}\"", String::from_iter((0..5).rev().map(fate)))
        }
    }
}

/// A modifier that is a name.
pub fn word(out: &mut String, target: &Target, field: Field, value: i64) -> Spelled {
    const DIMS: [&str; 8] =
        ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];
    match field {
        Field::Dim => out.extend([" dim:SQ_RSRC_IMG_", name_at(&DIMS, value)?]),
        Field::ExportTarget => match target.symbol(SymbolKind::ExportTarget, value & 0x3f) {
            Some(name) => out.extend([" ", name]),
            None => _ = write!(out, " invalid_target_{}", value & 0x3f),
        },
        _ if value == 0 => {}
        _ => out.push_str(if target.has(feature::R128_A16) { " a16" } else { " r128" }),
    }
    Ok(())
}
