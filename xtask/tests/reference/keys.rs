//! The JSON Schemas and the tables of keys, from the types that read the TOML files.

use opsheet_base::generated::{Output, Part};
use opsheet_base::markdown::table;
use serde_json::Value;

use crate::Manual;

pub(crate) fn outputs(manual: &Manual) -> Vec<Output> {
    let mut outputs = Vec::new();
    for (file, schema) in opsheet_project::schema::all() {
        let mut schema = schema.to_value();
        tidy(&mut schema);
        schema["title"] = format!("{file}.toml").into();

        let definitions =
            schema["definitions"].as_object().unwrap().iter().map(|(name, table)| (name.as_str(), table));
        for (name, definition) in definitions.chain([("top", &schema)]) {
            if let Some(text) = keys(definition, &schema) {
                outputs.push(manual.block(&format!("keys-{file}-{name}"), text));
            }
        }

        outputs.push(Output {
            path: format!("xtask/schemas/{file}.json").into(),
            part: Part::Whole(|_| true),
            text: format!("{schema:#}\n"),
        });
    }
    outputs
}

/// TOML has no null, and a comment's line breaks are no part of its text.
fn tidy(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.retain(|item| item != "null" && item["type"] != "null");
            items.iter_mut().for_each(tidy);
        }
        Value::Object(keys) => {
            keys.retain(|_, value| !value.is_null());
            keys.values_mut().for_each(tidy);
            if let Some(Value::Array(types)) = keys.get_mut("type")
                && types.len() == 1
            {
                keys["type"] = types.remove(0);
            }
        }
        Value::String(text) => *text = text.replace('\n', " "),
        _ => {}
    }
}

/// The keys of a table in a schema, if it is one. A map from roles to columns isn't.
fn keys(definition: &Value, schema: &Value) -> Option<String> {
    let is_required = |key: &String| {
        definition["required"].as_array().is_some_and(|keys| keys.iter().any(|other| other == key))
    };
    let row = |(key, property): (&String, &Value)| {
        let meaning = property["description"].as_str().unwrap_or_else(|| panic!("`{key}` has no comment"));
        let required = if is_required(key) { ", required" } else { "" };
        vec![format!("`{key}`"), value_kind(property, schema) + required, meaning.replace('|', "\\|")]
    };
    Some(table(&["Key", "Value", "Meaning"], definition["properties"].as_object()?.iter().map(row)))
}

/// What a key takes, in a few words.
fn value_kind(property: &Value, schema: &Value) -> String {
    if let Some(reference) = property["$ref"].as_str() {
        return value_kind(schema.pointer(&reference[1..]).unwrap(), schema);
    }
    if let Some(words) = property["enum"].as_array() {
        return words
            .iter()
            .map(|word| format!("`{}`", word.as_str().unwrap()))
            .collect::<Vec<_>>()
            .join(" or ");
    }
    if let Some(word) = property["const"].as_str() {
        return format!("`{word}`");
    }
    if let Some(choices) = ["allOf", "anyOf", "oneOf"].iter().find_map(|key| property[key].as_array()) {
        // Any list may be written as its only item.
        let lists: Vec<_> = choices.iter().filter(|choice| choice["items"] == choices[0]).collect();
        let shown = if lists.is_empty() { choices.iter().collect() } else { lists };
        return shown.into_iter().map(|choice| value_kind(choice, schema)).collect::<Vec<_>>().join(" or ");
    }
    match property["type"].as_str().unwrap() {
        "array" => format!("list of {}", value_kind(&property["items"], schema)),
        "object" => "table".to_owned(),
        other => other.to_owned(),
    }
}
