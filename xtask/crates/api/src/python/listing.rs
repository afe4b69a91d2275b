//! The public names of a Python package, from its source.

mod classes;
mod decorators;
mod exports;
mod functions;

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::Result;
use opsheet_source::python::ast::Expr;
use opsheet_source::python::{Item as Meaning, Module, Ranged, Tree, module_name};

use super::diff::OPEN;
use crate::{Item, Kind, Settings};

/// What a name in `__all__` is imported from, if the source doesn't bind it.
const UNKNOWN: &str = "?";
/// The longest chain of variables that name each other.
const MAX_STEPS: usize = 32;

pub(super) struct Listed {
    pub(super) items: Vec<Item>,
    /// What `__version__` says.
    pub(super) version: Option<String>,
}

/// A definition, by its module and its offset there.
type Place<'a> = (&'a str, u32);

struct Lister<'l, 'a> {
    tree: &'l Tree<'a>,
    show_all: bool,
    /// The path that each function and class is listed under.
    homes: BTreeMap<Place<'a>, String>,
    items: Vec<Item>,
}

pub(super) fn list(tree: &Tree<'_>, package: &str, settings: &Settings) -> Result<Listed> {
    let is_public = |file: &str| {
        let name = module_name(file);
        let mut parts = name.split('.');
        let is_name = |part: &str| part.chars().all(|c| c.is_alphanumeric() || c == '_');
        parts.clone().all(is_name) && (settings.show_all || !parts.any(|part| part.starts_with('_')))
    };

    let mut lister = Lister { tree, show_all: settings.show_all, homes: BTreeMap::new(), items: Vec::new() };
    let mut names = Vec::new();
    let mut modules: Vec<_> =
        tree.search(is_public, |_| true)?.into_iter().map(|module| (module.name.clone(), module)).collect();
    let mut entered = BTreeSet::new();
    while let Some((path, module)) = modules.pop() {
        let exports = exports::of(tree, module, package, settings.show_all);
        let mut item = Item::new(path.clone(), Kind::Module, "module".into());
        item.facts.extend(exports.hidden_source.map(|cause| (OPEN.to_owned(), cause)));
        lister.items.push(Item { file: Some(module.file.to_owned()), ..item });

        for name in exports.names {
            let path = format!("{path}.{name}");
            match tree.member(module, &name).map(|meaning| lister.behind(meaning)) {
                // A private module is listed under the public name that it is given.
                Some(Meaning::Module(inner)) if !is_public(inner.file) && entered.insert(&inner.name) => {
                    modules.push((path, inner));
                }
                meaning => names.push((path, meaning)),
            }
        }
    }
    lister.items.retain(|item| settings.keeps(&item.path));
    names.retain(|(path, _)| settings.keeps(path));

    // The choice doesn't depend on where something is defined, so that moving it changes no snapshot.
    names.sort_by_cached_key(|(path, _)| (path.matches('.').count(), path.clone()));
    for (path, meaning) in &names {
        if let Some(place) = meaning.as_ref().and_then(place) {
            lister.homes.entry(place).or_insert_with(|| path.clone());
        }
    }

    for (path, meaning) in names {
        if let Some(Meaning::Class(module, class)) = meaning {
            lister.check_bases(module, class)?;
        }
        lister.add(path, meaning);
    }

    let version = match tree.module(package).and_then(|module| tree.member(module, "__version__")) {
        Some(Meaning::Value(_, _, Expr::StringLiteral(text), _)) => Some(text.value.to_string()),
        _ => None,
    };
    Ok(Listed { items: lister.items, version })
}

fn place<'a>(meaning: &Meaning<'a>) -> Option<Place<'a>> {
    match meaning {
        Meaning::Function(module, function) => Some((&module.name, function.start().into())),
        Meaning::Class(module, class) => Some((&module.name, class.start().into())),
        _ => None,
    }
}

impl<'a> Lister<'_, 'a> {
    fn add(&mut self, path: String, meaning: Option<Meaning<'a>>) {
        let home = meaning.as_ref().and_then(place).map(|place| &self.homes[&place]);
        let target = match (home, meaning) {
            (Some(home), _) if *home != path => home.clone(),
            (_, Some(Meaning::Function(module, function))) => {
                let item = Item::new(path, Kind::Function, self.signature(module, function));
                return self.push(item, module, function);
            }
            (_, Some(Meaning::Class(module, class))) => return self.add_class(&path, module, class),
            (_, Some(Meaning::Value(module, _, value, _))) => {
                return self.push(Item::new(path, Kind::Variable, "variable".into()), module, value);
            }
            (_, Some(Meaning::Module(module))) if module.name == path => return,
            (_, Some(Meaning::Module(module))) => module.name.clone(),
            (_, Some(Meaning::External(name))) => name.to_string(),
            (_, None) => UNKNOWN.to_owned(),
        };
        self.items.push(Item::new(path, Kind::Reexport, format!("import {target}")));
    }

    fn push(&mut self, item: Item, module: &Module<'_>, node: &impl Ranged) {
        self.items.push(Item { file: Some(module.file.to_owned()), line: Some(module.line(node)), ..item });
    }

    /// Follows a variable to the function or class that it is an alias of. Any other variable is returned as it is.
    fn behind(&self, meaning: Meaning<'a>) -> Meaning<'a> {
        let next = |meaning: &Meaning<'a>| match meaning {
            Meaning::Value(module, _, value @ (Expr::Name(_) | Expr::Attribute(_)), true) => {
                self.resolve(module, value)
            }
            _ => None,
        };

        let last = std::iter::successors(Some(meaning.clone()), next).take(MAX_STEPS).last();
        match last {
            Some(last) if place(&last).is_some() => last,
            _ => meaning,
        }
    }

    /// Resolves a dotted name. The arguments of `Base[T]` are ignored.
    fn resolve(&self, module: &'a Module<'a>, expression: &Expr) -> Option<Meaning<'a>> {
        match expression {
            Expr::Name(name) => self.tree.lookup(module, &name.id, name.start().into()),
            Expr::Subscript(generic) => self.resolve(module, &generic.value),
            Expr::Attribute(access) => match self.resolve(module, &access.value)? {
                Meaning::Module(inner) => self.tree.member(inner, &access.attr),
                Meaning::External(name) => Some(Meaning::External(format!("{name}.{}", access.attr).into())),
                _ => None,
            },
            _ => None,
        }
    }
}
