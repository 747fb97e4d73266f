//! Chooses the release for a file when the user named none.

use bumpalo::Bump;

use super::spread::map_indices;
use super::{ReadOptions, Result, documents, yaml};
use crate::diagnostic::{Diagnostic, Span};
use crate::target::Release;

/// Keys that llc writes only in a full header, and that people seldom type.
const KEYS_OF_A_FULL_HEADER: [&str; 2] = ["cvBytesOfCalleeSavedRegisters", "longBranchReservedReg"];

/// The oldest release that knows the header keys and the processors, and a note if a newer one would do too.
pub fn choose(
    file: &str,
    functions: &[Span],
    processors: &[&str],
    options: &ReadOptions,
) -> Result<(Release, Option<Diagnostic>)> {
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

    let release = candidates[0];
    let is_settled =
        candidates.len() == 1 || headers.iter().any(|header| header.is_full_for(release));
    let note = format!(
        "taking this for LLVM {release}; choose another release with --llvm=N or MIRPASS_LLVM=N"
    );
    Ok((release, (!is_settled).then(|| Diagnostic::note(note))))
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
            &mut |&yaml::Entry { key, .. }| {
                header.full_keys += usize::from(KEYS_OF_A_FULL_HEADER.contains(&key));
                let is_telling = !Release::ALL.iter().all(|release| release.knows_key(key));
                if is_telling && !header.telling_keys.iter().any(|known| known == key) {
                    header.telling_keys.push(key.to_owned());
                }
            },
        );
        Ok(header)
    }

    fn is_full_for(&self, release: Release) -> bool {
        self.full_keys == KEYS_OF_A_FULL_HEADER.len()
            && self.telling_keys.iter().all(|key| release.knows_key(key))
    }
}
