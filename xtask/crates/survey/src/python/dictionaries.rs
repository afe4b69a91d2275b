//! Finds dictionaries, each with all the code that adds to it. Two with the same name are kept apart.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_source::python::Item;
use opsheet_source::python::ast::{Expr, Operator};

use super::Lead;
use super::site::{Site, is_receiver, last_name};
use super::sites::Sites;
use crate::Rule;
use crate::table::file_globs;

/// What tells a dictionary from others.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Identity<'a> {
    /// The dictionary's name, or that of the function that returns it.
    name: String,
    module: &'a str,
    class: Option<&'a str>,
    /// The function whose variable it is.
    function: Option<&'a str>,
}

#[derive(Clone, Default)]
struct Dictionary<'a> {
    sites: Vec<Site<'a>>,
    written: BTreeSet<String>,
    is_open: bool,
    /// Whether it is made here, and not only added to.
    is_created: bool,
    is_returned: bool,
}

type Dictionaries<'a> = BTreeMap<Identity<'a>, Dictionary<'a>>;

pub(super) fn leads(sites: &Sites<'_, '_>) -> Vec<Lead> {
    let mut dictionaries = collect(sites);
    inherit(sites, &mut dictionaries);
    let dictionaries: Vec<_> = dictionaries.into_iter().collect();
    let same_names = dictionaries.chunk_by(|(first, _), (second, _)| first.name == second.name);
    same_names
        .flat_map(|namesakes| (0..namesakes.len()).map(|position| lead(sites, namesakes, position)))
        .collect()
}

fn collect<'a>(sites: &Sites<'_, 'a>) -> Dictionaries<'a> {
    let mut dictionaries = Dictionaries::new();
    add_assignments(sites, &mut dictionaries);
    add_updates(sites, &mut dictionaries);
    follow_local_variables(sites, &mut dictionaries);
    add_returns(sites, &mut dictionaries);
    dictionaries
}

/// Adds `table = {...}` and `table[key] = value`.
fn add_assignments<'a>(sites: &Sites<'_, 'a>, dictionaries: &mut Dictionaries<'a>) {
    for &(site, target, value) in &sites.assignments {
        let (container, key) = match target {
            Expr::Subscript(item) => (&*item.value, Some(&*item.slice)),
            _ => (target, None),
        };
        if key.is_none() && !is_dictionary(value) || value.is_literal_expr() {
            continue;
        }
        let Some(identity) = identity(sites, site, container) else { continue };
        let dictionary = dictionaries.entry(identity).or_default();
        dictionary.sites.push(site);
        match key {
            Some(key) => dictionary.add_key(site, key),
            None => dictionary.create(site, value),
        }
    }
}

/// Adds `table.update(...)`.
fn add_updates<'a>(sites: &Sites<'_, 'a>, dictionaries: &mut Dictionaries<'a>) {
    for used in sites.uses.iter().filter(|used| used.target.is_none()) {
        if let Expr::Attribute(method) = used.callee
            && method.attr.as_str() == "update"
            && let Some([more]) = used.arguments.map(|arguments| &*arguments.args)
            && let Some(identity) = identity(sites, used.site, &method.value)
        {
            let dictionary = dictionaries.entry(identity).or_default();
            dictionary.sites.push(used.site);
            dictionary.add_items(used.site, more);
        }
    }
}

/// A local dictionary that is assigned to a global or an attribute takes that name.
fn follow_local_variables<'a>(sites: &Sites<'_, 'a>, dictionaries: &mut Dictionaries<'a>) {
    for &(site, target, value) in &sites.assignments {
        if site.function.is_some()
            && let Some(local) = local_variable(sites, site, value)
            && dictionaries.contains_key(&local)
            && let Some(outer) = identity(sites, site, target)
            && outer.function.is_none()
            && let Some(dictionary) = dictionaries.remove(&local)
        {
            dictionaries.entry(outer).or_default().join(dictionary);
        }
    }
}

