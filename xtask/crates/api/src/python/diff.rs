//! What differs between two listings of a Python package's source.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::parameters;
use crate::changes::{Finding, Verdict, change};
use crate::facts::entries;
use crate::{Api, Change, Difference, Item, Kind};

/// The fact of a module that may have more names than it lists.
pub(super) const OPEN: &str = "open";
/// The fact of a class whose decorators give it more operations.
pub(super) const DECORATORS: &str = "decorators";

pub(super) const ATTRIBUTE: &str = "attribute";
pub(super) const READ_ONLY: &str = "read-only attribute";

pub(super) const ABSTRACT: &str = "@abstractmethod attribute";

/// The bases that bring no member which a class would define itself.
const EMPTY_BASES: [&str; 4] = ["abc.ABC", "typing.Generic", "typing.Protocol", "enum.Enum"];
/// The bases whose loss no running program notices.
const MARKER_BASES: [&str; 2] = ["abc.ABC", "typing.Protocol"];
/// The most bases, or re-exports in a row, that are followed.
const MAX_STEPS: usize = 256;

/// The items of one API, indexed by path.
struct Names<'a> {
    by_path: FxHashMap<&'a str, &'a Item>,
    /// By the path of their module or class.
    inside: FxHashMap<&'a str, BTreeMap<&'a str, &'a Item>>,
}

struct Comparison<'a> {
    old: Names<'a>,
    new: Names<'a>,
    /// The paths of the definitions that have been compared, since each change is reported once.
    compared: FxHashSet<(&'a str, &'a str)>,
    found: Difference,
}

pub(crate) fn difference(old: &Api, new: &Api) -> Difference {
    let mut comparison = Comparison {
        old: Names::new(old),
        new: Names::new(new),
        compared: FxHashSet::default(),
        found: Difference::default(),
    };

    let in_module = |names: &Names<'_>, item: &Item| {
        names.by_path.get(split(&item.path).0).is_none_or(|owner| owner.kind != Kind::Class)
    };
    let before = old.items.iter().filter(|item| in_module(&comparison.old, item));
    let after = new.items.iter().filter(|item| in_module(&comparison.new, item));
    let kept = before
        .chain(after)
        .map(|item| &*item.path)
        .filter(|path| old.settings.keeps(path) && new.settings.keeps(path));
    let paths: BTreeSet<_> = kept.map(|path| (path.matches('.').count(), path)).collect();

    // A base comes before its subclasses, so that a change which they inherit is reported under the base.
    let mut paths: Vec<_> = paths.into_iter().map(|(_, path)| path).collect();
    paths.sort_by_cached_key(|path| {
        comparison.old.get(path).map_or(0, |item| comparison.old.ancestry(item).0.len())
    });
    for path in paths {
        comparison.compare_name(path);
    }
    comparison.found.sort();
    comparison.found
}

/// Infers the kind of each item of a text snapshot.
pub(crate) fn kinds(items: &[Item]) -> Vec<Option<Kind>> {
    let classes: FxHashSet<_> =
        items.iter().filter(|item| item.signature.starts_with("class")).map(|item| &*item.path).collect();
    let kind = |item: &Item| match &*item.signature {
        "module" => Some(Kind::Module),
        "variable" => Some(Kind::Variable),
        ABSTRACT | ATTRIBUTE | READ_ONLY => Some(Kind::Field),
        text if text.starts_with("class") => Some(Kind::Class),
        text if text.starts_with("import ") => Some(Kind::Reexport),
        text if !text.contains("def(") => None,
        _ if classes.contains(split(&item.path).0) => Some(Kind::Method),
        _ => Some(Kind::Function),
    };
    items.iter().map(kind).collect()
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('.').unwrap_or(("", path))
}

impl<'a> Names<'a> {
    fn new(api: &'a Api) -> Self {
        let mut names = Self { by_path: FxHashMap::default(), inside: FxHashMap::default() };
        for item in &api.items {
            // In `from .run import run`, the function takes the module's name.
            if item.kind != Kind::Module || !names.by_path.contains_key(&*item.path) {
                names.by_path.insert(&item.path, item);
            }
            if item.kind != Kind::Module {
                let (owner, name) = split(&item.path);
                names.inside.entry(owner).or_default().insert(name, item);
            }
        }
        names
    }

