//! The registers and scratch memory that functions use.
