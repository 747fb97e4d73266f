//! Swapping an instruction's sources.
