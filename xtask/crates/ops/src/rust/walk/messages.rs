//! Turning the calls that the registry names into messages and opset ranges.

use opsheet_base::toml_file::Spanned;
use opsheet_source::rust::{Def, Tree, source_text};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;
use rustc_hash::FxHashSet;
use syn::Expr;

use super::expr::bare;
use super::format::{essence, placeholder};
use super::value::{Known, Text, Value};
use super::{Note, Walker, shortened};
use crate::Opsets;
use crate::draft::Verdict;
use crate::registry::{CallPattern, Carrier, PathPattern, Placeholder, Style, Template};
use crate::wording::outside_placeholders;

/// A call, a struct literal, a plain path or a macro call, as patterns see it.
pub(super) struct Use<'u> {
    form: Form<'u>,
    pub(super) defs: &'u [Def],
    pub(super) first: Span,
    pub(super) last: Span,
    /// Whether it is the error that a macro such as `bail!` is given.
    is_raised: bool,
}

#[derive(Clone, Copy)]
enum Form<'u> {
    Path(&'u [String]),
    Method(&'u String, &'u Expr),
    Macro(&'u [String]),
}

impl<'u> Use<'u> {
    pub(super) fn path(written: &'u [String], defs: &'u [Def], first: Span, last: Span) -> Self {
        Self { form: Form::Path(written), defs, first, last, is_raised: false }
    }

    pub(super) fn method(name: &'u String, call: &'u syn::ExprMethodCall, defs: &'u [Def]) -> Self {
        Self {
            form: Form::Method(name, &call.receiver),
            defs,
            first: call.method.span(),
            last: call.paren_token.span.close(),
            is_raised: false,
        }
    }

    pub(super) fn macro_call(path: &'u [String], first: Span, last: Span) -> Self {
        Self { form: Form::Macro(path), defs: &[], first, last, is_raised: false }
    }

    pub(super) fn raised(self, is_raised: bool) -> Self {
        Self { is_raised, ..self }
    }

    /// The name in which it ends, as it is written.
    pub(super) fn name(&self) -> &'u str {
        match self.form {
            Form::Path(path) | Form::Macro(path) => path.last().map_or("", String::as_str),
            Form::Method(name, _) => name,
        }
    }

    /// A path pattern matches the path as it is written, or the path of what that means.
    pub(super) fn is_path(&self, path: &PathPattern, tree: &Tree<'_>) -> bool {
        matches!(self.form, Form::Path(written) if path.ends(written))
            || self.defs.iter().any(|def| path.ends(&path_of(def, tree)))
    }

    pub(super) fn is(&self, pattern: &CallPattern, tree: &Tree<'_>) -> bool {
        match (pattern, self.form) {
            (CallPattern::Method { receiver, name }, Form::Method(called, on)) => {
                name.ends(std::slice::from_ref(called))
                    && receiver.as_ref().is_none_or(|wanted| wanted.matches(&last_name(on)))
            }
            (CallPattern::Path(path), _) => self.is_path(path, tree),
            _ => false,
        }
    }

    /// The positions of the patterns that name it, among a carrier's calls and then its macros.
    fn patterns_in(&self, carrier: &Carrier, tree: &Tree<'_>) -> impl Iterator<Item = usize> {
        let path = if let Form::Macro(path) = self.form { Some(path) } else { None };
        let calls = carrier.call.iter().map(move |pattern| path.is_none() && self.is(pattern, tree));
        let macros = carrier.r#macro.iter().map(move |pattern| path.is_some_and(|path| pattern.ends(path)));
        calls.chain(macros).enumerate().filter_map(|(position, matches)| matches.then_some(position))
    }

    fn panics(&self) -> bool {
        self.name().starts_with("assert")
            || ["expect", "panic", "todo", "unimplemented"].contains(&self.name())
    }
}

/// The last name of what a path means.
fn name_of<'t>(def: &'t Def, tree: &'t Tree<'_>) -> Option<&'t str> {
    match def {
        Def::Function(id) => Some(&tree[*id].name),
        Def::Type(id) => Some(&tree[*id].name),
        Def::Foreign(path) => path.last().map(String::as_str),
        Def::Variant(id, index) => tree[*id].variants.get(*index).map(String::as_str),
        _ => None,
    }
}

