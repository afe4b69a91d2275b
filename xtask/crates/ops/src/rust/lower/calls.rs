//! Lowers calls by path, and struct literals.

use opsheet_engine::form::{
    Argument, Builder, Call, CallSite, Callee, Clause, Expr, ExprId, Fail, Mark, Op, Record,
};
use opsheet_engine::{Cause, Kind, Name, Site, Value};
use opsheet_source::rust::{Def, Namespace, TypeId, TypeKind, plain, segments};
use proc_macro2::Span;

use super::{Lowering, generic_name};
use crate::rust::sites::{Syntax, name_of};
use crate::rust::syntax::{bare, is_type_name, member_name, name_span, some_span};
use crate::rust::types::{self, SELF_TYPE, Written, is_wrapper};

/// A field as it is written: its name unless it goes by position, and its expression.
pub(super) type Field<'a> = (Option<Name>, &'a syn::Expr);

impl<'a> Lowering<'_, '_, 'a> {
    pub(super) fn call(&mut self, call: &'a syn::ExprCall) -> ExprId {
        let closing = call.paren_token.span.close();
        let syn::Expr::Path(path) = bare(&call.func) else {
            let callee = self.expr(&call.func);
            let site = CallSite { site: self.site(closing, Syntax::Other), is_named: false };
            let arguments = self.arguments(&call.args);
            return self.add_call(Callee::Value(callee), arguments, site);
        };

        let variable =
            path.path.get_ident().and_then(|name| self.variable(name)).map(|variable| variable.local);
        let is_resolved = variable.is_none() && path.qself.is_none();
        let defs = if is_resolved { self.resolve(&path.path, Namespace::Value) } else { Vec::new() };
        if let Some(registration) = self.watch_call(path, &defs, call) {
            return registration;
        }

        let site = self.call_site(&path.path, &defs);
        let lowered = match variable {
            Some(local) => {
                let callee = self.builder.add(Expr::Local(local));
                let arguments = self.arguments(&call.args);
                self.add_call(Callee::Value(callee), arguments, site)
            }
            None => self
                .standard_call(path, &defs, call, site)
                .unwrap_or_else(|| self.call_path(path, &defs, call, site)),
        };
        self.marked(name_span(&path.path), closing, lowered)
    }

    /// A call of something that the language or its library defines.
    fn standard_call(
        &mut self,
        path: &'a syn::ExprPath,
        defs: &[Def],
        call: &'a syn::ExprCall,
        site: CallSite,
    ) -> Option<ExprId> {
        let names = segments(&path.path);
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        if call.args.len() != 1 {
            return None;
        }
        let only = &call.args[0];

        if let [.., _, name @ ("from" | "try_from")] = names[..] {
            let into = self.owner_of(path).known();
            let mut value = self.expr(only);
            // The enum that is generated from ONNX's protobuf file has no source to read.
            if matches!(names[..], [.., "DataType", "try_from"])
                && defs.iter().all(|def| def.function().is_none())
            {
                value = self.builder.op(Op::NumberedType, [value], site.site);
                return Some(self.builder.op(Op::Renumber, [value], site.site));
            }
            return Some(self.conversion(&into, name, value, site));
        }
        if matches!(defs, [Def::Function(_) | Def::Variant(..) | Def::Type(_), ..]) {
            return None;
        }

        let op = match names[..] {
            [.., "Err"] => {
                let error = self.expr(only);
                let arguments = vec![self.argument(None, only, error)];
                let fail = Fail {
                    error: Some(error),
                    cause: Cause::Error,
                    is_catchable: true,
                    class: None,
                    arguments,
                    call: site,
                };
                return Some(self.builder.add(Expr::Fail(fail.into())));
            }
            [.., "process", "exit"] => {
                let fail = Fail {
                    error: None,
                    cause: Cause::Implicit,
                    is_catchable: false,
                    class: None,
                    arguments: Vec::new(),
                    call: site,
                };
                return Some(self.builder.add(Expr::Fail(fail.into())));
            }
            [.., "Ok" | "Some"] => Op::Wrap,
            // The enums that are generated from protobuf files have this method.
            [.., _, "from_i32"] => Op::Renumber,
            [.., "Box" | "Rc" | "Arc", "new"]
            | [.., "String", "from_utf8_lossy"]
            | [.., "Cow", _]
            | ["drop"] => Op::Same,
            _ => return None,
        };

        let mut value = self.expr(only);
        // Code that inspects the option doesn't catch an error inside it.
        if names.last() == Some(&"Some") && self.gives_result(only) {
            value = self.builder.add(Expr::Marked(Mark::Fatal, value));
        }
        Some(self.builder.op(op, [value], site.site))
    }

