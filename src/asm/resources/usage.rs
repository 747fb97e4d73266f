//! The symbols such as `f.num_vgpr`, through which each function's needs reach its callers. LLVM's
//! counterpart is `MCResourceInfo`.

use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Profile;
use super::expr::{Builtin, Expr};
use crate::asm::names::{Names, PRIVATE, Quoted};
use crate::asm::stream::{Stream, emit};
use crate::target::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Figure {
    Vgprs,
    Agprs,
    Sgprs,
    NamedBarriers,
    Stack,
    UsesVcc,
    UsesFlatScratch,
    HasDynamicStack,
    HasRecursion,
    HasIndirectCall,
}

impl Figure {
    #[rustfmt::skip]
    const ALL: [(Self, &str); 10] = [
        (Self::Vgprs, "num_vgpr"), (Self::Agprs, "num_agpr"), (Self::Sgprs, "numbered_sgpr"),
        (Self::NamedBarriers, "num_named_barrier"), (Self::Stack, "private_seg_size"),
        (Self::UsesVcc, "uses_vcc"), (Self::UsesFlatScratch, "uses_flat_scratch"),
        (Self::HasDynamicStack, "has_dyn_sized_stack"), (Self::HasRecursion, "has_recursion"),
        (Self::HasIndirectCall, "has_indirect_call"),
    ];

    /// The counts, each of which has a maximum over the functions that can be called.
    const COUNTS: [(Self, &str); 4] = [
        (Self::Vgprs, "vgpr"),
        (Self::Agprs, "agpr"),
        (Self::Sgprs, "sgpr"),
        (Self::NamedBarriers, "named_barrier"),
    ];

    fn is_count(self) -> bool {
        (self as usize) < Self::COUNTS.len()
    }

    /// Its symbol for the module's function at `index`.
    pub fn of(self, index: usize) -> Expr {
        Expr::Symbol(Symbol { function: Some(index as u32), figure: self })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol {
    /// None for the module's maximum.
    function: Option<u32>,
    figure: Figure,
}

pub struct Usage<'a> {
    /// The processor that the assembler is told of.
    pub target: &'a Target,
    /// What each function's symbols start with, once it has been met.
    stems: Vec<String>,
    /// A row for the module's maximums, then one for each function.
    values: Vec<[Option<i64>; Figure::ALL.len()]>,
    /// The definitions that have no value yet, each with how many of its symbols lack one.
    open: FxHashMap<Symbol, (Expr, usize)>,
    /// The open definitions in which each symbol with no value stands.
    users: FxHashMap<Symbol, Vec<Symbol>>,
    maximums: [i64; Figure::COUNTS.len()],
}

/// What one function's symbols are set to, in the order of [`Figure`].
pub struct Definitions(usize, [Expr; Figure::ALL.len()]);

impl<'a> Usage<'a> {
    pub fn new(target: &'a Target, functions: usize) -> Self {
        Self {
            target,
            stems: vec![String::new(); functions],
            values: vec![Default::default(); functions + 1],
            open: FxHashMap::default(),
            users: FxHashMap::default(),
            maximums: Default::default(),
        }
    }

    pub fn define(&mut self, index: usize, profile: &Profile, names: &mut Names) -> Definitions {
        let Profile { own, calls, .. } = profile;
        let mut seen = FxHashSet::from_iter([index]);
        let callees = calls.direct.iter().filter_map(|callee| names.globals.index(&callee.name));
        let callees = Vec::from_iter(callees.filter(|&callee| seen.insert(callee)));
        for &function in [index].iter().chain(&callees) {
            let global = &names.globals.all[function];
            let prefix = if global.facts.linkage.is_local() { PRIVATE } else { "" };
            self.stems[function] = [prefix, &names.symbol(&global.name)].concat();
        }
        let definitions = Figure::ALL.map(|(figure, _)| {
            let own = match figure {
                Figure::Vgprs => own.vgprs.into(),
                Figure::Agprs => own.agprs.into(),
                Figure::Sgprs => own.sgprs.into(),
                Figure::NamedBarriers => profile.named_barriers.into(),
                Figure::Stack => i64::try_from(own.stack).unwrap_or(i64::MAX),
                Figure::UsesVcc => own.uses_vcc.into(),
                Figure::UsesFlatScratch => own.uses_flat_scratch.into(),
                Figure::HasDynamicStack => (profile.has_dynamic_alloca || calls.has_unknown).into(),
                Figure::HasRecursion => calls.may_recurse.into(),
                Figure::HasIndirectCall => calls.has_unknown.into(),
            };
            if figure.is_count() && !profile.cx.ir.calling_conv.is_entry() {
                self.maximums[figure as usize] = self.maximums[figure as usize].max(own);
            }
            let symbol = Symbol { function: Some(index as u32), figure };
            let definition = self.definition(symbol, Expr::Number(own), profile, &callees);
            self.set(symbol, &definition);
            definition
        });
        Definitions(index, definitions)
    }

