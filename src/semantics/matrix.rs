//! The matrix instructions: their shapes, and which lane and register holds each element.

use super::{Half, Ty};

/// `D = A × B + C`, where A is `size` by `depth` and B is `depth` by `size`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Matrix {
    pub family: MatrixFamily,
    pub size: u8,
    pub depth: u8,
    pub a: Ty,
    pub b: Ty,
    pub result: Ty,
    /// Of an integer result.
    pub saturates: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixFamily {
    Mfma,
    /// Each lane has a whole row of A, and 16-bit results take one half of a dword.
    WmmaGfx11(Half),
    WmmaGfx12,
}

/// A lane, and a bit offset into its tuple of registers.
pub type Place = (u32, u32);

impl Matrix {
    /// How many independent products one instruction makes.
    pub fn blocks(&self, result_dwords: u32) -> u32 {
        let elements = 64 * result_dwords * 32 / u32::from(self.result.bits);
        match self.family {
            MatrixFamily::Mfma => elements / u32::from(self.size).pow(2),
            _ => 1,
        }
    }

    /// Whether A, B and C have the dwords that the shape needs in a wave of so many lanes.
    pub fn fits(&self, lanes: u32, [a, b, c]: [usize; 3]) -> bool {
        let (blocks, last) = (self.blocks(c as u32), u32::from(self.size) - 1);
        let holds = |(lane, bit): Place, dwords| lane < lanes && (bit as usize) < 32 * dwords;
        blocks > 0
            && (self.family != MatrixFamily::Mfma || lanes == 64)
            && holds(
                self.input(lanes, blocks, blocks - 1, last, u32::from(self.depth) - 1),
                a.min(b),
            )
            && holds(self.output(lanes, blocks - 1, last, last), c)
    }

    /// Where element `k` of row `line` of A lies, and of column `line` of B.
    pub fn input(&self, lanes: u32, blocks: u32, block: u32, line: u32, k: u32) -> Place {
        let (size, depth, bits) = (u32::from(self.size), u32::from(self.depth), self.a.bits);
        let each = match self.family {
            MatrixFamily::Mfma => depth * size * blocks / lanes,
            MatrixFamily::WmmaGfx11(_) => depth,
            // A lane has at least a dword, so the upper lanes of a wide wave may have nothing.
            MatrixFamily::WmmaGfx12 => (depth * size / lanes).max(u32::from(32 / bits)),
        };
        (line + size * (block + blocks * (k / each)), k % each * u32::from(bits))
    }

    /// Where an element of C or D lies.
    pub fn output(&self, lanes: u32, block: u32, row: u32, column: u32) -> Place {
        let (size, bits) = (u32::from(self.size), u32::from(self.result.bits));
        let groups = lanes / size;
        let (group, index) = match self.family {
            MatrixFamily::Mfma if bits == 64 && size == 4 => (4 * row + block, 0),
            MatrixFamily::Mfma if bits == 64 => (row % groups, row / groups),
            MatrixFamily::Mfma => {
                let four = (block * size + row) / 4;
                (four % groups, four / groups * 4 + row % 4)
            }
            MatrixFamily::WmmaGfx11(half) => {
                return (column + size * (row % groups), 32 * (row / groups) + 16 * half as u32);
            }
            MatrixFamily::WmmaGfx12 if lanes == 32 => (row / 8, row % 8),
            MatrixFamily::WmmaGfx12 => (row / 8 + 2 * (row / 4 % 2), row % 4),
        };
        (column + size * group, index * bits)
    }
}
