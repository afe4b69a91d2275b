//! Lowers calls. Those of built-in functions and methods become the engine's operations.

use opsheet_engine::form::{
    Argument, Builder, Call, CallSite, Callee, Expr, ExprId, Op, Parameter, Passing, Record, SPREAD, Template,
};
use opsheet_engine::{Entry, Kind, Site, Value};
use opsheet_source::python::{Item, Ranged, ast};
use rustc_hash::FxHashMap;

use super::{IN_FUNCTION, Lowering, super_name};
use crate::python::definitions::{Ancestor, Class, Entity};
use crate::python::frontend::Source;
use crate::python::stores::MUTATORS;
use crate::python::syntax::last_name;

/// The messages that an attribute's value can be.
const MESSAGES: [&str; 4] = ["GraphProto", "SparseTensorProto", "TensorProto", "TypeProto"];

impl<'a> Lowering<'_, '_, 'a> {
    pub(super) fn call(&mut self, call: &'a ast::ExprCall) -> ExprId {
        let site = self.call_site(call);
        let callee = match (self.resolve(&call.func), &*call.func) {
            (Some(Item::External(path)), _) if !site.is_named => {
                match self.built_in(&path, call, site.site) {
                    Some(lowered) => return lowered,
                    None => Callee::Value(self.expr(&call.func)),
                }
            }
            // A member of an enum is treated as its value.
            (Some(Item::Class(module, definition)), _)
                if call.arguments.len() == 1 && self.is_enum(Class { module, definition }) =>
            {
                let (arguments, _) = self.arguments(&call.arguments);
                return self.builder.op(Op::Same, [arguments[0].value], site.site);
            }
            (None, ast::Expr::Attribute(method)) => return self.method_call(call, method, site),
            _ => Callee::Value(self.expr(&call.func)),
        };
        self.add_call(callee, call, site)
    }

    fn is_enum(&mut self, class: Class<'a>) -> bool {
        self.python
            .ancestors(class)
            .iter()
            .any(|ancestor| matches!(ancestor, Ancestor::External(name) if name.starts_with("enum.")))
    }

    pub(super) fn call_site(&mut self, call: &'a ast::ExprCall) -> CallSite {
        let named = &self.python.named;
        let is_named = named.has_patterns() && {
            let paths = self.python.paths(self.module, &call.func);
            paths.iter().filter_map(|path| path.last()).any(|name| named.may_name(name))
        };
        let source =
            Source { module: self.module, range: call.range(), line: None, callee: Some(&call.func) };
        CallSite { site: self.python.site(source), is_named }
    }

    fn add_call(&mut self, callee: Callee, call: &'a ast::ExprCall, site: CallSite) -> ExprId {
        let (arguments, is_open) = self.arguments(&call.arguments);
        self.builder.add(Expr::Call(Call { callee, arguments, is_open, call: site }.into()))
    }

    /// The arguments, and whether `*` or `**` may give more. Those that follow a `*` have no known position.
    fn arguments(&mut self, written: &'a ast::Arguments) -> (Vec<Argument>, bool) {
        let spread = written.args.iter().position(ast::Expr::is_starred_expr).unwrap_or(written.args.len());
        let positional = written.args.iter().enumerate().map(|(position, value)| {
            let name = if position >= spread { Some(SPREAD) } else { None };
            (name, value)
        });
        let named = written.keywords.iter().map(|keyword| {
            let name = keyword.arg.as_ref().map_or(SPREAD, ast::Identifier::as_str);
            (Some(name), &keyword.value)
        });

        let mut arguments = Vec::with_capacity(written.len());
        for (name, value) in positional.chain(named) {
            arguments.push(Argument {
                name: name.map(Into::into),
                value: self.expr(value),
                site: self.site(value),
            });
        }
        let is_open = arguments.iter().any(|argument| argument.name.as_deref() == Some(SPREAD));
        (arguments, is_open)
    }

