//! Finds the releases that fit a file when the user named none.

use bumpalo::Bump;

use super::spread::map_indices;
use super::{ReadOptions, Result, documents, yaml};
use crate::diagnostic::Span;
use crate::target::Release;

/// Keys that llc writes only in a full header, and that people seldom type.
const KEYS_OF_A_FULL_HEADER: [&str; 2] = ["cvBytesOfCalleeSavedRegisters", "longBranchReservedReg"];

/// The releases that know the header keys and the processors, oldest first. A header as llc
/// writes it fits one only.
pub fn fitting(
    file: &str,
    functions: &[Span],
    processors: &[&str],
    options: &ReadOptions,
) -> Result<Vec<Release>> {
    let headers = map_indices(functions.len(), file, |index| Header::scan(file, functions[index]));
    let headers = headers.into_iter().collect::<Result<Vec<_>>>()?;

    // What no release knows says nothing about the choice, and is reported where it is used.
    let mut candidates =
        options.required_release.map_or(Release::ALL.to_vec(), |release| vec![release]);
    let mut narrow = |fits: &dyn Fn(&Release) -> bool| {
        if candidates.iter().any(fits) {
            candidates.retain(fits);
        }
    };
    for processor in processors {
        narrow(&|release| release.knows_processor(processor));
    }
    for key in headers.iter().flat_map(|header| &header.telling_keys) {
        narrow(&|release| release.knows_key(key));
    }

    if headers.iter().any(|header| header.writer() == Some(candidates[0])) {
        candidates.truncate(1);
    }
    Ok(candidates)
}

#[derive(Default)]
struct Header {
    /// Its keys that some release lacks.
    telling_keys: Vec<String>,
    /// How many of [`KEYS_OF_A_FULL_HEADER`] it has.
    full_keys: usize,
}

impl Header {
    fn scan(file: &str, document: Span) -> Result<Self> {
        let mut header = Self::default();
        let (parts, arena) = (documents::parts(&file[document.range()]), Bump::new());
        yaml::parse(&parts.header, file, &arena)?.visit_entries(
            None,
            &mut |_, &yaml::Entry { key, .. }| {
                header.full_keys += usize::from(KEYS_OF_A_FULL_HEADER.contains(&key));
                let is_telling = !Release::ALL.iter().all(|release| release.knows_key(key));
                if is_telling && !header.telling_keys.iter().any(|known| known == key) {
                    header.telling_keys.push(key.to_owned());
                }
            },
        );
        Ok(header)
    }

    /// The release that wrote it, if it is full: a newer one would have added keys.
    fn writer(&self) -> Option<Release> {
        let knows_all = |release: &Release| self.telling_keys.iter().all(|k| release.knows_key(k));
        let is_full = self.full_keys == KEYS_OF_A_FULL_HEADER.len();
        Release::ALL.into_iter().find(knows_all).filter(|_| is_full)
    }
}
