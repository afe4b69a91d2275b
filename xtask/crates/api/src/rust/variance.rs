//! Which parameters of a type can't be shortened, and which must outlive it, by all of its fields.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_source::rust::{Def, ModuleId, Namespace, TypeId, last_segment, segments, source_text};
use syn::{GenericArgument, PathArguments, ReturnType, Type, TypeParamBound};

use super::Lister;
use super::auto::parts;
use super::syntax::name;
use crate::facts::{DROPS, INVARIANT};

/// The standard types that let what they hold be replaced.
const MUTABLE: &str = "AtomicPtr Cell Cow IterMut LazyLock Mutex MutexGuard OnceCell OnceLock Receiver RefCell RefMut RwLock \
    RwLockWriteGuard Sender SyncSender UnsafeCell";
/// The standard types that don't drop what they hold.
const FORGETTING: [&str; 3] = ["ManuallyDrop", "MaybeUninit", "NonNull"];

/// How a parameter is held.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Use {
    is_invariant: bool,
    /// Whether a destructor of the crate may look at it.
    is_dropped: bool,
}

/// Where a type appears in a field.
#[derive(Clone, Copy)]
struct Position {
    usage: Use,
    /// Whether it is dropped with the field, and so isn't behind a reference.
    is_owned: bool,
}

/// Goes through the fields of one type.
struct Walk<'w, 'l, 'a> {
    lister: &'w mut Lister<'l, 'a>,
    known: &'w BTreeMap<TypeId, Vec<Use>>,
    module: ModuleId,
    parameters: Vec<String>,
    uses: Vec<Use>,
    /// The crate's types that the fields refer to.
    referenced: Vec<TypeId>,
}

impl Lister<'_, '_> {
    pub(super) fn add_variance(&mut self) {
        let mut known = BTreeMap::new();
        let mut users = BTreeMap::<_, BTreeSet<_>>::new();
        let mut pending: BTreeSet<_> = self.types.iter().map(|&(id, _)| id).collect();
        while let Some(id) = pending.pop_last() {
            let (uses, referenced) = self.uses(id, &known);
            for other in referenced {
                if users.entry(other).or_default().insert(id) && !known.contains_key(&other) {
                    pending.insert(other);
                }
            }
            if known.insert(id, uses.clone()) != Some(uses) {
                pending.extend(users.get(&id).into_iter().flatten());
            }
        }

        for &(id, position) in &self.types {
            let parameters =
                self.tree[id].generics.into_iter().flat_map(|generics| &generics.params).map(name);
            let uses: Vec<_> = parameters.zip(&known[&id]).collect();
            let has_drop = self.has_impl(id, "Drop");
            for key in [INVARIANT, DROPS] {
                let applies = |usage: &Use| {
                    if key == INVARIANT { usage.is_invariant } else { usage.is_dropped && !has_drop }
                };
                let names: Vec<_> =
                    uses.iter().filter(|(_, usage)| applies(usage)).map(|(name, _)| &**name).collect();
                if !names.is_empty() {
                    self.items[position].facts.insert(key.to_owned(), names.join(", "));
                }
            }
        }
    }

    /// Whether an `impl` of a trait is written for a type.
    pub(super) fn has_impl(&self, id: TypeId, of_trait: &str) -> bool {
        let mut traits =
            self.tree[id].impls.iter().filter_map(|&block| self.tree[block].item.trait_.as_ref());
        traits.any(|(path, _)| last_segment(path) == of_trait)
    }

    fn uses(&mut self, id: TypeId, known: &BTreeMap<TypeId, Vec<Use>>) -> (Vec<Use>, Vec<TypeId>) {
        let Some((generics, fields)) =
            self.exports.definition(&Def::Type(id)).and_then(|definition| parts(definition.item))
        else {
            return Default::default();
        };

        let parameters: Vec<_> = generics.params.iter().map(name).collect();
        let uses = vec![Use { is_invariant: false, is_dropped: self.has_impl(id, "Drop") }; parameters.len()];
        let mut walk = Walk {
            module: self.tree[id].module,
            lister: self,
            known,
            parameters,
            uses,
            referenced: Vec::new(),
        };

        if !generics.params.is_empty() {
            for field in fields {
                walk.ty(field, Position { usage: Use::default(), is_owned: true });
            }
        }
        (walk.uses, walk.referenced)
    }
}

impl Position {
    fn inside(self, usage: Use) -> Self {
        let is_dropped = self.usage.is_dropped || self.is_owned && usage.is_dropped;
        Self {
            usage: Use { is_invariant: self.usage.is_invariant || usage.is_invariant, is_dropped },
            ..self
        }
    }

