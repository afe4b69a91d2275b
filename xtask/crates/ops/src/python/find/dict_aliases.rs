//! Decides which expressions refer to a rule's dictionary, by its own name or by an alias.

use opsheet_source::python::Item;
use opsheet_source::python::ast::statement_visitor::{self, StatementVisitor};
use opsheet_source::python::ast::{self, Expr, Stmt};

use super::Finder;
use crate::python::names::MAX_ALIASES;
use crate::python::syntax::last_name;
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
        let is_alias = variable(written)
            .or(own_attribute(written))
            .is_some_and(|name| self.dict_aliases.contains(&name));
        is_alias || self.is_named_dict(written)
    }

    /// Whether an expression names the dictionary, directly or through a module-level alias.
    fn is_named_dict(&self, mut written: &'a Expr) -> bool {
        let Some(RuleKind::Dict(pattern)) = self.kind() else { return false };
        let mut module = self.module;
        for _ in 0..MAX_ALIASES {
            let Some(name) = last_name(written) else { break };
            if !self.words.holds(name) {
                break;
            }
            if self.python.paths(module, written).iter().any(|path| pattern.ends(path)) {
                return true;
            }
            let is_local = written.is_name_expr() && self.known.contains_key(name);

            match self.python.resolve(module, written, usize::MAX) {
                Some(Item::Value(owner, _, value, true)) if !is_local => {
                    module = owner;
                    written = value;
                }
                _ => break,
            }
        }
        false
    }

    /// Returns a block's variables that are assigned the dictionary, or that become it.
    pub(super) fn aliases_in(&self, body: &'a [Stmt]) -> Vec<&'a str> {
        if self.rule.dict.is_none() {
            return Vec::new();
        }
        let mut flows = Flows::default();
        flows.visit_body(body);
        let assignments =
            |name: &str| flows.assigned.iter().filter(|(target, _)| variable(target) == Some(name)).count();

        let mut names = Vec::new();
        for &(target, value) in &flows.assigned {
            if self.is_named_dict(value) {
                if let Some(name) = variable(target)
                    && assignments(name) == 1
                {
                    names.push(name);
                }
            } else if self.is_named_dict(target)
                && let Some(name) = variable(value)
                && assignments(name) > 0
            {
                names.push(name);
            }
        }

        names.extend(self.merged_attributes(&flows));
        if self.is_named_for_dict() {
            let returned = flows.returned.iter().filter_map(|value| variable(value));
            names.extend(returned.filter(|name| assignments(name) > 0));
        }
        names
    }

    /// The attributes whose entries end up in the dictionary, as in `self.new = dict(self.old, **self.new)`.
    fn merged_attributes(&self, flows: &Flows<'a>) -> Vec<&'a str> {
        let mut names = Vec::new();
        for &(target, value) in flows.assigned.iter().rev() {
            if self.is_named_dict(target) || own_attribute(target).is_some_and(|name| names.contains(&name)) {
                let merged = merged_parts(value).into_iter().filter_map(own_attribute);
                names.extend(merged.filter(|&name| {
                    flows.assigned.iter().any(|(target, _)| own_attribute(target) == Some(name))
                }));
            }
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

fn own_attribute(written: &Expr) -> Option<&str> {
    let attribute = written.as_attribute_expr()?;
    if variable(&attribute.value) == Some("self") { Some(&attribute.attr) } else { None }
}

/// The dictionaries that `dict(a, **b)`, `{**a, **b}` or `a | b` merges.
pub(super) fn merged_parts(written: &Expr) -> Vec<&Expr> {
    match written {
        Expr::Dict(parts) => {
            parts.items.iter().filter(|item| item.key.is_none()).map(|item| &item.value).collect()
        }
        Expr::BinOp(union) if union.op == ast::Operator::BitOr => vec![&union.left, &union.right],
        Expr::Call(call)
            if last_name(&call.func) == Some("dict")
                && call.arguments.keywords.iter().all(|keyword| keyword.arg.is_none()) =>
        {
            call.arguments
                .args
                .iter()
                .chain(call.arguments.keywords.iter().map(|keyword| &keyword.value))
                .collect()
        }
        _ => Vec::new(),
    }
}
