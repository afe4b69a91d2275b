//! Generic parameters, bounds and functions as text. A bound reads the same in `<>` and after `where`, in any order.

use std::collections::BTreeMap;

use opsheet_source::rust::{plain, source_text};
use syn::{FnArg, GenericParam, ReceiverKind, TypeParamBound, WherePredicate};

use super::attributes::is_built;
use super::syntax::{abi, after, angled, binder, last_name, name};
use super::types::Printer;

/// The two parts of an item's generics, each empty or ready to be joined to the rest.
#[derive(Default)]
pub(super) struct Generics {
    pub(super) parameters: Vec<String>,
    pub(super) clause: String,
}

impl Printer<'_, '_> {
    /// Brings an item's parameters into scope.
    pub(super) fn enter(&mut self, generics: &syn::Generics) {
        self.scope
            .parameters
            .extend(generics.params.iter().map(|parameter| (name(parameter), name(parameter))));
    }

    /// Generics that are in scope. In a derived `impl`, each type has the bound `derived` too, and no default.
    pub(super) fn generics(&mut self, generics: &syn::Generics, derived: Option<&str>) -> Generics {
        let mut bounds = BTreeMap::<String, Vec<TypeParamBound>>::new();
        let outliving = |lifetime: &syn::Lifetime| TypeParamBound::Lifetime(lifetime.clone());
        for predicate in generics.where_clause.iter().flat_map(|clause| &clause.predicates) {
            match predicate {
                WherePredicate::Lifetime(predicate) => {
                    bounds
                        .entry(predicate.lifetime.to_string())
                        .or_default()
                        .extend(predicate.bounds.iter().map(outliving));
                }
                WherePredicate::Type(predicate) => {
                    let bounded = binder(predicate.lifetimes.as_ref()) + &self.ty(&predicate.bounded_ty);
                    bounds.entry(bounded).or_default().extend(predicate.bounds.iter().cloned());
                }
                _ => {}
            }
        }

        let mut parameters = Vec::new();
        for parameter in &generics.params {
            let mut parameter_bounds = bounds.remove(&name(parameter)).unwrap_or_default();
            let mut extra = None;
            let (start, default) = match parameter {
                GenericParam::Lifetime(declared) => {
                    parameter_bounds.extend(declared.bounds.iter().map(outliving));
                    (name(parameter), None)
                }
                GenericParam::Type(declared) if is_built(&declared.attrs) => {
                    parameter_bounds.extend(declared.bounds.iter().cloned());
                    if derived != Some("") {
                        extra = derived;
                    }
                    (name(parameter), declared.default.as_ref().map(|(_, ty)| self.ty(ty)))
                }
                GenericParam::Const(declared) if is_built(&declared.attrs) => (
                    format!("const {}: {}", declared.ident, self.ty(&declared.ty)),
                    declared.default.as_ref().map(|(_, value)| self.value(value)),
                ),
                _ => continue,
            };
            let default = if derived.is_some() { String::new() } else { default.unwrap_or_default() };
            parameters
                .push(start + &after(": ", &self.bounds(&parameter_bounds, extra)) + &after(" = ", &default));
        }

        let others: Vec<_> = bounds
            .iter()
            .map(|(bounded, texts)| format!("{bounded}: {}", self.bounds(texts, None)))
            .collect();
        Generics { parameters, clause: after(" where ", &others.join(", ")) }
    }

    /// Prints bounds, sorted by their last names, with markers and lifetimes at the end.
    pub(super) fn bounds<'b>(
        &mut self,
        bounds: impl IntoIterator<Item = &'b TypeParamBound>,
        extra: Option<&str>,
    ) -> String {
        let printed = bounds.into_iter().map(|bound| match bound {
            TypeParamBound::Trait(bound) => {
                binder(bound.lifetimes.as_ref()) + bound.maybe.map_or("", |_| "?") + &self.path(&bound.path)
            }
            TypeParamBound::Lifetime(lifetime) => self.lifetime(lifetime),
            TypeParamBound::PreciseCapture(bound) => format!("use<{}>", source_text(&bound.params)),
            other => source_text(other),
        });

        let mut texts: Vec<_> = printed.chain(extra.map(str::to_owned)).collect();
        texts.sort_by_cached_key(|bound| {
            let is_marker = ["Send", "Sync", "Unpin", "?Sized"].contains(&bound.as_str());
            let is_capture = bound.starts_with('\'') || bound.starts_with("use<");
            (is_capture, is_marker, last_name(bound).to_owned(), bound.clone())
        });
        texts.dedup();
        texts.join(" + ")
    }

    /// A function from its qualifiers on, under the name that it is exported by.
    pub(super) fn function(&mut self, name: &str, sig: &syn::Signature) -> String {
        let outer = self.scope.parameters.len();
        self.enter(&sig.generics);
        let Generics { parameters, clause } = self.generics(&sig.generics, None);
        let mut inputs: Vec<_> = sig.inputs.iter().filter_map(|input| self.input(input)).collect();
        if sig.variadic.is_some() {
            inputs.push("...".to_owned());
        }

        let text = format!(
            "{}{}{}{}fn {name}{}({}){}{clause}",
            sig.constness.map_or("", |_| "const "),
            sig.asyncness.map_or("", |_| "async "),
            if matches!(sig.safety, syn::Safety::Unsafe(_)) { "unsafe " } else { "" },
            abi(sig.abi.as_ref()),
            angled(&parameters),
            inputs.join(", "),
            self.output(&sig.output)
        );
        self.scope.parameters.truncate(outer);
        text
    }

    fn input(&mut self, input: &FnArg) -> Option<String> {
        Some(match input {
            FnArg::Receiver(receiver) => match &receiver.kind {
                ReceiverKind::Reference(_, lifetime, mutable) => {
                    self.reference(lifetime.as_ref(), mutable.is_some()) + "self"
                }
                ReceiverKind::Typed(_, ty) => match self.ty(ty) {
                    ty if ["Self", "&Self", "&mut Self"].contains(&ty.as_str()) => ty.replace("Self", "self"),
                    ty => format!("self: {ty}"),
                },
                _ => "self".to_owned(),
            },
            FnArg::Typed(typed) if is_built(&typed.attrs) => {
                let name = if let syn::Pat::Ident(binding) = &*typed.pat {
                    plain(&binding.ident)
                } else {
                    "_".to_owned()
                };
                format!("{name}: {}", self.ty(&typed.ty))
            }
            FnArg::Typed(_) => return None,
        })
    }
}

/// A trait's generics without `where Self: Bound`, and those bounds, which are its supertraits.
pub(super) fn split_self_bounds(generics: &syn::Generics) -> (syn::Generics, Vec<TypeParamBound>) {
    let mut others = generics.clone();
    let mut bounds = Vec::new();
    if let Some(clause) = &mut others.where_clause {
        for predicate in std::mem::take(&mut clause.predicates) {
            match predicate {
                WherePredicate::Type(predicate)
                    if predicate.lifetimes.is_none() && source_text(&predicate.bounded_ty) == "Self" =>
                {
                    bounds.extend(predicate.bounds);
                }
                other => clause.predicates.push(other),
            }
        }
    }
    (others, bounds)
}
