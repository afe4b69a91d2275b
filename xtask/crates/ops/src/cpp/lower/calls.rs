//! Lowers calls: selects the function that is meant, and stores what it has changed.

use opsheet_engine::form::{self, Argument, Builder, CallSite, Callee, Expr, ExprId};
use opsheet_engine::{Function, Part};
use opsheet_source::cpp::{Context, FunctionId, Meaning, Node, Overloads, Token, Ty, tokens};

use super::exprs::{is_name, last_name};
use super::messages::has_message;
use super::places::Place;
use super::{Lowering, Typed, is_same};
use crate::cpp::routines::{Instance, Routine, is_mutable_reference};
use crate::cpp::vocabulary::{is_status, means_success};

/// One call, with its arguments lowered.
pub(super) struct Call<'r, 'a> {
    pub(super) tokens: &'a [Token<'a>],
    pub(super) name: &'a str,
    /// The template arguments after the name.
    pub(super) types: Vec<Ty<'a>>,
    pub(super) receiver: Option<Receiver<'a>>,
    pub(super) nodes: &'r [Node<'a>],
    pub(super) arguments: Vec<Typed<'a>>,
    /// Whether a failure is passed on at once.
    pub(super) is_propagated: bool,
    /// Whether `false` refuses the node.
    pub(super) is_checked: bool,
}

#[derive(Clone)]
pub(super) struct Receiver<'a> {
    pub(super) value: Typed<'a>,
    /// Where the changed object is put back.
    pub(super) place: Option<Place<'a>>,
    /// Whether it is the calling method's own object.
    pub(super) is_this: bool,
}

/// The function that a call selects, with the context inside it.
pub(super) type Resolved<'a> = (FunctionId, Context<'a>);

impl<'a> Call<'_, 'a> {
    pub(super) fn argument_types(&self) -> Vec<Ty<'a>> {
        self.arguments.iter().map(|argument| argument.ty.clone()).collect()
    }
}

