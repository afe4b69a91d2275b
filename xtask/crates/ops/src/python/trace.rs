//! Following one operator's code to its asserts and raises. A branch that its name or a constant argument rules out is left.

mod messages;

use std::ptr;
use std::rc::Rc;

use opsheet_base::{Error, Result};
use opsheet_source::python::Ranged;
use opsheet_source::python::ast::visitor::{self, Visitor};
use opsheet_source::python::ast::{self, Expr, Pattern, Stmt};
use rustc_hash::FxHashMap;

use super::evaluate::Evaluator;
use super::frame::Frame;
use super::message::shown;
use super::value::{Arguments, Function, Scope, Value};
use crate::draft::{Draft, Finding, Verdict};
use crate::read::Request;
use crate::registry::lists;
use crate::{Call, Kind, Opsets, comments};

/// Of calls within calls.
const MAX_DEPTH: usize = 40;
/// The sets of constant arguments with which one function is read for one operator. After these they are taken as unknown.
const MAX_READINGS: usize = 8;

/// How a block ends, if it always ends in one way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum End {
    Continues,
    Leaves,
    Raises,
}

struct Tracer<'a, 't> {
    evaluator: &'t Evaluator<'a, 't>,
    request: Request<'t>,
    frame: Frame<'a>,
    /// Whether each function always raises, for each set of constants.
    read: FxHashMap<*const ast::StmtFunctionDef, Vec<(String, bool)>>,
    /// The exceptions that a `try` around the code takes. An empty name takes all.
    caught: Vec<String>,
    /// Whether the registered code is what the first function returns.
    is_factory: bool,
    when: Option<String>,
    /// The kind that a comment gives.
    stated: Option<Kind>,
    path: Vec<Call>,
    findings: Vec<Finding>,
    error: Option<Error>,
}

