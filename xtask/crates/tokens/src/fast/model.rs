//! The model of a `tokenizer.json`, which makes the tokens of one word.

use std::borrow::{Borrow, Cow};
use std::{fmt, thread};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};

use super::bpe::{self, ByteBpe, CharacterBpe, Merges, Unknown};
use super::sentence::{Metaspace, Sentence};
use super::unigram::Unigram;
use super::word_piece::WordPiece;

pub(super) enum Model {
    ByteBpe(Box<ByteBpe>),
    CharacterBpe(CharacterBpe),
    Unigram(Unigram),
    WordPiece(WordPiece),
}

/// A model as the file has it.
#[derive(Deserialize)]
pub(crate) struct WrittenModel<'a> {
    r#type: Option<String>,
    #[serde(borrow)]
    vocab: Vocabulary<'a>,
    #[serde(borrow)]
    merges: Option<Vec<Merge<'a>>>,
    dropout: Option<f32>,
    unk_token: Option<String>,
    unk_id: Option<usize>,
    fuse_unk: Option<bool>,
    byte_fallback: Option<bool>,
    ignore_merges: Option<bool>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
    max_input_chars_per_word: Option<usize>,
}

enum Vocabulary<'a> {
    Numbered(Ids<'a>),
    Scored(Vec<(Piece<'a>, f64)>),
}

type Ids<'a> = FxHashMap<Piece<'a>, u32>;

#[derive(Deserialize, PartialEq, Eq, Hash)]
struct Piece<'a>(#[serde(borrow)] Cow<'a, str>);

/// A file has each as a pair, or as one text with a space in it.
enum Merge<'a> {
    Pair(Piece<'a>, Piece<'a>),
    Text(Cow<'a, str>),
}

impl Model {
    pub(super) fn count(&self, word: &str, scratch: &mut bpe::Scratch) -> u64 {
        let tokens = match self {
            Self::ByteBpe(model) => model.count(word.as_bytes(), scratch),
            Self::CharacterBpe(model) => model.count(word, scratch),
            Self::Unigram(model) => model.count(word),
            Self::WordPiece(model) => model.count(word),
        };
        tokens as u64
    }
}

impl WrittenModel<'_> {
    /// The model, for a tokenizer that spells each byte as a character. Returns `None` if only the library implements it.
    pub(super) fn of_bytes(&self) -> Option<Model> {
        let Vocabulary::Numbered(ids) = &self.vocab else { return None };
        let characters = byte_characters();
        let symbols = characters.map(|character| ids.get(&*character.encode_utf8(&mut [0; 4])).copied());
        let drops_unknown = self.unk_token.is_none() && self.byte_fallback != Some(true);
        if symbols.contains(&None) && !drops_unknown {
            return None;
        }

        let mut whole_words = FxHashSet::default();
        if self.ignore_merges == Some(true) {
            let bytes: FxHashMap<_, _> = characters.into_iter().zip(0..=u8::MAX).collect();
            let spelled =
                |piece: &Piece<'_>| piece.0.chars().map(|character| bytes.get(&character).copied()).collect();
            whole_words.extend(ids.keys().filter_map::<Box<[u8]>, _>(spelled));
        }
        let merges = Merges::new(&self.merges(ids)?);
        Some(Model::ByteBpe(ByteBpe::new(merges, &symbols, whole_words).into()))
    }

    /// The model of any other tokenizer, and the rule that cuts its words into shorter ones.
    pub(super) fn of_characters(&self, metaspace: Option<Metaspace>) -> Option<(Model, Option<Sentence>)> {
        let pieces: Vec<&str> = match &self.vocab {
            Vocabulary::Numbered(ids) => ids.keys().map(Borrow::borrow).collect(),
            Vocabulary::Scored(scored) => scored.iter().map(|(piece, _)| piece.borrow()).collect(),
        };

        let (model, unknown_piece) = match &self.vocab {
            Vocabulary::Scored(scored) => {
                let scored: Vec<_> = scored.iter().map(|(piece, score)| (&*piece.0, *score)).collect();
                let unknown_piece = *pieces.get(self.unk_id?)?;
                let unknown = self.fallback(&pieces, Unknown::FusedToken)?;
                (Model::Unigram(Unigram::new(&scored, unknown_piece, unknown)), unknown_piece)
            }
            Vocabulary::Numbered(ids) if self.merges.is_some() => (self.character_bpe(ids, &pieces)?, ""),
            Vocabulary::Numbered(_) if metaspace.is_some() => return None,
            Vocabulary::Numbered(ids) => return Some((self.word_piece(ids, &pieces)?, None)),
        };
        Some((model, Some(Sentence::new(&pieces, unknown_piece, metaspace))))
    }

    fn character_bpe(&self, ids: &Ids<'_>, pieces: &[&str]) -> Option<Model> {
        let token = if self.fuse_unk == Some(true) { Unknown::FusedToken } else { Unknown::Token };
        let unknown = self.fallback(pieces, token)?;
        let unknown_id = self.unk_token.as_deref().and_then(|piece| ids.get(piece).copied());
        if self.ignore_merges == Some(true) || unknown != Unknown::Bytes && unknown_id.is_none() {
            return None;
        }

        // The tokens that replace an unknown character must merge with nothing.
        let byte_ids = (0..=u8::MAX).filter_map(|byte| ids.get(&*byte_piece(byte)).copied());
        let replacements: FxHashSet<_> = byte_ids.chain(unknown_id).collect();
        let merges = self.merges(ids)?;
        if merges.iter().any(|[left, right, _]| replacements.contains(left) || replacements.contains(right)) {
            return None;
        }

        let symbols = ids.iter().filter_map(|(piece, &id)| Some((piece.0.parse().ok()?, id))).collect();
        Some(Model::CharacterBpe(CharacterBpe { merges: Merges::new(&merges), symbols, unknown }))
    }

    fn word_piece(&self, ids: &Ids<'_>, pieces: &[&str]) -> Option<Model> {
        let is_word_piece = self.r#type.as_deref().is_none_or(|name| name == "WordPiece");
        if !is_word_piece || !ids.contains_key(self.unk_token.as_deref()?) {
            return None;
        }
        let prefix = self.continuing_subword_prefix.as_deref()?;
        Some(Model::WordPiece(WordPiece::new(pieces, prefix, self.max_input_chars_per_word?)))
    }

    /// What becomes of an unknown character. Returns `None` if some would become bytes and others a token.
    fn fallback(&self, pieces: &[&str], otherwise: Unknown) -> Option<Unknown> {
        if self.byte_fallback != Some(true) {
            return Some(otherwise);
        }

        let short: FxHashSet<_> =
            pieces.iter().copied().filter(|piece| piece.len() <= "<0x00>".len()).collect();
        let is_covered = |byte: u8| {
            short.contains(&*byte_piece(byte))
                || byte.is_ascii() && short.contains(&*char::from(byte).to_string())
        };
        if (0..=u8::MAX).all(is_covered) { Some(Unknown::Bytes) } else { None }
    }

    /// The two symbols and the result of each merge, if this is a BPE that does nothing else.
    fn merges(&self, ids: &Ids<'_>) -> Option<Vec<[u32; 3]>> {
        let affixes = [&self.continuing_subword_prefix, &self.end_of_word_suffix];
        let is_plain = self.r#type.as_deref().is_none_or(|name| name == "BPE")
            && self.dropout.is_none_or(|share| share == 0.0)
            && affixes.into_iter().flatten().all(String::is_empty);
        if !is_plain {
            return None;
        }

        // Looking up the merges is half of the time that loading takes, so two threads share it.
        let all = self.merges.as_ref()?;
        let (first, second) = all.split_at(all.len() / 2);
        let halves = thread::scope(|scope| {
            let other = thread::Builder::new().spawn_scoped(scope, || merges_as_ids(second, ids)).ok()?;
            Some([merges_as_ids(first, ids)?, other.join().ok()??])
        });
        Some(halves?.concat())
    }
}

