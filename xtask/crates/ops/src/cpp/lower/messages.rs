//! Reads the message of a failure: the strings in a `throw`, a status or a log, with the values between them.

use opsheet_engine::form::{CallSite, Expr, ExprId, Fail, Piece};
use opsheet_engine::{Cause, Name};
use opsheet_source::cpp::{Node, Token, TokenKind, tokens};

use super::Lowering;
use super::exprs::last_name;

/// A longer expression is shortened to its last name in a placeholder.
const MAX_PLACEHOLDER_BYTES: usize = 32;

enum Part<'r, 'a> {
    Words(String),
    Value(&'r Node<'a>),
}

/// Collects the pieces of one message.
struct Reader<'r, 'a> {
    /// Whether the words are written at the place of use, so that what a macro adds to them is left out.
    is_at_use: bool,
    parts: Vec<Part<'r, 'a>>,
    first: Option<&'r Node<'a>>,
}

impl<'r, 'a> Reader<'r, 'a> {
    fn counts(&self, token: &Token<'_>) -> bool {
        token.is_written_text() && !(self.is_at_use && token.is_from_macro())
    }

    fn has_text(&self, node: &Node<'_>) -> bool {
        node.tokens.iter().any(|token| self.counts(token))
    }

    fn is_text(&self, node: &Node<'_>) -> bool {
        node.tokens.iter().all(|token| token.kind == TokenKind::Text) && self.has_text(node)
    }

    fn node(&mut self, node: &'r Node<'a>) {
        if self.is_text(node) {
            self.first.get_or_insert(node);
            self.parts.push(Part::Words(
                node.tokens.iter().filter(|token| self.counts(token)).map(Token::characters).collect(),
            ));
            return;
        }

        if node.kind != "binary_expression" {
            return self.list(&node.children);
        }
        let mut operands = Vec::new();
        let mut left = node;
        while left.kind == "binary_expression"
            && left.operator() == node.operator()
            && let [first, second] = &left.children[..]
        {
            operands.push(second);
            left = first;
        }
        // An expression that doesn't parse has other children.
        if operands.is_empty() {
            return self.list(&node.children);
        }
        // The first operand of `<<` is the stream.
        if node.operator() != "<<" || self.has_text(left) {
            operands.push(left);
        }
        for operand in operands.into_iter().rev() {
            self.operand(operand);
        }
    }

    /// Reads a call's arguments. Those before the first string are a code or a logger, unless the string continues
    /// them.
    fn list(&mut self, nodes: &'r [Node<'a>]) {
        let Some(start) = nodes.iter().position(|node| self.is_text(node)) else {
            if let Some(inner) = nodes.iter().rfind(|node| self.has_text(node)) {
                self.node(inner);
            }
            return;
        };

        let text: String = nodes[start].tokens.iter().map(Token::characters).collect();
        // The place that `__FILE__` and `__LINE__` give is shown anyway.
        let (template, skipped) = match text.strip_prefix("%s:%d") {
            Some(rest) => (rest.trim_start_matches([' ', ':']), 2),
            None => (&*text, 0),
        };
        if skipped > 0 || template.split_once('%').is_some_and(|(_, rest)| !rest.starts_with(' ')) {
            self.first.get_or_insert(&nodes[start]);
            return self.template(template, nodes.get(start + 1 + skipped..).unwrap_or_default());
        }

        let continues = text.starts_with([' ', ':', ',']);
        for node in &nodes[start.saturating_sub(usize::from(continues))..] {
            self.operand(node);
        }
    }

    /// A template as `printf` takes it.
    fn template(&mut self, text: &str, values: &'r [Node<'a>]) {
        let mut pieces = text.split('%');
        if let Some(head) = pieces.next() {
            self.parts.push(Part::Words(head.to_owned()));
        }

        let mut values = values.iter();
        for tail in pieces {
            let rest = tail.trim_start_matches(|character: char| {
                !character.is_ascii_alphabetic() && character != ' ' || "hlz".contains(character)
            });
            if let Some(value) = values.next() {
                self.parts.push(Part::Value(value));
            }
            self.parts.push(Part::Words(
                rest.strip_prefix(|character: char| character.is_ascii_alphabetic())
                    .unwrap_or(rest)
                    .to_owned(),
            ));
        }
    }

    fn operand(&mut self, node: &'r Node<'a>) {
        let node = node.bare();
        if self.has_text(node) && node.kind != "conditional_expression" {
            self.node(node);
        } else if !(self.is_at_use && node.tokens.iter().all(Token::is_from_macro))
            && last_name(node) != "endl"
        {
            self.parts.push(Part::Value(node));
        }
    }
}

