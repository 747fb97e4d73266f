//! Opcodes, and what a release says of each: operands, implicit registers, flags and siblings.

use std::fmt;

use super::data::{self, present};
use super::layout::{ABSENT, Form, NO_INDEX, Operand, Shape, Traits};
use super::subtarget::HardwareMode;
use super::unknown::Registry;
use super::{
    InstKind, InstProps, OpName, OpcodeMap, OperandType, PhysReg, RegClass, Release, Target,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Opcode(pub(super) u32);

/// Each one's name, and why it is unknown. Their ids follow those that 16 bits hold.
static UNKNOWN: Registry<(String, String)> = Registry::new();

data::constants! {
    /// Every generic and pseudo opcode, as LLVM spells it: `COPY`, `G_ADD`, `V_MOV_B32_e32`.
    op: Opcode
}

impl Opcode {
    #[inline]
    pub fn name(self) -> &'static str {
        match u16::try_from(self.0) {
            Ok(id) => data::OPCODES.get(id),
            Err(_) => &UNKNOWN.get(self.0 as u16).0,
        }
    }

    /// Text that starts with its name, and the name's length.
    #[inline(always)]
    pub fn spelling(self) -> (&'static [u8], usize) {
        let known = u16::try_from(self.0).ok().and_then(|id| data::OPCODES.spelling(id));
        known.unwrap_or_else(|| (self.name().as_bytes(), self.name().len()))
    }

    /// An opcode with no operands, flags or meaning, even if a known one has the same name.
    pub fn new_unknown(name: &str, reason: &str) -> Option<Self> {
        UNKNOWN.add((name.into(), reason.into())).map(|index| Self(1 << 16 | u32::from(index)))
    }

    /// What keeps its instruction from having a meaning, such as "the unknown register '$x'".
    #[inline]
    pub fn unknown(self) -> Option<&'static str> {
        (self.0 > u16::MAX.into()).then(|| &*UNKNOWN.get(self.0 as u16).1)
    }

    /// A `G_*` opcode that every target has. [`InstProps::PRE_ISEL`] also takes in AMDGPU's own.
    pub fn is_generic(self) -> bool {
        let name = self.name().strip_prefix("G_").filter(|_| self.unknown().is_none());
        name.is_some_and(|name| {
            !name.starts_with("AMDGPU_")
                && !name.starts_with("SI_")
                && !name.starts_with("FPTRUNC_ROUND")
        })
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// An opcode as one target defines it. One that the release lacks has no operands and no flags.
#[derive(Clone, Copy, Debug)]
pub struct InstDesc {
    form: &'static Form,
    traits: &'static Traits,
    bytes: u16,
    mode: HardwareMode,
}

impl InstDesc {
    #[inline]
    pub fn num_defs(self) -> usize {
        self.form.defs.into()
    }

    /// Whether any operand is tied or an early clobber.
    #[inline]
    pub fn has_constraints(self) -> bool {
        self.form.has_constraints != 0
    }

    /// The explicit operands that it always has, definitions included.
    #[inline]
    pub fn num_operands(self) -> usize {
        self.form.operands.len as usize
    }

    #[inline]
    pub fn operands(
        self,
    ) -> impl ExactSizeIterator<Item = OperandDesc> + DoubleEndedIterator + Clone {
        self.form.operands.of(&data::FORM_OPERANDS).iter().map(move |&id| self.describe(id))
    }

    #[inline]
    pub fn operand(self, index: usize) -> Option<OperandDesc> {
        self.form.operands.of(&data::FORM_OPERANDS).get(index).map(|&id| self.describe(id))
    }

    #[inline]
    fn describe(self, id: u16) -> OperandDesc {
        OperandDesc { record: &data::OPERANDS[usize::from(id)], mode: self.mode }
    }

    #[inline]
    pub fn index_of(self, name: OpName) -> Option<usize> {
        small_index(data::NAMED_INDICES.get(usize::from(self.form.names))?[name as usize])
    }

    #[inline]
    pub fn implicit_defs(self) -> &'static [PhysReg] {
        self.traits.implicit_defs.of(&data::IMPLICIT_REGISTERS)
    }

    #[inline]
    pub fn implicit_uses(self) -> &'static [PhysReg] {
        self.traits.implicit_uses.of(&data::IMPLICIT_REGISTERS)
    }

    /// The flags that every target's opcodes have.
    #[inline]
    pub fn props(self) -> InstProps {
        InstProps::from_bits_retain(self.traits.props)
    }

    /// AMDGPU's own flags.
    #[inline]
    pub fn kind(self) -> InstKind {
        InstKind::from_bits_retain(self.traits.kind)
    }

    /// Its length in bytes, without a literal.
    pub fn size(self) -> u32 {
        self.bytes.into()
    }
}

