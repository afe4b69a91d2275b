//! Looks up the fields and methods of values, and the trait methods through which the runtime calls an object.

use std::rc::Rc;
use std::sync::LazyLock;

use opsheet_engine::{Absence, Function, Kind, Member, Record, Signature, Value};
use opsheet_source::rust::{Def, FunctionId, Impl, Namespace, Owner, Tree, TypeId, TypeKind, segments};
use rustc_hash::FxHashSet;
use syn::{Expr, GenericArgument};

use super::frontend::{Item, Rust};
use super::syntax::literal;
use super::types::{self, SELF_TYPE, is_parameter, parameter_name, self_arguments};
use crate::language::RunMethod;
use crate::read::Detail;
use crate::registry::lists;

/// Methods of the standard library. One of these on a value of unknown type is probably not the crate's own.
static STANDARD_METHODS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    "abs add all and and_then any append as_bytes as_deref as_mut as_ref as_slice as_str \
    borrow build chain chunks clear clone cloned cmp collect contains copied count deref div drain entry eq exp expect \
    extend fill filter find first flatten flush fmt fold for_each get get_mut hash index insert into into_iter is_empty \
    iter iter_mut join keys last len lock map max min mul neg next not ok or parse pop position pow product push read \
    remove replace reserve resize retain rev reverse set skip sort split split_at sqrt sub sum swap take to_owned \
    to_string to_vec transpose truncate try_into unwrap values write zip".split(' ').collect()
});

/// Traits that say nothing about what an operator can do. Their methods are followed only where they are called.
const STANDARD_TRAITS: &str = "AsMut AsRef Borrow Clone Debug Default Deref DerefMut Deserialize Display Drop Eq Error \
    Extend From FromIterator FromStr Hash Index IndexMut Into IntoIterator Ord PartialEq PartialOrd Serialize TryFrom \
    TryInto";

/// A trait with this many implementations may be that of operators.
const MIN_FAMILY: usize = 10;

impl Rust<'_, '_> {
    pub(super) fn field(&mut self, object: &Value, name: &str) -> Member {
        let Some(id) = object.symbol().map(|symbol| self.type_id(symbol)) else { return Member::Missing };
        let TypeKind::Struct(item) = self.tree[id].kind else { return Member::Missing };

        let key = (id, name.to_owned());
        if !self.field_types.contains_key(&key) {
            let value = self.field_type(id, &item.fields, name);
            self.field_types.insert(key.clone(), value);
        }
        Member::Value(self.field_types[&key].clone())
    }

    pub(super) fn field_type(&mut self, owner: TypeId, fields: &syn::Fields, name: &str) -> Value {
        let field = match name.parse() {
            Ok(position) => fields.iter().nth(position),
            Err(_) => fields.iter().find(|field| field.ident.as_ref().is_some_and(|ident| ident == name)),
        };
        let Some(field) = field else { return Value::default() };

        let generics = Vec::from_iter(self.tree[owner].generics);
        let module = self.tree[owner].module;
        types::value_of(self.tree, module, &generics, Some(owner), &field.ty)
    }

    /// Looks up `Type::name`.
    pub(super) fn associated(&mut self, ty: &Value, name: &str) -> Member {
        let Some(id) = ty.symbol().map(|symbol| self.type_id(symbol)) else { return Member::Missing };
        let defs = self.tree.descend(vec![Def::Type(id)], &[name.to_owned()], Namespace::Value);
        match defs[..] {
            // The type that implements the trait may have a value of its own.
            [Def::Constant(_)] if matches!(self.tree[id].kind, TypeKind::Trait) => Member::Missing,
            [Def::Constant(constant)] => Member::Constant(self.number(Item::Constant(constant))),
            _ => self.bound(defs.iter().filter_map(Def::function).collect(), ty, None),
        }
    }

    pub(super) fn method(&mut self, receiver: &Value, name: &str, arguments: usize) -> Member {
        let functions = self.methods(receiver, name, arguments);
        self.bound(functions, receiver, Some(receiver))
    }

