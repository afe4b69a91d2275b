//! Parses the matcher and the transcriber of a macro rule into trees of tokens, variables and repetitions.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};

use crate::rust::nodes::is_punct;

pub(super) enum Node {
    Token(TokenTree),
    Group(Group, Vec<Node>),
    /// `$name`, with its fragment specifier on the matching side.
    Variable(Ident, Fragment),
    Repeat {
        nodes: Vec<Node>,
        separator: Vec<TokenTree>,
        operator: char,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fragment {
    Block,
    Expr,
    Ident,
    Item,
    Lifetime,
    Literal,
    Meta,
    Pat,
    PatParam,
    Path,
    Stmt,
    Tree,
    Type,
    Vis,
}

pub(super) fn parse(stream: TokenStream, matching: bool) -> Result<Vec<Node>, String> {
    let mut tokens = stream.into_iter().peekable();
    let mut nodes = Vec::new();
    while let Some(token) = tokens.next() {
        let after_dollar = tokens.next_if(|next| {
            is_punct(&token, '$') && matches!(next, TokenTree::Ident(_) | TokenTree::Group(_))
        });

        nodes.push(match (after_dollar, token) {
            (Some(TokenTree::Ident(name)), _) if name == "crate" => Node::Token(name.into()),
            (Some(TokenTree::Ident(name)), _) if matching => {
                let specifier = tokens.next_if(|next| is_punct(next, ':')).and_then(|_| tokens.next());
                let fragment = specifier.and_then(|word| fragment(&word.to_string()));
                let fragment = fragment
                    .ok_or_else(|| format!("`${name}` needs a fragment specifier, as in `${name}:expr`"))?;
                Node::Variable(name, fragment)
            }
            (Some(TokenTree::Ident(name)), _) => Node::Variable(name, Fragment::Tree),
            (Some(TokenTree::Group(group)), _) if group.delimiter() == Delimiter::Parenthesis => {
                let (separator, operator) =
                    repetition(&mut tokens).ok_or("`$(...)` must end in `*`, `+` or `?`")?;
                Node::Repeat { nodes: parse(group.stream(), matching)?, separator, operator }
            }
            (Some(_), _) => return Err("`$` must be followed by a name or `(`".into()),
            (None, TokenTree::Group(group)) => {
                let inner = parse(group.stream(), matching)?;
                Node::Group(group, inner)
            }
            (None, token) => Node::Token(token),
        });
    }
    Ok(nodes)
}

/// The separator and the operator after `$(...)`.
fn repetition(tokens: &mut impl Iterator<Item = TokenTree>) -> Option<(Vec<TokenTree>, char)> {
    let operator = |token: &TokenTree| "*+?".chars().find(|&character| is_punct(token, character));
    let mut separator = Vec::new();
    while separator.len() <= 3 {
        let token = tokens.next()?;
        match operator(&token) {
            Some(found) => return Some((separator, found)),
            None => separator.push(token),
        }
    }
    None
}

fn fragment(specifier: &str) -> Option<Fragment> {
    Some(match specifier {
        "block" => Fragment::Block,
        "expr" | "expr_2021" => Fragment::Expr,
        "ident" => Fragment::Ident,
        "item" => Fragment::Item,
        "lifetime" => Fragment::Lifetime,
        "literal" => Fragment::Literal,
        "meta" => Fragment::Meta,
        "pat" => Fragment::Pat,
        "pat_param" => Fragment::PatParam,
        "path" => Fragment::Path,
        "stmt" => Fragment::Stmt,
        "tt" => Fragment::Tree,
        "ty" => Fragment::Type,
        "vis" => Fragment::Vis,
        _ => return None,
    })
}

/// The names of the variables in `nodes`, at any depth.
pub(super) fn variables(nodes: &[Node]) -> Vec<String> {
    let names = nodes.iter().flat_map(|node| match node {
        Node::Token(_) => Vec::new(),
        Node::Variable(name, _) => vec![name.to_string()],
        Node::Group(_, nodes) | Node::Repeat { nodes, .. } => variables(nodes),
    });
    names.collect()
}
