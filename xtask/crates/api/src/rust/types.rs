//! Types as text that is the same however they were formatted or imported.

use opsheet_source::cargo::Library;
use opsheet_source::rust::{Def, Exports, ModuleId, Namespace, Tree, TypeId, plain, segments, source_text};
use syn::{GenericArgument, PathArguments, ReturnType, Type};

use super::routes::Homes;
use super::syntax::{self, abi, binder};
use crate::prelude::{PRIMITIVES, is_in_prelude};

/// The length of one signature, with private aliases written out.
///
/// Nested aliases can double it at each step.
///
/// Limit on APIs: refused.
pub(super) const MAX_SIGNATURE_BYTES: usize = 64 << 10;

/// The deepest nesting of private aliases and macro calls in a type. Deeper ones are printed by name.
const MAX_ALIAS_DEPTH: usize = 64;

/// Prints the types of one item.
pub(super) struct Printer<'p, 'a> {
    pub(super) tree: &'p mut Tree<'a>,
    pub(super) exports: &'p Exports<'a>,
    homes: &'p Homes,
    library: &'p Library,
    pub(super) scope: Scope,
    /// The crate's own types that were printed, in order.
    pub(super) mentioned: Vec<TypeId>,
    /// Gets those of them that have no path.
    unnamed: &'p mut Vec<TypeId>,
    /// How many aliases and macros are being spelled out.
    alias_depth: usize,
    /// How much text the aliases of this item have produced.
    alias_bytes: usize,
}

/// What names mean where a type is written.
#[derive(Clone)]
pub(super) struct Scope {
    pub(super) module: ModuleId,
    /// The generic parameters, each with what to print for it.
    pub(super) parameters: Vec<(String, String)>,
    /// The text of the type that is printed as `Self`.
    pub(super) self_text: Option<String>,
}

impl<'p, 'a> Printer<'p, 'a> {
    pub(super) fn new(
        tree: &'p mut Tree<'a>,
        exports: &'p Exports<'a>,
        homes: &'p Homes,
        library: &'p Library,
        unnamed: &'p mut Vec<TypeId>,
        module: ModuleId,
    ) -> Self {
        let scope = Scope { module, parameters: Vec::new(), self_text: None };
        Self {
            tree,
            exports,
            homes,
            library,
            scope,
            mentioned: Vec::new(),
            unnamed,
            alias_depth: 0,
            alias_bytes: 0,
        }
    }

    pub(super) fn ty(&mut self, ty: &Type) -> String {
        let text = match ty {
            Type::Array(array) => format!("[{}; {}]", self.ty(&array.elem), self.value(&array.len)),
            Type::Slice(slice) => format!("[{}]", self.ty(&slice.elem)),
            Type::Group(syn::TypeGroup { elem, .. }) | Type::Paren(syn::TypeParen { elem, .. }) => {
                self.ty(elem)
            }
            Type::ImplTrait(opaque) => format!("impl {}", self.bounds(&opaque.bounds, None)),
            Type::TraitObject(object) => format!("dyn {}", self.bounds(&object.bounds, None)),
            Type::Tuple(tuple) => {
                format!("({}{})", self.types(&tuple.elems), if tuple.elems.len() == 1 { "," } else { "" })
            }
            Type::Ptr(pointer) => {
                format!("*{} {}", source_text(&pointer.mutability), self.pointee(&pointer.elem))
            }
            Type::Reference(reference) => {
                self.reference(reference.lifetime.as_ref(), reference.mutability.is_some())
                    + &self.pointee(&reference.elem)
            }
            Type::FnPtr(function) => self.function_pointer(function),
            Type::Path(syn::TypePath { qself: Some(qself), path, .. }) => self.qualified(qself, path),
            Type::Path(path) => self.path(&path.path),
            Type::Macro(call) => self.expanded(&call.mac).unwrap_or_else(|| source_text(call)),
            other => source_text(other),
        };

        // Each `'_` is a lifetime of its own.
        if self.scope.self_text.as_ref() == Some(&text) && !text.contains("'_") {
            "Self".to_owned()
        } else {
            text
        }
    }

    fn function_pointer(&mut self, function: &syn::TypeFnPtr) -> String {
        let mut inputs: Vec<_> = function.inputs.iter().map(|input| self.ty(&input.ty)).collect();
        if function.variadic.is_some() {
            inputs.push("...".to_owned());
        }

        let binder = binder(function.lifetimes.as_ref());
        let safety = function.unsafety.map_or("", |_| "unsafe ");
        let abi = abi(function.abi.as_ref());
        format!("{binder}{safety}{abi}fn({}){}", inputs.join(", "), self.output(&function.output))
    }

