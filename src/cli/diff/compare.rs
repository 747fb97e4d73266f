//! Compares two files, each in the way that suits its kind.

use std::path::Path;

use super::Args;
use crate::cli::console::Input;
use crate::diagnostic::Diagnostic;
use crate::diff::checks::{self, Run, Test};
use crate::diff::{self, Detail, Diff, Fault, Side, Sides, asm, mir};
use crate::driver::TargetArgs;
use crate::lit;
use crate::target::Release;
use crate::text::File;

#[derive(Clone, Copy)]
pub struct Comparer<'a> {
    pub args: &'a Args,
    /// Those that the user named.
    pub releases: Sides<Option<Release>>,
    pub options: diff::Options<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Mir,
    Assembly,
    /// A test whose CHECK lines hold the code.
    Ir,
}

impl Kind {
    pub fn of_name(name: impl AsRef<Path>) -> Option<Self> {
        match name.as_ref().extension()?.to_str()? {
            "mir" => Some(Self::Mir),
            "s" | "S" | "asm" | "amdgcn" => Some(Self::Assembly),
            "ll" => Some(Self::Ir),
            _ => None,
        }
    }

    /// A pipe has no name to go by, but what llc writes as assembly starts with a directive.
    fn of(input: &Input) -> Option<Self> {
        let start = input.source().text.trim_ascii_start();
        let is_assembly = start.starts_with('.') && !start.starts_with("...");
        Self::of_name(&input.name).or(is_assembly.then_some(Self::Assembly))
    }
}

/// One side of a file that a patch changes.
pub struct Version {
    pub input: Input,
    /// git's, in octal. None where the side has no such file.
    pub mode: Option<String>,
}

