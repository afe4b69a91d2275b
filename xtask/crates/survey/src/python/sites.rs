//! One walk through a package, for every place that may fill a table or look something up by name.

use std::collections::BTreeSet;

use opsheet_source::python::ast::visitor::{self, Visitor};
use opsheet_source::python::ast::{self, CmpOp, Expr, Pattern, Stmt};
use opsheet_source::python::{Item, Module, Tree};

use super::classes::Classes;
use crate::is_name;

/// Where something is written.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub(super) module: &'a Module<'a>,
    pub(super) class: Option<&'a ast::StmtClassDef>,
    /// The innermost function around, within that class.
    pub(super) function: Option<&'a ast::StmtFunctionDef>,
    pub(super) is_in_loop: bool,
}

/// A decorator, or a call whose result isn't used.
pub(super) struct Use<'a> {
    pub(super) site: Site<'a>,
    pub(super) callee: &'a Expr,
    pub(super) arguments: Option<&'a ast::Arguments>,
    /// The function or class that it decorates.
    pub(super) target: Option<&'a Stmt>,
}

/// What the branches of one `if` look a name up in.
pub(super) struct Chain<'a> {
    pub(super) site: Site<'a>,
    /// The last names of the containers after `in`.
    pub(super) containers: Vec<&'a str>,
    pub(super) has_attribute: bool,
}

pub(super) struct Sites<'t, 'a> {
    pub(super) tree: &'t Tree<'a>,
    pub(super) classes: Classes<'a>,
    pub(super) uses: Vec<Use<'a>>,
    /// Each target with its value.
    pub(super) assignments: Vec<(Site<'a>, &'a Expr, &'a Expr)>,
    pub(super) returns: Vec<(Site<'a>, &'a Expr)>,
    /// Each value that is tested, with the names that it is held against.
    pub(super) tests: Vec<(Site<'a>, &'a Expr, &'a Expr)>,
    pub(super) chains: Vec<Chain<'a>>,
    /// The calls and subscripts that find something by a name.
    pub(super) lookups: Vec<(Site<'a>, &'a Expr)>,
}

struct Walker<'s, 't, 'a> {
    sites: &'s mut Sites<'t, 'a>,
    site: Site<'a>,
}

impl<'t, 'a> Sites<'t, 'a> {
    pub(super) fn of(tree: &'t Tree<'a>, modules: &[&'a Module<'a>]) -> Self {
        let mut sites = Self {
            tree,
            classes: Classes::default(),
            uses: Vec::new(),
            assignments: Vec::new(),
            returns: Vec::new(),
            tests: Vec::new(),
            chains: Vec::new(),
            lookups: Vec::new(),
        };
        for &module in modules {
            let site = Site { module, class: None, function: None, is_in_loop: false };
            Walker { sites: &mut sites, site }.visit_body(module.body);
        }
        sites
    }

    /// What a name, or a path through modules, stands for at a module's top.
    pub(super) fn resolve(&self, module: &'a Module<'a>, written: &Expr) -> Option<Item<'a>> {
        match written {
            Expr::Name(name) => self.tree.lookup(module, &name.id, usize::MAX),
            Expr::Attribute(attribute) => match self.resolve(module, &attribute.value)? {
                Item::Module(inner) => self.tree.member(inner, &attribute.attr),
                _ => None,
            },
            _ => None,
        }
    }
}

impl<'a> Site<'a> {
    pub(super) fn function_name(&self) -> Option<&'a str> {
        self.function.map(|function| function.name.as_str())
    }

    /// Whether it runs once, with nothing that a caller gives.
    pub(super) fn is_setup(&self) -> bool {
        self.function.is_none_or(|function| {
            let mut given = function.parameters.iter().filter(|parameter| !is_receiver(parameter.name()));
            function.name.as_str() == "__init__" || given.next().is_none()
        })
    }

    /// A string, an object such as `aten.add.Tensor`, or a list of them.
    pub(super) fn names(&self, value: &Expr) -> BTreeSet<String> {
        let name = match value {
            Expr::StringLiteral(text) => text.value.to_str().to_owned(),
            Expr::Attribute(_) => self.module.source(value),
            Expr::List(ast::ExprList { elts, .. })
            | Expr::Tuple(ast::ExprTuple { elts, .. })
            | Expr::Set(ast::ExprSet { elts, .. }) => {
                return elts.iter().flat_map(|item| self.names(item)).collect();
            }
            _ => return BTreeSet::new(),
        };
        Some(name).filter(|name| is_name(name)).into_iter().collect()
    }
}

