//! Answers the questions about Rust syntax that need no name resolution.

use opsheet_engine::{Kind, Name, Site, Value};
use opsheet_source::rust::{plain, source_text};
use proc_macro2::Span;
use syn::{Expr, Pat};

/// Methods whose result is, for the engine, their receiver.
pub(super) const SAME_VALUE: &[&str] = &[
    "as_bytes",
    "as_deref",
    "as_mut",
    "as_ref",
    "as_slice",
    "as_str",
    "borrow",
    "clone",
    "cloned",
    "copied",
    "into",
    "into_iter",
    "into_owned",
    "iter",
    "iter_mut",
    "to_owned",
    "to_string",
    "to_vec",
];

/// Types that have none of the crate's methods, and say nothing about a tensor.
const PLAIN_TYPES: &[&str] =
    &["bool", "f32", "f64", "i32", "i64", "isize", "str", "u32", "u64", "u8", "usize"];

/// A longer expression is shortened to its first name in a placeholder.
const MAX_PLACEHOLDER_CHARS: usize = 32;

/// The longest piece of source that an error quotes.
const MAX_QUOTED_CHARS: usize = 100;

pub(super) fn literal(literal: &syn::Lit, origin: Option<Site>) -> Value {
    let value = match literal {
        syn::Lit::Str(text) => Some(Value::text(text.value(), origin)),
        syn::Lit::ByteStr(bytes) => {
            String::from_utf8(bytes.value()).ok().map(|text| Value::text(text, origin))
        }
        syn::Lit::Char(character) => Some(Value::text(character.value().to_string(), None)),
        syn::Lit::Int(number) => number.base10_parse().ok().map(|number| Kind::Integer(number).into()),
        syn::Lit::Float(number) => number.base10_parse().ok().map(Value::number),
        syn::Lit::Bool(truth) => Some(truth.value.into()),
        _ => None,
    };
    value.unwrap_or_default()
}

/// The expression inside any parentheses, and inside the invisible ones that a macro adds.
pub(super) fn bare(mut expr: &Expr) -> &Expr {
    while let Expr::Paren(syn::ExprParen { expr: inner, .. })
    | Expr::Group(syn::ExprGroup { expr: inner, .. }) = expr
    {
        expr = inner;
    }
    expr
}

/// The expression without the borrows and conversions around it.
pub(super) fn essence(mut expr: &Expr) -> &Expr {
    loop {
        expr = match bare(expr) {
            Expr::Reference(syn::ExprReference { expr, .. })
            | Expr::Cast(syn::ExprCast { expr, .. })
            | Expr::Try(syn::ExprTry { expr, .. })
            | Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => expr,
            Expr::MethodCall(call)
                if call.args.is_empty() && SAME_VALUE.iter().any(|name| call.method == name) =>
            {
                &call.receiver
            }
            other => return other,
        };
    }
}

/// The only expression of a block, or else the expression itself.
pub(super) fn unbraced(expr: &Expr) -> &Expr {
    match bare(expr) {
        whole @ Expr::Block(block) => match &block.block.stmts[..] {
            [syn::Stmt::Expr(only, _)] => only,
            _ => whole,
        },
        other => other,
    }
}

/// The variable, field or method in which an expression ends.
pub(super) fn last_name(expr: &Expr) -> String {
    match essence(expr) {
        Expr::Path(path) => path.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default(),
        Expr::Field(field) => member_name(&field.member).to_string(),
        Expr::MethodCall(call) => call.method.to_string(),
        Expr::Call(call) => last_name(&call.func),
        _ => String::new(),
    }
}

pub(super) fn member_name(member: &syn::Member) -> Name {
    match member {
        syn::Member::Named(name) => plain(name).into(),
        syn::Member::Unnamed(position) => position.index.to_string().into(),
    }
}

/// Shortens source code that an error quotes.
pub(super) fn shortened(mut code: String) -> String {
    if let Some((end, _)) = code.char_indices().nth(MAX_QUOTED_CHARS) {
        code.truncate(end);
        code.push('…');
    }
    code
}

/// Returns the text that appears in braces in a message for an expression whose value is unknown.
pub(super) fn placeholder(expr: &Expr) -> String {
    let text = source_text(essence(expr));
    if text.chars().count() <= MAX_PLACEHOLDER_CHARS && !text.contains(['{', '"']) {
        return text;
    }

    let mut words = text.split(|character: char| !character.is_alphanumeric() && character != '_');
    let first = words.find(|word| !word.is_empty() && !["self", "if", "match"].contains(word));
    first.map_or_else(|| "value".to_owned(), |word| format!("{word}…"))
}

/// Returns the span of one token of an expression. To get the whole span, syn would have to print the expression.
pub(super) fn some_span(mut expr: &Expr) -> Span {
    loop {
        expr = match expr {
            Expr::Lit(constant) => return constant.lit.span(),
            Expr::Path(path) => return name_span(&path.path),
            Expr::MethodCall(call) => return call.method.span(),
            Expr::Call(call) => return call.paren_token.span.open(),
            Expr::Macro(call) => return call.mac.bang_token.span,
            Expr::Let(test) => return test.let_token.span,
            Expr::Field(field) => return field.dot_token.span,
            Expr::Index(index) => return index.bracket_token.span.open(),
            Expr::Binary(syn::ExprBinary { left: inner, .. })
            | Expr::Unary(syn::ExprUnary { expr: inner, .. })
            | Expr::Paren(syn::ExprParen { expr: inner, .. })
            | Expr::Group(syn::ExprGroup { expr: inner, .. })
            | Expr::Reference(syn::ExprReference { expr: inner, .. }) => inner,
            _ => return Span::call_site(),
        };
    }
}

