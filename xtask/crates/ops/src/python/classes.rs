//! Inheritance: a class's ancestors, and which of them has an attribute.

use std::ptr;
use std::rc::Rc;

use opsheet_source::python::Module;
use opsheet_source::python::ast::{self, Expr, Stmt};

use super::evaluate::Evaluator;
use super::value::{Function, Value};

/// Of one class. More would only come from a class that inherits from itself.
const MAX_ANCESTORS: usize = 200;

#[derive(Clone, Copy)]
pub(super) struct Class<'a> {
    pub(super) module: &'a Module<'a>,
    pub(super) definition: &'a ast::StmtClassDef,
}

impl<'a> Evaluator<'a, '_> {
    /// The class and those that it inherits from, in the order in which Python looks for an attribute: depth first, with
    /// a shared base after all that have it.
    pub(super) fn ancestors(&self, class: Class<'a>) -> Rc<[Value<'a>]> {
        if let Some(known) = self.ancestry.borrow().get(&ptr::from_ref(class.definition)) {
            return Rc::clone(known);
        }
        self.ancestry.borrow_mut().insert(class.definition, Rc::default());
        let mut all = vec![Value::Class(class)];
        for base in class.definition.bases() {
            let inherited = match self.variable(class.module, base) {
                Value::Class(base) => self.ancestors(base),
                other => [other].into(),
            };
            all.retain(|known| inherited.iter().all(|again| !is_same(known, again)));
            all.extend(inherited.iter().take(MAX_ANCESTORS).cloned());
        }
        let all: Rc<[_]> = all.into();
        self.ancestry.borrow_mut().insert(class.definition, Rc::clone(&all));
        all
    }

    /// Those of the ancestors that are the package's own.
    pub(super) fn lineage(&self, class: Class<'a>) -> Vec<Class<'a>> {
        self.ancestors(class).iter().filter_map(Value::class).collect()
    }

    /// An attribute of a class, an instance or `super()`. A method comes with its receiver.
    pub(super) fn member(&self, object: &Value<'a>, name: &str) -> Option<Value<'a>> {
        let (class, after) = if let Value::Super(class, after) = object {
            (*class, Some(after))
        } else {
            (object.class()?, None)
        };
        let lineage = self.lineage(class);
        let from = after
            .and_then(|after| lineage.iter().position(|own| ptr::eq(own.definition, after.definition)))
            .map_or(0, |at| at + 1);
        self.spend(lineage.len());
        lineage[from..].iter().find_map(|&owner| {
            owner.definition.body.iter().rev().find_map(|statement| match statement {
                Stmt::FunctionDef(method)
                    if method.name.as_str() == name && !is_decorated(method, "setter") =>
                {
                    let mut function = Function::new(owner.module, method, Some(owner));
                    function.arguments.positional.extend(match object {
                        _ if is_decorated(method, "staticmethod") => None,
                        _ if is_decorated(method, "classmethod") => Some(Value::Class(class)),
                        Value::Class(_) => None,
                        _ => Some(Value::Instance(class)),
                    });
                    let is_property =
                        is_decorated(method, "property") || is_decorated(method, "cached_property");
                    Some(if is_property {
                        Value::Result(function.into())
                    } else {
                        Value::Function(function.into())
                    })
                }
                Stmt::Assign(ast::StmtAssign { targets, value, .. })
                    if targets.iter().any(|target| is_name(target, name)) =>
                {
                    Some(self.constant(&lineage, owner, name, value))
                }
                Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. })
                    if is_name(target, name) =>
                {
                    Some(self.constant(&lineage, owner, name, value))
                }
                _ => None,
            })
        })
    }

    /// A class's variable, unless an instance may have its own.
    fn constant(&self, lineage: &[Class<'a>], owner: Class<'a>, name: &str, value: &'a Expr) -> Value<'a> {
        let is_assigned = |class: &Class<'a>| self.stores(&class.definition.body).attributes.contains(name);
        if lineage.iter().any(is_assigned) { Value::Unknown } else { self.variable(owner.module, value) }
    }

    /// The methods by which a class is used: the registry's `run_methods`, or else all that it doesn't call itself.
    pub(super) fn entries(&self, class: Class<'a>) -> Vec<Rc<Function<'a>>> {
        let lineage = self.lineage(class);
        let methods = || {
            lineage.iter().flat_map(|class| {
                let own = class.definition.body.iter().filter_map(Stmt::as_function_def_stmt);
                own.map(|method| (method.name.as_str(), &class.module.text[method.range]))
            })
        };
        let mut names: Vec<_> = methods().map(|(name, _)| name).collect();
        names.sort_unstable();
        names.dedup();
        let is_helper = |name: &str| {
            let calls = [format!("self.{name}("), format!("cls.{name}(")];
            methods().any(|(caller, text)| caller != name && calls.iter().any(|call| text.contains(call)))
        };
        names.retain(|&name| match &self.registry.schema.code.run_methods {
            _ if name == "__init__" => true,
            Some(listed) => listed.get_ref().iter().any(|pattern| pattern.ends(&[name.to_owned()])),
            None => name == "__call__" || !name.starts_with("__") && !is_helper(name),
        });
        let found = names.into_iter().filter_map(|name| self.member(&Value::Instance(class), name));
        found
            .filter_map(|member| if let Value::Function(function) = member { Some(function) } else { None })
            .collect()
    }
}

fn is_same(a: &Value<'_>, b: &Value<'_>) -> bool {
    a.class().zip(b.class()).is_some_and(|(a, b)| ptr::eq(a.definition, b.definition))
}

fn is_name(target: &Expr, name: &str) -> bool {
    target.as_name_expr().is_some_and(|own| own.id == name)
}

fn is_decorated(method: &ast::StmtFunctionDef, name: &str) -> bool {
    let is_it = |expression: &Expr| {
        is_name(expression, name)
            || expression.as_attribute_expr().is_some_and(|last| last.attr.as_str() == name)
    };
    method.decorator_list.iter().any(|decorator| is_it(&decorator.expression))
}