    /// The crate's functions that a method call may run.
    ///
    /// If the receiver's type is unknown and only one method of the crate has this name, that method is assumed. A call
    /// through a trait object is never treated as a call of every implementation.
    pub(super) fn methods(&mut self, receiver: &Value, name: &str, arguments: usize) -> Vec<FunctionId> {
        if self.tree.methods_named(name).is_empty() && self.tree.postponed_members(name) == 0 {
            return Vec::new();
        }

        let is_standard = STANDARD_METHODS.contains(name);
        let is_wrapped = receiver.ty.as_ref().is_some_and(|ty| ty.wraps > 0);
        let ty = receiver.symbol().map(|symbol| self.type_id(symbol));
        let owner = if is_wrapped && is_standard { None } else { ty };
        let mut found: Vec<_> = owner
            .iter()
            .flat_map(|&id| self.tree.associated(id, name))
            .filter_map(|def| def.function())
            .collect();
        found.retain(|&id| self.takes(id, arguments));
        if !found.is_empty() || is_standard {
            return found;
        }

        match self.tree.postponed_members(name) {
            0 => {}
            1 => self
                .tree
                .expand_all_impls(|_, postponed| postponed.members().iter().any(|member| member == name)),
            _ => return found,
        }

        let mut named = self.tree.methods_named(name).to_vec();
        if named.len() > 1 {
            named.retain(|&id| self.tree.is_in_main_crate(self.tree[id].module));
        }
        let [only] = named[..] else { return found };

        let is_trait = |id: TypeId| matches!(self.tree[id].kind, TypeKind::Trait);
        let is_concrete = !is_wrapped && ty.is_some_and(|id| !is_trait(id));
        let is_for_any_type = self.tree.self_type(self.tree[only].owner).is_none_or(is_trait);
        if (!is_concrete || is_for_any_type) && self.takes(only, arguments) { named } else { found }
    }

    /// Whether a function takes `self` and this many arguments.
    fn takes(&mut self, id: FunctionId, arguments: usize) -> bool {
        self.syntax(id).is_some_and(|(sig, _)| sig.receiver().is_some() && sig.inputs.len() == arguments + 1)
    }

    /// Keeps the functions that apply to a value's type, and binds each to the receiver or to that type.
    fn bound(&mut self, mut functions: Vec<FunctionId>, owner: &Value, receiver: Option<&Value>) -> Member {
        let arguments = owner.ty.as_ref().map_or(&[][..], |ty| &ty.arguments);
        functions.retain(|&id| self.is_for(id, arguments));
        if functions.is_empty() {
            return Member::Missing;
        }

        let bound = functions.into_iter().map(|id| {
            let mut function = self.function(id);
            match receiver {
                Some(receiver) => function.positional.push(receiver.clone()),
                None => {
                    function.named.push((SELF_TYPE.into(), Value { kind: Kind::Type, ty: owner.ty.clone() }));
                }
            }
            function
        });
        Member::Functions(bound.collect())
    }

    /// Whether a method's `impl` may be for a type with these generic arguments.
    fn is_for(&mut self, method: FunctionId, arguments: &[Value]) -> bool {
        let Some(Owner::Impl(block)) = self.tree[method].owner else { return true };
        let Impl { module, item, .. } = self.tree[block];
        self_arguments(item).zip(arguments).all(|(written, given)| {
            let mut parameters = item.generics.params.iter().filter_map(parameter_name);
            match (written, given.ty.as_deref()) {
                _ if parameters.any(|name| is_parameter(written, name)) => true,
                (GenericArgument::Type(written), Some(ty)) if ty.wraps == 0 => {
                    let expected = self.tree.resolve_type(module, written).map(TypeId::index);
                    expected.zip(ty.symbol).is_none_or(|(expected, symbol)| expected == symbol.0)
                }
                (GenericArgument::Const(Expr::Lit(constant)), None) if given.kind != Kind::Unknown => {
                    literal(&constant.lit, None) == *given
                }
                _ => true,
            }
        })
    }