fn path_of(def: &Def, tree: &Tree<'_>) -> Vec<String> {
    let of_type = |id: opsheet_source::rust::TypeId| {
        [tree.module_path(tree[id].module), vec![tree[id].name.clone()]].concat()
    };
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

/// The variable, field or method in which an expression ends.
pub(super) fn last_name(expr: &Expr) -> String {
    match essence(expr) {
        Expr::Path(path) => path.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default(),
        Expr::Field(field) => source_text(&field.member),
        Expr::MethodCall(call) => call.method.to_string(),
        Expr::Call(call) => last_name(&call.func),
        _ => String::new(),
    }
}

pub(super) struct Argument<'a> {
    /// The name of a field or of a named argument.
    pub(super) label: Option<String>,
    pub(super) expr: &'a Expr,
    pub(super) value: Value<'a>,
}

impl Argument<'_> {
    /// The argument of this name, or at this position.
    pub(super) fn find<'s>(all: &'s [Self], key: &str) -> Option<&'s Self> {
        all.iter()
            .find(|argument| argument.label.as_deref() == Some(key))
            .or_else(|| all.get(key.parse::<usize>().ok()?))
    }
}

/// Whether a text says anything outside its placeholders.
pub(super) fn has_words(text: &str) -> bool {
    outside_placeholders(text).any(|part| part.contains(char::is_alphabetic))
}

