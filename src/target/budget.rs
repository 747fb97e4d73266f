//! How many registers a wave can have, and how many waves a SIMD has room for.

use super::{Generation, Target, feature};

/// The least and the most of something, both possible.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub min: u32,
    pub max: u32,
}

/// A trap handler takes this many SGPRs out of each wave's share.
const TRAP_HANDLER_SGPRS: u32 = 16;

/// With the `sgpr-init-bug`, every wave must claim exactly this many.
pub const INIT_BUG_SGPRS: u32 = 96;

/// The VGPRs, or the AGPRs, that an operand's eight bits can name.
pub const ENCODABLE_VGPRS: u32 = 256;

/// The most blocks of VGPRs that a wave can take as it runs.
pub const DYNAMIC_VGPR_BLOCKS: u32 = 8;

fn round_down(count: u32, granule: u32) -> u32 {
    count - count % granule
}

/// As many work groups of one size as fit on a compute unit.
#[derive(Clone, Copy)]
struct Groups {
    /// In each.
    waves: u32,
    count: u32,
}

impl Groups {
    fn total(self) -> u32 {
        self.waves * self.count
    }
}

impl Target {
    pub fn max_waves_per_eu(&self) -> u32 {
        match self.generation() {
            _ if self.has_gfx90a_insts() => 8,
            before if before < Generation::Gfx10 => 10,
            _ if self.has(feature::GFX10_3_INSTS) => 16,
            _ => 20,
        }
    }

    /// A work group may spread over two compute units.
    fn in_wgp_mode(&self) -> bool {
        self.generation() >= Generation::Gfx10 && !self.has(feature::CUMODE)
    }

    /// The SIMDs that one work group's waves can run on.
    fn eus_per_cu(&self) -> u32 {
        let is_wide = self.has_gfx1250_insts() && self.release().gives_gfx1250_four_simds();
        if self.generation() >= Generation::Gfx10 && self.has(feature::CUMODE) && !is_wide {
            2
        } else {
            4
        }
    }

    /// The bytes of LDS that the work groups on those SIMDs share.
    pub fn local_memory_size(&self) -> u32 {
        self.addressable_lds() * if self.in_wgp_mode() { 2 } else { 1 }
    }

    /// The bytes of LDS that one work group can have.
    pub fn addressable_lds(&self) -> u32 {
        use feature::*;
        let largest_first = [
            (ADDRESSABLELOCALMEMORYSIZE327680, 320),
            (ADDRESSABLELOCALMEMORYSIZE163840, 160),
            (ADDRESSABLELOCALMEMORYSIZE65536, 64),
            (LOCALMEMORYSIZE65536, 64),
        ];
        let kibibytes = largest_first
            .into_iter()
            .find(|&(size, _)| self.has(size))
            .map_or(32, |(_, size)| size);
        kibibytes * 1024
    }

    /// The bytes in which the hardware hands out LDS. From gfx10.3 it is twice the descriptor's
    /// unit.
    pub fn lds_block(&self) -> u32 {
        match self.generation() {
            _ if self.has(feature::ADDRESSABLELOCALMEMORYSIZE327680) => 2048,
            _ if self.has(feature::ADDRESSABLELOCALMEMORYSIZE163840) => 1280,
            _ if self.has(feature::GFX10_3_INSTS) => 1024,
            Generation::Gfx6 => 256,
            _ => 512,
        }
    }

    fn waves_in_group(&self, work_items: u32) -> u32 {
        work_items.div_ceil(self.wave_size()).max(1)
    }

    /// The waves that each SIMD must hold for one work group to fit.
    pub fn waves_per_eu_for_group(&self, work_items: u32) -> u32 {
        self.waves_in_group(work_items).div_ceil(self.eus_per_cu())
    }

    /// How many work groups of `waves` fit at once. One of more than one wave needs a barrier.
    fn max_groups(&self, waves: u32) -> u32 {
        let barriers = if self.in_wgp_mode() { 32 } else { 16 };
        let slots = self.max_waves_per_eu() * self.eus_per_cu();
        if waves == 1 { slots } else { (slots / waves).clamp(1, barriers) }
    }

