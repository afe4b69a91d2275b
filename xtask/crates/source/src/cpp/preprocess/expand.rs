//! Expands the preprocessor's macros, with `#`, `##` and `__VA_OPT__`.

use std::rc::Rc;

use opsheet_base::Result;

use super::macros::Macro;
use super::{MacroUse, Preprocessor};
use crate::cpp::lex;
use crate::cpp::tokens::{self, AFTER_SPACE, FROM_MACRO, PASTED, QUOTED, SPENT, Token, TokenKind};

/// Macro calls that are nested in each other's arguments or bodies.
///
/// Limit on cpp: refused.
const MAX_DEPTH: usize = 500;

/// Tokens that one macro call produces, including the calls inside it.
///
/// Limit on cpp: refused.
const MAX_EXPANDED_TOKENS: usize = 2_000_000;

/// A token that `#` or `##` produces.
///
/// Limit on cpp: refused.
const MAX_TOKEN_BYTES: usize = 1 << 20;

/// The tokens that are still to be looked at.
struct Stream<'s, 'a> {
    /// Those that expansions made, last first.
    pending: Vec<Pending<'a>>,
    rest: &'s [Token<'a>],
}

enum Pending<'a> {
    Token(Token<'a>),
    /// The end of the innermost active macro, with the position of its use if that is recorded.
    End(Option<usize>),
}

/// The arguments of one use.
struct Arguments<'a> {
    written: Vec<Vec<Token<'a>>>,
    /// Each is expanded when it is first needed.
    expanded: Vec<Option<Vec<Token<'a>>>>,
    depth: usize,
}

