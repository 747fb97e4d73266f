//! `mirpass report`: each function's registers, occupancy and frame, or its register pressure.

mod agreement;
mod findings;
mod html;
mod live;
mod picture;
mod plot;
mod stores;
mod summary;
mod text;
mod wording;

use serde::Serialize;

use crate::diagnostic::Diagnostic;
use crate::text::File;
use agreement::FunctionReport;
use findings::Reading;
pub use html::FRAME_CSS;
pub use picture::FramePicture;

#[derive(Debug, Serialize)]
pub struct Report {
    /// None if several releases fit.
    llvm: Option<u32>,
    releases: Vec<u32>,
    /// The file is from an LLVM newer than the release whose rules were used.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    newer: bool,
    functions: Vec<FunctionReport>,
    /// What the figures leave out.
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
}

pub struct Options<'a> {
    /// Whether to show the function so named. The others still count as callees.
    pub selects: &'a (dyn Fn(&str) -> bool + Sync),
    /// The bytes of LDS that each kernel is launched with, beyond its own.
    pub dynamic_lds: Option<u32>,
    /// The user gave the target on the command line, with or without a processor.
    pub has_triple: bool,
}

impl Report {
    /// Reads the file under each release that fits it. One under which it cannot be read is out.
    pub fn of(file: &File, options: &Options) -> Result<Self, Vec<Diagnostic>> {
        let (mut readings, mut errors) = (Vec::new(), Vec::new());
        match file.fitting_releases() {
            [_] => readings.push(Reading::of(file, options)?),
            several => {
                for &release in several {
                    let file = file.under(release).map_err(|error| vec![error]);
                    match file.and_then(|file| Reading::of(&file, options)) {
                        Ok(reading) => readings.push(reading),
                        Err(found) => errors = found,
                    }
                }
            }
        }
        let Some(newest) = readings.last_mut() else { return Err(errors) };
        let mut warnings = std::mem::take(&mut newest.warnings);
        let newer = newest.functions.iter().any(|function| function.is_newer);
        let releases: Vec<u32> = readings.iter().map(|reading| reading.llvm).collect();
        let functions = FunctionReport::gather(readings);
        warnings.extend(functions.iter().find_map(FunctionReport::disagreement));
        let llvm = releases.first().copied().filter(|_| releases.len() == 1);
        Ok(Self { llvm, releases, newer, functions, warnings })
    }
}
