//! `mirpass validate` on a whole compile: names the first pass that breaks each function.

mod compile;
mod dumps;
mod findings;
mod saved;
mod states;

use std::path::PathBuf;

use super::console::{Console, Failure};
use super::filter::FunctionFilter;
use super::{FAILED, SUCCESS, Status, TROUBLE};
use crate::diagnostic::{Diagnostic, Source};
use crate::lit::{UserLlc, option_values};
use crate::text::ReadOptions;
use crate::text::log::Log;
use crate::validate::{Validated, Verdict, validate_sources};
use compile::Compile;
use findings::Findings;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Finding the pass")]
pub struct Args {
    /// Compile FILE with this llc, and validate each pass that changes it
    #[arg(long, value_name = "PATH", conflicts_with = "before")]
    llc: Option<PathBuf>,
    /// Only these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',', conflicts_with = "before")]
    only: Vec<String>,
    /// Where the code before and after a pass that breaks it goes [default: the current folder]
    #[arg(long, value_name = "FOLDER", conflicts_with = "before")]
    save: Option<PathBuf>,
    /// Print and save nothing; the exit status is the answer
    #[arg(long, conflicts_with_all = ["before", "save"])]
    quiet: bool,
    /// llc's other options, after --
    #[arg(last = true, value_name = "LLC_OPTIONS", requires = "llc")]
    llc_options: Vec<String>,
}

/// What to validate, and how to answer.
pub struct Request<'a> {
    pub args: &'a Args,
    pub functions: &'a FunctionFilter,
    pub options: ReadOptions,
    pub is_strict: bool,
    pub is_json: bool,
}

/// One run of a pass, and the verdicts on the functions that it changed.
struct Step {
    pass: String,
    /// From 0, as `-stop-after=PASS,N` counts.
    instance: usize,
    /// The change may also be that of a pass just before it.
    is_vague: bool,
    /// The MIR before and after it, which is kept only if it broke something.
    texts: [String; 2],
    verdicts: Vec<Validated>,
}

/// The steps of a compile, in order.
struct History {
    functions: Vec<String>,
    steps: Vec<Step>,
    /// Why it stops short.
    failure: Option<Failure>,
}

pub fn run(mut request: Request, input: Source, console: &mut Console) -> Result<Status, Failure> {
    let llc = request.args.llc.as_deref().map(UserLlc::new).transpose()?;
    let compile = llc.as_ref().map(|llc| request.hand_to(llc, input));
    let history = match &compile {
        Some(compile) => states::history(compile, &request),
        None if Log::is_in(input.text) => dumps::history(input.text, &request),
        None => Err(Diagnostic::error(format!("there is nothing to compare {} with", input.name))
            .help("give --before IN, or --llc PATH, or a log of llc's -print-after-all")),
    };
    let history = match history {
        Ok(history) => history,
        Err(error) => {
            console.report(input, [&error]);
            return Ok(TROUBLE);
        }
    };

    let mut findings = Findings::of(&history);
    if !request.args.quiet {
        findings.save(|step| saved::save(step, input, compile.as_ref(), &request))?;
        console.print(&match request.is_json {
            true => format!("{:#}\n", findings.json()),
            false => findings.text(console.stdout_color()),
        })?;
    }
    console.report(input, &history.failure);
    Ok(match findings.worst() {
        Verdict::Broken(_) => FAILED,
        _ if history.failure.is_some() => TROUBLE,
        Verdict::Unknown(_) if request.is_strict => FAILED,
        _ => SUCCESS,
    })
}

impl Request<'_> {
    /// llc and mirpass must have the same target, on whichever side of `--` it was named.
    fn hand_to<'a>(&mut self, llc: &'a UserLlc, input: Source<'a>) -> Compile<'a> {
        let words = [self.target_words(), self.args.llc_options.clone()].concat();
        let last = |name| option_values(&words, name).last().map(str::to_owned);
        self.options.features = Vec::from_iter(option_values(&words, "mattr")).join(",");
        (self.options.triple, self.options.cpu) = (last("mtriple"), last("mcpu"));
        self.options.release = llc.release();
        Compile::new(llc, input, &words)
    }

    fn target_words(&self) -> Vec<String> {
        let ReadOptions { triple, cpu, features, .. } = &self.options;
        let features = Some(features).filter(|features| !features.is_empty());
        [("mtriple", triple.as_ref()), ("mcpu", cpu.as_ref()), ("mattr", features)]
            .into_iter()
            .filter_map(|(name, value)| Some(format!("-{name}={}", value?)))
            .collect()
    }

    fn wants(&self, pass: &str) -> bool {
        self.args.only.is_empty() || self.args.only.iter().any(|only| only == pass)
    }

    /// A pass that never ran would otherwise pass for one that did nothing wrong.
    fn require_passes(&self, ran: &[&str]) -> Result<(), Failure> {
        match self.args.only.iter().find(|only| !ran.contains(&only.as_str())) {
            Some(pass) => Err(Diagnostic::error(format!("no pass '{pass}' changes this code"))),
            None => Ok(()),
        }
    }

    /// The verdicts on `functions`. Text that cannot be read is llc's, not the user's, so it leaves
    /// them unknown and the other passes are still judged.
    fn judge(&self, [before, after]: [&str; 2], functions: &[&str]) -> Vec<Validated> {
        let [before, after] =
            [("before", before), ("after", after)].map(|it| Source::new(it.0, it.1));
        let selects = |name: &str| functions.contains(&name);
        validate_sources(before, after, &self.options, &selects).unwrap_or_else(|(_, error)| {
            let reason = format!("its code cannot be read: {}", error.message());
            functions.iter().map(|name| Validated::unknown(name, &reason)).collect()
        })
    }
}

impl Step {
    fn new(pass: &str, instance: usize, texts: [&str; 2], verdicts: Vec<Validated>) -> Self {
        let is_kept = verdicts.iter().any(|it| it.verdict.is_broken());
        let texts = texts.map(|text| if is_kept { text.to_owned() } else { String::new() });
        Self { pass: pass.to_owned(), instance, is_vague: false, texts, verdicts }
    }

    fn broken(&self) -> impl Iterator<Item = &str> {
        self.verdicts.iter().filter(|it| it.verdict.is_broken()).map(|it| it.name.as_str())
    }

    /// As `-stop-after` takes it.
    fn label(&self) -> String {
        match self.instance {
            0 => self.pass.clone(),
            instance => format!("{},{instance}", self.pass),
        }
    }
}
