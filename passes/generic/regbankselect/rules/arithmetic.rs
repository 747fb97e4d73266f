//! Mappings that depend on the type. The scalar unit has nothing narrower than a dword, and the
//! vector unit little that is wider.

use super::super::mapping::{SGPR, VCC, VGPR};
use super::super::{Mapper, Mapping, Need, rewrite};
use crate::edit::generic::{DWORD, HALF, Node, S1, S16, V2S16, Value};
use crate::mir::{IntPredicate, Predicate};
use crate::target::RegBank::{self, Sgpr, Vcc, Vgpr};
use crate::target::{Generation, feature, op};

pub fn constant_in(bank: RegBank, result: Value) -> Mapping {
    Mapping::all(bank).then_if(result.ty == S1 && bank != Vcc, rewrite::make_as_dword)
}

pub fn integer(mapper: &Mapper, node: &Node) -> Option<Mapping> {
    Some(match (mapper.unit(node), node.result()?.ty) {
        (Sgpr, S16) => Mapping::all(Sgpr).then(rewrite::work_in_dwords),
        (Sgpr, V2S16) => Mapping::all(Sgpr).then(rewrite::work_unpacked),
        (Sgpr, _) => Mapping::all(Sgpr),
        _ => Mapping::per_lane().then_if(node.opcode == op::G_ABS, rewrite::abs_as_max),
    })
}

pub fn multiplication(mapper: &Mapper, node: &Node) -> Option<Mapping> {
    if node.result()?.bits() != 64 || mapper.unit(node) == Sgpr {
        integer(mapper, node)
    } else if mapper.cx.target.has_gfx1250_insts() {
        Some(Mapping::result_in(Vgpr))
    } else {
        Some(Mapping::of(&[Need::Halves, Need::Any]).then(rewrite::multiply_in_halves))
    }
}

/// Scalar factors are multiplied on the scalar unit, unless the whole takes one quick instruction.
pub fn multiply_add(mapper: &Mapper, node: &Node) -> Option<Mapping> {
    let by_parts = |needs| Mapping::of(needs).then(rewrite::multiply_then_add);
    Some(match (mapper.unit(node), mapper.unit_for(node.srcs.get(..2)?)) {
        (Sgpr, _) => by_parts(&[SGPR]),
        (_, Sgpr) if !mapper.cx.target.has(feature::FULL_RATE_64_OPS) => {
            by_parts(&[VGPR, VCC, SGPR, SGPR, VGPR])
        }
        _ => Mapping::per_lane(),
    })
}

pub fn carry_on(unit: RegBank) -> Mapping {
    match unit {
        Sgpr => Mapping::all(Sgpr).then(rewrite::carry_as_dword),
        _ => Mapping::per_lane(),
    }
}

pub fn logic(mapper: &Mapper, node: &Node) -> Option<Mapping> {
    let result = node.result()?;
    if result.bits() > 1 {
        return Some(logic_on(mapper.unit(node), result));
    }
    let has_source_in = |bank| node.srcs.iter().any(|&src| mapper.bank(src).unwrap_or(Vcc) == bank);
    let of_sources = || [Vgpr, Vcc].into_iter().find(|&bank| has_source_in(bank));
    Some(match mapper.bank(result).or_else(of_sources).unwrap_or(Sgpr) {
        Vcc => Mapping::all(Vcc),
        bank => Mapping::result_in(bank).then(rewrite::work_in_dwords),
    })
}

fn logic_on(unit: RegBank, result: Value) -> Mapping {
    match (unit, result.bits()) {
        (Sgpr, HALF) => Mapping::all(Sgpr).then(rewrite::work_in_dwords),
        (Vgpr, 64) => Mapping::of(&[Need::Halves, Need::Any]).then(rewrite::work_in_halves),
        _ => Mapping::all(unit),
    }
}

pub fn select_on(unit: RegBank, result: Value) -> Mapping {
    match (unit, result.bits()) {
        (Sgpr, _) => Mapping::all(Sgpr).then(rewrite::test_as_dword),
        (_, 64) => Mapping::of(&[Need::Halves, VCC, Need::Halves]).then(rewrite::work_in_halves),
        _ => Mapping::of(&[VGPR, VCC, VGPR]),
    }
}

pub fn comparison(mapper: &Mapper, node: &Node) -> Option<Mapping> {
    let target = mapper.cx.target;
    let has_scalar_form = match (mapper.func[node.id].predicate()?, node.source()?.bits()) {
        (Predicate::Int(_), DWORD) => true,
        (Predicate::Int(IntPredicate::Eq | IntPredicate::Ne), 64) => {
            target.generation() >= Generation::Gfx8
        }
        (Predicate::Float(_), HALF | DWORD) => target.has(feature::SALU_FLOAT),
        _ => false,
    };
    Some(match mapper.unit(node) {
        Sgpr if has_scalar_form => Mapping::all(Sgpr).then(rewrite::make_as_dword),
        _ => Mapping::of(&[VCC, VGPR]),
    })
}

pub fn extension(mapper: &Mapper, node: &Node) -> Option<Mapping> {
    let (result, [src]) = node.operands()?;
    let in_halves = |rewrite| Mapping::of(&[Need::Halves, Need::Any]).then(rewrite);
    Some(match (mapper.bank(src)?, result.ty.is_scalar() && result.bits() == 64) {
        (Sgpr, _) => Mapping::result_in(Sgpr),
        (_, true) if node.opcode == op::G_SEXT_INREG => in_halves(rewrite::extend_in_halves),
        (_, true) if src.bits() <= DWORD => in_halves(rewrite::extend_to_halves),
        (Vcc, _) => Mapping::result_in(Vgpr).then(rewrite::extend_lane_mask),
        _ => Mapping::result_in(Vgpr),
    })
}

/// Counting, finding or reversing bits.
pub fn bit_scan(mapper: &Mapper, node: &Node) -> Option<Mapping> {
    let src = node.source()?;
    let bank = mapper.bank_or_vector(src);
    Some(Mapping::all(bank).then_if(bank != Sgpr && src.bits() == 64, rewrite::scan_halves))
}
