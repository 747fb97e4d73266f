//! Each operand against the slot that its opcode gives it: kind, flags, ties and register class.

use super::fault::{Check, Fault, require};
use super::site::Site;
use crate::analysis::reserved::Reserved;
use crate::mir::{Constraint, Operand, Props, Reg, RegFlags, RegOperand, VirtReg};
use crate::target::constants::Takes;
use crate::target::{
    ClassDesc, ClassFamily, InstKind, InstProps, OpName, OperandDesc, OperandType, PhysReg,
    RegBank, RegClass, SubReg, op,
};

/// Reports each faulty operand, and says whether there was none.
#[inline(never)]
pub fn check(site: &Site, reserved: &Reserved, mut report: impl FnMut(Fault)) -> bool {
    let (given, needed) = (site.inst.operands.len(), site.desc.num_operands());
    let explicit = || site.inst.operands.iter().filter(|operand| !operand.is_implicit()).count();
    let ends_early = |last: usize| site.inst.operands[last].is_implicit() && !is_variadic(site);
    if given < needed || needed.checked_sub(1).is_some_and(ends_early) {
        let cause = format!(
            "{} takes {needed} explicit operands, and has {}",
            site.inst.opcode,
            explicit()
        );
        report(Fault::new(cause).known_as("Too few operands"));
        return false;
    }
    let mut is_sound = true;
    let mut judge = |index, check: Check| {
        if let Err(fault) = check {
            report(fault.in_operand(index));
            is_sound = false;
        }
    };
    let (listed, surplus) = site.inst.operands.split_at(needed);
    for (index, (operand, slot)) in listed.iter().zip(site.desc.operands()).enumerate() {
        judge(index, check_listed(site, reserved, index, operand, slot));
    }
    for (index, operand) in (needed..).zip(surplus).filter(|(_, it)| !is_bare_implicit(it)) {
        judge(index, check_surplus(site, reserved, index, operand));
    }
    is_sound
}

/// The commonest operand, against which there is no rule once the opcode's slots are filled.
#[inline(always)]
fn is_bare_implicit(operand: &Operand) -> bool {
    let Operand::Reg(RegOperand { reg: Reg::Phys(_), sub: SubReg::NONE, tied: None, flags }) =
        *operand
    else {
        return false;
    };
    flags & (RegFlags::IMPLICIT | RegFlags::DEBUG | RegFlags::RENAMABLE) == RegFlags::IMPLICIT
}

#[inline]
fn is_variadic(site: &Site) -> bool {
    site.desc.props().contains(InstProps::VARIADIC)
}

#[inline(always)]
fn check_listed(
    site: &Site,
    reserved: &Reserved,
    index: usize,
    operand: &Operand,
    slot: OperandDesc,
) -> Check {
    match operand {
        Operand::Reg(reg) => {
            check_role(site, index, reg, slot)?;
            check_register(site, reserved, index, reg, Some(slot))
        }
        _ => check_constant(site, index, operand, slot),
    }
}

/// A variadic opcode's last slot stands for any number of operands of any kind.
fn is_open_ended(site: &Site, index: usize) -> bool {
    is_variadic(site) && index + 1 == site.desc.num_operands()
}

/// Whether a register belongs in this slot, and as a definition or as a use.
#[inline(always)]
fn check_role(site: &Site, index: usize, reg: &RegOperand, slot: OperandDesc) -> Check {
    if index < site.desc.num_defs() {
        return require(
            reg.is_def() && !reg.is_implicit(),
            "this operand is a result, and belongs before the `=`",
        );
    }
    if reg.flags.intersects(RegFlags::DEF | RegFlags::IMPLICIT) && !is_open_ended(site, index) {
        require(reg.is_use(), "this operand is an input, and belongs after the opcode")?;
        require(!reg.is_implicit(), "this operand cannot be `implicit`")?;
    }
    if matches!(
        slot.ty(),
        OperandType::Immediate | OperandType::PcRel | OperandType::Kimm32 | OperandType::Kimm64
    ) && !(site.desc.props().contains(InstProps::COMMON) && is_open_ended(site, index))
    {
        return Err(Fault::new("this operand cannot be a register")
            .known_as("Expected a non-register operand."));
    }
    match (slot.tied_to(), reg.tied.map(usize::from)) {
        (None, None) => Ok(()),
        (None, Some(_)) => require(false, "this operand cannot be tied"),
        (Some(wanted), tied) if tied != Some(wanted) => {
            Err(Fault::new(format!("this must be tied to operand {wanted}")))
        }
        (Some(def), _) => {
            let pair = reg.reg.phys().zip(site.inst.operands.get(def).and_then(Operand::phys));
            require(
                pair.is_none_or(|(used, defined)| used == defined),
                "tied operands must be the same register",
            )
        }
    }
}

