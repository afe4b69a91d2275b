//! Turns written types into the engine's values, in just enough detail to tell which method a call runs.

use opsheet_engine::form::{Builder, ExprId, Op};
use opsheet_engine::{Kind, Site, Symbol, Type, Value};
use opsheet_source::rust::{Def, ModuleId, Namespace, Tree, TypeId, TypeKind, segments};
use syn::{GenericArgument, GenericParam, PathArguments};

use super::syntax::literal;

/// The name of the argument that says what `Self` is.
pub(super) const SELF_TYPE: &str = "Self";

/// Pointers, which have the methods of their target.
const POINTERS: &[&str] = &["Arc", "Box", "Cow", "Pin", "Rc", "Ref", "RefMut"];
/// Containers, besides anything whose name ends in `Result` or `Vec`.
const CONTAINERS: &[&str] = &["BTreeSet", "HashSet", "Option", "VecDeque"];
/// A type behind a longer chain of aliases is unknown.
const MAX_ALIASES: usize = 16;

/// A type that is known, or the expression that gives it from a function's generic arguments.
#[derive(Clone)]
pub(super) enum Written {
    Known(Value),
    Computed(ExprId),
}

/// Resolves the names in a type.
pub(super) struct TypeReader<'r, 'a> {
    pub(super) tree: &'r mut Tree<'a>,
    pub(super) builder: &'r mut Builder,
    pub(super) module: ModuleId,
    /// The generic parameters, and `Self`.
    pub(super) parameters: &'r [(String, Written)],
    pub(super) aliases: usize,
}

impl Written {
    pub(super) fn unknown() -> Self {
        Self::Known(Value::default())
    }

    pub(super) fn expr(self, builder: &mut Builder) -> ExprId {
        match self {
            Self::Known(value) => builder.constant(value),
            Self::Computed(expr) => expr,
        }
    }

    pub(super) fn known(self) -> Value {
        if let Self::Known(value) = self { value } else { Value::default() }
    }
}

impl<'a> TypeReader<'_, 'a> {
    pub(super) fn read(&mut self, written: &syn::Type) -> Written {
        match written {
            syn::Type::Path(path) if path.qself.is_none() => {
                self.read_path(&path.path, path.path.segments.len())
            }
            syn::Type::Reference(syn::TypeReference { elem, .. })
            | syn::Type::Paren(syn::TypeParen { elem, .. })
            | syn::Type::Group(syn::TypeGroup { elem, .. }) => self.read(elem),
            syn::Type::Slice(syn::TypeSlice { elem, .. }) | syn::Type::Array(syn::TypeArray { elem, .. }) => {
                self.container_of(elem)
            }
            other => {
                let id = self.tree.resolve_type(self.module, other);
                Written::Known(id.map(|id| named(self.tree, id, Vec::new())).unwrap_or_default())
            }
        }
    }

    /// The type that the first segments of a path name.
    pub(super) fn read_path(&mut self, path: &syn::Path, length: usize) -> Written {
        let Some(last) = length.checked_sub(1).and_then(|at| path.segments.get(at)) else {
            return Written::unknown();
        };
        if let Some((_, parameter)) = self.parameters.iter().rfind(|(name, _)| path.segments[0].ident == name)
        {
            return if length == 1 { parameter.clone() } else { Written::unknown() };
        }

        let name = last.ident.to_string();
        match first_type_argument(last) {
            Some(inner) if POINTERS.contains(&&*name) => return self.read(inner),
            Some(inner) if is_container(&name) => return self.container_of(inner),
            _ => {}
        }

        let mut names = segments(path);
        names.truncate(names.len() - (path.segments.len() - length));
        let arguments = self.arguments(&last.arguments);
        let id = match self.tree.resolve(self.module, &names, Namespace::Type).first() {
            Some(&Def::Type(id)) => Some(id),
            _ => self.tree.resolve_type_path(self.module, &names),
        };

        match id.map(|id| (id, self.tree[id].kind)) {
            Some((id, TypeKind::Alias(target))) => self.through_alias(id, target, arguments),
            Some((id, _)) => self.instantiate(id, arguments),
            None => Written::unknown(),
        }
    }

    /// What a segment's `<...>` holds.
    pub(super) fn arguments(&mut self, written: &PathArguments) -> Vec<Written> {
        let PathArguments::AngleBracketed(list) = written else { return Vec::new() };
        self.listed_arguments(list)
    }

    pub(super) fn listed_arguments(&mut self, list: &syn::AngleBracketedGenericArguments) -> Vec<Written> {
        let arguments = without_lifetimes(list).map(|argument| match argument {
            GenericArgument::Type(written) => self.read(written),
            GenericArgument::Const(syn::Expr::Lit(constant)) => Written::Known(literal(&constant.lit, None)),
            _ => Written::unknown(),
        });
        arguments.collect()
    }

    fn container_of(&mut self, item: &syn::Type) -> Written {
        match self.read(item) {
            Written::Known(Value { ty: Some(ty), .. }) => {
                Written::Known(Value::of_type(Type { wraps: ty.wraps.saturating_add(1), ..Type::clone(&ty) }))
            }
            Written::Known(_) => Written::unknown(),
            Written::Computed(item) => Written::Computed(self.builder.op(Op::Container, [item], Site(0))),
        }
    }

    fn instantiate(&mut self, id: TypeId, arguments: Vec<Written>) -> Written {
        if arguments.iter().all(|argument| matches!(argument, Written::Known(_))) {
            return Written::Known(named(self.tree, id, arguments.into_iter().map(Written::known).collect()));
        }

        let base = Written::Known(named(self.tree, id, Vec::new()));
        let operands: Vec<_> =
            [base].into_iter().chain(arguments).map(|part| part.expr(self.builder)).collect();
        Written::Computed(self.builder.op(Op::Instantiate, operands, Site(0)))
    }

    fn through_alias(&mut self, id: TypeId, target: &syn::Type, arguments: Vec<Written>) -> Written {
        if self.aliases == MAX_ALIASES {
            return Written::unknown();
        }

        let mut given = arguments.into_iter();
        let mut parameters = Vec::new();
        let module = self.tree[id].module;
        let generics = self.tree[id].generics;

        for parameter in generics.iter().flat_map(|generics| &generics.params) {
            let Some(name) = parameter_name(parameter) else { continue };
            let default = match parameter {
                GenericParam::Type(syn::TypeParam { default: Some((_, default)), .. }) => Some(default),
                _ => None,
            };
            let value = match (given.next(), default) {
                (Some(value), _) => value,
                (None, Some(default)) => self.within(module, &parameters).read(default),
                (None, None) => Written::unknown(),
            };
            parameters.push((name.to_string(), value));
        }
        self.within(module, &parameters).read(target)
    }

    fn within<'s>(&'s mut self, module: ModuleId, parameters: &'s [(String, Written)]) -> TypeReader<'s, 'a> {
        TypeReader { tree: self.tree, builder: self.builder, module, parameters, aliases: self.aliases + 1 }
    }
}

