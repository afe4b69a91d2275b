//! Collects the names that a block assigns, and the containers and attributes that it changes.

use opsheet_source::python::ast::visitor::{self, Visitor};
use opsheet_source::python::ast::{self, Expr, Pattern, Stmt};
use rustc_hash::FxHashSet;

/// The methods by which a list, a set or a dictionary gains or loses items.
pub(super) const MUTATORS: &[&str] = &[
    "add",
    "append",
    "clear",
    "discard",
    "extend",
    "insert",
    "pop",
    "popitem",
    "remove",
    "reverse",
    "setdefault",
    "sort",
    "update",
];

#[derive(Default)]
pub(super) struct Stores<'a> {
    /// The block's own variables, in the order in which they are first given a value.
    pub(super) assigned: Vec<&'a str>,
    /// The variables that it declares `global` or `nonlocal`.
    pub(super) outer: FxHashSet<&'a str>,
    /// The variables whose items it or an inner function may change, or that a function declares `global`.
    pub(super) changed: FxHashSet<&'a str>,
    /// The attributes, of any object, that are given a value or have their items changed.
    pub(super) attributes: FxHashSet<&'a str>,
    /// The attributes that are changed outside `__init__`, or in place.
    pub(super) volatile: FxHashSet<&'a str>,
    pub(super) yields: bool,
    seen: FxHashSet<&'a str>,
    /// The names of the functions and classes around the current statement.
    within: Vec<&'a str>,
}

impl<'a> Stores<'a> {
    pub(super) fn of(body: &'a [Stmt]) -> Self {
        let mut stores = Self::default();
        stores.visit_body(body);
        stores.assigned.retain(|name| !stores.outer.contains(name));
        stores
    }

    fn assign(&mut self, name: &'a str) {
        if self.within.is_empty() && self.seen.insert(name) {
            self.assigned.push(name);
        }
    }

    fn change(&mut self, target: &'a Expr) {
        match target {
            Expr::Name(name) => _ = self.changed.insert(name.id.as_str()),
            Expr::Attribute(last) => {
                self.attributes.insert(last.attr.as_str());
                self.volatile.insert(last.attr.as_str());
            }
            _ => {}
        }
    }
}

impl<'a> Visitor<'a> for Stores<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(ast::StmtFunctionDef { name, .. })
            | Stmt::ClassDef(ast::StmtClassDef { name, .. }) => {
                self.assign(name.as_str());
                self.within.push(name.as_str());
                visitor::walk_stmt(self, statement);
                self.within.pop();
                return;
            }
            Stmt::Import(ast::StmtImport { names, .. })
            | Stmt::ImportFrom(ast::StmtImportFrom { names, .. }) => {
                for alias in names {
                    self.assign(bound_name(alias));
                }
            }
            Stmt::AugAssign(more) => self.change(&more.target),
            Stmt::Global(ast::StmtGlobal { names, .. }) | Stmt::Nonlocal(ast::StmtNonlocal { names, .. }) => {
                self.changed.extend(names.iter().map(ast::Identifier::as_str));
                if self.within.is_empty() {
                    self.outer.extend(names.iter().map(ast::Identifier::as_str));
                }
            }
            _ => {}
        }
        visitor::walk_stmt(self, statement);
    }

    fn visit_except_handler(&mut self, handler: &'a ast::ExceptHandler) {
        let ast::ExceptHandler::ExceptHandler(clause) = handler;
        if let Some(name) = &clause.name {
            self.assign(name.as_str());
        }
        visitor::walk_except_handler(self, handler);
    }

    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        if let Pattern::MatchAs(ast::PatternMatchAs { name: Some(name), .. })
        | Pattern::MatchStar(ast::PatternMatchStar { name: Some(name), .. }) = pattern
        {
            self.assign(name.as_str());
        }
        visitor::walk_pattern(self, pattern);
    }

    /// Skips the target, since a comprehension's variables are local to it.
    fn visit_comprehension(&mut self, comprehension: &'a ast::Comprehension) {
        self.visit_expr(&comprehension.iter);
        for test in &comprehension.ifs {
            self.visit_expr(test);
        }
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Name(name) if !name.ctx.is_load() => self.assign(name.id.as_str()),
            Expr::Attribute(field) if !field.ctx.is_load() => {
                self.attributes.insert(field.attr.as_str());
                if self.within.last() != Some(&"__init__") {
                    self.volatile.insert(field.attr.as_str());
                }
            }
            Expr::Attribute(method) if MUTATORS.contains(&method.attr.as_str()) => self.change(&method.value),
            Expr::Subscript(item) if !item.ctx.is_load() => self.change(&item.value),
            Expr::Yield(_) | Expr::YieldFrom(_) => self.yields |= self.within.is_empty(),
            _ => {}
        }
        visitor::walk_expr(self, expression);
    }
}

/// The variable that an import gives a value.
pub(super) fn bound_name(alias: &ast::Alias) -> &str {
    let name = alias.asname.as_ref().unwrap_or(&alias.name).as_str();
    name.split('.').next().unwrap_or(name)
}
