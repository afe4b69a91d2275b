//! The items of `extern` blocks, recorded as the plain items that they are to a caller. A static that isn't `safe` gets
//! `#[unsafe(foreign)]`.

use opsheet_base::Result;
use quote::quote;
use syn::{ForeignItem, Safety};

use super::Scope;
use crate::rust::{Condition, Tree};

impl<'a> Tree<'a> {
    pub(super) fn add_extern_block(&mut self, scope: &Scope<'a>, block: &syn::ItemForeignMod) -> Result<()> {
        block.items.iter().try_for_each(|item| self.add_extern(scope, &block.abi, item))
    }

    fn add_extern(&mut self, scope: &Scope<'a>, abi: &syn::Abi, item: &ForeignItem) -> Result<()> {
        let tokens = match item {
            ForeignItem::Fn(syn::ForeignItemFn { attrs, vis, sig, .. }) => {
                let is_safe = matches!(sig.safety, Safety::Safe(_));
                let safety = if is_safe {
                    Safety::Default
                } else {
                    Safety::Unsafe(syn::Token![unsafe](sig.fn_token.span))
                };
                let sig = syn::Signature { safety, abi: Some(abi.clone()), ..sig.clone() };
                quote!(#(#attrs)* #vis #sig {})
            }
            ForeignItem::Static(syn::ForeignItemStatic {
                attrs, vis, safety, mutability, ident, ty, ..
            }) => {
                let mark =
                    if matches!(safety, Safety::Safe(_)) { None } else { Some(quote!(#[unsafe(foreign)])) };
                quote!(#(#attrs)* #mark #vis static #mutability #ident: #ty = 0;)
            }
            ForeignItem::Type(syn::ForeignItemType { attrs, vis, ident, .. }) => {
                quote!(#(#attrs)* #vis struct #ident(());)
            }
            ForeignItem::Macro(call) if Condition::of(&call.attrs) != Condition::Never => {
                let scope = self.deeper(scope, call.mac.bang_token.span)?;
                if let Some(expanded) = self.expand_members(scope.module, &call.mac)? {
                    return expanded.iter().try_for_each(|item| self.add_extern(&scope, abi, item));
                }
                quote!(#call)
            }
            _ => return Ok(()),
        };
        self.add_items(scope, self.arena.items.alloc(syn::parse2(tokens).into_iter().collect()))
    }
}