    fn definition(&self, symbol: Symbol, own: Expr, profile: &Profile, callees: &[usize]) -> Expr {
        let Symbol { figure, .. } = symbol;
        if profile.calls.has_unknown && figure != Figure::Stack {
            let most = Expr::Symbol(Symbol { function: None, figure });
            return if figure.is_count() { Builtin::Max.of([own, most]) } else { own };
        }
        let callees = callees.iter().map(|&it| Symbol { function: Some(it as u32), figure });
        // A symbol cannot be defined by itself, so a call that closes a cycle is left out.
        let may_close_cycle = callees.clone().any(|callee| self.open.contains_key(&callee));
        let dependents =
            if may_close_cycle { self.dependents(symbol) } else { FxHashSet::default() };
        let mut terms = Vec::from_iter(callees.filter_map(|callee| match figure {
            _ if !dependents.contains(&callee) => Some(Expr::Symbol(callee)),
            Figure::Vgprs | Figure::Agprs | Figure::Sgprs => {
                Some(Expr::Number(self.most_so_far(callee)))
            }
            Figure::NamedBarriers => Some(Expr::Symbol(Symbol { function: None, figure })),
            _ => None,
        }));
        if figure == Figure::Stack && profile.calls.least_stack != 0 {
            terms.insert(0, Expr::Number(profile.calls.least_stack.cast_signed()));
        }
        match figure {
            _ if terms.is_empty() => own,
            Figure::Stack => own + Builtin::Max.of(terms),
            _ => {
                terms.insert(0, own);
                if figure.is_count() { Builtin::Max.of(terms) } else { Builtin::Or.of(terms) }
            }
        }
    }

    /// The symbols whose definitions lead to `symbol`.
    fn dependents(&self, symbol: Symbol) -> FxHashSet<Symbol> {
        let (mut found, mut pending) = (FxHashSet::default(), vec![symbol]);
        while let Some(next) = pending.pop() {
            pending.extend(
                self.users.get(&next).into_iter().flatten().filter(|&&it| found.insert(it)),
            );
        }
        found
    }

    /// The greatest number that `symbol` leads to through at most `calls` definitions.
    fn most_within(&self, symbol: Symbol, calls: usize) -> i64 {
        let (mut most, mut seen, mut level) = (0, FxHashSet::default(), vec![symbol]);
        for _ in 0..calls {
            let definitions = level.drain(..).filter_map(|symbol| self.open.get(&symbol));
            let mut below = Vec::new();
            for term in definitions.flat_map(|(definition, _)| definition.operands()) {
                match (term.value(self), term) {
                    (Some(value), _) => most = most.max(value),
                    (None, &Expr::Symbol(callee)) if seen.insert(callee) => below.push(callee),
                    _ => {}
                }
            }
            if below.is_empty() {
                break;
            }
            level = below;
        }
        most
    }

    fn most_so_far(&self, symbol: Symbol) -> i64 {
        self.most_within(symbol, usize::MAX)
    }

    /// Whether a flag with no value yet is sure to be 1, looking through at most `calls`
    /// definitions.
    pub fn is_set_within(&self, symbol: Symbol, calls: usize) -> bool {
        let is_flag = !symbol.figure.is_count() && symbol.figure != Figure::Stack;
        is_flag && self.most_within(symbol, calls) != 0
    }

    /// Gives values to `symbol` and to all that waited only for it, if it can.
    fn set(&mut self, symbol: Symbol, definition: &Expr) {
        let Some(value) = definition.value(self) else {
            let lacking = self.wait_for(definition, symbol);
            self.open.insert(symbol, (definition.clone(), lacking));
            return;
        };
        self.store(symbol, value);
        let mut told = self.users.remove(&symbol).unwrap_or_default();
        while let Some(user) = told.pop() {
            let Some((_, lacking)) = self.open.get_mut(&user) else { continue };
            *lacking -= 1;
            if *lacking == 0
                && let Some(value) = self.open.remove(&user).and_then(|(it, _)| it.value(self))
            {
                self.store(user, value);
                told.extend(self.users.remove(&user).into_iter().flatten());
            }
        }
    }

    /// Lists `user` under each symbol of `expr` that has no value, and counts those.
    fn wait_for(&mut self, expr: &Expr, user: Symbol) -> usize {
        match *expr {
            Expr::Symbol(symbol) if self.value(symbol).is_none() => {
                self.users.entry(symbol).or_default().push(user);
                1
            }
            _ => expr.operands().iter().map(|operand| self.wait_for(operand, user)).sum(),
        }
    }

    fn row(symbol: Symbol) -> usize {
        symbol.function.map_or(0, |index| index as usize + 1)
    }

    fn store(&mut self, symbol: Symbol, value: i64) {
        self.values[Self::row(symbol)][symbol.figure as usize] = Some(value);
    }

    pub fn value(&self, symbol: Symbol) -> Option<i64> {
        self.values[Self::row(symbol)][symbol.figure as usize]
    }

    pub fn write_name(
        &self,
        f: &mut fmt::Formatter,
        Symbol { function, figure }: Symbol,
    ) -> fmt::Result {
        let Some(stem) = function.map(|index| &self.stems[index as usize]) else {
            return write!(f, "amdgpu.max_num_{}", Figure::COUNTS[figure as usize].1);
        };
        let parts = [stem, ".", Figure::ALL[figure as usize].1];
        match Quoted(stem).is_bare() {
            true => parts.into_iter().try_for_each(|part| f.write_str(part)),
            false => write!(f, "{}", Quoted(&parts.concat())),
        }
    }

    pub fn print(&self, Definitions(index, definitions): &Definitions, out: &mut Stream) {
        for ((figure, _), definition) in Figure::ALL.into_iter().zip(definitions) {
            emit!(out, "\t.set {}, {}", figure.of(*index).display(self), definition.display(self));
        }
    }

    /// Sets the maximums, once every function has been defined.
    pub fn finish(&mut self, out: &mut Stream) {
        for ((figure, _), most) in Figure::COUNTS.into_iter().zip(self.maximums) {
            let symbol = Symbol { function: None, figure };
            self.set(symbol, &Expr::Number(most));
            emit!(out, "\t.set {}, {most}", Expr::Symbol(symbol).display(self));
        }
    }
}

impl std::ops::Index<Figure> for Definitions {
    type Output = Expr;

    fn index(&self, figure: Figure) -> &Expr {
        &self.1[figure as usize]
    }
}
