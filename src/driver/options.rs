//! What a run is to do.

use std::ffi::OsString;
use std::sync::Arc;

use super::LlcArgs;
use super::audits::audits;
use super::stretch::{Product, Stretch, pass};
use crate::diagnostic::{Diagnostic, Source};
use crate::mir::{BankMode, CodegenOptions, GlobalIselAbort};
use crate::pipeline::{ExternalPass, MachineFunction, Pipeline, Selection, Step};

use crate::target::Release;
use crate::text::{Detail, File, ReadOptions, Strictness};

/// The target, the release and the passes of a [`run`](crate::run).
#[derive(Clone)]
pub struct Options {
    pub(crate) read: ReadOptions,
    pub(crate) pipeline: Pipeline,
    pub(crate) detail: Detail,
    pub(crate) product: Product,
    /// What follows only `read.required_release`.
    follower: &'static str,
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
        let stretch = Stretch::of(args)?;
        let follower = follower(&stretch);
        let read = ReadOptions {
            required_release: follower.map(|(_, release)| release),
            codegen: CodegenOptions {
                as_llc: args.as_llc,
                resumes_llc: stretch.product == Product::Assembly,
                opt_level: args.opt_level,
                spill_vgpr_to_agpr: args.amdgpu_spill_vgpr_to_agpr,
                spill_sgpr_to_vgpr: args.amdgpu_spill_sgpr_to_vgpr,
                bank_mode: if args.regbankselect_greedy {
                    BankMode::Greedy
                } else {
                    BankMode::Fast
                },
                hazards: args.hazards.options(),
                branch_bits: args.amdgpu_s_branch_bits,
                global_isel_abort: match args.global_isel_abort {
                    0 => GlobalIselAbort::Disable,
                    1 => GlobalIselAbort::Enable,
                    _ => GlobalIselAbort::DisableWithDiag,
                },
            },
            strictness: Strictness::Llc,
            ..args.target.read_options(None)?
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
            audits: audits(args, &stretch.steps)?,
            steps: stretch.steps,
            verify_each: args.verify_machineinstrs,
            print_before: selection(args.print_before_all, &args.print_before)?,
            print_after: selection(args.print_after_all, &args.print_after)?,
            time: args.time_passes,
        };
        Ok(Self {
            read,
            pipeline,
            detail: if args.simplify_mir { Detail::Simplified } else { Detail::Full },
            product: stretch.product,
            follower: follower.map_or("", |(name, _)| name),
        })
    }

    pub(crate) fn open<'a>(&self, source: Source<'a>) -> Result<File<'a>, Diagnostic> {
        if let (Some(only), Some(asked)) = (self.read.required_release, self.read.release)
            && asked != only
        {
            let error = format!("{} follows LLVM {only}, not {asked}", self.follower);
            return Err(Diagnostic::unsupported(error).help(format!("run it with --llvm={only}")));
        }
        File::open(source, &self.read)
    }
}

/// The first part of a run that follows only one release.
fn follower(stretch: &Stretch) -> Option<(&'static str, Release)> {
    let of_pass = |step: &Step| match step {
        Step::Builtin(pass) => Some((pass.name, pass.follows?)),
        Step::External(_) | Step::Idle(_) => None,
    };
    let of_pipeline = stretch.follows.map(|release| ("the order of passes", release));
    of_pipeline.or_else(|| stretch.steps.iter().find_map(of_pass))
}
