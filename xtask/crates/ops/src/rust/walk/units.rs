//! Units, the pieces of code that are read by themselves, and their summaries.

use std::rc::Rc;

use opsheet_base::Result;
use opsheet_source::rust::{ConstantId, Def, Function, FunctionId, ModuleId, Owner, Place};

use super::registration::Registration;
use super::value::{Known, Value};
use super::{Context, Frame, LocalName, Walker};
use crate::Opsets;
use crate::draft::Verdict;
use crate::registry::lists;

/// A function with what is known of its arguments, or a piece of a registration.
#[derive(Clone)]
pub(super) enum Unit<'a> {
    Function(FunctionId, Given<'a>),
    /// A dispatcher without its `match`, and the variable that holds the node or its name.
    Around(FunctionId, Option<(&'a syn::Ident, Known<'a>)>),
    Constant(ConstantId),
    Registration(Registration<'a>),
}

/// What a caller knows and a callee is told. Whatever is left out isn't known.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Given<'a> {
    pub(super) arguments: Vec<Value<'a>>,
    /// The function's own type and constant arguments.
    pub(super) generics: Vec<Value<'a>>,
    /// What `Self` is, where no receiver says so.
    pub(super) owner: Value<'a>,
}

impl<'a> From<Vec<Value<'a>>> for Given<'a> {
    fn from(arguments: Vec<Value<'a>>) -> Self {
        Self { arguments, ..Self::default() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::rust) struct UnitId(usize);

/// Code that runs for an operator.
#[derive(Debug, Clone, Copy)]
pub(in crate::rust) struct Root {
    pub(in crate::rust) unit: UnitId,
    /// Whether it runs every time, so that the operator can't work if it always fails.
    pub(in crate::rust) certain: bool,
    /// Whether a condition decides if it runs.
    pub(in crate::rust) in_branch: bool,
    pub(in crate::rust) errors: Errors,
}

/// What becomes of the errors that a call returns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::rust) enum Errors {
    /// They are the caller's own.
    Passed,
    /// The caller drops them and carries on.
    Caught,
    /// No caller can catch them: they are unwrapped, or the runtime makes the call later.
    Loose,
}

impl Root {
    pub(super) fn always(unit: UnitId) -> Self {
        Self { unit, certain: true, in_branch: false, errors: Errors::Passed }
    }
}

/// What one unit does.
#[derive(Default)]
pub(in crate::rust) struct Summary {
    pub(in crate::rust) notes: Vec<Note>,
    pub(in crate::rust) calls: Vec<Root>,
    pub(in crate::rust) opsets: Option<Opsets>,
    /// Whether it panics or returns an error on every path.
    pub(in crate::rust) fails: bool,
    /// Whether reading it involved the operator's name, so that it may hold for this operator alone.
    pub(in crate::rust) used_name: bool,
}

/// A message at its place.
pub(in crate::rust) struct Note {
    pub(in crate::rust) text: String,
    pub(in crate::rust) verdict: Verdict,
    pub(in crate::rust) place: Place,
    pub(in crate::rust) when: Option<String>,
    pub(in crate::rust) accepted: Vec<String>,
    /// Whether it is in an error that a caller can catch, unlike a panic.
    pub(in crate::rust) is_returned: bool,
    /// How many uncertain branches are around it.
    pub(super) branches: usize,
}

