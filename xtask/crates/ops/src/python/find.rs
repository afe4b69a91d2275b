//! Applying a registry's rules: dictionaries, decorators, calls and dispatchers. A loop over a known list is gone through.

mod dispatch;
mod registration;
mod search;

use std::rc::Rc;

use opsheet_base::{Error, Result};
use opsheet_source::python::Module;
use opsheet_source::python::ast::visitor::{self, Visitor};
use opsheet_source::python::ast::{self, Expr, Stmt};

use super::classes::Class;
use super::evaluate::Evaluator;
use super::value::{Function, Scope, Value};
use crate::registry::{Rule, RuleKind};

/// One name that some code is registered under.
pub(super) struct Registration<'a> {
    pub(super) rule: Rc<Rule>,
    pub(super) name: String,
    /// The name before the rule's template.
    pub(super) written: String,
    pub(super) domain: Option<String>,
    pub(super) version: Option<u32>,
    pub(super) code: Vec<Value<'a>>,
    pub(super) module: &'a Module<'a>,
    pub(super) line: usize,
}

struct Finder<'a, 'f> {
    evaluator: &'f Evaluator<'a, 'f>,
    rule: Rc<Rule>,
    scope: Scope<'a>,
    /// The functions and classes around.
    within: Vec<String>,
    owner: Option<Class<'a>>,
    /// The outermost function around, within the innermost class.
    function: Option<Value<'a>>,
    /// The body of the innermost of them, or of the module.
    body: &'a [Stmt],
    found: Vec<Registration<'a>>,
    error: Option<Error>,
}

pub(super) fn find<'a>(evaluator: &Evaluator<'a, '_>) -> Result<Vec<Registration<'a>>> {
    let (registry, mut all) = (evaluator.registry, Vec::new());
    for entry in &registry.schema.rule {
        let (rule, before) = (Rc::new(entry.get_ref().clone()), all.len());
        let words = rule.r#match.iter().flat_map(|on| on.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let longest = Vec::from_iter(words.max_by_key(|word| word.len()).map(|word| word.to_owned().into()));
        let (key, last) = match rule.kinds().next() {
            Some(RuleKind::Match(_)) => ("match", &longest[..]),
            Some(RuleKind::Dict(pattern)) => ("dict", pattern.last()),
            Some(RuleKind::Decorator(pattern)) => ("decorator", pattern.last()),
            Some(RuleKind::Call(pattern)) => ("call", pattern.path().last()),
            _ => continue,
        };
        for module in search::modules(evaluator, &rule, last)? {
            let mut finder = Finder {
                evaluator,
                rule: Rc::clone(&rule),
                scope: Scope::of(module),
                within: Vec::new(),
                owner: None,
                function: None,
                body: module.body,
                found: all,
                error: None,
            };
            finder.visit_body(module.body);
            all = finder.error.map_or(Ok(finder.found), Err)?;
        }
        if rule.r#match.is_some() {
            let found = all.split_off(before);
            evaluator.dispatched.borrow_mut().extend(found.iter().map(|one| one.written.clone()));
            all.extend(dispatch::joined(found));
        }
        evaluator.finish()?;
        if all.len() <= before && !rule.optional {
            return Err(registry
                .file
                .error(entry, format_args!("this `{key}` rule finds no operator"))
                .help("check its name and `file`, or set `optional = true`"));
        }
    }
    Ok(all)
}

