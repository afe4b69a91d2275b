//! Small helpers for syn's nodes and for tokens, which need no tree.

use std::fmt::Write;
use std::hash::{Hash, Hasher};

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use syn::Item;

/// An identifier without `r#`.
pub fn plain(ident: &syn::Ident) -> String {
    // Growing a text from nothing takes longer than writing it.
    let mut name = String::with_capacity(24);
    let _ = write!(name, "{ident}");
    name.strip_prefix("r#").map(str::to_owned).unwrap_or(name)
}

/// A path's names. A leading `::` is an empty one.
pub fn segments(path: &syn::Path) -> Vec<String> {
    let start = path.leading_colon.map(|_| String::new());
    start.into_iter().chain(path.segments.iter().map(|segment| plain(&segment.ident))).collect()
}

/// The name in which a path ends.
pub fn last_segment(path: &syn::Path) -> String {
    path.segments.last().map(|last| plain(&last.ident)).unwrap_or_default()
}

/// An item's attributes.
pub fn attributes(item: &Item) -> &[syn::Attribute] {
    match item {
        Item::Const(syn::ItemConst { attrs, .. })
        | Item::Enum(syn::ItemEnum { attrs, .. })
        | Item::ExternCrate(syn::ItemExternCrate { attrs, .. })
        | Item::Fn(syn::ItemFn { attrs, .. })
        | Item::ForeignMod(syn::ItemForeignMod { attrs, .. })
        | Item::Impl(syn::ItemImpl { attrs, .. })
        | Item::TraitAlias(syn::ItemTraitAlias { attrs, .. })
        | Item::Union(syn::ItemUnion { attrs, .. })
        | Item::Macro(syn::ItemMacro { attrs, .. })
        | Item::Mod(syn::ItemMod { attrs, .. })
        | Item::Static(syn::ItemStatic { attrs, .. })
        | Item::Struct(syn::ItemStruct { attrs, .. })
        | Item::Trait(syn::ItemTrait { attrs, .. })
        | Item::Type(syn::ItemType { attrs, .. })
        | Item::Use(syn::ItemUse { attrs, .. }) => attrs,
        _ => &[],
    }
}

/// Whether attributes hold `#[doc(hidden)]`.
pub fn is_hidden(attrs: &[syn::Attribute]) -> bool {
    let mut lists = attrs
        .iter()
        .filter(|attr| attr.path().is_ident("doc"))
        .filter_map(|attr| attr.meta.require_list().ok());
    lists.any(|list| list.tokens.clone().into_iter().any(|token| token.to_string() == "hidden"))
}

/// An item's visibility. A macro has none, and is bound only if it is exported.
pub(super) fn visibility(item: &Item) -> Option<&syn::Visibility> {
    match item {
        Item::Const(syn::ItemConst { vis, .. })
        | Item::Enum(syn::ItemEnum { vis, .. })
        | Item::ExternCrate(syn::ItemExternCrate { vis, .. })
        | Item::Fn(syn::ItemFn { vis, .. })
        | Item::Mod(syn::ItemMod { vis, .. })
        | Item::Static(syn::ItemStatic { vis, .. })
        | Item::Struct(syn::ItemStruct { vis, .. })
        | Item::Trait(syn::ItemTrait { vis, .. })
        | Item::TraitAlias(syn::ItemTraitAlias { vis, .. })
        | Item::Type(syn::ItemType { vis, .. })
        | Item::Union(syn::ItemUnion { vis, .. })
        | Item::Use(syn::ItemUse { vis, .. }) => Some(vis),
        _ => None,
    }
}

/// Whether a token is this punctuation character.
pub fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

/// Some tokens in brackets that are located at `span`.
pub(super) fn enclosed(delimiter: Delimiter, inside: TokenStream, span: Span) -> TokenTree {
    let mut group = Group::new(delimiter, inside);
    group.set_span(span);
    group.into()
}

/// A piece of syntax compared by where it is, not by what it says.
pub struct ByAddress<'a, T>(pub &'a T);

impl<T> Clone for ByAddress<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for ByAddress<'_, T> {}

impl<T> PartialEq for ByAddress<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl<T> Eq for ByAddress<'_, T> {}

impl<T> Hash for ByAddress<'_, T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}
