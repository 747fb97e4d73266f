//! The banks that each opcode works in, by the banks of its sources.

use smallvec::{SmallVec, smallvec};

use super::Mapper;
use crate::edit::generic::{DWORD, Node, S1, S16, S64, V2S16, Value};
use crate::mir::{AddressSpace, Align, IntPredicate, MemBase, MemFlags, Predicate};
use crate::target::RegBank::{self, Agpr, Sgpr, Vcc, Vgpr};
use crate::target::{Generation, Opcode, feature, op};

pub struct InstructionMapping {
    pub results: RegBank,
    /// None for a source that will do in the bank that it is in.
    pub sources: SmallVec<[Option<RegBank>; 4]>,
    pub rewrite: Rewrite,
}

/// What else it takes for the instruction to work in those banks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rewrite {
    Nothing,
    /// A scalar boolean is made as a dword.
    ResultAsDword,
    /// A scalar condition is tested as a dword.
    ConditionAsDword,
    /// The bank has no such operation on less than a dword.
    InDwords,
    /// Vector registers are worked on a dword at a time.
    InHalves,
    /// An extension of a lane mask, or to 64 bits in vector registers.
    Extension,
    /// The bank has no load of that size, and takes pieces of so many bits.
    LoadsOf(u32),
}

type Rule = fn(&Mapper, &Node) -> Option<InstructionMapping>;

pub fn of(opcode: Opcode) -> Option<Rule> {
    Some(match opcode {
        op::G_SELECT => select,
        op::G_ICMP | op::G_FCMP => compare,
        op::G_AND | op::G_OR | op::G_XOR => logic,
        op::G_SHL | op::G_LSHR | op::G_ASHR => shift,
        op::G_PTR_ADD => |mapper, node| Some(InstructionMapping::all(node, mapper.unit(node))),
        op::G_FPEXT => float_extension,
        op::G_CONSTANT | op::G_FCONSTANT | op::G_IMPLICIT_DEF | op::G_FRAME_INDEX => constant,
        op::G_TRUNC
        | op::G_BITCAST
        | op::G_INTTOPTR
        | op::G_PTRTOINT
        | op::G_EXTRACT
        | op::G_FNEG
        | op::G_FABS => as_source,
        op::G_ASSERT_ZEXT | op::G_ASSERT_SEXT | op::G_ASSERT_ALIGN => as_source,
        op::G_ANYEXT | op::G_ZEXT | op::G_SEXT | op::G_SEXT_INREG => extension,
        op::G_MERGE_VALUES | op::G_UNMERGE_VALUES | op::G_BUILD_VECTOR | op::G_CONCAT_VECTORS => {
            regrouping
        }
        op::G_LOAD | op::G_ZEXTLOAD => load,
        op::G_STORE => store,
        _ => return None,
    })
}

impl InstructionMapping {
    /// The results and the sources all in `bank`.
    fn all(node: &Node, bank: RegBank) -> Self {
        Self { sources: smallvec![Some(bank); node.srcs.len()], ..Self::results(bank) }
    }

    /// The results in `bank`, and the sources where they are.
    fn results(bank: RegBank) -> Self {
        Self { results: bank, sources: SmallVec::new(), rewrite: Rewrite::Nothing }
    }

    fn with(self, rewrite: Rewrite) -> Self {
        Self { rewrite, ..self }
    }
}

impl Mapper<'_> {
    fn are_scalar<'a>(&self, values: impl IntoIterator<Item = &'a Value>) -> bool {
        values.into_iter().all(|&value| matches!(self.bank(value), None | Some(Sgpr)))
    }

    /// The scalar unit does the work if no operand varies by lane.
    fn unit(&self, node: &Node) -> RegBank {
        if self.are_scalar(node.defs.iter().chain(&node.srcs)) { Sgpr } else { Vgpr }
    }
}

fn select(mapper: &Mapper, node: &Node) -> Option<InstructionMapping> {
    let (result, [_, _, _]) = node.operands()?;
    if mapper.are_scalar(&node.srcs) {
        return Some(InstructionMapping::all(node, Sgpr).with(Rewrite::ConditionAsDword));
    }
    Some(match result.bits() {
        64 => InstructionMapping {
            results: Vgpr,
            sources: smallvec![Some(Vcc)],
            rewrite: Rewrite::InHalves,
        },
        _ => InstructionMapping {
            sources: smallvec![Some(Vcc), Some(Vgpr), Some(Vgpr)],
            ..InstructionMapping::results(Vgpr)
        },
    })
}

fn compare(mapper: &Mapper, node: &Node) -> Option<InstructionMapping> {
    let target = mapper.cx.target;
    let has_scalar_form = match (mapper.func[node.id].predicate()?, node.source()?.bits()) {
        (Predicate::Int(_), DWORD) => true,
        (Predicate::Int(IntPredicate::Eq | IntPredicate::Ne), 64) => {
            target.generation() >= Generation::Gfx8
        }
        (Predicate::Float(_), 16 | DWORD) => target.has(feature::SALU_FLOAT),
        _ => false,
    };
    Some(match mapper.unit(node) {
        Sgpr if has_scalar_form => InstructionMapping::all(node, Sgpr).with(Rewrite::ResultAsDword),
        _ => InstructionMapping { results: Vcc, ..InstructionMapping::all(node, Vgpr) },
    })
}

