//! The places at which a text can be cut without changing its number of tokens.

use std::ops::Range;

use bitcannon::regexes::{CL100K, DEEPSEEK, GPT2, KIMI_K2, O200K, QWEN35, TEKKEN};
use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::steps::Steps;

/// The normalizers that do the same to a letter whatever is around it.
const PER_CHARACTER_NORMALIZERS: [&str; 9] =
    ["BertNormalizer", "Lowercase", "NFC", "NFD", "NFKC", "NFKD", "Nmt", "Precompiled", "StripAccents"];

/// Only this many added tokens give cuts, since each is compared with the end of each turn. A model lists the tokens
/// that it uses first, and reserved ones later.
const MAX_TOKENS: usize = 32;

#[derive(Default)]
pub(super) struct Cuts {
    /// A cut is after a letter and before one of these characters, of which there are at most three.
    marks: &'static [char],
    /// Whether there is also a cut between a line that ends in a letter and a line that isn't indented.
    between_lines: bool,
    /// There is also a cut before each of these added tokens.
    tokens: Vec<String>,
}

impl Cuts {
    /// `ends_tokens_before_spaces` says that no token of the model has a letter followed by a space.
    pub(super) fn of(file: &Steps, ends_tokens_before_spaces: bool) -> Self {
        let normalizers = file.normalizers();
        if !normalizers.iter().all(|step| PER_CHARACTER_NORMALIZERS.iter().any(|name| step["type"] == *name))
        {
            return Self::default();
        }

        let splitting = file.pre_tokenizers();
        let has_prefix = splitting.iter().any(|step| step["add_prefix_space"] == true);

        // Other normalizers can make white space, which these models count.
        let keeps_spaces = normalizers.iter().all(|step| step["type"] == "NFC");
        let is_byte_level = keeps_spaces && is_usual_byte_level(&splitting);
        let is_plain_byte_level = is_byte_level && !has_prefix;
        let is_sentence = keeps_spaces && ends_tokens_before_spaces && splitting.len() == 1;
        let marks: &[char] = if is_plain_byte_level {
            &[' ', '，', '。']
        } else if is_byte_level || is_sentence || splits_at_spaces(&splitting) {
            &[' ']
        } else {
            &[]
        };

        let has_line_break = |token: &Value| content(token).contains('\n');
        let takes_line_break = |token: &Value| token["lstrip"] == true;
        let between_lines = is_plain_byte_level
            && !file.added_tokens.iter().any(|token| has_line_break(token) || takes_line_break(token));
        let cuts = Self { marks, between_lines, tokens: unambiguous_tokens(&file.added_tokens) };

        let spans_a_cut = |token: &Value| {
            let content = content(token);
            let is_open = content.ends_with(is_letter) && token["rstrip"] == true
                || content.starts_with(marks) && !content.trim().is_empty();
            // Normalizing may turn what is before the mark into a letter.
            let may_change = token["normalized"] == true && !keeps_spaces && content.trim().contains(marks);
            is_open || may_change || token["single_word"] == true || cuts.all(content).next().is_some()
        };
        if file.added_tokens.iter().any(spans_a_cut) { Self::default() } else { cuts }
    }

    /// From the first to the last cut in a part of a text or at its ends, if it has two.
    pub(super) fn outermost(&self, text: &str, part: Range<usize>) -> Option<Range<usize>> {
        let mut inside = self.all(&text[part.clone()]).map(|offset| part.start + offset);
        let starts_line = self.between_lines
            && text[..part.start].strip_suffix('\n').is_some_and(|line| line.ends_with(is_letter))
            && !text[part.start..].starts_with(char::is_whitespace);
        let start = if starts_line { part.start } else { inside.next()? };

        let is_before_token = self.tokens.iter().any(|token| text[part.end..].starts_with(token));
        let end = if is_before_token { part.end } else { inside.next_back()? };
        Some(start..end)
    }

    fn all(&self, text: &str) -> impl DoubleEndedIterator<Item = usize> {
        let searched = if self.marks.is_empty() { "" } else { text };
        let first_byte = |position: usize| {
            self.marks.get(position).map_or(b' ', |mark| mark.encode_utf8(&mut [0; 4]).as_bytes()[0])
        };

        memchr::memchr3_iter(first_byte(0), first_byte(1), first_byte(2), searched.as_bytes()).filter(
            move |&offset| text[..offset].ends_with(is_letter) && text[offset..].starts_with(self.marks),
        )
    }
}

/// The first few added tokens that are found wherever they are written, and take nothing before them along.
fn unambiguous_tokens(tokens: &[Value]) -> Vec<String> {
    let inner: FxHashSet<char> = tokens.iter().flat_map(|token| content(token).chars().skip(1)).collect();
    let has_flag = |token: &Value| token["lstrip"] == true || token["single_word"] == true;
    if tokens.iter().any(has_flag) {
        return Vec::new();
    }

    let starts_alone =
        |text: &&str| text.starts_with(|first: char| first.is_ascii_punctuation() && !inner.contains(&first));
    let raw = tokens.iter().filter(|token| token["normalized"] == false).map(content);
    raw.filter(starts_alone).take(MAX_TOKENS).map(str::to_owned).collect()
}

fn content(token: &Value) -> &str {
    token["content"].as_str().unwrap_or_default()
}

/// Whether the steps are those of a byte-level model whose rules all end a word where its letters end.
fn is_usual_byte_level(splitting: &[&Value]) -> bool {
    let Some((last, before)) = splitting.split_last() else { return false };
    if last["type"] != "ByteLevel" {
        return false;
    }

    let mut has_rule = last["use_regex"] != false;
    for step in before.iter().filter(|step| step["type"] != "Digits") {
        let pattern = step["pattern"]["Regex"].as_str().unwrap_or_default();
        // Files differ in how they write line breaks, and Qwen's rule only in the digits that it takes together.
        let pattern = pattern.replace('\r', r"\r").replace('\n', r"\n");
        let is_rule = [GPT2, CL100K, QWEN35, O200K, TEKKEN, KIMI_K2, DEEPSEEK[2]].contains(&&*pattern)
            || pattern.replace(r"|\p{N}|", r"|\p{N}{1,3}|") == CL100K;
        if step["behavior"] != "Isolated"
            || step["invert"] == true
            || !is_rule && !DEEPSEEK.contains(&&*pattern)
        {
            return false;
        }
        has_rule |= is_rule;
    }
    has_rule
}

fn splits_at_spaces(splitting: &[&Value]) -> bool {
    let splits = splitting.first().is_some_and(|first| match first["type"].as_str() {
        Some("BertPreTokenizer" | "Whitespace" | "WhitespaceSplit") => true,
        Some("Metaspace") => first["split"] != false,
        _ => false,
    });
    // With `first`, the start of a text is unlike any other word.
    splits && splitting.iter().all(|step| step["prepend_scheme"] != "first")
}

fn is_letter(character: char) -> bool {
    character.is_ascii_alphabetic() || ('\u{4E00}'..='\u{9FA5}').contains(&character)
}
