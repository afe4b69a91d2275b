//! Writing the right side of a macro rule with what the left side captured.

use proc_macro2::{Punct, Spacing, TokenStream, TokenTree};

use super::matcher::{Capture, Captures};
use super::syntax::{self, Node};
use crate::rust::nodes::enclosed;

/// Stops soon after it has written more than `budget` tokens, for the caller to refuse.
pub(super) fn transcribe(nodes: &[Node], captures: &Captures, budget: usize) -> TokenStream {
    let mut output = Vec::new();
    Transcriber { captures, rounds: Vec::new(), budget, written: 0 }.write(nodes, &mut output);
    output.into_iter().collect()
}

struct Transcriber<'c> {
    captures: &'c Captures,
    /// The current round of each enclosing repetition, outermost first.
    rounds: Vec<usize>,
    budget: usize,
    written: usize,
}

impl<'c> Transcriber<'c> {
    fn write(&mut self, nodes: &[Node], output: &mut Vec<TokenTree>) {
        for node in nodes {
            match node {
                Node::Token(token) => self.push(std::slice::from_ref(token), output),
                Node::Group(written, inner) => {
                    let mut inside = Vec::new();
                    self.write(inner, &mut inside);
                    let group = enclosed(written.delimiter(), inside.into_iter().collect(), written.span());
                    self.push(&[group], output);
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
        self.written += tokens.len();
        output.extend_from_slice(tokens);
    }
}
