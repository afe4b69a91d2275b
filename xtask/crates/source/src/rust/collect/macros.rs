//! Recording `macro_rules!` definitions, and adding the items that macro calls make.

use std::rc::Rc;

use opsheet_base::Result;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::parse::Parser;

use super::Scope;
use crate::rust::lookup::{Binding, Target};
use crate::rust::macros::{Definition, MacroRules};
use crate::rust::nodes::{enclosed, is_punct, plain, segments};
use crate::rust::parse::many;
use crate::rust::{Def, MacroCall, MacroId, ModuleId, Namespace, Tree, deferred};

impl<'a> Tree<'a> {
    pub(super) fn add_macro(
        &mut self,
        scope: &Scope<'a>,
        whole: &'a syn::Item,
        item: &'a syn::ItemMacro,
    ) -> Result<()> {
        let Some(name) = item.ident.as_ref().map(plain) else { return self.add_macro_call(scope, &item.mac) };
        let id = MacroId(self.macros.len());
        let previous = self.modules[scope.module.0].macros.insert(name.clone(), id);
        let rules = match self.sibling_name(scope.module) {
            Some(sibling) => MacroRules::parse(&naming_crate(item.mac.tokens.clone(), sibling)),
            None => MacroRules::parse(&item.mac.tokens),
        };

        let implements = if self.input.postpones_impls { rules.implements(&name).map(Rc::new) } else { None };
        self.macros.push(Definition { rules, implements, item, previous });
        if !self.modules[scope.module.0].is_block {
            self.macros_by_name.entry(name.clone()).or_default().push(id);
        }
        if item.attrs.iter().any(|attr| attr.path().is_ident("macro_export")) {
            self.bind(self.crate_root(scope.module), name, Binding::new(Target::Def(Def::Macro(id)), whole));
        }
        Ok(())
    }

    pub(super) fn add_macro_call(&mut self, scope: &Scope<'a>, call: &'a syn::Macro) -> Result<()> {
        self.macro_calls.push(MacroCall {
            module: scope.module,
            call,
            made_by: scope.made_by,
            features: scope.features.clone(),
        });
        let path = segments(&call.path);
        let name = path.last().map_or("", String::as_str);
        let in_text = if path.len() == 1 { self.macro_in_text(scope.module, name) } else { None };

        match in_text {
            Some(id) => self.add_expansion(scope, id, call),
            None if name == "include" => self.add_include(scope, call),
            None if name == "cfg_if" && self.input.build.is_some() => self.add_foreign_call(scope, call),
            None if name == "cfg_if" => self.add_branches(scope, call),
            None => {
                self.pending.macro_calls.push((scope.clone(), call));
                Ok(())
            }
        }
    }

    pub(super) fn add_expansion(
        &mut self,
        scope: &Scope<'a>,
        id: MacroId,
        call: &'a syn::Macro,
    ) -> Result<()> {
        if self.postpone(scope, id, call) { Ok(()) } else { self.expand_items(scope, id, call) }
    }

    pub(super) fn expand_items(
        &mut self,
        scope: &Scope<'a>,
        id: MacroId,
        call: &'a syn::Macro,
    ) -> Result<()> {
        let scope = Scope { made_by: Some(call), ..self.deeper(scope, call.bang_token.span)? };
        let definitions = self.in_force(id, call);
        for &id in &definitions {
            let attrs = if definitions.len() > 1 { &self.macros[id.0].item.attrs[..] } else { &[] };
            let tokens = self.expand_tokens(id, call)?;
            if let Some(scope) = scope.under(attrs) {
                self.add_tokens(&scope, call, tokens)?;
            }
        }
        Ok(())
    }

    /// Adds what a macro of another crate declares in a build, if that is known.
    pub(super) fn add_foreign_call(&mut self, scope: &Scope<'a>, call: &'a syn::Macro) -> Result<()> {
        let tokens = self.expand_known(call)?;
        self.add_tokens(&self.deeper(scope, call.bang_token.span)?, call, tokens)
    }

    /// Adds the items of every branch of `cfg_if! { if #[cfg(...)] { ... } else { ... } }`.
    fn add_branches(&mut self, scope: &Scope<'a>, call: &'a syn::Macro) -> Result<()> {
        let scope = self.deeper(scope, call.bang_token.span)?;
        let mut attrs = Vec::new();
        for token in call.tokens.clone() {
            let TokenTree::Group(group) = token else { continue };
            if group.delimiter() == Delimiter::Bracket {
                attrs = syn::Attribute::parse_outer.parse2(quote::quote!(# #group)).unwrap_or_default();
            } else if let Some(scope) = scope.under(&std::mem::take(&mut attrs)) {
                self.add_tokens(&scope, call, Some(group.stream()))?;
            }
        }
        Ok(())
    }

    /// Adds what a call expands to, if that is known.
    fn add_tokens(
        &mut self,
        scope: &Scope<'a>,
        call: &'a syn::Macro,
        tokens: Option<TokenStream>,
    ) -> Result<()> {
        if scope.owner.is_some() {
            let members = tokens.and_then(|tokens| many.parse2(tokens).ok());
            return self.add_members(scope, self.arena.members.alloc(members.unwrap_or_default()));
        }

        let items = tokens.and_then(|tokens| {
            let tokens = match self.configurer() {
                Some(mut configurer) => configurer.apply(tokens),
                None => deferred::set_aside_generated(tokens, &mut self.deferred),
            };
            many.parse2(tokens).ok()
        });

        if items.is_none() {
            self.unexpanded.push(call);
        }

        let items = self.arena.items.alloc(items.unwrap_or_default());
        self.add_items(&Scope { first_deferred: 0, ..scope.clone() }, items)
    }

    /// The macro that a call names.
    pub(in crate::rust) fn find_macro(&mut self, module: ModuleId, path: &syn::Path) -> Option<MacroId> {
        let path = segments(path);
        let name = path.last()?;
        if path.len() == 1
            && let Some(id) = self.macro_in_text(module, name)
        {
            return Some(id);
        }

        match (self.resolve(module, &path, Namespace::Macro).first(), self.macros_by_name.get(name)) {
            (Some(Def::Macro(id)), _) => Some(*id),
            // It came from a `#[macro_use]` module.
            (Some(Def::Foreign(outside)), Some(all)) if outside.len() == 1 => all.last().copied(),
            _ => None,
        }
    }

    /// A `macro_rules!` is visible in the text that follows it, child modules included.
    pub(in crate::rust) fn macro_in_text(&self, module: ModuleId, name: &str) -> Option<MacroId> {
        self.ancestors(module).find_map(|id| self.modules[id.0].macros.get(name).copied())
    }
}

/// A macro's rules with its crate's name for `$crate`, which would otherwise mean the crate that calls it.
fn naming_crate(tokens: TokenStream, name: &str) -> TokenStream {
    let mut renamed = Vec::new();
    for token in tokens {
        let token = match token {
            TokenTree::Group(group) => {
                enclosed(group.delimiter(), naming_crate(group.stream(), name), group.span())
            }
            TokenTree::Ident(word)
                if word == "crate" && renamed.pop_if(|last| is_punct(last, '$')).is_some() =>
            {
                syn::parse_str::<syn::Ident>(name).unwrap_or(word).into()
            }
            other => other,
        };
        renamed.push(token);
    }
    renamed.into_iter().collect()
}
