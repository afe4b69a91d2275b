//! Evaluates `#if` and its relatives, to decide which lines are read, and under which flags of the build.

use opsheet_base::Result;

use super::Preprocessor;
use super::macros::Origin;
use crate::cpp::constant;
use crate::cpp::tokens::{self, STARTS_LINE, Token, TokenKind};

const OPERATOR_WORDS: [(&str, &str); 3] = [("and", "&&"), ("not", "!"), ("or", "||")];

/// An `#if` that hasn't ended.
pub(super) struct Branch {
    state: State,
    /// The line of its latest directive.
    pub(super) line: u32,
    /// What a build must be like to get to the present lines.
    flags: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// No test has held yet.
    Waiting,
    Reading,
    Done,
}

impl Branch {
    pub(super) fn is_read(&self) -> bool {
        self.state == State::Reading
    }
}

/// Whether a file has `#pragma once`, or is all inside the `#ifndef` of a name that it defines.
pub(super) fn has_guard(tokens: &[Token<'_>]) -> bool {
    let lines: Vec<_> = tokens.chunk_by(|_, next| !next.has(STARTS_LINE)).collect();
    if lines.iter().any(|line| matches!(line, [_, pragma, once] if pragma.is("pragma") && once.is("once"))) {
        return true;
    }

    let [[_, test, tested @ ..], [_, define, name, ..], ..] = lines[..] else { return false };
    let is_negative = test.is("ifndef") || test.is("if") && tested.first().is_some_and(|first| first.is("!"));

    let mut depth = 0_usize;
    let closing = lines.iter().position(|line| {
        match line {
            [hash, word, ..] if hash.is("#") && word.text.starts_with("if") => depth += 1,
            [hash, word, ..] if hash.is("#") && word.is("endif") => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0
    });

    is_negative
        && define.is("define")
        && closing == Some(lines.len() - 1)
        && tested.iter().any(|token| token.is(name.text))
}

impl<'a> Preprocessor<'_, 'a> {
    pub(super) fn conditional(
        &mut self,
        name: &Token<'a>,
        test: &[Token<'a>],
        branches: &mut Vec<Branch>,
    ) -> Result<()> {
        if name.text.starts_with("if") {
            let state =
                if branches.last().is_none_or(Branch::is_read) { State::Waiting } else { State::Done };
            branches.push(Branch { state, line: name.line, flags: Vec::new() });
        }
        let Some(mut branch) = branches.pop() else {
            return Err(self.result.error(name, format_args!("this `#{}` has no `#if`", name.text)));
        };

        if branch.is_read() {
            let flagged = &mut self.result.files[name.file as usize].flagged;
            flagged.extend(branch.flags.drain(..).map(|flag| (branch.line..name.line, flag)));
            branch.state = State::Done;
        }
        if name.is("endif") {
            return Ok(());
        }

        if branch.state == State::Waiting {
            let holds = name.is("else") || self.holds(name, test)?;
            branch.flags.extend(self.flag(name, test, holds));
            if holds {
                branch.state = State::Reading;
            }
        }
        branches.push(Branch { line: name.line, ..branch });
        Ok(())
    }

    fn holds(&mut self, directive: &Token<'a>, test: &[Token<'a>]) -> Result<bool> {
        if directive.text.ends_with("def") {
            let is_defined = test.first().is_some_and(|name| self.macros.contains_key(name.text));
            return Ok(is_defined != directive.text.ends_with("ndef"));
        }

        // A macro's expansion may have `defined` too, so that is answered before and after.
        let answered = self.answered(test)?;
        let expanded = self.expanded(&answered, 0)?;
        let mut answered = self.answered(&expanded)?;
        for token in &mut answered {
            if let Some(&(_, sign)) = OPERATOR_WORDS.iter().find(|(word, _)| token.is(word)) {
                *token = Token { text: sign, kind: TokenKind::Sign, ..*token };
            }
        }

        let Some(value) = constant::value(&answered, &|name| Some(constant::undefined(name))) else {
            let shown = tokens::shown(test);
            return Err(self.result.error(directive, format_args!("`{shown}` isn't an integer expression")));
        };
        Ok(value != 0)
    }

    /// A test with a number in place of each `defined` and `__has_include`.
    fn answered(&mut self, mut test: &[Token<'a>]) -> Result<Vec<Token<'a>>> {
        let mut result = Vec::new();
        while let [first, rest @ ..] = test {
            let (operand, length) = match rest {
                _ if !first.is("defined") && !first.is("__has_include") => {
                    result.push(*first);
                    test = rest;
                    continue;
                }
                [open, ..] if open.is("(") => (tokens::inside(rest, 0), tokens::closing(rest, 0) + 1),
                _ => (&rest[..rest.len().min(1)], rest.len().min(1)),
            };

            let holds = if first.is("defined") {
                operand.first().is_some_and(|name| self.macros.contains_key(name.text))
            } else {
                self.header(operand, first)?.is_some()
            };
            result.push(Token { text: if holds { "1" } else { "0" }, kind: TokenKind::Number, ..*first });
            test = &rest[length..];
        }
        Ok(result)
    }

    /// How a test's outcome is written, if a build could change it: it names a macro that the source doesn't define.
    fn flag(&self, directive: &Token<'a>, test: &[Token<'a>], holds: bool) -> Option<String> {
        let is_flag =
            |token: &Token<'_>| self.macros.get(token.text).is_none_or(|known| known.origin == Origin::Flag);
        let words: Vec<_> =
            test.iter().filter(|token| !["defined", "(", ")"].contains(&token.text)).collect();
        let is_guard = |name: &Token<'_>| {
            let stem = name.text.trim_end_matches('_');
            stem.ends_with("_H") || stem.ends_with("_HPP")
        };

        if !words.iter().any(|token| token.is_name() && is_flag(token) && !is_guard(token)) {
            return None;
        }

        let not = |is_negated: bool| if is_negated { "!" } else { "" };
        Some(match words[..] {
            [name] => format!("{}{}", not(holds == directive.text.ends_with("ndef")), name.text),
            [sign, name] if sign.is("!") => format!("{}{}", not(holds), name.text),
            _ if holds => tokens::shown(test),
            _ => format!("!({})", tokens::shown(test)),
        })
    }
}
