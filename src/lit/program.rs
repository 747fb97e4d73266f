//! The programs that a RUN line may name, and the small ones among them.

use super::{Captured, files, message};
use crate::diagnostic::{Diagnostic, Severity};
use crate::diff::{self, Sides};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    /// `llc` or `llc-N`.
    Llc,
    Mirpass,
    FileCheck,
    Cat,
    Count,
    /// `diff` or `cmp`.
    Compare,
    Echo,
    True,
    False,
    /// Any other, or one of these with an option that it lacks here.
    External,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    #[default]
    Success,
    Error(i32),
    /// Killed by a signal, as llc is when it aborts.
    Crash,
}

/// What a program gave.
#[derive(Default)]
pub struct Ran {
    pub exit: Exit,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Why the program that it stands in for may not have failed as it did.
    pub doubt: Option<String>,
    /// That program would have written other messages.
    pub has_own_wording: bool,
}

impl Ran {
    pub fn success(stdout: impl Into<Vec<u8>>) -> Self {
        Self { stdout: stdout.into(), ..Self::default() }
    }

    pub fn failure(exit: Exit, stderr: String) -> Self {
        Self { exit, has_own_wording: true, stderr: stderr.into(), ..Self::default() }
    }

    /// An error is the program's failure. What is unsupported stays so, whatever `not` may say.
    pub fn or_failure(result: Result<Self, Diagnostic>) -> Result<Self, Diagnostic> {
        result.or_else(|error| match error.severity() {
            Severity::Unsupported => Err(error),
            _ => Ok(Self::failure(Exit::Error(1), message(&error))),
        })
    }

    pub fn of(captured: Captured) -> Result<Self, Diagnostic> {
        let Captured { status, stdout, stderr, unsupported } = captured;
        let exit = if status == 0 { Exit::Success } else { Exit::Error(status.into()) };
        match unsupported {
            Some(reason) => Err(Diagnostic::unsupported(reason)),
            None => Ok(Self { exit, stderr: stderr.into(), ..Self::success(stdout) }),
        }
    }
}

/// A command's words: any number of `not` and `not --crash`, a program and its arguments.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub program: Program,
    pub name: &'a str,
    negations: &'a [String],
    args: &'a [String],
}

impl<'a> Call<'a> {
    pub fn of(words: &'a [String]) -> Result<Self, Diagnostic> {
        let is_not = |at: usize| unversioned(&words[at]).0 == "not";
        let is_negation = |at| is_not(at) || (words[at] == "--crash" && at > 0 && is_not(at - 1));
        let at = (0..words.len()).find(|&at| !is_negation(at));
        let at = at.ok_or_else(|| Diagnostic::error("`not` has no command"))?;
        let (negations, name, args) = (&words[..at], words[at].as_str(), &words[at + 1..]);
        let mut options = args.iter().filter(|arg| arg.len() > 1 && arg.starts_with('-'));
        let program = match (unversioned(name).0, name) {
            ("llc", _) => Program::Llc,
            ("FileCheck", _) => Program::FileCheck,
            ("count", _) => Program::Count,
            (_, "mirpass") => Program::Mirpass,
            (_, "cat" | "cmp") if options.next().is_some() => Program::External,
            (_, "cat") => Program::Cat,
            (_, "diff" | "cmp") if options.all(|option| option == "-u") => Program::Compare,
            (_, "echo") if args.first().is_none_or(|arg| !arg.starts_with('-')) => Program::Echo,
            (_, "true") => Program::True,
            (_, "false") => Program::False,
            _ => Program::External,
        };
        Ok(Self { program, name, negations, args })
    }

