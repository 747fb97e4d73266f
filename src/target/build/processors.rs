//! Features and processors, each with all that it implies.

use crate::layout::{FeatureSet, RELEASES};
use crate::output::{Output, upper_snake_case};
use crate::table::{Numbering, Table};

pub fn write(table: &Table, out: &mut Output) {
    let (features, processors) = (table.names("feature"), table.names("processor"));
    let (mut implied, mut defaults) = (Vec::new(), Vec::new());
    for row in 0..RELEASES {
        let closures = closures(table, &features, row);
        let mut of_processor = vec![FeatureSet::EMPTY; processors.items.len()];
        for line in table.lines_of("processor", row) {
            let sets =
                line.fields[1..].iter().map(|name| &closures[usize::from(features.of(name))]);
            of_processor[usize::from(processors.of(line.fields[0]))] =
                sets.fold(FeatureSet::EMPTY, |a, b| a.union(b));
        }
        implied.push(closures);
        defaults.push(of_processor);
    }
    crate::words::write_known(table, "feature", "FEATURES", out);
    crate::words::write_known(table, "processor", "PROCESSORS", out);
    out.rows("IMPLIED_FEATURES", "FeatureSet", &implied, FeatureSet::EMPTY);
    out.rows("PROCESSOR_FEATURES", "FeatureSet", &defaults, FeatureSet::EMPTY);
    // `DumpCode` is a second spelling of `dumpcode`, and would take the same constant.
    for (id, name) in
        features.items.iter().enumerate().filter(|(_, name)| **name == name.to_lowercase())
    {
        out.constant("feature", "Feature", &upper_snake_case(name), id);
    }
}

/// For each feature of a release, itself and what it implies, however indirectly.
fn closures(table: &Table, features: &Numbering<&str>, row: usize) -> Vec<FeatureSet> {
    let mut sets = vec![FeatureSet::EMPTY; features.items.len()];
    for line in table.lines_of("feature", row) {
        for name in &line.fields {
            sets[usize::from(features.of(line.fields[0]))].insert(features.of(name).into());
        }
    }
    loop {
        let grown: Vec<_> =
            sets.iter().map(|set| set.iter().fold(*set, |all, id| all.union(&sets[id]))).collect();
        if grown == sets {
            return sets;
        }
        sets = grown;
    }
}