/// A dictionary that a function returns takes the function's name.
fn add_returns<'a>(sites: &Sites<'_, 'a>, dictionaries: &mut Dictionaries<'a>) {
    for &(site, value) in &sites.returns {
        let Some(name) = site.function_name() else { continue };
        let returned = if is_dictionary(value) {
            let mut dictionary = Dictionary { sites: vec![site], ..Dictionary::default() };
            dictionary.create(site, value);
            dictionary
        } else if let Some(local) = local_variable(sites, site, value)
            && let Some(dictionary) = dictionaries.remove(&local)
        {
            dictionary
        } else {
            continue;
        };

        let class = site.class.map(|class| class.name.as_str());
        let identity = Identity { name: name.to_owned(), module: &site.module.name, class, function: None };
        dictionaries.entry(identity).or_default().join(Dictionary {
            is_created: true,
            is_returned: true,
            ..returned
        });
    }
}

fn local_variable<'a>(sites: &Sites<'_, 'a>, site: Site<'a>, value: &'a Expr) -> Option<Identity<'a>> {
    if !value.is_name_expr() {
        return None;
    }
    let identity = identity(sites, site, value)?;
    if identity.function.is_some() { Some(identity) } else { None }
}

fn identity<'a>(sites: &Sites<'_, 'a>, site: Site<'a>, written: &'a Expr) -> Option<Identity<'a>> {
    let class = site.class.map(|class| class.name.as_str());
    let here =
        Identity { name: last_name(written)?.to_owned(), module: &site.module.name, class, function: None };
    let owner = written.as_attribute_expr().map(|attribute| &*attribute.value);
    Some(match (sites.resolve(site.module, written), owner) {
        (_, None) if class.is_some() && site.function.is_none() => here,
        (Some(Item::Value(module, name, value, _)), _) => match sites.resolve(module, value) {
            Some(Item::Value(module, name, ..)) => {
                Identity { name: name.to_string(), module: &module.name, class: None, ..here }
            }
            _ => Identity { name: name.to_string(), module: &module.name, class: None, ..here },
        },
        (_, None) => Identity { function: site.function_name(), ..here },
        (_, Some(owner)) if last_name(owner).is_some_and(is_receiver) => here,
        (_, Some(owner)) => match sites.resolve(site.module, owner)? {
            Item::Class(module, class) => {
                Identity { module: &module.name, class: Some(class.name.as_str()), ..here }
            }
            _ => return None,
        },
    })
}

/// A class that adds to an attribute has its ancestors' entries too.
fn inherit<'a>(sites: &Sites<'_, 'a>, dictionaries: &mut Dictionaries<'a>) {
    let of_classes: Vec<_> = dictionaries
        .iter()
        .filter(|(identity, _)| identity.class.is_some() && identity.function.is_none())
        .collect();
    let mut inherited = Vec::new();
    for namesakes in of_classes.chunk_by(|(first, _), (second, _)| first.name == second.name) {
        for (subclass, _) in namesakes.iter().filter(|(_, dictionary)| !dictionary.is_created) {
            let lineage = sites.classes.lineage(subclass.class.unwrap_or_default());
            let is_ancestor = |other: &Identity<'a>| {
                other.class != subclass.class && lineage.iter().any(|class| Some(class.name()) == other.class)
            };
            let ancestors = namesakes.iter().filter(|(other, _)| is_ancestor(other));
            inherited.extend(ancestors.map(|&(_, dictionary)| ((*subclass).clone(), dictionary.clone())));
        }
    }

    for (subclass, dictionary) in inherited {
        dictionaries.entry(subclass).or_default().join(dictionary);
    }
}

