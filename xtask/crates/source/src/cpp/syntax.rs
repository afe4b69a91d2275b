//! The syntax of a body or an expression, from tree-sitter.

use std::sync::LazyLock;

use tree_sitter::{Language, TreeCursor};

use super::tokens::{self, AFTER_SPACE, Token, TokenKind};

/// Nested syntax in a function that an operator reaches.
///
/// Limit on cpp: the row is marked as incomplete.
const MAX_DEPTH: usize = 2000;

/// Tokens in a function that an operator reaches.
///
/// Limit on cpp: the row is marked as incomplete.
const MAX_TOKENS: usize = 500_000;

/// An attribute with more tokens isn't hidden from the grammar.
const MAX_ATTRIBUTE: usize = 64;

/// The kind of a node that doesn't parse.
const ERROR: &str = "ERROR";

/// The names of the grammar's kinds of nodes, and of its fields, by their numbers.
static NAMES: LazyLock<[Vec<String>; 2]> = LazyLock::new(|| {
    let language = Language::new(tree_sitter_cpp::LANGUAGE);
    let numbers = |count: usize| (0..=count).filter_map(|number| u16::try_from(number).ok());
    let kinds = numbers(language.node_kind_count() - 1)
        .map(|id| language.node_kind_for_id(id).unwrap_or_default().to_owned());
    let fields = numbers(language.field_count())
        .map(|id| language.field_name_for_id(id).unwrap_or_default().to_owned());
    [kinds.collect(), fields.collect()]
});

/// A named node of tree-sitter-cpp's grammar.
pub struct Node<'a> {
    /// Such as `if_statement`.
    pub kind: &'static str,
    /// Its role in its parent, such as `condition`. It is empty if there is none.
    pub field: &'static str,
    /// Its tokens.
    pub tokens: &'a [Token<'a>],
    /// Its named children.
    pub children: Vec<Node<'a>>,
}

/// Parses code, on one thread.
pub struct Parser(tree_sitter::Parser);

/// Tokens as the text that is parsed.
struct Text<'a> {
    tokens: &'a [Token<'a>],
    /// The offset of each.
    starts: Vec<usize>,
}

impl Default for Parser {
    fn default() -> Self {
        let mut parser = tree_sitter::Parser::new();
        parser.set_language(&Language::new(tree_sitter_cpp::LANGUAGE)).expect("the grammar fits the library");
        Self(parser)
    }
}

