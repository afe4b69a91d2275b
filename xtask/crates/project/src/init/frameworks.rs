//! Dataset registries for the training frameworks that declare their own datasets.

use std::path::Path;

use opsheet_base::toml_file::quoted;
use opsheet_base::{Error, Result};

struct Framework {
    /// The name that `--recipe` takes.
    name: &'static str,
    hub: &'static str,
    /// Where its releases declare their datasets, newest first.
    layouts: &'static [Layout],
}

struct Layout {
    /// The path of `dataset_info.json`.
    json: &'static str,
    /// The folder of the declarations in Python.
    python: Option<&'static str>,
}

const FRAMEWORKS: [Framework; 2] = [
    Framework {
        name: "ms-swift",
        hub: "modelscope",
        layouts: &[
            Layout { json: "swift/dataset/data/dataset_info.json", python: Some("swift/dataset/dataset") },
            Layout {
                json: "swift/llm/dataset/data/dataset_info.json",
                python: Some("swift/llm/dataset/dataset"),
            },
        ],
    },
    Framework {
        name: "llama-factory",
        hub: "huggingface",
        layouts: &[Layout { json: "data/dataset_info.json", python: None }],
    },
];

/// The registry for a framework's checkout, or `None` if no framework has this name.
pub(super) fn registry(name: &str, root: &Path) -> Option<Result<String>> {
    let Framework { name, hub, layouts } =
        FRAMEWORKS.into_iter().find(|framework| framework.name.eq_ignore_ascii_case(name))?;
    let Some(layout) = layouts.iter().find(|layout| root.join(layout.json).is_file()) else {
        let releases = if name == "ms-swift" { " 3 or 4" } else { "" };
        let cause = format!("this isn't a checkout of {name}{releases}: it has no {}", layouts[0].json);
        return Some(Err(Error::new(cause).in_file(root)));
    };

    let key = |key: &str, path: &str| format!("{key} = {}\n", quoted(&format!("../{path}")));
    let python = layout.python.map(|folder| key("python", folder)).unwrap_or_default();
    let json = key("json", layout.json);
    // LLaMA-Factory's users choose a dataset by its name, and not by an id.
    let table = if name == "llama-factory" { "table.names = true\n" } else { "" };
    Some(Ok(format!(
        "tokenizer = \"Qwen/Qwen2.5-7B-Instruct\"\nhub = \"{hub}\"\n{table}\n[[framework]]\n{json}{python}"
    )))
}
