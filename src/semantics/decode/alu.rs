//! The scalar and the vector ALU.

use super::Name;
use crate::semantics::Formula::{self, *};
use crate::semantics::Half::{High, Low};
use crate::semantics::Op::{self, *};
use crate::semantics::Order::{self, *};
use crate::semantics::{
    Alu, Conversion, Cube, Flag, Inverted, Kind, Operation, Packing, Relation, Rounding, Sad,
    Saved, Ty, Unit,
};

pub fn scalar(name: &str) -> Option<Operation> {
    let Name { stem, types } = Name::new(name);
    let exec = [("_SAVEEXEC", Saved::Old), ("_WREXEC", Saved::New)]
        .into_iter()
        .find_map(|(suffix, saved)| Some((stem.strip_suffix(suffix)?, saved)));
    let stem = exec.map_or(&*stem, |(stem, _)| stem);
    // The pseudos with a carry in a lane mask have no type.
    let types = if types.is_empty() { &[Ty::U32] } else { &types[..] };
    let mut alu = typed(Unit::Scalar, types)?;
    (alu.formula, alu.order, alu.flag) = scalar_row(stem, alu.source)?;
    if let Pack(..) = alu.formula {
        alu.source = Ty::U32;
    }
    Some(exec.map_or(Operation::Alu(alu), |(_, saved)| Operation::SaveExec(alu, saved)))
}

fn scalar_row(stem: &str, ty: Ty) -> Option<(Formula, Order, Flag)> {
    let is_word = !ty.is_float() && ty.bits == 32;
    let (formula, flag) = match stem {
        "CSELECT" => return Some((Formula::Select, Reversed, Flag::None)),
        "CMOV" | "CMOVK" => return Some((Formula::Select, AfterResult, Flag::None)),
        "BITSET0" | "BITSET1" => return Some((SetBit(stem == "BITSET1"), Reversed, Flag::None)),
        "MOVK" => (Move, Flag::None),
        "ADD" | "ADDK" | "UADDO" if is_word => (Apply(Add), Flag::Overflow),
        "SUB" | "USUBO" if is_word => (Apply(Sub), Flag::Overflow),
        "ADDC" | "ADD_CO" => (WithCarry(Add), Flag::Overflow),
        "SUBB" | "SUB_CO" => (WithCarry(Sub), Flag::Overflow),
        "LSHL1_ADD" | "LSHL2_ADD" | "LSHL3_ADD" | "LSHL4_ADD" => {
            (ShiftAdd(stem.as_bytes()[4] - b'0'), Flag::Overflow)
        }
        "MIN" if is_word => (Apply(Min), Flag::TookFirst),
        "MAX" if is_word => (Apply(Max), Flag::TookFirst),
        "MULK" => (Multiply, Flag::None),
        "AND" | "OR" | "XOR" | "XNOR" | "NOT" | "LSHL" | "LSHR" | "ASHR" => {
            (common_row(stem, ty)?, Flag::NonZero)
        }
        "ANDN1" => (Inverted(And, Inverted::First), Flag::NonZero),
        "ANDN2" => (Inverted(And, Inverted::Second), Flag::NonZero),
        "NAND" => (Inverted(And, Inverted::Result), Flag::NonZero),
        "ORN1" => (Inverted(Or, Inverted::First), Flag::NonZero),
        "ORN2" => (Inverted(Or, Inverted::Second), Flag::NonZero),
        "NOR" => (Inverted(Or, Inverted::Result), Flag::NonZero),
        "ABS" => (Abs, Flag::NonZero),
        "ABSDIFF" => (AbsDiff, Flag::NonZero),
        "BFE" => (ScalarExtract, Flag::NonZero),
        "BCNT0" | "BCNT1" => (Count(stem == "BCNT1"), Flag::NonZero),
        "WQM" => (WholeQuads, Flag::NonZero),
        "QUADMASK" => (QuadMask, Flag::NonZero),
        "BITCMP0" | "BITCMP1" => (TestBit(stem == "BITCMP1"), Flag::Result),
        "BITREPLICATE" => (Replicate, Flag::None),
        "BREV" => (Apply(Reverse), Flag::None),
        "FF0" | "FF1" => (FindLowest(stem == "FF1"), Flag::None),
        "FLBIT" => (FindHighest, Flag::None),
        "SEXT" => (Formula::Convert(Conversion::Plain), Flag::None),
        "INVERSE_BALLOT" => (Move, Flag::None),
        "PACK_LL" => (Pack(Low, Low), Flag::None),
        "PACK_LH" => (Pack(Low, High), Flag::None),
        "PACK_HL" => (Pack(High, Low), Flag::None),
        "PACK_HH" => (Pack(High, High), Flag::None),
        "CVT_HI" => (ConvertElement(1), Flag::None),
        _ => match stem.split_once('_') {
            Some(("CMP" | "CMPK", relation)) => (Apply(comparison(relation, ty)?), Flag::Result),
            _ => (common_row(stem, ty)?, Flag::None),
        },
    };
    Some((formula, AsWritten, flag))
}

