//! The types of the values that a function's body can get.
//!
//! Variables have no types here. So a method call counts for each method of that name whose type is within reach.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use opsheet_base::Result;
use opsheet_source::rust::{Def, Namespace, TypeId, TypeKind};

use syn::{Item, ReturnType, Type};

use super::functions::{Function, Methods, is_opaque};
use super::mentions::{Bodies, Mention, Mentions};
use super::shape::{SelfType, Shape};
use super::{SEND, SYNC, Solver, UNPIN, add_defined, standard};
use crate::rust::Lister;

/// What the result of one function could hold.
#[derive(Default)]
pub(super) struct Ingredients {
    /// Whether the result is the future of an `async fn` or an `async` block.
    pub(super) is_async: bool,
    pub(super) arguments: Vec<Ingredient>,
    /// What its body gets otherwise.
    pub(super) inside: Vec<Ingredient>,
    /// The digests of its body, and of each body that makes an opaque result for it.
    pub(super) digests: BTreeSet<String>,
    /// Whether it calls a function whose signature promises an auto trait.
    pub(super) met_promise: bool,
}

pub(super) struct Ingredient {
    pub(super) shape: Shape,
    /// What a reader should look for in the body.
    pub(super) name: String,
    /// The generic parameters in scope where its type is written.
    pub(super) parameters: Vec<String>,
}

/// The search through one function's body and through those that it leads to.
struct Search<'s, 'l, 'a> {
    lister: &'s mut Lister<'l, 'a>,
    solver: &'s mut Solver,
    methods: &'s Methods,
    bodies: &'s mut Bodies,
    /// The auto trait in question. A body whose signature promises it isn't read.
    of_trait: usize,
    found: Ingredients,
    /// The crate's types that a variable may have.
    reached: BTreeSet<TypeId>,
    /// The called methods of types that aren't within reach yet.
    waiting: BTreeMap<TypeId, Vec<&'s Function>>,
    /// The functions that are called, and haven't been looked at.
    pending: Vec<Function>,
    seen_functions: BTreeSet<*const syn::ItemFn>,
    seen_methods: BTreeSet<*const Function>,
}

impl Lister<'_, '_> {
    pub(super) fn ingredients(
        &mut self,
        function: &Function,
        of_trait: usize,
        methods: &Methods,
        bodies: &mut Bodies,
        solver: &mut Solver,
    ) -> Result<Ingredients> {
        let mut search = Search {
            lister: self,
            solver,
            methods,
            bodies,
            of_trait,
            found: Ingredients::default(),
            reached: BTreeSet::new(),
            waiting: BTreeMap::new(),
            pending: Vec::new(),
            seen_functions: BTreeSet::new(),
            seen_methods: BTreeSet::new(),
        };

        for ty in function.argument_types() {
            let argument = search.ingredient(function, &ty);
            search.found.arguments.push(argument);
        }
        let body = search.read_body(function)?;
        search.found.is_async = function.signature.asyncness.is_some() || body.ends_in_async_block;

        while let Some(callee) = search.pending.pop() {
            search.add_result(&callee)?;
        }
        Ok(search.found)
    }
}

impl<'s> Search<'s, '_, '_> {
    fn read_body(&mut self, function: &Function) -> Result<Rc<Mentions>> {
        let Some(block) = &function.body else { return Ok(Rc::default()) };
        let mentions = self.bodies.read(block, self.lister.tree)?;
        self.found.digests.insert(mentions.digest.clone());

        for ty in &mentions.types {
            self.add_type(function, ty);
        }
        for path in &mentions.paths {
            self.add_path(function, path);
        }
        for call in &mentions.methods {
            self.add_method_call(call);
        }
        Ok(mentions)
    }

    /// Adds what a called function returns.
    fn add_result(&mut self, callee: &Function) -> Result<()> {
        if let ReturnType::Type(_, result) = &callee.signature.output {
            self.add_type(callee, result);
        }
        if !is_opaque(&callee.signature) {
            return Ok(());
        }
        self.found.met_promise |= [SEND, SYNC, UNPIN].into_iter().any(|of_trait| callee.promises(of_trait));
        if callee.promises(self.of_trait) {
            return Ok(());
        }

        if callee.body.is_none() {
            self.add_unknown(format!("{}()", callee.name()));
        }
        if callee.signature.asyncness.is_some() {
            self.add(Shape::Standard(standard::PINNED, Vec::new()), format!("{}()", callee.name()));
        }
        for ty in callee.argument_types() {
            self.ingredient(callee, &ty);
        }
        self.read_body(callee).map(drop)
    }

