//! Functions stay text until something reads them.
//!
//! Parsing takes most of the time and nearly all the memory, and much of a crate isn't an operator's code.

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;

use opsheet_base::Result;
use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};

use super::nodes::{enclosed, is_punct, plain};
use super::parse::{Excerpt, ends_argument};
use super::scan::{self, Kind, Stops};
use super::{Build, FileId, FunctionId, Place, Tree};

const STOPS: Stops = Stops::at(b"([{};");
/// A longer value of a constant is a table, which a build's tree has no use for.
const MAX_VALUE_BYTES: usize = 2000;
/// Stands between a stand-in's name and its position.
const MARK: &str = "__opsheet_deferred_";

/// A function's text, from `fn` on.
#[derive(Clone)]
pub(super) struct Deferred {
    text: Arc<str>,
    line: usize,
}

/// A function that hasn't been parsed.
pub(super) enum Stored {
    Written(FileId, Deferred),
    /// Part of a macro's expansion, which has no text.
    Generated(TokenStream),
}

/// A function's signature and body.
#[derive(Clone, Copy)]
pub(super) enum Syntax<'a> {
    /// Its position among the stored ones.
    Deferred(usize),
    Parsed(&'a syn::Signature, &'a syn::Block),
}

/// What the item being scanned has turned out to be.
#[derive(Clone, Copy, PartialEq)]
enum Header {
    Unknown,
    /// With the offset of its `fn`.
    Function(usize),
    /// An `impl`, trait or module.
    Container,
    /// A constant or static, with the offset of its keyword.
    Value(usize),
    /// Something else with a value, or a macro.
    Other,
}

/// The text with each function moved to a list, and in its place an empty stand-in whose name gives its
/// position there. For a build, functions keep their signatures instead, and large constants lose their values. Every
/// line keeps its number. What isn't recognised stays, and is parsed at once.
pub(super) fn set_aside(text: &str, build: Option<&Build>) -> (String, Vec<Deferred>) {
    let mut functions = Vec::new();
    let (mut kept, mut copied, mut line) = (String::new(), 0, 1);
    let (mut at, mut header) = (0, Header::Unknown);
    while let Some(found) = scan::next(text, at, &STOPS) {
        if header == Header::Unknown {
            header = classify(&text[at..found.start], at, build.is_some());
        }
        at = found.end;
        let Kind::Byte(byte) = found.kind else { continue };
        // A block after `<`, or before `>` or `,`, is a generic argument.
        let is_body = byte == b'{' && !text[..found.start].trim_end().ends_with('<');
        if matches!(byte, b';' | b'}') || (is_body && header == Header::Container) {
            header = Header::Unknown;
            continue;
        }
        let Some(end) = scan::group_end(text, found.start) else { break };
        at = end;
        if let (Header::Value(start), Some(build)) = (header, build)
            && (end - found.start > MAX_VALUE_BYTES || build.is_expansion)
            && text[end..].starts_with(';')
            && text[start..found.start].contains('=')
        {
            let lines = scan::newlines(&text[found.start..end]);
            kept.extend([&text[copied..found.end], &"\n".repeat(lines)]);
            (copied, line) = (end - 1, line + scan::newlines(&text[copied..end]));
        }
        if !is_body || text[end..].trim_start().starts_with(['>', ',']) {
            continue;
        }
        if let Header::Function(start) = std::mem::replace(&mut header, Header::Unknown) {
            let (before, function) = (&text[copied..start], &text[start..end]);
            let name = function["fn".len()..]
                .trim_start()
                .trim_start_matches("r#")
                .split(|c| !scan::is_name_character(c))
                .next();
            let lines = scan::newlines(function);
            let _ = if build.is_some() {
                let body = "\n".repeat(scan::newlines(&text[found.start..end]));
                write!(kept, "{}{{{body}}}", &text[copied..found.start])
            } else {
                write!(
                    kept,
                    "{before}fn {}{MARK}{}(){{{}}}",
                    name.unwrap_or_default(),
                    functions.len(),
                    "\n".repeat(lines)
                )
            };
            line += scan::newlines(before);
            functions.push(Deferred { text: function.into(), line });
            (copied, line) = (end, line + lines);
        }
    }
    (kept + &text[copied..], functions)
}

/// What the first telling word of some text outside brackets says. The text starts at `offset`.
fn classify(text: &str, offset: usize, is_build: bool) -> Header {
    let item = text.trim_start().trim_start_matches("pub ");
    let mut words = item.split_whitespace();
    match (words.next(), words.next()) {
        (Some("const"), Some("_:")) if is_build => return Header::Container,
        (Some("const" | "static"), Some(name)) if is_build && name.ends_with(':') => {
            return Header::Value(offset + text.len() - item.len());
        }
        _ => {}
    }
    let mut at = 0;
    for word in text.split_inclusive(|c| !scan::is_name_character(c)) {
        match word.trim_end_matches(|c| !scan::is_name_character(c)) {
            // Without a name, it is the type of a function pointer.
            "fn" if word.ends_with(' ') && text[at + word.len()..].starts_with(scan::is_name_character) => {
                return Header::Function(offset + at);
            }
            "impl" | "trait" | "mod" if !text[..at].ends_with('#') => return Header::Container,
            name if word.ends_with('=') || (word.ends_with('!') && !name.is_empty()) => return Header::Other,
            _ => at += word.len(),
        }
    }
    Header::Unknown
}

