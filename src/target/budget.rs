//! How many registers and waves a processor has room for.