    fn method_call(
        &mut self,
        call: &'a ast::ExprCall,
        method: &'a ast::ExprAttribute,
        site: CallSite,
    ) -> ExprId {
        let name = method.attr.as_str();
        let is_super =
            method.value.as_call_expr().is_some_and(|inner| last_name(&inner.func) == Some("super"));
        if is_super || name == "__init__" {
            return self.inherited_call(call, method, is_super, site);
        }

        let receiver = self.expr(&method.value);
        if let ("join", [items]) = (name, &*call.arguments.args) {
            let items = self.expr(items);
            return self.builder.op(Op::Join, [items, receiver], site.site);
        }
        if name == "isupper" && call.arguments.is_empty() {
            let pattern = self.builder.constant(Value::text("^[^a-z]*[A-Z][^a-z]*$", None));
            return self.builder.op(Op::Matches, [receiver, pattern], site.site);
        }

        let standard = self.standard_method(name, &call.arguments);
        let changes = match method.value.as_name_expr() {
            Some(variable) if MUTATORS.contains(&name) => self.variable_named(&variable.id),
            _ => None,
        };
        let callee = |changes| Callee::Method { receiver, name: name.into(), standard, changes };
        let Some(local) = changes else { return self.add_call(callee(None), call, site) };

        let mut statements = Vec::new();
        if let ("pop", [key, ..]) = (name, &*call.arguments.args) {
            let found = self.add_call(callee(None), call, site);
            let (keep, _, kept) = self.temporary(found);
            let key = self.expr(key);
            let missing = self.builder.constant(Kind::Missing);
            statements.extend([keep, self.store(local, key, missing, site.site), kept]);
        } else {
            statements.push(self.builder.add(Expr::Touch(local)));
            statements.push(self.add_call(callee(changes), call, site));
        }
        self.builder.block(statements)
    }

    /// Returns the operation for a method of a built-in type.
    fn standard_method(&self, name: &str, arguments: &ast::Arguments) -> Option<Op> {
        match (name, arguments.len()) {
            ("format", _) => {
                let positional = arguments.args.iter().map(|value| (None, self.placeholder(value)));
                let named = arguments.keywords.iter().map(|keyword| {
                    (keyword.arg.as_deref().map(Into::into), self.placeholder(&keyword.value))
                });
                Some(Op::Fill(Template::Braces, positional.chain(named).collect()))
            }
            ("copy" | "keys" | "strip" | "item", 0) | ("decode", 0 | 1) => Some(Op::Same),
            ("items", 0) => Some(Op::Pairs),
            ("lower", 0) => Some(Op::Lower),
            ("upper", 0) => Some(Op::Upper),
            ("replace", 2) => Some(Op::Replace),
            ("split", 0) => Some(Op::Words),
            ("get" | "pop", 1 | 2) => Some(Op::Get),
            ("update", 1) => Some(Op::Update),
            ("union", 1..) => Some(Op::Union),
            ("difference", 1) => Some(Op::Subtract),
            ("intersection", 1) => Some(Op::Intersection),
            ("startswith", 1) => Some(Op::StartsWith),
            ("endswith", 1) => Some(Op::EndsWith),
            _ => None,
        }
    }

