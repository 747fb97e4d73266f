//! Virtual registers.

use std::ops::{Index, IndexMut};

use super::{Reg, Symbol, Type};
use crate::target::{RegBank, RegClass};

/// Numbered densely in order of creation, whatever numbers the file used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(C, packed(2))]
pub struct VirtReg(u32);

impl VirtReg {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Which physical registers a virtual one may become.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Constraint {
    /// Any: it is generic, and written `_`.
    #[default]
    None,
    Bank(RegBank),
    Class(RegClass),
}

impl Constraint {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "_",
            Self::Bank(bank) => bank.name(),
            Self::Class(class) => class.lower_name(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VirtRegInfo {
    pub name: Option<Symbol>,
    /// The number that the file gave it, by which the user knows it.
    pub written_number: Option<u32>,
    pub constraint: Constraint,
    pub ty: Option<Type>,
    pub hint: Option<Reg>,
    pub is_whole_wave: bool,
}

impl VirtRegInfo {
    pub fn class(&self) -> Option<RegClass> {
        match self.constraint {
            Constraint::Class(class) => Some(class),
            Constraint::None | Constraint::Bank(_) => None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct VirtRegs(Vec<VirtRegInfo>);

impl VirtRegs {
    pub fn add(&mut self, info: VirtRegInfo) -> VirtReg {
        self.0.push(info);
        VirtReg(self.0.len() as u32 - 1)
    }

    pub fn of_class(&mut self, class: RegClass) -> VirtReg {
        self.add(VirtRegInfo { constraint: Constraint::Class(class), ..VirtRegInfo::default() })
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (VirtReg, &VirtRegInfo)> {
        (0..).map(VirtReg).zip(&self.0)
    }
}

impl Index<VirtReg> for VirtRegs {
    type Output = VirtRegInfo;

    fn index(&self, reg: VirtReg) -> &VirtRegInfo {
        &self.0[reg.index()]
    }
}

impl IndexMut<VirtReg> for VirtRegs {
    fn index_mut(&mut self, reg: VirtReg) -> &mut VirtRegInfo {
        &mut self.0[reg.index()]
    }
}
