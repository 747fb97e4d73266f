//! The module's variables, aliases and declarations.

use super::Writer;
use super::sections::{self, Contents};
use crate::asm::Result;
use crate::asm::names::{PRIVATE, Quoted, in_ir};
use crate::asm::stream::emit;
use crate::diagnostic::Diagnostic;
use crate::mir::{AddressSpace, Align, Constant, ConstantValue, Linkage, Variable};
use crate::target::Os;
use crate::text::{GlobalSymbol, SymbolKind};

/// A constructor's priority when it has none.
const LAST_PRIORITY: i128 = 65535;

impl Writer<'_, '_> {
    pub(super) fn symbols(&mut self) -> Result {
        let globals = self.names.globals;
        let of_kind = |kind| globals.all.iter().filter(move |global| global.kind == kind);
        for global in of_kind(SymbolKind::Function).filter(|it| it.other_keyword == Some("ifunc")) {
            self.switch_to_place_of(global, Contents::Code)?;
        }
        for global in of_kind(SymbolKind::Variable) {
            if let Some(variable) = self.file.variable(&global.name)? {
                self.variable(global, &variable).map_err(|error| error.at(global.span))?;
            }
        }
        for global in of_kind(SymbolKind::Function) {
            if global.is_declaration || global.facts.linkage == Linkage::AvailableExternally {
                let symbol = self.names.symbol(&global.name);
                self.visibility(global, Quoted(&symbol));
            }
        }
        self.aliases(of_kind(SymbolKind::Alias))?;
        for global in globals.all.iter().filter(|it| it.facts.linkage == Linkage::ExternWeak) {
            emit!(self.out, "\t.weak\t{}", Quoted(&self.names.symbol(&global.name)));
        }
        Ok(())
    }

    pub(super) fn visibility(&mut self, global: &GlobalSymbol, name: Quoted) {
        if let Some(visibility) = global.facts.visibility {
            emit!(self.out, "\t.{visibility}\t{name}");
        }
    }

    pub(super) fn linkage(&mut self, global: &GlobalSymbol, name: Quoted) {
        match global.facts.linkage {
            Linkage::External => emit!(self.out, "\t.globl\t{name}"),
            Linkage::Weak | Linkage::Common => emit!(self.out, "\t.weak\t{name}"),
            _ => {}
        }
    }

    /// A second name for a symbol that the module may use directly, though it is exported.
    pub(super) fn local_alias(&self, global: &GlobalSymbol, symbol: &str) -> Option<String> {
        let facts = global.facts;
        let is_exported = facts.linkage == Linkage::External && facts.visibility.is_none();
        let has_one = is_exported && facts.is_dso_local && global.comdat.is_none();
        (has_one && self.file.module().flag("PIE Level").unwrap_or(0) == 0)
            .then(|| format!("{PRIVATE}{symbol}$local"))
    }

    fn variable(&mut self, global: &GlobalSymbol, variable: &Variable) -> Result {
        if variable.space == AddressSpace::LOCAL {
            return self.lds_variable(global, variable);
        }
        let Some(value) = &variable.initializer else {
            let symbol = self.names.symbol(&global.name);
            self.visibility(global, Quoted(&symbol));
            return Ok(());
        };
        match (&*global.name, global.facts.linkage) {
            ("llvm.used", _) => self.keep_used(value),
            _ if global.section.as_deref() == Some("llvm.metadata") => {}
            (_, Linkage::AvailableExternally) => {}
            ("llvm.global_ctors", _) => self.function_array(".init_array", value),
            ("llvm.global_dtors", _) => self.function_array(".fini_array", value),
            (_, Linkage::Appending) => {
                return Err(Diagnostic::error("only LLVM's own arrays may have appending linkage"));
            }
            _ => self.object(global, variable, value)?,
        }
        Ok(())
    }

    fn object(&mut self, global: &GlobalSymbol, variable: &Variable, value: &Constant) -> Result {
        let symbol = self.names.symbol(&global.name);
        let (name, size, linkage) = (Quoted(&symbol), variable.size, global.facts.linkage);
        let stated = global.alignment.filter(|_| global.section.is_some());
        let alignment = stated.unwrap_or(variable.preferred_alignment);
        let log2 = alignment.bytes().ilog2();
        let contents = Contents::of_variable(global, variable.is_constant, value, alignment);
        self.out.comment(format_args!("{}", in_ir(&global.name)));
        self.visibility(global, name);
        emit!(self.out, "\t.type\t{name},@object");
        let is_local_zeros =
            contents == Contents::Zeros && linkage.is_local() && global.comdat.is_none();
        if (linkage == Linkage::Common || is_local_zeros) && global.other_keyword.is_none() {
            if is_local_zeros {
                emit!(self.out, "\t.local\t{name}");
            }
            emit!(self.out, "\t.comm\t{name},{},{log2}", size.max(1));
            return Ok(());
        }
        self.switch_to_place_of(global, contents)?;
        self.linkage(global, name);
        if log2 != 0 {
            emit!(self.out, "\t.p2align\t{log2}, 0x0");
        }
        emit!(self.out, "{name}:");
        if let Some(local) = self.local_alias(global, &symbol) {
            emit!(self.out, "{}:", Quoted(&local));
        }
        self.constant(value);
        emit!(self.out, "\t.size\t{name}, {size}\n");
        Ok(())
    }

