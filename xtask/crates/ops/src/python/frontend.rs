//! Holds what is known of a package while it is read, and numbers its functions and types for the engine.

use std::collections::BTreeSet;
use std::ptr;
use std::rc::Rc;

use opsheet_base::{Error, paths};
use opsheet_engine::form::Body;
use opsheet_engine::{Function, FunctionId, Kind, NAME_MARK, Record, Site, Symbol, Text, Type, Value};
use opsheet_source::python::ast::{self, Expr, Stmt};
use opsheet_source::python::{Module, Ranged, TextRange, Tree};
use rustc_hash::FxHashMap;

use super::definitions::{Ancestor, Class, Definition, Entity};
use super::stores::Stores;
use crate::Unread;
use crate::named::RegistryPatterns;
use crate::read::Request;

pub(super) struct Python<'t, 'a> {
    pub(super) tree: &'t Tree<'a>,
    pub(super) request: Request<'t>,
    pub(super) named: RegistryPatterns<'t>,
    pub(super) ancestry: FxHashMap<*const ast::StmtClassDef, Rc<[Ancestor<'a>]>>,
    /// Whether the registrations are still being looked for.
    pub(super) is_searching: bool,
    pub(super) error: Option<Error>,
    pub(super) unread: BTreeSet<Unread>,
    /// Whether each file has a comment for opsheet.
    pub(super) commented: FxHashMap<&'a str, bool>,
    /// Whether each attribute that was asked about may be set from outside its class.
    pub(super) set_elsewhere: FxHashMap<String, bool>,
    /// The operator that is being read.
    pub(super) operator: String,
    pub(super) units: Vec<Unit<'a>>,
    /// The number of each function, keyed by the address of its syntax.
    numbers: FxHashMap<(*const (), bool), FunctionId>,
    pub(super) entities: Vec<Entity<'a>>,
    symbols: FxHashMap<*const (), Symbol>,
    /// Every site except site 0, which means that there is no source.
    sites: Vec<Source<'a>>,
    stores: FxHashMap<*const [Stmt], Rc<Stores<'a>>>,
    file_names: FxHashMap<&'a str, String>,
}

pub(super) struct Unit<'a> {
    pub(super) definition: Definition<'a>,
    pub(super) is_lowered: bool,
    pub(super) body: Option<Rc<Body>>,
}

#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub(super) module: &'a Module<'a>,
    pub(super) range: TextRange,
    /// The line to report, if it isn't the one on which the range starts.
    pub(super) line: Option<usize>,
    /// What is called there.
    pub(super) callee: Option<&'a Expr>,
}

impl<'t, 'a> Python<'t, 'a> {
    pub(super) fn new(tree: &'t Tree<'a>, request: Request<'t>) -> Self {
        Self {
            tree,
            request,
            named: RegistryPatterns::new(request.registry),
            ancestry: FxHashMap::default(),
            is_searching: true,
            error: None,
            unread: BTreeSet::new(),
            commented: FxHashMap::default(),
            set_elsewhere: FxHashMap::default(),
            operator: String::new(),
            units: Vec::new(),
            numbers: FxHashMap::default(),
            entities: Vec::new(),
            symbols: FxHashMap::default(),
            sites: Vec::new(),
            stores: FxHashMap::default(),
            file_names: FxHashMap::default(),
        }
    }

    pub(super) fn function(&mut self, definition: Definition<'a>) -> Function {
        let key = match definition {
            Definition::Function(_, function, _) => (ptr::from_ref(function).cast(), false),
            Definition::Variable(variable) => (ptr::from_ref(variable.value).cast(), variable.is_changed),
            Definition::Decorators(class) => (ptr::from_ref(class.definition).cast(), true),
        };
        Function::new(*self.numbers.entry(key).or_insert_with(|| {
            self.units.push(Unit { definition, is_lowered: false, body: None });
            FunctionId(self.units.len() - 1)
        }))
    }

    /// A function of its own for code that was lowered with the values of the variables around it.
    pub(super) fn add_lowered(&mut self, definition: Definition<'a>, body: Body) -> Function {
        self.units.push(Unit { definition, is_lowered: true, body: Some(body.into()) });
        Function::new(FunctionId(self.units.len() - 1))
    }