impl Parser {
    /// A body with its braces.
    pub fn body<'a>(&mut self, tokens: &'a [Token<'a>]) -> Node<'a> {
        if let Some(function) = self.parse("void f()", tokens, "")
            && let Some(body) = function.children.into_iter().find(|child| child.field == "body")
            && body.tokens.len() == tokens.len()
        {
            return body;
        }
        Node::error(tokens)
    }

    /// Expressions with commas between them.
    pub fn expressions<'a>(&mut self, tokens: &'a [Token<'a>]) -> Vec<Node<'a>> {
        let mut node = self.parse("int v=f(", tokens, ");");
        for field in ["declarator", "value", "arguments"] {
            node = node.and_then(|node| node.children.into_iter().find(|child| child.field == field));
        }
        node.map_or_else(|| vec![Node::error(tokens)], |list| list.children)
    }

    /// The first declaration in some tokens with a text before and after them.
    fn parse<'a>(&mut self, before: &str, tokens: &'a [Token<'a>], after: &str) -> Option<Node<'a>> {
        if tokens.len() > MAX_TOKENS {
            return None;
        }

        let mut text = before.to_owned();
        let mut starts = Vec::with_capacity(tokens.len());
        let mut hidden_until = 0;
        for (position, token) in tokens.iter().enumerate() {
            hidden_until = hidden_until.max(position + hidden(&tokens[..position], &tokens[position..]));
            text += separator(&tokens[..position], token);
            starts.push(text.len());
            text += match token.kind {
                _ if position < hidden_until => " ",
                // What a string holds costs time, and changes nothing.
                TokenKind::Text => "\"\"",
                _ if token.is("operator") => "method",
                _ => token.text,
            };
        }
        text += after;

        let tree = self.0.parse(&text, None)?;
        let mut cursor = tree.walk();
        if !cursor.goto_first_child() {
            return None;
        }
        Some(Text { tokens, starts }.node(&mut cursor, 0))
    }
}

/// How many tokens are left out at the start of `rest`, since the grammar may fail on them: an attribute, or the signs
/// in the name of an operator.
fn hidden(before: &[Token<'_>], rest: &[Token<'_>]) -> usize {
    match (before, rest) {
        ([.., last], _) if last.is("operator") => {
            (1..rest.len().min(4)).find(|&open| rest[open].is("(")).unwrap_or(0)
        }
        (_, [first, second, ..]) if first.is("[") && second.is("[") => {
            let rest = &rest[..rest.len().min(MAX_ATTRIBUTE)];
            let end = tokens::closing(rest, 0);
            if tokens::closing(rest, 1) + 1 == end { end + 1 } else { 0 }
        }
        _ => 0,
    }
}

/// Whether some tokens end in a statement that has only a type and a name so far, with `&` or `*` between them.
fn declares_reference(before: &[Token<'_>]) -> bool {
    let [earlier @ .., sign, name] = before else { return false };
    if !name.is_name() || !sign.is("&") && !sign.is("*") {
        return false;
    }

    let is_of_type =
        |token: &&Token<'_>| token.is_name() && !token.is("return") && !token.is("else") || token.is("::");
    let length = earlier.iter().rev().take_while(is_of_type).count();
    length > 0
        && earlier[..earlier.len() - length]
            .last()
            .is_some_and(|last| [";", "{", "}", "]"].contains(&last.text))
}

/// What is written between some tokens and the next.
fn separator(before: &[Token<'_>], next: &Token<'_>) -> &'static str {
    match before {
        // The grammar takes `auto& x(value);` for a function.
        _ if next.is("(") && declares_reference(before) => "=",
        [.., last] if last.is(">") && next.text.starts_with('>') && !next.has(AFTER_SPACE) => "",
        [.., last] if last.kind == TokenKind::Sign && next.kind == TokenKind::Sign => " ",
        [.., last] if last.kind == TokenKind::Sign || next.kind == TokenKind::Sign && last.is_name() => "",
        _ => " ",
    }
}

impl<'a> Text<'a> {
    fn node(&self, cursor: &mut TreeCursor<'_>, depth: usize) -> Node<'a> {
        let node = cursor.node();
        let start = self.starts.partition_point(|&offset| offset < node.start_byte());
        let end = self.starts.partition_point(|&offset| offset < node.end_byte());
        let tokens = &self.tokens[start..end.max(start)];
        let [kinds, fields] = &*NAMES;
        let field = cursor.field_id().map_or("", |id| &fields[usize::from(id.get())]);
        let kind = match kinds.get(usize::from(node.kind_id())) {
            Some(kind) if depth < MAX_DEPTH && !node.is_missing() => kind,
            _ => return Node { field, ..Node::error(tokens) },
        };

        let mut children = Vec::new();
        let is_leaf = tokens.len() == 1
            && !node.has_error()
            && !kind.ends_with("_statement")
            && !kind.ends_with("_list")
            && depth > 3;
        if !is_leaf && cursor.goto_first_child() {
            loop {
                if cursor.node().is_named() {
                    children.push(self.node(cursor, depth + 1));
                }
                if !cursor.goto_next_sibling() {
                    break;
                }
            }
            cursor.goto_parent();
        }
        Node { kind, field, tokens, children }
    }
}

impl<'a> Node<'a> {
    fn error(tokens: &'a [Token<'a>]) -> Self {
        Self { kind: ERROR, field: "", tokens, children: Vec::new() }
    }

    /// Whether it doesn't parse.
    pub fn is_error(&self) -> bool {
        self.kind == ERROR
    }

    /// The first child with a role.
    pub fn child(&self, field: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.field == field)
    }

    /// The text of its first token.
    pub fn first(&self) -> &'a str {
        self.tokens.first().map_or("", |token| token.text)
    }

    /// The operator of a unary or binary expression, or of an assignment.
    pub fn operator(&self) -> &'a str {
        let skipped = self.child("left").map_or(0, |left| left.tokens.len());
        match self.tokens.get(skipped..).unwrap_or_default() {
            [first, second, ..] if first.is(">") && second.text.starts_with('>') => {
                if second.is(">") {
                    ">>"
                } else {
                    ">>="
                }
            }
            [first, ..] => first.text,
            [] => "",
        }
    }

    /// The node without any parentheses around it.
    pub fn bare(&self) -> &Self {
        match (self.kind, &self.children[..]) {
            ("parenthesized_expression" | "condition_clause", [only]) => only.bare(),
            _ => self,
        }
    }
}
