//! What is known of a value without running anything, and the scope in which names have such values.

use std::rc::Rc;

use opsheet_source::python::Module;
use opsheet_source::python::ast::{self, Expr};
use rustc_hash::FxHashMap;

use super::classes::Class;

#[derive(Clone, Default)]
pub(super) enum Value<'a> {
    #[default]
    Unknown,
    None,
    Bool(bool),
    Int(i64),
    Text(Rc<str>),
    /// A text with `{placeholders}`, or one of several.
    Vague(Rc<str>),
    /// The name of the operator that is being traced.
    Name,
    /// An argument of the registered code, which may be the operator's node.
    Given,
    List(Rc<[Value<'a>]>),
    Dict(Rc<[Entry<'a>]>),
    Module(&'a Module<'a>),
    External(Rc<str>),
    Function(Rc<Function<'a>>),
    /// What a function returns, which may be a function that it defines.
    Result(Rc<Function<'a>>),
    Lambda(&'a Module<'a>, &'a ast::ExprLambda),
    Class(Class<'a>),
    Instance(Class<'a>),
    /// `super()` for an object of the first class, in a method of the second.
    Super(Class<'a>, Class<'a>),
}

/// An item of a dictionary, and where it is written.
#[derive(Clone)]
pub(super) struct Entry<'a> {
    pub(super) key: Value<'a>,
    pub(super) value: Value<'a>,
    pub(super) module: &'a Module<'a>,
    pub(super) at: &'a Expr,
}

/// A function, with the arguments that it already has. A method's first is its receiver.
#[derive(Clone)]
pub(super) struct Function<'a> {
    pub(super) module: &'a Module<'a>,
    pub(super) definition: &'a ast::StmtFunctionDef,
    pub(super) owner: Option<Class<'a>>,
    pub(super) arguments: Arguments<'a>,
}

#[derive(Clone, Default)]
pub(super) struct Arguments<'a> {
    pub(super) positional: Vec<Value<'a>>,
    pub(super) named: Vec<(&'a str, Value<'a>)>,
    /// Whether `*` or `**` may give more.
    pub(super) is_open: bool,
}

/// Where an expression stands.
#[derive(Clone)]
pub(super) struct Scope<'a> {
    pub(super) module: &'a Module<'a>,
    pub(super) locals: FxHashMap<&'a str, Value<'a>>,
    /// What `super()` gives. In a function there is one, even if it is unknown.
    pub(super) parent: Option<Value<'a>>,
}

impl<'a> Scope<'a> {
    pub(super) fn of(module: &'a Module<'a>) -> Self {
        Self { module, locals: FxHashMap::default(), parent: None }
    }

    /// Gives the names of a target their parts of a value.
    pub(super) fn assign(&mut self, target: &'a Expr, value: Value<'a>) {
        match target {
            Expr::Name(name) => _ = self.locals.insert(name.id.as_str(), value),
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                let items = value.items().filter(|items| items.len() == elts.len()).unwrap_or_default();
                for (at, target) in elts.iter().enumerate() {
                    self.assign(target, items.get(at).cloned().unwrap_or_default());
                }
            }
            Expr::Starred(rest) => self.assign(&rest.value, Value::Unknown),
            _ => {}
        }
    }
}

impl<'a> Value<'a> {
    /// What a loop over it gives.
    pub(super) fn items(&self) -> Option<Vec<Self>> {
        match self {
            Self::List(items) => Some(items.to_vec()),
            Self::Dict(entries) => Some(entries.iter().map(|entry| entry.key.clone()).collect()),
            _ => None,
        }
    }

    /// What is still known if code changes it: a container may have more items.
    pub(super) fn changed(self, module: &'a Module<'a>, at: &'a Expr) -> Self {
        let more = Entry { key: Self::Unknown, value: Self::Unknown, module, at };
        match self {
            Self::List(items) => Self::List(items.iter().cloned().chain([Self::Unknown]).collect()),
            Self::Dict(entries) => Self::Dict(entries.iter().cloned().chain([more]).collect()),
            Self::None | Self::Bool(_) | Self::Int(_) | Self::Text(_) => Self::Unknown,
            other => other,
        }
    }

    /// The class that it is, is of, or has as a method's receiver.
    pub(super) fn class(&self) -> Option<Class<'a>> {
        match self {
            Self::Class(class) | Self::Instance(class) => Some(*class),
            Self::Function(function) | Self::Result(function) => function
                .owner
                .and(function.arguments.positional.first().and_then(Self::class))
                .or(function.owner),
            _ => None,
        }
    }

    /// The module that defines it.
    pub(super) fn module(&self) -> Option<&'a Module<'a>> {
        match self {
            Self::Function(function) | Self::Result(function) if function.owner.is_none() => {
                Some(function.module)
            }
            Self::Lambda(module, _) => Some(module),
            _ => self.class().map(|class| class.module),
        }
    }

    /// The parts of its dotted name.
    pub(super) fn path(&self) -> Vec<String> {
        let dotted = match self {
            Self::External(name) => name.to_string(),
            Self::Module(module) => module.name.clone(),
            Self::Class(class) | Self::Instance(class) => {
                format!("{}.{}", class.module.name, class.definition.name)
            }
            Self::Function(function) | Self::Result(function) => {
                let owner =
                    function.owner.map(|class| format!("{}.", class.definition.name)).unwrap_or_default();
                format!("{}.{owner}{}", function.module.name, function.definition.name)
            }
            _ => return Vec::new(),
        };
        dotted.split('.').map(str::to_owned).collect()
    }

    /// The operator's name that it gives as the key of a registration.
    pub(super) fn key(&self) -> Option<String> {
        match self {
            Self::Text(name) if !name.trim().is_empty() => Some(name.to_string()),
            // As in `torch.ops.aten.add.Tensor`, whose key is an object of another package.
            Self::External(path) if path.contains('.') => Some(path.to_string()),
            Self::Class(_) | Self::Function(_) => self.path().pop(),
            _ => None,
        }
    }

    pub(super) fn truth(&self) -> Option<bool> {
        match self {
            Self::None => Some(false),
            Self::Bool(truth) => Some(*truth),
            Self::Int(number) => Some(*number != 0),
            Self::Text(text) => Some(!text.is_empty()),
            _ => None,
        }
    }
}

impl<'a> Function<'a> {
    pub(super) fn new(
        module: &'a Module<'a>,
        definition: &'a ast::StmtFunctionDef,
        owner: Option<Class<'a>>,
    ) -> Self {
        Self { module, definition, owner, arguments: Arguments::default() }
    }

    /// As the converter calls it, with arguments that aren't known.
    pub(super) fn dispatched(&self) -> Self {
        let mut called = self.clone();
        // As in `{"Conv": Converter.conv}`, the dispatcher gives the receiver too.
        let lacks_receiver =
            self.arguments.positional.is_empty() && self.definition.parameters.includes("self");
        called.arguments.positional.extend(self.owner.filter(|_| lacks_receiver).map(Value::Instance));
        let parameters = self.definition.parameters.iter();
        called.arguments.named.splice(..0, parameters.map(|one| (one.name().as_str(), Value::Given)));
        called
    }

    pub(super) fn given(&self, more: Arguments<'a>) -> Self {
        let mut given = self.clone();
        given.arguments.positional.extend(more.positional);
        given.arguments.named.extend(more.named);
        given.arguments.is_open |= more.is_open;
        given
    }
}
