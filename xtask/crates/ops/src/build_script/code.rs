//! Generates the Rust code that a build script writes: the table of operators, and the dispatch function.

use std::path::Path;

use opsheet_base::{Result, paths};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use crate::analysis::Analysis;
use crate::draft::Draft;
use crate::{Message, Operator, Registry, Status};

/// Whether limitations have their line numbers. A file that is committed has none, or every edit would make it stale.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lines {
    Kept,
    #[cfg_attr(not(feature = "tool"), expect(dead_code))]
    Omitted,
}

/// Generates the whole file. The paths in it are relative to the folder `package`.
pub(super) fn generate(
    registry: &Registry,
    analysis: &Analysis,
    package: &Path,
    lines: Lines,
) -> Result<TokenStream> {
    let Analysis { matrix, drafts, .. } = analysis;
    let types = types();
    let default_domain = matrix.domain.as_deref().unwrap_or_default();
    let rows = matrix.operators.iter().map(|operator| row(analysis, operator, package, lines));
    let dispatch = dispatch(registry, drafts)?;

    Ok(quote! {
        #types

        /// Every operator, by section and then by name.
        #[allow(dead_code, unreachable_pub, clippy::unreadable_literal, clippy::invisible_characters)]
        pub static OPERATORS: &[Operator] = &[#(#rows),*];

        /// The operator of this name. An empty domain is the default one.
        #[allow(dead_code, unreachable_pub)]
        #[must_use]
        pub fn operator(domain: &str, name: &str) -> ::core::option::Option<&'static Operator> {
            let domain = if domain.is_empty() { #default_domain } else { domain };
            OPERATORS.iter().find(|operator| operator.name == name && operator.domain == domain)
        }

        #dispatch
    })
}

fn types() -> TokenStream {
    let common = quote! {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        #[non_exhaustive]
        #[allow(dead_code, unreachable_pub)]
    };
    quote! {
        /// An operator, and what it can't do.
        #common
        pub struct Operator {
            /// Its name.
            pub name: &'static str,
            /// Its name in the standard, which is usually the same.
            pub standard_name: &'static str,
            /// Its domain; empty if the registry names none.
            pub domain: &'static str,
            /// The title of its section.
            pub section: &'static str,
            /// How far it works.
            pub status: Status,
            /// The first opset that it accepts.
            pub min_opset: ::core::option::Option<u32>,
            /// The last opset that it accepts.
            pub max_opset: ::core::option::Option<u32>,
            /// The opsets between those that it doesn't accept.
            pub missing_opsets: &'static [u32],
            /// The element types that it takes, if its code chooses by them.
            pub types: ::core::option::Option<&'static [&'static str]>,
            /// The Cargo features that it needs.
            pub features: &'static [&'static str],
            /// What the registry says about it.
            pub notes: &'static [&'static str],
            /// What a valid model can't do with it, the shared limitations included.
            pub limitations: &'static [Limitation],
        }

        /// How far an operator works.
        #common
        pub enum Status {
            /// It has no limitation of its own.
            Supported,
            /// It has limitations.
            Limited,
            /// It is registered, but always fails.
            Stub,
        }

        /// Something that a valid model can't do.
        #common
        pub struct Limitation {
            /// The sentence as the page has it.
            pub text: &'static str,
            /// The file, relative to the package.
            pub file: &'static str,
            /// The line, counted from 1. It is 0 in a file that `opsheet docs` wrote.
            pub line: usize,
            /// Whether the page has it once for many operators.
            pub shared: bool,
        }
    }
}

fn row(analysis: &Analysis, operator: &Operator, package: &Path, lines: Lines) -> TokenStream {
    let matrix = &analysis.matrix;
    let Operator { name, section, notes, .. } = operator;
    let standard_name = operator.name_in_standard();
    let domain = operator.domain.as_deref().unwrap_or_default();
    let features = matrix.features.iter().chain(&operator.features);
    let status = match operator.status {
        Status::Supported => quote!(Supported),
        Status::Limited => quote!(Limited),
        Status::Stub => quote!(Stub),
    };

    let opsets = operator.opsets.unwrap_or_default();
    let min = optional(opsets.min);
    let max = optional(opsets.max);
    let gaps = opsets.gaps();
    let types = optional(operator.types.as_ref().map(|types| quote!(&[#(#types),*])));

    let shared = matrix.shared_by(operator).map(|message| (message, true));
    let unshared = operator.limitations.iter().map(|message| (message, false));
    let mut limitations: Vec<_> = unshared.chain(shared).collect();
    // Several checks may have the same sentence.
    limitations.dedup_by_key(|(message, _)| message.to_string());
    let limitations = limitations.into_iter().map(|(message @ Message { file, line, .. }, shared)| {
        let text = message.to_string();
        let file = paths::portable(&analysis.base.join(file), package);
        let line = if lines == Lines::Kept { *line } else { 0 };
        quote!(Limitation { text: #text, file: #file, line: #line, shared: #shared })
    });

    quote! {
        Operator {
            name: #name, standard_name: #standard_name, domain: #domain, section: #section, status: Status::#status,
            min_opset: #min, max_opset: #max, missing_opsets: &[#(#gaps),*], features: &[#(#features),*],
            types: #types, notes: &[#(#notes),*], limitations: &[#(#limitations),*],
        }
    }
}

fn optional(value: Option<impl ToTokens>) -> TokenStream {
    if let Some(value) = value {
        quote!(::core::option::Option::Some(#value))
    } else {
        quote!(::core::option::Option::None)
    }
}

fn dispatch(registry: &Registry, drafts: &[Draft]) -> Result<TokenStream> {
    let Some(dispatch) = &registry.schema.dispatch else { return Ok(TokenStream::new()) };
    let handler_type: syn::Type = syn::parse_str(dispatch.r#type.get_ref()).map_err(|error| {
        registry.file.error(&dispatch.r#type, format_args!("`type` isn't a Rust type: {error}"))
    })?;

    let mut arms = Vec::new();
    for draft in drafts {
        let Some((path, features)) = &draft.handler else { continue };
        let Ok(path) = syn::parse_str::<syn::Path>(path) else { continue };

        let name = &draft.name;
        let domain = draft.domain.as_deref().unwrap_or_default();
        let is_default_domain = draft.domain == registry.schema.domain && !domain.is_empty();
        let or_empty = if is_default_domain { quote!(| "") } else { TokenStream::new() };
        let conditions = features.iter().map(|demand| opsheet_source::rust::Condition::predicate(demand));
        arms.push(quote!(#(#[cfg(#conditions)])* (#domain #or_empty, #name) => #path,));
    }

    Ok(quote! {
        /// The handler of an operator that the registry declares. An empty domain is the default one.
        #[allow(dead_code, unreachable_code, unused_variables, clippy::all, clippy::pedantic)]
        pub(crate) fn dispatch(domain: &str, name: &str) -> ::core::option::Option<#handler_type> {
            let handler: #handler_type = match (domain, name) {
                #(#arms)*
                _ => return ::core::option::Option::None,
            };
            ::core::option::Option::Some(handler)
        }
    })
}
