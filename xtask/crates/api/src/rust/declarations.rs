//! The signatures of a module's items, with their fields, variants and a trait's members.

use opsheet_base::Result;
use opsheet_source::rust::{Def, ModuleId, attributes, plain, source_text};
use syn::spanned::Spanned;
use syn::{Fields, Item, TraitItem};

use super::attributes::{field_order, is_built, procedural, shown, target_features};
use super::generics::{Generics, after, angled, name, split_self_bounds};
use super::types::Scope;
use super::{Lister, Standing, linking, rules};
use crate::diff::allows_dyn;
use crate::facts::NOT_DYN;
use crate::item::split;
use crate::signature::Signature;
use crate::{Facts, Kind};

/// The deepest nesting of macro calls among a trait's or an `impl`'s members.
const MAX_MEMBER_DEPTH: usize = 256;

/// A type or trait whose members are being listed.
pub(super) struct Owner<'o> {
    pub(super) standing: &'o Standing,
    pub(super) module: ModuleId,
    pub(super) scope: Scope,
}

impl Lister<'_, '_> {
    /// Lists what is defined, under one of its paths.
    pub(super) fn declare(&mut self, def: &Def, standing: &Standing) -> Result<()> {
        let name = split(&standing.path).1;
        let Some(definition) = self.exports.definition(def) else {
            return self.push(standing.clone(), Kind::Module, format!("pub mod {name}"), None);
        };
        self.gaps.attributes(attributes(definition.item));
        if let Item::Fn(item) = definition.item
            && let Some((attr, _)) = procedural(&item.attrs)
        {
            let signature = format!("#[{}] pub macro {name}", source_text(&attr.meta));
            return self.push(standing.clone(), Kind::Macro, signature, Some(item.sig.ident.span()));
        }

        let mut printer = self.printer(definition.module);
        let (kind, ident, vis, text) = match definition.item {
            Item::Mod(item) => (Kind::Module, &item.ident, &item.vis, format!("mod {name}")),

            Item::Macro(item) => {
                let facts = rules::of(&item.mac.tokens);
                return self.push_with(
                    standing,
                    Kind::Macro,
                    format!("pub macro {name}"),
                    item.mac.bang_token.span,
                    facts,
                );
            }
            Item::Fn(item) => (Kind::Function, &item.sig.ident, &item.vis, printer.function(name, &item.sig)),
            Item::Const(item) => (
                Kind::Constant,
                &item.ident,
                &item.vis,
                format!("const {name}: {}", lasting(&printer.ty(&item.ty))),
            ),
            Item::Static(item) => {
                let mutable =
                    if matches!(item.mutability, syn::StaticMutability::None) { "" } else { "mut " };
                (
                    Kind::Static,
                    &item.ident,
                    &item.vis,
                    format!("static {mutable}{name}: {}", lasting(&printer.ty(&item.ty))),
                )
            }
            item => return self.declare_type(def, item, definition.module, standing),
        };
        let start = target_features(attributes(definition.item)) + &visibility(vis);
        self.push_with(standing, kind, start + &text, ident.span(), linking::safety(definition.item))
    }

