//! Rules for the types of generic instructions.

use smallvec::SmallVec;

use super::common::check_phi;
use super::fault::{Check, Fault, require};
use super::site::Site;
use crate::mir::{
    AddressSpace, Element, FloatFormat, MemFlags, MemOperand, Operand, Ordering, Props, Type,
};
use crate::target::{InstProps, op};

/// Every class that `G_IS_FPCLASS` can ask about.
const FLOAT_CLASSES: i64 = (1 << 10) - 1;

pub fn check(site: &Site) -> Check {
    require(
        !site.function_is(Props::SELECTED),
        "a `selected` function has no generic instructions",
    )?;
    require(
        site.inst.regs().all(|reg| reg.reg.phys().is_none()),
        "a generic instruction takes no physical register",
    )?;
    let props = site.desc.props();
    if props.contains(InstProps::BRANCH) && !props.contains(InstProps::INDIRECT_BRANCH) {
        require(
            site.inst.operands.iter().any(|operand| operand.block().is_some()),
            "this branch needs a block",
        )?;
    }
    check_type_indices(site)?;
    let types: SmallVec<[Type; 8]> =
        site.inst.regs().filter_map(|reg| site.type_of(reg.reg)).collect();
    check_conversion(site, &types)?;
    check_arithmetic(site, &types)?;
    check_vector(site, &types)?;
    check_parts(site, &types)?;
    check_access(site, &types)
}

fn check_type_indices(site: &Site) -> Check {
    let mut bound = [None; 3];
    for (index, (operand, slot)) in site.inst.operands.iter().zip(site.desc.operands()).enumerate()
    {
        let Some(bound) = slot.generic_type_index().and_then(|at| bound.get_mut(usize::from(at)))
        else {
            continue;
        };
        let cause = match operand.as_reg().and_then(|reg| site.type_of(reg.reg)) {
            None => "this operand must be a register that has a type",
            Some(ty) if *bound.get_or_insert(ty) != ty => {
                "this operand must have the type of an earlier one"
            }
            Some(_) => continue,
        };
        return Err(Fault::new(cause).in_operand(index));
    }
    Ok(())
}

fn space(ty: Type) -> Option<AddressSpace> {
    if let Element::Pointer(space) = ty.element() { Some(space) } else { None }
}

fn same_lanes(one: Type, other: Type) -> Check {
    require(one.count() == other.count(), "the operands must have the same number of elements")
}

/// The immediate that ends the explicit operands.
fn last_immediate(site: &Site) -> Result<i64, Fault> {
    let last = site
        .desc
        .num_operands()
        .checked_sub(1)
        .and_then(|last| site.inst.operands.get(last)?.imm());
    last.ok_or_else(|| Fault::new("the last operand must be an immediate"))
}

fn check_conversion(site: &Site, types: &[Type]) -> Check {
    let &[to, from] = types else { return Ok(()) };
    let (spaces, widens) =
        ((space(to), space(from)), to.element().bits().cmp(&from.element().bits()));
    let (holds, cause) = match site.inst.opcode {
        op::G_BITCAST => {
            let is_recast =
                to != from && to.bits() == from.bits() && to.is_pointer() == from.is_pointer();
            return require(
                is_recast,
                "a bitcast gives another type of the same width, and keeps a pointer a pointer",
            );
        }
        op::G_INTTOPTR => {
            (matches!(spaces, (Some(_), None)), "this leads from an integer to a pointer")
        }
        op::G_PTRTOINT => {
            (matches!(spaces, (None, Some(_))), "this leads from a pointer to an integer")
        }
        op::G_ADDRSPACE_CAST => (
            matches!(spaces, (Some(to), Some(from)) if to != from),
            "this leads from one address space to another",
        ),
        op::G_SEXT | op::G_ZEXT | op::G_ANYEXT | op::G_FPEXT => {
            (spaces == (None, None) && widens.is_gt(), "an extension makes a number wider")
        }
        op::G_TRUNC | op::G_FPTRUNC => {
            (spaces == (None, None) && widens.is_lt(), "a truncation makes a number narrower")
        }
        op::G_IS_FPCLASS => (
            spaces == (None, None) && (0..=FLOAT_CLASSES).contains(&last_immediate(site)?),
            "this tests a number for a set of ten classes",
        ),
        _ => return Ok(()),
    };
    require(holds, cause)?;
    same_lanes(to, from)
}

