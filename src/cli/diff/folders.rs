//! The files that differ between two folders.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::compare::Kind;
use super::patch::{Blob, Change, Changes};
use crate::cli::console::Failure;
use crate::diagnostic::Diagnostic;
use crate::diff::Sides;
use crate::text::MAX_INPUT_BYTES;

pub fn changes(folders: Sides<&Path>) -> Result<Changes<'_>, Failure> {
    let mut paths = BTreeSet::<PathBuf>::new();
    for folder in [folders.old, folders.new] {
        for entry in WalkDir::new(folder)
            .follow_links(true)
            .into_iter()
            .filter_entry(|it| it.file_name() != ".git")
        {
            let entry = entry.map_err(|error| Diagnostic::error(error.to_string()))?;
            let path = entry.path().strip_prefix(folder).ok().filter(|_| !entry.path().is_dir());
            paths.extend(path.map(Path::to_owned));
        }
    }
    let change = move |path: PathBuf| {
        let blobs = Sides::try_from_fn(|side| read(&folders[side].join(&path)))?;
        let is_same = blobs.as_ref().map(|it| it.as_ref().map(|it| (&it.bytes, &it.mode))).agree();
        let blobs = blobs.map(|blob| blob.filter(|_| Kind::of_name(&path).is_some()));
        let paths = Sides::from_fn(|_| path.display().to_string());
        Ok((!is_same).then_some(Change { paths, blobs }))
    };
    let changes = paths.into_iter().filter_map(move |path| change(path).transpose());
    Ok((folders.map(|folder| folder.display().to_string()), Box::new(changes)))
}

/// None if there is no such file.
pub fn read(path: &Path) -> Result<Option<Blob>, Failure> {
    let read = || match fs::metadata(path)? {
        metadata if !metadata.is_file() => Err(ErrorKind::NotFound.into()),
        metadata if metadata.len() > MAX_INPUT_BYTES as u64 => Err(ErrorKind::FileTooLarge.into()),
        metadata => {
            io::Result::Ok(Blob { bytes: fs::read(path)?, mode: mode(&metadata).to_owned() })
        }
    };
    match read() {
        Ok(blob) => Ok(Some(blob)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(Diagnostic::error(format!("cannot read {}: {error}", path.display()))),
    }
}

fn mode(metadata: &fs::Metadata) -> &'static str {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0 {
        return "100755";
    }
    "100644"
}
