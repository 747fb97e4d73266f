//! `mirpass diff` as git's external diff.
//!
//! git stops at any exit status but zero, so what cannot be compared by meaning is compared line by line.

use std::path::Path;

use super::Command;
use crate::cli::Format;
use crate::cli::console::{Failure, Input};
use crate::diagnostic::Diagnostic;
use crate::diff::{self, Diff, Fault, Side, Sides};
use crate::lit;

pub enum Request<'a> {
    /// `paths` hold the two versions; `names` are those in the repository.
    Compare {
        names: Sides<&'a Path>,
        paths: Sides<&'a Path>,
    },
    Unmerged(&'a Path),
}

impl<'a> Request<'a> {
    /// git gives a name, then a file, a hash and a mode for each side, then for a rename the new name and a message.
    pub fn of(arguments: &[&'a Path]) -> Option<Self> {
        match *arguments {
            [name, old, _, _, new, _, _] => Some(Self::Compare {
                names: Sides { old: name, new: name },
                paths: Sides { old, new },
            }),
            [name, old, _, _, new, _, _, renamed, _] => Some(Self::Compare {
                names: Sides { old: name, new: renamed },
                paths: Sides { old, new },
            }),
            [name] if std::env::var_os("GIT_DIFF_PATH_COUNTER").is_some() => {
                Some(Self::Unmerged(name))
            }
            _ => None,
        }
    }
}

pub fn serve(command: &mut Command, request: Request) -> Result<(), Failure> {
    if command.args.runs_passes() {
        return Err(Diagnostic::error("as git's external diff, mirpass runs no passes"));
    }
    let (names, paths) = match request {
        Request::Compare { names, paths } => (names, paths),
        Request::Unmerged(name) => {
            return command.console.print(&format!("unmerged: {}\n", name.display()));
        }
    };
    let name =
        |side: Side| format!("{}/{}", Sides { old: 'a', new: 'b' }[side], names[side].display());
    let read = |side: Side| match paths[side] {
        path if path == "/dev/null" => {
            Ok(Input { name: path.display().to_string(), text: String::new() })
        }
        path => command.console.read(path).map(|input| Input { name: name(side), ..input }),
    };
    let inputs = match Sides::try_from_fn(read) {
        Ok(inputs) => inputs,
        Err(error) => {
            return command.console.print(&format!("{} differs; {error}\n", names.new.display()));
        }
    };
    let inputs = inputs.as_ref();
    if names.new.extension().is_none_or(|extension| extension != "mir") {
        return print_lines(command, inputs, &format!("{} is no .mir file", names.new.display()));
    }
    let diffs = match compare_versions(command, inputs) {
        Ok(diffs) => diffs,
        Err((side, error)) => {
            return print_lines(command, inputs, &format!("{}: {error}", inputs[side].name));
        }
    };
    for diff in &diffs {
        command.write(diff)?;
        // Unlike a unified diff, ours has no line that marks its start.
        command.console.print("\n")?;
    }
    if command.args.format == Format::Text && hides_changes(command, inputs) {
        let name = names.new.display();
        command.console.print(&format!(
            "note: the RUN lines or the IR of {name} changed: see `git diff --no-ext-diff`\n"
        ))?;
    }
    Ok(())
}

/// What a commit did to a test: to its code and, in text, to each set of CHECK lines that it changed.
fn compare_versions(command: &mut Command, inputs: Sides<&Input>) -> Result<Vec<Diff>, Fault> {
    let mut diffs = vec![command.compare(inputs)?];
    if command.args.checks.is_empty() && command.args.format == Format::Text {
        let mut prefixes =
            [lit::prefixes(&inputs.old.text), lit::prefixes(&inputs.new.text)].concat();
        prefixes.sort();
        prefixes.dedup();
        for prefix in prefixes {
            diffs.extend(
                Some(command.compare_checks(inputs, &[&prefix])?).filter(|diff| !diff.is_same()),
            );
        }
    }
    Ok(diffs)
}

/// Whether a part of the file that is not compared, but that a reviewer must see, has changed.
fn hides_changes(command: &Command, inputs: Sides<&Input>) -> bool {
    let run_lines = inputs.map(|input| input.text.lines().filter(|line| line.contains("RUN:")));
    !run_lines.old.eq(run_lines.new)
        || command.open(inputs).is_ok_and(|files| !files.map(|file| file.ir_text()).agree())
}

fn print_lines(command: &mut Command, inputs: Sides<&Input>, why: &str) -> Result<(), Failure> {
    let lines = diff::unified(inputs.map(|input| &*input.name), inputs.map(|input| &*input.text));
    command.console.print(&format!("compared as text: {why}\n{lines}"))
}
