//! Converting another tool's `dataset_info.json` to a registry.

mod llama_factory;
mod ms_swift;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use opsheet_base::toml_file::{TomlFile, quoted, quoted_list};
use opsheet_base::{Error, Result, paths, text};
use serde_json::{Map, Value};

use crate::fingerprint::is_tokenizer;
use crate::registry::{Registry, Role};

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
    let json = serde_json::from_str(&text::read(file)?)
        .map_err(|error| Error::new(format_args!("this isn't valid JSON: {error}")).at(file, error.line()))?;
    let entries: Vec<(Option<String>, Value)> = match json {
        Value::Array(list) => list.into_iter().map(|entry| (None, entry)).collect(),
        Value::Object(named) => named.into_iter().map(|(name, entry)| (Some(name), entry)).collect(),
        _ => Vec::new(),
    };
    let relocate = |path: &str| {
        if Path::new(path).is_absolute() {
            path.to_owned()
        } else {
            paths::relative(&paths::folder(file).join(path), base)
        }
    };
    let header = format!("tokenizer = {}\n", quoted(&tokenizer_from(base, tokenizer)));
    let (mut imported, mut names) = (
        Imported { toml: header.clone(), datasets: 0, has_paths: false, losses: Vec::new() },
        HashSet::new(),
    );
    for (position, (key, value)) in entries.into_iter().enumerate() {
        let mut entry = Entry::new(value);
        match &key {
            Some(name) => llama_factory::convert(&mut entry, name, &relocate),
            None => ms_swift::convert(&mut entry, &relocate),
        }
        let (keys, mut losses) = entry.finish();
        let mut table = format!("\n[[dataset]]\n{}\n", keys.join("\n"));
        let mut name = key.unwrap_or_else(|| format!("entry {}", position + 1));
        match Registry::of(&TomlFile::new("", format!("{header}{table}"))) {
            Ok(registry) => {
                registry.datasets[0].name().clone_into(&mut name);
                if !names.insert(name.clone()) {
                    let other = format!("{name} ({})", position + 1);
                    losses.push(format!("its name is taken, so it is called `{other}`"));
                    let others = keys.iter().filter(|key| !key.starts_with("name ="));
                    table = others
                        .fold(format!("\n[[dataset]]\nname = {}\n", quoted(&other)), |table, key| {
                            table + key + "\n"
                        });
                }
                imported.toml += &table;
                imported.datasets += 1;
                imported.has_paths |= registry.datasets[0].is_local();
            }
            Err(error) => losses.push(format!("it is left out: {}", error.cause())),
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
