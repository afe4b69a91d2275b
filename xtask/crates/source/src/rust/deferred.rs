//! Functions stay text until something reads them.
//!
//! Parsing takes most of the time and nearly all the memory, and much of a crate isn't an operator's code.

use std::fmt::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use opsheet_base::Result;
use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};

use super::collect::may_declare;
use super::nodes::{enclosed, is_punct, plain};
use super::parse::{Excerpt, ends_argument};
use super::scan::{self, Kind, Stops};
use super::{Build, FileId, FunctionId, Place, Tree};

const STOPS: Stops = Stops::at(b"([{};");
/// A longer value of a constant is a table, which a build's tree has no use for.
const MAX_VALUE_BYTES: usize = 2000;
/// How a placeholder's name starts. The position of its first function follows, and that after its last.
/// In a build it replaces only a body, and has one number.
pub(super) const MARK: &str = "__deferred_";

/// A function's text, from `fn` on.
#[derive(Clone)]
pub(super) struct Deferred {
    pub(super) text: Arc<str>,
    pub(super) line: usize,
}

/// A function that hasn't been parsed.
pub(super) enum Stored {
    Written(FileId, Deferred),
    /// Part of a macro's expansion, which has no text, after its name.
    Generated(Ident, TokenStream),
}

/// A function's signature and body.
#[derive(Clone, Copy)]
pub(super) enum Syntax<'a> {
    /// Its position among the stored ones.
    Deferred(usize),
    Parsed(&'a syn::Signature, &'a syn::Block),
}

impl Deferred {
    /// Its name, and the number of lines before that.
    fn name(&self) -> (&str, usize) {
        let rest = self.text["fn".len()..].trim_start();
        let name =
            rest.trim_start_matches("r#").split(|character| !scan::is_name_character(character)).next();

        (name.unwrap_or_default(), scan::newlines(&self.text[..self.text.len() - rest.len()]))
    }
}

/// An outline that is being written.
#[derive(Default)]
struct Outline<'t> {
    text: String,
    /// What is written before each `fn` of the last placeholder's functions, and where the last number in its name is.
    run: Option<(&'t str, Range<usize>)>,
}

impl<'t> Outline<'t> {
    /// Adds the text that leads to a function, and a placeholder for it. Neighbours with the same visibility and no
    /// attributes share one, which saves a third of the parsing.
    fn add_function(&mut self, before: &'t str, prefix: &'t str, position: usize) {
        if let Some((shared, end)) = &mut self.run
            && *shared == before.trim()
        {
            let number = (position + 1).to_string();
            self.text.replace_range(end.clone(), &number);
            end.end = end.start + number.len();
            self.add_lines(before);
            return;
        }

        let _ = write!(self.text, "{before}fn {MARK}{position}_");
        let start = self.text.len();
        let _ = write!(self.text, "{}", position + 1);
        self.run =
            if prefix.contains(['#', '/']) { None } else { Some((prefix.trim(), start..self.text.len())) };
        self.text.push_str("(){}");
    }

    fn add_lines(&mut self, skipped: &str) {
        self.text.extend(std::iter::repeat_n('\n', scan::newlines(skipped)));
    }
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

/// The text with each function moved to a list, and in its place an empty placeholder whose name gives its
/// position there. For a build, functions keep their signatures instead, and large constants lose their values. Every
/// line keeps its number. What isn't recognised stays, and is parsed at once.
pub(super) fn set_aside(text: &str, build: Option<&Build>) -> (String, Vec<Deferred>) {
    let mut functions = Vec::new();
    let mut outline = Outline::default();
    let mut copied = 0;
    let mut line = 1;
    let mut at = 0;
    let mut item_start = 0;
    let mut header = Header::Unknown;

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
            item_start = at;
            continue;
        }
        let Some(end) = scan::group_end(text, found.start) else { break };
        at = end;

        if let Header::Value(start) = header
            && let Some(build) = build
            && (end - found.start > MAX_VALUE_BYTES || build.is_expansion)
            && text[end..].starts_with(';')
            && text[start..found.start].contains('=')
            && !may_declare(&text[found.start..end])
        {
            outline.text.push_str(&text[copied..found.end]);
            outline.add_lines(&text[found.start..end]);
            line += scan::newlines(&text[copied..end]);
            copied = end - 1;
        }