    pub(super) fn read_signature(&mut self, id: FunctionId) -> Option<Signature> {
        let (sig, _) = self.syntax(id)?;
        let changes_receiver = sig.receiver().is_some_and(is_mutable_reference);
        let syn::ReturnType::Type(_, written) = &sig.output else {
            return Some(Signature { changes_receiver, ..Signature::default() });
        };

        let layers: Vec<_> = types::layers(written).take(2).collect();
        let absence = match &layers.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["Option", ..] => Absence::None(0),
            [outer, "Option"] if outer.ends_with("Result") => Absence::None(1),
            [outer, ..] if outer.ends_with("Result") => Absence::Fails,
            _ => Absence::Unstated,
        };
        Some(Signature { result: self.type_in(id, written).ty, absence, changes_receiver })
    }

    /// Some value of a type that is written in a function's signature.
    pub(super) fn type_in(&mut self, id: FunctionId, written: &syn::Type) -> Value {
        let inner = self.syntax(id).map(|(sig, _)| &sig.generics);
        let function = &self.tree[id];
        let outer = if let Some(Owner::Impl(block)) = function.owner {
            Some(&self.tree[block].item.generics)
        } else {
            None
        };

        let generics: Vec<_> = inner.into_iter().chain(outer).collect();
        let owner = self.tree.self_type(function.owner);
        types::value_of(self.tree, self.tree[id].module, &generics, owner, written)
    }

    /// Returns the trait methods through which the runtime calls an object. Those without `self` count only if it is
    /// registered.
    pub(super) fn methods_run_on(&mut self, object: &Value, is_registered: bool) -> Vec<RunMethod> {
        let Some(id) = object.symbol().map(|symbol| self.type_id(symbol)) else { return Vec::new() };
        let mut record =
            if let Kind::Record(record) = &object.kind { Record::clone(record) } else { Record::default() };
        // An assignment to `.0` is to a struct's or a tuple's field, and never to a variant's.
        let is_variant = record.variant.is_some() && matches!(self.tree[id].kind, TypeKind::Enum(_));
        let is_fixed =
            |name: &str| is_variant && name.parse::<usize>().is_ok() || !self.tree.may_change(name);
        record.fields.retain(|(name, value)| value.printed().is_none() || is_fixed(name));
        record.is_node = true;
        let receiver = Value { ty: object.ty.clone(), ..record.into() };

        let mut found = Vec::new();
        for &method in &*self.trait_methods(id, is_registered) {
            let has_receiver = self.syntax(method).is_some_and(|(sig, _)| sig.receiver().is_some());
            if !has_receiver && !is_registered {
                continue;
            }
            let passed = if has_receiver { Some(&receiver) } else { None };
            let Member::Functions(bound) = self.bound(vec![method], &receiver, passed) else { continue };

            let name = self.tree[method].name.clone();
            let run = |function: Function| RunMethod { function, name: name.clone(), has_receiver };
            found.extend(bound.into_iter().map(run));
        }
        found
    }

    pub(super) fn trait_methods(&mut self, id: TypeId, is_registered: bool) -> Rc<[FunctionId]> {
        if let Some(known) = self.followed_methods.get(&(id, is_registered)) {
            return Rc::clone(known);
        }

        let listed = self.request.registry.schema.code.traits.as_ref();
        self.tree.expand_impls(id, |tree, postponed| {
            let (Some(provider), Some(_)) = (postponed.provider, listed) else { return true };
            let mut names =
                postponed.members().iter().chain(tree[provider].members.iter().map(|(name, _)| name));
            names.any(|name| {
                lists(listed, || method_path(tree, provider, postponed.trait_path().to_vec(), name))
            })
        });

        let mut methods = Vec::new();
        let mut inherited = Vec::new();
        for block in self.tree[id].impls.iter().map(|&block| &self.tree[block]) {
            let Some(provider) = block.of_trait.map(|id| &self.tree[id]) else { continue };
            let is_default = listed.is_none()
                && !STANDARD_TRAITS.split(' ').any(|known| known == provider.name)
                && (is_registered || self.may_be_called_unseen(id, block));
            let followed = |(name, def): &(String, Def)| {
                let is_followed = is_default || lists(listed, || self.trait_method_path(block, name));
                if is_followed { def.function() } else { None }
            };
            methods.extend(block.members.iter().filter_map(followed));
            let provided = provider
                .members
                .iter()
                .filter(|(name, _)| block.members.iter().all(|(overridden, _)| overridden != name));
            inherited.extend(provided.filter_map(followed));
        }

        inherited.retain(|&method| self.syntax(method).is_some_and(|(_, body)| !only_fails(body)));
        methods.extend(inherited);
        Rc::clone(self.followed_methods.entry((id, is_registered)).or_insert(methods.into()))
    }

    /// Whether the runtime may call a trait's methods on an object that an operator builds, by a call that isn't followed.
    ///
    /// Tensors and a library's iterators have many traits, whose methods run only where an operator calls them.
    fn may_be_called_unseen(&self, id: TypeId, block: &Impl<'_>) -> bool {
        let Some(provider) = block.of_trait else { return false };
        let is_tensor = ["Array", "Tensor"].iter().any(|ending| self.tree[id].name.ends_with(ending));
        // Arithmetic calls the standard library's traits, and a verdict would rather be unsure.
        let is_called_by_name = is_tensor
            && matches!(self.tree[provider].kind, TypeKind::Trait)
            && self.request.detail != Detail::Verdicts;
        let is_own = self.tree.is_in_main_crate(self.tree[id].module) && !is_called_by_name;
        if is_own || self.tree.is_dynamic(&self.tree[provider].name) {
            return true;
        }

        // An enum may pass a call on to any of a family of operators.
        let is_beside =
            |other: &&Impl<'_>| other.of_trait == Some(provider) && !self.tree.is_in_main_crate(other.module);
        matches!(self.tree[provider].kind, TypeKind::Trait)
            && self.tree.impls().iter().filter(is_beside).count() >= MIN_FAMILY
    }

    pub(super) fn trait_method_path(&self, block: &Impl<'_>, method: &str) -> Vec<String> {
        let Some((provider, (written, _))) = block.of_trait.zip(block.item.trait_.as_ref()) else {
            return Vec::new();
        };
        method_path(self.tree, provider, segments(written), method)
    }
}