/// Where a path's last name is written.
pub(super) fn name_span(path: &syn::Path) -> Span {
    path.segments.last().map_or_else(Span::call_site, |last| last.ident.span())
}

/// Where a type's name is written, unless the type says nothing that the engine needs.
pub(super) fn name_of_type(written: &syn::Type) -> Option<Span> {
    match written {
        syn::Type::Path(path) if PLAIN_TYPES.iter().any(|name| path.path.is_ident(name)) => None,
        syn::Type::Path(path) => Some(name_span(&path.path)),
        syn::Type::TraitObject(_) => Some(Span::call_site()),
        syn::Type::Reference(syn::TypeReference { elem, .. })
        | syn::Type::Paren(syn::TypeParen { elem, .. })
        | syn::Type::Group(syn::TypeGroup { elem, .. })
        | syn::Type::Slice(syn::TypeSlice { elem, .. })
        | syn::Type::Array(syn::TypeArray { elem, .. }) => name_of_type(elem),
        _ => None,
    }
}

pub(super) fn is_capitalised(name: &syn::Ident) -> bool {
    name.to_string().starts_with(char::is_uppercase)
}

pub(super) fn is_type_name(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase) && name != "Self"
}

/// The name of a parameter, if its pattern is one.
pub(super) fn bound_name(pattern: &Pat) -> Name {
    match pattern {
        Pat::Ident(name) => plain(&name.ident).into(),
        Pat::Type(typed) => bound_name(&typed.pat),
        _ => "_".into(),
    }
}

pub(super) fn split_guard(pattern: &Pat) -> (&Pat, Option<&Expr>) {
    if let Pat::Guard(guarded) = pattern { (&guarded.pat, Some(&guarded.guard)) } else { (pattern, None) }
}

/// The pattern inside parentheses, `&` and `name @`.
pub(super) fn inner(pattern: &Pat) -> &Pat {
    match pattern {
        Pat::Paren(syn::PatParen { pat, .. })
        | Pat::Reference(syn::PatReference { pat, .. })
        | Pat::Type(syn::PatType { pat, .. })
        | Pat::Guard(syn::PatGuard { pat, .. })
        | Pat::Ident(syn::PatIdent { subpat: Some((_, pat)), .. }) => inner(pat),
        _ => pattern,
    }
}

/// The pattern inside one such as `Some(...)`, if it has this name.
pub(super) fn content<'p>(pattern: &'p Pat, variant: &str) -> Option<&'p Pat> {
    match inner(pattern) {
        Pat::TupleStruct(tuple) if tuple.path.is_ident(variant) => tuple.elems.first(),
        _ => None,
    }
}

/// Whether a pattern takes every value.
pub(super) fn takes_all(pattern: &Pat) -> bool {
    match inner(pattern) {
        Pat::Ident(name) => !is_capitalised(&name.ident),
        other => matches!(other, Pat::Wild(_) | Pat::Rest(_)),
    }
}

/// Whether a pattern binds nothing that is used.
pub(super) fn is_unused(pattern: &Pat) -> bool {
    match inner(pattern) {
        Pat::Ident(name) => name.ident.to_string().starts_with('_'),
        other => matches!(other, Pat::Wild(_) | Pat::Rest(_)),
    }
}

/// Whether a pattern looks at a `Result`.
pub(super) fn is_about_failure(pattern: &Pat) -> bool {
    content(pattern, "Ok").or(content(pattern, "Err")).is_some()
}

/// The attributes of the kinds of expression on which `cfg` is written.
pub(super) fn attributes(expr: &Expr) -> &[syn::Attribute] {
    match expr {
        Expr::Block(syn::ExprBlock { attrs, .. })
        | Expr::Call(syn::ExprCall { attrs, .. })
        | Expr::ForLoop(syn::ExprForLoop { attrs, .. })
        | Expr::If(syn::ExprIf { attrs, .. })
        | Expr::Macro(syn::ExprMacro { attrs, .. })
        | Expr::Match(syn::ExprMatch { attrs, .. })
        | Expr::MethodCall(syn::ExprMethodCall { attrs, .. })
        | Expr::Return(syn::ExprReturn { attrs, .. })
        | Expr::Struct(syn::ExprStruct { attrs, .. })
        | Expr::Try(syn::ExprTry { attrs, .. })
        | Expr::Tuple(syn::ExprTuple { attrs, .. })
        | Expr::Unsafe(syn::ExprUnsafe { attrs, .. }) => attrs,
        _ => &[],
    }
}

/// Whether a type is, or holds, one such as `HashSet`.
pub(super) fn names_set(written: &impl quote::ToTokens) -> bool {
    opsheet_source::rust::source_text(written).contains("Set")
}
