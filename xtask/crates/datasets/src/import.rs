//! Converting another tool's `dataset_info.json` to a registry.

mod figures;
mod llama_factory;
mod ms_swift;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use opsheet_base::toml_file::{TomlFile, quoted, quoted_list};
use opsheet_base::{Error, Result, paths, text};
use serde_json::{Map, Value};

use crate::fingerprint::is_tokenizer;
use crate::registry::{Dataset, Registry, Role};
pub use figures::{Published, published};

/// A registry's text, and what couldn't be carried over.
#[derive(Debug)]
pub struct Imported {
    /// The registry.
    pub toml: String,
    /// How many datasets it has.
    pub datasets: usize,
    /// Whether any of them has a local path.
    pub has_paths: bool,
    /// Each loss, with the name of its dataset.
    pub losses: Vec<(String, String)>,
}

/// One of another tool's datasets.
pub(crate) struct Converted {
    pub(crate) name: String,
    /// The dataset, or the reason why a registry can't express it.
    pub(crate) dataset: Result<Dataset, String>,
    /// Its keys as TOML.
    keys: Vec<String>,
    losses: Vec<String>,
}

/// One dataset or subset as it is converted.
struct Entry {
    /// The keys that haven't been looked at.
    unread: Map<String, Value>,
    /// The registry's keys, with their values as TOML.
    keys: Vec<(&'static str, String)>,
    columns: BTreeMap<Role, Vec<String>>,
    losses: Vec<String>,
}

/// Converts ms-swift's list or LLaMA-Factory's object. Local paths become relative to the folder `base`.
///
/// # Errors
/// When the file is neither.
pub fn import(file: &Path, tokenizer: &str, base: &Path) -> Result<Imported> {
    let toml = format!("tokenizer = {}\n", quoted(&tokenizer_from(base, tokenizer)));
    let mut imported = Imported { toml, datasets: 0, has_paths: false, losses: Vec::new() };
    let mut names = HashSet::new();

    for (converted, number) in of_json(file, base)?.into_iter().zip(1..) {
        let Converted { name, dataset, mut keys, mut losses } = converted;
        match dataset {
            Ok(dataset) => {
                if !names.insert(name.clone()) {
                    let other = format!("{name} ({number})");
                    losses.push(format!("its name is taken, so it is called `{other}`"));
                    keys.retain(|key| !key.starts_with("name ="));
                    keys.insert(0, format!("name = {}", quoted(&other)));
                }
                imported.toml += &table(&keys);
                imported.datasets += 1;
                imported.has_paths |= dataset.is_local();
            }
            Err(cause) => losses.push(format!("it is left out: {cause}")),
        }
        imported.losses.extend(losses.into_iter().map(|loss| (name.clone(), loss)));
    }

    if imported.datasets == 0 {
        let error = Error::new("this has no dataset of ms-swift's or LLaMA-Factory's `dataset_info.json`")
            .in_file(file);
        return Err(match imported.losses.last() {
            Some((name, loss)) => error.help(format_args!("{name}: {loss}")),
            None => error,
        });
    }
    Ok(imported)
}

/// The entries of either tool's `dataset_info.json`.
pub(crate) fn of_json(file: &Path, base: &Path) -> Result<Vec<Converted>> {
    let json = serde_json::from_str(&text::read(file)?)
        .map_err(|error| Error::new(format_args!("this isn't valid JSON: {error}")).at(file, error.line()))?;
    let relocate = |path: &str| relocated(path, file, base);

    let mut entries = Vec::new();
    match json {
        Value::Array(list) => {
            for (value, number) in list.into_iter().zip(1..) {
                entries.push(ms_swift::convert(value, &relocate).converted(format!("entry {number}")));
            }
        }
        Value::Object(named) => {
            for (name, value) in named {
                entries.push(llama_factory::convert(value, &name, &relocate).converted(name));
            }
        }
        _ => {}
    }
    Ok(entries)
}

/// The argument of one of ms-swift's calls of `register_dataset`.
pub(crate) fn of_call(argument: Value, file: &Path, base: &Path) -> Result<Converted> {
    let entry = ms_swift::convert(ms_swift::as_listed(argument)?, &|path| relocated(path, file, base));
    Ok(entry.converted("a dataset".into()))
}

/// Makes a path that is relative to `file` relative to `base` instead.
fn relocated(path: &str, file: &Path, base: &Path) -> String {
    if Path::new(path).is_absolute() {
        path.to_owned()
    } else {
        paths::relative(&paths::folder(file).join(path), base)
    }
}

fn table(keys: &[String]) -> String {
    format!("\n[[dataset]]\n{}\n", keys.join("\n"))
}

/// Makes a tokenizer's path relative to `base`, if it is found only from the current folder.
fn tokenizer_from(base: &Path, tokenizer: &str) -> String {
    let path = Path::new(tokenizer);
    if is_tokenizer(path) && !is_tokenizer(&paths::clean(&base.join(path))) {
        paths::relative(path, base)
    } else {
        tokenizer.to_owned()
    }
}

impl Entry {
    fn new(value: Value) -> Self {
        let unread = if let Value::Object(keys) = value { keys } else { Map::new() };
        Self { unread, keys: Vec::new(), columns: BTreeMap::new(), losses: Vec::new() }
    }

