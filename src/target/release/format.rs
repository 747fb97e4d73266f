//! How releases differ in the text that they read and write.
