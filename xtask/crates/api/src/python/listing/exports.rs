//! Which names of a module are public.

use std::collections::BTreeSet;

use opsheet_source::python::ast::statement_visitor::{StatementVisitor, walk_stmt};
use opsheet_source::python::ast::{Expr, Stmt};
use opsheet_source::python::{Item as Meaning, Module, Ranged, TextRange, Tree};

use super::functions::last_name;

pub(super) struct Exports {
    pub(super) names: BTreeSet<String>,
    /// Why it may have names that the source doesn't show.
    pub(super) hidden_source: Option<String>,
}

/// What the top of a module says about its names.
struct TopLevel<'t, 'a> {
    tree: &'t Tree<'a>,
    module: &'a Module<'a>,
    /// The modules whose `__all__` has been read for this one.
    visited: BTreeSet<&'a str>,
    /// The names in `__all__`, if it has that.
    listed: Option<BTreeSet<String>>,
    /// Whether a part of `__all__` is computed.
    is_computed: bool,
    /// The names of `from a import b as b`, which type checkers take for an export.
    repeated: Vec<String>,
    /// A module that isn't source of the package, and that all names are imported from.
    foreign_star: Option<String>,
    /// The names that it imports one by one.
    imported: BTreeSet<String>,
    /// The package's modules that it imports all names from.
    stars: Vec<&'a Module<'a>>,
    /// The blocks that an import doesn't run: under `if __name__ == "__main__"` and `if TYPE_CHECKING`.
    skipped_blocks: Vec<TextRange>,
    /// The names of its `del` statements.
    deleted: Vec<&'a str>,
}

/// The public names are those in `__all__`. Without that, they are the names that the module defines, and in an
/// `__init__.py` also those that it imports from its own package.
pub(super) fn of<'a>(tree: &Tree<'a>, module: &'a Module<'a>, package: &str, show_all: bool) -> Exports {
    let top = TopLevel::of(tree, module, BTreeSet::new());
    let is_complete = top.listed.is_some() && !top.is_computed;
    let mut names = top.listed.clone().unwrap_or_default();
    let inside = format!("{}.", package.split('.').next().unwrap_or(package));
    let passes_on = module.is_package() || top.is_computed;

    let imported = if passes_on { top.with_stars(&mut BTreeSet::new()) } else { BTreeSet::new() };

    for name in tree.names(module) {
        if !show_all && (is_complete || name.starts_with('_')) {
            continue;
        }
        let is_here = |home: &Module<'_>, range| {
            home.name == module.name && !top.skipped_blocks.iter().any(|block| block.contains_range(range))
        };
        let is_from = |home: &Module<'_>, range| {
            is_here(home, range) || home.name != module.name && imported.contains(name)
        };
        let is_public = match tree.lookup(module, name, usize::MAX) {
            Some(Meaning::Function(home, function)) => is_from(home, function.range()),
            Some(Meaning::Class(home, class)) => is_from(home, class.range()),
            Some(Meaning::Value(_, _, value @ Expr::Call(_), _))
                if matches!(last_name(value), Some("ParamSpec" | "TypeVar")) =>
            {
                false
            }
            Some(Meaning::Value(home, _, value, _)) => is_from(home, value.range()),
            Some(Meaning::Module(other)) => passes_on && other.name.starts_with(&inside),
            Some(Meaning::External(path)) => passes_on && path.starts_with(&inside),
            None => false,
        };
        if is_public && !top.deleted.contains(&name) || top.repeated.iter().any(|repeated| repeated == name) {
            names.insert(name.to_owned());
        }
    }

    names.retain(|name| name.chars().all(|character| character.is_alphanumeric() || character == '_'));
    let hidden_source = if tree.lookup(module, "__getattr__", usize::MAX).is_some() {
        Some("its `__getattr__`".to_owned())
    } else if top.is_computed {
        Some("its computed `__all__`".to_owned())
    } else if passes_on && !is_complete {
        top.foreign_star.map(|source| format!("`from {source} import *`"))
    } else {
        None
    };
    Exports { names, hidden_source }
}

impl<'t, 'a> TopLevel<'t, 'a> {
    fn of(tree: &'t Tree<'a>, module: &'a Module<'a>, visited: BTreeSet<&'a str>) -> Self {
        let mut top = Self {
            tree,
            module,
            visited,
            listed: None,
            is_computed: false,
            repeated: Vec::new(),
            foreign_star: None,
            skipped_blocks: Vec::new(),
            deleted: Vec::new(),
            imported: BTreeSet::new(),
            stars: Vec::new(),
        };
        top.visit_body(module.body);
        top
    }

