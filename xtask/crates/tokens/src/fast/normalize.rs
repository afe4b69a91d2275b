//! The library's normalizers, with a shortcut for ASCII. Some take longer for a character than counting takes for a word.

use std::borrow::Cow;

use tk_encode::pipeline::{Normalize, Normalizer as Step};
use tokenizers::Tokenizer;

pub(super) struct Normalizer {
    /// A tokenizer without a vocabulary, which only holds the steps.
    library: Tokenizer,
    /// For each step, what it makes of ASCII, if it treats each such character by itself.
    tables: Vec<Option<AsciiTable>>,
}

struct AsciiTable {
    /// What each character becomes, or nothing if it is dropped.
    characters: [Option<char>; 128],
    is_identity: bool,
}

impl Normalizer {
    pub(super) fn of(library: Tokenizer) -> Self {
        let tables = library.get_normalizers().iter().map(AsciiTable::of).collect();
        Self { library, tables }
    }

    pub(super) fn apply<'t>(&self, text: &'t str) -> Result<Cow<'t, str>, String> {
        let mut text = Cow::Borrowed(text);
        for (step, table) in self.library.get_normalizers().iter().zip(&self.tables) {
            let changed = match table {
                Some(table) if table.is_identity && text.is_ascii() => continue,
                Some(table) => table.apply(step, &text)?,
                None => normalize(step, &text)?.into_owned(),
            };
            text = changed.into();
        }
        Ok(text)
    }
}

impl AsciiTable {
    fn of(step: &Step) -> Option<Self> {
        let is_per_character = matches!(
            step,
            Step::Bert(_)
                | Step::Lowercase(_)
                | Step::NFC(_)
                | Step::NFD(_)
                | Step::NFKC(_)
                | Step::NFKD(_)
                | Step::Nmt(_)
                | Step::Precompiled(_)
                | Step::StripAccents(_)
        );
        if !is_per_character {
            return None;
        }

        let mut characters = [None; 128];
        let mut is_identity = true;
        for (character, normal) in ('\0'..).zip(&mut characters) {
            let text = character.to_string();
            let result = normalize(step, &text).ok()?;
            if result.chars().count() > 1 {
                return None;
            }
            *normal = result.chars().next();
            is_identity &= *normal == Some(character);
        }
        Some(Self { characters, is_identity })
    }

    /// Runs the step only on the parts that aren't plain ASCII, each with the two neighbours that it may combine with.
    fn apply(&self, step: &Step, text: &str) -> Result<String, String> {
        let mut result = String::with_capacity(text.len());
        let mut rest = text;

        while let Some(unusual) = rest.bytes().position(|byte| !is_plain(byte)) {
            let start = unusual.saturating_sub(1);
            let after =
                rest.as_bytes()[unusual..].windows(2).position(|pair| pair.iter().copied().all(is_plain));
            let end = after.map_or(rest.len(), |after| unusual + after + 1);

            self.push_plain(&rest[..start], &mut result);
            result.push_str(&normalize(step, &rest[start..end])?);
            rest = &rest[end..];
        }
        self.push_plain(rest, &mut result);
        Ok(result)
    }

    fn push_plain(&self, text: &str, result: &mut String) {
        if self.is_identity {
            result.push_str(text);
        } else {
            result.extend(text.bytes().filter_map(|byte| self.characters[usize::from(byte) % 128]));
        }
    }
}

/// A carriage return makes one grapheme with a line feed, which SentencePiece's table then replaces as one.
fn is_plain(byte: u8) -> bool {
    byte.is_ascii() && byte != b'\r'
}

fn normalize<'t>(step: &Step, text: &'t str) -> Result<Cow<'t, str>, String> {
    step.normalize(text).map_err(|error| error.to_string())
}