pub fn vector(name: &str) -> Option<Operation> {
    if let Some(both) = name.strip_prefix("DUAL_") {
        let (x, y) = both.split_once("_X_")?;
        return Some(Operation::Dual(vector_alu(x)?, vector_alu(y)?));
    }
    if let Some(rest) = name.strip_prefix("S_") {
        return Some(Operation::Alu(Alu { unit: Unit::Scalar, ..vector_alu(rest)? }));
    }
    let wrap = if name.starts_with("CMPX_") { Operation::CompareExec } else { Operation::Alu };
    vector_alu(name).map(wrap)
}

fn vector_alu(name: &str) -> Option<Alu> {
    let Name { stem, mut types } = Name::new(name);
    let mut stem = stem.as_str();
    if stem.starts_with("CVT_F32_UBYTE") {
        types.extend([Ty::F32, Ty::U8]);
    }
    let mut alu = typed(Unit::Vector, &types)?;
    if let Some(rest) = stem.strip_prefix("PK_") {
        (stem, alu.packing) = (rest, Packing::Pair);
    }
    if let Some((rest, half)) = stem.split_once("_MIX") {
        // gfx1250's, with bfloat sources, are not modelled.
        if alu.source.kind != Kind::Float {
            return None;
        }
        alu.packing = Packing::Mixed(alu.result, if half == "HI" { High } else { Low });
        (stem, alu.result, alu.source) = (rest, Ty::F32, Ty::F32);
    }
    if let Some(count) = stem.strip_prefix("DOT") {
        alu.formula = Dot(count.trim_end_matches('C').parse().ok()?, alu.source);
        alu.source = *types.get(1)?;
        return Some(alu);
    }
    (alu.formula, alu.order, alu.flag) = vector_row(stem, alu)?;
    Some(alu)
}

