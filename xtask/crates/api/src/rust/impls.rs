//! The members of `impl` blocks, and the traits that types implement by hand or by `derive`.

use opsheet_base::Result;
use opsheet_source::rust::{
    Def, ModuleId, Namespace, TypeId, TypeKind, attributes, last_segment, plain, segments, source_text,
};
use rustc_hash::FxHashMap;
use syn::ImplItem;
use syn::spanned::Spanned;

use super::attributes::{deprecation, derives, hiding, is_built, named, target_features};
use super::declarations::{Owner, lasting, visibility};
use super::generics::{Generics, after, angled, last_name};
use super::types::Printer;
use super::{Lister, Standing};
use crate::Kind;

/// The trait of one of the compiler's own derive macros.
pub(super) fn standard_derive(name: &str) -> Option<&str> {
    match name {
        "Clone" | "Copy" | "Default" | "Eq" | "Ord" | "PartialEq" | "PartialOrd" => Some(name),
        "Debug" => Some("std::fmt::Debug"),
        "Hash" => Some("std::hash::Hash"),
        _ => None,
    }
}

impl<'a> Lister<'_, 'a> {
    pub(super) fn within(&mut self, owner: &Owner<'_>) -> Printer<'_, 'a> {
        let mut printer = self.printer(owner.module);
        printer.scope = owner.scope.clone();
        printer
    }

    pub(super) fn impls(&mut self) -> Result<()> {
        self.unnamed()?;
        // A hidden type is used through its aliases.
        let mut listed: Vec<_> = self.owners.iter().map(|(id, standing)| (*id, standing.clone())).collect();
        listed.sort_by(|a, b| a.1.path.cmp(&b.1.path));
        for (id, standing) in listed {
            if let Some(behind) =
                self.tree.unalias(id).filter(|&behind| !matches!(self.tree[behind].kind, TypeKind::Foreign))
            {
                self.owners.entry(behind).or_insert(standing);
            }
        }
        let mut open: Vec<_> =
            self.tree.impls().iter().map(|block| (block.module, block.item, block.self_type)).collect();
        open.reverse();
        // A block may lead to a type that has no path, and so to the blocks that waited for that.
        let mut waiting = FxHashMap::<_, Vec<_>>::default();
        while let Some(block @ (module, item, self_type)) = open.pop() {
            if let Some(unlisted) = self.block(module, item, self_type)? {
                waiting.entry(unlisted).or_default().push(block);
            }
            open.extend(self.unnamed()?.iter().filter_map(|id| waiting.remove(id)).flatten());
        }
        Ok(())
    }

    /// Whether a type's `PartialEq` with itself is written out.
    pub(super) fn compares_by_hand(&self, id: TypeId) -> bool {
        self.tree[id].impls.iter().map(|&block| self.tree[block].item).any(|block| {
            let Some((path, _)) = &block.trait_ else { return false };
            let other = path.segments.last().map(|last| source_text(&last.arguments)).unwrap_or_default();
            let other =
                other.trim().trim_start_matches('<').split(['<', '>']).next().unwrap_or_default().trim();
            last_segment(path) == "PartialEq" && ["", "Self", &self.tree[id].name].contains(&other)
        })
    }

    /// Lists a block, or returns a type in its header that isn't listed.
    fn block(
        &mut self,
        module: ModuleId,
        item: &syn::ItemImpl,
        self_type: Option<TypeId>,
    ) -> Result<Option<TypeId>> {
        self.printed.clear();
        let mut printer = self.printer(module);
        printer.enter(&item.generics);
        let own_type = printer.ty(&item.self_ty);
        printer.scope.own_type = Some(own_type.clone());
        let in_type = printer.mentioned.len();
        let of_trait = item.trait_.as_ref().map(|(path, _)| printer.path(path));
        let mut mentioned = std::mem::take(&mut printer.mentioned);
        let (Generics { parameters, clause }, scope) =
            (printer.generics(&item.generics, None), printer.scope);
        if let Some(&unlisted) = mentioned.iter().find(|id| !self.owners.contains_key(id)) {
            return Ok(Some(unlisted));
        }
        let access = mentioned.iter().map(|id| self.owners[id].access).fold(hiding(&item.attrs), Ord::max);
        // An `impl` for another crate's type stands under the trait, or under a type in its arguments.
        mentioned.rotate_left(in_type);
        let Some(home) = self_type.iter().chain(&mentioned).find_map(|id| self.owners.get(id)) else {
            return Ok(None);
        };
        let standing = Standing { path: home.path.clone(), access, deprecated: deprecation(&item.attrs) };
        let (owner, start) =
            (Owner { standing: &standing, module, scope }, format!("impl{}", angled(&parameters)));
        self.gaps.attributes(&item.attrs);
        let members = self.members(module, &item.items, 0)?;
        let Some(of_trait) = of_trait else {
            let header = format!("{start} {own_type}{clause}");
            let is_plain = header == format!("impl {}", standing.path);
            return members
                .iter()
                .try_for_each(|member| self.inherent(&owner, member, (!is_plain).then_some(&header)))
                .map(|()| None);
        };
        // The compiler's expansion shows what only it may use.
        if ["std::marker::StructuralPartialEq", "std::clone::TrivialClone"].contains(&of_trait.as_str()) {
            return Ok(None);
        }
        let is_operator = of_trait.starts_with("std::ops::") || of_trait.starts_with("Partial");
        let of_trait = of_trait
            .strip_suffix("<Self>")
            .filter(|_| is_operator && !of_trait.contains("Index"))
            .unwrap_or(&of_trait);
        let types =
            members.iter().filter_map(|member| if let ImplItem::Type(is) = member { Some(is) } else { None });
        let mut printer = self.within(&owner);
        let mut types: Vec<_> = types
            .filter(|is| is_built(&is.attrs))
            .map(|is| {
                printer.enter(&is.generics);
                format!(
                    "type {}{} = {};",
                    is.ident,
                    angled(&printer.generics(&is.generics, None).parameters),
                    printer.ty(&is.ty)
                )
            })
            .collect();
        types.sort();
        let body = if types.is_empty() { String::new() } else { format!(" {{ {} }}", types.join(" ")) };
        let negative = item.modifiers.polarity.map_or("", |_| "!");
        let signature = format!("{start} {negative}{of_trait} for {own_type}{clause}{body}");
        self.push_impl(&standing, of_trait, signature, item.impl_token.span).map(|()| None)
    }

    /// A block's members, with those that its macro calls make.
    fn members(&mut self, module: ModuleId, written: &[ImplItem], depth: usize) -> Result<Vec<ImplItem>> {
        let mut members = Vec::new();
        for member in written {
            match member {
                ImplItem::Macro(call) if is_built(&call.attrs) => {
                    let made = self.expand(module, &call.mac, depth)?;
                    members.extend(self.members(module, &made, depth + 1)?);
                }
                other => members.push(other.clone()),
            }
        }
        Ok(members)
    }

    /// Lists a method or constant, inside the `header` of its block if that is generic.
    fn inherent(&mut self, owner: &Owner<'_>, member: &ImplItem, header: Option<&str>) -> Result<()> {
        let (attrs, vis, ident) = match member {
            ImplItem::Fn(is) => (&is.attrs, &is.vis, &is.sig.ident),
            ImplItem::Const(is) => (&is.attrs, &is.vis, &is.ident),
            _ => return Ok(()),
        };
        let (name, mut standing) = (plain(ident), owner.standing.inner(&plain(ident), attrs, Some(vis)));
        if !is_built(attrs) || !self.request.wants(&standing) {
            return Ok(());
        }
        self.gaps.attributes(attrs);
        standing.deprecated = standing.deprecated.or_else(|| owner.standing.deprecated.clone());
        let (kind, text) = match member {
            ImplItem::Const(is) => (
                Kind::AssociatedConstant,
                format!("const {name}: {}", lasting(&self.within(owner).ty(&is.ty))),
            ),
            ImplItem::Fn(is) => (Kind::Method, self.within(owner).function(&name, &is.sig)),
            _ => return Ok(()),
        };
        let text = visibility(vis) + &text;
        self.push(
            standing,
            kind,
            target_features(attrs) + &header.map_or(text.clone(), |header| format!("{header} {{ {text} }}")),
            Some(ident.span()),
        )
    }

    /// Lists what a type derives as the `impl` that it comes to. `whole` is the type with its parameters.
    pub(super) fn derived(
        &mut self,
        owner: &Owner<'_>,
        item: &syn::Item,
        generics: &syn::Generics,
        whole: &str,
    ) -> Result<()> {
        let standing = Standing { deprecated: None, ..owner.standing.clone() };
        for path in derives(attributes(item)) {
            let names = segments(&path);
            let source = match self.tree.resolve(owner.module, &names, Namespace::Macro).pop() {
                Some(Def::Foreign(source)) => source,
                _ => names.clone(),
            };
            let name = source.last().map_or("", String::as_str);
            // Each trait, and the bound that it puts on the type's parameters.
            let bounded = |name: &str| vec![(name.to_owned(), name.to_owned())];
            let traits = match (name, standard_derive(name)) {
                ("Default", _) if matches!(item, syn::Item::Enum(_)) => {
                    vec![(name.to_owned(), String::new())]
                }
                (_, Some(standard)) => bounded(standard),
                ("Serialize", _) => bounded("serde::Serialize"),
                ("Deserialize", _) => bounded("serde::Deserialize<'de>"),
                ("Error", _) if source[0] == "thiserror" => self.of_error(owner, item),
                _ => {
                    let source = self.within(owner).outside(&source);
                    self.gaps.add(format!("#[derive({name})]"), path.span());
                    self.push_impl(
                        &standing,
                        name,
                        format!("derive {source} for {}", standing.path),
                        path.span(),
                    )?;
                    continue;
                }
            };
            for (of_trait, bound) in traits {
                let Generics { mut parameters, clause } = self.within(owner).generics(generics, Some(&bound));
                parameters.splice(..0, of_trait.ends_with("<'de>").then(|| "'de".to_owned()));
                let signature =
                    format!("impl{}{} for {whole}{clause}", angled(&parameters), after(" ", &of_trait));
                self.push_impl(&standing, &of_trait, signature, path.span())?;
            }
        }
        Ok(())
    }

    /// The traits that thiserror implements.
    fn of_error(&mut self, owner: &Owner<'_>, item: &syn::Item) -> Vec<(String, String)> {
        let parts = match item {
            syn::Item::Struct(is) => vec![(&is.attrs, &is.fields)],
            syn::Item::Enum(is) => {
                is.variants.iter().map(|variant| (&variant.attrs, &variant.fields)).collect()
            }
            _ => Vec::new(),
        };
        let mut traits = vec!["std::error::Error".to_owned()];
        let has_text = parts
            .iter()
            .map(|(attrs, _)| &attrs[..])
            .chain([attributes(item)])
            .any(|attrs| named(attrs, "error").next().is_some());
        traits.extend(has_text.then(|| "std::fmt::Display".to_owned()));
        let fields = parts.into_iter().filter(|(attrs, _)| is_built(attrs)).flat_map(|(_, fields)| fields);
        let sources = fields.filter(|field| named(&field.attrs, "from").next().is_some());
        traits.extend(sources.map(|field| format!("From<{}>", self.within(owner).ty(&field.ty))));
        traits.into_iter().map(|name| (name, String::new())).collect()
    }

    fn push_impl(
        &mut self,
        owner: &Standing,
        of_trait: &str,
        signature: String,
        span: proc_macro2::Span,
    ) -> Result<()> {
        let standing = owner.inner(&format!("<impl {}>", last_name(of_trait)), &[], None);
        self.push(standing, Kind::Impl, signature, Some(span))
    }
}