/// Adds an operator's messages, and says whether it is a stub.
pub(super) fn trace<'a>(
    evaluator: &Evaluator<'a, '_>,
    request: Request<'_>,
    draft: &mut Draft,
    code: &[(Option<Opsets>, Vec<Value<'a>>)],
) -> Result<()> {
    evaluator.name.replace(Some(draft.source_name.as_str().into()));
    let (mut findings, mut stubs) = (Vec::new(), Vec::new());
    for (opsets, roots) in code {
        for (root, module) in roots.iter().filter_map(|root| Some((root, root.module()?))) {
            let frame = Frame::new(Scope::of(module));
            let mut tracer = Tracer {
                evaluator,
                request,
                frame,
                read: FxHashMap::default(),
                caught: Vec::new(),
                is_factory: false,
                when: None,
                stated: None,
                path: Vec::new(),
                findings: Vec::new(),
                error: None,
            };
            stubs.push(tracer.root(root));
            let found = tracer.error.map_or(Ok(tracer.findings), Err)?;
            findings.extend(found.into_iter().map(|finding| (*opsets, finding)));
        }
    }
    // A message names its opsets only if others lack it.
    let mut reach = FxHashMap::<_, Option<Opsets>>::default();
    for (opsets, finding) in &findings {
        let all = reach.entry(finding.traced.message.text.clone()).or_insert(*opsets);
        *all = all.zip(*opsets).map(|(a, b)| a.or(b));
    }
    let mut seen = rustc_hash::FxHashSet::default();
    for (_, mut finding) in findings {
        let message = &mut finding.traced.message;
        message.opsets = reach[&message.text].filter(|&opsets| Some(opsets) != draft.opsets);
        draft.findings.extend(
            seen.insert((message.text.clone(), message.file.clone(), message.line)).then_some(finding),
        );
    }
    draft.stub = draft.stub.or((!stubs.is_empty() && stubs.iter().all(|&is_stub| is_stub)).then_some(true));
    Ok(())
}

impl<'a> Tracer<'a, '_> {
    /// Returns whether it always fails.
    fn root(&mut self, root: &Value<'a>) -> bool {
        let keys = &self.evaluator.registry.schema.code;
        let fails = match root {
            Value::Function(function) => self.enter(&function.dispatched()),
            Value::Result(function) => {
                // As in `Conv.for_opset(13)`, where the class is the operator.
                root.class().inspect(|&class| _ = self.root(&Value::Class(class)));
                self.is_factory = true;
                self.enter(function)
            }
            Value::Lambda(_, lambda) => {
                self.frame.scope.parent = Some(Value::Unknown);
                self.lambda(lambda, &Value::Given);
                false
            }
            _ => {
                self.decorators(root.class().map_or(&[], |class| &class.definition.decorator_list));
                let entries = root.class().map(|class| self.evaluator.entries(class)).unwrap_or_default();
                let failing: Vec<_> = entries
                    .iter()
                    .map(|method| {
                        (self.enter(&method.dispatched()), method.definition.name.as_str() == "__init__")
                    })
                    .collect();
                let mut running = failing.iter().filter(|(_, is_init)| !is_init).peekable();
                if keys.run_methods.is_some() {
                    failing.iter().any(|one| one.0)
                } else {
                    running.peek().is_some() && running.all(|one| one.0)
                }
            }
        };
        fails || lists(keys.stubs.as_ref(), || root.path())
    }

    /// Reads a function, and returns whether it always raises.
    fn enter(&mut self, function: &Function<'a>) -> bool {
        let (definition, value) = (function.definition, Value::Function(Rc::new(function.clone())));
        if self.path.len() == MAX_DEPTH
            || lists(self.evaluator.registry.schema.code.skip.as_ref(), || value.path())
        {
            return false;
        }
        let readings = self.read.entry(ptr::from_ref(definition)).or_default();
        let frame = Frame::of(self.evaluator, function, readings.len() < MAX_READINGS);
        let known = definition
            .parameters
            .iter()
            .filter_map(|parameter| frame.scope.locals.get(parameter.name().as_str()));
        let key: String =
            known.map(|value| fingerprint(value, 2)).chain(self.caught.iter().cloned()).collect();
        if let Some(&(_, raises)) =
            readings.iter().find(|(known, _)| *known == key).or(readings.get(2 * MAX_READINGS))
        {
            return raises;
        }
        let at = readings.len();
        readings.push((key, false));
        let (file, line) =
            (super::shown(function.module, self.request), function.module.line(&definition.name));
        self.path.push(Call { function: value.path().join("."), file, line });
        let outer = std::mem::replace(&mut self.frame, frame);
        self.decorators(&definition.decorator_list);
        let first =
            definition.decorator_list.first().map_or(line, |decorator| function.module.line(decorator));
        let raises = self.commented(first, line, |tracer| tracer.block(&definition.body))
            == Some(End::Raises)
            && !self.frame.may_return;
        self.frame = outer;
        self.path.pop();
        self.read.entry(ptr::from_ref(definition)).or_default()[at].1 = raises;
        raises
    }

    fn value(&self, expression: &'a Expr) -> Value<'a> {
        self.evaluator.value(&self.frame.scope, expression)
    }

    fn block(&mut self, body: &'a [Stmt]) -> End {
        let mut ends = body.iter().map(|statement| {
            let line = self.frame.scope.module.line(statement);
            if !self.evaluator.spend(1) {
                return End::Leaves;
            }
            self.commented(line, line, |tracer| tracer.statement(statement)).unwrap_or_else(|| {
                // A hidden `return` still keeps the function from being a stub.
                self.frame.may_return |= self.frame.scope.module.text[statement.range()].contains("return");
                End::Continues
            })
        });
        ends.find(|&end| end != End::Continues).unwrap_or(End::Continues)
    }

    /// Reads code under the comments above its `first` line and at the end of its `own`, unless they hide it.
    fn commented(&mut self, first: usize, own: usize, read: impl FnOnce(&mut Self) -> End) -> Option<End> {
        let (module, outer) = (self.frame.scope.module, self.stated);
        let above = (1..first).rev().take_while(|&line| module.line_text(line).trim_start().starts_with('#'));
        for line in above.chain([own]) {
            let Some((_, comment)) = module.line_text(line).split_once("# opsheet:") else { continue };
            match comments::parse(comment.trim()) {
                Ok((None, _)) => {
                    self.stated = outer;
                    return None;
                }
                Ok((kind, "")) => self.stated = kind,
                Ok((Some(kind), text)) => self.add(text, line, Verdict::Stated(kind)),
                Err(error) => _ = self.error.get_or_insert(error.at(module.path, line)),
            }
        }
        let end = read(self);
        self.stated = outer;
        Some(end)
    }

    fn statement(&mut self, statement: &'a Stmt) -> End {
        let module = self.frame.scope.module;
        match statement {
            Stmt::Assert(assert) => return self.assert(assert),
            Stmt::Raise(raise) => return self.raise(raise),
            Stmt::If(branch) => {
                let clauses =
                    branch.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body[..]));
                return self
                    .branches(std::iter::once((Some(&*branch.test), &branch.body[..])).chain(clauses));
            }
            Stmt::Try(attempt) => return self.attempt(attempt),
            Stmt::Return(ast::StmtReturn { value, .. }) => {
                if value.as_ref().is_some_and(|value| self.evaluate(value)) {
                    return End::Raises;
                }
                self.frame.may_return = true;
                return End::Leaves;
            }
            Stmt::Break(_) | Stmt::Continue(_) => return End::Leaves,
            Stmt::Expr(only) => return if self.evaluate(&only.value) { End::Raises } else { End::Continues },
            Stmt::Assign(ast::StmtAssign { targets, value, .. }) => self.assign(targets, value),
            Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. }) => {
                self.assign(std::slice::from_ref(target), value);
            }
            Stmt::For(ast::StmtFor { iter: test, body, orelse, .. })
            | Stmt::While(ast::StmtWhile { test, body, orelse, .. }) => {
                self.visit_expr(test);
                let _ = [body, orelse].map(|body| self.block(body));
            }
            Stmt::With(with) => {
                with.items.iter().for_each(|item| self.visit_expr(&item.context_expr));
                return self.block(&with.body);
            }
            Stmt::Match(choice) => return self.cases(choice),
            // It may be called from anywhere, so it is read where it stands.
            Stmt::FunctionDef(inner) => {
                let mut frame = Frame::around(&self.frame, &inner.parameters, &inner.body);
                for name in inner.parameters.iter().map(|parameter| parameter.name().as_str()) {
                    frame.scope.locals.insert(name, frame.kept(name, self.inner_argument()));
                }
                let outer = std::mem::replace(&mut self.frame, frame);
                self.block(&inner.body);
                self.frame = outer;
            }
            Stmt::ImportFrom(import) => {
                let from =
                    self.evaluator.tree.module(&module.origin(import)).map(Value::Module).unwrap_or_default();
                for alias in &import.names {
                    self.frame.scope.locals.insert(
                        alias.asname.as_ref().unwrap_or(&alias.name).as_str(),
                        self.evaluator.attribute(&from, &alias.name),
                    );
                }
            }
            Stmt::Import(import) => {
                for alias in &import.names {
                    let first = alias.name.as_str().split('.').next().unwrap_or_default();
                    let (name, path) = alias
                        .asname
                        .as_ref()
                        .map_or((first, first), |name| (name.as_str(), alias.name.as_str()));
                    self.frame
                        .scope
                        .locals
                        .extend(self.evaluator.tree.module(path).map(|found| (name, Value::Module(found))));
                }
            }
            Stmt::AugAssign(more) => self.visit_expr(&more.value),
            _ => {}
        }
        End::Continues
    }

    fn assign(&mut self, targets: &'a [Expr], written: &'a Expr) {
        self.visit_expr(written);
        for name in targets.iter().filter_map(Expr::as_name_expr).map(|name| name.id.as_str()) {
            let value = self.frame.kept(name, self.value(written));
            self.frame.scope.locals.insert(name, value);
        }
    }

    fn branches(&mut self, clauses: impl Iterator<Item = (Option<&'a Expr>, &'a [Stmt])>) -> End {
        let (module, outer, mut end, mut others) =
            (self.frame.scope.module, self.when.clone(), End::Raises, Vec::new());
        for (test, body) in clauses {
            test.inspect(|test| self.visit_expr(test));
            let holds = test.map_or(Some(true), |test| self.value(test).truth());
            if holds == Some(false) {
                continue;
            }
            self.when = match (test, holds) {
                (Some(test), None) => Some(format!("when {}", module.source(test))),
                _ if others.is_empty() => outer.clone(),
                _ => Some(format!("unless {}", others.join(" or "))),
            };
            end = end.min(self.block(body));
            self.when.clone_from(&outer);
            if holds == Some(true) {
                return end;
            }
            others.extend(test.map(|test| module.source(test)));
        }
        End::Continues
    }

    fn cases(&mut self, choice: &'a ast::StmtMatch) -> End {
        self.visit_expr(&choice.subject);
        let (subject, mut end) = (self.value(&choice.subject), End::Raises);
        for case in &choice.cases {
            let fits = self.fits(&subject, &case.pattern);
            if fits == Some(false) {
                continue;
            }
            let holds = case.guard.as_ref().map_or(Some(true), |guard| self.value(guard).truth());
            if holds != Some(false) {
                end = end.min(self.block(&case.body));
            }
            if fits.and(holds) == Some(true) {
                return end;
            }
        }
        End::Continues
    }

    fn fits(&self, subject: &Value<'a>, pattern: &'a Pattern) -> Option<bool> {
        match pattern {
            Pattern::MatchValue(one) => self.evaluator.equal(subject, &self.value(&one.value)),
            Pattern::MatchSingleton(_) => self.evaluator.exact(subject).map(|_| false),
            Pattern::MatchAs(named) => {
                named.pattern.as_ref().map_or(Some(true), |inner| self.fits(subject, inner))
            }
            Pattern::MatchOr(either) => {
                let each: Vec<_> = either.patterns.iter().map(|one| self.fits(subject, one)).collect();
                if each.contains(&Some(true)) { Some(true) } else { (!each.contains(&None)).then_some(false) }
            }
            _ => None,
        }
    }

    /// What a handler takes and doesn't raise again isn't a message of the operator's.
    fn attempt(&mut self, attempt: &'a ast::StmtTry) -> End {
        let (module, outer) = (self.frame.scope.module, self.caught.len());
        let handlers = || attempt.handlers.iter().map(|ast::ExceptHandler::ExceptHandler(handler)| handler);
        for handler in handlers()
            .filter(|handler| !handler.body.iter().any(|inner| module.text[inner.range()].contains("raise")))
        {
            let types = handler.type_.as_ref().map(|types| module.source(&**types)).unwrap_or_default();
            let names = types
                .split(',')
                .map(|name| name.trim_matches(['(', ')', ' ']).rsplit('.').next().unwrap_or_default());
            let is_listed = |name: &&str| !name.is_empty() || handler.type_.is_none();
            self.caught.extend(names.filter(is_listed).map(|name| {
                if matches!(name, "Exception" | "BaseException") { "" } else { name }.to_owned()
            }));
        }
        self.block(&attempt.body);
        self.caught.truncate(outer);
        for body in handlers().map(|handler| &handler.body).chain([&attempt.orelse, &attempt.finalbody]) {
            self.block(body);
        }
        End::Continues
    }

    /// Reads an expression, and returns whether it is a call that always raises.
    fn evaluate(&mut self, expression: &'a Expr) -> bool {
        let Expr::Call(call) = expression else {
            self.visit_expr(expression);
            return false;
        };
        if self.carried(call) {
            return false;
        }
        visitor::walk_expr(self, expression);
        let given = self.evaluator.arguments(&self.frame.scope, &call.arguments);
        let (object, method) = match self.value(&call.func) {
            Value::Function(function) => return self.enter(&function.given(given)),
            Value::Class(class) => {
                // What is made here is run later.
                let entries = self.evaluator.entries(class).into_iter().filter(|method| {
                    ["__call__", "forward"].contains(&method.definition.name.as_str())
                        || self.evaluator.registry.schema.code.run_methods.is_some()
                });
                for method in
                    entries.filter(|method| method.definition.name.as_str() != "__init__").collect::<Vec<_>>()
                {
                    self.enter(&method.given(Arguments { is_open: true, ..Arguments::default() }));
                }
                (Value::Instance(class), "__init__")
            }
            instance @ Value::Instance(_) => (instance, "__call__"),
            _ => return false,
        };
        matches!(self.evaluator.member(&object, method), Some(Value::Function(function)) if self.enter(&function.given(given)))
    }

    /// What a function is given that the present one defines.
    fn inner_argument(&self) -> Value<'a> {
        if self.is_factory && self.path.len() == 1 { Value::Given } else { Value::Unknown }
    }

    fn lambda(&mut self, lambda: &'a ast::ExprLambda, argument: &Value<'a>) {
        let outer = self.frame.scope.locals.clone();
        self.frame.scope.locals.extend(
            lambda
                .parameters
                .iter()
                .flat_map(|all| all.iter())
                .map(|parameter| (parameter.name().as_str(), argument.clone())),
        );
        self.visit_expr(&lambda.body);
        self.frame.scope.locals = outer;
    }
}