/// The path of a trait, and then a method's name. Another crate's trait has the path that is written.
fn method_path(tree: &Tree<'_>, provider: TypeId, written: Vec<String>, method: &str) -> Vec<String> {
    let provider = &tree[provider];
    let mut path = written;
    path.pop();
    if !matches!(provider.kind, TypeKind::Foreign) {
        path = tree.module_path(provider.module);
    }
    path.extend([provider.name.clone(), method.to_owned()]);
    path
}

pub(super) fn is_mutable_reference(receiver: &syn::Receiver) -> bool {
    !matches!(receiver.kind, syn::ReceiverKind::Value | syn::ReceiverKind::Reference(_, _, None))
}

/// A provided method that only fails marks an ability that the type doesn't claim to have.
fn only_fails(body: &syn::Block) -> bool {
    match &body.stmts[..] {
        [
            syn::Stmt::Macro(syn::StmtMacro { mac, .. })
            | syn::Stmt::Expr(Expr::Macro(syn::ExprMacro { mac, .. }), _),
        ] => {
            let name = opsheet_source::rust::last_segment(&mac.path);
            ["bail", "panic", "todo", "unimplemented"].contains(&&*name)
        }
        [syn::Stmt::Expr(Expr::Call(call), None)] => {
            matches!(&*call.func, Expr::Path(path) if path.path.is_ident("Err"))
        }
        _ => false,
    }
}
