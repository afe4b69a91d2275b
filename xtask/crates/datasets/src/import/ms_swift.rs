//! ms-swift's entries, whose `columns` map each column to its new name.

use opsheet_base::toml_file::quoted;
use opsheet_base::{Error, Result};
use serde_json::{Map, Value, json};

use super::Entry;
use crate::registry::Role;

/// The key under which a Python object has its class.
const CLASS_KEY: &str = "()";
/// The preprocessors that only rename columns and detect the layout.
const PLAIN_PREPROCESSORS: [&str; 4] =
    ["AlpacaPreprocessor", "AutoPreprocessor", "MessagesPreprocessor", "ResponsePreprocessor"];
/// The keys of an entry that make its preprocessor.
const PREPROCESSOR_KEYS: [&str; 3] = ["columns", "messages", "preprocessor"];

pub(super) fn convert(value: Value, relocate: &dyn Fn(&str) -> String) -> Entry {
    let mut entry = Entry::new(value);
    let texts = [
        ("dataset_name", "name"),
        ("ms_dataset_id", "modelscope"),
        ("hf_dataset_id", "hf"),
        ("hf_revision", "revision"),
        ("ms_revision", "modelscope_revision"),
    ];
    for (from, to) in texts {
        entry.copy_text(from, to);
    }
    match entry.text("dataset_path") {
        Some(path) => entry.keys.push(("path", quoted(&relocate(&path)))),
        None => entry.copy_list("split", "splits"),
    }

    let mut preprocessor = add_subsets(&mut entry);
    entry.copy_list("tags", "tags");
    let is_huge =
        entry.take("huge_dataset", |value| value.as_bool().or_else(|| value.as_str()?.parse().ok()));
    if is_huge == Some(true) {
        entry.keys.push(("huge", "true".into()));
    }
    // The help text is taken so that it isn't reported as lost.
    entry.text("help");

    preprocessor = add_preprocessing(&mut entry).or(preprocessor).or_else(|| entry.text("loader"));
    if let Some(name) = preprocessor {
        entry.keys.push(("preprocessor", quoted(&name)));
    }
    entry
}

/// Adds the subsets, and returns the first of their preprocessors that a column mapping can't express.
fn add_subsets(entry: &mut Entry) -> Option<String> {
    let mut subsets = entry.take("subsets", |value| value.as_array().cloned())?;
    if subsets.is_empty() {
        return None;
    }
    if !subsets.iter().all(inherits_preprocessor) {
        move_preprocessor_to_subsets(entry, &mut subsets);
    }

    let mut preprocessor = None;
    let written: Vec<_> =
        subsets.into_iter().map(|value| subset_toml(value, &mut preprocessor, &mut entry.losses)).collect();
    let list = if written.iter().any(|subset| subset.starts_with('{')) {
        format!("[\n    {},\n]", written.join(",\n    "))
    } else {
        format!("[{}]", written.join(", "))
    };
    entry.keys.push(("subsets", list));
    preprocessor
}

fn inherits_preprocessor(subset: &Value) -> bool {
    subset.is_string() || subset["inherits"] == true
}

/// In ms-swift a subset's preprocessor replaces the dataset's, while in a registry a subset adds to the dataset's
/// columns. So the dataset's preprocessor moves to just those subsets that inherit it.
fn move_preprocessor_to_subsets(entry: &mut Entry, subsets: &mut [Value]) {
    let shared: Map<_, _> =
        PREPROCESSOR_KEYS.iter().filter_map(|key| entry.unread.remove_entry(*key)).collect();
    if shared.is_empty() {
        return;
    }

    for subset in subsets.iter_mut().filter(|subset| inherits_preprocessor(subset)) {
        let mut keys = match subset.as_object() {
            Some(keys) => keys.clone(),
            None => Map::from_iter([("subset".into(), subset.clone())]),
        };
        keys.extend(shared.clone());
        *subset = keys.into();
    }
}

/// One subset as TOML. Sets `preprocessor` if this is the first subset that has one.
fn subset_toml(value: Value, preprocessor: &mut Option<String>, losses: &mut Vec<String>) -> String {
    if let Some(name) = value.as_str() {
        return quoted(name);
    }
    let mut entry = Entry::new(value);
    let subset = entry.text("subset").unwrap_or_else(|| "default".into());
    let name = entry.text("name").unwrap_or_else(|| subset.clone());
    // ms-swift's table lists and measures a weak subset like any other.
    for key in ["is_weak_subset", "inherits"] {
        entry.take(key, Value::as_bool);
    }

    entry.keys.push(("name", quoted(&name)));
    if subset != name {
        entry.keys.push(("subset", quoted(&subset)));
    }
    entry.copy_list("split", "splits");
    let subset_preprocessor = add_preprocessing(&mut entry);
    *preprocessor = preprocessor.take().or(subset_preprocessor);

    let (keys, subset_losses) = entry.finish();
    losses.extend(subset_losses.into_iter().map(|loss| format!("in the subset `{name}`, {loss}")));
    format!("{{ {} }}", keys.join(", "))
}

