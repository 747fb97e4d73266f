//! Gives a verdict on each function of a file. Where nobody named the release or the processor, a
//! verdict stands only if all that fit agree on it.

use rustc_hash::FxHashMap;

use super::check_function;
use super::program::action;
use super::verdict::{Finding, Kind, Verdict};
use super::waits::{Slack, StrongWaits, check_waits};
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::mir::{Context, Function};
use crate::target::{Release, reg};
use crate::text::{File, ReadOptions};

/// One processor for each way of keeping a stack or counting: by generation, wave size and AGPRs.
const PROCESSORS: [&str; 12] = [
    "gfx600", "gfx700", "gfx803", "gfx900", "gfx908", "gfx90a", "gfx942", "gfx1010", "gfx1030",
    "gfx1100", "gfx1200", "gfx1250",
];

/// What is wrong with a file, and which file that is.
pub type Trouble<'a> = (Source<'a>, Diagnostic);

/// What is to be proved.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// With the functions as they were before frame lowering, if they are at hand.
    Frames(Option<Source<'a>>),
    Waits(StrongWaits),
}

pub struct Inputs<'a> {
    subject: Subject<'a>,
    after: File<'a>,
    options: ReadOptions,
}

pub struct Checked {
    pub name: String,
    pub verdict: Verdict,
    /// The waits that are stronger than needed, if they were asked for.
    pub slack: Vec<Slack>,
    /// What the verdict holds for. There is no processor where any that fits will do.
    pub releases: Vec<Release>,
    pub processor: Option<&'static str>,
    /// Whether a newer LLVM than those wrote it.
    pub is_newer: bool,
}

/// One function, read and checked for one release and processor.
struct Reading {
    verdict: Verdict,
    slack: Vec<Slack>,
    release: Release,
    processor: &'static str,
    span: Span,
    is_newer: bool,
    /// Whether the processor has each of its instructions, and waves of its size.
    is_encodable: bool,
}