impl<'r, 'a> Lowering<'_, 'r, 'a> {
    pub(super) fn call(&mut self, node: &'r Node<'a>) -> Typed<'a> {
        let (Some(callee), Some(list)) = (node.child("function").map(Node::bare), node.child("arguments"))
        else {
            return Builder::UNKNOWN.into();
        };
        let member = if callee.kind == "field_expression" { callee.child("field") } else { None };
        let path = tokens::path(member.unwrap_or(callee).tokens).0;
        let template_arguments = path.last().and_then(|last| last.arguments);
        let types = template_arguments.map(|list| self.cpp.names.arguments(list, &self.context));

        let is_declared_name = is_name(callee) && self.variable(callee).is_none();
        let meaning = if is_declared_name { Some(self.resolve(callee)) } else { None };
        let name = last_name(callee);
        if let Some(special) = self.special_call(
            node,
            name,
            types.as_deref().unwrap_or_default(),
            meaning.as_ref(),
            &list.children,
        ) {
            return special;
        }

        let object = member.and(callee.child("argument"));
        let receiver = object.map(|object| self.receiver(object));
        let mut call = self.begin_call(node.tokens, name, &list.children);
        call.types = types.unwrap_or_default();
        call.receiver = receiver;
        call.is_propagated = is_same(self.propagated, node);
        call.is_checked = is_same(self.checked, node);

        match meaning {
            _ if member.is_some() => self.method_call(&call),
            Some(Meaning::Functions(overloads)) => self.function_call(call, &overloads, path.len() > 1),
            Some(Meaning::Foreign(..)) => {
                if path.len() == 1
                    && let Some(overloads) =
                        self.cpp.names.beside(name, &call.argument_types(), self.context.file)
                {
                    return self.function_call(call, &overloads, false);
                }
                let known = self.named_call(&call, None).or_else(|| self.library_function(&call));
                known.unwrap_or_else(|| self.unread_call(&call, None))
            }
            _ => {
                let receiver = self.receiver(callee);
                self.value_call(&Call { name: "operator()", receiver: Some(receiver), ..call })
            }
        }
    }

    pub(super) fn begin_call(
        &mut self,
        tokens: &'a [Token<'a>],
        name: &'a str,
        nodes: &'r [Node<'a>],
    ) -> Call<'r, 'a> {
        let arguments = nodes.iter().map(|node| self.expr(node)).collect();
        Call {
            tokens,
            name,
            types: Vec::new(),
            receiver: None,
            nodes,
            arguments,
            is_propagated: false,
            is_checked: false,
        }
    }

    fn receiver(&mut self, object: &'r Node<'a>) -> Receiver<'a> {
        Receiver { value: self.expr(object), place: self.place(object), is_this: object.kind == "this" }
    }

    pub(super) fn this_receiver(&mut self) -> Receiver<'a> {
        Receiver { value: self.this_value(), place: None, is_this: true }
    }

    /// A call by a name that may be a method of the caller's own object.
    fn function_call(
        &mut self,
        mut call: Call<'r, 'a>,
        overloads: &Overloads<'a>,
        is_qualified: bool,
    ) -> Typed<'a> {
        let mut selected = self.cpp.names.choose(overloads, Some(&call.argument_types()));
        if let Some((id, _)) = selected
            && self.cpp.is_method(id)
            && self.current_object.is_some()
        {
            call.receiver = Some(self.this_receiver());
            if !is_qualified && self.cpp.is_virtual(id) {
                selected = self.overriding(&call).or(selected);
            }
        }
        self.call_selected(&call, selected)
    }

    fn overriding(&self, call: &Call<'r, 'a>) -> Option<Resolved<'a>> {
        self.method(&self.current_object.as_ref()?.class, call)
    }

    pub(super) fn method(&self, class: &Ty<'a>, call: &Call<'r, 'a>) -> Option<Resolved<'a>> {
        let types = if call.types.is_empty() { None } else { Some(&call.types[..]) };
        let Meaning::Functions(overloads) = self.cpp.names.member(class, call.name, types)? else {
            return None;
        };
        self.cpp.names.choose(&overloads, Some(&call.argument_types()))
    }

    fn method_call(&mut self, call: &Call<'r, 'a>) -> Typed<'a> {
        let Some(receiver) = call.receiver.clone() else { return Builder::UNKNOWN.into() };
        if is_status(&self.cpp.names, &receiver.value.ty)
            || receiver.value.ty == Ty::Unknown && call.name == "IsOK"
        {
            let id =
                if means_success(call.name) { self.succeeded(receiver.value.id) } else { Builder::UNKNOWN };
            return Typed { id, ty: Ty::named("bool") };
        }
        if let Some(dispatched) = self.dispatch(call, &receiver) {
            return dispatched;
        }

        // A smart pointer's own methods follow a dot.
        let is_through_dot = call.tokens.windows(2).any(|pair| pair[0].is(".") && pair[1].is(call.name));
        let class = if is_through_dot { &receiver.value.ty } else { receiver.value.ty.pointee() };
        let mut selected = self.method(class, call);
        if receiver.is_this && selected.as_ref().is_some_and(|&(id, _)| self.cpp.is_virtual(id)) {
            selected = self.overriding(call).or(selected);
        }

        self.call_selected(call, selected)
    }

    /// A call of a lambda, a function's address or an object.
    pub(super) fn value_call(&mut self, call: &Call<'r, 'a>) -> Typed<'a> {
        let Some(callee) = call.receiver.as_ref().map(|receiver| receiver.value.clone()) else {
            return Builder::UNKNOWN.into();
        };
        if let Some(selected) = self.method(&callee.ty, call)
            && self.cpp.is_followed(selected.0)
        {
            return self.invoke(call, selected);
        }
        let values = call.arguments.iter().map(|argument| argument.id).collect();
        self.engine_call(Callee::Value(callee.id), values, call.tokens, false).into()
    }

    pub(super) fn call_selected(&mut self, call: &Call<'r, 'a>, selected: Option<Resolved<'a>>) -> Typed<'a> {
        if let Some(named) = self.named_call(call, selected.as_ref()) {
            return named;
        }

        let receiver = match &call.receiver {
            Some(receiver) if !receiver.is_this => Some(receiver),
            _ => None,
        };
        let is_on_node = receiver.is_some_and(|receiver| {
            self.cpp.is_node_type(&receiver.value.ty) || self.cpp.holds_attributes(&receiver.value.ty)
        });
        // Through a pointer, a virtual method may be another class's.
        let is_open = |id| {
            receiver.is_some_and(|receiver| matches!(receiver.value.ty, Ty::Pointer(_)))
                && self.cpp.is_virtual(id)
        };
        match selected {
            Some(selected) if self.cpp.is_followed(selected.0) && !is_on_node && !is_open(selected.0) => {
                self.invoke(call, selected)
            }
            _ => {
                let known = if call.receiver.is_some() {
                    self.library_method(call)
                } else {
                    self.library_function(call)
                };
                let mut result = known.unwrap_or_else(|| self.unread_call(call, selected.as_ref()));
                if result.ty == Ty::Unknown {
                    result.ty = self.result_type(selected.as_ref());
                }
                result
            }
        }
    }

    pub(super) fn result_type(&self, selected: Option<&Resolved<'a>>) -> Ty<'a> {
        let Some((id, context)) = selected else { return Ty::default() };
        self.cpp.names.ty(self.cpp.program[*id].result, context)
    }

    /// Calls a function whose body is followed.
    pub(super) fn invoke(&mut self, call: &Call<'r, 'a>, selected: Resolved<'a>) -> Typed<'a> {
        let ty = self.result_type(Some(&selected));
        let (id, context) = selected;
        let is_method = self.cpp.is_method(id);
        let receiver = if is_method { call.receiver.as_ref() } else { None };
        let object_type = receiver.map(|receiver| match &self.current_object {
            Some(object) if receiver.is_this => object.class.clone(),
            _ => receiver.value.ty.pointee().clone(),
        });

        let is_check = call.is_checked && ty == Ty::named("bool") && self.has_reasons(id);
        let instance = Instance {
            function: id,
            context,
            object_type,
            is_check,
            returns_changes: true,
            variant: self.variant,
        };
        let routine = self.cpp.routine(Routine::Function(instance));

        let mut values = Vec::new();
        if is_method {
            values.push(receiver.map_or(Builder::UNKNOWN, |receiver| receiver.value.id));
        }
        values.extend(call.arguments.iter().map(|argument| argument.id));
        let callee = self.constant(Function::new(routine));
        let result = self.engine_call(Callee::Value(callee), values, call.tokens, false);

        let result = self.take_changes(result, call, id);
        let is_caught = is_status(&self.cpp.names, &ty) && !call.is_propagated;
        Typed { id: if is_caught { self.add(Expr::Try(result, Vec::new())) } else { result }, ty }
    }

    /// Stores the changed object and arguments that a function hands back, and evaluates to its result.
    fn take_changes(&mut self, returned: ExprId, call: &Call<'r, 'a>, id: FunctionId) -> ExprId {
        let changed = self.cpp.changed_parameters(id);
        let changes_object = self.cpp.changes_object(id);
        let mut statements = self.forget_addressed(call, &changed);
        if changed.is_empty() && !changes_object {
            statements.push(returned);
            return self.builder.block(statements);
        }

        let (store, list) = self.temporary(returned);
        statements.insert(0, store);
        let mut items = (1..).map(|position: usize| Expr::Field(list, position.to_string().into()));

        if changes_object && let Some(item) = items.next() {
            let object = self.add(item);
            if let Some(receiver) = &call.receiver {
                statements.push(self.put_back(receiver, object));
            }
        }
        for (position, item) in changed.into_iter().zip(items) {
            if let Some(place) = call.nodes.get(position).and_then(|argument| self.place(argument)) {
                let value = self.add(item);
                statements.push(self.assign(place, value));
            }
        }
        statements.push(self.add(Expr::Field(list, "0".into())));
        self.builder.block(statements)
    }

    pub(super) fn put_back(&mut self, receiver: &Receiver<'a>, object: ExprId) -> ExprId {
        match (&self.current_object, receiver.place) {
            (Some(current), _) if receiver.is_this => {
                let mut statements = vec![self.builder.add(Expr::Set(current.local, object))];
                statements.extend(self.reload_fields(Expr::Set));
                self.builder.block(statements)
            }
            (_, Some(place)) => self.assign(place, object),
            _ => Builder::UNKNOWN,
        }
    }

    /// Forgets the variables whose addresses are passed, except at some positions.
    fn forget_addressed(&mut self, call: &Call<'r, 'a>, except: &[usize]) -> Vec<ExprId> {
        let addressed = call
            .nodes
            .iter()
            .enumerate()
            .filter(|(position, node)| node.first() == "&" && !except.contains(position));
        let places: Vec<_> = addressed.filter_map(|(_, node)| self.place(node)).collect();
        places.into_iter().map(|place| self.forget(place)).collect()
    }

    /// Lowers a call of code that isn't read, or of a method whose class only the engine knows.
    pub(super) fn unread_call(&mut self, call: &Call<'r, 'a>, selected: Option<&Resolved<'a>>) -> Typed<'a> {
        let ty = self.result_type(selected);
        let values = call.arguments.iter().map(|argument| argument.id).collect();
        let result = match &call.receiver {
            Some(receiver) if receiver.is_this && self.cpp.is_node_type(&ty) => {
                return Typed { id: self.constant(Part::Node), ty };
            }
            Some(receiver) if !receiver.is_this => {
                let is_virtual = selected.is_some_and(|&(id, _)| {
                    self.cpp.is_virtual(id) && !self.cpp.is_node_type(&receiver.value.ty)
                });
                // The engine knows the usual accessors by their names in Rust and Python.
                let name = if is_virtual {
                    call.name.into()
                } else {
                    heck::ToSnakeCase::to_snake_case(call.name).into()
                };
                let method =
                    Callee::Method { receiver: receiver.value.id, name, standard: None, changes: None };
                self.engine_call(method, values, call.tokens, false)
            }
            _ => self.engine_call(Callee::Value(Builder::UNKNOWN), values, call.tokens, false),
        };

        let is_caught = is_status(&self.cpp.names, &ty) && !call.is_propagated;
        let result = if is_caught { self.add(Expr::Try(result, Vec::new())) } else { result };

        let (store, result) = self.temporary(result);
        let mut statements = vec![store];
        statements.extend(self.forget_addressed(call, &[]));
        for place in self.possibly_changed(call, selected) {
            statements.push(self.forget(place));
        }
        statements.push(result);
        Typed { id: self.builder.block(statements), ty }
    }

    /// Returns the places that a call which isn't read may change through references.
    fn possibly_changed(&self, call: &Call<'r, 'a>, selected: Option<&Resolved<'a>>) -> Vec<Place<'a>> {
        let Some(&(id, _)) = selected else {
            // Without a declaration, any argument may be passed by reference.
            let filled = call.nodes.iter().filter(|node| self.may_be_filled(call, node));
            return filled.filter_map(|node| self.place(node)).collect();
        };

        let mut places = Vec::new();
        for (parameter, node) in self.cpp.program[id].parameters.iter().zip(call.nodes) {
            if is_mutable_reference(parameter)
                && let Some(place) = self.place(node)
            {
                places.push(place);
            }
        }
        if let Some(receiver) = &call.receiver
            && matches!(receiver.value.ty, Ty::Class(..))
            && let Some(place) = receiver.place
            && self.cpp.changes_object(id)
        {
            places.push(place);
        }
        places
    }

    /// Whether an argument of an undeclared function looks like a variable that the function fills.
    fn may_be_filled(&self, call: &Call<'r, 'a>, argument: &Node<'a>) -> bool {
        let Some(variable) = self.variable(argument) else { return false };
        if variable.is_blank {
            return true;
        }

        let is_discarded = self.discarded.is_some_and(|node| std::ptr::eq(node.tokens, call.tokens));
        let is_number = matches!(&variable.ty, Ty::Named(_, arguments) if arguments.is_empty());
        is_discarded && !variable.is_constant && is_number && !has_message(call.tokens)
    }

    pub(super) fn engine_call(
        &mut self,
        callee: Callee,
        values: Vec<ExprId>,
        tokens: &'a [Token<'a>],
        is_named: bool,
    ) -> ExprId {
        let site = self.cpp.site(tokens, false);
        let arguments = values.into_iter().map(|value| Argument { name: None, value, site }).collect();
        self.add(Expr::Call(
            form::Call { callee, arguments, is_open: false, call: CallSite { site, is_named } }.into(),
        ))
    }
}
