//! The first column of the tables: which processors have a hazard.

use crate::target::{Generation, Target, feature};

pub type Processors = fn(&Target) -> bool;

pub const GFX6: Processors = |it| it.generation() == Generation::Gfx6;
pub const GFX6_TO_7: Processors = |it| GFX6_TO_9(it) && it.generation() <= Generation::Gfx7;
/// From gfx10 on, the hardware itself waits for data.
pub const GFX6_TO_9: Processors = |it| !it.has(feature::NO_DATA_DEP_HAZARD);
pub const GFX7_TO_9: Processors = |it| GFX6_TO_9(it) && it.generation() >= Generation::Gfx7;
pub const GFX8_TO_9: Processors = |it| GFX6_TO_9(it) && it.generation() >= Generation::Gfx8;
pub const GFX9: Processors = |it| GFX6_TO_9(it) && it.generation() == Generation::Gfx9;

/// gfx908.
pub const CDNA1: Processors = |it| GFX6_TO_9(it) && it.has_mai() && !it.has_gfx90a_insts();
/// gfx90a.
pub const CDNA2: Processors = |it| CDNA2_ON(it) && !it.has_gfx940_insts();
pub const CDNA2_ON: Processors = |it| GFX6_TO_9(it) && it.has_gfx90a_insts();
/// gfx942 and gfx950.
pub const CDNA3_ON: Processors = |it| GFX6_TO_9(it) && it.has_gfx940_insts();
/// gfx950.
pub const CDNA4: Processors = |it| GFX6_TO_9(it) && it.has(feature::GFX950_INSTS);

pub const GFX10: Processors = |it| it.generation() == Generation::Gfx10;
pub const GFX11: Processors = |it| it.generation() == Generation::Gfx11;
pub const GFX11_WAVE64: Processors = |it| GFX11(it) && !it.is_wave32();
pub const GFX11_ON: Processors = |it| it.generation() >= Generation::Gfx11;
pub const GFX12_ON: Processors = |it| it.generation() >= Generation::Gfx12;
pub const GFX1250: Processors = Target::has_gfx1250_insts;
