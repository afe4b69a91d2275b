//! The types of the values that a function's body can get.
//!
//! Variables have no types here. So a method call counts for each method of that name whose type is within reach.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use opsheet_base::Result;
use opsheet_source::rust::{Def, Namespace, TypeId, TypeKind};
use syn::{Item, ReturnType, Type};

use super::functions::{Function, Methods, is_opaque};
use super::mentions::{Bodies, Ending, Mention};
use super::shape::{SelfType, Shape};
use super::{OF_RESULTS, Solver, add_defined, standard};
use crate::facts::AWAITED;
use crate::prelude::is_everywhere;
use crate::rust::Lister;

/// What the result of one function could hold.
#[derive(Default)]
pub(super) struct Ingredients {
    pub(super) ending: Ending,
    pub(super) arguments: Vec<Ingredient>,
    /// The values that its body makes, or gets from calls.
    pub(super) values: Vec<Ingredient>,
    /// The calls of other crates' code, whose results have unknown types.
    pub(super) unknown_calls: BTreeSet<String>,
    /// The digests of its body, and of each body that makes an opaque result for it.
    pub(super) digests: BTreeSet<String>,
    /// Whether the search for another auto trait would differ, because a called function promises one.
    pub(super) depends_on_trait: bool,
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
    /// The names of the methods that are called, and of those that are awaited.
    called_names: BTreeSet<String>,
    awaited_names: BTreeSet<String>,
    /// The called methods of types that aren't within reach yet.
    waiting: BTreeMap<TypeId, Vec<Rc<Function>>>,
    /// The functions that are called, and haven't been looked at.
    pending: Vec<Rc<Function>>,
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
            called_names: BTreeSet::new(),
            awaited_names: BTreeSet::new(),
            waiting: BTreeMap::new(),
            pending: Vec::new(),
            seen_functions: BTreeSet::new(),
            seen_methods: BTreeSet::new(),
        };

        for ty in function.argument_types() {
            let argument = search.resolve(function, &ty);
            search.reach(&argument.shape);
            search.found.arguments.push(argument);
        }
        search.found.ending = search.read_body(function)?;

        while let Some(callee) = search.pending.pop() {
            search.add_result(&callee)?;
        }
        search.add_unknown_futures();
        Ok(search.found)
    }
}

