//! Proves frame code right.
