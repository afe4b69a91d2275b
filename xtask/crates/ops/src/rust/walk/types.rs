//! Just enough of types to tell whose method is called.

use opsheet_source::rust::{ByAddress, Def, FunctionId, Namespace, Owner, TypeId, TypeKind};

use super::value::{Known, Value};
use super::{Context, Walker};

/// Pointers, whose methods are those of what they point to.
const POINTERS: &[&str] = &["Arc", "Box", "Cow", "Pin", "Rc", "Ref", "RefMut"];
/// Containers, besides anything whose name ends in `Result` or `Vec`.
const CONTAINERS: &[&str] = &["BTreeSet", "HashSet", "Option", "VecDeque"];

/// Methods of the standard library. One of these on a value of unknown type is probably not the crate's own.
const STANDARD_METHODS: &[&str] = &[
    "abs",
    "add",
    "all",
    "and",
    "any",
    "append",
    "as_mut",
    "as_ref",
    "as_slice",
    "as_str",
    "borrow",
    "build",
    "chain",
    "chunks",
    "clear",
    "clone",
    "cmp",
    "collect",
    "contains",
    "count",
    "deref",
    "div",
    "drain",
    "entry",
    "eq",
    "exp",
    "expect",
    "extend",
    "fill",
    "filter",
    "find",
    "first",
    "flatten",
    "flush",
    "fmt",
    "fold",
    "for_each",
    "get",
    "get_mut",
    "hash",
    "index",
    "insert",
    "into",
    "into_iter",
    "is_empty",
    "iter",
    "iter_mut",
    "join",
    "keys",
    "last",
    "len",
    "lock",
    "map",
    "max",
    "min",
    "mul",
    "neg",
    "next",
    "not",
    "ok",
    "or",
    "parse",
    "pop",
    "position",
    "pow",
    "product",
    "push",
    "read",
    "remove",
    "replace",
    "reserve",
    "resize",
    "retain",
    "rev",
    "reverse",
    "set",
    "skip",
    "sort",
    "split",
    "split_at",
    "sqrt",
    "sub",
    "sum",
    "swap",
    "take",
    "to_owned",
    "to_string",
    "to_vec",
    "transpose",
    "truncate",
    "try_into",
    "unwrap",
    "values",
    "write",
    "zip",
];

