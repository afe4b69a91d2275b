//! Lowers the calls that the registry names: accessors, calls that carry messages, and dispatchers by element type.

use opsheet_engine::form::{Builder, Callee, Clause, Expr, ExprId, Op};
use opsheet_engine::{Cause, Function, Kind, Meaning};
use opsheet_source::cpp::{Node, Ty, tokens};

use super::calls::{Call, Receiver, Resolved};
use super::places::Place;
use super::{Lowering, Typed};
use crate::cpp::routines::{Routine, is_mutable_reference};
use crate::cpp::vocabulary::{element_type, is_status};
use crate::named::CallPaths;
use crate::registry::Wildcard;

impl<'r, 'a> Lowering<'_, 'r, 'a> {
    /// Lowers a call that the registry names. Returns `None` for any other.
    pub(super) fn named_call(
        &mut self,
        call: &Call<'r, 'a>,
        selected: Option<&Resolved<'a>>,
    ) -> Option<Typed<'a>> {
        let ty = self.result_type(selected);
        let receiver = call.receiver.iter().map(|receiver| receiver.value.id);
        let mut values: Vec<_> = receiver.chain(call.arguments.iter().map(|argument| argument.id)).collect();
        if let (Some(Meaning::Name), &[node]) = (self.cpp.named.parameter_meaning(call.name), &values[..]) {
            return Some(Typed { id: self.add(Expr::Field(node, call.name.into())), ty });
        }
        if !self.cpp.named.may_name(call.name) {
            return None;
        }

        let site = self.cpp.site(call.tokens, false);
        let called = self.called(call, selected);
        let roles = self.cpp.named.roles(site, None, || called);
        let Some(meaning) = roles.meaning else {
            roles.carrier.or(roles.opsets)?;
            values.drain(..usize::from(call.receiver.is_some()));
            let id = self.engine_call(Callee::Value(Builder::UNKNOWN), values, call.tokens, true);
            return Some(Typed { id, ty });
        };

        // Lowered as a field, it gives the node's part only if its receiver is the node.
        if meaning.whole().is_some()
            && call.receiver.is_some()
            && let [node] = values[..]
            && self.cpp.named.parameter_meaning(call.name).is_some()
        {
            return Some(Typed { id: self.add(Expr::Field(node, call.name.into())), ty });
        }
        Some(self.accessor(meaning, call, selected, values, ty))
    }

    /// Whether a chain of `<<` starts with a call that the registry names, as `Error() << "text"` may.
    pub(super) fn is_carried(&self, chain: &'r Node<'a>) -> bool {
        let name = tokens::path(chain.tokens).0.last().map_or("", |last| last.name);
        let called = CallPaths {
            paths: vec![vec![name.to_owned()]],
            method: None,
            macro_path: Some(vec![name.to_owned()]),
        };
        self.cpp.named.may_name(name) && self.cpp.named.is_carrier(&called)
    }

    pub(super) fn carried(&mut self, chain: &'r Node<'a>) -> Typed<'a> {
        let name = tokens::path(chain.tokens).0.last().map_or("", |last| last.name);
        let mut call = self.begin_call(chain.tokens, name, &[]);
        if let Some(words) = self.words(std::slice::from_ref(chain)) {
            call.arguments.push(words.into());
        }
        self.named_call(&call, None).unwrap_or(Builder::UNKNOWN.into())
    }

    fn called(&self, call: &Call<'r, 'a>, selected: Option<&Resolved<'a>>) -> CallPaths {
        let mut written: Vec<_> =
            tokens::path(call.tokens).0.iter().map(|segment| segment.name.to_owned()).collect();
        if written.last().is_none_or(|last| last != call.name) {
            written = vec![call.name.to_owned()];
        }
        let resolved = selected.map(|(id, _)| self.cpp.program.path(self.cpp.program[*id].scope, call.name));

        if call.receiver.is_none() {
            return CallPaths {
                paths: resolved.into_iter().chain([written.clone()]).collect(),
                method: None,
                macro_path: Some(written),
            };
        }

        let name = call.tokens.iter().rposition(|token| token.is(call.name)).unwrap_or(0);
        let receiver =
            call.tokens[..name].iter().rfind(|token| token.is_name()).map_or("this", |token| token.text);
        CallPaths {
            paths: Vec::from_iter(resolved),
            method: Some((receiver.to_owned(), call.name.to_owned())),
            macro_path: None,
        }
    }

    /// Lowers an accessor. One that writes its value to an argument returns whether there is a value.
    fn accessor(
        &mut self,
        meaning: Meaning,
        call: &Call<'r, 'a>,
        selected: Option<&Resolved<'a>>,
        mut values: Vec<ExprId>,
        ty: Ty<'a>,
    ) -> Typed<'a> {
        let program = self.cpp.program;
        if let Some(&(id, _)) = selected {
            for position in call.nodes.len()..program[id].parameters.len() {
                if let Some(default) = program.default(id, position) {
                    values.push(self.initial_value(&Ty::Unknown, default).id);
                }
            }
        }

        let target = self.target(call, selected);
        if let Some((position, _)) = target {
            values.remove(position + usize::from(call.receiver.is_some()));
        }

        let is_optional = matches!(meaning, Meaning::Attribute | Meaning::StaticShape)
            && (target.is_some() || matches!(ty, Ty::Pointer(_)));
        let accessor = self.cpp.routine(Routine::Accessor(is_optional));
        let callee = self.constant(Function::new(accessor));
        let value = self.engine_call(Callee::Value(callee), values, call.tokens, true);

        if let (Meaning::Type, [asked]) = (meaning, &call.types[..]) {
            // As in `IsDataType<float>()`.
            let asked = self.element(asked);
            return Typed { id: self.op(Op::Equal, [value, asked]), ty };
        }
        let Some((_, place)) = target else {
            let is_tensor = matches!(meaning, Meaning::Input | Meaning::Output | Meaning::Constant)
                && !matches!(ty, Ty::Class(..));
            let ty = if is_tensor { Ty::Pointer(ty.pointee().clone().into()) } else { ty };
            return Typed { id: value, ty };
        };

        let (store, value) = self.temporary(value);
        let has_status = is_status(&self.cpp.names, &ty) || ty == Ty::Unknown;
        let success = if has_status { self.success(ty.clone()).id } else { self.constant(true) };
        let statements = vec![self.assign(place, value), success];
        let mut found = self.builder.block(statements);

        if is_optional {
            let missing = if has_status { self.missing(call) } else { self.constant(false) };
            let is_absent = self.op(Op::IsNone, [value]);
            let site = self.cpp.site(call.tokens, true);
            found = self.builder.branch(is_absent, site, missing, found);
        }
        Typed {
            id: self.builder.block(vec![store, found]),
            ty: if ty == Ty::Unknown { Ty::named("Status") } else { ty },
        }
    }

    /// The status of an accessor that finds nothing.
    fn missing(&mut self, call: &Call<'r, 'a>) -> ExprId {
        let failure = self.fail(None, Cause::Error, None, call.tokens);
        if call.is_propagated { failure } else { self.add(Expr::Try(failure, Vec::new())) }
    }

    /// The argument that an accessor writes to, with its position.
    fn target(&self, call: &Call<'r, 'a>, selected: Option<&Resolved<'a>>) -> Option<(usize, Place<'a>)> {
        let parameters = selected.map_or(&[][..], |(id, _)| &self.cpp.program[*id].parameters);
        let is_written = |&position: &usize| {
            call.nodes[position].first() == "&" || parameters.get(position).is_some_and(is_mutable_reference)
        };
        let position = (1..call.nodes.len()).find(is_written)?;
        Some((position, self.place(&call.nodes[position])?))
    }

    /// Lowers an element type to its constant.
    pub(super) fn element(&mut self, ty: &Ty<'a>) -> ExprId {
        match element_type(&self.cpp.names, ty) {
            Some(name) => self.constant(Kind::Foreign(name.into())),
            None => Builder::UNKNOWN,
        }
    }

    pub(super) fn is_dispatcher(&self, ty: &Ty<'a>) -> bool {
        Wildcard::any(&self.cpp.request.registry.schema.code.dispatchers, self.cpp.names.name_of(ty))
    }

    /// Lowers a dispatcher's method, which calls a template for one element type. The dispatcher's value is that type.
    pub(super) fn dispatch(&mut self, call: &Call<'r, 'a>, dispatcher: &Receiver<'a>) -> Option<Typed<'a>> {
        let is_template = |ty: &&Ty<'a>| {
            matches!(ty, Ty::Class(_, arguments) if arguments.is_empty()) && !is_status(&self.cpp.names, ty)
        };
        let Ty::Class(functor, _) = call.types.iter().find(is_template)? else { return None };
        if !self.is_dispatcher(&dispatcher.value.ty) {
            return None;
        }

        let (store, subject) = self.temporary(dispatcher.value.id);
        let site = self.cpp.site(call.tokens, false);

        let mut clauses = Vec::new();
        let mut ty = Ty::Unknown;
        for element in dispatcher.value.ty.arguments() {
            let value = Typed { id: Builder::UNKNOWN, ty: Ty::Class(*functor, [element.clone()].into()) };
            let receiver = Some(Receiver { value, place: None, is_this: false });
            let result = self.value_call(&Call {
                name: "operator()",
                types: Vec::new(),
                receiver,
                arguments: call.arguments.clone(),
                ..*call
            });
            ty = result.ty;

            let element = self.element(element);
            let test = Some(self.op(Op::Equal, [subject, element]));
            clauses.push(Clause { test, body: result.id, site, arm: None, is_last: false });
        }
        let choice = self.builder.choose(clauses);
        Some(Typed { id: self.builder.block(vec![store, choice]), ty })
    }
}
