//! FileCheck's command line.

use std::borrow::Cow;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, Parser};

use super::Prefixes;
use crate::diagnostic::Diagnostic;
use crate::driver::{Switch, llc_spelling_to_clap};

/// Each word of the check file is compared with each prefix.
const MAX_PREFIXES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    Exact,
    Ignored,
}

#[derive(Debug, Parser)]
#[command(name = "FileCheck", disable_help_flag = true, args_override_self = true)]
pub struct Options {
    pub check_file: String,
    #[arg(long)]
    pub input_file: Option<String>,
    #[arg(long)]
    check_prefix: Vec<String>,
    #[arg(long, value_delimiter = ',')]
    check_prefixes: Vec<String>,
    #[arg(long, value_delimiter = ',')]
    comment_prefixes: Vec<String>,
    #[arg(short = 'D')]
    pub defines: Vec<String>,
    #[arg(long)]
    pub implicit_check_not: Vec<String>,
    #[arg(long, switch = "false")]
    pub allow_deprecated_dag_overlap: bool,
    #[arg(long, switch = "false")]
    pub allow_empty: bool,
    #[arg(long, switch = "false")]
    pub allow_unused_prefixes: bool,
    #[arg(long, switch = "false")]
    pub enable_var_scope: bool,
    #[arg(long, switch = "false")]
    ignore_case: bool,
    #[arg(long, switch = "false")]
    pub match_full_lines: bool,
    #[arg(long, switch = "false")]
    pub strict_whitespace: bool,
    /// The rest shape only FileCheck's own report.
    #[arg(long = "v", visible_alias = "vv", switch = "false")]
    is_verbose: bool,
    #[arg(long = "color", switch = "false")]
    _color: bool,
    #[arg(long = "dump-input", value_parser = ["fail", "never", "always"])]
    dump_input: Vec<String>,
    #[arg(long = "dump-input-filter")]
    #[arg(value_parser = ["all", "annotation-full", "annotation", "error"])]
    _dump_filter: Vec<String>,
    #[arg(long = "dump-input-context")]
    _dump_context: Vec<u32>,
}

impl Options {
    pub const DEFAULT_COMMENT_PREFIXES: [&str; 2] = ["COM", "RUN"];

    /// Reads the words after `FileCheck`.
    pub fn from_words(words: &[String]) -> Result<Self, Diagnostic> {
        let words = llc_spelling_to_clap(&Self::command(), words.iter().map(Into::into))
            .map_err(|error| Diagnostic::unsupported(format!("for FileCheck, {error}")))?;
        let options = Self::try_parse_from(["FileCheck".into()].into_iter().chain(words));
        let options = options.map_err(|error| {
            let argument = error.get(ContextKind::InvalidArg).map(ToString::to_string);
            let message = format!("FileCheck: {}: {}", error.kind(), argument.unwrap_or_default());
            match error.kind() {
                ErrorKind::InvalidValue => Diagnostic::unsupported(message),
                _ => Diagnostic::error(message),
            }
        })?;
        let prefixes = [options.check_prefixes(), options.comment_prefixes()].concat();
        if prefixes.len() > MAX_PREFIXES {
            return Err(Diagnostic::unsupported(format!(
                "FileCheck takes at most {MAX_PREFIXES} prefixes"
            )));
        }
        for (index, prefix) in prefixes.iter().enumerate() {
            if prefix.is_empty() || !prefix.bytes().all(is_word_byte) {
                return Err(Diagnostic::error(format!(
                    "the prefix `{prefix}` must be letters, digits, `-` and `_`"
                )));
            }
            if prefixes[..index].contains(prefix) {
                return Err(Diagnostic::error(format!("the prefix `{prefix}` is given twice")));
            }
        }
        Ok(options)
    }

    pub fn check_prefixes(&self) -> Vec<&str> {
        or_default(self.check_prefix.iter().chain(&self.check_prefixes), &["CHECK"])
    }

    pub fn comment_prefixes(&self) -> Vec<&str> {
        or_default(self.comment_prefixes.iter(), &Self::DEFAULT_COMMENT_PREFIXES)
    }

    pub fn prefixes(&self) -> Prefixes<'_> {
        Prefixes { check: self.check_prefixes(), comment: self.comment_prefixes() }
    }

    pub fn names_prefixes(&self) -> bool {
        !(self.check_prefix.is_empty() && self.check_prefixes.is_empty())
    }

    /// Whether FileCheck would write messages even if all is well.
    pub fn reports_success(&self) -> bool {
        self.is_verbose || self.dump_input.iter().any(|when| when == "always")
    }

    pub fn case(&self) -> Case {
        if self.ignore_case { Case::Ignored } else { Case::Exact }
    }

    /// `text` as it is compared: with plain line endings and, unless they count, each run of blanks
    /// as one.
    pub fn normalize<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut text = Cow::Borrowed(text);
        if text.contains("\r\n") {
            text = text.replace("\r\n", "\n").into();
        }
        if !self.strict_whitespace && (text.contains('\t') || text.contains("  ")) {
            let mut squeezed = String::with_capacity(text.len());
            for (index, word) in text.split([' ', '\t']).enumerate() {
                if index > 0 && !squeezed.ends_with(' ') {
                    squeezed.push(' ');
                }
                squeezed.push_str(word);
            }
            text = squeezed.into();
        }
        text
    }
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_'
}

fn or_default<'a>(given: impl Iterator<Item = &'a String>, default: &[&'a str]) -> Vec<&'a str> {
    let given: Vec<&str> = given.map(String::as_str).collect();
    if given.is_empty() { default.to_vec() } else { given }
}
