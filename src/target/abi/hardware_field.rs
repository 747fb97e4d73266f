//! Fields of the hardware registers, as `S_GETREG` and `S_SETREG` name them.

const fn field(register: u16, offset: u16, bits: u16) -> i16 {
    (register | offset << 6 | (bits - 1) << 11).cast_signed()
}

pub const FLAT_SCRATCH_LOW: i16 = field(20, 0, 32);
pub const FLAT_SCRATCH_HIGH: i16 = field(21, 0, 32);
/// Zero on a graphics queue.
pub const QUEUE_ENGINE: i16 = field(24, 8, 2);
pub const REPLAY_MODE: i16 = field(1, 25, 1);
