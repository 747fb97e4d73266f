//! Holds what a function needs against what the hardware has.

use super::{Expr, Figure, Occupancy, Profile, Program, Usage};
use crate::diagnostic::Diagnostic;
use crate::target::{Generation, Target, feature};

/// To be called once every symbol has its value.
pub fn check_limits(
    usage: &Usage,
    index: usize,
    profile: &Profile,
    program: &Program,
) -> Vec<Diagnostic> {
    let (cx, target, name) = (&profile.cx, profile.cx.target, &profile.cx.ir.name);
    let value = |figure: &Expr| figure.value(usage).unwrap_or(0);
    let mut sgprs = value(&Figure::Sgprs.of(index));
    if target.generation() < Generation::Gfx8 || target.has(feature::SGPR_INIT_BUG) {
        sgprs += value(&program.hidden_sgprs);
    }
    let needs = [
        ("bytes of stack", value(&program.scratch_bytes), most_scratch(target)),
        ("SGPRs", sgprs, target.addressable_sgprs()),
        ("user SGPRs", program.user_sgprs.into(), if target.has_gfx1250_insts() { 32 } else { 16 }),
        ("bytes of LDS", profile.info.lds_size.into(), target.addressable_lds()),
    ];
    let excesses = needs.into_iter().filter(|&(_, need, most)| need > most.into());
    let mut findings = Vec::from_iter(excesses.map(|(what, need, most)| {
        Diagnostic::error(format!("'{name}' needs {need} {what}, and {} has {most}", target.cpu()))
    }));
    let occupancy = Occupancy { usage, profile, program, lds_bytes: profile.info.lds_size };
    if let Some((asked, _)) = cx.ir.attributes.pair("amdgpu-waves-per-eu")
        && let Some(waves) = occupancy.value().filter(|&waves| waves < asked)
    {
        findings.push(Diagnostic::warning(format!(
            "'{name}' has an occupancy of {waves}, and its \"amdgpu-waves-per-eu\" asks for {asked}"
        )));
    }
    findings.into_iter().map(|finding| finding.at(profile.span)).collect()
}

/// For each lane: as many blocks as the field for a wave's scratch memory can count.
fn most_scratch(target: &Target) -> u32 {
    let (block, field_bits) = match target.generation() {
        Generation::Gfx12 => (256, 18),
        Generation::Gfx11 => (256, 15),
        _ => (1024, 13),
    };
    block * ((1 << field_bits) - 1) / target.wave_size()
}
