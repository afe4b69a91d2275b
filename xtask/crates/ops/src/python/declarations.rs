//! Reads the calls by which a package declares things when it is imported, such as `register(Meta(id="a"))`.
//!
//! Each module's statements are visited in order, and the engine evaluates their expressions. A call of a class is kept
//! as it is written, whatever its constructor does.

mod sharing;

use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result};
use opsheet_engine::{Engine, Kind, Record, Value};
use opsheet_source::python::ast::visitor::{self, Visitor};
use opsheet_source::python::ast::{self, Expr, Stmt};
use opsheet_source::python::{self as source, Input, Module, Ranged};
use serde_json::json;

use self::sharing::{Sharing, names_in};
use super::definitions::{Definition, Variable};
use super::frontend::Python;
use super::lower::{self, Known};
use super::syntax::last_name;
use crate::language::value_of;
use crate::read::{Detail, Request};
use crate::{Registry, operators};

/// Statements and expressions in the Python code of a `[[framework]]`, with its loops unrolled.
///
/// Limit on datasets: refused.
const MAX_STEPS: usize = 200_000;

/// The first argument of each call of a function in a folder's modules, with its file and line. An object has its class
/// under `()`, and what isn't known has the class `?`.
///
/// # Errors
/// When a module doesn't parse, or it can't be told how often a call runs.
pub fn declarations(folder: &Path, function: &str) -> Result<Vec<(serde_json::Value, PathBuf, usize)>> {
    let registry = Registry::parse("source.package = ''\n[[operator]]\nname = 'Unused'", folder)?;
    let request = Request { registry: &registry, base: folder, explain: &[], detail: Detail::Limitations };

    source::read(Input::find(folder, None, Vec::new())?, |tree| {
        let mut python = Python::new(tree, request);
        let mut engine = operators::engine(&registry);
        let mut found = Vec::new();
        let mut steps = 0;
        for module in tree.search(|_| true, |text| text.contains(function))? {
            let known = Known::default();
            let mut walk = Walk {
                python: &mut python,
                engine: &mut engine,
                module,
                function,
                known,
                sharing: Sharing::default(),
                found: &mut found,
                steps: &mut steps,
            };
            walk.block(module.body)?;
        }
        Ok(found)
    })
}

struct Walk<'w, 't, 'a> {
    python: &'w mut Python<'t, 'a>,
    engine: &'w mut Engine,
    module: &'a Module<'a>,
    function: &'w str,
    known: Known<'a>,
    sharing: Sharing<'a>,
    found: &'w mut Vec<(serde_json::Value, PathBuf, usize)>,
    steps: &'w mut usize,
}

impl<'a> Walk<'_, '_, 'a> {
    fn block(&mut self, body: &'a [Stmt]) -> Result<()> {
        for statement in body {
            *self.steps += 1;
            if *self.steps > MAX_STEPS {
                let cause = format!("reading the declarations takes more than {MAX_STEPS} steps");
                return Err(self.error(statement, &cause));
            }
            if !self.follow(statement)? {
                self.skip(statement)?;
            }
        }
        Ok(())
    }

