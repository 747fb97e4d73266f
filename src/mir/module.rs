//! The facts about the IR module that machine code leans on.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{AddressSpace, Align, Constant};
use crate::target::{CallingConv, Release};

#[derive(Clone, Debug, Default)]
pub struct Module {
    /// Declarations and definitions, in order.
    pub functions: Vec<IrFunction>,
    /// Functions, variables and aliases by name. One with no name goes by its number.
    pub globals: FxHashMap<Box<str>, Global>,
    /// How each variable and alias is linked.
    pub data_symbols: FxHashMap<Box<str>, SymbolFacts>,
    /// The module flags whose values are integers, such as `amdhsa_code_object_version`.
    pub flags: Vec<(String, i64)>,
    /// The numbers of the debug variables that are parameters.
    pub parameter_variables: FxHashSet<u32>,
    /// The lists that `!alias.scope` and `!noalias` may name, by their printed numbers.
    pub scope_lists: FxHashMap<u32, Vec<AliasScope>>,
    /// The nodes that hold one string, such as a register's name, by their printed numbers.
    pub strings: FxHashMap<u32, Box<str>>,
    pub has_function_that_never_returns: bool,
    /// The first function that takes a side on `xnack` turns it off, and so does for the module.
    pub turns_xnack_off: bool,
}

/// Two metadata nodes, by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AliasScope {
    pub node: u32,
    pub domain: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Global {
    /// An index into [`Module::functions`].
    Function(usize),
    Variable(AddressSpace),
    /// Another name for the global so named.
    Alias(Box<str>),
}

/// What the code that takes a global's address must know of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct SymbolFacts {
    /// No other module's definition can stand in for it.
    pub is_dso_local: bool,
    pub linkage: Linkage,
    /// `hidden` or `protected`.
    pub visibility: Option<&'static str>,
    pub shared: Option<SharedVariable>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    /// Any of the `weak` and `linkonce` kinds.
    Weak,
    ExternWeak,
    Common,
    Internal,
    Private,
    Appending,
    AvailableExternally,
}

impl Linkage {
    pub fn is_local(self) -> bool {
        matches!(self, Self::Internal | Self::Private)
    }
}

/// A variable in LDS or GDS.
#[derive(Clone, Copy, Debug)]
pub struct SharedVariable {
    pub space: AddressSpace,
    pub size: u64,
    pub alignment: Align,
    /// Its `!absolute_symbol`.
    pub address: Option<u32>,
    pub is_named_barrier: bool,
}

impl SharedVariable {
    /// Whether it stands for the LDS that a launch asks for.
    pub fn is_dynamic(&self) -> bool {
        self.space == AddressSpace::LOCAL && self.size == 0 && !self.is_named_barrier
    }
}

impl Module {
    pub fn symbol(&self, name: &str) -> Option<SymbolFacts> {
        match *self.globals.get(name)? {
            Global::Function(index) => self.functions.get(index).map(|function| function.symbol),
            _ => self.data_symbols.get(name).copied(),
        }
    }

    /// The function that `name` names, directly or through aliases.
    pub fn function(&self, name: &str) -> Option<&IrFunction> {
        let through_alias = |global: &&Global| match global {
            Global::Alias(name) => self.globals.get(name),
            _ => None,
        };
        // The bound ends a cycle of aliases.
        std::iter::successors(self.globals.get(name), through_alias)
            .take(self.globals.len())
            .find_map(|global| {
                if let Global::Function(index) = global { self.functions.get(*index) } else { None }
            })
    }

    /// The string that `node`, such as `!11`, holds.
    pub fn string(&self, node: &str) -> Option<&str> {
        Some(self.strings.get(&node.strip_prefix('!')?.parse().ok()?)?)
    }

    /// Whether `node`, such as `!11`, is a debug variable that is a parameter.
    pub fn is_parameter_variable(&self, node: &str) -> bool {
        node.strip_prefix('!')
            .and_then(|id| id.parse().ok())
            .is_some_and(|id| self.parameter_variables.contains(&id))
    }

    /// The version of HSA's code object: 4, 5 or 6.
    pub fn code_object_version(&self, release: Release) -> i64 {
        self.flag(release.code_object_version_flag()).map_or(6, |version| version / 100)
    }

    pub fn flag(&self, name: &str) -> Option<i64> {
        self.flags.iter().find(|(key, _)| key == name).map(|&(_, value)| value)
    }
}

