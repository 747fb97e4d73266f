//! How LLVM 22 writes each opcode in assembly: a mnemonic, then text with a hole for each operand.

use super::data::vocabulary::{Field, SymbolKind};
use super::layout::{self, FAMILIES, Stretch, Template};
use super::{Generation, Opcode, Target, data, feature, op};

/// The machine instruction that an opcode stands for on one processor.
#[derive(Clone, Copy)]
pub struct Syntax {
    /// A dual instruction's two have `::` between them.
    pub mnemonic: &'static str,
    template: &'static Template,
}

#[derive(Clone, Copy)]
pub struct Hole {
    pub before: &'static str,
    pub field: Field,
    pub operand: usize,
    /// The word that a flag or a named number is written with.
    pub name: &'static str,
}

#[inline]
fn text(stretch: Stretch) -> &'static str {
    &data::ASSEMBLY_TEXT[stretch.start as usize..][..stretch.len as usize]
}

impl Syntax {
    /// Its length, without a literal or further addresses.
    pub fn bytes(self) -> u32 {
        self.template.bytes
    }

    #[inline]
    pub fn holes(self) -> impl Iterator<Item = Hole> {
        self.template.holes.of(&data::HOLES).iter().map(|hole| Hole {
            before: text(hole.before),
            field: Field::ALL[usize::from(hole.field)],
            operand: hole.operand.into(),
            name: text(hole.name),
        })
    }

    /// What follows the last hole.
    pub fn end(self) -> &'static str {
        text(self.template.end)
    }
}

impl Opcode {
    /// For an opcode that names a 16-bit register where the hardware takes a whole one: the opcodes
    /// for the low and for the high half.
    pub fn by_half(self) -> Option<[Self; 2]> {
        match self {
            op::V_FMA_MIX_F16_t16 => Some([op::V_FMA_MIXLO_F16, op::V_FMA_MIXHI_F16]),
            op::V_FMA_MIX_BF16_t16 => Some([op::V_FMA_MIXLO_BF16, op::V_FMA_MIXHI_BF16]),
            _ => {
                let row = data::HALVES.iter().find(|row| u32::from(row[0]) == self.0)?;
                Some([Self(row[1].into()), Self(row[2].into())])
            }
        }
    }
}

impl Target {
    /// None for an opcode that is no machine instruction of this processor.
    #[inline]
    pub fn syntax(&self, opcode: Opcode) -> Option<Syntax> {
        let [recipe, first_mnemonic] = *data::RECIPE_OF.get(opcode.0 as usize)?;
        let wording = data::RECIPES.get(usize::from(recipe))?[self.encoding_family() as usize];
        let template = data::TEMPLATES.get(usize::from(wording.template))?;
        let mnemonic = text(data::MNEMONICS[usize::from(first_mnemonic + wording.mnemonic)]);
        Some(Syntax { mnemonic, template })
    }

    /// What assembly calls `value`, such as `HW_REG_MODE`.
    pub fn symbol(&self, kind: SymbolKind, value: i64) -> Option<&'static str> {
        let dialect = match self.generation() {
            Generation::Gfx10 if self.has(feature::GFX10_3_INSTS) => FAMILIES,
            _ => self.encoding_family() as usize,
        };
        let is_it = |symbol: &&layout::Symbol| {
            (symbol.kind, symbol.value.into()) == (kind as u8, value)
                && symbol.dialects >> dialect & 1 == 1
        };
        data::SYMBOLS.iter().find(is_it).map(|symbol| text(symbol.name))
    }
}
