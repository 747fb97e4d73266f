//! Gives functions and variables their addresses, as they are first named.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::diagnostic::Diagnostic;
use crate::mir::{
    Address, AddressKind, AddressSpace, Constant, ConstantValue, Function, Module, Names, Variable,
};
use crate::run::machine::{Global, Region, aperture};
use crate::run::program::{CODE_BASE, Routine, routine_address};
use crate::semantics::{Meaning, NoMeaning, Space};
use crate::text::File;

pub struct Symbols<'a> {
    file: &'a File<'a>,
    module: &'a Module,
    /// Each machine function's index in the file.
    functions: FxHashMap<&'a str, usize>,
    addresses: FxHashMap<String, Meaning<u64>>,
    pub routines: Vec<Routine>,
    /// The routines that are yet to be compiled, with their indices in the file.
    waiting: Vec<(usize, usize)>,
    pub memory: Global,
    got: u64,
    pub dynamic_lds: u64,
    pub lds_bytes: u64,
    /// How many variables' initializers are being filled in, one within another.
    depth: u32,
}

const MOST_LDS_VARIABLE: u64 = 1 << 20;
const DEEPEST_CHAIN: u32 = 256;

impl<'a> Symbols<'a> {
    pub fn new(
        file: &'a File<'a>,
        launched: &Function,
        mut memory: Global,
        static_lds: u64,
        dynamic_bytes: u32,
    ) -> Result<Self, Diagnostic> {
        let dynamic_lds =
            static_lds.next_multiple_of(launched.info.dyn_lds_align.bytes().min(1 << 16));
        Ok(Self {
            file,
            module: file.module(),
            functions: (0..file.len()).map(|index| (file.name(index), index)).collect(),
            // A call of the launched function gets a copy of it, with a callee's frame code.
            addresses: FxHashMap::default(),
            routines: vec![Routine { name: launched.name.clone(), ..Routine::default() }],
            waiting: Vec::new(),
            got: memory.add(Region::constant("the GOT", Vec::new()))?,
            memory,
            dynamic_lds,
            lds_bytes: dynamic_lds + u64::from(dynamic_bytes),
            depth: 0,
        })
    }

    /// Gives every global its address now, so that the addresses do not depend on the code.
    pub fn lay_out(&mut self) {
        let module = self.module;
        let mut names: Vec<&str> = module.globals.keys().map(|name| &**name).collect();
        names.sort_unstable();
        let is_function = |name: &&str| module.function(name).is_some();
        let (functions, variables): (Vec<_>, Vec<_>) = names.into_iter().partition(is_function);
        let routine = |name: &str| Routine { name: name.into(), ..Routine::default() };
        let is_called = |name: &&str| !name.starts_with("llvm.");
        self.routines.extend(functions.into_iter().filter(is_called).map(routine));
        variables.into_iter().for_each(|name| _ = self.address(name));
    }

    pub fn next_function(&mut self) -> Option<(usize, usize)> {
        self.waiting.pop()
    }

    /// The symbol's address, or that of its entry in the GOT.
    pub fn absolute(&mut self, symbol: Address, names: &Names) -> Meaning<u64> {
        let (Address { name, offset, .. }, flags) = (symbol, symbol.flags.name());
        let address = match symbol.kind {
            AddressKind::Absolute => 0,
            // The base of scratch memory, outside HSA.
            AddressKind::External if names[name].starts_with("SCRATCH_RSRC_DWORD") => 0,
            AddressKind::Global | AddressKind::NumberedGlobal => self.address(&names[name])?,
            AddressKind::External if self.memory.is_open() => {
                CODE_BASE - (FxBuildHasher.hash_one(&names[name]) & 0xffff_ff00)
            }
            _ => return Err(NoMeaning(format!("the address of '{}' is not known", &names[name]))),
        };
        if !flags.contains("gotprel") {
            return Ok(address.wrapping_add_signed(offset));
        }
        let table = self.memory.bytes_mut(self.got);
        table.extend(address.to_le_bytes());
        Ok((self.got + table.len() as u64 - 8).wrapping_add_signed(offset))
    }

    /// What the linker makes of an operand, `distance` bytes of code after an `S_GETPC`. None for
    /// the length of a long branch, which is not needed to follow it.
    pub fn relocated(
        &mut self,
        symbol: Address,
        names: &Names,
        distance: u32,
    ) -> Meaning<Option<u64>> {
        if symbol.kind == AddressKind::McSymbol {
            return Ok(None);
        }
        let (flags, literal) = (symbol.flags.name(), CODE_BASE + u64::from(distance) + 4);
        let value = self.absolute(symbol, names)?.wrapping_sub(if flags.contains("rel") {
            literal
        } else {
            0
        });
        Ok(Some(if flags.ends_with("-hi") { value >> 32 } else { value }))
    }