    /// Applies a statement, and returns whether it was understood.
    fn follow(&mut self, statement: &'a Stmt) -> Result<bool> {
        match statement {
            Stmt::Assign(ast::StmtAssign { targets, value, .. }) if !self.declares(statement) => {
                return Ok(self.assign(targets, value));
            }
            Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. })
                if !self.declares(statement) =>
            {
                return Ok(self.assign(std::slice::from_ref(target), value));
            }
            Stmt::AugAssign(ast::StmtAugAssign { target, op: ast::Operator::Add, value, .. }) => {
                let more = self.value(value).elements();
                return Ok(self.extend(target, more));
            }
            Stmt::Expr(ast::StmtExpr { value, .. }) => {
                let Expr::Call(call) = &**value else { return Ok(false) };
                return Ok(self.call(call));
            }
            Stmt::For(for_loop) if for_loop.orelse.is_empty() && !leaves_early(&for_loop.body) => {
                let Some(items) = self.value(&for_loop.iter).elements() else { return Ok(false) };
                for item in items {
                    if !self.bind(&for_loop.target, &item) {
                        return Ok(false);
                    }
                    self.sharing.assign(&for_loop.target, &for_loop.iter);
                    self.block(&for_loop.body)?;
                }
            }
            Stmt::If(choice) => {
                let others =
                    choice.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body));
                for (test, body) in [(Some(&*choice.test), &choice.body)].into_iter().chain(others) {
                    match test.map_or(Some(true), |test| self.value(test).truth()) {
                        Some(true) => return self.block(body).map(|()| true),
                        Some(false) => {}
                        None => return Ok(false),
                    }
                }
            }
            Stmt::ImportFrom(import) => {
                let is_renamed = |alias: &ast::Alias| {
                    alias.name.as_str() == self.function
                        && alias.asname.as_ref().is_some_and(|name| name.as_str() != self.function)
                };
                if import.names.iter().any(is_renamed) {
                    let cause = format!("calls of `{}` under another name aren't followed", self.function);
                    return Err(self.error(statement, &cause).help("import it under its own name"));
                }
            }
            Stmt::Import(_) => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Forgets what a statement may change. It must not declare anything.
    fn skip(&mut self, statement: &'a Stmt) -> Result<()> {
        if self.declares(statement) {
            let cause = format!("it can't be told when this calls `{}`, or with what", self.function);
            return Err(self
                .error(statement, &cause)
                .help("call it at the top of the module, or in a loop over a list"));
        }

        match statement {
            Stmt::FunctionDef(function) => self.sharing.define(function.name.as_str(), statement),
            Stmt::ClassDef(_) => {}
            _ => {
                let stores = self.python.stores(std::slice::from_ref(statement));
                for &name in stores.assigned.iter().chain(&stores.changed) {
                    self.known.insert(name, Value::default());
                }
                self.forget(self.sharing.reached(names_in(statement)));
            }
        }
        Ok(())
    }

    /// Forgets the lists, dictionaries and objects with these names, and every name that may hold one of them.
    fn forget(&mut self, changed: Vec<&'a str>) {
        for name in self.sharing.with_holders(changed) {
            if let Some(value) = self.known.get_mut(name)
                && matches!(value.kind, Kind::List(_) | Kind::Map(_) | Kind::Record(_))
            {
                *value = Value::default();
            }
        }
    }

    fn assign(&mut self, targets: &'a [Expr], written: &'a Expr) -> bool {
        let value = self.value(written);
        for target in targets {
            self.sharing.assign(target, written);
        }
        targets.iter().all(|target| self.bind(target, &value))
    }

    fn call(&mut self, call: &'a ast::ExprCall) -> bool {
        let keywords = call.arguments.keywords.iter().map(|keyword| &keyword.value);
        let Some(argument) = call.arguments.args.iter().chain(keywords).next() else { return false };

        match &*call.func {
            callee if last_name(callee) == Some(self.function) => {
                let value = plain(&self.value(argument));
                self.found.push((value, self.module.path.to_owned(), self.module.line(call)));
                true
            }
            Expr::Attribute(method) if ["append", "extend"].contains(&method.attr.as_str()) => {
                let value = self.value(argument);
                let more =
                    if method.attr.as_str() == "append" { Some(vec![value]) } else { value.elements() };
                self.sharing.add(&method.value, argument);
                self.extend(&method.value, more)
            }
            _ => false,
        }
    }

    fn extend(&mut self, list: &'a Expr, more: Option<Vec<Value>>) -> bool {
        let Some((items, more)) = self.value(list).elements().zip(more) else { return false };
        self.forget(last_name(list).into_iter().collect());
        self.bind(list, &Value::list([items, more].concat()))
    }

    fn bind(&mut self, target: &'a Expr, value: &Value) -> bool {
        match target {
            Expr::Name(name) => {
                self.known.insert(name.id.as_str(), value.clone());
                true
            }
            Expr::Tuple(targets) => value.elements().is_some_and(|items| {
                items.len() == targets.len()
                    && targets.iter().zip(&items).all(|(target, item)| self.bind(target, item))
            }),
            _ => false,
        }
    }

    fn value(&mut self, written: &'a Expr) -> Value {
        *self.steps += 1;
        let is_class = |name: &str| name.starts_with(char::is_uppercase);
        let direct = match written {
            _ if *self.steps > MAX_STEPS => Some(Value::default()),
            Expr::Call(call) => match last_name(&call.func) {
                Some(name) if is_class(name) => Some(self.object(name, call)),
                _ => None,
            },
            Expr::List(ast::ExprList { elts, .. }) | Expr::Tuple(ast::ExprTuple { elts, .. }) => {
                self.list(elts)
            }
            Expr::ListComp(list) => self.comprehension(list),
            Expr::BinOp(sum)
                if sum.op == ast::Operator::Add
                    && sum.right.is_list_expr() | sum.right.is_list_comp_expr() | sum.left.is_list_expr() =>
            {
                let sides = self.value(&sum.left).elements().zip(self.value(&sum.right).elements());
                sides.map(|(left, right)| Value::list([left, right].concat()))
            }
            _ => None,
        };

        direct.unwrap_or_else(|| {
            let definition =
                Definition::Variable(Variable { module: self.module, value: written, is_changed: false });
            let body = lower::definition(self.python, definition, Some(&self.known));
            let function = self.python.add_lowered(definition, body);
            value_of(self.engine, self.python, function)
        })
    }

    fn object(&mut self, class: &str, call: &'a ast::ExprCall) -> Value {
        let mut fields = Vec::new();
        for (position, argument) in call.arguments.args.iter().enumerate() {
            fields.push((position.to_string().into(), self.value(argument)));
        }
        for keyword in &call.arguments.keywords {
            let value = self.value(&keyword.value);
            match (&keyword.arg, &value.kind) {
                (Some(name), _) => fields.push((name.as_str().into(), value)),
                (None, Kind::Map(entries)) => {
                    let name = |key: &Value| key.exact_text().cloned().unwrap_or_else(|| "**".into());
                    fields.extend(entries.iter().map(|entry| (name(&entry.key), entry.value.clone())));
                }
                (None, _) => fields.push(("**".into(), Value::default())),
            }
        }
        Record { variant: Some(class.into()), fields, ..Record::default() }.into()
    }

    fn list(&mut self, written: &'a [Expr]) -> Option<Value> {
        let mut items = Vec::new();
        for item in written {
            match item {
                Expr::Starred(rest) => items.extend(self.value(&rest.value).elements()?),
                _ => items.push(self.value(item)),
            }
        }
        Some(Value::list(items))
    }

    fn comprehension(&mut self, list: &'a ast::ExprListComp) -> Option<Value> {
        let [generator] = &list.generators[..] else { return None };
        let outer = self.known.clone();

        let mut build = || {
            let mut items = Vec::new();
            for item in self.value(&generator.iter).elements()? {
                if !self.bind(&generator.target, &item) {
                    return None;
                }
                let tests: Option<Vec<_>> =
                    generator.ifs.iter().map(|test| self.value(test).truth()).collect();
                if !tests?.contains(&false) {
                    items.push(self.value(&list.elt));
                }
            }
            Some(Value::list(items))
        };

        let built = build();
        self.known = outer;
        built
    }

    /// Whether a statement names the function.
    fn declares(&self, statement: &'a Stmt) -> bool {
        let mut search =
            Search { is_wanted: &|name| name == self.function, has_name: false, has_exit: false };
        search.visit_stmt(statement);
        search.has_name
    }

    fn error(&self, place: &impl Ranged, cause: &str) -> Error {
        Error::new(cause).at(self.module.path, self.module.line(place))
    }
}

