//! The constants that an instruction can hold without a literal.
