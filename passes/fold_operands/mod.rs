//! fold_operands
