//! What the engine can call, and how each function hands back what it has changed.
//!
//! The engine's values never change. So a function that may change its object or an argument returns a list: its result,
//! then the object, then those arguments. Its caller puts them back.

use std::hash::{Hash, Hasher};

use heck::ToSnakeCase;
use opsheet_engine::{Function, FunctionId, Kind, Part, Type, Value};
use opsheet_source::cpp::{self, Context, Meaning, Parameter, ScopeKind, Token, Ty, VariableId};

use rustc_hash::FxHashSet;

use super::frontend::Cpp;
use super::vocabulary::CHANGING;
use crate::language::RunMethod;
use crate::registry::{Wildcard, lists};

/// The types through which a runtime hands a node to its code, where the registry names none.
const NODE_TYPES: [&str; 4] = ["Context", "KernelInfo", "Node", "NodeProto"];

/// The most classes and arguments of templates for which one function is read.
const MAX_INSTANCES: usize = 5000;

/// The words by which a virtual method says that its result tells whether it has succeeded.
const ATTEMPTS: [&str; 16] = [
    "accept", "build", "can", "check", "compute", "convert", "create", "execute", "init", "make", "parse",
    "prepare", "run", "support", "valid", "verify",
];

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Routine<'a> {
    Function(Instance<'a>),
    /// The constructor of a class that declares none, for an object of the second type.
    Implicit(Ty<'a>, Ty<'a>),
    /// The making of a registered class's object from the node.
    Construction(Ty<'a>, Variant),
    Constant(VariableId, Context<'a>),
    /// The list of the values of some expressions.
    Expressions(Span<'a>, Context<'a>),
    /// A function that returns its argument.
    Identity,
    /// What stands for an accessor. With `true` it gives nothing for what the node lacks.
    Accessor(bool),
}

/// The position of the `[[variant]]` whose values hold.
pub(super) type Variant = usize;

/// A function for some arguments of its templates.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Instance<'a> {
    pub(super) function: cpp::FunctionId,
    pub(super) context: Context<'a>,
    /// The type of its whole object, which chooses among virtual methods.
    pub(super) this: Option<Ty<'a>>,
    /// Whether it fails where it would return `false` or null.
    pub(super) is_check: bool,
    /// Whether its caller takes the list of what it changes.
    pub(super) returns_changes: bool,
    pub(super) variant: Variant,
}

/// Some tokens, which are told from others by where they are.
#[derive(Clone, Copy)]
pub(super) struct Span<'a>(pub(super) &'a [Token<'a>]);

impl PartialEq for Span<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Span<'_> {}

impl Hash for Span<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

/// Whether a parameter is a reference through which its argument can be changed.
pub(super) fn is_mutable_reference(parameter: &Parameter<'_>) -> bool {
    parameter.ty.last().is_some_and(|last| last.is("&"))
        && !parameter.ty.iter().any(|token| token.is("const"))
}

/// The names that some code may change, as it assigns them, calls their methods or passes them on.
fn assigned<'a>(code: &'a [Token<'a>]) -> impl Iterator<Item = &'a str> {
    let changes = |run: &&[Token<'_>]| match [run[0].text, run[2].text, run[3].text] {
        ["&" | "++", ..] | [_, "=" | "+=" | "|=" | "++" | "[", _] | ["(" | ",", "," | ")", _] => true,
        [_, ".", method] => CHANGING.contains(&method),
        _ => false,
    };
    code.windows(4).filter(changes).map(|run| run[1].text)
}

impl<'a> Cpp<'_, 'a> {
    pub(super) fn routine(&mut self, routine: Routine<'a>) -> FunctionId {
        *self.numbers.entry(routine).or_insert_with_key(|routine| {
            self.routines.push((routine.clone(), None));
            FunctionId(self.routines.len() - 1)
        })
    }

    /// Counts one more lowering of a function. A template may call itself with ever other arguments.
    pub(super) fn has_too_many_instances(&mut self, id: cpp::FunctionId) -> bool {
        let count = self.instances.entry(id).or_default();
        *count += 1;
        *count > MAX_INSTANCES
    }

    /// Whether calls are followed into a function.
    pub(super) fn is_followed(&self, id: cpp::FunctionId) -> bool {
        let function = &self.program[id];
        function.body.is_some()
            && self.program.file(function.place).is_listed
            && !lists(self.request.registry.schema.code.skip.as_ref(), || {
                self.program.path(function.scope, function.name)
            })
    }

    /// Whether a class is among the project's code, so that its objects are followed.
    pub(super) fn is_listed(&self, class: &Ty<'a>) -> bool {
        self.names.inside(class).is_some_and(|inside| {
            let skip = self.request.registry.schema.code.skip.as_ref();
            self.program.source.files[inside.file as usize].is_listed
                && !lists(skip, || self.program.path(inside.scope, ""))
        })
    }

    pub(super) fn is_method(&self, id: cpp::FunctionId) -> bool {
        self.program[self.program[id].scope].kind == ScopeKind::Class && !self.program.is_marked(id, "static")
    }

    pub(super) fn is_virtual(&self, id: cpp::FunctionId) -> bool {
        ["virtual", "override", "final"].iter().any(|word| self.program.is_marked(id, word))
    }

    pub(super) fn changes_object(&self, id: cpp::FunctionId) -> bool {
        self.is_method(id) && !self.program[id].qualifiers.iter().any(|word| word.is("const"))
    }

    /// The positions of the parameters that a function with a body hands back.
    pub(super) fn changed_parameters(&self, id: cpp::FunctionId) -> Vec<usize> {
        let function = &self.program[id];
        let body = function.body.unwrap_or_default();
        let is_changed = |parameter: &Parameter<'_>| {
            let is_pointer = parameter.ty.last().is_some_and(|last| last.is("*"));
            let is_assigned = |run: &[Token<'_>]| {
                run[3].is("=")
                    && (run[1].is("*") && run[2].is(parameter.name)
                        || run[1].is("->") && run[0].is(parameter.name))
            };
            !parameter.name.is_empty()
                && (is_mutable_reference(parameter) || is_pointer && body.windows(4).any(is_assigned))
        };
        (0..function.parameters.len())
            .filter(|&position| is_changed(&function.parameters[position]))
            .collect()
    }

    /// Whether a class is named as one that only looks a node's attributes up.
    pub(super) fn holds_attributes(&self, ty: &Ty<'a>) -> bool {
        let name = self.names.name_of(ty);
        (name.ends_with("Attrs") || name.ends_with("AttrHelper"))
            && self.names.member(ty.pointee(), "get", None).is_some()
    }

    pub(super) fn is_node_type(&self, ty: &Ty<'a>) -> bool {
        let name = self.names.name_of(ty);
        match &*self.request.registry.schema.code.node_types {
            [] => NODE_TYPES.iter().any(|ending| name.ends_with(ending)),
            listed => Wildcard::any(listed, name),
        }
    }

    /// A function as the runtime calls it: with the node for each parameter that can take it. One that returns `bool`,
    /// or an object that it makes, says whether it supports the node.
    pub(super) fn entry(
        &mut self,
        id: cpp::FunctionId,
        context: Context<'a>,
        object: Option<&Value>,
        is_node: &dyn Fn(&str) -> bool,
    ) -> Function {
        let function = &self.program[id];
        let mut positional = Vec::from_iter(object.cloned());
        for parameter in &function.parameters {
            let is_node =
                is_node(parameter.name) || self.is_node_type(&self.names.ty(parameter.ty, &context));
            let usual = match parameter.name {
                "inputs" => Some(opsheet_engine::Meaning::Inputs),
                "outputs" => Some(opsheet_engine::Meaning::Outputs),
                _ => None,
            };
            let stated = self
                .named
                .parameter_meaning(parameter.name)
                .or(usual)
                .and_then(opsheet_engine::Meaning::whole);
            positional.push(if is_node { Part::Node.into() } else { stated.unwrap_or_default() });
        }

        let result = self.names.ty(function.result, &context);
        let is_check = result == Ty::named("bool")
            || matches!(&result, Ty::Pointer(made) if matches!(**made, Ty::Class(..)));
        // Of an object's methods, many only state a property.
        let is_attempt = object.is_none_or(|object| object.symbol().is_none())
            || self.request.registry.schema.code.run_methods.is_some()
            || function
                .name
                .to_snake_case()
                .split('_')
                .any(|word| ATTEMPTS.iter().any(|start| word.starts_with(start)));
        let is_check = is_check && is_attempt;
        let (this, variant) = object
            .and_then(|object| self.class_of(object))
            .map_or((None, self.variant), |(class, variant)| (Some(class), variant));
        let instance = Instance { function: id, context, this, is_check, returns_changes: false, variant };
        Function { positional, ..Function::new(self.routine(Routine::Function(instance))) }
    }

    /// The names of the methods through which the runtime uses an object: those that the registry lists, or else all
    /// virtual ones.
    pub(super) fn run_names(&self, class: &Ty<'a>) -> Vec<&'a str> {
        let listed = self.request.registry.schema.code.run_methods.as_ref();
        let runs = |&(name, id): &(&str, cpp::FunctionId)| match listed {
            Some(listed) => listed.get_ref().iter().any(|pattern| Wildcard::any(pattern.last(), name)),
            None => self.is_virtual(id),
        };
        let mut names: Vec<_> =
            self.names.methods(class).into_iter().filter(runs).map(|(name, _)| name).collect();
        names.dedup();
        names
    }

    /// The fields that the runtime may set between making an object and running it, through a virtual method.
    pub(super) fn fields_set_later(&self, class: &Ty<'a>) -> Vec<&'a str> {
        let program = self.program;
        let lineage = self.names.lineage(class);
        let scopes = lineage.iter().filter_map(|class| self.names.inside(class));
        let fields = scopes.flat_map(|inside| &program[inside.scope].fields);
        let mut fields: Vec<_> = fields.map(|&field| program[field].name.text).collect();

        let methods = self.names.methods(class);
        let mut waiting: Vec<_> =
            methods.iter().map(|&(_, id)| id).filter(|&id| self.is_virtual(id)).collect();
        let mut seen = FxHashSet::default();
        let mut mentioned = FxHashSet::default();
        while let Some(id) = waiting.pop() {
            if self.changes_object(id) && seen.insert(id) {
                let body = program[id].body.unwrap_or_default();
                let is_called = |name: &str| body.iter().any(|token| token.is(name));
                waiting.extend(methods.iter().filter(|(name, _)| is_called(name)).map(|&(_, id)| id));
                mentioned.extend(assigned(body));
            }
        }

        fields.retain(|field| mentioned.contains(field));
        fields
    }

    pub(super) fn methods_to_run(&mut self, object: &Value) -> Vec<RunMethod> {
        let Some((class, _)) = self.class_of(object) else { return Vec::new() };
        let object = Value {
            kind: if object.kind == Kind::Type { Kind::Unknown } else { object.kind.clone() },
            ty: object.ty.clone(),
        };

        let mut methods = Vec::new();
        for name in self.run_names(&class) {
            if let Some(Meaning::Functions(overloads)) = self.names.member(&class, name, None)
                && let Some((id, context)) = self
                    .names
                    .choose(&overloads, None)
                    .filter(|&(id, _)| self.is_followed(id) && self.is_method(id))
            {
                let function = self.entry(id, context, Some(&object), &|_| false);
                methods.push(RunMethod { function, name: name.to_owned(), has_receiver: true });
            }
        }
        methods
    }

    /// A class as the engine knows it.
    pub(super) fn engine_type(&mut self, class: &Ty<'a>, variant: Variant) -> Type {
        let symbol = *self.symbols.entry((class.clone(), variant)).or_insert_with_key(|key| {
            self.classes.push(key.clone());
            opsheet_engine::Symbol(self.classes.len() - 1)
        });
        Type { symbol: Some(symbol), ..Type::default() }
    }

    pub(super) fn class_of(&self, object: &Value) -> Option<(Ty<'a>, Variant)> {
        Some(self.classes[object.symbol()?.0].clone())
    }
}