    fn declare_type(&mut self, def: &Def, item: &Item, module: ModuleId, standing: &Standing) -> Result<()> {
        let (kind, keyword, vis, ident, generics) = match item {
            Item::Struct(is) => (Kind::Struct, "struct", &is.vis, &is.ident, &is.generics),
            Item::Enum(is) => (Kind::Enum, "enum", &is.vis, &is.ident, &is.generics),
            Item::Union(is) => (Kind::Union, "union", &is.vis, &is.ident, &is.generics),
            Item::Type(is) => (Kind::TypeAlias, "type", &is.vis, &is.ident, &is.generics),
            Item::Trait(is) => (
                Kind::Trait,
                is.unsafety.map_or("trait", |_| "unsafe trait"),
                &is.vis,
                &is.ident,
                &is.generics,
            ),
            Item::TraitAlias(is) => (Kind::Trait, "trait", &is.vis, &is.ident, &is.generics),
            _ => return Ok(()),
        };
        let mut printer = self.printer(module);
        printer.enter(generics);
        let (others, on_self) =
            if kind == Kind::Trait { split_self_bounds(generics) } else { (generics.clone(), Vec::new()) };
        let Generics { parameters, clause } = printer.generics(&others, None);
        let whole = standing.path.clone() + &angled(&generics.params.iter().map(name).collect::<Vec<_>>());
        let mut rest = match item {
            Item::Type(is) => format!(" = {}", printer.ty(&is.ty)),
            Item::TraitAlias(is) => format!(" = {}", printer.bounds(is.bounds.iter().chain(&on_self), None)),
            Item::Trait(is) => {
                after(": ", &printer.bounds(is.supertraits.iter().chain(&on_self), None)) + &clause
            }
            _ => clause,
        };
        printer.scope.own_type = (kind != Kind::Trait).then(|| whole.clone());
        let owner = Owner { standing, module, scope: printer.scope };
        let mut facts = self.within(&owner).layout(item);
        rest += &match item {
            Item::Struct(is) => self.fields(&owner, &is.fields)?,
            Item::Union(is) => self.fields(&owner, &Fields::Named(is.fields.clone()))?,
            Item::Enum(is) => self.variants(&owner, is)?,
            Item::Trait(is) => {
                if self.trait_members(&owner, &is.items, 0, &mut facts)? { "" } else { " { .. }" }.to_owned()
            }
            _ => String::new(),
        };
        if let Def::Type(id) = *def {
            self.owners.insert(id, standing.clone());
            self.derived(&owner, item, generics, &whole)?;
        }
        let start = shown(attributes(item)) + &field_order(item) + &visibility(vis);
        let signature = format!("{start}{keyword} {}{}{rest}", split(&standing.path).1, angled(&parameters));
        if let Def::Type(id) = *def
            && kind != Kind::Trait
            && self.request.wants(standing)
        {
            self.types.push((id, self.items.len()));
        }
        self.push_with(standing, kind, signature, ident.span(), facts)
    }

    /// Lists the fields, and returns how the type's signature ends: in `{ .. }` if others can't see them all.
    fn fields(&mut self, owner: &Owner<'_>, fields: &Fields) -> Result<String> {
        let (mut count, mut is_open) = (0, true);
        for field in fields.iter().filter(|field| is_built(&field.attrs)) {
            let name = field.ident.as_ref().map_or_else(|| count.to_string(), plain);
            let standing = owner.standing.inner(&name, &field.attrs, Some(&field.vis));
            (count, is_open) = (count + 1, is_open && standing.access == owner.standing.access);
            if self.request.wants(&standing) {
                let signature =
                    format!("{}{name}: {}", visibility(&field.vis), self.within(owner).ty(&field.ty));
                let span = field.ident.as_ref().map_or_else(|| field.ty.span(), syn::Ident::span);
                self.push(standing, Kind::Field, signature, Some(span))?;
            }
        }
        Ok(match fields {
            _ if !is_open => " { .. }".to_owned(),
            Fields::Named(_) => String::new(),
            Fields::Unnamed(_) => format!("({})", vec!["_"; count].join(", ")),
            Fields::Unit => ";".to_owned(),
        })
    }

    /// As [`fields`](Self::fields), for an enum.
    fn variants(&mut self, owner: &Owner<'_>, item: &syn::ItemEnum) -> Result<String> {
        let mut is_open = true;
        for variant in item.variants.iter().filter(|variant| is_built(&variant.attrs)) {
            let (name, mut printer) = (plain(&variant.ident), self.within(owner));
            let fields = variant.fields.iter().filter(|field| is_built(&field.attrs));
            let label =
                |field: &syn::Field| field.ident.as_ref().map(|name| plain(name) + ": ").unwrap_or_default();
            let mut fields: Vec<_> = fields.map(|field| label(field) + &printer.ty(&field.ty)).collect();
            let fields = match variant.fields {
                Fields::Named(_) => {
                    fields.sort();
                    format!(" {{{} }}", after(" ", &fields.join(", ")))
                }
                Fields::Unnamed(_) => format!("({})", fields.join(", ")),
                Fields::Unit => String::new(),
            };
            let value =
                variant.discriminant.as_ref().map(|(_, value)| format!(" = {}", printer.value(value)));
            let signature = format!("{}{name}{fields}{}", shown(&variant.attrs), value.unwrap_or_default());
            let standing = owner.standing.inner(&name, &variant.attrs, None);
            is_open &= standing.access == owner.standing.access;
            self.push(standing, Kind::Variant, signature, Some(variant.ident.span()))?;
        }
        Ok(if is_open { "" } else { " { .. }" }.to_owned())
    }

