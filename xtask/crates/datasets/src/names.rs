//! Recognizing data files, tokenizer files and hub ids by their names.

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

const DATA_EXTENSIONS: &[&str] =
    &["arrow", "csv", "json", "jsonl", "ndjson", "parquet", "tar", "tgz", "tsv", "txt", "zip"];
const COMPRESSIONS: &[&str] = &[".bz2", ".gz", ".xz", ".zst", ".zstd"];
const NOT_DATA: &[&str] = &[
    "config.json",
    "dataset_dict.json",
    "dataset_info.json",
    "dataset_infos.json",
    "dummy_data.zip",
    "license.txt",
    "readme.txt",
    "requirements.txt",
    "state.json",
];

/// Whether a path inside a dataset's folder, written with `/`, is one of its data files.
pub fn is_data(path: &str) -> bool {
    if path.split('/').any(|part| part.starts_with('.') || part.starts_with("__")) {
        return false;
    }
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    data_extension(&name).is_some() && !NOT_DATA.contains(&name.as_str()) && !is_map_cache(&name)
}

/// Whether a file is what `Dataset.map` leaves beside a saved dataset: `cache-FINGERPRINT.arrow`, perhaps with a shard's
/// number.
fn is_map_cache(name: &str) -> bool {
    let Some(rest) = name.strip_prefix("cache-").and_then(|rest| rest.strip_suffix(".arrow")) else {
        return false;
    };
    rest.bytes().take_while(u8::is_ascii_hexdigit).count() == 16
}

/// The extension of a data file, before that of any compression.
pub fn data_extension(path: &str) -> Option<&'static str> {
    let path = path.to_lowercase();
    let plain = COMPRESSIONS.iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(&path);
    let (_, extension) = plain.rsplit_once('.')?;

    DATA_EXTENSIONS.iter().copied().find(|known| *known == extension)
}

/// Whether a text has the form `name` or `owner/name`.
pub fn is_hub_id(text: &str) -> bool {
    let is_name = |name: &str| {
        name.starts_with(|first: char| first.is_alphanumeric() || first == '_')
            && name.chars().all(|character| character.is_alphanumeric() || "-_.".contains(character))
    };
    text.split('/').count() <= 2 && text.split('/').all(is_name)
}

#[test]
fn the_caches_of_a_saved_dataset_are_not_its_data() {
    assert!(is_data("train/data-00000-of-00001.arrow"));
    assert!(is_data("cache-hits.arrow"));
    assert!(!is_data("train/cache-0a1b2c3d4e5f6071.arrow"));
    assert!(!is_data("cache-0a1b2c3d4e5f6071_00000_of_00002.arrow"));
}