fn leaves_early(body: &[Stmt]) -> bool {
    let mut search = Search { is_wanted: &|_| false, has_name: false, has_exit: false };
    search.visit_body(body);
    search.has_exit
}

/// Looks through code for a name, and for `break` or `continue`.
struct Search<'s> {
    is_wanted: &'s dyn Fn(&str) -> bool,
    has_name: bool,
    has_exit: bool,
}

impl<'a> Visitor<'a> for Search<'_> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        self.has_exit |= statement.is_break_stmt() || statement.is_continue_stmt();
        visitor::walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        self.has_name |= last_name(expression).is_some_and(self.is_wanted);
        visitor::walk_expr(self, expression);
    }
}

fn plain(value: &Value) -> serde_json::Value {
    let unknown = || json!({ "()": "?" });
    match &value.kind {
        Kind::None(0) => serde_json::Value::Null,
        Kind::Test(_) => value.truth().map_or_else(unknown, Into::into),
        Kind::Integer(number) => (*number).into(),
        Kind::Text(text) if text.is_exact => (*text.text).into(),
        Kind::List(items) => items.iter().map(plain).collect(),
        Kind::Map(entries) => {
            let pairs =
                entries.iter().map(|entry| Some((entry.key.exact_text()?.to_string(), plain(&entry.value))));
            pairs.collect::<Option<_>>().map_or_else(unknown, serde_json::Value::Object)
        }
        Kind::Record(record) => {
            let Some(class) = &record.variant else { return unknown() };
            let fields = record.fields.iter().map(|(name, value)| (name.to_string(), plain(value)));
            serde_json::Value::Object(fields.chain([("()".to_owned(), (**class).into())]).collect())
        }
        _ => unknown(),
    }
}
