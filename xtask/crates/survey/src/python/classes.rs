//! A package's classes, by what their definitions say.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_source::python::Module;
use opsheet_source::python::ast::{self, Expr, Stmt};

use super::site::{Site, last_name};
use crate::MIN_NAMES;
use crate::rank::familiar;

#[derive(Clone, Copy)]
pub(super) struct Class<'a> {
    pub(super) module: &'a Module<'a>,
    pub(super) definition: &'a ast::StmtClassDef,
}

/// Bases go by their last names, which may join two that have the same. The evaluator tells them apart.
#[derive(Default)]
pub(super) struct Classes<'a> {
    pub(super) all: Vec<Class<'a>>,
    children: Index<'a>,
    by_name: Index<'a>,
}

type Index<'a> = BTreeMap<&'a str, Vec<Class<'a>>>;

/// The names that one attribute holds.
#[derive(Default)]
struct Naming<'a> {
    names: BTreeSet<String>,
    /// The names of the classes that give it a new name.
    classes: BTreeSet<&'a str>,
    /// The number of those classes, of which two may be called the same.
    count: usize,
}

impl<'a> Classes<'a> {
    pub(super) fn add(&mut self, module: &'a Module<'a>, definition: &'a ast::StmtClassDef) {
        let class = Class { module, definition };
        self.all.push(class);
        self.by_name.entry(class.name()).or_default().push(class);
        for base in class.bases() {
            self.children.entry(base).or_default().push(class);
        }
    }

    /// Returns the classes with a name, and all their ancestors.
    pub(super) fn lineage(&self, name: &'a str) -> Vec<Class<'a>> {
        reachable(&self.by_name, name, Class::bases)
    }

    pub(super) fn named(&self, name: &str) -> &[Class<'a>] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    pub(super) fn descendants(&self, name: &'a str) -> Vec<Class<'a>> {
        reachable(&self.children, name, |child| [child.name()])
    }
}

/// The classes under a name, and under the names that each of them leads to.
fn reachable<'a, Names: IntoIterator<Item = &'a str>>(
    index: &Index<'a>,
    first: &'a str,
    next: impl Fn(Class<'a>) -> Names,
) -> Vec<Class<'a>> {
    let mut found = Vec::new();
    let mut seen = BTreeSet::new();
    let mut pending = vec![first];
    while let Some(name) = pending.pop() {
        if let Some(classes) = index.get(name)
            && seen.insert(name)
        {
            found.extend(classes);
            pending.extend(classes.iter().copied().flat_map(&next));
        }
    }
    found
}

impl<'a> Class<'a> {
    fn bases(self) -> impl Iterator<Item = &'a str> {
        let bases = self.definition.bases().iter();
        bases.filter_map(|base| last_name(base.as_subscript_expr().map_or(base, |generic| &generic.value)))
    }

    pub(super) fn name(self) -> &'a str {
        self.definition.name.as_str()
    }

    pub(super) fn path(self) -> String {
        format!("{}.{}", self.module.name, self.name())
    }

    pub(super) fn methods(self) -> impl Iterator<Item = &'a str> {
        self.definition.body.iter().filter_map(Stmt::as_function_def_stmt).map(|method| method.name.as_str())
    }

    /// Returns its attributes with their values, and its methods that return at once with what they return.
    fn constants(self) -> impl Iterator<Item = (&'a str, &'a Expr)> {
        self.definition.body.iter().filter_map(|statement| match statement {
            Stmt::Assign(assign) => Some((last_name(assign.targets.first()?)?, &*assign.value)),
            Stmt::AnnAssign(assign) => Some((last_name(&assign.target)?, assign.value.as_deref()?)),
            Stmt::FunctionDef(method) if method.body.len() <= 2 => {
                Some((method.name.as_str(), method.body.last()?.as_return_stmt()?.value.as_deref()?))
            }
            _ => None,
        })
    }
}

/// Finds the attribute that gives most of some classes a distinct name, and returns it with those names. The subclasses of
/// a named class are its variants, and don't count.
pub(super) fn naming_attribute<'a>(classes: &[Class<'a>]) -> Option<(&'a str, BTreeSet<String>)> {
    let mut by_attribute = BTreeMap::<_, Naming<'_>>::new();
    for class in classes {
        let site = Site::top_of(class.module);
        for (attribute, value) in class.constants().filter(|(attribute, _)| !attribute.starts_with("__")) {
            let mut names = site.names(value);
            if let Expr::Dict(table) = value {
                names.extend(table.iter_keys().flatten().flat_map(|key| site.names(key)));
            }
            names.extend(listed_classes(value));
            names.retain(|name| !name.starts_with("self."));

            let naming = by_attribute.entry(attribute).or_default();
            if !names.is_subset(&naming.names) {
                naming.classes.insert(class.name());
                naming.count += 1;
            }
            naming.names.extend(names);
        }
    }

    let common = by_attribute.into_iter().filter(|(_, naming)| naming.covers_most_of(classes));
    let (attribute, naming) = common.max_by_key(|(_, naming)| (familiar(&naming.names), naming.count))?;

    // Classes that are named like operators may have an attribute such as `category` too.
    let familiar_classes = familiar(&classes.iter().map(|class| class.name().to_owned()).collect());
    let is_plausible = familiar_classes < MIN_NAMES || familiar(&naming.names) * 3 > familiar_classes;
    if is_plausible { Some((attribute, naming.names)) } else { None }
}

impl Naming<'_> {
    fn covers_most_of(&self, classes: &[Class<'_>]) -> bool {
        let is_variant = |class: &&Class<'_>| {
            !self.classes.contains(class.name()) && class.bases().any(|base| self.classes.contains(base))
        };
        self.count >= MIN_NAMES && self.count * 2 > classes.len() - classes.iter().filter(is_variant).count()
    }
}

/// The classes in a tuple such as `(Dense, Conv2D)`.
fn listed_classes(value: &Expr) -> Vec<String> {
    let items = match value {
        Expr::List(list) => &list.elts[..],
        Expr::Tuple(tuple) => &tuple.elts[..],
        _ => &[],
    };

    let names = items.iter().filter_map(Expr::as_name_expr).map(|name| name.id.to_string());
    names.filter(|name| name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)).collect()
}
