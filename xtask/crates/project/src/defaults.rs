//! The usual places of a project's files, relative to its root.

pub(crate) const CONFIG: &str = "opsheet.toml";
/// Another name for the settings, for a project that keeps its top level short.
pub(crate) const HIDDEN_CONFIG: &str = ".opsheet.toml";

pub(crate) const DEFAULT_REGISTRY: &str = "ops/ops.toml";
pub(crate) const DEFAULT_PAGE: &str = "docs/op_matrix.md";
pub(crate) const DEFAULT_DATASETS: &str = "datasets/datasets.toml";
pub(crate) const DEFAULT_BENCH: &str = "bench/bench.toml";

/// A folder that has any of these files is a project's root.
pub(crate) const ROOT_FILES: [&str; 5] =
    [CONFIG, HIDDEN_CONFIG, DEFAULT_REGISTRY, DEFAULT_DATASETS, DEFAULT_BENCH];
