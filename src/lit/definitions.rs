//! A test's own `%{name}` substitutions, from its `DEFINE:` and `REDEFINE:` lines.

use crate::diagnostic::Diagnostic;

/// Each RUN line is searched for each.
const MAX_DEFINITIONS: usize = 256;

/// What they may add to all the RUN lines together. They may use each other, and so double a line with each one.
const MAX_MIB_ADDED: usize = 4;

#[derive(Default)]
pub struct Definitions {
    /// Names and values, oldest first.
    entries: Vec<(String, String)>,
    bytes_added: usize,
}

impl Definitions {
    pub fn set(&mut self, definition: &str) -> Result<(), Diagnostic> {
        let (name, value) = definition
            .split_once('=')
            .map(|(name, value)| (name.trim(), value.trim().to_owned()))
            .filter(|(name, _)| name.starts_with("%{") && name.ends_with('}'))
            .ok_or_else(|| Diagnostic::error("expected `%{name} = value`"))?;
        match self.entries.iter_mut().find(|(known, _)| known == name) {
            Some((_, old)) => *old = value,
            None => self.entries.push((name.to_owned(), value)),
        }
        if self.entries.len() > MAX_DEFINITIONS {
            return Err(Diagnostic::error(format!(
                "a test may define at most {MAX_DEFINITIONS} substitutions"
            )));
        }
        Ok(())
    }

    /// Newest first, so that a definition may use those before it.
    pub fn expand(&mut self, line: &str) -> Result<String, Diagnostic> {
        self.entries.iter().rev().try_fold(line.to_owned(), |line, (name, value)| {
            let added = line.matches(name.as_str()).count().saturating_mul(value.len());
            self.bytes_added = self.bytes_added.saturating_add(added);
            if self.bytes_added > MAX_MIB_ADDED << 20 {
                return Err(Diagnostic::error(format!(
                    "substitutions add more than {MAX_MIB_ADDED} MiB to the RUN lines"
                )));
            }
            Ok(line.replace(name.as_str(), value))
        })
    }
}
