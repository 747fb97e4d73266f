//! How releases differ in frame code.
