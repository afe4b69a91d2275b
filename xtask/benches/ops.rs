//! Times `opsheet ops` beside rustfmt, on a published runtime and on generated ones of growing size.

mod timing;

use std::fmt::Write as _;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    timing::print_header("rustfmt")?;

    let rten = opsheet_source::cargo::Published::parse("rten@0.28.0").context("a valid name")?.fetch()?;
    let recipe = opsheet_ops::internal::recipe_text("rten")?;
    compare("rten 0.28.0", recipe, &rten, scratch.path())?;

    for operators in [200, 2_000, 20_000] {
        let folder = scratch.path().join(operators.to_string());
        generate(&folder, operators)?;
        compare(
            &format!("{operators} generated operators"),
            "[[rule]]\nmatch = 'node.op_type'\nfunction = 'run'",
            &folder,
            scratch.path(),
        )?;
    }
    Ok(())
}

fn compare(name: &str, registry: &str, source: &Path, scratch: &Path) -> Result<()> {
    let file = scratch.join("ops.toml");
    fs::write(&file, registry)?;
    let arguments =
        ["ops".as_ref(), "--registry".as_ref(), file.as_os_str(), "--source".as_ref(), source.as_os_str()];
    timing::compare(name, &arguments, || {
        timing::seconds(
            Command::new("rustfmt").args(["--emit=stdout", "--edition=2024"]).arg(source.join("src/lib.rs")),
        )
    })
}

/// Writes a runtime that could make a reader take quadratic time: it has a module for each operator, all imported by
/// globs, and a shared helper that matches on every name again.
fn generate(folder: &Path, operators: usize) -> Result<()> {
    fs::create_dir_all(folder.join("src"))?;
    let mut modules = String::new();
    let mut arms = String::new();
    let mut limits = String::new();
    for index in 0..operators {
        writeln!(modules, "mod m{index};\npub use m{index}::*;")?;
        writeln!(arms, "\"Op{index}\" => op{index}(node),")?;
        writeln!(limits, "\"Op{index}\" => ensure!(node.rank < 5, \"Op{index} only supports four axes\"),")?;
        let module = format!(
            "use crate::*;\nconst MAX: usize = {index};\n\
             pub fn op{index}(node: &Node) -> Result<()> {{ common(node)?; check(node) }}\n\
             fn check(node: &Node) -> Result<()> {{ ensure!(node.size <= MAX, \"sizes over {{MAX}} are unsupported\"); Ok(()) }}\n"
        );
        fs::write(folder.join(format!("src/m{index}.rs")), module)?;
    }

    let dispatch = |name: &str, arms: &str| {
        format!(
            "pub fn {name}(node: &Node) -> Result<()> {{ match node.op_type.as_str() {{\n{arms} _ => todo!() }} }}\n"
        )
    };

    Ok(fs::write(
        folder.join("src/lib.rs"),
        modules + &dispatch("run", &arms) + &dispatch("common", &limits),
    )?)
}
