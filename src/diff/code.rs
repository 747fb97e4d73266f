//! Compares the functions of two files, each printed in one way whatever way it was written.

use std::fmt::Write;

use rayon::prelude::*;

use super::listing::Listing;
use super::{Changes, Diff, Figures, FunctionDiff, Ignored, Input, Side, Sides, header, pair_by_name, rows};
use crate::diagnostic::Diagnostic;
use crate::mir::{Context, Function, IrFunction, Reg};
use crate::target::{Release, reg};
use crate::text::{File, Printer};

/// llc sets these from its command line, or respells them, whenever it prints a module.
const UNSTABLE_ATTRIBUTES: [&str; 9] = [
    "target-cpu",
    "target-features",
    "memory",
    "readnone",
    "readonly",
    "writeonly",
    "argmemonly",
    "inaccessiblememonly",
    "inaccessiblemem_or_argmemonly",
];

pub fn compare_files(files: Sides<&File>, ignored: Ignored) -> Result<Diff, (Side, Diagnostic)> {
    let releases = files.map(File::release);
    let compare = |(name, indices): (&str, Sides<Option<usize>>)| {
        let read =
            |side: Side| indices[side].map(|index| files[side].read(index)).transpose().map_err(|error| (side, error));
        let mut functions = Sides::try_from_fn(read)?;
        let figures = functions.as_ref().map(|read| read.as_ref().map(|(_, func)| Figures::of(func)));
        let mut printed = Sides::from_fn(|side| {
            functions[side].as_mut().map(|(cx, func)| Printed::of(cx, func, releases)).unwrap_or_default()
        });
        match functions.as_ref().map(Option::as_ref).both() {
            Some(both) => describe_surroundings(both.map(|(cx, _)| cx), &mut printed),
            // Every default of a function that has come or gone would bury its code.
            None => printed = printed.map(|printed| Printed { header: String::new(), ..printed }),
        }
        Ok(FunctionDiff::new(name, figures, compare_printed(&printed, ignored)))
    };
    let pairs = pair_by_name(files.map(|file| (0..file.len()).map(|index| file.name(index)).collect()));
    // Collected whole, so that the error shown is the first in the file and not the first to be found.
    let functions: Vec<_> = pairs.into_par_iter().map(compare).collect();
    let inputs = files.map(|file| Input { name: file.source().name.to_owned(), llvm: Some(file.release().number()) });
    Ok(Diff { inputs, functions: functions.into_iter().collect::<Result<_, _>>()? })
}

#[derive(Default, PartialEq)]
struct Printed {
    header: String,
    body: String,
}

impl Printed {
    fn of(cx: &Context, func: &mut Function, releases: Sides<Release>) -> Self {
        if !releases.agree() && cx.target.is_wave32() {
            narrow_implicit_vcc(func);
        }
        let mut header = Printer::new(cx, func).document().concat();
        let (before, body) = header.split_once("\nbody:").unwrap_or((&header, ""));
        let body = body.trim_start_matches([' ', '|']).trim_end_matches("...\n").to_owned();
        header.truncate(before.len());
        // The earlier release's header has the keys that both know.
        let earlier = Release::ALL.into_iter().find(|&release| release == releases.old || release == releases.new);
        if let Some(release) = earlier.filter(|&release| release != cx.release) {
            header.truncate("---".len());
            Printer::new(&Context { release, ..*cx }, func).header(&mut header);
        }
        Self { header, body }
    }
}

/// In wave32 an opcode's implicit `$vcc` means `$vcc_lo`, and releases differ in which they write.
fn narrow_implicit_vcc(func: &mut Function) {
    for id in func.all_insts().collect::<Vec<_>>() {
        let mut inst = func.inst_mut(id);
        if !inst.is_inline_asm() {
            let implicit_vcc =
                inst.regs_mut().filter(|operand| operand.is_implicit() && operand.reg == Reg::Phys(reg::VCC));
            implicit_vcc.for_each(|operand| operand.reg = Reg::Phys(reg::VCC_LO));
        }
    }
}

/// Adds to each header what its IR function says about the code.
fn describe_surroundings(contexts: Sides<&Context>, printed: &mut Sides<Printed>) {
    let irs: Sides<&IrFunction> = contexts.map(|cx| cx.ir);
    let is_one_release = contexts.map(|cx| cx.release).agree();
    let is_stated = |key| irs.old.attributes.has(key) && irs.new.attributes.has(key);
    // Each release infers other attributes from the same source.
    let counts = |key| match key {
        "target-cpu" => is_stated(key),
        "target-features" => is_stated(key) && is_one_release,
        _ => is_one_release && !UNSTABLE_ATTRIBUTES.contains(&key),
    };
    for side in [Side::Old, Side::New] {
        let out = &mut printed[side].header;
        let _ = write!(out, "\nir:\n  callingConvention: {:?}", irs[side].calling_conv);
        for (key, value) in irs[side].attributes.iter().filter(|(key, _)| counts(*key)) {
            let _ = write!(out, "\n  {}: {value:?}", key.escape_debug());
        }
    }
}

fn compare_printed(printed: &Sides<Printed>, ignored: Ignored) -> Changes {
    if printed.agree() {
        return Changes::default();
    }
    let headers = header::flatten(printed.as_ref().map(|printed| &*printed.header));
    let listings = Sides::from_fn(|side| Listing::new(&headers[side], &printed[side].body, ignored));
    rows::compare(listings.as_ref())
}