#[inline(always)]
fn check_constant(site: &Site, index: usize, operand: &Operand, slot: OperandDesc) -> Check {
    let ty = slot.ty();
    let wants_register = ty == OperandType::Register
        && !is_open_ended(site, index)
        && operand.frame_index().is_none();
    if index < site.desc.num_defs() || slot.tied_to().is_some() || wants_register {
        return Err(
            Fault::new("this operand must be a register").known_as("Expected a register operand.")
        );
    }
    if site.desc.props().contains(InstProps::COMMON) {
        return Ok(());
    }
    require(
        !matches!(operand, Operand::Float { .. } | Operand::WideFloat { .. }),
        "a machine instruction takes a float's bits as an integer",
    )?;
    let is_immediate = operand.imm_with_any_flags().is_some();
    match ty {
        OperandType::Immediate | OperandType::Kimm32 | OperandType::Kimm64 => require(
            is_immediate || operand.frame_index().is_some(),
            "this operand must be an immediate",
        ),
        _ if takes_only_inline(site, ty)
            && !(is_immediate && site.legality().is_inline(operand, slot)) =>
        {
            Err(Fault::new("this operand takes no constant but an inline one")
                .known_as("Illegal immediate value for operand."))
        }
        _ => Ok(()),
    }
}

fn takes_only_inline(site: &Site, ty: OperandType) -> bool {
    ty == OperandType::InlineSplitBarrierInt32
        || (ty.source().is_some_and(|(takes, _)| takes != Takes::Literals)
            && is_checked_source(site, ty))
}

/// Whether this release's verifier looks at a source of this type.
fn is_checked_source(site: &Site, ty: OperandType) -> bool {
    use OperandType::*;
    let always = matches!(
        ty,
        RegImmInt32
            | RegImmFp32
            | RegImmFp32Deferred
            | RegImmV2fp32
            | RegInlineCInt16
            | RegInlineCInt32
            | RegInlineCInt64
            | RegInlineCFp16
            | RegInlineCFp32
            | RegInlineCFp64
            | RegInlineAcInt32
            | RegInlineAcFp32
            | RegInlineAcFp64
    );
    always || (ty.source().is_some() && site.release.checks_every_source_type())
}

#[inline(never)]
fn check_surplus(site: &Site, reserved: &Reserved, index: usize, operand: &Operand) -> Check {
    if operand.may_trail() || is_variadic(site) {
        return operand
            .as_reg()
            .map_or(Ok(()), |it| check_register(site, reserved, index, it, None));
    }
    let cause =
        format!("{} takes only {} explicit operands", site.inst.opcode, site.desc.num_operands());
    Err(Fault::new(cause).known_as("Extra explicit operand on non-variadic instruction"))
}

#[inline(always)]
fn check_register(
    site: &Site,
    reserved: &Reserved,
    index: usize,
    reg: &RegOperand,
    slot: Option<OperandDesc>,
) -> Check {
    let may_be_debug = || site.inst.is_debug() && reg.is_use();
    require(
        !reg.flags.contains(RegFlags::DEBUG) || may_be_debug(),
        "only a debug instruction has a `debug-use`",
    )?;
    if let Some(partner) = reg.tied.map(usize::from).filter(|_| index < site.desc.num_defs()) {
        let is_allowed = site.desc.operand(partner).map_or_else(
            || site.inst.operands.get(partner).is_some_and(Operand::is_implicit),
            |slot| slot.tied_to().is_some(),
        );
        require(is_allowed, "a result can be tied only as its opcode says, or to an implicit use")?;
    }
    let listed = slot.and_then(OperandDesc::class);
    let wanted = if site.release.tables_classes_by_processor() {
        listed
    } else {
        listed.map(|all| narrowed(site, all))
    };
    match reg.reg {
        Reg::NONE => return Ok(()),
        Reg::Phys(physical) => check_physical(site, reserved, physical, reg, wanted)?,
        Reg::Virt(virt) => check_virtual(site, virt, reg, wanted)?,
    }
    match slot.filter(|_| site.needs_aligned_vgprs).map(OperandDesc::ty) {
        Some(ty) if ty == OperandType::Register || is_checked_source(site, ty) => {
            check_alignment(site, reg)
        }
        _ => Ok(()),
    }
}

/// The part of an operand's class that this processor can use.
#[inline(never)]
fn narrowed(site: &Site, class: RegClass) -> RegClass {
    let desc = site.target.class(class);
    match vector_family(desc) {
        Some(ClassFamily::Vector) if !reaches_agprs(site) => {
            site.target.class_of_width(ClassFamily::Vgpr, desc.bits())
        }
        Some(family) if desc.bits() > 32 && site.target.needs_aligned_vgprs() => {
            site.target.class_of_width(family, desc.bits())
        }
        _ => None,
    }
    .unwrap_or(class)
}

#[inline]
fn vector_family(class: ClassDesc) -> Option<ClassFamily> {
    match (class.has_sgprs(), class.has_vgprs(), class.has_agprs()) {
        (false, true, false) => Some(ClassFamily::Vgpr),
        (false, false, true) => Some(ClassFamily::Agpr),
        (false, true, true) => Some(ClassFamily::Vector),
        _ => None,
    }
}

