//! Lowers statements, except those that raise and catch.

use opsheet_engine::form::{Builder, Clause, Expr, ExprId, Local, Mark, Op};
use opsheet_engine::{Kind, Part, Site, names_constants};
use opsheet_source::python::ast::{self, Pattern, Stmt};
use opsheet_source::python::{Item, Ranged};
use rustc_hash::FxHashMap;

use super::{Lowering, type_switch};
use crate::python::stores::bound_name;
use crate::python::syntax::last_name;

/// The most inner functions that see one assignment. Further ones keep the variable's earlier value.
const MAX_RECAPTURES: usize = 64;

impl<'a> Lowering<'_, '_, 'a> {
    pub(super) fn statement(&mut self, statement: &'a Stmt) -> ExprId {
        match statement {
            Stmt::Expr(only) => self.expr(&only.value),
            Stmt::Assign(assign) => self.assignment(&assign.targets, &assign.value),
            Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. }) => {
                self.assignment(std::slice::from_ref(target), value)
            }
            Stmt::AugAssign(more) => {
                let value = self.binary(&more.target, more.op, &more.value);
                self.assign(&more.target, value)
            }
            Stmt::Return(leaving) => {
                let value = self.result(leaving.value.as_deref());
                if self.finals.is_empty() {
                    return self.builder.add(Expr::Return(value));
                }
                let (store, _, read) = self.temporary(value);
                let mut statements = vec![store];
                statements.extend(self.finals.iter().rev());
                statements.push(self.builder.add(Expr::Return(read)));
                self.builder.add(Expr::Block(statements))
            }
            Stmt::If(branch) => self.if_chain(branch),
            Stmt::Match(choice) => self.cases(choice),
            Stmt::Assert(assert) => self.assert(assert),
            Stmt::Raise(raise) => self.raise(raise),
            Stmt::Try(attempt) => self.attempt(attempt),
            Stmt::Break(_) => self.builder.add(Expr::Break(0)),
            Stmt::Continue(_) => self.builder.add(Expr::Continue(0)),
            Stmt::For(for_loop) => {
                let repeated = match self.dispatched_node(for_loop) {
                    Some(node) => self.loop_over_nodes(for_loop, node),
                    None => self.for_loop(&for_loop.target, &for_loop.iter, false, |lowering| {
                        lowering.block(&for_loop.body)
                    }),
                };
                self.with_else(repeated, &for_loop.orelse)
            }
            Stmt::While(repeat) => {
                let start = self.builder.start();
                let (test, site) = self.test(&repeat.test);
                let body = self.block(&repeat.body);
                let round = self.builder.branch(test, site, body, Builder::UNKNOWN);
                let repeated = self.builder.repeat(start, None, round, false);
                self.with_else(repeated, &repeat.orelse)
            }
            Stmt::With(with) => self.with(with),
            Stmt::FunctionDef(inner) => self.inner_function(inner),
            Stmt::Import(_) | Stmt::ImportFrom(_) => self.import(statement),
            Stmt::Delete(deleted) => {
                let statements =
                    deleted.targets.iter().map(|target| self.assign(target, Builder::UNKNOWN)).collect();
                self.builder.block(statements)
            }
            _ => Builder::UNKNOWN,
        }
    }

    fn inner_function(&mut self, inner: &'a ast::StmtFunctionDef) -> ExprId {
        // Python evaluates the defaults here, whether or not the function is seen to be called.
        let defaults =
            inner.parameters.iter_non_variadic_params().filter_map(ast::ParameterWithDefault::default);
        let defaults: Vec<_> =
            defaults.filter(|default| !default.is_literal_expr()).map(|default| self.expr(default)).collect();
        let defaults = self.unknown(defaults);

        let start = self.builder.start();
        let closure = self.routine(|lowering, parameters| lowering.function(inner, None, parameters));
        let definition = self.set(inner.name.as_str(), closure);
        if let Some(function) = self.variable_named(inner.name.as_str()) {
            for captured in self.builder.read_since(start) {
                self.captors.entry(captured).or_default().push(function);
            }
        }
        self.builder.block(vec![defaults, definition])
    }

    fn assignment(&mut self, targets: &'a [ast::Expr], value: &'a ast::Expr) -> ExprId {
        let value = self.expr(value);
        if let [only] = targets {
            return self.assign(only, value);
        }
        let (store, _, read) = self.temporary(value);
        let statements =
            [store].into_iter().chain(targets.iter().map(|target| self.assign(target, read))).collect();
        self.builder.block(statements)
    }

    pub(super) fn assign(&mut self, target: &'a ast::Expr, value: ExprId) -> ExprId {
        match target {
            ast::Expr::Name(name) => self.set(&name.id, value),
            ast::Expr::Tuple(ast::ExprTuple { elts, .. }) | ast::Expr::List(ast::ExprList { elts, .. }) => {
                self.unpack(elts, value)
            }
            ast::Expr::Starred(rest) => self.assign(&rest.value, value),
            ast::Expr::Attribute(field) => {
                let object = field.value.as_name_expr().and_then(|name| self.variable_named(&name.id));
                let is_volatile = match self.receiver {
                    Some((class, _)) if self.is_constructor => self.python.is_volatile(class, &field.attr),
                    _ => false,
                };
                match object {
                    Some(local) if !is_volatile => {
                        self.builder.add(Expr::SetField(local, field.attr.as_str().into(), value))
                    }
                    _ => self.unknown([value]),
                }
            }
            ast::Expr::Subscript(item) => {
                let key = self.expr(&item.slice);
                let site = self.site(item);
                match item.value.as_name_expr().and_then(|name| self.variable_named(&name.id)) {
                    Some(local) => self.store(local, key, value, site),
                    None if last_name(&item.value).is_some_and(names_constants) => {
                        let constants = self.expr(&item.value);
                        self.builder.op(Op::Store, [constants, key, value], site)
                    }
                    None => self.unknown([value, key]),
                }
            }
            _ => self.unknown([value]),
        }
    }

    fn unpack(&mut self, targets: &'a [ast::Expr], value: ExprId) -> ExprId {
        let (store, _, read) = self.temporary(value);
        let mut statements = vec![store];
        let rest = targets.iter().position(ast::Expr::is_starred_expr).unwrap_or(targets.len());
        for ((position, target), index) in targets.iter().enumerate().zip(0..) {
            let part = if position < rest {
                let index = self.builder.constant(Kind::Integer(index));
                let site = self.site(target);
                self.builder.op(Op::Index, [read, index], site)
            } else {
                self.unknown([read])
            };
            statements.push(self.assign(target, part));
        }
        self.builder.block(statements)
    }

    pub(super) fn set(&mut self, name: &str, value: ExprId) -> ExprId {
        match self.variable_named(name) {
            Some(local) => self.set_variable(local, value),
            None => self.unknown([value]),
        }
    }

    /// An inner function sees a variable as it is when the function is called.
    fn set_variable(&mut self, local: Local, value: ExprId) -> ExprId {
        let mut statements = vec![self.builder.add(Expr::Set(local, value))];
        let mut changed = vec![local];
        for position in 0..MAX_RECAPTURES {
            let Some(captured) = changed.get(position) else { break };
            for &captor in self.captors.get(captured).into_iter().flatten().take(MAX_RECAPTURES) {
                if !changed.contains(&captor) {
                    changed.push(captor);
                    statements.push(self.builder.add(Expr::Recapture(captor)));
                }
            }
        }
        self.builder.block(statements)
    }

    /// `variable[key] = value`.
    pub(super) fn store(&mut self, local: Local, key: ExprId, value: ExprId, site: Site) -> ExprId {
        let (keep, _, kept) = self.temporary(value);
        let touch = self.builder.add(Expr::Touch(local));
        let read = self.builder.add(Expr::Local(local));
        let changed = self.builder.op(Op::Store, [read, key, kept], site);
        let statements = vec![keep, touch, self.set_variable(local, changed)];
        self.builder.block(statements)
    }

    fn if_chain(&mut self, branch: &'a ast::StmtIf) -> ExprId {
        let others = branch.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body));
        let mut clauses = Vec::new();
        for (test, body) in [(Some(&*branch.test), &branch.body)].into_iter().chain(others) {
            let (test, site) = test.map(|test| self.test(test)).unzip();
            let is_only_raise = matches!(body[..], [Stmt::Raise(_)]);
            let mut body = self.block(body);
            if test.is_none() && is_only_raise && type_switch::is_type_switch(branch) {
                body = self.builder.add(Expr::Marked(Mark::Stated(crate::Kind::Validation.number()), body));
            }
            clauses.push(Clause {
                test,
                body,
                site: site.unwrap_or(Site(0)),
                arm: None,
                is_last: test.is_none(),
            });
        }
        self.builder.choose(clauses)
    }

    fn cases(&mut self, choice: &'a ast::StmtMatch) -> ExprId {
        let subject = self.expr(&choice.subject);
        let (store, _, read) = self.temporary(subject);
        let lowered = choice.cases.iter().map(|case| {
            let mut statements = Vec::new();
            let mut test = self.pattern_test(&case.pattern, read, &mut statements);
            if let Some(guard) = &case.guard {
                statements.push(self.test(guard).0);
                let guard = self.builder.block(std::mem::take(&mut statements));
                test = Some(self.builder.add(Expr::All(test.into_iter().chain([guard]).collect())));
            }
            statements.push(self.block(&case.body));
            let body = self.builder.block(statements);
            Clause { test, body, site: self.site(&case.pattern.range()), arm: None, is_last: test.is_none() }
        });
        let clauses = lowered.collect();
        let choice = self.builder.choose(clauses);
        self.builder.block(vec![store, choice])
    }

    /// Lowers a pattern's test, or returns `None` if every value matches. Its assignments are added to `bindings`.
    fn pattern_test(
        &mut self,
        pattern: &'a Pattern,
        value: ExprId,
        bindings: &mut Vec<ExprId>,
    ) -> Option<ExprId> {
        let constant = match pattern {
            Pattern::MatchValue(pattern) => self.expr(&pattern.value),
            Pattern::MatchSingleton(pattern) if pattern.value == ast::Singleton::None => {
                self.builder.constant(Kind::None(0))
            }
            Pattern::MatchSingleton(pattern) => self.builder.constant(pattern.value == ast::Singleton::True),
            Pattern::MatchAs(named) => {
                if let Some(name) = &named.name {
                    bindings.push(self.set(name, value));
                }
                return self.pattern_test(named.pattern.as_ref()?, value, bindings);
            }
            Pattern::MatchOr(either) => {
                let tests: Option<_> = either
                    .patterns
                    .iter()
                    .map(|pattern| self.pattern_test(pattern, value, bindings))
                    .collect();
                return Some(self.builder.add(Expr::Any(tests?)));
            }
            _ => return Some(self.unknown([value])),
        };
        Some(self.builder.op(Op::Equal, [value, constant], Site(0)))
    }

    pub(super) fn for_loop(
        &mut self,
        target: &'a ast::Expr,
        collection: &'a ast::Expr,
        collects: bool,
        lower: impl FnOnce(&mut Self) -> ExprId,
    ) -> ExprId {
        let collection = self.expr(collection);
        let item = self.local();
        let read = self.builder.add(Expr::Local(item));
        if collects {
            self.scopes.push(FxHashMap::default());
            self.declare_all(target);
        }

        // The loop's own variables are given anew in each round, so they don't count as changed by it.
        let binding = self.assign(target, read);
        let start = self.builder.start();
        let statements = vec![binding, lower(self)];
        let body = self.builder.block(statements);
        if collects {
            self.scopes.pop();
        }
        self.builder.repeat(start, Some((collection, item)), body, collects)
    }

    /// The variable of a loop whose body is a dispatcher on it, as `node` is where a rule matches `node.op_type`.
    fn dispatched_node(&self, for_loop: &'a ast::StmtFor) -> Option<&'a str> {
        let targets =
            for_loop.target.as_tuple_expr().map_or(std::slice::from_ref(&*for_loop.target), |all| &all.elts);
        let rules = self.python.request.registry.schema.rule.iter();
        let mut subjects = rules.filter_map(|rule| rule.get_ref().r#match.as_ref());
        subjects.find_map(|subject| {
            let (base, _) = subject.split_once('.')?;
            let name = targets.iter().filter_map(ast::Expr::as_name_expr).find(|name| name.id == base)?;
            if self.module.text[for_loop.range].contains(subject) { Some(name.id.as_str()) } else { None }
        })
    }

    fn loop_over_nodes(&mut self, for_loop: &'a ast::StmtFor, name: &'a str) -> ExprId {
        self.loops_over_nodes = true;
        let written = self.expr(&for_loop.iter);
        let statements = vec![self.unknown([written]), self.builder.constant(Part::Nodes)];
        let nodes = self.builder.block(statements);
        let item = self.local();
        let node = self.builder.add(Expr::Local(item));
        let mut statements = vec![self.assign(&for_loop.target, Builder::UNKNOWN), self.set(name, node)];

        let start = self.builder.start();
        statements.push(self.block(&for_loop.body));
        let body = self.builder.block(statements);
        self.builder.repeat(start, Some((nodes, item)), body, false)
    }

    pub(super) fn declare_all(&mut self, target: &'a ast::Expr) {
        match target {
            ast::Expr::Name(name) => _ = self.declare(&name.id),
            ast::Expr::Starred(rest) => self.declare_all(&rest.value),
            ast::Expr::Tuple(ast::ExprTuple { elts, .. }) | ast::Expr::List(ast::ExprList { elts, .. }) => {
                for part in elts {
                    self.declare_all(part);
                }
            }
            _ => {}
        }
    }

    fn with_else(&mut self, repeated: ExprId, otherwise: &'a [Stmt]) -> ExprId {
        if otherwise.is_empty() {
            return repeated;
        }
        let otherwise = self.block(otherwise);
        let perhaps = self.builder.branch(Builder::UNKNOWN, Site(0), otherwise, Builder::UNKNOWN);
        self.builder.block(vec![repeated, perhaps])
    }

    fn with(&mut self, with: &'a ast::StmtWith) -> ExprId {
        let mut statements = Vec::new();
        for item in &with.items {
            let context = self.expr(&item.context_expr);
            statements.push(self.unknown([context]));
            if let Some(target) = &item.optional_vars {
                statements.push(self.assign(target, Builder::UNKNOWN));
            }
        }
        statements.push(self.block(&with.body));
        self.builder.block(statements)
    }

    fn import(&mut self, statement: &'a Stmt) -> ExprId {
        let (aliases, origin) = match statement {
            Stmt::ImportFrom(import) => (&import.names, Some(self.module.origin(import))),
            Stmt::Import(import) => (&import.names, None),
            _ => return Builder::UNKNOWN,
        };

        let tree = self.python.tree;
        let assignments = aliases.iter().map(|alias| {
            let name = if alias.asname.is_some() { alias.name.as_str() } else { bound_name(alias) };
            let item = match &origin {
                Some(origin) => tree.module(origin).and_then(|module| tree.member(module, name)),
                None => tree.module(name).map(Item::Module),
            };
            let path = origin.as_ref().map_or_else(|| name.to_owned(), |origin| format!("{origin}.{name}"));
            let member = self.python.item(item.unwrap_or_else(|| Item::External(path.into())));
            let value = self.member(member);
            self.set(bound_name(alias), value)
        });

        let mut statements: Vec<_> = assignments.collect();
        // An import may fail.
        statements.push(self.unknown([Builder::UNKNOWN]));
        self.builder.block(statements)
    }
}