impl<'a> Walker<'_, 'a> {
    /// The roots for code that the registry names.
    pub(in crate::rust) fn roots(&mut self, defs: &[Def]) -> Vec<Root> {
        self.frame = Frame { is_registration: true, ..Frame::new(Context::of(ModuleId::ROOT)) };
        for def in defs {
            match *def {
                Def::Function(id) => self.call_as_root(id),
                Def::Type(id) => self.construct(id, Known::Subject),
                Def::Constant(id) => {
                    let unit = self.add_unit(Unit::Constant(id));
                    self.frame.summary.calls.push(Root::always(unit));
                }
                _ => {}
            }
        }
        std::mem::take(&mut self.frame.summary.calls)
    }

    /// What a unit does for the current operator.
    pub(in crate::rust) fn summary(&mut self, id: UnitId) -> Result<Rc<Summary>> {
        if let Some(known) = self.summaries.get(&id).or_else(|| self.own_summaries.get(&id)) {
            return Ok(known.clone());
        }
        let locals = self.locals.len();
        let result = match self.units[id.0].clone() {
            Unit::Function(function, given) => self.function(function, given),
            Unit::Around(function, subject) => self.around_dispatch(function, subject),
            Unit::Constant(constant) => self.constant_unit(constant),
            Unit::Registration(registration) => self.registration(&registration),
        };
        self.locals.truncate(locals);
        self.add_commented_messages();
        let flow = self.frame.flow;
        self.frame.summary.fails = !flow.escaped && (flow.ended || result.known == Known::Failure);
        let summary = Rc::new(std::mem::take(&mut self.frame.summary));
        let cache = if summary.used_name { &mut self.own_summaries } else { &mut self.summaries };
        cache.insert(id, summary.clone());
        self.finish(summary)
    }

    pub(in crate::rust) fn function_of(&self, id: UnitId) -> Option<FunctionId> {
        if let Unit::Function(function, _) = self.units[id.0] { Some(function) } else { None }
    }

    /// A unit's name and place.
    pub(in crate::rust) fn describe(&self, id: UnitId) -> (String, Place) {
        let name = |function| self.tree.function_path(function).join("::");
        match &self.units[id.0] {
            Unit::Function(function, _) | Unit::Around(function, _) => {
                (name(*function), self.tree.place(self.tree[*function].span))
            }
            Unit::Constant(constant) => {
                (self.tree[*constant].name.to_string(), self.tree.place(self.tree[*constant].name.span()))
            }
            Unit::Registration(registration) => {
                let place = registration.lines.start();
                (registration.context.function.map_or_else(|| "the registration".into(), name), place)
            }
        }
    }

    /// Whether the registry's `stubs` name the function.
    pub(in crate::rust) fn is_named_stub(&self, function: FunctionId) -> bool {
        lists(self.registry.schema.code.stubs.as_ref(), || self.tree.function_path(function))
    }

    pub(in crate::rust) fn with_unknown_arguments(&mut self, function: FunctionId) -> UnitId {
        self.function_unit(function, Given::default())
    }

    /// A recursive call without the numbers in which it differs from the `outer` one, and whether that covers the
    /// outer one too.
    pub(in crate::rust) fn without_counters(&mut self, inner: UnitId, outer: UnitId) -> (UnitId, bool) {
        let (Unit::Function(function, given), Unit::Function(_, earlier)) =
            (&self.units[inner.0], &self.units[outer.0])
        else {
            return (inner, false);
        };
        let (mut given, mut earlier) = (given.clone(), earlier.clone());
        for (now, before) in given.arguments.iter_mut().zip(&mut earlier.arguments) {
            if now != before
                && matches!(
                    (&now.known, &before.known),
                    (Known::Integer(_) | Known::Nothing, Known::Integer(_))
                )
            {
                (now.known, before.known) = (Known::Nothing, Known::Nothing);
            }
        }
        let covers = given == earlier;
        (self.function_unit(*function, given), covers)
    }

    pub(super) fn function_unit(&mut self, function: FunctionId, given: Given<'a>) -> UnitId {
        let units = &mut self.units;
        *self.unit_ids.entry((function, given)).or_insert_with_key(|(_, given)| {
            units.push(Unit::Function(function, given.clone()));
            UnitId(units.len() - 1)
        })
    }

    pub(super) fn add_unit(&mut self, unit: Unit<'a>) -> UnitId {
        self.units.push(unit);
        UnitId(self.units.len() - 1)
    }

    /// Starts a new frame, and reads a function in it.
    pub(super) fn function(&mut self, id: FunctionId, given: Given<'a>) -> Value<'a> {
        let Function { module, owner, attrs, .. } = self.tree[id];
        let Some((sig, body)) = self.syntax(id) else { return Value::default() };
        let this = sig.receiver().and(given.arguments.first()).unwrap_or(&given.owner).clone();
        let mut context =
            Context { function: Some(id), self_type: self.tree.self_type(owner), ..Context::of(module) };
        // In a method that a trait provides, `Self` is the type that it was called on.
        if let Some(Owner::Trait(_)) = owner {
            context.self_type = this.ty.or(context.self_type);
        }
        self.frame = Frame::new(context);
        self.note_read(
            attrs.first().map_or(sig.fn_token.span, |attr| attr.pound_token.span),
            body.brace_token.span.close(),
        );
        self.declare_generics(sig, owner, &this, &given);
        let mut arguments = given.arguments.into_iter();
        let mut parameters = Vec::new();
        for input in &sig.inputs {
            let argument = arguments.next().unwrap_or_default();
            match input {
                syn::FnArg::Receiver(receiver) => {
                    let is_mutable = receiver.mutability.is_some()
                        || !matches!(
                            receiver.kind,
                            syn::ReceiverKind::Value | syn::ReceiverKind::Reference(_, _, None)
                        );
                    let argument = if is_mutable { argument.changeable() } else { argument };
                    self.declare(LocalName::Receiver, Value { ty: context.self_type, wraps: 0, ..argument });
                }
                syn::FnArg::Typed(typed) => parameters.push((&*typed.pat, self.typed(&typed.ty, argument))),
            }
        }
        for (pattern, value) in &parameters {
            // Of two nodes, only one can be the operator's own.
            let is_rival = |(_, other): &&(_, Value<'a>)| {
                other == value && other.known == Known::Subject && other.ty.is_some()
            };
            let is_in_doubt = parameters.iter().filter(is_rival).count() > 1
                && !matches!(pattern, syn::Pat::Ident(name) if name.ident == "node");
            self.bind(pattern, &if is_in_doubt { value.only_type() } else { value.clone() });
        }
        self.block(body)
    }

    pub(super) fn constant_unit(&mut self, id: ConstantId) -> Value<'a> {
        let constant = self.tree[id];
        let context =
            Context { self_type: self.tree.self_type(constant.owner), ..Context::of(constant.module) };
        self.frame = Frame { is_registration: true, ..Frame::new(context) };
        self.handler(constant.expr)
    }
}