    /// The names that it imports, with those that its star imports give. `seen` ends their cycles.
    fn with_stars(&self, seen: &mut BTreeSet<&'a str>) -> BTreeSet<String> {
        let mut names = self.imported.clone();
        for &source in &self.stars {
            if !seen.insert(&source.name) {
                continue;
            }
            let top = Self::of(self.tree, source, BTreeSet::new());
            if !top.is_computed
                && let Some(listed) = &top.listed
            {
                names.extend(listed.iter().cloned());
            } else {
                names.extend(source.bound_names().map(str::to_owned));
                names.extend(top.with_stars(seen));
            }
        }
        names
    }

    /// Adds a part of `__all__`.
    fn add(&mut self, part: &'a Expr) {
        let listed = self.listed.get_or_insert_default();
        match part {
            Expr::StringLiteral(name) => _ = listed.insert(name.value.to_string()),
            Expr::List(list) => self.add_each(&list.elts),
            Expr::Tuple(tuple) => self.add_each(&tuple.elts),
            Expr::Starred(starred) => self.add(&starred.value),
            Expr::BinOp(sum) => {
                self.add(&sum.left);
                self.add(&sum.right);
            }
            _ if is_all(part) => {}
            Expr::Attribute(access) if access.attr.as_str() == "__all__" => {
                let owner =
                    access.value.as_name_expr().and_then(|name| self.tree.member(self.module, &name.id));
                let Some(Meaning::Module(other)) = owner else { return self.is_computed = true };
                if !self.visited.insert(&other.name) {
                    return;
                }
                let mut other = TopLevel::of(self.tree, other, std::mem::take(&mut self.visited));
                self.visited = std::mem::take(&mut other.visited);
                self.is_computed |= other.is_computed || other.listed.is_none();
                listed.extend(other.listed.unwrap_or_default());
            }
            _ => self.is_computed = true,
        }
    }

    fn add_each(&mut self, parts: &'a [Expr]) {
        for part in parts {
            self.add(part);
        }
    }
}

impl<'a> StatementVisitor<'a> for TopLevel<'_, 'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) => {}
            Stmt::If(test) if self.module.source(&*test.test).starts_with("__name__ ==") => {
                self.skipped_blocks.push(test.range);
            }
            Stmt::Delete(delete) => {
                let names = delete.targets.iter().filter_map(Expr::as_name_expr);
                self.deleted.extend(names.map(|name| name.id.as_str()));
            }
            Stmt::If(test)
                if last_name(&test.test) == Some("TYPE_CHECKING") && test.elif_else_clauses.is_empty() =>
            {
                // Its imports still count, since lazy modules declare their names this way.
                self.skipped_blocks.push(test.range);
                walk_stmt(self, statement);
            }
            Stmt::Assign(assign) if assign.targets.iter().any(is_all) => {
                let is_unconditional = self.module.body.iter().any(|top| std::ptr::eq(top, statement));
                if is_unconditional && !self.module.text[assign.value.range()].contains("__all__") {
                    self.listed = None;
                }
                self.add(&assign.value);
            }
            Stmt::AugAssign(assign) if is_all(&assign.target) => self.add(&assign.value),
            Stmt::AnnAssign(assign) if is_all(&assign.target) => {
                if let Some(value) = &assign.value {
                    self.add(value);
                }
            }
            Stmt::Expr(expression) => {
                if let Expr::Call(call) = &*expression.value
                    && let Expr::Attribute(method) = &*call.func
                    && is_all(&method.value)
                    && ["append", "extend"].contains(&method.attr.as_str())
                {
                    self.add_each(&call.arguments.args);
                }
            }
            Stmt::ImportFrom(import) => {
                let origin = self.module.origin(import);
                for alias in &import.names {
                    self.imported.insert(alias.asname.as_ref().unwrap_or(&alias.name).to_string());
                    if alias.name.as_str() == "*" {
                        match self.tree.module(&origin) {
                            Some(source) => self.stars.push(source),
                            None => self.foreign_star = Some(origin.clone()),
                        }
                    } else if alias.asname.as_ref().is_some_and(|name| name.id == alias.name.id) {
                        self.repeated.push(alias.name.to_string());
                    }
                }
            }
            other => walk_stmt(self, other),
        }
    }
}

fn is_all(expression: &Expr) -> bool {
    expression.as_name_expr().is_some_and(|name| name.id == "__all__")
}
