//! Patterns: whether a value matches one, what it binds, and the names that it lists.

use opsheet_source::rust::{ByAddress, Def, Namespace, source_text};
use proc_macro2::Span;
use syn::Pat;
use syn::spanned::Spanned;

use super::branches::{MANY_ARMS, MAX_ACCEPTED, is_capitalised};
use super::expr::literal;
use super::value::{Known, Value};
use super::{LocalName, Walker};

/// Both hold, in three-valued logic.
pub(super) fn all(truths: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    any(truths.into_iter().map(|truth| truth.map(|truth| !truth))).map(|truth| !truth)
}

/// One holds, in three-valued logic.
pub(super) fn any(truths: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(false);
    for truth in truths {
        match truth {
            Some(true) => return truth,
            Some(false) => {}
            None => result = None,
        }
    }
    result
}

impl<'a> Walker<'_, 'a> {
    /// Tests an arm's pattern, binds its variables, and then tests its guard.
    pub(super) fn test_and_bind(&mut self, pattern: &'a Pat, value: &Value<'a>) -> Option<bool> {
        let (pattern, guard) = split_guard(pattern);
        let truth = self.test(pattern, value);
        if truth == Some(false) {
            return truth;
        }
        self.bind(pattern, value);
        all([
            truth,
            guard.map_or(Some(true), |guard| self.branch(None, |walker| walker.expr(guard))?.truth()),
        ])
    }

    /// Whether the value matches, if that is known.
    pub(super) fn test(&mut self, pattern: &'a Pat, value: &Value<'a>) -> Option<bool> {
        match inner(pattern) {
            Pat::Wild(_) | Pat::Rest(_) => Some(true),
            Pat::Ident(name) if name.subpat.is_none() && !is_capitalised(&name.ident) => Some(true),
            Pat::Or(cases) => {
                if value.known == Known::Name
                    && let Some(listed) = self.lists_name(cases)
                {
                    return Some(listed);
                }
                any(cases.cases.iter().map(|case| self.test(case, value)))
            }
            Pat::Tuple(tuple) => {
                let items = items(value, &tuple.elems);
                all(tuple.elems.iter().zip(&items).map(|(pattern, item)| self.test(pattern, item)))
            }
            _ if matches!(value.known, Known::Nothing | Known::Subject | Known::Record(_)) => None,
            Pat::Range(range) => {
                let Known::Integer(number) = value.known else { return None };
                let (start, end) = self.bounds(range)?;
                Some(start.is_none_or(|start| start <= number) && end.is_none_or(|end| number <= end))
            }
            other => match content(other) {
                Some(_) if value.is_none() || value.known == Known::Failure => Some(false),
                // A `Result` is taken for its `Ok` value, so the `Err` arm stays possible.
                Some(content) => self
                    .test(content, &value.clone().unwrapped())
                    .filter(|&truth| !truth || value.wraps > 0 && is_some(other)),
                None => {
                    let expected = self.pattern_value(other);
                    let equal = self.equals(&expected, value);
                    all([equal, (!has_refutable_fields(other)).then_some(true)])
                }
            },
        }
    }

    /// Whether a long list of names has the operator's. It is indexed, so that the time for all operators stays linear.
    fn lists_name(&mut self, cases: &'a syn::PatOr) -> Option<bool> {
        let name = (cases.cases.len() > MANY_ARMS).then(|| self.name())??;
        if !self.listed_names.contains_key(&ByAddress(cases)) {
            let each = cases.cases.iter().map(|case| match self.pattern_names(case) {
                (mut names, true) if names.len() == 1 && !has_refutable_fields(case) => {
                    names.pop().map(|(name, _)| name)
                }
                _ => None,
            });
            let names = each.collect();
            self.listed_names.insert(ByAddress(cases), names);
        }
        Some(self.listed_names[&ByAddress(cases)].as_ref()?.contains(&*name))
    }

    /// The first and last number of a range, where it has them.
    pub(super) fn bounds(&mut self, range: &'a syn::PatRange) -> Option<(Option<i128>, Option<i128>)> {
        let mut bound = |end: &'a Option<Box<syn::Expr>>| match end.as_ref().map(|end| self.expr(end).known) {
            None => Some(None),
            Some(Known::Integer(number)) => Some(Some(number)),
            Some(_) => None,
        };
        let excluded = i128::from(matches!(range.limits, syn::RangeLimits::HalfOpen(_)));
        Some((bound(&range.start)?, bound(&range.end)?.map(|end| end.saturating_sub(excluded))))
    }

    /// The constant or variant that a pattern names.
    pub(super) fn pattern_value(&mut self, pattern: &'a Pat) -> Value<'a> {
        let path = match pattern {
            Pat::Lit(constant) => return literal(&constant.lit),
            Pat::Ident(name) if is_capitalised(&name.ident) => &name.ident.clone().into(),
            Pat::Path(syn::PatPath { path, .. })
            | Pat::TupleStruct(syn::PatTupleStruct { path, .. })
            | Pat::Struct(syn::PatStruct { path, .. }) => path,
            _ => return Value::default(),
        };
        let (written, defs) = self.resolve_path(None, path, Namespace::Value);
        match (&defs[..], written.last()) {
            ([Def::Constant(_) | Def::Variant(..) | Def::Type(_)], _) => self.value_of(&written, &defs),
            (_, Some(name)) if name == "None" => Known::Absent.into(),
            // A constant of a type parameter.
            (_, Some(_)) if written[0] == "Self" => Value::default(),
            (_, Some(name)) if name != "Err" && (written.len() > 1 || !matches!(pattern, Pat::Struct(_))) => {
                Known::Variant(name.as_str().into()).into()
            }
            _ => Value::default(),
        }
    }

    /// The strings and variants that a pattern lists, and whether it matches nothing else.
    pub(super) fn pattern_names(&mut self, pattern: &'a Pat) -> (Vec<(String, Span)>, bool) {
        let pattern = inner(split_guard(pattern).0);
        if let Pat::Or(cases) = pattern {
            let (names, complete): (Vec<_>, Vec<_>) =
                cases.cases.iter().map(|case| self.pattern_names(case)).unzip();
            return (names.concat(), !complete.contains(&false));
        }
        if let Some(content) = content(pattern) {
            return self.pattern_names(content);
        }
        let value = self.pattern_value(pattern);
        let constant = || source_text(pattern).rsplit("::").next().map(str::to_owned);
        let (name, is_complete) = match (&value.known, pattern) {
            (Known::Text(_) | Known::Variant(_), _) => {
                (value.printed(), self.names_are_symbols || !value.is_symbol())
            }
            // A numbered operator is called what its constant is.
            (Known::Integer(_), _) | (Known::Nothing, Pat::Path(_)) => (constant(), false),
            (Known::Nothing, Pat::Ident(name)) if is_capitalised(&name.ident) => (constant(), false),
            _ => (None, false),
        };
        (name.map(|name| (name, pattern.span())).into_iter().collect(), is_complete)
    }

    pub(super) fn bind(&mut self, pattern: &'a Pat, value: &Value<'a>) {
        match pattern {
            Pat::Ident(name) if !is_capitalised(&name.ident) => {
                self.declare(
                    LocalName::Named(&name.ident),
                    if name.mutability.is_none() { value.clone() } else { value.changeable() },
                );
                name.subpat.iter().for_each(|(_, inner)| self.bind(inner, value));
            }
            Pat::Type(typed) => {
                let value = self.typed(&typed.ty, value.clone());
                self.bind(&typed.pat, &value);
            }
            Pat::Paren(syn::PatParen { pat, .. })
            | Pat::Reference(syn::PatReference { pat, .. })
            | Pat::Guard(syn::PatGuard { pat, .. }) => {
                self.bind(pat, value);
            }
            // Every alternative binds the same names, though not to the same part of the value.
            Pat::Or(cases) => {
                cases.cases.first().into_iter().for_each(|first| self.bind(first, &value.only_type()));
            }
            Pat::Tuple(tuple) => tuple
                .elems
                .iter()
                .zip(items(value, &tuple.elems))
                .for_each(|(pattern, item)| self.bind(pattern, &item)),
            Pat::Slice(slice) => slice.elems.iter().for_each(|pattern| self.bind(pattern, &value.element())),
            Pat::TupleStruct(tuple) => {
                if let Some(content) = content(pattern) {
                    return self.bind(content, &value.clone().unwrapped());
                }
                let members =
                    tuple.elems.iter().enumerate().map(|(position, pattern)| (position.into(), pattern));
                self.bind_fields(&tuple.path, members.collect(), value);
            }
            Pat::Struct(fields) => {
                self.bind_fields(
                    &fields.path,
                    fields.fields.iter().map(|field| (field.member.clone(), &*field.pat)).collect(),
                    value,
                );
            }
            _ => {}
        }
    }

    fn bind_fields(&mut self, path: &'a syn::Path, fields: Vec<(syn::Member, &'a Pat)>, value: &Value<'a>) {
        let (_, defs) = self.resolve_path(None, path, Namespace::Type);
        for (member, pattern) in fields {
            let field = match defs.first() {
                Some(&Def::Variant(id, index)) => {
                    let fields = self.tree.variant(id, index).map(|variant| &variant.fields);
                    fields.map(|fields| self.field_type(id, fields, &member)).unwrap_or_default()
                }
                Some(&Def::Type(id)) => {
                    self.field(&Value { ty: Some(id), wraps: 0, ..value.clone() }, &member)
                }
                _ => Value::default(),
            };
            self.bind(pattern, &field);
        }
    }
}