    fn invariant_if(self, is_invariant: bool) -> Self {
        self.inside(Use { is_invariant, is_dropped: false })
    }

    fn borrowed(self) -> Self {
        Self { is_owned: false, ..self }
    }
}

impl Walk<'_, '_, '_> {
    fn mark(&mut self, name: &str, at: Position) {
        if let Some(position) = self.parameters.iter().position(|parameter| parameter == name) {
            self.uses[position].is_invariant |= at.usage.is_invariant;
            self.uses[position].is_dropped |= at.usage.is_dropped;
        }
    }

    fn ty(&mut self, ty: &Type, at: Position) {
        match ty {
            Type::Array(syn::TypeArray { elem, .. })
            | Type::Slice(syn::TypeSlice { elem, .. })
            | Type::Group(syn::TypeGroup { elem, .. })
            | Type::Paren(syn::TypeParen { elem, .. }) => self.ty(elem, at),
            Type::Tuple(tuple) => tuple.elems.iter().for_each(|part| self.ty(part, at)),
            Type::Ptr(pointer) => {
                let is_mutable = source_text(&pointer.mutability) == "mut";
                self.ty(&pointer.elem, at.borrowed().invariant_if(is_mutable));
            }
            Type::Reference(reference) => {
                if let Some(lifetime) = &reference.lifetime {
                    self.mark(&lifetime.to_string(), at);
                }
                self.ty(&reference.elem, at.borrowed().invariant_if(reference.mutability.is_some()));
            }
            Type::FnPtr(function) => {
                function.inputs.iter().for_each(|input| self.ty(&input.ty, at.borrowed().invariant_if(true)));
                self.output(&function.output, at.borrowed());
            }
            Type::TraitObject(object) => object.bounds.iter().for_each(|bound| self.bound(bound, at)),
            Type::Path(path) => {
                if let Some(qualified) = &path.qself {
                    self.ty(&qualified.ty, at.invariant_if(true));
                }
                self.path(&path.path, at.invariant_if(path.qself.is_some()));
            }
            _ => {}
        }
    }

    fn output(&mut self, output: &ReturnType, at: Position) {
        if let ReturnType::Type(_, ty) = output {
            self.ty(ty, at);
        }
    }

    /// Whatever is behind `dyn` may have a destructor.
    fn bound(&mut self, bound: &TypeParamBound, at: Position) {
        let at = at.inside(Use { is_invariant: false, is_dropped: true });
        match bound {
            TypeParamBound::Lifetime(lifetime) => self.mark(&lifetime.to_string(), at),
            TypeParamBound::Trait(bound) => self.path(&bound.path, at.invariant_if(true)),
            _ => {}
        }
    }

    fn path(&mut self, path: &syn::Path, at: Position) {
        let names = segments(path);
        self.mark(&names[0], at.invariant_if(names.len() > 1));
        if names[0] == "Self" {
            for name in self.parameters.clone() {
                self.mark(&name, at);
            }
        }

        let arguments = match path.segments.last().map(|last| &last.arguments) {
            Some(PathArguments::AngleBracketed(list)) => &list.args,
            Some(PathArguments::Parenthesized(call)) => {
                call.inputs.iter().for_each(|input| self.ty(&input.ty, at));
                return self.output(&call.output, at);
            }
            _ => return,
        };

        let meaning = self.lister.tree.resolve(self.module, &names, Namespace::Type);
        let last = match meaning.first() {
            Some(Def::Foreign(outside)) => outside.last().cloned().unwrap_or_default(),
            _ => last_segment(path),
        };

        let (uses, at) = match meaning.first() {
            Some(&Def::Type(id)) if self.lister.exports.definition(&Def::Type(id)).is_some() => {
                self.referenced.push(id);
                (self.known.get(&id).map_or(&[][..], Vec::as_slice), at)
            }
            _ if FORGETTING.contains(&&*last) => (&[][..], at.borrowed()),
            _ => (&[][..], at.invariant_if(MUTABLE.split_whitespace().any(|name| name == last))),
        };

        for (position, argument) in arguments.iter().enumerate() {
            let inner = at.inside(uses.get(position).copied().unwrap_or_default());
            match argument {
                // That of a guard or an iterator only says how long it is borrowed.
                GenericArgument::Lifetime(_)
                    if MUTABLE.split_whitespace().any(|name| name == last) && uses.is_empty() => {}
                GenericArgument::Lifetime(lifetime) => self.mark(&lifetime.to_string(), inner),
                GenericArgument::Type(ty) | GenericArgument::AssocType(syn::AssocType { ty, .. }) => {
                    self.ty(ty, inner);
                }
                _ => {}
            }
        }
    }
}
