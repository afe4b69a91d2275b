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

    let tokens = named.into_iter().filter_map(|token| {
        let content = token_content(token)?;
        let flag = |name: &str| token[name] == true;
        Some(json!({
            "content": content, "single_word": flag("single_word"), "lstrip": flag("lstrip"), "rstrip": flag("rstrip"),
            "normalized": flag("normalized"), "special": token["special"] != false,
        }))
    });
    Ok(tokens.collect())
}

/// The template from the first place that has one, as transformers looks for it.
pub(super) fn chat_template(folder: &Path, given: Option<&Path>) -> Result<ChatTemplate> {
    let config = read_json(&folder.join("tokenizer_config.json"))?;
    let older = read_json(&folder.join("special_tokens_map.json"))?;
    let mut special_tokens = Vec::new();
    for (name, token) in [&older, &config].into_iter().filter_map(Value::as_object).flatten() {
        if name.ends_with("_token")
            && let Some(content) = token_content(token)
        {
            special_tokens.push((name.clone(), content.to_owned()));
        }
    }

    let (file, sources) = template_sources(folder, given, &config)?;
    if sources.is_empty() {
        return Err(Error::new("the rows are chats, but the tokenizer has no chat template")
            .help("use an instruction-tuned model's tokenizer, give `--chat-template FILE`, or count one column with `--column text=NAME`"));
    }
    ChatTemplate::new(&file, sources, special_tokens)
}

/// The file that errors name, and the name and source of each template.
fn template_sources(
    folder: &Path,
    given: Option<&Path>,
    config: &Value,
) -> Result<(PathBuf, Vec<(String, String)>)> {
    let mut files = Vec::new();
    if let Some(file) = given {
        files.push(("default", file.to_owned()));
    } else {
        files.push(("default", folder.join("chat_template.jinja")));
        files.push(("tool_use", folder.join("additional_chat_templates/tool_use.jinja")));
        files.retain(|(_, file)| file.exists());
    }

    if let Some((_, first)) = files.first() {
        let mut sources = Vec::new();
        for (name, file) in &files {
            sources.push(((*name).to_owned(), text::read(file)?));
        }
        return Ok((first.clone(), sources));
    }
    if !config["chat_template"].is_null() {
        return Ok((folder.join("tokenizer_config.json"), named_templates(&config["chat_template"])));
    }

    let processor_file = folder.join("chat_template.json");
    let sources = named_templates(&read_json(&processor_file)?["chat_template"]);
    Ok((processor_file, sources))
}

/// A configuration gives a token as a string, or as an object with flags.
fn token_content(token: &Value) -> Option<&str> {
    token.as_str().or(token["content"].as_str())
}

/// One template, or those of a list that are ever used.
fn named_templates(templates: &Value) -> Vec<(String, String)> {
    if let Some(only) = templates.as_str() {
        return vec![("default".to_owned(), only.to_owned())];
    }

    let mut named = Vec::new();
    for entry in templates.as_array().into_iter().flatten() {
        if let Some(name @ ("default" | "tool_use")) = entry["name"].as_str()
            && let Some(source) = entry["template"].as_str()
        {
            named.push((name.to_owned(), source.to_owned()));
        }
    }
    named
}

/// Returns null if the file doesn't exist.
fn read_json(file: &Path) -> Result<Value> {
    if !file.exists() {
        return Ok(Value::Null);
    }
    serde_json::from_str(&text::read(file)?)
        .map_err(|error| Error::new(format_args!("this isn't valid JSON: {error}")).in_file(file))
}
