//! What a test's RUN lines say about the code that its CHECK lines expect.

use crate::diff::{Side, Sides};
use crate::target::{Release, Target, Triple};

/// One pipeline of a RUN line.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// The words of the llc that it runs. Empty if it runs none.
    pub llc: Vec<String>,
    /// Those that it gives to FileCheck.
    pub prefixes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Language {
    Mir,
    Assembly,
    /// IR, messages, or another target's code.
    Text,
}

impl Run {
    /// Each value of an option, which may have one dash or two, and `=` or a blank before it.
    fn values<'r>(&'r self, name: &'r str) -> impl Iterator<Item = &'r str> {
        self.llc.iter().enumerate().filter_map(move |(at, word)| {
            match word.strip_prefix('-')?.trim_start_matches('-').strip_prefix(name)? {
                "" => self.llc.get(at + 1).map(String::as_str),
                value => value.strip_prefix('='),
            }
        })
    }

    pub fn triple(&self) -> Option<&str> {
        self.values("mtriple").last()
    }

    pub fn cpu(&self) -> Option<&str> {
        self.values("mcpu").last().filter(|cpu| !cpu.is_empty())
    }

    pub fn features(&self) -> String {
        self.values("mattr").collect::<Vec<_>>().join(",")
    }

    /// From a name such as `llc-22`, or from mirpass's own option.
    pub fn release(&self) -> Option<Release> {
        let number = self.values("llvm").last().or(self.llc.first()?.strip_prefix("llc-"))?;
        Release::from_number(number.parse().ok()?)
    }

    /// Its target, as a line. None if it runs no llc.
    pub fn target_options(&self) -> Option<String> {
        let options = ["mtriple", "march", "mcpu", "mattr"].into_iter();
        let words = options
            .flat_map(|name| self.values(name).map(move |value| format!(" -{name}={value}")));
        (!self.llc.is_empty()).then(|| format!("RUN: llc{}\n", words.collect::<String>()))
    }

    /// None if it runs no llc. `module_triple` is the one that the test's IR states.
    pub(super) fn language(&self, module_triple: Option<&str>) -> Option<Language> {
        let stops = ["run-pass", "passes", "stop-after", "stop-before"];
        let architecture = self.values("march").last().or(self.triple()).or(module_triple);
        let is_ours = |name: &str| name.starts_with("amdgcn") || name.starts_with("amdgpu");
        self.llc.first().map(|_| match architecture.is_some_and(is_ours) {
            _ if stops.iter().any(|option| self.values(option).next().is_some()) => Language::Mir,
            true => Language::Assembly,
            false if self.cpu().is_some_and(|cpu| cpu.starts_with("gfx")) => Language::Assembly,
            false => Language::Text,
        })
    }

    /// None unless it names a processor that we know.
    pub(super) fn target(&self) -> Option<Target> {
        let implied = || Triple::parse(self.triple()?).ok()?.processor;
        target(&self.cpu().map(str::to_owned).or_else(implied)?, &self.features())
    }
}

/// For the size of the register files, which is the hardware's and no release's.
pub fn target(cpu: &str, features: &str) -> Option<Target> {
    let mut newest_first = Release::ALL.into_iter().rev();
    newest_first.find_map(|release| Target::new(release, "amdgcn", cpu, features).ok())
}

/// Each run that checks anything, beside its other version or, if it has none, beside itself.
pub(super) fn paired(runs: Sides<&[Run]>) -> Vec<Sides<&Run>> {
    let surest_first: [fn(&Run, &Run) -> bool; 4] = [
        |old, new| old.llc == new.llc && old.prefixes == new.prefixes,
        |old, new| old.llc == new.llc && !old.llc.is_empty(),
        |old, new| old.prefixes == new.prefixes,
        |old, new| {
            old.cpu() == new.cpu() && old.prefixes.iter().any(|it| new.prefixes.contains(it))
        },
    ];
    let mut checking =
        runs.map(|runs| runs.iter().filter(|run| !run.prefixes.is_empty()).collect::<Vec<_>>());
    let mut partners = vec![None; checking.new.len()];
    for is_version in surest_first {
        for (partner, new) in partners.iter_mut().zip(&checking.new).filter(|it| it.0.is_none()) {
            let found = checking.old.iter().position(|old| is_version(old, new));
            *partner = found.map(|at| checking.old.remove(at));
        }
    }
    let kept =
        checking.new.iter().zip(partners).map(|(&new, old)| Sides { old: old.unwrap_or(new), new });
    kept.chain(checking.old.iter().map(|&old| Sides::from_fn(|_: Side| old))).collect()
}
