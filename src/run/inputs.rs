//! What the launch puts in registers.

use super::compile::Linked;
use super::dispatch::pass;
use super::{Launch, RegisterValue};
use crate::diagnostic::Diagnostic;
use crate::mir::Context;
use crate::semantics::{Unit, Word};
use crate::target::{PhysReg, reg};

impl Linked {
    pub fn set_registers(&mut self, cx: &Context, launch: &Launch) -> Result<(), Diagnostic> {
        self.program.inputs.clear();
        launch.registers.iter().try_for_each(|(name, value)| self.set_register(cx, name, value))
    }

    fn set_register(
        &mut self,
        cx: &Context,
        name: &str,
        value: &RegisterValue,
    ) -> Result<(), Diagnostic> {
        let wrong = |what: &str| Diagnostic::error(format!("the register '{name}' {what}"));
        let reg = cx.release.register(name.strip_prefix('$').unwrap_or(name));
        let reg = match reg.filter(|&reg| reg != PhysReg::NONE) {
            Some(reg) if reg.bits() >= 32 => reg,
            None if !name.starts_with('%') => return Err(no_register(name)),
            _ => return Err(wrong("cannot be set: only whole physical ones can")),
        };
        let made;
        let lanes = match value {
            RegisterValue::Lanes(lanes) => lanes,
            RegisterValue::Same(argument) => {
                made = vec![pass(argument, reg.to_string(), &mut self.memory)?];
                &made
            }
            RegisterValue::LaneNumber => {
                made = (0..cx.target.wave_size() as u8).map(|lane| vec![lane]).collect();
                &made
            }
        };
        let is_vector = Word::phys(reg).unit == Unit::Vector;
        let most_lanes = if is_vector { cx.target.wave_size() } else { 1 };
        if !(1..=most_lanes as usize).contains(&lanes.len()) {
            return Err(wrong(&format!("takes up to {most_lanes} values, not {}", lanes.len())));
        }
        if let Some(long) = lanes.iter().find(|bytes| bytes.len() > 4 * reg.dwords() as usize) {
            return Err(wrong(&format!("has {} bytes, not {}", 4 * reg.dwords(), long.len())));
        }
        let (program, mask) = (&mut self.program, if reg == reg::SCC { 1 } else { u32::MAX });
        for (index, part) in reg.dword_parts().enumerate() {
            // The code may never name it.
            if let Ok(at) = program.physical.binary_search_by_key(&part, |&(reg, _)| reg) {
                let row =
                    std::array::from_fn(|lane| dword(&lanes[lane % lanes.len()], index) & mask);
                program.inputs.push((program.physical[at].1, row));
            }
        }
        Ok(())
    }
}

pub fn no_register(name: &str) -> Diagnostic {
    Diagnostic::error(format!("there is no register '{name}'"))
        .help("spell it as MIR does: vgpr0, sgpr4_sgpr5, %7")
}

/// Zero past the end.
pub fn dword(bytes: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(std::array::from_fn(|byte| {
        bytes.get(4 * index + byte).copied().unwrap_or(0)
    }))
}