    pub(super) fn definition_of(&self, function: &Function) -> Definition<'a> {
        self.units[function.id.0].definition
    }

    pub(super) fn symbol(&mut self, entity: Entity<'a>) -> Symbol {
        let address = match entity {
            Entity::Module(module) => ptr::from_ref(module).cast(),
            Entity::Class(class) => ptr::from_ref(class.definition).cast(),
        };
        *self.symbols.entry(address).or_insert_with(|| {
            self.entities.push(entity);
            Symbol(self.entities.len() - 1)
        })
    }

    /// A module or class itself. A value of a class may be of a subclass, so its type is abstract.
    pub(super) fn entity_value(&mut self, entity: Entity<'a>) -> Value {
        Value::of_type(Type { symbol: Some(self.symbol(entity)), is_abstract: true, ..Type::default() })
    }

    /// An object of which only the class is known.
    pub(super) fn instance(&mut self, class: Class<'a>) -> Value {
        Value { ty: self.entity_value(Entity::Class(class)).ty, ..Record::default().into() }
    }

    pub(super) fn entity(&self, value: &Value) -> Option<Entity<'a>> {
        let ty = value.ty.as_ref()?;
        if ty.wraps > 0 {
            return None;
        }
        Some(self.entities[ty.symbol?.0])
    }

    /// The class that a value is, is of, or has as a method's receiver.
    pub(super) fn class_of(&self, value: &Value) -> Option<Class<'a>> {
        let Kind::Function(function) = &value.kind else {
            return if let Entity::Class(class) = self.entity(value)? { Some(class) } else { None };
        };
        let Definition::Function(_, _, Some(owner)) = self.definition_of(function) else { return None };
        let receiver = function.positional.first().or(function.captured.first());
        receiver.and_then(|receiver| self.class_of(receiver)).or(Some(owner))
    }

    /// The module that defines a value.
    pub(super) fn module_of(&self, value: &Value) -> Option<&'a Module<'a>> {
        match (self.class_of(value), &value.kind) {
            (Some(class), _) => Some(class.module),
            (None, Kind::Function(function)) => Some(self.definition_of(function).start().0),
            _ => None,
        }
    }

    /// Where a function or class is defined.
    pub(super) fn place_of(&self, value: &Value) -> Option<(&'a Module<'a>, usize)> {
        match &value.kind {
            Kind::Function(function) => Some(self.definition_of(function).start()),
            _ => self.class_of(value).map(|class| Definition::Decorators(class).start()),
        }
    }

    /// The name of a class, or of a function that has one.
    pub(super) fn name_of(&self, value: &Value) -> Option<&'a str> {
        match (&value.kind, self.entity(value)) {
            (Kind::Type, Some(Entity::Class(class))) => Some(class.definition.name.as_str()),
            (Kind::Function(function), _) => match self.definition_of(function) {
                Definition::Function(_, definition, _) if function.routine == 0 => {
                    Some(definition.name.as_str())
                }
                _ => None,
            },
            _ => None,
        }
    }

    pub(super) fn site(&mut self, source: Source<'a>) -> Site {
        self.sites.push(source);
        Site(self.sites.len())
    }

    pub(super) fn source_at(&self, site: Site) -> Option<Source<'a>> {
        self.sites.get(site.0.checked_sub(1)?).copied()
    }

    /// What a block assigns and changes.
    pub(super) fn stores(&mut self, body: &'a [Stmt]) -> Rc<Stores<'a>> {
        Rc::clone(self.stores.entry(body).or_insert_with(|| Stores::of(body).into()))
    }

    /// A module's file as results name it.
    pub(super) fn file_name(&mut self, module: &'a Module<'a>) -> String {
        self.file_names
            .entry(module.file)
            .or_insert_with(|| paths::relative(module.path, self.request.base))
            .clone()
    }

    /// The class of the node, if the operator is named by the path of a class, as a framework's layers are.
    pub(super) fn class_of_node(&self) -> Option<Value> {
        let (_, name) = self.operator.rsplit_once('.')?;
        if !name.starts_with(char::is_uppercase) {
            return None;
        }
        let fields = vec![("__name__".into(), Value::text(name, None))];
        Some(Record { fields, ..Record::default() }.into())
    }

    /// Replaces the operator's name in a class's name, so that classes named after their operators give the same text.
    pub(super) fn name_as_text(&self, name: &str) -> Value {
        if self.operator.is_empty() || !name.contains(&self.operator) {
            return Value::text(name, None);
        }
        if name == self.operator {
            return Kind::Name.into();
        }
        let text = name.replace(&self.operator, NAME_MARK).into();
        Kind::Text(Text { text, is_exact: false, origin: None }).into()
    }
}

impl Ranged for Source<'_> {
    fn range(&self) -> TextRange {
        self.range
    }
}
