//! How the stack is addressed: the reach of offset fields, and the buffer descriptor.

use crate::target::{Generation, Os, Target, feature};

/// Fields of a buffer descriptor's last dword.
mod descriptor {
    pub const DATA_FORMAT: u32 = 0xf << 12;
    pub const FORMAT_32_FLOAT: u32 = 22 << 12;
    pub const ELEMENT_SIZE_SHIFT: u32 = 19;
    pub const INDEX_STRIDE_SHIFT: u32 = 21;
    pub const ADD_THREAD_ID: u32 = 1 << 23;
    /// ATC up to gfx8, the resource level from gfx10.
    pub const BIT_24: u32 = 1 << 24;
    pub const UNCACHED: u32 = 2 << 27;
    pub const RAW_BOUNDS_CHECK: u32 = 3 << 28;
}

impl Target {
    /// How many of SP's units make one byte of each lane.
    pub fn scratch_scale(&self) -> u32 {
        if self.uses_flat_scratch() { 1 } else { self.wave_size() }
    }

    /// A scratch access may have both a scalar and a vector address.
    pub fn has_flat_scratch_svs_mode(&self) -> bool {
        self.has_gfx940_insts() || self.generation() >= Generation::Gfx11
    }

    /// Whether `offset` fits the instructions by which this target reaches the stack.
    pub fn is_scratch_offset(&self, offset: i64) -> bool {
        if self.uses_flat_scratch() {
            self.is_flat_scratch_offset(offset)
        } else {
            self.is_buffer_offset(offset)
        }
    }

    pub fn is_buffer_offset(&self, offset: i64) -> bool {
        (0..=self.max_buffer_offset().into()).contains(&offset)
    }

    pub fn max_buffer_offset(&self) -> u32 {
        if self.generation() >= Generation::Gfx12 { (1 << 23) - 1 } else { (1 << 12) - 1 }
    }

    pub fn is_flat_scratch_offset(&self, offset: i64) -> bool {
        let bits = match self.generation() {
            Generation::Gfx10 => 12,
            Generation::Gfx12 => 24,
            _ => 13,
        };
        let is_misread = self.has(feature::NEGATIVE_SCRATCH_OFFSET_BUG)
            || self.has(feature::NEGATIVE_UNALIGNED_SCRATCH_OFFSET_BUG) && offset % 4 != 0;
        let reach = 1 << (bits - 1);
        self.has(feature::FLAT_INST_OFFSETS)
            && (if is_misread { 0 } else { -reach }..reach).contains(&offset)
    }

    /// The last dword of a descriptor through which global memory is reached, before gfx8.
    pub fn global_descriptor_flags(&self) -> u32 {
        descriptor::DATA_FORMAT | if self.os() == Os::AmdHsa { descriptor::BIT_24 } else { 0 }
    }

    /// How many bytes of one lane lie together in the scratch buffer.
    pub fn private_element_bytes(&self) -> u32 {
        match () {
            () if self.has(feature::MAX_PRIVATE_ELEMENT_SIZE_16) => 16,
            () if self.has(feature::MAX_PRIVATE_ELEMENT_SIZE_8) => 8,
            () => 4,
        }
    }

    /// The last dword of the descriptor that a shader builds for its own scratch buffer.
    pub fn scratch_descriptor_flags(&self) -> u32 {
        use descriptor::*;
        let element_size = (self.private_element_bytes().ilog2() - 1) << ELEMENT_SIZE_SHIFT;
        let on_hsa = |flags| if self.os() == Os::AmdHsa { flags } else { 0 };
        let by_generation = match self.generation() {
            Generation::Gfx6 | Generation::Gfx7 => DATA_FORMAT | element_size | on_hsa(BIT_24),
            Generation::Gfx8 => element_size | on_hsa(BIT_24 | UNCACHED),
            Generation::Gfx9 => 0,
            _ => FORMAT_32_FLOAT | BIT_24 | RAW_BOUNDS_CHECK,
        };
        let stride = (self.wave_size() / 8).ilog2() << INDEX_STRIDE_SHIFT;
        by_generation | stride | ADD_THREAD_ID
    }
}