/// A type of the tree as a value.
pub(super) fn named(tree: &Tree<'_>, id: TypeId, arguments: Vec<Value>) -> Value {
    let is_abstract = matches!(tree[id].kind, TypeKind::Trait);
    Value::of_type(Type { symbol: Some(Symbol(id.index())), arguments, wraps: 0, is_abstract })
}

/// Some value of a type that is written outside any function's body. Its generic parameters aren't known.
pub(super) fn value_of(
    tree: &mut Tree<'_>,
    module: ModuleId,
    generics: &[&syn::Generics],
    owner: Option<TypeId>,
    written: &syn::Type,
) -> Value {
    let names = generics.iter().flat_map(|generics| &generics.params).filter_map(parameter_name);
    let mut parameters: Vec<_> = names.map(|name| (name.to_string(), Written::unknown())).collect();
    let owner = owner.map(|id| named(tree, id, Vec::new())).unwrap_or_default();
    parameters.push((SELF_TYPE.to_owned(), Written::Known(owner)));

    let mut reader =
        TypeReader { tree, builder: &mut Builder::default(), module, parameters: &parameters, aliases: 0 };
    Value { kind: Kind::Unknown, ty: reader.read(written).known().ty }
}

fn is_container(name: &str) -> bool {
    CONTAINERS.contains(&name) || name.ends_with("Result") || name.ends_with("Vec")
}

/// Whether a type of another crate may merely wrap values of this crate's types.
pub(super) fn is_wrapper(name: &str) -> bool {
    let ends = ["Cell", "Default", "From", "Lock", "Map", "Mutex", "Set"];
    POINTERS.contains(&name) || is_container(name) || ends.iter().any(|end| name.ends_with(end))
}

pub(super) fn first_type_argument(segment: &syn::PathSegment) -> Option<&syn::Type> {
    let PathArguments::AngleBracketed(arguments) = &segment.arguments else { return None };
    arguments
        .args
        .iter()
        .find_map(|argument| if let GenericArgument::Type(inner) = argument { Some(inner) } else { None })
}

/// The names of a type and of its first argument, and so on, as in `Result`, `Option`, `i64`.
pub(super) fn layers(written: &syn::Type) -> impl Iterator<Item = String> {
    let segments =
        std::iter::successors(last_segment(written), move |outer| last_segment(first_type_argument(outer)?));
    segments.map(|segment| segment.ident.to_string())
}

fn last_segment(written: &syn::Type) -> Option<&syn::PathSegment> {
    if let syn::Type::Path(path) = written { path.path.segments.last() } else { None }
}

fn without_lifetimes(list: &syn::AngleBracketedGenericArguments) -> impl Iterator<Item = &GenericArgument> {
    list.args.iter().filter(|argument| !matches!(argument, GenericArgument::Lifetime(_)))
}

/// The arguments of the type that an `impl` is for.
pub(super) fn self_arguments(item: &syn::ItemImpl) -> impl Iterator<Item = &GenericArgument> {
    let last = last_segment(&item.self_ty);
    let written = last.and_then(|last| {
        if let PathArguments::AngleBracketed(list) = &last.arguments { Some(list) } else { None }
    });
    written.into_iter().flat_map(without_lifetimes)
}

pub(super) fn parameter_name(parameter: &GenericParam) -> Option<&syn::Ident> {
    match parameter {
        GenericParam::Type(syn::TypeParam { ident, .. })
        | GenericParam::Const(syn::ConstParam { ident, .. }) => Some(ident),
        GenericParam::Lifetime(_) => None,
    }
}

/// Whether a type is this name, or a reference to it.
pub(super) fn is_just(written: &syn::Type, name: &syn::Ident) -> bool {
    match written {
        syn::Type::Path(path) => path.path.get_ident() == Some(name),
        syn::Type::Reference(reference) => is_just(&reference.elem, name),
        _ => false,
    }
}

pub(super) fn is_parameter(argument: &GenericArgument, name: &syn::Ident) -> bool {
    matches!(argument, GenericArgument::Type(written) if is_just(written, name))
}
