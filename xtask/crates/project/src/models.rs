//! Models on a hub.

/// How the name of such a model starts.
pub const HUB_PREFIX: &str = "hf:";
