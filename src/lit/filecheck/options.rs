//! FileCheck's command line.

use std::borrow::Cow;

use clap::Parser;
use clap::error::{ContextKind, ErrorKind};

use crate::diagnostic::Diagnostic;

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
    #[arg(long, alias = "check-prefix", value_delimiter = ',')]
    check_prefixes: Vec<String>,
    #[arg(long, value_delimiter = ',')]
    comment_prefixes: Vec<String>,
    #[arg(short = 'D')]
    pub defines: Vec<String>,
    #[arg(long, allow_hyphen_values = true)]
    pub implicit_check_not: Vec<String>,
    #[arg(long)]
    pub allow_deprecated_dag_overlap: bool,
    #[arg(long)]
    pub allow_empty: bool,
    #[arg(long)]
    pub allow_unused_prefixes: bool,
    #[arg(long)]
    pub enable_var_scope: bool,
    #[arg(long)]
    ignore_case: bool,
    #[arg(long)]
    pub match_full_lines: bool,
    #[arg(long)]
    pub strict_whitespace: bool,
    /// These, and the next, shape only FileCheck's own report of a failure.
    #[arg(long = "dump-input", aliases = ["dump-input-context", "dump-input-filter"])]
    _dump: Vec<String>,
    #[arg(long = "v", aliases = ["vv", "color"])]
    _verbose: bool,
}

impl Options {
    pub const DEFAULT_COMMENT_PREFIXES: [&str; 2] = ["COM", "RUN"];

    /// Reads the words after `FileCheck`.
    pub fn from_words(words: &[String]) -> Result<Self, Diagnostic> {
        let words = std::iter::once("FileCheck".to_owned())
            .chain(words.iter().filter_map(|word| respell(word)));
        let options = Self::try_parse_from(words).map_err(|error| {
            match error.get(ContextKind::InvalidArg) {
                Some(option) if error.kind() == ErrorKind::UnknownArgument => {
                    Diagnostic::unsupported(format!(
                        "FileCheck's argument `{option}` is not supported"
                    ))
                }
                Some(option) => {
                    Diagnostic::error(format!("FileCheck needs a value for `{option}`"))
                }
                None => Diagnostic::error(format!("FileCheck: {}", error.kind())),
            }
        })?;
        let prefixes = [options.check_prefixes(), options.comment_prefixes()].concat();
        if prefixes.len() > MAX_PREFIXES {
            return Err(Diagnostic::error(format!(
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
        or_default(&self.check_prefixes, &["CHECK"])
    }

    pub fn comment_prefixes(&self) -> Vec<&str> {
        or_default(&self.comment_prefixes, &Self::DEFAULT_COMMENT_PREFIXES)
    }

    pub fn names_prefixes(&self) -> bool {
        !self.check_prefixes.is_empty()
    }

    pub fn case(&self) -> Case {
        if self.ignore_case { Case::Ignored } else { Case::Exact }
    }

    /// `text` as it is compared: with plain line endings and, unless they count, each run of blanks as one.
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

fn or_default<'a>(given: &'a [String], default: &[&'a str]) -> Vec<&'a str> {
    if given.is_empty() { default.to_vec() } else { given.iter().map(String::as_str).collect() }
}

/// LLVM's tools take a long option after one dash or two, and a switch may carry its truth value.
fn respell(word: &str) -> Option<String> {
    let Some(option) =
        word.strip_prefix('-').filter(|option| !option.is_empty() && !option.starts_with('D'))
    else {
        return Some(word.to_owned());
    };
    let option = option.trim_start_matches('-');
    let is_switch = |name: &str| {
        ["allow-", "enable-", "ignore-", "match-", "strict-"].iter().any(|p| name.starts_with(p))
    };
    match option.split_once('=') {
        Some((name, "false" | "0")) if is_switch(name) => None,
        Some((name, "true" | "1")) if is_switch(name) => Some(format!("--{name}")),
        _ => Some(format!("--{option}")),
    }
}
