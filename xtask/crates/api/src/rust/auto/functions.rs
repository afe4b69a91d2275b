//! The crate's functions, as far as they decide what an `async fn` or a returned `impl Trait` holds.

use std::collections::BTreeMap;
use std::rc::Rc;

use opsheet_base::Result;
use opsheet_source::rust::{Exports, ModuleId, Tree, TypeId, TypeKind, last_segment, plain};
use syn::{
    Block, FnArg, GenericArgument, Generics, ImplItem, Item, ItemImpl, ItemTrait, PathArguments,
    ReceiverKind, ReturnType, Signature, TraitItem, Type, TypeImplTrait, TypeParamBound,
};

use super::OF_RESULTS;
use crate::facts::AUTO_TRAITS;
use crate::rust::attributes::{is_built, named};
use crate::rust::syntax::name;

/// A function, with what its names mean.
pub(in crate::rust) struct Function {
    pub(super) module: ModuleId,
    pub(super) signature: Signature,
    /// Nothing for a trait's required method.
    pub(super) body: Option<Block>,
    /// The type of its `impl` block.
    pub(super) self_type: Option<Type>,
    /// The generic parameters in scope.
    pub(super) parameters: Vec<String>,
    /// Whether one of them is a type, or `Self` is any that implements a trait.
    has_type_parameter: bool,
    /// The auto traits that the compiler checks its result for, since a signature has them.
    promised: Vec<usize>,
}

/// The methods and associated constants by name. Each has its type, unless it is a trait's or for another crate's types.
pub(super) type Methods = BTreeMap<String, Vec<(Option<TypeId>, Rc<Function>)>>;

impl Function {
    pub(in crate::rust) fn new(module: ModuleId, signature: &Signature, body: Option<&Block>) -> Self {
        let function = Self {
            module,
            signature: signature.clone(),
            body: body.cloned(),
            self_type: None,
            parameters: Vec::new(),
            has_type_parameter: false,
            promised: promised(signature),
        };
        function.with_generics(&signature.generics)
    }

    fn with_generics(mut self, generics: &Generics) -> Self {
        self.parameters.extend(generics.params.iter().map(name));
        self.has_type_parameter |= generics.type_params().next().is_some();
        self
    }

