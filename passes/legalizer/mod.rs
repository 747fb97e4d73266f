//! legalizer
