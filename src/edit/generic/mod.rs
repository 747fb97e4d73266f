//! Building and matching generic instructions.
