//! Runs RUN lines: starts each command's program, and joins its streams to others and to files.

use std::path::Path;

use super::external::Streams;
use super::files::{self, NULL_DEVICE};
use super::program::{self, Call, Exit, Program, Ran, has_option, option_values};
use super::script::Script;
use super::shell::{Command, Condition, Pipeline, Redirect, Stream};
use super::stand_in::{self, IrModule};
use super::{Frames, Runner, filecheck, frames};
use crate::diagnostic::Diagnostic;

pub struct Shell<'a> {
    pub runner: &'a Runner<'a>,
    /// The folder that holds `%t`.
    pub scratch: &'a Path,
    /// What the last RUN line wrote that no pipe or file took.
    pub log: String,
    /// Why a failure so far may not be one under lit, so that nothing may forgive it.
    pub doubt: Option<String>,
    pub frames: Frames,
    module: IrModule,
}

/// What a pipeline gave.
#[derive(Default)]
pub struct Ending {
    pub stdout: Vec<u8>,
    /// The first of its commands to fail, if any did, with the status.
    pub failure: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sink<'a> {
    Pipe,
    /// The standard output of a pipeline's last command.
    End,
    Log,
    File(&'a str),
}

impl Sink<'_> {
    fn can_be_read(self) -> bool {
        !matches!(self, Self::End | Self::Log | Self::File(NULL_DEVICE))
    }
}

impl<'a> Shell<'a> {
    pub fn new(runner: &'a Runner<'a>, scratch: &'a Path) -> Self {
        let (log, frames) = Default::default();
        Self { runner, scratch, log, doubt: None, frames, module: IrModule::AsLlcPrints }
    }

    /// Says so if the command's program is not to be had.
    pub fn require(&self, command: &Command) -> Result<(), Diagnostic> {
        let call = Call::of(&command.words)?;
        let first = call.args().first().map_or("", String::as_str);
        let lacked = match call.program {
            Program::Mirpass if first == "test" => "`mirpass test` inside itself".to_owned(),
            Program::External if self.runner.llc.and_then(|llc| llc.find(call.name)).is_none() => {
                let has_plain_form = ["cat", "cmp", "diff", "echo"].contains(&call.name);
                format!("`{}`{}", call.name, if has_plain_form { " with options" } else { "" })
            }
            _ => return Ok(()),
        };
        Err(Diagnostic::unsupported(format!("needs {lacked}")))
    }

    /// Runs the script up to the first line that fails.
    pub fn first_failure(&mut self, script: &Script) -> Result<Option<Diagnostic>, Diagnostic> {
        for run in &script.runs {
            self.log.clear();
            if let Some(failure) = self.run_line(&run.pipelines).map_err(|it| it.at(run.span))? {
                return Ok(Some(Diagnostic::error(failure).at(run.span)));
            }
        }
        Ok(None)
    }

    /// Runs the pipelines whose conditions hold. Returns the failure of the last to run.
    fn run_line(&mut self, pipelines: &[Pipeline]) -> Result<Option<String>, Diagnostic> {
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
        require_no_race(commands)?;
        commands.iter().zip(1..).try_fold(Ending::default(), |before, (command, number)| {
            let stdout = if number == commands.len() { Sink::End } else { Sink::Pipe };
            let ending = self.run_command(command, before.stdout, stdout)?;
            Ok(Ending { failure: before.failure.or(ending.failure), ..ending })
        })
    }

    fn run_command(
        &mut self,
        command: &Command,
        mut stdin: Vec<u8>,
        stdout: Sink,
    ) -> Result<Ending, Diagnostic> {
        // One sink for each `Stream`.
        let mut sinks = [stdout, Sink::Log];
        for redirect in &command.redirects {
            match redirect {
                Redirect::Read(path) => stdin = files::read(path, &[])?,
                Redirect::Join(stream, other) => sinks[*stream as usize] = sinks[*other as usize],
                Redirect::Append(stream, path) => sinks[*stream as usize] = Sink::File(path),
                Redirect::Write(stream, path) => {
                    files::replace(path, &[])?;
                    sinks[*stream as usize] = Sink::File(path);
                }
            }
        }
        let call = Call::of(&command.words)?;
        let streams = if sinks[0] == sinks[1] { Streams::Joined } else { Streams::Apart };
        let ran = Ran::or_failure(self.run_program(&call, &stdin, streams))?;
        if call.program == Program::Llc && ran.exit == Exit::Success {
            frames::prove(self, &call, &stdin)?;
        }
        let messages = if call.program == Program::Compare { &sinks[..] } else { &sinks[1..] };
        self.weigh(&call, &ran, messages)?;

        let mut stdout = Vec::new();
        // Messages come first, as they do from llc, whose standard output is buffered.
        for (stream, bytes) in [(Stream::Err, ran.stderr), (Stream::Out, ran.stdout)] {
            match sinks[stream as usize] {
                Sink::Pipe | Sink::End => stdout.extend(bytes),
                Sink::File(path) => files::append(path, &bytes)?,
                Sink::Log => {
                    self.log += &String::from_utf8_lossy(&bytes);
                    files::require_within_limit(self.log.len(), "the RUN line's output")?;
                }
            }
        }
        let failure = match (call.status(ran.exit), ran.exit) {
            (Exit::Success, _) => None,
            (_, Exit::Success) => Some("succeeded".to_owned()),
            (_, Exit::Error(status)) => Some(format!("exited with {status}")),
            (_, Exit::Crash) => Some("crashed".to_owned()),
        };
        let failure = failure.map(|how| match call.is_negated() {
            true => format!("`{}` failed: {} {how}", command.words.join(" "), call.name),
            false => format!("`{}` {how}", command.words.join(" ")),
        });
        Ok(Ending { stdout, failure })
    }