    /// A constant gives a value as a function without arguments does.
    pub(super) fn of_constant(module: ModuleId, name: &syn::Ident, ty: &Type) -> Self {
        Self::new(module, &syn::parse_quote!(fn #name() -> #ty), None)
    }

    pub(in crate::rust) fn in_impl(mut self, block: &ItemImpl) -> Self {
        self.note_boxing(&block.attrs);
        Self { self_type: Some((*block.self_ty).clone()), ..self.with_generics(&block.generics) }
    }

    pub(in crate::rust) fn in_trait(mut self, declared: &ItemTrait) -> Self {
        self.note_boxing(&declared.attrs);
        Self { has_type_parameter: true, ..self.with_generics(&declared.generics) }
    }

    /// Adds what the method's declaration in its trait promises.
    pub(in crate::rust) fn declared_as(mut self, signature: &Signature) -> Self {
        self.promised.extend(promised(signature));
        self
    }

    /// `#[async_trait]` boxes each future as a `dyn Future`, whose auto traits don't depend on the body.
    fn note_boxing(&mut self, attrs: &[syn::Attribute]) {
        if self.signature.asyncness.is_some() && named(attrs, "async_trait").next().is_some() {
            self.promised = OF_RESULTS.into();
        }
    }

    pub(super) fn name(&self) -> String {
        plain(&self.signature.ident)
    }

    pub(super) fn promises(&self, of_trait: usize) -> bool {
        self.promised.contains(&of_trait)
    }

    /// Whether it returns a future or a stream. Callers need no other result to be `Unpin`.
    pub(super) fn is_polled(&self) -> bool {
        let mut names = opaque_results(&self.signature).into_iter().flat_map(bound_names);
        names.any(|name| name.ends_with("Future") || name.ends_with("Stream") || name.starts_with("Async"))
    }

    /// Whether callers choose some of its types.
    pub(super) fn is_generic(&self) -> bool {
        let has_impl_argument = self.argument_types().iter().any(|ty| !opaque_types(ty).is_empty());
        self.has_type_parameter || has_impl_argument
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
    signature.asyncness.is_some() || !opaque_results(signature).is_empty()
}

pub(super) fn methods(tree: &mut Tree<'_>, exports: &Exports<'_>) -> Result<Methods> {
    let mut methods = Methods::new();
    let mut add = |owner, function: Function| {
        methods.entry(function.name()).or_default().push((owner, Rc::new(function)));
    };

    let blocks: Vec<_> =
        tree.impls().iter().map(|block| (block.module, block.item, block.self_type)).collect();
    for (module, block, self_type) in blocks {
        let owner = self_type.filter(|&id| !matches!(tree[id].kind, TypeKind::Foreign | TypeKind::Trait));
        let mut made = Vec::new();
        for member in &block.items {
            if let ImplItem::Macro(call) = member {
                made.extend(tree.expand_members(module, &call.mac)?.unwrap_or_default());
            }
        }

        for member in block.items.iter().chain(&made) {
            let function = match member {
                ImplItem::Fn(method) if is_built(&method.attrs) => {
                    Function::new(module, &method.sig, Some(&method.block))
                }
                ImplItem::Const(constant) => Function::of_constant(module, &constant.ident, &constant.ty),
                _ => continue,
            };
            add(owner, function.in_impl(block));
        }
    }

    for definition in &exports.definitions {
        let Item::Trait(declared) = definition.item else { continue };
        for member in &declared.items {
            if let TraitItem::Fn(method) = member
                && is_built(&method.attrs)
            {
                add(
                    None,
                    Function::new(definition.module, &method.sig, method.default.as_ref()).in_trait(declared),
                );
            }
        }
    }
    Ok(methods)
}

/// The auto traits that each `impl Trait` in a function's result has among its bounds.
fn promised(signature: &Signature) -> Vec<usize> {
    if signature.asyncness.is_some() {
        return Vec::new();
    }

    let results = opaque_results(signature);
    let is_promised = |&of_trait: &usize| {
        results.iter().all(|opaque| bound_names(opaque).any(|name| name == AUTO_TRAITS[of_trait]))
    };
    OF_RESULTS.into_iter().filter(is_promised).collect()
}

fn bound_names(opaque: &TypeImplTrait) -> impl Iterator<Item = String> {
    trait_paths(&opaque.bounds).map(last_segment)
}

fn trait_paths<'b>(
    bounds: impl IntoIterator<Item = &'b TypeParamBound>,
) -> impl Iterator<Item = &'b syn::Path> {
    bounds.into_iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) => Some(&bound.path),
        _ => None,
    })
}

fn opaque_results(signature: &Signature) -> Vec<&TypeImplTrait> {
    match &signature.output {
        ReturnType::Type(_, result) => opaque_types(result),
        ReturnType::Default => Vec::new(),
    }
}

/// Each `impl Trait` in a type.
fn opaque_types(ty: &Type) -> Vec<&TypeImplTrait> {
    let mut found = Vec::new();
    let mut pending = vec![ty];
    while let Some(ty) = pending.pop() {
        match ty {
            Type::ImplTrait(opaque) => {
                found.push(opaque);
                pending.extend(trait_paths(&opaque.bounds).flat_map(type_arguments));
            }
            Type::TraitObject(object) => pending.extend(trait_paths(&object.bounds).flat_map(type_arguments)),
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
        GenericArgument::Type(ty) | GenericArgument::AssocType(syn::AssocType { ty, .. }) => Some(ty),
        _ => None,
    });
    types.collect()
}
