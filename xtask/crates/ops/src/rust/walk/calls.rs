//! Calls of functions and methods, and struct literals.

use opsheet_source::rust::{Def, FunctionId, Namespace, Owner, TypeId, TypeKind, segments, source_text};
use proc_macro2::Span;
use syn::Expr;

use super::expr::bare;
use super::messages::{Argument, Use};
use super::paths::{is_type_name, name_span};
use super::types::is_wrapper;
use super::value::{Known, Value};
use super::{Given, Root, Walker};
use crate::registry::lists;

impl<'a> Walker<'_, 'a> {
    pub(super) fn call(&mut self, call: &'a syn::ExprCall) -> Value<'a> {
        let is_raised = std::mem::take(&mut self.frame.is_raised);
        let Expr::Path(path) = bare(&call.func) else {
            let values = values(self.arguments(&call.args, &Value::default()));
            return match bare(&call.func) {
                Expr::Closure(closure) => self.called_closure(closure, &values),
                other => {
                    self.expr(other);
                    Value::default()
                }
            };
        };
        if let Some(local) = self.local_at(&path.path).filter(|_| path.qself.is_none()) {
            let (known, closure) = (local.value.known.clone(), local.closure);
            let (written, parentheses) = (segments(&path.path), call.paren_token.span);
            self.search_call(
                &Use::path(&written, &[], parentheses.open(), parentheses.close()),
                None,
                &call.args,
            );
            let values = values(self.arguments(&call.args, &Value::default()));
            return match (closure, known) {
                (Some((closure, context)), _) => self.closure_in(context, closure, &values),
                (_, Known::Function(id)) => {
                    self.call_functions(&[id], values.into(), None, call.paren_token.span.open())
                }
                _ => Value::default(),
            };
        }
        let (written, defs) = self.resolve_path(path.qself.as_ref(), &path.path, Namespace::Value);
        let Some(last) = path.path.segments.last() else { return Value::default() };
        let called =
            Use::path(&written, &defs, last.ident.span(), call.paren_token.span.close()).raised(is_raised);
        let generics = if let syn::PathArguments::AngleBracketed(generics) = &last.arguments {
            Some(generics)
        } else {
            None
        };
        if self.search_call(&called, generics, &call.args) || self.search_table(&called, call.args.first()) {
            return Value::default();
        }
        let arguments = self.arguments(&call.args, &Value::default());
        if self.carry(&called, &arguments) {
            return self.result_of_carrier(&defs);
        }
        self.call_path(path, &written, &defs, values(arguments))
    }

    fn call_path(
        &mut self,
        path: &'a syn::ExprPath,
        written: &[String],
        defs: &[Def],
        mut values: Vec<Value<'a>>,
    ) -> Value<'a> {
        let mut functions: Vec<_> = defs.iter().filter_map(Def::function).collect();
        let names: Vec<_> = written.iter().map(String::as_str).collect();
        let owner = (names.len() > 1).then(|| self.owner_of(path)).flatten();
        if let [.., "from" | "try_from"] = names[..] {
            functions = self.conversions(functions, owner, values.first().and_then(|value| value.ty));
        }
        // `Trait::method(receiver)` is a method call by another spelling.
        if let (Some(TypeKind::Trait), Some(name), Some(receiver)) =
            (owner.map(|id| self.tree[id].kind), names.last(), values.first())
        {
            let own = self.methods(receiver, name, values.len() - 1);
            functions = if own.is_empty() || receiver.ty.is_none() { functions } else { own };
        }
        let at = name_span(&path.path);
        if let [Def::Constant(_)] = defs
            && let Known::Function(id) = self.value_of(written, defs).known
        {
            functions.push(id);
        }
        if let Some(&first) = functions.first() {
            let generics = self.generic_arguments(path.path.segments.last());
            let this = self.owner_value(path, owner);
            // Only what changes the reading is passed on, so that more calls share a summary.
            let matters = this.record().is_some() || matches!(self.tree[first].owner, Some(Owner::Trait(_)));
            let given = Given {
                arguments: values,
                generics,
                owner: if matters { this.clone() } else { Value::default() },
            };
            let result = self.call_functions(&functions, given, owner.filter(|_| matters), at);
            return if result.ty == owner && this.record().is_some() {
                Value { known: this.known, ..result }
            } else {
                result
            };
        }
        match (defs, &names[..]) {
            ([Def::Type(id)], _) => {
                let fields =
                    values.into_iter().enumerate().map(|(position, value)| (position.to_string(), value));
                self.instance(*id, &path.path, fields.collect())
            }
            ([Def::Variant(id, _)], _) => {
                let value = self.value_of(written, defs);
                self.construct_at(*id, value.known.clone(), at);
                // Two values of one variant may differ in their fields.
                value.only_type()
            }
            (_, ["Err"] | ["Result", "Err"] | [.., "process", "exit" | "abort"]) => Known::Failure.into(),
            (_, ["Ok" | "Some"]) => values.pop().unwrap_or_default().wrapped(),
            (_, [.., "Box" | "Rc" | "Arc", "new"] | [.., "String", "from"] | [.., "Cow", _]) => {
                values.pop().unwrap_or_default()
            }
            // A constructor that a derive writes.
            (_, [.., "new" | "default"]) if owner.is_some() => {
                let value = self.owner_value(path, owner);
                if let Some(id) = owner {
                    self.construct_at(id, value.known.clone(), at);
                }
                value
            }
            // The methods of what another crate's type makes aren't this crate's, whatever their names.
            ([Def::Foreign(_)], [.., name, _]) if is_type_name(name) && !is_wrapper(name) => {
                let ty =
                    self.tree.resolve_type_path(self.frame.context.module, &written[..written.len() - 1]);
                Value { ty, ..Value::default() }
            }
            _ => Value::default(),
        }
    }

    /// The crate's type whose function a path names.
    fn owner_of(&mut self, path: &'a syn::ExprPath) -> Option<TypeId> {
        if let Some(qself) = &path.qself {
            return self.type_or_parameter(&qself.ty).ty;
        }
        if let Some(parameter) = self.type_parameter(&path.path) {
            return parameter.ty;
        }
        let mut owner = segments(&path.path);
        owner.pop();
        if owner == ["Self"] {
            return self.frame.context.self_type;
        }
        match (
            self.tree.resolve(self.frame.context.module, &owner, Namespace::Type).first(),
            path.path.segments.iter().nth_back(1),
        ) {
            (Some(&Def::Type(id)), _) => self.tree.unalias(id),
            // `Box::<Type>::default()`.
            (_, Some(pointer)) if pointer.ident == "Box" => {
                self.type_of(super::types::first_type_argument(pointer)?).ty
            }
            _ => None,
        }
    }

    /// A carrier's own code isn't followed, but its result may have methods that are.
    fn result_of_carrier(&mut self, defs: &[Def]) -> Value<'a> {
        if let [Def::Function(id)] = defs { self.result_of(*id, None) } else { Value::default() }
    }

    pub(super) fn method_call(&mut self, call: &'a syn::ExprMethodCall) -> Value<'a> {
        let (receiver, returned) = self.result(&call.receiver);
        let name = call.method.to_string();
        let functions = self.methods(&receiver, &name, call.args.len());
        let defs: Vec<_> = functions.iter().copied().map(Def::Function).collect();
        let called = Use::method(&name, call, &defs);
        if self.search_call(&called, call.turbofish.as_ref(), &call.args) {
            return receiver.only_type();
        }
        let outer_key = self.frame.key;
        self.frame.key = first_string(&call.receiver).or(outer_key);
        let element =
            if functions.is_empty() && receiver.wraps > 0 { receiver.element() } else { Value::default() };
        let first = self.frame.summary.calls.len();
        let arguments = self.arguments(&call.args, &element);
        if name == "or" {
            self.inspect(first..self.frame.summary.calls.len());
        }
        let is_carrier = self.carry(&called, &arguments);
        self.frame.key = outer_key;
        let values = values(arguments);
        if values.is_empty() && self.gives_name(&receiver, &name) {
            return Known::Name.into();
        }
        match &functions[..] {
            [] => self.convert_to_named(call).unwrap_or_else(|| {
                self.pass_result(call, &name, returned, values.first());
                self.standard_method(receiver, &name, values)
            }),
            _ if is_carrier => self.result_of_carrier(&defs),
            _ => {
                let ty = receiver.ty;
                let all: Vec<_> = [receiver].into_iter().chain(values).collect();
                let generics =
                    call.turbofish.as_ref().map(|list| self.generic_values(list)).unwrap_or_default();
                self.call_functions(&functions, Given { generics, ..all.into() }, ty, call.method.span())
            }
        }
    }

    pub(super) fn struct_literal(&mut self, literal: &'a syn::ExprStruct) -> Value<'a> {
        let is_raised = std::mem::take(&mut self.frame.is_raised);
        let (written, defs) = self.resolve_path(literal.qself.as_ref(), &literal.path, Namespace::Type);
        let at = name_span(&literal.path);
        let built = Use::path(&written, &defs, at, literal.brace_token.span.close()).raised(is_raised);
        if self.search_struct(&built, literal) {
            return Value::default();
        }
        let mut arguments = Vec::new();
        for field in &literal.fields {
            self.under(&field.attrs, |walker| {
                arguments.push(Argument {
                    label: Some(source_text(&field.member)),
                    expr: &field.expr,
                    value: if field.attrs.is_empty() {
                        walker.expr(&field.expr)
                    } else {
                        walker.expr(&field.expr).only_type()
                    },
                });
            });
        }
        // The value that gives the other fields is never run itself.
        self.repeatedly(|walker| literal.rest.iter().for_each(|rest| drop(walker.expr(rest))));
        if self.carry(&built, &arguments) {
            return Value::default();
        }
        match defs.first() {
            Some(&Def::Type(id)) => {
                let fields =
                    arguments.into_iter().filter_map(|argument| Some((argument.label?, argument.value)));
                self.instance(id, &literal.path, fields.collect())
            }
            Some(&Def::Variant(id, _)) => {
                let value = self.value_of(&written, &defs);
                self.construct_at(id, value.known.clone(), at);
                value.only_type()
            }
            _ => Value::default(),
        }
    }

    /// Reads arguments. A closure among them takes `element` as its first parameter.
    pub(super) fn arguments(
        &mut self,
        exprs: impl IntoIterator<Item = &'a Expr>,
        element: &Value<'a>,
    ) -> Vec<Argument<'a>> {
        let each = exprs.into_iter().map(|expr| {
            let value = match expr {
                Expr::Closure(closure) => self.closure(closure, std::slice::from_ref(element), false),
                _ => self.expr(expr),
            };
            Argument { label: None, expr, value }
        });
        let arguments = each.collect();
        self.frame.returned = 0..0;
        arguments
    }

    /// Several functions are alternatives, between which `cfg` or the argument types choose.
    pub(super) fn call_functions(
        &mut self,
        functions: &[FunctionId],
        mut given: Given<'a>,
        receiver: Option<TypeId>,
        at: Span,
    ) -> Value<'a> {
        let first = self.frame.summary.calls.len();
        if !self.is_hidden(at, at) {
            given.arguments = given.arguments.into_iter().map(Value::passed).collect();
            for &id in functions {
                self.add_call(id, given.clone(), functions.len() == 1);
            }
        }
        self.frame.returned = first..self.frame.summary.calls.len();
        functions.first().map(|&id| self.result_of(id, receiver)).unwrap_or_default()
    }

    /// A function that is passed on as a value may be called with anything.
    pub(super) fn mention(&mut self, id: FunctionId, generics: Vec<Value<'a>>, at: Span) {
        if self.is_hidden(at, at) {
            return;
        }
        let parameters = self
            .frame
            .is_registration
            .then(|| self.syntax(id))
            .flatten()
            .map_or(0, |(sig, _)| sig.inputs.len());
        self.add_call(id, Given { generics, ..Value::subjects(parameters).into() }, false);
    }

    /// Calls a function as the runtime would, with the operator's own node among its arguments.
    pub(super) fn call_as_root(&mut self, id: FunctionId) {
        let Some((sig, _)) = self.syntax(id) else { return };
        self.add_call(id, Value::subjects(sig.inputs.len()).into(), true);
    }

    pub(super) fn add_call(&mut self, id: FunctionId, given: Given<'a>, certain: bool) {
        let is_skipped = || lists(self.registry.schema.code.skip.as_ref(), || self.tree.function_path(id));
        if self.dispatchers.contains(&id) || *self.skipped.entry(id).or_insert_with(is_skipped) {
            return;
        }
        let flow = self.frame.flow;
        let call = Root {
            unit: self.function_unit(id, given),
            certain: certain && flow.branches == 0 && !flow.escaped,
            in_branch: flow.branches > 0,
            errors: super::Errors::Passed,
        };
        self.frame.summary.calls.push(call);
    }
}

fn values(arguments: Vec<Argument<'_>>) -> Vec<Value<'_>> {
    arguments.into_iter().map(|argument| argument.value).collect()
}

/// The nearest string argument in a chain of method calls, such as the `"mode"` of `attrs.get("mode")?.parse()`.
fn first_string(mut expr: &Expr) -> Option<&syn::LitStr> {
    for _ in 0..8 {
        expr = match expr {
            Expr::Try(attempt) => &attempt.expr,
            Expr::MethodCall(call) => match call.args.first() {
                Some(Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. })) => return Some(text),
                _ => &call.receiver,
            },
            _ => break,
        };
    }
    None
}
