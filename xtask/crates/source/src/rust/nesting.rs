//! Refusing tokens that would nest deeper than the stack allows, before syn's recursive parser sees them.

use std::fmt::{self, Write};

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};

/// Nested brackets.
///
/// Limit on Rust: refused.
const MAX_BRACKETS: usize = 256;

/// Operators, keywords and brackets that are chained in one expression or type.
///
/// `- - - x`, `a + b + c` and `else if` all nest without brackets, by at most one level for each of these.
///
/// Limit on Rust: refused.
const MAX_CHAIN: usize = 10_000;

/// Tokens that a crate's macros expand to, in total.
///
/// Limit on Rust: refused.
pub(super) const MAX_TOKENS: usize = 5_000_000;

pub(super) struct Excess {
    pub(super) span: Span,
    limit: Limit,
}

enum Limit {
    Brackets,
    Chain,
    Tokens,
}

impl fmt::Display for Excess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.limit {
            Limit::Brackets => write!(f, "brackets nest deeper than the limit of {MAX_BRACKETS}"),
            Limit::Chain => {
                write!(f, "an expression or type chains more than the limit of {MAX_CHAIN} operators")
            }
            Limit::Tokens => {
                write!(f, "macros expand to more than the limit of {MAX_TOKENS} tokens")
            }
        }
    }
}

/// Whether a text is too short to be past a limit: it has few opening brackets, and little that can chain.
pub(super) fn is_plainly_shallow(text: &str) -> bool {
    // Each pair of brackets takes two bytes, which settles it for most functions.
    let brackets = || text.bytes().filter(|byte| matches!(byte, b'(' | b'[' | b'{')).count();
    text.len() <= 2 * MAX_BRACKETS || text.len() <= MAX_CHAIN && brackets() <= MAX_BRACKETS
}

/// Counts tokens for as long as they are so few that they can't be past a limit, as in most streams.
pub(super) struct Tally {
    most: usize,
    count: usize,
    /// How many brackets are open.
    depth: usize,
    is_too_deep: bool,
}

impl Tally {
    pub(super) fn new(budget: usize) -> Self {
        Self { most: budget.min(MAX_CHAIN), count: 0, depth: 0, is_too_deep: false }
    }

    /// The number of tokens, unless they need a closer look.
    pub(super) fn total(&self) -> Option<usize> {
        if self.count > self.most || self.is_too_deep { None } else { Some(self.count) }
    }

    /// Counts a token, with those inside it.
    pub(super) fn add(&mut self, token: &TokenTree) {
        let TokenTree::Group(group) = token else {
            self.count += 1;
            return;
        };

        self.open();
        self.add_all(group.stream());
        self.close();
    }

    /// Counts a pair of brackets, whose tokens follow.
    pub(super) fn open(&mut self) {
        self.count += 1;
        self.depth += 1;
        self.is_too_deep |= self.depth > MAX_BRACKETS;
    }

    pub(super) fn close(&mut self) {
        self.depth -= 1;
    }

    fn add_all(&mut self, stream: TokenStream) {
        if self.total().is_some() {
            stream.into_iter().for_each(|token| self.add(&token));
        }
    }
}

/// Checks the nesting, and returns the number of tokens if it is at most `budget`.
pub(super) fn check(stream: &TokenStream, budget: usize) -> Result<usize, Excess> {
    let mut tally = Tally::new(budget);
    tally.add_all(stream.clone());
    if let Some(count) = tally.total() {
        return Ok(count);
    }

    let mut remaining = budget;
    check_group(stream.clone(), 0, 0, &mut remaining, &mut String::new())?;
    Ok(budget - remaining)
}

fn check_group(
    stream: TokenStream,
    brackets: usize,
    base: usize,
    remaining: &mut usize,
    word: &mut String,
) -> Result<(), Excess> {
    let mut chain = Chain { base, length: base, lists: Vec::new(), previous: Previous::Operator(' ') };
    for token in stream {
        let excess = |limit| Excess { span: token.span(), limit };
        *remaining = remaining.checked_sub(1).ok_or_else(|| excess(Limit::Tokens))?;
        if let TokenTree::Ident(name) = &token {
            word.clear();
            let _ = write!(word, "{name}");
        }

        chain.push(&token, word);
        if chain.length > MAX_CHAIN {
            return Err(excess(Limit::Chain));
        }

        if let TokenTree::Group(group) = &token {
            if brackets == MAX_BRACKETS {
                return Err(excess(Limit::Brackets));
            }
            check_group(group.stream(), brackets + 1, chain.length, remaining, word)?;
        }
    }
    Ok(())
}

/// An upper bound on the depth of the syntax tree at the current token.
struct Chain {
    base: usize,
    length: usize,
    /// The open `<` and closure `|`, with the length at each: a comma inside them doesn't end the chain.
    lists: Vec<(char, usize)>,
    previous: Previous,
}

#[derive(Clone, Copy, PartialEq)]
enum Previous {
    Operator(char),
    Name,
    Value,
    Block,
}

impl Chain {
    /// `word` is the token's text, if it is a name or keyword.
    fn push(&mut self, token: &TokenTree, word: &str) {
        let starts_item = match token {
            TokenTree::Ident(_) => !matches!(word, "else" | "as" | "in"),
            TokenTree::Punct(punct) => punct.as_char() == '#',
            TokenTree::Literal(_) => true,
            TokenTree::Group(_) => false,
        };

        if self.previous == Previous::Block && starts_item {
            self.restart();
        }

        self.previous = match token {
            TokenTree::Punct(punct) => self.operator(punct.as_char()),
            TokenTree::Ident(_) => match word {
                // These can put another expression or type inside the current one.
                "as" | "become" | "box" | "break" | "dyn" | "for" | "if" | "impl" | "let" | "match"
                | "return" | "while" | "yield" => {
                    self.length += 1;
                    Previous::Operator(' ')
                }
                "move" | "async" => Previous::Operator(' '),
                _ => Previous::Name,
            },
            TokenTree::Literal(_) => Previous::Value,
            // Attributes, and so the lines of a doc comment, follow each other without nesting.
            TokenTree::Group(_) if self.previous == Previous::Operator('#') => Previous::Operator(' '),
            TokenTree::Group(group) => {
                self.length += 1;
                if group.delimiter() == Delimiter::Brace { Previous::Block } else { Previous::Value }
            }
        };
    }

    fn operator(&mut self, character: char) -> Previous {
        let open = self.lists.last().map(|&(opener, _)| opener);
        match (self.previous, character) {
            (_, '#') | (Previous::Operator('#'), '!') => return Previous::Operator('#'),
            (_, ';') | (Previous::Operator('='), '>') => self.restart(),
            (_, ',') => self.length = self.lists.last().map_or(self.base, |&(_, length)| length),
            // Each segment of a `use` path is inside the one before it.
            (previous, ':') => self.length += usize::from(previous == Previous::Operator(':')),
            (previous, _) => {
                self.length += 1;
                match (previous, character) {
                    (Previous::Operator('-'), '>') => {}
                    (_, '>') if open == Some('<') => drop(self.lists.pop()),
                    (_, '|') if open == Some('|') => drop(self.lists.pop()),
                    // A shift of a number opens nothing.
                    (Previous::Operator('<'), '<') if self.lists.last() != Some(&('<', self.length - 1)) => {}
                    (Previous::Name, '<') | (Previous::Operator(_), '<' | '|') => {
                        self.lists.push((character, self.length));
                    }
                    _ => {}
                }
            }
        }
        Previous::Operator(character)
    }

    fn restart(&mut self) {
        self.length = self.base;
        self.lists.clear();
    }
}
