//! Calls. Each function is summarised once for what is known of its arguments, and operators share the summaries.

use std::rc::Rc;

use super::variables::may_be;
use super::{Evaluator, Exit, Frame, MAX_CALL_DEPTH, OpenCall};
use crate::form::{
    self, Argument, Body, Call, CallSite, Callee, Expr, Op, Parameter, Passing, Routine, SPREAD,
};
use crate::{
    Condition, Function, FunctionId, Kind, Member, Name, Part, Record, Roles, Site, Step, Summary, Text, Use,
    Value,
};

/// How many sets of arguments one function is read with for one operator. After that they count as unknown.
const MAX_READINGS: usize = 256;

/// How often a function may be inside itself with other functions or texts as its arguments.
const MAX_REENTRIES: usize = 12;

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
        let numbered = self.arguments.iter().enumerate();
        let name = |position: usize, name: &Option<Name>| {
            name.clone().unwrap_or_else(|| position.to_string().into())
        };
        numbered.map(|(position, (own, value, _))| (name(position, own), value.clone())).collect()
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
            return self.for_each_case(&first, &mut |this, callee| this.call_value(callee, &given));
        };
        let mut may_change = false;
        let result = self.for_each_case(&first, &mut |this, receiver| {
            let known = this.known_method(receiver, name, standard.as_ref(), &given, &mut may_change);
            known.unwrap_or_else(|| {
                may_change = true;
                this.unknown_method(receiver, name, &given)
            })
        });
        if let Some(local) = changes.filter(|_| may_change) {
            self.forget(local);
        }
        result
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
        if let Some(value) =
            roles.meaning.and_then(|meaning| self.access(meaning, receiver, function, Some(given)))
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
            && let Some(field) = record.field(name).filter(|_| function.is_none())
        {
            let callee = field.clone();
            return Some(self.for_each_case(&callee, &mut |this, callee| this.call_value(callee, given)));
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
                Some(self.for_each_case(&callee, &mut |this, callee| this.call_value(callee, given)))
            }
        }
    }

    /// A method that the program doesn't define may call the functions that it is given, with its receiver's items.
    fn unknown_method(&mut self, receiver: &Value, name: &str, given: &Given) -> Value {
        self.frame.summary.runs_unseen = true;
        let item = Value { kind: Kind::Unknown, ty: super::collections::element_type(receiver) };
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
        // Such as `first` or `rev`, which give the same type of the program's.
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
            self.take(&mut fork, Condition::OPAQUE, None, &mut |this| {
                this.call_function(function.clone(), Some(given))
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
        let id = function.as_ref().filter(|function| function.routine == 0).map(|function| function.id);
        if let Some(value) = self.named_call(None, id, given) {
            return value;
        }

        let object = |variant| Record { variant, fields: given.fields(), ..Record::default() };
        match (&callee.kind, function) {
            (Kind::Type, constructor) => {
                let made = match constructor {
                    Some(constructor) => self.call_function(given.passed_to(constructor), Some(given)),
                    None => object(None).into(),
                };
                self.for_each_case(&made, &mut |this, made| {
                    this.built(Value { ty: callee.ty.clone(), ..made.clone() })
                })
            }
            (_, Some(function)) => self.call_function(given.passed_to(function), Some(given)),
            (Kind::Foreign(path), None) if is_class(path) => {
                for value in given.values() {
                    self.escape(value);
                }
                object(path.rsplit('.').next().map(Name::from)).into()
            }
            _ => self.unknown_call(given),
        }
    }

    fn unknown_call(&mut self, given: &Given) -> Value {
        self.frame.summary.runs_unseen = true;
        // Where only a value is wanted, what is made of one function is taken to run it.
        let mut functions = given.values().filter(|value| matches!(value.kind, Kind::Function(_)));
        if let (Some(only), None, true) = (functions.next(), functions.next(), self.wants_value) {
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
        self.for_each_case(callee, &mut |this, callee| this.call_value(callee, &given))
    }

    /// Evaluates a function that other code may call with anything.
    pub(super) fn perhaps_call(&mut self, mut function: Function) {
        if self.wants_value && self.observer.as_ref().is_none_or(|(searched, _)| *searched != function.id) {
            return;
        }
        function.is_open = true;
        self.perhaps(&mut |this| {
            let result = this.call_function(function.clone(), None);
            this.escape(&result);
            result
        });
    }

    pub(super) fn record(&mut self, body: &Body, record: &form::Record) -> Value {
        let ty = self.expr(body, record.ty).ty;
        let given = self.given(body, &record.fields, record.call);
        if self.frame.has_ended {
            return Value::default();
        }

        let mut made =
            Record { variant: record.variant.clone(), fields: given.fields(), ..Record::default() };
        let carrier = self.roles(&given, None).carrier;
        made.message = self.message_of_record(body, record, &given, carrier);
        let made = Value { ty, ..made.into() };
        if carrier.is_some() { made } else { self.built(made) }
    }

    /// Notes an object that the runtime may call later.
    fn built(&mut self, object: Value) -> Value {
        if !self.frame.has_ended && object.symbol().is_some_and(|symbol| self.frontend.is_run_later(symbol)) {
            self.add_built(self.frame.path, &object);
        }
        object
    }

    fn add_built(&mut self, condition: Condition, object: &Value) {
        let built = &mut self.frame.summary.built;
        match built.iter_mut().find(|(_, known)| known == object) {
            Some((earlier, _)) => *earlier = self.engine.logic.either(*earlier, condition),
            None => built.push((condition, object.clone())),
        }
    }

    pub(super) fn constant(&mut self, id: FunctionId) -> Value {
        if let Some(known) = self.engine.constants.get(&id) {
            return known.clone();
        }

        // A constant that is defined by itself is unknown.
        self.engine.constants.insert(id, Value::default());
        let Some(body) = self.frontend.body(id).filter(|_| self.stack.len() < MAX_CALL_DEPTH) else {
            return Value::default();
        };
        let operator = self.engine.operator.take();
        let observer = self.observer.take();
        let wants_value = std::mem::replace(&mut self.wants_value, true);
        let summary = self.summarise(&body, &Function::new(id));
        self.wants_value = wants_value;
        self.observer = observer;
        self.engine.operator = operator;

        let mut value = summary.value;
        if let Kind::Text(text) = &mut value.kind {
            text.origin = None;
        }
        if summary.is_cut {
            self.frame.summary.is_cut = true;
            self.engine.constants.remove(&id);
        } else {
            self.engine.constants.insert(id, value.clone());
        }
        value
    }

    pub(super) fn call_function(&mut self, mut function: Function, given: Option<&Given>) -> Value {
        if self.frame.has_ended {
            return Value::default();
        }
        let routine = (function.id, function.routine);
        let is_dispatcher = function.routine == 0 && self.engine.dispatchers.contains(&function.id);
        let open_calls = || self.stack.iter().filter(|open| open.routine == routine);
        let entered = open_calls().count();
        let repeated = open_calls().filter(|open| open.steering.iter().eq(steering(&function))).count();
        let is_too_deep = self.stack.len() >= MAX_CALL_DEPTH || entered >= MAX_REENTRIES;
        self.frame.summary.is_cut |= is_too_deep;
        // What a call further up reports is missing here, so this holds for no other operator.
        self.frame.summary.name_tests.is_particular |= repeated > 1;

        let is_followed = repeated < 2 && !is_too_deep && (!is_dispatcher || self.stack.is_empty());
        let Some(body) = self.frontend.body(function.id).filter(|_| is_followed) else {
            self.frame.summary.runs_unseen = true;
            for value in function.values() {
                self.note_use(value);
            }
            let ty = if function.routine == 0 { self.frontend.signature(function.id).result } else { None };
            return Value { kind: Kind::Unknown, ty };
        };

        if entered > 0 {
            // A counter would make each level differ.
            for value in function.positional.iter_mut().filter(|value| matches!(value.kind, Kind::Integer(_)))
            {
                *value = Value::default();
            }
        }
        if function.routine == 0 && !self.frame.summary.callees.contains(&function.id) {
            self.frame.summary.callees.push(function.id);
        }
        // Calls that differ only in what is never read share a summary.
        let parameters = body.routines[function.routine]
            .parameters
            .iter()
            .take_while(|own| own.passing == Passing::Position);
        for (parameter, value) in parameters.zip(&mut function.positional) {
            if !body.is_read[parameter.local.0] {
                *value = Value::default();
            }
        }

        let id = function.id;
        let entry = match &function.positional[..] {
            [Value { kind: Kind::Part(Part::Entry(name)), .. }] => Some(name.clone()),
            _ => None,
        };
        let summary = self.summary(&body, function);
        if let Some(name) = entry.filter(|_| {
            summary.decodes_attribute && matches!(summary.value.kind, Kind::Unknown | Kind::Choice(_))
        }) {
            // It fails only for a type of attribute that no operator's code goes on to use.
            return self.attribute(&name);
        }
        let first_failure = self.frame.summary.failures.len();
        self.include(&summary, id, routine.1 == 0);

        if repeated > 0 && self.stack.last().is_some_and(|open| open.routine == routine) {
            let failures = self.frame.summary.failures.split_off(first_failure);
            self.frame.recursive_failures.extend(failures);
        } else if let Some(given) = given.filter(|_| body.is_short()) {
            self.move_to_caller(first_failure, given);
        }
        summary.value.clone()
    }

    fn summary(&mut self, body: &Body, mut function: Function) -> Rc<Summary> {
        // A summary that is made for its value leaves out the closures that aren't called.
        let is_searched = self.observer.as_ref().is_some_and(|&(searched, _)| searched == function.id);
        let is_kept = !is_searched && self.wants_value == self.engine.operator.is_none();
        if let Some(known) = self.known_summary(&function).filter(|_| is_kept) {
            return known;
        }

        let readings = self.engine.readings.entry((function.id, function.routine)).or_default();
        *readings += 1;
        if *readings > MAX_READINGS && !self.wants_value {
            self.generalise(&mut function);
            if let Some(known) = self.known_summary(&function) {
                return known;
            }
        }

        let summary = Rc::new(self.summarise(body, &function));
        if is_kept {
            let name = self.engine.operator.as_ref().map(|operator| &*operator.name);
            let is_shared = !summary.name_tests.is_particular && !summary.is_cut && name.is_some();
            let kept = if is_shared { &mut self.engine.summaries } else { &mut self.engine.own_summaries };
            if summary.arm.is_none() {
                kept.insert(function, Rc::clone(&summary));
            }
        }
        summary
    }

    fn known_summary(&self, function: &Function) -> Option<Rc<Summary>> {
        let name = self.engine.operator.as_ref().map_or("", |operator| &*operator.name);
        let shared = self.engine.summaries.get(function).filter(|summary| summary.name_tests.allows(name));
        shared.or_else(|| self.engine.own_summaries.get(function)).cloned()
    }

    fn generalise(&mut self, function: &mut Function) {
        let named = function.named.iter_mut().map(|(_, value)| value);
        for value in function.captured.iter_mut().chain(&mut function.positional).chain(named) {
            if !matches!(value.kind, Kind::Part(_) | Kind::Type | Kind::Name) {
                // A text may be the callee's message, and a fact about the node what it checks.
                self.frame.summary.is_cut |= matches!(value.kind, Kind::Text(_)) || value.is_about_node();
                let general = value.only_type();
                self.escape(&std::mem::replace(value, general));
            }
        }
    }

    fn summarise(&mut self, body: &Body, function: &Function) -> Summary {
        let routine = &body.routines[function.routine];
        let caller = std::mem::replace(&mut self.frame, Frame::new(body.locals));
        self.stack.push(OpenCall {
            routine: (function.id, function.routine),
            steering: steering(function).cloned().collect(),
        });
        self.bind(body, routine, function);
        let last = self.expr(body, routine.root);

        let mut results = Vec::new();
        for (condition, exit) in &self.frame.exits {
            if let Exit::Return(value) = exit {
                results.push((*condition, value.clone()));
            }
        }
        if !self.frame.has_ended {
            results.push((self.frame.path, last));
        }
        let has_ended = std::mem::take(&mut self.frame.has_ended);
        self.frame.path = Condition::ALWAYS;
        let value = self.join(results);
        self.frame.has_ended = has_ended;

        self.stack.pop();
        self.frame
            .summary
            .touched
            .retain(|container| function.values().any(|value| may_be(value, container)));
        std::mem::replace(&mut self.frame, caller).finish(&mut self.engine.logic, value)
    }

    fn bind(&mut self, body: &Body, routine: &Routine, function: &Function) {
        for (local, value) in routine.captures.iter().zip(&function.captured) {
            self.frame.locals[local.0] = value.clone();
        }

        let mut positional = function.positional.iter();
        for parameter in &routine.parameters {
            let given = match parameter.passing {
                Passing::Position => positional.next().cloned(),
                Passing::Rest if function.is_open => None,
                Passing::Rest => Some(Value::list(positional.by_ref().cloned().collect())),
                Passing::Name => None,
            };
            let named = || function.named.iter().rfind(|(name, _)| *name == parameter.name);
            let value = match (given.or_else(|| named().map(|(_, value)| value.clone())), parameter.default) {
                (Some(value), _) => value,
                (None, Some(default)) if !function.is_open => self.expr(body, default),
                (None, _) => self.spread_argument(body, parameter, function).unwrap_or_default(),
            };
            self.frame.locals[parameter.local.0] = value;
        }

        let is_bound = |name: &Name| routine.parameters.iter().any(|parameter| parameter.name == *name);
        let named = function.named.iter().filter(|(name, _)| !is_bound(name)).map(|(_, value)| value);
        for unbound in positional.chain(named) {
            self.escape(unbound);
        }
    }

    /// What a parameter gets from the one dictionary that is spread in a call.
    fn spread_argument(&mut self, body: &Body, parameter: &Parameter, function: &Function) -> Option<Value> {
        let mut spread = function.named.iter().filter(|(name, _)| &**name == SPREAD);
        let (Some((_, dictionary)), None) = (spread.next(), spread.next()) else { return None };
        let (value, is_missing) = self.spread(dictionary, &parameter.name)?;
        let Some(default) = parameter.default else { return Some(value) };
        let default = self.expr(body, default);
        Some(self.or_absent(value, is_missing, default))
    }

    /// Makes what a call does a part of what the present function does.
    fn include(&mut self, summary: &Summary, function: FunctionId, is_step: bool) {
        let path = self.frame.path;
        self.spend(summary.failures.len() / 4);
        for failure in &summary.failures {
            let condition = self.logic().both(path, failure.condition);
            if condition.is_never() {
                continue;
            }
            let mut failure = crate::Failure {
                condition,
                guard: failure.guard.or(self.frame.guard),
                is_leaving: false,
                ..failure.clone()
            };
            if is_step {
                let depth = failure.depth() + 1;
                failure.path = Some(Step { function, next: failure.path, depth }.into());
            }
            self.frame.summary.failures.push(failure);
        }

        for (condition, object) in &summary.built {
            let condition = self.logic().both(path, *condition);
            if !condition.is_never() {
                self.add_built(condition, object);
            }
        }
        for (condition, call) in &summary.opset_uses {
            let stated = (self.logic().both(path, *condition), Rc::clone(call));
            if !self.frame.summary.opset_uses.contains(&stated) {
                self.frame.summary.opset_uses.push(stated);
            }
        }

        for container in &summary.touched {
            self.touch(container, None);
        }

        let own = &mut self.frame.summary;
        own.usage.extend(summary.usage.iter().cloned());
        own.is_cut |= summary.is_cut;
        own.may_fail_unseen |= summary.may_fail_unseen;
        own.runs_unseen |= summary.runs_unseen;
        own.name_tests.include(&summary.name_tests);
        if summary.arm.is_some() {
            own.arm.clone_from(&summary.arm);
            own.declined = summary.declined;
        }
        if self.stack.is_empty() {
            own.callees.extend(&summary.callees);
        }
        self.frame.has_ended |= summary.always_fails;
    }

    pub(super) fn member_value(&mut self, member: Member) -> Value {
        match member {
            Member::Missing => Value::default(),
            Member::Value(value) => value,
            Member::Constant(id) => self.constant(id),
            Member::Property(getter) => self.call_function(getter, None),
            Member::Functions(functions) => self
                .join(functions.into_iter().map(|function| (Condition::OPAQUE, function.into())).collect()),
        }
    }
}

fn steering(function: &Function) -> impl Iterator<Item = &Value> {
    function.values().filter(|value| {
        value.exact_text().is_some()
            || matches!(&value.kind, Kind::Function(own) if own.values().next().is_none())
    })
}

/// Whether a name from elsewhere looks like that of a class, whose object holds what it is given.
fn is_class(path: &str) -> bool {
    path.rsplit('.').next().is_some_and(|last| last.starts_with(char::is_uppercase))
}
