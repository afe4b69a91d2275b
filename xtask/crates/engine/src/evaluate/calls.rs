//! Evaluates calls: finds the callee, passes the arguments, and applies the registry's entries for the call.

use std::rc::Rc;

use super::containers::element_type;
use super::{Evaluator, MAX_CALL_DEPTH};
use crate::form::{self, Argument, Body, Call, CallSite, Callee, Expr, Local, Op};
use crate::{
    Condition, Function, FunctionId, Kind, Member, Name, Part, Record, Roles, Site, Text, Use, Value,
};

/// The arguments of one call.
pub(super) struct Given {
    pub(super) arguments: Vec<(Option<Name>, Value, Site)>,
    is_open: bool,
    pub(super) call: CallSite,
    /// The texts that are written at the call.
    pub(super) literals: Vec<Text>,
    /// Whether a test, or a closure that may be one, is written there.
    pub(super) has_test: bool,
}

impl Given {
    pub(super) fn values(&self) -> impl Iterator<Item = &Value> {
        self.arguments.iter().map(|(_, value, _)| value)
    }

    pub(super) fn used_by(&self, entry: usize) -> Rc<Use> {
        Rc::new(Use { entry, site: self.call.site, arguments: self.arguments.clone() })
    }

    /// The arguments as an object's fields.
    pub(super) fn fields(&self) -> Vec<(Name, Value)> {
        let mut fields = Vec::with_capacity(self.arguments.len());
        for (position, (name, value, _)) in self.arguments.iter().enumerate() {
            let name = name.clone().unwrap_or_else(|| position.to_string().into());
            fields.push((name, value.clone()));
        }
        fields
    }

    fn passed_to(&self, mut function: Function) -> Function {
        for (name, value, _) in &self.arguments {
            match name {
                Some(name) => function.named.push((name.clone(), value.clone())),
                None => function.positional.push(value.clone()),
            }
        }
        function.is_open |= self.is_open;
        function
    }
}