fn check_arithmetic(site: &Site, types: &[Type]) -> Check {
    match (site.inst.opcode, types) {
        (op::G_CONSTANT | op::G_FCONSTANT, &[ty]) => require(
            !ty.is_vector() && constant_bits(site) == Some(ty.bits()),
            "the constant must be of the result's kind and width",
        ),
        (op::G_PHI, _) => {
            let is_uniform = types.len() == site.inst.regs().count() && all_equal(types);
            require(is_uniform, "a PHI's values must have its type")?;
            check_phi(site)
        }
        (op::G_ASSERT_SEXT | op::G_ASSERT_ZEXT | op::G_SEXT_INREG, &[_, source]) => {
            let is_inside =
                (1..i64::from(source.element().bits())).contains(&last_immediate(site)?);
            require(is_inside, "the width must be above 0 and below the source's")
        }
        (op::G_PTR_ADD, &[_, base, offset]) => {
            let Some(space) = space(base).filter(|_| space(offset).is_none()) else {
                return require(false, "this adds an integer to a pointer");
            };
            let is_buffer = matches!(
                space,
                AddressSpace::BUFFER_FAT_POINTER | AddressSpace::BUFFER_STRIDED_POINTER
            );
            let fits = offset.element().bits() == if is_buffer { 32 } else { space.pointer_bits() };
            let is_checked =
                site.release.checks_index_widths() && space != AddressSpace::BUFFER_RESOURCE;
            require(
                fits || !is_checked,
                "the offset must be as wide as the address space's indices",
            )
        }
        (op::G_PTRMASK, &[pointer, _, mask]) => {
            require(
                space(pointer).is_some() && space(mask).is_none(),
                "this masks a pointer with an integer",
            )?;
            same_lanes(pointer, mask)
        }
        (op::G_SELECT, &[result, condition, ..]) if condition.is_vector() => {
            same_lanes(result, condition)
        }
        (op::G_ICMP | op::G_FCMP, &[result, source, ..]) => same_lanes(result, source),
        (op::G_SHL | op::G_LSHR | op::G_ASHR | op::G_ROTL | op::G_ROTR, &[_, value, amount]) => {
            require(
                value.is_vector() == amount.is_vector(),
                "a vector is shifted by a vector, and a scalar by a scalar",
            )
        }
        (op::G_SBFX | op::G_UBFX, &[result, ..]) => {
            require(!result.is_vector(), "a bit field cannot come from a vector")
        }
        (op::G_BSWAP, &[result, _]) => {
            require(result.element().bits() % 16 == 0, "a swap takes pairs of bytes")
        }
        (op::G_SMIN | op::G_SMAX | op::G_UMIN | op::G_UMAX, &[result, ..])
            if site.release.narrows_generic_types() =>
        {
            require(space(result).is_none(), "pointers have no minimum or maximum")
        }
        (op::G_INTRINSIC, _) => check_intrinsic(site, InstProps::empty()),
        (op::G_INTRINSIC_W_SIDE_EFFECTS, _) => check_intrinsic(site, InstProps::SIDE_EFFECTS),
        (op::G_INTRINSIC_CONVERGENT, _) => check_intrinsic(site, InstProps::CONVERGENT),
        (op::G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS, _) => {
            check_intrinsic(site, InstProps::CONVERGENT | InstProps::SIDE_EFFECTS)
        }
        _ => Ok(()),
    }
}

fn constant_bits(site: &Site) -> Option<u32> {
    match (site.inst.opcode, site.inst.operands.get(site.desc.num_defs())?) {
        (op::G_CONSTANT, Operand::Int { bits, .. } | Operand::WideInt { bits, .. }) => Some(*bits),
        (op::G_FCONSTANT, Operand::WideFloat { bits, .. }) => Some(*bits),
        (op::G_FCONSTANT, Operand::Float { format, .. }) => Some(match format {
            FloatFormat::Half | FloatFormat::BFloat => 16,
            FloatFormat::Single => 32,
            FloatFormat::Double => 64,
        }),
        _ => None,
    }
}

fn check_intrinsic(site: &Site, promised: InstProps) -> Check {
    let Some(Operand::Intrinsic(intrinsic)) = site.inst.operands.get(site.inst.leading_defs())
    else {
        return require(false, "the first input must be an intrinsic");
    };
    let (is_convergent, has_effects) =
        (intrinsic.is_convergent(site.release), intrinsic.accesses_memory(site.release));
    if (is_convergent, has_effects)
        == (promised.contains(InstProps::CONVERGENT), promised.contains(InstProps::SIDE_EFFECTS))
    {
        return Ok(());
    }
    let convergent = if is_convergent { "_CONVERGENT" } else { "" };
    let effects = if has_effects { "_W_SIDE_EFFECTS" } else { "" };
    Err(Fault::new(format!(
        "in LLVM {} {} is a G_INTRINSIC{convergent}{effects}",
        site.release,
        intrinsic.name()
    )))
}

fn all_equal(types: &[Type]) -> bool {
    types.windows(2).all(|pair| pair[0] == pair[1])
}

fn fills(whole: Type, parts: &[Type]) -> bool {
    all_equal(parts)
        && u64::from(whole.bits()) == parts.iter().map(|part| u64::from(part.bits())).sum::<u64>()
}