        if !is_body || text[end..].trim_start().starts_with(['>', ',']) {
            continue;
        }

        if let Header::Function(start) = std::mem::replace(&mut header, Header::Unknown) {
            let before = &text[copied..start];
            let function = &text[start..end];
            if build.is_some() {
                outline.text.push_str(&text[copied..found.end]);
                let _ = write!(outline.text, "{MARK}{}", functions.len());
                outline.add_lines(&text[found.start..end]);
                outline.text.push('}');
            } else {
                outline.add_function(before, &text[item_start..start], functions.len());
                outline.add_lines(function);
            }

            line += scan::newlines(before);
            functions.push(Deferred { text: function.into(), line });
            line += scan::newlines(function);
            copied = end;
        }
        item_start = end;
    }

    (outline.text + &text[copied..], functions)
}

/// Classifies an item by the first significant word of its text outside brackets. The text starts at `offset`.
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
    for word in text.split_inclusive(|character| !scan::is_name_character(character)) {
        match word.trim_end_matches(|character| !scan::is_name_character(character)) {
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
    let tokens = items.into_iter().map(|token| match token {
        TokenTree::Group(members)
            if members.delimiter() == Delimiter::Brace && std::mem::take(&mut in_impl) =>
        {
            let span = members.span();
            let stream = members.stream();
            // With the group gone, its tokens are moved and not copied.
            drop(members);
            enclosed(Delimiter::Brace, set_aside_members(stream, functions), span)
        }
        other => {
            in_impl |= matches!(&other, TokenTree::Ident(word) if word == "impl");
            other
        }
    });
    tokens.collect()
}

fn set_aside_members(members: TokenStream, functions: &mut Vec<Stored>) -> TokenStream {
    let mut tokens = members.into_iter().peekable();
    let mut kept = Vec::new();
    let mut start = None;
    while let Some(token) = tokens.next() {
        if start.is_none()
            && let TokenTree::Ident(word) = &token
            && word == "fn"
            && let Some(TokenTree::Ident(name)) = tokens.peek()
        {
            start = Some((kept.len(), name.clone()));
        }

        let is_body = matches!(&token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
            && !ends_argument(tokens.peek());
        if is_punct(&token, ';') {
            start = None;
        }

        kept.push(token);
        if is_body && let Some((start, name)) = start.take() {
            let placeholder =
                Ident::new(&format!("{MARK}{}_{}", functions.len(), functions.len() + 1), name.span());
            functions.push(Stored::Generated(name, kept.drain(start..).collect()));
            kept.extend(quote::quote!(fn #placeholder() {}));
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
    /// The name, place and syntax of a function, or of those behind a placeholder whose positions count from `first`.
    pub(super) fn functions_at(
        &self,
        first: usize,
        sig: &'a syn::Signature,
        body: &'a syn::Block,
    ) -> Vec<(String, Place, Syntax<'a>)> {
        let name = plain(&sig.ident);
        let position = |number: &str| first.checked_add(number.parse().ok()?);
        let numbers = name.strip_prefix(MARK).and_then(|numbers| numbers.split_once('_'));
        let positions = numbers.and_then(|(start, end)| Some(position(start)?..position(end)?));
        let positions = match positions {
            Some(positions) if positions.end <= self.deferred.len() => positions,
            _ => return vec![(name, self.place(sig.ident.span()), Syntax::Parsed(sig, body))],
        };

        let functions = positions.map(|position| match &self.deferred[position] {
            Stored::Written(file, function) => {
                let (name, lines) = function.name();
                let place = Place { file: *file, line: function.line + lines };
                (name.to_owned(), place, Syntax::Deferred(position))
            }
            Stored::Generated(name, _) => (plain(name), self.place(name.span()), Syntax::Deferred(position)),
        });
        functions.collect()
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
            Stored::Generated(_, tokens) => calls_macro(tokens.clone(), &may_lead_there),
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
                    let text = text.clone();
                    let start = Place { file: *file, line: *line };
                    self.parse_written(&text, start)?
                }
                // Without hygiene or `paste!`, not every expansion is Rust, so this isn't an error.
                Stored::Generated(_, tokens) => syn::parse2(std::mem::take(tokens)).unwrap_or_else(|_| {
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
