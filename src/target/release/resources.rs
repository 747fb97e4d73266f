//! How releases differ in counting registers, scratch memory and waves.
