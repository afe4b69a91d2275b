//! Moving a checkout of ms-swift or LLaMA-Factory over.

use opsheet_datasets::registry::Registry;
use serde_json::json;

use super::with_model;
use crate::{Project, has_all};

const FILE: &str = "datasets/datasets.toml";
const PAGE: &str = "docs/datasets.md";
const MODULE: &str = "swift/dataset/dataset/llm.py";
const SOURCE: &str = "
from ..register import DatasetMeta, SubsetDataset, register_dataset

class Cleaner(ResponsePreprocessor):
    def preprocess(self, row): ...

subsets = []
for name in ['a', 'b']:
    subsets.append(SubsetDataset(subset=f'{name}_v1'))
subsets += [SubsetDataset(name='own', subset='c', preprocess_func=AutoPreprocessor())]

TAGS = ['chat']
register_dataset(DatasetMeta('m/looped', subsets=subsets, preprocess_func=ResponsePreprocessor(columns={'q': 'query'})))
register_dataset(DatasetMeta(ms_dataset_id='m/coded', preprocess_func=Cleaner(), tags=TAGS + ['🔥']))
";
const PUBLISHED: &str = "# 数据集\n<!-- opsheet:begin datasets -->
| Dataset ID | Subset Name | Dataset Size | Statistic (token) | Tags | HF Dataset ID |
| - | - | - | - | - | - |
|[m/coded](https://modelscope.cn/datasets/m/coded)|default|48818|157.2±93.2, min=27, max=1009|chat|-|
|[m/gone](https://modelscope.cn/datasets/m/gone)|default|5|1.0±0.0, min=1, max=1|-|-|
<!-- opsheet:end datasets -->\nThe end\n";

fn swift() -> Project {
    let project = with_model();
    let listed = json!([{"ms_dataset_id": "m/listed", "hf_dataset_id": "h/listed", "huge_dataset": true}]);
    project.write("swift/dataset/data/dataset_info.json", listed.to_string()).write(MODULE, SOURCE);
    project.run("init --recipe ms-swift").exits(0).says(&["wrote datasets/datasets.toml"]);
    project.write(FILE, project.read(FILE).replace("Qwen/Qwen2.5-7B-Instruct", "../model"));
    project
}

#[test]
fn datasets_are_read_where_they_are_declared_and_the_check_sees_a_change() {
    let project = swift();
    project
        .run("docs")
        .exits(0)
        .says(&["3 datasets", "no figure for 1 of the datasets, whose rows are changed by code"]);
    has_all(
        &project.read(PAGE),
        &["| default | - | - | chat, 🔥 |", "| default | huge dataset |", "| a_v1<br>b_v1<br>own |"],
    );

    project.write(MODULE, SOURCE.replace("['a', 'b']", "['a']")).run("docs --check").exits(1);
}

#[test]
fn a_subset_has_its_own_columns_or_else_those_of_its_dataset() {
    let registry =
        Registry::read_with(&swift().root.join(FILE), opsheet_ops::internal::declarations).unwrap();
    let mappings: Vec<_> = registry.datasets[2].parts().iter().map(|part| part.columns.len()).collect();
    assert_eq!(mappings, [1, 1, 0]);
}

#[test]
fn a_declaration_that_cannot_be_read_is_an_error_at_its_line() {
    let project = swift();
    for (more, error) in [
        (
            "for name in names():\n    register_dataset(DatasetMeta(name))",
            "llm.py:15: it can't be told when this calls",
        ),
        (
            "register_dataset(DatasetMeta(os.environ['ID']))",
            "llm.py:15: `ms_dataset_id` is known only when the code runs",
        ),
        (
            "subsets.sort()\nregister_dataset(DatasetMeta('m/x', subsets=subsets))",
            "llm.py:16: `subsets` is known only",
        ),
        (
            "same = subsets\nsame.append('d')\nregister_dataset(DatasetMeta('m/x', subsets=subsets))",
            "llm.py:17: `subsets` is known only",
        ),
        (
            "def add(): subsets.append('d')\nadd()\nregister_dataset(DatasetMeta('m/x', subsets=subsets))",
            "llm.py:17: `subsets` is known only",
        ),
        (
            "meta = DatasetMeta('m/x')\nmeta.preprocess_func = Cleaner()\nregister_dataset(meta)",
            "llm.py:17: ",
        ),
        (
            "from swift import register_dataset as add",
            "llm.py:15: calls of `register_dataset` under another name",
        ),
    ] {
        project.write(MODULE, format!("{SOURCE}{more}")).refuses("docs", &[error]);
    }
}

#[cfg(unix)]
#[test]
fn published_figures_are_carried_over_and_measured_again_only_on_request() {
    let project = swift();
    project
        .write("opsheet.toml", "[[datasets]]\noutputs = [{ path = 'zh.md', marker = 'datasets' }]")
        .write("zh.md", PUBLISHED);
    project.refuses("docs --force", &["the figures of 1 dataset", "datasets import --figures zh.md"]);

    project.run("datasets import --figures zh.md").exits(0).says(&[
        "1 figure carried over",
        "zh.md:6",
        "`m/gone`",
    ]);
    project.run("docs").exits(0);
    project.run("docs --check").exits(0);
    has_all(&project.read("zh.md"), &["| 48818 | 157.2±93.2, min=27, max=1009 (carried over) |", "The end"]);
    project.write(MODULE, SOURCE.replace("'m/coded',", "'m/coded', split=['test'],"));
    project.refuses("docs", &["the figures of 1 dataset", "`m/coded`", "datasets update NAME"]);
    project
        .run("datasets import --figures zh.md")
        .exits(0)
        .says(&["splits of `m/coded` have changed", "0 figures"]);
    project.write(MODULE, SOURCE.replace("'m/coded',", "'m/coded', huge_dataset=True,"));
    project.run("docs --check").exits(1);
    project.write(MODULE, SOURCE);
    project.run("datasets update m/coded").exits(2).says(&["its rows are changed by Cleaner", "`command`"]);

    project.write("datasets/rows.jsonl", r#"{"query": "abc"}"#);
    project.write(FILE, project.read(FILE) + "[[override]]\nname = 'm/coded'\ncommand = 'cat rows.jsonl'");
    project.run("docs").exits(0);
    has_all(&project.read("zh.md"), &["(carried over)"]);
    project.run("datasets update m/coded").exits(0).says(&["measured m/coded: 1 counted"]);
    has_all(&project.read("zh.md"), &["| 1 | 3.0±0.0, min=3, max=3 (prompts only) |"]);
    project.run("docs --check").exits(0);
}

#[test]
fn a_figure_is_not_carried_over_to_other_subsets() {
    let project = swift();
    project
        .write(MODULE, SOURCE.replace("'m/coded',", "'m/coded', subsets=['more'],"))
        .write("zh.md", PUBLISHED);
    project
        .run("datasets import --figures zh.md")
        .exits(0)
        .says(&["`m/coded` has other subsets", "0 figures"]);
}

#[test]
fn a_figure_that_cannot_be_measured_again_stays_on_the_page() {
    let project = with_model();
    let registry = "tokenizer = '../model'\n[[dataset]]\nmodelscope = 'a/b'\npath = 'rows.jsonl'\n";
    project.write(FILE, registry).write("datasets/rows.jsonl", r#"{"text": "abc"}"#);
    project.run("docs").exits(0);

    project.write(FILE, format!("{registry}preprocessor = 'Cleaner'"));
    project.refuses("docs", &["datasets import --figures"]);
    project.run(&format!("datasets import --figures {PAGE}")).exits(0);
    project.run("docs").exits(0);
    has_all(&project.read(PAGE), &["| 1 | 3.0±0.0, min=3, max=3 (carried over) |"]);
}

#[test]
fn llama_factory_reads_only_the_columns_that_an_entry_names() {
    let project = with_model();
    project.refuses("init --recipe llama-factory", &["it has no data/dataset_info.json"]);
    project.write(
        "data/dataset_info.json",
        json!({
            "a": {"file_name": "a.json"},
            "b": {"script_url": "b"},
            "c": {"file_name": "c.json", "columns": {"prompt": "instruction", "response": "output"}},
            "d": {"ms_hub_url": "o/d"},
        })
        .to_string(),
    );
    project.write("data/a.json", r#"[{"instruction": "1", "output": "22", "system": "4444"}]"#);
    project.write("data/c.json", r#"[{"instruction": "1", "input": "4444", "output": "1"}]"#);
    project.run("init --recipe llama-factory").exits(0);

    project.write(FILE, project.read(FILE).replace("Qwen/Qwen2.5-7B-Instruct", "../model"));
    project.run("docs").exits(0).says(&["`b` is left out: a loading script"]);
    has_all(&project.read(PAGE), &["| a | - | 1 | 3.0", "| c | - | 1 | 2.0", "| d<br>[o/d]("]);
}