impl<'a> Walker<'_, 'a> {
    /// Rules out most calls by their last name alone.
    fn may_be_named(&self, called: &Use<'_>) -> bool {
        let mut names = std::iter::once(called.name())
            .chain(called.defs.iter().filter_map(|def| name_of(def, self.tree)));
        self.used.last_names.as_ref().is_none_or(|known| names.any(|name| known.contains(name)))
    }

    pub(super) fn names_carrier(&self, called: &Use<'_>) -> bool {
        self.may_be_named(called)
            && self
                .registry
                .schema
                .message
                .iter()
                .any(|carrier| called.patterns_in(carrier.get_ref(), self.tree).next().is_some())
    }

    /// Notes what a call says, and returns whether it is an error: one that the registry names, or that is raised.
    pub(super) fn carry(&mut self, called: &Use<'_>, arguments: &[Argument<'a>]) -> bool {
        if self.may_be_named(called) {
            self.note_opsets(called, arguments);
        }
        if self.names_carrier(called) {
            let text = self.error_text(called, arguments);
            return self.carry_with(called, arguments, Some(text));
        }
        let is_error = called.is_raised && !matches!(called.defs, [Def::Function(_) | Def::Constant(_), ..]);
        if is_error {
            let text = self.error_text(called, arguments);
            self.note(called, &text, Verdict::Open(None));
        }
        is_error
    }

    /// As [`carry`](Self::carry), with the text that the call has by itself.
    pub(super) fn carry_with(
        &mut self,
        called: &Use<'_>,
        arguments: &[Argument<'a>],
        own: Option<Text<'a>>,
    ) -> bool {
        let mut first = None;
        for (index, carrier) in self.registry.schema.message.iter().map(Spanned::get_ref).enumerate() {
            for position in called.patterns_in(carrier, self.tree) {
                self.used.carriers.insert((index, position));
                first = first.or(Some(carrier));
            }
        }
        let Some(carrier) = first else { return false };
        let text = match &carrier.text {
            None => own,
            Some(template) => self
                .fill(template, arguments, own.as_ref())
                .map(|text| Text::new(text, false, longest_origin(arguments))),
        };
        if let Some(text) = text {
            self.note(called, &text, carrier.kind.map_or(Verdict::Open(carrier.default), Verdict::Carrier));
        }
        true
    }

    /// A registry's template, filled from a call. If the call lacks an argument that it names, the call's own text.
    fn fill(
        &self,
        template: &Template,
        arguments: &[Argument<'a>],
        own: Option<&Text<'a>>,
    ) -> Option<String> {
        let value = |hole: &Placeholder| match (Argument::find(arguments, &hole.name), hole.name.as_str()) {
            (Some(argument), _) => Some(match (hole.style, bare(argument.expr)) {
                (Style::Code, Expr::Closure(closure)) => {
                    shortened(source_text(without_braces(&closure.body)))
                }
                (Style::Code, expr) => shortened(source_text(expr)),
                (Style::Strings, expr) => {
                    Some(strings(expr.to_token_stream()).join(", ")).filter(|all| !all.is_empty())?
                }
                _ => argument.value.printed().unwrap_or_else(|| placeholder(argument.expr)),
            }),
            (None, "message") => own.map(|text| text.text.to_string()),
            (None, "when") => self.frame.guard.map(super::Guard::text),
            (None, "key") => self.frame.key.map(syn::LitStr::value),
            (None, _) => None,
        };
        template.fill(value).ok().or_else(|| own.map(|text| text.text.to_string()))
    }

    pub(super) fn note(&mut self, called: &Use<'_>, text: &Text<'a>, verdict: Verdict) {
        if self.operator.is_none() || !has_words(&text.text) {
            return;
        }
        let place = self.tree.place(text.origin.map_or(called.first, |origin| origin.0.span()));
        // A comment may stand at the call, or where its text is written.
        let marked = [self.lines(called.first, called.last), super::Lines::between(place, place)];
        if marked.iter().any(|lines| self.directives.hides(lines)) {
            return;
        }
        let verdict =
            marked.iter().find_map(|lines| self.directives.kind(lines)).map_or(verdict, Verdict::Stated);
        let (text, when) = (text.text.trim().to_owned(), self.frame.guard.map(super::Guard::text));
        let accepted = self.frame.guard.map(|guard| guard.accepted(&text)).unwrap_or_default();
        self.frame.summary.notes.push(Note {
            text,
            verdict,
            place,
            when,
            accepted,
            is_returned: !called.panics() && !matches!(verdict, Verdict::Stated(_)),
            branches: self.frame.flow.branches,
        });
    }

    /// ` when CONDITION`, for a message that has no words of its own. Nothing outside a branch.
    pub(super) fn when(&self) -> String {
        self.frame.guard.map(|guard| format!(" when {}", guard.text())).unwrap_or_default()
    }

    /// Whether a comment hides what stands between two tokens.
    pub(super) fn is_hidden(&self, first: Span, last: Span) -> bool {
        self.directives.has_marks() && self.directives.hides(&self.lines(first, last))
    }

    /// Notes the messages that comments add to the code that was just read.
    pub(super) fn add_commented_messages(&mut self) {
        let mut seen = FxHashSet::default();
        for addition in self.frame.read.iter().flat_map(|lines| self.directives.additions(lines)) {
            let anchor = addition.covers.start();
            let mut ruled_out = self.frame.ruled_out.iter();
            if !ruled_out.any(|(lines, kept)| {
                lines.holds(addition.place) && !kept.iter().any(|lines| lines.holds(anchor))
            }) && seen.insert(addition.place)
            {
                let (text, verdict) = (addition.text.clone(), Verdict::Stated(addition.kind));
                self.frame.summary.notes.push(Note {
                    text,
                    verdict,
                    place: addition.place,
                    when: None,
                    accepted: Vec::new(),
                    is_returned: false,
                    branches: 0,
                });
            }
        }
    }

    fn note_opsets(&mut self, called: &Use<'_>, arguments: &[Argument<'a>]) {
        for (index, rule) in self.registry.schema.opset.iter().map(Spanned::get_ref).enumerate() {
            if !called.is(&rule.call, self.tree) {
                continue;
            }
            self.used.opset_rules.insert(index);
            let number = |hole: &Placeholder| match Argument::find(arguments, &hole.name)?.value.known {
                Known::Integer(number) => Some(number.to_string()),
                _ => None,
            };
            let bound = |template: &Option<Template>| template.as_ref()?.fill(number).ok()?.parse().ok();
            let range = Opsets::range(bound(&rule.min), bound(&rule.max));
            // A demand made only for some attribute isn't a bound on the operator, but the test of the version is.
            let tests_version = self.frame.guard.is_some_and(|guard| guard.compares_with(arguments));
            if range != Opsets::default() && self.frame.flow.branches <= usize::from(tests_version) {
                self.frame.summary.opsets =
                    Some(self.frame.summary.opsets.map_or(range, |known| known.and(range)));
            }
        }
    }
}

pub(super) fn longest_origin<'a>(arguments: &[Argument<'a>]) -> Option<&'a syn::LitStr> {
    let texts = arguments.iter().filter_map(|argument| argument.value.text());
    texts.max_by_key(|text| text.text.len())?.origin.map(|origin| origin.0)
}

fn without_braces(expr: &Expr) -> &Expr {
    match expr {
        Expr::Block(block) => match &block.block.stmts[..] {
            [syn::Stmt::Expr(only, None)] => only,
            _ => expr,
        },
        _ => expr,
    }
}

/// The string literals among some tokens.
fn strings(tokens: TokenStream) -> Vec<String> {
    let each = tokens.into_iter().flat_map(|token| match token {
        TokenTree::Group(group) => strings(group.stream()),
        TokenTree::Literal(literal) => match syn::Lit::new(literal) {
            syn::Lit::Str(text) => vec![text.value()],
            _ => Vec::new(),
        },
        _ => Vec::new(),
    });
    each.collect()
}