fn vector_row(stem: &str, Alu { result, source: ty, .. }: Alu) -> Option<(Formula, Order, Flag)> {
    let formula = match stem {
        "ADD_CO" => return Some((Apply(Add), AsWritten, Flag::Overflow)),
        "SUB_CO" => return Some((Apply(Sub), AsWritten, Flag::Overflow)),
        "ADDC" => return Some((WithCarry(Add), AsWritten, Flag::Overflow)),
        "SUBB" => return Some((WithCarry(Sub), AsWritten, Flag::Overflow)),
        "MAD" if result.bits == 64 => return Some((MultiplyAdd, AsWritten, Flag::Overflow)),
        "DIV_SCALE" => return Some((Apply(DivScale), AsWritten, Flag::Scaled)),
        "FMAC" => return Some((Apply(Fma), BeforeResult, Flag::None)),
        "SUBREV" | "SUBREV_CO" | "SUBBREV" | "LSHLREV" | "LSHRREV" | "ASHRREV" => {
            let forward = stem.replace("REV", "");
            let (formula, _, flag) = vector_row(&forward, typed(Unit::Vector, &[result, ty])?)?;
            return Some((formula, Reversed, flag));
        }
        "ACCVGPR_READ" | "ACCVGPR_WRITE" | "ACCVGPR_MOV" => Move,
        "CNDMASK" => Formula::Select,
        "ADD_NC" => Apply(Add),
        "SUB_NC" => Apply(Sub),
        "MUL_LO" => Multiply,
        "MAD" | "MAD_NC" if !ty.is_float() => MultiplyAdd,
        "ADD3" => Nested(Add, Add),
        "OR3" => Nested(Or, Or),
        "XOR3" => Nested(Xor, Xor),
        "XAD" => Nested(Xor, Add),
        "AND_OR" => Nested(And, Or),
        "ADD_LSHL" => Nested(Add, Shl),
        "LSHL_ADD" => Nested(Shl, Add),
        "LSHL_OR" => Nested(Shl, Or),
        "MIN3" | "MIN3_NUM" => Nested(Min, Min),
        "MAX3" | "MAX3_NUM" => Nested(Max, Max),
        "MINMAX" => Nested(Min, Max),
        "MAXMIN" => Nested(Max, Min),
        "MINIMUM3" => Nested(Minimum, Minimum),
        "MAXIMUM3" => Nested(Maximum, Maximum),
        "MINIMUMMAXIMUM" => Nested(Minimum, Maximum),
        "MAXIMUMMINIMUM" => Nested(Maximum, Minimum),
        "MED3" => Median,
        "BFE" => Extract,
        "BFI" => Blend,
        "BFREV" => Apply(Reverse),
        "ALIGNBIT" => Align(1),
        "ALIGNBYTE" => Align(8),
        "PERM" => Permute,
        "BITOP3" => Bitop3,
        "BCNT" => CountAdd,
        "FFBL" => FindLowest(true),
        "FFBH" => FindHighest,
        "PACK" => Pack(Low, Low),
        "SAD" => Sad(Sad::Plain),
        "SAD_HI" => Sad(Sad::High),
        "MSAD" => Sad(Sad::Masked),
        "LERP" => Lerp,
        "ASHR_PK" => PackShifted,
        "SAT_PK" => PackSaturated,

        "FMA" => Apply(Fma),
        "MAD" | "MAC" | "MADAK" | "MADMK" => Mad,
        "MUL_LEGACY" => LegacyMul,
        "MAD_LEGACY" | "MAC_LEGACY" => LegacyMad,
        "FMA_LEGACY" | "FMAC_LEGACY" => LegacyFma,
        "MIN_LEGACY" => LegacyChoice(Relation::LT),
        "MAX_LEGACY" => LegacyChoice(Relation::GE),
        "RCP" | "RCP_IFLAG" => Reciprocal,
        "RSQ" => Apply(Rsq),
        "SQRT" => Apply(Sqrt),
        "EXP" => Apply(Exp2),
        "LOG" => Apply(Log2),
        "SIN" => Apply(Sin),
        "COS" => Apply(Cos),
        "FRACT" => Apply(Fract),
        "LDEXP" => Formula::Ldexp,
        "FREXP_MANT" => Apply(FrexpMantissa),
        "FREXP_EXP" => Apply(FrexpExponent),
        "DIV_FMAS" => Formula::DivFmas,
        "DIV_FIXUP" => Apply(DivFixup),
        "CUBEID" => Cube(Cube::Face),
        "CUBESC" => Cube(Cube::S),
        "CUBETC" => Cube(Cube::T),
        "CUBEMA" => Cube(Cube::MajorAxis),

        "CVT_FLR" => Formula::Convert(Conversion::Floor),
        "CVT_RPI" => Formula::Convert(Conversion::HalfUp),
        "CVT_NORM" => Formula::Convert(Conversion::Normalized),
        "CVT_OFF" => Formula::Convert(Conversion::Sixteenths),
        "CVT_SCALEF32_PK" if ty == Ty::F32 => ScaledPack,
        "CVT_SCALEF32_PK" => ScaledConvert,
        "CVT_PKNORM" => PackConvert(Conversion::Normalized),
        "CVT_PK" if ty.bits == 8 => UnpackConvert,
        "CVT_PK" if result == Ty::U8 => InsertByte,
        "CVT_PK" if !ty.is_float() => PackConvert(Conversion::Saturating),
        "CVT_PK" if result.is_float() && result != Ty::F16 && ty == Ty::F32 => {
            PackConvert(Conversion::Rounded(Rounding::NearestEven))
        }
        "CVT_PK" if ty == Ty::F32 => PackConvert(Conversion::Plain),
        _ => match (stem.split_once('_'), stem.strip_prefix("CVT_F32_UBYTE")) {
            (Some(("CMP" | "CMPX", relation)), _) => {
                return Some((Apply(comparison(relation, ty)?), AsWritten, Flag::Result));
            }
            (_, Some(byte)) => ConvertElement(byte.parse().ok()?),
            _ => common_row(stem, ty)?,
        },
    };
    Some((formula, AsWritten, Flag::None))
}