    /// A failure that may be a gap of ours, and a message in our own words, can fail a test. They
    /// cannot help it to pass.
    fn weigh(&mut self, call: &Call, ran: &Ran, messages: &[Sink]) -> Result<(), Diagnostic> {
        let is_read = ran.has_own_wording && messages.iter().any(|sink| sink.can_be_read());
        let wording = is_read.then(|| format!("needs the messages of the real `{}`", call.name));
        let Some(reason) = ran.doubt.clone().or(wording) else { return Ok(()) };
        if call.status(ran.exit) == Exit::Success || (call.is_negated() && ran.doubt.is_some()) {
            return Err(Diagnostic::unsupported(reason));
        }
        self.doubt = Some(reason);
        Ok(())
    }

    fn run_program(
        &mut self,
        call: &Call,
        stdin: &[u8],
        streams: Streams,
    ) -> Result<Ran, Diagnostic> {
        let args = call.args();
        match call.program {
            Program::Llc => self.run_llc(call, &self.with_target(args)?, stdin, streams),
            Program::Mirpass => {
                let stdin = files::read_utf8("-", stdin)?;
                Ran::of((self.runner.mirpass)(
                    &self.with_target(args)?,
                    &stdin,
                    self.runner.release,
                ))
            }
            Program::FileCheck => filecheck::run(args, stdin, self.module),
            Program::Cat => program::concatenate(args, stdin),
            Program::Count => {
                self.module.require_exact(stdin)?;
                program::count(args, stdin)
            }
            Program::Compare => {
                // Two results of one test print their modules alike; a stored file need not.
                for stored in args.iter().filter(|path| !path.starts_with('-')) {
                    if !Path::new(stored).starts_with(self.scratch) {
                        self.module.require_exact(&files::read(stored, &[])?)?;
                    }
                }
                program::compare(args, stdin)
            }
            Program::Echo => Ok(Ran::success(args.join(" ") + "\n")),
            Program::True => Ok(Ran::default()),
            Program::False => Ok(Ran { exit: Exit::Error(1), ..Ran::default() }),
            Program::External => {
                let lacked = || Diagnostic::unsupported(format!("needs `{}`", call.name));
                self.runner.llc.ok_or_else(lacked)?.start(call, args, stdin, streams, self.scratch)
            }
        }
    }

    pub fn run_llc(
        &mut self,
        call: &Call,
        args: &[String],
        stdin: &[u8],
        streams: Streams,
    ) -> Result<Ran, Diagnostic> {
        match self.runner.llc.filter(|llc| llc.serves(call)) {
            Some(llc) => llc.start(call, args, stdin, streams, self.scratch),
            None => {
                self.module = IrModule::PassedThrough;
                stand_in::run(call, args, stdin, self)
            }
        }
    }

    /// `args` with the runner's target where they name none, and with `-` for standard output.
    pub fn with_target(&self, args: &[String]) -> Result<Vec<String>, Diagnostic> {
        let mut whole = args.to_vec();
        for (at, word) in whole.iter_mut().enumerate() {
            match word.as_str() {
                "/dev/stdout" if at > 0 && args[at - 1] == "-o" => *word = "-".into(),
                "-o=/dev/stdout" => *word = "-o=-".into(),
                _ => files::require_no_stream(word)?,
            }
        }
        let target = self.runner.target;
        let features = Some(target.mattr.join(",")).filter(|features| !features.is_empty());
        let defaults = [("mtriple", &target.mtriple), ("mcpu", &target.mcpu), ("mattr", &features)];
        for (name, value) in defaults.into_iter().filter(|(name, _)| !has_option(args, name)) {
            whole.extend(value.iter().map(|value| format!("--{name}={value}")));
        }
        Ok(whole)
    }
}

/// A pipeline's commands run one after another here, but all at once under lit.
fn require_no_race(commands: &[Command]) -> Result<(), Diagnostic> {
    for (at, writer) in commands.iter().enumerate() {
        let redirected = writer.redirects.iter().filter_map(|redirect| match redirect {
            Redirect::Write(_, path) | Redirect::Append(_, path) => Some(path.as_str()),
            Redirect::Read(_) | Redirect::Join(..) => None,
        });
        let written = redirected.chain(option_values(&writer.words, "o"));
        for path in written.filter(|path| !["-", NULL_DEVICE].contains(path)) {
            let mut others = commands[..at].iter().chain(&commands[at + 1..]);
            if others.any(|other| other.texts().any(|text| text.ends_with(path))) {
                let reason = format!("needs `{path}` in a pipeline that is still writing it");
                return Err(Diagnostic::unsupported(reason));
            }
        }
    }
    Ok(())
}
