//! lit's substitutions: `%if`, a test's own `%{name}`, and paths.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::features::Features;
use super::{Test, files};
use crate::diagnostic::Diagnostic;

/// Each RUN line is searched for each.
const MAX_DEFINITIONS: usize = 256;

/// What they may add to all the RUN lines together. They may use each other, and so double a line
/// with each one.
const MAX_MIB_ADDED: usize = 4;

static NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^%\{[_a-zA-Z][-_:0-9a-zA-Z]*\}$").expect("the pattern is valid"));

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%%|%basename_t|%/et|%[/:]?[sSptT]|%\{[^}]*\}").expect("the pattern is valid")
});

static BRANCH_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%%|%if (.*?)%\{|%\}\s*%else\s*%\{|%\}|%if|%else").expect("the pattern is valid")
});

/// `line` with each `%if CONDITION %{ ... %} %else %{ ... %}` replaced by the branch that holds.
pub fn choose_branches(line: &str, features: Features) -> Result<String, Diagnostic> {
    let malformed = || Diagnostic::error("expected `%if CONDITION %{ ... %} %else %{ ... %}`");
    // For each open `%if`, whether the branch that we are in is taken.
    let mut open: Vec<bool> = Vec::new();
    let (mut chosen, mut copied) = (String::new(), 0);
    for found in BRANCH_TOKEN.captures_iter(line).filter(|_| line.contains("%if ")) {
        let token = found.get_match();
        if !open.contains(&false) {
            let end = if token.as_str() == "%%" { token.end() } else { token.start() };
            chosen += &line[copied..end];
        }
        copied = token.end();
        match (token.as_str(), found.get(1)) {
            ("%%", _) => {}
            (_, Some(condition)) => open.push(features.holds(condition.as_str())?),
            ("%if" | "%else", _) => return Err(malformed()),
            ("%}", _) => _ = open.pop().ok_or_else(malformed)?,
            _ => *open.last_mut().ok_or_else(malformed)? ^= true,
        }
    }
    if open.is_empty() { Ok(chosen + &line[copied..]) } else { Err(malformed()) }
}

/// From `DEFINE:` and `REDEFINE:` lines.
#[derive(Default)]
pub struct Definitions {
    /// Names and values, oldest first.
    entries: Vec<(String, String)>,
    bytes_added: usize,
}

impl Definitions {
    pub fn define(&mut self, definition: &str) -> Result<(), Diagnostic> {
        let (name, value) = split(definition)?;
        let is_lits = Paths::default().value(name).is_some();
        if is_lits || self.entries.iter().any(|(known, _)| known == name) {
            let error = Diagnostic::error(format!("`{name}` is already defined"));
            return Err(error.help("`REDEFINE:` changes a definition"));
        }
        if self.entries.len() == MAX_DEFINITIONS {
            let limit = format!("a test may define at most {MAX_DEFINITIONS} substitutions");
            return Err(Diagnostic::unsupported(limit));
        }
        self.entries.push((name.to_owned(), value.to_owned()));
        Ok(())
    }

    pub fn redefine(&mut self, definition: &str) -> Result<(), Diagnostic> {
        let (name, value) = split(definition)?;
        let entry = self.entries.iter_mut().find(|(known, _)| known == name);
        let undefined = || Diagnostic::error(format!("no `DEFINE:` before this defines `{name}`"));
        entry.ok_or_else(undefined)?.1 = value.to_owned();
        Ok(())
    }

    /// Newest first, so that a definition may use those before it.
    pub fn expand(&mut self, line: String) -> Result<String, Diagnostic> {
        self.entries.iter().rev().try_fold(line, |line, (name, value)| {
            let added = line.matches(name.as_str()).count().saturating_mul(value.len());
            self.bytes_added = self.bytes_added.saturating_add(added);
            if self.bytes_added > MAX_MIB_ADDED << 20 {
                return Err(Diagnostic::unsupported(format!(
                    "substitutions add more than {MAX_MIB_ADDED} MiB to the RUN lines"
                )));
            }
            let parts: Vec<_> = line.split("%%").map(|part| part.replace(name, value)).collect();
            Ok(parts.join("%%"))
        })
    }
}

fn split(definition: &str) -> Result<(&str, &str), Diagnostic> {
    let parts = definition.split_once('=').map(|(name, value)| (name.trim(), value.trim()));
    parts
        .filter(|(name, _)| NAME.is_match(name))
        .ok_or_else(|| Diagnostic::error("expected `%{name} = value`"))
}

/// What `%s`, `%t` and their like stand for.
#[derive(Default)]
pub struct Paths {
    test: PathBuf,
    folder: PathBuf,
    scratch: PathBuf,
    temporary_folder: Option<PathBuf>,
    name: String,
}

impl Paths {
    pub fn of(
        test: &Test,
        scratch: &Path,
        temporary_folder: Option<PathBuf>,
    ) -> Result<Self, Diagnostic> {
        let mut path = std::path::absolute(&test.path).map_err(|error| {
            Diagnostic::error(format!("cannot find the test's folder: {error}"))
        })?;
        let folder = path.parent().unwrap_or(&path).to_owned();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if test.is_draft {
            path = scratch.join(&name);
            files::replace(&path.display().to_string(), test.text.as_bytes())?;
        }
        Ok(Self { test: path, folder, scratch: scratch.to_owned(), temporary_folder, name })
    }

    /// The words are already split, so a path may hold any character.
    pub fn fill(&self, word: &str) -> Result<String, Diagnostic> {
        let (mut filled, mut copied) = (String::new(), 0);
        for found in PLACEHOLDER.find_iter(word) {
            let unknown = || format!("needs the substitution `{}`", found.as_str());
            let value =
                self.value(found.as_str()).ok_or_else(|| Diagnostic::unsupported(unknown()));
            filled.extend([&word[copied..found.start()], &value?]);
            copied = found.end();
        }
        Ok(filled + &word[copied..])
    }

    fn value(&self, placeholder: &str) -> Option<String> {
        let path = |letter: &str| match letter.trim_start_matches('/') {
            "s" => Some(self.test.clone()),
            "S" | "p" => Some(self.folder.clone()),
            "t" | "et" => Some(self.scratch.join(format!("{}.tmp", self.name))),
            "T" => self.temporary_folder.clone(),
            _ => None,
        };
        let shown = |path: PathBuf| path.display().to_string();
        Some(match &placeholder[1..] {
            "%" => "%".into(),
            "basename_t" => self.name.clone(),
            "{pathsep}" => if cfg!(windows) { ";" } else { ":" }.into(),
            "{fs-sep}" => std::path::MAIN_SEPARATOR.into(),
            "{fs-src-root}" => shown(self.folder.ancestors().last()?.into()),
            "{fs-tmp-root}" => shown(self.scratch.ancestors().last()?.into()),
            name => match (name.strip_suffix(":real}"), name.strip_prefix(':')) {
                (Some(letter), _) => shown(path(&letter[1..]).map(real)?),
                (_, Some(letter)) => shown(path(letter)?).trim_start_matches('/').into(),
                _ => shown(path(name)?),
            },
        })
    }
}

fn real(path: PathBuf) -> PathBuf {
    path.canonicalize().unwrap_or(path)
}