    /// The item that a path refers to, following re-exports as far as their targets are listed.
    fn get(&self, path: &str) -> Option<&'a Item> {
        let listed = self.by_path.get(path).copied().or_else(|| {
            let (module, name) = split(path);
            let source = self.by_path.get(module)?.signature.strip_prefix("import ")?;
            self.by_path.get(&*format!("{source}.{name}")).copied()
        });
        let next = |item: &&'a Item| self.by_path.get(item.signature.strip_prefix("import ")?).copied();
        std::iter::successors(listed, next).take(MAX_STEPS).last()
    }

    /// A class and its listed bases in the order in which Python looks, and the names of its other bases.
    fn ancestry(&self, class: &'a Item) -> (Vec<&'a Item>, BTreeSet<&'a str>) {
        let mut listed = Vec::<&Item>::new();
        let mut others = BTreeSet::new();
        let mut pending = vec![class];
        for _ in 0..MAX_STEPS {
            let Some(next) = pending.pop() else { break };
            // A shared base comes after all of its subclasses.
            listed.retain(|known| known.path != next.path);
            listed.push(next);
            let bases = next.signature.strip_prefix("class(").unwrap_or_default().trim_end_matches(')');
            for base in parameters::parts(bases).into_iter().rev() {
                match self.get(base).filter(|item| item.kind == Kind::Class) {
                    Some(item) => pending.push(item),
                    None => _ = others.insert(base),
                }
            }
        }
        (listed, others)
    }

    /// What may give a module more names than are listed.
    fn hidden_source(&self, module: &str) -> Option<String> {
        let module = self.get(module)?;
        match module.kind {
            Kind::Reexport => Some(format!("`{}`", &module.signature["import ".len()..])),
            _ => module.facts.get(OPEN).cloned(),
        }
    }

    /// The members of a class, including the inherited ones.
    fn members(&self, class: &'a Item) -> BTreeMap<&'a str, &'a Item> {
        let classes = self.ancestry(class).0.into_iter().rev();
        classes
            .filter_map(|class| self.inside.get(&*class.path))
            .flatten()
            .map(|(&name, &member)| (name, member))
            .collect()
    }
}

impl<'a> Comparison<'a> {
    fn compare_name(&mut self, path: &'a str) {
        let module = split(path).0;
        let has_module = |names: &Names<'_>| {
            module.is_empty() || names.by_path.contains_key(module) || names.inside.contains_key(module)
        };

