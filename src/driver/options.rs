//! What a run is to do.

use std::ffi::OsString;
use std::sync::Arc;

use super::LlcArgs;
use crate::check::{Unknowns, check_function};
use crate::diagnostic::{Diagnostic, Source};
use crate::mir::{CodegenOptions, Context, Function};
use crate::passes::{FRAME_LOWERING, PASSES};
use crate::pipeline::{Audit, ExternalPass, MachineFunction, Pass, Pipeline, Selection, Step};
use crate::text::{Detail, File, ReadOptions, Strictness};

/// What `-passes` calls frame lowering, and newer LLVMs do everywhere.
pub const NEW_FRAME_LOWERING: &str = "prolog-epilog";

/// The target, the release and the passes of a [`run`](crate::run).
#[derive(Clone)]
pub struct Options {
    pub(crate) read: ReadOptions,
    pub(crate) pipeline: Pipeline,
    pub(crate) detail: Detail,
}

impl Options {
    /// Reads options as the command line spells them, such as `-mcpu=gfx1100` or `--llvm=22`.
    /// Files are the caller's business, so an input or `-o` is an error.
    pub fn parse(arguments: impl IntoIterator<Item: Into<OsString>>) -> Result<Self, Diagnostic> {
        let args = LlcArgs::parse(arguments.into_iter().map(Into::into))?;
        match args.input.as_ref().or(args.output.as_ref()) {
            Some(path) => {
                Err(Diagnostic::error(format!("'{}' is a file, not an option", path.display())))
            }
            None => Self::from_args(&args),
        }
    }

    /// Appends a pass of the caller's own. It runs on several functions at once, and is verified,
    /// dumped and timed like the others.
    ///
    /// ```
    /// use mirpass::{Options, Source, run};
    ///
    /// let mut options = Options::parse(["--llvm=22", "-mcpu=gfx1100", "-run-pass=none"])?;
    /// options.add_pass("drop-nops", |func| {
    ///     for inst in func.blocks().concat() {
    ///         if func.opcode(inst)? == "S_NOP" {
    ///             func.remove(inst)?;
    ///         }
    ///     }
    ///     Ok(())
    /// });
    /// let mir = "name: f\nbody: |\n  bb.0:\n    S_NOP 0\n    S_ENDPGM 0\n";
    /// let output = run(Source::new("f.mir", mir), &options).output();
    /// assert!(output.is_some_and(|text| text.contains("bb.0:\n    S_ENDPGM 0")));
    /// # Ok::<(), mirpass::Diagnostic>(())
    /// ```
    pub fn add_pass(
        &mut self,
        name: &'static str,
        pass: impl Fn(&mut MachineFunction<'_>) -> Result<(), Diagnostic> + Send + Sync + 'static,
    ) {
        self.pipeline.steps.push(Step::External(ExternalPass { name, run: Arc::new(pass) }));
    }

    pub(crate) fn from_args(args: &LlcArgs) -> Result<Self, Diagnostic> {
        if let Some(language) = args.language.as_ref().filter(|language| *language != "mir") {
            return Err(Diagnostic::unsupported(format!(
                "mirpass reads only MIR, not '-x {language}'"
            )));
        }
        let passes = passes(args)?;
        let read = ReadOptions {
            required_release: passes.iter().find_map(|pass| pass.follows),
            codegen: CodegenOptions {
                as_llc: args.as_llc,
                opt_level: args.opt_level,
                spill_vgpr_to_agpr: args.amdgpu_spill_vgpr_to_agpr,
                spill_sgpr_to_vgpr: args.amdgpu_spill_sgpr_to_vgpr,
            },
            strictness: Strictness::Llc,
            ..args.target.read_options()?
        };
        let selection = |all: bool, names: &[String]| match all {
            true => Ok(Selection::All),
            false => names
                .iter()
                .map(|name| Ok(pass(name)?.name))
                .collect::<Result<_, _>>()
                .map(Selection::Named),
        };
        let pipeline = Pipeline {
            audit: audit(args, &passes)?,
            steps: passes.into_iter().map(Step::Builtin).collect(),
            verify_each: args.verify_machineinstrs,
            print_before: selection(args.print_before_all, &args.print_before)?,
            print_after: selection(args.print_after_all, &args.print_after)?,
            time: args.time_passes,
        };
        Ok(Self {
            read,
            pipeline,
            detail: if args.simplify_mir { Detail::Simplified } else { Detail::Full },
        })
    }

    pub(crate) fn open<'a>(&self, source: Source<'a>) -> Result<File<'a>, Diagnostic> {
        for step in &self.pipeline.steps {
            if let (Step::Builtin(Pass { name, follows: Some(only), .. }), Some(asked)) =
                (step, self.read.release)
                && asked != *only
            {
                let error =
                    Diagnostic::unsupported(format!("{name} follows LLVM {only}, not {asked}"));
                return Err(error.help(format!("run it with --llvm={only}")));
            }
        }
        File::open(source, &self.read)
    }
}

fn audit(args: &LlcArgs, passes: &[&Pass]) -> Result<Option<Audit>, Diagnostic> {
    fn judge(
        cx: &Context,
        before: &Function,
        after: &Function,
        unknowns: Unknowns,
    ) -> Vec<Diagnostic> {
        check_function(cx, Some(before), after).diagnostics(&after.name, unknowns)
    }
    if !args.check {
        return Ok(None);
    }
    if passes.iter().all(|pass| pass.name != FRAME_LOWERING) {
        let error = Diagnostic::error(format!("--check needs -run-pass={FRAME_LOWERING}"));
        return Err(error.help("`mirpass check` proves a finished file"));
    }
    let judge = match args.strict {
        true => |cx: &Context, old: &Function, new: &Function| judge(cx, old, new, Unknowns::Fail),
        false => |cx: &Context, old: &Function, new: &Function| judge(cx, old, new, Unknowns::Warn),
    };
    Ok(Some(Audit { pass: FRAME_LOWERING, judge }))
}

fn passes(args: &LlcArgs) -> Result<Vec<&'static Pass>, Diagnostic> {
    match (&args.start_before, &args.stop_after) {
        (Some(first), Some(last)) if first == last => Ok(vec![pass(first)?]),
        (None, None) if !args.run_pass.is_empty() => {
            args.run_pass.iter().filter(|name| *name != "none").map(|name| pass(name)).collect()
        }
        (None, None) => {
            let error = Diagnostic::unsupported(
                "no pass is named, and mirpass does not compile to assembly",
            );
            Err(error.help("give -run-pass=prologepilog, for example, or see --help"))
        }
        _ => Err(Diagnostic::unsupported(
            "-start-before and -stop-after must both name the one pass to run",
        )),
    }
}

fn pass(name: &str) -> Result<&'static Pass, Diagnostic> {
    let name = if name == NEW_FRAME_LOWERING { FRAME_LOWERING } else { name };
    PASSES.iter().find(|pass| pass.name == name).ok_or_else(|| {
        let known: Vec<_> = PASSES.iter().map(|pass| pass.name).collect();
        Diagnostic::unsupported(format!("mirpass has no pass '{name}'"))
            .help(format!("it has {}", known.join(", ")))
    })
}
