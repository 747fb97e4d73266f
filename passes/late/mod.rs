//! The passes between frame lowering and the assembly printer.
