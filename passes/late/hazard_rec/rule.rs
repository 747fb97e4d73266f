//! A hazard that passes with time, and how much of that time is still wanting.

use super::pattern::{Class, Pattern, Shared, VALU};
use super::processors::Processors;
use super::search::{Code, Recent, Reenter, Site, Step};
use crate::target::{LlcFault, OpName};

/// If `second` follows `first` with a register in common, so many wait states must lie between.
pub struct Rule {
    processors: Processors,
    first: Pattern,
    second: Pattern,
    /// The most that it ever needs.
    most: u32,
    need: Option<fn(Pair) -> u32>,
    only_if: Option<fn(Pair) -> bool>,
    /// It holds only with one of these in between.
    across: Option<Class>,
    /// One of these in between ends it.
    unless: Class,
    counts_only_valu: bool,
    llc: LlcSearch,
}

/// How llc's search for a rule parts from the rule, which its output shows.
#[derive(Clone, Copy)]
struct LlcSearch {
    /// It looks so many wait states back.
    reach: u32,
    judges_by: Judged,
    is_lacking: Option<LlcFault>,
}

/// Of the instructions that llc meets on all paths, the one that it takes the need from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Judged {
    LastFound,
    /// Even if it has no register in common.
    LastMet,
    SlowestMet,
}

#[derive(Clone, Copy)]
pub struct Pair<'c> {
    pub first: Site<'c>,
    pub second: Site<'c>,
    pub shared: Shared,
}

impl Pair<'_> {
    /// Whether the second takes the register as its accumulator.
    pub fn is_src_c(self) -> bool {
        self.shared.operand == self.second.desc().index_of(OpName::Src2)
    }

    /// Whether the register is the first's result, no more and no less.
    pub fn is_whole_result(self) -> bool {
        self.first.reg(OpName::Vdst) == Some(self.shared.reg)
    }
}

pub const fn rule(processors: Processors, first: Pattern, second: Pattern, most: u32) -> Rule {
    Rule {
        processors,
        first,
        second,
        most,
        need: None,
        only_if: None,
        across: None,
        unless: Class::empty(),
        counts_only_valu: false,
        llc: LlcSearch { reach: most, judges_by: Judged::LastFound, is_lacking: None },
    }
}

impl Rule {
    /// The row's number is then only the most.
    pub const fn needing(self, need: fn(Pair) -> u32) -> Self {
        Self { need: Some(need), ..self }
    }

    pub const fn only_if(self, holds: fn(Pair) -> bool) -> Self {
        Self { only_if: Some(holds), ..self }
    }

    pub const fn across(self, class: Class) -> Self {
        Self { across: Some(class), ..self }
    }

    pub const fn unless(self, unless: Class) -> Self {
        Self { unless, ..self }
    }

    pub const fn in_valu_instructions(self) -> Self {
        Self { counts_only_valu: true, ..self }
    }

    pub const fn llc_looks(self, reach: u32, judges_by: Judged) -> Self {
        Self { llc: LlcSearch { reach, judges_by, ..self.llc }, ..self }
    }

    pub const fn llc_lacks(self, fault: LlcFault) -> Self {
        Self { llc: LlcSearch { is_lacking: Some(fault), ..self.llc }, ..self }
    }

    pub fn applies_to(&self, code: &Code) -> bool {
        [self.first, self.second].iter().all(|side| code.present.meets(side.class))
            && (self.processors)(code.cx.target)
    }

    #[inline]
    pub fn may_hold(&self, second: Class, recent: &Recent) -> bool {
        self.admits(second) && recent.within(self.most).meets(self.first.class)
    }

    #[inline]
    pub fn admits(&self, second: Class) -> bool {
        self.second.admits(second)
    }

    pub fn shortfall(&self, second: Site) -> Shortfall {
        let mut all = Shortfall::NONE;
        self.second.for_each(second, |shared| {
            let mut own = self.shortfall_for(second, shared);
            // llc takes its reach for the most that can be wanting, and looks no further.
            if all.by_llc == self.llc.reach && own.by_llc > all.by_llc {
                own =
                    Shortfall { by_llc: 0, right: own.by_llc, fault: LlcFault::TwentiethWaitState };
            }
            all = all.max(own);
        });
        match self.llc.is_lacking {
            Some(fault) => Shortfall { by_llc: 0, right: all.by_llc.max(all.right), fault },
            None => all,
        }
    }