    /// HSA and PAL are told only each kernel's total.
    fn lds_variable(&mut self, global: &GlobalSymbol, variable: &Variable) -> Result {
        if variable.initializer.as_ref().is_some_and(|it| it.value != ConstantValue::Undefined) {
            return Err(Diagnostic::error("a variable in LDS cannot have an initializer"));
        }
        if matches!(self.id.target.os(), Os::Mesa3d | Os::Unknown) {
            let symbol = self.names.symbol(&global.name);
            self.visibility(global, Quoted(&symbol));
            self.linkage(global, Quoted(&symbol));
            let alignment = global.alignment.unwrap_or(Align::DWORD).bytes();
            emit!(self.out, "\t.amdgpu_lds {symbol}, {}, {alignment}", variable.size);
        }
        Ok(())
    }

    fn keep_used(&mut self, list: &Constant) {
        for (_, used) in list.members() {
            if let ConstantValue::Address(name, 0) = &used.value {
                emit!(self.out, "\t.no_dead_strip\t{}", Quoted(&self.names.symbol(name)));
            }
        }
    }

    /// Constructors or destructors: each has a priority, a function, and perhaps a global that it
    /// goes with.
    fn function_array(&mut self, kind: &str, list: &Constant) {
        let rows = list.members().map_while(|(_, row)| match &Vec::from_iter(row.members())[..] {
            &[(_, priority), (_, function), (_, key)] if !function.is_zero() => {
                let ConstantValue::Integer { value, .. } = priority.value else { return None };
                Some((value.min(LAST_PRIORITY), function, key))
            }
            _ => None,
        });
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_key(|row| row.0);
        for (priority, function, key) in rows {
            let key = if let ConstantValue::Address(name, _) = &key.value {
                self.names.globals.get(name)
            } else {
                None
            };
            if key.is_some_and(|key| key.is_declaration) {
                continue;
            }
            let name =
                if priority == LAST_PRIORITY { kind.into() } else { format!("{kind}.{priority}") };
            let group = key.map(|key| self.names.symbol(&key.name));
            let section = sections::directive(&name, "aw", None, None, group.as_deref());
            if !self.sections.is_in(&section) {
                self.switch_to(&section);
                emit!(self.out, "\t.p2align\t3, 0x0");
            }
            self.constant(function);
        }
    }

    /// An alias of an alias comes after it.
    fn aliases<'g>(&mut self, aliases: impl Iterator<Item = &'g GlobalSymbol<'g>>) -> Result {
        let globals = self.names.globals;
        let mut is_met = vec![false; globals.all.len()];
        for alias in aliases {
            let (mut chain, mut next) = (Vec::new(), globals.index(&alias.name));
            while let Some(at) =
                next.filter(|&at| globals.all[at].kind == SymbolKind::Alias && !is_met[at])
            {
                is_met[at] = true;
                let aliasee = self.file.ir().aliasee(&globals.all[at])?;
                next = if let ConstantValue::Address(name, 0) = &aliasee.address.value {
                    globals.index(name)
                } else {
                    None
                };
                chain.push((&globals.all[at], aliasee));
            }
            for (alias, aliasee) in chain.into_iter().rev() {
                self.alias(alias, &aliasee.address, aliasee.size);
            }
        }
        Ok(())
    }

    fn alias(&mut self, alias: &GlobalSymbol, address: &Constant, size: Option<u64>) {
        let symbol = self.names.symbol(&alias.name);
        let name = Quoted(&symbol);
        let base = if let ConstantValue::Address(base, _) = &address.value {
            self.names.globals.get(base)
        } else {
            None
        };
        self.linkage(alias, name);
        if size.is_none() || base.is_some_and(|base| base.kind == SymbolKind::Function) {
            emit!(self.out, "\t.type\t{name},@function");
        }
        self.visibility(alias, name);
        let address = self.pointer(address);
        for name in
            [Some(&*symbol), self.local_alias(alias, &symbol).as_deref()].into_iter().flatten()
        {
            emit!(self.out, ".set {}, {address}", Quoted(name));
        }
        // What has no symbol of its own has no size for the alias to take.
        if let Some(size) =
            size.filter(|_| base.is_none_or(|it| it.facts.linkage == Linkage::Private))
        {
            emit!(self.out, "\t.size\t{name}, {size}");
        }
    }
}
