//! Reads what a test asks of its runner: RUN lines, conditions and definitions.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::features::Features;
use super::program::Call;
use super::shell::{self, Command, Pipeline};
use super::substitute::{Definitions, Paths, choose_branches};
use crate::diagnostic::{Diagnostic, Span};

static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(RUN:|XFAIL:|REQUIRES:|UNSUPPORTED:|ALLOW_RETRIES:|REDEFINE:|DEFINE:|END\.)(.*)")
        .expect("the pattern is valid")
});

static LINE_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%\(line(?: *([+-]) *([0-9]{1,9}))?\)").expect("the pattern is valid")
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
    definitions: Definitions,
    allows_retries: bool,
}

impl Script {
    /// A test whose conditions rule it out is an error of severity `Unsupported`.
    pub fn read(text: &str, features: Features) -> Result<Self, Diagnostic> {
        let mut statements = statements(text)?;
        statements.sort_by_key(Statement::is_in_order);
        let mut script = Self::default();
        for statement in &statements {
            script.take(statement, features).map_err(|error| error.at(statement.span))?;
        }
        if script.runs.is_empty() {
            return Err(Diagnostic::error("the test has no RUN line")
                .help("keep a test's inputs in a folder called `Inputs`"));
        }
        Ok(script)
    }

    /// Those of its RUN lines that can be read, whatever its conditions.
    pub fn read_runs(text: &str) -> Result<Self, Diagnostic> {
        let mut script = Self::default();
        for statement in statements(text)?.iter().filter(|statement| statement.is_in_order()) {
            _ = script.take(statement, Features::of(None));
        }
        Ok(script)
    }

    fn take(&mut self, statement: &Statement, features: Features) -> Result<(), Diagnostic> {
        let (value, span) = (statement.value.trim(), statement.span);
        match statement.keyword {
            "RUN:" => {
                let line = self.definitions.expand(choose_branches(value, features)?)?;
                self.runs.push(RunLine { pipelines: shell::parse(line.trim())?, span });
            }
            "DEFINE:" => self.definitions.define(value)?,
            "REDEFINE:" => self.definitions.redefine(value)?,
            // Nothing here is flaky, but lit refuses a test that gets this wrong.
            "ALLOW_RETRIES:" => {
                if std::mem::replace(&mut self.allows_retries, true)
                    || value.parse::<u32>().is_err()
                {
                    return Err(Diagnostic::error("a test may give one number of retries"));
                }
            }
            keyword => {
                for condition in value.split(',').map(str::trim).filter(|it| !it.is_empty()) {
                    let holds =
                        (keyword, condition) == ("XFAIL:", "*") || features.holds(condition)?;
                    let ruled_out =
                        |how| Err(Diagnostic::unsupported(format!("{how} `{condition}`")));
                    match (keyword, holds) {
                        ("XFAIL:", true) => self.expected_failure = Some(span),
                        ("REQUIRES:", false) => return ruled_out("requires"),
                        ("UNSUPPORTED:", true) => return ruled_out("rules out"),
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

    pub fn calls(&self) -> impl Iterator<Item = Call<'_>> {
        self.commands().filter_map(|command| Call::of(&command.words).ok())
    }

    pub fn substitute(&mut self, paths: &Paths) -> Result<(), Diagnostic> {
        let pipelines = self.runs.iter_mut().flat_map(|run| &mut run.pipelines);
        for text in pipelines.flat_map(|it| &mut it.commands).flat_map(Command::texts_mut) {
            *text = paths.fill(text)?;
        }
        Ok(())
    }
}

/// A keyword and what follows it, joined over the lines that end in `\`.
struct Statement<'a> {
    keyword: &'a str,
    value: String,
    span: Span,
}

impl Statement<'_> {
    /// Whether its place among its like matters. The others hold for the whole test.
    fn is_in_order(&self) -> bool {
        matches!(self.keyword, "RUN:" | "DEFINE:" | "REDEFINE:")
    }

    /// Only the next in order can continue a statement that is in order.
    fn follows(&self, earlier: &Self) -> bool {
        earlier.keyword == self.keyword || (earlier.is_in_order() && self.is_in_order())
    }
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
        let value = LINE_NUMBER.replace_all(value.trim_end(), |found: &Captures| {
            let offset: String = found.iter().skip(1).flatten().map(|part| part.as_str()).collect();
            (line + offset.parse().unwrap_or(0)).to_string()
        });
        let statement = Statement { keyword, value: value.into_owned(), span };
        let last = statements.iter_mut().rfind(|earlier| statement.follows(earlier));
        match last.filter(|open| open.keyword == keyword && open.value.ends_with('\\')) {
            Some(open) => {
                open.value.pop();
                if keyword.ends_with("DEFINE:") {
                    open.value = format!("{} {}", open.value.trim_end(), statement.value.trim());
                } else {
                    open.value += &statement.value;
                }
            }
            None => statements.push(statement),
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