impl<'r, 'a> Lowering<'_, 'r, 'a> {
    /// Lowers the message in some arguments or a statement.
    pub(super) fn words(&mut self, nodes: &'r [Node<'a>]) -> Option<ExprId> {
        if !nodes.iter().any(|node| has_message(node.tokens)) {
            return None;
        }

        let is_at_use = nodes
            .iter()
            .flat_map(|node| node.tokens)
            .any(|token| token.is_written_text() && !token.is_from_macro());
        let mut reader = Reader { is_at_use, parts: Vec::new(), first: None };
        reader.list(nodes);

        let site = self.site(reader.first?);
        let pieces = reader.parts.into_iter().map(|part| match part {
            Part::Words(text) => Piece::Literal(text),
            Part::Value(node) => {
                Piece::Hole { value: self.expr(node).id, placeholder: placeholder(node), is_quoted: false }
            }
        });
        let pieces = pieces.collect();
        Some(self.add(Expr::Format(pieces, site)))
    }

    /// The failure of a `throw`, or of a call that doesn't return.
    pub(super) fn failure(&mut self, error: &'r Node<'a>, cause: Cause) -> ExprId {
        let parts = error.child("arguments").map_or(std::slice::from_ref(error), |list| &list.children);
        self.failure_of(parts, error.tokens, cause)
    }

    /// Lowers a failure whose message is among some parts, or else in the log before it.
    pub(super) fn failure_of(
        &mut self,
        parts: &'r [Node<'a>],
        written: &'a [Token<'a>],
        cause: Cause,
    ) -> ExprId {
        let log = self.log.map(std::slice::from_ref);
        let remark = self.frame.remark.map(std::slice::from_ref);
        let words = [remark, Some(parts), log].into_iter().find_map(|nodes| self.words(nodes?));
        let is_assertion =
            words.is_none() && self.frame.is_consequence && written.first().is_some_and(Token::is_from_macro);

        // A helper may have received the message as an argument.
        let error = match parts.last() {
            Some(last) if words.is_none() && self.variable(last).is_some() => Some(self.expr(last).id),
            _ => words,
        };

        // The code of a status says little, since runtimes report many invalid models as unsupported.
        let (path, _) = tokens::path(written);
        let is_informative = !is_assertion
            && (error.is_none()
                || path.last().is_some_and(|last| crate::wording::names_limitation(last.name)));
        let mut class = None;
        let mut head = written.iter().take_while(|token| token.kind != TokenKind::Text);
        if is_informative
            && let Some(token) =
                head.find(|token| token.is_name() && crate::wording::names_limitation(token.text))
        {
            class = Some(token.text.trim_start_matches('k').into());
        }
        self.fail(error, if is_assertion { Cause::Assertion } else { cause }, class, written)
    }

    pub(super) fn fail(
        &mut self,
        error: Option<ExprId>,
        cause: Cause,
        class: Option<Name>,
        written: &'a [Token<'a>],
    ) -> ExprId {
        let call = CallSite { site: self.cpp.site(written, false), is_named: false };
        self.add(Expr::Fail(
            Fail { error, cause, is_catchable: true, class, arguments: Vec::new(), call }.into(),
        ))
    }
}

/// Whether some tokens have words that a reader is meant to see. An assertion's macro that quotes its test has none.
pub(super) fn has_message(tokens: &[Token<'_>]) -> bool {
    let mut texts =
        tokens.iter().filter(|token| token.is_written_text() && token.text.contains(char::is_alphabetic));
    let quotes_test = tokens.iter().any(|token| token.kind == TokenKind::Text && !token.is_written_text());
    texts.any(|text| !text.is_from_macro() || !quotes_test)
}

/// Whether a statement only reports something.
pub(super) fn is_log(statement: &Node<'_>) -> bool {
    let does_more = |token: &Token<'_>| {
        ["return", "throw", "break", "continue"].contains(&token.text)
            || token.is("=") && !token.is_from_macro()
    };
    let is_call = statement.kind == "expression_statement"
        || statement.tokens.first().is_some_and(Token::is_from_macro) && statement.kind != "declaration";
    is_call && has_message(statement.tokens) && !statement.tokens.iter().any(does_more)
}

/// Whether a log ends the program, as `LOG(FATAL)` does.
pub(super) fn is_fatal(log: &Node<'_>) -> bool {
    let mut head = log.tokens.iter().take_while(|token| !token.is_written_text());
    log.kind == "expression_statement"
        && log.tokens.iter().any(|token| token.is("<<") || token.kind == TokenKind::Text)
        && head.any(|token| token.is_name() && token.text.to_lowercase().contains("fatal"))
}

/// Finds the string that a test contains only as its explanation, as in `rank == 4 && "Only 4-D"`.
pub(super) fn remark<'r, 'a>(test: &'r Node<'a>) -> Option<&'r Node<'a>> {
    let test = test.bare();
    match test.kind {
        "string_literal" | "concatenated_string" => Some(test),
        "unary_expression" | "binary_expression" if ["!", "&&"].contains(&test.operator()) => {
            test.children.iter().find_map(remark)
        }
        _ => None,
    }
}

fn placeholder(node: &Node<'_>) -> String {
    let source = tokens::shown(node.tokens);
    if source.len() <= MAX_PLACEHOLDER_BYTES && !source.contains(['{', '}', '"']) {
        return source;
    }
    node.tokens.iter().rfind(|token| token.is_name()).map_or("value", |token| token.text).to_owned()
}
