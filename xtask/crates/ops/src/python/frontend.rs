//! A package as the engine and the driver see it.

use std::collections::BTreeSet;
use std::ptr;
use std::rc::Rc;

use opsheet_base::{Error, Result, paths};
use opsheet_engine::form::Body;
use opsheet_engine::{
    Frontend, Function, FunctionId, Kind, Meaning, Member, NAME_MARK, Name, Record, Roles, Signature, Site,
    Symbol, Text, Type, Value,
};
use opsheet_source::python::ast::{self, Expr, Stmt};
use opsheet_source::python::{Item, Module, Ranged, TextRange, Tree};
use rustc_hash::FxHashMap;

use super::classes::{Ancestor, Class};
use super::lower;
use super::names::{dotted, last_name};
use super::stores::Stores;
use crate::Unread;
use crate::language::{Code, Handler, Language, Place, RunMethod};
use crate::named::{Called, Named};
use crate::read::Request;
use crate::registry::lists;

pub(super) struct Python<'t, 'a> {
    pub(super) tree: &'t Tree<'a>,
    pub(super) request: Request<'t>,
    pub(super) named: Named<'t>,
    pub(super) ancestry: FxHashMap<*const ast::StmtClassDef, Rc<[Ancestor<'a>]>>,
    /// Whether the registrations are still being looked for.
    pub(super) is_searching: bool,
    pub(super) error: Option<Error>,
    pub(super) unread: BTreeSet<Unread>,
    /// Whether each file has a comment for opsheet.
    pub(super) commented: FxHashMap<&'a str, bool>,
    operator: String,
    units: Vec<Unit<'a>>,
    /// By the address of the syntax.
    numbers: FxHashMap<(*const (), bool), FunctionId>,
    entities: Vec<Entity<'a>>,
    symbols: FxHashMap<*const (), Symbol>,
    /// All but the first, which is for what has no source.
    sites: Vec<Source<'a>>,
    stores: FxHashMap<*const [Stmt], Rc<Stores<'a>>>,
    file_names: FxHashMap<&'a str, String>,
}

/// What the engine knows as a function.
#[derive(Clone, Copy)]
pub(super) enum Definition<'a> {
    /// With the class whose method it is.
    Function(&'a Module<'a>, &'a ast::StmtFunctionDef, Option<Class<'a>>),
    Variable(Variable<'a>),
    /// Those of a class, which may carry messages.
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

/// What the engine knows as a type.
#[derive(Clone, Copy)]
pub(super) enum Entity<'a> {
    Module(&'a Module<'a>),
    Class(Class<'a>),
}

struct Unit<'a> {
    definition: Definition<'a>,
    is_lowered: bool,
    body: Option<Rc<Body>>,
}

#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub(super) module: &'a Module<'a>,
    pub(super) range: TextRange,
    /// The line that stands for it, if that isn't the one on which it starts.
    pub(super) line: Option<usize>,
    /// What is called there.
    pub(super) callee: Option<&'a Expr>,
}

impl<'t, 'a> Python<'t, 'a> {
    pub(super) fn new(tree: &'t Tree<'a>, request: Request<'t>) -> Self {
        Self {
            tree,
            request,
            named: Named::new(request.registry),
            ancestry: FxHashMap::default(),
            is_searching: true,
            error: None,
            unread: BTreeSet::new(),
            commented: FxHashMap::default(),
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
        value.ty.as_ref().filter(|ty| ty.wraps == 0)?.symbol.map(|symbol| self.entities[symbol.0])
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

    /// What a whole dotted path names.
    pub(super) fn at_path(&mut self, path: &str) -> Member {
        let mut names = path.split('.');
        let module = names.next().and_then(|first| self.tree.module(first));
        let first = module.map(|module| self.item(Item::Module(module)));
        names.fold(first.unwrap_or_default(), |owner, name| {
            let Member::Value(owner) = owner else { return Member::Missing };
            // A package may give a function the name of the module that has it.
            let inner = match self.entity(&owner) {
                Some(Entity::Module(package)) if !path.ends_with(name) => {
                    self.tree.module(&format!("{}.{name}", package.name))
                }
                _ => None,
            };
            match inner {
                Some(module) => self.item(Item::Module(module)),
                None => self.member(&owner, name, None),
            }
        })
    }

    /// A class that is named after its operator says the same for each operator.
    fn name_as_text(&self, name: &str) -> Value {
        if self.operator.is_empty() || !name.contains(&self.operator) {
            return Value::text(name, None);
        }
        if name == self.operator {
            return Kind::Name.into();
        }
        Kind::Text(Text {
            text: name.replace(&self.operator, NAME_MARK).into(),
            is_exact: false,
            origin: None,
        })
        .into()
    }
}

impl<'a> Definition<'a> {
    /// Its module, and the line of its name.
    fn start(self) -> (&'a Module<'a>, usize) {
        match self {
            Self::Function(module, function, _) => (module, module.line(&function.name)),
            Self::Variable(Variable { module, value, .. }) => (module, module.line(value)),
            Self::Decorators(Class { module, definition }) => (module, module.line(&definition.name)),
        }
    }
}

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
            && let Some(own) = self.name_of(object)
        {
            return Member::Value(if object.kind == Kind::Type {
                self.name_as_text(own)
            } else {
                Value::text(own, None)
            });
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
                let after = after.and_then(|symbol| {
                    if let Entity::Class(class) = self.entities[symbol.0] { Some(class) } else { None }
                });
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
        self.method(&object, class, "__init__").filter(|constructor| self.body(constructor.id).is_some())
    }

    fn signature(&mut self, _: FunctionId) -> Signature {
        Signature::default()
    }

    fn roles(&mut self, call: Site, function: Option<FunctionId>) -> Roles {
        let Some(Source { module, callee: Some(callee), .. }) = self.source_at(call) else {
            return Roles::default();
        };
        let mut called = Called { paths: self.paths(module, callee), ..Called::default() };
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
    fn named(&self) -> &Named<'_> {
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

impl Ranged for Source<'_> {
    fn range(&self) -> TextRange {
        self.range
    }
}