impl<'a> Inputs<'a> {
    pub fn open(
        subject: Subject<'a>,
        after: Source<'a>,
        options: ReadOptions,
    ) -> Result<Self, Trouble<'a>> {
        Ok(Self { subject, after: open(after, &options)?, options })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        (0..self.after.len()).map(|index| self.after.name(index))
    }

    /// The verdicts on the functions that `selects` takes, and warnings about either file.
    pub fn check(
        &self,
        selects: &(dyn Fn(&str) -> bool + Sync),
    ) -> Result<(Vec<Checked>, Vec<Trouble<'a>>), Trouble<'a>> {
        let (releases, is_from_llc) = self.releases();
        // The readings of each function; None until its file has been read for some target.
        let mut readings: Vec<Option<Vec<Reading>>> = self.names().map(|_| None).collect();
        let mut wanted: Vec<bool> = self.names().map(selects).collect();
        let (mut trouble, mut notes) = (None, None);
        for cpu in [None].into_iter().chain(PROCESSORS.map(Some)) {
            let is_wanted = |at: usize| {
                wanted[at] && (cpu.is_some() || is_from_llc || self.after.names_processor(at))
            };
            let indices = || (0..self.after.len()).filter(|&at| is_wanted(at));
            let fits = |release: &&Release| cpu.is_none_or(|cpu| release.knows_processor(cpu));
            for &release in releases.iter().filter(fits).filter(|_| indices().next().is_some()) {
                match self.read_as(release, cpu, &is_wanted) {
                    Ok((mut read, warnings)) => {
                        indices().for_each(|at| {
                            readings[at].get_or_insert_default().extend(read[at].take())
                        });
                        notes.get_or_insert(warnings);
                    }
                    Err(error) => trouble = trouble.or(Some(error)),
                }
            }
            if cpu.is_none() {
                // llc records a processor that it is given, though LLVM's other users need not.
                let is_generic = |it: &Reading| it.is_encodable && !it.is_newer;
                for (at, wanted) in wanted.iter_mut().enumerate() {
                    let is_settled =
                        readings[at].as_ref().is_some_and(|all| all.iter().all(is_generic));
                    *wanted &= !(is_settled || self.after.names_processor(at));
                    readings[at].take_if(|_| *wanted);
                }
            }
        }
        // A file that cannot be read for one target is not meant for it, unless that is so for all.
        let is_unread = |(name, readings): (&str, &Option<_>)| selects(name) && readings.is_none();
        if let Some(trouble) = trouble.filter(|_| self.names().zip(&readings).any(is_unread)) {
            return Err(trouble);
        }
        let readings = readings.into_iter().map(Option::unwrap_or_default);
        let named = self.names().zip(readings).filter(|(_, readings)| !readings.is_empty());
        let checked: Vec<_> = named.map(|(name, readings)| agreed(name, readings)).collect();
        if checked.is_empty() {
            let source = self.after.source();
            let message = format!("{} has no machine function to check", source.name);
            return Err((source, Diagnostic::error(message)));
        }
        Ok((checked, notes.unwrap_or_default()))
    }

    /// The releases that may have written the later file, and whether it has the data layout that
    /// shows that one of them did.
    fn releases(&self) -> (Vec<Release>, bool) {
        let wrote = |release: &&Release| {
            self.after.ir_text().contains(&format!("\"{}\"", release.data_layout()))
        };
        let fitting = self.after.fitting_releases();
        let writers: Vec<Release> = fitting.iter().filter(wrote).copied().collect();
        let is_from_llc = Release::ALL.iter().any(|release| wrote(&release));
        (if writers.is_empty() { fitting.to_vec() } else { writers }, is_from_llc)
    }

    fn read_as(
        &self,
        release: Release,
        cpu: Option<&str>,
        is_wanted: &(dyn Fn(usize) -> bool + Sync),
    ) -> Result<(Vec<Option<Reading>>, Vec<Trouble<'a>>), Trouble<'a>> {
        let is_as_opened = cpu.is_none() && self.after.fitting_releases() == [release];
        let cpu = cpu.map(str::to_owned).or_else(|| self.options.cpu.clone());
        let options = ReadOptions { release: Some(release), cpu, ..self.options.clone() };
        let reopened = (!is_as_opened).then(|| open(self.after.source(), &options)).transpose()?;
        let after = reopened.as_ref().unwrap_or(&self.after);
        let before = match self.subject {
            Subject::Frames(Some(before)) => Some(open(before, &options)?),
            _ => None,
        };
        let originals: FxHashMap<&str, usize> = (before.iter())
            .flat_map(|file| (0..file.len()).map(|index| (file.name(index), index)))
            .collect();
        let check = |index| {
            let (cx, func) = after.read(index).map_err(|error| (after.source(), error))?;
            let original = before.as_ref().map(|file| {
                let Some(&index) = originals.get(after.name(index)) else {
                    let message = format!("{} has no function `{}`", file.source().name, func.name);
                    return Err((after.source(), Diagnostic::error(message).at(func.span)));
                };
                let (cx, original) = file.read(index).map_err(|error| (file.source(), error))?;
                Ok((cx, original, file.names_processor(index)))
            });
            Ok(judge(self.subject, cx, original.transpose()?, &func))
        };
        let read = after.map(|index| if is_wanted(index) { check(index) } else { Ok(None) });
        let notes = before
            .iter()
            .chain([after])
            .flat_map(|file| file.notes().into_iter().map(|note| (file.source(), note)));
        Ok((read.into_iter().collect::<Result<_, _>>()?, notes.collect()))
    }
}

fn open<'a>(source: Source<'a>, options: &ReadOptions) -> Result<File<'a>, Trouble<'a>> {
    File::open(source, options).map_err(|error| (source, error))
}