impl Evaluator<'_> {
    pub(super) fn call(&mut self, body: &Body, call: &Call) -> Value {
        let (Callee::Value(first) | Callee::Method { receiver: first, .. }) = call.callee;
        let first = self.expr(body, first);
        let mut given = self.given(body, &call.arguments, call.call);
        given.is_open = call.is_open;
        if self.frame.has_ended {
            return Value::default();
        }

        let Callee::Method { name, standard, changes, .. } = &call.callee else {
            return self.for_each_case(&first, &mut |evaluator, callee| evaluator.call_value(callee, &given));
        };
        if let Some((op, local)) = standard.as_ref().zip(*changes)
            && let Some(result) = self.change_in_place(op, local, &first, &given)
        {
            return result;
        }
        // On anything else, `update` may be a method of its own.
        let standard = if let Some(Op::Update) = standard { &None } else { standard };

        let mut may_change = *standard == Some(Op::Next);
        let result = self.for_each_case(&first, &mut |evaluator, receiver| {
            let known = evaluator.known_method(receiver, name, standard.as_ref(), &given, &mut may_change);
            known.unwrap_or_else(|| {
                may_change = true;
                evaluator.unknown_method(receiver, name, &given)
            })
        });

        if may_change && let Some(local) = *changes {
            self.forget(local);
        }
        result
    }

    /// Evaluates a method that changes the collection in a variable, if the new collection is known.
    fn change_in_place(&mut self, op: &Op, local: Local, receiver: &Value, given: &Given) -> Option<Value> {
        match (op, &receiver.kind, &given.arguments[..]) {
            (Op::Next, Kind::Items(collection), _) => {
                let items = collection.elements()?;
                let (next, rest) = items.split_first()?;
                self.frame.set(local, Value::items(Value::list(rest.to_vec())));
                Some(self.operation(&Op::Wrap, vec![next.clone()], given.call.site))
            }
            (Op::Update, Kind::Map(_), [(None, added @ Value { kind: Kind::Map(_), .. }, site)]) => {
                // Other code may hold the same dictionary.
                self.note_use(added);
                let merged = self.operation(&Op::Union, vec![receiver.clone(), added.clone()], *site);
                self.frame.set(local, merged);
                Some(Value::default())
            }
            _ => None,
        }
    }

    pub(super) fn given(&mut self, body: &Body, arguments: &[Argument], call: CallSite) -> Given {
        let mut given =
            Given { arguments: Vec::new(), is_open: false, call, literals: Vec::new(), has_test: false };
        for argument in arguments {
            let value = self.expr(body, argument.value);
            match (&body[argument.value], &value.kind) {
                (Expr::Local(_) | Expr::Field(..), _) => {}
                (_, Kind::Text(text)) => given.literals.push(text.clone()),
                (Expr::Closure(_), _) => given.has_test = true,
                (_, Kind::Test(_)) => given.has_test |= value.truth().is_none(),
                _ => {}
            }
            given.arguments.push((argument.name.clone(), value, argument.site));
        }
        given
    }

    /// What the registry says of a call. One that states opsets is noted.
    pub(super) fn roles(&mut self, given: &Given, function: Option<FunctionId>) -> Roles {
        if !given.call.is_named {
            return Roles::default();
        }
        let roles = self.frontend.roles(given.call.site, function);
        if let Some(entry) = roles.opsets {
            self.frame.summary.opset_uses.push((self.frame.path, given.used_by(entry)));
        }
        roles
    }

    /// The result of a call that the registry gives a meaning, or whose message it wants. Neither is followed.
    fn named_call(
        &mut self,
        receiver: Option<&Value>,
        function: Option<FunctionId>,
        given: &Given,
    ) -> Option<Value> {
        let roles = self.roles(given, function);
        if let Some(meaning) = roles.meaning
            && let Some(value) = self.access(meaning, receiver, function, Some(given))
        {
            return Some(value);
        }

        let message = self.carried(roles.carrier?, given);
        for value in receiver.into_iter().chain(given.values()) {
            self.note_use(value);
        }
        let ty = function.and_then(|id| self.frontend.signature(id).result);
        Some(Value { ty, ..Record { message: Some(message), ..Record::default() }.into() })
    }

    fn known_method(
        &mut self,
        receiver: &Value,
        name: &Name,
        standard: Option<&Op>,
        given: &Given,
        may_change: &mut bool,
    ) -> Option<Value> {
        let by_position = given.arguments.iter().filter(|(name, ..)| name.is_none()).count();
        let member = self.frontend.member(receiver, name, Some(by_position));
        let function = match &member {
            Member::Functions(functions) => functions.first().map(|function| function.id),
            _ => None,
        };

        if let Some(value) = self.named_call(Some(receiver), function, given) {
            return Some(value);
        }

        if let Some(value) = self.usual_accessor(receiver, name, function, Some(given)) {
            return Some(value);
        }

        if let Kind::Record(record) = &receiver.kind
            && function.is_none()
            && let Some(field) = record.field(name)
        {
            let callee = field.clone();
            return Some(
                self.for_each_case(&callee, &mut |evaluator, callee| evaluator.call_value(callee, given)),
            );
        }

        match member {
            Member::Functions(functions) => {
                *may_change |=
                    functions.iter().any(|function| self.frontend.signature(function.id).changes_receiver);
                Some(self.call_one_of(functions, given))
            }
            Member::Missing => {
                if let Kind::Foreign(_) = receiver.kind
                    && standard.is_none()
                {
                    let callee = self.field(receiver, name);
                    return Some(self.call_value(&callee, given));
                }
                let operands = [receiver].into_iter().chain(given.values()).cloned().collect();
                Some(self.operation(standard?, operands, given.call.site))
            }
            other => {
                let callee = self.member_value(other);
                Some(
                    self.for_each_case(&callee, &mut |evaluator, callee| evaluator.call_value(callee, given)),
                )
            }
        }
    }

    /// A method that the program doesn't define may call the functions that it is given, with its receiver's items.
    fn unknown_method(&mut self, receiver: &Value, name: &str, given: &Given) -> Value {
        self.frame.summary.runs_unseen = true;
        if let ("insert" | "entry" | "setdefault", Some(key)) = (name, given.values().next()) {
            self.note_store(receiver, key);
        }

        let item = Value { kind: Kind::Unknown, ty: element_type(receiver) };
        for value in given.values() {
            if let Kind::Function(function) = &value.kind {
                let mut function = Function::clone(function);
                function.positional.push(item.clone());
                self.perhaps_call(function);
            } else {
                self.escape(value);
            }
        }

        let is_node = receiver.kind == Kind::Part(Part::Node);
        if !is_node || name.contains("attr") || name.contains("input") {
            self.escape(receiver);
        }
        // Such as `last` or `rev`, which give the same type of the program's.
        let holds_items = receiver.ty.as_ref().is_some_and(|ty| ty.wraps > 0);
        let keeps_type = holds_items && !given.values().any(|value| matches!(value.kind, Kind::Function(_)));
        if keeps_type { receiver.only_type() } else { Value::default() }
    }

    fn call_one_of(&mut self, mut functions: Vec<Function>, given: &Given) -> Value {
        if functions.len() == 1
            && let Some(only) = functions.pop()
        {
            return self.call_function(given.passed_to(only), Some(given));
        }

        let mut fork = self.fork();
        for function in functions {
            let function = given.passed_to(function);
            self.take(&mut fork, Condition::OPAQUE, None, &mut |evaluator| {
                evaluator.call_function(function.clone(), Some(given))
            });
        }
        self.merge(fork)
    }

    fn call_value(&mut self, callee: &Value, given: &Given) -> Value {
        let function = match &callee.kind {
            Kind::Function(function) => Some(Function::clone(function)),
            Kind::Type | Kind::Record(_) | Kind::Unknown if callee.ty.is_some() => {
                self.frontend.callee(callee)
            }
            _ => None,
        };

        // The registry can name a function, but not a closure.
        let id = match &function {
            Some(function) if function.routine == 0 => Some(function.id),
            _ => None,
        };
        if let Some(value) = self.named_call(None, id, given) {
            return value;
        }

        let object = |variant| Record { variant, fields: given.fields(), ..Record::default() };
        match (&callee.kind, function) {
            (Kind::Type, constructor) => {
                let instance = match constructor {
                    Some(constructor) => self.call_function(given.passed_to(constructor), Some(given)),
                    None => object(None).into(),
                };
                self.for_each_case(&instance, &mut |evaluator, instance| {
                    evaluator.built(Value { ty: callee.ty.clone(), ..instance.clone() })
                })
            }
            (_, Some(function)) => self.call_function(given.passed_to(function), Some(given)),
            (Kind::Foreign(path), None) if is_class(path) => {
                for value in given.values() {
                    self.escape(value);
                }
                object(path.rsplit('.').next().map(Name::from)).into()
            }
            // A variant or tuple struct that is passed as a function, as in `.map(Mode)`.
            (Kind::Record(record), None) if record.variant.is_some() && record.fields.is_empty() => {
                object(record.variant.clone()).into()
            }
            _ => self.unknown_call(given),
        }
    }

    fn unknown_call(&mut self, given: &Given) -> Value {
        self.frame.summary.runs_unseen = true;

        // When only the value matters, a call with one function among its arguments is assumed to wrap that function.
        let mut functions = given.values().filter(|value| matches!(value.kind, Kind::Function(_)));
        if self.wants_value
            && let Some(only) = functions.next()
            && functions.next().is_none()
        {
            return only.clone();
        }

        for value in given.values() {
            self.escape(value);
        }
        Value::default()
    }

    /// Calls a function with some values, as an operation does.
    pub(super) fn call_with(&mut self, callee: &Value, values: Vec<Value>, site: Site) -> Value {
        let arguments = values.into_iter().map(|value| (None, value, site)).collect();
        let call = CallSite { site, is_named: false };
        let given = Given { arguments, is_open: false, call, literals: Vec::new(), has_test: false };
        self.for_each_case(callee, &mut |evaluator, callee| evaluator.call_value(callee, &given))
    }

    /// Evaluates a function that other code may call with anything.
    pub(super) fn perhaps_call(&mut self, mut function: Function) {
        if self.wants_value && self.observer.as_ref().is_none_or(|(searched, _)| *searched != function.id) {
            return;
        }
        function.is_open = true;

        // A function may return itself, or a new closure each time.
        if self.escaping.contains(&function) {
            return;
        }
        if self.escaping.len() >= MAX_CALL_DEPTH {
            self.frame.summary.is_incomplete = true;
            return;
        }

        self.maybe_run(&mut |evaluator| {
            let result = evaluator.call_function(function.clone(), None);
            evaluator.escaping.push(function.clone());
            evaluator.escape(&result);
            evaluator.escaping.pop();
            result
        });
    }

    pub(super) fn record(&mut self, body: &Body, record: &form::Record) -> Value {
        let ty = self.expr(body, record.ty).ty;
        let given = self.given(body, &record.fields, record.call);
        if self.frame.has_ended {
            return Value::default();
        }

        let mut object =
            Record { variant: record.variant.clone(), fields: given.fields(), ..Record::default() };
        let carrier = self.roles(&given, None).carrier;
        object.message = self.message_of_record(body, record, &given, carrier);
        let object = Value { ty, ..object.into() };
        if carrier.is_some() { object } else { self.built(object) }
    }

    /// Notes an object that the runtime may call later.
    fn built(&mut self, object: Value) -> Value {
        if !self.frame.has_ended && object.symbol().is_some_and(|symbol| self.frontend.is_run_later(symbol)) {
            self.add_built(self.frame.path, &object);
        }
        object
    }

    pub(super) fn add_built(&mut self, condition: Condition, object: &Value) {
        let built = &mut self.frame.summary.built;
        match built.iter_mut().find(|(_, known)| known == object) {
            Some((earlier, _)) => *earlier = self.engine.logic.either(*earlier, condition),
            None => built.push((condition, object.clone())),
        }
    }

    pub(super) fn member_value(&mut self, member: Member) -> Value {
        match member {
            Member::Missing => Value::default(),
            Member::Value(value) => value,
            Member::OfOperator(value) => {
                self.frame.summary.name_tests.is_particular = true;
                value
            }
            Member::Constant(id) => self.constant(id),
            Member::Property(getter) => self.call_function(getter, None),
            Member::Functions(functions) => self
                .join(functions.into_iter().map(|function| (Condition::OPAQUE, function.into())).collect()),
        }
    }
}

/// Whether a name from elsewhere looks like that of a class, whose object holds what it is given.
fn is_class(path: &str) -> bool {
    path.rsplit('.').next().is_some_and(|last| last.starts_with(char::is_uppercase))
}
