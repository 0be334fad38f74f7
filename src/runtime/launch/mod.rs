//! From a plan's launch to something that can be spoken to.

pub mod prepare;
