//! The figures of a function in assembly: what its lines name, and what llc's comments state.

use super::syntax::{self, Instruction, Statement};
use crate::diff::align::NameKind;
use crate::diff::{Figure, Figures};
use crate::mir::AGPR_ALIGNMENT;
use crate::target::Target;

/// Counts the instructions among `lines`. Only if those are the whole function do they tell its
/// registers: see [`add_registers`].
pub fn count<'l, 't: 'l>(lines: impl Iterator<Item = &'l Statement<'t>>) -> Figures {
    let mut figures = Figures::zeroed(&[Figure::Spills, Figure::Waits, Figure::Instructions]);
    // How many instructions are left of an `s_clause`, and whether its comment speaks of spills.
    let (mut in_clause, mut clause_spills) = (0_u8, false);
    let mut are_spills_marked = true;
    for line in lines {
        let Statement::Instruction(instruction) = line else { continue };
        let (mnemonic, is_marked) = (instruction.mnemonic, instruction.comment.ends_with("Spill"));
        figures.tally(Figure::Instructions);
        if mnemonic == "s_clause" {
            let digits = instruction.operands.first().and_then(|it| it.text.strip_prefix("0x"));
            let length = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
            (in_clause, clause_spills) = (length.unwrap_or(0).saturating_add(1), is_marked);
            continue;
        }
        let is_clause_store = in_clause > 0 && stores_to_frame(instruction);
        in_clause = in_clause.saturating_sub(1);
        if mnemonic.starts_with("s_wait") {
            figures.tally(Figure::Waits);
        } else if is_marked
            || is_clause_store && clause_spills
            || mnemonic.starts_with("v_writelane")
        {
            figures.tally(Figure::Spills);
        } else if is_clause_store {
            // Before LLVM 22, nothing marks the spills in a clause.
            are_spills_marked = false;
        }
    }
    figures[Figure::Spills].take_if(|_| !are_spills_marked);
    figures
}

fn stores_to_frame(instruction: &Instruction) -> bool {
    let has = |text| instruction.operands.iter().any(|operand| operand.text == text);
    let is_scratch = instruction.mnemonic.starts_with("scratch_store")
        || instruction.mnemonic.starts_with("buffer_store") && has("s[0:3]");
    is_scratch && has("off")
}

/// One more than the highest of each kind that is named, in inline assembly too.
pub fn add_registers(figures: &mut Figures, lines: &[(&str, Statement)]) {
    let mut counts = [0; 3];
    let mut note = |text: &str| {
        for register in syntax::registers(text).filter_map(|(_, registers)| registers.last()) {
            let bank = match register.kind() {
                NameKind::Vgpr => 0,
                NameKind::Agpr => 1,
                _ => 2,
            };
            counts[bank] = u64::max(counts[bank], u64::from(register.index()) + 1);
        }
    };
    for (text, statement) in lines {
        match statement {
            Statement::Instruction(found) => found.operands.iter().for_each(|it| note(it.text)),
            Statement::Other if text.trim_ascii_start().starts_with(';') => note(text),
            _ => {}
        }
    }
    let banks = [Figure::Vgprs, Figure::Agprs, Figure::Sgprs];
    banks.into_iter().zip(counts).for_each(|(bank, count)| figures.cover(bank, count));
}

/// The figure that a comment such as `; NumVgprs: 12` states.
pub fn stated(comment: &str) -> Option<(Figure, u64)> {
    let (key, value) = comment.strip_prefix("; ")?.split_once(": ")?;
    let figure = match key {
        "NumVgprs" => Figure::Vgprs,
        "NumAgprs" => Figure::Agprs,
        "NumSgprs" | "TotalNumSgprs" => Figure::Sgprs,
        "ScratchSize" => Figure::Scratch,
        "Occupancy" => Figure::Occupancy,
        _ => return None,
    };
    Some((figure, value.trim_ascii().parse().ok()?))
}

/// What the registers allow. None if it hangs on the SGPRs behind `vcc` and its like, up to
/// `hidden_sgprs` of which may not have been counted.
pub fn occupancy(figures: &Figures, target: &Target, hidden_sgprs: u32) -> Option<u64> {
    let count = |figure| u32::try_from(figures[figure]?).ok().filter(|&count| count < 1 << 16);
    let (vgprs, agprs, sgprs) =
        (count(Figure::Vgprs)?, count(Figure::Agprs)?, count(Figure::Sgprs)?);
    let vectors = match target.has_gfx90a_insts() && agprs > 0 {
        true => vgprs.next_multiple_of(AGPR_ALIGNMENT) + agprs,
        false => vgprs.max(agprs),
    };
    let by_vectors = target.vgpr_file(None).occupancy(vectors);
    let [most, least] = [sgprs, sgprs + hidden_sgprs]
        .map(|sgprs| by_vectors.min(target.occupancy_for_sgprs(sgprs)));
    (most == least).then_some(most.into())
}
