//! Answers the questions that the engine and the driver ask about a package.

use std::rc::Rc;

use opsheet_base::{Error, Result};
use opsheet_engine::form::Body;
use opsheet_engine::{
    Frontend, Function, FunctionId, Kind, Meaning, Member, Name, Part, Roles, Signature, Site, Symbol, Value,
};
use opsheet_source::python::Ranged;
use opsheet_source::python::ast::Expr;

use super::definitions::{Definition, Entity};
use super::frontend::{Python, Source};
use super::lower;
use super::syntax::{dotted, last_name};
use crate::language::{Code, Handler, Language, Place, RunMethod};
use crate::named::{CallPaths, RegistryPatterns};
use crate::registry::lists;

impl Frontend for Python<'_, '_> {
    fn body(&mut self, function: FunctionId) -> Option<Rc<Body>> {
        if !std::mem::replace(&mut self.units[function.0].is_lowered, true) {
            let definition = self.units[function.0].definition;
            let registry = self.request.registry;
            let skip = registry.schema.code.skip.as_ref();
            if !matches!(definition, Definition::Function(..)) || !lists(skip, || self.path(function)) {
                self.units[function.0].body = Some(lower::definition(self, definition, None).into());
            }
        }
        self.units[function.0].body.clone()
    }

    fn member(&mut self, object: &Value, name: &str, _: Option<usize>) -> Member {
        if name == "__name__"
            && let Some(object_name) = self.name_of(object)
        {
            return Member::Value(if object.kind == Kind::Type {
                self.name_as_text(object_name)
            } else {
                Value::text(object_name, None)
            });
        }

        if name == "__class__" && object.kind == Kind::Part(Part::Node) {
            return Member::OfOperator(self.class_of_node().unwrap_or_default());
        }

        match self.entity(object) {
            Some(Entity::Module(module)) => {
                self.tree.member(module, name).map(|item| self.item(item)).unwrap_or_default()
            }
            Some(Entity::Class(_)) if name == "__class__" => {
                Member::Value(Value { kind: Kind::Type, ty: object.ty.clone() })
            }
            Some(Entity::Class(class)) => {
                let (after, name) = lower::split_super(name);
                let after = match after.map(|symbol| self.entities[symbol.0]) {
                    Some(Entity::Class(class)) => Some(class),
                    _ => None,
                };
                self.class_member(object, class, name, after)
            }
            None => Member::Missing,
        }
    }

    fn callee(&mut self, value: &Value) -> Option<Function> {
        let Entity::Class(class) = self.entity(value)? else { return None };
        if value.kind != Kind::Type {
            return self.method(value, class, "__call__").or_else(|| self.method(value, class, "forward"));
        }

        let object = self.instance(class);
        let constructor = self.method(&object, class, "__init__")?;
        self.body(constructor.id)?;
        Some(constructor)
    }

    fn signature(&mut self, _: FunctionId) -> Signature {
        Signature::default()
    }

    fn roles(&mut self, call: Site, function: Option<FunctionId>) -> Roles {
        let Some(Source { module, callee: Some(callee), .. }) = self.source_at(call) else {
            return Roles::default();
        };

        let mut called = CallPaths { paths: self.paths(module, callee), ..CallPaths::default() };
        if let Some(function) = function {
            called.paths.push(self.path(function));
        }
        if let Expr::Attribute(method) = callee {
            called.method =
                Some((last_name(&method.value).unwrap_or_default().to_owned(), method.attr.to_string()));
        }
        self.named.roles(call, function, || called)
    }

    fn field_meaning(&mut self, object: &Value, name: &str) -> Option<Meaning> {
        self.named.field_meaning(object, name)
    }

    fn type_names(&mut self, symbol: Symbol) -> Vec<Name> {
        let Entity::Class(class) = self.entities[symbol.0] else { return Vec::new() };
        self.ancestors(class).iter().filter_map(|ancestor| ancestor.path().pop()).map(Name::from).collect()
    }

    fn is_run_later(&mut self, symbol: Symbol) -> bool {
        let Entity::Class(class) = self.entities[symbol.0] else { return false };
        !self.entry_names(class, false).is_empty()
    }
}

impl Language for Python<'_, '_> {
    fn named(&self) -> &RegistryPatterns<'_> {
        &self.named
    }

    fn handler(&mut self, path: &str, _: bool) -> Result<Handler> {
        let code = match self.at_path(path) {
            Member::Value(value) if self.module_of(&value).is_some() => vec![Code::Value(value)],
            Member::Functions(functions) => {
                functions.into_iter().map(|function| Code::Value(function.into())).collect()
            }
            Member::Constant(variable) => vec![Code::Computed(Function::new(variable))],
            _ => {
                return Err(Error::new("isn't a function or class")
                    .help("write its whole path, as in `package.module.name`"));
            }
        };
        Ok(Handler { code, path: None, features: Vec::new() })
    }

    fn start(&mut self, operator: &str) {
        self.is_searching = false;
        operator.clone_into(&mut self.operator);
    }

    fn run_methods(&mut self, object: &Value, is_registered: bool) -> Vec<RunMethod> {
        self.methods_run_on(object, is_registered)
    }

    fn place(&mut self, site: Site) -> Place {
        let Some(Source { module, range, line, .. }) = self.source_at(site) else {
            return Place { file: String::new(), line: 0, dependency: None };
        };
        Place {
            file: self.file_name(module),
            line: line.unwrap_or_else(|| module.line(&range)),
            dependency: None,
        }
    }

    fn source(&mut self, site: Site, holds: bool) -> String {
        let Some(source) = self.source_at(site) else { return String::new() };
        let text = source.module.source(&source.range());
        if holds { text } else { format!("not ({text})") }
    }

    fn key(&mut self, _: Site) -> Option<String> {
        None
    }

    /// Comments are read as their statements are lowered.
    fn comment(&mut self, _: Site) -> Option<Option<crate::Kind>> {
        None
    }

    fn path(&mut self, function: FunctionId) -> Vec<String> {
        dotted(&match self.units[function.0].definition {
            Definition::Function(module, function, None) => format!("{}.{}", module.name, function.name),
            Definition::Function(module, function, Some(class)) => {
                format!("{}.{}.{}", module.name, class.definition.name, function.name)
            }
            Definition::Variable(variable) => variable.module.name.clone(),
            Definition::Decorators(class) => format!("{}.{}", class.module.name, class.definition.name),
        })
    }

    fn separator(&self) -> &'static str {
        "."
    }

    fn definition(&mut self, function: FunctionId) -> (Place, String) {
        let (module, line) = self.units[function.0].definition.start();
        (Place { file: self.file_name(module), line, dependency: None }, module.file.to_owned())
    }

    fn check(&mut self) -> Result<()> {
        self.error.take().map_or(Ok(()), Err)
    }
}
