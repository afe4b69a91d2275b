//! Walks through a module's statements, and tracks what is known of its variables.

use opsheet_engine::{Entry, Kind, Site, Value};
use opsheet_source::python::ast::visitor::{self, Visitor};
use opsheet_source::python::ast::{self, Expr, Stmt};

use super::Finder;
use super::search::mentions;
use crate::python::definitions::{Class, Definition, Entity};
use crate::python::lower::IN_FUNCTION;
use crate::registry::RuleKind;

impl<'a> Visitor<'a> for Finder<'_, '_, 'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        if !self.spend(1) {
            return;
        }
        match statement {
            Stmt::FunctionDef(definition) => self.function(definition),
            Stmt::ClassDef(definition) => self.class(definition),
            Stmt::For(for_loop) => {
                for item in self.value(&for_loop.iter).elements().unwrap_or_else(|| vec![Value::default()]) {
                    self.bind(&for_loop.target, item);
                    self.block(&for_loop.body);
                }
                self.visit_body(&for_loop.orelse);
            }
            Stmt::If(branch) => _ = self.branches(branch),
            Stmt::Match(choice) => {
                self.matched(choice);
                self.named_branches += 1;
                visitor::walk_stmt(self, statement);
                self.named_branches -= 1;
            }
            Stmt::Assign(assign) => {
                for target in &assign.targets {
                    self.assigned(target, &assign.value);
                }
            }
            Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. }) => {
                self.assigned(target, value);
            }
            Stmt::AugAssign(more) if self.is_dict(&more.target) => self.add_items(&more.value),
            Stmt::Delete(deleted) if self.is_sure_to_run() => {
                for item in deleted.targets.iter().filter_map(Expr::as_subscript_expr) {
                    if self.is_dict(&item.value) {
                        self.remove(&item.slice);
                    }
                }
            }
            // A function that returns the dictionary may be named for it.
            Stmt::Return(ast::StmtReturn { value: Some(value), .. }) if self.is_named_for_dict() => {
                self.add_items(value);
            }
            _ => visitor::walk_stmt(self, statement),
        }
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Call(call) if self.called(call) => return,
            Expr::If(choice) => _ = self.tested(&choice.test),
            _ => {}
        }
        visitor::walk_expr(self, expression);
    }
}

impl<'a> Finder<'_, '_, 'a> {
    pub(super) fn is_named_for_dict(&self) -> bool {
        matches!(self.kind(), Some(RuleKind::Dict(pattern)) if pattern.ends(&self.within))
    }

    fn function(&mut self, written: &'a ast::StmtFunctionDef) {
        let definition = Definition::Function(self.module, written, self.owner);
        let is_nested = self.owner.is_none() && !self.known.is_empty();
        let mut function =
            if is_nested { self.lowered(definition) } else { self.python.function(definition) };

        let object = self.owner.map(|class| self.python.instance(class));
        if written.parameters.includes("self") {
            function.positional.extend(object.clone());
        }

        let function = Value::from(function);
        self.decorated(&written.decorator_list, &function);
        if is_nested {
            self.known.insert(written.name.as_str(), function.clone());
        }
        if !self.may_register(written) {
            return;
        }

        let mut bound = Vec::new();
        if let Some(object) = object {
            bound.extend([("cls", Value { kind: Kind::Type, ty: object.ty.clone() }), ("self", object)]);
        } else if let Some((first, target)) =
            written.parameters.iter().next().zip(self.wrappers.target.take())
        {
            bound.push((first.name().as_str(), target));
        }

        let outer = self.function.clone();
        self.function.get_or_insert(function);
        self.wrappers.unbound.push(written);
        self.enter_function(written, bound);
        self.wrappers.unbound.pop();
        self.function = outer;
    }

