//! Decides which functions and classes are followed, what they change, and how the runtime calls them.

use heck::ToSnakeCase;
use opsheet_engine::{Function, FunctionId, Kind, Part, Type, Value};
use opsheet_source::cpp::{self, Context, Meaning, Parameter, ScopeKind, Token, Ty};
use rustc_hash::FxHashSet;

use super::frontend::Cpp;
use super::routines::{Instance, Routine, Variant, is_mutable_reference};
use super::vocabulary::CHANGING;
use crate::language::RunMethod;
use crate::registry::{Wildcard, lists};

/// The types through which a runtime hands a node to its code, where the registry names none.
const NODE_TYPES: [&str; 4] = ["Context", "KernelInfo", "Node", "NodeProto"];

/// Combinations of a class and template arguments for which one C++ function is read.
///
/// Limit on cpp: the operator is marked as incomplete.
const MAX_INSTANCES: usize = 5000;

/// The words in a virtual method's name that mean that its result tells whether it has succeeded.
const ATTEMPTS: [&str; 16] = [
    "accept", "build", "can", "check", "compute", "convert", "create", "execute", "init", "make", "parse",
    "prepare", "run", "support", "valid", "verify",
];

impl<'a> Cpp<'_, 'a> {
    pub(super) fn routine(&mut self, routine: Routine<'a>) -> FunctionId {
        *self.numbers.entry(routine).or_insert_with_key(|routine| {
            self.routines.push((routine.clone(), None));
            FunctionId(self.routines.len() - 1)
        })
    }

    /// Counts one more lowering of a function. A template may call itself with new arguments forever.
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

    /// Whether a class's name says that it only looks up a node's attributes.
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

    /// Like [`entry`](Self::entry), with an unknown object if the function is a method.
    pub(super) fn entry_without_object(
        &mut self,
        id: cpp::FunctionId,
        context: Context<'a>,
        is_node: &dyn Fn(&str) -> bool,
    ) -> Function {
        let object = if self.is_method(id) { Some(Value::default()) } else { None };
        self.entry(id, context, object.as_ref(), is_node)
    }

    /// Returns a function as the runtime calls it, with the node for each parameter that can take it. If it returns
    /// `bool` or an object that it makes, its result says whether it supports the node.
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
            || matches!(&result, Ty::Pointer(target) if matches!(**target, Ty::Class(..)));
        // Many of an object's methods only report a property, so their names decide.
        let is_attempt = object.is_none_or(|object| object.symbol().is_none())
            || self.request.registry.schema.code.run_methods.is_some()
            || function
                .name
                .to_snake_case()
                .split('_')
                .any(|word| ATTEMPTS.iter().any(|start| word.starts_with(start)));
        let is_check = is_check && is_attempt;

        let (object_type, variant) = match object.and_then(|object| self.class_of(object)) {
            Some((class, variant)) => (Some(class), variant),
            None => (None, self.variant),
        };
        let instance =
            Instance { function: id, context, object_type, is_check, returns_changes: false, variant };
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
                && let Some((id, context)) = self.names.choose(&overloads, None)
                && self.is_followed(id)
                && self.is_method(id)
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

/// The names that some code may change, as it assigns them, calls their methods or passes them on.
fn assigned<'a>(code: &'a [Token<'a>]) -> impl Iterator<Item = &'a str> {
    let changes = |run: &&[Token<'_>]| match [run[0].text, run[2].text, run[3].text] {
        ["&" | "++", ..] | [_, "=" | "+=" | "|=" | "++" | "[", _] | ["(" | ",", "," | ")", _] => true,
        [_, ".", method] => CHANGING.contains(&method),
        _ => false,
    };
    code.windows(4).filter(changes).map(|run| run[1].text)
}
