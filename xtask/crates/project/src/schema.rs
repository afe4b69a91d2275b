//! The JSON Schemas of the TOML files, derived from the types that read them. The tool has them as text, so only the test
//! that keeps that text true compiles this.

/// Each schema, under the name of its file without `.toml`.
pub fn all() -> [(&'static str, schemars::Schema); 4] {
    [
        ("bench", opsheet_bench::config::json_schema()),
        ("datasets", opsheet_datasets::registry::json_schema()),
        ("ops", opsheet_ops::internal::json_schema()),
        ("opsheet", opsheet_base::toml_file::schema_of::<crate::config::Config>()),
    ]
}
