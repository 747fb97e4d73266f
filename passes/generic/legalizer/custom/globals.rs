//! The addresses of globals: a relocation, or a constant for a variable in LDS or GDS.

use rustc_hash::FxHashMap;

use super::super::{Legalized, Legalizer};
use super::arguments::CONSTANT_POINTER;
use crate::diagnostic::Diagnostic;
use crate::edit::generic::{DWORD, Dst, Node, S32, Value, reinterpretation};
use crate::mir::{
    Address, AddressSpace, Align, Constraint, InstFlags, Linkage, MemBase, Operand, SharedVariable,
    Site, Symbol, SymbolFacts,
};
use crate::target::{CallingConv, LlcFault, Os, Relocation, class, feature, intrinsic, op};

/// The one variable in LDS that any function may name: it is at 0 in every kernel.
const MODULE_LDS: &str = "llvm.amdgcn.module.lds";

/// The room in LDS and GDS that the pass has given out.
#[derive(Default)]
pub struct SharedAllocations {
    offsets: FxHashMap<Symbol, u32>,
    /// Where the last variable ends. None before the first.
    lds_end: Option<u32>,
    gds_end: Option<u32>,
}

impl Legalizer<'_> {
    pub(super) fn global_value(&mut self, node: &Node) -> Option<Legalized> {
        let Operand::Address(global) = *self.func[node.id].operands.get(1)? else { return None };
        let (result, name) = (node.result()?, global.name);
        let facts = self.cx.module.symbol(&self.func.names[name])?;
        if { global.offset } != 0 && !self.repeats(LlcFault::GlobalOffsetDropped) {
            let start = &[Operand::Address(Address { offset: 0, ..global })];
            let start = self.emit(op::G_GLOBAL_VALUE, result.ty, start, InstFlags::empty());
            let offset = self.constant(result.ty.as_scalar(), global.offset);
            self.op(op::G_PTR_ADD, result, &[start, offset]);
            return Some(Legalized::Replaced);
        }
        match result.ty.space()? {
            AddressSpace::LOCAL | AddressSpace::REGION => self.shared_address(node, global, facts),
            _ if !matches!(result.bits(), 32 | 64) => None,
            _ if matches!(self.cx.target.os(), Os::AmdPal | Os::Mesa3d) => {
                self.absolute_address(result, global)
            }
            _ => self.relative_address(result, global, facts),
        }
    }

    fn absolute_address(&mut self, result: Value, global: Address) -> Option<Legalized> {
        let [whole, low, high] = self.relocated(global, Relocation::Absolute)?;
        if result.bits() > DWORD && self.cx.target.has(feature::_64_BIT_LITERALS) {
            self.machine_value(op::S_MOV_B64, (result, class::SReg_64), whole);
            return Some(Legalized::Replaced);
        }
        // A class that the result has already may be a vector one.
        let has_class = self.func.vregs[result.reg].class().is_some();
        let dst = if has_class { Dst::New(result.ty.as_scalar()) } else { result.into() };
        let address = if result.bits() == DWORD {
            self.machine_value(op::S_MOV_B32, (dst, class::SReg_32), low)
        } else {
            let halves =
                [low, high].map(|it| self.machine_value(op::S_MOV_B32, (S32, class::SReg_32), it));
            let address = self.register_for(dst);
            self.func.vregs[address.reg].constraint = Constraint::Class(class::SReg_64);
            self.merge(address, &halves)
        };
        if has_class {
            self.op(reinterpretation(address.ty, result.ty), result, &[address]);
        }
        Some(Legalized::Replaced)
    }

    /// What another module may define is reached through the global offset table.
    fn relative_address(
        &mut self,
        result: Value,
        global: Address,
        facts: SymbolFacts,
    ) -> Option<Legalized> {
        let is_short = result.bits() == DWORD;
        let dst = if is_short { Dst::New(CONSTANT_POINTER) } else { result.into() };
        let address = if facts.is_dso_local {
            self.offset_from_pc(dst, global, Relocation::Relative)?
        } else {
            let entry =
                self.offset_from_pc(CONSTANT_POINTER.into(), global, Relocation::GotEntry)?;
            self.load_invariant(dst, entry, (MemBase::Got, 0), Align::covering(8))
        };
        if is_short {
            self.low_part(result, address);
        }
        Some(Legalized::Replaced)
    }

    fn offset_from_pc(
        &mut self,
        dst: Dst,
        global: Address,
        relocation: Relocation,
    ) -> Option<Value> {
        let [whole, low, high] = self.relocated(global, relocation)?;
        let address = self.register_with_class(dst, class::SReg_64);
        match self.cx.target.has(feature::_64_BIT_LITERALS) {
            true => self.machine().build(op::SI_PC_ADD_REL_OFFSET64).def(address).arg(whole).emit(),
            false => {
                self.machine().build(op::SI_PC_ADD_REL_OFFSET).def(address).args([low, high]).emit()
            }
        };
        Some(address)
    }

    /// The operands for all 64 bits of a relocation, and for its low and its high dword.
    fn relocated(&mut self, global: Address, relocation: Relocation) -> Option<[Operand; 3]> {
        let global = Address { offset: 0, ..global };
        Some(
            self.cx
                .release
                .relocation_flags(relocation)?
                .map(|flags| Operand::Address(Address { flags, ..global })),
        )
    }

    fn shared_address(
        &mut self,
        node: &Node,
        global: Address,
        facts: SymbolFacts,
    ) -> Option<Legalized> {
        let (result, variable, name) = (node.result()?, facts.shared?, global.name);
        let is_at_known_place = variable.is_named_barrier || &self.func.names[name] == MODULE_LDS;
        if !self.owns_shared_memory() && !is_at_known_place {
            // Such a function is dead, or it would have been inlined into a kernel.
            self.report(
                node,
                Diagnostic::warning("local memory global used by non-kernel function"),
            );
            self.anew(op::G_TRAP, &[], &[]);
            self.undefined(result);
        } else if facts.linkage == Linkage::External
            && !matches!(self.cx.target.os(), Os::AmdHsa | Os::AmdPal)
        {
            // The linker places it.
            let [_, low, _] = self.cx.release.relocation_flags(Relocation::Absolute)?;
            let operand = Operand::Address(Address { flags: low, ..global });
            self.func.set_operand(Site { inst: node.id, index: 1 }, operand);
            return Some(Legalized::Legal);
        } else if facts.linkage == Linkage::External && variable.is_dynamic() {
            return self.dynamic_lds_address(result, variable.alignment);
        } else {
            let offset = self.allocate(node, name, variable)?;
            self.constant(result, offset);
        }
        Some(Legalized::Replaced)
    }

    fn owns_shared_memory(&self) -> bool {
        let conv = self.cx.ir.calling_conv;
        conv.is_entry() || conv.is_chain() || conv == CallingConv::Gfx
    }

    /// What the runtime allocates starts after all the variables.
    fn dynamic_lds_address(&mut self, result: Value, alignment: Align) -> Option<Legalized> {
        if alignment > self.func.info.dyn_lds_align {
            self.func.info.lds_size = alignment.round_up(self.lds_end().into())?.try_into().ok()?;
            self.func.info.dyn_lds_align = alignment;
        }
        let [size] = self.call(intrinsic::AMDGCN_GROUPSTATICSIZE, [S32], &[], InstFlags::empty());
        self.op(op::G_INTTOPTR, result, &[size]);
        Some(Legalized::Replaced)
    }

    fn lds_end(&self) -> u32 {
        let declared = || self.cx.ir.attributes.pair("amdgpu-lds-size").map(|(least, _)| least);
        self.observer.shared.lds_end.or_else(declared).unwrap_or(0)
    }

    /// The offset of `variable`, which gets the next free place unless it has one.
    fn allocate(&mut self, node: &Node, name: Symbol, variable: SharedVariable) -> Option<u32> {
        if let Some(&known) = self.observer.shared.offsets.get(&name) {
            return Some(known);
        }
        let after = |end: u32| {
            let start = variable.alignment.round_up(end.into())?;
            Some((start as u32, u32::try_from(start.checked_add(variable.size)?).ok()?))
        };
        let offset = match variable.address {
            _ if variable.space == AddressSpace::REGION => {
                let declared = self.cx.ir.attributes.integer("amdgpu-gds-size");
                let (start, end) = after(self.observer.shared.gds_end.or(declared).unwrap_or(0))?;
                (self.observer.shared.gds_end, self.func.info.gds_size) = (Some(end), end);
                start
            }
            address if variable.is_named_barrier => address?,
            Some(address) => {
                let (start, end) = after(address)?;
                if start != address || (self.owns_shared_memory() && end > self.lds_end()) {
                    let message = "the !absolute_symbol of this variable is misaligned, or past \
                                   the function's amdgpu-lds-size";
                    self.report(node, Diagnostic::error(message));
                }
                address
            }
            None => {
                let (start, end) = after(self.lds_end())?;
                let padded = self.func.info.dyn_lds_align.round_up(end.into())?;
                self.func.info.lds_size = padded.try_into().ok()?;
                self.observer.shared.lds_end = Some(end);
                start
            }
        };
        self.observer.shared.offsets.insert(name, offset);
        Some(offset)
    }
}