        match (self.old.get(path), self.new.get(path)) {
            (Some(old_item), Some(new_item)) => self.compare(module, path, old_item, new_item),
            // What is in a module that came or went isn't listed.
            (Some(old_item), None) if has_module(&self.new) || !self.old.by_path.contains_key(module) => {
                let source =
                    if old_item.kind == Kind::Module { None } else { self.new.hidden_source(module) };
                self.remove(module, path, old_item, source);
            }
            (None, Some(new_item)) if has_module(&self.old) || !self.new.by_path.contains_key(module) => {
                self.found.added.push(changed(module, path, None, Some(new_item)));
            }
            _ => {}
        }
    }

    /// Records a removal. `source` is what may still provide the name.
    fn remove(&mut self, module: &str, path: &str, old_item: &Item, source: Option<String>) {
        let mut change = changed(module, path, Some(old_item), None);
        match source {
            Some(source) => change.add((Verdict::Undecided, format!("may still come from {source}"))),
            None => change.breaking = true,
        }
        self.found.removed.push(change);
    }

    fn compare(&mut self, module: &str, path: &str, old_item: &'a Item, new_item: &'a Item) {
        if !self.compared.insert((&old_item.path, &new_item.path)) {
            return;
        }
        let is_function = |item: &Item| matches!(item.kind, Kind::Function | Kind::Method);
        let findings = match (old_item.kind, new_item.kind) {
            (Kind::Class, Kind::Class) => self.compare_classes(module, path, old_item, new_item),
            _ if old_item.signature == new_item.signature => return,
            _ if is_function(old_item) && is_function(new_item) => {
                let [old, new] =
                    [old_item, new_item].map(|item| (&*item.signature, item.kind == Kind::Method));
                let findings = parameters::compare(old, new);
                // Where each can replace the other, only a spelling differs.
                if findings.is_empty() && parameters::compare(new, old).is_empty() {
                    return;
                }
                findings
            }
            _ if old_item.signature == ATTRIBUTE && new_item.signature == READ_ONLY => {
                vec![(Verdict::Breaking, "can no longer be set".into())]
            }
            _ if new_item.signature == ABSTRACT => vec![(Verdict::Breaking, "is now abstract".into())],
            (Kind::Field, Kind::Field) => Vec::new(),
            (Kind::Field, Kind::Method) => vec![(Verdict::Breaking, "is now a method".into())],
            (Kind::Class, Kind::Function) => vec![(Verdict::Breaking, "is no longer a class".into())],
            _ => vec![(
                Verdict::Undecided,
                "is now another kind of thing, whose use the source doesn't show".into(),
            )],
        };

        if !findings.is_empty() || old_item.kind != Kind::Class && old_item.signature != new_item.signature {
            let mut change = changed(module, path, Some(old_item), Some(new_item));
            for finding in findings {
                change.add(finding);
            }
            self.found.changed.push(change);
        }
    }

    /// Compares the members, and returns what the class itself has lost.
    fn compare_classes(
        &mut self,
        module: &str,
        path: &str,
        old_item: &'a Item,
        new_item: &'a Item,
    ) -> Vec<Finding> {
        let (old_listed, old_others) = self.old.ancestry(old_item);
        let (new_listed, new_others) = self.new.ancestry(new_item);
        let old_members = self.old.members(old_item);
        let new_members = self.new.members(new_item);

        for (name, &member) in &old_members {
            let path = format!("{path}.{name}");
            if let Some(new_member) = new_members.get(name) {
                self.compare(module, &path, member, new_member);
            } else if self.compared.insert((&member.path, "")) {
                self.remove(module, &path, member, fallback_for(member, &new_members, &new_others));
            }
        }

        for (name, &member) in &new_members {
            if !old_members.contains_key(name) && self.compared.insert(("", &member.path)) {
                let mut change = changed(module, &format!("{path}.{name}"), None, Some(member));
                judge_new_member(&mut change, member, &old_members, &old_others);
                self.found.added.push(change);
            }
        }

        let mut lost_bases = Vec::new();
        for base in old_listed.iter().skip(1) {
            // A base that is gone altogether is reported as removed.
            if let Some(new_base) = self.new.get(&base.path)
                && !new_listed.iter().any(|listed| listed.path == new_base.path)
            {
                lost_bases.push(&*base.path);
            }
        }

        lost_bases
            .extend(old_others.difference(&new_others).copied().filter(|base| !MARKER_BASES.contains(base)));

        // Another package's class may have the lost one among its own bases.
        let verdict = if new_others.is_subset(&old_others) { Verdict::Breaking } else { Verdict::Undecided };
        let mut findings = Vec::new();
        for base in lost_bases {
            findings.push((verdict, format!("no longer has the base `{base}`")));
        }

        for mark in decorators(old_item) {
            if !decorators(new_item).any(|kept| kept == mark) {
                findings
                    .push((Verdict::Undecided, format!("has lost `{mark}`, and perhaps what that gave it")));
            }
        }
        findings
    }
}

/// What may still provide a member that a class has lost.
fn fallback_for(
    member: &Item,
    new_members: &BTreeMap<&str, &Item>,
    foreign_bases: &BTreeSet<&str>,
) -> Option<String> {
    // A method may have overridden that of another package's class.
    if member.kind == Kind::Method
        && let Some(base) = foreign_bases.iter().find(|base| !EMPTY_BASES.contains(base))
    {
        return Some(format!("`{base}`"));
    }

    if new_members.contains_key("__getattr__") {
        return Some("its `__getattr__`".to_owned());
    }
    None
}

/// A new member breaks callers if it is abstract, or is a constructor that refuses the old arguments.
fn judge_new_member(
    change: &mut Change,
    member: &Item,
    old_members: &BTreeMap<&str, &Item>,
    foreign_bases: &BTreeSet<&str>,
) {
    if member.signature.contains("@abstractmethod ") {
        change.add((Verdict::Breaking, "must be defined by every subclass".into()));
    }

    if !["__init__", "__new__"].contains(&split(&member.path).1) {
        return;
    }

    let old_constructor = match old_members.get("__init__").or(old_members.get("__new__")) {
        Some(constructor) => (&*constructor.signature, true),
        None => ("def()", false),
    };
    if !parameters::compare(old_constructor, (&member.signature, true)).is_empty() {
        let is_known = foreign_bases.iter().all(|base| EMPTY_BASES.contains(base));
        let verdict = if is_known { Verdict::Breaking } else { Verdict::Undecided };
        change.add((verdict, "takes other arguments than the class did".into()));
    }
}

fn decorators(class: &Item) -> impl Iterator<Item = &str> {
    entries(class.facts.get(DECORATORS).map_or("", String::as_str))
}

fn changed(module: &str, path: &str, old: Option<&Item>, new: Option<&Item>) -> Change {
    Change {
        module: if module.is_empty() { path } else { module }.to_owned(),
        ..change(path, old, new, false)
    }
}
