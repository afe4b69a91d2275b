//! Matching tokens against a pattern in the syntax of `macro_rules!`.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use rustc_hash::FxHashMap;
use syn::parse::{ParseStream, Parser};

use super::syntax::{self, Fragment, Node};
use crate::rust::nesting;
use crate::rust::nodes::{enclosed, is_punct, plain};
use crate::rust::parse::is_at_end;
use crate::rust::print::joins;

/// The left side of a macro rule, such as `$name:literal $(, $code:expr)?`.
pub struct Pattern(pub(super) Vec<Node>);

/// What a pattern's variables matched.
#[derive(Default)]
pub struct Captures(pub(super) FxHashMap<String, Capture>);

pub(super) enum Capture {
    One(Vec<TokenTree>),
    Many(Vec<Capture>),
}

impl Pattern {
    /// Reads a pattern from text.
    ///
    /// # Errors
    /// With the reason, when the text isn't a pattern.
    pub fn parse(text: &str) -> Result<Self, String> {
        let stream = text.parse().map_err(|_| "its brackets or quotes don't pair up")?;
        nesting::check(&stream, usize::MAX).map_err(|excess| excess.to_string())?;
        Self::of(stream)
    }

    pub(super) fn of(stream: TokenStream) -> Result<Self, String> {
        syntax::parse(stream, true).map(Self)
    }

    /// The names of its variables.
    pub fn variables(&self) -> Vec<String> {
        syntax::variables(&self.0)
    }

    /// The captures, if the pattern matches all of `tokens`.
    pub fn matches(&self, tokens: &[TokenTree]) -> Option<Captures> {
        let mut captures = Captures::default();
        let rest = sequence(&self.0, tokens, &mut captures)?;
        if rest.is_empty() { Some(captures) } else { None }
    }

    /// The captures and the remaining tokens, if the pattern matches the start of `tokens`.
    pub fn matches_start<'t>(&self, tokens: &'t [TokenTree]) -> Option<(Captures, &'t [TokenTree])> {
        let mut captures = Captures::default();
        let rest = sequence(&self.0, tokens, &mut captures)?;
        Some((captures, rest))
    }
}

impl Captures {
    /// Everything that a variable matched: nothing inside a repetition that didn't occur, and several inside one
    /// that did.
    pub fn get(&self, name: &str) -> Vec<TokenStream> {
        fn flatten(capture: &Capture) -> Vec<TokenStream> {
            match capture {
                Capture::One(tokens) => vec![tokens.iter().cloned().collect()],
                Capture::Many(all) => all.iter().flat_map(flatten).collect(),
            }
        }
        self.0.get(name).map(flatten).unwrap_or_default()
    }
}

/// Matches `nodes` at the start of `tokens`, and returns the rest. Like rustc, it never takes a repetition back.
fn sequence<'t>(
    nodes: &[Node],
    mut tokens: &'t [TokenTree],
    captures: &mut Captures,
) -> Option<&'t [TokenTree]> {
    for node in nodes {
        tokens = match node {
            Node::Token(wanted) => literally(std::slice::from_ref(wanted), tokens)?,
            Node::Group(wanted, inner) => {
                let (TokenTree::Group(group), rest) = tokens.split_first()? else { return None };
                let inside: Vec<_> = group.stream().into_iter().collect();
                if group.delimiter() != wanted.delimiter() || !sequence(inner, &inside, captures)?.is_empty()
                {
                    return None;
                }
                rest
            }
            Node::Variable(name, fragment) => {
                let (taken, rest) = tokens.split_at_checked(length(*fragment, tokens)?)?;
                captures.0.insert(name.to_string(), Capture::One(as_unit(*fragment, taken)));
                rest
            }
            Node::Repeat { nodes, separator, operator } => {
                repeat(nodes, separator, *operator, tokens, captures)?
            }
        };
    }
    Some(tokens)
}

fn repeat<'t>(
    nodes: &[Node],
    separator: &[TokenTree],
    operator: char,
    mut tokens: &'t [TokenTree],
    captures: &mut Captures,
) -> Option<&'t [TokenTree]> {
    let mut rounds = Vec::new();
    while operator != '?' || rounds.is_empty() {
        let mut round = Captures::default();
        let start = if rounds.is_empty() { Some(tokens) } else { literally(separator, tokens) };
        match start.and_then(|start| sequence(nodes, start, &mut round)) {
            Some(rest) if rest.len() < tokens.len() => tokens = rest,
            _ => break,
        }
        rounds.push(round);
    }

    for name in syntax::variables(nodes) {
        let all = rounds.iter_mut().filter_map(|round| round.0.remove(&name)).collect();
        captures.0.insert(name, Capture::Many(all));
    }

    // The doc comments that a macro may insist on have been cut.
    let is_attribute = matches!(nodes.first(), Some(Node::Token(first)) if is_punct(first, '#'));
    if operator == '+' && rounds.is_empty() && !is_attribute {
        return None;
    }
    Some(tokens)
}

fn literally<'t>(wanted: &[TokenTree], tokens: &'t [TokenTree]) -> Option<&'t [TokenTree]> {
    let (start, rest) = tokens.split_at_checked(wanted.len())?;
    let same = |pair| match pair {
        (TokenTree::Punct(left), TokenTree::Punct(right)) => left.as_char() == right.as_char(),
        (TokenTree::Ident(left), TokenTree::Ident(right)) => left == right,
        (TokenTree::Literal(left), TokenTree::Literal(right)) => left.to_string() == right.to_string(),
        _ => false,
    };
    if wanted.iter().cloned().zip(start.iter().cloned()).all(same) { Some(rest) } else { None }
}

