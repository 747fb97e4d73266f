//! How releases differ in reading and printing MIR.

use super::Release;

impl Release {
    /// Whether headers may have this key. A key that no release has counts as known.
    #[inline(always)]
    pub fn knows_key(self, key: &str) -> bool {
        match key {
            "isCalleeSavedInfoValid" => self.since(19),
            "noPhis" | "isSSA" | "noVRegs" | "hasFakeUses" | "flags" | "calledGlobals" => {
                self.since(20)
            }
            "maxMemoryClusterDWords" | "spillPhysVGPRs" | "hasInitWholeWave" => self.since(20),
            "hasEHCatchret" => !self.since(21),
            "hasEHContTarget" | "dynamicVGPRBlockSize" | "scratchReservedForDynamicVGPRs" => {
                self.since(21)
            }
            "numWaveDispatchSGPRs" | "numWaveDispatchVGPRs" | "numKernargPreloadSGPRs" => {
                self.since(22)
            }
            "firstKernArgPreloadReg" | "isWholeWaveFunction" | "point" => self.since(22),
            _ => true,
        }
    }

    /// What is newer than any known release is read as this one.
    pub fn stands_for_newer_ones(self) -> bool {
        self.since(Self::NEWEST.number())
    }

    /// This release and those after it.
    pub fn and_later(self) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(move |other| other.since(self.number()))
    }

    /// Whether this is one of the keys that LLVM is known to have added since [`Self::NEWEST`].
    pub fn is_newer_key(key: &str) -> bool {
        matches!(key, "framePointerPolicy" | "minNumAGPRs")
    }

    /// `savePoint` and `restorePoint` are lists; before, each named one block.
    pub fn lists_save_points(self) -> bool {
        self.since(22)
    }

    /// A blank line follows the lists of a block with no instructions, and a space follows an empty
    /// `successors:`.
    pub fn spaces_empty_blocks(self) -> bool {
        !self.since(19)
    }

    /// An empty line follows a body.
    pub fn ends_body_with_empty_line(self) -> bool {
        !self.since(21)
    }

    /// A vector constant whose elements are equal is printed as `splat (...)`.
    pub fn prints_splats(self) -> bool {
        self.since(20)
    }

    /// `S_DELAY_ALU` shows a mnemonic instead of its immediate.
    pub fn spells_out_alu_delays(self) -> bool {
        self.since(19)
    }

    /// A call frame directive names a 32-bit register by its low half, which has the same DWARF
    /// number.
    pub fn names_low_halves_in_cfi(self) -> bool {
        !self.since(20)
    }

    /// In a wave32 function, the reader turns every implicit `$vcc` into `$vcc_lo`.
    pub fn narrows_implicit_vcc_on_reading(self) -> bool {
        self.since(19)
    }

    /// Two spaces stand between an operand and what is attached after it, such as `debug-location`.
    pub fn doubles_space_before_attachments(self) -> bool {
        self.since(21) && !self.since(22)
    }
}
