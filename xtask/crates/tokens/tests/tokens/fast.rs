//! The fast path, held to the tokenizers library.

use std::collections::HashMap;
use std::fs;
use std::sync::LazyLock;

use opsheet_tokens::Tokenizer;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::string::string_regex;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::{byte_level, seeded};

/// Pieces that the rules tell apart, and a few of any character.
const TEXT: &str = "([abstSlLrevd]{1,4}|[ ]{1,3}|'|'s|'ll|'RE|[0-9]{1,4}|[\n\r\t]|[.!(]|[é张ſ²٣🦀\u{A0}\u{85}\u{3000}\u{2028}\u{1C}\0]|e\u{301}|\u{1100}\u{1161}|<s>|<s>>|<m>|<é>|\\PC|a{20,90}| {60,70}){0,40}";
const QWEN: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

/// A BPE whose merges cross every kind of boundary, so that a wrong split changes the count.
fn model() -> Value {
    let runner = &mut TestRunner::new(seeded(1));
    let mut alphabet: Vec<_> =
        tokenizers_reference::pre_tokenizers::byte_level::ByteLevel::alphabet().into_iter().collect();
    alphabet.sort_unstable();
    // The byte 0 is left out, as some vocabularies leave bytes out.
    let mut pieces: Vec<String> =
        alphabet.into_iter().filter(|&byte| byte != 'Ā').map(String::from).collect();
    let (mut merges, spell) = (Vec::new(), tokenizers_reference::normalizers::ByteLevel::new());
    let (mut ranks, texts) = (HashMap::new(), string_regex(TEXT).unwrap());
    while merges.len() < 1200 {
        let mut text = texts.new_tree(runner).unwrap().current().replace('\0', "").into();
        tokenizers_reference::Normalizer::normalize(&spell, &mut text).unwrap();
        let mut symbols: Vec<_> = text.get().chars().map(String::from).collect();
        while let Some((_, at)) =
            (1..symbols.len()).filter_map(|at| Some((ranks.get(&symbols[at - 1..=at])?, at))).min()
        {
            let right = symbols.remove(at);
            symbols[at - 1] += &right;
        }
        for pair in symbols.windows(2).step_by(5) {
            if !pieces.contains(&pair.concat()) {
                ranks.insert(pair.to_vec(), merges.len());
                pieces.push(pair.concat());
                merges.push(pair.to_vec());
            }
        }
    }
    let vocab: serde_json::Map<_, _> =
        pieces.into_iter().zip(0..).map(|(piece, id): (_, u32)| (piece, id.into())).collect();
    json!({"type": "BPE", "vocab": vocab, "merges": merges})
}

fn load(file: &Value) -> Tokenizer {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("tokenizer.json"), file.to_string()).unwrap();
    Tokenizer::load(folder.path(), None).unwrap()
}

fn file(steps: &[Value], is_nfc: bool) -> Value {
    static MODEL: LazyLock<Value> = LazyLock::new(model);
    let mut model = MODEL.clone();
    model["ignore_merges"] = (!is_nfc).into();
    let added =
        [("<s>", false, false), ("<s>>", false, false), ("<m>", true, false), ("<e\u{301}>", false, true)];
    let added = added.map(|(content, strips, normalized)| {
        json!({"id": 0, "content": content, "single_word": false, "lstrip": strips, "rstrip": strips, "normalized": normalized, "special": true})
    });
    json!({
        "added_tokens": added,
        "normalizer": is_nfc.then(|| json!({"type": "NFC"})),
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "post_processor": {"type": "BertProcessing", "sep": ["<s>", 0], "cls": ["<s>", 0]},
        "model": model,
    })
}

