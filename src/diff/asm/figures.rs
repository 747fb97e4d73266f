//! The figures of a function in assembly: what its lines name, and what llc's comments state.

use super::syntax::{self, Statement};
use crate::diff::align::NameKind;
use crate::diff::{Figure, Figures};
use crate::mir::AGPR_ALIGNMENT;
use crate::target::Target;

/// Counts the instructions among `lines`. Only if those are the whole function do they tell its
/// registers: see [`add_registers`].
pub fn count<'l, 't: 'l>(lines: impl Iterator<Item = &'l Statement<'t>>) -> Figures {
    let mut figures = Figures::zeroed(&[Figure::Spills, Figure::Waits, Figure::Instructions]);
    for line in lines {
        let Statement::Instruction(instruction) = line else { continue };
        figures.tally(Figure::Instructions);
        if instruction.mnemonic.starts_with("s_wait") {
            figures.tally(Figure::Waits);
        }
        if instruction.comment.ends_with("Spill") || instruction.mnemonic.starts_with("v_writelane")
        {
            figures.tally(Figure::Spills);
        }
    }
    figures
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
