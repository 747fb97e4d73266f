//! The numbers that a reviewer looks at first.

use std::ops::{Index, IndexMut};

use serde::{Serialize, Serializer};

use super::{FunctionDiff, Sides};

/// In the order of a table's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    Vgprs,
    Agprs,
    Sgprs,
    LiveVgprs,
    LiveAgprs,
    LiveSgprs,
    Occupancy,
    /// With the frames of all that it calls.
    Scratch,
    FrameSize,
    Spills,
    Waits,
    Instructions,
}

impl Figure {
    /// Each with its key in JSON and its title.
    const NAMES: [(Self, &str, &str); 12] = [
        (Self::Vgprs, "vgprs", "VGPRs"),
        (Self::Agprs, "agprs", "AGPRs"),
        (Self::Sgprs, "sgprs", "SGPRs"),
        (Self::LiveVgprs, "max_live_vgprs", "live VGPRs"),
        (Self::LiveAgprs, "max_live_agprs", "live AGPRs"),
        (Self::LiveSgprs, "max_live_sgprs", "live SGPRs"),
        (Self::Occupancy, "occupancy", "occupancy"),
        (Self::Scratch, "scratch_size", "scratch"),
        (Self::FrameSize, "frame_size", "frame size"),
        (Self::Spills, "spills", "spills"),
        (Self::Waits, "waits", "waits"),
        (Self::Instructions, "instructions", "instructions"),
    ];

    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::NAMES.into_iter().map(|(figure, ..)| figure)
    }

    pub fn title(self) -> &'static str {
        Self::NAMES[self as usize].2
    }

    /// How much worse a step makes the code. More is better only of occupancy.
    pub fn harm(self, step: i128) -> i128 {
        if self == Self::Occupancy { -step } else { step }
    }
}

/// A figure is absent where it cannot be told, as the registers before they are allocated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Figures([Option<u64>; Figure::NAMES.len()]);

impl Figures {
    /// Counts one more.
    pub fn tally(&mut self, figure: Figure) {
        *self[figure].get_or_insert(0) += 1;
    }

    /// Raises a figure to `least`, if that is more.
    pub fn cover(&mut self, figure: Figure, least: u64) {
        self[figure] = self[figure].max(Some(least));
    }

    pub fn keep_common(&mut self, other: &Self) {
        for figure in Figure::all() {
            self[figure] = self[figure].filter(|&own| other[figure] == Some(own));
        }
    }

    /// Zero for each of `figures`, and nothing for the rest.
    pub fn zeroed(figures: &[Figure]) -> Self {
        Self(Figure::NAMES.map(|(figure, ..)| figures.contains(&figure).then_some(0)))
    }
}

impl Index<Figure> for Figures {
    type Output = Option<u64>;

    fn index(&self, figure: Figure) -> &Option<u64> {
        &self.0[figure as usize]
    }
}

impl IndexMut<Figure> for Figures {
    fn index_mut(&mut self, figure: Figure) -> &mut Option<u64> {
        &mut self.0[figure as usize]
    }
}

impl Serialize for Figure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(Self::NAMES[*self as usize].1)
    }
}

impl Serialize for Figures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(Figure::all().map(|figure| (figure, self[figure])))
    }
}

impl FunctionDiff {
    pub(super) fn values(&self, figure: Figure) -> Sides<Option<u64>> {
        self.figures.as_ref().map(|figures| figures.as_ref()?[figure])
    }

    /// How far a figure moved, if it did.
    pub(super) fn step(&self, figure: Figure) -> Option<i128> {
        let values = self.values(figure).both().filter(|values| !values.agree())?;
        Some(i128::from(values.new) - i128::from(values.old))
    }

    /// It differs, or its figures do: through a callee, or through what was set aside.
    pub(super) fn is_notable(&self) -> bool {
        !self.is_same() || Figure::all().any(|figure| self.step(figure).is_some())
    }
}
