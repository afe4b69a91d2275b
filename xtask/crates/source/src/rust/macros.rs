//! Looking into macro calls: expanding the crate's own `macro_rules!`, and reading other macros' arguments.
//!
//! Expansion has no hygiene. That can confuse two local variables of one name, but never two items.

mod implements;
mod known;
mod matcher;
mod syntax;
mod transcriber;

use std::rc::Rc;

use opsheet_base::Result;
use proc_macro2::{TokenStream, TokenTree};
use syn::parse::Parser;
use syn::punctuated::Punctuated;

use super::nesting::MAX_TOKENS;
use super::nodes::{is_punct, last_segment};
use super::parse::many;
use super::{ByAddress, Condition, MacroId, ModuleId, Tree, nesting};
pub(super) use implements::Implements;
pub use matcher::{Captures, Pattern};
use transcriber::Expansion;

/// What an expansion inside a function counts for besides, since its block takes more memory than a few tokens.
const TOKENS_FOR_A_BLOCK: usize = 32;

/// The rules of one `macro_rules!`: what each matches, and what it writes.
pub(super) struct MacroRules(Vec<(Pattern, Vec<syntax::Node>)>);

/// One `macro_rules!` item.
pub(super) struct Definition<'a> {
    pub(super) rules: MacroRules,
    /// What it writes, if its calls can wait until that is asked for.
    pub(super) implements: Option<Rc<Implements>>,
    pub(super) item: &'a syn::ItemMacro,
    /// The one of the same name before it in its module.
    pub(super) previous: Option<MacroId>,
}

impl MacroRules {
    pub(super) fn parse(body: &TokenStream) -> Self {
        let tokens: Vec<_> = body.clone().into_iter().collect();
        let rules = tokens.split(|token| is_punct(token, ';')).filter_map(|rule| match rule {
            [TokenTree::Group(pattern), _, _, TokenTree::Group(output)] => {
                Some((Pattern::of(pattern.stream()).ok()?, syntax::parse(output.stream(), false).ok()?))
            }
            _ => None,
        });
        Self(rules.collect())
    }

    /// What the first rule that fits writes. It stops soon after `budget` tokens.
    fn apply(&self, input: &TokenStream, budget: usize) -> Option<Expansion> {
        let input: Vec<_> = input.clone().into_iter().collect();
        let (captures, output) =
            self.0.iter().find_map(|(pattern, output)| Some((pattern.matches(&input)?, output)))?;
        Some(transcriber::transcribe(output, &captures, budget))
    }
}