    /// Converts a value to another type. The value's type selects among the crate's conversions.
    pub(super) fn conversion(&mut self, into: &Value, name: &str, value: ExprId, site: CallSite) -> ExprId {
        let op = if name == "from" { Op::Convert } else { Op::TryConvert };
        let id = into.symbol().map(|symbol| self.rust.type_id(symbol));
        let defs = id.map(|id| self.rust.tree.associated(id, name)).unwrap_or_default();
        let is_local_type = id.is_some_and(|id| !matches!(self.rust.tree[id].kind, TypeKind::Foreign));
        if !is_local_type
            && (defs.is_empty() || matches!(self.builder.get(value), Expr::Const(_) | Expr::Format(..)))
        {
            return self.builder.op(op, [value], site.site);
        }

        let (store, _, read) = self.temporary(value);
        let target = self.builder.constant(into.clone());
        let value_type = self.builder.op(Op::TypeOf, [read], site.site);
        let mut clauses = Vec::new();
        for function in defs.iter().filter_map(Def::function) {
            let Some(syn::FnArg::Typed(first)) =
                self.rust.syntax(function).and_then(|(sig, _)| sig.inputs.first())
            else {
                continue;
            };
            let taken = Value { kind: Kind::Type, ty: self.rust.type_in(function, &first.ty).ty };
            let is_for_any = taken.ty.is_none();
            let taken = self.builder.constant(taken);

            // A value of unknown type is assumed to fit if there is only one conversion, and otherwise to fit none.
            let assumed = if defs.len() == 1 && is_local_type { taken } else { target };
            let given = self.builder.op(Op::OrElse, [value_type, assumed], site.site);
            let test =
                if is_for_any { None } else { Some(self.builder.op(Op::Equal, [given, taken], site.site)) };

            let callee = self.one_of(&[function]);
            let body = self.add_call(
                Callee::Value(callee),
                vec![Argument { name: None, value: read, site: site.site }],
                site,
            );
            clauses.push(Clause { test, body, site: site.site, arm: None, is_last: false });
        }

        let other = self.builder.op(if is_local_type { Op::Renumber } else { op }, [read], site.site);
        let body = self.builder.op(Op::Annotated, [other, target], site.site);
        clauses.push(Clause { test: None, body, site: site.site, arm: None, is_last: true });
        let choice = self.builder.choose(clauses);
        self.builder.block(vec![store, choice])
    }

    fn call_path(
        &mut self,
        path: &'a syn::ExprPath,
        defs: &[Def],
        call: &'a syn::ExprCall,
        site: CallSite,
    ) -> ExprId {
        if matches!(defs, [Def::Type(_) | Def::Variant(..)])
            || path.qself.is_none() && self.is_foreign_object(&path.path, defs)
        {
            let fields: Vec<_> = call.args.iter().map(|value| (None, value)).collect();
            return self.object(&path.path, defs, &fields, site);
        }

        let names = segments(&path.path);
        let name = names.last().map_or("", String::as_str);
        let mut arguments = self.arguments(&call.args);
        let owner =
            if names.len() > 1 && path.qself.is_none() { self.owner_of(path) } else { Written::unknown() };
        let owner_id = owner.clone().known().symbol().map(|symbol| self.rust.type_id(symbol));
        let is_defined = matches!(defs, [Def::Function(_) | Def::Constant(_), ..]);
        match owner_id.map(|id| (id, self.rust.tree[id].kind)) {
            // `Trait::method(receiver)` is a method call by another spelling.
            Some((_, TypeKind::Trait)) if !arguments.is_empty() && names[0] != SELF_TYPE => {
                let receiver = arguments.remove(0).value;
                let method = Callee::Method { receiver, name: name.into(), standard: None, changes: None };
                return self.add_call(method, arguments, site);
            }
            Some((id, TypeKind::Struct(_))) if !is_defined && matches!(name, "new" | "default") => {
                return self.derived_constructor(id, owner, arguments, site);
            }
            // An error of another crate holds its text.
            Some((id, TypeKind::Foreign))
                if !is_defined && self.rust.tree[id].name.contains("Err") && !site.is_named =>
            {
                let record = Record {
                    ty: Builder::UNKNOWN,
                    variant: None,
                    fields: arguments,
                    text: None,
                    fallback_text: None,
                    call: site,
                };
                return self.builder.add(Expr::Record(record.into()));
            }
            _ => {}
        }

        let callee = self.named_value(path, defs);
        arguments.extend(self.generic_arguments(path.path.segments.last().map(|last| &last.arguments)));
        let result = self.add_call(Callee::Value(callee), arguments, site);

        // A value that another crate's type builds doesn't have this crate's methods, whatever their names.
        let is_foreign_value = owner_id.is_some_and(|id| {
            is_type_name(&self.rust.tree[id].name) && !is_wrapper(&self.rust.tree[id].name)
        });
        if is_defined || !is_foreign_value {
            return result;
        }
        let owner = owner.expr(&mut self.builder);
        self.builder.op(Op::Annotated, [result, owner], site.site)
    }

    /// Lowers a derived constructor. If it takes one value for each field, they are in the fields' order.
    fn derived_constructor(
        &mut self,
        id: TypeId,
        ty: Written,
        mut fields: Vec<Argument>,
        call: CallSite,
    ) -> ExprId {
        let TypeKind::Struct(item) = self.rust.tree[id].kind else { return Builder::UNKNOWN };
        let is_whole = item.fields.len() == fields.len();

        for (argument, field) in fields.iter_mut().zip(&item.fields) {
            argument.name =
                if is_whole { field.ident.as_ref().map(|name| plain(name).into()) } else { Some("_".into()) };
        }

        let ty = ty.expr(&mut self.builder);
        self.builder.add(Expr::Record(
            Record { ty, variant: None, fields, text: None, fallback_text: None, call }.into(),
        ))
    }

