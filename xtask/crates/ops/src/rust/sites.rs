//! Numbers the pieces of source that the engine refers to. Their places and texts are worked out only on demand.

use opsheet_engine::Site;
use opsheet_source::rust::{Def, FunctionId, Place, Tree, TypeId, plain, segments, source_text};
use proc_macro2::Span;
use syn::{Expr, Pat};

use super::lengths;
use super::syntax::{essence, is_capitalised, last_name, unbraced};
use crate::named::CallPaths;

/// What is written at a site.
#[derive(Clone)]
pub(super) enum Syntax<'a> {
    Other,
    /// A comment, which has no token.
    Comment(Place),
    Expr(&'a Expr),
    /// A value, and the pattern that it is tested against.
    Pattern(&'a Expr, &'a Pat),
    /// What an assertion compares.
    Comparison(&'a Expr, &'static str, &'a Expr),
    /// A call by a path, with what that means.
    Path(&'a syn::Path, Vec<Def>),
    Method(&'a syn::ExprMethodCall),
    Macro(&'a syn::Macro),
}

struct Entry<'a> {
    span: Span,
    /// The position of the macro call that it came out of.
    expansion: Option<usize>,
    syntax: Syntax<'a>,
}

pub(super) struct Sites<'a> {
    entries: Vec<Entry<'a>>,
    /// Each macro call that was expanded, with the position of the one that it came out of.
    expansions: Vec<(&'a syn::Macro, Option<usize>)>,
}

impl Default for Sites<'_> {
    /// The first site is for what has no source.
    fn default() -> Self {
        let nowhere = Entry { span: Span::call_site(), expansion: None, syntax: Syntax::Other };
        Self { entries: vec![nowhere], expansions: Vec::new() }
    }
}

impl<'a> Sites<'a> {
    pub(super) fn add_comment(&mut self, place: Place) -> Site {
        self.add(Span::call_site(), None, Syntax::Comment(place))
    }

    pub(super) fn add(&mut self, span: Span, expansion: Option<usize>, syntax: Syntax<'a>) -> Site {
        self.entries.push(Entry { span, expansion, syntax });
        Site(self.entries.len() - 1)
    }

    pub(super) fn expand(&mut self, call: &'a syn::Macro, outer: Option<usize>) -> usize {
        self.expansions.push((call, outer));
        self.expansions.len() - 1
    }

    /// The macro calls that something came out of, innermost first, each with its position.
    pub(super) fn calls(&self, expansion: Option<usize>) -> impl Iterator<Item = (usize, &'a syn::Macro)> {
        std::iter::successors(expansion, |&inner| self.expansions[inner].1)
            .map(|at| (at, self.expansions[at].0))
    }

    /// Returns a site's line. Code from a macro's definition is placed at the macro's call.
    pub(super) fn place(&self, site: Site, tree: &Tree<'_>) -> Place {
        let entry = &self.entries[site.0];
        if let Syntax::Comment(place) = entry.syntax {
            return place;
        }
        let span = self.calls(entry.expansion).fold(entry.span, |span, (_, call)| {
            if is_argument(span, call) { span } else { call.bang_token.span }
        });
        tree.place(span)
    }

    /// Returns the line on which a site is written, which may be in a macro's definition.
    pub(super) fn written_place(&self, site: Site, tree: &Tree<'_>) -> Place {
        tree.place(self.entries[site.0].span)
    }

    /// Returns a site's source. Unless the test `holds`, it is negated.
    pub(super) fn source(&self, site: Site, holds: bool) -> String {
        let text = match &self.entries[site.0].syntax {
            Syntax::Other | Syntax::Comment(_) => return String::new(),
            Syntax::Pattern(value, pattern) => {
                let is_rest = match pattern {
                    Pat::Ident(name) => name.subpat.is_none() && !is_capitalised(&name.ident),
                    other => matches!(other, Pat::Wild(_)),
                };
                let verb = if holds { "is" } else { "is not" };
                return if is_rest {
                    format!("{} matches no other arm", source_text(value))
                } else {
                    format!("{} {verb} {}", source_text(value), source_text(pattern))
                };
            }
            Syntax::Expr(Expr::Closure(closure)) => source_text(unbraced(&closure.body)),
            Syntax::Expr(expr) => source_text(expr),
            Syntax::Comparison(left, sign, right) => {
                format!("{} {sign} {}", source_text(left), source_text(right))
            }
            Syntax::Path(path, _) => source_text(path),
            Syntax::Method(call) => source_text(call),
            Syntax::Macro(call) => source_text(call),
        };
        if holds { text } else { format!("not ({text})") }
    }

    /// Whether a pattern is tested against a chain of method calls with a downcast in it.
    pub(super) fn tests_downcast(&self, site: Site) -> bool {
        let Syntax::Pattern(mut expr, _) = self.entries[site.0].syntax else { return false };
        while let Expr::MethodCall(call) = essence(expr) {
            if plain(&call.method).starts_with("downcast") {
                return true;
            }
            expr = &call.receiver;
        }
        false
    }

    /// Whether a test only compares [`lengths`] with other quantities of the node.
    pub(super) fn compares_lengths(&self, site: Site) -> bool {
        match self.entries[site.0].syntax {
            Syntax::Expr(test) => lengths::are_tested_by(test),
            Syntax::Comparison(left, _, right) => lengths::are_compared(left, right),
            _ => false,
        }
    }

    /// The nearest string argument in a chain of method calls, such as the `"mode"` of `attrs.get("mode")?.parse()`.
    pub(super) fn key(&self, site: Site) -> Option<String> {
        let Syntax::Method(call) = self.entries[site.0].syntax else { return None };
        let mut expr = &*call.receiver;
        while let Expr::MethodCall(call) = essence(expr) {
            if let Some(Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. })) = call.args.first() {
                return Some(text.value());
            }
            expr = &call.receiver;
        }
        None
    }

    /// A call as the registry's patterns see it.
    pub(super) fn called(&self, site: Site, function: Option<FunctionId>, tree: &Tree<'_>) -> CallPaths {
        called(&self.entries[site.0].syntax, function, tree)
    }
}

