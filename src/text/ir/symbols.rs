//! How globals are linked, and what room those in LDS and GDS take.

use super::IrModule;
use crate::mir::{AddressSpace, Global, SharedVariable, SymbolFacts};
use crate::text::scanner::Scanner;

/// Reads the keywords that start a definition or a declaration.
pub fn linkage(mut s: Scanner) -> SymbolFacts {
    let mut facts = SymbolFacts { has_external_linkage: true, ..SymbolFacts::default() };
    let mut may_be_missing = false;
    loop {
        match s.word() {
            Some("private" | "internal") => {
                (facts.has_external_linkage, facts.is_dso_local) = (false, true);
            }
            Some("extern_weak") => (facts.has_external_linkage, may_be_missing) = (false, true),
            Some(
                "available_externally"
                | "linkonce"
                | "linkonce_odr"
                | "weak"
                | "weak_odr"
                | "common"
                | "appending",
            ) => facts.has_external_linkage = false,
            Some("dso_local") => facts.is_dso_local = true,
            Some("hidden" | "protected") => facts.is_dso_local |= !may_be_missing,
            Some("external" | "dso_preemptable") => {}
            _ => return facts,
        }
    }
}

/// A variable that cannot be read gets no layout, which is an error only where one is needed.
pub fn lay_out_shared(file: &str, ir: &mut IrModule) {
    let mut symbols = std::mem::take(&mut ir.module.data_symbols);
    for (name, facts) in &mut symbols {
        if let Some(&Global::Variable(space @ (AddressSpace::LOCAL | AddressSpace::REGION))) =
            ir.module.globals.get(name)
            && let Ok(Some(variable)) = ir.variable(file, name)
        {
            facts.shared = Some(SharedVariable {
                space,
                size: variable.size,
                alignment: variable.alignment,
                address: variable.address,
                is_named_barrier: file[ir.variables[name].range()].contains("amdgcn.named.barrier"),
            });
        }
    }
    ir.module.data_symbols = symbols;
}
