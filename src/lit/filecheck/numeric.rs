//! Numeric substitutions: `[[#%x,NAME:expression]]`.

use rustc_hash::FxHashMap;

use super::pattern::variable_name;
use crate::diagnostic::Diagnostic;

/// Bounds the recursion of parsing and evaluating.
const MAX_OPERANDS: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Radix {
    #[default]
    Unsigned,
    Signed,
    LowerHex,
    UpperHex,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Format {
    radix: Radix,
    /// The least number of digits.
    precision: u8,
    /// `0x`, or nothing.
    prefix: &'static str,
}

impl Format {
    /// Reads `%.8x` and the like. Without a conversion letter it gives only a precision.
    fn parse(spec: &str) -> Option<(Option<Self>, u8)> {
        let spec = spec.trim().strip_prefix('%')?;
        let (prefix, spec) = spec.strip_prefix('#').map_or(("", spec), |spec| ("0x", spec));
        let (precision, letter) =
            spec.split_at(spec.find(char::is_alphabetic).unwrap_or(spec.len()));
        let precision =
            if precision.is_empty() { 0 } else { precision.strip_prefix('.')?.parse().ok()? };
        let radix = match (letter, prefix) {
            ("", "") => return Some((None, precision)),
            ("u", "") => Radix::Unsigned,
            ("d", "") => Radix::Signed,
            ("x", _) => Radix::LowerHex,
            ("X", _) => Radix::UpperHex,
            _ => return None,
        };
        Some((Some(Self { radix, precision, prefix }), precision))
    }

    /// A POSIX expression for any number in this format.
    pub fn wildcard(self) -> String {
        let Self { precision, prefix, .. } = self;
        let (sign, letters) = match self.radix {
            Radix::Unsigned => ("", ""),
            Radix::Signed => ("-?", ""),
            Radix::LowerHex => ("", "a-f"),
            Radix::UpperHex => ("", "A-F"),
        };
        match precision {
            0 => format!("{sign}{prefix}[0-9{letters}]+"),
            _ => format!(
                "{sign}{prefix}([1-9{letters}][0-9{letters}]*)?[0-9{letters}]{{{precision}}}"
            ),
        }
    }

    pub fn spell(self, value: i128) -> Result<String, Diagnostic> {
        let (prefix, width, magnitude) =
            (self.prefix, usize::from(self.precision), value.unsigned_abs());
        match self.radix {
            Radix::Signed if value < 0 => Ok(format!("-{magnitude:0width$}")),
            _ if value < 0 => Err(Diagnostic::error(format!(
                "the value is {value}, but only `%d` can be negative"
            ))),
            Radix::Signed | Radix::Unsigned => Ok(format!("{magnitude:0width$}")),
            Radix::LowerHex => Ok(format!("{prefix}{magnitude:0width$x}")),
            Radix::UpperHex => Ok(format!("{prefix}{magnitude:0width$X}")),
        }
    }

    pub fn read(self, matched: &[u8]) -> Result<i128, Diagnostic> {
        let digits = String::from_utf8_lossy(matched.get(self.prefix.len()..).unwrap_or_default());
        let radix = if matches!(self.radix, Radix::LowerHex | Radix::UpperHex) { 16 } else { 10 };
        i128::from_str_radix(&digits, radix).map_err(|_| too_large())
    }
}

fn too_large() -> Diagnostic {
    Diagnostic::unsupported("numbers beyond 127 bits are not supported")
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
}

#[derive(Clone, Debug)]
pub enum Expr {
    Number(i128),
    Line(usize),
    Variable(String),
    Apply(Operator, Box<[Expr; 2]>),
}

impl Expr {
    pub fn value(&self, variables: &FxHashMap<String, i128>) -> Result<i128, Diagnostic> {
        let (operator, [left, right]) = match self {
            Self::Number(value) => return Ok(*value),
            Self::Line(line) => return Ok(*line as i128),
            Self::Variable(name) => {
                return variables.get(name).copied().ok_or_else(|| undefined(name));
            }
            Self::Apply(operator, operands) => (operator, &**operands),
        };
        let (left, right) = (left.value(variables)?, right.value(variables)?);
        match operator {
            Operator::Add => left.checked_add(right),
            Operator::Sub => left.checked_sub(right),
            Operator::Mul => left.checked_mul(right),
            Operator::Div if right == 0 => return Err(Diagnostic::error("division by zero")),
            Operator::Div => left.checked_div(right),
            Operator::Min => Some(left.min(right)),
            Operator::Max => Some(left.max(right)),
        }
        .ok_or_else(too_large)
    }

    pub fn find_variable(&self, is_wanted: &impl Fn(&str) -> bool) -> Option<&str> {
        match self {
            Self::Number(_) | Self::Line(_) => None,
            Self::Variable(name) => is_wanted(name).then_some(name),
            Self::Apply(_, operands) => {
                operands.iter().find_map(|operand| operand.find_variable(is_wanted))
            }
        }
    }

    /// The format that its variables were defined with.
    fn format(&self, formats: &FxHashMap<String, Format>) -> Result<Option<Format>, Diagnostic> {
        match self {
            Self::Number(_) => Ok(None),
            Self::Line(_) => Ok(Some(Format::default())),
            Self::Variable(name) => Ok(Some(formats.get(name).copied().unwrap_or_default())),
            Self::Apply(_, operands) => {
                let [left, right] = &**operands;
                match (left.format(formats)?, right.format(formats)?) {
                    (Some(left), Some(right)) if left != right => {
                        Err(Diagnostic::error("the operands have different formats")
                            .help("name one, as in `[[#%x,A+B]]`"))
                    }
                    (left, right) => Ok(left.or(right)),
                }
            }
        }
    }
}

pub fn undefined(name: &str) -> Diagnostic {
    Diagnostic::error(format!("undefined variable `{name}`"))
}

/// What stands between `[[#` and `]]`.
pub struct Substitution<'a> {
    pub format: Format,
    pub defines: Option<&'a str>,
    /// None matches any number.
    pub expr: Option<Expr>,
}

