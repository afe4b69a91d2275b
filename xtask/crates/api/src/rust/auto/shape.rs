//! A type as far as it decides auto traits, with its names resolved.

use opsheet_source::rust::{Def, Namespace, TypeId, TypeKind, last_segment, segments, source_text};
use syn::{GenericArgument, PathArguments, Type, TypeParamBound};

use super::standard::{self, Rule};
use crate::facts::{AUTO_TRAITS, EITHER};
use crate::item::split;
use crate::prelude::is_everywhere;
use crate::rust::types::Printer;

/// The most supertraits that are searched for one `dyn` type. Auto traits among the rest are missed.
const MAX_TRAITS: usize = 256;

pub(super) enum Shape {
    /// One of the type parameters of the type that has the field.
    Parameter(usize),
    /// One of the crate's, with its arguments and their text.
    Defined(TypeId, Vec<Shape>, String),
    Standard(Rule, Vec<Shape>),
    /// A `dyn` type, with the auto traits among its bounds, and the traits of other crates that may bring more.
    Object {
        has: Vec<usize>,
        outside: Vec<String>,
    },
    /// Another crate's type by its path, or what can't be resolved by its text.
    Outside(String, Vec<Shape>),
}

/// What `Self` means where a type is written.
#[derive(Clone, Copy)]
pub(super) enum SelfType<'t> {
    /// The type whose field it is.
    Defined(TypeId),
    /// The type of an `impl` block.
    Written(&'t Type),
    Unknown,
}

impl Printer<'_, '_> {
    /// `parameters` are the names of the type parameters in scope, and `current` is what `Self` means.
    pub(super) fn shape(&mut self, ty: &Type, parameters: &[String], current: SelfType<'_>) -> Shape {
        let mut standard_type = |rule, types: &mut dyn Iterator<Item = &Type>| {
            Shape::Standard(rule, types.map(|ty| self.shape(ty, parameters, current)).collect())
        };
        let single = |ty| std::iter::once::<&Type>(ty);
        match ty {
            Type::Array(array) => standard_type(standard::HOLDS, &mut single(&array.elem)),
            Type::Slice(slice) => standard_type(standard::SLICE, &mut single(&slice.elem)),
            Type::Tuple(tuple) => standard_type(standard::TUPLE, &mut tuple.elems.iter()),
            Type::Ptr(pointer) => standard_type(standard::POINTER, &mut single(&pointer.elem)),
            Type::Reference(reference) if reference.mutability.is_some() => {
                standard_type(standard::MUTABLE_REFERENCE, &mut single(&reference.elem))
            }
            Type::Reference(reference) => standard_type(standard::REFERENCE, &mut single(&reference.elem)),
            Type::FnPtr(_) | Type::Never(_) => Shape::Standard(standard::ALWAYS, Vec::new()),
            Type::Group(syn::TypeGroup { elem, .. }) | Type::Paren(syn::TypeParen { elem, .. }) => {
                self.shape(elem, parameters, current)
            }
            Type::TraitObject(object) => self.object(object.bounds.iter().cloned().collect()),
            Type::Path(path) if path.qself.is_none() => self.named(&path.path, parameters, current),
            other => Shape::Outside(self.ty(other) + &self.definitions_of(other), Vec::new()),
        }
    }

    /// For `<A as Trait>::Name`, what the crate's `impl` for `A` says that it is. So the text changes with its meaning.
    fn definitions_of(&mut self, projection: &Type) -> String {
        let Type::Path(syn::TypePath { qself: Some(qualified), path, .. }) = projection else {
            return String::new();
        };
        let blocks = self
            .tree
            .impls()
            .iter()
            .filter(|block| source_text(&block.item.self_ty) == source_text(&qualified.ty));
        let definitions = blocks.flat_map(|block| &block.item.items).filter_map(|member| match member {
            syn::ImplItem::Type(member) if member.ident == last_segment(path) => {
                Some(format!(" = {}", source_text(&member.ty)))
            }
            _ => None,
        });
        definitions.collect()
    }

