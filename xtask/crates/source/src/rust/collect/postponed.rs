//! Macro calls that only implement a trait, and that aren't expanded until something asks for its members.
//!
//! A runtime often has several such calls for each operator, of which a matrix reads one.

use std::rc::Rc;

use opsheet_base::Error;
use proc_macro2::TokenTree;
use rustc_hash::FxHashMap;

use super::Scope;
use crate::rust::macros::Implements;
use crate::rust::nodes::{is_punct, last_segment, plain};
use crate::rust::{FileId, MacroId, Tree, TypeId};

/// A macro call that hasn't been expanded yet.
pub struct Postponed<'a> {
    scope: Scope<'a>,
    id: MacroId,
    call: &'a syn::Macro,
    implements: Rc<Implements>,
    type_path: Vec<String>,
    /// The trait, once the names around the call are known.
    pub provider: Option<TypeId>,
}

#[derive(Default)]
pub(in crate::rust) struct Backlog<'a> {
    /// The calls whose types haven't been looked up.
    unsorted: Vec<Postponed<'a>>,
    by_type: FxHashMap<TypeId, Vec<Postponed<'a>>>,
    /// How many of the calls may write a member of each name.
    members: FxHashMap<String, usize>,
    /// Why an expansion was refused.
    pub(in crate::rust) error: Option<Error>,
}

impl Postponed<'_> {
    /// The trait's path as it is written.
    pub fn trait_path(&self) -> &[String] {
        &self.implements.trait_path
    }

    /// The names of the members that it may write.
    pub fn members(&self) -> &[String] {
        &self.implements.members
    }
}

impl<'a> Tree<'a> {
    /// Postpones a call if it only implements a trait, and returns whether it did.
    pub(super) fn postpone(&mut self, scope: &Scope<'a>, id: MacroId, call: &'a syn::Macro) -> bool {
        let definition = &self.macros[id.0];
        // A call that an expansion of its own macro makes is wanted already.
        let is_handed_over =
            scope.made_by.is_some_and(|outer| last_segment(&outer.path) == last_segment(&call.path));
        let is_plain = scope.owner.is_none()
            && !is_handed_over
            && definition.previous.is_none()
            && !self.is_block(scope.module)
            && self.is_in_main_crate(scope.module);
        if !is_plain {
            return false;
        }

        let Some(implements) = definition.implements.clone() else { return false };
        let Some(given) = first_path(call) else { return false };

        for member in &implements.members {
            *self.backlog.members.entry(member.clone()).or_default() += 1;
        }

        let type_path = [implements.type_prefix.clone(), given].concat();
        self.backlog.unsorted.push(Postponed {
            scope: scope.clone(),
            id,
            call,
            implements,
            type_path,
            provider: None,
        });
        true
    }

    pub(super) fn sort_postponed(&mut self) {
        for mut postponed in std::mem::take(&mut self.backlog.unsorted) {
            let module = postponed.scope.module;
            postponed.provider = self.resolve_type_path(module, &postponed.implements.trait_path);
            match self.resolve_type_path(module, &postponed.type_path) {
                Some(id) => self.backlog.by_type.entry(id).or_default().push(postponed),
                None => self.expand_postponed(&postponed),
            }
        }
    }

    /// Expands those of a type's postponed calls that are wanted.
    pub fn expand_impls(&mut self, id: TypeId, is_wanted: impl Fn(&Self, &Postponed<'a>) -> bool) {
        let Some(all) = self.backlog.by_type.remove(&id) else { return };
        let (wanted, others): (Vec<_>, _) = all.into_iter().partition(|postponed| is_wanted(self, postponed));
        if !others.is_empty() {
            self.backlog.by_type.insert(id, others);
        }
        for postponed in wanted {
            self.expand_postponed(&postponed);
        }
    }

    /// Expands the postponed calls that are wanted, for every type.
    pub fn expand_all_impls(&mut self, is_wanted: impl Fn(&Self, &Postponed<'a>) -> bool) {
        for id in self.types() {
            self.expand_impls(id, &is_wanted);
        }
    }

    /// Expands the calls that may give a type a member of this name.
    pub(in crate::rust) fn expand_impls_with(&mut self, id: TypeId, name: &str) {
        self.expand_impls(id, |tree, postponed| {
            let mut provided = postponed.provider.iter().flat_map(|&provider| &tree[provider].members);
            postponed.members().iter().any(|member| member == name)
                || provided.any(|(member, _)| member == name)
        });
    }

    /// How many postponed calls may write a member of this name.
    pub fn postponed_members(&self, name: &str) -> usize {
        self.backlog.members.get(name).copied().unwrap_or(0)
    }

    /// Whether a type has an `impl`, expanded or not.
    pub fn is_implemented(&self, id: TypeId) -> bool {
        !self[id].impls.is_empty() || self.backlog.by_type.contains_key(&id)
    }

    /// The file in which a postponed call's members are written.
    pub fn postponed_file(&self, postponed: &Postponed<'a>) -> FileId {
        self.place(self.macros[postponed.id.0].item.mac.bang_token.span).file
    }

    /// As [`may_call_macro`](Self::may_call_macro), for the members of a postponed call.
    pub fn postponed_may_call_macro(
        &self,
        postponed: &Postponed<'a>,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> bool {
        let may_lead_there = |name: &str| self.may_lead_to_macro(name, is_wanted);
        postponed.implements.called.iter().any(|name| may_lead_there(name))
            || crate::rust::deferred::calls_macro(postponed.call.tokens.clone(), &may_lead_there)
    }

    fn expand_postponed(&mut self, postponed: &Postponed<'a>) {
        for member in postponed.members() {
            self.backlog.members.entry(member.clone()).and_modify(|count| *count -= 1);
        }
        if let Err(error) = self.expand_items(&postponed.scope, postponed.id, postponed.call) {
            self.backlog.error.get_or_insert(error);
        }
        self.link_new_impls();
    }
}

/// The first argument that isn't a literal, if it is a plain path.
fn first_path(call: &syn::Macro) -> Option<Vec<String>> {
    let is_label = |token: &TokenTree| matches!(token, TokenTree::Literal(_)) || is_punct(token, ',');
    let tokens =
        call.tokens.clone().into_iter().skip_while(is_label).take_while(|token| !is_punct(token, ','));

    let mut path = Vec::new();
    let mut colons = 2;
    for token in tokens {
        match &token {
            TokenTree::Ident(word) if std::mem::take(&mut colons) == 2 => path.push(plain(word)),
            _ if is_punct(&token, ':') => colons += 1,
            _ => return None,
        }
    }
    if colons == 0 { Some(path) } else { None }
}