fn check(steps: &[Value], is_nfc: bool) {
    let mut runner = TestRunner::new(seeded(250));
    let file = file(steps, is_nfc);
    let (ours, theirs) =
        (load(&file), tokenizers_reference::Tokenizer::from_bytes(file.to_string()).unwrap());
    assert!(ours.is_fast());
    let counter = std::cell::RefCell::new(ours.counter());
    let same = |(text, is_framed): (String, bool)| {
        let expected = theirs.encode_fast(&*text, is_framed).unwrap().len() as u64;
        prop_assert_eq!(counter.borrow_mut().count(&text, is_framed), Ok(expected));
        Ok(())
    };
    runner.run(&(string_regex(TEXT).unwrap(), any::<bool>()), same).unwrap();
    check_chats(&file);
}

/// A chat is counted in pieces, which must add up to the count of the whole, and to that of each turn by itself.
fn check_chats(file: &Value) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("tokenizer.json"), file.to_string()).unwrap();
    fs::write(folder.path().join("chat_template.jinja"), "<s>a {{ messages[0].content }} b").unwrap();
    let ours = Tokenizer::load(folder.path(), None).unwrap();
    let theirs = tokenizers_reference::Tokenizer::from_bytes(file.to_string()).unwrap();
    let count = |text: &str| theirs.encode_fast(text, false).unwrap().len() as u64;
    let options =
        opsheet_tokens::Options { threads: Some(std::num::NonZero::<usize>::MIN), ..Default::default() };

    let same = |parts: [String; 2]| {
        let text = format!("x{}a b张，{}", parts[0], parts[1]);
        let row = json!({"query": text}).to_string();
        let report = crate::tally_with(&ours, &[row.as_bytes()], &options).unwrap().report(None).unwrap();
        prop_assert_eq!(report.tokens.total, count(&format!("<s>a {text} b")));
        prop_assert_eq!(report.tokens_by_role["user"], count(text.trim()));
        Ok(())
    };
    TestRunner::new(seeded(40)).run(&[TEXT, TEXT], same).unwrap();
}

#[test]
fn the_library_counts_a_chat_in_pieces_too() {
    let metaspace =
        json!({"type": "Metaspace", "replacement": "a", "prepend_scheme": "always", "split": true});
    for step in [json!({"type": "BertPreTokenizer"}), json!({"type": "WhitespaceSplit"}), metaspace] {
        let mut file = file(&[], false);
        file["pre_tokenizer"] = step;
        file["added_tokens"] = json!([]);
        check_chats(&file);

        file["normalizer"] = json!({
            "type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "strip_accents": null, "lowercase": true
        });
        check_chats(&file);
    }
}

fn split(pattern: &str) -> Value {
    json!({"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false})
}

#[test]
fn gpt2() {
    check(&[byte_level(true, false)], false);
}

#[test]
fn gpt2_with_a_prefix_space() {
    check(&[byte_level(true, true)], true);
}

#[test]
fn gpt2_with_lone_digits() {
    check(&[json!({"type": "Digits", "individual_digits": true}), byte_level(true, false)], false);
}

#[test]
fn qwen() {
    check(&[split(QWEN), byte_level(false, false)], true);
}

#[test]
fn llama3() {
    check(&[split(&QWEN.replace(r"|\p{N}|", r"|\p{N}{1,3}|")), byte_level(false, false)], false);
}

#[test]
fn another_rule_is_left_to_the_library_without_its_truncation() {
    let mut file = file(&[split("."), byte_level(false, false)], false);
    file["truncation"] =
        json!({"max_length": 4, "strategy": "LongestFirst", "stride": 0, "direction": "Right"});
    let tokenizer = load(&file);
    assert_eq!((tokenizer.is_fast(), tokenizer.counter().count("abcdefgh", false)), (false, Ok(8)));
}

/// In quadratic time this would take hours.
#[test]
fn a_word_of_a_megabyte_is_merged() {
    let model = json!({"vocab": {"a": 0, "aa": 1, "aaaa": 2}, "merges": ["a a", "aa aa"]});
    let tokenizer = load(&json!({"pre_tokenizer": byte_level(true, false), "model": model}));
    assert_eq!(tokenizer.counter().count(&"a".repeat(1_000_003), false), Ok(250_002));
}
