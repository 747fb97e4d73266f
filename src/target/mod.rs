//! What is known about releases, processors, registers and opcodes.
