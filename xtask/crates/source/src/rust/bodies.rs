//! The bodies of a build's functions. Its syntax has a marker in place of each, since few are ever read.

use opsheet_base::Result;
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;

use super::deferred::{Deferred, MARK, Stored};
use super::parse::Excerpt;
use super::{Place, Tree};

/// How the marker of a body that was cut from tokens starts. The body's position among those follows.
pub(super) const CUT: &str = "__body_";

/// What a function's body or a constant's value consists of.
pub(super) enum Body {
    /// The text of the whole function, and where it starts.
    Text(Deferred, Place),
    Tokens(TokenStream),
}

/// Moves a body's tokens to `bodies`, and returns the marker to write in their place.
pub(super) fn cut(tokens: TokenStream, span: Span, bodies: &mut Vec<TokenStream>) -> TokenStream {
    bodies.push(tokens);
    Ident::new(&format!("{CUT}{}", bodies.len() - 1), span).into_token_stream()
}

impl Tree<'_> {
    /// The tokens between the braces of a function in a build. `cfg` isn't applied to them.
    ///
    /// # Errors
    /// When they nest too deeply, or aren't Rust's.
    pub fn body(&mut self, block: &syn::Block) -> Result<TokenStream> {
        let body = self.behind_markers(block);
        self.tokens_of(body)
    }

    pub(super) fn behind_markers(&self, block: &syn::Block) -> Body {
        let mut tokens = TokenStream::new();
        for statement in &block.stmts {
            statement.to_tokens(&mut tokens);
        }

        // A marker only leads to an earlier one, whatever names the source uses.
        let mut earlier = self.bodies.len();
        while let Some((position, _)) = marker(&tokens, CUT)
            && position < earlier
        {
            tokens = self.bodies[position].clone();
            earlier = position;
        }

        if let Some((position, span)) = marker(&tokens, MARK)
            && let Some(file) = self.files.get(self.place(span).file.0)
            && let Some(Stored::Written(file, function)) =
                self.deferred.get(file.first_deferred.saturating_add(position))
        {
            return Body::Text(function.clone(), Place { file: *file, line: function.line });
        }
        Body::Tokens(tokens)
    }

    pub(super) fn tokens_of(&mut self, body: Body) -> Result<TokenStream> {
        let (function, start) = match body {
            Body::Tokens(tokens) => return Ok(tokens),
            Body::Text(function, start) => (function, start),
        };

        let path = self[start.file].path.clone();
        let function = Excerpt { path: &path, text: &function.text, line: start.line };
        let tokens = self.register(function.lex()?, start);
        function.check_nesting(&tokens)?;

        match tokens.into_iter().last() {
            Some(TokenTree::Group(body)) => Ok(body.stream()),
            _ => Ok(TokenStream::new()),
        }
    }
}

/// The number in a marker and its place, if the tokens are only that.
fn marker(tokens: &TokenStream, start: &str) -> Option<(usize, Span)> {
    let mut tokens = tokens.clone().into_iter();
    let TokenTree::Ident(name) = tokens.next()? else { return None };
    if tokens.next().is_some() {
        return None;
    }

    let position = name.to_string().strip_prefix(start)?.parse().ok()?;
    Some((position, name.span()))
}
