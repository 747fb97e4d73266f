//! The conditions of `REQUIRES:`, `UNSUPPORTED:`, `XFAIL:` and `%if`.

use regex::Regex;

use super::UserLlc;
use crate::diagnostic::Diagnostic;

const MAX_NESTING: usize = 64;

/// What a plain release build lacks, and `false`, which no build has.
const ABSENT: &str = "false asserts expensive_checks reverse_iteration asan hwasan msan tsan ubsan";

/// Those of the user's llc or, with none, of a release build with the AMDGPU target.
#[derive(Clone, Copy)]
pub struct Features<'a>(Option<&'a UserLlc>);

/// In this order, "and" is the minimum and "or" the maximum.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Truth {
    No,
    /// It depends on how lit is configured.
    Unknown,
    Yes,
}

impl<'a> Features<'a> {
    pub fn of(llc: Option<&'a UserLlc>) -> Self {
        Self(llc)
    }

    /// Evaluates features joined by `!`, `&&`, `||` and parentheses.
    pub fn holds(self, condition: &str) -> Result<bool, Diagnostic> {
        let condition = condition.trim();
        let mut reader = Reader { features: self, rest: condition, is_too_deep: false };
        match reader.any(0).filter(|_| reader.rest.trim().is_empty()) {
            Some(Truth::Unknown) => Err(Diagnostic::unsupported(format!(
                "needs lit's configuration, to decide `{condition}`"
            ))),
            Some(truth) => Ok(truth == Truth::Yes),
            None if reader.is_too_deep => Err(Diagnostic::unsupported(format!(
                "the condition nests more than {MAX_NESTING} deep"
            ))),
            None => Err(Diagnostic::error(format!("`{condition}` is not a condition on features"))),
        }
    }

    /// `name` is as written, and `pattern` matches the features that it stands for.
    fn truth(self, name: &str, pattern: &Regex) -> Truth {
        let system = format!("system-{}", std::env::consts::OS.replace("macos", "darwin"));
        let of_llc = self.0.iter().flat_map(|llc| &llc.features).map(String::as_str);
        let mut present = of_llc.chain(["true", "mirpass", "amdgpu-registered-target", &system]);
        if present.any(|feature| pattern.is_match(feature)) {
            Truth::Yes
        } else if name.starts_with("system-")
            || ABSENT.split(' ').any(|absent| absent == name)
            || (self.0.is_some() && name.starts_with("target="))
        {
            Truth::No
        } else {
            Truth::Unknown
        }
    }
}

struct Reader<'a> {
    features: Features<'a>,
    rest: &'a str,
    is_too_deep: bool,
}

impl Reader<'_> {
    fn any(&mut self, depth: usize) -> Option<Truth> {
        let mut truth = self.all(depth)?;
        while self.eat("||") {
            truth = truth.max(self.all(depth)?);
        }
        Some(truth)
    }

    fn all(&mut self, depth: usize) -> Option<Truth> {
        let mut truth = self.one(depth)?;
        while self.eat("&&") {
            truth = truth.min(self.one(depth)?);
        }
        Some(truth)
    }

    fn one(&mut self, depth: usize) -> Option<Truth> {
        if depth > MAX_NESTING {
            self.is_too_deep = true;
            None
        } else if self.eat("!") {
            self.one(depth + 1).map(|truth| [Truth::Yes, Truth::Unknown, Truth::No][truth as usize])
        } else if self.eat("(") {
            self.any(depth + 1).filter(|_| self.eat(")"))
        } else {
            self.feature()
        }
    }

    /// A name, which may hold `{{regex}}` parts.
    fn feature(&mut self) -> Option<Truth> {
        let (start, mut pattern) = (self.rest, String::new());
        loop {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "-+=._".contains(c);
            let rest = self.rest.trim_start_matches(is_plain);
            pattern += &regex::escape(&self.rest[..self.rest.len() - rest.len()]);
            self.rest = rest;
            let Some(rest) = rest.strip_prefix("{{") else { break };
            let (regex, rest) = rest.split_once("}}")?;
            pattern += &format!("(?:{regex})");
            self.rest = rest;
        }
        let name = Some(&start[..start.len() - self.rest.len()]).filter(|name| !name.is_empty())?;
        Some(self.features.truth(name, &Regex::new(&format!("^{pattern}$")).ok()?))
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::Features;

    #[test]
    fn and_binds_tighter_than_or() {
        let holds = |condition| Features::of(None).holds(condition);
        assert_eq!(holds("mirpass || asserts && asserts"), Ok(true));
        assert_eq!(holds("(mirpass || asserts) && asserts"), Ok(false));
        assert_eq!(holds("!mir{{pa.*}} && zlib"), Ok(false));
        assert!(holds("mirpass &&").is_err());
    }
}