impl<'a> Visitor<'a> for Finder<'a, '_> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        if !self.evaluator.spend(1) {
            return;
        }
        let module = self.scope.module;
        match statement {
            Stmt::FunctionDef(definition) => {
                let mut function = Function::new(module, definition, self.owner);
                function.arguments.positional.extend(
                    self.owner.map(Value::Instance).filter(|_| definition.parameters.includes("self")),
                );
                let (function, around) = (Value::Function(function.into()), self.function.clone());
                self.decorated(&definition.decorator_list, &function);
                self.function.get_or_insert(function);
                let outer = (self.scope.clone(), self.owner.take());
                self.scope.parent = Some(Value::Unknown);
                self.scope.locals.extend(
                    definition.parameters.iter().map(|parameter| (parameter.name().as_str(), Value::Unknown)),
                );
                self.scope.locals.extend(
                    outer
                        .1
                        .into_iter()
                        .flat_map(|class| [("self", Value::Instance(class)), ("cls", Value::Class(class))]),
                );
                self.inside(&definition.name, &definition.body);
                ((self.scope, self.owner), self.function) = (outer, around);
                if self.scope.parent.is_some() && self.owner.is_none() {
                    self.scope.locals.insert(
                        definition.name.as_str(),
                        Value::Function(Function::new(module, definition, None).into()),
                    );
                }
            }
            Stmt::ClassDef(definition) => {
                let class = Class { module, definition };
                self.decorated(&definition.decorator_list, &Value::Class(class));
                let outer = (self.scope.clone(), self.owner.replace(class));
                // A class's body names its methods as they are.
                for method in definition.body.iter().filter_map(Stmt::as_function_def_stmt) {
                    self.scope.locals.insert(
                        method.name.as_str(),
                        self.evaluator.attribute(&Value::Instance(class), &method.name),
                    );
                }
                let around = self.function.take();
                self.inside(&definition.name, &definition.body);
                ((self.scope, self.owner), self.function) = (outer, around);
            }
            Stmt::For(each) => {
                for item in self.value(&each.iter).items().unwrap_or_else(|| vec![Value::Unknown]) {
                    self.scope.assign(&each.target, item);
                    self.block(&each.body);
                }
                self.visit_body(&each.orelse);
            }
            Stmt::If(branch) => _ = self.branches(branch),
            Stmt::Match(choice) => {
                self.matched(choice);
                visitor::walk_stmt(self, statement);
            }
            Stmt::Assign(ast::StmtAssign { targets, value, .. }) => {
                for target in targets {
                    self.assigned(target, value);
                }
            }
            Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. }) => {
                self.assigned(target, value);
            }
            Stmt::AugAssign(more) if self.is_dict(&more.target) => {
                self.entries(&self.value(&more.value), &more.value);
            }
            Stmt::Delete(deleted) => {
                for item in deleted
                    .targets
                    .iter()
                    .filter_map(Expr::as_subscript_expr)
                    .filter(|item| self.is_dict(&item.value))
                    .collect::<Vec<_>>()
                {
                    self.remove(&self.value(&item.slice));
                }
            }
            // A function that returns the dictionary may be named for it.
            Stmt::Return(ast::StmtReturn { value: Some(value), .. }) if matches!(self.kind(), Some(RuleKind::Dict(pattern)) if pattern.ends(&self.within)) =>
            {
                self.entries(&self.value(value), value);
            }
            _ => visitor::walk_stmt(self, statement),
        }
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        if let Expr::Call(call) = expression
            && self.called(call)
        {
            return;
        }
        if let Expr::If(choice) = expression {
            self.tested(&choice.test);
        }
        visitor::walk_expr(self, expression);
    }
}