impl<'a> Preprocessor<'_, 'a> {
    /// Adds code to the result.
    pub(super) fn emit(&mut self, tokens: &[Token<'a>]) -> Result<()> {
        let mut output = std::mem::take(&mut self.result.tokens);
        self.expand(tokens, &mut output, None)?;
        self.result.tokens = output;
        Ok(())
    }

    /// `depth` counts the arguments that they are inside of.
    pub(super) fn expanded(&mut self, tokens: &[Token<'a>], depth: usize) -> Result<Vec<Token<'a>>> {
        let mut output = Vec::with_capacity(tokens.len());
        self.expand(tokens, &mut output, Some(depth))?;
        Ok(output)
    }

    /// Without a depth the output is the program's, and the uses of watched macros are recorded.
    fn expand(
        &mut self,
        tokens: &[Token<'a>],
        output: &mut Vec<Token<'a>>,
        depth: Option<usize>,
    ) -> Result<()> {
        let mut stream = Stream { pending: Vec::new(), rest: tokens };
        let mut work_before = self.work;
        while let Some(token) = self.next(&mut stream, output.len()) {
            let Some(definition) = self.macro_to_expand(&token, &stream, depth.is_some()) else {
                output.push(self.built_in(token));
                continue;
            };

            if self.active.is_empty() {
                work_before = self.work;
            }
            let inner = depth.unwrap_or(0) + 1;
            if inner + self.active.len() > MAX_DEPTH {
                let cause = format_args!("macros nest deeper than the limit of {MAX_DEPTH}");
                return Err(self.result.error(&token, cause));
            }
            self.check_expanded_tokens(self.work - work_before, &token)?;

            let written = self.arguments(&definition, &token, &mut stream, output.len())?;
            let mut arguments = Arguments { expanded: vec![None; written.len()], written, depth: inner };
            let mut body = self.substituted(&definition, &definition.body, &token, &mut arguments)?;
            if let Some(first) = body.first_mut() {
                first.flags = first.flags & !AFTER_SPACE | token.flags & AFTER_SPACE;
            }

            let mut recorded = None;
            if definition.is_watched {
                recorded = Some(self.record(&definition, token, &mut arguments, output.len())?);
            }
            self.active.push(token.text);
            stream.pending.push(Pending::End(recorded));
            stream.pending.extend(body.into_iter().rev().map(Pending::Token));
        }
        Ok(())
    }

    /// The macro that a token calls, if it is to be expanded here.
    fn macro_to_expand(
        &self,
        token: &Token<'a>,
        stream: &Stream<'_, 'a>,
        is_in_argument: bool,
    ) -> Option<Rc<Macro<'a>>> {
        let definition = self.macros.get(token.text)?;
        if !token.is_name() || token.has(SPENT) || definition.is_kept {
            return None;
        }

        // A watched macro in an argument waits until its place in the output is known.
        if definition.is_watched && is_in_argument {
            return None;
        }

        let is_called = definition.parameters.is_none() || stream.peek().is_some_and(|next| next.is("("));
        if is_called { Some(Rc::clone(definition)) } else { None }
    }

    fn check_expanded_tokens(&self, count: usize, call: &Token<'a>) -> Result<()> {
        if count > MAX_EXPANDED_TOKENS {
            let cause =
                format_args!("a macro expands to more than the limit of {MAX_EXPANDED_TOKENS} tokens");
            return Err(self.result.error(call, cause));
        }
        Ok(())
    }

    /// Takes the next token, and ends the expansions that are used up. `position` is the length of the output so far.
    fn next(&mut self, stream: &mut Stream<'_, 'a>, position: usize) -> Option<Token<'a>> {
        let mut token = loop {
            match stream.pending.pop() {
                Some(Pending::Token(token)) => break token,
                Some(Pending::End(recorded)) => {
                    self.active.pop();
                    if let Some(recorded) = recorded {
                        self.result.uses[recorded].output.end = position;
                    }
                }
                None => break *stream.rest.split_off_first()?,
            }
        };

        if token.is_name() && self.active.contains(&token.text) {
            token.flags |= SPENT;
        }
        Some(token)
    }

    fn built_in(&mut self, token: Token<'a>) -> Token<'a> {
        let number = match token.text {
            "__FILE__" => {
                return Token {
                    text: "\"file\"",
                    kind: TokenKind::Text,
                    flags: token.flags | QUOTED,
                    ..token
                };
            }
            "__LINE__" => token.line as usize,
            "__COUNTER__" => {
                self.counter += 1;
                self.counter - 1
            }
            _ => return token,
        };
        Token { text: self.texts.alloc(number.to_string()), kind: TokenKind::Number, ..token }
    }

    /// Reads a call's arguments, one for each parameter. Those that are missing are empty, and any that are too many
    /// join the last.
    fn arguments(
        &mut self,
        definition: &Macro<'a>,
        name: &Token<'a>,
        stream: &mut Stream<'_, 'a>,
        position: usize,
    ) -> Result<Vec<Vec<Token<'a>>>> {
        let Some(parameters) = &definition.parameters else { return Ok(Vec::new()) };
        let mut arguments = vec![Vec::new(); parameters.len().max(1)];
        let mut current = 0;
        let mut depth = 0_usize;
        self.next(stream, position);
        loop {
            let Some(token) = self.next(stream, position) else {
                return Err(self
                    .result
                    .error(name, format_args!("the arguments of `{}` have no closing `)`", name.text)));
            };

            self.work += 1;
            match token.text.as_bytes() {
                b")" if depth == 0 => return Ok(arguments),
                b"," if depth == 0 && current + 1 < arguments.len() => {
                    current += 1;
                    continue;
                }
                b"(" => depth += 1,
                b")" => depth -= 1,
                _ => {}
            }
            arguments[current].push(token);
        }
    }

    fn argument<'r>(&mut self, arguments: &'r mut Arguments<'a>, position: usize) -> Result<&'r [Token<'a>]> {
        if arguments.expanded[position].is_none() {
            arguments.expanded[position] =
                Some(self.expanded(&arguments.written[position], arguments.depth)?);
        }
        Ok(arguments.expanded[position].as_deref().unwrap_or_default())
    }

    fn record(
        &mut self,
        definition: &Macro<'a>,
        name: Token<'a>,
        arguments: &mut Arguments<'a>,
        position: usize,
    ) -> Result<usize> {
        let mut named = Vec::new();
        for (at, &parameter) in definition.parameters.iter().flatten().enumerate() {
            named.push((parameter, self.argument(arguments, at)?.to_vec()));
        }
        self.result.uses.push(MacroUse { name, arguments: named, output: position..position });
        Ok(self.result.uses.len() - 1)
    }

    /// A part of a macro's body with the arguments in it, and with `#` and `##` done.
    fn substituted(
        &mut self,
        definition: &Macro<'a>,
        mut body: &[Token<'a>],
        name: &Token<'a>,
        arguments: &mut Arguments<'a>,
    ) -> Result<Vec<Token<'a>>> {
        let mut result = Vec::<Token<'a>>::with_capacity(body.len());
        // Whether the left operand of a `##` produced any token.
        let mut can_paste = false;
        let mut pastes = false;
        while let Some(token) = body.split_off_first() {
            if token.is("##") {
                pastes = true;
                continue;
            }

            let start = result.len();
            let placed =
                Token { file: name.file, line: name.line, flags: token.flags | FROM_MACRO, ..*token };
            let quoted = match body.first() {
                Some(next) if token.is("#") => definition.position(next),
                _ => None,
            };

            let mut is_optional_comma = false;
            if let Some(position) = quoted {
                body = &body[1..];
                result.push(self.quoted(&arguments.written[position], placed)?);
            } else if let Some(position) = definition.position(token) {
                let is_written = pastes || body.first().is_some_and(|next| next.is("##"));
                let is_rest = definition.is_variadic && position + 1 == arguments.written.len();
                is_optional_comma = pastes && can_paste && is_rest && result[start - 1].is(",");
                result.extend_from_slice(if is_written {
                    &arguments.written[position]
                } else {
                    self.argument(arguments, position)?
                });
            } else if token.is("__VA_OPT__")
                && definition.is_variadic
                && !body.is_empty()
                && !tokens::inside(body, 0).iter().any(|inner| inner.is("__VA_OPT__"))
            {
                if !self.argument(arguments, arguments.written.len() - 1)?.is_empty() {
                    result.extend(self.substituted(definition, tokens::inside(body, 0), name, arguments)?);
                }
                body = &body[tokens::closing(body, 0) + 1..];
            } else {
                result.push(placed);
            }

            self.spend(result.len() - start + 1, name)?;
            self.check_expanded_tokens(result.len(), name)?;
            let is_empty = result.len() == start;
            if let Some(first) = result.get_mut(start) {
                first.flags = first.flags & !AFTER_SPACE | token.flags & AFTER_SPACE;
            }

            // In `, ## __VA_ARGS__` nothing is pasted, and without arguments the comma goes.
            if is_optional_comma {
                result.truncate(result.len() - usize::from(is_empty));
            } else if pastes && can_paste && !is_empty {
                let pasted = self.pasted(&result[start - 1], &result[start])?;
                result.splice(start - 1..=start, pasted);
            }
            can_paste = !result.is_empty() && (!is_empty || pastes && can_paste && !is_optional_comma);
            pastes = false;
        }
        Ok(result)
    }

    fn quoted(&mut self, argument: &[Token<'a>], at: Token<'a>) -> Result<Token<'a>> {
        let mut text = String::from('"');
        for (position, token) in argument.iter().enumerate() {
            if position > 0 && token.has(AFTER_SPACE) {
                text.push(' ');
            }
            match token.kind {
                TokenKind::Text | TokenKind::Character => {
                    text += &token.text.replace('\\', "\\\\").replace('"', "\\\"");
                }
                _ => text += token.text,
            }
        }
        text.push('"');
        Ok(Token { text: self.intern(text, &at)?, kind: TokenKind::Text, flags: at.flags | QUOTED, ..at })
    }

    fn pasted(&mut self, left: &Token<'a>, right: &Token<'a>) -> Result<Vec<Token<'a>>> {
        let text = self.intern([left.text, right.text].concat(), left)?;
        let mut tokens = lex::lex(text, left.file, |_, _, _| {});
        for (position, token) in tokens.iter_mut().enumerate() {
            token.line = left.line;
            token.flags = PASTED | FROM_MACRO | if position == 0 { left.flags & AFTER_SPACE } else { 0 };
        }
        Ok(tokens)
    }

    fn intern(&mut self, text: String, at: &Token<'a>) -> Result<&'a str> {
        if text.len() > MAX_TOKEN_BYTES {
            return Err(self.result.error(
                at,
                format_args!("a macro produces a token longer than the limit of {MAX_TOKEN_BYTES} bytes"),
            ));
        }
        self.spend(text.len() / 8, at)?;
        Ok(self.texts.alloc(text))
    }
}

impl<'a> Stream<'_, 'a> {
    fn peek(&self) -> Option<&Token<'a>> {
        for pending in self.pending.iter().rev() {
            if let Pending::Token(token) = pending {
                return Some(token);
            }
        }
        self.rest.first()
    }
}
