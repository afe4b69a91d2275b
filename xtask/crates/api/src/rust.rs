//! Listing one crate's items from its tree.

mod attributes;
mod auto;
mod declarations;
mod generics;
mod impls;
mod layout;
mod linking;
mod routes;
mod rules;
mod syntax;
mod types;
mod values;
mod variance;

use std::cell::RefCell;
use std::collections::BTreeSet;

use opsheet_base::{Error, Result};
use opsheet_source::cargo::Library;
use opsheet_source::rust::{Def, Exports, ModuleId, Tree, TypeId};
use proc_macro2::Span;
use rustc_hash::FxHashMap;

use crate::facts::{COMPARES, NO_STD};
use crate::item::split;
use crate::unnamed::mentions;
use crate::{Access, Deprecation, Facts, Gap, Item, Kind};
use attributes::{Gaps, deprecation, hiding};
use auto::Function;
use routes::{Homes, Route};
use types::{MAX_SIGNATURE_BYTES, Printer};

/// What to list of a crate.
pub(crate) struct Request {
    pub(crate) library: Library,
    pub(crate) show_all: bool,
    /// Whether the tree is of the compiler's expansion, whose places aren't the source's.
    pub(crate) is_expansion: bool,
    /// Gets the last names of what is left out as `#[doc(hidden)]`.
    pub(crate) hidden_names: RefCell<BTreeSet<String>>,
}

/// How other crates see an item: its path, its access and its deprecation. Members inherit from it.
#[derive(Clone)]
struct Exposure {
    path: String,
    access: Access,
    deprecated: Option<Deprecation>,
}

struct Lister<'l, 'a> {
    tree: &'l mut Tree<'a>,
    request: &'l Request,
    exports: &'l Exports<'a>,
    homes: &'l Homes,
    /// The listed item that has each type's members.
    owners: FxHashMap<TypeId, Exposure>,
    /// The types without a path that were printed for the current item.
    printed: Vec<TypeId>,
    /// Those of them that a listed signature has, until they are listed themselves.
    reached: Vec<TypeId>,
    items: Vec<Item>,
    /// The position of each listed type among them.
    types: Vec<(TypeId, usize)>,
    /// The functions whose result callers can't name, each after the position of the item that lists it.
    opaque: Vec<(usize, Function)>,
    gaps: Gaps,
}

/// The crate's items in no order, and what may hide others.
pub(crate) fn list(tree: &mut Tree<'_>, request: &Request) -> Result<(Vec<Item>, Vec<Gap>)> {
    let exports = tree.exports();
    let routes = routes::all(tree, &exports, request)?;
    let homes = routes::homes(tree, &routes);
    let mut lister = Lister {
        tree,
        request,
        exports: &exports,
        homes: &homes,
        owners: FxHashMap::default(),
        printed: Vec::new(),
        reached: Vec::new(),
        items: Vec::new(),
        types: Vec::new(),
        opaque: Vec::new(),
        gaps: Gaps::default(),
    };

    for route in &routes {
        lister.route(route)?;
    }
    lister.impls()?;
    for call in lister.tree.unexpanded().collect::<Vec<_>>() {
        lister.gaps.call(call);
    }

    lister.add_auto_traits()?;
    lister.add_variance();
    for &(id, position) in &lister.types {
        if lister.compares_by_hand(id) && !request.is_expansion {
            lister.items[position].facts.insert(COMPARES.to_owned(), String::new());
        }
    }

    // The first item is the root module, which holds the crate's facts.
    let of_crate =
        lister.symbols().into_iter().chain(lister.computed_constants()).chain(lister.gaps.digests());
    lister.items[0].facts.extend(of_crate);
    if attributes::named(lister.tree.file_attributes(ModuleId::ROOT), NO_STD).next().is_some() {
        lister.items[0].facts.insert(NO_STD.to_owned(), String::new());
    }

    let gaps = if request.is_expansion { Vec::new() } else { lister.gaps.finish(lister.tree) };
    Ok((lister.items, gaps))
}

