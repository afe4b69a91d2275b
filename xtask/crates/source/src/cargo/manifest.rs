//! Reading a `Cargo.toml`, also one for a later Cargo than `cargo_toml` knows.

use std::path::Path;

use opsheet_base::Result;
use opsheet_base::toml_file::{TomlFile, explain};
use serde::de::IgnoredAny;
use toml::{Table, Value};

/// Tables of `metadata` are other tools' business.
pub(super) type Manifest = cargo_toml::Manifest<IgnoredAny>;

/// Keys that gain values with Cargo's releases, and say nothing about the source.
const UNUSED: [&str; 4] = ["badges", "lints", "profile", "resolver"];

/// Later editions are read as this one.
const LATEST_EDITION: &str = "2024";

pub(super) fn read(file: &Path) -> Result<Manifest> {
    let mut manifest: Table = TomlFile::read(file)?.parse()?;
    simplify(&mut manifest);
    manifest.try_into().map_err(|error| explain(&error.to_string(), "").in_file(file))
}

fn simplify(table: &mut Table) {
    table.retain(|key, _| !UNUSED.contains(&key));
    if let Some(Value::String(edition)) = table.get_mut("edition")
        && edition.as_str() > LATEST_EDITION
    {
        LATEST_EDITION.clone_into(edition);
    }

    for name in ["lib", "package", "workspace"] {
        if let Some(Value::Table(inner)) = table.get_mut(name) {
            simplify(inner);
        }
    }
}