/// As [`set_aside`], for the `impl` blocks that a macro makes. They are most of what macros make.
pub(super) fn set_aside_generated(items: TokenStream, functions: &mut Vec<Stored>) -> TokenStream {
    let mut in_impl = false;
    let each = items.into_iter().map(|token| match token {
        TokenTree::Group(members)
            if members.delimiter() == Delimiter::Brace && std::mem::take(&mut in_impl) =>
        {
            let (span, stream) = (members.span(), members.stream());
            // With the group gone, its tokens are moved and not copied.
            drop(members);
            enclosed(Delimiter::Brace, set_aside_members(stream, functions), span)
        }
        other => {
            in_impl |= matches!(&other, TokenTree::Ident(word) if word == "impl");
            other
        }
    });
    each.collect()
}

fn set_aside_members(members: TokenStream, functions: &mut Vec<Stored>) -> TokenStream {
    let (mut tokens, mut kept, mut start) = (members.into_iter().peekable(), Vec::new(), None);
    while let Some(token) = tokens.next() {
        if let (TokenTree::Ident(word), Some(TokenTree::Ident(name)), None) = (&token, tokens.peek(), &start)
            && word == "fn"
        {
            start = Some((
                kept.len(),
                Ident::new(&format!("{}{MARK}{}", plain(name), functions.len()), name.span()),
            ));
        }
        let is_body = matches!(&token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
            && !ends_argument(tokens.peek());
        start.take_if(|_| is_punct(&token, ';'));
        kept.push(token);
        if let Some((start, name)) = start.take_if(|_| is_body) {
            functions.push(Stored::Generated(kept.drain(start..).collect()));
            kept.extend(quote::quote!(fn #name() {}));
        }
    }
    kept.into_iter().collect()
}

/// Parses each file's functions, one at a time, and keeps nothing.
pub(super) fn check(files: impl IntoIterator<Item = (PathBuf, Vec<Deferred>)>) -> Result<()> {
    for (path, functions) in files {
        for Deferred { text, line } in functions {
            let function = Excerpt { path: &path, text: &text, line };
            let tokens = function.lex()?;
            function.check_nesting(&tokens)?;
            function.parse::<syn::ItemFn>(tokens)?;
        }
    }
    Ok(())
}

impl<'a> Tree<'a> {
    /// The name and syntax of a function, or of a stand-in whose position counts from `first`.
    pub(super) fn name_and_syntax(
        &self,
        first: usize,
        sig: &'a syn::Signature,
        body: &'a syn::Block,
    ) -> (String, Syntax<'a>) {
        let name = plain(&sig.ident);
        match name
            .rsplit_once(MARK)
            .and_then(|(name, position)| Some((name, first.checked_add(position.parse().ok()?)?)))
        {
            Some((name, position)) if position < self.deferred.len() => {
                (name.to_owned(), Syntax::Deferred(position))
            }
            _ => (name, Syntax::Parsed(sig, body)),
        }
    }

    /// Whether a function may call a wanted macro, itself or through one of the crate's own. The answer needs no parsing.
    pub fn may_call_macro(&self, id: FunctionId, is_wanted: &dyn Fn(&str) -> bool) -> bool {
        let Syntax::Deferred(position) = self[id].syntax else { return true };
        let may_lead_there = |name: &str| self.may_lead_to_macro(name, is_wanted);
        match &self.deferred[position] {
            Stored::Written(_, function) => function.text.match_indices('!').any(|(at, _)| {
                let mut words =
                    function.text[..at].trim_end().rsplit(|character| !scan::is_name_character(character));
                words.next().is_some_and(may_lead_there)
            }),
            Stored::Generated(tokens) => calls_macro(tokens.clone(), &may_lead_there),
        }
    }

    pub(super) fn may_lead_to_macro(&self, name: &str, is_wanted: &dyn Fn(&str) -> bool) -> bool {
        is_wanted(name) || name == "macro_rules" || self.macros_by_name.contains_key(name)
    }

    /// A function's signature, from `fn` on, and its body.
    ///
    /// # Errors
    /// When it nests too deeply, or doesn't parse.
    pub fn syntax(&mut self, id: FunctionId) -> Result<(&'a syn::Signature, &'a syn::Block)> {
        let item = match self[id].syntax {
            Syntax::Parsed(sig, body) => return Ok((sig, body)),
            Syntax::Deferred(position) => match &mut self.deferred[position] {
                Stored::Written(file, Deferred { text, line }) => {
                    let (text, start) = (text.clone(), Place { file: *file, line: *line });
                    self.parse_written(&text, start)?
                }
                // Without hygiene or `paste!`, not every expansion is Rust, so this isn't an error.
                Stored::Generated(tokens) => syn::parse2(std::mem::take(tokens)).unwrap_or_else(|_| {
                    syn::parse_quote!(
                        fn unreadable() {}
                    )
                }),
            },
        };
        let item: &syn::ItemFn = self.arena.functions.alloc(item);
        self.functions[id.0].syntax = Syntax::Parsed(&item.sig, &item.block);
        Ok((&item.sig, &item.block))
    }

    fn parse_written(&mut self, text: &str, start: Place) -> Result<syn::ItemFn> {
        let path = self[start.file].path.clone();
        let function = Excerpt { path: &path, text, line: start.line };
        let tokens = self.register(function.lex()?, start);
        function.check_nesting(&tokens)?;
        function.parse(tokens)
    }
}

pub(super) fn calls_macro(tokens: TokenStream, is_wanted: &dyn Fn(&str) -> bool) -> bool {
    let mut previous = None;
    for token in tokens {
        let is_call = match (&previous, &token) {
            (_, TokenTree::Group(group)) => calls_macro(group.stream(), is_wanted),
            (Some(TokenTree::Ident(name)), other) => is_punct(other, '!') && is_wanted(&plain(name)),
            _ => false,
        };
        if is_call {
            return true;
        }
        previous = Some(token);
    }
    false
}
