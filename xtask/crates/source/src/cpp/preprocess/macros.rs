//! Parses a macro's definition.

use opsheet_base::Wildcard;

use crate::cpp::Input;
use crate::cpp::tokens::{self, AFTER_SPACE, Token};

pub(super) struct Macro<'a> {
    /// The names of its parameters, or `None` for an object-like macro.
    pub(super) parameters: Option<Vec<&'a str>>,
    /// Whether the last parameter takes all arguments that are left.
    pub(super) is_variadic: bool,
    pub(super) body: Vec<Token<'a>>,
    pub(super) origin: Origin,
    pub(super) is_watched: bool,
    pub(super) is_kept: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Source,
    /// The build defines it.
    Flag,
    /// It takes the place of the source's own.
    Replacement,
}

impl<'a> Macro<'a> {
    /// Reads what follows `#define`, and returns the name too.
    pub(super) fn parse(tokens: &[Token<'a>], origin: Origin, input: &Input) -> Option<(&'a str, Self)> {
        let (name, mut body) = tokens.split_first()?;
        if !name.is_name() {
            return None;
        }

        let mut parameters = None;
        let mut is_variadic = false;
        if body.first().is_some_and(|open| open.is("(") && !open.has(AFTER_SPACE)) {
            let list = tokens::inside(body, 0);
            is_variadic = list.last().is_some_and(|last| last.is("..."));
            let names = list.split(|token| token.is(",")).filter_map(<[Token<'_>]>::first);
            parameters =
                Some(names.map(|name| if name.is("...") { "__VA_ARGS__" } else { name.text }).collect());
            body = &body[tokens::closing(body, 0) + 1..];
        }

        let is_watched = Wildcard::any(&input.watched, name.text);
        let is_kept = Wildcard::any(&input.kept, name.text);
        Some((name.text, Self { parameters, is_variadic, body: body.to_vec(), origin, is_watched, is_kept }))
    }

    /// The position of the parameter that a token names.
    pub(super) fn position(&self, token: &Token<'_>) -> Option<usize> {
        if !token.is_name() {
            return None;
        }
        self.parameters.as_ref()?.iter().position(|name| token.is(name))
    }
}
