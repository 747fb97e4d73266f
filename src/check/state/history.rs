//! Which steps a value passed through, for counterexamples. No verdict depends on it.

use super::store::StepId;

/// The last write to a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Writer {
    pub step: StepId,
    /// One more than its index in the [`History`]; zero if it made all lanes from nothing.
    link: u32,
}

impl From<StepId> for Writer {
    fn from(step: StepId) -> Self {
        Self { step, link: 0 }
    }
}

/// How one write leads back to earlier ones.
#[derive(Clone, Copy, Default)]
pub struct Link {
    /// The write whose value it copied, and from which lane if it names one.
    pub copied: Option<Writer>,
    pub copied_lane: Option<u8>,
    /// The lanes that it left as they were, and who had written those.
    pub spared: u64,
    pub previous: Option<Writer>,
}

#[derive(Default)]
pub struct History(Vec<Link>);

impl History {
    /// Far more than a value passes through, and a bound on the time for each finding.
    const LONGEST_TRAIL: usize = 4096;

    #[inline]
    pub fn record(&mut self, step: StepId, link: Link) -> Writer {
        match (link.copied, link.spared, link.copied_lane) {
            (None, 0, _) => step.into(),
            // The step has been recorded already, with the lane that it reads.
            (Some(own), 0, None) if own.step == step => own,
            _ => {
                self.0.push(link);
                Writer { step, link: self.0.len() as u32 }
            }
        }
    }

    /// The steps that brought `lane` of a place its value, from the last back to the first.
    pub fn trail(&self, mut writer: Option<Writer>, mut lane: u8) -> Vec<StepId> {
        let mut steps = Vec::new();
        for _ in 0..Self::LONGEST_TRAIL {
            let Some(Writer { step, link }) = writer else { break };
            let link = link.checked_sub(1).map(|index| self.0[index as usize]).unwrap_or_default();
            if link.spared >> lane & 1 == 1 {
                writer = link.previous;
                continue;
            }
            steps.push(step);
            (writer, lane) = (link.copied, link.copied_lane.unwrap_or(lane));
        }
        steps
    }
}
