//! Refers to the functions, variables, classes and modules of a package.

use std::ptr;
use std::rc::Rc;

use opsheet_source::python::Module;
use opsheet_source::python::ast::{self, Expr, Stmt};

use super::syntax::dotted;

/// Code that the engine treats as a function.
#[derive(Clone, Copy)]
pub(super) enum Definition<'a> {
    /// A function, with its class if it is a method.
    Function(&'a Module<'a>, &'a ast::StmtFunctionDef, Option<Class<'a>>),
    Variable(Variable<'a>),
    /// A class's decorators, which may carry messages.
    Decorators(Class<'a>),
}

/// An expression outside any function.
#[derive(Clone, Copy)]
pub(super) struct Variable<'a> {
    pub(super) module: &'a Module<'a>,
    pub(super) value: &'a Expr,
    /// Whether other code may add to it.
    pub(super) is_changed: bool,
}

/// A module or class, which the engine treats as a type.
#[derive(Clone, Copy)]
pub(super) enum Entity<'a> {
    Module(&'a Module<'a>),
    Class(Class<'a>),
}

#[derive(Clone, Copy)]
pub(super) struct Class<'a> {
    pub(super) module: &'a Module<'a>,
    pub(super) definition: &'a ast::StmtClassDef,
}

#[derive(Clone, PartialEq)]
pub(super) enum Ancestor<'a> {
    Local(Class<'a>),
    External(Rc<str>),
}

impl PartialEq for Class<'_> {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.definition, other.definition)
    }
}

impl<'a> Class<'a> {
    pub(super) fn methods(self) -> impl Iterator<Item = &'a ast::StmtFunctionDef> {
        self.definition.body.iter().filter_map(Stmt::as_function_def_stmt)
    }

    /// Returns the names of the methods and attributes that the class itself defines.
    pub(super) fn names(self) -> impl Iterator<Item = &'a str> {
        let targets = self.definition.body.iter().flat_map(|statement| match statement {
            Stmt::Assign(assign) => &assign.targets[..],
            Stmt::AnnAssign(assign) if assign.value.is_some() => std::slice::from_ref(&*assign.target),
            _ => &[],
        });
        let attributes = targets.filter_map(Expr::as_name_expr).map(|name| name.id.as_str());
        self.methods().map(|method| method.name.as_str()).chain(attributes)
    }
}

impl Ancestor<'_> {
    pub(super) fn path(&self) -> Vec<String> {
        match self {
            Self::Local(class) => dotted(&format!("{}.{}", class.module.name, class.definition.name)),
            Self::External(name) => dotted(name),
        }
    }
}

impl<'a> Definition<'a> {
    /// Its module, and the line of its name.
    pub(super) fn start(self) -> (&'a Module<'a>, usize) {
        match self {
            Self::Function(module, function, _) => (module, module.line(&function.name)),
            Self::Variable(Variable { module, value, .. }) => (module, module.line(value)),
            Self::Decorators(Class { module, definition }) => (module, module.line(&definition.name)),
        }
    }
}