fn logic(mapper: &Mapper, node: &Node) -> Option<InstructionMapping> {
    let result = node.result()?;
    Some(match (result.bits(), mapper.unit(node)) {
        (1, _) => boolean_logic(mapper, node, result),
        (16, Sgpr) => InstructionMapping::all(node, Sgpr).with(Rewrite::InDwords),
        (64, Vgpr) => InstructionMapping::results(Vgpr).with(Rewrite::InHalves),
        (_, unit) => InstructionMapping::all(node, unit),
    })
}

fn boolean_logic(mapper: &Mapper, node: &Node, result: Value) -> InstructionMapping {
    let has_source_in = |bank| node.srcs.iter().any(|&src| mapper.bank(src).unwrap_or(Vcc) == bank);
    match mapper
        .bank(result)
        .or_else(|| [Vgpr, Vcc].into_iter().find(|&bank| has_source_in(bank)))
        .unwrap_or(Sgpr)
    {
        Vcc => InstructionMapping::all(node, Vcc),
        bank => InstructionMapping::results(bank).with(Rewrite::InDwords),
    }
}

fn shift(mapper: &Mapper, node: &Node) -> Option<InstructionMapping> {
    match (node.result()?.ty, mapper.unit(node)) {
        (V2S16, Sgpr) => None,
        (S16, Sgpr) => Some(InstructionMapping::all(node, Sgpr).with(Rewrite::InDwords)),
        (_, unit) => Some(InstructionMapping::all(node, unit)),
    }
}

fn float_extension(mapper: &Mapper, node: &Node) -> Option<InstructionMapping> {
    let has_scalar_form = mapper.cx.target.has(feature::SALU_FLOAT) && node.result()?.ty != S64;
    Some(InstructionMapping::all(node, if has_scalar_form { mapper.unit(node) } else { Vgpr }))
}

fn constant(_: &Mapper, node: &Node) -> Option<InstructionMapping> {
    Some(InstructionMapping::results(Sgpr).with(if node.result()?.ty == S1 {
        Rewrite::ResultAsDword
    } else {
        Rewrite::Nothing
    }))
}

fn as_source(mapper: &Mapper, node: &Node) -> Option<InstructionMapping> {
    Some(InstructionMapping::results(mapper.bank(node.source()?)?))
}

fn extension(mapper: &Mapper, node: &Node) -> Option<InstructionMapping> {
    let (result, [src]) = node.operands()?;
    match mapper.bank(src)? {
        Sgpr => Some(InstructionMapping::results(Sgpr)),
        Vgpr | Agpr if result.bits() <= DWORD => Some(InstructionMapping::results(Vgpr)),
        _ => Some(InstructionMapping::results(Vgpr).with(Rewrite::Extension)),
    }
}

fn load(mapper: &Mapper, node: &Node) -> Option<InstructionMapping> {
    let (result, [address]) = node.operands()?;
    let memory = mapper.func[node.id].memory.first()?;
    // The scalar cache does not see vector stores, so it serves only memory that stays as it is.
    let is_unchanging = memory.space == AddressSpace::CONSTANT
        || (memory.flags.intersects(MemFlags::INVARIANT | MemFlags::NO_CLOBBER)
            && !memory.flags.contains(MemFlags::VOLATILE));
    // llc trusts an address to be uniform only if the memory operand says what it points to.
    let is_known = !matches!(
        memory.base,
        MemBase::Unknown | MemBase::Frame(_) | MemBase::Stack | MemBase::Other(_)
    );
    let is_scalar =
        is_global(address) && mapper.are_scalar([&address]) && is_known && is_unchanging;
    let bits = memory.ty?.bits();
    if is_scalar && memory.align() >= Align::DWORD && memory.ordering.is_none() {
        let has_size =
            bits.is_power_of_two() || mapper.cx.target.has(feature::SCALAR_DWORDX3_LOADS);
        let mapping = InstructionMapping::all(node, Sgpr);
        return (bits >= DWORD).then_some(if has_size {
            mapping
        } else {
            mapping.with(Rewrite::LoadsOf(64))
        });
    }
    let mapping = InstructionMapping {
        sources: smallvec![address_bank(mapper, address)],
        ..InstructionMapping::results(Vgpr)
    };
    Some(if result.bits() > 128 { mapping.with(Rewrite::LoadsOf(128)) } else { mapping })
}

fn store(mapper: &Mapper, node: &Node) -> Option<InstructionMapping> {
    Some(InstructionMapping {
        sources: smallvec![Some(Vgpr), address_bank(mapper, *node.srcs.last()?)],
        ..InstructionMapping::results(Vgpr)
    })
}

fn is_global(address: Value) -> bool {
    matches!(
        address.ty.space(),
        Some(AddressSpace::FLAT | AddressSpace::GLOBAL | AddressSpace::CONSTANT)
    )
}

/// A buffer instruction can take a scalar address in its descriptor.
fn address_bank(mapper: &Mapper, address: Value) -> Option<RegBank> {
    (!is_global(address) || mapper.cx.target.has(feature::FLAT_FOR_GLOBAL)).then_some(Vgpr)
}

fn regrouping(mapper: &Mapper, node: &Node) -> Option<InstructionMapping> {
    let banks = node.defs.iter().chain(&node.srcs).filter_map(|&value| mapper.bank(value));
    let bank = banks.reduce(|one, other| if one == other { one } else { Vgpr })?;
    // Packing two halves takes an instruction, which can read either bank.
    let is_packing = node.opcode == op::G_BUILD_VECTOR && node.result()?.ty == V2S16;
    Some(if is_packing {
        InstructionMapping::results(bank)
    } else {
        InstructionMapping::all(node, bank)
    })
}
