//! Reads what a test asks of its runner: RUN lines, conditions and substitutions.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::definitions::Definitions;
use super::features;
use super::shell::{self, Command, Pipeline};
use crate::diagnostic::{Diagnostic, Span};

static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(RUN:|XFAIL:|REQUIRES:|UNSUPPORTED:|REDEFINE:|DEFINE:|END\.)(.*)")
        .expect("the pattern is valid")
});

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("%%|%basename_t|%/?[sSptT]").expect("the pattern is valid"));

static LINE_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%\(line *(?:([+-]) *([0-9]{1,9}))?\)").expect("the pattern is valid")
});

pub struct RunLine {
    pub pipelines: Vec<Pipeline>,
    /// The first line of it.
    pub span: Span,
}

impl RunLine {
    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.pipelines.iter().flat_map(|pipeline| &pipeline.commands)
    }
}

#[derive(Default)]
pub struct Script {
    pub runs: Vec<RunLine>,
    /// The `XFAIL:` that applies.
    pub expected_failure: Option<Span>,
}

impl Script {
    /// A test whose conditions rule it out is an error of severity `Unsupported`.
    pub fn read(text: &str) -> Result<Self, Diagnostic> {
        Self::of(statements(text)?)
    }

    /// Reads the test as if it had no conditions.
    pub fn read_runs(text: &str) -> Result<Self, Diagnostic> {
        Self::of(
            statements(text)?
                .into_iter()
                .filter(|statement| !matches!(statement.keyword, "REQUIRES:" | "UNSUPPORTED:")),
        )
    }

    fn of<'a>(statements: impl IntoIterator<Item = Statement<'a>>) -> Result<Self, Diagnostic> {
        let mut script = Self::default();
        let mut definitions = Definitions::default();
        for Statement { keyword, value, span } in statements {
            script.take(keyword, &value, span, &mut definitions).map_err(|error| error.at(span))?;
        }
        if script.runs.is_empty() {
            return Err(Diagnostic::error("the test has no RUN line")
                .help("keep a test's inputs in a folder called `Inputs`"));
        }
        Ok(script)
    }

    fn take(
        &mut self,
        keyword: &str,
        value: &str,
        span: Span,
        definitions: &mut Definitions,
    ) -> Result<(), Diagnostic> {
        match keyword {
            "RUN:" if value.contains("%if ") => {
                return Err(Diagnostic::unsupported("needs lit's `%if`"));
            }
            "RUN:" if value.is_empty() => {}
            "RUN:" => self
                .runs
                .push(RunLine { pipelines: shell::parse(&definitions.expand(value)?)?, span }),
            "DEFINE:" | "REDEFINE:" => definitions.set(value)?,
            _ => {
                for condition in
                    value.split(',').map(str::trim).filter(|condition| !condition.is_empty())
                {
                    match (keyword, condition == "*" || features::holds(condition)?) {
                        ("XFAIL:", true) => self.expected_failure = Some(span),
                        ("REQUIRES:", false) => {
                            return Err(Diagnostic::unsupported(format!("requires `{condition}`")));
                        }
                        ("UNSUPPORTED:", true) => {
                            return Err(Diagnostic::unsupported(format!(
                                "rules out `{condition}`"
                            )));
                        }
                        _ => {}
                    }
                }
            }
        }
        Ok(())
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.runs.iter().flat_map(RunLine::commands)
    }

    /// Fills in `%s`, `%t` and their like. The words are already split, so a path may hold any character.
    pub fn substitute(&mut self, test: &Path, scratch: &Path) {
        let name = test.file_name().unwrap_or_default().to_string_lossy();
        let folder =
            test.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let value = |found: &Captures| match found[0].trim_start_matches(['%', '/']) {
            "s" => test.display().to_string(),
            "S" | "p" => folder.display().to_string(),
            "t" => scratch.join(format!("{name}.tmp")).display().to_string(),
            "T" => scratch.display().to_string(),
            "basename_t" => name.to_string(),
            _ => "%".to_owned(),
        };
        let commands = self
            .runs
            .iter_mut()
            .flat_map(|run| &mut run.pipelines)
            .flat_map(|pipeline| &mut pipeline.commands);
        for text in commands.flat_map(Command::texts_mut) {
            *text = PLACEHOLDER.replace_all(text, value).into_owned();
        }
    }
}

/// A keyword and what follows it, joined over the lines that end in `\`.
struct Statement<'a> {
    keyword: &'a str,
    value: String,
    span: Span,
}

fn statements(text: &str) -> Result<Vec<Statement<'_>>, Diagnostic> {
    let mut statements: Vec<Statement> = Vec::new();
    let (mut line, mut counted) = (1, 0);
    for found in KEYWORD.captures_iter(text) {
        let (_, [keyword, value]) = found.extract();
        let span = Span::of(value.trim(), text);
        match (keyword, value.trim()) {
            ("END.", "") => break,
            ("END.", _) => continue,
            (_, value) if value.contains('\r') => {
                let error = Diagnostic::error("a line ends in a carriage return alone")
                    .at(Span::of(keyword, text));
                return Err(error.help("save the file with LF or CRLF line endings"));
            }
            _ => {}
        }
        line += text[counted..span.range().start].matches('\n').count() as i64;
        counted = span.range().start;
        let value = LINE_NUMBER.replace_all(value.trim(), |found: &Captures| {
            let offset: String = found.iter().skip(1).flatten().map(|part| part.as_str()).collect();
            (line + offset.parse().unwrap_or(0)).to_string()
        });
        match statements
            .iter_mut()
            .rfind(|open| open.keyword == keyword)
            .filter(|open| open.value.ends_with('\\'))
        {
            Some(open) => {
                open.value.pop();
                open.value.push(' ');
                open.value.push_str(&value);
            }
            None => statements.push(Statement { keyword, value: value.into_owned(), span }),
        }
    }
    match statements.iter().find(|statement| statement.value.ends_with('\\')) {
        Some(open) => {
            Err(Diagnostic::error(format!("no `{}` line continues this one", open.keyword))
                .at(open.span))
        }
        None => Ok(statements),
    }
}
