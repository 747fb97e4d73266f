//! How releases differ in what their verifiers refuse.