/// An expression or type stays whole when it is pasted in: `$a * 2` with `1 + 1` is four.
fn as_unit(fragment: Fragment, tokens: &[TokenTree]) -> Vec<TokenTree> {
    match tokens {
        [first, _, ..] if matches!(fragment, Fragment::Expr | Fragment::Type) => {
            vec![enclosed(Delimiter::None, tokens.iter().cloned().collect(), first.span())]
        }
        _ => tokens.to_vec(),
    }
}

/// How many tokens the fragment takes.
fn length(fragment: Fragment, tokens: &[TokenTree]) -> Option<usize> {
    match (fragment, tokens) {
        (Fragment::Ident, [TokenTree::Ident(name), ..]) if name != "_" => Some(1),
        (Fragment::Lifetime | Fragment::Tree, [quote, _, ..]) if is_punct(quote, '\'') => Some(2),
        (Fragment::Tree, [_, ..]) => Some(operator_length(tokens)),
        (Fragment::Block, [TokenTree::Group(group), ..]) if group.delimiter() == Delimiter::Brace => Some(1),
        (Fragment::Block | Fragment::Ident | Fragment::Lifetime | Fragment::Tree, _) => None,
        // These are the usual cases, and need no parser.
        (Fragment::Literal, [TokenTree::Literal(_), ..]) => Some(1),
        (Fragment::Literal, [TokenTree::Ident(word), ..]) => {
            if word == "true" || word == "false" {
                Some(1)
            } else {
                None
            }
        }
        (Fragment::Expr | Fragment::Path | Fragment::Type, [TokenTree::Ident(word), rest @ ..])
            if rest.first().is_none_or(|next| is_punct(next, ','))
                && plain(word).starts_with(char::is_uppercase) =>
        {
            Some(1)
        }
        (Fragment::Expr, _) => closure_length(tokens).or_else(|| parsed(tokens, parse::<syn::Expr>)),
        (Fragment::Item, _) => parsed(tokens, parse::<syn::Item>),
        (Fragment::Literal, _) => parsed(tokens, parse::<syn::Lit>),
        (Fragment::Meta, _) => parsed(tokens, parse::<syn::Meta>),
        (Fragment::Pat, _) => parsed(tokens, syn::Pat::parse_multi_with_leading_vert),
        (Fragment::PatParam, _) => parsed(tokens, syn::Pat::parse_single),
        (Fragment::Path, _) => parsed(tokens, parse::<syn::Path>),
        (Fragment::Stmt, _) => {
            parsed(tokens, parse::<syn::Expr>).or_else(|| parsed(tokens, parse::<syn::Item>))
        }
        (Fragment::Type, _) => parsed(tokens, parse::<syn::Type>),
        (Fragment::Vis, _) => parsed(tokens, parse::<syn::Visibility>),
    }
}

/// The length of `|...| { ... }` at the end of the input. It is the usual way to hand a macro a lot of code, which
/// would otherwise be parsed twice.
fn closure_length(tokens: &[TokenTree]) -> Option<usize> {
    let [open, parameters @ .., close, TokenTree::Group(_)] = tokens else { return None };
    let is_closure =
        is_punct(open, '|') && is_punct(close, '|') && !parameters.iter().any(|token| is_punct(token, '|'));
    if is_closure { Some(tokens.len()) } else { None }
}

fn operator_length(tokens: &[TokenTree]) -> usize {
    let mut operator = String::new();
    for (index, token) in tokens.iter().enumerate() {
        let TokenTree::Punct(punct) = token else { break };
        operator.push(punct.as_char());
        if punct.spacing() == Spacing::Alone
            || !tokens.get(index + 1).is_some_and(|next| joins(&operator, next))
        {
            break;
        }
    }
    operator.len().max(1)
}

fn parse<T: syn::parse::Parse>(input: ParseStream<'_>) -> syn::Result<T> {
    input.parse()
}

/// How many tokens `parser` takes. It is shown a few at first, because showing it the whole rest of a long list for
/// each item would take quadratic time.
fn parsed<T>(tokens: &[TokenTree], parser: fn(ParseStream<'_>) -> syn::Result<T>) -> Option<usize> {
    // How many tokens syn looks at to see that something has ended.
    const LOOKAHEAD: usize = 3;
    // In a longer window, an error isn't put down to its having been cut inside an operator.
    const SHORT: usize = 256;
    let is_separator = |token: &TokenTree| is_punct(token, ',') || is_punct(token, ';');
    let mut size = tokens.iter().take(16).position(is_separator).map_or(16, |at| at + 1);
    loop {
        let window = &tokens[..size.min(tokens.len())];
        let is_whole = window.len() == tokens.len();
        let rest = |input: ParseStream<'_>| parser(input).and_then(|_| input.parse::<TokenStream>());
        match rest.parse2(window.iter().cloned().collect()).map(|rest| rest.into_iter().count()) {
            Ok(rest) if is_whole || rest >= LOOKAHEAD || window.last().is_some_and(is_separator) => {
                return window.len().checked_sub(rest);
            }
            Err(error) if is_whole || (size > SHORT && !is_at_end(error.span())) => return None,
            _ => size *= 4,
        }
    }
}
