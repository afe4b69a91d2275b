//! Follows inheritance: a class's ancestors, which of them has an attribute, and the methods through which it is used.

use std::collections::BTreeSet;
use std::ptr;
use std::rc::Rc;

use opsheet_engine::{Function, Kind, Member, Record, Value};
use opsheet_source::python::Item;
use opsheet_source::python::ast::visitor::{self, Visitor};
use opsheet_source::python::ast::{self, Expr, Stmt};
use rustc_hash::FxHashSet;

use super::definitions::{Ancestor, Class, Definition, Entity, Variable};
use super::frontend::Python;
use super::syntax::is_decorated;
use crate::language::RunMethod;

/// Further ancestors of a base are left out. Only a class that inherits from itself would have so many.
const MAX_ANCESTORS: usize = 200;

impl<'a> Python<'_, 'a> {
    /// The class and those that it inherits from, in the order in which Python looks for an attribute: depth first,
    /// with a shared base after all that have it.
    pub(super) fn ancestors(&mut self, class: Class<'a>) -> Rc<[Ancestor<'a>]> {
        if let Some(known) = self.ancestry.get(&ptr::from_ref(class.definition)) {
            return Rc::clone(known);
        }

        self.ancestry.insert(class.definition, Rc::default());

        let mut all = vec![Ancestor::Local(class)];
        for base in class.definition.bases() {
            let inherited = match self.resolve_aliases(class.module, base) {
                Some(Item::Class(module, definition)) => self.ancestors(Class { module, definition }),
                Some(Item::External(name)) => [Ancestor::External(name)].into(),
                _ => continue,
            };
            all.retain(|known| !inherited.contains(known));
            all.extend(inherited.iter().take(MAX_ANCESTORS).cloned());
        }

        let all: Rc<[_]> = all.into();
        self.ancestry.insert(class.definition, Rc::clone(&all));
        all
    }

    /// Returns the ancestors that the package itself defines.
    fn lineage(&mut self, class: Class<'a>) -> Vec<Class<'a>> {
        let mut lineage = Vec::new();
        for ancestor in &*self.ancestors(class) {
            if let Ancestor::Local(class) = ancestor {
                lineage.push(*class);
            }
        }
        lineage
    }

    /// The names of a class's methods and attributes, with those that it inherits.
    pub(super) fn class_names(&mut self, class: Class<'a>) -> Vec<&'a str> {
        let names: BTreeSet<_> = self
            .lineage(class)
            .into_iter()
            .flat_map(|class| self.stores(&class.definition.body).assigned.clone())
            .collect();
        names.into_iter().collect()
    }

    /// The names of a class's methods, with those that it inherits.
    pub(super) fn method_names(&mut self, class: Class<'a>) -> Vec<&'a str> {
        let lineage = self.lineage(class);
        let mut names: Vec<_> =
            lineage.iter().flat_map(|class| class.methods()).map(|method| method.name.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Whether an object's attribute may be changed after it is made.
    pub(super) fn is_volatile(&mut self, class: Class<'a>, attribute: &str) -> bool {
        self.lineage(class)
            .into_iter()
            .any(|class| self.stores(class.module.body).volatile.contains(attribute))
    }

    /// An attribute of a class or its object. With `after`, only the ancestors after that one are looked at.
    pub(super) fn class_member(
        &mut self,
        object: &Value,
        class: Class<'a>,
        name: &str,
        after: Option<Class<'a>>,
    ) -> Member {
        let lineage = self.lineage(class);
        let skipped = lineage.iter().position(|&ancestor| Some(ancestor) == after);
        let from = skipped.map_or(0, |position| position + 1);

        for &owner in &lineage[from..] {
            for statement in owner.definition.body.iter().rev() {
                let value = match statement {
                    Stmt::FunctionDef(method)
                        if method.name.as_str() == name && !is_decorated(method, "setter") =>
                    {
                        // An object whose exact class isn't known is of a subclass that implements the method.
                        let has_exact_class = matches!(object.kind, Kind::Record(_) | Kind::Type);
                        if !has_exact_class && is_abstract(method) {
                            return Member::Missing;
                        }
                        return self.bound(method, owner, object);
                    }
                    Stmt::ClassDef(definition) if definition.name.as_str() == name => {
                        return Member::Value(
                            self.entity_value(Entity::Class(Class { module: owner.module, definition })),
                        );
                    }
                    Stmt::Assign(assign) if assign.targets.iter().any(|target| is_name(target, name)) => {
                        &assign.value
                    }
                    Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. })
                        if is_name(target, name) =>
                    {
                        value
                    }
                    _ => continue,
                };

                // An instance may override the class's value.
                if lineage.iter().any(|class| self.stores(&class.definition.body).attributes.contains(name)) {
                    return Member::Missing;
                }
                if is_blank(value) && self.is_set_elsewhere(name) {
                    return Member::Missing;
                }
                let variable = Variable { module: owner.module, value, is_changed: false };
                return Member::Constant(self.function(Definition::Variable(variable)).id);
            }
        }
        Member::Missing
    }

    /// Whether some code of the package may set an attribute of this name from outside its class.
    fn is_set_elsewhere(&mut self, name: &str) -> bool {
        if self.is_searching {
            return false;
        }
        if let Some(&known) = self.set_elsewhere.get(name) {
            return known;
        }

        let assignment = format!(".{name} = ");
        let quoted = [format!("'{name}'"), format!("\"{name}\"")];
        let sets = |text: &str| {
            text.match_indices(&assignment).any(|(offset, _)| !text[..offset].ends_with("self"))
                || text.contains("setattr(") && quoted.iter().any(|literal| text.contains(literal))
        };
        // A file that can't be read may set it.
        let is_set = !self.tree.search(|_| true, sets).is_ok_and(|modules| modules.is_empty());
        self.set_elsewhere.insert(name.to_owned(), is_set);
        is_set
    }

    /// Whether a class is given the version of the operator's schema, so that its methods are for exactly their versions.
    pub(super) fn follows_schema_versions(&mut self, class: Class<'a>) -> bool {
        self.class_names(class).iter().any(|name| name.eq_ignore_ascii_case("since_version"))
    }

    fn bound(&mut self, method: &'a ast::StmtFunctionDef, owner: Class<'a>, object: &Value) -> Member {
        let mut function = self.function(Definition::Function(owner.module, method, Some(owner)));
        if is_decorated(method, "classmethod") {
            function.positional.push(Value { kind: Kind::Type, ty: object.ty.clone() });
        } else if object.kind != Kind::Type && !is_decorated(method, "staticmethod") {
            function.positional.push(object.clone());
        }

        let is_property = is_decorated(method, "property") || is_decorated(method, "cached_property");
        if is_property { Member::Property(function) } else { Member::Functions(vec![function]) }
    }

    pub(super) fn method(&mut self, object: &Value, class: Class<'a>, name: &str) -> Option<Function> {
        if let Member::Functions(mut functions) = self.class_member(object, class, name, None) {
            functions.pop()
        } else {
            None
        }
    }

    /// The methods by which a class is used: the registry's `run_methods`, or else for a registered class all that it
    /// doesn't call itself.
    pub(super) fn entry_names(&mut self, class: Class<'a>, is_registered: bool) -> Vec<&'a str> {
        let mut names = self.method_names(class);
        match &self.request.registry.schema.code.run_methods {
            Some(listed) => {
                names.retain(|&name| listed.get_ref().iter().any(|pattern| pattern.ends(&[name.to_owned()])));
            }
            None if is_registered => {
                let mut helpers = Helpers::default();
                for method in self.lineage(class).into_iter().flat_map(Class::methods) {
                    helpers.caller = method.name.as_str();
                    helpers.visit_body(&method.body);
                }
                names.retain(|name| {
                    *name == "__call__" || !name.starts_with("__") && !helpers.called.contains(name)
                });
            }
            None => names.retain(|name| ["__call__", "forward"].contains(name)),
        }
        names
    }

    /// The methods that a base calls around the one that it picks by name, as it does the method for an opset.
    pub(super) fn overridden_hooks(&mut self, class: Class<'a>) -> Vec<&'a str> {
        let bases = self.lineage(class).into_iter().skip(1);
        let mut hooks = Vec::new();
        for base in bases {
            for method in base.methods().filter(|method| base.module.text[method.range].contains("getattr("))
            {
                let mut helpers = Helpers { caller: method.name.as_str(), ..Helpers::default() };
                helpers.visit_body(&method.body);
                hooks.extend(helpers.called);
            }
        }
        hooks.sort_unstable();
        hooks.dedup();
        hooks
    }

    pub(super) fn methods_run_on(&mut self, object: &Value, is_registered: bool) -> Vec<RunMethod> {
        let Some(Entity::Class(class)) = self.entity(object) else { return Vec::new() };
        let record =
            if let Kind::Record(record) = &object.kind { Record::clone(record) } else { Record::default() };
        let receiver = Value { ty: object.ty.clone(), ..Record { is_node: is_registered, ..record }.into() };

        let mut names = self.entry_names(class, is_registered);
        if object.kind == Kind::Type {
            names.insert(0, "__init__");
        }
        let mut methods = Vec::new();
        for name in names {
            if let Some(function) = self.method(&receiver, class, name) {
                methods.push(RunMethod { function, name: name.to_owned(), has_receiver: name != "__init__" });
            }
        }

        if is_registered && object.kind == Kind::Type && !class.definition.decorator_list.is_empty() {
            let function = self.function(Definition::Decorators(class));
            methods.push(RunMethod { function, name: String::new(), has_receiver: false });
        }
        methods
    }
}

/// The methods that other methods call on their own object.
#[derive(Default)]
struct Helpers<'a> {
    caller: &'a str,
    called: FxHashSet<&'a str>,
}

impl<'a> Visitor<'a> for Helpers<'a> {
    fn visit_expr(&mut self, expression: &'a Expr) {
        if let Expr::Call(call) = expression
            && let Expr::Attribute(method) = &*call.func
            && (is_name(&method.value, "self") || is_name(&method.value, "cls"))
            && method.attr.as_str() != self.caller
        {
            self.called.insert(method.attr.as_str());
        }
        visitor::walk_expr(self, expression);
    }
}

/// Whether a method does nothing but raise an error.
fn is_abstract(method: &ast::StmtFunctionDef) -> bool {
    matches!(method.body[..], [Stmt::Raise(_)] | [Stmt::Expr(_), Stmt::Raise(_)])
}

/// Whether a class attribute's value is only there until the real one is set.
fn is_blank(value: &Expr) -> bool {
    match value {
        Expr::NoneLiteral(_) => true,
        Expr::BooleanLiteral(truth) => !truth.value,
        Expr::StringLiteral(text) => text.value.is_empty(),
        Expr::NumberLiteral(number) => number.value.as_int().is_some_and(|number| *number == 0),
        _ => false,
    }
}

fn is_name(target: &Expr, name: &str) -> bool {
    target.as_name_expr().is_some_and(|variable| variable.id == name)
}
