//! Compares MIR by meaning.
