//! The conditions of `REQUIRES:`, `UNSUPPORTED:` and `XFAIL:` lines.

use crate::diagnostic::Diagnostic;

const MAX_NESTING: usize = 64;

/// mirpass stands in for a release build of llc with the one target.
fn is_available(feature: &str) -> bool {
    matches!(feature, "true" | "mirpass" | "amdgpu-registered-target")
        || feature.strip_prefix("system-") == Some(std::env::consts::OS)
}

/// Evaluates features joined by `!`, `&&`, `||` and parentheses.
pub fn holds(condition: &str) -> Result<bool, Diagnostic> {
    let mut reader = Reader { rest: condition, is_too_deep: false };
    let value = reader.any(0).filter(|_| reader.rest.trim().is_empty());
    if reader.is_too_deep {
        return Err(Diagnostic::error(format!("the condition nests more than {MAX_NESTING} deep")));
    }
    value.ok_or_else(|| Diagnostic::error(format!("`{condition}` is not a condition on features")))
}

struct Reader<'a> {
    rest: &'a str,
    is_too_deep: bool,
}

impl Reader<'_> {
    fn any(&mut self, depth: usize) -> Option<bool> {
        let mut value = self.all(depth)?;
        while self.eat("||") {
            value |= self.all(depth)?;
        }
        Some(value)
    }

    fn all(&mut self, depth: usize) -> Option<bool> {
        let mut value = self.one(depth)?;
        while self.eat("&&") {
            value &= self.one(depth)?;
        }
        Some(value)
    }

    fn one(&mut self, depth: usize) -> Option<bool> {
        if depth > MAX_NESTING {
            self.is_too_deep = true;
            None
        } else if self.eat("!") {
            self.one(depth + 1).map(|value| !value)
        } else if self.eat("(") {
            self.any(depth + 1).filter(|_| self.eat(")"))
        } else {
            self.feature().map(is_available)
        }
    }

    /// A name, which may hold `{{regex}}` parts. Those serve to match the host's triple, which is no feature here.
    fn feature(&mut self) -> Option<&str> {
        let start = self.rest;
        loop {
            self.rest = self
                .rest
                .trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-+=._".contains(c));
            match self.rest.strip_prefix("{{") {
                Some(regex) => self.rest = regex.split_once("}}")?.1,
                None => {
                    return Some(&start[..start.len() - self.rest.len()])
                        .filter(|name| !name.is_empty());
                }
            }
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::holds;

    #[test]
    fn and_binds_tighter_than_or() {
        assert_eq!(holds("mirpass || asserts && asserts"), Ok(true));
        assert_eq!(holds("(mirpass || asserts) && asserts"), Ok(false));
        assert_eq!(holds("!target={{(x86|arm).*}}"), Ok(true));
        assert!(holds("mirpass &&").is_err());
    }
}
