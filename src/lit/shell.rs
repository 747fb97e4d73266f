//! The part of the shell's language that RUN lines use: words, quotes, pipes, redirections, `&&`, `||` and `;`.

use nom::branch::alt;
use nom::bytes::complete::{is_not, tag, take, take_till};
use nom::character::complete::{char, one_of, space0};
use nom::combinator::{opt, recognize, value};
use nom::multi::{many0, many1, separated_list1};
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use crate::diagnostic::Diagnostic;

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
    let condition = alt((
        value(Condition::AfterSuccess, tag("&&")),
        value(Condition::AfterFailure, tag("||")),
        value(Condition::Always, tag(";")),
    ));
    let commands = || separated_list1(char('|'), command);
    let (rest, (first, others)) =
        terminated((commands(), many0((condition, commands()))), opt(char(';')))
            .parse(line)
            .unwrap_or((line, Default::default()));
    match rest.chars().next() {
        None => {
            let pipelines = std::iter::once((Condition::Always, first)).chain(others);
            Ok(pipelines.map(|(condition, commands)| Pipeline { condition, commands }).collect())
        }
        Some('\'' | '"') => Err(Diagnostic::error("a quote is not closed")),
        Some('(' | '`' | '&') if !rest.starts_with("&&") => {
            Err(Diagnostic::unsupported(format!("needs a full shell, for `{rest}`")))
        }
        Some(_) => {
            Err(Diagnostic::error(format!("a command or a file name is missing at `{rest}`")))
        }
    }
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
        for line in ["a |", "a 'b", "a >", "| a", "a &&"] {
            assert_eq!(parse(line).unwrap_err().severity(), Severity::Error, "{line}");
        }
        for line in ["a $(b)", "a `b`", "a & b"] {
            assert_eq!(parse(line).unwrap_err().severity(), Severity::Unsupported, "{line}");
        }
    }
}