    pub(super) fn struct_literal(&mut self, literal: &'a syn::ExprStruct) -> ExprId {
        let defs = self.resolve(&literal.path, Namespace::Type);
        if let Some(registration) = self.watch_struct(literal, &defs) {
            return registration;
        }

        let mut statements = Vec::new();
        let mut fields = Vec::new();
        for field in &literal.fields {
            if field.attrs.is_empty() {
                fields.push((Some(member_name(&field.member)), &field.expr));
            } else if let Some(value) = self.under(&field.attrs, |lowering| lowering.expr(&field.expr)) {
                statements.push(value);
            }
        }
        if let Some(rest) = &literal.rest {
            // The value that gives the other fields is never run itself.
            let rest = self.routine(|lowering, _| lowering.expr(rest));
            statements.push(self.unknown([rest]));
        }

        let call = self.call_site(&literal.path, &defs);
        let object = self.object(&literal.path, &defs, &fields, call);
        statements.push(self.marked(name_span(&literal.path), literal.brace_token.span.close(), object));
        self.builder.block(statements)
    }

    /// Builds a struct or a variant from its fields.
    pub(super) fn object(
        &mut self,
        path: &'a syn::Path,
        defs: &[Def],
        written: &[Field<'a>],
        call: CallSite,
    ) -> ExprId {
        let (ty, variant) = match defs.first() {
            Some(Def::Type(_)) => (self.types().read_path(path, path.segments.len()), None),
            Some(&Def::Variant(id, index)) => {
                let name = self.rust.tree[id].variants[index].as_str().into();
                (Written::Known(types::named(self.rust.tree, id, Vec::new())), Some(name))
            }
            Some(def) => (Written::unknown(), name_of(def, self.rust.tree).map(Name::from)),
            None => (Written::unknown(), path.segments.last().map(|last| plain(&last.ident).into())),
        };
        let ty = ty.expr(&mut self.builder);

        let error_formats = self.error_formats(path, defs);
        let mut statements = Vec::new();
        let mut fields = Vec::new();
        for (name, expr) in written {
            let mut value = self.expr(expr);
            if error_formats.is_some() {
                let (store, _, read) = self.temporary(value);
                statements.push(store);
                value = read;
            }
            fields.push(self.argument(name.clone(), expr, value));
        }

        let (text, fallback_text) = match error_formats {
            Some(error_formats) => self.error_texts(&error_formats, written, &fields, call.site),
            None => (None, None),
        };
        statements.push(
            self.builder.add(Expr::Record(Record { ty, variant, fields, text, fallback_text, call }.into())),
        );
        self.builder.block(statements)
    }

    pub(super) fn call_site(&mut self, path: &'a syn::Path, defs: &[Def]) -> CallSite {
        let written = path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        let names = defs.iter().filter_map(|def| name_of(def, self.rust.tree));
        let is_named = names.chain([written.as_str()]).any(|name| self.rust.named.may_name(name));
        let syntax = Syntax::Path(path, if is_named { defs.to_vec() } else { Vec::new() });
        CallSite { site: self.site(name_span(path), syntax), is_named }
    }

    pub(super) fn arguments(&mut self, exprs: impl IntoIterator<Item = &'a syn::Expr>) -> Vec<Argument> {
        let arguments = exprs.into_iter().map(|expr| {
            let value = self.expr(expr);
            self.argument(None, expr, value)
        });
        arguments.collect()
    }

    pub(super) fn argument(&mut self, name: Option<Name>, expr: &'a syn::Expr, value: ExprId) -> Argument {
        Argument { name, value, site: self.site(some_span(expr), Syntax::Expr(expr)) }
    }

    pub(super) fn generic_arguments(&mut self, written: Option<&syn::PathArguments>) -> Vec<Argument> {
        let values = written.map(|written| self.types().arguments(written)).unwrap_or_default();
        self.as_generic_arguments(values)
    }

    pub(super) fn as_generic_arguments(&mut self, values: Vec<Written>) -> Vec<Argument> {
        let arguments = values.into_iter().enumerate().map(|(position, value)| Argument {
            name: Some(generic_name(position)),
            value: value.expr(&mut self.builder),
            site: Site(0),
        });
        arguments.collect()
    }

    pub(super) fn add_call(&mut self, callee: Callee, arguments: Vec<Argument>, call: CallSite) -> ExprId {
        self.builder.add(Expr::Call(Call { callee, arguments, is_open: false, call }.into()))
    }

    /// A call of a value that no pattern can name.
    pub(super) fn apply(&mut self, callee: ExprId, values: &[ExprId], span: Span) -> ExprId {
        let site = self.site(span, Syntax::Other);
        let arguments = values.iter().map(|&value| Argument { name: None, value, site }).collect();
        self.add_call(Callee::Value(callee), arguments, CallSite { site, is_named: false })
    }
}
