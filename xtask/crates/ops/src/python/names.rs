//! Resolves the names at a module's top level.

use opsheet_engine::{Frontend, Kind, Member, Value};
use opsheet_source::python::ast::{self, Expr};
use opsheet_source::python::{Item, Module};

use super::definitions::{Class, Definition, Entity, Variable};
use super::frontend::Python;
use super::syntax::{dotted, last_name};
use crate::registry::{RuleKind, Wildcard};

/// A name behind a longer chain of aliases isn't resolved.
pub(super) const MAX_ALIASES: usize = 32;

impl<'a> Python<'_, 'a> {
    /// Resolves a name, or a dotted path through modules, as it is bound before a byte offset.
    pub(super) fn resolve(&self, module: &'a Module<'a>, written: &Expr, before: usize) -> Option<Item<'a>> {
        match written {
            Expr::Name(name) => Some(
                self.tree
                    .lookup(module, &name.id, before)
                    .unwrap_or_else(|| Item::External(name.id.as_str().into())),
            ),
            Expr::Attribute(attribute) => match self.resolve(module, &attribute.value, before)? {
                Item::Module(inner) => self.tree.member(inner, &attribute.attr),
                Item::External(path) => Some(Item::External(format!("{path}.{}", attribute.attr).into())),
                _ => None,
            },
            _ => None,
        }
    }

    /// Resolves a name through variables that are only aliases, and ignores type arguments.
    pub(super) fn resolve_aliases(
        &self,
        mut module: &'a Module<'a>,
        mut written: &'a Expr,
    ) -> Option<Item<'a>> {
        for _ in 0..MAX_ALIASES {
            if let Expr::Subscript(generic) = written {
                written = &generic.value;
                continue;
            }
            let start = usize::from(opsheet_source::python::Ranged::start(written));
            let found = match self.resolve(module, written, start) {
                Some(Item::External(_)) | None => self.resolve(module, written, usize::MAX),
                found => found,
            };
            let Some(Item::Value(owner, _, value, _)) = found else { return found };
            module = owner;
            written = value;
        }
        None
    }

    /// What a whole dotted path names.
    pub(super) fn at_path(&mut self, path: &str) -> Member {
        let mut names = path.split('.');
        let module = names.next().and_then(|first| self.tree.module(first));
        let first = module.map(|module| self.item(Item::Module(module)));
        names.fold(first.unwrap_or_default(), |owner, name| {
            let Member::Value(owner) = owner else { return Member::Missing };
            // A package may give a function the name of the module that has it.
            let inner = match self.entity(&owner) {
                Some(Entity::Module(package)) if !path.ends_with(name) => {
                    self.tree.module(&format!("{}.{name}", package.name))
                }
                _ => None,
            };
            match inner {
                Some(module) => self.item(Item::Module(module)),
                None => self.member(&owner, name, None),
            }
        })
    }

    pub(super) fn item(&mut self, item: Item<'a>) -> Member {
        Member::Value(match item {
            Item::Module(module) => self.entity_value(Entity::Module(module)),
            Item::External(name) => Kind::Foreign((*name).into()).into(),
            Item::Function(module, function) => {
                self.function(Definition::Function(module, function, None)).into()
            }
            Item::Class(module, definition) => self.entity_value(Entity::Class(Class { module, definition })),
            Item::Value(module, name, value, is_only) => return self.variable(module, &name, value, is_only),
        })
    }

    fn variable(&mut self, module: &'a Module<'a>, name: &str, value: &'a Expr, is_only: bool) -> Member {
        let is_container = matches!(value, Expr::List(_) | Expr::Tuple(_) | Expr::Set(_));
        // A flag is set elsewhere, and an empty container is filled.
        let is_flag = matches!(value, Expr::NoneLiteral(_) | Expr::BooleanLiteral(_));
        if is_flag || is_empty_container(value) || !is_only && (is_container || value.is_literal_expr()) {
            return Member::Value(Value::default());
        }

        // A rule reads each change to its dictionary. After `aten = torch.ops.aten`, `aten.add` isn't a set's method.
        let is_read_by_rule = self.is_searching && self.has_rule(name);
        let is_external = value.is_attribute_expr()
            && matches!(self.resolve(module, value, usize::MAX), Some(Item::External(_)));
        let is_changed = !is_read_by_rule && !is_external && self.stores(module.body).changed.contains(name);
        Member::Constant(self.function(Definition::Variable(Variable { module, value, is_changed })).id)
    }

    fn has_rule(&self, dict: &str) -> bool {
        let mut kinds = self.request.registry.schema.rule.iter().flat_map(|rule| rule.get_ref().kinds());
        kinds.any(|kind| matches!(kind, RuleKind::Dict(pattern) if Wildcard::any(pattern.last(), dict)))
    }

    /// The paths by which a pattern may name what is called: as it is written, and as it is imported or defined.
    pub(super) fn paths(&self, module: &'a Module<'a>, callee: &'a Expr) -> Vec<Vec<String>> {
        let mut written = Vec::new();
        let mut rest = callee;
        while let Expr::Attribute(attribute) = rest {
            written.insert(0, attribute.attr.to_string());
            rest = &attribute.value;
        }
        let Expr::Name(first) = rest else { return vec![written] };

        let mut paths =
            Vec::from_iter(module.imported(&first.id).map(|path| [dotted(&path), written.clone()].concat()));
        if written.is_empty() {
            let (module, definition) = match self.resolve_aliases(module, callee) {
                Some(
                    Item::Function(module, ast::StmtFunctionDef { name, .. })
                    | Item::Class(module, ast::StmtClassDef { name, .. }),
                ) => (&*module.name, name.as_str()),
                _ => ("", ""),
            };
            paths.push(dotted(&format!("{module}.{definition}")));
        }
        written.insert(0, first.id.to_string());
        paths.push(written);
        paths
    }
}

fn is_empty_container(value: &Expr) -> bool {
    match value {
        Expr::List(ast::ExprList { elts, .. }) | Expr::Tuple(ast::ExprTuple { elts, .. }) => elts.is_empty(),
        Expr::Dict(dict) => dict.is_empty(),
        Expr::Call(call) => {
            call.arguments.is_empty()
                && matches!(last_name(&call.func), Some("dict" | "list" | "set" | "OrderedDict"))
        }
        _ => false,
    }
}
