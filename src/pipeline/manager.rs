//! Runs a list of passes on a batch of functions.
//!
//! Each step is taken for the whole batch before the next. One step's code then stays in the CPU's
//! caches and branch predictors, which all the steps together would overflow for every function.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{ExternalPass, IdlePass, Pass};
use crate::diagnostic::Diagnostic;
use crate::mir::{Context, Function, Props};
use crate::text::{Detail, File, print_function};
use crate::verify::verify;

#[derive(Clone)]
pub enum Step {
    Builtin(&'static Pass),
    External(ExternalPass),
    Idle(&'static IdlePass),
}

impl Step {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Builtin(pass) => pass.name,
            Self::External(pass) => pass.name,
            Self::Idle(pass) => pass.name,
        }
    }

    fn run(&self, cx: &Context, func: &mut Function) -> Result<(), Diagnostic> {
        match self {
            Self::Builtin(pass) => pass.apply(cx, func),
            Self::External(pass) => pass.apply(cx, func),
            Self::Idle(pass) => pass.cross(cx, func),
        }
    }
}

/// The passes around which functions are dumped.
#[derive(Clone, Default)]
pub enum Selection {
    #[default]
    None,
    Named(Vec<&'static str>),
    All,
}

impl Selection {
    fn includes(&self, pass: &str) -> bool {
        match self {
            Self::None => false,
            Self::Named(names) => names.contains(&pass),
            Self::All => true,
        }
    }
}

/// A judge of some passes' work, given the function before and after each.
#[derive(Clone)]
pub struct Audit {
    passes: Selection,
    judge: Arc<Judge>,
}

type Judge = dyn Fn(&File, &Context, [&Function; 2]) -> Vec<Diagnostic> + Send + Sync;

impl Audit {
    pub fn new(
        passes: Selection,
        judge: impl Fn(&File, &Context, [&Function; 2]) -> Vec<Diagnostic> + Send + Sync + 'static,
    ) -> Self {
        Self { passes, judge: Arc::new(judge) }
    }
}

#[derive(Clone, Default)]
pub struct Pipeline {
    pub steps: Vec<Step>,
    pub verify_each: bool,
    pub audits: Vec<Audit>,
    pub print_before: Selection,
    pub print_after: Selection,
    pub time: bool,
}

/// One function on its way through the pipeline.
pub struct Job<'f, 'r> {
    /// Its index in the file.
    pub index: usize,
    pub cx: Context<'f>,
    pub func: Function,
    pub record: &'r mut Record,
}

/// What happened to one function.
#[derive(Default)]
pub struct Record {
    pub diagnostics: Vec<Diagnostic>,
    pub dumps: String,
    pub times: Vec<(&'static str, Duration)>,
}

impl Record {
    pub fn has_failed(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_fatal)
    }
}

impl Pipeline {
    /// Does `work`, and records how long it took if that is wanted.
    pub fn timed<T>(&self, name: &'static str, record: &mut Record, work: impl FnOnce() -> T) -> T {
        let start = self.time.then(Instant::now);
        let result = work();
        record.times.extend(start.map(|start| (name, start.elapsed())));
        result
    }

    /// Verifies each function, then runs the passes on it until one fails.
    pub fn run(&self, file: &File, batch: &mut [Job]) {
        for Job { cx, func, record, .. } in batch.iter_mut() {
            self.verify(cx, func, record, None);
        }
        for step in &self.steps {
            let sound = batch.iter_mut().filter(|job| !job.record.has_failed());
            sound.for_each(|job| self.take(step, file, job));
        }
    }

    fn take(&self, step: &Step, file: &File, Job { cx, func, record, .. }: &mut Job) {
        let name = step.name();
        dump(&self.print_before, "Before", name, cx, func, record);
        let audits = || self.audits.iter().filter(|audit| audit.passes.includes(name));
        let before = audits().next().map(|_| func.clone());
        let result =
            self.timed(name, record, || catch_unwind(AssertUnwindSafe(|| step.run(cx, func))));
        let result =
            result.unwrap_or_else(|_| panic!("{name} crashed on the function '{}'", func.name));
        record.diagnostics.append(&mut func.diagnostics);
        if let Err(error) = result {
            return record.diagnostics.push(error.at(func.span));
        }
        dump(&self.print_after, "After", name, cx, func, record);
        if self.verify_each && !func.props.contains(Props::FAILS_VERIFICATION) {
            self.verify(cx, func, record, Some(name));
        }
        for (Audit { judge, .. }, before) in audits().zip(before.iter().cycle()) {
            let findings = self.timed("check", record, || judge(file, cx, [before, func]));
            record.diagnostics.extend(findings.into_iter().map(|it| after(it, name)));
        }
    }

    fn verify(&self, cx: &Context, func: &Function, record: &mut Record, pass: Option<&str>) {
        let faults = self.timed("verify", record, || verify(cx, func));
        record.diagnostics.extend(faults.into_iter().map(|fault| match pass {
            Some(pass) => after(fault.at(func.span), pass),
            None => fault.at(func.span),
        }));
    }
}

fn after(finding: Diagnostic, pass: &str) -> Diagnostic {
    finding.remark(format!("found after {pass} had run"))
}

fn dump(
    selection: &Selection,
    when: &str,
    pass: &str,
    cx: &Context,
    func: &Function,
    record: &mut Record,
) {
    if selection.includes(pass) {
        let text = print_function(cx, func, Detail::Simplified);
        record.dumps += &format!("# *** IR Dump {when} {pass} ***:\n{text}");
    }
}
