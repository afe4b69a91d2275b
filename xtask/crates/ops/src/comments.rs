//! Parses what follows `opsheet:` in a comment of any language.

use opsheet_base::{Error, Result};

use crate::Kind;

const WORDS: [(&str, Option<Kind>); 4] = [
    ("hide", None),
    ("limitation", Some(Kind::Limitation)),
    ("validation", Some(Kind::Validation)),
    ("invariant", Some(Kind::Invariant)),
];

/// Returns the comment's kind, which is `None` for `hide`, and the text after it.
pub(crate) fn parse(text: &str) -> Result<(Option<Kind>, &str)> {
    let (word, rest) = text.split_at(text.find([':', ' ']).unwrap_or(text.len()));
    let Some(&(_, kind)) = WORDS.iter().find(|&&(known, _)| known == word) else {
        return Err(Error::new(format_args!("unknown comment `opsheet: {word}`"))
            .help("write `hide`, `limitation`, `validation` or `invariant`, and to add a message `limitation: TEXT`")
            .suggest(word, WORDS.map(|(known, _)| known)));
    };
    Ok((kind, rest.trim_start().trim_start_matches(':').trim()))
}
