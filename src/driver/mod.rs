//! llc's options, and one run from text to text.

mod arguments;
mod audits;
mod idle;
mod options;
mod output;
mod schedule;
mod stretch;

use std::fmt::Write;
use std::ops::Range;
use std::time::Duration;

pub use arguments::{LlcArgs, Switch, TargetArgs, llc_spelling_to_clap, release};
pub use options::Options;
use output::Document;
pub use output::Output;
use rustc_hash::FxHashSet;
pub use stretch::{NEW_FRAME_LOWERING, Product};

use crate::asm;
use crate::diagnostic::{Diagnostic, Source};
use crate::pipeline::{Job, Record};
use crate::text::File;

/// What a [`run`] gave.
#[derive(Debug)]
pub struct Outcome {
    output: Option<String>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) log: String,
    times: Times,
}

impl Outcome {
    /// The resulting MIR or assembly, unless the run failed.
    pub fn output(&self) -> Option<String> {
        self.output.clone()
    }

    /// Errors, warnings and notes, in the order of the functions.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// What `-print-before`, `-print-after` and `-time-passes` wrote.
    pub fn log(&self) -> &str {
        &self.log
    }

    /// Under `-time-passes`, how long a stage took, summed over threads. A stage is `read`,
    /// `verify`, `check`, `print` or the name of a pass.
    pub fn time(&self, stage: &str) -> Option<Duration> {
        self.times.0.iter().find(|(known, _)| *known == stage).map(|&(_, time)| time)
    }
}

/// Reads `source`, runs the passes of `options` on each function and prints the result, as llc
/// does.
///
/// ```
/// use mirpass::{Options, Source, run};
///
/// let mir = "name: f\nbody: |\n  bb.0:\n    SI_RETURN\n";
/// let options = Options::parse(["--llvm=22", "-mcpu=gfx1100", "-run-pass=none"])?;
/// let output = run(Source::new("f.mir", mir), &options).output();
/// assert!(output.is_some_and(|text| text.contains("noVRegs:         true")));
/// # Ok::<(), mirpass::Diagnostic>(())
/// ```
pub fn run(source: Source<'_>, options: &Options) -> Outcome {
    let mut output = None;
    let outcome = run_into(source, options, |result| {
        let text = output.insert(String::new());
        result.write(&mut |pieces| {
            pieces.iter().for_each(|piece| _ = write!(text, "{piece}"));
            Ok(())
        })
    });
    Outcome { output, ..outcome }
}

/// Like [`run`], but the result, if there is one, goes to `deliver`, whose error fails the run.
pub fn run_into(
    source: Source,
    options: &Options,
    deliver: impl FnOnce(Output) -> Result<(), Diagnostic>,
) -> Outcome {
    let pipeline = &options.pipeline;
    let (mut whole, mut times) = (Record::default(), Times::default());
    match pipeline.timed("read", &mut whole, || options.open(source)) {
        Err(error) => whole.diagnostics.push(error),
        Ok(file) => {
            whole.diagnostics = file.notes();
            let mut run = Run { file: &file, options, whole: &mut whole, times: &mut times };
            let documents = match options.product {
                Product::Mir => run.mir(),
                Product::Assembly => run.assembly(),
            };
            let mut noted = FxHashSet::default();
            let is_new =
                |note: &Diagnostic| note.is_fatal() || noted.insert(note.message().to_owned());
            whole.diagnostics.retain(is_new);
            if !whole.has_failed() {
                let output = Output { documents, detail: options.detail };
                let delivered = pipeline.timed("print", &mut whole, || deliver(output));
                whole.diagnostics.extend(delivered.err());
            }
        }
    }
    if pipeline.time {
        times.add(&whole.times);
        times.print(&mut whole.dumps);
    }
    Outcome { output: None, diagnostics: whole.diagnostics, log: whole.dumps, times }
}

struct Run<'r, 'f> {
    file: &'f File<'f>,
    options: &'r Options,
    whole: &'r mut Record,
    times: &'r mut Times,
}

impl<'f> Run<'_, 'f> {
    fn mir(&mut self) -> Vec<Document<'f>> {
        let (mut module, detail) = (String::new(), self.options.detail);
        let pipeline = &self.options.pipeline;
        pipeline.timed("print", self.whole, || self.file.print_module(&mut module));
        let functions = self.in_batches(|batch| Document::all(pipeline, batch, detail));
        std::iter::once(Document::Printed(module.into())).chain(functions).collect()
    }

    fn assembly(&mut self) -> Vec<Document<'f>> {
        let printer = asm::Printer::new(self.file);
        let Ok(printer) = printer.map_err(|error| self.whole.diagnostics.push(error)) else {
            return Vec::new();
        };
        let pipeline = &self.options.pipeline;
        let list = |Job { index, cx, func, record }: Job<'f, '_>| {
            let listing = pipeline.timed("print", record, || printer.list(index, cx, &func));
            listing.map_err(|error| record.diagnostics.push(error)).ok()
        };
        let listings = self.in_batches(|batch| batch.into_iter().filter_map(list).collect());
        if self.whole.has_failed() {
            return Vec::new();
        }
        let mut said = Vec::new();
        let pieces = pipeline.timed("print", self.whole, || printer.link(listings, &mut said));
        self.whole.diagnostics.append(&mut said);
        pieces.into_iter().map(|piece| Document::Printed(piece.into())).collect()
    }

    /// Reads each function, runs the passes, and gives what `print` makes of those that succeed.
    fn in_batches<T: Send>(&mut self, print: impl Fn(Vec<Job<'f, '_>>) -> Vec<T> + Sync) -> Vec<T> {
        let (file, pipeline) = (self.file, &self.options.pipeline);
        let run = |indices: Range<usize>| {
            let mut records = Vec::from_iter(indices.clone().map(|_| Record::default()));
            let mut batch = Vec::with_capacity(indices.len());
            for (index, record) in indices.zip(&mut records) {
                match pipeline.timed("read", record, || file.read(index)) {
                    Ok((cx, func)) => batch.push(Job { index, cx, func, record }),
                    Err(error) => record.diagnostics.push(error),
                }
            }
            pipeline.run(file, &mut batch);
            batch.retain(|job| !job.record.has_failed());
            (print(batch), records)
        };
        let mut all = Vec::new();
        for (printed, records) in file.map_batches(run) {
            all.extend(printed);
            for mut record in records {
                self.whole.diagnostics.append(&mut record.diagnostics);
                self.whole.dumps += &record.dumps;
                self.times.add(&record.times);
            }
        }
        all
    }
}

/// The time of each stage, summed over functions and so over threads.
#[derive(Debug, Default)]
struct Times(Vec<(&'static str, Duration)>);

impl Times {
    fn add(&mut self, times: &[(&'static str, Duration)]) {
        for &(stage, time) in times {
            match self.0.iter_mut().find(|(known, _)| *known == stage) {
                Some((_, total)) => *total += time,
                None => self.0.push((stage, time)),
            }
        }
    }

    fn print(&mut self, out: &mut String) {
        let total: Duration = self.0.iter().map(|&(_, time)| time).sum();
        self.0.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
        for (stage, time) in self.0.iter().copied().chain([("total", total)]) {
            let share = 100.0 * time.div_duration_f64(total.max(Duration::from_nanos(1)));
            _ = writeln!(out, "{:10.3} ms {share:5.1}%  {stage}", time.as_secs_f64() * 1e3);
        }
    }
}