impl Comparer<'_> {
    /// What the user asked about two files.
    pub fn compare(&self, inputs: Sides<&Input>) -> Result<Diff, Fault> {
        if !self.args.checks.is_empty() {
            let tests = tests(inputs, &self.args.checks)?;
            let all = tests.old.directives.iter().chain(&tests.new.directives);
            let is_absent = |prefix: &&String| all.clone().all(|it| it.prefix != *prefix);
            if let Some(prefix) = self.args.checks.iter().find(is_absent) {
                let message = format!("neither file has a directive with the prefix `{prefix}`");
                return Err((Side::New, Diagnostic::error(message)));
            }
            return Ok(checks::compare_prefixes(tests.as_ref(), &self.args.checks, self.options));
        }
        match inputs.map(Kind::of) {
            Sides { old: Some(old), new: Some(new) } if old != new => {
                let Sides { old, new } = inputs.map(|input| &input.name);
                let error = Diagnostic::error(format!("{new} is not of the same kind as {old}"));
                Err((Side::New, error.help("give two of MIR, assembly or .ll")))
            }
            kinds => match kinds.new.or(kinds.old).unwrap_or(Kind::Mir) {
                Kind::Mir => self.code(inputs, inputs.map(runs).as_ref().map(Vec::as_slice)),
                Kind::Assembly => asm::compare(inputs.map(Input::source), self.options),
                Kind::Ir => self.expectations(inputs, Sides::default()),
            },
        }
    }

    /// All that a patch did to a file: to its code, to its CHECK lines and to every other byte.
    pub fn review(&self, kind: Kind, versions: Sides<&Version>) -> Result<Diff, Fault> {
        let inputs = versions.map(|version| &version.input);
        let modes = versions.map(|version| version.mode.as_deref());
        let mut framing = inputs.map(|input| checks::framing(&input.text));
        if let Some(modes) = modes.both().filter(|modes| !modes.agree()) {
            for side in Side::BOTH {
                framing[side] += &format!("(mode {})\n", modes[side]);
            }
        }
        match kind {
            Kind::Mir => self.review_mir(inputs, framing),
            Kind::Assembly if runs(inputs.old).is_empty() && runs(inputs.new).is_empty() => {
                let mut diff = asm::compare(inputs.map(Input::source), self.options)?;
                diff.add_outside(Sides::from_fn(|side| {
                    framing[side].clone() + &asm::remarks(&inputs[side].text)
                }));
                Ok(diff)
            }
            Kind::Assembly | Kind::Ir => self.expectations(inputs, framing),
        }
    }

    fn review_mir(&self, inputs: Sides<&Input>, mut outside: Sides<String>) -> Result<Diff, Fault> {
        let tests = tests(inputs, &self.args.checks)?;
        let mut diff = self.checks(tests.as_ref());
        let parts = tests.as_ref().map(Test::mir_parts);
        let runs = tests.as_ref().map(|test| &test.runs[..]);
        // Most patches only write the CHECK lines anew, and a summary lists no unchanged function.
        let is_untouched = parts.as_ref().map(|parts| &parts.code).agree()
            && runs.map(|runs| runs.iter().map(Run::target_options).collect::<Vec<_>>()).agree();
        if self.args.checks.is_empty() && !(is_untouched && self.options.detail == Detail::Verdicts)
        {
            let code = self.code(inputs, runs)?;
            diff.functions.splice(..0, code.functions);
            (diff.inputs, diff.notes) = (code.inputs, code.notes);
        }
        Side::BOTH.into_iter().for_each(|side| outside[side] += &parts[side].outside);
        diff.add_outside(outside);
        Ok(diff)
    }

    /// The CHECK lines by meaning, and the rest as text, after `outside`.
    fn expectations(
        &self,
        inputs: Sides<&Input>,
        mut outside: Sides<String>,
    ) -> Result<Diff, Fault> {
        let tests = tests(inputs, &self.args.checks)?;
        let mut diff = self.checks(tests.as_ref());
        for side in Side::BOTH {
            tests[side].require_whole().map_err(|error| (side, error))?;
            outside[side].extend(tests[side].plain_lines().flat_map(|line| [line, "\n"]));
        }
        diff.add_outside(outside);
        Ok(diff)
    }

    fn checks(&self, tests: Sides<&Test>) -> Diff {
        match &self.args.checks[..] {
            [] => checks::compare_runs(tests, self.options),
            prefixes => checks::compare_prefixes(tests, prefixes, self.options),
        }
    }

    fn code(&self, inputs: Sides<&Input>, runs: Sides<&[Run]>) -> Result<Diff, Fault> {
        let targets = Sides::from_fn(|side| self.target(side, runs[side]));
        let mut diff = self.code_for(inputs, targets.as_ref())?;
        diff.compare_targets(runs.map(|runs| runs.iter().collect()));
        Ok(diff)
    }

    pub fn code_for(
        &self,
        inputs: Sides<&Input>,
        targets: Sides<&TargetArgs>,
    ) -> Result<Diff, Fault> {
        let open =
            |side: Side| File::open(inputs[side].source(), &targets[side].read_options(None)?);
        let files = Sides::try_from_fn(|side| open(side).map_err(|error| (side, error)))?;
        let mut diff = mir::compare(files.as_ref(), self.options)?;
        for side in Side::BOTH.into_iter().filter(|_| self.args.llc.target.mcpu.is_none()) {
            diff.inputs[side].processor.clone_from(&targets[side].mcpu);
        }
        Ok(diff)
    }

    /// The command line's target, with what it leaves open taken from a RUN line: the first that
    /// has its processor or, if it names none, the first that names one.
    pub fn target(&self, side: Side, runs: &[Run]) -> TargetArgs {
        let mut target = self.args.llc.target.clone();
        let mut runs = runs.iter().filter(|run| !run.llc.is_empty());
        let fits = |run: &&Run| {
            run.cpu().is_some_and(|cpu| target.mcpu.as_ref().is_none_or(|own| own == cpu))
        };
        let fitting =
            runs.clone().find(fits).or(runs.clone().next().filter(|_| target.mcpu.is_none()));
        if let Some(run) = fitting {
            target.mcpu = run.cpu().map(str::to_owned);
            if target.mattr.is_empty() {
                target.mattr.extend(Some(run.features()).filter(|features| !features.is_empty()));
            }
        }
        let triple = fitting.or(runs.clone().next()).and_then(Run::triple);
        target.mtriple = target.mtriple.or(triple.map(str::to_owned));
        let named = runs.next().and_then(Run::release);
        let named = named.filter(|&first| runs.all(|run| run.release() == Some(first)));
        target.llvm = self.releases[side].or(named).into_iter().collect();
        target
    }
}

pub fn runs(input: &Input) -> Vec<Run> {
    lit::runs(input.source().text)
}

/// With the directives of `named` or, if that is empty, of either side's RUN lines.
fn tests<'i>(inputs: Sides<&'i Input>, named: &[String]) -> Result<Sides<Test<'i>>, Fault> {
    let mut runs = inputs.map(runs);
    let mut prefixes = named.to_vec();
    if named.is_empty() {
        prefixes.extend(runs.old.iter().chain(&runs.new).flat_map(|run| run.prefixes.clone()));
    }
    prefixes.retain(|prefix| !prefix.is_empty());
    prefixes.sort_unstable();
    prefixes.dedup();
    Sides::try_from_fn(|side| {
        let source = inputs[side].source();
        let directives = lit::directives(source.text, &prefixes).map_err(|error| (side, error))?;
        Ok(Test { source, runs: std::mem::take(&mut runs[side]), directives })
    })
}
