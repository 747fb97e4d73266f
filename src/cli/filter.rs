//! `--function`, which narrows a command to some of a file's functions.

use regex::Regex;

use crate::diagnostic::Diagnostic;

// Without the option, it selects every function.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct FunctionFilter {
    /// Only these functions; `*` stands for any text. Repeat it, or separate names with commas
    #[arg(long = "function", value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = Glob::parse)]
    globs: Vec<Glob>,
}

impl FunctionFilter {
    pub fn is_given(&self) -> bool {
        !self.globs.is_empty()
    }

    pub fn selects(&self, name: &str) -> bool {
        self.globs.is_empty() || self.globs.iter().any(|glob| glob.regex.is_match(name))
    }

    /// Fails if a name or pattern matches none of `names`, which are all that the input has. A
    /// mistyped name would otherwise pass for a function with nothing wrong.
    pub fn require_match<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Result<(), Diagnostic> {
        let mut names: Vec<&str> = names.into_iter().collect();
        names.sort_unstable();
        names.dedup();
        let is_unmatched = |glob: &&Glob| !names.iter().any(|name| glob.regex.is_match(name));
        self.globs.iter().find(is_unmatched).map_or(Ok(()), |glob| Err(glob.unmatched(&names)))
    }
}

#[derive(Clone, Debug)]
struct Glob {
    text: String,
    regex: Regex,
}

impl Glob {
    fn parse(text: &str) -> Result<Self, regex::Error> {
        // The IR module spells a function with `@`.
        let parts: Vec<_> =
            text.strip_prefix('@').unwrap_or(text).split('*').map(regex::escape).collect();
        let regex = Regex::new(&format!("(?s)^{}$", parts.join(".*")))?;
        Ok(Self { text: text.to_owned(), regex })
    }

    fn unmatched(&self, names: &[&str]) -> Diagnostic {
        const SHOWN: usize = 5;
        let error = Diagnostic::error(format!("no function matches '{}'", self.text));
        let stem = self.text.replace(['*', '@'], "");
        // A mangled name holds the source's name, but is not close to it.
        let mut near: Vec<&str> =
            names.iter().copied().filter(|name| name.contains(&stem)).take(SHOWN).collect();
        if near.is_empty() {
            near = similar::get_close_matches(stem.as_str(), names, SHOWN, 0.6);
        }
        match names.len() {
            0 => error,
            _ if !near.is_empty() => error.help(format!("did you mean {}?", near.join(", "))),
            1..=SHOWN => error.help(format!("the input has {}", names.join(", "))),
            all => error.help(format!(
                "the input has {} and {} more",
                names[..SHOWN].join(", "),
                all - SHOWN
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::{Color, Source};

    fn filter(globs: &[&str]) -> FunctionFilter {
        FunctionFilter { globs: globs.iter().map(|glob| Glob::parse(glob).unwrap()).collect() }
    }

    #[test]
    fn only_a_star_is_special() {
        let filter = filter(&["a.b", "@spill_*"]);
        assert!(filter.selects("a.b") && filter.selects("spill_") && filter.selects("spill_v4"));
        assert!(!filter.selects("axb") && !filter.selects("a.b2") && !filter.selects("no_spill_"));
    }

    #[test]
    fn each_name_must_match_and_near_misses_are_named() {
        let names = ["_Z6kernelPf", "reduce", "scan"];
        let message = |globs| {
            let error = filter(globs).require_match(names).unwrap_err();
            error.render(Source::new("", ""), Color::Plain)
        };
        assert!(filter(&["scan", "*kernel*"]).require_match(names).is_ok());
        assert!(message(&["scan", "reduse"]).contains("did you mean reduce?"));
        assert!(message(&["kernel"]).contains("did you mean _Z6kernelPf?"));
    }
}
