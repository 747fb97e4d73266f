//! Calling conventions: what a function must preserve, and where its arguments are.
