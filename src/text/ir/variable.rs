//! Reads a global variable with its initializer, when somebody asks for it.

use super::types::address_space;
use super::{IrModule, constant};
use crate::mir::{Align, Variable};
use crate::text::Result;
use crate::text::scanner::Scanner;

impl IrModule<'_> {
    pub fn variable(&self, name: &str) -> Result<Option<Variable>> {
        let Some(&span) = self.variables.get(name) else { return Ok(None) };
        let (s, mut variable) = (&mut Scanner::within(self.file, span), Variable::default());
        while !variable.is_constant && !s.keyword("global") {
            if s.keyword("addrspace") {
                variable.space = address_space(s)?;
            } else if s.keyword("external") || s.keyword("extern_weak") {
                variable.is_external = true;
            } else if s.keyword("constant") {
                variable.is_constant = true;
            } else {
                s.skip_token()?;
            }
        }
        let layout = self.types.scan(&mut { *s })?;
        (variable.size, variable.alignment) = (layout.size(), layout.alignment);
        variable.preferred_alignment = layout.alignment.max(Align::covering(match () {
            _ if layout.size() > 16 => 16,
            _ if layout.is_structure => 8,
            _ => 1,
        }));
        if !variable.is_external {
            variable.initializer = Some(constant::scan(s, &self.types)?);
        }
        while s.peek().is_some() {
            if s.keyword("align") {
                variable.alignment = Align::covering(s.integer()?);
                variable.preferred_alignment = variable.alignment.max(layout.alignment);
            } else if s.prefix("!absolute_symbol") && s.eat(b'!') {
                variable.address = self.metadata.integers(s.integer()?).first().copied();
            } else {
                s.skip_token()?;
                s.skip_lines();
            }
        }
        Ok(Some(variable))
    }
}