impl Search<'_, '_, '_> {
    fn read_body(&mut self, function: &Function) -> Result<Ending> {
        let Some(block) = &function.body else { return Ok(Ending::Other) };
        let mentions = self.bodies.read(block, self.lister.tree)?;
        self.found.digests.insert(mentions.digest.clone());

        for ty in &mentions.types {
            self.add_type(function, ty);
        }
        for path in &mentions.paths {
            self.add_path(function, path);
        }
        for call in &mentions.methods {
            self.add_method_call(&call.names[0], call);
        }
        if mentions.macros.contains("format_args") {
            self.add_type(function, &syn::parse_quote!(::std::fmt::Arguments));
        }
        Ok(mentions.ending)
    }

    /// Adds what a called function returns.
    fn add_result(&mut self, callee: &Function) -> Result<()> {
        if let ReturnType::Type(_, result) = &callee.signature.output {
            self.add_type(callee, result);
        }
        if !is_opaque(&callee.signature) {
            return Ok(());
        }
        self.found.depends_on_trait |= OF_RESULTS.into_iter().any(|of_trait| callee.promises(of_trait));
        if callee.promises(self.of_trait) {
            return Ok(());
        }

        for ty in callee.argument_types() {
            self.add_type(callee, &ty);
        }
        let name = format!("{}()", callee.name());
        if callee.body.is_none() {
            self.found.unknown_calls.insert(name.clone());
        }
        if self.read_body(callee)? == Ending::AsyncBlock || callee.signature.asyncness.is_some() {
            self.add_standard(standard::PINNED, name);
        }
        Ok(())
    }

    fn add_method_call(&mut self, name: &str, call: &Mention) {
        let name = name.trim_start_matches("r#");
        if call.is_awaited {
            self.awaited_names.insert(name.to_owned());
        } else if let Some(result) = standard::result_of_method(name, call.has_arguments) {
            self.add_standard(result, format!(".{name}()"));
        }

        if !self.called_names.insert(name.to_owned()) {
            return;
        }
        for (owner, method) in self.methods.get(name).into_iter().flatten() {
            match owner {
                Some(owner) if !self.reached.contains(owner) => {
                    self.waiting.entry(*owner).or_default().push(Rc::clone(method));
                }
                _ => self.call_method(method),
            }
        }
    }

    /// An awaited method is another crate's if no type within reach has one of that name.
    fn add_unknown_futures(&mut self) {
        for name in &self.awaited_names {
            let mut methods = self.methods.get(name).into_iter().flatten();
            if !methods.any(|(_, method)| self.seen_methods.contains(&Rc::as_ptr(method))) {
                self.found.unknown_calls.insert(format!(".{name}(){AWAITED}"));
            }
        }
    }

    fn call_method(&mut self, method: &Rc<Function>) {
        if self.seen_methods.insert(Rc::as_ptr(method)) {
            self.pending.push(Rc::clone(method));
        }
    }

    fn add_path(&mut self, function: &Function, path: &Mention) {
        let names: Vec<_> = path.names.iter().map(|name| name.trim_start_matches("r#").to_owned()).collect();
        if names[0] == "async" {
            return self.add_standard(standard::PINNED, "async".to_owned());
        }
        if function.parameters.contains(&names[0]) {
            return;
        }

        // A last name in capitals is a constant's.
        let is_type_name = |position: &usize| {
            let name = &names[*position];
            name.starts_with(char::is_uppercase)
                && (position + 1 < names.len() || name.contains(char::is_lowercase))
        };
        let type_position = (0..names.len()).find(is_type_name);
        if let Some(position) = type_position {
            self.add_path_of_type(function, path, position);
        }

        for def in self.lister.tree.resolve(function.module, &names, Namespace::Value) {
            match def {
                Def::Foreign(outside) if type_position.is_none() => {
                    self.add_foreign_call(function, path, &outside);
                }
                Def::Type(id) | Def::Variant(id, _) => {
                    let shape = Shape::Defined(id, Vec::new(), String::new());
                    let name = self.lister.printer(function.module).local_type(id);
                    self.add(Ingredient { shape, name, parameters: Vec::new() });
                }
                def => self.add_item(&def),
            }
        }
    }

    /// Adds a path such as `Rc`, `Error::Closed` or `Self::new`. `position` is that of the type's name.
    fn add_path_of_type(&mut self, function: &Function, path: &Mention, position: usize) {
        let (of_type, members) = path.names.split_at(position + 1);
        let is_in_prelude = |name: &str| is_everywhere(name) || ["Some", "None", "Ok", "Err"].contains(&name);
        if matches!(of_type, [name] if is_in_prelude(name)) {
            return;
        }
        let Ok(ty) = syn::parse_str::<Type>(&of_type.join("::")) else { return };
        let member = members.last().map_or("", String::as_str);

        let is_self = of_type == ["Self"];
        let written = if is_self { function.self_type.as_ref() } else { Some(&ty) };
        let tree = &mut *self.lister.tree;
        let id = written.and_then(|written| tree.resolve_type(function.module, written));
        if written.is_none() || id.is_some_and(|id| matches!(tree[id].kind, TypeKind::Trait)) {
            return self.add_method_call(member, path);
        }

        let mut has_own_method = false;
        for (owner, method) in self.methods.get(member).into_iter().flatten() {
            if owner.is_none() || *owner == id {
                self.call_method(method);
                has_own_method |= owner.is_some();
            }
        }
        if has_own_method {
            return;
        }

        if path.is_awaited {
            self.found.unknown_calls.insert(format!("{}(){AWAITED}", path.names.join("::")));
        }
        let ingredient = self.resolve(function, &ty);
        // A name that resolves to no path is a variant, or is declared in the body.
        if !matches!(&ingredient.shape, Shape::Outside(name, _) if !name.contains("::")) {
            self.add(ingredient);
        }
    }

    /// Adds a call of another crate's function. A name without a path is a variable, unless a glob may have imported it.
    fn add_foreign_call(&mut self, function: &Function, path: &Mention, outside: &[String]) {
        let mut printer = self.lister.printer(function.module);
        let mut name = printer.outside(outside);
        if outside.len() == 1 && path.is_called {
            name = printer.through_globs(&name);
        }

        if let Some(result) = standard::result_of_function(&name) {
            self.add_standard(result, format!("{name}()"));
        } else if !standard::is_standard(&name) && (path.is_awaited || path.is_called && name.contains("::"))
        {
            self.found
                .unknown_calls
                .insert(format!("{name}(){}", if path.is_awaited { AWAITED } else { "" }));
        }
    }

    /// Adds one of the crate's functions, constants or statics.
    fn add_item(&mut self, def: &Def) {
        let Some(definition) = self.lister.exports.definition(def) else { return };
        let function = match definition.item {
            Item::Fn(callee) if self.seen_functions.insert(callee) => {
                Function::new(definition.module, &callee.sig, Some(&callee.block))
            }
            Item::Const(syn::ItemConst { ident, ty, .. })
            | Item::Static(syn::ItemStatic { ident, ty, .. }) => {
                Function::of_constant(definition.module, ident, ty)
            }
            _ => return,
        };
        self.pending.push(Rc::new(function));
    }

    fn add_type(&mut self, function: &Function, ty: &Type) {
        let ingredient = self.resolve(function, ty);
        self.add(ingredient);
    }

    fn add_standard(&mut self, rule: standard::Rule, name: String) {
        self.add(Ingredient { shape: Shape::Standard(rule, Vec::new()), name, parameters: Vec::new() });
    }

    fn add(&mut self, ingredient: Ingredient) {
        self.reach(&ingredient.shape);
        self.found.values.push(ingredient);
    }

    /// Resolves a type that is written in a function.
    fn resolve(&mut self, function: &Function, ty: &Type) -> Ingredient {
        let self_type = function.self_type.as_ref().map_or(SelfType::Unknown, SelfType::Written);
        let mut printer = self.lister.printer(function.module);
        let shape = printer.shape(ty, &function.parameters, self_type);
        Ingredient { shape, name: printer.ty(ty), parameters: function.parameters.clone() }
    }

    /// Brings the crate's types in a shape within reach, with the types of their fields.
    fn reach(&mut self, shape: &Shape) {
        let mut types = Vec::new();
        add_defined(shape, &mut types);
        self.lister.define(types.clone(), self.solver);

        while let Some(id) = types.pop() {
            if self.reached.insert(id) {
                self.solver.definitions[&id].add_used(&mut types);
                for method in self.waiting.remove(&id).unwrap_or_default() {
                    self.call_method(&method);
                }
            }
        }
    }
}