impl<'a> Walker<'_, 'a> {
    /// `value`, with the type that is written for it, unless that says less than is known.
    pub(super) fn typed(&mut self, written: &'a syn::Type, value: Value<'a>) -> Value<'a> {
        let declared = self.type_of(written);
        let is_vague = declared.ty.is_none_or(|id| matches!(self.tree[id].kind, TypeKind::Trait));
        // A name that is converted to anything but a string is no longer the name.
        let is_no_string =
            || declared.ty.is_some_and(|id| !self.tree[id].name.to_lowercase().contains("str"));
        if value.known == Known::Name
            && !is_vague
            && is_no_string()
            && value.ty.is_some_and(|id| self.tree[id].name == "str")
        {
            return declared;
        }
        if is_vague && value.ty.is_some() { value } else { Value { known: value.known, ..declared } }
    }

    /// Some value of a written type.
    pub(super) fn type_of(&mut self, written: &'a syn::Type) -> Value<'a> {
        let key = (ByAddress(written), self.frame.context.self_type);
        let value = self.written_types.get(&key).cloned().unwrap_or_else(|| self.read_type(written));
        self.written_types.entry(key).or_insert(value).clone()
    }

    fn read_type(&mut self, written: &'a syn::Type) -> Value<'a> {
        let path = match written {
            syn::Type::Path(path) if path.qself.is_none() => &path.path,
            syn::Type::Reference(syn::TypeReference { elem, .. })
            | syn::Type::Paren(syn::TypeParen { elem, .. })
            | syn::Type::Group(syn::TypeGroup { elem, .. }) => return self.type_of(elem),
            syn::Type::Slice(syn::TypeSlice { elem, .. }) | syn::Type::Array(syn::TypeArray { elem, .. }) => {
                return self.type_of(elem).wrapped();
            }
            other => {
                return Value {
                    ty: self.tree.resolve_type(self.frame.context.module, other),
                    ..Value::default()
                };
            }
        };
        let Some(last) = path.segments.last() else { return Value::default() };
        let name = last.ident.to_string();
        match first_type_argument(last) {
            Some(inner) if POINTERS.contains(&&*name) => return self.type_of(inner),
            Some(inner)
                if CONTAINERS.contains(&&*name) || name.ends_with("Result") || name.ends_with("Vec") =>
            {
                return self.type_of(inner).wrapped();
            }
            _ if path.segments.first().is_some_and(|first| self.is_type_parameter(&first.ident)) => {
                return Value::default();
            }
            _ => {}
        }
        let (written, defs) = self.resolve_path(None, path, Namespace::Type);
        let ty = match defs[..] {
            [Def::Type(id), ..] => self.tree.unalias(id),
            _ if path.segments[0].ident != "Self" => {
                self.tree.resolve_type_path(self.frame.context.module, &written)
            }
            _ => None,
        };
        Value { ty, ..Value::default() }
    }

    fn is_type_parameter(&mut self, name: &syn::Ident) -> bool {
        let Some(id) = self.frame.context.function else { return false };
        let (own, function) = (self.syntax(id).map(|(sig, _)| &sig.generics), &self.tree[id]);
        let outer = if let Some(Owner::Impl(block)) = function.owner {
            Some(&self.tree[block].item.generics)
        } else {
            None
        };
        outer.into_iter().chain(own).flat_map(syn::Generics::type_params).any(|param| param.ident == *name)
    }

    /// Some value of a type that is written elsewhere.
    fn type_in(&mut self, context: Context, written: &'a syn::Type) -> Value<'a> {
        let outer = std::mem::replace(&mut self.frame.context, context);
        let value = self.type_of(written);
        self.frame.context = outer;
        value
    }

    pub(super) fn result_of(&mut self, id: FunctionId, receiver: Option<TypeId>) -> Value<'a> {
        let Some((syn::Signature { output: syn::ReturnType::Type(_, written), .. }, _)) = self.syntax(id)
        else {
            return Value::default();
        };
        let function = &self.tree[id];
        let self_type = receiver.or(self.tree.self_type(function.owner));
        self.type_in(Context { function: Some(id), self_type, ..Context::of(function.module) }, written)
    }

    pub(super) fn first_parameter(&mut self, id: FunctionId) -> Option<TypeId> {
        let syn::FnArg::Typed(first) = self.syntax(id)?.0.inputs.first()? else { return None };
        let function = &self.tree[id];
        self.type_in(Context { function: Some(id), ..Context::of(function.module) }, &first.ty).ty
    }

    pub(super) fn field(&mut self, base: &Value<'a>, member: &syn::Member) -> Value<'a> {
        let known = match (&base.known, member) {
            (Known::List(items), syn::Member::Unnamed(at)) => {
                return items.get(at.index as usize).cloned().unwrap_or_default();
            }
            (Known::Subject | Known::Record(_), _) => {
                let name = match member {
                    syn::Member::Named(name) => name.to_string(),
                    syn::Member::Unnamed(at) => at.index.to_string(),
                };
                match base.record().and_then(|record| record.fields.iter().find(|(field, _)| *field == name))
                {
                    Some((_, value)) => return value.clone(),
                    None if self.gives_name(base, &name) => Known::Name,
                    None if base.is_subject() && self.node_fields.contains(&name) => Known::Subject,
                    None => Known::Nothing,
                }
            }
            _ => Known::Nothing,
        };
        match base.ty.map(|id| (id, self.tree[id].kind)) {
            Some((id, TypeKind::Struct(item))) => {
                Value { known, ..self.field_type(id, &item.fields, member) }
            }
            _ => known.into(),
        }
    }

    /// Whether a field or method of a value is the operator's name.
    pub(super) fn gives_name(&self, base: &Value<'a>, member: &str) -> bool {
        let is_node = |node: &Option<TypeId>| node.zip(base.ty).is_none_or(|(node, ty)| node == ty);
        base.is_subject() && self.name_fields.get(member).is_some_and(is_node)
    }

    pub(super) fn field_type(
        &mut self,
        owner: TypeId,
        fields: &'a syn::Fields,
        member: &syn::Member,
    ) -> Value<'a> {
        let field = match member {
            syn::Member::Named(name) => fields.iter().find(|field| field.ident.as_ref() == Some(name)),
            syn::Member::Unnamed(at) => fields.iter().nth(at.index as usize),
        };
        let context = Context { self_type: Some(owner), ..Context::of(self.tree[owner].module) };
        field.map(|field| self.type_in(context, &field.ty)).unwrap_or_default()
    }

    /// The crate's functions that a method call may run.
    ///
    /// Where the receiver's type isn't known, a name that only one method of the crate has is taken for that one.
    /// A call through a trait object is never taken for a call of every implementation.
    pub(super) fn methods(&mut self, receiver: &Value<'a>, name: &str, arguments: usize) -> Vec<FunctionId> {
        if self.tree.methods_named(name).is_empty() {
            return Vec::new();
        }
        let is_standard = STANDARD_METHODS.contains(&name);
        let owner = receiver.ty.filter(|_| receiver.wraps == 0 || !is_standard);
        let own = owner.map(|id| self.tree.associated(id, name)).unwrap_or_default();
        let own: Vec<_> =
            own.iter().filter_map(Def::function).filter(|&id| self.takes(id, arguments)).collect();
        let (&[only], true) = (self.tree.methods_named(name), own.is_empty() && !is_standard) else {
            return own;
        };
        let is_trait = |id: TypeId| matches!(self.tree[id].kind, TypeKind::Trait);
        let is_concrete = receiver.wraps == 0 && receiver.ty.is_some_and(|id| !is_trait(id));
        let is_for_any_type = self.tree.self_type(self.tree[only].owner).is_none_or(is_trait);
        if (!is_concrete || is_for_any_type) && self.takes(only, arguments) { vec![only] } else { own }
    }

    /// Whether a function takes `self` and this many arguments.
    fn takes(&mut self, id: FunctionId, arguments: usize) -> bool {
        self.syntax(id).is_some_and(|(sig, _)| sig.receiver().is_some() && sig.inputs.len() == arguments + 1)
    }
}

/// Whether a type of another crate may just hold values of this one's.
pub(super) fn is_wrapper(name: &str) -> bool {
    POINTERS.contains(&name)
        || CONTAINERS.contains(&name)
        || ["Cell", "Default", "From", "Lock", "Map", "Mutex", "Result", "Set", "Vec"]
            .iter()
            .any(|end| name.ends_with(end))
}

pub(super) fn first_type_argument(segment: &syn::PathSegment) -> Option<&syn::Type> {
    let syn::PathArguments::AngleBracketed(arguments) = &segment.arguments else { return None };
    arguments.args.iter().find_map(|argument| {
        if let syn::GenericArgument::Type(inner) = argument { Some(inner) } else { None }
    })
}