impl<'a> Visitor<'a> for Walker<'_, '_, 'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let site = self.site;
        match statement {
            Stmt::FunctionDef(definition) => {
                self.decorated(&definition.decorator_list, statement);
                self.site.function = Some(definition);
            }
            Stmt::ClassDef(definition) => {
                self.decorated(&definition.decorator_list, statement);
                self.sites.classes.add(site.module, definition);
                self.site = Site { class: Some(definition), function: None, ..site };
            }
            Stmt::For(_) => self.site.is_in_loop = true,
            Stmt::Assign(assign) => {
                self.sites
                    .assignments
                    .extend(assign.targets.iter().map(|target| (site, target, &*assign.value)));
            }
            Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. }) => {
                self.sites.assignments.push((site, target, value));
            }
            Stmt::Return(ast::StmtReturn { value: Some(value), .. }) => {
                self.sites.returns.push((site, value));
            }
            Stmt::If(branch) => {
                let mut chain = Chain { site, containers: Vec::new(), has_attribute: false };
                let others = branch.elif_else_clauses.iter().filter_map(|clause| clause.test.as_ref());
                std::iter::once(&*branch.test).chain(others).for_each(|test| self.tested(test, &mut chain));
                if chain.containers.len() + usize::from(chain.has_attribute) > 1 {
                    self.sites.chains.push(chain);
                }
            }
            Stmt::Match(choice) => {
                choice.cases.iter().for_each(|case| self.case(&choice.subject, &case.pattern));
            }
            Stmt::Expr(only) if let Expr::Call(call) = &*only.value => {
                self.sites.uses.push(Use {
                    site,
                    callee: &call.func,
                    arguments: Some(&call.arguments),
                    target: None,
                });
            }
            _ => {}
        }
        visitor::walk_stmt(self, statement);
        self.site = site;
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        let is_globals =
            |value: &Expr| value.as_call_expr().is_some_and(|call| last_name(&call.func) == Some("globals"));
        let is_lookup = match expression {
            Expr::Call(call) => {
                let names = ["__import__", "__subclasses__", "getattr", "globals", "import_module"];
                last_name(&call.func).is_some_and(|name| names.contains(&name))
                    || call.func.as_attribute_expr().is_some_and(|method| is_globals(&method.value))
            }
            Expr::Subscript(item) => is_globals(&item.value),
            _ => false,
        };
        if is_lookup {
            self.sites.lookups.push((self.site, expression));
        }
        visitor::walk_expr(self, expression);
    }
}

impl<'a> Walker<'_, '_, 'a> {
    fn decorated(&mut self, decorators: &'a [ast::Decorator], target: &'a Stmt) {
        for ast::Decorator { expression, .. } in decorators {
            let call = expression.as_call_expr();
            self.sites.uses.push(Use {
                site: self.site,
                callee: call.map_or(expression, |call| &call.func),
                arguments: call.map(|call| &call.arguments),
                target: Some(target),
            });
        }
    }

    fn tested(&mut self, test: &'a Expr, chain: &mut Chain<'a>) {
        match test {
            Expr::BoolOp(all) => all.values.iter().for_each(|part| self.tested(part, chain)),
            Expr::UnaryOp(opposite) => self.tested(&opposite.operand, chain),
            Expr::Call(call) => chain.has_attribute |= last_name(&call.func) == Some("hasattr"),
            Expr::Compare(test) => match (&*test.ops, &*test.comparators) {
                ([CmpOp::In | CmpOp::NotIn], [right]) if let Some(name) = last_name(right) => {
                    chain.containers.push(name);
                }
                ([CmpOp::Eq], [right]) if test.left.is_string_literal_expr() => {
                    self.sites.tests.push((self.site, right, &test.left));
                }
                ([CmpOp::Eq | CmpOp::In], [right]) => self.sites.tests.push((self.site, &test.left, right)),
                _ => {}
            },
            _ => {}
        }
    }

    fn case(&mut self, subject: &'a Expr, pattern: &'a Pattern) {
        match pattern {
            Pattern::MatchValue(one) => self.sites.tests.push((self.site, subject, &one.value)),
            Pattern::MatchOr(either) => either.patterns.iter().for_each(|one| self.case(subject, one)),
            _ => {}
        }
    }
}

/// The last name of `a` or `a.b`.
pub(super) fn last_name(value: &Expr) -> Option<&str> {
    match value {
        Expr::Name(name) => Some(&name.id),
        Expr::Attribute(attribute) => Some(&attribute.attr),
        _ => None,
    }
}

pub(super) fn is_receiver(name: &str) -> bool {
    name == "self" || name == "cls"
}