fn check_vector(site: &Site, types: &[Type]) -> Check {
    let is_checked = site.release.checks_index_widths();
    match (site.inst.opcode, types) {
        (op::G_BUILD_VECTOR, &[vector, ref parts @ ..]) => {
            let holds = vector.is_vector()
                && fills(vector, parts)
                && parts.first() == Some(&Type::Single(vector.element()));
            require(holds, "a vector is built from one value of its element type for each element")
        }
        (op::G_BUILD_VECTOR_TRUNC, &[vector, first, ..]) => {
            let narrows =
                vector.is_vector() && !first.is_vector() && first.bits() > vector.element().bits();
            require(
                narrows && all_equal(&types[1..]),
                "the sources must be scalars of one type, wider than the elements",
            )
        }
        (op::G_CONCAT_VECTORS, &[vector, ref parts @ ..]) => {
            let count = parts.iter().map(|part| usize::from(part.count())).sum::<usize>();
            let joins =
                parts.len() > 1 && all_equal(parts) && parts.iter().all(|part| part.is_vector());
            require(
                joins && count == usize::from(vector.count()),
                "this joins two or more vectors of one type, with all their elements",
            )
        }
        (op::G_EXTRACT_VECTOR_ELT, &[element, vector, index])
        | (op::G_INSERT_VECTOR_ELT, &[vector, _, element, index])
            if is_checked =>
        {
            require(
                vector.is_vector() && !element.is_vector() && index.bits() == 32,
                "this takes a vector, an element and a 32-bit index",
            )
        }
        (op::G_SHUFFLE_VECTOR, &[result, one, other]) => {
            let Some(Operand::ShuffleMask(mask)) =
                site.inst.operands.iter().rfind(|operand| !operand.is_implicit())
            else {
                return require(false, "the last operand must be a `shufflemask`");
            };
            let mask = &site.func.side[*mask];
            let are_vectors =
                (result.is_vector() && one.is_vector()) || !site.release.narrows_generic_types();
            require(
                are_vectors && one == other && one.element() == result.element(),
                "a shuffle takes two vectors of its own element type",
            )?;
            let is_inside = mask.iter().flatten().all(|&index| index < 2 * u32::from(one.count()));
            require(
                is_inside && mask.len() == usize::from(result.count()),
                "the mask needs a source element for each of the result's",
            )
        }
        _ => Ok(()),
    }
}

fn check_parts(site: &Site, types: &[Type]) -> Check {
    match (site.inst.opcode, types) {
        (op::G_MERGE_VALUES, &[whole, ref parts @ ..]) => require(
            !types.iter().any(|ty| ty.is_vector()) && fills(whole, parts),
            "a merge fills a scalar with scalars of one type",
        ),
        (op::G_UNMERGE_VALUES, &[ref parts @ .., whole]) => {
            let suits = |part: &Type| {
                !part.is_vector()
                    || (whole.is_vector()
                        && (part.element() == whole.element() || space(whole).is_some()))
            };
            require(
                fills(whole, parts) && parts.iter().all(suits),
                "the results must be of one type, and together the source",
            )
        }
        (op::G_EXTRACT, &[part, whole]) | (op::G_INSERT, &[whole, _, part]) => {
            let end = last_immediate(site)?.saturating_add(part.bits().into());
            require(
                part.bits() < whole.bits() && end <= whole.bits().into(),
                "the part must lie within a wider whole",
            )
        }
        _ => Ok(()),
    }
}

fn check_access(site: &Site, types: &[Type]) -> Check {
    let (opcode, memory) = (site.inst.opcode, &site.inst.memory[..]);
    let reaches = |access: &MemOperand, pointer: Type, kind| {
        pointer == Type::Single(Element::Pointer(access.space))
            && access.flags & (MemFlags::LOAD | MemFlags::STORE) == kind
    };
    match (opcode, types) {
        (op::G_LOAD | op::G_STORE | op::G_SEXTLOAD | op::G_ZEXTLOAD, &[value, pointer]) => {
            require(pointer.is_pointer(), "the address must be a pointer")?;
            let [access] = memory else { return require(false, "this takes one memory operand") };
            let extends = matches!(opcode, op::G_SEXTLOAD | op::G_ZEXTLOAD);
            let fits = |held: Type| {
                if extends { held.bits() < value.bits() } else { held.bytes() <= value.bytes() }
            };
            require(access.ty.is_none_or(fits), "the memory operand is too wide for the value")?;
            let one_way = if opcode == op::G_STORE { Ordering::Acquire } else { Ordering::Release };
            let is_unfit = access
                .ordering
                .is_some_and(|ordering| ordering == one_way || ordering == Ordering::AcqRel);
            require(!is_unfit, "a load cannot release, nor a store acquire")
        }
        (op::G_MEMCPY | op::G_MEMCPY_INLINE | op::G_MEMMOVE, &[to, from, _]) => {
            let holds = matches!(memory, [store, load]
                if reaches(store, to, MemFlags::STORE) && reaches(load, from, MemFlags::LOAD));
            require(
                holds,
                "this takes a store and then a load, each in its pointer's address space",
            )
        }
        (op::G_MEMSET | op::G_BZERO, &[to, ..]) => require(
            matches!(memory, [store] if reaches(store, to, MemFlags::STORE)),
            "this takes one store, in its pointer's address space",
        ),
        (op::G_DYN_STACKALLOC, &[pointer, size]) => {
            last_immediate(site)?;
            require(
                pointer.is_pointer() && size.is_scalar(),
                "this takes a size and gives a pointer",
            )
        }
        _ => Ok(()),
    }
}
