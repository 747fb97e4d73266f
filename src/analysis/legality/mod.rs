//! Which operands an instruction may have.
