//! `mirpass report`: each function's registers, occupancy and frame.

mod html;
mod picture;
mod stores;
mod text;
mod wording;

use serde::Serialize;

use crate::analysis::resources::{self, Figures, Summary};
use crate::diagnostic::{Diagnostic, Span};
use crate::text::File;
pub use html::FRAME_CSS;
pub use picture::FramePicture;

#[derive(Debug, Serialize)]
pub struct Report {
    llvm: u32,
    functions: Vec<FunctionReport>,
    /// What the figures leave out.
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
}

#[derive(Debug, Serialize)]
struct FunctionReport {
    name: String,
    processor: &'static str,
    wave_size: u32,
    #[serde(flatten)]
    figures: Figures,
    frame: FramePicture,
}

/// What is kept of a function while the others are read.
struct Measured {
    name: String,
    span: Span,
    processor: &'static str,
    wave_size: u32,
    frame: FramePicture,
}

impl Report {
    pub fn of(file: &File) -> Result<Self, Vec<Diagnostic>> {
        let measure = |index| {
            let (cx, func) = file.read(index)?;
            let (processor, wave_size) = (cx.target.cpu(), cx.target.wave_size());
            let (summary, frame) = (Summary::of(&cx, &func), FramePicture::of(&cx, &func));
            Ok((
                summary,
                Measured { name: func.name, span: func.span, processor, wave_size, frame },
            ))
        };
        let read: Vec<Result<_, Diagnostic>> = file.map(measure);
        let (summaries, measured): (Vec<_>, Vec<_>) = all_or_errors(read)?.into_iter().unzip();
        let mut warnings: Vec<_> = measured
            .iter()
            .filter(|function| !function.frame.is_lowered)
            .map(Measured::not_lowered)
            .collect();
        if measured.is_empty() {
            warnings.push(Diagnostic::warning(format!(
                "{} has no machine function to report on",
                file.source().name
            )));
        }
        let settled = measured.into_iter().zip(resources::figures(&summaries));
        let functions = all_or_errors(settled.map(|(function, figures)| function.with(figures)))?;
        Ok(Self { llvm: file.release().number(), functions, warnings })
    }
}

fn all_or_errors<T>(
    results: impl IntoIterator<Item = Result<T, Diagnostic>>,
) -> Result<Vec<T>, Vec<Diagnostic>> {
    let mut errors = Vec::new();
    let values = results
        .into_iter()
        .filter_map(|result| result.map_err(|error| errors.push(error)).ok())
        .collect();
    if errors.is_empty() { Ok(values) } else { Err(errors) }
}

impl Measured {
    fn with(self, figures: Option<Figures>) -> Result<FunctionReport, Diagnostic> {
        let Self { name, span, processor, wave_size, frame } = self;
        let Some(figures) = figures else {
            let error = Diagnostic::error(format!(
                "'{name}' has virtual registers, so there is nothing to count yet"
            ));
            return Err(error
                .at(span)
                .help("give MIR from after register allocation: llc -stop-after=prologepilog"));
        };
        Ok(FunctionReport { name, processor, wave_size, figures, frame })
    }

    fn not_lowered(&self) -> Diagnostic {
        let warning = format!(
            "the frame of '{}' is not laid out yet, so its figures leave out the frame code",
            self.name
        );
        Diagnostic::warning(warning).at(self.span).help("run -run-pass=prologepilog first")
    }
}
