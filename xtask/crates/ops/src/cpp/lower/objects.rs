//! Lowers the construction of values: containers, aggregates, and objects with constructors.

use opsheet_engine::form::{self, Builder, Callee, Expr, ExprId, Op};
use opsheet_engine::{Function, Kind, Part, Record, Value};
use opsheet_source::cpp::{Context, FunctionId, Node, Token, Ty, tokens};

use super::calls::{Call, Receiver};
use super::places::Place;
use super::{Lowering, Typed};
use crate::cpp::routines::Routine;
use crate::cpp::vocabulary::is_status;

impl<'r, 'a> Lowering<'_, 'r, 'a> {
    /// A value of a type from some arguments, which may be in braces.
    pub(super) fn construct(
        &mut self,
        ty: &Ty<'a>,
        nodes: &'r [Node<'a>],
        written: &'a [Token<'a>],
        has_braces: bool,
    ) -> Typed<'a> {
        if is_status(&self.cpp.names, ty) {
            return self.construct_status(ty.clone(), nodes, written);
        }

        let name = self.cpp.names.name_of(ty);
        let is_container =
            matches!(ty, Ty::Named(_, arguments) if !arguments.is_empty()) || *ty == Ty::Unknown;
        let id = match nodes {
            [_, ..] if self.cpp.holds_attributes(ty) => self.constant(Part::Attributes),
            _ if self.cpp.is_listed(ty) && !self.is_dispatcher(ty) => {
                let call = self.begin_call(written, name, nodes);
                self.object(ty, &call)
            }
            _ if has_braces && is_container => {
                let item = if name.ends_with("map") { Ty::Unknown } else { ty.item() };
                let items = nodes.iter().map(|node| self.initialised(&item, node).id).collect();
                let list = self.add(Expr::List(items));
                if name.ends_with("map") { self.op(Op::Dictionary, [list]) } else { list }
            }
            // Such as a struct of function pointers.
            [_, _, ..] if has_braces && self.cpp.names.constructors(ty).is_none() => {
                let items = nodes.iter().map(|node| self.expr(node).id).collect();
                self.add(Expr::List(items))
            }
            [] if name == "string" => self.constant(Value::text("", None)),
            [] if has_braces && !matches!(ty, Ty::Class(..)) => {
                self.constant(if let Ty::Pointer(_) = ty { Kind::None(0) } else { Kind::Integer(0) })
            }
            [only]
                if self.is_dispatcher(ty)
                    || !matches!(ty, Ty::Class(..))
                        && (!is_container || *ty == Ty::Unknown || name == "span") =>
            {
                self.initialised(ty, only).id
            }
            _ => {
                let call = self.begin_call(written, name, nodes);
                match &call.arguments[..] {
                    [copied] if copied.ty == *ty => copied.id,
                    _ => self.named_call(&call, None).unwrap_or_else(|| self.unread_call(&call, None)).id,
                }
            }
        };
        Typed { id, ty: ty.clone() }
    }

    /// An object of one of the project's classes.
    fn object(&mut self, class: &Ty<'a>, call: &Call<'r, 'a>) -> ExprId {
        if let Some(named) = self.named_call(call, None) {
            return named.id;
        }
        if let [copied] = &call.arguments[..]
            && copied.ty == *class
        {
            return copied.id;
        }

        let ty = self.cpp.engine_type(class, self.variant);
        let blank = self.constant(Value { ty: Some(ty.clone().into()), ..Record::default().into() });
        let local = self.fresh();
        let value = Typed { id: self.add(Expr::Local(local)), ty: class.clone() };
        let receiver = Receiver { value: value.clone(), place: Some(Place::Variable(local)), is_this: false };
        let mut statements =
            vec![self.add(Expr::Let(local, blank)), self.run_constructor(class, &receiver, call)];
        for field in self.cpp.fields_set_later(class) {
            statements.push(self.forget(Place::Field(local, field)));
        }

        // An object that an operator's code keeps on its stack isn't handed to the runtime.
        let is_on_heap = call
            .tokens
            .iter()
            .take(3)
            .any(|token| ["new", "make_shared", "make_unique"].contains(&token.text));
        statements.push(if self.cpp.run_names(class).is_empty() || !is_on_heap && !self.cpp.is_searching {
            value.id
        } else {
            let ty = self.constant(Value::of_type(ty));
            self.engine_call(Callee::Value(ty), vec![value.id], call.tokens, false)
        });
        self.builder.block(statements)
    }

    /// Runs the constructor of a class on an object, which may be of a class that is derived from it.
    fn run_constructor(&mut self, class: &Ty<'a>, receiver: &Receiver<'a>, call: &Call<'r, 'a>) -> ExprId {
        let names = &self.cpp.names;
        let constructors = names.constructors(class);
        let selected = constructors.as_ref().and_then(|all| names.choose(all, Some(&call.argument_types())));
        let call = Call {
            receiver: Some(receiver.clone()),
            types: Vec::new(),
            arguments: call.arguments.clone(),
            ..*call
        };
        let is_defaulted = |&(id, _): &(_, _)| self.cpp.program.is_marked(id, "default");

        match selected {
            Some(selected) if self.cpp.is_followed(selected.0) => self.invoke(&call, selected).id,
            _ if !self.cpp.is_listed(class)
                || constructors.is_some() && !selected.as_ref().is_some_and(is_defaulted) =>
            {
                self.add(Expr::Unknown(call.arguments.iter().map(|argument| argument.id).collect()))
            }
            _ => self.implicit_call(class, receiver, &call),
        }
    }

    /// Constructs a class that declares no constructor. The arguments go to its fields, or to an inherited constructor.
    fn implicit_call(&mut self, class: &Ty<'a>, receiver: &Receiver<'a>, call: &Call<'r, 'a>) -> ExprId {
        let program = self.cpp.program;
        if let Some(base) = self.cpp.names.bases(class).first()
            && !call.arguments.is_empty()
        {
            return self.run_constructor(base, receiver, call);
        }

        let whole = match &self.current_object {
            Some(object) if receiver.is_this => &object.class,
            _ => &receiver.value.ty,
        };
        let implicit = self.cpp.routine(Routine::Implicit(class.clone(), whole.clone()));
        let callee = self.constant(Function::new(implicit));
        let object = self.engine_call(Callee::Value(callee), vec![receiver.value.id], call.tokens, false);
        let mut statements = vec![self.put_back(receiver, object)];

        let fields = self.cpp.names.inside(class).map_or(&[][..], |inside| &program[inside.scope].fields);
        for (position, (node, value)) in call.nodes.iter().zip(&call.arguments).enumerate() {
            let designated = if node.kind == "initializer_pair" { node.tokens.get(1) } else { None };
            let name = designated.or(fields.get(position).map(|&field| program[field].name));
            if let (Some(name), Some(Place::Variable(local))) = (name, receiver.place) {
                statements.push(self.assign(Place::Field(local, name.text), value.id));
            }
        }
        self.builder.block(statements)
    }

    /// Lowers the body of an implicit constructor, which returns the object.
    pub(super) fn implicit_constructor(
        &mut self,
        class: &Ty<'a>,
        whole: &Ty<'a>,
        parameters: &mut Vec<form::Parameter>,
    ) -> ExprId {
        self.enter_object(whole.clone(), parameters);
        let mut statements = self.initialise(class, &[]);
        statements.push(self.this_value().id);
        self.builder.block(statements)
    }

    /// Lowers what a constructor does before its body: it initialises the bases, and then the fields.
    pub(super) fn initialise(&mut self, class: &Ty<'a>, list: &'a [Token<'a>]) -> Vec<ExprId> {
        let program = self.cpp.program;
        let written: Vec<_> =
            tokens::split(list).into_iter().map(|part| part.split_at(tokens::path(part).1)).collect();
        let for_class = |lowering: &Self, class: &Ty<'a>| {
            let names_class = |name: &'a [Token<'a>]| {
                lowering.cpp.names.name_of(&lowering.cpp.names.ty(name, &lowering.context))
                    == lowering.cpp.names.name_of(class)
            };
            written.iter().find(|(name, _)| names_class(name)).map(|&(_, arguments)| arguments)
        };

        let delegates = for_class(self, class).is_some();
        let mut statements = Vec::new();
        for base in if delegates { vec![class.clone()] } else { self.cpp.names.bases(class) } {
            let arguments = for_class(self, &base).unwrap_or_default();
            let nodes = self.cpp.parse_expressions(tokens::inside(arguments, 0));
            let call = self.begin_call(arguments, self.cpp.names.name_of(&base), nodes);
            let receiver = self.this_receiver();
            statements.push(self.run_constructor(&base, &receiver, &call));
        }

        if delegates {
            return statements;
        }

        for &id in &program[self.context.scope].fields {
            let field = &program[id];
            let stated = written.iter().find(|(name, _)| matches!(name, [only] if only.is(field.name.text)));
            let value = stated.map_or(field.value, |&(_, arguments)| arguments);
            let ty = self.variable_type(field);
            if let Some(place) = self.field_place(field.name.text)
                && (!value.is_empty() || self.cpp.is_listed(&ty))
            {
                let value = self.initial_value(&ty, value).id;
                statements.push(self.assign(place, value));
            }
        }
        statements
    }

    /// The object of a registered class, from the constructor that takes the node.
    pub(super) fn construct_from_node(&mut self, class: &Ty<'a>) -> ExprId {
        let program = self.cpp.program;
        let names = &self.cpp.names;
        let constructors = names.lineage(class).into_iter().find_map(|class| names.constructors(&class));
        let parameter_types = |id: FunctionId, owner: &Context<'a>| -> Vec<Ty<'a>> {
            program[id].parameters.iter().map(|parameter| names.ty(parameter.ty, owner)).collect()
        };

        // The shortest constructor that takes the node is preferred.
        let signatures = constructors
            .iter()
            .flat_map(|all| all.functions.iter().map(|&id| parameter_types(id, &all.owner)));
        let lacks_node = |types: &[Ty<'a>]| !types.iter().any(|ty| self.cpp.is_node_type(ty));
        let types = signatures.min_by_key(|types| (lacks_node(types), types.len())).unwrap_or_default();

        let mut call = self.begin_call(&[], self.cpp.names.name_of(class), &[]);
        for ty in types {
            let id = if self.cpp.is_node_type(&ty) { self.constant(Part::Node) } else { Builder::UNKNOWN };
            call.arguments.push(Typed { id, ty });
        }
        self.object(class, &call)
    }
}
