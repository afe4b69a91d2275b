//! The signatures of a module's items, with their fields, variants and a trait's members.

use opsheet_base::Result;
use opsheet_source::rust::{Def, ModuleId, attributes, plain, source_text};
use syn::spanned::Spanned;
use syn::{Fields, Item, TraitItem};

use super::attributes::{field_order, is_built, procedural, shown, target_features};
use super::auto::{Function, is_opaque};
use super::generics::{Generics, split_self_bounds};
use super::syntax::{after, angled, name};
use super::types::Scope;
use super::{Exposure, Lister, linking, rules};
use crate::facts::NOT_DYN;
use crate::item::split;
use crate::signature::{Signature, allows_dyn};
use crate::{Facts, Kind};

/// Nested macro calls among the members of a trait or an `impl`.
///
/// Limit on APIs: refused.
const MAX_MEMBER_DEPTH: usize = 256;

/// A type or trait whose members are being listed.
pub(super) struct Owner<'o> {
    pub(super) exposure: &'o Exposure,
    pub(super) module: ModuleId,
    pub(super) scope: Scope,
}

impl Lister<'_, '_> {
    /// Lists what is defined, under one of its paths.
    pub(super) fn declare(&mut self, def: &Def, exposure: &Exposure) -> Result<()> {
        let name = split(&exposure.path).1;
        let Some(definition) = self.exports.definition(def) else {
            return self.push(exposure.clone(), Kind::Module, format!("pub mod {name}"), None);
        };

        self.gaps.attributes(attributes(definition.item));
        if let Item::Fn(item) = definition.item
            && let Some((attr, _)) = procedural(&item.attrs)
        {
            let signature = format!("#[{}] pub macro {name}", source_text(&attr.meta));
            return self.push(exposure.clone(), Kind::Macro, signature, Some(item.sig.ident.span()));
        }

        if let Item::Fn(item) = definition.item
            && is_opaque(&item.sig)
        {
            self.note_opaque(exposure, Function::new(definition.module, &item.sig, Some(&item.block)));
        }

        let mut printer = self.printer(definition.module);
        let (kind, ident, vis, text) = match definition.item {
            Item::Mod(item) => (Kind::Module, &item.ident, &item.vis, format!("mod {name}")),

            Item::Macro(item) => {
                let facts = rules::of(&item.mac.tokens);
                let signature = format!("pub macro {name}");
                return self.push_with(exposure, Kind::Macro, signature, item.mac.bang_token.span, facts);
            }
            Item::Fn(item) => (Kind::Function, &item.sig.ident, &item.vis, printer.function(name, &item.sig)),
            Item::Const(item) => {
                let text = format!("const {name}: {}", lasting(&printer.ty(&item.ty)));
                (Kind::Constant, &item.ident, &item.vis, text)
            }
            Item::Static(item) => {
                let mutable =
                    if matches!(item.mutability, syn::StaticMutability::None) { "" } else { "mut " };
                let text = format!("static {mutable}{name}: {}", lasting(&printer.ty(&item.ty)));
                (Kind::Static, &item.ident, &item.vis, text)
            }
            item => return self.declare_type(def, item, definition.module, exposure),
        };
        let start = target_features(attributes(definition.item)) + &visibility(vis);
        self.push_with(exposure, kind, start + &text, ident.span(), linking::safety(definition.item))
    }

    fn declare_type(&mut self, def: &Def, item: &Item, module: ModuleId, exposure: &Exposure) -> Result<()> {
        let (kind, keyword, vis, ident, generics) = match item {
            Item::Struct(item) => (Kind::Struct, "struct", &item.vis, &item.ident, &item.generics),
            Item::Enum(item) => (Kind::Enum, "enum", &item.vis, &item.ident, &item.generics),
            Item::Union(item) => (Kind::Union, "union", &item.vis, &item.ident, &item.generics),
            Item::Type(item) => (Kind::TypeAlias, "type", &item.vis, &item.ident, &item.generics),
            Item::Trait(item) => (
                Kind::Trait,
                item.unsafety.map_or("trait", |_| "unsafe trait"),
                &item.vis,
                &item.ident,
                &item.generics,
            ),
            Item::TraitAlias(item) => (Kind::Trait, "trait", &item.vis, &item.ident, &item.generics),
            _ => return Ok(()),
        };

        let mut printer = self.printer(module);
        printer.enter(generics);
        let (others, on_self) =
            if kind == Kind::Trait { split_self_bounds(generics) } else { (generics.clone(), Vec::new()) };
        let Generics { parameters, clause } = printer.generics(&others, None);
        let full_type =
            exposure.path.clone() + &angled(&generics.params.iter().map(name).collect::<Vec<_>>());
        let mut rest = match item {
            Item::Type(item) => format!(" = {}", printer.ty(&item.ty)),
            Item::TraitAlias(item) => {
                format!(" = {}", printer.bounds(item.bounds.iter().chain(&on_self), None))
            }
            Item::Trait(item) => {
                after(": ", &printer.bounds(item.supertraits.iter().chain(&on_self), None)) + &clause
            }
            _ => clause,
        };

        // In a trait, `Self` is the implementing type.
        if kind != Kind::Trait {
            printer.scope.self_text = Some(full_type.clone());
        }
        let owner = Owner { exposure, module, scope: printer.scope };
        let mut facts = self.within(&owner).layout(item);
        rest += &match item {
            Item::Struct(item) => self.fields(&owner, &item.fields)?,
            Item::Union(item) => self.fields(&owner, &Fields::Named(item.fields.clone()))?,
            Item::Enum(item) => self.variants(&owner, item)?,
            Item::Trait(item) => {
                if self.trait_members(&owner, item, &item.items, 0, &mut facts)? { "" } else { " { .. }" }
                    .to_owned()
            }
            _ => String::new(),
        };

        if let Def::Type(id) = *def {
            self.owners.insert(id, exposure.clone());
            self.derived(&owner, item, generics, &full_type)?;
        }
        let start = shown(attributes(item)) + &field_order(item) + &visibility(vis);
        let signature = format!("{start}{keyword} {}{}{rest}", split(&exposure.path).1, angled(&parameters));
        if let Def::Type(id) = *def
            && kind != Kind::Trait
            && self.request.wants(exposure)
        {
            self.types.push((id, self.items.len()));
        }
        self.push_with(exposure, kind, signature, ident.span(), facts)
    }