/// Returns the name of the preprocessor, if it does more than a column mapping can.
fn add_preprocessing(entry: &mut Entry) -> Option<String> {
    for (column, target) in entry.pairs("columns") {
        let role = role_of(&target).unwrap_or_else(|| {
            entry.losses.push(format!("the column `{column}`, its `{target}`, isn't counted"));
            Role::Ignore
        });
        entry.map(role, column);
    }

    // The arguments of `MessagesPreprocessor` that name a key or a speaker are called what the roles are.
    let arguments = entry.take("messages", |value| value.as_object().cloned()).unwrap_or_default();
    let mut arguments = Entry::new(arguments.into());
    for role in Role::ALL.iter().filter(|role| role.key().contains('_')) {
        if let Some(name) = arguments.text(role.key()) {
            entry.map(*role, name);
        }
    }

    if let Some(name) = entry.text("preprocessor") {
        return Some(name);
    }
    let (other_argument, _) = arguments.unread.iter().find(|(_, value)| !value.is_null())?;
    Some(format!("MessagesPreprocessor({other_argument})"))
}

/// ms-swift renames columns before it detects the layout, so any name that it detects is a valid target.
fn role_of(target: &str) -> Option<Role> {
    Some(match target {
        "messages" | "conversation" | "conversations" => Role::Messages,
        "system" | "system_prompt" => Role::System,
        "query" | "prompt" | "question" | "problem" => Role::Query,
        "instruction" => Role::Instruction,
        "input" => Role::Input,
        "response" | "answer" | "output" | "targets" | "target" | "answer_key" | "answers" | "solution"
        | "text" | "completion" | "content" => Role::Response,
        "rejected_response" | "rejected_messages" => Role::Rejected,
        "history" => Role::History,
        "tools" => Role::Tools,
        "images" | "videos" | "audios" | "image" | "video" | "audio" => Role::Media,
        "_" | "-" => Role::Ignore,
        _ => return None,
    })
}

/// A `DatasetMeta` or `SubsetDataset` from Python, as `dataset_info.json` would list it.
pub(super) fn as_listed(object: Value) -> Result<Value> {
    let Value::Object(mut keys) = object else { return Ok(object) };
    let is_subset = match keys.remove(CLASS_KEY).as_ref().and_then(Value::as_str) {
        Some("DatasetMeta") => false,
        Some("SubsetDataset") => true,
        _ => return Err(unknown("this dataset, or one of its subsets")),
    };

    let positional: &[&str] =
        if is_subset { &["name", "subset"] } else { &["ms_dataset_id", "hf_dataset_id"] };
    for (position, name) in positional.iter().enumerate() {
        if let Some(value) = keys.remove(&position.to_string()) {
            keys.insert((*name).into(), value);
        }
    }

    match keys.remove("preprocess_func").filter(|function| !function.is_null()) {
        Some(function) => keys.extend(preprocessing(&function)),
        None if is_subset => _ = keys.insert("inherits".into(), true.into()),
        None => {}
    }
    if keys.remove("loader").is_some_and(|loader| !loader.is_null()) {
        keys.insert("loader".into(), "a loader of its own".into());
    }
    keys.remove("help");
    if let Some(Value::Array(subsets)) = keys.get_mut("subsets") {
        for subset in subsets {
            *subset = as_listed(subset.take())?;
        }
    }

    match keys.iter().find(|(_, value)| has_object(value)) {
        Some((key, _)) => Err(unknown(&format!("`{key}`"))),
        None => Ok(keys.into()),
    }
}

/// The keys that describe a Python preprocessor in `dataset_info.json`.
fn preprocessing(function: &Value) -> Map<String, Value> {
    let mut arguments = function.as_object().cloned().unwrap_or_default();
    let class = arguments.remove(CLASS_KEY).unwrap_or_default();
    let class = class.as_str().filter(|class| *class != "?").unwrap_or("a function");
    let columns = arguments.remove("columns").unwrap_or_default();

    let takes_arguments = class == "MessagesPreprocessor" || arguments.is_empty();
    let is_plain = PLAIN_PREPROCESSORS.contains(&class)
        && takes_arguments
        && !has_object(&columns)
        && !arguments.values().any(has_object);
    let keys = if is_plain {
        json!({ "columns": columns, "messages": arguments })
    } else {
        json!({ "preprocessor": class })
    };
    keys.as_object().cloned().unwrap_or_default()
}

/// Whether a value holds a Python object, or something that isn't known.
fn has_object(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_object),
        Value::Object(keys) => keys.contains_key(CLASS_KEY) || keys.values().any(has_object),
        _ => false,
    }
}

fn unknown(what: &str) -> Error {
    Error::new(format_args!("{what} is known only when the code runs"))
        .help("write it with literals, constants and loops over lists")
}