pub(super) fn split_guard(pattern: &Pat) -> (&Pat, Option<&syn::Expr>) {
    if let Pat::Guard(guarded) = pattern { (&guarded.pat, Some(&guarded.guard)) } else { (pattern, None) }
}

/// The pattern inside parentheses, `&` and `name @`.
pub(super) fn inner(pattern: &Pat) -> &Pat {
    match pattern {
        Pat::Paren(syn::PatParen { pat, .. })
        | Pat::Reference(syn::PatReference { pat, .. })
        | Pat::Type(syn::PatType { pat, .. })
        | Pat::Ident(syn::PatIdent { subpat: Some((_, pat)), .. }) => inner(pat),
        _ => pattern,
    }
}

/// The pattern inside `Some(...)` or `Ok(...)`.
pub(super) fn content(pattern: &Pat) -> Option<&Pat> {
    match pattern {
        Pat::TupleStruct(tuple) if is_some(pattern) || tuple.path.is_ident("Ok") => tuple.elems.first(),
        _ => None,
    }
}

/// The `_` or variable of a pattern that takes every value, or every one that is present.
pub(super) fn catch_all(pattern: &Pat) -> Option<&Pat> {
    match inner(pattern) {
        Pat::Ident(name) if is_capitalised(&name.ident) => None,
        rest @ (Pat::Wild(_) | Pat::Ident(_)) => Some(rest),
        other => catch_all(content(other)?),
    }
}