/// Memory instructions reach AGPRs from gfx90a on, unless two of their operands would have to agree
/// on it.
fn reaches_agprs(site: &Site) -> bool {
    let accesses = site.desc.props().intersects(InstProps::MAY_LOAD | InstProps::MAY_STORE)
        && !site.is(InstKind::VGPR_SPILL | InstKind::SGPR_SPILL);
    let has = |name| site.desc.index_of(name).is_some();
    let has_two_values = || {
        site.is(InstKind::DS | InstKind::FLAT)
            && (has(OpName::Data0) || has(OpName::Vdata))
            && (has(OpName::Vdst) || has(OpName::Data1))
    };
    !(accesses || site.is(InstKind::DS | InstKind::MIMG))
        || (site.target.has_gfx90a_insts() && !has_two_values())
}

#[inline(always)]
fn check_physical(
    site: &Site,
    reserved: &Reserved,
    physical: PhysReg,
    reg: &RegOperand,
    wanted: Option<RegClass>,
) -> Check {
    require(reg.sub.is_none(), "a physical register takes no sub-register index")?;
    if let Some(class) = wanted
        && !site.target.class(class).contains(physical)
    {
        return Err(outside_class(physical, class));
    }
    let is_renamable = reg.flags.contains(RegFlags::RENAMABLE)
        && !site.desc.props().contains(if reg.is_def() {
            InstProps::EXTRA_DEF_REG_ALLOC_REQ
        } else {
            InstProps::EXTRA_SRC_REG_ALLOC_REQ
        });
    require(
        !(is_renamable && reserved.contains(physical)),
        "a reserved register cannot be `renamable`",
    )
}

#[cold]
fn outside_class(reg: PhysReg, class: RegClass) -> Fault {
    let cause = format!("{reg} is not in {}, the class of this operand", class.lower_name());
    Fault::new(cause).known_as("Illegal physical register for instruction")
}

#[inline(never)]
fn check_virtual(site: &Site, virt: VirtReg, reg: &RegOperand, wanted: Option<RegClass>) -> Check {
    let keeps_nothing = reg.is_def() && reg.is_undef() && reg.sub.is_none();
    require(!keeps_nothing, "`undef` on a definition needs a sub-register index")?;
    let Some(class) = site.func.vregs[virt].class() else {
        return check_generic(site, virt, reg, wanted);
    };
    let (desc, name) = (site.target.class(class), || class.lower_name());
    if !desc.supports(reg.sub) {
        return Err(Fault::new(format!(
            "not every register in {} has a `{}`",
            name(),
            reg.sub.name()
        )));
    }
    let fits = |wanted| {
        if reg.sub.is_none() {
            desc.is_subclass_of(wanted)
        } else {
            desc.has_parts_in(reg.sub, wanted)
        }
    };
    match wanted {
        Some(wanted) if !fits(wanted) => {
            let part = if reg.sub.is_none() {
                String::new()
            } else {
                format!("the `{}` of ", reg.sub.name())
            };
            let cause = format!(
                "{part}{} does not lie within {}, the class of this operand",
                name(),
                wanted.lower_name()
            );
            Err(Fault::new(cause).known_as("Illegal virtual register for instruction"))
        }
        _ => Ok(()),
    }
}

fn check_generic(site: &Site, virt: VirtReg, reg: &RegOperand, wanted: Option<RegClass>) -> Check {
    let info = &site.func.vregs[virt];
    require(!reg.is_undef(), "a generic register cannot be `undef`")?;
    require(reg.sub.is_none(), "a generic register takes no sub-register index")?;
    // A debug value may outlive the definition of its register, which then never gets a bank or a
    // class.
    if !site.inst.is_debug_value() {
        require(
            !site.function_is(Props::SELECTED),
            "in a `selected` function every register needs a class",
        )?;
        let Some(ty) = info.ty else { return require(false, "a generic register needs a type") };
        let room = match info.constraint {
            Constraint::Bank(RegBank::Vcc) => 64,
            Constraint::Bank(_) => 1024,
            _ => u32::MAX,
        };
        require(ty.bits() <= room, "this type is wider than any register of its bank")?;
        let lacks_bank =
            info.constraint == Constraint::None && site.function_is(Props::REG_BANK_SELECTED);
        require(!lacks_bank, "in a `regBankSelected` function every register needs a bank")?;
    }
    require(wanted.is_none(), "this operand needs a register that has a class")
}

#[inline(never)]
fn check_alignment(site: &Site, reg: &RegOperand) -> Check {
    // It is split into two moves later, so its halves may lie anywhere.
    if site.inst.opcode == op::AV_MOV_B64_IMM_PSEUDO {
        return Ok(());
    }
    let Some(whole) = site.legality().class_of(reg.reg) else { return Ok(()) };
    let class =
        site.target.class(site.target.class(whole).sub_register_class(reg.sub).unwrap_or(whole));
    let aligned = vector_family(class).filter(|_| class.bits() > 32);
    let aligned = aligned.and_then(|family| site.target.class_of_width(family, class.bits()));
    let is_aligned = aligned.is_none_or(|aligned| class.is_subclass_of(aligned));
    require(is_aligned, "on this processor a tuple of vector registers must start on an even one")
}
