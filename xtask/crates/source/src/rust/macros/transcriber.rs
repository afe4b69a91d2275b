//! Writing the right side of a macro rule with what the left side captured.

use proc_macro2::{Punct, Spacing, TokenStream, TokenTree};

use super::matcher::{Capture, Captures};
use super::syntax::{self, Node};
use crate::rust::nesting::Tally;
use crate::rust::nodes::enclosed;

/// What a macro call expands to.
pub(super) struct Expansion {
    pub(super) tokens: TokenStream,
    /// Their number, if they are known to be within the limits.
    pub(super) count: Option<usize>,
}

/// Stops soon after it has written more than `budget` tokens, for the caller to refuse.
pub(super) fn transcribe(nodes: &[Node], captures: &Captures, budget: usize) -> Expansion {
    let tally = Tally::new(budget);
    let mut transcriber = Transcriber { captures, rounds: Vec::new(), budget, written: 0, tally };
    let tokens = transcriber.stream(nodes);
    Expansion { tokens, count: transcriber.tally.total() }
}

struct Transcriber<'c> {
    captures: &'c Captures,
    /// The current round of each enclosing repetition, outermost first.
    rounds: Vec<usize>,
    budget: usize,
    written: usize,
    /// Counting them afterwards would copy them.
    tally: Tally,
}

impl<'c> Transcriber<'c> {
    fn stream(&mut self, nodes: &[Node]) -> TokenStream {
        let mut output = Vec::with_capacity(nodes.len());
        self.write(nodes, &mut output);
        output.into_iter().collect()
    }

    fn write(&mut self, nodes: &[Node], output: &mut Vec<TokenTree>) {
        for node in nodes {
            match node {
                Node::Token(token) => self.push(std::slice::from_ref(token), output),
                Node::Group(written, inner) => {
                    self.tally.open();
                    let inside = self.stream(inner);
                    self.tally.close();

                    self.written += 1;
                    output.push(enclosed(written.delimiter(), inside, written.span()));
                }
                Node::Variable(name, _) => match self.capture(&name.to_string()) {
                    Some(Capture::One(tokens)) => self.push(tokens, output),
                    // It belongs to a macro that this one defines.
                    _ => self.push(&[Punct::new('$', Spacing::Alone).into(), name.clone().into()], output),
                },
                Node::Repeat { nodes, separator, .. } => self.repeat(nodes, separator, output),
            }
        }
    }

    fn repeat(&mut self, nodes: &[Node], separator: &[TokenTree], output: &mut Vec<TokenTree>) {
        let lengths = syntax::variables(nodes).into_iter().filter_map(|name| match self.capture(&name)? {
            Capture::Many(all) => Some(all.len()),
            Capture::One(_) => None,
        });

        for round in 0..lengths.min().unwrap_or(0) {
            if self.written > self.budget {
                return;
            }
            if round > 0 {
                self.push(separator, output);
            }
            self.rounds.push(round);
            self.write(nodes, output);
            self.rounds.pop();
        }
    }

    fn capture(&self, name: &str) -> Option<&'c Capture> {
        self.rounds.iter().try_fold(self.captures.0.get(name)?, |capture, &round| match capture {
            Capture::Many(all) => all.get(round),
            single @ Capture::One(_) => Some(single),
        })
    }

    fn push(&mut self, tokens: &[TokenTree], output: &mut Vec<TokenTree>) {
        for token in tokens {
            self.tally.add(token);
        }
        self.written += tokens.len();
        output.extend_from_slice(tokens);
    }
}