    fn add_method_call(&mut self, call: &Mention) {
        let name = call.names.concat();
        let methods = self.methods.get(&name).map_or(&[][..], Vec::as_slice);
        for (owner, method) in methods {
            match owner {
                Some(owner) if !self.reached.contains(owner) => {
                    self.waiting.entry(*owner).or_default().push(method);
                }
                _ => self.call_method(method),
            }
        }

        if call.is_awaited {
            // The future may be another crate's, even if one of this crate's methods has the name.
            if !methods.iter().any(|(_, method)| is_opaque(&method.signature)) {
                self.add_unknown(format!(".{name}()"));
            }
        } else if let Some(result) = standard::result_of_method(&name, call.has_arguments) {
            self.add(Shape::Standard(result, Vec::new()), format!(".{name}()"));
        }
    }

    fn call_method(&mut self, method: &'s Function) {
        if self.seen_methods.insert(method) {
            self.pending.push(method.clone());
        }
    }

    fn add_path(&mut self, function: &Function, path: &Mention) {
        let names = &path.names;
        if function.parameters.contains(&names[0]) {
            return;
        }

        let is_type_name =
            |name: &String| name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
        match names.iter().position(is_type_name) {
            Some(position) => self.add_path_of_type(function, path, position),
            None => self.add_path_of_value(function, path),
        }
    }

    /// Adds a path such as `Rc`, `Error::Closed` or `Self::new`. `position` is that of the type's name.
    fn add_path_of_type(&mut self, function: &Function, path: &Mention, position: usize) {
        let (of_type, members) = path.names.split_at(position + 1);
        let Ok(ty) = syn::parse_str::<Type>(&of_type.join("::")) else { return };
        let member = members.last().map_or("", String::as_str);

        let written = match &function.self_type {
            Some(self_type) if of_type == ["Self"] => self_type,
            _ => &ty,
        };
        let tree = &mut *self.lister.tree;
        let id = tree.resolve_type(function.module, written);
        let is_trait = id.is_some_and(|id| matches!(tree[id].kind, TypeKind::Trait));
        if is_trait || of_type == ["Self"] && function.self_type.is_none() {
            return self.add_method_call(&Mention { names: vec![member.to_owned()], ..*path });
        }

        let methods = self.methods.get(member).into_iter().flatten();
        let called: Vec<_> = methods.filter(|(owner, _)| owner.is_some() && *owner == id).collect();
        if !called.is_empty() {
            return called.into_iter().for_each(|(_, method)| self.call_method(method));
        }

        if path.is_awaited {
            self.add_unknown(format!("{}()", path.names.join("::")));
        }
        let ingredient = self.ingredient(function, &ty);
        // A bare name that doesn't resolve is the prelude's, or is declared in the body.
        if !matches!(&ingredient.shape, Shape::Outside(name, _) if !name.contains("::")) {
            self.found.inside.push(ingredient);
        }
    }

    /// Adds a function, a constant or a variable.
    fn add_path_of_value(&mut self, function: &Function, path: &Mention) {
        for def in self.lister.tree.resolve(function.module, &path.names, Namespace::Value) {
            if let Def::Foreign(outside) = &def {
                let name = self.lister.printer(function.module).outside(outside);
                if let Some(result) = standard::result_of_function(&name) {
                    self.add(Shape::Standard(result, Vec::new()), format!("{name}()"));
                } else if path.is_awaited
                    || path.is_called && outside.len() > 1 && !standard::is_standard(&name)
                {
                    self.add_unknown(format!("{name}()"));
                }
                continue;
            }

            let Some(definition) = self.lister.exports.definition(&def) else { continue };
            match definition.item {
                Item::Fn(callee) if self.seen_functions.insert(callee) => {
                    self.pending.push(Function::new(definition.module, &callee.sig, Some(&callee.block)));
                }
                Item::Const(syn::ItemConst { ty, .. }) | Item::Static(syn::ItemStatic { ty, .. }) => {
                    self.add_type(&Function { module: definition.module, ..function.clone() }, ty);
                }
                _ => {}
            }
        }
    }

    fn add_type(&mut self, function: &Function, ty: &Type) {
        let ingredient = self.ingredient(function, ty);
        self.found.inside.push(ingredient);
    }

    fn add_unknown(&mut self, name: String) {
        self.add(Shape::Outside(name.clone(), Vec::new()), name);
    }

    fn add(&mut self, shape: Shape, name: String) {
        self.found.inside.push(Ingredient { shape, name, parameters: Vec::new() });
    }

    /// Resolves a type that is written in a function. It and the types of its fields come within reach.
    fn ingredient(&mut self, function: &Function, ty: &Type) -> Ingredient {
        let self_type = function.self_type.as_ref().map_or(SelfType::Unknown, SelfType::Written);
        let mut printer = self.lister.printer(function.module);
        let shape = printer.shape(ty, &function.parameters, self_type);
        let name = printer.ty(ty);

        let mut types = Vec::new();
        add_defined(&shape, &mut types);
        self.lister.define(types.clone(), self.solver);
        while let Some(id) = types.pop() {
            if self.reached.insert(id) {
                self.solver.definitions[&id].add_used(&mut types);
                for method in self.waiting.remove(&id).unwrap_or_default() {
                    self.call_method(method);
                }
            }
        }
        Ingredient { shape, name, parameters: function.parameters.clone() }
    }
}
