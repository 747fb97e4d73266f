//! Reads and prints MIR.