/// Returns the lead for one of several dictionaries that have the same name.
fn lead<'a>(sites: &Sites<'_, 'a>, namesakes: &[(Identity<'a>, Dictionary<'a>)], position: usize) -> Lead {
    let (identity, dictionary) = &namesakes[position];
    let files = |dictionary: &Dictionary<'a>| {
        dictionary.sites.iter().map(|site| site.module.file).collect::<Vec<_>>()
    };

    let inside: BTreeSet<_> = files(dictionary).into_iter().collect();
    let others = namesakes.iter().filter(|(other, _)| other != identity);
    let outside: BTreeSet<_> = others.flat_map(|(_, other)| files(other)).collect();

    let mut rule = Rule::new("dict", &identity.name);
    rule.seen_in = inside.iter().map(|&file| file.to_owned()).collect();
    let is_global = identity.class.is_none() && identity.function.is_none() && !dictionary.is_returned;
    if !outside.is_empty() || !is_global {
        rule.set("file", file_globs(&inside, &outside));
    }

    if !inside.is_disjoint(&outside) || identity.function.is_some() {
        let holder = |site: &Site<'a>| {
            identity.function.or(site.class.map(|class| class.name.as_str())).or(site.function_name())
        };
        let holders: Option<BTreeSet<_>> = dictionary.sites.iter().map(holder).collect();
        rule.set("function", holders.unwrap_or_default());
    }

    let owner = identity.class.map(|class| format!("{class}.")).unwrap_or_default();
    let name = format!("{}:{owner}{}", identity.module, identity.name);
    let is_called =
        dictionary.is_returned && identity.class.is_none() && dictionary.sites.iter().all(Site::is_setup);
    let location = if is_called {
        Some(format!("{name}()"))
    } else if is_global {
        Some(name.clone())
    } else {
        None
    };

    let mut fills = BTreeSet::new();
    if identity.function.is_none() {
        fills = chain_keys(sites, identity);
        fills.insert(name);
    }

    let function = identity.function.map(str::to_owned);
    // Most of a function's own dictionaries are arguments for a call.
    let is_open = dictionary.is_open && function.is_none();
    Lead { rule, written: dictionary.written.clone(), is_open, function, fills, location }
}

/// Returns keys for the `if` chains that look names up in a dictionary. The dictionaries of one chain are one table.
fn chain_keys(sites: &Sites<'_, '_>, identity: &Identity<'_>) -> BTreeSet<String> {
    let mut tables = BTreeSet::new();
    let chains =
        sites.chains.iter().enumerate().filter(|(_, chain)| chain.containers.contains(&&*identity.name));
    for (number, chain) in chains {
        let imported = sites.tree.lookup(chain.site.module, &identity.name, usize::MAX);
        let is_imported = matches!(imported, Some(Item::Value(module, ..)) if module.name == identity.module);
        if is_imported || chain.site.module.name == identity.module {
            tables.insert(format!("chain {number}"));
        }
        if chain.has_attribute
            && let Some(class) = identity.class
        {
            tables.insert(format!("{}.{class}", identity.module));
        }
    }
    tables
}

impl<'a> Dictionary<'a> {
    fn create(&mut self, site: Site<'a>, value: &Expr) {
        self.is_created = true;
        self.add_items(site, value);
    }

    fn add_items(&mut self, site: Site<'a>, value: &Expr) {
        match value {
            Expr::Dict(dict) => {
                for item in &dict.items {
                    self.add_key(site, item.key.as_ref().unwrap_or(value));
                }
            }
            Expr::Call(call) if matches!(&*call.arguments.args, [Expr::Dict(_)]) => {
                self.add_items(site, &call.arguments.args[0]);
            }
            Expr::Call(call) if is_dictionary(value) && call.arguments.args.is_empty() => {
                let keywords = call.arguments.keywords.iter().filter_map(|keyword| keyword.arg.as_deref());
                self.written.extend(keywords.map(str::to_owned));
            }
            _ => self.is_open |= site.is_setup(),
        }
    }

    fn add_key(&mut self, site: Site<'a>, key: &Expr) {
        let names = site.names(key);
        self.is_open |= names.is_empty() && !key.is_literal_expr() && site.is_setup();
        self.written.extend(names);
    }

    fn join(&mut self, other: Self) {
        self.sites.extend(other.sites);
        self.written.extend(other.written);
        self.is_open |= other.is_open;
        self.is_created |= other.is_created;
        self.is_returned |= other.is_returned;
    }
}

fn is_dictionary(value: &Expr) -> bool {
    match value {
        Expr::Dict(_) | Expr::DictComp(_) => true,
        Expr::Call(call) => {
            matches!(last_name(&call.func), Some("dict" | "OrderedDict"))
                || matches!(&*call.arguments.args, [Expr::Dict(_)])
        }
        Expr::BinOp(operation) => {
            operation.op == Operator::BitOr
                && (is_dictionary(&operation.left) || is_dictionary(&operation.right))
        }
        _ => false,
    }
}
