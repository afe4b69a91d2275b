//! LLaMA-Factory's entries, whose `columns` and `tags` map each role to a name.

use std::path::Path;

use opsheet_base::toml_file::quoted;
use serde_json::Value;

use super::Entry;
use crate::registry::Role;

pub(super) fn convert(value: Value, name: &str, relocate: &dyn Fn(&str) -> String) -> Entry {
    let mut entry = Entry::new(value);
    entry.keys.push(("name", quoted(name)));
    entry.copy_text("ms_hub_url", "modelscope");
    entry.copy_text("hf_hub_url", "hf");

    // LLaMA-Factory prefers a hub to a file.
    let has_hub_id = entry.keys.len() > 1;
    let mut is_text_file = false;
    if has_hub_id {
        entry.copy_list("subset", "subsets");
        entry.copy_text("folder", "folder");
        entry.copy_list("split", "splits");
    } else if let Some(file) = entry.text("file_name") {
        is_text_file = Path::new(&file).extension().is_some_and(|extension| extension == "txt");
        entry.keys.push(("path", quoted(&relocate(&file))));
    }

    let is_chat = entry.text("formatting").is_some_and(|name| name != "alpaca");
    let is_ranking = entry.take("ranking", Value::as_bool) == Some(true);
    let columns = entry.pairs("columns");
    let tags = entry.pairs("tags");
    // Only a corpus for pre-training names its prompt and nothing else.
    let is_corpus = !is_chat && !is_ranking && matches!(&columns[..], [(only, _)] if only == "prompt");
    let names_columns = !columns.is_empty();
    // Older files keep a pair in `response`, with the chosen answer first.
    let has_chosen = is_ranking && columns.iter().any(|(key, _)| key == "chosen");

    for (key, name) in columns.into_iter().chain(tags) {
        let role = match key.as_str() {
            // LLaMA-Factory calls a line of a text file the column `text`, where opsheet has no column.
            "prompt" if is_text_file => continue,
            "prompt" if is_corpus => Role::Text,
            "prompt" => Role::Instruction,
            "query" => Role::Input,
            "response" if !has_chosen => Role::Response,
            "history" => Role::History,
            "messages" => Role::Messages,
            "system" => Role::System,
            "tools" => Role::Tools,
            "chosen" => Role::Chosen,
            "rejected" => Role::Rejected,
            "images" | "videos" | "audios" => Role::Media,
            "role_tag" => Role::RoleKey,
            "content_tag" => Role::ContentKey,
            "user_tag" => Role::UserSpeaker,
            "assistant_tag" => Role::AssistantSpeaker,
            "observation_tag" => Role::ToolSpeaker,
            "function_tag" => Role::CallSpeaker,
            "system_tag" => Role::SystemSpeaker,
            other => {
                entry.losses.push(format!("the column `{name}`, its `{other}`, isn't counted"));
                Role::Ignore
            }
        };
        entry.map(role, name);
    }

    if !is_corpus && !is_text_file {
        ignore_unread_columns(&mut entry, names_columns && !is_chat);
    }
    entry
}

/// LLaMA-Factory reads `history`, `system` and `tools` only where an entry names them. It also drops the defaults for
/// `input` and `output` once an Alpaca entry names any column.
fn ignore_unread_columns(entry: &mut Entry, names_alpaca_columns: bool) {
    let mut unread = vec![(Role::History, "history"), (Role::System, "system"), (Role::Tools, "tools")];
    if names_alpaca_columns {
        unread.extend([(Role::Input, "input"), (Role::Response, "output")]);
    }

    for (role, column) in unread {
        let is_mapped = entry.columns.values().flatten().any(|name| name == column);
        if !is_mapped && !entry.columns.contains_key(&role) {
            entry.map(Role::Ignore, column.to_owned());
        }
    }
}
