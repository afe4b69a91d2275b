//! The places at which a text can be cut without changing its number of tokens.

use std::ops::Range;

use serde_json::Value;

use super::Outline;
use crate::fast::steps;

/// The normalizers that do the same to a letter whatever is around it.
const LOCAL: [&str; 9] =
    ["BertNormalizer", "Lowercase", "NFC", "NFD", "NFKC", "NFKD", "Nmt", "Precompiled", "StripAccents"];

#[derive(Default)]
pub(super) struct Cuts {
    /// A cut is after a letter and before one of these characters, of which there are at most three.
    marks: &'static [char],
    /// Whether spaces only part words and count for nothing. Then any sign of ASCII is as good as a letter.
    ignores_spaces: bool,
}

impl Cuts {
    /// `is_byte_level` says that its splitting rule is one of the fast path's, each of which ends a word there.
    pub(super) fn of(outline: &Outline, is_byte_level: bool) -> Self {
        let splitting = steps(&outline.pre_tokenizer, "pretokenizers");
        let splits_at_spaces = splitting.first().is_some_and(|first| match first["type"].as_str() {
            Some("BertPreTokenizer" | "Whitespace" | "WhitespaceSplit") => true,
            Some("Metaspace") => first["split"] != false,
            _ => false,
        });
        // With `first`, the start of a text is unlike any other word.
        let is_uniform = splitting.iter().all(|step| step["prepend_scheme"] != "first");
        let is_local = |step: &&Value| LOCAL.iter().any(|name| step["type"] == *name);

        let normalizers = steps(&outline.normalizer, "normalizers");
        let has_space =
            |token: &Value| token["content"].as_str().is_some_and(|text| text.contains(char::is_whitespace));
        let ignores_spaces = splits_at_spaces
            && matches!(&splitting[..], [only] if only["type"] != "Metaspace")
            && normalizers.iter().all(|step| is_local(step) && step["type"] != "Precompiled")
            && !outline.added_tokens.iter().any(has_space);

        let marks: &[char] = if ignores_spaces {
            &[' ', '\n']
        } else if is_byte_level && splitting.iter().all(|step| step["add_prefix_space"] != true) {
            &[' ', '，', '。']
        } else if is_byte_level || splits_at_spaces && is_uniform && normalizers.iter().all(is_local) {
            &[' ']
        } else {
            &[]
        };

        let cuts = Self { marks, ignores_spaces };
        let spans_a_cut = |token: &Value| {
            let content = token["content"].as_str().unwrap_or_default();
            let is_open = content.ends_with(is_letter) && token["rstrip"] == true
                || content.starts_with(marks) && !content.trim().is_empty();
            is_open || token["single_word"] == true || cuts.all(content).next().is_some()
        };
        if outline.added_tokens.iter().any(spans_a_cut) { Self::default() } else { cuts }
    }

    /// From the first to the last cut in a part of a text, if it has two.
    pub(super) fn outermost(&self, text: &str, part: Range<usize>) -> Option<Range<usize>> {
        let mut cuts = self.all(&text[part.clone()]);
        Some(part.start + cuts.next()?..part.start + cuts.next_back()?)
    }

    pub(super) fn all(&self, text: &str) -> impl DoubleEndedIterator<Item = usize> {
        let searched = if self.marks.is_empty() { "" } else { text };
        let first_byte = |position: usize| {
            self.marks.get(position).map_or(b' ', |mark| mark.encode_utf8(&mut [0; 4]).as_bytes()[0])
        };
        let ends_word = |last: char| is_letter(last) || self.ignores_spaces && last.is_ascii_graphic();

        memchr::memchr3_iter(first_byte(0), first_byte(1), first_byte(2), searched.as_bytes())
            .filter(move |&at| text[..at].ends_with(ends_word) && text[at..].starts_with(self.marks))
    }

    /// A piece between two cuts, without what counts for nothing at its start.
    pub(super) fn trimmed<'t>(&self, piece: &'t str) -> &'t str {
        if self.ignores_spaces { piece.trim_start_matches(self.marks) } else { piece }
    }
}

fn is_letter(character: char) -> bool {
    character.is_ascii_alphabetic() || ('\u{4E00}'..='\u{9FA5}').contains(&character)
}
