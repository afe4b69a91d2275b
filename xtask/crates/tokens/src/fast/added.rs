//! Added tokens, such as `<|im_start|>`, which are found before anything is split.

use aho_corasick::{AhoCorasick, MatchKind};
use serde::Deserialize;

#[derive(Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "the file has them so")]
pub(super) struct Token {
    pub(super) content: String,
    single_word: bool,
    lstrip: bool,
    rstrip: bool,
    pub(super) normalized: bool,
}

pub(super) struct Added {
    tokens: Vec<Token>,
    finder: Option<AhoCorasick>,
}

impl Added {
    /// Nothing for flags that only the library follows.
    pub(super) fn new(mut tokens: Vec<Token>) -> Option<Self> {
        tokens.retain(|token| !token.content.is_empty());
        // One token can match inside the white space that another has swallowed.
        let may_overlap = tokens.iter().any(|token| token.rstrip)
            && tokens.iter().any(|token| token.content.starts_with(char::is_whitespace));
        if may_overlap || tokens.iter().any(|token| token.single_word) {
            return None;
        }
        // Of two with one text the last counts, and the finder prefers the first.
        tokens.reverse();
        if tokens.is_empty() {
            return Some(Self { tokens, finder: None });
        }

        let contents = tokens.iter().map(|token| &token.content);
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(contents).ok()?;
        Some(Self { tokens, finder: Some(finder) })
    }

    /// One for each added token, and what `count` gives for each text between them, with that text's offset.
    pub(super) fn count(
        &self,
        text: &str,
        mut count: impl FnMut(usize, &str) -> Result<u64, String>,
    ) -> Result<u64, String> {
        let mut between = |start: usize, part: &str| if part.is_empty() { Ok(0) } else { count(start, part) };
        let mut total = 0;
        let mut done = 0;

        for found in self.finder.iter().flat_map(|finder| finder.find_iter(text)) {
            let token = &self.tokens[found.pattern()];
            let before = &text[done..found.start()];
            total += 1 + between(done, if token.lstrip { before.trim_end() } else { before })?;

            let after = &text[found.end()..];
            done = text.len() - if token.rstrip { after.trim_start() } else { after }.len();
        }
        Ok(total + between(done, &text[done..])?)
    }
}
