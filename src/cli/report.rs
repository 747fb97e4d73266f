//! `mirpass report`.

use std::path::PathBuf;

use super::console::{Console, Failure, write_file};
use super::{Format, SUCCESS, Status, TROUBLE};
use crate::diagnostic::{Color, Diagnostic};
use crate::driver::TargetArgs;
use crate::report::Report;
use crate::text::File;

#[derive(clap::Args)]
pub struct Args {
    /// MIR from after frame lowering, by any llc or by mirpass; `-` is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    input: PathBuf,
    /// How to write the report
    #[arg(long, default_value = "text")]
    format: Format,
    /// Write to this file instead of standard output
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    target: TargetArgs,
}

pub fn run(args: Args, console: &mut Console) -> Result<Status, Failure> {
    let mut options = args.target.read_options()?;
    options.release = options.release.or(console.default_release);
    let input = console.read(&args.input)?;
    let report =
        File::open(input.source(), &options).map_err(|error| vec![error]).and_then(|file| {
            let report = Report::of(&file);
            console.report(input.source(), &file.notes());
            report
        });
    let report = match report {
        Ok(report) => report,
        Err(errors) => {
            console.report(input.source(), &errors);
            return Ok(TROUBLE);
        }
    };
    console.report(input.source(), &report.warnings);

    let file = args.output.filter(|path| path != "-");
    let text = match args.format {
        Format::Text => {
            report.text(if file.is_some() { Color::Plain } else { console.stdout_color() })
        }
        Format::Json => {
            serde_json::to_string_pretty(&report)
                .map_err(|error| Diagnostic::error(error.to_string()))?
                + "\n"
        }
        Format::Html => {
            report.html(&input.name).map_err(|error| Diagnostic::error(error.to_string()))?
        }
    };
    match file {
        Some(path) => write_file(&path, &[text])?,
        None => console.print(&text)?,
    }
    Ok(SUCCESS)
}
