//! Explains registers, occupancy and frames.
