//! The part of the shell's language that RUN lines use: words, quotes, pipes, redirections, `&&`,
//! `||` and `;`.

use std::sync::LazyLock;

use nom::branch::alt;
use nom::bytes::complete::{is_not, tag, take, take_till};
use nom::character::complete::{char, one_of, space0};
use nom::combinator::{opt, recognize, value};
use nom::multi::{many0, many1, separated_list1};
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};
use regex::{Captures, Regex};

use crate::diagnostic::Diagnostic;

static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\\.|'[^']*'|"(?:\\.|[^"\\])*""#).expect("the pattern is valid"));

/// What a real shell would act on, outside quotes.
static UNREAD: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
          \$[\w{(\[@*\#?$!-] | [`()]                   # variables and subshells
        | (^|[\s|;&<>]) [\#~!]                         # comments, home folders, negation
        | (^|[\s|;&<>]) ([^\s|;&<>-]\S*)? [*?\[]       # globs, unless in an option
        | \{\S*(,|\.\.)\S*\}                           # brace expansion
        | <[<>&] | \|& | &>> | >\| | (^|\s)([0-9]+<|([03-9]|[0-9]{2,})>)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// When a pipeline runs, going by the status of what came before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Always,
    AfterSuccess,
    AfterFailure,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pipeline {
    pub condition: Condition,
    pub commands: Vec<Command>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    pub words: Vec<String>,
    pub redirects: Vec<Redirect>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Redirect {
    Read(String),
    Write(Stream, String),
    Append(Stream, String),
    /// Sends the first stream where the second goes at this point.
    Join(Stream, Stream),
}

impl Command {
    /// Its words and file names.
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.words.iter().chain(self.redirects.iter().filter_map(|redirect| match redirect {
            Redirect::Read(path) | Redirect::Write(_, path) | Redirect::Append(_, path) => {
                Some(path)
            }
            Redirect::Join(..) => None,
        }))
    }

    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.words.iter_mut().chain(self.redirects.iter_mut().filter_map(
            |redirect| match redirect {
                Redirect::Read(path) | Redirect::Write(_, path) | Redirect::Append(_, path) => {
                    Some(path)
                }
                Redirect::Join(..) => None,
            },
        ))
    }
}

pub fn parse(line: &str) -> Result<Vec<Pipeline>, Diagnostic> {
    if let Some(found) = UNREAD.find(&outside_quotes(line)) {
        let reason = format!("needs a full shell, for `{}`", found.as_str().trim());
        return Err(Diagnostic::unsupported(reason));
    }
    if line.is_empty() {
        return Ok(Vec::new());
    }
    let condition = alt((
        value(Condition::AfterSuccess, tag("&&")),
        value(Condition::AfterFailure, tag("||")),
        value(Condition::Always, tag(";")),
    ));
    let commands = || separated_list1(char('|'), command);
    let (rest, (first, others)) = (commands(), many0((condition, commands())))
        .parse(line)
        .unwrap_or((line, Default::default()));
    match rest.chars().next() {
        None => {
            let pipelines = std::iter::once((Condition::Always, first)).chain(others);
            Ok(pipelines.map(|(condition, commands)| Pipeline { condition, commands }).collect())
        }
        Some('\'' | '"') => Err(Diagnostic::error("a quote is not closed")),
        Some('&') if !rest.starts_with("&&") => {
            Err(Diagnostic::unsupported(format!("needs a full shell, for `{rest}`")))
        }
        Some(_) => {
            Err(Diagnostic::error(format!("a command or a file name is missing at `{rest}`")))
        }
    }
}

/// `line` with a filler for each quoted part, but for what double quotes leave to the shell.
fn outside_quotes(line: &str) -> String {
    let filler = |found: &Captures| {
        let inside = found[0].strip_prefix('"').unwrap_or_default().replace("\\\\", "_");
        let inside = inside.replace("\\$", "_").replace("\\`", "_");
        inside.find(['$', '`']).map_or("_".to_owned(), |at| inside[at..].to_owned())
    };
    QUOTED.replace_all(line, filler).into_owned()
}

fn command(input: &str) -> IResult<&str, Command> {
    let redirects = || many0(preceded(space0, redirect));
    let words = many1((preceded(space0, word), redirects()));
    let (rest, (leading, words)) = terminated((redirects(), words), space0).parse(input)?;
    let (words, trailing): (Vec<_>, Vec<_>) = words.into_iter().unzip();
    let redirects = leading.into_iter().chain(trailing.into_iter().flatten()).flatten().collect();
    Ok((rest, Command { words, redirects }))
}

fn redirect(input: &str) -> IResult<&str, Vec<Redirect>> {
    let stream = || {
        opt(one_of("12")).map(|digit| if digit == Some('2') { Stream::Err } else { Stream::Out })
    };
    let path = || preceded(space0, word);
    alt((
        preceded(char('<'), path()).map(|path| vec![Redirect::Read(path)]),
        value(vec![Redirect::Join(Stream::Err, Stream::Out)], tag("2>&1")),
        value(vec![Redirect::Join(Stream::Out, Stream::Err)], alt((tag("1>&2"), tag(">&2")))),
        preceded(alt((tag("&>"), tag(">&"))), path()).map(|path| {
            vec![Redirect::Write(Stream::Out, path), Redirect::Join(Stream::Err, Stream::Out)]
        }),
        (stream(), tag(">>"), path()).map(|(stream, _, path)| vec![Redirect::Append(stream, path)]),
        (stream(), char('>'), path()).map(|(stream, _, path)| vec![Redirect::Write(stream, path)]),
    ))
    .parse(input)
}

fn word(input: &str) -> IResult<&str, String> {
    let single = delimited(char('\''), take_till(|c| c == '\''), char('\''));
    let in_double =
        alt((is_not("\"\\"), preceded(char('\\'), recognize(one_of("\"\\$`"))), tag("\\")));
    let double = delimited(char('"'), many0(in_double), char('"')).map(|parts| parts.concat());
    let plain = alt((is_not(" \t'\"\\|&;<>()`"), preceded(char('\\'), take(1usize)), single));
    many1(alt((plain.map(str::to_owned), double))).map(|parts| parts.concat()).parse(input)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Severity;

    #[test]
    fn quotes_hide_operators() {
        let pipelines = parse(r#"a -x='b | c' "d\"e\f" g\ h 2>&1 >out|i"#).unwrap();
        let [first, second] = &pipelines[0].commands[..] else { panic!("{pipelines:?}") };
        assert_eq!(first.words, ["a", "-x=b | c", r#"d"e\f"#, "g h"]);
        assert_eq!(
            first.redirects,
            [Redirect::Join(Stream::Err, Stream::Out), Redirect::Write(Stream::Out, "out".into())]
        );
        assert_eq!(second.words, ["i"]);
    }

    #[test]
    fn broken_lines_differ_from_those_that_need_a_shell() {
        for line in ["a |", "a 'b", "a >", "| a", "a &&", "a;"] {
            assert_eq!(parse(line).unwrap_err().severity(), Severity::Error, "{line}");
        }
        for line in ["a $(b)", "a `b`", "a & b", "a %t.*", "a \"$b\"", "a {b,c}", "a #b"] {
            assert_eq!(parse(line).unwrap_err().severity(), Severity::Unsupported, "{line}");
        }
    }
}
