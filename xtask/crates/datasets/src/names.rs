//! What the names of datasets' and tokenizers' files say, on a disk and on a hub.

/// The file that holds a tokenizer's vocabulary and rules.
pub const TOKENIZER: &str = "tokenizer.json";

/// The files beside it that decide how a chat is rendered. Their order is part of the digests in lock files.
pub const TEMPLATE_FILES: [&str; 5] = [
    "additional_chat_templates/tool_use.jinja",
    "chat_template.jinja",
    "chat_template.json",
    "special_tokens_map.json",
    "tokenizer_config.json",
];

/// Some of these can't be read. They count as data so that they are reported.
const DATA_EXTENSIONS: &[&str] = &["arrow", "csv", "json", "jsonl", "ndjson", "parquet", "tsv", "txt"];
const COMPRESSIONS: &[&str] = &[".bz2", ".gz", ".xz", ".zst", ".zstd"];
const NOT_DATA: &[&str] = &[
    "config",
    "dataset_dict",
    "dataset_info",
    "dataset_infos",
    "license",
    "readme",
    "requirements",
    "state",
];

/// Whether a path inside a dataset's folder, written with `/`, is one of its data files.
pub fn is_data(path: &str) -> bool {
    if path.split('/').any(|part| part.starts_with('.') || part.starts_with("__")) {
        return false;
    }
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let name = COMPRESSIONS.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
    name.rsplit_once('.')
        .is_some_and(|(stem, extension)| DATA_EXTENSIONS.contains(&extension) && !NOT_DATA.contains(&stem))
}

/// Whether a text has the form `name` or `owner/name`.
pub fn is_hub_id(text: &str) -> bool {
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
    };
    text.split('/').count() <= 2 && text.split('/').all(is_name)
}
