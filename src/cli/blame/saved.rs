//! Saves the code before and after a pass that breaks it, as a test.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::compile::Compile;
use super::{Failure, Request, Step};
use crate::cli::console::{Input, io_failure, write_file};
use crate::diagnostic::{Source, shell_word};
use crate::validate::{Validated, validate_sources};

pub struct Saved {
    pub files: [Input; 2],
    /// Those of the step, with their places in these files.
    pub verdicts: Vec<Validated>,
}

pub fn save(
    step: &Step,
    input: Source,
    compile: Option<&Compile>,
    request: &Request,
) -> Result<Saved, Failure> {
    let (before, after) = (readable_by_llc(&step.texts[0]), &step.texts[1]);
    let broken: Vec<&str> = step.broken().collect();
    let alone = compile.and_then(|compile| {
        let options = [compile.settings(), vec![format!("-run-pass={}", step.pass)]].concat();
        let reading = [&options[..], &["-x=mir".into()]].concat();
        let again = compile.llc.compile(&reading, Source::new("", &before));
        let verdicts = request.judge([&before, &again.output.ok()?], &broken);
        verdicts.iter().any(|it| it.verdict.is_broken()).then_some(options)
    });
    let release = request.options.release.map(|release| format!("--llvm={release}"));
    let target = words(&Vec::from_iter(release.into_iter().chain(request.target_words())));
    let test = |after_name: &str| match &alone {
        Some(options) => format!(
            "# RUN: llc {} %s -o %t\n# RUN: mirpass validate {target} --before %s %t\n\n{before}",
            words(options)
        ),
        None => format!(
            "# RUN: mirpass validate {target} --before %s %S/{after_name}\n\n\
             # The other file is what {} made of this one within the whole compile.\n{before}",
            plain(&step.pass)
        ),
    };

    let folder = request.args.save.as_deref().unwrap_or(Path::new(""));
    fs::create_dir_all(folder).map_err(|error| io_failure("create", folder.display(), &error))?;
    let stem = Path::new(input.name).file_stem().unwrap_or_default().to_string_lossy();
    let numbered = |number: usize| {
        let suffix = if number == 1 { String::new() } else { format!("-{number}") };
        let name = |side| format!("{}.{}{suffix}.{side}.mir", plain(&stem), plain(&step.pass));
        let file = |side, text| Input { name: folder.join(name(side)).display().to_string(), text };
        [file("before", test(&name("after"))), file("after", after.clone())]
    };
    let may_write = |file: &Input| {
        Path::new(&file.name).symlink_metadata().is_err()
            || fs::read(&file.name).is_ok_and(|old| old == file.text.as_bytes())
    };
    let files = (1..).map(numbered).find(|files| files.iter().all(may_write));
    let files = files.expect("some number is free");
    files.iter().try_for_each(|file| write_file(Path::new(&file.name), &[&file.text]))?;

    let selects = |name: &str| broken.contains(&name);
    let verdicts =
        validate_sources(files[0].source(), files[1].source(), &request.options, &selects)
            .map_err(|(_, error)| Failure::error(error.message()))?;
    Ok(Saved { files, verdicts })
}

/// llc refuses two things that it writes itself.
fn readable_by_llc(mir: &str) -> String {
    static VCC: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(implicit(?:-def)? (?:\w+ )*\$vcc)_lo\b").expect("the pattern is valid")
    });
    let is_lowered = mir.contains("isCalleeSavedInfoValid: true");
    let lines =
        mir.split_inclusive('\n').filter(|it| !(is_lowered && it.starts_with("  scavengeFI:")));
    VCC.replace_all(&String::from_iter(lines), "$1").into_owned()
}

/// As they must stand in a RUN line.
fn words(words: &[String]) -> String {
    let word = |word: &String| {
        shell_word(&word.replace(['\n', '\r'], " ").replace('%', "%%")).into_owned()
    };
    Vec::from_iter(words.iter().map(word)).join(" ")
}

/// Fit for a file's name.
fn plain(text: &str) -> String {
    let is_odd = |letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter);
    text.replace(is_odd, "_").trim_start_matches(['-', '_']).to_owned()
}
