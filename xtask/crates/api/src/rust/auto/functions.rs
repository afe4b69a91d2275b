//! The crate's functions, as far as they decide what an `async fn` or a returned `impl Trait` holds.

use std::collections::BTreeMap;

use opsheet_source::rust::{Exports, ModuleId, Tree, TypeId, TypeKind, last_segment, plain};
use syn::{
    Block, FnArg, GenericArgument, Generics, ImplItem, Item, ItemImpl, PathArguments, ReceiverKind,
    ReturnType, Signature, TraitItem, Type, TypeImplTrait, TypeParamBound,
};

use crate::facts::AUTO_TRAITS;
use crate::rust::attributes::is_built;
use crate::rust::syntax::name;

/// A function, with what its names mean.
#[derive(Clone)]
pub(in crate::rust) struct Function {
    pub(super) module: ModuleId,
    pub(super) signature: Signature,
    /// Nothing for a trait's required method.
    pub(super) body: Option<Block>,
    /// The type of its `impl` block.
    pub(super) self_type: Option<Type>,
    /// The generic parameters in scope.
    pub(super) parameters: Vec<String>,
}

/// The methods by name. Each has its type, unless it is a trait's or for another crate's types.
pub(super) type Methods = BTreeMap<String, Vec<(Option<TypeId>, Function)>>;

impl Function {
    pub(in crate::rust) fn new(module: ModuleId, signature: &Signature, body: Option<&Block>) -> Self {
        let parameters = signature.generics.params.iter().map(name).collect();
        Self { module, signature: signature.clone(), body: body.cloned(), self_type: None, parameters }
    }

    pub(in crate::rust) fn in_impl(module: ModuleId, method: &syn::ImplItemFn, block: &ItemImpl) -> Self {
        let function = Self::new(module, &method.sig, Some(&method.block)).within(&block.generics);
        Self { self_type: Some((*block.self_ty).clone()), ..function }
    }

    fn within(mut self, generics: &Generics) -> Self {
        self.parameters.extend(generics.params.iter().map(name));
        self
    }

    pub(super) fn name(&self) -> String {
        plain(&self.signature.ident)
    }

    /// Whether its signature says that the result has an auto trait, so that the compiler checks the body.
    pub(super) fn promises(&self, of_trait: usize) -> bool {
        let is_wanted = |bound: &TypeParamBound| match bound {
            TypeParamBound::Trait(bound) => last_segment(&bound.path) == AUTO_TRAITS[of_trait],
            _ => false,
        };
        self.signature.asyncness.is_none()
            && opaque_types(&self.signature).iter().all(|opaque| opaque.bounds.iter().any(is_wanted))
    }

    pub(super) fn argument_types(&self) -> Vec<Type> {
        let types = self.signature.inputs.iter().map(|input| match input {
            FnArg::Typed(typed) => (*typed.ty).clone(),
            FnArg::Receiver(receiver) => match &receiver.kind {
                ReceiverKind::Reference(_, _, None) => syn::parse_quote!(&Self),
                ReceiverKind::Reference(..) => syn::parse_quote!(&mut Self),
                ReceiverKind::Typed(_, ty) => (**ty).clone(),
                _ => syn::parse_quote!(Self),
            },
        });
        types.collect()
    }
}

/// Whether callers can't name a function's result.
pub(in crate::rust) fn is_opaque(signature: &Signature) -> bool {
    signature.asyncness.is_some() || !opaque_types(signature).is_empty()
}

/// The outermost `impl Trait` types in a function's result.
fn opaque_types(signature: &Signature) -> Vec<&TypeImplTrait> {
    let ReturnType::Type(_, result) = &signature.output else { return Vec::new() };
    let mut found = Vec::new();
    let mut pending = vec![&**result];
    while let Some(ty) = pending.pop() {
        match ty {
            Type::ImplTrait(opaque) => found.push(opaque),
            Type::Array(syn::TypeArray { elem, .. })
            | Type::Group(syn::TypeGroup { elem, .. })
            | Type::Paren(syn::TypeParen { elem, .. })
            | Type::Reference(syn::TypeReference { elem, .. })
            | Type::Slice(syn::TypeSlice { elem, .. }) => pending.push(elem),
            Type::Tuple(tuple) => pending.extend(&tuple.elems),
            Type::Path(path) => pending.extend(type_arguments(&path.path)),
            _ => {}
        }
    }
    found
}

fn type_arguments(path: &syn::Path) -> Vec<&Type> {
    let Some(PathArguments::AngleBracketed(list)) = path.segments.last().map(|last| &last.arguments) else {
        return Vec::new();
    };

    let types = list.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    types.collect()
}

pub(super) fn methods(tree: &Tree<'_>, exports: &Exports<'_>) -> Methods {
    let mut methods = Methods::new();
    let mut add =
        |owner, function: Function| methods.entry(function.name()).or_default().push((owner, function));

    for block in tree.impls() {
        let owner =
            block.self_type.filter(|&id| !matches!(tree[id].kind, TypeKind::Foreign | TypeKind::Trait));
        for member in &block.item.items {
            if let ImplItem::Fn(method) = member
                && is_built(&method.attrs)
            {
                add(owner, Function::in_impl(block.module, method, block.item));
            }
        }
    }

    for definition in &exports.definitions {
        let Item::Trait(declared) = definition.item else { continue };
        for member in &declared.items {
            if let TraitItem::Fn(method) = member
                && is_built(&method.attrs)
            {
                let function = Function::new(definition.module, &method.sig, method.default.as_ref());
                add(None, function.within(&declared.generics));
            }
        }
    }
    methods
}