    /// Takes a key if `read` understands its value. Otherwise it stays, and is reported.
    fn take<T>(&mut self, key: &str, read: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
        let found = read(self.unread.get(key)?)?;
        self.unread.remove(key);
        Some(found)
    }

    fn text(&mut self, key: &str) -> Option<String> {
        self.take(key, |value| value.as_str().map(str::to_owned))
    }

    fn copy_text(&mut self, from: &str, to: &'static str) {
        if let Some(text) = self.text(from) {
            self.keys.push((to, quoted(&text)));
        }
    }

    fn copy_list(&mut self, from: &str, to: &'static str) {
        if let Some(items) = self.take(from, as_strings)
            && !items.is_empty()
        {
            self.keys.push((to, quoted_list(items)));
        }
    }

    /// Takes an object whose values are texts.
    fn pairs(&mut self, key: &str) -> Vec<(String, String)> {
        self.take(key, as_string_pairs).unwrap_or_default()
    }

    fn map(&mut self, role: Role, column: String) {
        self.columns.entry(role).or_default().push(column);
    }

    /// Checks the entry by reading it back as a registry. `label` is its name if that fails.
    fn converted(self, label: String) -> Converted {
        let has_script = self.unread.contains_key("script_url");
        let (keys, losses) = self.finish();
        let registry = Registry::of(&TomlFile::new("", format!("tokenizer = ''{}", table(&keys))));
        let dataset = match registry {
            Ok(mut registry) => Ok(registry.datasets.remove(0)),
            Err(_) if has_script => Err("a loading script gives its rows, and opsheet runs none".to_owned()),
            Err(error) => Err(error.cause().to_owned()),
        };
        let name = dataset.as_ref().map_or(label, |dataset| dataset.name().to_owned());

        Converted { name, dataset, keys, losses }
    }

    /// Its keys as TOML, and all that was lost.
    fn finish(mut self) -> (Vec<String>, Vec<String>) {
        let mut columns = Vec::new();
        for (role, names) in &self.columns {
            let value = if let [only] = &names[..] { quoted(only) } else { quoted_list(names) };
            columns.push(format!("{} = {value}", role.key()));
        }
        if !columns.is_empty() {
            self.keys.push(("columns", format!("{{ {} }}", columns.join(", "))));
        }

        for (key, value) in &self.unread {
            if !value.is_null() {
                let start: String = value.to_string().chars().take(80).collect();
                self.losses.push(format!("`{key}` has no counterpart: {start}"));
            }
        }

        let lines = self.keys.iter().map(|(key, value)| format!("{key} = {value}")).collect();
        (lines, self.losses)
    }
}

/// Reads a list of strings, or a single string as a list of one.
fn as_strings(value: &Value) -> Option<Vec<String>> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().map(|item| item.as_str().map(str::to_owned)).collect()
}

/// Reads an object whose values are strings, and leaves out those that are null.
fn as_string_pairs(value: &Value) -> Option<Vec<(String, String)>> {
    let mut pairs = Vec::new();
    for (key, text) in value.as_object()? {
        if !text.is_null() {
            pairs.push((key.clone(), text.as_str()?.to_owned()));
        }
    }
    Some(pairs)
}
