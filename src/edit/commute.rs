//! Swaps an instruction's first two sources, with their modifiers, under the opcode that keeps its
//! meaning. LLVM's counterpart is `SIInstrInfo::commuteInstruction`.

use crate::analysis::legality::{Legality, select};
use crate::mir::{AddressKind, Context, Function, Inst, InstId, Operand, RegFlags};
use crate::target::{InstDesc, InstKind, InstProps, LlcFault, OpName};

/// The indices of the two sources, if the opcode lets them change places.
pub fn commutable(desc: InstDesc) -> Option<[usize; 2]> {
    let sources = [desc.index_of(OpName::Src0)?, desc.index_of(OpName::Src1)?];
    desc.props().contains(InstProps::COMMUTABLE).then_some(sources)
}

/// Why swapping the sources would change what `inst` does, though its opcode is marked commutable.
pub fn commuting_fault(desc: InstDesc, inst: &Inst) -> Option<LlcFault> {
    /// `quad_perm:[0,1,2,3]`.
    const IDENTITY: i64 = 0b11_10_01_00;
    let (kind, field) = (desc.kind(), |name| inst.named(desc, name).and_then(Operand::imm));
    let is_dpp = kind.contains(InstKind::DPP);
    // No DPP subtract or shift leads to its reversed twin.
    let is_ordered =
        || ["V_SUB", "V_LSH", "V_ASH"].iter().any(|it| inst.opcode.name().starts_with(it));
    let [first, second] = [OpName::Src0Modifiers, OpName::Src1Modifiers]
        .map(|name| field(name).unwrap_or(0) & select::RESULT_IS_HIGH);
    if is_dpp && field(OpName::DppCtrl) != Some(IDENTITY) {
        Some(LlcFault::CommutedDpp)
    } else if is_dpp && is_ordered() {
        Some(LlcFault::CommutedAsymmetric)
    } else {
        (first != second && !kind.contains(InstKind::VOP3P)).then_some(LlcFault::CommutedDstOpSel)
    }
}

/// Returns false, and changes nothing, if the result would be illegal.
pub fn commute(cx: &Context, func: &mut Function, id: InstId) -> bool {
    let desc = cx.desc(&func[id]);
    let (Some(sources), Some(opcode)) = (commutable(desc), cx.target.commuted(func[id].opcode))
    else {
        return false;
    };
    if !can_swap(Legality::new(cx, func), &func[id], desc, sources) {
        return false;
    }
    let mut inst = func.inst_mut(id);
    inst.opcode = opcode;
    swap(&mut inst, sources);
    for names in
        [[OpName::Src0Modifiers, OpName::Src1Modifiers], [OpName::Src0Sel, OpName::Src1Sel]]
    {
        if let [Some(first), Some(second)] = names.map(|name| desc.index_of(name)) {
            swap(&mut inst, [first, second]);
        }
    }
    true
}

fn can_swap(legality: Legality, inst: &Inst, desc: InstDesc, [src0, src1]: [usize; 2]) -> bool {
    let (Some(first), Some(second)) = (inst.operands.get(src0), inst.operands.get(src1)) else {
        return false;
    };
    let first_fits = match first {
        Operand::Reg(reg) => legality.takes_register(inst, src1, reg),
        // A vector instruction keeps its literal first.
        _ if desc.kind().contains(InstKind::VALU)
            && desc.operand(src1).is_none_or(|to| !legality.is_inline(first, to)) =>
        {
            false
        }
        _ => legality.takes_constant(desc, src1, first),
    };
    first_fits
        && match (first, second) {
            (Operand::Reg(_), Operand::Reg(reg)) => legality.takes_register(inst, src0, reg),
            (Operand::Reg(_), constant) | (constant, Operand::Reg(_)) => {
                is_movable_constant(constant)
            }
            _ => first.imm().is_some() && second.imm().is_some(),
        }
}

/// Whether it is an immediate, a frame index or a global: what passes move from one operand to
/// another.
pub fn is_movable_constant(operand: &Operand) -> bool {
    match operand {
        Operand::Imm(_) | Operand::Frame(_) => true,
        Operand::Address(address) => {
            matches!(address.kind, AddressKind::Global | AddressKind::NumberedGlobal)
        }
        _ => false,
    }
}

/// A tie belongs to the place, and stays.
fn swap(inst: &mut Inst, places: [usize; 2]) {
    if let Ok([first, second]) = inst.operands.get_disjoint_mut(places) {
        std::mem::swap(first, second);
        match (first, second) {
            (Operand::Reg(first), Operand::Reg(second)) => {
                std::mem::swap(&mut first.tied, &mut second.tied);
            }
            // llc makes the operand anew.
            (Operand::Reg(reg), _) | (_, Operand::Reg(reg)) => {
                reg.flags.remove(RegFlags::RENAMABLE)
            }
            _ => {}
        }
    }
}