#[derive(Clone, Debug, Default)]
pub struct IrFunction {
    pub name: String,
    pub calling_conv: CallingConv,
    pub attributes: Arc<Attributes>,
    pub parameters: Vec<Parameter>,
    pub returns_void: bool,
    pub is_declaration: bool,
    pub symbol: SymbolFacts,
    /// It is local and `norecurse`, and the module only calls it, never in tail position.
    pub has_only_known_callers: bool,
    /// If its body has an `unreachable`: the labels of the blocks that return.
    pub returns_beside_unreachable: Option<Vec<Box<str>>>,
    /// Its body calls something other than an intrinsic, or has inline assembly with an AGPR
    /// constraint.
    pub may_use_agprs: bool,
    /// The pointers that are the same in all lanes: its parameters in SGPRs, and what has
    /// `!amdgpu.uniform`. One with no name goes by its number.
    pub uniform_pointers: FxHashSet<Box<str>>,
    /// It has `!pcsections`, as the sanitizers add.
    pub has_pc_sections: bool,
    /// Its `!reqd_work_group_size`.
    pub required_work_group_size: Option<[u32; 3]>,
}

impl IrFunction {
    /// Whether its own features turn `xnack` on or off, if they do either.
    pub fn xnack_request(&self) -> Option<bool> {
        let mut features = self.attributes.get("target-features")?.split(',');
        features.rfind(|item| matches!(*item, "+xnack" | "-xnack")).map(|item| item == "+xnack")
    }

    /// Not even by unwinding.
    pub fn never_returns(&self) -> bool {
        self.attributes.has("noreturn") && self.attributes.has("nounwind")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parameter {
    /// Its size and alignment in memory; for a `byref` parameter, those of what it points to.
    pub size: u64,
    pub alignment: Align,
    /// The width of its own type, with no padding at the end.
    pub bits: u64,
    /// Where it points, if it is a pointer.
    pub space: Option<AddressSpace>,
    pub is_in_reg: bool,
    /// It is `"amdgpu-hidden-argument"`.
    pub is_hidden: bool,
    /// Where a `byref` parameter's value points, or else `space`.
    pub value_space: Option<AddressSpace>,
    /// Its `align`.
    pub pointee_alignment: Align,
    pub is_no_alias: bool,
    /// It is `readonly` or `readnone`.
    pub is_read_only: bool,
    pub is_write_only: bool,
}

/// A function's attributes. A keyword such as `nounwind` has an empty value; `alignstack(8)` has
/// `8`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes(Vec<(Arc<str>, Arc<str>)>);

impl Attributes {
    pub fn set(&mut self, key: Arc<str>, value: Arc<str>) {
        match self.0.binary_search_by(|(known, _)| known.cmp(&key)) {
            Ok(index) => self.0[index].1 = value,
            Err(index) => self.0.insert(index, (key, value)),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().find(|&(known, _)| known == key).map(|(_, value)| value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.get(key) == Some("true")
    }

    pub fn integer(&self, key: &str) -> Option<u32> {
        unsigned(self.get(key)?)?.try_into().ok()
    }

    /// A value such as `"1,256"`, whose second number may be missing.
    pub fn pair(&self, key: &str) -> Option<(u32, Option<u32>)> {
        let mut numbers =
            self.get(key)?.split(',').map(|part| u32::try_from(unsigned(part.trim())?).ok());
        Some((numbers.next()??, numbers.next().flatten()))
    }
}

/// An integer as LLVM reads one whose radix is open: `16`, `0x10`, `0b10000`, `0o20` or `020`.
#[inline]
pub fn unsigned(digits: &str) -> Option<u64> {
    let (radix, digits) = match digits.as_bytes() {
        [b'0'..=b'9'] | [b'1'..=b'9', ..] => return digits.parse().ok(),
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
        [b'0', b'o', ..] => (8, &digits[2..]),
        [b'0', _, ..] => (8, &digits[1..]),
        _ => return None,
    };
    u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))
}

/// A global variable.
#[derive(Debug, Default)]
pub struct Variable {
    pub space: AddressSpace,
    pub size: u64,
    pub alignment: Align,
    /// What llc gives it in an object file, which may be more.
    pub preferred_alignment: Align,
    pub is_constant: bool,
    /// It is defined in some other module.
    pub is_external: bool,
    /// Its `!absolute_symbol`.
    pub address: Option<u32>,
    pub initializer: Option<Constant>,
}
