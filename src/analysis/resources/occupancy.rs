//! How many waves share a SIMD, what keeps a further one out, and how much must go to let it in.

use serde::Serialize;

use super::demand::Demand;
use super::launch::Launch;
use super::total_vgprs;
use crate::target::Target;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Occupancy {
    pub lds_size: u32,
    /// Waves on each SIMD.
    pub occupancy: u32,
    /// llc's figure, where it is too high because llc does not round LDS up to whole blocks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub llc_occupancy: Option<u32>,
    pub max_occupancy: u32,
    /// All that must give way to let in another wave. Empty at `max_occupancy`.
    pub occupancy_limits: Vec<Limit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Limit {
    pub by: Resource,
    /// How many registers or bytes must go. None if using less would not help.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fewer: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    Vgprs,
    Agprs,
    Sgprs,
    Lds,
    WorkGroupSize,
    WavesPerEu,
}

impl Occupancy {
    pub(super) fn of(target: &Target, launch: &Launch, demand: &Demand) -> Self {
        let wave = Wave { target, launch, demand };
        let by_registers = wave.by_registers(launch.claims(target, demand));
        let occupancy = by_registers.min(wave.by_groups(wave.lds_blocks()));
        let unrounded = target.occupancy_for_groups(launch.request.work_items, launch.lds_size);
        let max_occupancy = target.max_waves_per_eu();
        Self {
            lds_size: launch.lds_size,
            occupancy,
            llc_occupancy: Some(by_registers.min(unrounded)).filter(|&waves| waves != occupancy),
            max_occupancy,
            occupancy_limits: if occupancy < max_occupancy {
                wave.limits(occupancy + 1)
            } else {
                Vec::new()
            },
        }
    }
}

/// What one wave asks of a SIMD.
struct Wave<'a> {
    target: &'a Target,
    launch: &'a Launch,
    demand: &'a Demand,
}

impl Wave<'_> {
    fn by_registers(&self, (sgprs, vgprs): (u32, u32)) -> u32 {
        self.target.occupancy_for_sgprs(sgprs).min(self.launch.file.occupancy(vgprs))
    }

    fn lds_blocks(&self) -> u32 {
        self.launch.lds_size.div_ceil(self.target.lds_block())
    }

    fn by_groups(&self, lds_blocks: u32) -> u32 {
        let bytes = lds_blocks.saturating_mul(self.target.lds_block());
        self.target.occupancy_for_groups(self.launch.request.work_items, bytes)
    }

    /// What stands in the way of `waves`.
    fn limits(&self, waves: u32) -> Vec<Limit> {
        let Self { target, launch, demand } = *self;
        let sgprs = most(demand.sgprs, |sgprs| {
            let (needed, _) = launch.registers(target, &Demand { sgprs, ..*demand });
            target.occupancy_for_sgprs(needed) >= waves
        });
        let lds_size = most(self.lds_blocks(), |blocks| self.by_groups(blocks) >= waves)
            .map(|blocks| launch.lds_size.min(blocks.saturating_mul(target.lds_block())));
        let lds_saved = lds_size.map(|kept| launch.lds_size - kept);

        let mut limits = self.vector_limits(waves);
        limits.push(Limit { by: Resource::Sgprs, fewer: sgprs.map(|kept| demand.sgprs - kept) });
        let by = if lds_saved.is_some() { Resource::Lds } else { Resource::WorkGroupSize };
        limits.push(Limit { by, fewer: lds_saved });
        if self.is_held_back(waves, lds_saved) {
            limits.push(Limit { by: Resource::WavesPerEu, fewer: None });
        }
        limits.retain(|limit| limit.fewer != Some(0));
        limits
    }

    /// The commoner kind of vector register gives way first, and the other only as far as it must.
    fn vector_limits(&self, waves: u32) -> Vec<Limit> {
        let Self { target, launch, demand } = *self;
        let fits = |vgprs, agprs| {
            let (_, needed) = launch.registers(target, &Demand { vgprs, agprs, ..*demand });
            launch.file.occupancy(total_vgprs(target, needed, agprs)) >= waves
        };
        let kept = if demand.agprs > demand.vgprs {
            most(demand.vgprs, |vgprs| fits(vgprs, 0))
                .and_then(|vgprs| Some((vgprs, most(demand.agprs, |agprs| fits(vgprs, agprs))?)))
        } else {
            most(demand.agprs, |agprs| fits(0, agprs))
                .and_then(|agprs| Some((most(demand.vgprs, |vgprs| fits(vgprs, agprs))?, agprs)))
        };
        match kept {
            Some((vgprs, agprs)) => vec![
                Limit { by: Resource::Vgprs, fewer: Some(demand.vgprs - vgprs) },
                Limit { by: Resource::Agprs, fewer: Some(demand.agprs - agprs) },
            ],
            None => vec![Limit { by: Resource::Vgprs, fewer: None }],
        }
    }

    /// Whether llc would claim idle registers to keep `waves` out, even with that much less LDS.
    fn is_held_back(&self, waves: u32, lds_saved: Option<u32>) -> bool {
        let mut lighter = *self.launch;
        lighter.request.lds_size =
            lds_saved.map_or(0, |saved| lighter.request.lds_size.saturating_sub(saved));
        // A cap that only repeats the work group size's is not a limit of its own.
        let is_own_cap =
            lds_saved.is_some() || lighter.request.granted(self.target).max < self.by_groups(0);
        is_own_cap && self.by_registers(lighter.least_claims(self.target)) < waves
    }
}

/// The most, up to `used`, of which `fits` holds. None if it does not hold even of nothing.
fn most(used: u32, fits: impl Fn(u32) -> bool) -> Option<u32> {
    if fits(used) {
        return Some(used);
    }
    let (mut fitting, mut too_much) = (0, used);
    while too_much - fitting > 1 {
        let middle = fitting.midpoint(too_much);
        if fits(middle) { fitting = middle } else { too_much = middle }
    }
    fits(fitting).then_some(fitting)
}
