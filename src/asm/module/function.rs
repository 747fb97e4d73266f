//! What stands around a function's code.

use std::fmt::Write;

use super::{Writer, sections};
use crate::asm::code::{Code, Gap};
use crate::asm::metadata::{Entry, configuration, kernel_code, kernel_descriptor};
use crate::asm::names::{PRIVATE, Quoted, in_ir, is_number};
use crate::asm::resources::{
    Occupancy, Program, function_comments, is_module_entry, kernel_comments,
};
use crate::asm::stream::emit;
use crate::asm::{Listing, Result};
use crate::diagnostic::Diagnostic;
use crate::mir::{Align, Attributes};
use crate::target::Os;
use crate::text::GlobalSymbol;

impl<'f> Writer<'_, 'f> {
    pub(super) fn function(&mut self, Listing { index, code, mut profile }: Listing<'f>) -> Result {
        let (global, cx) = (&self.names.globals.all[index], profile.cx);
        refuse_instrumentation(global, &cx.ir.attributes)?;
        let (os, is_started) = (cx.target.os(), profile.info.is_entry_function);
        profile.named_barriers = self.named_barriers(index, &profile);
        profile.own.stack = self.stack(&profile);
        let definitions = self.usage.define(index, &profile, &mut self.names);
        let (module, xnack) = (self.id.target, self.id.may_replay());
        let program = match is_module_entry(&cx) {
            true => Program::of(index, &profile, module, xnack, self.user_sgprs(&profile)),
            false => Program::default(),
        };
        let has_dynamic_lds = self.has_dynamic_lds(index, &profile);
        let entry = Entry { index, profile, program, has_dynamic_lds };
        if matches!(os, Os::Mesa3d | Os::Unknown) {
            self.switch_to(sections::CONFIGURATION);
            configuration(&mut self.out, &self.usage, &entry);
        } else if let Some(pal) = self.pal.as_mut().filter(|_| is_module_entry(&cx)) {
            pal.add(&self.usage, &entry);
        }

        let symbol = self.names.symbol(&global.name);
        self.open_function(global, &symbol, &entry)?;
        self.has_code |= code.has_instructions && self.sections.is_in(sections::TEXT);
        self.splice(code);
        if is_started && os == Os::AmdHsa {
            self.aside(sections::READ_ONLY, |this| {
                emit!(this.out, "\t.p2align\t6, 0x0");
                let xnack = this.id.has_xnack().then(|| this.id.may_replay());
                kernel_descriptor(&mut this.out, &this.usage, &symbol, &entry, xnack);
            });
        }
        self.close_function(global, &symbol, &entry);

        self.usage.print(&definitions, &mut self.out);
        self.switch_to(sections::COMMENTS);
        let Entry { profile, program, .. } = &entry;
        if is_started {
            let lds_bytes = self.occupied_lds(&entry);
            let occupancy = Occupancy { usage: &self.usage, profile, program, lds_bytes };
            kernel_comments(&mut self.out, &self.usage, profile, program, occupancy);
        } else {
            function_comments(&mut self.out, &self.usage, index, profile, &definitions);
        }
        self.entries.extend(is_module_entry(&cx).then_some(entry));
        Ok(())
    }

    fn open_function(&mut self, global: &GlobalSymbol, symbol: &str, entry: &Entry) -> Result {
        let (cx, name) = (&entry.profile.cx, Quoted(symbol));
        let plain_name =
            if is_number(&global.name) { "" } else { global.name.trim_start_matches('\x01') };
        self.out.comment(format_args!("-- Begin function {plain_name}"));
        self.switch_to_place_of(global, sections::Contents::Code)?;
        self.visibility(global, name);
        self.linkage(global, name);
        let least = Align::covering(if entry.profile.info.is_entry_function { 256 } else { 4 });
        let alignment = match global.alignment {
            Some(stated) if global.section.is_some() => stated,
            stated => least.max(stated.unwrap_or_default()),
        };
        if alignment.bytes() > 1 {
            emit!(self.out, "\t.p2align\t{}", alignment.bytes().ilog2());
        }
        emit!(self.out, "\t.type\t{name},@function");
        let is_mesa_kernel = cx.target.os() == Os::Mesa3d && cx.ir.calling_conv.is_kernel();
        if is_mesa_kernel {
            emit!(self.out, "\t.amdgpu_hsa_kernel {symbol}");
        }
        self.out.comment(format_args!("{}", in_ir(&global.name)));
        emit!(self.out, "{name}:");
        if let Some(local) = self.local_alias(global, symbol) {
            emit!(self.out, "{0}:\n\t.type\t{0},@function", Quoted(&local));
        }
        if cx.ir.attributes.has("uwtable") {
            emit!(self.out, "\t.cfi_startproc");
        }
        if is_mesa_kernel {
            kernel_code(&mut self.out, &self.usage, entry);
        }
        Ok(())
    }

    fn close_function(&mut self, global: &GlobalSymbol, symbol: &str, entry: &Entry) {
        let (name, number) = (Quoted(symbol), self.functions);
        emit!(self.out, "{PRIVATE}func_end{number}:");
        for sized in
            [Some(symbol), self.local_alias(global, symbol).as_deref()].into_iter().flatten()
        {
            emit!(self.out, "\t.size\t{}, {PRIVATE}func_end{number}-{name}", Quoted(sized));
        }
        if entry.profile.cx.ir.attributes.has("uwtable") {
            emit!(self.out, "\t.cfi_endproc");
        }
        self.out.comment(format_args!("-- End function"));
        self.out.end_line();
        self.functions += 1;
    }

    /// Adds the code as a piece of its own, so that it is seldom copied.
    fn splice(&mut self, Code { text, gaps, .. }: Code) {
        let (mut done, first_asm_id, first_branch) = (0, self.asm_ids, self.far_branches);
        for (at, gap) in &gaps {
            self.out.text.push_str(&text[std::mem::replace(&mut done, *at)..*at]);
            _ = match gap {
                Gap::Global(name) => write!(self.out.text, "{}", self.names.symbol(name)),
                Gap::FarBranch(branch) => {
                    self.far_branches = self.far_branches.max(first_branch + branch + 1);
                    write!(self.out.text, "{}", first_branch + branch)
                }
                Gap::AsmId(id) => {
                    self.asm_ids = first_asm_id + id + 1;
                    write!(self.out.text, "{}", first_asm_id + id)
                }
            };
        }
        let rest = if gaps.is_empty() { text } else { text[done..].to_owned() };
        self.pieces.extend([self.out.text.as_str().into(), rest]);
        self.out.text.clear();
    }
}

fn refuse_instrumentation(global: &GlobalSymbol, attributes: &Attributes) -> Result {
    let asked = [
        "patchable-function-entry",
        "patchable-function-prefix",
        "split-stack",
        "function-instrument",
    ];
    let attached =
        ["func_sanitize", "kcfi_type"].into_iter().find(|kind| global.attachment(kind).is_some());
    match asked.into_iter().find(|attribute| attributes.has(attribute)).or(attached) {
        Some(what) => {
            Err(Diagnostic::unsupported(format!("mirpass does not print a function with {what}"))
                .at(global.span))
        }
        None => Ok(()),
    }
}
