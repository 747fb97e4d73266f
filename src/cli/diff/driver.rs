//! `mirpass diff` as git's external diff.
//!
//! git stops at any exit status but zero, so what cannot be compared by meaning is compared line by
//! line.

use std::ffi::OsString;
use std::path::Path;

use super::compare::{Comparer, Kind, Version};
use crate::cli::console::{Console, Failure, Input};
use crate::diagnostic::Diagnostic;
use crate::diff::{self, Side, Sides};

pub enum Request<'a> {
    /// `paths` hold the two versions; `names` are those in the repository.
    Compare {
        names: Sides<&'a Path>,
        paths: Sides<&'a Path>,
        modes: Sides<&'a Path>,
    },
    Unmerged(&'a Path),
}

/// Puts `--` before the arguments that git gave, since a file's name may start with a dash.
pub fn mark_operands(words: &mut Vec<OsString>) {
    const BEFORE: usize = ["mirpass", "diff"].len();
    let paths: Vec<&Path> = words.iter().skip(BEFORE).map(Path::new).collect();
    let is_gits = |&start: &usize| Request::of(&paths[start..]).is_some();
    let start = (paths.len().saturating_sub(9)..paths.len()).find(is_gits);
    if let Some(start) = start.filter(|&start| !paths[..start].contains(&Path::new("--"))) {
        words.insert(BEFORE + start, "--".into());
    }
}

impl<'a> Request<'a> {
    /// git gives a name, then a file, a hash and a mode for each side, then for a rename the new
    /// name and a message.
    pub fn of(arguments: &[&'a Path]) -> Option<Self> {
        let is_mode = |mode: &Path| {
            mode == "."
                || mode
                    .to_str()
                    .is_some_and(|it| it.len() == 6 && u32::from_str_radix(it, 8).is_ok())
        };
        match *arguments {
            [name, old, _, old_mode, new, _, new_mode, ref rename @ ..]
                if rename.len() <= 2 && is_mode(old_mode) && is_mode(new_mode) =>
            {
                Some(Self::Compare {
                    names: Sides { old: name, new: rename.first().unwrap_or(&name) },
                    paths: Sides { old, new },
                    modes: Sides { old: old_mode, new: new_mode },
                })
            }
            [name] if std::env::var_os("GIT_DIFF_PATH_COUNTER").is_some() => {
                Some(Self::Unmerged(name))
            }
            _ => None,
        }
    }
}

pub fn serve(comparer: Comparer, request: Request, console: &mut Console) -> Result<(), Failure> {
    if comparer.args.runs_passes() {
        return Err(Diagnostic::error("as git's external diff, mirpass runs no passes"));
    }
    let (names, paths, modes) = match request {
        Request::Compare { names, paths, modes } => (names, paths, modes),
        Request::Unmerged(name) => {
            return console.print(&format!("unmerged: {}\n", name.display()));
        }
    };
    let read = |side: Side| {
        if paths[side] == "/dev/null" {
            let input = Input { name: paths[side].display().to_string(), text: String::new() };
            return Ok(Version { input, mode: None });
        }
        let name = format!("{}/{}", Sides { old: 'a', new: 'b' }[side], names[side].display());
        let input = Input { name, ..console.read(&Path::new(".").join(paths[side]))? };
        Ok::<_, Failure>(Version { input, mode: Some(modes[side].display().to_string()) })
    };
    let versions = match Sides::try_from_fn(read) {
        Ok(versions) => versions,
        Err(error) => return console.print(&format!("{} differs; {error}\n", names.new.display())),
    };
    let why = match Kind::of_name(names.new).map(|kind| comparer.review(kind, versions.as_ref())) {
        Some(Ok(diff)) => {
            comparer.args.write_diff(&diff, console)?;
            // Unlike a unified diff, ours has no line that marks its start.
            return console.print("\n");
        }
        Some(Err((side, error))) => format!("{}: {error}", versions[side].input.name),
        None => format!("{} is not MIR, assembly or a .ll test", names.new.display()),
    };
    console.print(&format!("compared as text: {why}\n"))?;
    if let Some(modes) =
        versions.as_ref().map(|it| it.mode.as_ref()).both().filter(|it| !it.agree())
    {
        console.print(&format!("old mode {}\nnew mode {}\n", modes.old, modes.new))?;
    }
    let inputs = versions.as_ref().map(|version| &version.input);
    console.print(&diff::unified(inputs.map(|it| &*it.name), inputs.map(|it| &*it.text)))
}
