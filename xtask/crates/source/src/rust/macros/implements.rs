//! Recognising a macro that only implements one trait for the type that it is given.

use proc_macro2::{Delimiter, Ident, TokenTree};

use super::MacroRules;
use super::syntax::{Fragment, Node};
use crate::rust::nodes::{is_punct, plain};

/// What every rule of such a macro writes.
pub(in crate::rust) struct Implements {
    pub(in crate::rust) trait_path: Vec<String>,
    /// What comes before the given path in that of the type, as `ops` does in `ops::$op`.
    pub(in crate::rust) type_prefix: Vec<String>,
    pub(in crate::rust) members: Vec<String>,
    /// The macros that the members call.
    pub(in crate::rust) called: Vec<String>,
}

impl MacroRules {
    /// What the macro of this name writes, if it only implements one trait.
    pub(in crate::rust) fn implements(&self, name: &str) -> Option<Implements> {
        let writing = self.0.iter().filter(|(pattern, output)| !hands_over(name, &pattern.0, output));
        let mut rules = writing.map(|(pattern, output)| of_rule(&pattern.0, output));
        let mut all = rules.next()??;
        for rule in rules {
            let rule = rule?;
            if rule.trait_path != all.trait_path || rule.type_prefix != all.type_prefix {
                return None;
            }
            all.members.extend(rule.members);
            all.called.extend(rule.called);
        }

        all.members.sort();
        all.members.dedup();
        Some(all)
    }
}

fn of_rule(pattern: &[Node], output: &[Node]) -> Option<Implements> {
    let [keyword, header @ .., Node::Variable(subject, _), Node::Group(braces, body)] = output else {
        return None;
    };
    let (provider, prefix) = header.split_at(header.iter().position(|node| is_word(node, "for"))?);
    let provider = provider.split(|node| is_sign(node, '<')).next()?;

    if !is_word(keyword, "impl")
        || braces.delimiter() != Delimiter::Brace
        || given_type(pattern)? != subject
        || provider.is_empty()
    {
        return None;
    }

    let mut called = Vec::new();
    add_called(body, &mut called);
    Some(Implements {
        trait_path: path(provider)?,
        type_prefix: path(&prefix[1..])?,
        members: members(body)?,
        called,
    })
}

/// Whether a rule only calls its own macro again, for the same type.
fn hands_over(name: &str, pattern: &[Node], output: &[Node]) -> bool {
    let [called, bang, Node::Group(_, arguments), rest @ ..] = output else { return false };
    let [Node::Variable(subject, _), after @ ..] = &arguments[..] else { return false };

    is_word(called, name)
        && is_sign(bang, '!')
        && rest.iter().all(|node| is_sign(node, ';'))
        && given_type(pattern) == Some(subject)
        && after.first().is_none_or(|node| is_sign(node, ','))
}

/// The variable for the type, which is the first argument that isn't a literal.
fn given_type(pattern: &[Node]) -> Option<&Ident> {
    let is_label = |node: &&Node| matches!(node, Node::Variable(_, Fragment::Literal)) || is_sign(node, ',');
    match pattern.iter().find(|node| !is_label(node))? {
        Node::Variable(name, Fragment::Ident | Fragment::Path | Fragment::Type) => Some(name),
        _ => None,
    }
}

fn path(nodes: &[Node]) -> Option<Vec<String>> {
    nodes.iter().filter(|node| !is_sign(node, ':')).map(word).collect()
}

/// The names of the functions and constants, unless a call may add others.
fn members(body: &[Node]) -> Option<Vec<String>> {
    let ends_member = |node: &Node| {
        is_sign(node, ';') || matches!(node, Node::Group(group, _) if group.delimiter() == Delimiter::Brace)
    };

    let mut names = Vec::new();
    for member in body.split(ends_member).filter(|member| !member.is_empty()) {
        let keyword = member.iter().position(|node| is_word(node, "fn"));
        let keyword = keyword
            .or_else(|| member.iter().position(|node| is_word(node, "const") || is_word(node, "type")))?;
        let is_open =
            |node: &Node| matches!(node, Node::Variable(..) | Node::Repeat { .. }) || is_sign(node, '!');
        if member[..keyword].iter().any(is_open) {
            return None;
        }
        names.push(word(member.get(keyword + 1)?)?);
    }
    Some(names)
}

fn add_called(nodes: &[Node], called: &mut Vec<String>) {
    for (position, node) in nodes.iter().enumerate() {
        match node {
            Node::Group(_, nodes) | Node::Repeat { nodes, .. } => add_called(nodes, called),
            _ if position > 0 && is_sign(node, '!') => called.extend(word(&nodes[position - 1])),
            _ => {}
        }
    }
}

fn word(node: &Node) -> Option<String> {
    if let Node::Token(TokenTree::Ident(word)) = node { Some(plain(word)) } else { None }
}

fn is_word(node: &Node, wanted: &str) -> bool {
    matches!(node, Node::Token(TokenTree::Ident(word)) if word == wanted)
}

fn is_sign(node: &Node, sign: char) -> bool {
    matches!(node, Node::Token(token) if is_punct(token, sign))
}
