//! Target triples: `amdgcn-amd-amdhsa`, and the `amdgpu9.42-amd-amdhsa` of LLVMs newer than ours.

use super::{Os, Release, TargetError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Triple {
    pub os: Os,
    /// Its architecture is `amdgpu`.
    pub is_newer: bool,
    /// The one that its version stands for.
    pub processor: Option<String>,
}

impl Triple {
    pub fn parse(triple: &str) -> Result<Self, TargetError> {
        let mut parts = triple.split('-');
        let architecture = parts.next().unwrap_or_default();
        let version = architecture.strip_prefix("amdgpu");
        if version.is_none() && architecture != "amdgcn" {
            return Err(TargetError::UnknownTriple(triple.to_owned()));
        }
        let known = [("amdhsa", Os::AmdHsa), ("amdpal", Os::AmdPal), ("mesa3d", Os::Mesa3d)];
        let named =
            parts.find_map(|part| known.into_iter().find(|(name, _)| part.starts_with(name)));
        Ok(Self {
            os: named.map_or(Os::Unknown, |(_, os)| os),
            is_newer: version.is_some(),
            processor: version.and_then(processor),
        })
    }
}

/// `9.0a` is one processor. `10.3` and `11` are families, which may have a generic one.
fn processor(version: &str) -> Option<String> {
    match version.split_once('.') {
        Some((major, rest)) if rest.len() > 1 => Some(format!("gfx{major}{rest}")),
        _ => Some(format!("gfx{}-generic", version.replace('.', "-")))
            .filter(|generic| Release::NEWEST.knows_processor(generic)),
    }
}
