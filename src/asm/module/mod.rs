//! Puts the module together: its functions in order, then its data and its metadata.

mod data;
mod function;
mod mending;
mod sections;
mod symbols;
mod target_id;

use super::metadata::{Entry, Pal, hsa_metadata};
use super::names::{Globals, Names};
use super::resources::{Usage, check_limits};
use super::stream::{Stream, emit};
use super::{Listing, Result};
use crate::diagnostic::Diagnostic;
use crate::mir::Linkage;
use crate::target::{Generation, Os};
use crate::text::File;
use sections::Sections;
use target_id::TargetId;
pub use target_id::isa_version;

struct Writer<'a, 'f> {
    file: &'a File<'f>,
    id: TargetId<'a>,
    /// The text that is done, and that which follows it.
    pieces: Vec<String>,
    out: Stream,
    names: Names<'a>,
    sections: Sections,
    usage: Usage<'a>,
    entries: Vec<Entry<'f>>,
    pal: Option<Pal>,
    /// How many functions are done, and how many of their `${:uid}` and far branches.
    functions: usize,
    asm_ids: usize,
    far_branches: usize,
    /// Whether `.text` itself has instructions.
    has_code: bool,
    diagnostics: &'a mut Vec<Diagnostic>,
}

pub fn refuse_debug_information(file: &File) -> Result {
    let units = file.ir().named_tuples("llvm.dbg.cu").unwrap_or_default();
    if units.is_empty() || file.module().flag("Debug Info Version") != Some(3) {
        return Ok(());
    }
    Err(Diagnostic::unsupported("mirpass does not print debug information")
        .at(file.ir().place_of("!llvm.dbg.cu"))
        .help("compile without -g (for Triton, set TRITON_DISABLE_LINE_INFO=1), or stop with -stop-before"))
}

pub fn print<'f>(
    file: &File<'f>,
    globals: &Globals<'f>,
    mut listings: Vec<Listing<'f>>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Vec<String>> {
    listings.retain(|it| globals.all[it.index].facts.linkage != Linkage::AvailableExternally);
    let target = mending::module_target(file, diagnostics);
    let id = TargetId::of(file, target, &listings)?;
    let writer = Writer {
        file,
        id,
        pieces: Vec::with_capacity(2 * listings.len() + 2),
        out: Stream::default(),
        names: Names::new(globals),
        sections: Sections::default(),
        usage: Usage::new(target, file.module().functions.len()),
        entries: Vec::new(),
        pal: (target.os() == Os::AmdPal).then(|| Pal::of(file)).transpose()?,
        functions: 0,
        asm_ids: 0,
        far_branches: 0,
        has_code: false,
        diagnostics,
    };
    writer.module(listings)
}

impl<'f> Writer<'_, 'f> {
    fn module(mut self, listings: Vec<Listing<'f>>) -> Result<Vec<String>> {
        self.module_assembly()?;
        if !listings.is_empty() {
            self.target_directives();
        }
        listings.into_iter().try_for_each(|listing| self.function(listing))?;
        self.pad_code();
        self.aside(sections::GPR_MAXIMUMS, |this| this.usage.finish(&mut this.out));
        for Entry { index, profile, program, .. } in &self.entries {
            if program.total_vgprs.value(&self.usage).is_none() {
                let error =
                    "this calls an available_externally function, whose needs are not known";
                return Err(Diagnostic::unsupported(error).at(profile.span));
            }
            self.diagnostics.extend(check_limits(&self.usage, *index, profile, program));
        }
        self.symbols()?;
        self.producers();
        self.switch_to(sections::NO_EXECUTABLE_STACK);
        if self.functions == 0 {
            self.target_directives();
        }
        let id = self.id.to_string();
        let metadata = if self.id.target.os() == Os::AmdHsa {
            hsa_metadata(self.file, &mut self.names, &self.usage, &self.entries, id)?
        } else {
            emit!(self.out, "\t.amd_amdgpu_isa \"{id}\"");
            self.pal.map(|pal| pal.finish(&self.usage)).unwrap_or_default()
        };
        self.pieces.extend([self.out.text, metadata]);
        Ok(self.pieces)
    }

    fn module_assembly(&mut self) -> Result {
        let mut text = String::new();
        for line in self.file.ir().assembly() {
            text += &line?;
            text.extend((!text.is_empty() && !text.ends_with('\n')).then_some('\n'));
        }
        if !text.is_empty() {
            self.out.comment(format_args!("Start of file scope inline assembly"));
            emit!(self.out, "");
            emit!(self.out, "{text}");
            self.out.comment(format_args!("End of file scope inline assembly"));
            emit!(self.out, "");
        }
        Ok(())
    }

    fn target_directives(&mut self) {
        if matches!(self.id.target.os(), Os::AmdHsa | Os::AmdPal) {
            emit!(self.out, "\t.amdgcn_target \"{}\"", self.id);
        }
        if self.id.target.os() == Os::AmdHsa {
            emit!(self.out, "\t.amdhsa_code_object_version {}", self.id.version);
        }
    }

    /// Instructions are fetched ahead, and so must go on past the last function.
    fn pad_code(&mut self) {
        const S_NOP: u32 = 0xbf80_0000;
        const S_CODE_END: u32 = 0xbf9f_0000;
        let target = self.id.target;
        let (line_bytes, lines, filler): (u32, _, _) = match target.generation() {
            _ if !self.has_code || !matches!(target.os(), Os::AmdHsa | Os::AmdPal) => return,
            _ if target.has_gfx90a_insts() => (64, 16, S_NOP),
            Generation::Gfx10 => (64, 3, S_CODE_END),
            Generation::Gfx11 | Generation::Gfx12 => (128, 3, S_CODE_END),
            _ => return,
        };
        self.switch_to(sections::TEXT);
        emit!(self.out, "\t.p2alignl {}, {filler}", line_bytes.ilog2());
        emit!(self.out, "\t.fill {}, 4, {filler}", lines * line_bytes / 4);
    }

    /// What made the module, and with which command.
    fn producers(&mut self) {
        let strings = |name| {
            let tuples = self.file.ir().named_tuples(name).into_iter().flatten();
            Vec::from_iter(tuples.filter_map(|tuple| Some(tuple.first()?.text()?.into_owned())))
        };
        let (producers, commands) = (strings("llvm.ident"), strings("llvm.commandline"));
        producers.iter().for_each(|producer| self.out.string(".ident", producer.as_bytes()));
        if !commands.is_empty() {
            self.aside(sections::COMMAND_LINES, |this| {
                this.zeros(1);
                for command in commands {
                    this.bytes(command.as_bytes());
                    this.zeros(1);
                }
            });
        }
    }
}
