//! The programs that a RUN line may name. All of them run in this process.

use std::path::Path;

use super::{Captured, Tool, filecheck, read_file, within_limit};
use crate::diagnostic::Diagnostic;
use crate::diff::{self, Sides};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    /// `llc`, `llc-N` or `mirpass`.
    Tool,
    FileCheck,
    Cat,
    Count,
    /// `diff` or `cmp`.
    Compare,
    Echo,
    True,
    False,
}

/// A command's words, with the `not`s before its program counted.
pub struct Call<'a> {
    pub program: Program,
    pub negations: usize,
    /// The program's name, then its arguments.
    words: &'a [String],
}

impl<'a> Call<'a> {
    pub fn of(mut words: &'a [String]) -> Result<Self, Diagnostic> {
        let mut negations = 0;
        while let [not, rest @ ..] = words
            && not == "not"
        {
            negations += 1;
            // Where llc aborts, mirpass reports an error, so a crash is expected as any failure is.
            words = rest
                .split_first()
                .filter(|(flag, _)| *flag == "--crash")
                .map_or(rest, |(_, rest)| rest);
        }
        let (name, args) =
            words.split_first().ok_or_else(|| Diagnostic::error("`not` has no command"))?;
        let (unversioned, _) = name
            .split_once('-')
            .filter(|(stem, n)| *stem != "mirpass" && n.parse::<u32>().is_ok())
            .unwrap_or((name, ""));
        let program = match unversioned {
            "mirpass" if args.first().is_some_and(|command| command == "test") => {
                return Err(Diagnostic::unsupported(
                    "needs `mirpass test`, which cannot run inside itself",
                ));
            }
            "llc" | "mirpass" => Program::Tool,
            "FileCheck" => Program::FileCheck,
            "cat" => Program::Cat,
            "count" => Program::Count,
            "diff" | "cmp" => Program::Compare,
            "echo" => Program::Echo,
            "true" | ":" => Program::True,
            "false" => Program::False,
            _ => return Err(Diagnostic::unsupported(format!("needs `{name}`"))),
        };
        let is_option = |arg: &&String| arg.len() > 1 && arg.starts_with('-');
        let lacked = match program {
            Program::Cat | Program::Count => args.iter().find(is_option),
            Program::Compare => args.iter().filter(is_option).find(|option| *option != "-u"),
            Program::Echo => args.first().filter(is_option),
            Program::Tool | Program::FileCheck | Program::True | Program::False => None,
        };
        match lacked {
            Some(option) => Err(Diagnostic::unsupported(format!("needs `{name} {option}`"))),
            None => Ok(Self { program, negations, words }),
        }
    }

    pub fn args(&self) -> &'a [String] {
        self.words.get(1..).unwrap_or_default()
    }

    /// Whether it is llc, or mirpass standing in for llc.
    pub fn runs_passes(&self) -> bool {
        let is_command = |word: &String| ["check", "report", "diff"].contains(&word.as_str());
        self.program == Program::Tool && !self.args().first().is_some_and(is_command)
    }

    pub fn run(&self, stdin: &str, tool: &Tool) -> Captured {
        let args = self.args();
        let mut captured = match self.program {
            Program::Tool => Ok(tool(self.words, stdin)),
            Program::FileCheck => Ok(filecheck::run(args, stdin)),
            Program::Cat if args.is_empty() => Ok(Captured::success(stdin)),
            Program::Cat => concatenate(args, stdin),
            Program::Count => count(args, stdin),
            Program::Compare => compare(args, stdin),
            Program::Echo => Ok(Captured::success(args.join(" ") + "\n")),
            Program::True => Ok(Captured::success("")),
            Program::False => Ok(Captured::failure(1, "")),
        }
        .unwrap_or_else(|error| Captured::failure(2, format!("error: {error}\n")));
        for _ in 0..self.negations {
            captured.status = u8::from(captured.status == 0);
        }
        captured
    }
}

fn read(path: &str, stdin: &str) -> Result<String, Diagnostic> {
    if path == "-" { Ok(stdin.to_owned()) } else { read_file(Path::new(path)) }
}

fn concatenate(paths: &[String], stdin: &str) -> Result<Captured, Diagnostic> {
    let append = |text: String, path: &String| {
        within_limit(text + &read(path, stdin)?, "the output of `cat`")
    };
    paths.iter().try_fold(String::new(), append).map(Captured::success)
}

fn count(args: &[String], stdin: &str) -> Result<Captured, Diagnostic> {
    let expected = if let [number] = args { number.parse::<usize>().ok() } else { None };
    let expected = expected.ok_or_else(|| Diagnostic::error("`count` takes a number of lines"))?;
    Ok(match stdin.matches('\n').count() {
        lines if lines == expected => Captured::success(""),
        lines => Captured::failure(1, format!("error: expected {expected} lines, found {lines}\n")),
    })
}

fn compare(args: &[String], stdin: &str) -> Result<Captured, Diagnostic> {
    let paths: Vec<_> = args.iter().filter(|arg| *arg != "-u").collect();
    let [old_path, new_path] = paths[..] else {
        return Err(Diagnostic::error("a comparison takes two files"));
    };
    let (old, new) = (read(old_path, stdin)?, read(new_path, stdin)?);
    let changes =
        diff::unified(Sides { old: old_path, new: new_path }, Sides { old: &old, new: &new });
    Ok(Captured { status: u8::from(old != new), ..Captured::success(changes) })
}
