//! Finds the operators that a program looks up by name at run time: modules, a namespace's members, and subclasses.

use opsheet_base::Result;
use opsheet_engine::{Frontend, Kind, Member, Value};
use opsheet_source::python::Module;
use opsheet_source::python::ast::Stmt;

use super::Finder;
use crate::python::definitions::{Class, Entity};
use crate::python::frontend::Python;
use crate::python::syntax::last_name;
use crate::registry::{NamePattern, PathPattern, Rule, RuleKind};

/// The modules that a rule names, or the one that has its namespace.
pub(super) fn modules<'a>(python: &mut Python<'_, 'a>, rule: &Rule) -> Result<Vec<&'a Module<'a>>> {
    match rule.kinds().next() {
        Some(RuleKind::Modules(pattern)) => {
            let folder = format!("{}/", pattern.owner.replace('.', "/"));
            let is_in_folder = |file: &str| {
                file.strip_prefix(&folder).is_some_and(|rest| {
                    rest != "__init__.py" && !rest.trim_end_matches("/__init__.py").contains('/')
                })
            };
            python.tree.search(is_in_folder, |_| true)
        }
        Some(RuleKind::Members(pattern)) => Ok(Vec::from_iter(match owner(python, pattern) {
            Some(Entity::Module(module) | Entity::Class(Class { module, .. })) => Some(module),
            None => None,
        })),
        _ => Ok(Vec::new()),
    }
}

fn owner<'a>(python: &mut Python<'_, 'a>, pattern: &NamePattern) -> Option<Entity<'a>> {
    if let Some(module) = python.tree.module(&pattern.owner) {
        return Some(Entity::Module(module));
    }
    let Member::Value(value) = python.at_path(&pattern.owner) else { return None };
    python.entity(&value)
}

/// The operator that a member is named after. Private members are helpers.
fn operator<'n>(pattern: &NamePattern, member: &'n str) -> Option<&'n str> {
    pattern.around.inside(member).filter(|name| !name.starts_with('_'))
}

impl<'a> Finder<'_, '_, 'a> {
    /// Registers a module. Its code is what `arguments.code` names, or else its public functions and classes.
    pub(super) fn add_module(&mut self, pattern: &NamePattern) {
        let module = self.module;
        let Some(name) = module.name.rsplit('.').next().and_then(|last| operator(pattern, last)) else {
            return;
        };

        let namespace = self.python.entity_value(Entity::Module(module));
        let mut members = self.python.tree.names(module);
        let named = self.rule.arguments.code.as_deref().map(|attribute| attribute.trim_start_matches('.'));
        members.retain(|&member| named.map_or(!member.starts_with('_'), |named| member == named));

        let mut code: Vec<_> = members.into_iter().map(|member| self.member(&namespace, member)).collect();
        if named.is_none() {
            // A variable may hold code that another module made.
            let has_variable = module.body.iter().any(Stmt::is_assign_stmt);
            code.retain(|value| self.python.module_of(value).is_some_and(|home| std::ptr::eq(home, module)));
            if code.is_empty() && has_variable {
                code.push(Value::default());
            }
        }

        if !code.is_empty() {
            self.add(&Value::text(name, None), &code, None, &[None], (module, 1));
        }
    }

    pub(super) fn add_members(&mut self, pattern: &NamePattern) {
        let (namespace, members) = match owner(self.python, pattern) {
            Some(Entity::Class(class)) => (self.python.instance(class), self.python.class_names(class)),
            Some(entity @ Entity::Module(module)) => {
                (self.python.entity_value(entity), self.python.tree.names(module).into_iter().collect())
            }
            None => return,
        };

        for member in members {
            let Some(name) = operator(pattern, member) else { continue };
            let code = self.member(&namespace, member);
            if self.is_exception(&code) {
                continue;
            }
            let is_kept = match (&self.rule.subclasses, self.python.class_of(&code)) {
                (Some(base), Some(class)) => self.inherits(class, base),
                (base, _) => base.is_none(),
            };

            // Without a prefix or suffix, only the package's own code can be told from imports and constants.
            let mut place = self.python.place_of(&code);
            if place.is_none() && name != member {
                place = Some((self.module, 1));
            }
            if is_kept && let Some(place) = place {
                self.add(&Value::text(name, None), &[code], None, &[None], place);
            }
        }
    }

    /// Registers a subclass. One without its own operator name, such as an abstract class, is skipped.
    pub(super) fn add_subclass(&mut self, class: Class<'a>, value: &Value) {
        let Some(RuleKind::Subclasses(base)) = self.kind() else { return };
        let is_named = match self.rule.arguments.name.as_deref().and_then(|key| key.strip_prefix('.')) {
            Some("__name__") | None => !class.definition.name.starts_with('_'),
            Some(attribute) => {
                let name = self.attribute(value, attribute);
                class.names().any(|defined| defined == attribute) && name.truth() != Some(false)
            }
        };
        if is_named && self.inherits(class, base) {
            self.register_code(value.clone(), self.place(&class.definition.name));
        }
    }

    fn is_exception(&mut self, code: &Value) -> bool {
        let Some(class) = self.python.class_of(code) else { return false };
        let mut bases = class.definition.bases().iter().filter_map(last_name);
        bases.any(|base| base.ends_with("Error") || base.ends_with("Exception"))
    }

    fn inherits(&mut self, class: Class<'a>, base: &PathPattern) -> bool {
        self.python.ancestors(class).iter().skip(1).any(|ancestor| base.ends(&ancestor.path()))
    }

    fn member(&mut self, namespace: &Value, name: &str) -> Value {
        match self.python.member(namespace, name, None) {
            Member::Missing | Member::Property(_) => Value::default(),
            Member::Functions(mut functions) => functions.pop().map(Value::from).unwrap_or_default(),
            _ => self.engine.field(self.python, namespace, name),
        }
    }

    /// An attribute of registered code. Where that is a method or a property, it is what this returns.
    pub(super) fn attribute(&mut self, code: &Value, name: &str) -> Value {
        let value = self.engine.field(self.python, code, name);
        match &value.kind {
            Kind::Function(method) => self.evaluate((**method).clone()),
            _ => value,
        }
    }
}
