//! MFMA and WMMA: their controls and their operands.

use super::Step;
use super::alu::{modifier, signed_if};
use super::bits::Bits;
use crate::mir::Operand;
use crate::semantics::{Half, Id, Kind, Lanes, Matrix, MatrixFamily, Meaning, Ty};
use crate::target::OpName;

impl<'d> Step<'d> {
    pub fn matrix(self, mut matrix: Matrix) -> Meaning {
        matrix.saturates = self.field(OpName::Clamp) != 0;
        let names = [OpName::Src0Modifiers, OpName::Src1Modifiers, OpName::Src2Modifiers];
        let [a_bits, b_bits, c_bits] = names.map(|name| self.field(name));
        if !matrix.a.is_float() {
            let is_signed = |bits| matrix.family == MatrixFamily::Mfma || bits & modifier::NEG != 0;
            (matrix.a, matrix.b) =
                (signed_if(is_signed(a_bits), matrix.a), signed_if(is_signed(b_bits), matrix.b));
        } else if (a_bits | b_bits | c_bits) & (modifier::NEG | modifier::ABS) != 0 {
            return Err("its source modifiers are not modelled".into());
        }
        if matches!(matrix.family, MatrixFamily::WmmaGfx11(_)) && c_bits & modifier::OP_SEL != 0 {
            matrix.family = MatrixFamily::WmmaGfx11(Half::High);
        }
        let operands = [
            self.required(OpName::Src0)?,
            self.required(OpName::Src1)?,
            self.required(OpName::Src2)?,
        ];
        let mut controls = [OpName::Cbsz, OpName::Abid, OpName::Blgp].map(|name| self.field(name));
        if self.inst.opcode.name().contains("F8F6F4") {
            let format = |number| {
                [Kind::Fp8, Kind::Bf8].get(number as usize).copied().ok_or("its formats do not fit")
            };
            (matrix.a.kind, matrix.b.kind, controls) =
                (format(controls[0])?, format(controls[2])?, [0; 3]);
        }
        self.multiply_matrices(matrix, operands, controls)
    }

    /// `controls` are MFMA's: how many blocks share one A, whose that is, and how B's lanes move.
    pub fn multiply_matrices(
        self,
        matrix: Matrix,
        [a, b, c]: [&Operand; 3],
        controls: [i64; 3],
    ) -> Meaning {
        let to = self.operand(0)?;
        let len = self.place(to)?.bits;
        let [sharing, chosen, pattern] = controls.map(|control| control as u32 & 15);
        if matrix.result.bits == 64 && controls != [0; 3]
            || sharing > matrix.blocks(len / 32).max(1).ilog2()
        {
            return Err("its broadcast controls are not modelled".into());
        }
        let (mut a, mut b) = (self.bits(a)?, self.bits(b)?);
        if sharing != 0 {
            let (size, shared) = (u32::from(matrix.size), (1 << sharing) - 1);
            let lane = self.per_lane(|lane| (lane & !(shared * size)) | ((chosen & shared) * size));
            a = a.map(|dword| self.gather(dword, lane));
        }
        if pattern != 0 {
            let lane = self.per_lane(|lane| match pattern {
                1 | 2 => lane % 32 + 32 * (pattern - 1),
                3 => (lane + 16) % 64,
                _ => lane % 16 + 16 * (pattern % 4),
            });
            b = b.map(|dword| self.gather(dword, lane));
        }
        let c = if c.as_reg().is_some() {
            self.bits(c)?
        } else {
            let element = self.value(c, matrix.result)?;
            std::iter::repeat_n(element, (len / u32::from(matrix.result.bits)) as usize).collect()
        };
        let [a, b, c] =
            [a, b, c].map(|bits| bits.dwords.iter().map(|it| it.id).collect::<Vec<Id>>());
        if !matrix.fits(self.target.wave_size(), [a.len(), b.len(), c.len()]) {
            return Err("its registers do not fit its shape and the wave's size".into());
        }
        let product = self.domain.matrix(matrix, [&a, &b, &c]);
        let product: Bits = product.into_iter().map(|id| self.wrap(id, Ty::U32)).collect();
        self.set_in(to, &product, self.lanes(Lanes::All))
    }
}
