//! Reading and counting, with tokenizers that the tests build.

mod fast;
mod formats;
mod layouts;
mod runs;

use std::fs;

use opsheet_base::Result;
use opsheet_tokens::{Input, Options, Report, Tally, Tokenizer};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Writes a chat as `u:question;a:answer;`, so that a test can spell what it expects.
const TEMPLATE: &str = "{% if tools %}{{ tools | tojson }}{% endif %}{% for m in messages %}{{ m.role[0] }}:{{ m.content }}\
    {% if m.tool_calls %}{{ m.tool_calls | tojson }}{% endif %};{% endfor %}";

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn byte_level(use_regex: bool, add_prefix_space: bool) -> Value {
    json!({"type": "ByteLevel", "add_prefix_space": add_prefix_space, "trim_offsets": true, "use_regex": use_regex})
}

/// A folder with a tokenizer that gives a token a byte.
fn model(config: &Value) -> TempDir {
    let mut alphabet: Vec<_> =
        tokenizers_reference::pre_tokenizers::byte_level::ByteLevel::alphabet().into_iter().collect();
    alphabet.sort_unstable();
    let vocab: serde_json::Map<_, _> =
        alphabet.into_iter().zip(0..).map(|(byte, id): (char, u32)| (byte.into(), id.into())).collect();
    let file = json!({"pre_tokenizer": byte_level(true, false), "model": {"type": "BPE", "vocab": vocab, "merges": []}});
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("tokenizer.json"), file.to_string()).unwrap();
    fs::write(folder.path().join("tokenizer_config.json"), config.to_string()).unwrap();
    folder
}

fn tally(files: &[&[u8]], options: &Options) -> Result<Tally> {
    static BYTES: std::sync::LazyLock<Tokenizer> = std::sync::LazyLock::new(|| {
        Tokenizer::load(model(&json!({"chat_template": TEMPLATE})).path(), None).unwrap()
    });
    tally_with(&BYTES, files, options)
}

fn tally_with(tokenizer: &Tokenizer, files: &[&[u8]], options: &Options) -> Result<Tally> {
    let folder = tempfile::tempdir().unwrap();
    let write = |(position, content)| {
        let path = folder.path().join(format!("data{position}"));
        fs::write(&path, content).unwrap();
        Input::File(path)
    };
    opsheet_tokens::measure(&files.iter().enumerate().map(write).collect::<Vec<_>>(), tokenizer, options)
}

fn report(content: impl AsRef<[u8]>) -> Result<Report> {
    tally(&[content.as_ref()], &Options::default())?.report(None)
}

/// Each cause of skipping, with its lines.
fn skipped(report: &Report) -> Vec<(&str, Vec<u64>)> {
    report
        .skipped_by_cause
        .iter()
        .map(|skipped| (&*skipped.cause, skipped.first.iter().map(|place| place.line).collect()))
        .collect()
}

#[track_caller]
fn check_error<T: std::fmt::Debug>(result: Result<T>, part: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(part), "`{part}` isn't in: {error}");
}
