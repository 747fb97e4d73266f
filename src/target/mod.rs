//! What is known about releases, processors, registers and opcodes.
//!
//! The facts are static arrays, which `build/` makes from the text in `tables/`. An id means the
//! same in every release, so constants such as [`op::COPY`] serve as patterns; what differs is
//! asked of a [`Release`] or a [`Target`].

pub mod abi;
mod assembly;
mod budget;
mod buffers;
mod capabilities;
mod classes;
pub mod constants;
mod convention;
mod counters;
mod data;
mod depctr;
mod images;
mod intrinsics;
mod layout;
mod masks;
mod opcodes;
mod register_names;
mod registers;
mod release;
mod scheduling;
mod sub_registers;
mod subtarget;
#[cfg(test)]
mod tests;
mod triple;
mod unknown;
mod words;

pub use assembly::{Hole, Syntax};
pub use budget::{
    Bounds, DYNAMIC_VGPR_BLOCKS, ENCODABLE_VGPRS, INIT_BUG_SGPRS, VgprFile, WaveRequest,
};
pub use buffers::{BufferFormat, BufferIntrinsic, BufferOperation};
pub use classes::{ClassDesc, ClassFamily, RegBank, RegClass, class};
pub use convention::CallingConv;
pub use counters::{Counter, PerCounter, Wait, WaitForm};
pub use data::vocabulary::{DualEncoding, PipeTraits};
pub use data::vocabulary::{
    Field, InstKind, InstProps, OpName, OpcodeMap, OperandType, SavedList, SymbolKind,
};
pub use depctr::{DepCtr, Dependency};
pub use images::{ImageDim, ImageInfo, ImageOperation, RayIntersection};
pub use intrinsics::{Intrinsic, intrinsic};
pub use layout::Timing;
pub use masks::{RegMask, mask};
pub use opcodes::{InstDesc, Opcode, OperandDesc, op};
pub use registers::{Bank, PhysReg, RegUnit, reg};
pub use release::{LlcFault, Release};
pub use scheduling::MatrixElements;
pub use sub_registers::{SubReg, sub};
pub use subtarget::{Feature, Generation, Os, Target, TargetError, feature};
pub use triple::Triple;
pub use unknown::{MAX_UNKNOWN_NAMES, UnknownName};
pub use words::{Relocation, TargetFlags};
