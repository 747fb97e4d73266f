//! What the text has said so far of each virtual register.

use rustc_hash::FxHashMap;

use crate::diagnostic::{Diagnostic, Span};
use crate::mir::{Constraint, Context, Function, Symbol, VirtReg, VirtRegInfo};
use crate::text::Result;

/// The virtual registers under the file's names for them.
#[derive(Default)]
pub struct VirtRegTable {
    by_number: FxHashMap<u32, VirtReg>,
    by_name: FxHashMap<Symbol, VirtReg>,
    states: Vec<State>,
}

struct State {
    first_mention: Span,
    is_constrained: bool,
    is_defined: bool,
}

impl VirtRegTable {
    pub fn numbered(&mut self, number: u32, span: Span, func: &mut Function) -> VirtReg {
        *self.by_number.entry(number).or_insert_with(|| {
            let reg = add(&mut self.states, None, span, func);
            func.vregs[reg].written_number = Some(number);
            reg
        })
    }

    pub fn named(&mut self, name: &str, span: Span, func: &mut Function) -> VirtReg {
        let name = func.names.intern(name);
        *self.by_name.entry(name).or_insert_with(|| add(&mut self.states, Some(name), span, func))
    }

    pub fn is_constrained(&self, reg: VirtReg) -> bool {
        self.states[reg.index()].is_constrained
    }

    pub fn constrain(
        &mut self,
        reg: VirtReg,
        constraint: Constraint,
        func: &mut Function,
    ) -> Result<()> {
        let was_constrained = std::mem::replace(&mut self.states[reg.index()].is_constrained, true);
        match std::mem::replace(&mut func.vregs[reg].constraint, constraint) {
            earlier if was_constrained && earlier != constraint => {
                Err(Diagnostic::error(format!("this register was '{}' before", earlier.name())))
            }
            _ => Ok(()),
        }
    }

    /// Notes a definition, and says whether there was one before.
    pub fn redefines(&mut self, reg: VirtReg) -> bool {
        std::mem::replace(&mut self.states[reg.index()].is_defined, true)
    }

    /// Every register must have been given a class or a bank somewhere.
    pub fn check_complete(&self, cx: &Context, func: &Function) -> Result<()> {
        for ((_, info), state) in func.vregs.iter().zip(&self.states) {
            let message = match info.class() {
                _ if !state.is_constrained => "this virtual register has no class or bank".into(),
                Some(class) if !class.is_unknown() && !cx.target.class(class).is_allocatable() => {
                    format!(
                        "a virtual register cannot be of class {}, which is not allocatable",
                        class.lower_name()
                    )
                }
                _ => continue,
            };
            return Err(Diagnostic::error(message).at(state.first_mention));
        }
        Ok(())
    }
}

fn add(
    states: &mut Vec<State>,
    name: Option<Symbol>,
    first_mention: Span,
    func: &mut Function,
) -> VirtReg {
    states.push(State { first_mention, is_constrained: false, is_defined: false });
    func.vregs.add(VirtRegInfo { name, ..VirtRegInfo::default() })
}
