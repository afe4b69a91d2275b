//! Generic arguments and constant fields, which tell two uses of one type or function apart.

use opsheet_source::rust::{Def, FunctionId, Namespace, Owner, TypeId, TypeKind, segments};
use syn::{GenericArgument, GenericParam, PathArguments};

use super::paths::name_span;
use super::value::{Known, Record, Value};
use super::{Context, Given, LocalName, Walker};

impl<'a> Walker<'_, 'a> {
    /// A struct that is built at `path`. Its trait methods count as called.
    pub(super) fn instance(
        &mut self,
        id: TypeId,
        path: &'a syn::Path,
        mut fields: Vec<(String, Value<'a>)>,
    ) -> Value<'a> {
        let is_constant = |value: &Value<'a>| {
            value.exact_text().is_some()
                || matches!(value.known, Known::Bool(_) | Known::Integer(_) | Known::Name | Known::Variant(_))
        };
        // While the rules are applied, only the name that a value is built with matters.
        let may_change = |name: &str| self.operator.is_some() && self.tree.may_change(name);
        fields.retain(|(name, value)| is_constant(value) && value.wraps == 0 && !may_change(name));
        let ty = self.tree.unalias(id);
        let mut generics = self.type_arguments(ty, path.segments.last());
        generics = self.through_alias(id, generics);
        let value = record(ty, fields, generics);
        self.construct_at(id, value.known.clone(), name_span(path));
        value
    }

    /// The type whose function a path names, with its generic arguments.
    pub(super) fn owner_value(&mut self, path: &'a syn::ExprPath, owner: Option<TypeId>) -> Value<'a> {
        let mut generics = self.type_arguments(owner, path.path.segments.iter().nth_back(1));
        let mut written = segments(&path.path);
        written.pop();
        if let Some(&Def::Type(id)) =
            self.tree.resolve(self.frame.context.module, &written, Namespace::Type).first()
        {
            generics = self.through_alias(id, generics);
        }
        record(owner, Vec::new(), generics)
    }

    /// The arguments of the type behind an alias. Where those that the alias takes go isn't followed.
    fn through_alias(&mut self, id: TypeId, own: Vec<Value<'a>>) -> Vec<Value<'a>> {
        match self.tree[id].kind {
            TypeKind::Alias(syn::Type::Path(target)) if own.is_empty() => {
                let outer = std::mem::replace(&mut self.frame.context, Context::of(self.tree[id].module));
                let generics = self.generic_arguments(target.path.segments.last());
                self.frame.context = outer;
                // A parameter of the alias would be taken for another crate's type.
                let is_known = |value: &Value<'a>| {
                    value.ty.is_none_or(|id| !matches!(self.tree[id].kind, TypeKind::Foreign))
                };
                generics
                    .into_iter()
                    .map(|value| if is_known(&value) { value } else { Value::default() })
                    .collect()
            }
            TypeKind::Alias(_) => Vec::new(),
            _ => own,
        }
    }

    /// The arguments that a type is written with, or else those of `Self` if it is that.
    fn type_arguments(
        &mut self,
        ty: Option<TypeId>,
        written: Option<&'a syn::PathSegment>,
    ) -> Vec<Value<'a>> {
        let own = self.generic_arguments(written);
        if !own.is_empty()
            || !self.frame.context.is_generic
            || written.is_none_or(|segment| segment.ident != "Self")
        {
            return own;
        }
        let this =
            self.scope().find(|local| matches!(local.name, LocalName::SelfType) && local.value.ty == ty);
        this.and_then(|local| local.value.record()).map(|record| record.generics.clone()).unwrap_or_default()
    }

    /// What a segment's `::<...>` holds.
    pub(super) fn generic_arguments(&mut self, segment: Option<&'a syn::PathSegment>) -> Vec<Value<'a>> {
        match segment.map(|segment| &segment.arguments) {
            Some(PathArguments::AngleBracketed(list)) => self.generic_values(list),
            _ => Vec::new(),
        }
    }

    /// Nothing, unless something is known of one of them.
    pub(super) fn generic_values(&mut self, list: &'a syn::AngleBracketedGenericArguments) -> Vec<Value<'a>> {
        let values: Vec<_> = without_lifetimes(list).map(|argument| self.generic_value(argument)).collect();
        let tells = |value: &Value<'a>| value.known != Known::Nothing || value.ty.is_some();
        if values.iter().any(tells) { values } else { Vec::new() }
    }

    fn generic_value(&mut self, argument: &'a GenericArgument) -> Value<'a> {
        match argument {
            GenericArgument::Type(written) => self.type_or_parameter(written),
            GenericArgument::Const(expr) => self.expr(expr).passed(),
            _ => Value::default(),
        }
    }

    pub(super) fn type_or_parameter(&mut self, written: &'a syn::Type) -> Value<'a> {
        if let syn::Type::Path(path) = written
            && self.frame.context.is_generic
            && let Some(local) = self.local_at(&path.path)
        {
            return local.value.clone();
        }
        self.type_of(written)
    }

    /// What is known of the type parameter with which a longer path starts.
    pub(super) fn type_parameter(&self, path: &syn::Path) -> Option<Value<'a>> {
        let first =
            path.segments.first().filter(|_| self.frame.context.is_generic && path.segments.len() > 1)?;
        let local = self.local(&first.ident).filter(|_| super::branches::is_capitalised(&first.ident))?;
        Some(local.value.clone())
    }

    /// Declares the generic parameters of a function and its `impl` as variables.
    pub(super) fn declare_generics(
        &mut self,
        sig: &'a syn::Signature,
        owner: Option<Owner>,
        this: &Value<'a>,
        given: &Given<'a>,
    ) {
        let before = self.frame.context.locals;
        if let Some(Owner::Impl(block)) = owner {
            let item = self.tree[block].item;
            let known = this.record().map_or(&[][..], |record| &record.generics);
            for name in item.generics.params.iter().filter_map(parameter_name) {
                let position = self_arguments(item).position(|argument| is_parameter(argument, name));
                self.declare(
                    LocalName::Named(name),
                    position.and_then(|at| known.get(at)).cloned().unwrap_or_default(),
                );
            }
            if !known.is_empty() {
                self.declare(LocalName::SelfType, this.clone());
            }
        }
        for (position, name) in sig.generics.params.iter().filter_map(parameter_name).enumerate() {
            let is_its_type =
                |input: &syn::FnArg| matches!(input, syn::FnArg::Typed(typed) if names(&typed.ty, name));
            let inferred =
                || given.arguments.get(sig.inputs.iter().position(is_its_type)?).map(Value::only_type);
            let value = given.generics.get(position).cloned().or_else(inferred);
            self.declare(LocalName::Named(name), value.unwrap_or_default());
        }
        self.frame.context.is_generic = self.frame.context.locals != before;
    }

    /// Whether a method's `impl` may be for a type with these generic arguments.
    pub(super) fn is_for(&mut self, method: FunctionId, generics: &[Value<'a>]) -> bool {
        let Some(Owner::Impl(block)) = self.tree[method].owner else { return true };
        let (module, item) = (self.tree[block].module, self.tree[block].item);
        self_arguments(item).zip(generics).all(|(argument, given)| match (argument, given.ty) {
            _ if item
                .generics
                .params
                .iter()
                .filter_map(parameter_name)
                .any(|name| is_parameter(argument, name)) =>
            {
                true
            }
            (GenericArgument::Type(written), Some(ty)) if given.wraps == 0 => {
                self.tree.resolve_type(module, written).is_none_or(|own| own == ty)
            }
            (GenericArgument::Const(syn::Expr::Lit(own)), _) => {
                self.equals(&super::expr::literal(&own.lit), given) != Some(false)
            }
            _ => true,
        })
    }
}

fn record<'a>(ty: Option<TypeId>, fields: Vec<(String, Value<'a>)>, generics: Vec<Value<'a>>) -> Value<'a> {
    let tells = !(fields.is_empty() && generics.is_empty());
    let known = tells.then(|| Known::Record(Record { fields, generics, is_subject: false }.into()));
    Value { known: known.unwrap_or_default(), ty, wraps: 0 }
}

fn without_lifetimes(list: &syn::AngleBracketedGenericArguments) -> impl Iterator<Item = &GenericArgument> {
    list.args.iter().filter(|argument| !matches!(argument, GenericArgument::Lifetime(_)))
}

/// The arguments of the type that an `impl` is for.
fn self_arguments(item: &syn::ItemImpl) -> impl Iterator<Item = &GenericArgument> {
    let last = if let syn::Type::Path(path) = &*item.self_ty { path.path.segments.last() } else { None };
    let written = last.and_then(|last| {
        if let PathArguments::AngleBracketed(list) = &last.arguments { Some(list) } else { None }
    });
    written.into_iter().flat_map(without_lifetimes)
}

fn parameter_name(parameter: &GenericParam) -> Option<&syn::Ident> {
    match parameter {
        GenericParam::Type(syn::TypeParam { ident, .. })
        | GenericParam::Const(syn::ConstParam { ident, .. }) => Some(ident),
        GenericParam::Lifetime(_) => None,
    }
}

fn is_parameter(argument: &GenericArgument, name: &syn::Ident) -> bool {
    matches!(argument, GenericArgument::Type(written) if names(written, name))
}

/// Whether a type is this name, or a reference to it.
fn names(written: &syn::Type, name: &syn::Ident) -> bool {
    match written {
        syn::Type::Path(path) => path.path.get_ident() == Some(name),
        syn::Type::Reference(reference) => names(&reference.elem, name),
        _ => false,
    }
}
