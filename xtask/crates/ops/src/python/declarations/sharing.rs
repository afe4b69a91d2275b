//! Tracks which of a module's names may refer to the same object, so that a change under one name affects them all.

use opsheet_source::python::ast::visitor::{self, Visitor};
use opsheet_source::python::ast::{Expr, Stmt};
use rustc_hash::{FxHashMap, FxHashSet};

type Links<'a> = FxHashMap<&'a str, FxHashSet<&'a str>>;

#[derive(Default)]
pub(super) struct Sharing<'a> {
    /// For each name, those whose values may be or hold its object.
    holders: Links<'a>,
    /// For each function, the names in it.
    functions: Links<'a>,
}

impl<'a> Sharing<'a> {
    pub(super) fn define(&mut self, function: &'a str, definition: &'a Stmt) {
        self.functions.insert(function, names_in(definition).into_iter().collect());
    }

    /// Notes that a target gets a new value, or in a loop one of its items.
    pub(super) fn assign(&mut self, target: &'a Expr, value: &'a Expr) {
        let is_part = matches!(value, Expr::Name(_) | Expr::Attribute(_) | Expr::Subscript(_));
        let sources = if is_part { names_of(value) } else { Vec::new() };
        for name in names_of(target) {
            if target.is_name_expr() {
                self.holders.remove(name);
            }
            self.holders.entry(name).or_default().extend(&sources);
        }
        self.add(target, value);
    }

    /// Notes that a value is put into what a target holds.
    pub(super) fn add(&mut self, target: &'a Expr, value: &'a Expr) {
        for name in names_of(value) {
            self.holders.entry(name).or_default().extend(names_of(target));
        }
    }

    /// These names, with those in the functions among them.
    pub(super) fn reached(&self, names: Vec<&'a str>) -> Vec<&'a str> {
        closure(&self.functions, names)
    }

    pub(super) fn with_holders(&self, names: Vec<&'a str>) -> Vec<&'a str> {
        closure(&self.holders, names)
    }
}

fn closure<'a>(links: &Links<'a>, mut pending: Vec<&'a str>) -> Vec<&'a str> {
    let mut all = FxHashSet::default();
    while let Some(name) = pending.pop() {
        if all.insert(name) {
            pending.extend(links.get(name).into_iter().flatten());
        }
    }
    all.into_iter().collect()
}

pub(super) fn names_in(statement: &Stmt) -> Vec<&str> {
    let mut names = Names::default();
    names.visit_stmt(statement);
    names.0
}

fn names_of(expression: &Expr) -> Vec<&str> {
    let mut names = Names::default();
    names.visit_expr(expression);
    names.0
}

#[derive(Default)]
struct Names<'a>(Vec<&'a str>);

impl<'a> Visitor<'a> for Names<'a> {
    fn visit_expr(&mut self, expression: &'a Expr) {
        if let Expr::Name(name) = expression {
            self.0.push(name.id.as_str());
        }
        visitor::walk_expr(self, expression);
    }
}
