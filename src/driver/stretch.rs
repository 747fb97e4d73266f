//! Which passes a run has: those that `-run-pass` names, or a stretch of llc's pipeline.

use super::LlcArgs;
use super::idle::IDLE_PASSES;
use super::schedule::{Selector, schedule};
use crate::diagnostic::Diagnostic;
use crate::passes::{FRAME_LOWERING, PASSES};
use crate::pipeline::{Pass, Step};
use crate::target::Release;

/// What `-passes` calls frame lowering, and newer LLVMs do everywhere.
pub const NEW_FRAME_LOWERING: &str = "prolog-epilog";

/// What a run writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    Mir,
    Assembly,
}

pub struct Stretch {
    pub steps: Vec<Step>,
    pub product: Product,
    /// The release whose pipeline it was cut from.
    pub follows: Option<Release>,
}

impl Stretch {
    pub fn of(args: &LlcArgs) -> Result<Self, Diagnostic> {
        if !args.run_pass.is_empty() {
            return Self::listed(args.run_pass.iter().filter(|name| *name != "none"));
        }
        match (&args.start_before, &args.stop_after) {
            // One pass needs no pipeline, and so serves every release that it follows.
            (Some(first), Some(last)) if first == last && pass(first).is_ok() => {
                Self::listed([first])
            }
            _ => Self::cut(args),
        }
    }

    fn listed<'a>(names: impl IntoIterator<Item = &'a String>) -> Result<Self, Diagnostic> {
        let steps = names.into_iter().map(|name| pass(name).map(Step::Builtin));
        Ok(Self { steps: steps.collect::<Result<_, _>>()?, product: Product::Mir, follows: None })
    }

    fn cut(args: &LlcArgs) -> Result<Self, Diagnostic> {
        let schedule = args.schedule();
        let place = |before: &Option<String>, after: &Option<String>| match (before, after) {
            (Some(pass), _) => position(&schedule, pass, args.opt_level).map(Some),
            (_, Some(pass)) => position(&schedule, pass, args.opt_level).map(|at| Some(at + 1)),
            (None, None) => Ok(None),
        };
        let Some(start) = place(&args.start_before, &args.start_after)? else {
            let error = "no pass is named to start with, and mirpass lacks llc's first passes";
            return Err(Diagnostic::unsupported(error)
                .help("give -run-pass=prologepilog or -start-after=block-placement, for example"));
        };
        let stop = place(&args.stop_before, &args.stop_after)?;
        let names = schedule.get(start..stop.unwrap_or(schedule.len()));
        let names = names.ok_or_else(|| Diagnostic::unsupported("the stop is before the start"))?;
        let steps = names.iter().map(|name| step(name)).collect::<Option<_>>();
        Ok(Self {
            steps: steps.ok_or_else(|| lack(&schedule, start..start + names.len()))?,
            product: if stop.is_some() { Product::Mir } else { Product::Assembly },
            follows: Some(Release::LLVM_22),
        })
    }
}

impl LlcArgs {
    /// The machine passes that llc 22 would have under these options, if nothing cut them short.
    pub(crate) fn schedule(&self) -> Vec<&'static str> {
        let selector = if self.global_isel { Selector::GlobalIsel } else { Selector::SelectionDag };
        schedule(selector, self.opt_level)
    }

    /// Whether a start or a stop is given.
    pub(crate) fn cuts_pipeline(&self) -> bool {
        [&self.start_before, &self.start_after, &self.stop_before, &self.stop_after]
            .iter()
            .any(|cut| cut.is_some())
    }
}

pub fn pass(name: &str) -> Result<&'static Pass, Diagnostic> {
    let name = if name == NEW_FRAME_LOWERING { FRAME_LOWERING } else { name };
    PASSES.iter().find(|pass| pass.name == name).ok_or_else(|| {
        Diagnostic::unsupported(format!("mirpass has no pass '{name}'"))
            .help("--list-passes lists those that it has")
    })
}

fn step(name: &str) -> Option<Step> {
    let idle = || IDLE_PASSES.iter().find(|pass| pass.name == name).map(Step::Idle);
    PASSES.iter().find(|pass| pass.name == name).map(Step::Builtin).or_else(idle)
}

/// Where `PASS` or `PASS,N` stands, with its instances counted from 0.
fn position(schedule: &[&str], spelling: &str, opt_level: u8) -> Result<usize, Diagnostic> {
    let (name, number) = spelling.split_once(',').unwrap_or((spelling, "0"));
    let instance: usize = number.parse().map_err(|_| {
        Diagnostic::error(format!("in '{spelling}', '{number}' is not an instance number"))
    })?;
    let places: Vec<_> = (0..schedule.len()).filter(|&at| schedule[at] == name).collect();
    places.get(instance).copied().ok_or_else(|| {
        let error = format!("llc's machine pipeline at -O{opt_level} has no '{spelling}'");
        match places.len() {
            0 => Diagnostic::unsupported(error),
            1 => Diagnostic::unsupported(error).help("its one instance has the number 0"),
            count => Diagnostic::unsupported(error)
                .help(format!("its instances have the numbers 0 to {}", count - 1)),
        }
    })
}

/// Names the passes of a stretch that mirpass lacks, and the earliest start that has none.
fn lack(schedule: &[&str], stretch: std::ops::Range<usize>) -> Diagnostic {
    const MOST_NAMED: usize = 8;
    let lacked: Vec<_> = stretch.filter(|&at| step(schedule[at]).is_none()).collect();
    let named: Vec<_> = lacked.iter().take(MOST_NAMED).map(|&at| schedule[at]).collect();
    let more = match lacked.len() - named.len() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    let error = Diagnostic::unsupported(format!(
        "mirpass lacks {}{more}, which llc runs in this stretch",
        named.join(", ")
    ));
    let Some(&last) = lacked.last() else { return error };
    let cut = match schedule[..last].iter().filter(|name| **name == schedule[last]).count() {
        0 => schedule[last].to_owned(),
        instance => format!("{},{instance}", schedule[last]),
    };
    error.help(format!("run llc with -stop-after={cut}, and go on with -start-after={cut}"))
}
