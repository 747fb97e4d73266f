//! Lets each function's demand flow up to its callers, through unknown and recursive calls as llc
//! does.

use rustc_hash::FxHashMap;

use super::Summary;
use super::demand::Demand;

/// Functions go by their index among the summaries.
type Indices<'s> = FxHashMap<&'s str, usize>;

struct Graph {
    callees: Vec<Vec<usize>>,
    /// Whether it calls something that has no summary.
    calls_unknown: Vec<bool>,
}

pub fn propagate(summaries: &[Summary]) -> Vec<Demand> {
    let Some(release) = summaries.first().map(|summary| summary.target.release()) else {
        return Vec::new();
    };
    let indices: Indices = summaries.iter().map(|summary| summary.name.as_str()).zip(0..).collect();
    let mut graph = Graph::of(summaries, &indices);
    let counted = counting_order(summaries, &indices);
    let mut cut = if release.resolves_recursion() {
        graph.cut_closing_calls(&counted)
    } else {
        graph.cut_back_calls(&counted)
    };
    // A call to itself adds nothing to a function.
    cut.retain(|(caller, callee)| caller != callee);
    if !release.resolves_recursion() {
        cut.iter().for_each(|&(caller, _)| graph.calls_unknown[caller] = true);
    }

    // An unknown callee is taken to be the hungriest function in the module that can be called.
    let mut hungriest = Demand::default();
    summaries
        .iter()
        .filter(|summary| !summary.is_entry)
        .for_each(|summary| hungriest.cover_registers(&summary.own));
    let mut demands: Vec<Demand> = summaries.iter().map(|summary| summary.own).collect();
    let order = callees_first(&graph.callees, 0..summaries.len());
    let below = graph.registers_below(&order, summaries, &hungriest);
    for &(caller, callee) in &cut {
        demands[caller].cover_registers(if release.counts_cycles_apart() {
            &below[callee]
        } else {
            &hungriest
        });
    }
    for caller in order {
        let (summary, mut demand) = (&summaries[caller], demands[caller]);
        let mut callee_stack = summary.calls.least_stack;
        for callee in graph.callees[caller].iter().map(|&callee| &demands[callee]) {
            demand.cover_call(callee);
            callee_stack = callee_stack.max(callee.stack);
        }
        if graph.calls_unknown[caller] {
            demand.cover_registers(&hungriest);
            demand.cover_unknown_call(&summary.target);
            callee_stack = callee_stack.max(summary.calls.unknown_stack);
        }
        demands[caller] = Demand { stack: demand.stack.saturating_add(callee_stack), ..demand };
    }
    demands
}

/// The order in which llc counts functions. It walks the IR's call graph, from those that may be
/// called from outside.
fn counting_order(summaries: &[Summary], indices: &Indices) -> Vec<usize> {
    let mut is_exposed: Vec<bool> = summaries.iter().map(|summary| !summary.is_local).collect();
    let mut callees = vec![Vec::new(); summaries.len()];
    for (summary, callees) in summaries.iter().zip(&mut callees) {
        for callee in &summary.calls.direct {
            match indices.get(&*callee.name) {
                Some(&index) if callee.is_aliased => is_exposed[index] = true,
                index => callees.extend(index),
            }
        }
    }
    let all = 0..summaries.len();
    callees_first(&callees, all.clone().filter(|&index| is_exposed[index]).chain(all))
}

/// What `roots` reach, each after its callees, cycles aside.
fn callees_first(callees: &[Vec<usize>], mut roots: impl Iterator<Item = usize>) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), vec![false; callees.len()]);
    let mut path: Vec<(usize, std::slice::Iter<usize>)> = Vec::new();
    loop {
        let next = match path.last_mut() {
            Some((_, callees)) => callees.next().copied(),
            None => roots.next(),
        };
        match next {
            Some(node) if !std::mem::replace(&mut seen[node], true) => {
                path.push((node, callees[node].iter()))
            }
            Some(_) => {}
            None => match path.pop() {
                Some((node, _)) => order.push(node),
                None => return order,
            },
        }
    }
}

impl Graph {
    fn of(summaries: &[Summary], indices: &Indices) -> Self {
        let resolve = |summary: &Summary| {
            let known: Vec<usize> = summary
                .calls
                .direct
                .iter()
                .filter_map(|callee| indices.get(&*callee.name).copied())
                .collect();
            let lacks_one = known.len() < summary.calls.direct.len();
            (known, summary.calls.has_unknown || lacks_one)
        };
        let (callees, calls_unknown) = summaries.iter().map(resolve).unzip();
        Self { callees, calls_unknown }
    }

    /// Removes and returns each call to a function that `order` has no earlier than the caller.
    fn cut_back_calls(&mut self, order: &[usize]) -> Vec<(usize, usize)> {
        let (mut cut, mut is_counted) = (Vec::new(), vec![false; order.len()]);
        for &caller in order {
            cut.extend(
                self.callees[caller]
                    .extract_if(.., |callee| !is_counted[*callee])
                    .map(|callee| (caller, callee)),
            );
            is_counted[caller] = true;
        }
        cut
    }

    /// Removes and returns each call that would close a cycle, were the calls added in `order`.
    fn cut_closing_calls(&mut self, order: &[usize]) -> Vec<(usize, usize)> {
        let (mut cut, mut callers) = (Vec::new(), vec![Vec::new(); order.len()]);
        let mut leads_to = vec![None; order.len()];
        for &caller in order {
            let mut pending = vec![caller];
            while let Some(node) = pending.pop() {
                if leads_to[node].replace(caller) != Some(caller) {
                    pending.extend(&callers[node]);
                }
            }
            let closing =
                self.callees[caller].extract_if(.., |callee| leads_to[*callee] == Some(caller));
            cut.extend(closing.map(|callee| (caller, callee)));
            self.callees[caller].iter().for_each(|&callee| callers[callee].push(caller));
        }
        cut.sort_unstable();
        cut.dedup();
        cut
    }

    /// For each function, the most registers of any that it reaches. `order` has callees first, and
    /// there is no cycle.
    fn registers_below(
        &self,
        order: &[usize],
        summaries: &[Summary],
        hungriest: &Demand,
    ) -> Vec<Demand> {
        let mut below = vec![Demand::default(); order.len()];
        for &node in order {
            let mut most = if self.calls_unknown[node] { *hungriest } else { summaries[node].own };
            self.callees[node].iter().for_each(|&callee| most.cover_registers(&below[callee]));
            below[node] = most;
        }
        below
    }
}
