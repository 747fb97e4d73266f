//! What a pass declares, and what is done for it. LLVM's counterpart is `MachineFunctionPass`.

use crate::analysis::control::Orders;
use crate::analysis::loops::Loops;
use crate::diagnostic::{Diagnostic, Span};
use crate::mir::{Context, Function, Props};
use crate::target::Release;
use crate::text::prop_key;

/// A row of the table of passes.
#[derive(Clone, Copy)]
pub struct Pass {
    /// Its name in `-run-pass`.
    pub name: &'static str,
    pub summary: &'static str,
    pub stage: Stage,
    /// The one release that it follows, if it does not follow them all.
    pub follows: Option<Release>,
    needs: Props,
    sets: Props,
    clears: Props,
    analyses: &'static [Analysis],
    run: Run,
}

type Run = fn(&Context, &mut Function, &Analyses) -> Result<(), Diagnostic>;

/// A stretch of llc's pipeline, and a folder of `passes/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// GlobalISel, which leaves a function alone once it has failed on it.
    Generic,
    /// Optimisations in SSA form, which leave an `optnone` function alone.
    Ssa,
    Frame,
    /// What correct code needs after frame lowering.
    Late,
    /// Optimisations after frame lowering, which leave an `optnone` function alone.
    LateOptimization,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Analysis {
    /// The function's use chains, which every edit then keeps right.
    Uses,
    Orders,
    Loops,
}

/// The analyses that a pass declared, of the control flow graph as the pass found it.
#[derive(Default)]
pub struct Analyses {
    orders: Option<Orders>,
    loops: Option<Loops>,
}

impl Pass {
    /// A pass that follows every release, needs nothing and changes no property.
    pub const fn new(name: &'static str, summary: &'static str, stage: Stage, run: Run) -> Self {
        let none = Props::empty();
        Self {
            name,
            summary,
            stage,
            follows: None,
            needs: none,
            sets: none,
            clears: none,
            analyses: &[],
            run,
        }
    }

    /// It follows only this release.
    pub const fn following(self, release: Release) -> Self {
        Self { follows: Some(release), ..self }
    }

    /// These must hold of a function beforehand.
    pub const fn needing(self, needs: Props) -> Self {
        Self { needs, ..self }
    }

    /// These hold afterwards.
    pub const fn setting(self, sets: Props) -> Self {
        Self { sets, ..self }
    }

    /// These may no longer hold afterwards.
    pub const fn clearing(self, clears: Props) -> Self {
        Self { clears, ..self }
    }

    pub const fn using(self, analyses: &'static [Analysis]) -> Self {
        Self { analyses, ..self }
    }

    pub(super) fn apply(&self, cx: &Context, func: &mut Function) -> Result<(), Diagnostic> {
        let missing: Vec<_> = self.needs.difference(func.props).iter().map(prop_key).collect();
        let has_failed = self.stage == Stage::Generic && func.props.contains(Props::FAILED_ISEL);
        if !missing.is_empty() && !has_failed {
            let (name, keys) = (self.name, missing.join(" and "));
            return Err(Diagnostic::error(format!("{name} needs a function with {keys}")));
        }
        let is_skipped = match self.stage {
            Stage::Generic => has_failed,
            Stage::Ssa | Stage::LateOptimization => cx.ir.attributes.has("optnone"),
            Stage::Frame | Stage::Late => false,
        };
        if !is_skipped {
            let analyses = Analyses::of(func, self.analyses);
            (self.run)(cx, func, &analyses)?;
        }
        func.props = (func.props | self.sets) - self.clears;
        Ok(())
    }
}

impl Analyses {
    fn of(func: &mut Function, declared: &[Analysis]) -> Self {
        let mut analyses = Self::default();
        for analysis in declared {
            match analysis {
                Analysis::Uses => func.track_uses(),
                Analysis::Orders => analyses.orders = Some(Orders::of(func)),
                Analysis::Loops => analyses.loops = Some(Loops::of(func)),
            }
        }
        analyses
    }

    pub fn orders(&self) -> &Orders {
        self.orders.as_ref().expect("the pass declares `Analysis::Orders`")
    }

    pub fn loops(&self) -> &Loops {
        self.loops.as_ref().expect("the pass declares `Analysis::Loops`")
    }
}

/// A pass of llc's that mirpass lacks, and crosses where it would do nothing.
pub struct IdlePass {
    pub name: &'static str,
    pub work: fn(&Context, &Function) -> Option<Work>,
}

/// What would give an [`IdlePass`] something to do.
pub struct Work {
    pub span: Span,
    pub cause: &'static str,
}

impl IdlePass {
    pub(super) fn cross(&self, cx: &Context, func: &Function) -> Result<(), Diagnostic> {
        let Some(Work { span, cause }) = (self.work)(cx, func) else { return Ok(()) };
        let name = self.name;
        let error = Diagnostic::unsupported(format!("mirpass lacks {name}, which {cause} needs"));
        Err(error.at(span).help(format!("-stop-before={name} gives the MIR so far")))
    }
}
