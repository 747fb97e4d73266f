//! The table of figures that every form but JSON opens with.

use std::cmp::Reverse;
use std::fmt;

use super::tally;
use crate::diff::{Figure, FunctionDiff, Patch, Sides, Status, TestDiff};

pub struct Table<'d> {
    /// The figures that moved anywhere.
    pub columns: Vec<Figure>,
    pub entries: Vec<Entry<'d>>,
}

/// A function, a test or a whole patch.
pub struct Entry<'d> {
    pub name: String,
    pub function: Option<&'d FunctionDiff>,
    /// It is a function, under its test.
    pub is_nested: bool,
    /// One for each column.
    pub values: Vec<Value>,
    pub remark: String,
}

#[derive(Clone, Copy)]
pub enum Value {
    Absent,
    Steady(u64),
    /// Only one side has it.
    Alone(u64),
    /// With both values, unless it sums up several functions.
    Moved {
        figure: Figure,
        step: i128,
        values: Option<Sides<u64>>,
    },
}

#[derive(Clone, Copy)]
pub enum Trend {
    Better,
    Worse,
}

impl<'d> Table<'d> {
    fn with_columns_for(functions: impl Iterator<Item = &'d FunctionDiff> + Clone) -> Self {
        let moves = |&figure: &Figure| functions.clone().any(|own| own.step(figure).is_some());
        Self { columns: Figure::all().filter(moves).collect(), entries: Vec::new() }
    }

    /// Worst first.
    pub fn of_functions(functions: impl Iterator<Item = &'d FunctionDiff> + Clone) -> Self {
        let mut table = Self::with_columns_for(functions.clone());
        let mut functions: Vec<_> = functions.collect();
        functions.sort_by_cached_key(|function| Reverse(function.rank()));
        table.entries = functions.into_iter().map(|function| table.function(function)).collect();
        table
    }

    /// The whole, then each test with its worst functions under it.
    pub fn of_patch(patch: &'d Patch) -> Self {
        const MAX_NESTED: usize = 8;
        let mut table = Self::for_patch(patch);
        for test in &patch.tests {
            let mut nested = table.nested(test);
            if nested.len() > MAX_NESTED + 1 {
                let rest = nested.split_off(MAX_NESTED);
                let (name, functions) =
                    (format!("{} more", rest.len()), rest.iter().filter_map(|it| it.function));
                nested.push(Entry {
                    is_nested: true,
                    ..table.group(&name, functions, String::new())
                });
            }
            table.entries.push(table.test(test));
            table.entries.append(&mut nested);
        }
        table
    }

    /// With only the entry for the whole.
    pub fn for_patch(patch: &'d Patch) -> Self {
        let mut table = Self::with_columns_for(patch.functions());
        table.entries.push(table.group("all tests", patch.functions(), String::new()));
        table
    }

    pub fn test(&self, test: &'d TestDiff) -> Entry<'d> {
        let counts = Some(tally(test.notable()).join(", ")).filter(|counts| !counts.is_empty());
        let remarks: Vec<String> = test.remarks().into_iter().chain(counts).collect();
        self.group(&test.path, test.notable(), remarks.join("; "))
    }

    /// The functions of a test, unless the whole file has come or gone.
    pub fn nested(&self, test: &'d TestDiff) -> Vec<Entry<'d>> {
        let listed = test.notable().filter(|_| test.status == Status::Changed);
        listed.map(|function| Entry { is_nested: true, ..self.function(function) }).collect()
    }

    pub fn function(&self, function: &'d FunctionDiff) -> Entry<'d> {
        Entry {
            name: function.title(),
            function: Some(function),
            is_nested: false,
            values: self.columns.iter().map(|&figure| Value::of(function, figure)).collect(),
            remark: function.summary(),
        }
    }

    fn group(
        &self,
        name: &str,
        functions: impl Iterator<Item = &'d FunctionDiff> + Clone,
        remark: String,
    ) -> Entry<'d> {
        let value = |&figure: &Figure| match figure.overall(functions.clone()) {
            Some(step) => Value::Moved { figure, step, values: None },
            None => Value::Absent,
        };
        let values = self.columns.iter().map(value).collect();
        Entry { name: name.to_owned(), function: None, is_nested: false, values, remark }
    }
}

impl Value {
    pub fn of(function: &FunctionDiff, figure: Figure) -> Self {
        let values = function.values(figure);
        match (function.step(figure), values.old.or(values.new)) {
            (Some(step), _) => Self::Moved { figure, step, values: values.both() },
            (None, Some(value)) if values.agree() => Self::Steady(value),
            (None, Some(value)) if function.figures.both().is_none() => Self::Alone(value),
            _ => Self::Absent,
        }
    }

    pub fn trend(self) -> Option<Trend> {
        let Self::Moved { figure, step, .. } = self else { return None };
        (step != 0).then(|| if figure.harm(step) > 0 { Trend::Worse } else { Trend::Better })
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Absent => Ok(()),
            Self::Steady(value) | Self::Alone(value) => value.fmt(f),
            Self::Moved { step, values: None, .. } => write!(f, "{step:+}"),
            Self::Moved { step, values: Some(Sides { old, new }), .. } => {
                write!(f, "{old} -> {new} ({step:+})")
            }
        }
    }
}
