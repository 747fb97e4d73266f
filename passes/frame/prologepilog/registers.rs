//! Which registers the pass may take for the whole function.

use crate::analysis::reserved::Reserved;
use crate::analysis::units::RegUnits;
use crate::analysis::usage::Usage;
use crate::mir::{Context, Function};
use crate::target::{PhysReg, RegClass};

pub struct Registers {
    pub reserved: Reserved,
    pub usage: Usage,
    pub callee_saved: RegUnits,
}

impl Registers {
    pub fn new(cx: &Context, func: &Function, usage: Usage) -> Self {
        Self { reserved: Reserved::of(cx, func), usage, callee_saved: cx.callee_saved_units(func) }
    }

    /// The members of `class` that are not reserved and that the function never mentions.
    pub fn unused(&self, class: RegClass) -> impl Iterator<Item = PhysReg> {
        self.usage.unused(&self.reserved, class, RegUnits::default())
    }

    /// The first of those that is not `taken` either, which it then is.
    pub fn take_unused(&self, class: RegClass, taken: &mut RegUnits) -> Option<PhysReg> {
        self.usage
            .unused(&self.reserved, class, taken.clone())
            .next()
            .inspect(|&reg| taken.add(reg))
    }

    pub fn refresh(&mut self, cx: &Context, func: &Function) {
        self.usage = Usage::of(cx, func);
    }
}