    /// Goes through a function's body, with the values of some of its parameters.
    pub(super) fn enter_function(&mut self, written: &'a ast::StmtFunctionDef, bound: Vec<(&'a str, Value)>) {
        let known = self.known.clone();
        let owner = self.owner.take();
        let parameters = written.parameters.iter().map(|parameter| parameter.name().as_str());
        self.known.extend(parameters.map(|name| (name, Value::default())));
        self.known.extend(bound);

        let variables =
            self.python.stores(&written.body).assigned.iter().map(|&name| Value::text(name, None)).collect();
        self.known.insert(IN_FUNCTION, Value::list(variables));

        self.inside(&written.name, &written.body);
        self.known = known;
        self.owner = owner;
    }

    /// Whether a function mentions the registrar or a wrapper of it. Most functions are the operators' own code, and needn't be walked.
    pub(super) fn may_register(&self, function: &ast::StmtFunctionDef) -> bool {
        let Some(first) = function.body.first() else { return false };
        let body = &self.module.text
            [opsheet_source::python::Ranged::start(first).to_usize()..function.range.end().to_usize()];
        self.words.holds(body)
            || self.words.holds(&function.name)
            || self.wrappers.names.iter().any(|name| mentions(body, name) > 0)
    }

    fn class(&mut self, definition: &'a ast::StmtClassDef) {
        let class = Class { module: self.module, definition };
        let value = self.python.entity_value(Entity::Class(class));
        self.decorated(&definition.decorator_list, &value);
        self.add_subclass(class, &value);

        let outer_known = self.known.clone();
        let outer_owner = self.owner.replace(class);
        let outer_function = self.function.take();

        // A class's body can refer to its methods by their bare names.
        let object = self.python.instance(class);
        for method in definition.body.iter().filter_map(Stmt::as_function_def_stmt) {
            if let Some(function) = self.python.method(&object, class, &method.name) {
                self.known.insert(method.name.as_str(), function.into());
            }
        }
        self.inside(&definition.name, &definition.body);

        self.known = outer_known;
        self.owner = outer_owner;
        self.function = outer_function;
    }

    fn inside(&mut self, name: &str, body: &'a [Stmt]) {
        self.within.push(name.to_owned());
        let outer = std::mem::replace(&mut self.body, body);
        let outer_names = self.dict_aliases.clone();
        let names = self.aliases_in(body);
        self.dict_aliases.retain(|name| !self.python.stores(body).assigned.contains(name));
        self.dict_aliases.extend(names);

        self.visit_body(body);
        self.dict_aliases = outer_names;
        self.body = outer;
        self.within.pop();
    }

    /// Walks a block, and returns whether it is certain to reach a `continue`.
    fn block(&mut self, body: &'a [Stmt]) -> bool {
        for statement in body {
            let continues = if let Stmt::If(branch) = statement {
                self.spend(1) && self.branches(branch)
            } else {
                self.visit_stmt(statement);
                statement.is_continue_stmt()
            };
            if continues {
                return true;
            }
        }
        false
    }

    /// Goes through each branch that may be taken, and returns as [`block`](Self::block) does.
    fn branches(&mut self, branch: &'a ast::StmtIf) -> bool {
        let others = branch.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body));
        let mut doubtful = Vec::new();
        for (test, body) in [(Some(&*branch.test), &branch.body)].into_iter().chain(others) {
            let mut is_named = false;
            let mut holds = Some(true);
            if let Some(test) = test {
                self.visit_expr(test);
                is_named = self.tested(test);
                // Whatever a dispatcher's subject was last given, it may be any name.
                holds = if is_named || self.rule.r#match.is_some() { None } else { self.value(test).truth() };
                if !is_named {
                    self.note_unlisted(test, body);
                }
            }

            match holds {
                Some(false) => continue,
                Some(true) if doubtful.is_empty() => return self.block(body),
                _ => {}
            }

            self.named_branches += usize::from(is_named);
            self.uncertain_branches += 1;
            self.visit_body(body);
            self.uncertain_branches -= 1;
            self.named_branches -= usize::from(is_named);
            doubtful.push(self.python.stores(body));
            if holds.is_some() {
                break;
            }
        }

        // Which value a variable has now depends on the branch.
        for name in doubtful.iter().flat_map(|stores| &stores.assigned) {
            if let Some(value) = self.known.get_mut(name) {
                *value = changed(std::mem::take(value));
            }
        }
        false
    }

    fn assigned(&mut self, target: &'a Expr, written: &'a Expr) {
        match target {
            _ if self.is_dict(target) => self.add_items(written),
            Expr::Subscript(item) if self.is_dict(&item.value) => self.set(&item.slice, written),
            _ => self.visit_expr(written),
        }
        // The module's own variables are looked up when they are used.
        if self.known.is_empty() || self.named_branches > 0 {
            return;
        }

        let value = self.value(written);
        let is_changed = target
            .as_name_expr()
            .is_some_and(|name| self.python.stores(self.body).changed.contains(name.id.as_str()));
        self.bind(target, if is_changed { changed(value) } else { value });
    }

    /// Gives the names of a target their parts of a value.
    fn bind(&mut self, target: &'a Expr, value: Value) {
        match target {
            Expr::Name(name) => _ = self.known.insert(name.id.as_str(), value),
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                let items = value.elements().filter(|items| items.len() == elts.len()).unwrap_or_default();
                for (position, target) in elts.iter().enumerate() {
                    self.bind(target, items.get(position).cloned().unwrap_or_default());
                }
            }
            Expr::Starred(rest) => self.bind(&rest.value, Value::default()),
            _ => {}
        }
    }
}

/// Returns what is still known of a value that code may change. A container may gain items. A function or class is
/// kept, since a guess at an operator's code is better than none.
fn changed(value: Value) -> Value {
    let more = Entry { key: Value::default(), value: Value::default(), site: Site(0) };
    match &value.kind {
        Kind::List(items) => Value::list(items.iter().cloned().chain([Value::default()]).collect()),
        Kind::Map(entries) => Value::map(entries.iter().cloned().chain([more]).collect()),
        Kind::Function(_) | Kind::Type | Kind::Record(_) | Kind::Foreign(_) => value,
        _ => Value::default(),
    }
}
