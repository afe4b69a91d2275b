//! Walks a package once, and collects every place that may fill a table or look something up by name.

use std::collections::BTreeSet;

use opsheet_source::python::ast::visitor::{self, Visitor};
use opsheet_source::python::ast::{self, CmpOp, Expr, Pattern, Stmt};
use opsheet_source::python::{Item, Module, Tree};

use super::classes::Classes;
use super::site::{Site, last_name, lookup};
use crate::rank::names_a_node;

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
    /// The last names of the containers after `in`, or of those that a branch for each namespace reads.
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
    /// Each value that is tested, with the names that it is compared with.
    pub(super) tests: Vec<(Site<'a>, &'a Expr, &'a Expr)>,
    pub(super) chains: Vec<Chain<'a>>,
    /// The calls and subscripts that find something by a name.
    pub(super) lookups: Vec<(Site<'a>, &'a Expr)>,
    /// The last name of each container that is read with a composed text, and that text.
    pub(super) composed_keys: Vec<(Site<'a>, &'a str, &'a Expr)>,
}

struct Walker<'s, 't, 'a> {
    sites: &'s mut Sites<'t, 'a>,
    site: Site<'a>,
}

/// Finds the containers in which code looks an operator up.
struct Lookups<'a> {
    module: &'a Module<'a>,
    containers: BTreeSet<&'a str>,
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
            composed_keys: Vec::new(),
        };

        for &module in modules {
            let site = Site::top_of(module);
            Walker { sites: &mut sites, site }.visit_body(module.body);
        }
        sites
    }

    /// Returns what a name, or a path through modules, refers to at a module's top level.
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

    /// Like [`resolve`](Self::resolve), but a variable such as `lower = registry.lower` means what it was given.
    pub(super) fn definition(&self, module: &'a Module<'a>, written: &Expr) -> Option<Item<'a>> {
        match self.resolve(module, written)? {
            Item::Value(module, _, value, true) if value.is_name_expr() || value.is_attribute_expr() => {
                self.resolve(module, value)
            }
            item => Some(item),
        }
    }
}

impl<'a> Visitor<'a> for Walker<'_, '_, 'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let site = self.site;
        match statement {
            Stmt::FunctionDef(definition) => {
                self.add_decorators(&definition.decorator_list, statement);
                self.site.function = Some(definition);
            }
            Stmt::ClassDef(definition) => {
                self.add_decorators(&definition.decorator_list, statement);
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
            Stmt::If(branch) => self.add_if(branch),
            Stmt::Match(choice) => {
                for case in &choice.cases {
                    self.case(&choice.subject, &case.pattern);
                }
            }
            Stmt::Expr(expression) => {
                if let Expr::Call(call) = &*expression.value {
                    let arguments = Some(&call.arguments);
                    self.sites.uses.push(Use { site, callee: &call.func, arguments, target: None });
                }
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
                let names = ["__import__", "__subclasses__", "eval", "getattr", "globals", "import_module"];
                last_name(&call.func).is_some_and(|name| names.contains(&name))
                    || call.func.as_attribute_expr().is_some_and(|method| is_globals(&method.value))
            }
            Expr::Subscript(item) => is_globals(&item.value),
            _ => false,
        };

        if is_lookup {
            self.sites.lookups.push((self.site, expression));
        }
        self.add_composed_key(expression);
        visitor::walk_expr(self, expression);
    }
}

impl<'a> Walker<'_, '_, 'a> {
    fn add_decorators(&mut self, decorators: &'a [ast::Decorator], target: &'a Stmt) {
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

    fn add_composed_key(&mut self, expression: &'a Expr) {
        if let Some((container, key)) = lookup(expression)
            && let Some(name) = last_name(container)
            && matches!(key, Expr::BinOp(_) | Expr::FString(_) | Expr::Call(_) | Expr::Name(_))
        {
            self.sites.composed_keys.push((self.site, name, key));
        }
    }

    fn add_if(&mut self, branch: &'a ast::StmtIf) {
        let later = branch
            .elif_else_clauses
            .iter()
            .filter_map(|clause| Some((clause.test.as_ref()?, &clause.body[..])));
        let mut chain = Chain { site: self.site, containers: Vec::new(), has_attribute: false };
        let mut by_namespace = Chain { site: self.site, containers: Vec::new(), has_attribute: false };
        for (test, body) in [(&*branch.test, &branch.body[..])].into_iter().chain(later) {
            self.add_test(test, &mut chain);
            by_namespace.containers.extend(self.table_of_namespace(test, body));
        }

        for chain in [chain, by_namespace] {
            if chain.containers.len() + usize::from(chain.has_attribute) > 1 {
                self.sites.chains.push(chain);
            }
        }
    }

    /// The one container in which the branch for a namespace, such as `aten`, looks its operator up.
    fn table_of_namespace(&self, test: &Expr, body: &'a [Stmt]) -> Option<&'a str> {
        if !self.site.module.source(test).contains("namespace") {
            return None;
        }

        let mut lookups = Lookups { module: self.site.module, containers: BTreeSet::new() };
        lookups.visit_body(body);
        if lookups.containers.len() == 1 { lookups.containers.pop_first() } else { None }
    }

    fn add_test(&mut self, test: &'a Expr, chain: &mut Chain<'a>) {
        match test {
            Expr::BoolOp(all) => all.values.iter().for_each(|part| self.add_test(part, chain)),
            Expr::UnaryOp(negation) => self.add_test(&negation.operand, chain),
            Expr::Call(call) => chain.has_attribute |= last_name(&call.func) == Some("hasattr"),
            Expr::Compare(test) => match (&*test.ops, &*test.comparators) {
                ([CmpOp::In | CmpOp::NotIn], [right]) if last_name(right).is_some() => {
                    chain.containers.extend(last_name(right));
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
            Pattern::MatchValue(constant) => self.sites.tests.push((self.site, subject, &constant.value)),
            Pattern::MatchOr(alternatives) => {
                for alternative in &alternatives.patterns {
                    self.case(subject, alternative);
                }
            }
            _ => {}
        }
    }
}

impl<'a> Visitor<'a> for Lookups<'a> {
    fn visit_expr(&mut self, expression: &'a Expr) {
        if let Some((container, key)) = lookup(expression)
            && !key.is_literal_expr()
            && names_a_node(&self.module.source(key))
        {
            self.containers.extend(last_name(container));
        }
        visitor::walk_expr(self, expression);
    }
}