    /// A member that has a default ends in `{ .. }`. Returns whether others can see all that they must implement.
    fn trait_members(
        &mut self,
        owner: &Owner<'_>,
        members: &[TraitItem],
        depth: usize,
        facts: &mut Facts,
    ) -> Result<bool> {
        let mut is_open = true;
        for member in members {
            let mut printer = self.within(owner);
            let (kind, attrs, ident, text, has_default) = match member {
                TraitItem::Fn(is) => (
                    Kind::Method,
                    &is.attrs,
                    &is.sig.ident,
                    printer.function(&plain(&is.sig.ident), &is.sig),
                    is.default.is_some(),
                ),
                TraitItem::Const(is) => {
                    let text = format!("const {}: {}", plain(&is.ident), lasting(&printer.ty(&is.ty)));
                    (Kind::AssociatedConstant, &is.attrs, &is.ident, text, is.default.is_some())
                }
                TraitItem::Type(is) => {
                    printer.enter(&is.generics);
                    let Generics { parameters, clause } = printer.generics(&is.generics, None);
                    let bounds = after(": ", &printer.bounds(&is.bounds, None));
                    let text = format!("type {}{}{bounds}{clause}", plain(&is.ident), angled(&parameters));
                    (Kind::AssociatedType, &is.attrs, &is.ident, text, is.default.is_some())
                }
                TraitItem::Macro(call) if is_built(&call.attrs) => {
                    let made = self.expand(owner.module, &call.mac, depth)?;
                    is_open &= self.trait_members(owner, &made, depth + 1, facts)?;
                    continue;
                }
                _ => continue,
            };
            if is_built(attrs) {
                let signature = text + if has_default { " { .. }" } else { "" };
                let standing = owner.standing.inner(&plain(ident), attrs, None);
                is_open &= has_default || standing.access == owner.standing.access;
                if standing.access != owner.standing.access && !allows_dyn(&Signature::parse(&signature)) {
                    facts.insert(NOT_DYN.to_owned(), String::new());
                }
                self.push(standing, kind, signature, Some(ident.span()))?;
            }
        }
        Ok(is_open)
    }

    /// The members that a macro call makes. If they aren't known, that is noted.
    pub(super) fn expand<T: syn::parse::Parse>(
        &mut self,
        module: ModuleId,
        call: &syn::Macro,
        depth: usize,
    ) -> Result<Vec<T>> {
        if depth == MAX_MEMBER_DEPTH {
            let cause = format!("macro calls among members nest deeper than the limit of {MAX_MEMBER_DEPTH}");
            return Err(self.tree.error(self.tree.place(call.bang_token.span), cause));
        }
        let made = self.tree.expand_members(module, call)?;
        if made.is_none() {
            self.gaps.call(call);
        }
        Ok(made.unwrap_or_default())
    }
}

/// `pub `, `pub(crate) ` or nothing.
pub(super) fn visibility(vis: &syn::Visibility) -> String {
    match vis {
        syn::Visibility::Public(_) => "pub ".to_owned(),
        syn::Visibility::Restricted(_) => source_text(vis) + " ",
        syn::Visibility::Inherited => String::new(),
    }
}

/// The type of a constant, in which `&` means `&'static`.
pub(super) fn lasting(ty: &str) -> String {
    ty.replace("&'static ", "&")
}