    fn named(&mut self, path: &syn::Path, parameters: &[String], current: SelfType<'_>) -> Shape {
        let names = segments(path);
        match (parameters.iter().position(|name| *name == names[0]), &names[..]) {
            (Some(position), [_]) => return Shape::Parameter(position),
            (None, [name]) if name == "Self" => {
                return match current {
                    SelfType::Defined(id) => Shape::Defined(
                        id,
                        (0..parameters.len()).map(Shape::Parameter).collect(),
                        String::new(),
                    ),
                    SelfType::Written(ty) => self.shape(ty, parameters, SelfType::Unknown),
                    SelfType::Unknown => Shape::Outside(name.clone(), Vec::new()),
                };
            }
            (Some(_), _) => return Shape::Outside(names.join("::"), Vec::new()),
            (None, _) => {}
        }

        let mut arguments = Vec::new();
        if let Some(PathArguments::AngleBracketed(list)) = path.segments.last().map(|last| &last.arguments) {
            for argument in &list.args {
                match argument {
                    GenericArgument::Type(ty) if self.is_type(ty) => {
                        arguments.push(self.shape(ty, parameters, current));
                    }
                    GenericArgument::Lifetime(_) => {}
                    _ => arguments.push(Shape::Standard(standard::ALWAYS, Vec::new())),
                }
            }
        }

        let name = match self.tree.resolve(self.scope.module, &names, Namespace::Type).into_iter().next() {
            Some(Def::Type(id)) if !matches!(self.tree[id].kind, TypeKind::Foreign | TypeKind::Trait) => {
                let text = path.segments.last().map(|last| source_text(&last.arguments));
                return Shape::Defined(id, arguments, text.unwrap_or_default());
            }
            Some(Def::Foreign(path)) => self.outside(&path),
            _ => names.join("::"),
        };

        match standard::rule(&name) {
            Some(rule) => Shape::Standard(rule, arguments),
            None if name.contains("::") => Shape::Outside(name, arguments),
            None => Shape::Outside(self.through_globs(&name), arguments),
        }
    }

    /// The paths that an unresolved name may have, by the globs of other crates' modules.
    pub(super) fn through_globs(&mut self, name: &str) -> String {
        let sources = self.tree.foreign_globs(self.scope.module);
        let mut paths: Vec<_> =
            sources.iter().map(|source| format!("{}::{name}", self.outside(source))).collect();
        paths.retain(|path| !path.starts_with("std::"));
        paths.sort();
        if paths.is_empty() { name.to_owned() } else { paths.join(EITHER) }
    }

    /// A constant among arguments reads like a type.
    fn is_type(&mut self, ty: &Type) -> bool {
        let Type::Path(path) = ty else { return true };
        let names = segments(&path.path);
        let is_constant = |def: &Def| matches!(def, Def::Constant(_));
        !self.tree.resolve(self.scope.module, &names, Namespace::Value).iter().any(is_constant)
    }

    fn object(&mut self, bounds: Vec<TypeParamBound>) -> Shape {
        let mut pending: Vec<_> = bounds.into_iter().map(|bound| (self.scope.module, bound)).collect();
        let mut has = Vec::new();
        let mut outside = Vec::new();
        for _ in 0..MAX_TRAITS {
            let Some((module, bound)) = pending.pop() else { break };
            let TypeParamBound::Trait(bound) = bound else { continue };
            let names = segments(&bound.path);
            let found = self.tree.resolve(module, &names, Namespace::Type).into_iter().next();
            if let Some(definition) = found.as_ref().and_then(|def| self.exports.definition(def))
                && let syn::Item::Trait(item) = definition.item
            {
                pending.extend(item.supertraits.iter().map(|bound| (definition.module, bound.clone())));
                continue;
            }

            let name =
                if let Some(Def::Foreign(path)) = found { self.outside(&path) } else { names.join("::") };
            if !is_everywhere(&name) && !name.starts_with("std::") {
                outside.push(name);
            } else {
                has.extend(AUTO_TRAITS.iter().position(|known| *known == split(&name).1));
            }
        }
        Shape::Object { has, outside }
    }
}
