//! `mirpass report`.

use std::path::PathBuf;

use super::console::{Console, Failure, write_file};
use super::filter::FunctionFilter;
use super::{SUCCESS, Status, TROUBLE};
use crate::diagnostic::{Color, Diagnostic};
use crate::driver::TargetArgs;
use crate::report::{Options, Report};
use crate::text::File;

#[derive(clap::Args)]
pub struct Args {
    /// MIR from after frame lowering, or from before register allocation; `-` is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    input: PathBuf,
    /// How to write the report
    #[arg(long, default_value = "text")]
    format: Format,
    /// Write to this file instead of standard output
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The bytes of dynamic LDS that kernels are launched with, beyond their own
    #[arg(long, value_name = "BYTES")]
    lds: Option<u32>,
    #[command(flatten)]
    functions: FunctionFilter,
    #[command(flatten)]
    target: TargetArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
}

pub fn run(args: Args, console: &mut Console) -> Result<Status, Failure> {
    let options = args.target.read_options(console.default_release)?;
    let input = console.read(&args.input)?;
    let selects = |name: &str| args.functions.selects(name);
    let wanted = Options {
        selects: &selects,
        dynamic_lds: args.lds,
        has_triple: options.triple.is_some() || args.target.march.is_some(),
    };
    let report = File::open(input.source(), &options)
        .and_then(|file| {
            args.functions.require_match((0..file.len()).map(|index| file.name(index)))?;
            Ok(file)
        })
        .map_err(|error| vec![error])
        .and_then(|file| Report::of(&file, &wanted));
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
