//! What a path stands for: a variable, a constant, a function, a type or a variant.

use opsheet_source::rust::{ConstantId, Def, Namespace, TypeKind, segments};
use proc_macro2::Span;

use super::messages::Use;
use super::value::{Known, Value};
use super::{Context, LocalName, Walker};

/// The longest chain of constants defined by one another.
const MAX_CONSTANT_DEPTH: usize = 128;

impl<'a> Walker<'_, 'a> {
    pub(super) fn path(&mut self, path: &'a syn::ExprPath) -> Value<'a> {
        let is_raised = std::mem::take(&mut self.frame.is_raised);
        if let Some(local) = self.local_at(&path.path).filter(|_| path.qself.is_none()) {
            let (value, closure) = (local.value.clone(), local.closure);
            return closure.map_or(value, |(closure, context)| self.closure_in(context, closure, &[]));
        }
        let (written, defs) = self.resolve_path(path.qself.as_ref(), &path.path, Namespace::Value);
        let span = name_span(&path.path);
        if self.carry(&Use::path(&written, &defs, span, span).raised(is_raised), &[]) {
            return Value::default();
        }
        let mut value = self.value_of(&written, &defs);
        for def in &defs {
            match *def {
                Def::Function(id) => {
                    let generics = self.generic_arguments(path.path.segments.last());
                    // Only this mention knows the generic arguments, so it stands for the calls too.
                    value = if generics.is_empty() { value } else { Value::default() };
                    self.mention(id, generics, span);
                }
                Def::Type(id) => value = self.instance(id, &path.path, Vec::new()),
                Def::Variant(id, _) => self.construct_at(id, value.known.clone(), span),
                _ => {}
            }
        }
        value
    }

    /// What a path stands for as a value.
    pub(super) fn value_of(&mut self, written: &[String], defs: &[Def]) -> Value<'a> {
        let variant = |name: &str| Known::Variant(name.into());
        match (defs, written) {
            // The type that implements the trait may have a value of its own.
            ([Def::Constant(_)], [owner, _])
                if self.frame.context.self_type.is_some_and(|id| {
                    matches!(self.tree[id].kind, TypeKind::Trait) && self.tree[id].name == *owner
                }) =>
            {
                Value::default()
            }
            ([Def::Constant(id)], _) => self.constant(*id),
            ([Def::Function(id)], _) => Known::Function(*id).into(),
            ([Def::Type(id)], _) => Value { ty: Some(*id), ..Value::default() },
            ([Def::Variant(id, index)], _) => {
                let known = self.tree[*id].variants.get(*index).map(|name| variant(name));
                Value { known: known.unwrap_or_default(), ty: Some(*id), wraps: 0 }
            }
            ([] | [Def::Foreign(_)], [.., name]) if name == "None" => Known::Absent.into(),
            // `usize::MAX` and `T::MAX` are no variants.
            ([] | [Def::Foreign(_)], [.., owner, name])
                if is_type_name(owner) && name.starts_with(char::is_uppercase) =>
            {
                variant(name).into()
            }
            _ => Value::default(),
        }
    }

    fn constant(&mut self, id: ConstantId) -> Value<'a> {
        if let Some(known) = self.constants.get(&id) {
            return known.clone();
        }
        if self.frame.open_constants.contains(&id) || self.frame.open_constants.len() == MAX_CONSTANT_DEPTH {
            return Value::default();
        }
        let constant = self.tree[id];
        let context =
            Context { self_type: self.tree.self_type(constant.owner), ..Context::of(constant.module) };
        let effects = |walker: &Self| walker.frame.summary.calls.len() + walker.frame.summary.notes.len();
        let (before, rules) = (effects(self), std::mem::take(&mut self.search.rules));
        self.frame.open_constants.push(id);
        let value = self.apart(context, |walker| walker.expr(constant.expr));
        self.frame.open_constants.pop();
        self.search.rules = rules;
        // A table of functions has to be read again by each unit that uses it.
        if effects(self) == before {
            self.constants.insert(id, value.clone());
        }
        value
    }

    /// The value of a variable or constant that a format string names.
    pub(super) fn named_value(&mut self, name: &str) -> Value<'a> {
        let is_named =
            |local: &&super::Local<'a>| matches!(local.name, LocalName::Named(other) if other == name);
        if let Some(local) = self.scope().find(is_named) {
            return local.value.clone();
        }
        let path = [name.to_owned()];
        let defs = self.tree.resolve(self.frame.context.module, &path, Namespace::Value);
        self.value_of(&path, &defs)
    }

    /// A path's names, with `Self` or a type parameter spelled out, and what it means.
    pub(super) fn resolve_path(
        &mut self,
        qself: Option<&'a syn::QSelf>,
        path: &syn::Path,
        namespace: Namespace,
    ) -> (Vec<String>, Vec<Def>) {
        let mut written = segments(path);
        let owner = match (qself, written.first()) {
            (Some(qself), _) => {
                written = written.pop().into_iter().collect();
                self.type_or_parameter(&qself.ty).ty
            }
            (None, Some(first)) if first == "Self" => {
                written.remove(0);
                self.frame.context.self_type
            }
            (None, first) => {
                let Some(parameter) = first.and_then(|_| self.type_parameter(path)) else {
                    let defs = self.tree.resolve(self.frame.context.module, &written, namespace);
                    return (written, defs);
                };
                written.remove(0);
                parameter.ty
            }
        };
        let defs = self.tree.descend(owner.map(Def::Type).into_iter().collect(), &written, namespace);
        written.insert(0, owner.map_or_else(|| "Self".to_owned(), |id| self.tree[id].name.clone()));
        (written, defs)
    }
}

pub(super) fn is_type_name(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase) && name != "Self"
}

/// Where a path's last name is written.
pub(super) fn name_span(path: &syn::Path) -> Span {
    path.segments.last().map_or_else(Span::call_site, |last| last.ident.span())
}