/// Tells apart the arguments that may lead a function down different branches, some levels deep.
fn fingerprint(value: &Value<'_>, depth: usize) -> String {
    let inner: Vec<_> = match value {
        _ if depth == 0 => Vec::new(),
        Value::List(items) => items.iter().take(100).collect(),
        Value::Dict(entries) => {
            entries.iter().take(50).flat_map(|entry| [&entry.key, &entry.value]).collect()
        }
        _ => Vec::new(),
    };
    let inner: Vec<_> = inner.into_iter().map(|item| fingerprint(item, depth - 1)).collect();
    format!("{:?}", (std::mem::discriminant(value), shown(value), value.truth(), value.path(), inner))
}

impl<'a> Visitor<'a> for Tracer<'a, '_> {
    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Call(_) => _ = self.evaluate(expression),
            Expr::Lambda(lambda) => self.lambda(lambda, &self.inner_argument()),
            Expr::If(choice) if let Some(holds) = self.value(&choice.test).truth() => {
                self.visit_expr(if holds { &choice.body } else { &choice.orelse });
            }
            Expr::Attribute(attribute)
                if attribute.value.is_name_expr()
                    && let Value::Result(property) = self.value(expression)
                    && property.owner.is_some() =>
            {
                _ = self.enter(&property);
            }
            _ => {
                self.frame.may_return |= expression.is_yield_expr() || expression.is_yield_from_expr();
                visitor::walk_expr(self, expression);
            }
        }
    }
}
