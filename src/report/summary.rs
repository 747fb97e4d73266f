//! The table that opens a report on many functions.

use super::Report;
use super::findings::{Findings, Usage};

/// With fewer functions the report is its own summary.
const MANY: usize = 5;

type Figure = fn(&Findings) -> Option<u64>;

const COLUMNS: [(&str, Figure); 8] = [
    ("SGPRs", |it| Some(it.usage.allocated()?.sgprs.into())),
    ("VGPRs", |it| match &it.usage {
        Usage::Portable(figures) => Some(figures.vgprs.into()),
        other => Some(other.allocated()?.vgprs.into()),
    }),
    ("AGPRs", |it| it.usage.allocated()?.agprs.map(u64::from)),
    ("scratch", |it| match &it.usage {
        Usage::Portable(figures) => Some(figures.scratch_size),
        other => Some(other.allocated()?.scratch_size),
    }),
    ("live SGPRs", |it| Some(it.usage.live()?.max_live_sgprs.into())),
    ("live VGPRs", |it| Some(it.usage.live()?.max_live_vgprs.into())),
    ("live AGPRs", |it| it.usage.live()?.max_live_agprs.map(u64::from)),
    ("occupancy", |it| Some(it.usage.waves()?.occupancy.into())),
];

/// A cell is empty where a function has no such figure, and `?` where the releases differ.
pub struct Table<'r> {
    pub titles: Vec<&'static str>,
    pub rows: Vec<(&'r str, Vec<String>)>,
}

impl Report {
    pub(super) fn summary(&self) -> Option<Table<'_>> {
        let is_used = |(_, figure): &(&str, Figure)| {
            self.functions.iter().any(|function| function.agreed(figure) != Some(None))
        };
        let columns: Vec<_> = COLUMNS.into_iter().filter(is_used).collect();
        let rows = self.functions.iter().map(|function| {
            let cell = |(_, figure): &(&str, Figure)| match function.agreed(figure) {
                Some(figure) => figure.map(|figure| figure.to_string()).unwrap_or_default(),
                None => "?".to_owned(),
            };
            (function.name(), columns.iter().map(cell).collect())
        });
        (self.functions.len() >= MANY && !columns.is_empty()).then(|| Table {
            titles: columns.iter().map(|&(title, _)| title).collect(),
            rows: rows.collect(),
        })
    }
}
