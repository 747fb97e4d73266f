//! The user's own llc, and the other programs that its tests start.

use std::env;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::program::{Call, Exit, Program, Ran};
use crate::diagnostic::{Diagnostic, Source};
use crate::driver;
use crate::target::Release;

pub struct UserLlc {
    path: PathBuf,
    /// As it prints it, such as `19.1.7` or `24.0.0git`.
    version: String,
    /// What lit would know of its build.
    pub(super) features: Vec<String>,
}

/// What one compile gave.
pub struct Compiled {
    pub output: Result<String, Diagnostic>,
    pub messages: String,
}

/// Whether standard error goes where standard output does, so that their order shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Streams {
    Apart,
    Joined,
}

impl UserLlc {
    /// `name` is a path, or a program on the `PATH`.
    pub fn new(name: &Path) -> Result<Self, Diagnostic> {
        let refuse = |why: &dyn std::fmt::Display| {
            Diagnostic::error(format!("cannot use {} as llc: {why}", name.display()))
        };
        let path = match name.components().count() {
            1 => search(name, search_path()).ok_or_else(|| refuse(&"it is not on the PATH"))?,
            _ => std::path::absolute(name).map_err(|error| refuse(&error))?,
        };
        let answer = Command::new(&path).arg("--version").output().map_err(|it| refuse(&it))?;
        let answer = String::from_utf8_lossy(&answer.stdout);
        let after = |label| answer.split_once(label).map(|(_, rest)| rest);
        let word_after = |label| after(label)?.split_whitespace().next();
        let version = word_after("LLVM version");
        let version = version.ok_or_else(|| refuse(&"its --version names no LLVM version"))?;

        let targets = after("Registered Targets:").unwrap_or_default().lines();
        let targets = targets.filter_map(|line| line.split_whitespace().next());
        let features = (targets.map(|target| format!("{target}-registered-target")))
            .chain(word_after("Default target:").map(|triple| format!("target={triple}")))
            .chain(after("with assertions").map(|_| "asserts".to_owned()));
        Ok(Self { path, version: version.to_owned(), features: features.collect() })
    }

    fn major(&self) -> &str {
        self.version.split('.').next().unwrap_or_default()
    }

    /// None for one that mirpass does not know, such as trunk.
    pub fn release(&self) -> Option<Release> {
        driver::release(self.major()).ok().filter(|_| !self.version.contains("git"))
    }

    /// `llc-N` of another release stays mirpass's to play.
    pub(super) fn serves(&self, call: &Call) -> bool {
        call.version().is_none_or(|version| version == self.major())
    }

    /// LLVM's tools stand beside llc, and come before the `PATH`'s as they do under lit.
    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        let real = self.path.canonicalize().ok();
        real.and_then(|real| Some(real.parent()?.to_owned())).into_iter().chain(search_path())
    }

    pub(super) fn find(&self, name: &str) -> Option<PathBuf> {
        // It would change the folder of its own process only.
        search(Path::new(name), self.folders()).filter(|_| name != "cd")
    }

    /// Compiles `input`, which it reads from standard input.
    pub fn compile(&self, options: &[String], input: Source) -> Compiled {
        let mut command = Command::new(&self.path);
        command.args(options).args(["-o", "-"]).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let ran = capture(&mut command, input.text.as_bytes(), Streams::Apart)
            .unwrap_or_else(|error| Ran::failure(Exit::Error(1), format!("error: {error}")));
        let messages = String::from_utf8_lossy(&ran.stderr).into_owned();
        if ran.exit == Exit::Success {
            let output = Ok(String::from_utf8_lossy(&ran.stdout).into_owned());
            return Compiled { output, messages };
        }
        const CAUSES: [&str; 5] = ["error:", "ERROR:", "Assertion", "Running pass", "Unknown comm"];
        let causes = messages.lines().filter(|line| CAUSES.iter().any(|it| line.contains(it)));
        let verb = if ran.exit == Exit::Crash { "crashed" } else { "failed" };
        let error = Diagnostic::error(format!("`llc {}` {verb}", options.join(" ")));
        let causes = causes.take(5).map(|cause| cause.trim().replace("<stdin>", input.name));
        let output = Err(causes.fold(error, Diagnostic::remark));
        Compiled { output, messages }
    }

    /// Runs the program of `call` in `folder`.
    pub(super) fn start(
        &self,
        call: &Call,
        args: &[String],
        stdin: &[u8],
        streams: Streams,
        folder: &Path,
    ) -> Result<Ran, Diagnostic> {
        let is_llc = call.program == Program::Llc;
        let path = if is_llc { Some(self.path.clone()) } else { self.find(call.name) };
        let mut command = Command::new(path.unwrap_or_else(|| call.name.into()));
        // As in `env X=1 llc`.
        let args = args.iter().map(|arg| if arg == "llc" { &self.path } else { Path::new(arg) });
        command.args(args).current_dir(folder);
        // Looking up the symbols of a crash that was asked for takes seconds.
        command.envs(call.is_negated().then_some(("LLVM_DISABLE_SYMBOLIZATION", "1")));
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut command, self.argv0(call));
        capture(&mut command, stdin, streams)
            .map_err(|error| Diagnostic::unsupported(format!("cannot run {}: {error}", call.name)))
    }

    /// A program starts its messages with its name, and tests expect `llc:` whatever it is called.
    #[cfg(unix)]
    fn argv0(&self, call: &Call) -> PathBuf {
        let real = self.path.canonicalize().ok().filter(|real| real.ends_with("llc"));
        match call.program {
            Program::Llc => real.unwrap_or_else(|| self.path.clone()),
            _ => call.name.into(),
        }
    }
}

fn search_path() -> impl Iterator<Item = PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>().into_iter()
}

fn search(name: &Path, folders: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    let mut name = name.as_os_str().to_owned();
    name.push(env::consts::EXE_SUFFIX);
    let found = folders.map(|folder| folder.join(&name)).find(|path| path.is_file())?;
    std::path::absolute(found).ok()
}

/// The streams are files, which unlike pipes need nobody to drain them.
fn capture(command: &mut Command, stdin: &[u8], streams: Streams) -> io::Result<Ran> {
    let (mut input, out, err) =
        (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    input.write_all(stdin)?;
    input.rewind()?;
    let messages = if streams == Streams::Joined { &out } else { &err };
    let status =
        command.stdin(input).stdout(out.try_clone()?).stderr(messages.try_clone()?).status()?;
    let read = |mut file: File| {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut bytes).map(|_| bytes)
    };
    let exit = match status.code() {
        Some(0) => Exit::Success,
        // Windows gives an exception's code, which is negative.
        Some(status @ 1..) => Exit::Error(status),
        _ => Exit::Crash,
    };
    Ok(Ran { exit, stdout: read(out)?, stderr: read(err)?, ..Ran::default() })
}
