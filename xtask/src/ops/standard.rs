//! `ops standard`: the list of ONNX's operators, built in or from an installed onnx.

use std::ffi::OsStr;

use anyhow::{Context, Result, ensure};
use opsheet_base::text::printable;
use xshell::{Shell, cmd};

const PROGRAM: &str = r#"
import collections, onnx.defs
schemas = collections.defaultdict(list)
for schema in onnx.defs.get_all_schemas_with_history():
    schemas[schema.domain or "ai.onnx", schema.name].append(schema)
print("domain", "operator", "versions", "deprecated", sep="\t")
for (domain, name), history in sorted(schemas.items()):
    history.sort(key=lambda schema: schema.since_version)
    if domain in ("ai.onnx", "ai.onnx.ml"):
        versions = ",".join(str(schema.since_version) for schema in history)
        print(domain, name, versions, "yes" if history[-1].deprecated else "no", sep="\t")
"#;

/// The list as the onnx package of an interpreter has it.
pub(super) fn regenerate(python: &OsStr) -> Result<String> {
    let shell = Shell::new()?;
    // Isolated, so that a folder named `onnx` here isn't taken for the package.
    let output = cmd!(shell, "{python} -I -c {PROGRAM}").quiet().ignore_status().output();
    let output =
        output.ok().with_context(|| format!("can't run `{}`", printable(&python.to_string_lossy())))?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "can't list onnx's operators: {}",
        printable(said.lines().last().unwrap_or_default())
    );
    Ok(String::from_utf8(output.stdout)?.replace("\r\n", "\n"))
}