    /// Lists the fields, and returns how the type's signature ends: in `{ .. }` if others can't see them all.
    fn fields(&mut self, owner: &Owner<'_>, fields: &Fields) -> Result<String> {
        let mut count = 0;
        let mut is_open = true;
        for field in fields.iter().filter(|field| is_built(&field.attrs)) {
            let name = field.ident.as_ref().map_or_else(|| count.to_string(), plain);
            let exposure = owner.exposure.inner(&name, &field.attrs, Some(&field.vis));
            count += 1;
            is_open &= exposure.access == owner.exposure.access;
            if self.request.wants(&exposure) {
                let signature =
                    format!("{}{name}: {}", visibility(&field.vis), self.within(owner).ty(&field.ty));
                let span = field.ident.as_ref().map_or_else(|| field.ty.span(), syn::Ident::span);
                self.push(exposure, Kind::Field, signature, Some(span))?;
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
            let name = plain(&variant.ident);
            let mut printer = self.within(owner);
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
            let exposure = owner.exposure.inner(&name, &variant.attrs, None);
            is_open &= exposure.access == owner.exposure.access;
            self.push(exposure, Kind::Variant, signature, Some(variant.ident.span()))?;
        }
        Ok(if is_open { "" } else { " { .. }" }.to_owned())
    }

    /// A member that has a default ends in `{ .. }`. Returns whether others can see all that they must implement.
    fn trait_members(
        &mut self,
        owner: &Owner<'_>,
        declared: &syn::ItemTrait,
        members: &[TraitItem],
        depth: usize,
        facts: &mut Facts,
    ) -> Result<bool> {
        let mut is_open = true;
        for member in members {
            let mut printer = self.within(owner);
            let (kind, attrs, ident, text, has_default) = match member {
                TraitItem::Fn(member) => {
                    let text = printer.function(&plain(&member.sig.ident), &member.sig);
                    (Kind::Method, &member.attrs, &member.sig.ident, text, member.default.is_some())
                }
                TraitItem::Const(member) => {
                    let text =
                        format!("const {}: {}", plain(&member.ident), lasting(&printer.ty(&member.ty)));
                    (Kind::AssociatedConstant, &member.attrs, &member.ident, text, member.default.is_some())
                }
                TraitItem::Type(member) => {
                    printer.enter(&member.generics);
                    let Generics { parameters, clause } = printer.generics(&member.generics, None);
                    let bounds = after(": ", &printer.bounds(&member.bounds, None));
                    let text =
                        format!("type {}{}{bounds}{clause}", plain(&member.ident), angled(&parameters));
                    (Kind::AssociatedType, &member.attrs, &member.ident, text, member.default.is_some())
                }
                TraitItem::Macro(call) if is_built(&call.attrs) => {
                    let expanded = self.expand(owner.module, &call.mac, depth)?;
                    is_open &= self.trait_members(owner, declared, &expanded, depth + 1, facts)?;
                    continue;
                }
                _ => continue,
            };
            if is_built(attrs) {
                let signature = text + if has_default { " { .. }" } else { "" };
                let exposure = owner.exposure.inner(&plain(ident), attrs, None);
                is_open &= has_default || exposure.access == owner.exposure.access;
                if exposure.access != owner.exposure.access && !allows_dyn(&Signature::parse(&signature)) {
                    facts.insert(NOT_DYN.to_owned(), String::new());
                }
                if let TraitItem::Fn(syn::TraitItemFn { sig, default: Some(body), .. }) = member
                    && is_opaque(sig)
                {
                    self.note_opaque(
                        &exposure,
                        Function::new(owner.module, sig, Some(body)).in_trait(declared),
                    );
                }
                self.push(exposure, kind, signature, Some(ident.span()))?;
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

        let expanded = self.tree.expand_members(module, call)?;
        if expanded.is_none() {
            self.gaps.call(call);
        }
        Ok(expanded.unwrap_or_default())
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

/// Normalises the type of a constant, in which `&` already means `&'static`.
pub(super) fn lasting(ty: &str) -> String {
    ty.replace("&'static ", "&")
}
