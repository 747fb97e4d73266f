//! Loads, stores and atomics of every segment.

use super::without_form;
use crate::semantics::Transfer::{Load, Store};
use crate::semantics::{
    Access, Atomic, BufferAddress, Data, Half, Memory, Op, Operation, Segment, Transfer, Ty,
};

pub fn decode(family: &str, name: &str) -> Option<Operation> {
    let mut words = without_form(name);
    let address = match words.last().copied() {
        Some("OFFEN") => Some(BufferAddress::Offset),
        Some("IDXEN") => Some(BufferAddress::Index),
        Some("BOTHEN") => Some(BufferAddress::IndexAndOffset),
        Some("ADDR64") => Some(BufferAddress::Addr64),
        Some("OFFSET") => Some(BufferAddress::None),
        _ => None,
    };
    words.truncate(words.len() - usize::from(address.is_some()));
    let (segment, words) = match (family, &words[..]) {
        ("FLAT", words) => (Segment::Flat, words),
        ("GLOBAL", words) => (Segment::Global, words),
        ("SCRATCH", words) => (Segment::Scratch, words),
        ("BUFFER", words) => (Segment::Buffer, words),
        ("DS", words) => (Segment::Lds, words),
        ("S", ["BUFFER", words @ ..]) => (Segment::ScalarBuffer, words),
        ("S", words) => (Segment::Scalar, words),
        _ => return None,
    };
    let access = match words {
        _ if segment == Segment::Lds => lds(words)?,
        ["LOAD", rest @ ..] => load(rest).unwrap_or(Access::Other(Load)),
        ["STORE", rest @ ..] => moved(Store, rest).unwrap_or(Access::Other(Store)),
        ["ATOMIC", rest @ ..] => atomic(rest).unwrap_or(Access::Other(Store)),
        _ => return None,
    };
    Some(Operation::Memory(Memory { segment, access }, address.unwrap_or(BufferAddress::None)))
}

fn load(words: &[&str]) -> Option<Access> {
    match words {
        ["LDS", rest @ ..] | [rest @ .., "LDS"] => data(rest).map(Access::LoadToLds),
        _ => moved(Load, words),
    }
}

fn moved(transfer: Transfer, words: &[&str]) -> Option<Access> {
    match words {
        ["DWORD", "ADDTID"] | ["ADDTID", "B32"] => Some(Access::ByLane(transfer)),
        _ => Some(Access::Move(transfer, data(words)?)),
    }
}

fn data(words: &[&str]) -> Option<Data> {
    let (&size, rest) = words.split_first()?;
    let narrow = match size {
        "BYTE" | "UBYTE" | "U8" | "B8" => Ty::U8,
        "SHORT" | "USHORT" | "U16" | "B16" => Ty::U16,
        "SBYTE" | "I8" => Ty::signed(8),
        "SSHORT" | "I16" => Ty::signed(16),
        _ if !rest.is_empty() => return None,
        "BLOCK" => return Some(Data::Block),
        "DWORD" => return Some(Data::Dwords(1)),
        _ => {
            let of_bits = || size.strip_prefix('B')?.parse().ok().map(|bits: u8| bits / 32);
            return size
                .strip_prefix("DWORDX")
                .map_or_else(of_bits, |n| n.parse().ok())
                .map(Data::Dwords);
        }
    };
    match rest {
        [] => Some(Data::Narrow(narrow)),
        ["D16"] => Some(Data::D16(narrow, Half::Low)),
        ["D16", "HI"] => Some(Data::D16(narrow, Half::High)),
        _ => None,
    }
}

fn lds(words: &[&str]) -> Option<Access> {
    let pair = |transfer, size, stride| match data(&[size])? {
        Data::Dwords(dwords) => Some(Access::Pair { transfer, dwords, stride }),
        _ => None,
    };
    match *words {
        ["READ", "B64", "TR", element] => Some(Access::Transposed(Ty::from_name(element)?.bits)),
        ["READ", ref rest @ ..] => moved(Load, rest),
        ["WRITE", ref rest @ ..] => moved(Store, rest),
        ["READ2", size] => pair(Load, size, 1),
        ["READ2ST64", size] => pair(Load, size, 64),
        ["WRITE2", size] => pair(Store, size, 1),
        ["WRITE2ST64", size] => pair(Store, size, 64),
        _ => atomic(words),
    }
}

/// The words are a stem, and then a type, or `X2` for 64 bits, or nothing for 32.
fn atomic(words: &[&str]) -> Option<Access> {
    let (stem, ty) = match words.split_last()? {
        (&"X2", stem) => (stem, Ty::U64),
        (last, stem) => Ty::from_name(last).map_or((words, Ty::U32), |ty| (stem, ty)),
    };
    let ty = match stem {
        ["SMIN" | "SMAX"] => Ty::signed(ty.bits),
        ["FMIN" | "FMAX" | "FCMPSWAP"] => Ty::float(ty.bits),
        _ => ty,
    };
    let atomic = match stem {
        ["MIN" | "FMIN"] if ty.is_float() => Atomic::Apply(Op::MinimumNumber),
        ["MAX" | "FMAX"] if ty.is_float() => Atomic::Apply(Op::MaximumNumber),
        ["MIN" | "SMIN" | "UMIN"] => Atomic::Apply(Op::Min),
        ["MAX" | "SMAX" | "UMAX"] => Atomic::Apply(Op::Max),
        ["ADD"] => Atomic::Apply(Op::Add),
        ["SUB"] => Atomic::Apply(Op::Sub),
        ["AND"] => Atomic::Apply(Op::And),
        ["OR"] => Atomic::Apply(Op::Or),
        ["XOR"] => Atomic::Apply(Op::Xor),
        ["CSUB"] | ["SUB", "CLAMP"] => Atomic::Apply(Op::SubSat),
        ["PK", "ADD"] => Atomic::Packed(Op::Add),
        ["SWAP" | "WRXCHG"] => Atomic::Swap,
        ["CMPSWAP" | "FCMPSWAP" | "CMPSTORE"] => Atomic::CompareSwap,
        ["CMPST"] => Atomic::CompareStore,
        ["RSUB"] => Atomic::ReverseSub,
        ["COND", "SUB"] => Atomic::ConditionalSub,
        ["INC"] => Atomic::Increment,
        ["DEC"] => Atomic::Decrement,
        ["MSKOR"] => Atomic::MaskOr,
        ["WRAP"] => Atomic::Wrap,
        _ => return None,
    };
    Some(Access::Atomic(atomic, ty))
}
