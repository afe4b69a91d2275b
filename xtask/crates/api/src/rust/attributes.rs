//! What attributes say of an item, and which macros may hide names.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_source::rust::{Condition, Tree, is_hidden, last_segment, plain, segments, source_text};
use proc_macro2::{Span, TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::{Attribute, Meta};

use crate::facts::{CALLS, digest};
use crate::{Access, Deprecation, Facts, Gap};

/// The compiler's own attributes, and those of other crates that are known to leave an item's names alone.
const HARMLESS: &str = "allow async_trait automatically_derived cfg clippy cold collapse_debuginfo coverage default deny \
    deprecated derive diagnostic doc expect export_name forbid global_allocator inline instruction_set instrument link \
    link_name link_section macro_export macro_use must_use no_implicit_prelude no_mangle non_exhaustive panic_handler path \
    proc_macro proc_macro_attribute proc_macro_derive project project_ref project_replace \
    repr rustfmt serde target_feature tracing track_caller unsafe used warn";

/// The macros whose output isn't known: how often each is called, and where.
#[derive(Default)]
pub(super) struct Gaps {
    places: BTreeMap<String, Vec<Span>>,
    /// The digests of each macro's inputs.
    digests: BTreeMap<String, BTreeSet<String>>,
}

impl Gaps {
    pub(super) fn call(&mut self, call: &syn::Macro) {
        let cause = format!("{}!", last_segment(&call.path));
        self.add_digest(&cause, &call.tokens);
        self.add(cause, call.bang_token.span);
    }

    fn add_digest(&mut self, cause: &str, input: &TokenStream) {
        self.digests.entry(cause.to_owned()).or_default().insert(digest(&input.to_string()));
    }

    /// Facts by which a call can be told to have changed.
    pub(super) fn digests(&self) -> Facts {
        let facts = self
            .digests
            .iter()
            .map(|(name, digests)| (format!("{CALLS} {name}"), Vec::from_iter(digests.clone()).join(", ")));
        facts.collect()
    }

    pub(super) fn add(&mut self, cause: String, at: Span) {
        self.places.entry(cause).or_default().push(at);
    }

    /// Notes an item's attribute macros. After a derive macro of another crate, attributes are taken for its helpers.
    pub(super) fn attributes(&mut self, attrs: &[Attribute]) {
        let is_standard =
            |path: &syn::Path| segments(path).last().is_some_and(|name| standard_derive(name).is_some());
        for (position, attr) in attrs.iter().enumerate() {
            let path = segments(attr.path());
            let is_harmless = [path.first(), path.last()]
                .into_iter()
                .flatten()
                .any(|word| HARMLESS.split_whitespace().any(|name| name == word));
            if !is_harmless && derives(&attrs[..position]).iter().all(is_standard) {
                let cause = format!("#[{}]", path.join("::"));
                if let Meta::List(arguments) = &attr.meta {
                    self.add_digest(&cause, &arguments.tokens);
                }
                self.add(cause, attr.pound_token.span);
            }
        }
    }

    pub(super) fn finish(&self, tree: &Tree<'_>) -> Vec<Gap> {
        let gaps = self.places.iter().filter_map(|(cause, spans)| {
            let mut places: Vec<_> = spans.iter().map(|&span| tree.place(span)).collect();
            places.sort_unstable();
            places.dedup();
            let first = places.first()?;
            Some(Gap {
                cause: cause.clone(),
                file: tree[first.file].name.clone(),
                line: Some(first.line),
                count: places.len(),
            })
        });
        gaps.collect()
    }
}

/// Whether the item with these attributes is part of the build.
pub(super) fn is_built(attrs: &[Attribute]) -> bool {
    Condition::of(attrs) != Condition::Never
}

pub(super) fn hiding(attrs: &[Attribute]) -> Access {
    if is_hidden(attrs) { Access::Hidden } else { Access::Public }
}

pub(super) fn deprecation(attrs: &[Attribute]) -> Option<Deprecation> {
    let text = |value: &syn::Expr| match value {
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => {
            Some(text.value().split_whitespace().collect::<Vec<_>>().join(" "))
        }
        _ => None,
    };

    Some(match &named(attrs, "deprecated").next()?.meta {
        Meta::Path(_) => Deprecation::default(),
        Meta::NameValue(pair) => Deprecation { since: None, note: text(&pair.value) },
        Meta::List(list) => {
            let pairs = list
                .parse_args_with(Punctuated::<syn::MetaNameValue, syn::Token![,]>::parse_terminated)
                .unwrap_or_default();
            let value = |key| text(&pairs.iter().find(|pair| pair.path.is_ident(key))?.value);
            Deprecation { since: value("since"), note: value("note") }
        }
    })
}

pub(super) fn derives(attrs: &[Attribute]) -> Vec<syn::Path> {
    let lists = named(attrs, "derive")
        .map(|attr| attr.parse_args_with(Punctuated::<syn::Path, syn::Token![,]>::parse_terminated));
    lists.flatten().flatten().collect()
}

/// The attributes that are part of a type's or variant's API, each with a space after it.
pub(super) fn shown(attrs: &[Attribute]) -> String {
    let lists = named(attrs, "repr").filter_map(|attr| attr.meta.require_list().ok());
    let mut hints: Vec<_> = lists
        .flat_map(|list| source_text(&list.tokens).split(", ").map(str::to_owned).collect::<Vec<_>>())
        .collect();
    hints.sort();
    let repr = if hints.is_empty() { String::new() } else { format!("#[repr({})] ", hints.join(", ")) };
    if named(attrs, "non_exhaustive").next().is_some() { format!("#[non_exhaustive] {repr}") } else { repr }
}

/// The order of a `#[repr(C)]` struct's named fields, with a space after it. One that others can't see is `_`.
pub(super) fn field_order(item: &syn::Item) -> String {
    let syn::Item::Struct(item) = item else { return String::new() };
    if !shown(&item.attrs).split(['(', ',', ' ', ')']).any(|hint| hint == "C") {
        return String::new();
    }

    let fields = item.fields.iter().filter(|field| is_built(&field.attrs)).map(|field| {
        match (&field.vis, &field.ident) {
            (syn::Visibility::Public(_), Some(name)) if !is_hidden(&field.attrs) => plain(name),
            _ => "_".to_owned(),
        }
    });
    let mut names: Vec<_> = fields.collect();
    while names.pop_if(|last| last == "_").is_some() {}
    if names.is_empty() { String::new() } else { format!("#[order({})] ", names.join(", ")) }
}

/// An attribute for each feature that a function needs of the processor, with a space after it.
pub(super) fn target_features(attrs: &[Attribute]) -> String {
    let lists = named(attrs, "target_feature").filter_map(|attr| attr.meta.require_list().ok());
    let text: String = lists.map(|list| list.tokens.to_string()).collect();
    let features: BTreeSet<_> =
        text.split('"').skip(1).step_by(2).flat_map(|list| list.split(',')).map(str::trim).collect();
    features.into_iter().flat_map(|feature| ["#[target_feature(enable = \"", feature, "\")] "]).collect()
}

/// For a procedural macro's function, its attribute and the name that it derives.
pub(super) fn procedural(attrs: &[Attribute]) -> Option<(&Attribute, Option<String>)> {
    let attr = ["proc_macro", "proc_macro_attribute", "proc_macro_derive"]
        .into_iter()
        .find_map(|name| named(attrs, name).next())?;
    let first = attr.meta.require_list().ok().and_then(|list| list.tokens.clone().into_iter().next());
    Some((attr, first.as_ref().map(TokenTree::to_string)))
}

pub(super) fn named<'a>(attrs: &'a [Attribute], name: &'static str) -> impl Iterator<Item = &'a Attribute> {
    attrs.iter().filter(move |attr| attr.path().segments.last().is_some_and(|last| last.ident == name))
}

/// The trait of one of the compiler's own derive macros.
pub(super) fn standard_derive(name: &str) -> Option<&str> {
    match name {
        "Clone" | "Copy" | "Default" | "Eq" | "Ord" | "PartialEq" | "PartialOrd" => Some(name),
        "Debug" => Some("std::fmt::Debug"),
        "Hash" => Some("std::hash::Hash"),
        _ => None,
    }
}