    /// `super().method(...)`, or `Base.__init__(self, ...)`. A constructor gives the object that it has filled in.
    fn inherited_call(
        &mut self,
        call: &'a ast::ExprCall,
        method: &'a ast::ExprAttribute,
        is_super: bool,
        site: CallSite,
    ) -> ExprId {
        let Some((class, object)) = self.receiver else {
            let callee = match self.searched_super(&method.attr) {
                Some(callee) if is_super => callee,
                _ => Callee::Value(Builder::UNKNOWN),
            };
            return self.add_call(callee, call, site);
        };
        let read = self.builder.add(Expr::Local(object));
        let is_constructor = method.attr.as_str() == "__init__";

        let parent = self.python.ancestors(class).get(1).cloned();
        let extends_exception = match parent {
            Some(Ancestor::External(name)) => name.ends_with("Error") || name.ends_with("Exception"),
            _ => false,
        };
        let result = if is_constructor && extends_exception {
            // The arguments of a built-in exception are its text.
            let (fields, _) = self.arguments(&call.arguments);
            let ty = self.builder.op(Op::TypeOf, [read], Site(0));
            self.builder.add(Expr::Record(
                Record { ty, variant: None, fields, text: None, fallback_text: None, call: site }.into(),
            ))
        } else {
            let (receiver, name) = if is_super {
                (read, super_name(self.python.symbol(Entity::Class(class)), &method.attr))
            } else {
                (self.expr(&method.value), method.attr.to_string())
            };
            self.add_call(
                Callee::Method { receiver, name: name.into(), standard: None, changes: None },
                call,
                site,
            )
        };

        if !is_constructor {
            return result;
        }
        let filled = self.builder.op(Op::OrElse, [result, read], Site(0));
        self.builder.add(Expr::Set(object, filled))
    }

    /// A method of `super()`, in a method that is being searched.
    fn searched_super(&mut self, name: &str) -> Option<Callee> {
        let object = self.known?.get("self")?;
        let class = self.python.class_of(object)?;
        Some(Callee::Method {
            receiver: self.builder.constant(object.clone()),
            name: super_name(self.python.symbol(Entity::Class(class)), name).into(),
            standard: None,
            changes: None,
        })
    }

    /// `locals()`, in a function that is being searched.
    fn searched_locals(&mut self) -> Option<ExprId> {
        let known = self.known?;
        let names = known.get(IN_FUNCTION)?.elements()?;
        let entries = names.into_iter().filter_map(|key| {
            let value = known.get(&**key.exact_text()?)?.clone();
            Some(Entry { key, value, site: Site(0) })
        });
        Some(self.builder.constant(Value::map(entries.collect())))
    }

