//! opsheet's own counter, compared with the tokenizers library on every kind of tokenizer.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::num::NonZero;
use std::sync::LazyLock;

use bitcannon::regexes::{CL100K, DEEPSEEK, KIMI_K2, O200K};
use opsheet_tokens::{Options, Tokenizer};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::string::string_regex;
use proptest::test_runner::TestRunner;
use serde_json::{Map, Value, json};
use tokenizers_reference as reference;

use crate::{byte_level, seeded};

/// Pieces that the rules tell apart, and a few of other characters.
const TEXT: &str = "([abstSlLrevd]{1,4}|[ ]{1,3}|'|'s|'ll|'RE|[0-9]{1,4}|[\n\r\t]|\r\n|[.!(/#▁¨]|[é张ſ²٣🦀\u{A0}\u{85}\u{3000}\u{2028}\u{1C}\0]|e\u{301}|\u{1100}\u{1161}|<s>|<s>>|<m>|<é>|<unk>|[ -\u{52F}\u{3040}-\u{3096}]|a{20,90}| {60,70}){0,40}";

/// Pieces and merges that cross every kind of boundary, so that a wrong split changes the count.
fn train(alphabet: BTreeSet<char>, spell: impl Fn(&str) -> String) -> (Vec<String>, Vec<Vec<String>>) {
    let runner = &mut TestRunner::new(seeded(1));
    let texts = string_regex(TEXT).unwrap();
    let mut pieces: Vec<_> = alphabet.into_iter().map(String::from).collect();
    let mut merges = Vec::new();
    let mut ranks = HashMap::new();

    while merges.len() < 600 {
        let text = spell(&texts.new_tree(runner).unwrap().current());
        let mut symbols: Vec<_> =
            text.chars().map(String::from).filter(|symbol| pieces.contains(symbol)).collect();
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
    (pieces, merges)
}

fn numbered(pieces: impl IntoIterator<Item = String>) -> Map<String, Value> {
    pieces.into_iter().zip(0_u32..).map(|(piece, id)| (piece, id.into())).collect()
}

static BYTE_BPE: LazyLock<Value> = LazyLock::new(|| {
    // The byte 0 is left out, as some vocabularies leave bytes out.
    let alphabet = reference::pre_tokenizers::byte_level::ByteLevel::alphabet();
    let (pieces, merges) = train(alphabet.into_iter().filter(|&byte| byte != 'Ā').collect(), |text| {
        let mut text = text.into();
        reference::Normalizer::normalize(&reference::normalizers::ByteLevel::new(), &mut text).unwrap();
        text.get().to_owned()
    });
    json!({"type": "BPE", "vocab": numbered(pieces), "merges": merges})
});

/// Many characters are unknown to it.
static OF_CHARACTERS: LazyLock<(Vec<String>, Vec<Vec<String>>)> = LazyLock::new(|| {
    train("abstSlLrevd▁'012.!(<>é张\t".chars().collect(), |text| text.replace(' ', "▁"))
});

/// The unknown token, each byte's token and the trained pieces.
fn character_pieces() -> impl Iterator<Item = String> {
    let bytes = (0..=u8::MAX).map(|byte| format!("<0x{byte:02X}>"));
    ["<unk>".to_owned()].into_iter().chain(bytes).chain(OF_CHARACTERS.0.clone())
}

fn character_bpe(byte_fallback: bool, fuse_unk: bool) -> Value {
    // In this order, a merge's rank says nothing of its result's number.
    let vocab = numbered(character_pieces().collect::<BTreeSet<_>>());
    json!({
        "type": "BPE", "vocab": vocab, "merges": OF_CHARACTERS.1,
        "unk_token": "<unk>", "byte_fallback": byte_fallback, "fuse_unk": fuse_unk,
    })
}

fn unigram(byte_fallback: bool) -> Value {
    // Sums of these are exact, so that ties are ties in any order.
    let scores = (0..).map(|position: u32| -f64::from(position * 7919 % 1013) / 64.0);
    let vocab: Vec<_> = character_pieces().zip(scores).collect();
    json!({"type": "Unigram", "vocab": vocab, "unk_id": 0, "byte_fallback": byte_fallback})
}

/// `strips` gives one added token the white space around it, which rules some shortcuts out.
fn file(normalizers: &[Value], steps: &[Value], model: &Value, strips: bool) -> Value {
    let added =
        [("<s>", false, false), ("<s>>", false, false), ("<m>", strips, false), ("<e\u{301}>", false, true)];
    let added = added.map(|(content, strips, normalized)| {
        json!({"id": 0, "content": content, "single_word": false, "lstrip": strips, "rstrip": strips, "normalized": normalized, "special": true})
    });
    json!({
        "added_tokens": added,
        "normalizer": {"type": "Sequence", "normalizers": normalizers},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "post_processor": {"type": "BertProcessing", "sep": ["<s>", 0], "cls": ["<s>", 0]},
        "model": model,
    })
}

fn load(file: &Value) -> Tokenizer {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("tokenizer.json"), file.to_string()).unwrap();
    fs::write(folder.path().join("chat_template.jinja"), "<s>a\n{{ messages[0].content }}<m> b").unwrap();
    Tokenizer::load(folder.path(), None).unwrap()
}