    /// Prints `<T>::Name` or `<T as Trait>::Name`.
    fn qualified(&mut self, qself: &syn::QSelf, path: &syn::Path) -> String {
        let mut segments = path.segments.iter().cloned();
        let of_trait = syn::Path {
            leading_colon: path.leading_colon,
            segments: segments.by_ref().take(qself.position).collect(),
        };

        let ty = self.ty(&qself.ty);
        let rest = self.as_written(&segments.collect::<Vec<_>>());
        if qself.position == 0 {
            format!("<{ty}>::{rest}")
        } else {
            format!("<{ty} as {}>::{rest}", self.path(&of_trait))
        }
    }

    pub(super) fn types<'t>(&mut self, types: impl IntoIterator<Item = &'t Type>) -> String {
        types.into_iter().map(|ty| self.ty(ty)).collect::<Vec<_>>().join(", ")
    }

    /// ` -> T`, or nothing for `()`.
    pub(super) fn output(&mut self, output: &ReturnType) -> String {
        let ReturnType::Type(_, ty) = output else { return String::new() };
        let ty = self.ty(ty);
        if ty == "()" { String::new() } else { format!(" -> {ty}") }
    }

    /// `&'a mut `, as far as it is there.
    pub(super) fn reference(&self, lifetime: Option<&syn::Lifetime>, is_mutable: bool) -> String {
        let mutable = if is_mutable { "mut " } else { "" };
        match lifetime.map(|lifetime| self.lifetime(lifetime)) {
            Some(name) if name != "'_" => format!("&{name} {mutable}"),
            _ => format!("&{mutable}"),
        }
    }

    fn pointee(&mut self, ty: &Type) -> String {
        let text = self.ty(ty);
        let is_sum = (text.starts_with("dyn ") || text.starts_with("impl ")) && text.contains(" + ");
        if is_sum { format!("({text})") } else { text }
    }

    pub(super) fn lifetime(&self, lifetime: &syn::Lifetime) -> String {
        let name = lifetime.to_string();
        self.parameter(&name).map_or(name.clone(), str::to_owned)
    }

    pub(super) fn parameter(&self, name: &str) -> Option<&str> {
        self.scope.parameters.iter().rev().find(|(known, _)| known == name).map(|(_, text)| text.as_str())
    }

    /// A type or trait by the path that it is listed under, or that leads to it in another crate.
    pub(super) fn path(&mut self, path: &syn::Path) -> String {
        let names = segments(path);
        let written: Vec<_> = path.segments.iter().cloned().collect();
        let Some(last) = written.last() else { return String::new() };
        let parameter = if names[0] == "Self" { Some("Self") } else { self.parameter(&names[0]) };
        if let Some(text) = parameter {
            return match (text.to_owned(), &written[1..]) {
                (text, []) => text,
                (text, rest) => format!("{text}::{}", self.as_written(rest)),
            };
        }

        let name = match self.tree.resolve(self.scope.module, &names, Namespace::Type).into_iter().next() {
            Some(Def::Type(id)) => match self.spelled_out(id, &last.arguments) {
                Some(text) => return text,
                None => self.local_type(id),
            },
            Some(Def::Foreign(path)) => self.foreign(&path),
            // It is a primitive that has a module's name, or a macro has made it.
            _ if names.len() == 1 => names.concat(),
            _ => format!("{}::_::{}", self.library.name, plain(&last.ident)),
        };
        name + &self.arguments(&last.arguments)
    }

    /// Prints one of the crate's types. One without a path goes in the module `_`, wherever it is defined.
    pub(super) fn local_type(&mut self, id: TypeId) -> String {
        self.mentioned.push(id);
        if let Some(home) = self.homes.get(&id) {
            return home.path.clone();
        }
        if !self.unnamed.contains(&id) {
            self.unnamed.push(id);
        }
        format!("{}::_::{}", self.library.name, self.tree[id].name)
    }

    /// A type of another crate, without a path if the prelude has it.
    fn foreign(&self, path: &[String]) -> String {
        let text = self.outside(path);
        let name = path.last().map_or("", String::as_str);
        // The expansion of thiserror reaches the trait through a module of its own.
        if text.starts_with("thiserror::__private") && name == "Error" {
            return "std::error::Error".to_owned();
        }
        let is_primitive = text.starts_with("std::") && PRIMITIVES.contains(&name);
        if is_primitive || is_in_prelude(&text) { name.to_owned() } else { text }
    }

    /// A path into another crate, by that crate's own name.
    pub(super) fn outside(&self, path: &[String]) -> String {
        let mut names = path.iter().map(String::as_str).filter(|name| !name.is_empty());
        let first = match names.next().unwrap_or_default() {
            "core" | "alloc" => "std",
            // It leads into a macro's output.
            "crate" | "self" | "super" => {
                return format!("{}::_::{}", self.library.name, names.next_back().unwrap_or_default());
            }
            name => self.library.renames.get(name).map_or(name, String::as_str),
        };
        [first].into_iter().chain(names).collect::<Vec<_>>().join("::")
    }

    /// The type that one of the crate's macros makes.
    fn expanded(&mut self, call: &syn::Macro) -> Option<String> {
        if self.alias_depth == MAX_ALIAS_DEPTH {
            return None;
        }

        let expansion: Type = self.tree.expand_members(self.scope.module, call).ok()??.pop()?;
        self.alias_depth += 1;
        let text = self.ty(&expansion);
        self.alias_depth -= 1;
        Some(text)
    }

    /// The definition of an alias, if other crates can't name it.
    fn spelled_out(&mut self, id: TypeId, arguments: &PathArguments) -> Option<String> {
        let definition = self.exports.definition(&Def::Type(id))?;
        let syn::Item::Type(alias) = definition.item else { return None };
        if self.homes.contains_key(&id) || self.alias_depth == MAX_ALIAS_DEPTH {
            return None;
        }
        // This bounds the work for one item. Further aliases are left empty.
        if self.alias_bytes > MAX_SIGNATURE_BYTES * MAX_ALIAS_DEPTH {
            return Some(String::new());
        }

        // The arguments are printed in the scope of the use, and the definition in that of the alias.
        let mut given = Vec::new();
        if let PathArguments::AngleBracketed(list) = arguments {
            given.extend(list.args.iter().map(|argument| self.argument(argument)));
        }

        let inner = Scope {
            module: definition.module,
            parameters: Vec::new(),
            self_text: self.scope.self_text.clone(),
        };
        let outer = std::mem::replace(&mut self.scope, inner);
        self.alias_depth += 1;

        self.bind_parameters(&alias.generics, given);
        let mut text = self.ty(&alias.ty);
        text.truncate(text.ceil_char_boundary(MAX_SIGNATURE_BYTES + 1));

        self.scope = outer;
        self.alias_depth -= 1;
        self.alias_bytes += text.len();
        Some(text)
    }

    /// Brings an alias's parameters into scope, each as its argument or else its default.
    fn bind_parameters(&mut self, generics: &syn::Generics, arguments: Vec<String>) {
        let (lifetimes, others): (Vec<_>, Vec<_>) =
            arguments.into_iter().partition(|text| text.starts_with('\''));
        let mut lifetimes = lifetimes.into_iter();
        let mut others = others.into_iter();

        for parameter in &generics.params {
            let text = match parameter {
                syn::GenericParam::Lifetime(_) => lifetimes.next().or_else(|| Some("'_".to_owned())),
                syn::GenericParam::Type(ty) => {
                    others.next().or_else(|| Some(self.ty(&ty.default.as_ref()?.1)))
                }
                syn::GenericParam::Const(value) => {
                    others.next().or_else(|| Some(self.value(&value.default.as_ref()?.1)))
                }
            };
            self.scope.parameters.push((syntax::name(parameter), text.unwrap_or_default()));
        }
    }

    fn as_written(&mut self, segments: &[syn::PathSegment]) -> String {
        segments
            .iter()
            .map(|segment| plain(&segment.ident) + &self.arguments(&segment.arguments))
            .collect::<Vec<_>>()
            .join("::")
    }

    fn arguments(&mut self, arguments: &PathArguments) -> String {
        match arguments {
            PathArguments::None => String::new(),
            PathArguments::AngleBracketed(list) => self.angled(Some(list)),
            PathArguments::Parenthesized(call) => format!(
                "({}){}",
                self.types(call.inputs.iter().map(|input| &input.ty)),
                self.output(&call.output)
            ),
        }
    }

    fn angled(&mut self, list: Option<&syn::AngleBracketedGenericArguments>) -> String {
        let Some(list) = list else { return String::new() };
        let arguments: Vec<_> = list.args.iter().map(|argument| self.argument(argument)).collect();
        syntax::angled(&arguments)
    }

    fn argument(&mut self, argument: &GenericArgument) -> String {
        match argument {
            GenericArgument::Lifetime(lifetime) => self.lifetime(lifetime),
            GenericArgument::Type(ty) => self.constant_argument(ty).unwrap_or_else(|| self.ty(ty)),
            GenericArgument::Const(value) => self.value(value),
            GenericArgument::AssocType(binding) => {
                format!(
                    "{}{} = {}",
                    binding.ident,
                    self.angled(binding.generics.as_ref()),
                    self.ty(&binding.ty)
                )
            }
            GenericArgument::Constraint(binding) => format!(
                "{}{}: {}",
                binding.ident,
                self.angled(binding.generics.as_ref()),
                self.bounds(&binding.bounds, None)
            ),
            other => source_text(other),
        }
    }
}
