//! prologepilog