    fn address(&mut self, name: &str) -> Meaning<u64> {
        if let Some(known) = self.addresses.get(name) {
            return known.clone();
        }
        let address = match self.module.function(name) {
            Some(function) if function.name != name => self.address(&function.name),
            Some(_) => {
                let is_kept = |it: &Routine| !it.is_named && it.name == name;
                let kept = self.routines.iter().skip(1).position(is_kept).map(|at| at + 1);
                let routine = kept.unwrap_or_else(|| {
                    self.routines.push(Routine { name: name.into(), ..Routine::default() });
                    self.routines.len() - 1
                });
                self.routines[routine].is_named = true;
                self.waiting.extend(self.functions.get(name).map(|&index| (routine, index)));
                Ok(routine_address(routine))
            }
            None => self.variable(name),
        };
        self.addresses.insert(name.into(), address.clone());
        address
    }

    fn variable(&mut self, name: &str) -> Meaning<u64> {
        let failed = |error: Diagnostic| {
            NoMeaning(format!("'@{name}' cannot be loaded: {}", error.message()))
        };
        let variable = self.file.variable(name).map_err(failed)?;
        let is_open = self.memory.is_open();
        let variable =
            variable.filter(|it| is_open || !it.is_external || it.space == AddressSpace::LOCAL);
        let variable =
            variable.ok_or_else(|| NoMeaning(format!("the module does not define '@{name}'")))?;
        if variable.space == AddressSpace::LOCAL {
            return self.in_lds(&variable);
        }
        let label = format!("'@{name}'");
        let size = if variable.is_external { 0 } else { variable.size };
        let bytes = self.memory.zeros(size, &label).map_err(failed)?;
        let region = if variable.is_constant {
            Region::constant(label, bytes)
        } else {
            Region::variable(label, bytes)
        };
        let address = self.memory.add(region).map_err(failed)?;
        self.addresses.insert(name.into(), Ok(address));
        if self.depth == DEEPEST_CHAIN {
            return Err("its variables point to each other in too long a chain".into());
        }
        self.depth += 1;
        let filled = variable.initializer.iter().try_for_each(|it| self.fill(address, 0, it));
        self.depth -= 1;
        filled.map(|()| address)
    }

    fn fill(&mut self, variable: u64, offset: u64, constant: &Constant) -> Meaning {
        let low_bytes =
            |value: i128, len: u64| value.to_le_bytes()[..len.min(16) as usize].to_vec();
        let bytes = match &constant.value {
            ConstantValue::Bytes(bytes) => bytes.clone(),
            ConstantValue::Integer { bits, value } => low_bytes(*value, bits.div_ceil(8)),
            ConstantValue::Float(_, encoding) => low_bytes((*encoding).into(), constant.size),
            ConstantValue::Pointer(address) => low_bytes((*address).into(), constant.size),
            ConstantValue::Address(name, past) => {
                let address = self.address(name)?.wrapping_add_signed(*past);
                // An address in LDS has 32 bits, unless it has been cast to a flat one.
                let flat = if address >> 32 == 0 {
                    u64::from(aperture(Space::Lds)) << 32 | address
                } else {
                    address
                };
                low_bytes(flat.into(), constant.size)
            }
            _ => {
                return constant.members().try_for_each(|(at, member)| {
                    self.fill(variable, offset.saturating_add(at), member)
                });
            }
        };
        let room = self
            .memory
            .bytes_mut(variable)
            .get_mut(offset as usize..)
            .and_then(|it| it.get_mut(..bytes.len()));
        room.ok_or("an initializer does not fit its variable")?.copy_from_slice(&bytes);
        Ok(())
    }

    fn in_lds(&mut self, variable: &Variable) -> Meaning<u64> {
        if variable.size.max(variable.alignment.bytes()) > MOST_LDS_VARIABLE {
            return Err("a variable is too large for LDS".into());
        }
        let (alignment, dynamic_bytes) =
            (variable.alignment.bytes(), self.lds_bytes - self.dynamic_lds);
        let (address, size) = match variable.address {
            Some(address) => (u64::from(address).min(MOST_LDS_VARIABLE), variable.size),
            None if variable.size == 0 => {
                (self.dynamic_lds.next_multiple_of(alignment), dynamic_bytes)
            }
            None => (self.lds_bytes.next_multiple_of(alignment), variable.size),
        };
        self.lds_bytes = self.lds_bytes.max(address + size);
        Ok(address)
    }
}