/// None for a function that only the IR module defines. The original comes with its own context,
/// and with whether that names a processor.
fn judge(
    subject: Subject,
    cx: Context,
    original: Option<(Context, Function, bool)>,
    func: &Function,
) -> Option<Reading> {
    let mut slack = Vec::new();
    let mut verdict = match &original {
        _ if func.entry().is_none()
            && original.as_ref().is_none_or(|it| it.1.entry().is_none()) =>
        {
            return None;
        }
        Some((old, _, true)) if old.target.cpu() != cx.target.cpu() => {
            let message = format!("the original is for {}", old.target.cpu());
            Verdict::Unknown(Finding::new(Kind::Unpaired, func.span, message))
        }
        // The convention and the attributes are the original's.
        Some((old, original, _)) => {
            check_function(&Context { ir: old.ir, module: old.module, ..cx }, Some(original), func)
        }
        None => match subject {
            Subject::Frames(_) => check_function(&cx, None, func),
            Subject::Waits(strong) => {
                let verdict;
                (verdict, slack) = check_waits(&cx, func, strong);
                verdict
            }
        },
    };
    if let Verdict::Broken(faults) = &mut verdict
        && func.side.is_newer
    {
        let help =
            format!("a newer LLVM wrote this; it is held to LLVM {}'s conventions", cx.release);
        faults.iter_mut().for_each(|fault| fault.help = Some(help.clone()));
    }
    let is_encodable = func.all_insts().map(|inst| &func[inst]).all(|inst| {
        let exec = action::result(inst).filter(|reg| reg.overlaps(reg::EXEC));
        cx.target.has_encoding(inst.opcode) && exec.is_none_or(|exec| exec == cx.target.exec())
    });
    let (release, processor) = (cx.release, cx.target.cpu());
    Some(Reading {
        verdict,
        slack,
        release,
        processor,
        span: func.span,
        is_newer: func.side.is_newer,
        is_encodable,
    })
}

/// `readings` is not empty.
fn agreed(name: &str, mut readings: Vec<Reading>) -> Checked {
    if readings.iter().any(|reading| reading.is_encodable) {
        readings.retain(|reading| reading.is_encodable);
    }
    let mut releases: Vec<Release> = readings.iter().map(|reading| reading.release).collect();
    releases.sort_by_key(|release| release.number());
    releases.dedup();
    let mut last = readings.swap_remove(readings.len() - 1);
    let mut slack = std::mem::take(&mut last.slack);
    slack.retain(|wait| readings.iter().all(|reading| reading.slack.contains(wait)));
    let processor =
        Some(last.processor).filter(|&cpu| readings.iter().all(|it| it.processor == cpu));
    // The nearest reading that dissents shows best what the verdict turns on.
    let distance = |it: &&Reading| (it.processor != last.processor, it.release != last.release);
    let dissent = readings.iter().filter(|it| it.verdict.name() != last.verdict.name());
    let verdict = match dissent.min_by_key(distance) {
        Some(other) => Verdict::Unknown(disagreement(&last, other)),
        None => last.verdict,
    };
    Checked { name: name.to_owned(), verdict, slack, releases, processor, is_newer: last.is_newer }
}

fn disagreement(one: &Reading, other: &Reading) -> Finding {
    let (by_release, by_processor) =
        (one.release != other.release, one.processor != other.processor);
    let describe = |reading: &Reading| {
        let release = by_release.then(|| format!(" under LLVM {}", reading.release));
        let processor = by_processor.then(|| format!(" for {}", reading.processor));
        [Some(reading.verdict.name().to_owned()), processor, release].into_iter().flatten()
    };
    let [this, that] = [one, other].map(|reading| describe(reading).collect::<String>());
    let help = match (by_release, by_processor) {
        (true, true) => "name the processor with -mcpu=NAME, and the release with --llvm=N",
        (true, false) => "name the release with --llvm=N or MIRPASS_LLVM=N",
        (false, _) => "name the processor with -mcpu=NAME",
    };
    let message = format!("it is {this} but {that}, and the file does not say which is meant");
    Finding::new(Kind::UnknownTarget, one.span, message).help(help)
}
