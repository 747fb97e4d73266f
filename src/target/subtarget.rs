//! A release, an operating system, a processor and its features: all that decides which code is
//! right.

use std::fmt;

use super::layout::FeatureSet;
use super::{Release, Triple, UnknownName, data};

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
pub enum TargetError {
    UnknownTriple(String),
    NewerTriple(String),
    UnknownProcessor(String),
    UnknownFeature(String),
}

impl fmt::Display for TargetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownTriple(name) => write!(f, "the triple '{name}' is not amdgcn"),
            Self::NewerTriple(name) => {
                write!(f, "the triple '{name}' is of an LLVM newer than {}", Release::NEWEST)
            }
            Self::UnknownProcessor(name) => write!(f, "unknown processor '{name}'"),
            Self::UnknownFeature(name) => write!(f, "unknown feature '{name}'"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    release: Release,
    os: Os,
    pub(super) processor: u16,
    /// The processor that was asked for, if `processor` only stands in for it.
    unknown_processor: Option<UnknownName>,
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

    /// The processor whose number is nearest to that of one such as `gfx1170`: within its
    /// generation, if that is known.
    fn nearest_processor(self, name: &str) -> &'static str {
        let number = |name: &str| {
            let digits = name.strip_prefix("gfx")?;
            let mut family = digits.strip_suffix("-generic").map(|family| family.split('-'));
            let digits = match &mut family {
                Some(parts) => format!("{}{}0", parts.next()?, parts.next().unwrap_or("0")),
                None => digits.to_owned(),
            };
            u16::from_str_radix(&digits, 16).ok()
        };
        let wanted = number(name).unwrap_or(u16::MAX);
        let names = (0..data::PROCESSORS_KNOWN.len() as u16).map(|id| data::PROCESSORS.get(id));
        let known = names.filter(|name| self.knows_processor(name) && !name.contains("generic"));
        let distance = |own: u16| (own >> 8 != wanted >> 8, own.abs_diff(wanted));
        let nearest = known.filter_map(|name| Some((distance(number(name)?), name))).min();
        nearest.map_or("", |(_, name)| name)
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

impl Target {
    /// An empty `cpu` is LLVM's generic one. `features` is a list such as `+xnack,-cumode`; later
    /// items win.
    pub fn new(
        release: Release,
        triple: &str,
        cpu: &str,
        features: &str,
    ) -> Result<Self, TargetError> {
        match Triple::parse(triple)? {
            Triple { is_newer: true, .. } => Err(TargetError::NewerTriple(triple.to_owned())),
            Triple { os, .. } => Self::for_os(release, os, cpu, features),
        }
    }

    /// As `new`, for a command that only looks: it takes a newer triple, lets an unknown
    /// processor's nearest relative stand in, and leaves out unknown features. `unknown` is told of
    /// the last two.
    pub fn nearest(
        release: Release,
        triple: &str,
        cpu: &str,
        features: &str,
        mut unknown: impl FnMut(TargetError),
    ) -> Result<Self, TargetError> {
        let Triple { os, processor, .. } = Triple::parse(triple)?;
        let cpu = processor.as_deref().filter(|_| cpu.is_empty()).unwrap_or(cpu);
        let is_known = |item: &&str| release.feature_request(item).map_err(&mut unknown).is_ok();
        let features = Vec::from_iter(feature_items(features).filter(is_known)).join(",");
        match Self::for_os(release, os, cpu, &features) {
            Err(error) if !Release::NEWEST.knows_processor(cpu) => {
                let unknown_processor = Some(UnknownName::new(cpu).ok_or_else(|| error.clone())?);
                let relative = Self::for_os(release, os, release.nearest_processor(cpu), &features);
                unknown(error);
                Ok(Self { unknown_processor, ..relative? })
            }
            known => known,
        }
    }

    fn for_os(release: Release, os: Os, cpu: &str, features: &str) -> Result<Self, TargetError> {
        let cpu = match (cpu, os) {
            ("", Os::AmdHsa) => "generic-hsa",
            ("", _) => "generic",
            (named, _) => named,
        };
        let processor =
            release.processor(cpu).ok_or_else(|| TargetError::UnknownProcessor(cpu.to_owned()))?;
        let requests = feature_items(features)
            .map(|item| release.feature_request(item))
            .collect::<Result<Vec<_>, _>>()?;

        let mut target = Self {
            release,
            os,
            processor,
            unknown_processor: None,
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
        self.unknown_processor.map_or(data::PROCESSORS.get(self.processor), UnknownName::as_str)
    }

    /// If so, all but [`Self::cpu`] describes its nearest known relative.
    pub fn is_unknown_processor(&self) -> bool {
        self.unknown_processor.is_some()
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

    /// Whether code must allow for replayed memory accesses: the processor can, and `-xnack` was
    /// not given.
    pub fn xnack_enabled(&self) -> bool {
        self.xnack
    }

    /// Whether code must allow for error correction in the register file, as `xnack_enabled` does
    /// for replays.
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

fn feature_items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn last_request(requests: &[(Feature, bool)], feature: Feature) -> Option<bool> {
    requests.iter().rev().find(|request| request.0 == feature).map(|request| request.1)
}
