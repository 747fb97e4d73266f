//! The command line of the examples.

use std::error::Error;
use std::process::ExitCode;

use mirpass::{Color, Diagnostic, MachineFunction, Options, Source};

/// Runs one pass on the file that the first argument names, under the options that follow it.
pub fn run_on_file(
    name: &'static str,
    pass: fn(&mut MachineFunction) -> Result<(), Diagnostic>,
) -> Result<ExitCode, Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("give a file, and then llc's options")?;
    let mut options =
        Options::parse(arguments.chain(["-run-pass=none".into(), "-verify-machineinstrs".into()]))?;
    options.add_pass(name, pass);

    let text = std::fs::read_to_string(&path)?;
    let source = Source::new(&path, &text);
    let outcome = mirpass::run(source, &options);
    for diagnostic in outcome.diagnostics() {
        eprint!("{}", diagnostic.render(source, Color::Plain));
    }
    let Some(output) = outcome.output() else { return Ok(ExitCode::FAILURE) };
    print!("{output}");
    Ok(ExitCode::SUCCESS)
}
