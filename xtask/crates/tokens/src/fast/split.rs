//! Cutting a text into words, by the library's pre-tokenizer.

use tk_encode::pipeline::{PreTokenize, PreTokenizer, PreTokenizerScratch, Span};

pub(super) struct Splitter {
    pre_tokenizer: PreTokenizer,
    /// GPT-2's rule, if the pre-tokenizer is that rule after each digit has been cut out, as in SmolLM2 and StarCoder.
    around_digits: Option<PreTokenizer>,
}

#[derive(Default)]
pub(super) struct Scratch {
    library: PreTokenizerScratch,
    words: Vec<Span>,
    with_lone_digits: Vec<Span>,
}

impl Splitter {
    pub(super) fn new(pre_tokenizer: PreTokenizer, around_digits: Option<PreTokenizer>) -> Self {
        Self { pre_tokenizer, around_digits }
    }

    pub(super) fn split<'s>(&self, text: &str, scratch: &'s mut Scratch) -> Result<&'s [Span], String> {
        if u32::try_from(text.len()).is_err() {
            return Err("the text is too long".to_owned());
        }

        // The library would start the rule anew after each digit, which takes several times as long.
        let shortcut = match &self.around_digits {
            Some(rule) if has_only_ascii_digits(text) => Some(rule),
            _ => None,
        };

        scratch.words.clear();
        let rule = shortcut.unwrap_or(&self.pre_tokenizer);
        rule.pre_tokenize(text, &mut scratch.library, &mut scratch.words)
            .map_err(|error| error.to_string())?;
        if shortcut.is_none() {
            return Ok(&scratch.words);
        }

        cut_out_digits(text, &scratch.words, &mut scratch.with_lone_digits);
        Ok(&scratch.with_lone_digits)
    }
}

/// Makes each digit a word. The white space before a number then ends its text, and so is one word.
fn cut_out_digits(text: &str, words: &[Span], result: &mut Vec<Span>) {
    let is_number = |word: &Span| text.as_bytes()[word.end as usize - 1].is_ascii_digit();
    let is_blank = |word: &mut Span| text[word.range()].chars().all(char::is_whitespace);

    result.clear();
    for run in words.split_inclusive(is_number) {
        let (number, others) = match run.split_last() {
            Some((last, others)) if is_number(last) => (last, others),
            _ => return result.extend_from_slice(run),
        };
        result.extend_from_slice(others);

        let first_digit = number.start + u32::from(text.as_bytes()[number.start as usize] == b' ');
        let mut blank_start = number.start;
        while let Some(blank) = result.pop_if(is_blank) {
            blank_start = blank.start;
        }
        if blank_start < first_digit {
            result.push(Span::new(blank_start, first_digit));
        }
        result.extend((first_digit..number.end).map(|offset| Span::new(offset, offset + 1)));
    }
}

fn has_only_ascii_digits(text: &str) -> bool {
    const BLOCK_BYTES: usize = 64;

    // Asking whether a character is a number is slow, and these are most of the others.
    let is_usual =
        |character| matches!(character, '\0'..='\u{B1}' | '\u{2000}'..='\u{206F}' | '\u{4E00}'..='\u{9FFF}');
    let mut rest = text;
    while !rest.is_empty() {
        let (block, after) = rest.split_at(rest.floor_char_boundary(BLOCK_BYTES));
        if !block.is_ascii() && block.chars().any(|character| !is_usual(character) && character.is_numeric())
        {
            return false;
        }
        rest = after;
    }
    true
}
