//! Fields of the hardware registers, as `S_GETREG` and `S_SETREG` name them.

pub const MODE: u32 = 1;
pub const STATUS: u32 = 2;
pub const TRAP_STATUS: u32 = 3;
pub const PRIVILEGED_STATE: u32 = 4;
pub const PRIVILEGED_EXCEPTION_FLAGS: u32 = 17;
pub const EXCEPTION_FLAGS: u32 = 18;
pub const FLAT_SCRATCH_LOW_REGISTER: u32 = 20;
pub const FLAT_SCRATCH_HIGH_REGISTER: u32 = 21;

pub struct HardwareField {
    pub register: u32,
    pub bits: u32,
}

impl HardwareField {
    pub fn decode(immediate: i64) -> Self {
        Self { register: immediate as u32 & 63, bits: (immediate as u32 >> 11 & 31) + 1 }
    }
}

const fn field(register: u16, offset: u16, bits: u16) -> i16 {
    (register | offset << 6 | (bits - 1) << 11).cast_signed()
}

pub const FP_MODE: i16 = field(1, 0, 23);
pub const FP32_DENORMALS: i16 = field(1, 4, 2);
pub const FP_EXCEPTIONS: i16 = field(3, 0, 5);
/// Zero in a dispatch without clusters.
pub const CLUSTER_ID: i16 = field(28, 6, 4);
pub const PLACE_IN_CLUSTER: i16 = field(28, 21, 4);
pub const FLAT_SCRATCH_LOW: i16 = field(20, 0, 32);
pub const FLAT_SCRATCH_HIGH: i16 = field(21, 0, 32);
/// Zero on a graphics queue.
pub const QUEUE_ENGINE: i16 = field(24, 8, 2);
pub const REPLAY_MODE: i16 = field(1, 25, 1);