impl<'a> Finder<'a, '_> {
    fn kind(&self) -> Option<RuleKind<'_>> {
        self.rule.kinds().next().filter(|_| {
            self.rule.function.is_empty()
                || self.rule.function.iter().any(|pattern| pattern.holds(&self.within))
        })
    }

    fn value(&self, expression: &'a Expr) -> Value<'a> {
        self.evaluator.value(&self.scope, expression)
    }

    fn inside(&mut self, name: &str, body: &'a [Stmt]) {
        self.within.push(name.to_owned());
        let outer = std::mem::replace(&mut self.body, body);
        self.visit_body(body);
        self.body = outer;
        self.within.pop();
    }

    /// Returns whether it surely comes to a `continue`.
    fn block(&mut self, body: &'a [Stmt]) -> bool {
        body.iter().any(|statement| {
            if let Stmt::If(branch) = statement {
                return self.evaluator.spend(1) && self.branches(branch);
            }
            self.visit_stmt(statement);
            statement.is_continue_stmt()
        })
    }

    /// Goes through each branch that may be taken, and returns as [`block`](Self::block) does.
    fn branches(&mut self, branch: &'a ast::StmtIf) -> bool {
        let others = branch.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body));
        let mut doubtful = Vec::new();
        for (test, body) in std::iter::once((Some(&*branch.test), &branch.body)).chain(others) {
            test.inspect(|test| self.visit_expr(test));
            // Whatever a dispatcher's subject was last given, it may be any name.
            let holds = test
                .map_or(Some(true), |test| if self.tested(test) { None } else { self.value(test).truth() });
            match holds {
                Some(false) => continue,
                Some(true) if doubtful.is_empty() => return self.block(body),
                _ => self.visit_body(body),
            }
            doubtful.push(self.evaluator.stores(body));
            if holds.is_some() {
                break;
            }
        }
        // Which value a variable has now depends on the branch. Code is still better guessed than lost.
        for name in doubtful.iter().flat_map(|stores| stores.assigned.keys()) {
            if let Some(value) = self.scope.locals.get_mut(name) {
                *value = std::mem::take(value).changed(self.scope.module, &branch.test);
            }
        }
        false
    }

    fn is_dict(&self, target: &'a Expr) -> bool {
        matches!(self.kind(), Some(RuleKind::Dict(pattern)) if self.evaluator.is_named(&self.scope, target, &[], |path| pattern.ends(path)))
    }

    fn is_registrar(&self, callee: &'a Expr) -> bool {
        match self.kind() {
            Some(RuleKind::Decorator(pattern)) => {
                self.evaluator.is_named(&self.scope, callee, pattern.last(), |path| pattern.ends(path))
            }
            Some(RuleKind::Call(pattern)) => {
                self.evaluator.is_named(&self.scope, callee, pattern.path().last(), |path| pattern.ends(path))
            }
            _ => false,
        }
    }

    fn assigned(&mut self, target: &'a Expr, written: &'a Expr) {
        match target {
            _ if self.is_dict(target) => self.entries(&self.value(written), written),
            Expr::Subscript(item) if self.is_dict(&item.value) => self.set(&item.slice, written),
            _ => self.visit_expr(written),
        }
        if self.scope.parent.is_some() || !self.scope.locals.is_empty() {
            let (value, stores) = (self.value(written), self.evaluator.stores(self.body));
            let is_changed =
                target.as_name_expr().is_some_and(|name| stores.changed.contains(name.id.as_str()));
            self.scope
                .assign(target, if is_changed { value.changed(self.scope.module, written) } else { value });
        }
    }

    fn set(&mut self, key: &'a Expr, code: &'a Expr) {
        self.add(&self.value(key), &[self.value(code)], None, &[None], self.scope.module, key);
    }

    /// Takes a key out of this rule's dictionary, and leaves those of other rules alone.
    fn remove(&mut self, key: &Value<'a>) {
        let Some(name) = self.evaluator.exact(key).map(|key| self.named(key.to_string())) else { return };
        self.found.retain(|found| !(Rc::ptr_eq(&found.rule, &self.rule) && found.name == name));
    }

    /// An operator's name, by the rule's template.
    fn named(&self, key: String) -> String {
        self.rule.name.as_ref().and_then(|template| template.fill(|_| Some(key.clone())).ok()).unwrap_or(key)
    }

    /// Returns whether it is a registration.
    fn called(&mut self, call: &'a ast::ExprCall) -> bool {
        let given = || self.evaluator.arguments(&self.scope, &call.arguments);
        match &*call.func {
            Expr::Attribute(method) if method.attr.as_str() == "update" && self.is_dict(&method.value) => {
                self.entries(
                    &self.evaluator.dict_call(&self.scope, call, "", &given()).unwrap_or_default(),
                    &call.func,
                );
            }
            Expr::Attribute(method)
                if method.attr.as_str() == "setdefault"
                    && self.is_dict(&method.value)
                    && let [key, code] = &*call.arguments.args =>
            {
                // It replaces nothing, so it counts as the earliest.
                let before = self.found.len();
                self.set(key, code);
                let added = self.found.len() - before;
                self.found.rotate_right(added);
            }
            // A decorator, applied by hand.
            Expr::Call(inner) if self.is_registrar(&inner.func) => {
                let arguments = self.evaluator.arguments(&self.scope, &inner.arguments);
                self.register(&inner.func, &arguments, given().positional.first());
            }
            callee if self.is_registrar(callee) => self.register(callee, &given(), None),
            _ => return false,
        }
        true
    }

    fn decorated(&mut self, decorators: &'a [ast::Decorator], target: &Value<'a>) {
        for ast::Decorator { expression, .. } in decorators {
            let call = expression.as_call_expr();
            let callee = call.map_or(expression, |call| &call.func);
            if self.is_registrar(callee) {
                let given = call
                    .map(|call| self.evaluator.arguments(&self.scope, &call.arguments))
                    .unwrap_or_default();
                self.register(callee, &given, Some(target));
            }
        }
    }

    fn entries(&mut self, dict: &Value<'a>, at: &'a Expr) {
        match dict {
            Value::Dict(entries) => entries.iter().for_each(|entry| {
                self.add(
                    &entry.key,
                    std::slice::from_ref(&entry.value),
                    None,
                    &[None],
                    entry.module,
                    entry.at,
                );
            }),
            Value::None => {}
            _ if let Some(call) = at.as_call_expr()
                && self.scope.module.source(&*call.func).ends_with("defaultdict") =>
            {
                for first in call.arguments.args.iter().skip(1) {
                    self.entries(&self.value(first), first);
                }
            }
            _ => self.fail(self.scope.module, at, "dictionary"),
        }
    }
}