#[inline]
fn small_index(index: u8) -> Option<usize> {
    (index != NO_INDEX).then_some(index.into())
}

#[derive(Clone, Copy, Debug)]
pub struct OperandDesc {
    record: &'static Operand,
    mode: HardwareMode,
}

impl OperandDesc {
    #[inline]
    pub fn class(self) -> Option<RegClass> {
        present(self.record.classes[self.mode as usize]).map(RegClass)
    }

    #[inline]
    pub fn ty(self) -> OperandType {
        OperandType::ALL[usize::from(self.record.ty)]
    }

    pub fn name(self) -> Option<OpName> {
        OpName::ALL.get(usize::from(self.record.name)).copied()
    }

    /// The definition that this use must share a register with.
    #[inline]
    pub fn tied_to(self) -> Option<usize> {
        small_index(self.record.tied_to)
    }

    pub fn early_clobber(self) -> bool {
        self.record.early_clobber != 0
    }

    /// Operands of a generic opcode that have the same index have the same type.
    #[inline]
    pub fn generic_type_index(self) -> Option<u8> {
        match self.ty() {
            OperandType::Generic0 => Some(0),
            OperandType::Generic1 => Some(1),
            OperandType::Generic2 => Some(2),
            _ => None,
        }
    }
}

impl Release {
    #[inline]
    pub(crate) fn opcode(self, name: impl AsRef<[u8]>) -> Option<Opcode> {
        data::PSEUDO_OPCODES
            .find(&name)
            .or_else(|| data::OPCODES.find(&name))
            .map(|id| Opcode(id.into()))
            .filter(|&opcode| self.has_opcode(opcode))
    }

    #[inline]
    pub(crate) fn has_opcode(self, opcode: Opcode) -> bool {
        self.shape(opcode).is_some()
    }

    /// The opcode to which `map` leads from `opcode`.
    pub(crate) fn sibling(self, opcode: Opcode, map: OpcodeMap) -> Option<Opcode> {
        let siblings = &data::SIBLINGS[self.row()];
        let found = siblings.binary_search_by_key(&(opcode.0, map as u16), |sibling| {
            (sibling.from.into(), sibling.map)
        });
        found.ok().map(|index| Opcode(siblings[index].to.into()))
    }

    #[inline]
    fn shape(self, opcode: Opcode) -> Option<&'static Shape> {
        data::SHAPES.get(usize::from(*data::SHAPE_OF[self.row()].get(opcode.0 as usize)?))
    }
}

impl Target {
    #[inline]
    pub fn desc(&self, opcode: Opcode) -> InstDesc {
        static NO_FORM: Form =
            Form { names: ABSENT, ..bytemuck::must_cast([0_u8; size_of::<Form>()]) };
        static NO_TRAITS: Traits = bytemuck::must_cast([0_u8; size_of::<Traits>()]);
        let (form, traits, bytes) =
            self.release().shape(opcode).map_or((&NO_FORM, &NO_TRAITS, 0), |shape| {
                (
                    &data::FORMS[usize::from(shape.form)],
                    &data::TRAITS[usize::from(shape.traits)],
                    shape.bytes,
                )
            });
        InstDesc { form, traits, bytes, mode: self.hardware_mode() }
    }

    /// False for a pseudo opcode that stands for a machine instruction of other processors only.
    pub fn has_encoding(&self, opcode: Opcode) -> bool {
        self.release()
            .shape(opcode)
            .is_some_and(|shape| shape.families >> self.encoding_family() as u16 & 1 == 1)
    }

    /// The opcode to which `map` leads from `opcode`, whether or not this processor has it.
    pub fn sibling(&self, opcode: Opcode, map: OpcodeMap) -> Option<Opcode> {
        self.release().sibling(opcode, map)
    }

    /// The opcode that gives the same result with the first two sources swapped, unless this
    /// processor lacks it.
    pub fn commuted(&self, opcode: Opcode) -> Option<Opcode> {
        match self
            .sibling(opcode, OpcodeMap::CommuteRev)
            .or_else(|| self.sibling(opcode, OpcodeMap::CommuteOrig))
        {
            Some(reversed) => self.has_encoding(reversed).then_some(reversed),
            None => Some(opcode),
        }
    }
}
