//! Prints assembly as llc 22 does. LLVM's counterpart is `AMDGPUAsmPrinter`.
//!
//! Each function's code becomes a [`Listing`] on its own. [`Printer::link`] then puts the listings
//! in order, and around them all that depends on the rest of the module.

mod code;
mod metadata;
mod module;
mod names;
mod resources;
mod stream;

use crate::diagnostic::Diagnostic;
use crate::mir::{Context, Function};
use crate::text::File;
use code::Code;
use names::Globals;
use resources::Profile;

type Result<T = ()> = std::result::Result<T, Diagnostic>;

pub struct Printer<'f> {
    file: &'f File<'f>,
    globals: Globals<'f>,
    /// For each machine function, its index in the module and the number in its labels.
    places: Vec<(usize, usize)>,
}

/// All that is kept of a function until the module is printed.
pub struct Listing<'f> {
    /// Its index among the module's functions.
    index: usize,
    code: Code,
    profile: Profile<'f>,
}

impl<'f> Printer<'f> {
    pub fn new(file: &'f File<'f>) -> Result<Self> {
        module::refuse_debug_information(file)?;
        // llc prints functions in the module's order, but numbers them in the documents'.
        let entries = Vec::from_iter(file.entries());
        let mut by_document = Vec::from_iter(0..entries.len());
        by_document.sort_by_key(|&at| entries[at].2.map_or(u32::MAX, |document| document.start));
        let mut places = vec![(0, 0); entries.len()];
        for (number, at) in by_document.into_iter().enumerate() {
            places[at] = (entries[at].0, number);
        }
        Ok(Self { file, globals: Globals::of(file)?, places })
    }

    /// `func` is the file's machine function at `position`.
    pub fn list(&self, position: usize, cx: Context<'f>, func: &Function) -> Result<Listing<'f>> {
        let (index, number) = self.places[position];
        let code = Code::of(&cx, func, &self.globals, number);
        let code = code.map_err(|error| error.at(func.span).at(self.globals.all[index].span))?;
        Ok(Listing { index, code, profile: Profile::of(cx, func) })
    }

    /// The whole text in pieces. What there is to say goes to `diagnostics`, and an error there
    /// makes the text worthless.
    pub fn link(
        &self,
        listings: Vec<Listing<'f>>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Vec<String> {
        module::print(self.file, &self.globals, listings, diagnostics).unwrap_or_else(|error| {
            diagnostics.push(error);
            Vec::new()
        })
    }
}