    /// The smallest and the largest work group within `work_items`. None if LDS holds no group.
    fn extreme_groups(&self, work_items: Bounds, lds_bytes: u32) -> Option<[Groups; 2]> {
        let in_lds = self.local_memory_size() / lds_bytes.max(1);
        let groups = |items| {
            let waves = self.waves_in_group(items);
            Groups { waves, count: self.max_groups(waves).min(in_lds) }
        };
        (in_lds > 0).then(|| [work_items.min, work_items.max].map(groups))
    }

    /// The most waves on a SIMD that LDS and barriers allow, for work groups of a size within
    /// `work_items`.
    pub fn occupancy_for_groups(&self, work_items: Bounds, lds_bytes: u32) -> u32 {
        let Some([small, large]) = self.extreme_groups(work_items, lds_bytes) else { return 1 };
        let waves = if large.total() >= small.total() || !self.release().weighs_every_group_size() {
            large.total()
        } else {
            // The small groups can grow into the slots that they leave over.
            let spare = self.max_waves_per_eu() * self.eus_per_cu() - small.total();
            let growth = (spare / small.count).min(large.waves.saturating_sub(small.waves));
            small.total() + small.count * growth
        };
        waves.div_ceil(self.eus_per_cu()).clamp(1, self.max_waves_per_eu())
    }

    /// The fewest waves on a SIMD, for work groups of a size within `work_items`.
    pub fn least_occupancy_for_groups(&self, work_items: Bounds, lds_bytes: u32) -> u32 {
        let Some([small, large]) = self.extreme_groups(work_items, lds_bytes) else { return 1 };
        let waves = if large.total() >= small.total() {
            small.total()
        } else {
            // The large groups can shrink for as long as no further one fits.
            let slots = self.max_waves_per_eu() * self.eus_per_cu();
            large.count * slots.div_ceil(large.count + 1).max(small.waves).min(large.waves)
        };
        (waves / self.eus_per_cu()).clamp(1, self.max_waves_per_eu())
    }

    /// The SGPRs that instructions can name.
    pub fn addressable_sgprs(&self) -> u32 {
        match self.generation() {
            _ if self.has(feature::SGPR_INIT_BUG) => INIT_BUG_SGPRS,
            Generation::Gfx6 | Generation::Gfx7 => 104,
            Generation::Gfx8 | Generation::Gfx9 => 102,
            _ => 106,
        }
    }

    /// Each wave's share of the SGPR file, before gfx10 gave every wave all it can name.
    fn sgpr_share(&self, waves: u32) -> u32 {
        let (file, granule) =
            if self.generation() >= Generation::Gfx8 { (800, 16) } else { (512, 8) };
        let for_traps = if self.has(feature::TRAP_HANDLER) { TRAP_HANDLER_SGPRS } else { 0 };
        round_down((file / waves.max(1)).saturating_sub(for_traps), granule)
    }

    /// The most SGPRs that each of `waves` can have, counting those behind `$vcc` and its like.
    pub fn max_sgprs(&self, waves: u32) -> u32 {
        match self.generation() {
            Generation::Gfx6 | Generation::Gfx7 => {
                self.sgpr_share(waves).min(self.addressable_sgprs())
            }
            Generation::Gfx8 | Generation::Gfx9 => self.sgpr_share(waves).min(112),
            _ => 108,
        }
    }

    /// The fewest SGPRs that keep a further wave out; 0 if no number does.
    pub fn min_sgprs(&self, waves: u32) -> u32 {
        if self.generation() >= Generation::Gfx10 || waves >= self.max_waves_per_eu() {
            return 0;
        }
        (self.sgpr_share(waves + 1) + 1).min(self.addressable_sgprs())
    }

