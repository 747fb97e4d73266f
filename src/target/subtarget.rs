//! A release, an operating system, a processor and its features: all that decides which code is right.

use std::fmt;

use super::layout::FeatureSet;
use super::{Release, data};

/// Something that `-mattr` can turn on or off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Feature(u16);

data::constants! {
    /// Every feature: `ENABLE_FLAT_SCRATCH`, `_16_BIT_INSTS`.
    feature: Feature
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Os {
    AmdHsa,
    AmdPal,
    Mesa3d,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Generation {
    Gfx6,
    Gfx7,
    Gfx8,
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

/// Selects the register classes of operands. In the order of `MODES` in `tools/facts.py`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum HardwareMode {
    Wave64,
    AlignedWithAgprs,
    AlignedWave32,
    Wave32,
}

/// Processors that can encode the same opcodes. In the order of `FAMILIES` in `tools/facts.py`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum EncodingFamily {
    Gfx6,
    Gfx80,
    Gfx81,
    Gfx9,
    Gfx90a,
    Gfx940,
    Gfx10,
    Gfx11,
    Gfx12,
    Gfx1250,
}

/// The name that was not understood.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::enum_variant_names, reason = "the variants read well where they are matched")]
pub enum TargetError {
    UnknownTriple(String),
    UnknownProcessor(String),
    UnknownFeature(String),
}

impl fmt::Display for TargetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownTriple(name) => write!(f, "the triple '{name}' is not amdgcn"),
            Self::UnknownProcessor(name) => write!(f, "unknown processor '{name}'"),
            Self::UnknownFeature(name) => write!(f, "unknown feature '{name}'"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    release: Release,
    os: Os,
    processor: u16,
    features: FeatureSet,
    generation: Generation,
    mode: HardwareMode,
    xnack: bool,
    sramecc: bool,
}

impl Release {
    pub(crate) fn knows_processor(self, name: &str) -> bool {
        self.processor(name).is_some()
    }

    fn processor(self, name: &str) -> Option<u16> {
        data::PROCESSORS.find_known(name, &data::PROCESSORS_KNOWN, self)
    }

    /// One item of a feature list, and whether it is turned on.
    fn feature_request(self, item: &str) -> Result<(Feature, bool), TargetError> {
        let name = item.strip_prefix(['+', '-']).unwrap_or(item);
        let id = data::FEATURES.find_known(name, &data::FEATURES_KNOWN, self);
        Ok((
            Feature(id.ok_or_else(|| TargetError::UnknownFeature(name.to_owned()))?),
            !item.starts_with('-'),
        ))
    }
}

impl Os {
    fn of_triple(triple: &str) -> Result<Self, TargetError> {
        let mut parts = triple.split('-');
        if parts.next() != Some("amdgcn") {
            return Err(TargetError::UnknownTriple(triple.to_owned()));
        }
        let known = [("amdhsa", Self::AmdHsa), ("amdpal", Self::AmdPal), ("mesa3d", Self::Mesa3d)];
        let named =
            parts.find_map(|part| known.into_iter().find(|(name, _)| part.starts_with(name)));
        Ok(named.map_or(Self::Unknown, |(_, os)| os))
    }
}

impl Target {
    /// An empty `cpu` is LLVM's generic one. `features` is a list such as `+xnack,-cumode`; later items win.
    pub fn new(
        release: Release,
        triple: &str,
        cpu: &str,
        features: &str,
    ) -> Result<Self, TargetError> {
        let os = Os::of_triple(triple)?;
        let cpu = match (cpu, os) {
            ("", Os::AmdHsa) => "generic-hsa",
            ("", _) => "generic",
            (named, _) => named,
        };
        let processor =
            release.processor(cpu).ok_or_else(|| TargetError::UnknownProcessor(cpu.to_owned()))?;
        let items = features.split(',').map(str::trim).filter(|item| !item.is_empty());
        let requests =
            items.map(|item| release.feature_request(item)).collect::<Result<Vec<_>, _>>()?;

        let mut target = Self {
            release,
            os,
            processor,
            features: data::PROCESSOR_FEATURES[release.row()][usize::from(processor)],
            generation: Generation::Gfx6,
            mode: HardwareMode::Wave64,
            xnack: false,
            sramecc: false,
        };
        target.apply_defaults(&requests);
        for &(feature, on) in &requests {
            if on { target.enable(feature) } else { target.disable(feature) }
        }
        target.settle(&requests);
        Ok(target)
    }

    fn apply_defaults(&mut self, requests: &[(Feature, bool)]) {
        use feature::*;
        [PROMOTE_ALLOCA, LOAD_STORE_OPT, ENABLE_DS128, ENABLE_PRT_STRICT_NULL]
            .into_iter()
            .for_each(|on| self.enable(on));
        if self.os == Os::AmdHsa {
            [FLAT_FOR_GLOBAL, UNALIGNED_ACCESS_MODE, TRAP_HANDLER]
                .into_iter()
                .for_each(|on| self.enable(on));
        }
        let sizes = [WAVEFRONTSIZE16, WAVEFRONTSIZE32, WAVEFRONTSIZE64];
        if sizes.iter().any(|&size| requests.contains(&(size, true))) {
            sizes
                .into_iter()
                .filter(|&size| last_request(requests, size).is_none())
                .for_each(|off| self.disable(off));
        }
    }

    /// Derives what follows from the final set of features.
    fn settle(&mut self, requests: &[(Feature, bool)]) {
        use feature::*;
        let newest_first = [
            (GFX12, Generation::Gfx12),
            (GFX11, Generation::Gfx11),
            (GFX10, Generation::Gfx10),
            (GFX9, Generation::Gfx9),
            (VOLCANIC_ISLANDS, Generation::Gfx8),
            (SEA_ISLANDS, Generation::Gfx7),
            (SOUTHERN_ISLANDS, Generation::Gfx6),
        ];
        let generic = if self.os == Os::AmdHsa { Generation::Gfx7 } else { Generation::Gfx6 };
        self.generation = newest_first
            .into_iter()
            .find(|&(feature, _)| self.has(feature))
            .map_or(generic, |found| found.1);

        if !self.has(WAVEFRONTSIZE32) && !self.has(WAVEFRONTSIZE64) {
            self.enable(if self.generation >= Generation::Gfx10 {
                WAVEFRONTSIZE32
            } else {
                WAVEFRONTSIZE64
            });
        }
        if last_request(requests, FLAT_FOR_GLOBAL).is_none() {
            if !self.has(FLAT_ADDRESS_SPACE) {
                self.disable(FLAT_FOR_GLOBAL);
            } else if !self.has_addr64() {
                self.enable(FLAT_FOR_GLOBAL);
            }
        }
        self.xnack = self.has(XNACK_SUPPORT) && last_request(requests, XNACK) != Some(false);
        self.sramecc = self.has(SRAMECC_SUPPORT) && last_request(requests, SRAMECC) != Some(false);
        self.mode = match (self.needs_aligned_vgprs(), self.is_wave32()) {
            (true, _) if self.has_mai() => HardwareMode::AlignedWithAgprs,
            (true, _) => HardwareMode::AlignedWave32,
            (false, true) => HardwareMode::Wave32,
            (false, false) => HardwareMode::Wave64,
        };
    }

    fn enable(&mut self, feature: Feature) {
        self.features = self
            .features
            .union(&data::IMPLIED_FEATURES[self.release.row()][usize::from(feature.0)]);
    }

    /// Whatever implies the feature goes with it, even the processor's generation.
    fn disable(&mut self, feature: Feature) {
        let implied = &data::IMPLIED_FEATURES[self.release.row()];
        let before = std::mem::replace(&mut self.features, FeatureSet::EMPTY);
        before
            .iter()
            .filter(|&id| !implied[id].contains(feature.0.into()))
            .for_each(|id| self.features.insert(id));
    }

    #[inline]
    pub fn release(&self) -> Release {
        self.release
    }

    pub fn os(&self) -> Os {
        self.os
    }

    pub fn cpu(&self) -> &'static str {
        data::PROCESSORS.get(self.processor)
    }

    #[inline]
    pub fn generation(&self) -> Generation {
        self.generation
    }

    /// False for a feature that the release lacks.
    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(feature.0.into())
    }

    #[inline]
    pub fn is_wave32(&self) -> bool {
        !self.has(feature::WAVEFRONTSIZE64)
    }

    pub fn wave_size(&self) -> u32 {
        if self.is_wave32() { 32 } else { 64 }
    }

    /// Whether code must allow for replayed memory accesses: the processor can, and `-xnack` was not given.
    pub fn xnack_enabled(&self) -> bool {
        self.xnack
    }

    /// Whether code must allow for error correction in the register file, as `xnack_enabled` does for replays.
    pub fn sramecc_enabled(&self) -> bool {
        self.sramecc
    }

    #[inline]
    pub(super) fn hardware_mode(&self) -> HardwareMode {
        self.mode
    }

    pub(super) fn encoding_family(&self) -> EncodingFamily {
        match self.generation {
            Generation::Gfx6 | Generation::Gfx7 => EncodingFamily::Gfx6,
            Generation::Gfx8 if self.has(feature::UNPACKED_D16_VMEM) => EncodingFamily::Gfx80,
            Generation::Gfx8 => EncodingFamily::Gfx81,
            Generation::Gfx9 if self.has_gfx940_insts() => EncodingFamily::Gfx940,
            Generation::Gfx9 if self.has_gfx90a_insts() => EncodingFamily::Gfx90a,
            Generation::Gfx9 => EncodingFamily::Gfx9,
            Generation::Gfx10 => EncodingFamily::Gfx10,
            Generation::Gfx11 => EncodingFamily::Gfx11,
            Generation::Gfx12 if self.has_gfx1250_insts() => EncodingFamily::Gfx1250,
            Generation::Gfx12 => EncodingFamily::Gfx12,
        }
    }
}

fn last_request(requests: &[(Feature, bool)], feature: Feature) -> Option<bool> {
    requests.iter().rev().find(|request| request.0 == feature).map(|request| request.1)
}
