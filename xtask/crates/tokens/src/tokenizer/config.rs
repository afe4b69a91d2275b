//! What transformers reads beside `tokenizer.json`: the chat template, and more tokens.

use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result, text};
use serde_json::{Value, json};

use crate::template::ChatTemplate;

/// The tokens that a folder's configuration names, as `tokenizer.json` would list them. transformers adds those that it
/// lacks.
pub(super) fn added_tokens(folder: &Path) -> Result<Vec<Value>> {
    let config = read_json(&folder.join("tokenizer_config.json"))?;
    let listed = config["added_tokens_decoder"].as_object();
    // The older file is read only without that list.
    let older =
        if listed.is_some() { Value::Null } else { read_json(&folder.join("special_tokens_map.json"))? };

    let mut named: Vec<_> = listed.into_iter().flat_map(|tokens| tokens.values()).collect();
    for (key, value) in [&config, &older].into_iter().filter_map(Value::as_object).flatten() {
        match value {
            Value::Array(tokens) if key.ends_with("_special_tokens") => named.extend(tokens),
            Value::Object(tokens) if key.ends_with("_special_tokens") => named.extend(tokens.values()),
            _ if key.ends_with("_token") => named.push(value),
            _ => {}
        }
    }

    let each = named.into_iter().filter_map(|token| {
        let content = token.as_str().or(token["content"].as_str())?;
        let flag = |name: &str| token[name] == true;
        Some(json!({
            "content": content, "single_word": flag("single_word"), "lstrip": flag("lstrip"), "rstrip": flag("rstrip"),
            "normalized": flag("normalized"), "special": token["special"] != false,
        }))
    });
    Ok(each.collect())
}

/// The template from the first place that has one, as transformers looks for it.
pub(super) fn chat_template(folder: &Path, given: Option<&Path>) -> Result<ChatTemplate> {
    let (config_file, processor_file) =
        (folder.join("tokenizer_config.json"), folder.join("chat_template.json"));
    let (config, older) = (read_json(&config_file)?, read_json(&folder.join("special_tokens_map.json"))?);
    let entries = [&older, &config].into_iter().filter_map(Value::as_object).flatten();
    let tokens = entries.filter(|(name, _)| name.ends_with("_token"));
    let tokens = tokens.filter_map(|(name, token)| {
        Some((name.clone(), token.as_str().or(token["content"].as_str())?.to_owned()))
    });

    let own = folder.join("chat_template.jinja");
    let files = match given {
        Some(file) => vec![("default", file.to_owned())],
        None => [("default", own), ("tool_use", folder.join("additional_chat_templates/tool_use.jinja"))]
            .into_iter()
            .filter(|(_, file)| file.exists())
            .collect(),
    };
    let (file, sources): (PathBuf, _) = if let Some((_, first)) = files.first() {
        let each = files.iter().map(|(name, file)| Ok(((*name).to_owned(), text::read(file)?)));
        (first.clone(), each.collect::<Result<_>>()?)
    } else if config["chat_template"].is_null() {
        (processor_file.clone(), named(&read_json(&processor_file)?["chat_template"]))
    } else {
        (config_file, named(&config["chat_template"]))
    };
    if sources.is_empty() {
        return Err(Error::new("the rows are chats, but the tokenizer has no chat template")
            .help("use an instruction-tuned model's tokenizer, give `--chat-template FILE`, or count one column with `--column text=NAME`"));
    }
    ChatTemplate::new(&file, sources, tokens.collect())
}

/// One template, or those of a list that are ever used.
fn named(templates: &Value) -> Vec<(String, String)> {
    let listed = templates
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|entry| Some((entry["name"].as_str()?, entry["template"].as_str()?)));
    let all = templates.as_str().map(|only| ("default", only)).into_iter().chain(listed);
    all.filter(|(name, _)| ["default", "tool_use"].contains(name))
        .map(|(name, source)| (name.to_owned(), source.to_owned()))
        .collect()
}

/// Null if the file doesn't exist.
fn read_json(file: &Path) -> Result<Value> {
    if !file.exists() {
        return Ok(Value::Null);
    }
    serde_json::from_str(&text::read(file)?)
        .map_err(|error| Error::new(format_args!("this isn't valid JSON: {error}")).in_file(file))
}