#[track_caller]
fn check(normalizers: &[Value], steps: &[Value], model: &Value) {
    for strips in [false, true] {
        let file = file(normalizers, steps, model, strips);
        let ours = load(&file);
        let theirs = reference::Tokenizer::from_bytes(file.to_string()).unwrap();
        assert!(ours.is_fast());

        let counter = RefCell::new(ours.counter());
        let same = |(text, is_framed): (String, bool)| {
            let expected = theirs.encode_fast(&*text, is_framed).unwrap().len() as u64;
            prop_assert_eq!(counter.borrow_mut().count(&text, is_framed), Ok(expected));
            Ok(())
        };
        TestRunner::new(seeded(100)).run(&(string_regex(TEXT).unwrap(), any::<bool>()), same).unwrap();
        check_chats(&ours, &theirs);
    }
}

/// A chat is counted in pieces, which must add up to the count of the whole, and to that of each turn by itself.
fn check_chats(ours: &Tokenizer, theirs: &reference::Tokenizer) {
    let count = |text: &str| theirs.encode_fast(text, false).unwrap().len() as u64;
    let options = Options { threads: Some(NonZero::<usize>::MIN), ..Options::default() };

    let same = |parts: [String; 2]| {
        let text = format!("{}a b张，{}", parts[0], parts[1]);
        let row = json!({"query": text}).to_string();
        let report = crate::tally_with(ours, &[row.as_bytes()], &options).unwrap().report(None).unwrap();
        prop_assert_eq!(report.tokens.total, count(&format!("<s>a\n{text}<m> b")));
        prop_assert_eq!(report.tokens_by_role["user"], count(&text));
        Ok(())
    };
    TestRunner::new(seeded(12)).run(&[TEXT, TEXT], same).unwrap();
}

fn step(name: &str) -> Value {
    json!({"type": name})
}

fn split(pattern: &str) -> Value {
    json!({"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false})
}

fn metaspace(prepend_scheme: &str, split: bool) -> Value {
    json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": prepend_scheme, "split": split})
}

#[test]
fn gpt2() {
    check(&[], &[byte_level(true, false)], &BYTE_BPE);
    check(&[step("NFC")], &[byte_level(true, true)], &BYTE_BPE);
}

#[test]
fn gpt2_with_lone_digits() {
    check(&[], &[json!({"type": "Digits", "individual_digits": true}), byte_level(true, false)], &BYTE_BPE);
}

#[test]
fn qwen() {
    check(&[step("NFC")], &[split(&CL100K.replace("{1,3}", "")), byte_level(false, false)], &BYTE_BPE);
}

#[test]
fn llama3() {
    let mut model = BYTE_BPE.clone();
    model["ignore_merges"] = true.into();
    check(&[], &[split(CL100K), byte_level(false, false)], &model);
}

#[test]
fn o200k_and_kimi() {
    for rule in [O200K, KIMI_K2] {
        check(&[], &[split(rule), byte_level(false, false)], &BYTE_BPE);
    }
}

#[test]
fn deepseek() {
    let rules = DEEPSEEK.iter().map(|rule| split(&rule.replace(r"\r\n", "\r\n")));
    check(&[], &rules.chain([byte_level(false, false)]).collect::<Vec<_>>(), &BYTE_BPE);
}

#[test]
fn any_other_rule_and_normalizer() {
    check(&[step("NFKC"), step("Lowercase")], &[split(r"\S+\s?"), byte_level(false, false)], &BYTE_BPE);
}

#[test]
fn llama2() {
    let prepend = json!({"type": "Prepend", "prepend": "▁"});
    let replace = json!({"type": "Replace", "pattern": {"String": " "}, "content": "▁"});
    check(&[prepend, replace], &[], &character_bpe(true, true));
}

#[test]
fn mistral() {
    check(&[], &[metaspace("first", false)], &character_bpe(true, true));
}

#[test]
fn characters_without_a_fallback() {
    check(&[], &[metaspace("always", true)], &character_bpe(false, true));
    check(&[], &[], &character_bpe(false, false));
}

#[test]
fn t5() {
    check(
        &[step("Nmt"), step("NFKC")],
        &[step("WhitespaceSplit"), metaspace("always", true)],
        &unigram(false),
    );
}

#[test]
fn unigram_with_a_fallback() {
    check(&[], &[metaspace("never", false)], &unigram(true));
}

#[test]
fn bert() {
    let later = OF_CHARACTERS.0.iter().step_by(2).map(|piece| format!("##{piece}"));
    let model = json!({
        "type": "WordPiece", "vocab": numbered(character_pieces().chain(later)),
        "unk_token": "<unk>", "continuing_subword_prefix": "##", "max_input_chars_per_word": 50,
    });
    let normalizer = json!({
        "type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "strip_accents": null, "lowercase": true
    });
    check(&[normalizer], &[step("BertPreTokenizer")], &model);
}

#[test]
fn another_model_is_left_to_the_library_without_its_truncation() {
    let model = json!({"type": "WordLevel", "vocab": {"a": 0}, "unk_token": "a"});
    let mut file = file(&[], &[split(".")], &model, false);
    file["truncation"] =
        json!({"max_length": 4, "strategy": "LongestFirst", "stride": 0, "direction": "Right"});

    let tokenizer = load(&file);
    assert!(!tokenizer.is_fast());
    assert_eq!(tokenizer.counter().count("abcdefgh", false), Ok(8));
}

/// In quadratic time this would take hours.
#[test]
fn a_word_of_a_megabyte_is_merged() {
    let model = json!({"vocab": {"a": 0, "aa": 1, "aaaa": 2}, "merges": ["a a", "aa aa"]});
    let tokenizer = load(&json!({"pre_tokenizer": byte_level(true, false), "model": model}));
    assert_eq!(tokenizer.counter().count(&"a".repeat(1_000_003), false), Ok(250_002));
}