pub(super) fn called(syntax: &Syntax<'_>, function: Option<FunctionId>, tree: &Tree<'_>) -> CallPaths {
    let mut called = CallPaths::default();
    called.paths.extend(function.map(|id| tree.function_path(id)));
    match syntax {
        Syntax::Path(path, defs) => {
            called.paths.push(segments(path));
            called.paths.extend(defs.iter().map(|def| path_of(def, tree)));
        }
        Syntax::Method(call) => called.method = Some((last_name(&call.receiver), call.method.to_string())),
        Syntax::Macro(call) => called.macro_path = Some(segments(&call.path)),
        _ => {}
    }
    called
}

/// Whether a token is written in a macro call's brackets.
pub(super) fn is_argument(span: Span, call: &syn::Macro) -> bool {
    let brackets = call.delimiter.span();
    let start = span.start();
    brackets.open().start() <= start
        && start <= brackets.close().start()
        && brackets.open().join(span).is_some()
}

/// The last name of what a path means.
pub(super) fn name_of<'t>(def: &'t Def, tree: &'t Tree<'_>) -> Option<&'t str> {
    match def {
        Def::Function(id) => Some(&tree[*id].name),
        Def::Type(id) => Some(&tree[*id].name),
        Def::Foreign(path) => path.last().map(String::as_str),
        Def::Variant(id, index) => tree[*id].variants.get(*index).map(String::as_str),
        _ => None,
    }
}

fn path_of(def: &Def, tree: &Tree<'_>) -> Vec<String> {
    let of_type = |id: TypeId| [tree.module_path(tree[id].module), vec![tree[id].name.clone()]].concat();
    match *def {
        Def::Function(id) => tree.function_path(id),
        Def::Type(id) => of_type(id),
        Def::Variant(id, index) => {
            of_type(id).into_iter().chain(tree[id].variants.get(index).cloned()).collect()
        }
        Def::Foreign(ref path) => path.clone(),
        _ => Vec::new(),
    }
}