fn merges_as_ids(merges: &[Merge<'_>], ids: &Ids<'_>) -> Option<Vec<[u32; 3]>> {
    let mut result = Vec::with_capacity(merges.len());
    let mut joined = String::new();
    for merge in merges {
        let (left, right) = match merge {
            Merge::Pair(left, right) => (&*left.0, &*right.0),
            Merge::Text(text) => match text.split_once(' ')? {
                (_, right) if right.contains(' ') => return None,
                pair => pair,
            },
        };

        joined.clear();
        joined.extend([left, right]);
        result.push([*ids.get(left)?, *ids.get(right)?, *ids.get(&*joined)?]);
    }
    Some(result)
}

fn byte_piece(byte: u8) -> String {
    format!("<0x{byte:02X}>")
}

/// The character that represents each byte in a vocabulary: itself if it is visible, or else the next from U+0100.
fn byte_characters() -> [char; 256] {
    let mut spare = '\u{100}'..;
    let mut bytes = 0..=u8::MAX;
    std::array::from_fn(|_| match bytes.next() {
        Some(byte @ (b'!'..=b'~' | 0xA1..=0xAC | 0xAE..=0xFF)) => char::from(byte),
        _ => spare.next().unwrap_or_default(),
    })
}

impl Borrow<str> for Piece<'_> {
    fn borrow(&self) -> &str {
        &self.0
    }
}

// serde's untagged enums would copy the whole model first, which doubles the time that loading takes.
impl<'de: 'a, 'a> Deserialize<'de> for Vocabulary<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Vocabulary<'de>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a vocabulary")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                // A table that grows hashes all of its keys again at each step.
                let mut entries = Vec::new();
                while let Some(entry) = map.next_entry()? {
                    entries.push(entry);
                }
                Ok(Vocabulary::Numbered(entries.into_iter().collect()))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
                Deserialize::deserialize(de::value::SeqAccessDeserializer::new(list)).map(Vocabulary::Scored)
            }
        }

        deserializer.deserialize_any(Either)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Merge<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Merge<'de>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a merge")
            }

            fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
                Ok(Merge::Text(text.into()))
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(Merge::Text(text.to_owned().into()))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, pair: A) -> Result<Self::Value, A::Error> {
                let (left, right) = Deserialize::deserialize(de::value::SeqAccessDeserializer::new(pair))?;
                Ok(Merge::Pair(left, right))
            }
        }

        deserializer.deserialize_any(Either)
    }
}
