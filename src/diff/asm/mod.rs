//! Compares AMDGPU assembly, setting aside which registers the allocator happened to choose.

mod convention;
mod figures;
mod file;
mod listing;
mod syntax;
mod webs;

use rayon::prelude::*;

use super::align::{self, Code, hash, split_directive};
use super::{
    Changes, Detail, Diff, Fault, Figure, Figures, FunctionDiff, Ignored, Options, Side, Sides,
    Status, pair_by_name, plain,
};
use crate::diagnostic::Source;
use crate::target::Target;
use convention::Claim;
pub(super) use convention::Signature;
use file::Assembly;
use listing::Renaming;
use syntax::Statement;
use webs::Webs;

/// The most SGPRs that stand behind `vcc`, `flat_scratch` and `xnack_mask`.
const HIDDEN_SGPRS: u32 = 6;

#[derive(Default)]
pub(super) struct Function {
    pub code: Code,
    /// None if its lines are only some of the function's, as hand-written CHECK lines are.
    pub signature: Option<Signature>,
    /// Those that it is compiled for, if it is a kernel. None for one that is not known.
    pub targets: Vec<Option<Target>>,
    /// What llc's comments say of it.
    pub stated: Figures,
    /// The VGPRs that its descriptor asks for.
    pub granted_vgprs: Option<u64>,
}

pub fn compare(sources: Sides<Source>, options: Options) -> Result<Diff, Fault> {
    let read = |side: Side| Assembly::read(sources[side].text).map_err(|error| (side, error));
    let Sides { old, new } = Sides::in_parallel(read);
    let files = Sides { old: old?, new: new? };
    let names = files.as_ref().map(|file| file.functions.iter().map(|&(name, _)| name).collect());
    let mut pairs = pair_by_name(names);
    pairs.retain(|(name, _)| (options.selects)(name));
    let functions = pairs.into_par_iter().map(|(name, at)| {
        compare_function(
            name,
            Sides::from_fn(|side| Some(&files[side].functions[at[side]?].1)),
            options,
        )
    });
    let functions = functions.collect();
    let outside = plain::rows(files.map(|file| file.rest));
    Ok(Diff { functions, outside, ..Diff::between(sources.map(|source| source.name)) })
}

/// The lines of a file that [`compare`] passes over, and that llc would not write again if the code
/// changed: comments of their own, `.ident` and `.file`.
pub fn remarks(text: &str) -> String {
    const LLCS: [&str; 5] = ["; %bb.", "; -- ", ";;#ASM", "; kill:", "; implicit-def:"];
    let mut is_in_figures = false;
    let is_remark = |line: &&str| {
        let (code, comment) = syntax::split_comment(line);
        is_in_figures = code.is_empty() && (is_in_figures || comment.ends_with(" info:"));
        let is_llcs = is_in_figures || LLCS.iter().any(|start| comment.starts_with(start));
        code.is_empty() && !comment.is_empty() && !is_llcs
            || code.starts_with(".ident")
            || code.starts_with(".file")
    };
    text.lines().map(str::trim_ascii).filter(is_remark).flat_map(|line| [line, "\n"]).collect()
}

/// Each line less its directive, and what it is.
type Statements<'t> = Vec<(&'t str, Statement<'t>)>;

pub(super) fn compare_function(
    name: &str,
    functions: Sides<Option<&Function>>,
    options: Options,
) -> FunctionDiff {
    let absent = Function::default();
    let present = functions.map(|function| function.unwrap_or(&absent));
    let mut statements = present.map(|function| {
        let lines = function.code.body().lines().map(|line| split_directive(line).1);
        lines.map(|line| (line, Statement::skimmed(line))).collect::<Statements>()
    });
    let figures = Sides::from_fn(|side| Some(functions[side]?.figures(&statements[side])));
    let is_plainly_changed = || !statements.as_ref().map(mnemonics).agree();
    let (changes, mut doubt) = if present.map(|function| &function.code).agree() {
        (Changes::default(), None)
    } else if options.detail == Detail::Verdicts && is_plainly_changed() {
        (Changes::unlisted(Status::Changed), None)
    } else {
        let all = statements.old.iter_mut().chain(&mut statements.new);
        all.for_each(|(_, statement)| statement.find_results());
        Pair { functions: present, statements: statements.as_ref(), options }.compare()
    };
    let exceeds = |granted: u64| {
        figures.new.and_then(|new| new[Figure::Vgprs]) > Some(granted.next_multiple_of(4))
    };
    if changes.status == Status::Renamed && present.new.granted_vgprs.is_some_and(exceeds) {
        doubt = Some("it uses more VGPRs than its descriptor asks for");
    }
    FunctionDiff { doubt, ..FunctionDiff::new(name, figures, changes) }
}

