//! The places at which a text can be cut without changing its number of tokens.

use std::ops::Range;

use serde_json::Value;

use super::Outline;
use crate::fast::steps;

/// The normalizers that do the same to a letter whatever is around it.
const LOCAL: [&str; 9] =
    ["BertNormalizer", "Lowercase", "NFC", "NFD", "NFKC", "NFKD", "Nmt", "Precompiled", "StripAccents"];

/// A cut is after a letter and before one of these characters.
pub(super) struct Cuts(&'static [char]);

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

        let marks: &[char] = if is_byte_level && splitting.iter().all(|step| step["add_prefix_space"] != true)
        {
            &[' ', '，', '。']
        } else if is_byte_level
            || splits_at_spaces
                && is_uniform
                && steps(&outline.normalizer, "normalizers").iter().all(is_local)
        {
            &[' ']
        } else {
            &[]
        };

        let cuts = Self(marks);
        let spans_a_cut = |token: &Value| {
            let content = token["content"].as_str().unwrap_or_default();
            let is_open = content.ends_with(is_letter) && token["rstrip"] == true
                || content.starts_with(marks) && !content.trim().is_empty();
            is_open || token["single_word"] == true || cuts.all(content).next().is_some()
        };
        if outline.added_tokens.iter().any(spans_a_cut) { Self(&[]) } else { cuts }
    }

    /// From the first to the last cut in a part of a text, if it has two.
    pub(super) fn outermost(&self, text: &str, part: Range<usize>) -> Option<Range<usize>> {
        if self.0.is_empty() {
            return None;
        }
        let mut cuts = self.all(&text[part.clone()]);
        Some(part.start + cuts.next()?..part.start + cuts.next_back()?)
    }

    fn all(&self, text: &str) -> impl DoubleEndedIterator<Item = usize> {
        text.match_indices(self.0).map(|(at, _)| at).filter(|&at| text[..at].ends_with(is_letter))
    }
}

fn is_letter(character: char) -> bool {
    character.is_ascii_alphabetic() || ('\u{4E00}'..='\u{9FA5}').contains(&character)
}
