//! Which expressions stand for a rule's dictionary, under its own name or another.

use opsheet_source::python::Item;
use opsheet_source::python::ast::statement_visitor::{self, StatementVisitor};
use opsheet_source::python::ast::{self, Expr, Stmt};

use super::Finder;
use crate::python::names::{MAX_ALIASES, last_name};
use crate::registry::RuleKind;

/// What a block assigns and returns, outside the functions and classes in it.
#[derive(Default)]
struct Flows<'a> {
    /// Each target with its value.
    assigned: Vec<(&'a Expr, &'a Expr)>,
    returned: Vec<&'a Expr>,
}

impl<'a> Finder<'_, '_, 'a> {
    pub(super) fn is_dict(&self, written: &'a Expr) -> bool {
        let is_second = variable(written).is_some_and(|name| self.second_names.contains(&name));
        is_second || self.is_named_dict(written)
    }

    /// By its own name, or by a module's variable that is given it.
    fn is_named_dict(&self, mut written: &'a Expr) -> bool {
        let Some(RuleKind::Dict(pattern)) = self.kind() else { return false };
        let mut module = self.module;
        for _ in 0..MAX_ALIASES {
            let Some(name) = last_name(written).filter(|name| self.words.holds(name)) else { break };
            if self.python.paths(module, written).iter().any(|path| pattern.ends(path)) {
                return true;
            }
            let is_local = written.is_name_expr() && self.known.contains_key(name);
            match self.python.resolve(module, written, usize::MAX) {
                Some(Item::Value(owner, _, value, true)) if !is_local => (module, written) = (owner, value),
                _ => break,
            }
        }
        false
    }

    /// A block's variables that are given the dictionary, or that become it.
    pub(super) fn second_names_in(&self, body: &'a [Stmt]) -> Vec<&'a str> {
        if self.rule.dict.is_none() {
            return Vec::new();
        }
        let mut flows = Flows::default();
        flows.visit_body(body);
        let values_of =
            |name: &str| flows.assigned.iter().filter(|(target, _)| variable(target) == Some(name)).count();

        let mut names = Vec::new();
        for &(target, value) in &flows.assigned {
            if self.is_named_dict(value) {
                names.extend(variable(target).filter(|name| values_of(name) == 1));
            } else if self.is_named_dict(target) {
                names.extend(variable(value).filter(|name| values_of(name) > 0));
            }
        }
        if self.is_named_for_dict() {
            names.extend(
                flows.returned.iter().filter_map(|value| variable(value)).filter(|name| values_of(name) > 0),
            );
        }
        names
    }
}

impl<'a> StatementVisitor<'a> for Flows<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) => {}
            Stmt::Assign(assign) => {
                self.assigned.extend(assign.targets.iter().map(|target| (target, &*assign.value)));
            }
            Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. }) => {
                self.assigned.push((target, value));
            }
            Stmt::Return(leaving) => self.returned.extend(leaving.value.as_deref()),
            _ => statement_visitor::walk_stmt(self, statement),
        }
    }
}

fn variable(written: &Expr) -> Option<&str> {
    written.as_name_expr().map(|name| name.id.as_str())
}
