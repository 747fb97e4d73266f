//! The word `llc` in a RUN line, with no llc at hand: our passes under llc's defaults and
//! strictness, failing as llc fails.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::execute::Shell;
use super::files;
use super::program::{Call, Exit, Ran, has_option};
use crate::diagnostic::{Color, Diagnostic, Severity, Source};
use crate::driver::{self, LlcArgs, Options};
use crate::passes::FRAME_LOWERING;
use crate::target::{Release, Target};
use crate::text::File;
use crate::verify::verify;

const OPTIONS_OF_MIRPASS: [&str; 5] = ["llvm", "as-llc", "check", "strict", "list-passes"];

/// The starts of those of the reader's errors that rest on whole tables, so that llc gives them
/// too. Any other may mean only that the reader lacks something.
const ERRORS_OF_LLC: [&str; 7] = [
    "unknown opcode",
    "unknown register '",
    "unknown key",
    "missing required key",
    "missing operand",
    "use of undefined block",
    "use of undefined object",
];

/// Words of a command line or an input at which llc may print a warning that mirpass does not.
const CAUSES_OF_WARNINGS: [&str; 4] = ["xnack", "sramecc", "warn-stack-size", "!DI"];

/// mirpass reads these, and llc does not.
static YAML_ALIAS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^[^#;\n]*[-:,\[] +\*\w").expect("the pattern is valid"));

pub fn run(
    call: &Call,
    words: &[String],
    stdin: &[u8],
    shell: &mut Shell,
) -> Result<Ran, Diagnostic> {
    let args = arguments(call, words, shell.runner.release_of(call))?;
    let mut options = Options::from_args(&args)?;
    options.read.codegen.resumes_llc = false;
    let name = args.input.as_deref().unwrap_or(Path::new("-")).display().to_string();
    let text = files::read_utf8(&name, stdin)?;
    if args.language.is_none() && !name.ends_with(".mir") {
        let reason = "llc takes its input for IR, unless the name ends in .mir or it has `-x mir`";
        let is_sure = has_option(words, "run-pass");
        return Err(if is_sure {
            Diagnostic::error(reason)
        } else {
            Diagnostic::unsupported(reason)
        });
    }
    if YAML_ALIAS.is_match(&text) {
        return Err(Diagnostic::unsupported("needs llc, for a YAML alias"));
    }
    let is_triple = |line: &str| line.trim_start().starts_with("target triple");
    if options.read.triple.is_none() && !has_option(words, "march") && !text.lines().any(is_triple)
    {
        let reason = "with no -mtriple, llc compiles for the host";
        let failure = Ran::failure(Exit::Error(1), format!("error: {reason}\n"));
        return Ok(Ran { doubt: Some(reason.into()), ..failure });
    }

    let source = Source::new(if name == "-" { "<stdin>" } else { &name }, &text);
    let outcome = driver::run(source, &options);
    let rendered = outcome.diagnostics().iter().take(Diagnostic::MAX_SHOWN);
    let messages: String = rendered.map(|it| it.render(source, Color::Plain)).collect();
    let path = output_path(&args, &name, shell.scratch);
    let Some(output) = outcome.output() else {
        // llc has opened its output by now, and removes it.
        if Path::new(&path).starts_with(shell.scratch) {
            _ = std::fs::remove_file(&path);
        }
        return failure(source, &options, outcome.diagnostics(), messages);
    };
    shell.log += &messages;
    let mentions = |cause: &&str| words.iter().chain([&text]).any(|text| text.contains(cause));
    let has_own_wording = !outcome.log().is_empty() || CAUSES_OF_WARNINGS.iter().any(mentions);
    let stdout = match path.as_str() {
        "-" => output,
        path => files::replace(path, output.as_bytes()).map(|()| String::new())?,
    };
    Ok(Ran { has_own_wording, stderr: outcome.log().into(), ..Ran::success(stdout) })
}

fn arguments(
    call: &Call,
    words: &[String],
    release: Option<Release>,
) -> Result<LlcArgs, Diagnostic> {
    let unsupported = |reason: String| Diagnostic::unsupported(reason);
    if let Some(file) = words.iter().find(|word| word.starts_with('@')) {
        return Err(unsupported(format!("needs llc's response files, for `{file}`")));
    }
    if let Some(own) = OPTIONS_OF_MIRPASS.iter().find(|name| has_option(words, name)) {
        let error = Diagnostic::error(format!("llc has no option '--{own}'"));
        return Err(error.help("write `mirpass` in place of `llc`"));
    }
    let mut args = LlcArgs::parse(words.iter().map(Into::into))
        .map_err(|error| unsupported(error.message().into()))?;
    let release = release.ok_or_else(|| unsupported(format!("needs `{}`", call.name)))?;
    (args.as_llc, args.target.llvm) = (true, vec![release]);

    let target = args.target.read_options(None)?;
    let (triple, cpu) = (target.triple.as_deref(), target.cpu.as_deref());
    Target::new(release, triple.unwrap_or("amdgcn"), cpu.unwrap_or(""), &target.features)
        .map_err(|error| unsupported(error.to_string()))?;

    let is_new_manager = has_option(words, "passes");
    if is_new_manager && has_option(words, "run-pass") {
        return Err(Diagnostic::error("llc takes -run-pass or -passes, not both"));
    }
    let is_known = |pass: &&String| match is_new_manager {
        true => release.has_new_manager_pass(pass),
        false => *pass != driver::NEW_FRAME_LOWERING,
    };
    if let Some(pass) = args.run_pass.iter().find(|pass| !is_known(pass)) {
        let option = if is_new_manager { "passes" } else { "run-pass" };
        return Err(unsupported(format!("needs `-{option}={pass}`, which llc {release} lacks")));
    }
    // mirpass runs a pass that is both start and stop, where llc would never come to it.
    let is_scheduled = |pass: &str| {
        pass == FRAME_LOWERING
            || args.schedule().iter().any(|it| pass.split(',').next() == Some(it))
    };
    match args.start_before.as_ref().filter(|pass| !is_scheduled(pass)) {
        Some(pass) => Err(unsupported(format!("needs llc's pipeline, to start before {pass}"))),
        None => Ok(args),
    }
}

/// Whether the passes that `words` ask for lower frames.
pub fn lowers_frames(call: &Call, words: &[String], shell: &Shell) -> Result<bool, Diagnostic> {
    let options = Options::from_args(&arguments(call, words, shell.runner.release_of(call))?)?;
    Ok(options.pipeline.steps.iter().any(|step| step.name() == FRAME_LOWERING))
}

/// With no `-o`, llc writes beside its input. That file is dropped if it would land among the
/// tests.
fn output_path(args: &LlcArgs, input: &str, scratch: &Path) -> String {
    match &args.output {
        Some(path) => path.display().to_string(),
        None if input == "-" => "-".into(),
        None if Path::new(input).starts_with(scratch) => {
            format!("{}.s", input.strip_suffix(".mir").unwrap_or(input))
        }
        None => files::NULL_DEVICE.into(),
    }
}

/// llc exits at text that it cannot read, and aborts at code that fails the verifier. What it does
/// where one of our passes gives up is not known.
fn failure(
    source: Source,
    options: &Options,
    diagnostics: &[Diagnostic],
    messages: String,
) -> Result<Ran, Diagnostic> {
    if let Some(lack) = diagnostics.iter().find(|it| it.severity() == Severity::Unsupported) {
        return Err(lack.clone());
    }
    let unreadable = |error: Diagnostic| {
        ERRORS_OF_LLC
            .iter()
            .any(|start| error.message().starts_with(start))
            .then_some(Exit::Error(1))
    };
    let of_file = |file: File| {
        let faults = (0..file.len()).filter_map(|index| match file.read(index) {
            Err(error) => Some(unreadable(error)),
            Ok((cx, func)) => (!verify(&cx, &func).is_empty()).then_some(Some(Exit::Crash)),
        });
        faults.reduce(|one, other| one.filter(|_| one == other)).flatten()
    };
    let exit = options.open(source).map_or_else(unreadable, of_file);
    let cause = diagnostics.iter().find(|it| it.is_fatal()).map_or("", Diagnostic::message);
    let doubt = exit.is_none().then(|| format!("needs llc, to know what it does here: {cause}"));
    Ok(Ran { doubt, ..Ran::failure(exit.unwrap_or(Exit::Error(1)), messages) })
}

/// How the IR module at the head of llc's output has been printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IrModule {
    AsLlcPrints,
    /// By mirpass, which keeps the input's text where llc reprints it.
    PassedThrough,
}

impl IrModule {
    const START: &str = "--- |\n";

    pub fn unsupported() -> Diagnostic {
        Diagnostic::unsupported("needs the IR module as llc prints it")
    }

    pub fn require_exact(self, text: &[u8]) -> Result<(), Diagnostic> {
        match self == Self::PassedThrough && text.starts_with(Self::START.as_bytes()) {
            true => Err(Self::unsupported()),
            false => Ok(()),
        }
    }

    /// `text` with none of its module's lines, but with those that llc adds. Checks that give the
    /// same for both do not hang on how the module is printed.
    pub fn other_printing(self, text: &str) -> Option<String> {
        const ADDED: &str = "  ; ModuleID = ''\n  source_filename = \"\"\n  \
            target datalayout = \"\"\n  \n  ; Function Attrs:\n  attributes #0 = { }";
        let module = text.strip_prefix(Self::START).filter(|_| self == Self::PassedThrough)?;
        Some([Self::START, ADDED, &module[module.find("\n...\n")?..]].concat())
    }
}