    pub fn args(&self) -> &'a [String] {
        self.args
    }

    /// Whether it is llc, or mirpass in llc's role.
    pub fn runs_passes(&self) -> bool {
        let is_command = |word: &String| word.bytes().all(|byte| byte.is_ascii_lowercase());
        self.program == Program::Llc
            || (self.program == Program::Mirpass && !self.args.first().is_some_and(is_command))
    }

    /// The release that it names, as `llc-22` and `mirpass --llvm=22` do.
    pub fn version(&self) -> Option<&'a str> {
        match self.program {
            Program::Mirpass => option_values(self.args, "llvm").last(),
            _ => unversioned(self.name).1,
        }
    }

    pub fn is_negated(&self) -> bool {
        !self.negations.is_empty()
    }

    /// The command's status, given the program's. `not` wants an error and `not --crash` a crash:
    /// neither takes the other.
    pub fn status(&self, exit: Exit) -> Exit {
        let nots = self.negations.chunk_by(|_, next| next == "--crash");
        nots.rev().fold(exit, |exit, not| match (not, exit) {
            ([_], Exit::Error(_)) | ([_, _], Exit::Crash) => Exit::Success,
            _ => Exit::Error(1),
        })
    }
}

/// Splits `llc-22`.
fn unversioned(name: &str) -> (&str, Option<&str>) {
    let split = name.split_once('-').filter(|(_, number)| number.parse::<u32>().is_ok());
    split.map_or((name, None), |(stem, number)| (stem, Some(number)))
}

/// The name of an option spelled as LLVM's tools take it, and the value after its `=`.
pub fn option(word: &str) -> Option<(&str, Option<&str>)> {
    let option = word.strip_prefix("--").or(word.strip_prefix('-'))?;
    Some(option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value))))
}

pub fn has_option(args: &[String], name: &str) -> bool {
    args.iter().filter_map(|word| option(word)).any(|(given, _)| given == name)
}

/// Each value that `args` give to an option that needs one.
pub fn option_values<'a>(args: &'a [String], name: &str) -> impl Iterator<Item = &'a str> {
    args.iter().enumerate().filter_map(move |(at, word)| {
        let (_, value) = option(word).filter(|(given, _)| *given == name)?;
        value.or(args.get(at + 1).map(String::as_str))
    })
}

/// `args` less these options, each of which takes a value.
pub fn without(args: &[String], names: &[&str]) -> Vec<String> {
    let (mut args, mut kept) = (args.iter(), Vec::new());
    while let Some(word) = args.next() {
        match option(word).filter(|(name, _)| names.contains(name)) {
            Some((_, Some(_))) => {}
            Some((_, None)) => _ = args.next(),
            None => kept.push(word.clone()),
        }
    }
    kept
}

pub fn concatenate(paths: &[String], stdin: &[u8]) -> Result<Ran, Diagnostic> {
    if paths.iter().any(|path| path == "-") {
        return Err(Diagnostic::unsupported("needs `cat -`, which only one of lit's shells has"));
    }
    let mut bytes = if paths.is_empty() { stdin.to_vec() } else { Vec::new() };
    for path in paths {
        bytes.extend(files::read(path, &[])?);
        files::require_within_limit(bytes.len(), "the output of `cat`")?;
    }
    Ok(Ran::success(bytes))
}

pub fn count(args: &[String], stdin: &[u8]) -> Result<Ran, Diagnostic> {
    let expected = if let [number] = args { number.parse::<usize>().ok() } else { None };
    let expected = expected.ok_or_else(|| Diagnostic::unsupported("`count` needs one number"))?;
    match memchr::memchr_iter(b'\n', stdin).count() {
        lines if lines == expected => Ok(Ran::default()),
        lines => Err(Diagnostic::error(format!("expected {expected} lines, found {lines}"))),
    }
}

pub fn compare(args: &[String], stdin: &[u8]) -> Result<Ran, Diagnostic> {
    let paths: Vec<_> = args.iter().filter(|arg| *arg != "-u").collect();
    let [old_path, new_path] = paths[..] else {
        return Err(Diagnostic::unsupported("a comparison needs two files"));
    };
    if [old_path, new_path].iter().any(|path| std::path::Path::new(path).is_dir()) {
        return Err(Diagnostic::unsupported("needs a comparison of folders"));
    }
    let (old, new) = (files::read(old_path, stdin)?, files::read(new_path, stdin)?);
    if old == new {
        return Ok(Ran::default());
    }
    let (old, new) = (String::from_utf8_lossy(&old), String::from_utf8_lossy(&new));
    let changes =
        diff::unified(Sides { old: old_path, new: new_path }, Sides { old: &old, new: &new });
    Ok(Ran { stdout: changes.into(), ..Ran::failure(Exit::Error(1), String::new()) })
}