impl<'a> Lister<'_, 'a> {
    fn route(&mut self, route: &Route<'a>) -> Result<()> {
        self.printed.clear();
        let (kind, target) = match &route.def {
            Def::Foreign(path) => {
                let target = self.printer(ModuleId::ROOT).outside(path);
                if route.exposure.path.ends_with('*') {
                    (Kind::Glob, target + "::*")
                } else {
                    (Kind::Reexport, target)
                }
            }
            Def::Variant(id, index) => {
                let owner = self.printer(self.tree[*id].module).local_type(*id);
                (Kind::VariantReexport, format!("variant {owner}::{}", self.tree[*id].variants[*index]))
            }
            Def::Type(id) if self.homes.get(id).is_none_or(|home| home.path != route.exposure.path) => {
                (Kind::Reexport, self.printer(self.tree[*id].module).local_type(*id))
            }
            def => return self.declare(def, &route.exposure),
        };

        let span = route.import.map(|item| match item {
            syn::Item::Use(item) => item.use_token.span,
            other => syn::spanned::Spanned::span(other),
        });
        self.push(route.exposure.clone(), kind, format!("pub use {target}"), span)
    }

    /// Lists the public types without a path that signatures have led to, and returns them. A type that is itself
    /// `#[doc(hidden)]` isn't listed.
    fn unnamed(&mut self) -> Result<Vec<TypeId>> {
        let mut listed = Vec::new();
        while let Some(id) = self.reached.pop() {
            let def = Def::Type(id);
            let Some(definition) = self.exports.definition(&def) else { continue };
            let attrs = opsheet_source::rust::attributes(definition.item);
            if definition.is_public && hiding(attrs) == Access::Public && !self.owners.contains_key(&id) {
                self.printed.clear();
                let path = self.printer(definition.module).local_type(id);
                let exposure = Exposure { path, access: Access::Public, deprecated: deprecation(attrs) };
                self.declare(&def, &exposure)?;
                listed.push(id);
            }
        }
        Ok(listed)
    }

    fn printer(&mut self, module: ModuleId) -> Printer<'_, 'a> {
        Printer::new(self.tree, self.exports, self.homes, &self.request.library, &mut self.printed, module)
    }

    /// Lists an item, if its access is among those that are wanted.
    fn push(&mut self, exposure: Exposure, kind: Kind, signature: String, span: Option<Span>) -> Result<()> {
        if !self.request.wants(&exposure) {
            return Ok(());
        }
        let Exposure { path, access, deprecated } = exposure;
        let place = span.map(|span| self.tree.place(span));
        if signature.len() > MAX_SIGNATURE_BYTES {
            let cause = format!(
                "the signature of `{path}` is longer than the limit of {} KiB",
                MAX_SIGNATURE_BYTES >> 10
            );
            return Err(match place {
                Some(place) => self.tree.error(place, &cause),
                None => Error::new(&cause),
            });
        }

        if !self.printed.is_empty() {
            let names: Vec<_> = mentions(&signature).map(|path| split(path).1).collect();
            self.reached.extend(self.printed.iter().filter(|&&id| names.contains(&&*self.tree[id].name)));
        }

        let mut item = Item { access, deprecated, ..Item::new(path, kind, signature) };
        if !self.request.is_expansion
            && let Some(place) = place
        {
            item.file = Some(self.tree[place.file].name.clone());
            item.line = Some(place.line);
        }
        self.items.push(item);
        Ok(())
    }

    /// Notes a function of the item that is listed next, whose result has auto traits that only its body shows.
    fn note_opaque(&mut self, exposure: &Exposure, function: Function) {
        if self.request.wants(exposure) {
            self.opaque.push((self.items.len(), function));
        }
    }

    /// As [`push`](Self::push), with facts.
    fn push_with(
        &mut self,
        exposure: &Exposure,
        kind: Kind,
        signature: String,
        span: Span,
        facts: Facts,
    ) -> Result<()> {
        let position = self.items.len();
        self.push(exposure.clone(), kind, signature, Some(span))?;
        if let Some(item) = self.items.get_mut(position) {
            item.facts = facts;
        }
        Ok(())
    }
}

impl Request {
    fn wants(&self, exposure: &Exposure) -> bool {
        if !self.show_all && exposure.access == Access::Hidden {
            self.hidden_names.borrow_mut().insert(split(&exposure.path).1.to_owned());
        }
        self.show_all || exposure.access == Access::Public
    }
}

impl Exposure {
    /// The exposure of a member. `vis` is only given for members that have their own visibility.
    fn inner(&self, name: &str, attrs: &[syn::Attribute], vis: Option<&syn::Visibility>) -> Self {
        let is_public = matches!(vis, None | Some(syn::Visibility::Public(_)));
        Self {
            path: format!("{}::{name}", self.path),
            access: self.access.max(if is_public { hiding(attrs) } else { Access::Private }),
            deprecated: deprecation(attrs),
        }
    }
}