    fn built_in(&mut self, path: &str, call: &'a ast::ExprCall, site: Site) -> Option<ExprId> {
        let arguments = &*call.arguments.args;
        if arguments.iter().any(ast::Expr::is_starred_expr) {
            return None;
        }

        let in_library = ["collections.", "copy.", "functools.", "types."]
            .iter()
            .find_map(|module| path.strip_prefix(module));
        let op = match (in_library.unwrap_or(path), arguments) {
            (
                "any" | "all",
                [
                    ast::Expr::Generator(ast::ExprGenerator { elt, generators, .. })
                    | ast::Expr::ListComp(ast::ExprListComp { elt, generators, .. }),
                ],
            ) => {
                let op = if path == "any" { Op::AnyItem } else { Op::EachItem };
                return self.some_item(op, elt, generators, site);
            }
            ("dict" | "OrderedDict" | "MappingProxyType", [] | [_]) => {
                return Some(self.dict_call(&call.arguments, site));
            }
            ("defaultdict", [_, first]) => return Some(self.expr(first)),
            ("partial" | "partialmethod", [_, ..]) => {
                let names = call
                    .arguments
                    .keywords
                    .iter()
                    .map(|keyword| keyword.arg.as_deref().unwrap_or(SPREAD).into());
                Op::Partial(names.collect())
            }
            _ if !call.arguments.keywords.is_empty() => return None,
            ("bool", [only]) => {
                let (test, _) = self.test(only);
                let opposite = self.not(test);
                return Some(self.not(opposite));
            }
            ("range", [end]) => {
                let operands = [self.builder.constant(Kind::Integer(0)), self.expr(end)];
                return Some(self.builder.op(Op::Range, operands, site));
            }
            ("locals", []) => return self.searched_locals(),
            // A search may have to pick a table's entries by what they are.
            ("callable" | "inspect.isfunction", [_]) if self.known.is_some() => Op::IsFunction,
            ("isinstance", [value, class])
                if self.known.is_some() && matches!(last_name(class), Some("FunctionType" | "dict")) =>
            {
                let op = if last_name(class) == Some("dict") { Op::IsDictionary } else { Op::IsFunction };
                let value = self.expr(value);
                return Some(self.builder.op(op, [value], site));
            }
            ("isinstance", [value, class])
                if last_name(class).is_some_and(|name| MESSAGES.contains(&name)) =>
            {
                let value = self.expr(value);
                return Some(self.builder.op(Op::IsMessage, [value], site));
            }
            // Testing a value's type doesn't count as using the value.
            ("isinstance", [value, _]) => {
                let statements = vec![self.expr(value), Builder::UNKNOWN];
                return Some(self.builder.block(statements));
            }
            ("onnx.helper.get_attribute_value", [attribute]) => {
                let attribute = self.expr(attribute);
                return Some(self.builder.add(Expr::Field(attribute, "value".into())));
            }
            ("typing.cast", [_, value]) => return Some(self.expr(value)),
            ("len", [_]) => Op::Length,
            ("int" | "float" | "str" | "staticmethod" | "copy" | "deepcopy", [_]) => Op::Same,
            ("list" | "tuple", [_]) => Op::Collect,
            ("set" | "frozenset" | "sorted", [_]) => Op::Reorder,
            ("re.match" | "re.fullmatch" | "re.search", [ast::Expr::StringLiteral(pattern), text]) => {
                let start = if path == "re.search" { "" } else { "^" };
                let end = if path == "re.fullmatch" { "$" } else { "" };
                let operands = [
                    self.expr(text),
                    self.builder.constant(Value::text(format!("{start}(?:{}){end}", pattern.value), None)),
                ];
                return Some(self.builder.op(Op::Matches, operands, site));
            }
            ("range", [_, _]) => Op::Range,
            ("type", [_]) => Op::TypeOf,
            ("getattr", [_, _]) => Op::Member,
            ("dict.fromkeys", [_, _]) => Op::Dictionary,
            _ => return None,
        };

        let operands: Vec<_> =
            self.arguments(&call.arguments).0.into_iter().map(|argument| argument.value).collect();
        Some(self.builder.op(op, operands, site))
    }

    /// `dict(...)`, whose arguments `update` takes too.
    pub(super) fn dict_call(&mut self, arguments: &'a ast::Arguments, site: Site) -> ExprId {
        let mut parts = Vec::new();
        for pairs in &arguments.args {
            let pairs = self.expr(pairs);
            parts.push(self.builder.op(Op::Dictionary, [pairs], site));
        }
        for keyword in &arguments.keywords {
            let value = self.expr(&keyword.value);
            if let Some(key) = &keyword.arg {
                let key = self.builder.constant(Value::text(key.as_str(), None));
                let site = self.site(keyword);
                parts.push(self.builder.add(Expr::Entry(key, value, site)));
            } else {
                parts.push(value);
            }
        }
        self.dictionary(parts)
    }

    fn some_item(
        &mut self,
        op: Op,
        test: &'a ast::Expr,
        generators: &'a [ast::Comprehension],
        site: Site,
    ) -> Option<ExprId> {
        let [only] = generators else { return None };
        if !only.ifs.is_empty() {
            return None;
        }

        let collection = self.expr(&only.iter);
        let closure = self.routine(|lowering, parameters| {
            let local = lowering.local();
            parameters.push(Parameter { name: "_".into(), local, passing: Passing::Position, default: None });
            lowering.scopes.push(FxHashMap::default());
            lowering.declare_all(&only.target);
            let item = lowering.builder.add(Expr::Local(local));
            let statements = vec![lowering.assign(&only.target, item), lowering.test(test).0];
            lowering.scopes.pop();
            lowering.builder.block(statements)
        });
        Some(self.builder.op(op, [collection, closure], site))
    }
}
