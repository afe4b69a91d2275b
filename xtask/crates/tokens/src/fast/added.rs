//! Added tokens, such as `<|im_start|>`, which are found before anything is split.

use aho_corasick::{AhoCorasick, MatchKind};
use serde::Deserialize;

#[derive(Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "these are the file's keys")]
pub(super) struct Token {
    pub(super) content: String,
    single_word: bool,
    lstrip: bool,
    rstrip: bool,
    pub(super) normalized: bool,
}

pub(super) struct AddedTokens {
    tokens: Vec<Token>,
    finder: Option<AhoCorasick>,
}

impl AddedTokens {
    /// Returns `None` if the tokens have flags that only the library implements.
    pub(super) fn new(mut tokens: Vec<Token>) -> Option<Self> {
        tokens.retain(|token| !token.content.is_empty());
        // One token can match inside the white space that another has swallowed.
        let may_overlap = tokens.iter().any(|token| token.rstrip)
            && tokens.iter().any(|token| token.content.starts_with(char::is_whitespace));
        if may_overlap || tokens.iter().any(|token| token.single_word) {
            return None;
        }
        // The last of two equal tokens wins in the library, but the first wins in the finder.
        tokens.reverse();
        if tokens.is_empty() {
            return Some(Self { tokens, finder: None });
        }

        let contents = tokens.iter().map(|token| &token.content);
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(contents).ok()?;
        Some(Self { tokens, finder: Some(finder) })
    }

    /// Counts one for each added token, and calls `count` with the offset and the text of each part between them.
    pub(super) fn count(
        &self,
        text: &str,
        mut count: impl FnMut(usize, &str) -> Result<u64, String>,
    ) -> Result<u64, String> {
        let mut between = |start: usize, part: &str| if part.is_empty() { Ok(0) } else { count(start, part) };
        let mut total = 0;
        let mut offset = 0;

        for found in self.finder.iter().flat_map(|finder| finder.find_iter(text)) {
            let token = &self.tokens[found.pattern()];
            let before = &text[offset..found.start()];
            total += 1 + between(offset, if token.lstrip { before.trim_end() } else { before })?;

            let after = &text[found.end()..];
            let rest = if token.rstrip { after.trim_start() } else { after };
            offset = text.len() - rest.len();
        }
        Ok(total + between(offset, &text[offset..])?)
    }
}