impl<'a> Tree<'a> {
    /// What a call of one of the crate's own macros expands to, as the statements of a block.
    ///
    /// # Errors
    /// When the expansion is past a limit.
    pub fn expand(&mut self, module: ModuleId, call: &'a syn::Macro) -> Result<Option<&'a syn::Block>> {
        if let Some(&known) = self.expansions.get(&ByAddress(call)) {
            return Ok(known);
        }

        let mut alternatives = Vec::new();
        for id in self.find_macro(module, &call.path).map(|id| self.in_force(id, call)).unwrap_or_default() {
            if let Some(tokens) = self.expand_tokens(id, call)? {
                alternatives.push((&self.macros[id.0].item.attrs, tokens));
            }
        }

        let tokens = if alternatives.len() > 1 {
            let blocks =
                alternatives.into_iter().flat_map(|(attrs, tokens)| quote::quote!(#(#attrs)* { #tokens };));
            Some(blocks.collect())
        } else {
            alternatives.pop().map(|(_, tokens)| tokens)
        };

        if tokens.is_some() {
            self.expanded_tokens = MAX_TOKENS.min(self.expanded_tokens + TOKENS_FOR_A_BLOCK);
        }
        let stmts = tokens.and_then(|tokens| syn::Block::parse_within.parse2(tokens).ok());
        let brace_token = syn::token::Brace { span: *call.delimiter.span() };
        let block = stmts.map(|stmts| &*self.arena.blocks.alloc(syn::Block { brace_token, stmts }));
        self.expansions.insert(ByAddress(call), block);
        Ok(block)
    }

    /// The definitions that a call may mean, given the last of their name: several where `cfg` chooses between them.
    pub(super) fn in_force(&self, last: MacroId, call: &syn::Macro) -> Vec<MacroId> {
        let mut found = Vec::new();
        for id in std::iter::successors(Some(last), |id| self.macros[id.0].previous) {
            let Definition { item, previous, .. } = self.macros[id.0];
            let comes_later = || {
                let defined = self.place(item.mac.bang_token.span);
                let called = self.place(call.bang_token.span);
                defined.file == called.file && defined.line > called.line
            };

            if previous.is_some() && comes_later() {
                continue;
            }
            found.insert(0, id);
            if Condition::of(&item.attrs) == Condition::Always {
                break;
            }
        }
        found
    }

    /// The rules of each of the crate's macros with a name.
    pub fn rules_of_macros(&self, name: &str) -> Vec<TokenStream> {
        let ids = self.macros_by_name.get(name).into_iter().flatten();
        ids.map(|id| self.macros[id.0].item.mac.tokens.clone()).collect()
    }

    /// Whether a call is of one of the crate's own macros.
    pub fn is_expanded(&mut self, module: ModuleId, call: &syn::Macro) -> bool {
        self.find_macro(module, &call.path).is_some()
    }

    pub(super) fn expand_tokens(&mut self, id: MacroId, call: &syn::Macro) -> Result<Option<TokenStream>> {
        let expansion = self.macros[id.0].rules.apply(&call.tokens, MAX_TOKENS - self.expanded_tokens);
        expansion.map(|expansion| self.charge(call, expansion)).transpose()
    }

    /// What a call of a common macro of another crate expands to in a build.
    pub(super) fn expand_known(&mut self, call: &syn::Macro) -> Result<Option<TokenStream>> {
        let name = last_segment(&call.path);
        let tokens =
            self.configurer().and_then(|mut configurer| known::expand(&name, &call.tokens, &mut configurer));
        tokens.map(|tokens| self.charge(call, Expansion { tokens, count: None })).transpose()
    }

    /// Counts an expansion against the crate's limit, and returns its tokens.
    fn charge(&mut self, call: &syn::Macro, expansion: Expansion) -> Result<TokenStream> {
        let count = match expansion.count {
            Some(count) => count,
            None => nesting::check(&expansion.tokens, MAX_TOKENS - self.expanded_tokens)
                .map_err(|excess| self.error(self.place(call.bang_token.span), excess))?,
        };
        self.expanded_tokens += count;
        Ok(expansion.tokens)
    }

    /// The members, or the type, that a call in a build makes, unless they aren't known.
    ///
    /// # Errors
    /// When the expansion is past a limit.
    pub fn expand_members<T: syn::parse::Parse>(
        &mut self,
        module: ModuleId,
        call: &syn::Macro,
    ) -> Result<Option<Vec<T>>> {
        let tokens = self.expand_in_build(module, call)?;
        Ok(tokens.and_then(|tokens| many.parse2(self.configure(tokens)).ok()))
    }

    /// What a call expands to in a build, if that is known. `cfg` isn't applied to it.
    pub(super) fn expand_in_build(
        &mut self,
        module: ModuleId,
        call: &syn::Macro,
    ) -> Result<Option<TokenStream>> {
        match self.find_macro(module, &call.path).and_then(|id| self.in_force(id, call).pop()) {
            Some(id) => self.expand_tokens(id, call),
            None => self.expand_known(call),
        }
    }

    /// The expressions in a macro call: its arguments if it has a list of them, else whatever parses as one.
    pub fn arguments(&mut self, call: &'a syn::Macro) -> &'a [syn::Expr] {
        let arena = self.arena;
        self.arguments.entry(ByAddress(call)).or_insert_with(|| {
            let mut found = Vec::new();
            salvage(call.tokens.clone(), 0, &mut found);
            arena.exprs.alloc(found)
        })
    }
}

/// Collects whatever parses as an expression among a macro's arguments.
fn salvage(stream: TokenStream, depth: usize, found: &mut Vec<syn::Expr>) {
    // Each level parses what is inside it again, so calls in deeper brackets aren't looked for.
    const MAX_DEPTH: usize = 8;
    if let Ok(list) = Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated.parse2(stream.clone()) {
        return found.extend(list);
    }

    let block = TokenTree::from(proc_macro2::Group::new(proc_macro2::Delimiter::Brace, stream.clone()));
    if let Ok(block) = syn::parse2(block.into()) {
        return found.push(block);
    }

    let tokens: Vec<_> = stream.into_iter().collect();
    for piece in tokens.split(|token| is_punct(token, ',') || is_punct(token, ';')) {
        // What follows `=>` or `=`, as in `key => value` and `static ref NAME: T = value`.
        let arrow = piece.iter().position(|token| is_punct(token, '='));
        let value = arrow.map(|at| {
            &piece[at + 1 + usize::from(piece.get(at + 1).is_some_and(|next| is_punct(next, '>')))..]
        });

        let parsed = [Some(piece), value]
            .into_iter()
            .flatten()
            .find_map(|part| syn::parse2(part.iter().cloned().collect()).ok());
        match parsed {
            Some(expr) => found.push(expr),
            None if depth < MAX_DEPTH => {
                for token in piece {
                    if let TokenTree::Group(group) = token {
                        salvage(group.stream(), depth + 1, found);
                    }
                }
            }
            None => {}
        }
    }
}
