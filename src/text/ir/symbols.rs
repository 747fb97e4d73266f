//! How globals are linked, and what room those in LDS and GDS take.

use super::IrModule;
use crate::mir::{AddressSpace, Global, Linkage, SharedVariable, SymbolFacts};
use crate::text::scanner::Scanner;

/// Reads the keywords that start a definition or a declaration.
pub fn linkage(mut s: Scanner) -> SymbolFacts {
    let mut facts = SymbolFacts::default();
    loop {
        match s.word() {
            Some("private") => facts.linkage = Linkage::Private,
            Some("internal") => facts.linkage = Linkage::Internal,
            Some("extern_weak") => facts.linkage = Linkage::ExternWeak,
            Some("available_externally") => facts.linkage = Linkage::AvailableExternally,
            Some("linkonce" | "linkonce_odr" | "weak" | "weak_odr") => {
                facts.linkage = Linkage::Weak
            }
            Some("common") => facts.linkage = Linkage::Common,
            Some("appending") => facts.linkage = Linkage::Appending,
            Some("dso_local") => facts.is_dso_local = true,
            Some("hidden") => facts.visibility = Some("hidden"),
            Some("protected") => facts.visibility = Some("protected"),
            Some("external" | "dso_preemptable") => {}
            _ => break,
        }
    }
    facts.is_dso_local |= facts.linkage.is_local()
        || facts.visibility.is_some() && facts.linkage != Linkage::ExternWeak;
    facts
}

/// A variable that cannot be read gets no layout, which is an error only where one is needed.
pub fn lay_out_shared(file: &str, ir: &mut IrModule) {
    let mut symbols = std::mem::take(&mut ir.module.data_symbols);
    for (name, facts) in &mut symbols {
        if let Some(&Global::Variable(space @ (AddressSpace::LOCAL | AddressSpace::REGION))) =
            ir.module.globals.get(name)
            && let Ok(Some(variable)) = ir.variable(name)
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
