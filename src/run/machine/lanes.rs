//! The micro operations on registers alone.

use super::registers::{Datum, Registers, lanes_in};
use super::shadow;
use crate::run::fault::{Blame, Fault};
use crate::run::program::{Micro, Slot, Vector};
use crate::semantics::concrete::multiply;
use crate::semantics::{Matrix, Op, Place, Ty};

impl Registers {
    #[inline(always)]
    pub fn apply(&mut self, micro: &Micro, op: Op, ty: Ty, lane: usize) {
        let [a, b, c] = micro.arguments;
        let arguments = [self.get(a, lane), self.get(b, lane), self.get(c, lane)];
        let result = match self.has_latitude {
            true => shadow::apply_loosely(op, ty, arguments, self.mode()),
            false => shadow::apply(op, ty, arguments, self.mode()),
        };
        self.set(micro.to, lane, result);
    }

    /// If there is a `register`, its active lanes take the result.
    #[inline(always)]
    pub fn apply_to_lanes(&mut self, micro: &Micro, vector: &Vector) {
        let Vector { op, ty, kernel, register } = *vector;
        let kernel = kernel.filter(|_| !ty.is_float() || self.mode().is_hosts(ty));
        let may_be_nan = self.has_latitude && ty.is_float();
        let mut lanes_left = self.wave_mask;
        if let (Some(kernel), Slot::Vector(temporary)) = (kernel, micro.to[0]) {
            let (mut sources, mut doubtful) = (Slot::SPARE_ROWS, 0);
            for (source, &[slot, _]) in sources.iter_mut().zip(&micro.arguments) {
                match slot {
                    Slot::Vector(row) => *source = row as usize,
                    Slot::Scalar(_) => self.rows[*source] = [self.dword(slot, 0)[0]; 64],
                }
                doubtful |= self.doubtful(slot) & self.wave_mask;
            }
            if let Some(register @ Slot::Vector(row)) = register
                && doubtful == 0
                && !may_be_nan
                && self.exec() == self.wave_mask
            {
                kernel(&mut self.rows, row as usize, sources);
                return self.set_doubtful(register, 0);
            }
            kernel(&mut self.rows, temporary as usize, sources);
            if may_be_nan {
                let is_nan = |(lane, &bits)| u64::from(f32::from_bits(bits).is_nan()) << lane;
                let nans: u64 = (0_u32..).zip(&self.rows[temporary as usize]).map(is_nan).sum();
                doubtful |= nans & self.wave_mask;
            }
            self.set_doubtful(micro.to[0], doubtful);
            // What lanes that are off compute is seldom read, so it may stay wholly undefined.
            lanes_left = doubtful & if op == Op::Select { self.wave_mask } else { self.exec() };
        }
        self.finish_lanes(micro, vector, lanes_left);
    }

    #[inline(never)]
    fn finish_lanes(&mut self, micro: &Micro, vector: &Vector, lanes: u64) {
        lanes_in(lanes).for_each(|lane| self.apply(micro, vector.op, vector.ty, lane));
        if let Some(register) = vector.register {
            self.write(register, micro.to[0], self.exec());
        }
    }

    pub fn ballot(&mut self, micro: &Micro) {
        let condition @ Slot::Vector(row) = micro.arguments[0][0] else { return };
        let bits = self.rows[row as usize]
            .iter()
            .rev()
            .fold(0, |mask, bits| mask << 1 | u64::from(bits & 1));
        let doubtful = lanes_in(self.doubtful(condition) & self.wave_mask);
        let undefined = doubtful
            .fold(0, |mask, lane| mask | u64::from(self.dword(condition, lane)[1] & 1) << lane);
        self.set(micro.to, 0, Datum { bits: bits & self.wave_mask, undefined });
    }

    pub fn lane_bit(&mut self, micro: &Micro) {
        let mask = self.get(micro.arguments[0], 0);
        self.set_row(micro.to[0], &std::array::from_fn(|lane| (mask.bits >> lane) as u32 & 1), 0);
        for lane in lanes_in(mask.undefined & self.wave_mask) {
            self.set_dword(micro.to[0], lane, [(mask.bits >> lane) as u32 & 1, 1]);
        }
    }

    /// A lane in which it is undefined agrees with any other.
    pub fn uniform(&mut self, micro: &Micro) -> Result<(), Fault> {
        let (slot, lanes) =
            (micro.arguments[0][0], self.get(micro.arguments[1], 0).bits & self.wave_mask);
        let Some(first) = lanes_in(lanes).next() else {
            self.set(micro.to, 0, Datum::UNDEFINED);
            return Ok(());
        };
        let [bits, mut undefined] = self.dword(slot, first);
        for lane in lanes_in(lanes) {
            let [other, also] = self.dword(slot, lane);
            undefined |= also;
            if (bits ^ other) & !undefined != 0 {
                let message = format!(
                    "this needs one value for the wave, \
                     but has {bits:#x} in lane {first} and {other:#x}"
                );
                return Err(Fault::new(message).blame(Blame::Divergence).in_lane(lane));
            }
        }
        self.set_dword(micro.to[0], 0, [bits, undefined]);
        Ok(())
    }

    pub fn gather(&mut self, micro: &Micro) {
        let [[value, _], [source, _], _] = micro.arguments;
        for lane in lanes_in(if source.is_vector() { self.wave_mask } else { 1 }) {
            let [other, doubt] = self.dword(source, lane);
            let [bits, undefined] = self.dword(value, other as usize % 64);
            self.set_dword(
                micro.to[0],
                lane,
                [bits, if doubt % 64 == 0 { undefined } else { u32::MAX }],
            );
        }
    }

    pub fn scatter(&mut self, micro: &Micro) {
        let [[value, _], [target, _], lanes] = micro.arguments;
        let lanes = self.get(lanes, 0).bits & self.wave_mask;
        self.clear(micro.to);
        for lane in lanes_in(lanes) {
            self.set_dword(
                micro.to[0],
                self.dword(target, lane)[0] as usize % 64,
                self.dword(value, lane),
            );
        }
        if self.doubtful(target) & lanes != 0 {
            self.set_doubtful(micro.to[0], u64::MAX);
        }
    }

    pub fn matrix(&mut self, matrix: Matrix, operands: &[Vec<Slot>; 4]) {
        let pair = |operand: usize, bit: u32| {
            let (dwords, at) = (&operands[operand], bit as usize / 32);
            [dwords[at], dwords.get(at + 1).copied().unwrap_or(Slot::ZERO)]
        };
        let read = |operand, (lane, bit): Place, ty: Ty| {
            let Datum { bits, undefined } = self.get(pair(operand, bit), lane as usize);
            (undefined >> (bit % 32) & ty.mask() == 0).then_some(bits >> (bit % 32) & ty.mask())
        };
        let mut elements = Vec::new();
        let (lanes, dwords) = (self.wave_mask.count_ones(), operands[3].len() as u32);
        multiply(matrix, lanes, dwords, self.mode(), read, |place, element| {
            elements.push((place, element))
        });
        // A result of 16 bits may leave the other half of C as it is.
        operands[3].iter().zip(&operands[2]).for_each(|(&d, &c)| self.write(d, c, u64::MAX));
        for ((lane, bit), element) in elements {
            let (place, lane, mask) =
                (pair(3, bit), lane as usize, matrix.result.mask() << (bit % 32));
            let old = self.get(place, lane);
            let bits = old.bits & !mask | element.unwrap_or(0) << (bit % 32);
            self.set(
                place,
                lane,
                Datum { bits, undefined: old.undefined & !mask | element.map_or(mask, |_| 0) },
            );
        }
    }
}