fn is_some(pattern: &Pat) -> bool {
    matches!(pattern, Pat::TupleStruct(tuple) if tuple.path.is_ident("Some"))
}

/// Whether a variant's pattern asks something of its fields.
pub(super) fn has_refutable_fields(pattern: &Pat) -> bool {
    let is_refutable = |field: &Pat| match inner(field) {
        Pat::Wild(_) | Pat::Rest(_) => false,
        Pat::Ident(name) => is_capitalised(&name.ident),
        _ => true,
    };
    match inner(pattern) {
        Pat::TupleStruct(tuple) => tuple.elems.iter().any(is_refutable),
        Pat::Struct(fields) => fields.fields.iter().any(|field| is_refutable(&field.pat)),
        _ => false,
    }
}

/// The values that a tuple's patterns meet.
fn items<'a>(
    value: &Value<'a>,
    patterns: &syn::punctuated::Punctuated<Pat, syn::Token![,]>,
) -> Vec<Value<'a>> {
    match &value.known {
        Known::List(items) if items.len() == patterns.len() => items.to_vec(),
        _ => vec![Value::default(); patterns.len()],
    }
}

/// The literals and plain variants that a pattern lists, if it lists nothing else.
pub(super) fn plain_values(pattern: &Pat) -> Option<Vec<String>> {
    match inner(pattern) {
        Pat::Or(cases) if cases.cases.len() > MAX_ACCEPTED => None,
        Pat::Or(cases) => Some(cases.cases.iter().map(plain_values).collect::<Option<Vec<_>>>()?.concat()),
        Pat::Ident(name) if name.ident == "None" => Some(Vec::new()),
        Pat::Lit(constant) => {
            literal(&constant.lit).printed().filter(|text| !text.is_empty()).map(|text| vec![text])
        }
        Pat::Range(range) => Some(vec![source_text(range)]),
        Pat::Path(path) => Some(vec![path.path.segments.last()?.ident.to_string()]),
        other => plain_values(content(other)?),
    }
}
