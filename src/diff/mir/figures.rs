//! The figures of MIR, from a function or from the lines that a test expects.

use super::syntax::{self, Instruction};
use crate::analysis::pressure::{Kind, Pressure};
use crate::analysis::resources;
use crate::diagnostic::Span;
use crate::diff::align::{NameKind, Role};
use crate::diff::{Figure, Figures};
use crate::mir::{Context, Function, MemBase, MemFlags, MemOperand, ObjectKind};

const COUNTED: [Figure; 3] = [Figure::Spills, Figure::Waits, Figure::Instructions];

/// Those that need no other function.
pub fn of_function(func: &Function) -> Figures {
    let mut figures = Figures::zeroed(&COUNTED);
    figures[Figure::FrameSize] = Some(func.frame.stack_size);
    let fills_spill_slot = |access: &MemOperand| {
        let MemBase::Frame(index) = access.base else { return false };
        access.flags.contains(MemFlags::STORE) && func.frame[index].kind == ObjectKind::SpillSlot
    };
    for inst in func.all_insts().map(|inst| &func[inst]) {
        count(&mut figures, inst.opcode.name(), || inst.memory.iter().any(fills_spill_slot));
    }
    figures
}

fn count(figures: &mut Figures, opcode: &str, fills_spill_slot: impl FnOnce() -> bool) {
    let saves = |name: &str| name.ends_with("_SAVE") || name.ends_with("_TO_VGPR");
    figures.tally(Figure::Instructions);
    if opcode.starts_with("S_WAIT") {
        figures.tally(Figure::Waits);
    } else if opcode.strip_prefix("SI_SPILL").is_some_and(saves) || fills_spill_slot() {
        figures.tally(Figure::Spills);
    }
}

/// Where the most registers of one kind are first live together.
pub struct Peak {
    pub figure: Figure,
    /// How many points of the function come before it.
    pub position: usize,
    pub span: Span,
}

/// Before allocation, adds the register pressure and finds its peaks.
pub fn add_pressure(figures: &mut Figures, cx: &Context, func: &Function) -> Vec<Peak> {
    let pressure = (!resources::is_allocated(func)).then(|| Pressure::of(cx, func));
    let Some(Ok(pressure)) = pressure else { return Vec::new() };
    let figure = |kind| match kind {
        Kind::Vgpr => Figure::LiveVgprs,
        Kind::Agpr => Figure::LiveAgprs,
        Kind::Sgpr => Figure::LiveSgprs,
    };
    for kind in Kind::ALL {
        figures[figure(kind)] = Some(pressure.max[kind].into());
    }
    let waves = resources::occupancy_at(cx, func, pressure.max);
    figures[Figure::Occupancy] = Some(waves.occupancy.into());
    let peaks = pressure.peaks.iter().map(|peak| {
        let before =
            pressure.points.iter().take_while(|it| it.live[peak.kind] < pressure.max[peak.kind]);
        Peak { figure: figure(peak.kind), position: before.count(), span: peak.point.span(func) }
    });
    peaks.collect()
}

pub fn add_resources(figures: &mut Figures, resources: &resources::Figures) {
    figures[Figure::Vgprs] = Some(resources.vgprs.into());
    figures[Figure::Agprs] = resources.agprs.map(u64::from);
    figures[Figure::Sgprs] = Some(resources.sgprs.into());
    figures[Figure::Occupancy] = resources.kernel.as_ref().map(|it| it.waves.occupancy.into());
    figures[Figure::Scratch] = Some(resources.scratch_size);
}

/// Removes those that are another number on another processor.
pub fn forget_processor(figures: &mut Figures) {
    for figure in [Figure::Agprs, Figure::Sgprs, Figure::Occupancy] {
        figures[figure] = None;
    }
}

/// CHECK lines do not declare the frame, so a stack object with no name counts as a spill slot.
pub fn of_lines<'t>(lines: impl Iterator<Item = &'t str>) -> Figures {
    const BANKS: [Figure; 3] = [Figure::Vgprs, Figure::Agprs, Figure::Sgprs];
    let mut figures = Figures::zeroed(&[COUNTED, BANKS].concat());
    let mut is_allocated = true;
    for line in lines.filter(|line| super::listing::role(line) == Role::Instruction) {
        let Instruction { defs, opcode, operands, memory, .. } = Instruction::of(line);
        if opcode.is_empty() {
            continue;
        }
        let is_unnamed = |slot: &str| !slot.trim_start_matches(char::is_numeric).starts_with('.');
        count(&mut figures, opcode, || memory.split(" into %stack.").skip(1).any(is_unnamed));
        for operand in syntax::operands(defs).chain(syntax::operands(operands)) {
            let name = syntax::symbolic_name(operand);
            is_allocated &= name.is_none_or(|(_, name, _)| name.kind != NameKind::VirtReg);
            let parts = operand.split(['$', '_']).skip(1).filter_map(syntax::physical_name);
            for (name, _) in parts {
                let bank = match name.kind {
                    NameKind::Vgpr => Figure::Vgprs,
                    NameKind::Agpr => Figure::Agprs,
                    _ => Figure::Sgprs,
                };
                figures.cover(bank, name.spelling.parse().map_or(0, |n: u16| u64::from(n) + 1));
            }
        }
    }
    BANKS.into_iter().filter(|_| !is_allocated).for_each(|bank| figures[bank] = None);
    figures
}
