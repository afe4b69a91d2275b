//! The members of `impl` blocks, and the traits that types implement by hand or by `derive`.

use std::collections::BTreeMap;

use opsheet_base::Result;
use opsheet_source::rust::{
    Def, ModuleId, Namespace, TypeId, TypeKind, attributes, last_segment, plain, segments, source_text,
};
use rustc_hash::FxHashMap;
use syn::ImplItem;
use syn::spanned::Spanned;

use super::attributes::{deprecation, derives, hiding, is_built, named, standard_derive, target_features};
use super::auto::{Function, is_opaque};
use super::declarations::{Owner, lasting, visibility};
use super::generics::Generics;
use super::syntax::{after, angled, last_name};
use super::types::Printer;
use super::{Exposure, Lister};
use crate::Kind;

impl<'a> Lister<'_, 'a> {
    pub(super) fn within(&mut self, owner: &Owner<'_>) -> Printer<'_, 'a> {
        let mut printer = self.printer(owner.module);
        printer.scope = owner.scope.clone();
        printer
    }

    pub(super) fn impls(&mut self) -> Result<()> {
        self.unnamed()?;
        // A hidden type is used through its aliases.
        let mut listed: Vec<_> = self.owners.iter().map(|(id, exposure)| (*id, exposure.clone())).collect();
        listed.sort_by(|a, b| a.1.path.cmp(&b.1.path));
        for (id, exposure) in listed {
            if let Some(behind) = self.tree.unalias(id)
                && !matches!(self.tree[behind].kind, TypeKind::Foreign)
            {
                self.owners.entry(behind).or_insert(exposure);
            }
        }

        let mut pending: Vec<_> =
            self.tree.impls().iter().map(|block| (block.module, block.item, block.self_type)).collect();
        pending.reverse();
        // A block may lead to a type that has no path, and so to the blocks that waited for that.
        let mut waiting = FxHashMap::<_, Vec<_>>::default();
        while let Some(block @ (module, item, self_type)) = pending.pop() {
            if let Some(unlisted) = self.block(module, item, self_type)? {
                waiting.entry(unlisted).or_default().push(block);
            }
            pending.extend(self.unnamed()?.iter().filter_map(|id| waiting.remove(id)).flatten());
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

    /// Lists a block, or returns a type in its header that isn't listed. Nobody can call the methods of a block whose
    /// type arguments stay private.
    fn block(
        &mut self,
        module: ModuleId,
        item: &syn::ItemImpl,
        self_type: Option<TypeId>,
    ) -> Result<Option<TypeId>> {
        self.printed.clear();
        let mut printer = self.printer(module);
        printer.enter(&item.generics);
        let self_text = printer.ty(&item.self_ty);
        printer.scope.self_text = Some(self_text.clone());
        let mentions_in_type = printer.mentioned.len();
        let of_trait = item.trait_.as_ref().map(|(path, _)| printer.path(path));
        let mut mentioned = std::mem::take(&mut printer.mentioned);
        let Generics { parameters, clause } = printer.generics(&item.generics, None);
        let scope = printer.scope;
        if let Some(&unlisted) = mentioned.iter().find(|id| !self.owners.contains_key(id)) {
            return Ok(Some(unlisted));
        }

        let access = mentioned.iter().map(|id| self.owners[id].access).fold(hiding(&item.attrs), Ord::max);
        // An `impl` for another crate's type is listed under the trait, or under a type in its arguments.
        mentioned.rotate_left(mentions_in_type);
        let Some(home) = self_type.iter().chain(&mentioned).find_map(|id| self.owners.get(id)) else {
            return Ok(None);
        };
        let exposure = Exposure { path: home.path.clone(), access, deprecated: deprecation(&item.attrs) };
        let owner = Owner { exposure: &exposure, module, scope };

        self.gaps.attributes(&item.attrs);
        let members = self.members(module, &item.items, 0)?;
        let start = format!("impl{}", angled(&parameters));
        match of_trait.as_deref() {
            None => {
                let header = format!("{start} {self_text}{clause}");
                let is_plain = header == format!("impl {}", exposure.path);
                for member in &members {
                    self.inherent(&owner, item, member, if is_plain { None } else { Some(&header) })?;
                }
            }
            // The compiler's expansion shows traits that only the compiler may use.
            Some("std::marker::StructuralPartialEq" | "std::clone::TrivialClone") => {}
            Some(of_trait) => {
                let of_trait = without_default_operand(of_trait);
                let body = self.associated_types(&owner, &members);
                let negative = item.modifiers.polarity.map_or("", |_| "!");
                let signature = format!("{start} {negative}{of_trait} for {self_text}{clause}{body}");
                for function in self.opaque_methods(module, item, &members) {
                    self.note_opaque(&exposure, function.in_impl(item));
                }
                self.push_impl(&exposure, of_trait, signature, item.impl_token.span)?;
            }
        }
        Ok(None)
    }

    /// The methods with an opaque result that an `impl` of a trait has: its own, and the defaults that it keeps.
    fn opaque_methods(
        &mut self,
        module: ModuleId,
        block: &syn::ItemImpl,
        members: &[ImplItem],
    ) -> Vec<Function> {
        let mut declared = BTreeMap::new();
        let of_trait =
            block.trait_.as_ref().and_then(|(path, _)| self.tree.resolve_type_path(module, &segments(path)));
        if let Some(definition) = of_trait.and_then(|id| self.exports.definition(&Def::Type(id)))
            && let syn::Item::Trait(item) = definition.item
        {
            for member in &item.items {
                if let syn::TraitItem::Fn(method) = member
                    && is_opaque(&method.sig)
                    && is_built(&method.attrs)
                {
                    declared.insert(&method.sig.ident, (definition.module, method));
                }
            }
        }

        let mut functions = Vec::new();
        for member in members {
            if let ImplItem::Fn(method) = member
                && is_built(&method.attrs)
            {
                let declaration =
                    declared.remove(&method.sig.ident).map_or(&method.sig, |(_, declared)| &declared.sig);
                if is_opaque(&method.sig) {
                    functions.push(
                        Function::new(module, &method.sig, Some(&method.block)).declared_as(declaration),
                    );
                }
            }
        }
        for (module, method) in declared.into_values() {
            functions
                .extend(method.default.as_ref().map(|body| Function::new(module, &method.sig, Some(body))));
        }
        functions
    }

    /// The associated types of a block, as ` { type A = B; }`, or nothing if it has none.
    fn associated_types(&mut self, owner: &Owner<'_>, members: &[ImplItem]) -> String {
        let mut printer = self.within(owner);
        let mut types = Vec::new();
        for member in members {
            if let ImplItem::Type(alias) = member
                && is_built(&alias.attrs)
            {
                printer.enter(&alias.generics);
                let parameters = angled(&printer.generics(&alias.generics, None).parameters);
                types.push(format!("type {}{parameters} = {};", alias.ident, printer.ty(&alias.ty)));
            }
        }

        types.sort();
        if types.is_empty() { String::new() } else { format!(" {{ {} }}", types.join(" ")) }
    }

    /// A block's members, with those that its macro calls make.
    fn members(&mut self, module: ModuleId, written: &[ImplItem], depth: usize) -> Result<Vec<ImplItem>> {
        let mut members = Vec::new();
        for member in written {
            match member {
                ImplItem::Macro(call) if is_built(&call.attrs) => {
                    let expanded = self.expand(module, &call.mac, depth)?;
                    members.extend(self.members(module, &expanded, depth + 1)?);
                }
                other => members.push(other.clone()),
            }
        }
        Ok(members)
    }

    /// Lists a method or constant, inside the `header` of its block if that is generic.
    fn inherent(
        &mut self,
        owner: &Owner<'_>,
        block: &syn::ItemImpl,
        member: &ImplItem,
        header: Option<&str>,
    ) -> Result<()> {
        let (attrs, vis, ident) = match member {
            ImplItem::Fn(member) => (&member.attrs, &member.vis, &member.sig.ident),
            ImplItem::Const(member) => (&member.attrs, &member.vis, &member.ident),
            _ => return Ok(()),
        };

        let name = plain(ident);
        let mut exposure = owner.exposure.inner(&name, attrs, Some(vis));
        if !is_built(attrs) || !self.request.wants(&exposure) {
            return Ok(());
        }

        self.gaps.attributes(attrs);
        exposure.deprecated = exposure.deprecated.or_else(|| owner.exposure.deprecated.clone());
        let (kind, text) = match member {
            ImplItem::Const(member) => (
                Kind::AssociatedConstant,
                format!("const {name}: {}", lasting(&self.within(owner).ty(&member.ty))),
            ),
            ImplItem::Fn(member) => {
                if is_opaque(&member.sig) {
                    self.note_opaque(
                        &exposure,
                        Function::new(owner.module, &member.sig, Some(&member.block)).in_impl(block),
                    );
                }
                (Kind::Method, self.within(owner).function(&name, &member.sig))
            }
            _ => return Ok(()),
        };

        let text = visibility(vis) + &text;
        let text = match header {
            Some(header) => format!("{header} {{ {text} }}"),
            None => text,
        };
        self.push(exposure, kind, target_features(attrs) + &text, Some(ident.span()))
    }

    /// Lists what a type derives as the `impl` that it comes to. `full_type` is the type with its parameters.
    pub(super) fn derived(
        &mut self,
        owner: &Owner<'_>,
        item: &syn::Item,
        generics: &syn::Generics,
        full_type: &str,
    ) -> Result<()> {
        let exposure = Exposure { deprecated: None, ..owner.exposure.clone() };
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
                    let signature = format!("derive {source} for {}", exposure.path);
                    self.push_impl(&exposure, name, signature, path.span())?;
                    continue;
                }
            };
            for (of_trait, bound) in traits {
                let Generics { mut parameters, clause } = self.within(owner).generics(generics, Some(&bound));
                if of_trait.ends_with("<'de>") {
                    parameters.insert(0, "'de".to_owned());
                }
                let signature =
                    format!("impl{}{} for {full_type}{clause}", angled(&parameters), after(" ", &of_trait));
                self.push_impl(&exposure, &of_trait, signature, path.span())?;
            }
        }
        Ok(())
    }

    /// The traits that thiserror implements.
    fn of_error(&mut self, owner: &Owner<'_>, item: &syn::Item) -> Vec<(String, String)> {
        let parts = match item {
            syn::Item::Struct(item) => vec![(&item.attrs, &item.fields)],
            syn::Item::Enum(item) => {
                item.variants.iter().map(|variant| (&variant.attrs, &variant.fields)).collect()
            }
            _ => Vec::new(),
        };

        let mut traits = vec!["std::error::Error".to_owned()];
        let has_text = parts
            .iter()
            .map(|(attrs, _)| &attrs[..])
            .chain([attributes(item)])
            .any(|attrs| named(attrs, "error").next().is_some());
        if has_text {
            traits.push("std::fmt::Display".to_owned());
        }

        let fields = parts.into_iter().filter(|(attrs, _)| is_built(attrs)).flat_map(|(_, fields)| fields);
        let sources = fields.filter(|field| named(&field.attrs, "from").next().is_some());
        traits.extend(sources.map(|field| format!("From<{}>", self.within(owner).ty(&field.ty))));
        traits.into_iter().map(|name| (name, String::new())).collect()
    }

    fn push_impl(
        &mut self,
        owner: &Exposure,
        of_trait: &str,
        signature: String,
        span: proc_macro2::Span,
    ) -> Result<()> {
        let exposure = owner.inner(&format!("<impl {}>", last_name(of_trait)), &[], None);
        self.push(exposure, Kind::Impl, signature, Some(span))
    }
}

/// Turns `Add<Self>` into `Add`, and likewise for the other traits whose operand is `Self` by default.
fn without_default_operand(of_trait: &str) -> &str {
    let is_operator = of_trait.starts_with("std::ops::") || of_trait.starts_with("Partial");
    if is_operator && !of_trait.contains("Index") {
        of_trait.strip_suffix("<Self>").unwrap_or(of_trait)
    } else {
        of_trait
    }
}
