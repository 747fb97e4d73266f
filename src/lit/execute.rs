//! Runs a RUN line: joins its commands' streams to each other and to files.

use std::fs::File;
use std::io::Write;

use super::program::Call;
use super::shell::{Command, Condition, Pipeline, Redirect, Stream};
use super::{Tool, read_file, within_limit};
use crate::diagnostic::Diagnostic;

const NULL_DEVICE: &str = "/dev/null";

pub struct Shell<'a> {
    tool: &'a Tool<'a>,
    /// What the commands wrote that no pipe or file took.
    pub log: String,
}

/// What a pipeline gave.
pub struct Ending {
    pub stdout: String,
    /// The first of its commands to fail, if any did, with the status.
    pub failure: Option<String>,
}

#[derive(Clone, Copy)]
enum Sink<'a> {
    Pipe,
    Log,
    File(&'a str),
}

impl<'a> Shell<'a> {
    pub fn new(tool: &'a Tool<'a>) -> Self {
        Self { tool, log: String::new() }
    }

    /// Runs the pipelines whose conditions hold. Returns the failure of the last to run.
    pub fn run_line(&mut self, pipelines: &[Pipeline]) -> Result<Option<String>, Diagnostic> {
        let mut failure = None;
        for pipeline in pipelines {
            let skip =
                if failure.is_some() { Condition::AfterSuccess } else { Condition::AfterFailure };
            if pipeline.condition != skip {
                failure = self.run_pipeline(&pipeline.commands)?.failure;
            }
        }
        Ok(failure)
    }

    pub fn run_pipeline(&mut self, commands: &[Command]) -> Result<Ending, Diagnostic> {
        commands.iter().try_fold(
            Ending { stdout: String::new(), failure: None },
            |before, command| {
                let ending = self.run_command(command, before.stdout)?;
                Ok(Ending { failure: before.failure.or(ending.failure), ..ending })
            },
        )
    }

    fn run_command(&mut self, command: &Command, mut stdin: String) -> Result<Ending, Diagnostic> {
        // One sink for each `Stream`.
        let mut sinks = [Sink::Pipe, Sink::Log];
        for redirect in &command.redirects {
            match redirect {
                Redirect::Read(path) if path == NULL_DEVICE => stdin.clear(),
                Redirect::Read(path) => stdin = read_file(path)?,
                Redirect::Join(stream, other) => sinks[*stream as usize] = sinks[*other as usize],
                Redirect::Append(stream, path) => sinks[*stream as usize] = Sink::File(path),
                Redirect::Write(stream, path) => {
                    write(path, File::options().write(true).truncate(true), "")?;
                    sinks[*stream as usize] = Sink::File(path);
                }
            }
        }
        let captured = Call::of(&command.words)?.run(&stdin, self.tool);
        if let Some(reason) = captured.unsupported {
            return Err(Diagnostic::unsupported(reason));
        }
        let mut stdout = String::new();
        // Messages come first, as they do from llc, whose standard output is buffered.
        for (stream, text) in [(Stream::Err, captured.stderr), (Stream::Out, captured.stdout)] {
            match sinks[stream as usize] {
                Sink::Pipe => stdout += &text,
                Sink::Log => {
                    self.log = within_limit(
                        std::mem::take(&mut self.log) + &text,
                        "the RUN line's output",
                    )?
                }
                Sink::File(path) => write(path, File::options().append(true), &text)?,
            }
        }
        let failure = (captured.status != 0)
            .then(|| format!("`{}` exited with {}", command.words.join(" "), captured.status));
        Ok(Ending { stdout, failure })
    }
}

fn write(path: &str, mode: &mut std::fs::OpenOptions, text: &str) -> Result<(), Diagnostic> {
    if path == NULL_DEVICE {
        return Ok(());
    }
    let written = mode.create(true).open(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| Diagnostic::error(format!("cannot write {path}: {error}")))
}
