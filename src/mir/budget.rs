//! How many waves and registers a function may have, given its attributes.