/// The stems that both units have.
fn common_row(stem: &str, ty: Ty) -> Option<Formula> {
    Some(match stem {
        "MOV" => Move,
        "NOT" => Not,
        "AND" => Apply(And),
        "OR" => Apply(Or),
        "XOR" => Apply(Xor),
        "XNOR" => Inverted(Xor, Inverted::Result),
        "LSHL" => Apply(Shl),
        "LSHR" | "ASHR" => Apply(Shr),
        "BFM" => Mask,
        "ADD" => Apply(Add),
        "SUB" => Apply(Sub),
        "MUL" if ty.is_float() => Apply(Mul),
        "MUL" => Multiply,
        "MUL_HI" => MultiplyHigh,
        "MIN" | "MIN_NUM" => Apply(Min),
        "MAX" | "MAX_NUM" => Apply(Max),
        "MINIMUM" => Apply(Minimum),
        "MAXIMUM" => Apply(Maximum),
        "FMAC" | "FMAAK" | "FMAMK" => Apply(Fma),
        "FLOOR" => Apply(RoundToIntegral(Rounding::Down)),
        "CEIL" => Apply(RoundToIntegral(Rounding::Up)),
        "TRUNC" => Apply(RoundToIntegral(Rounding::TowardZero)),
        "RNDNE" => Apply(RoundToIntegral(Rounding::NearestEven)),
        "CVT" => Formula::Convert(Conversion::Plain),
        "CVT_PKRTZ" | "CVT_PK_RTZ" => PackConvert(Conversion::Rounded(Rounding::TowardZero)),
        _ => return None,
    })
}

fn comparison(name: &str, ty: Ty) -> Option<Op> {
    let ordered = |name| match name {
        "LG" => Some(Relation::NE),
        "O" => Some(!Relation::UNORDERED),
        _ => Relation::from_name(name),
    };
    Some(Compare(match name {
        "CLASS" => return Some(Class),
        "F" => Relation::empty(),
        "T" | "TRU" => Relation::all(),
        "U" => Relation::UNORDERED,
        _ if ty.is_float() && name.starts_with('N') => !ordered(&name[1..])?,
        _ => ordered(name)?,
    }))
}

/// A move, at the first and the last of the types.
fn typed(unit: Unit, types: &[Ty]) -> Option<Alu> {
    let (result, source) = (*types.first()?, *types.last()?);
    let (formula, flag, order, packing) = (Move, Flag::None, AsWritten, Packing::Single);
    Some(Alu { unit, formula, result, source, flag, order, packing })
}