    fn shortfall_for(&self, second: Site, shared: Shared) -> Shortfall {
        let (mut nearest, mut judged) = (None, None::<Pair>);
        let mut has_crossed = self.across.is_none();
        let walked = second.walk_back(Reenter::Never, 0, |distance, first| {
            has_crossed |= self.across.is_some_and(|class| first.is(class));
            let Some(pair) = self.pair(first, second, shared) else {
                return self.pass(first, distance, self.llc.reach);
            };
            let is_found = has_crossed && self.first.touches(first, shared.reg);
            let is_judged = match self.llc.judges_by {
                Judged::LastFound => is_found,
                Judged::LastMet => true,
                Judged::SlowestMet => judged.is_none_or(|it| it.first.passes() < first.passes()),
            };
            judged = if is_judged { Some(pair) } else { judged };
            if !is_found {
                return self.pass(first, distance, self.llc.reach);
            }
            nearest = Some(nearest.map_or(*distance, |known: u32| known.min(*distance)));
            Step::EndPath
        });
        let by_llc = nearest.zip(judged).map_or(0, |(distance, pair)| self.wanting(pair, distance));
        let is_short_sighted = nearest.is_none() && self.most > self.llc.reach;
        match walked.has_left_block && self.across.is_none() || is_short_sighted {
            true => Shortfall { by_llc, ..self.on_worst_path(second, shared) },
            false => Shortfall { by_llc, ..Shortfall::NONE },
        }
    }

    fn on_worst_path(&self, second: Site, shared: Shared) -> Shortfall {
        let mut worst = Shortfall::NONE;
        second.walk_back(Reenter::InNewState, 0, |distance, first| {
            let pair = self.pair(first, second, shared);
            let Some(pair) = pair.filter(|_| self.first.touches(first, shared.reg)) else {
                return self.pass(first, distance, self.most);
            };
            let fault = match *distance < self.llc.reach {
                true => LlcFault::HazardOnAnotherPath,
                false => LlcFault::TwentiethWaitState,
            };
            worst = worst.max(Shortfall { by_llc: 0, right: self.wanting(pair, *distance), fault });
            Step::EndPath
        });
        worst
    }

    #[inline]
    fn pair<'c>(&self, first: Site<'c>, second: Site<'c>, shared: Shared) -> Option<Pair<'c>> {
        let pair = Pair { first, second, shared };
        (self.first.admits(first.class) && self.only_if.is_none_or(|holds| holds(pair)))
            .then_some(pair)
    }

    #[inline]
    fn pass(&self, site: Site, distance: &mut u32, limit: u32) -> Step {
        *distance += if self.counts_only_valu { site.is(VALU).into() } else { site.wait_states };
        if *distance >= limit || site.is(self.unless) { Step::EndPath } else { Step::Onward }
    }

    fn wanting(&self, pair: Pair, distance: u32) -> u32 {
        self.need.map_or(self.most, |need| need(pair)).saturating_sub(distance)
    }
}

/// The wait states that are wanting before an instruction.
#[derive(Clone, Copy)]
pub struct Shortfall {
    pub by_llc: u32,
    /// It matters only where it is more than llc's, which is then due to `fault`.
    pub right: u32,
    pub fault: LlcFault,
}

impl Shortfall {
    pub const NONE: Self = Self { by_llc: 0, right: 0, fault: LlcFault::HazardOnAnotherPath };

    #[must_use]
    pub fn max(self, other: Self) -> Self {
        let worse = if other.right > self.right { other } else { self };
        worse.at_least(self.by_llc.max(other.by_llc))
    }

    #[must_use]
    pub fn at_least(self, wait_states: u32) -> Self {
        Self { by_llc: self.by_llc.max(wait_states), ..self }
    }

    /// The right number and llc's fault, if llc inserts too few.
    pub fn missed(self) -> Option<(u32, LlcFault)> {
        (self.right > self.by_llc).then_some((self.right, self.fault))
    }
}
