//! Lets each function's demand flow up to its callers, through unknown and recursive calls as llc does.

use rustc_hash::FxHashMap;

use super::Summary;
use super::demand::Demand;

/// Functions go by their index among the summaries.
struct Graph {
    callees: Vec<Vec<usize>>,
    /// Whether it calls something that has no summary.
    calls_unknown: Vec<bool>,
}

pub fn propagate(summaries: &[Summary]) -> Vec<Demand> {
    let Some(release) = summaries.first().map(|summary| summary.target.release()) else { return Vec::new() };
    let mut graph = Graph::of(summaries);
    let order = graph.callees_first();
    let cut = if release.resolves_recursion() { graph.cut_closing_calls(&order) } else { graph.cut_back_calls(&order) };
    if !release.resolves_recursion() {
        cut.iter().for_each(|&(caller, _)| graph.calls_unknown[caller] = true);
    }

    // An unknown callee is taken to be the hungriest function in the module that can be called.
    let mut hungriest = Demand::default();
    summaries.iter().filter(|summary| !summary.is_entry).for_each(|summary| hungriest.cover_registers(&summary.own));
    let mut demands: Vec<Demand> = summaries.iter().map(|summary| summary.own).collect();
    let mut below = vec![(!release.counts_cycles_apart()).then_some(hungriest); summaries.len()];
    for &(caller, callee) in cut.iter().filter(|(caller, callee)| caller != callee) {
        let reached = below[callee].get_or_insert_with(|| graph.registers_below(callee, summaries, &hungriest));
        demands[caller].cover_registers(reached);
    }
    for caller in graph.callees_first() {
        let (summary, mut demand) = (&summaries[caller], demands[caller]);
        let mut callee_stack = summary.calls.least_stack;
        for callee in graph.callees[caller].iter().map(|&callee| &demands[callee]) {
            demand.cover_registers(callee);
            demand.uses_vcc |= callee.uses_vcc;
            demand.uses_flat_scratch |= callee.uses_flat_scratch;
            demand.dynamic_stack |= callee.dynamic_stack;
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

impl Graph {
    fn of(summaries: &[Summary]) -> Self {
        let indices: FxHashMap<&str, usize> = summaries.iter().map(|summary| summary.name.as_str()).zip(0..).collect();
        let resolve = |summary: &Summary| {
            let known: Vec<usize> =
                summary.calls.direct.iter().filter_map(|name| indices.get(&**name).copied()).collect();
            let lacks_one = known.len() < summary.calls.direct.len();
            (known, summary.calls.has_unknown || lacks_one)
        };
        let (callees, calls_unknown) = summaries.iter().map(resolve).unzip();
        Self { callees, calls_unknown }
    }

    /// The order in which llc counts functions: each after its callees, cycles aside.
    fn callees_first(&self) -> Vec<usize> {
        let (mut order, mut seen) = (Vec::new(), vec![false; self.callees.len()]);
        let mut path: Vec<(usize, std::slice::Iter<usize>)> = Vec::new();
        let mut roots = 0..self.callees.len();
        loop {
            let next = match path.last_mut() {
                Some((_, callees)) => callees.next().copied(),
                None => roots.next(),
            };
            match next {
                Some(node) if !std::mem::replace(&mut seen[node], true) => path.push((node, self.callees[node].iter())),
                Some(_) => {}
                None => match path.pop() {
                    Some((node, _)) => order.push(node),
                    None => return order,
                },
            }
        }
    }

    /// Removes and returns each call to a function that `order` has no earlier than the caller.
    fn cut_back_calls(&mut self, order: &[usize]) -> Vec<(usize, usize)> {
        let (mut cut, mut is_counted) = (Vec::new(), vec![false; order.len()]);
        for &caller in order {
            cut.extend(
                self.callees[caller].extract_if(.., |callee| !is_counted[*callee]).map(|callee| (caller, callee)),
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
            let closing = self.callees[caller].extract_if(.., |callee| leads_to[*callee] == Some(caller));
            cut.extend(closing.map(|callee| (caller, callee)));
            self.callees[caller].iter().for_each(|&callee| callers[callee].push(caller));
        }
        cut.sort_unstable();
        cut.dedup();
        cut
    }

    /// The most registers of any function that `root` reaches.
    fn registers_below(&self, root: usize, summaries: &[Summary], hungriest: &Demand) -> Demand {
        let (mut most, mut seen, mut pending) = (Demand::default(), vec![false; summaries.len()], vec![root]);
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut seen[node], true) {
                most.cover_registers(if self.calls_unknown[node] { hungriest } else { &summaries[node].own });
                pending.extend(&self.callees[node]);
            }
        }
        most
    }
}
