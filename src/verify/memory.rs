//! Rules for instructions that reach memory, images among them.

use super::fault::{Check, Fault, require};
use super::site::Site;
use crate::mir::{Reg, RegOperand};
use crate::target::{
    Generation, ImageDim, ImageOperation, InstKind, InstProps, OpName, feature, op, reg,
};

/// In `cpol`: the offset counts in units of the access's size.
const SCALE_OFFSET: i64 = 1 << 11;

#[inline]
pub fn check(site: &Site) -> Check {
    let (target, props) = (site.target, site.desc.props());
    if site.is(InstKind::MIMG | InstKind::VIMAGE | InstKind::VSAMPLE) {
        check_image(site)?;
    }
    if !props.intersects(InstProps::MAY_LOAD | InstProps::MAY_STORE) {
        return Ok(());
    }
    if site.is(InstKind::SMRD)
        && props.contains(InstProps::MAY_STORE)
        && target.generation() == Generation::Gfx8
    {
        let is_m0 = site.reg(OpName::Soffset).is_none_or(|offset| offset.reg == Reg::Phys(reg::M0));
        require(is_m0, "on this processor a scalar store takes its offset from $m0")?;
    }
    if site.is(InstKind::FLAT) && !target.has(feature::FLAT_INST_OFFSETS) {
        require(
            site.field(OpName::Offset) == 0,
            "on this processor a flat access takes no offset",
        )?;
    }
    if site.is(InstKind::DS) && !target.has(feature::GDS) {
        require(site.field(OpName::Gds) == 0, "this processor has no GDS")?;
    }
    if site.release.checks_offset_scaling() && site.field(OpName::Cpol) & SCALE_OFFSET != 0 {
        require(target.has_gfx1250_insts(), "this processor cannot scale an offset")?;
    }
    if matches!(site.inst.opcode, op::DS_GWS_INIT | op::DS_GWS_SEMA_BR | op::DS_GWS_BARRIER) {
        check_even(site, OpName::Data0)?;
    }
    if target.has_gfx90a_insts() || site.is(InstKind::VGPR_SPILL) {
        return Ok(());
    }
    let is_agpr = |name| site.reg(name).is_some_and(|value| site.legality().is_agpr(value.reg));
    let moves_agpr = is_agpr(OpName::Vdst)
        || is_agpr(OpName::Vdata)
        || is_agpr(OpName::Data0)
        || is_agpr(OpName::Data1);
    require(!moves_agpr, "before gfx90a memory cannot be reached from an AGPR")
}

/// The hardware reads a pair here even where the operand is one register.
fn check_even(site: &Site, name: OpName) -> Check {
    let is_even = |operand: &RegOperand| match operand.reg {
        Reg::Phys(reg) => reg.index().is_multiple_of(2),
        Reg::Virt(_) => {
            site.bits_of(operand.reg).is_some_and(|bits| bits > 32)
                && (operand.sub.offset_bits() / 32).is_multiple_of(2)
        }
    };
    let is_aligned = !site.target.needs_aligned_vgprs() || site.reg(name).is_none_or(is_even);
    require(is_aligned, "on this processor this operand must be in an even register")
}

fn check_image(site: &Site) -> Check {
    let props = site.desc.props();
    let accesses = props.intersects(InstProps::MAY_LOAD | InstProps::MAY_STORE);
    require(
        !accesses || !site.inst.memory.is_empty(),
        "an image instruction needs a memory operand",
    )?;
    if !props.contains(InstProps::MAY_STORE) && site.named(OpName::Dmask).is_some() {
        let has_room = dwords_of(site, site.desc.index_of(OpName::Vdata))
            .is_none_or(|room| returned_dwords(site) <= room);
        require(has_room, "the result is too narrow for the channels that are asked for")?;
    }
    if site.is(InstKind::MIMG) {
        check_even(site, OpName::Vaddr)?;
    }
    match (site.named(OpName::Dim), site.inst.opcode.image_operation()) {
        (Some(_), Some(operation)) => check_address(site, operation),
        _ => Ok(()),
    }
}

fn dwords_of(site: &Site, index: Option<usize>) -> Option<usize> {
    Some(site.target.class(site.desc.operand(index?)?.class()?).bits() as usize / 32)
}

fn returned_dwords(site: &Site) -> usize {
    let channels = if site.is(InstKind::GATHER4) {
        4
    } else {
        site.field(OpName::Dmask).count_ones() as usize
    };
    let is_packed = site.field(OpName::D16) != 0 && !site.target.has(feature::UNPACKED_D16_VMEM);
    let status = site.field(OpName::Tfe) != 0 || site.field(OpName::Lwe) != 0;
    channels.div_ceil(if is_packed { 2 } else { 1 }) + usize::from(status)
}

fn check_address(site: &Site, operation: ImageOperation) -> Check {
    let dim = ImageDim::from_operand(site.field(OpName::Dim))
        .ok_or_else(|| Fault::new("`dim` is a number from 0 to 7"))?;
    let needed = address_dwords(site, operation, dim);
    let first = site.desc.index_of(OpName::Vaddr0);
    let resource = site.desc.index_of(OpName::Srsrc).or(site.desc.index_of(OpName::Rsrc));
    let Some(operands) = first.zip(resource).map(|(first, resource)| first..resource) else {
        return Ok(());
    };
    let given: usize = operands.clone().filter_map(|index| dwords_of(site, Some(index))).sum();
    // No tuple has 13 to 15 registers.
    let needed = if operands.len() == 1 && needed > 12 { 16 } else { needed };
    if given == needed {
        Ok(())
    } else {
        Err(Fault::new(format!("the address takes {needed} registers, and has {given}")))
    }
}

fn address_dwords(site: &Site, operation: ImageOperation, dim: ImageDim) -> usize {
    let a16_field = if site.target.has(feature::R128_A16) { OpName::R128 } else { OpName::A16 };
    let is_a16 = site.field(a16_field) != 0;
    let coordinates =
        if operation.coordinates { dim.coordinates } else { 0 } + usize::from(operation.level);
    let gradients = match operation.gradients {
        false => 0,
        // Each direction's gradients are packed on their own.
        true if operation.g16 || (is_a16 && !site.target.has(feature::G16)) => {
            (dim.gradients / 2).next_multiple_of(2)
        }
        true => dim.gradients,
    };
    operation.extra_arguments + gradients + coordinates.div_ceil(if is_a16 { 2 } else { 1 })
}
