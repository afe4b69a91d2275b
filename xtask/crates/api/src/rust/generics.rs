//! Generic parameters, bounds and functions as text. A bound reads the same in `<>` and after `where`, in any order.

use std::collections::BTreeMap;

use opsheet_source::rust::{plain, source_text};
use syn::{FnArg, GenericParam, ReceiverKind, TypeParamBound, WherePredicate};

use super::attributes::is_built;
use super::types::{Printer, abi, binder};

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
                WherePredicate::Lifetime(is) => {
                    bounds
                        .entry(is.lifetime.to_string())
                        .or_default()
                        .extend(is.bounds.iter().map(outliving));
                }
                WherePredicate::Type(is) => {
                    let bounded = binder(is.lifetimes.as_ref()) + &self.ty(&is.bounded_ty);
                    bounds.entry(bounded).or_default().extend(is.bounds.iter().cloned());
                }
                _ => {}
            }
        }
        let mut parameters = Vec::new();
        for parameter in &generics.params {
            let (mut own, mut extra) = (bounds.remove(&name(parameter)).unwrap_or_default(), None);
            let (start, default) = match parameter {
                GenericParam::Lifetime(is) => {
                    own.extend(is.bounds.iter().map(outliving));
                    (name(parameter), None)
                }
                GenericParam::Type(is) if is_built(&is.attrs) => {
                    own.extend(is.bounds.iter().cloned());
                    extra = derived.filter(|bound| !bound.is_empty());
                    (name(parameter), is.default.as_ref().map(|(_, ty)| self.ty(ty)))
                }
                GenericParam::Const(is) if is_built(&is.attrs) => (
                    format!("const {}: {}", is.ident, self.ty(&is.ty)),
                    is.default.as_ref().map(|(_, value)| self.value(value)),
                ),
                _ => continue,
            };
            let default = default.filter(|_| derived.is_none()).unwrap_or_default();
            parameters.push(start + &after(": ", &self.bounds(&own, extra)) + &after(" = ", &default));
        }
        let others: Vec<_> =
            bounds.iter().map(|(bounded, all)| format!("{bounded}: {}", self.bounds(all, None))).collect();
        Generics { parameters, clause: after(" where ", &others.join(", ")) }
    }

    /// Bounds by their last names, with markers and lifetimes last.
    pub(super) fn bounds<'b>(
        &mut self,
        bounds: impl IntoIterator<Item = &'b TypeParamBound>,
        extra: Option<&str>,
    ) -> String {
        let each = bounds.into_iter().map(|bound| match bound {
            TypeParamBound::Trait(is) => {
                binder(is.lifetimes.as_ref()) + is.maybe.map_or("", |_| "?") + &self.path(&is.path)
            }
            TypeParamBound::Lifetime(lifetime) => self.lifetime(lifetime),
            TypeParamBound::PreciseCapture(is) => format!("use<{}>", source_text(&is.params)),
            other => source_text(other),
        });
        let mut all: Vec<_> = each.chain(extra.map(str::to_owned)).collect();
        all.sort_by_cached_key(|bound| {
            let is_marker = ["Send", "Sync", "Unpin", "?Sized"].contains(&bound.as_str());
            (
                bound.starts_with('\'') || bound.starts_with("use<"),
                is_marker,
                last_name(bound).to_owned(),
                bound.clone(),
            )
        });
        all.dedup();
        all.join(" + ")
    }

    /// A function from its qualifiers on, under the name that it is exported by.
    pub(super) fn function(&mut self, name: &str, sig: &syn::Signature) -> String {
        let outer = self.scope.parameters.len();
        self.enter(&sig.generics);
        let Generics { parameters, clause } = self.generics(&sig.generics, None);
        let mut inputs: Vec<_> = sig.inputs.iter().filter_map(|input| self.input(input)).collect();
        inputs.extend(sig.variadic.iter().map(|_| "...".to_owned()));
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
    let (mut others, mut bounds) = (generics.clone(), Vec::new());
    if let Some(clause) = &mut others.where_clause {
        for predicate in std::mem::take(&mut clause.predicates) {
            match predicate {
                WherePredicate::Type(is)
                    if is.lifetimes.is_none() && source_text(&is.bounded_ty) == "Self" =>
                {
                    bounds.extend(is.bounds);
                }
                other => clause.predicates.push(other),
            }
        }
    }
    (others, bounds)
}

pub(super) fn name(parameter: &GenericParam) -> String {
    match parameter {
        GenericParam::Lifetime(is) => is.lifetime.to_string(),
        GenericParam::Type(is) => plain(&is.ident),
        GenericParam::Const(is) => plain(&is.ident),
    }
}

/// `<a, b>`, or nothing for none.
pub(super) fn angled(all: &[String]) -> String {
    if all.is_empty() { String::new() } else { format!("<{}>", all.join(", ")) }
}

/// A text behind its separator, or nothing if it is empty.
pub(super) fn after(separator: &str, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{separator}{text}") }
}

/// `Add` of `std::ops::Add<f32>`.
pub(super) fn last_name(path: &str) -> &str {
    path.split(['<', '(']).next().and_then(|path| path.rsplit("::").next()).unwrap_or(path)
}
