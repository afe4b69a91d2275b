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
    /// Or why it can't be one of a registry.
    pub(crate) dataset: Result<Dataset, String>,
    /// Its keys as TOML.
    keys: Vec<String>,
    losses: Vec<String>,
}

/// One dataset or subset as it is converted.
struct Entry {
    /// The keys that haven't been looked at.
    rest: Map<String, Value>,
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

    for (Converted { name, dataset, mut keys, mut losses }, number) in
        of_json(file, base)?.into_iter().zip(1..)
    {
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

    let mut all = Vec::new();
    match json {
        Value::Array(list) => {
            for (value, number) in list.into_iter().zip(1..) {
                all.push(ms_swift::convert(value, &relocate).converted(format!("entry {number}")));
            }
        }
        Value::Object(named) => {
            for (name, value) in named {
                all.push(llama_factory::convert(value, &name, &relocate).converted(name));
            }
        }
        _ => {}
    }
    Ok(all)
}

/// The argument of one of ms-swift's calls of `register_dataset`.
pub(crate) fn of_call(argument: Value, file: &Path, base: &Path) -> Result<Converted> {
    let entry = ms_swift::convert(ms_swift::as_listed(argument)?, &|path| relocated(path, file, base));
    Ok(entry.converted("a dataset".into()))
}

/// A path that a file gives, from `base`.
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

/// A tokenizer that is found only from the current folder, as a path from `base`. Any other as it is.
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
        let rest = if let Value::Object(keys) = value { keys } else { Map::new() };
        Self { rest, keys: Vec::new(), columns: BTreeMap::new(), losses: Vec::new() }
    }

    /// Takes a key if `read` understands its value. Otherwise it stays, and is reported.
    fn take<T>(&mut self, key: &str, read: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
        let found = read(self.rest.get(key)?)?;
        self.rest.remove(key);
        Some(found)
    }

    fn text(&mut self, key: &str) -> Option<String> {
        self.take(key, |value| value.as_str().map(str::to_owned))
    }

    fn copy_text(&mut self, from: &str, to: &'static str) {
        let found = self.text(from);
        self.keys.extend(found.map(|text| (to, quoted(&text))));
    }

    fn copy_list(&mut self, from: &str, to: &'static str) {
        let texts = |value: &Value| {
            value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice)
                .iter()
                .map(|item| item.as_str().map(str::to_owned))
                .collect()
        };
        let found: Option<Vec<_>> = self.take(from, texts);
        self.keys.extend(found.filter(|items| !items.is_empty()).map(|items| (to, quoted_list(items))));
    }

    /// Takes an object whose values are texts.
    fn pairs(&mut self, key: &str) -> Vec<(String, String)> {
        let read = |value: &Value| {
            value
                .as_object()?
                .iter()
                .filter(|(_, text)| !text.is_null())
                .map(|(key, text)| Some((key.clone(), text.as_str()?.to_owned())))
                .collect()
        };
        self.take(key, read).unwrap_or_default()
    }

    fn map(&mut self, role: Role, column: String) {
        self.columns.entry(role).or_default().push(column);
    }

    /// `label` stands for its name, if it has none.
    fn converted(self, label: String) -> Converted {
        let has_script = self.rest.contains_key("script_url");
        let (keys, losses) = self.finish();
        let registry = Registry::of(&TomlFile::new("", format!("tokenizer = ''{}", table(&keys))));
        let dataset = registry.map(|mut registry| registry.datasets.remove(0)).map_err(|error| {
            if has_script { "a loading script gives its rows, and opsheet runs none" } else { error.cause() }
                .to_owned()
        });
        let name = dataset.as_ref().map_or(label, |dataset| dataset.name().to_owned());

        Converted { name, dataset, keys, losses }
    }

    /// Its keys as TOML, and all that was lost.
    fn finish(mut self) -> (Vec<String>, Vec<String>) {
        let columns = self.columns.iter().map(|(role, names)| match &names[..] {
            [only] => format!("{} = {}", role.key(), quoted(only)),
            _ => format!("{} = {}", role.key(), quoted_list(names)),
        });
        self.keys.extend(
            (!self.columns.is_empty())
                .then(|| ("columns", format!("{{ {} }}", columns.collect::<Vec<_>>().join(", ")))),
        );
        let unused = self.rest.iter().filter(|(_, value)| !value.is_null());
        self.losses.extend(unused.map(|(key, value)| {
            format!("`{key}` has no counterpart: {}", value.to_string().chars().take(80).collect::<String>())
        }));
        (self.keys.iter().map(|(key, value)| format!("{key} = {value}")).collect(), self.losses)
    }
}
