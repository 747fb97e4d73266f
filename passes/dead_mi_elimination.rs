//! dead-mi-elimination
