//! Dataset registries for the training frameworks that declare their own datasets.

use std::path::Path;

use opsheet_base::toml_file::quoted;
use opsheet_base::{Error, Result};

/// Each framework: its recipe's name, its hub, and for each layout its `dataset_info.json` and its folder of Python.
const FRAMEWORKS: [(&str, &str, &[Layout]); 2] = [
    (
        "ms-swift",
        "modelscope",
        &[
            ("swift/dataset/data/dataset_info.json", Some("swift/dataset/dataset")),
            ("swift/llm/dataset/data/dataset_info.json", Some("swift/llm/dataset/dataset")),
        ],
    ),
    ("llama-factory", "huggingface", &[("data/dataset_info.json", None)]),
];

type Layout = (&'static str, Option<&'static str>);

/// The registry for a checkout. Nothing if the name is no framework's.
pub(super) fn registry(name: &str, root: &Path) -> Option<Result<String>> {
    let (name, hub, layouts) = FRAMEWORKS.into_iter().find(|(own, ..)| own.eq_ignore_ascii_case(name))?;
    let Some((json, python)) = layouts.iter().find(|(json, _)| root.join(json).is_file()) else {
        let releases = if name == "ms-swift" { " 3 or 4" } else { "" };
        let cause = format!("this is no checkout of {name}{releases}: it has no {}", layouts[0].0);
        return Some(Err(Error::new(cause).in_file(root)));
    };

    let key = |key: &str, path: &str| format!("{key} = {}\n", quoted(&format!("../{path}")));
    let python = python.map(|folder| key("python", folder)).unwrap_or_default();
    let json = key("json", json);
    // Its users choose a dataset by its name, and not by an id.
    let table = if name == "llama-factory" { "table.names = true\n" } else { "" };
    Some(Ok(format!(
        "tokenizer = \"Qwen/Qwen2.5-7B-Instruct\"\nhub = \"{hub}\"\n{table}\n[[framework]]\n{json}{python}"
    )))
}
