//! Reads a folder as one model. Copies and variants of its weights are named in a warning, and not counted.

mod candidates;
mod copies;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use opsheet_base::{Result, paths};
use serde_json::Value;

use crate::input::{damaged, within};
use crate::model::{Format, Model, abbreviated_list, extension};
use crate::reader::{Reader, ShardSet};
use candidates::is_graph;
pub use candidates::is_weights;
use copies::{Contents, Names, Novelty};

pub(crate) const PIPELINE: &str = "model_index.json";
pub(crate) const ADAPTER: &str = "adapter_config.json";
pub(crate) const CONFIG: &str = "config.json";
pub(crate) const CONFIGS: [&str; 3] = [PIPELINE, ADAPTER, CONFIG];

/// The keys of configurations that are shown.
const SHOWN_KEYS: &[&str] = &[
    "_class_name",
    "_diffusers_version",
    "architectures",
    "base_model_name_or_path",
    "dtype",
    "lora_alpha",
    "model_type",
    "peft_type",
    "target_modules",
    "task_type",
    "torch_dtype",
    "transformers_version",
];

impl Reader<'_> {
    pub(crate) fn folder(&self, folder: &Path) -> Result<Model> {
        let mut model = Model::unknown("a folder");
        self.add_configs(&mut model, folder)?;
        let (candidates, others) = candidates::split(self, folder, &model)?;

        let mut read_files = BTreeSet::new();
        let mut left_out = Vec::new();
        let mut checked_sets = BTreeSet::new();
        let mut indexed_components = BTreeSet::new();
        let mut stale_shards = Vec::new();
        let mut counted = Contents::default();
        for candidate in &candidates {
            let file = &candidate.path;
            let name = paths::relative(file, folder);
            if read_files.contains(file) {
                continue;
            }
            // An index comes first, so a shard that it doesn't name is left from an earlier save.
            if ShardSet::of(file).is_some() && indexed_components.contains(&candidate.component) {
                stale_shards.push(file.clone());
                continue;
            }
            if let Some(set) = ShardSet::of(file)
                && checked_sets.insert(set)
            {
                set.check(self.store).map_err(within(&name))?;
            }

            let part = self.file(file).map_err(within(&name))?;
            if part.is_index && part.format.is_some() {
                indexed_components.insert(&candidate.component);
            }
            read_files.extend(part.files.iter().map(|shard| paths::folder(file).join(shard)));
            let novelty = if candidate.may_repeat_names {
                Novelty::Part
            } else {
                counted.add(&candidate.component, &part)
            };
            if novelty == Novelty::Part {
                self.count(&mut model, &name, part)?;
                continue;
            }

            model.add_globals(part.globals);
            if let (Novelty::Graph, Some(graph)) = (novelty, part.graph) {
                model.add_graph(graph);
            }
            left_out.push(name);
        }

        let others: Vec<_> =
            others.into_iter().chain(stale_shards).filter(|file| !read_files.contains(file)).collect();
        self.check_uncounted(&mut model, folder, &others);
        left_out
            .extend(others.iter().filter(|file| is_weights(file)).map(|file| paths::relative(file, folder)));
        if !left_out.is_empty() {
            model.warnings.push(format!(
                "the totals leave out other forms of the model: {}",
                abbreviated_list(&left_out)
            ));
        }

        if let Some(kind) = model.metadata.get("peft_type") {
            model.evidence = format!("a PEFT adapter of the type {kind}");
        }
        model.warnings.extend(self.doubts(folder, &model));
        Ok(model)
    }

    fn add_configs(&self, model: &mut Model, folder: &Path) -> Result<()> {
        for name in CONFIGS.into_iter().filter(|name| self.store.exists(&folder.join(name))) {
            let config = self.config(&folder.join(name)).map_err(within(name))?;
            for &key in SHOWN_KEYS.iter().filter(|&&key| !config[key].is_null()) {
                let shown = config[key].as_str().map_or_else(|| config[key].to_string(), str::to_owned);
                model.metadata.entry(key.into()).or_insert(shown);
            }
            model.configs.insert(name, config);
        }
        Ok(())
    }

    fn config(&self, path: &Path) -> Result<Value> {
        serde_json::from_str(&without_infinities(&self.json_text(path)?)).map_err(|error| {
            // It may be a pointer or a page, which have remedies of their own.
            self.shard(path).err().unwrap_or_else(|| damaged(format_args!("it isn't valid JSON: {error}")))
        })
    }

    fn count(&self, model: &mut Model, name: &str, mut part: Model) -> Result<()> {
        if let Some((subfolder, _)) = name.rsplit_once('/') {
            self.budget.spend_on_model(subfolder.len() as u64 * part.tensors.len() as u64)?;
            for tensor in &mut part.tensors {
                tensor.name = format!("{subfolder}/{}", tensor.name);
            }
        }

        if part.format.is_some() || part.globals.is_some() {
            model.absorb(name, part);
        } else if let Some(format) = Format::claimed_by(&extension(Path::new(name))) {
            return Err(within(name)(damaged(format_args!("it isn't in the {format} format"))));
        } else {
            model.warnings.push(format!("`{name}` is of no known format, and isn't counted"));
        }
        Ok(())
    }

    /// Reports the imports and the damage of the files that aren't counted, because a loader may still choose one.
    /// Their graphs are used if the counted weights have none.
    fn check_uncounted(&self, model: &mut Model, folder: &Path, others: &[PathBuf]) {
        let reader = Self::new(self.store);
        let lacks_graph = model.graph.is_none();
        let mut names = Names::default();
        let mut contents = Contents::default();
        let mut format = None;
        let mut graphs = Vec::new();

        for file in others {
            let name = paths::relative(file, folder);
            let may_supply_graph =
                lacks_graph && is_weights(file) && (!is_graph(file) || names.add(Path::new(&name)));
            if !self.store.should_read_uncounted(file, may_supply_graph) {
                continue;
            }
            let mut other = match reader.file(file) {
                Ok(other) => other,
                Err(error) => {
                    model.warnings.push(format!("`{name}`: {}", error.cause()));
                    continue;
                }
            };

            model.add_globals(other.globals.take());
            let is_wanted = may_supply_graph
                && other.graph.is_some()
                && *format.get_or_insert(other.format) == other.format;
            if is_wanted
                && contents.add(Path::new(""), &other) != Novelty::Copy
                && let Some(graph) = other.graph
            {
                model.add_graph(graph);
                graphs.push(name);
            }
        }

        if !graphs.is_empty() {
            model.warnings.push(format!("the operators are those of {}", abbreviated_list(&graphs)));
        }
    }

    fn doubts(&self, folder: &Path, model: &Model) -> Vec<String> {
        let mut doubts = Vec::new();
        if model.configs.is_empty() {
            doubts.push("it has no model's configuration; `--recursive` tells what each file is".into());
        } else if model.files.is_empty() {
            doubts.push("it has no weights".into());
        }

        for name in components(model) {
            let has_weights = || {
                model.files.iter().any(|file| file.split_once('/').is_some_and(|(first, _)| first == name))
            };
            if !self.store.is_folder(&folder.join(name)) {
                doubts.push(format!("the pipeline's `{name}` has no folder"));
            } else if self.store.exists(&folder.join(name).join(CONFIG)) && !has_weights() {
                doubts.push(format!("the pipeline's `{name}` has no weights"));
            }
        }
        doubts
    }
}

/// The names of a pipeline's parts, which are those of their folders.
fn components(model: &Model) -> impl Iterator<Item = &str> {
    let entries = model.configs.get(PIPELINE).and_then(Value::as_object).into_iter().flatten();
    entries
        .filter(|(name, class)| class[1].is_string() && !name.contains(['/', '\\', '.']))
        .map(|(name, _)| name.as_str())
}

/// Replaces `NaN` and `Infinity` with `null`. Python writes them, but they aren't valid JSON.
fn without_infinities(json: &str) -> String {
    let mut text = String::new();
    let mut is_quoted = false;
    for piece in json.split_inclusive('"') {
        if is_quoted {
            text += piece;
        } else {
            text += &piece.replace("-Infinity", "null").replace("Infinity", "null").replace("NaN", "null");
        }

        let backslashes = piece.bytes().rev().skip(1).take_while(|&byte| byte == b'\\').count();
        is_quoted ^= backslashes % 2 == 0;
    }
    text
}
