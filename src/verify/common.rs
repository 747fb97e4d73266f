//! Rules for every instruction, and for the opcodes that all targets have: copies, PHIs and inline
//! assembly.

use super::fault::{Check, Fault, require};
use super::site::Site;
use crate::mir::{AddressKind, InstFlags, MemFlags, Operand, Props, Reg, RegFlags, RegOperand};
use crate::target::{InstProps, op};

/// The bits of an `INLINEASM`'s second operand.
mod assembly {
    pub const MAY_LOAD: i64 = 1 << 3;
    pub const MAY_STORE: i64 = 1 << 4;

    /// How many operands follow a group's flag word.
    pub fn group_size(word: i64) -> usize {
        (word as usize & 0xffff) >> 3
    }
}

#[inline]
pub fn check_any(site: &Site) -> Check {
    let (inst, props) = (site.inst, site.desc.props());
    let may_opt_out =
        props.contains(InstProps::CONVERGENT) || !inst.flags.contains(InstFlags::NO_CONVERGENT);
    require(may_opt_out, "only a convergent instruction can be `noconvergent`")?;
    let accesses = inst.memory.iter().fold(MemFlags::empty(), |all, access| all | access.flags);
    let allows = |kind, prop, bit| !accesses.contains(kind) || may(site, prop, bit);
    require(
        allows(MemFlags::LOAD, InstProps::MAY_LOAD, assembly::MAY_LOAD),
        "this instruction cannot load",
    )?;
    require(
        allows(MemFlags::STORE, InstProps::MAY_STORE, assembly::MAY_STORE),
        "this instruction cannot store",
    )?;
    let is_numbered =
        inst.attachments.as_ref().is_some_and(|attached| attached.debug_number.is_some());
    require(
        !(is_numbered && props.contains(InstProps::META)),
        "what emits no code takes no `debug-instr-number`",
    )
}

fn may(site: &Site, prop: InstProps, assembly_bit: i64) -> bool {
    match site.inst.operands[..] {
        [_, Operand::Imm(flags), ..] if site.inst.is_inline_asm() => flags & assembly_bit != 0,
        _ => site.has_prop(prop),
    }
}

pub fn check(site: &Site) -> Check {
    match (site.inst.opcode, &site.inst.operands[..]) {
        (op::COPY, [Operand::Reg(to), Operand::Reg(from), ..]) => check_copy(site, to, from),
        (op::PHI, _) => check_phi(site),
        (op::REG_SEQUENCE, [Operand::Reg(whole), parts @ ..]) => check_sequence(site, whole, parts),
        (op::INSERT_SUBREG, [_, _, Operand::Reg(part), Operand::Imm(index), ..]) => {
            let bits =
                if part.sub.is_none() { site.bits_of(part.reg) } else { Some(part.sub.bits()) };
            let room = site.release.sub_register_from_number(*index).map(|sub| sub.bits());
            require(
                room.is_none() || bits <= room,
                "the inserted value is wider than its sub-register",
            )
        }
        (op::INLINEASM | op::INLINEASM_BR, operands) => check_assembly(site, operands),
        (op::DBG_VALUE, [_, _, _, _]) => {
            require(site.inst.debug_location.is_some(), "a debug value needs a `debug-location`")
        }
        _ => Ok(()),
    }
}

fn check_copy(site: &Site, to: &RegOperand, from: &RegOperand) -> Check {
    if site.release.refuses_copy_to_sgpr() && !site.function_is(Props::IS_SSA) {
        let legality = site.legality();
        let source = legality.class_of(from.reg).map(|class| site.target.class(class));
        if source.is_some_and(|it| it.is_vgpr() || it.is_agpr()) && legality.is_sgpr(to.reg) {
            let cause = "a copy cannot lead from a vector register to a scalar one";
            return Err(Fault::new(cause).known_as("illegal copy from vector register to SGPR"));
        }
    }
    match (site.type_of(to.reg), site.type_of(from.reg)) {
        (None, None) => Ok(()),
        (Some(one), Some(other)) => require(one == other, "a copy cannot change the type"),
        _ if !to.sub.is_none() || !from.sub.is_none() => Ok(()),
        (Some(ty), None) => check_copy_width(site, from.reg, ty.bits()),
        (None, Some(ty)) => check_copy_width(site, to.reg, ty.bits()),
    }
}

fn check_copy_width(site: &Site, untyped: Reg, bits: u32) -> Check {
    // A physical register is as wide as any class that holds it, as a lane mask in `$vcc` is one
    // bit wide.
    let fits = match untyped.phys() {
        Some(reg) => {
            site.release.classes_of(reg).any(|class| site.target.class(class).bits() == bits)
        }
        None => site.bits_of(untyped).is_none_or(|width| width == bits),
    };
    require(fits, "a copy cannot change the width")
}

pub fn check_phi(site: &Site) -> Check {
    let [Operand::Reg(result), inputs @ ..] = &site.inst.operands[..] else { return Ok(()) };
    require(!site.function_is(Props::NO_PHIS), "the header says `noPhis`")?;
    require(result.reg.virt().is_some(), "a PHI must define a virtual register")?;
    let (func, block) = (site.func, site.func.block_of(site.id));
    for pair in inputs.chunks(2) {
        let [Operand::Reg(value), Operand::Block(from)] = pair else {
            return require(false, "a PHI takes pairs of a register and a block");
        };
        let unfit = RegFlags::IMPLICIT | RegFlags::INTERNAL | RegFlags::EARLY_CLOBBER;
        require(
            !value.flags.intersects(unfit) && value.tied.is_none(),
            "a PHI's operands take no such flag",
        )?;
        if !func.has_edge(*from, block) {
            return Err(Fault::new(format!(
                "%bb.{} is not a predecessor of this block",
                func[*from].number
            )));
        }
    }
    Ok(())
}

fn check_sequence(site: &Site, whole: &RegOperand, parts: &[Operand]) -> Check {
    require(
        whole.reg.phys().is_none() && whole.sub.is_none(),
        "a sequence must define a whole virtual register",
    )?;
    let is_part = |pair: &[Operand]| match *pair {
        [Operand::Reg(_), Operand::Imm(index)] => {
            site.release.sub_register_from_number(index).is_some()
        }
        _ => false,
    };
    require(
        parts.chunks(2).all(is_part),
        "a sequence takes pairs of a register and a sub-register index",
    )
}

fn check_assembly(site: &Site, operands: &[Operand]) -> Check {
    let (flags, mut rest) = match operands {
        [Operand::Address(text), Operand::Imm(flags), rest @ ..]
            if text.kind == AddressKind::External =>
        {
            (*flags, rest)
        }
        _ => return require(false, "inline assembly starts with its text and its flags"),
    };
    require(flags >> site.release.assembly_flag_bits() == 0, "inline assembly has no such flag")?;
    while let [Operand::Imm(word), group @ ..] = rest {
        let after = group.get(assembly::group_size(*word)..);
        rest = after
            .ok_or_else(|| Fault::new("the last flag word promises more operands than follow"))?;
    }
    if let [Operand::Metadata(_), after @ ..] = rest {
        rest = after;
    }
    require(
        rest.iter().all(Operand::is_implicit),
        "only implicit registers can follow the last group of operands",
    )
}