impl Function {
    fn figures(&self, statements: &Statements) -> Figures {
        let lines = self.code.body().lines().zip(statements);
        let expected = lines.filter(|(line, _)| !line.starts_with("NOT"));
        let mut figures = figures::count(expected.map(|(_, (_, statement))| statement));
        if self.signature.is_some() {
            figures::add_registers(&mut figures, statements);
        }
        let comments = statements.iter().filter_map(|(line, _)| figures::stated(line.trim_ascii()));
        let stated = Figure::all().filter_map(|figure| Some((figure, self.stated[figure]?)));
        stated.chain(comments).for_each(|(figure, value)| figures.cover(figure, value));
        // The comments may be older than the code.
        let hidden = if self.stated[Figure::Sgprs].is_some() { 0 } else { HIDDEN_SGPRS };
        let mut allowed =
            self.targets.iter().map(|it| figures::occupancy(&figures, it.as_ref()?, hidden));
        if let Some(waves) =
            allowed.next().flatten().filter(|&first| allowed.all(|it| it == Some(first)))
        {
            figures[Figure::Occupancy] =
                Some(waves.min(figures[Figure::Occupancy].unwrap_or(waves)));
        }
        figures
    }
}

struct Pair<'a, 't> {
    functions: Sides<&'t Function>,
    statements: Sides<&'a Statements<'t>>,
    options: Options<'a>,
}

impl Pair<'_, '_> {
    /// What changed and, for a renaming that may not have kept the meaning, why.
    fn compare(&self) -> (Changes, Option<&'static str>) {
        let literal = self.under(Sides::from_fn(|_| Renaming::None));
        if literal.status == Status::Same {
            return (literal, None);
        }
        let webs =
            Sides::from_fn(|side| Webs::of(self.statements[side], self.functions[side].signature?));
        let is_free = self.options.ignored.contains(Ignored::REGISTER_NAMES);
        let up_to = |claim| match webs.as_ref().map(Option::as_ref).both() {
            Some(webs) => Some(self.under(webs.map(|webs| Renaming::Webs(webs, claim)))),
            None => is_free.then(|| self.under(Sides::from_fn(|_| Renaming::Registers))),
        };
        let Some(renamed) = up_to(if is_free { Claim::Certain } else { Claim::Possible }) else {
            return (literal, None);
        };
        match renamed.status {
            Status::Same
                if is_free || up_to(Claim::None).is_some_and(|it| it.status == Status::Same) =>
            {
                (Changes::unlisted(Status::Renamed), None)
            }
            Status::Same => {
                let doubt = "a register that may hold a result or an argument is another";
                (Changes { status: Status::Renamed, ..literal }, Some(doubt))
            }
            _ if literal.status == Status::Reordered => (literal, None),
            Status::Reordered => (renamed, None),
            // The lines as written are easier to check, unless the renaming explains some away.
            _ if renamed.body_size() < literal.body_size() => (renamed, None),
            _ => (literal, None),
        }
    }

    fn under(&self, renaming: Sides<Renaming>) -> Changes {
        let code = self.functions.map(|function| &function.code);
        let listing =
            |side: Side| listing::listing(code[side], self.statements[side], renaming[side]);
        align::compare(code, Sides::from_fn(listing), listing::effects)
    }
}

/// A hash of the instructions that no renaming or reordering changes.
fn mnemonics(statements: &Statements) -> u64 {
    let mnemonic = |(_, statement): &(&str, Statement)| match statement {
        Statement::Instruction(instruction) => hash(instruction.mnemonic),
        _ => 0,
    };
    statements.iter().map(mnemonic).fold(0, u64::wrapping_add)
}