impl<'a> Substitution<'a> {
    /// `formats` holds the numeric variables defined so far; `line` is the value of `@LINE`.
    pub fn parse(
        text: &'a str,
        line: usize,
        formats: &FxHashMap<String, Format>,
    ) -> Result<Self, Diagnostic> {
        let ((explicit, precision), text) =
            match text.split_once(',').filter(|(spec, _)| !spec.contains('(')) {
                Some((spec, rest)) => (
                    Format::parse(spec)
                        .ok_or_else(|| Diagnostic::error(format!("invalid format `{spec}`")))?,
                    rest,
                ),
                None => ((None, 0), text),
            };
        let (defines, text) =
            text.split_once(':').map_or((None, text), |(name, rest)| (Some(name.trim()), rest));
        if let Some(name) = defines.filter(|&name| variable_name(name) != Some(name)) {
            return Err(Diagnostic::error(format!("`{name}` cannot name a numeric variable")));
        }
        let expr = match text.trim() {
            "" => None,
            text => Some(
                Reader { rest: text.strip_prefix("==").unwrap_or(text), line, operands: 0 }
                    .whole()?,
            ),
        };
        let format = match (explicit, &expr) {
            (None, Some(expr)) => expr.format(formats)?,
            _ => explicit,
        };
        Ok(Self {
            format: format.unwrap_or(Format { precision, ..Format::default() }),
            defines,
            expr,
        })
    }
}

struct Reader<'a> {
    rest: &'a str,
    line: usize,
    operands: usize,
}

impl Reader<'_> {
    fn whole(mut self) -> Result<Expr, Diagnostic> {
        let expr = self.sum()?;
        if self.rest.is_empty() { Ok(expr) } else { Err(self.expected("`+` or `-`")) }
    }

    fn sum(&mut self) -> Result<Expr, Diagnostic> {
        let mut sum = self.operand()?;
        while let Some((_, operator)) =
            [("+", Operator::Add), ("-", Operator::Sub)].iter().find(|(s, _)| self.eat(s))
        {
            sum = Expr::Apply(*operator, Box::new([sum, self.operand()?]));
        }
        Ok(sum)
    }

    fn operand(&mut self) -> Result<Expr, Diagnostic> {
        self.operands += 1;
        if self.operands > MAX_OPERANDS {
            return Err(Diagnostic::unsupported(format!(
                "an expression may have at most {MAX_OPERANDS} operands"
            )));
        }
        if self.eat("(") {
            return self.sum_before(")");
        }
        if self.eat("@LINE") {
            return Ok(Expr::Line(self.line));
        }
        let Some(name) = variable_name(self.rest) else { return self.number() };
        self.rest = &self.rest[name.len()..];
        if !self.eat("(") {
            return Ok(Expr::Variable(name.to_owned()));
        }
        let operator = match name {
            "add" => Operator::Add,
            "sub" => Operator::Sub,
            "mul" => Operator::Mul,
            "div" => Operator::Div,
            "min" => Operator::Min,
            "max" => Operator::Max,
            _ => return Err(Diagnostic::error(format!("no function is called `{name}`"))),
        };
        Ok(Expr::Apply(operator, Box::new([self.sum_before(",")?, self.sum_before(")")?])))
    }

    fn sum_before(&mut self, closer: &str) -> Result<Expr, Diagnostic> {
        let sum = self.sum()?;
        if self.eat(closer) { Ok(sum) } else { Err(self.expected(&format!("`{closer}`"))) }
    }

    fn number(&mut self) -> Result<Expr, Diagnostic> {
        let sign = if self.eat("-") { -1 } else { 1 };
        let end = self.rest.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(self.rest.len());
        let (digits, rest) = self.rest.split_at(end);
        let value = crate::mir::unsigned(digits)
            .ok_or_else(|| self.expected("a variable or a 64-bit number"))?;
        self.rest = rest;
        Ok(Expr::Number(sign * i128::from(value)))
    }

    /// Skips blanks, and then `token` if it is there.
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> Diagnostic {
        Diagnostic::error(match self.rest {
            "" => format!("expected {what} at the end of the numeric expression"),
            rest => format!("expected {what} at `{rest}`"),
        })
    }
}