    /// For each number of waves from the most down, the most SGPRs that allow it. Empty if SGPRs
    /// are no limit.
    pub fn sgpr_occupancy_steps(&self) -> &'static [(u32, u32)] {
        match self.generation() {
            Generation::Gfx6 | Generation::Gfx7 => {
                &[(10, 48), (9, 56), (8, 64), (7, 72), (6, 80), (5, u32::MAX)]
            }
            Generation::Gfx8 | Generation::Gfx9 => &[(10, 80), (9, 88), (8, 100), (7, u32::MAX)],
            _ => &[],
        }
    }

    pub fn occupancy_for_sgprs(&self, sgprs: u32) -> u32 {
        let step = self.sgpr_occupancy_steps().iter().find(|&&(_, most)| sgprs <= most);
        step.map_or(u32::MAX, |&(waves, _)| waves).min(self.max_waves_per_eu())
    }

    /// The vector register file. `block_size` is that of a function whose VGPRs are allocated as it
    /// runs.
    pub fn vgpr_file(&self, block_size: Option<u32>) -> VgprFile {
        let per_wave64 = if self.is_wave32() { 2 } else { 1 };
        let (size, granule) = match self.generation() {
            _ if self.has_gfx90a_insts() => (512, 8),
            before if before < Generation::Gfx10 => (256, 4 * per_wave64),
            _ if self.has(feature::ALLOCATE1_5XVGPRS) || self.has(feature::GFX11_FULL_VGPRS) => {
                (768 * per_wave64, 12 * per_wave64)
            }
            _ if self.has(feature::GFX10_3_INSTS) => (512 * per_wave64, 8 * per_wave64),
            _ => (512 * per_wave64, 4 * per_wave64),
        };
        let (granule, addressable) = match block_size {
            _ if self.has_gfx90a_insts() => (granule, 2 * ENCODABLE_VGPRS),
            Some(block) => (block, DYNAMIC_VGPR_BLOCKS * block),
            None => (granule, self.addressable_vgprs()),
        };
        VgprFile { size, granule, addressable, max_waves: self.max_waves_per_eu() }
    }

    /// The VGPRs that instructions can name, not counting AGPRs.
    pub fn addressable_vgprs(&self) -> u32 {
        match (self.has(feature::_1024_ADDRESSABLE_VGPRS), self.is_wave32()) {
            (true, true) => 1024,
            (true, false) => 512,
            (false, _) => ENCODABLE_VGPRS,
        }
    }

    /// The unit in which a kernel's descriptor counts VGPRs.
    pub fn vgpr_encoding_granule(&self) -> u32 {
        let wave64 = if self.has(feature::_1024_ADDRESSABLE_VGPRS) { 8 } else { 4 };
        match self.is_wave32() {
            _ if self.has_gfx90a_insts() => 8,
            true => 2 * wave64,
            false => wave64,
        }
    }
}

/// The attributes that bear on how many waves should share a SIMD.
#[derive(Clone, Copy, Debug)]
pub struct WaveRequest {
    pub waves: Bounds,
    pub work_items: Bounds,
    pub lds_size: u32,
}

impl WaveRequest {
    /// A request that cannot be met is ignored.
    pub fn granted(self, target: &Target) -> Bounds {
        let (Bounds { min, max }, hardware) = (self.waves, target.max_waves_per_eu());
        let needed = target.waves_per_eu_for_group(self.work_items.max);
        if !target.release().caps_waves_by_lds() {
            let can_be_met = min >= needed && max <= hardware && (min <= max || max == 0);
            return if can_be_met { self.waves } else { Bounds { min: needed, max: hardware } };
        }
        let room = target.occupancy_for_groups(self.work_items, self.lds_size);
        let needed = needed.min(room);
        if (needed..=room).contains(&min) && (min..=hardware).contains(&max) {
            Bounds { min, max: max.min(room) }
        } else {
            Bounds { min: needed, max: room }
        }
    }
}

/// The vector registers of one SIMD, counted for one lane.
#[derive(Clone, Copy, Debug)]
pub struct VgprFile {
    pub size: u32,
    /// A wave gets a multiple of this.
    pub granule: u32,
    addressable: u32,
    max_waves: u32,
}

impl VgprFile {
    fn share(self, waves: u32) -> u32 {
        round_down(self.size / waves.max(1), self.granule)
    }

    /// The most registers that each of `waves` can have.
    pub fn most(self, waves: u32) -> u32 {
        self.share(waves).min(self.addressable)
    }

    /// The fewest registers that keep a further wave out; 0 if no number does.
    pub fn fewest(self, waves: u32) -> u32 {
        let holds_all =
            |waves| waves >= self.max_waves || self.share(waves) == self.share(self.max_waves);
        let reachable = waves.max(self.occupancy(self.addressable));
        if holds_all(waves) || holds_all(reachable) {
            return 0;
        }
        (1 + self.share(reachable + 1).min(self.share(reachable) - self.granule))
            .min(self.addressable)
    }

    pub fn occupancy(self, registers: u32) -> u32 {
        if registers < self.granule {
            return self.max_waves;
        }
        (self.size / self.granule / registers.div_ceil(self.granule)).clamp(1, self.max_waves)
    }
}
