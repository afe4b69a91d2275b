//! From text to syntax, with errors at their lines.

use std::fmt;
use std::path::Path;

use opsheet_base::{Error, Result};
use proc_macro2::{Span, TokenStream, TokenTree};

use super::nesting;
use super::nodes::is_punct;

/// A text, and the line of its file at which it starts.
#[derive(Clone, Copy)]
pub(super) struct Excerpt<'t> {
    pub(super) path: &'t Path,
    pub(super) text: &'t str,
    pub(super) line: usize,
}

impl Excerpt<'_> {
    pub(super) fn lex(self) -> Result<TokenStream> {
        self.text.parse().map_err(|error: proc_macro2::LexError| {
            self.error(error.span(), "this isn't valid Rust: a bracket, string or comment isn't closed, or a character is out of place")
        })
    }

    pub(super) fn check_nesting(self, tokens: &TokenStream) -> Result<()> {
        if nesting::is_plainly_shallow(self.text) {
            return Ok(());
        }
        nesting::check(tokens, usize::MAX).map(drop).map_err(|excess| self.error(excess.span, &excess))
    }

    /// Parses the text's tokens, which must be known to fit the stack.
    pub(super) fn parse<T: syn::parse::Parse>(self, tokens: TokenStream) -> Result<T> {
        syn::parse2(tokens)
            .map_err(|error| self.error(error.span(), format_args!("this isn't valid Rust: {error}")))
    }

    fn error(self, span: Span, cause: impl fmt::Display) -> Error {
        let line = if is_at_end(span) { self.text.trim_end().lines().count() } else { span.start().line };
        Error::new(cause).at(self.path, self.line + line.saturating_sub(1))
    }
}

/// An error at the end of the input has no token to point to.
pub(super) fn is_at_end(span: Span) -> bool {
    span.file() == Span::call_site().file()
}

/// Whether the block before this token is a generic argument, and not a body.
pub(super) fn ends_argument(next: Option<&TokenTree>) -> bool {
    next.is_some_and(|next| is_punct(next, '>') || is_punct(next, ','))
}

/// Parses as many of `T` as there are.
pub(super) fn many<T: syn::parse::Parse>(input: syn::parse::ParseStream<'_>) -> syn::Result<Vec<T>> {
    let mut items = Vec::new();
    while !input.is_empty() {
        items.push(input.parse()?);
    }
    Ok(items)
}
